//! What a receive knows of a message before it takes the data.

use std::ops::RangeInclusive;

use crate::wait::Awaited;

/// Sorts the messages from one PE to another. The user's tags are those that fit in a `u32`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tag(pub(super) u64);

impl Tag {
    /// That of a message which the user has given no tag.
    pub(crate) const DEFAULT: Self = Self::of_user(0);

    pub(crate) const fn of_user(tag: u32) -> Self {
        Self(tag as u64)
    }

    /// For the messages of one collective call: the `sequence`th on the team with that `label`.
    pub(crate) fn of_collective(label: usize, sequence: u32) -> Self {
        Self(1 << 63 | (label as u64) << 32 | u64::from(sequence))
    }

    /// `None` for a collective's.
    #[inline]
    pub(crate) fn to_user(self) -> Option<u32> {
        self.0.try_into().ok()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub(crate) from: usize,
    pub(crate) tag: Tag,
    /// The number of elements.
    pub(crate) count: usize,
}

/// The messages that a receive accepts. `None` is any PE, or any tag of the user's.
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    pub(crate) from: Option<usize>,
    pub(crate) tag: Option<Tag>,
}

impl Filter {
    #[inline]
    pub(crate) fn exactly(from: usize, tag: Tag) -> Self {
        Self { from: Some(from), tag: Some(tag) }
    }

    #[inline]
    pub(super) fn tags(self) -> RangeInclusive<Tag> {
        self.tag.map_or(Tag::DEFAULT..=Tag::of_user(u32::MAX), |tag| tag..=tag)
    }

    /// What a deadlock report says of the receive.
    #[inline]
    pub(crate) fn awaited(self) -> Awaited {
        Awaited::Message { from: self.from, tag: self.tag.and_then(Tag::to_user).unwrap_or(0) }
    }
}
