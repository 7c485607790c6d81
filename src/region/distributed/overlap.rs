//! Runs the interior of a block while its halos travel, and then its edges.

use std::ops::Range;

use super::link::Planned;
use super::peer::Peer;
use super::replica::Part;
use super::space::Space;
use crate::error::Stopped;
use crate::region::partition::Block;
use crate::region::team::Collective;

/// A fetch whose messages have been sent, and not yet received.
pub struct Transfer<'a, 'p> {
    peer: Peer<'a>,
    /// Empty, except on the first thread.
    stale: Vec<Planned<'p>>,
}

pub struct Pieces<'a, 'p> {
    transfer: Transfer<'a, 'p>,
    /// The interior, and the two edges. Any may be empty.
    blocks: [Block; 3],
    next: usize,
}

impl<'a> Peer<'a> {
    /// # Safety
    ///
    /// As for [`Self::fetch`]. Until it has had all its pieces, each thread uses only those elements of
    /// the parts that the positions of its present piece want.
    #[inline]
    pub unsafe fn begin_fetch<'p>(
        self,
        parts: &'p [Part<'p>],
    ) -> Result<Transfer<'a, 'p>, Stopped> {
        let mut stale = Vec::new();
        // SAFETY: by the contract, and the other threads wait.
        self.pause(|link| stale = unsafe { link.begin_fetch(parts) })?;
        Ok(Transfer { peer: self, stale })
    }
}

impl<'a, 'p> Transfer<'a, 'p> {
    /// `block` is this thread's, of `space`. A loop that `may_panic` keeps its order where that decides
    /// which panic is the earliest.
    #[inline]
    pub fn pieces(
        self,
        space: Space,
        block: Block,
        may_panic: bool,
    ) -> Result<Pieces<'a, 'p>, Stopped> {
        let [start, end] = match self.peer.ranks {
            1 => [i64::MIN, i64::MAX],
            _ if may_panic => [i64::MIN; 2],
            _ => self.peer.threads.all_reduce(self.interior(space), |first, _| first)?,
        };
        let piece =
            |start: i64, end: i64| Block { start: start.max(block.start), end: end.min(block.end) };
        let blocks = [piece(start, end), piece(i64::MIN, start), piece(end, i64::MAX)];
        Ok(Pieces { transfer: self, blocks, next: 0 })
    }

    /// The longest run of the rank's positions that want nothing that is on its way.
    #[inline]
    fn interior(&self, space: Space) -> [i64; 2] {
        let mut waiting = Vec::<Range<i128>>::new();
        for (part, plan) in &self.stale {
            for (_, spans) in &plan.receives {
                let coordinates = |axis| part.replica.coordinates(axis, spans);
                let Some(positions) = part.section.positions_near(space, coordinates) else {
                    return [i64::MIN; 2];
                };
                waiting.push(positions);
            }
        }
        let (rank, range) = (space.block(0, 1), space.range());
        let (mut start, mut longest) = (i128::from(rank.start), 0..0);
        // The outer blocks have no ends, so only their positions within the range count.
        let length = |run: &Range<i128>| run.end.min(range.end) - run.start.max(range.start);
        waiting.sort_by_key(|own| own.start);
        for Range { start: end, end: next } in
            waiting.into_iter().chain(std::iter::once(rank.end.into()..i128::MAX))
        {
            let run = start..end.min(rank.end.into());
            if length(&run) > length(&longest).max(0) {
                longest = run;
            }
            start = start.max(next);
        }
        [longest.start, longest.end].map(|own| own as i64)
    }
}

impl Pieces<'_, '_> {
    /// # Safety
    ///
    /// As for [`Peer::begin_fetch`]. Every thread calls it until it gives `None`.
    #[inline]
    pub unsafe fn __cenju_next(&mut self) -> Result<Option<Block>, Stopped> {
        while let Some(&block) = self.blocks.get(self.next) {
            if self.next == 1 {
                let Transfer { peer, stale } = &self.transfer;
                // SAFETY: by the contract, and the other threads wait.
                peer.pause(|link| unsafe { link.receive(stale) })?;
            }
            self.next += 1;
            if block.start < block.end {
                return Ok(Some(block));
            }
        }
        Ok(None)
    }
}
