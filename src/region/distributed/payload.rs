//! The bytes of an element that travel, and those that ranks compare.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::contents::Reader;
use super::ranks;
use crate::region::array::{Layout, View};
use crate::region::probe::{Bytes, Field};
use crate::region::{Reason, guard};

/// The parts of an element that a region uses.
pub struct Payload {
    /// The size of an element.
    pub(super) stride: usize,
    /// Every byte of them is initialised, and any that are a `bool` are marked. `None` if one is
    /// not plain data.
    parts: Option<Vec<(Range<usize>, Bytes)>>,
    /// Empty unless the call is collective. `None` if a part cannot be read.
    readers: Option<Vec<(Range<usize>, Reader)>>,
}

/// An element, or a field of one.
pub struct Member(Field, fn() -> Option<Reader>);

impl Member {
    #[inline(always)]
    pub fn at<T>(member: *const T) -> Self {
        Self(Field::at(member), Reader::of::<T>)
    }
}

impl<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> View<'_, L, DEPTH, WRITE> {
    /// For a region that uses whole elements.
    pub fn payload(self) -> Payload {
        self.payload_of(|element| [Member::at(element.cast::<L::Element>())])
    }

    /// For one that uses only these fields, which [`Self::has_ordinary_fields`] has accepted.
    pub fn payload_of<const N: usize>(
        self,
        members: impl FnOnce(*const ()) -> [Member; N],
    ) -> Payload {
        let sample = MaybeUninit::<L::Element>::uninit();
        let members = members(sample.as_ptr().cast());
        Payload::new(size_of::<L::Element>(), sample.as_ptr().addr(), &members)
    }
}

impl Payload {
    /// The members lie in an element at the address `origin`.
    #[inline]
    fn new(stride: usize, origin: usize, members: &[Member]) -> Self {
        let bytes = |field: &Field| field.bytes.start - origin..field.bytes.end - origin;
        let parts = members.iter().map(|Member(field, _)| Some((bytes(field), field.kind?)));
        let compared = if ranks::is_collective() { members } else { &[] };
        let readers = compared.iter().map(|Member(field, find)| Some((bytes(field), find()?)));
        Self { stride, parts: parts.collect(), readers: readers.collect() }
    }

    /// All of an element that is `Pod`.
    pub(super) fn of_bytes(stride: usize) -> Self {
        Self { stride, parts: Some(vec![(0..stride, Bytes::Any)]), readers: None }
    }

    /// For an array that is written.
    pub fn required(self, what: &'static str) -> Result<Self, Reason> {
        if self.parts.is_some() { Ok(self) } else { Err(Reason::NotPlain(what)) }
    }

    /// For one that is only read. It need not travel, since threads can share the argument.
    pub fn comparable(self, otherwise: &'static str) -> Result<Self, Reason> {
        guard(self.readers.is_some(), otherwise).map(|()| self)
    }

    pub(super) fn readers(&self) -> &[(Range<usize>, Reader)] {
        self.readers.as_deref().unwrap_or_default()
    }

    pub(super) fn parts(&self) -> &[(Range<usize>, Bytes)] {
        self.parts.as_deref().unwrap_or_default()
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        self.parts().iter().map(|(bytes, _)| bytes.len()).sum()
    }

    /// Whether elements that lie side by side are one slice of bytes, in which any values will do.
    #[inline]
    pub(super) fn is_solid(&self) -> bool {
        self.size() == self.stride && !self.has_bools()
    }

    pub(super) fn has_bools(&self) -> bool {
        self.parts().iter().any(|part| part.1 == Bytes::Bool)
    }
}
