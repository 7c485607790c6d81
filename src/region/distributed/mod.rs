//! Regions in which each PE has its own copy of the arrays, and all else is messages.
//!
//! A PE that has the arguments uses them as its copy: every rank under MPI, and the first PE on
//! threads. Any other has room of the same shape, of which it touches only its own pages.

mod memory;
mod message;
mod payload;
mod peer;
mod replica;
mod section;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::PoisonError;

pub use peer::Peer;
pub use replica::Replica;
pub use section::Section;

use super::enter::{print, rethrow, trace};
use super::settings::SETTINGS;
use super::{Int, Work, simd, team};
use crate::error::Stopped;
use peer::Ledger;

/// As [`enter`](super::enter). `shape` has the sizes that every process must agree on.
#[inline(always)]
pub fn distribute<const WIDE: bool, R: Send>(
    function: &str,
    work: &Work,
    shape: &[Int],
    body: impl Fn(Peer<'_>) -> Result<R, Stopped> + Sync,
) -> Option<R> {
    let result = std::sync::Mutex::new(None);
    run(function, work, shape, &|peer| {
        if let Ok(own) = simd::widest::<WIDE, _, _>(&body, peer)
            && peer.has_arguments()
        {
            *result.lock().unwrap_or_else(PoisonError::into_inner) = Some(own);
        }
    });
    result.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn run(function: &str, work: &Work, shape: &[Int], body: &(dyn Fn(Peer<'_>) + Sync)) {
    let Some((machine, spans_processes)) = team::choose_whole(work) else {
        trace(function, 1);
        return body(Peer::new(None, true, &Ledger::default()));
    };
    trace(function, machine.pes());
    let outcome = machine.run(|pe| {
        if spans_processes {
            let mut hasher = DefaultHasher::new();
            (function, Vec::from_iter(shape.iter().map(|size| size.0))).hash(&mut hasher);
            assert!(
                pe.all_reduce(Some(hasher.finish()), |one, other| one.filter(|_| one == other))
                    .is_some(),
                "every rank must call `{function}` together, with the same sizes"
            );
        }
        let ledger = Ledger::default();
        body(Peer::new(Some(pe), spans_processes, &ledger));
        if SETTINGS.traces_messages {
            print(function, format_args!("PE {} sent {ledger}", pe.id()));
        }
    });
    if let Err(error) = outcome {
        rethrow(function, error);
    }
}
