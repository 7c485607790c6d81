//! Self-scheduling of an index range.

use std::iter::FusedIterator;
use std::ops::Range;

use super::Pe;
use crate::barrier::Member;
use crate::call::Call;
use crate::node::{ChunkSize, Dealer};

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
    dealer: Option<Dealer>,
}

impl<'pe> Chunks<'pe> {
    pub(super) fn new(
        pe: &'pe Pe,
        member: Member<'_>,
        range: Range<usize>,
        hand: ChunkSize,
        call: Call,
    ) -> Self {
        Self {
            pe,
            dealer: pe.attempt_or(|| None, |node| node.dealer(member, range, hand, call).map(Some)),
        }
    }
}

impl Iterator for Chunks<'_> {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let dealer = self.dealer.as_ref()?;
        let chunk = self.pe.attempt_or(|| None, |node| node.deal(dealer));
        if chunk.is_none() {
            self.dealer = None;
        }
        chunk
    }
}

impl FusedIterator for Chunks<'_> {}

opaque_debug!("Chunks", impl std::fmt::Debug for Chunks<'_>);
