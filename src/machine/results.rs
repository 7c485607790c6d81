//! Collects one result from each PE, straight into the vector that `run` returns.

use std::mem::{MaybeUninit, forget};

use crate::sync::Mutex;

pub(super) struct Results<R> {
    /// Empty until `finish`. PE `i` writes the `i`th spare slot.
    vector: Vec<R>,
    /// From `vector`, whose buffer is not touched again until `finish`.
    slots: *mut MaybeUninit<R>,
    pes: usize,
    /// The PEs that unwound, and so wrote nothing.
    missing: Mutex<Vec<usize>>,
}

// SAFETY: the only shared use is `fill`, which moves an `R` to a slot that no other thread uses.
unsafe impl<R: Send> Sync for Results<R> {}

impl<R> Results<R> {
    #[inline]
    pub(super) fn new(pes: usize) -> Self {
        let mut vector = Vec::<R>::with_capacity(pes);
        let slots = vector.as_mut_ptr().cast();
        Self { vector, slots, pes, missing: Mutex::default() }
    }

    /// # Safety
    ///
    /// `pe` is less than the count given to `new`, and is used in no other call.
    #[inline]
    pub(super) unsafe fn fill(&self, pe: usize, compute: impl FnOnce() -> R) {
        struct Missing<'a>(&'a Mutex<Vec<usize>>, usize);

        impl Drop for Missing<'_> {
            fn drop(&mut self) {
                self.0.lock().push(self.1);
            }
        }

        let missing = Missing(&self.missing, pe);
        let result = compute();
        forget(missing);
        // SAFETY: the slot is within the capacity, and by the contract it is this call's alone.
        unsafe { self.slots.add(pe).write(MaybeUninit::new(result)) };
    }

    /// The results of the PEs that returned, in order.
    ///
    /// # Safety
    ///
    /// `fill` has been called for every PE.
    #[inline]
    pub(super) unsafe fn finish(self) -> Vec<R> {
        let Self { mut vector, slots, pes, missing } = self;
        let missing = missing.into_inner();
        let mut kept = 0;
        for pe in (0..pes).filter(|pe| !missing.contains(pe)) {
            // SAFETY: both slots are within the capacity, and no other thread has `self` any more.
            unsafe { slots.add(pe).copy_to(slots.add(kept), 1) };
            kept += 1;
        }
        // SAFETY: the first `kept` slots now hold each written result once.
        unsafe { vector.set_len(kept) };
        vector
    }
}
