//! Gives a regrouped sum a partial result in each lane, so that its loop can use vectors.
//!
//! The number of lanes does not depend on the host, and so neither do the bits.

use crate::region::probe::Known;
use crate::region::{Int, Iterations};

/// What goes through all the lanes is not inlined. With that many uses, the optimiser would no longer see that
/// nothing else reaches them, and would keep them in memory.
#[repr(align(64))]
pub struct PartialSums<T, const LANES: usize> {
    lanes: [T; LANES],
    known: Known<T>,
    is_product: bool,
}

impl<T> Known<T> {
    /// `LANES` is a power of two.
    #[inline(never)]
    pub fn partial_sums<const LANES: usize>(self, is_product: bool) -> PartialSums<T, LANES> {
        let lanes =
            std::array::from_fn(
                |_| if is_product { self.empty_product() } else { self.empty_sum() },
            );
        PartialSums { lanes, known: self, is_product }
    }
}

impl<T, const LANES: usize> PartialSums<T, LANES> {
    #[inline(always)]
    pub fn get(this: &Self, lane: usize) -> T {
        // SAFETY: `known` shows that it is a number, which can be copied.
        unsafe { this.known.copy_of(&this.lanes[lane]) }
    }

    #[inline(always)]
    pub fn set(this: &mut Self, lane: usize, value: T) {
        this.lanes[lane] = value;
    }

    /// Joins the lanes by halves, and then `start` with their result.
    #[inline(never)]
    pub fn total(mut this: Self, start: T) -> T {
        let Self { known, is_product, .. } = this;
        let join = |left, right| {
            if is_product { known.times(left, right) } else { known.plus(left, right) }
        };
        for level in (0..LANES.ilog2()).rev() {
            for lane in 0..1 << level {
                let both = join(Self::get(&this, lane), Self::get(&this, lane + (1 << level)));
                Self::set(&mut this, lane, both);
            }
        }
        join(start, Self::get(&this, 0))
    }
}

impl Iterations {
    /// The first iteration of each whole strip of `LANES`, if there are any, and the iterations after them.
    #[inline(always)]
    pub fn strips<const LANES: usize>(self) -> (Option<impl Iterator<Item = Int>>, Self) {
        let count = (self.count() / LANES as u64).cast_signed();
        let first = move |strip: i64| self.start + strip.wrapping_mul(LANES as i64);
        ((count > 0).then(|| (0..count).map(first)), first(count).to(self.end))
    }
}
