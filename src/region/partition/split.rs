//! Splits a range into pieces of about equal length.

use crate::region::Int;

/// The pieces are whole units, but for the end of the last. None is empty.
#[derive(Clone, Copy)]
pub(super) struct Split {
    start: Int,
    length: u64,
    unit: u64,
    count: u64,
    /// The first `short` pieces have this many units, and the others one more.
    units: u64,
    short: u64,
}

impl Split {
    /// `count` pieces, or one for each unit if that is fewer. `unit` is a power of two.
    #[inline(always)]
    pub(crate) fn new(start: Int, length: u64, count: u64, unit: u64) -> Self {
        let all_units = (length + unit - 1) >> unit.trailing_zeros();
        let count = count.min(all_units);
        // Small kernels have one piece or two, and no time for a division.
        let units = if count <= 2 { all_units >> (count / 2) } else { all_units / count };
        Self { start, length, unit, count, units, short: count - (all_units - units * count) }
    }

    #[inline(always)]
    pub(crate) fn count(self) -> u64 {
        self.count
    }

    #[inline(always)]
    pub(crate) fn piece(self, index: u64) -> Option<(Int, Int)> {
        (index < self.count).then(|| (self.boundary(index), self.boundary(index + 1)))
    }

    #[inline(always)]
    fn boundary(self, index: u64) -> Int {
        let units = index * self.units + index.saturating_sub(self.short);
        self.start + (units * self.unit).min(self.length).cast_signed()
    }
}

/// Rounds `size` down to a multiple of `unit`, unless nothing would be left.
#[inline(always)]
pub(super) fn in_whole(unit: u64, size: u64) -> u64 {
    if size < unit { size } else { size - size % unit }
}
