//! `#[cenju::parallel]` on the types of other libraries. `parallel` could not hold these tests, since it forbids
//! the `unsafe` in `s![]`.

#![cfg(all(feature = "macros", feature = "ndarray", not(loom)))]
#![expect(clippy::needless_range_loop, reason = "the subject is indexed loops")]
#![expect(
    clippy::reversed_empty_ranges,
    reason = "in `s![]`, a negative index counts from the end"
)]

#[macro_use]
#[path = "../parallel/harness.rs"]
#[expect(dead_code, reason = "the other tests use the rest")]
mod harness;

mod ndarray_operations;
mod ndarray_subscripts;
#[cfg(all(feature = "glam", feature = "nalgebra"))]
mod vectors;
