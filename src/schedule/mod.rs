//! Static schedules for graphs of small tasks.

mod dag;
mod graph;
mod lists;
mod plan;

pub use graph::Graph;
