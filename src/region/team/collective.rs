//! What the two lowerings have in common.

use crate::error::Stopped;
use crate::value::Value;

/// The PEs of a region, as one of them sees them.
pub trait Collective: Copy {
    fn rank_and_size(self) -> (usize, usize);

    /// Joins every PE's value, in order of rank.
    fn all_reduce<T: Value>(self, own: T, join: impl FnMut(T, T) -> T) -> Result<T, Stopped>;

    /// The wrapping sums of the values of the lower ranks, and of the higher. It is also a barrier.
    fn sums_beside(self, own: u64) -> Result<[u64; 2], Stopped>;

    /// Joins every PE's value, in the order of their iterations. It is also a barrier.
    #[inline]
    fn reduce<T: Value>(
        self,
        own: T,
        is_reversed: bool,
        mut join: impl FnMut(T, T) -> T,
    ) -> Result<T, Stopped> {
        self.all_reduce(
            own,
            |low, high| if is_reversed { join(high, low) } else { join(low, high) },
        )
    }
}

/// `values` has one for each rank.
pub(crate) fn sums_beside(rank: usize, values: impl IntoIterator<Item = u64>) -> [u64; 2] {
    let mut sums = [0_u64; 2];
    for (other, value) in values.into_iter().enumerate().filter(|&(other, _)| other != rank) {
        let sum = &mut sums[usize::from(other > rank)];
        *sum = sum.wrapping_add(value);
    }
    sums
}
