//! Dynamic loop scheduling: hands out an index range, a chunk at a time, to whichever PE asks next.

use std::ops::Range;

use crate::barrier::Member;
use crate::call::Call;
use crate::sync::{AtomicU64, CachePadded, Relaxed};

/// As OpenMP's `dynamic` and `guided` schedules.
#[derive(Clone, Copy)]
pub(crate) enum ChunkSize {
    Fixed(usize),
    /// A share of what is left, and no less than this.
    Guided(usize),
}

/// A range, and how much of it has been handed out.
#[cfg_attr(not(all(feature = "mpi", not(loom))), expect(dead_code, reason = "for ranks"))]
pub(crate) struct ChunkCounter {
    range: Range<usize>,
    size: ChunkSize,
    members: usize,
    /// The team's first PE, whose counter is the one that is used.
    pub(super) host: usize,
    /// The call that made it, for error messages.
    pub(super) call: Call,
    /// Counts chunks if they are fixed, and indices if they are guided.
    taken: CachePadded<AtomicU64>,
}

impl ChunkCounter {
    pub(crate) fn new(range: Range<usize>, size: ChunkSize, of: Member<'_>, call: Call) -> Self {
        let (members, host) = (of.size(), of.team.members()[0]);
        Self { range, size, members, host, call, taken: CachePadded::default() }
    }

    #[inline]
    pub(super) fn take(&self) -> Option<Range<usize>> {
        let length = self.range.len() as u64;
        let (first, size) = match self.size {
            ChunkSize::Fixed(size) => {
                (self.taken.fetch_add(1, Relaxed).checked_mul(size as u64)?, size as u64)
            }
            ChunkSize::Guided(least) => {
                // Half of a fair share leaves room to even out chunks that turn out slow.
                let size =
                    |first: u64| ((length - first) / (2 * self.members as u64)).max(least as u64);
                let next = |first: u64| {
                    (first < length).then(|| length.min(first.saturating_add(size(first))))
                };
                let first = self.taken.fetch_update(Relaxed, Relaxed, next).ok()?;
                (first, size(first))
            }
        };
        let index = |offset: u64| self.range.start + offset.min(length) as usize;
        (first < length).then(|| index(first)..index(first.saturating_add(size)))
    }
}
