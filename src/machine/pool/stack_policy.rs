//! Gives a pool's threads as much stack as its callers have.

use super::ThreadPool;
use crate::error::Error;
use crate::machine::os::stack;

/// For the runtime's own frames, and for the thread-locals that the C library keeps on the stack.
const MARGIN: usize = if cfg!(loom) { 0 } else { 256 << 10 };

#[derive(Clone, Copy, Debug)]
pub(crate) enum StackSize {
    Exactly(usize),
    /// Or as much as any caller has had, if that is more.
    AtLeast(usize),
}

pub(crate) struct StackPolicy {
    size: StackSize,
    /// The least size that the system has refused.
    refused: usize,
}

impl StackPolicy {
    pub(crate) fn new(size: StackSize) -> Self {
        Self { size, refused: usize::MAX }
    }

    /// Whether running threads would have enough stack for the caller.
    #[inline]
    pub(crate) fn suits_caller(&self) -> bool {
        stack::of_caller().is_some_and(|need| need <= self.largest_caller())
            || matches!(self.size, StackSize::Exactly(_))
    }

    #[inline]
    pub(crate) fn largest_caller(&self) -> usize {
        match self.size {
            StackSize::Exactly(_) => usize::MAX,
            StackSize::AtLeast(size) => size,
        }
    }

    /// Starts the pool if it is stopped, or if the caller needs larger stacks and the system allows
    /// them.
    #[inline]
    pub(crate) fn ensure_threads(&mut self, pool: &mut ThreadPool) -> Result<(), Error> {
        if pool.is_complete() && self.suits_caller() { Ok(()) } else { self.restart(pool) }
    }

    #[cold]
    fn restart(&mut self, pool: &mut ThreadPool) -> Result<(), Error> {
        let present = match self.size {
            StackSize::Exactly(size) => return pool.start(size).map(drop),
            StackSize::AtLeast(size) => size,
        };
        if let Some(need) = stack::of_caller().filter(|&need| present < need && need < self.refused)
        {
            if start_with_room(pool, need).is_ok() {
                self.size = StackSize::AtLeast(need);
                return Ok(());
            }
            self.refused = need;
        }
        if pool.is_complete() { Ok(()) } else { start_with_room(pool, present) }
    }
}

/// Starts threads whose jobs have `room` bytes to themselves.
fn start_with_room(pool: &mut ThreadPool, room: usize) -> Result<(), Error> {
    let size = room.saturating_add(MARGIN);
    let left = pool.start(size)?;
    if left < room.saturating_add(MARGIN / 2) {
        // The program has large thread-locals.
        pool.start(size.saturating_add(size - left))?;
    }
    Ok(())
}
