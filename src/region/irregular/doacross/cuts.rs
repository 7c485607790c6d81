//! Inspects a loop's dependences, to cut it into chunks that can overlap.
//!
//! A chunk can begin early only if its first iterations do not read what the last ones before it write. So the
//! best cuts are those that no short dependence crosses, as between the planes of a grid.
//! They bear on speed alone: a PE waits for whatever it really reads.

/// What counts as short, at each level. Each is four times the last.
const DISTANCES: [u64; 7] = [16, 64, 256, 1 << 10, 1 << 12, 1 << 14, 1 << 16];
/// A shorter chunk does not pay for its signals.
const LEAST_CHUNK: u64 = 128;
/// A chunk that is much longer than its dependences cannot overlap the next.
const MOST_DISTANCES_IN_A_CHUNK: u64 = 4;

#[derive(Default)]
pub(super) struct Inspector {
    /// By level: the positions before which no short dependence has crossed so far.
    uncrossed: [Vec<u64>; DISTANCES.len()],
    /// The first position that has not been listed.
    next: u64,
}

impl Inspector {
    /// The iteration at `reader` uses what the one at `writer` has made. Readers come in order.
    pub(super) fn note(&mut self, writer: u64, reader: u64) {
        for (cuts, distance) in self.uncrossed.iter_mut().zip(DISTANCES) {
            cuts.extend(self.next..=reader);
            while reader - writer < distance && cuts.pop_if(|cut| *cut > writer).is_some() {}
        }
        self.next = reader + 1;
    }

    /// Where each chunk begins, and then `count`.
    pub(super) fn cuts(self, count: u64) -> Vec<u64> {
        let spaced = |cuts: &mut dyn Iterator<Item = u64>, least: u64| {
            let mut chosen = vec![0];
            for cut in cuts {
                chosen.extend((cut >= chosen[chosen.len() - 1] + least).then_some(cut));
            }
            chosen.push(count);
            chosen
        };
        let levels = self.uncrossed.into_iter().zip(DISTANCES).rev();
        let mut candidates = levels.filter_map(|(cuts, distance)| {
            let least = distance.max(LEAST_CHUNK);
            let cuts = spaced(&mut cuts.into_iter().chain(self.next..count), least);
            let chunks = cuts.len() as u64 - 1;
            (chunks > 2 && count / chunks <= MOST_DISTANCES_IN_A_CHUNK * least).then_some(cuts)
        });
        candidates
            .next()
            .unwrap_or_else(|| spaced(&mut (0..count).step_by(LEAST_CHUNK as usize), 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cuts_of_grid(sides: &[u64]) -> Vec<u64> {
        let (mut inspector, count) = (Inspector::default(), sides.iter().product());
        for row in 0..count {
            let mut stride = 1;
            for side in sides {
                if row / stride % side > 0 {
                    inspector.note(row - stride, row);
                }
                stride *= side;
            }
        }
        inspector.cuts(count)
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
