//! Loops whose dependences show only when they run.
//!
//! ```text
//! ordered    updates that are computed in parallel, and applied in order
//! doacross   iterations that read what earlier ones write, through indices
//! ```

pub(super) mod doacross;
pub(super) mod ordered;
pub(super) mod prefetch;

use std::ops::Range;

use crate::region::Int;
use crate::region::settings::SETTINGS;

/// A loop's iterations. A *position* counts them from 0, in the order in which they run.
#[derive(Clone, Copy)]
struct Positions {
    start: Int,
    end: Int,
    is_reversed: bool,
}

impl Positions {
    #[inline(always)]
    fn count(self) -> u64 {
        self.start.to(self.end).count()
    }

    /// The start and the end of the counter's values.
    #[inline(always)]
    fn tile(self, positions: Range<u64>) -> (Int, Int) {
        let [first, limit] = [positions.start, positions.end].map(|own| Int(own.cast_signed()));
        match self.is_reversed {
            true => (self.end - limit, self.end - first),
            false => (self.start + first, self.start + limit),
        }
    }

    /// It lies outside `0..count` for a value that the counter does not have.
    #[inline(always)]
    fn of(self, counter: Int) -> i64 {
        (if self.is_reversed { self.end - Int(1) - counter } else { counter - self.start }).0
    }
}

/// Whether chunks and logs are to be tiny, so that a small input takes every path.
fn is_fine_grained() -> bool {
    cfg!(loom) || SETTINGS.grain == Some(0.0)
}
