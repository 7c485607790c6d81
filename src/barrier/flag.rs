//! The cache line through which one PE signals another.

use crate::call::{Call, Operation};
use crate::sync::{Acquire, AtomicBool, AtomicU32, AtomicU64, Relaxed, Release, StaticRef};

/// Counts a team's barriers. It wraps, and is only ever compared for equality.
pub(super) type Episode = u32;

/// The values on which the members of a collective must agree, with their names.
pub(crate) type Arguments = [(&'static str, usize)];

/// How many words of a collective's value travel with the flag.
const WORDS: usize = 10;
const MOST_ARGUMENTS: usize = 3;

/// Written by one PE. The fields are in order of use, so that a small value shares the first
/// 64 bytes with `episode`.
#[repr(C)]
pub(super) struct Flag {
    episode: AtomicU32,
    /// Whether the writer, or a member whose flag it has awaited, has made a post since its last
    /// episode.
    has_posts: AtomicBool,
    operation: StaticRef<Operation>,
    site: StaticRef<std::panic::Location<'static>>,
    arguments: [AtomicU64; MOST_ARGUMENTS],
    pub(super) words: [AtomicU64; WORDS],
}

impl Flag {
    pub(super) fn new(episode: Episode) -> Self {
        let call = Call::here(&const { Operation::plain("") });
        Self {
            episode: AtomicU32::new(episode),
            has_posts: AtomicBool::new(false),
            operation: StaticRef::new(call.operation),
            site: StaticRef::new(call.site),
            arguments: Default::default(),
            words: Default::default(),
        }
    }

    /// Publishes all that the writer has done, or has acquired from others, so far.
    #[inline]
    pub(super) fn raise(
        &self,
        episode: Episode,
        call: Call,
        arguments: &Arguments,
        has_posts: bool,
    ) {
        debug_assert!(arguments.len() <= MOST_ARGUMENTS);
        for (slot, &(_, value)) in self.arguments.iter().zip(arguments) {
            slot.store(value as u64, Relaxed);
        }
        self.has_posts.store(has_posts, Relaxed);
        self.operation.store(call.operation);
        self.site.store(call.site);
        self.episode.store(episode, Release);
    }

    #[inline]
    pub(super) fn is_raised(&self, episode: Episode) -> bool {
        self.episode.load(Acquire) == episode
    }

    #[inline]
    pub(super) fn has_posts(&self) -> bool {
        self.has_posts.load(Relaxed)
    }

    /// The call that raised the flag.
    #[inline]
    pub(super) fn call(&self) -> Call {
        Call { operation: self.operation.load(), site: self.site.load() }
    }

    /// The values that were given for `arguments`, if the call was the same.
    #[inline]
    pub(super) fn arguments(
        &self,
        arguments: &Arguments,
    ) -> impl Iterator<Item = (&'static str, usize)> {
        arguments
            .iter()
            .zip(&self.arguments)
            .map(|(&(name, _), slot)| (name, slot.load(Relaxed) as usize))
    }

    /// For a flag that no PE is using.
    pub(super) fn reset(&self, episode: Episode) {
        self.episode.store(episode, Relaxed);
    }
}
