//! The time that each PE has been given so far. Waiting is not counted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Among equal loads, the first PE is chosen.
pub(super) struct Loads {
    loads: Vec<f64>,
    /// Each PE, with a load that it once had. Loads only rise, so the top is the least once it is
    /// up to date.
    heap: BinaryHeap<Reverse<(u64, usize)>>,
}

impl Loads {
    #[inline]
    pub(super) fn new(pes: usize) -> Self {
        Self { loads: vec![0.0; pes], heap: (0..pes).map(|pe| Reverse((0, pe))).collect() }
    }

    pub(super) fn add(&mut self, pe: usize, time: f64) {
        self.loads[pe] += time;
    }

    pub(super) fn most_of(&self, pes: impl Iterator<Item = usize>) -> Option<usize> {
        pes.max_by_key(|&pe| (key(self.loads[pe]), Reverse(pe)))
    }

    #[inline]
    pub(super) fn least(&mut self) -> usize {
        loop {
            let mut top = self.heap.peek_mut().expect("there is a PE");
            let Reverse((recorded, pe)) = *top;
            if recorded == key(self.loads[pe]) {
                return pe;
            }
            *top = Reverse((key(self.loads[pe]), pe));
        }
    }
}

/// Numbers that are not negative have the same order as their bits.
fn key(load: f64) -> u64 {
    load.to_bits()
}
