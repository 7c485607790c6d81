//! Carries bytes between processes.
//!
//! A *frame* is taken in whenever its receiver polls, and those from one rank to another keep their
//! order. A *body* is sent by rendezvous: it stays with its sender until the receiver asks for it,
//! and so can go straight to where it is wanted. A frame tells the receiver of it.

mod backoff;
mod buffer;
mod mpi;

pub(crate) use backoff::Backoff;
pub(crate) use buffer::Buffer;
pub(crate) use mpi::{SendScope, Wire, abort, has_ended, is_launched};

pub(crate) struct Arrival {
    pub(crate) from: usize,
    /// A frame, or the status with which the sender is exiting.
    pub(crate) frame: Result<Buffer, i32>,
}

/// Names a body among those that its sender has yet to deliver.
#[derive(Clone, Copy)]
pub(crate) struct Body {
    pub(crate) tag: u16,
    pub(crate) length: usize,
}

/// Stands for a frame that cannot arrive unless its sender goes on polling.
#[derive(Clone, Copy)]
pub(crate) struct Unsent {
    pub(crate) to: usize,
    pub(crate) serial: u64,
}
