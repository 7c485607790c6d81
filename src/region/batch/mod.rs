//! Regions in which the PEs call a closure of the user's code on *batches*: runs of an iterator's items, or
//! parts of an array.
//!
//! These rest on rustc and not on the compiler's analysis. A closure that is `Copy` and `Sync` holds only shared
//! references, and an item that is `Send` belongs to whoever has it. Each entry point returns `None` or gives its
//! source back if the original code should run.

pub(super) mod ahead;
pub(super) mod deal;
pub(super) mod elementwise;
pub(super) mod operand;
pub(super) mod parts;

use super::probe::{Copied, Type};
use super::{Int, Invocation, Reason};

/// The nanoseconds that an item is taken to cost, until the clock knows better.
const ITEM: f64 = 2.0;

/// A value of a type that has been shown to be `Send`.
struct Sent<T>(T);

// SAFETY: each maker of one has called `Type::shareable` for what is in it.
unsafe impl<T> Send for Sent<T> {}

/// The closure for the PEs, and their number. `None` if the original code should run, which has been reported.
#[inline(always)]
fn choose<F>(
    invocation: &mut Invocation,
    probes: Result<(), Reason>,
    items: usize,
    closure: &F,
) -> Option<(Copied<F>, usize)> {
    let copy = probes.and_then(|()| {
        let proof = Type::of(closure).copyable("what the loop uses")?;
        let items = Int(i64::try_from(items).unwrap_or(i64::MAX));
        invocation.__cenju_choose(Int(0).to(items).divides(ITEM), proof)?;
        Ok(proof.copy(closure))
    });
    match (copy, invocation.pes()) {
        (Ok(copy), pes @ 2..) => return Some((copy, pes)),
        // On one PE nothing could beat the original code.
        (Ok(_), _) => invocation.note_pes(1),
        (Err(reason), _) => invocation.__cenju_decline(reason),
    }
    None
}
