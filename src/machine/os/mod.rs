//! The state of a thread that the operating system and the processor keep.

pub(crate) mod float;
pub(super) mod pin;
#[cfg(unix)]
pub(super) mod signals;
pub(super) mod stack;
