//! Joins the PEs' copies of a scalar after a loop.

pub(super) mod combine;
pub(super) mod integer_sums;
pub(super) mod regroup;

pub(super) use regroup::Chunks;
