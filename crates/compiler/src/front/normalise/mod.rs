//! Rewrites of the IR that expose more to the analyses. They run once a region has been lowered.

mod hoist;
mod sink;

pub(crate) use hoist::hoist_blocks;
pub(crate) use sink::sink_temporaries;
