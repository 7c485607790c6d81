//! Static schedules for graphs of small tasks.
//!
//! Large functions here are `#[inline]` so that only programs which call them compile them.

pub mod clocked;
mod graph;
mod plan;
mod planners;
mod run;
mod scheduler;
#[cfg(test)]
mod tests;

pub use graph::Graph;
pub(crate) use graph::dag::Dag;
pub(crate) use graph::lists::Lists;
pub(crate) use plan::Latencies;
pub(crate) use planners::earliest;
pub use run::Schedule;
pub use run::values::Inputs;
pub use scheduler::{Method, Scheduler};
