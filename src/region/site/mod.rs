//! Enters a region: chooses its version by the times that it has taken, runs it, and records the call.

mod contention;
pub(super) mod enter;
pub(super) mod invocation;
pub(super) mod loop_site;
pub(super) mod profile;
pub(super) mod state;
pub(super) mod throttle;
mod tuner;

pub(super) use enter::{print, rethrow};
pub(super) use invocation::{Invocation, is_tiny};
