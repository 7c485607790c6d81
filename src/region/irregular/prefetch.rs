//! Asks early for cache lines that another core is likely to have.

use std::ops::Range;

use crate::region::array::view::{Layout, View};

/// For an element that is about to be read or, if `WRITE`, changed.
#[inline(always)]
pub fn prefetch<const WRITE: bool, T: ?Sized>(element: *mut T) {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    macro_rules! either {
        ($write:literal, $read:literal) => {{
            let address = element.cast::<u8>().addr();
            // SAFETY: a prefetch is no access, and cannot fault.
            unsafe {
                match WRITE {
                    true => std::arch::asm!($write, in(reg) address, options(nomem, nostack, preserves_flags)),
                    false => std::arch::asm!($read, in(reg) address, options(nomem, nostack, preserves_flags)),
                }
            }
        }};
    }
    #[cfg(target_arch = "x86_64")]
    either!("prefetchw [{}]", "prefetcht0 [{}]");
    #[cfg(target_arch = "aarch64")]
    either!("prfm pstl1keep, [{}]", "prfm pldl1keep, [{}]");
    _ = element;
}

impl<L: Layout<DEPTH>, const DEPTH: usize> View<'_, L, DEPTH, true> {
    /// # Safety
    ///
    /// The rows are in bounds.
    pub(super) unsafe fn prefetch_rows<const WRITE: bool>(self, rows: Range<usize>) {
        const LINE: usize = 64;
        self.each_run(rows, |first, length| {
            // SAFETY: so is each run.
            let first = unsafe { L::locate(&self.0, first) }.cast::<u8>();
            for offset in (0..length * size_of::<L::Element>()).step_by(LINE) {
                prefetch::<WRITE, _>(first.wrapping_add(offset));
            }
        });
    }
}
