//! The elements that go from one PE to another at once, from any number of arrays.
//!
//! The `unsafe fn`s here share one contract. The runs lie in this PE's own copies, and nothing is writing
//! to them. Nothing is reading those that are filled, which were borrowed for writing, or are not the
//! user's, or are places of a share that the rank does not own.

use std::borrow::Cow;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::contents::Reader;
use super::coordinates::Spans;
use super::digest::Digest;
use super::payload::Payload;
use crate::region::probe::Bytes;

/// Elements of one allocation, `step` bytes apart.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub(super) first: *mut u8,
    pub(super) count: usize,
    pub(super) step: usize,
    pub(super) payload: &'a Payload,
}

impl Run<'_> {
    #[inline]
    fn is_one_stretch(&self) -> bool {
        self.step == self.payload.stride && self.payload.is_solid()
    }
}

/// Both ends list the same elements in the same order, so only their bytes travel.
#[derive(Default)]
pub(super) struct Message<'a>(Vec<Run<'a>>);

impl<'a> Message<'a> {
    /// The elements of the `solid` last dimensions lie side by side, and those of a row `step` bytes apart.
    #[inline]
    pub(super) fn add(
        &mut self,
        spans: &Spans,
        extents: &[usize],
        locate: &dyn Fn(&[usize]) -> *mut u8,
        [solid, step]: [usize; 2],
        payload: &'a Payload,
    ) {
        if payload.stride > 0 {
            spans.each_run(extents, solid, &mut |at, count| {
                self.0.push(Run { first: locate(at), count, step, payload })
            });
        }
    }

    pub(super) fn runs(&self) -> &[Run<'_>] {
        &self.0
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        self.0.iter().map(|run| run.count * run.payload.size()).sum()
    }

    /// The start and the length of each stretch of bytes.
    fn each(&self, mut invocation: impl FnMut(*mut u8, usize, Bytes)) {
        for run @ &Run { first, count, step, payload } in &self.0 {
            if run.is_one_stretch() {
                invocation(first, count * payload.stride, Bytes::Any);
                continue;
            }
            for element in (0..count).map(|index| first.wrapping_add(index.wrapping_mul(step))) {
                for (bytes, kind) in payload.parts() {
                    invocation(element.wrapping_add(bytes.start), bytes.len(), *kind);
                }
            }
        }
    }

    /// Hashes the parts of the elements that the region uses, even those that could not travel.
    ///
    /// # Safety
    ///
    /// See the module. Nothing is writing the elements.
    #[inline]
    pub(super) unsafe fn read(&self, digest: &mut Digest) {
        for &Run { first, count, step, payload } in &self.0 {
            let readers = payload.readers();
            if let [(bytes, Reader::Bytes)] = readers
                && [bytes.len(), step] == [payload.stride; 2]
            {
                // SAFETY: the elements lie side by side, and all their bytes are initialised.
                digest.write(unsafe { from_raw_parts(first, count * step) });
                continue;
            }
            for element in (0..count).map(|index| first.wrapping_add(index.wrapping_mul(step))) {
                for (bytes, reader) in readers {
                    // SAFETY: these bytes of an element are a value of the reader's type.
                    unsafe { reader.read(element.wrapping_add(bytes.start), bytes.len(), digest) };
                }
            }
        }
    }

    /// Splits a message of one array after every mebibyte or so, wherever its runs end: the two PEs
    /// may have different strides. A piece that lies in one run then needs no packing.
    #[inline]
    pub(super) fn in_pieces(self) -> Vec<Self> {
        const PIECE: usize = 1 << 20;
        let (mut pieces, mut room) = (Vec::<Self>::new(), 0);
        for mut run in self.0 {
            while run.count > 0 {
                if room == 0 {
                    room = PIECE.div_ceil(run.payload.size());
                    pieces.push(Self::default());
                }
                let count = run.count.min(room);
                pieces.last_mut().expect("one has been pushed").0.push(Run { count, ..run });
                run.first = run.first.wrapping_add(count.wrapping_mul(run.step));
                (run.count, room) = (run.count - count, room - count);
            }
        }
        pieces
    }

    /// One stretch needs no packing.
    #[inline]
    fn only_stretch(&self) -> Option<*mut u8> {
        let [run] = &self.0[..] else { return None };
        run.is_one_stretch().then_some(run.first)
    }

    /// # Safety
    ///
    /// See the module. The elements are not written while the result is in use.
    #[inline]
    pub(super) unsafe fn pack(&self) -> Cow<'_, [u8]> {
        // SAFETY: a payload's bytes are initialised, and by the contract nothing is writing them.
        let bytes = |first: *mut u8, length| unsafe { from_raw_parts(first, length) };
        if let Some(first) = self.only_stretch() {
            return bytes(first, self.size()).into();
        }
        let mut packed = Vec::with_capacity(self.size());
        self.each(|first, length, _| packed.extend_from_slice(bytes(first, length)));
        packed.into()
    }

    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub(super) unsafe fn unpack(&self, mut packed: &[u8]) {
        assert_eq!(packed.len(), self.size(), "the PEs disagree on the size of a transfer");
        self.each(|first, length, kind| {
            // SAFETY: nothing else reaches these bytes, and they are given only valid values.
            let (own, new) = (unsafe { from_raw_parts_mut(first, length) }, &packed[..length]);
            match kind {
                Bytes::Any => own.copy_from_slice(new),
                Bytes::Bool => own[0] = new[0] & 1,
            }
            packed = &packed[length..];
        });
    }

    /// Has `receive` fill a buffer, which is the elements themselves if it can be.
    ///
    /// # Safety
    ///
    /// See the module.
    pub(super) unsafe fn fill(&self, receive: impl FnOnce(&mut [u8])) {
        if let Some(first) = self.only_stretch() {
            // SAFETY: nothing else reaches these bytes, and any values are valid for them.
            return receive(unsafe { from_raw_parts_mut(first, self.size()) });
        }
        let mut packed = vec![0; self.size()];
        receive(&mut packed);
        // SAFETY: the contract is the same.
        unsafe { self.unpack(&packed) };
    }
}
