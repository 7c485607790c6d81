//! Static schedules for graphs of small tasks.

mod dag;
mod earliest;
mod flags;
mod grains;
mod graph;
mod lists;
mod placement;
mod plan;

pub(crate) use dag::Dag;
pub(crate) use earliest::plan_coarse;
pub use graph::Graph;
pub(crate) use lists::Lists;
pub(crate) use plan::{Plan, Prices, Step};
