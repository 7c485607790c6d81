//! Divides two loops, where the outer one has too few iterations for the PEs.

use crate::error::Stopped;
use crate::region::team::{Collective, Worker};
use crate::region::{Int, Iterations};

/// A PE's place in a grid, whose rows share the outer loop and whose columns share the inner one.
#[derive(Clone, Copy)]
pub struct Collapse(Option<[Place; 2]>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Place {
    own: u64,
    count: u64,
}

impl Worker<'_> {
    /// Every PE comes to the same grid. Iterations that may panic stay in the order of the PEs.
    #[inline]
    pub fn collapse(self, outer: Iterations, inner: Iterations, may_panic: bool) -> Collapse {
        let (rank, pes) = self.rank_and_size();
        let is_short = !may_panic && (1..pes as u64).contains(&outer.count());
        Collapse(
            is_short
                .then(|| grid(rank as u64, pes as u64, [outer.count(), inner.count()]))
                .flatten(),
        )
    }
}

#[inline(never)]
fn grid(rank: u64, pes: u64, [outer, inner]: [u64; 2]) -> Option<[Place; 2]> {
    /// Of the time with one iteration for each PE. The grid costs two barriers, and the owners' caches.
    const WORTHWHILE: f64 = 0.75;
    let time = |columns: u64| outer.div_ceil(pes / columns) as f64 * inner.div_ceil(columns) as f64;
    let shapes = [pes / outer].into_iter().chain((1..=pes.ilog2()).map(|power| 1 << power));
    let columns =
        shapes.min_by(|&one, &other| time(one).total_cmp(&time(other)).then(one.cmp(&other)))?;
    (inner > 0 && time(columns) <= WORTHWHILE * time(1)).then_some([
        Place { own: rank / columns, count: pes / columns },
        Place { own: rank % columns, count: columns },
    ])
}

impl Collapse {
    #[inline(always)]
    pub fn is_in_force(self) -> bool {
        self.0.is_some()
    }

    /// Before the loops and after them, since the PEs leave the elements that they own.
    #[inline(always)]
    pub fn fence(self, pe: Worker<'_>) -> Result<(), Stopped> {
        if self.is_in_force() { pe.barrier() } else { Ok(()) }
    }

    /// This PE's part of the outer loop's range, or of the inner one's. It is `usual` without a grid.
    #[inline]
    pub fn part(self, level: usize, range: Iterations, usual: (Int, Int)) -> (Int, Int) {
        let Some(Place { own, count }) = self.0.map(|places| places[level]) else { return usual };
        let at = |place: u64| {
            range.start
                + (u128::from(range.count()) * u128::from(place.min(count)) / u128::from(count))
                    as i64
        };
        (at(own), at(own + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_evens_out_the_work() {
        let shape = |pes, outer, inner| {
            grid(0, pes, [outer, inner]).map(|places| places.map(|own| own.count))
        };
        assert_eq!(
            [shape(64, 3, 1000), shape(64, 40, 1000), shape(7, 2, 90)],
            [Some([3, 21]), Some([8, 8]), Some([2, 3])]
        );
        assert_eq!([shape(64, 60, 1000), shape(64, 3, 1), shape(2, 1, 0)], [None; 3]);
    }

    #[test]
    fn each_iteration_has_one_pe() {
        for (pes, outer, inner) in [(2, 1, 5), (7, 2, 9), (7, 3, 4), (64, 40, 70), (64, 5, 3)] {
            let mut counts = vec![0; outer * inner];
            for rank in 0..pes {
                let collapse = Collapse(grid(rank, pes, [outer, inner].map(|own| own as u64)));
                let part = |level, trips| {
                    collapse.part(level, Int(0).to(Int(trips as i64)), (Int(0), Int(0)))
                };
                let [rows, columns] = [part(0, outer), part(1, inner)]
                    .map(|(start, end)| start.0 as usize..end.0 as usize);
                rows.for_each(|row| {
                    columns.clone().for_each(|column| counts[row * inner + column] += 1)
                });
            }
            assert!(counts.iter().all(|&count| count == 1), "{pes} PEs, {outer} by {inner}");
        }
    }
}
