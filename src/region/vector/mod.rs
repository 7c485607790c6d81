//! Loops that keep their values in the lanes of vectors.

pub(super) mod contraction;
pub(super) mod held;
pub(super) mod lanes;
mod rows;
pub(super) mod sums;
