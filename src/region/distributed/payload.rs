//! The bytes of an element that travel.

use std::mem::MaybeUninit;
use std::ops::Range;

use crate::region::fields::Field;
use crate::region::sharing::Bytes;
use crate::region::view::{Layout, View};
use crate::region::{Reason, Type};

/// Every one of them is initialised, and any that are a `bool` are marked.
pub struct Payload {
    /// The size of an element.
    pub(super) stride: usize,
    /// `None` if the region uses bytes that are not plain data.
    parts: Option<Vec<(Range<usize>, Bytes)>>,
}

impl<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> View<'_, L, DEPTH, WRITE> {
    /// For a region that uses whole elements.
    pub fn payload(self) -> Payload {
        let stride = size_of::<L::Element>();
        Payload {
            stride,
            parts: Type::<L::Element>::UNKNOWN.bytes().map(|kind| vec![(0..stride, kind)]),
        }
    }

    /// For one that uses only these fields, which [`Self::has_ordinary_fields`] has accepted.
    pub fn payload_of<const N: usize>(
        self,
        fields: impl FnOnce(*const ()) -> [Field; N],
    ) -> Payload {
        let room = MaybeUninit::<L::Element>::uninit();
        let part = |field: Field| {
            let offset = field.bytes.start - room.as_ptr().addr();
            Some((offset..offset + field.bytes.len(), field.kind?))
        };
        let parts = fields(room.as_ptr().cast()).into_iter().map(part).collect();
        Payload { stride: size_of::<L::Element>(), parts }
    }
}

impl Payload {
    /// An array that is only read can do without, since the PEs can then share the argument.
    pub fn required(self, what: &'static str) -> Result<Self, Reason> {
        if self.parts.is_some() { Ok(self) } else { Err(Reason::NotPlain(what)) }
    }

    pub(super) fn parts(&self) -> &[(Range<usize>, Bytes)] {
        self.parts.as_deref().unwrap_or_default()
    }

    pub(super) fn size(&self) -> usize {
        self.parts().iter().map(|(bytes, _)| bytes.len()).sum()
    }

    /// Whether elements that lie side by side are one slice of bytes, in which any values will do.
    pub(super) fn is_solid(&self) -> bool {
        self.size() == self.stride && !self.has_bools()
    }

    pub(super) fn has_bools(&self) -> bool {
        self.parts().iter().any(|part| part.1 == Bytes::Bool)
    }
}
