//! Joins the PEs' copies of a scalar after a loop.

mod checked_sum;
pub(super) mod combine;
pub(super) mod regroup;

pub(super) use regroup::Chunks;
