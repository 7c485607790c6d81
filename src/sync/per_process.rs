//! A static value of which each process has its own.

use std::marker::PhantomData;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::fork::Process;

/// A `T` that is made on first use, and again in each child of `fork`. The child never touches its
/// copy of the parent's, which a thread that is now gone may have locked or left half changed.
pub(crate) struct PerProcess<T: 'static> {
    /// Null, or from a box that is never freed.
    latest: AtomicPtr<(Process, T)>,
    shares: PhantomData<&'static T>,
}

impl<T: Default> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self { latest: AtomicPtr::new(std::ptr::null_mut()), shares: PhantomData }
    }

    #[inline]
    pub(crate) fn get(&self) -> &T {
        let latest = self.latest.load(Acquire);
        // SAFETY: the box is never freed or borrowed mutably, and the load acquired its contents.
        match unsafe { latest.as_ref() } {
            Some((owner, value)) if owner.is_this() => value,
            _ => self.replace(latest),
        }
    }

    #[cold]
    fn replace(&self, stale: *mut (Process, T)) -> &T {
        let fresh = Box::into_raw(Box::new((Process::this(), T::default())));
        if self.latest.compare_exchange(stale, fresh, AcqRel, Acquire).is_err() {
            // SAFETY: the pointer is from the box above, and no other thread has seen it.
            drop(unsafe { Box::from_raw(fresh) });
        }
        self.get()
    }
}
