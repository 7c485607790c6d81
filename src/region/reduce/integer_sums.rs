//! Sums of integers that the PEs share. Each PE runs the user's own statements on its copies.
//!
//! Where overflow wraps, the copies start at zero and are added up. Where it panics, only the running
//! sum can tell which addition is the first to overflow. So the PEs take turns, and pass the sums on.
//! Ranks keep the order of a sum of floats in the same way.

use std::ops::Range;

use crate::error::Stopped;
use crate::region::probe::Bits;
use crate::region::team::Collective;

/// Every PE must [`begin`](Self::begin) and [`end`](Self::end), with no synchronisation in between.
#[derive(Clone, Copy)]
pub struct IntegerSums {
    pub take_turns: bool,
    /// The last PE has the loop's first iterations.
    pub is_reversed: bool,
}

impl IntegerSums {
    /// Returns what this PE's copies start at.
    #[inline]
    pub fn begin<const N: usize>(
        self,
        team: impl Collective,
        sums: [Bits; N],
    ) -> Result<[Bits; N], Stopped> {
        match (self.take_turns, self.turn(team)) {
            (true, own) => self.pass_on(team, 0..own, sums),
            (false, _) if team.rank_and_size().0 == 0 => Ok(sums),
            (false, _) => Ok([Bits(0); N]),
        }
    }

    /// Returns the totals. It is also a barrier.
    #[inline]
    pub fn end<const N: usize>(
        self,
        team: impl Collective,
        sums: [Bits; N],
    ) -> Result<[Bits; N], Stopped> {
        if self.take_turns {
            return self.pass_on(team, self.turn(team)..team.rank_and_size().1, sums);
        }
        let add = |left: [u128; N], right: [u128; N]| {
            std::array::from_fn(|place| left[place].wrapping_add(right[place]))
        };
        Ok(team.all_reduce(sums.map(|Bits(bits)| bits), add)?.map(Bits))
    }

    fn turn(self, team: impl Collective) -> usize {
        let (rank, size) = team.rank_and_size();
        if self.is_reversed { size - 1 - rank } else { rank }
    }

    /// Each of some turns ends with its PE giving its sums to all. Returns those of the last.
    #[cold]
    fn pass_on<const N: usize>(
        self,
        team: impl Collective,
        turns: Range<usize>,
        sums: [Bits; N],
    ) -> Result<[Bits; N], Stopped> {
        let mut sums = sums.map(|Bits(bits)| bits);
        for turn in turns {
            let offer = (turn == self.turn(team)).then_some(sums);
            sums = team.all_reduce(offer, Option::or)?.expect("each turn is some PE's");
        }
        Ok(sums.map(Bits))
    }
}
