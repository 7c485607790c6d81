//! The cache line through which one PE signals another.

use crate::call::{Call, Operation};
use crate::sync::{Acquire, AtomicU32, AtomicU64, Relaxed, Release, StaticRef};

/// Counts a team's barriers. It wraps, and is only ever compared for equality.
pub(super) type Episode = u32;

/// How many words of a collective's value travel with the flag.
const WORDS: usize = 12;

/// Written by one PE. The fields are in order of use, so that a small value shares the first
/// 64 bytes with `episode`.
#[repr(C)]
pub(super) struct Flag {
    episode: AtomicU32,
    operation: StaticRef<Operation>,
    site: StaticRef<std::panic::Location<'static>>,
    pub(super) words: [AtomicU64; WORDS],
}

impl Flag {
    pub(super) fn new(episode: Episode) -> Self {
        let call = Call::here(&const { Operation::plain("") });
        Self {
            episode: AtomicU32::new(episode),
            operation: StaticRef::new(call.operation),
            site: StaticRef::new(call.site),
            words: Default::default(),
        }
    }

    /// Publishes all that the writer has done, or has heard of, so far.
    #[inline]
    pub(super) fn raise(&self, episode: Episode, call: Call) {
        self.operation.store(call.operation);
        self.site.store(call.site);
        self.episode.store(episode, Release);
    }

    #[inline]
    pub(super) fn is_raised(&self, episode: Episode) -> bool {
        self.episode.load(Acquire) == episode
    }

    /// The call that raised the flag.
    #[inline]
    pub(super) fn call(&self) -> Call {
        Call { operation: self.operation.load(), site: self.site.load() }
    }

    /// For a flag that no PE is using.
    pub(super) fn reset(&self, episode: Episode) {
        self.episode.store(episode, Relaxed);
    }
}
