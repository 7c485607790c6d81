//! Gives a crew's threads as much stack as its callers have.

use super::crew::Crew;
use super::stack;
use crate::error::Error;

/// For the runtime's own frames, and for the thread-locals that the C library keeps on the stack.
const MARGIN: usize = if cfg!(loom) { 0 } else { 256 << 10 };

#[derive(Clone, Copy, Debug)]
pub(super) enum StackSize {
    Exactly(usize),
    /// Or as much as any caller has had, if that is more.
    AtLeast(usize),
}

pub(super) struct Sizing {
    size: StackSize,
    /// The least size that the system has refused.
    refused: usize,
}

impl Sizing {
    pub(super) fn new(size: StackSize) -> Self {
        Self { size, refused: usize::MAX }
    }

    /// Whether running threads would have enough stack for the caller.
    #[inline]
    pub(super) fn suits_caller(&self) -> bool {
        stack::of_caller().is_some_and(|need| need <= self.largest_caller())
            || matches!(self.size, StackSize::Exactly(_))
    }

    #[inline]
    pub(super) fn largest_caller(&self) -> usize {
        match self.size {
            StackSize::Exactly(_) => usize::MAX,
            StackSize::AtLeast(size) => size,
        }
    }

    /// Sees to it that the crew has threads, and that they suit the caller if the system allows.
    #[inline]
    pub(super) fn provide(&mut self, crew: &mut Crew) -> Result<(), Error> {
        if crew.is_complete() && self.suits_caller() { Ok(()) } else { self.restart(crew) }
    }

    #[cold]
    fn restart(&mut self, crew: &mut Crew) -> Result<(), Error> {
        let present = match self.size {
            StackSize::Exactly(size) => return crew.start(size).map(drop),
            StackSize::AtLeast(size) => size,
        };
        if let Some(need) = stack::of_caller().filter(|&need| present < need && need < self.refused)
        {
            if start_with_room(crew, need).is_ok() {
                self.size = StackSize::AtLeast(need);
                return Ok(());
            }
            self.refused = need;
        }
        if crew.is_complete() { Ok(()) } else { start_with_room(crew, present) }
    }
}

/// Starts threads whose jobs have `room` bytes to themselves.
fn start_with_room(crew: &mut Crew, room: usize) -> Result<(), Error> {
    let size = room.saturating_add(MARGIN);
    let left = crew.start(size)?;
    if left < room.saturating_add(MARGIN / 2) {
        // The program has large thread-locals.
        crew.start(size.saturating_add(size - left))?;
    }
    Ok(())
}
