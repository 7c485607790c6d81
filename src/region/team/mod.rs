//! The PEs that run a region: where they come from, how they meet, and whose panic wins.

mod collective;
mod cores;
pub(super) mod hook;
pub(super) mod panics;
pub(super) mod threads;
pub(super) mod worker;

pub(super) use collective::Collective;
pub(super) use panics::{Panics, try_allocation};
pub(super) use worker::Worker;
