//! Deals out an index range, a chunk at a time, to whichever PE asks next.

use std::ops::Range;

use super::Node;
use super::remote::FarDealer;
use crate::barrier::Member;
use crate::call::Call;
use crate::error::Stopped;
use crate::sync::{Arc, AtomicU64, CachePadded, Relaxed};

#[derive(Clone, Copy)]
pub(crate) enum ChunkSize {
    Fixed(usize),
    /// A share of what is left, and no less than this.
    Guided(usize),
}

pub(crate) enum Dealer {
    Shared(Arc<ChunkCounter>),
    Far(FarDealer),
}

/// A range, and how much of it has been dealt.
pub(crate) struct ChunkCounter {
    range: Range<usize>,
    hand: ChunkSize,
    players: usize,
    /// Counts chunks if they are fixed, and indices if they are guided.
    dealt: CachePadded<AtomicU64>,
}

impl Node {
    pub(crate) fn dealer(
        &self,
        member: Member<'_>,
        range: Range<usize>,
        hand: ChunkSize,
        call: Call,
    ) -> Result<Dealer, Stopped> {
        let (ChunkSize::Fixed(size) | ChunkSize::Guided(size)) = hand;
        if size == 0 {
            return Err(self.misuse(call, "the size of a chunk is 0"));
        }
        let arguments = [("start", range.start), ("end", range.end), ("size", size)];
        let deck =
            ChunkCounter { range, hand, players: member.size(), dealt: CachePadded::default() };
        if let Some(remote) = self.remote() {
            self.may_block(call)?;
            return remote.add_dealer(member, deck, call, &arguments).map(Dealer::Far);
        }
        self.share(member, 0, call, &arguments, || Ok(deck)).map(Dealer::Shared)
    }

    #[inline]
    pub(crate) fn deal(&self, dealer: &Dealer) -> Result<Option<Range<usize>>, Stopped> {
        self.poll()?;
        match dealer {
            Dealer::Shared(deck) => Ok(deck.deal()),
            Dealer::Far(dealer) => self.remote().map_or(Ok(None), |remote| remote.deal(dealer)),
        }
    }
}

impl ChunkCounter {
    #[inline]
    pub(super) fn deal(&self) -> Option<Range<usize>> {
        let length = self.range.len() as u64;
        let (first, size) = match self.hand {
            ChunkSize::Fixed(size) => {
                (self.dealt.fetch_add(1, Relaxed).checked_mul(size as u64)?, size as u64)
            }
            ChunkSize::Guided(least) => {
                // Half of a fair share leaves room to even out chunks that turn out slow.
                let size =
                    |first: u64| ((length - first) / (2 * self.players as u64)).max(least as u64);
                let next = |first: u64| {
                    (first < length).then(|| length.min(first.saturating_add(size(first))))
                };
                let first = self.dealt.fetch_update(Relaxed, Relaxed, next).ok()?;
                (first, size(first))
            }
        };
        let index = |offset: u64| self.range.start + offset.min(length) as usize;
        (first < length).then(|| index(first)..index(first.saturating_add(size)))
    }
}
