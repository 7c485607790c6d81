//! The ways to make a plan from a graph. `search` is the default: it takes owners from `partition` or
//! `earliest`, orders the tasks with `grains`, and synchronises them with `flags`. `paper` does all three.

pub(crate) mod earliest;
pub(super) mod flags;
pub(super) mod grains;
pub(super) mod paper;
mod partition;
pub(super) mod search;
