//! What the barriers so far tell each PE about the others.

/// A vector clock for each PE, as of its last barrier.
pub(crate) struct Knowledge {
    pes: usize,
    /// `seen[p * pes + q]` items of PE `q` are done before PE `p` leaves its last barrier.
    seen: Vec<u32>,
}

/// A place in a PE's stream, after so many of its items. Barriers are not counted.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Point {
    pe: u32,
    done: u32,
}

impl Knowledge {
    pub(crate) fn new(pes: usize) -> Self {
        Self { pes, seen: vec![0; pes * pes] }
    }

    /// Whether a chain of barriers leads from `point` to the end of the stream of `pe`.
    pub(crate) fn has_seen(&self, pe: usize, point: Point) -> bool {
        self.seen[pe * self.pes + point.pe()] >= point.done
    }

    /// Records a barrier between two PEs. It must follow the earlier barriers of both.
    #[inline]
    pub(crate) fn meet(&mut self, a: Point, b: Point) {
        let rows = [a, b].map(|point| point.pe() * self.pes..(point.pe() + 1) * self.pes);
        let [of_a, of_b] = self.seen.get_disjoint_mut(rows).expect("they are two PEs");
        (of_a[a.pe()], of_b[b.pe()]) = (a.done, b.done);
        for (by_a, by_b) in of_a.iter_mut().zip(of_b) {
            *by_a = (*by_a).max(*by_b);
            *by_b = *by_a;
        }
    }
}

impl Point {
    pub(crate) fn new(pe: usize, done: usize) -> Self {
        Self { pe: pe as u32, done: done as u32 }
    }

    pub(crate) fn pe(self) -> usize {
        self.pe as usize
    }

    pub(crate) fn done(self) -> usize {
        self.done as usize
    }
}
