//! Asks early for cache lines that another core is likely to have.

use std::ops::Range;

use crate::region::array::view::{Layout, View};
use crate::region::cache::{LINE, prefetch};

impl<L: Layout<DEPTH>, const DEPTH: usize> View<'_, L, DEPTH, true> {
    /// # Safety
    ///
    /// The rows are in bounds.
    pub(super) unsafe fn prefetch_rows<const WRITE: bool>(self, rows: Range<usize>) {
        self.each_run(rows, |first, length| {
            // SAFETY: so is each run.
            let first = unsafe { L::locate(&self.0, first) }.cast::<u8>();
            for offset in (0..length * size_of::<L::Element>()).step_by(LINE) {
                prefetch::<WRITE, _>(first.wrapping_add(offset));
            }
        });
    }
}
