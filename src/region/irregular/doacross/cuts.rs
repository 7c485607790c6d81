//! Inspects a loop's dependences, to cut it into chunks that can overlap.
//!
//! A chunk can begin early only if its first iterations do not read what the last ones before it write. So the
//! best cuts are those that no short dependence crosses, as between the planes of a grid.
//! They bear on speed alone: a PE waits for whatever it really reads.

use std::collections::VecDeque;
use std::ops::Range;

/// What counts as short, at each level. Each is four times the last.
const DISTANCES: [u64; 7] = [16, 64, 256, 1 << 10, 1 << 12, 1 << 14, 1 << 16];
/// A shorter chunk does not pay for its signals.
const LEAST_CHUNK: u64 = 128;
/// A chunk that is much longer than its dependences cannot overlap the next.
const MOST_DISTANCES_IN_A_CHUNK: u64 = 4;

pub(super) struct CutFinder {
    levels: [Level; DISTANCES.len()],
    /// The first position that has not been listed.
    next: u64,
}

/// The positions that no dependence shorter than `distance` has crossed so far.
struct Level {
    distance: u64,
    /// Those that a later one may yet cross.
    open: VecDeque<u64>,
    /// Enough of the others to be the starts of chunks.
    cuts: Vec<u64>,
}

impl Level {
    fn least_chunk(&self) -> u64 {
        self.distance.max(LEAST_CHUNK)
    }

    /// Lists some positions, and settles those that lie too far behind them.
    fn extend(&mut self, positions: Range<u64>) {
        for position in positions {
            self.open.push_back(position);
            self.settle(position.saturating_sub(self.distance));
        }
    }

    fn settle(&mut self, end: u64) {
        while let Some(&cut) = self.open.front().filter(|&&cut| cut < end) {
            self.open.pop_front();
            if cut >= self.cuts[self.cuts.len() - 1] + self.least_chunk() {
                self.cuts.push(cut);
            }
        }
    }
}

impl CutFinder {
    pub(super) fn new() -> Self {
        Self {
            levels: DISTANCES.map(|distance| Level {
                distance,
                open: VecDeque::new(),
                cuts: vec![0],
            }),
            next: 0,
        }
    }

    /// The iteration at `reader` uses what the one at `writer` has made. Readers come in order.
    pub(super) fn note(&mut self, writer: u64, reader: u64) {
        for level in &mut self.levels {
            level.extend(self.next..reader + 1);
            while reader - writer < level.distance && level.open.back() > Some(&writer) {
                level.open.pop_back();
            }
        }
        self.next = reader + 1;
    }

    /// Where each chunk begins, and then `count`.
    pub(super) fn cuts(self, count: u64) -> Vec<u64> {
        let best = self.levels.into_iter().rev().find_map(|mut level| {
            level.extend(self.next..count);
            level.settle(count);
            let chunks = level.cuts.len() as u64;
            (chunks > 2 && count / chunks <= MOST_DISTANCES_IN_A_CHUNK * level.least_chunk())
                .then_some(level.cuts)
        });
        let mut cuts = best.unwrap_or_else(|| (0..count).step_by(LEAST_CHUNK as usize).collect());
        cuts.push(count);
        cuts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cuts_of_grid(sides: &[u64]) -> Vec<u64> {
        let (mut finder, count) = (CutFinder::new(), sides.iter().product());
        for row in 0..count {
            let mut stride = 1;
            for side in sides {
                if row / stride % side > 0 {
                    finder.note(row - stride, row);
                }
                stride *= side;
            }
        }
        finder.cuts(count)
    }

    #[test]
    fn a_grid_is_cut_between_its_planes_or_its_lines() {
        assert_eq!(cuts_of_grid(&[40, 50, 6]), Vec::from_iter((0..=6).map(|plane| plane * 2000)));
        assert_eq!(cuts_of_grid(&[300, 9]), Vec::from_iter((0..=9).map(|line| line * 300)));
    }

    #[test]
    fn a_chain_has_no_good_cuts_and_gets_even_ones() {
        assert_eq!(cuts_of_grid(&[1000])[6..], [768, 896, 1000]);
    }
}
