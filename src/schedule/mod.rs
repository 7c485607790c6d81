//! Static schedules for graphs of small tasks.

mod dag;
mod earliest;
mod flags;
mod forecast;
mod paper;
mod partition;
mod program;
mod referee;
mod rerun;
mod run;
mod scheduler;
mod search;
mod values;
mod grains;
mod graph;
mod lists;
mod placement;
mod plan;

pub(crate) use dag::Dag;
pub(crate) use earliest::plan_coarse;
pub use graph::Graph;
pub use run::Schedule;
pub use scheduler::{Method, Scheduler};
pub use values::Inputs;
pub(crate) use lists::Lists;
pub(crate) use plan::{Plan, Prices, Step};
