//! Self-scheduling of an index range.

use std::iter::FusedIterator;
use std::ops::Range;

use super::Pe;
use crate::barrier::Member;
use crate::call::Call;
use crate::transport::backend::Symmetric;
use crate::transport::chunk_counter::{ChunkCounter, ChunkSize};

/// The parts of a range that fall to this PE. See [`Pe::chunks`].
///
/// Asking for a chunk also runs the RPCs that have arrived.
///
/// ```
/// let sums = cenju::Machine::new(3)?.run(|pe| pe.chunks(0..100, 8).flatten().sum::<usize>())?;
/// assert_eq!(sums.iter().sum::<usize>(), 4950);
/// # Ok::<(), cenju::Error>(())
/// ```
#[must_use = "chunks that no PE takes are never done"]
pub struct Chunks<'pe> {
    pe: &'pe Pe,
    /// `None` once the range is used up.
    counter: Option<Symmetric<ChunkCounter>>,
}

impl<'pe> Chunks<'pe> {
    pub(super) fn new(
        pe: &'pe Pe,
        member: Member<'_>,
        range: Range<usize>,
        size: ChunkSize,
        call: Call,
    ) -> Self {
        Self {
            pe,
            counter: pe
                .attempt_or(|| None, |node| node.new_loop(member, range, size, call).map(Some)),
        }
    }
}

impl Iterator for Chunks<'_> {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let counter = self.counter.as_ref()?;
        let chunk = self.pe.attempt_or(|| None, |node| node.next_chunk(counter));
        if chunk.is_none() {
            self.counter = None;
        }
        chunk
    }
}

impl FusedIterator for Chunks<'_> {}

opaque_debug!("Chunks", impl std::fmt::Debug for Chunks<'_>);
