//! The memory of a PE's own copies. It is kept from one region to the next, since fresh pages cost
//! more than the transfers that fill them.

use std::cell::RefCell;

thread_local! {
    /// What this thread's last region used.
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// `None` once the list has been destroyed. Another thread-local's destructor may still run a region.
fn with_spare<R>(body: impl FnOnce(&mut Vec<Vec<u8>>) -> R) -> Option<R> {
    SPARE.try_with(|spare| body(&mut spare.borrow_mut())).ok()
}

/// Only plain data is written to it, so all its bytes stay initialised.
pub struct Memory(Vec<u8>);

impl Memory {
    /// Zeroes, or else whatever an earlier region left.
    #[inline]
    pub(super) fn new(size: usize, must_be_zeroed: bool) -> Self {
        let spare = with_spare(|spare| {
            let place = spare.iter().position(|own| own.len() == size && !must_be_zeroed)?;
            Some(spare.remove(place))
        });
        Self(spare.flatten().unwrap_or_else(|| vec![0; size]))
    }

    /// Frees what the current region has no use for.
    #[inline]
    pub(super) fn release_the_rest() {
        with_spare(Vec::clear);
    }

    pub(super) fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr()
    }
}

impl Drop for Memory {
    #[inline]
    fn drop(&mut self) {
        // In the order in which they were made, so that each array finds its own pages again.
        with_spare(|spare| spare.insert(0, std::mem::take(&mut self.0)));
    }
}
