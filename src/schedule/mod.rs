//! Static schedules for graphs of small tasks.

mod autotuner;
pub mod clocked;
mod dag;
mod earliest;
mod flags;
mod forecast;
mod grains;
mod graph;
mod lists;
mod paper;
mod partition;
mod placement;
mod plan;
mod program;
mod rerun;
mod run;
mod scheduler;
mod search;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use dag::Dag;
pub(crate) use earliest::plan_coarse;
pub use graph::Graph;
pub(crate) use lists::Lists;
pub(crate) use plan::{Latencies, Plan, Step};
pub use run::Schedule;
pub use scheduler::{Method, Scheduler};
pub use values::Inputs;
