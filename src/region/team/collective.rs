//! What the two lowerings have in common.

use crate::error::Stopped;
use crate::value::Value;

/// The PEs of a region, as one of them sees them.
pub trait Collective: Copy {
    fn rank_and_size(self) -> (usize, usize);

    /// Joins every PE's value, in order of rank.
    fn all_reduce<T: Value>(self, own: T, join: impl FnMut(T, T) -> T) -> Result<T, Stopped>;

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
