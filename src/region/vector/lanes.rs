//! Outer-loop vectorisation: each lane of a vector has one iteration of an outer loop, and all go
//! through the inner loop together. No lane's operations are reordered, so its sums keep their bits.
//!
//! Until an iteration's `end`, it changes nothing but copies. So if it panics, the copies are dropped
//! and the loop goes on in the source's order, which comes to the right panic by itself.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::rows::{Row, Values};
use crate::machine::float::may_trap;
use crate::region::team::hook;
use crate::region::{Int, Iterations, Type};
use crate::simd::widest_on;

/// Too many for the optimiser to unroll before it looks for vectors.
const LANES: usize = 32;
/// With fewer iterations of either loop, the source's order is faster.
const FEWEST: i64 = 8;
/// For all that an iteration holds. The rows are on the stack, and should stay in the nearest cache.
const MOST_BYTES: usize = 512;

#[derive(Clone, Copy)]
pub struct Loops {
    pub outer: Iterations,
    pub inner: Iterations,
    /// Of the inner loop.
    pub is_reversed: bool,
    pub may_panic: bool,
}

/// Runs some of the outer iterations, and gives the first of the rest.
///
/// `begin` gives an iteration's state and its other operands. `shared` gives the operands that a range of
/// outer iterations have in common, in one inner iteration. The closures are called only if all of these
/// are `Copy` and borrow nothing.
#[inline(always)]
pub fn in_lanes<S: Values, O: Values, C>(
    loops: Loops,
    begin: impl Fn(Int) -> (S, O),
    shared: impl Fn([Int; 3]) -> C,
    step: impl Fn([Int; 2], S, O, C) -> S,
    end: impl FnMut(Int, S, O),
) -> Int {
    let is_fit = size_of::<(S, O, C)>() <= MOST_BYTES
        && is_long(loops.outer)
        && is_long(loops.inner)
        && !may_trap()
        && (!loops.may_panic || hook::can_be_quiet())
        && Type::<(S, O, C)>::UNKNOWN.is_self_contained();
    // SAFETY: the values are `Copy`.
    if is_fit { unsafe { run(loops, begin, (shared, step), end) } } else { loops.outer.start }
}

/// # Safety
///
/// `S`, `O` and `C` are `Copy`.
#[inline(never)]
unsafe fn run<S: Values, O: Values, C>(
    loops: Loops,
    begin: impl Fn(Int) -> (S, O),
    inner: (impl Fn([Int; 3]) -> C, impl Fn([Int; 2], S, O, C) -> S),
    mut end: impl FnMut(Int, S, O),
) -> Int {
    let mut rows = (Row::<S, LANES>::EMPTY, Row::<O, LANES>::EMPTY);
    let Iterations { start: mut first, end: limit } = loops.outer;
    while is_long(first.to(limit)) {
        let count = first.to(limit).count().min(LANES as u64) as usize;
        let mut compute = || {
            for lane in 0..LANES {
                // Spare lanes repeat the last iteration, and so do nothing that the source does not.
                let (state, operands) = match lane < count {
                    true => begin(first + lane as i64),
                    // SAFETY: the values are `Copy`, and that lane has been set.
                    false => unsafe { (rows.0.get(count - 1), rows.1.get(count - 1)) },
                };
                rows.0.set(lane, state);
                rows.1.set(lane, operands);
            }
            // SAFETY: the values are `Copy`, and all lanes have been set.
            unsafe {
                sweep(Loops { outer: first.to(first + count as i64), ..loops }, &inner, &mut rows)
            };
        };
        if !attempt(loops.may_panic, &mut compute) {
            break;
        }
        for lane in 0..count {
            // SAFETY: likewise.
            let (state, operands) = unsafe { (rows.0.get(lane), rows.1.get(lane)) };
            end(first + lane as i64, state, operands);
        }
        first = first + count as i64;
    }
    first
}

fn is_long(iterations: Iterations) -> bool {
    iterations.count() > 0 && !iterations.falls_short(FEWEST)
}

/// Says whether it has returned.
fn attempt(may_panic: bool, compute: &mut dyn FnMut()) -> bool {
    if may_panic {
        return hook::quietly(|| catch_unwind(AssertUnwindSafe(compute))).is_ok();
    }
    compute();
    true
}

/// The inner loop, for one outer iteration in each lane.
///
/// # Safety
///
/// The values are `Copy`, and all lanes have been set.
#[inline(always)]
unsafe fn sweep<S: Values, O: Values, C>(
    Loops { outer, inner, is_reversed, .. }: Loops,
    closures: &(impl Fn([Int; 3]) -> C, impl Fn([Int; 2], S, O, C) -> S),
    rows: &mut (Row<S, LANES>, Row<O, LANES>),
) {
    widest_on::<true, _, _, _>(
        closures,
        rows,
        #[inline(always)]
        move |(shared, step), (states, operands)| {
            for position in inner {
                let index =
                    if is_reversed { inner.start + (inner.end - position) - 1 } else { position };
                let (common, mut lane) = (shared([outer.start, outer.end, index]), 0);
                while lane < LANES {
                    let own = (outer.start + lane as i64).min(outer.end - 1);
                    // SAFETY: the caller has promised as much.
                    let (state, operands, common) = unsafe {
                        (states.get(lane), operands.get(lane), (&raw const common).read())
                    };
                    states.set(lane, step([own, index], state, operands, common));
                    lane += 1;
                }
            }
        },
    )
}
