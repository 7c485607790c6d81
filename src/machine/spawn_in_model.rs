//! Starts loom's threads, which have no signals, forks or stacks to look after.

use crate::sync::thread;

pub(super) struct Batch;

pub(super) struct Ready;

impl Batch {
    pub(super) fn new() -> Self {
        Self
    }

    pub(super) fn spawn(
        &mut self,
        builder: thread::Builder,
        body: impl FnOnce(Ready) + Send + 'static,
    ) -> std::io::Result<thread::JoinHandle<()>> {
        builder.spawn(move || body(Ready))
    }

    pub(super) fn finish(self) -> Option<usize> {
        Some(usize::MAX)
    }
}

impl Ready {
    pub(super) fn announce(self) {}
}
