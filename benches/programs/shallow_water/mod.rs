//! Wind and waves in a closed basin, on a staggered grid of `ndarray` arrays.

#![expect(
    clippy::reversed_empty_ranges,
    reason = "in `s![]`, a negative index counts from the end"
)]

pub mod basin;
pub mod solver;
#[allow(dead_code, reason = "only the copy without attributes is run")]
pub mod with_rayon;
