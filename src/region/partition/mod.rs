//! Divides iterations and tasks among the PEs, and estimates how many PEs they are worth.

pub(super) mod blocks;
mod collapse;
pub(super) mod periods;
mod pipeline;
mod split;
mod task_runner;
pub(super) mod task_schedule;
mod tiles;
pub(super) mod work;

pub(super) use blocks::{Block, Blocks, GridAxis};
pub(super) use work::Work;
