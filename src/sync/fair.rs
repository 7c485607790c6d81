//! A ticket lock: threads get it in the order in which they asked.
//!
//! A thread has a *claim* from taking a ticket until it drops the guard. If no other has one, it
//! gets the lock at once. Otherwise it sleeps until the previous holder hands the lock to its
//! ticket.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{Acquire, AtomicU64, Condvar, Mutex, Relaxed, Release, UnsafeCell, sleep_on};

/// Takes a ticket, and counts a claim.
const CLAIM: u64 = 1 << 32 | 1;

pub(crate) struct FairMutex<T> {
    /// The next ticket, which wraps, in the upper half. The number of claims in the lower.
    queue: AtomicU64,
    /// The ticket to which the lock has been handed, until its holder has noticed.
    granted: Mutex<Option<u32>>,
    condvar: Condvar,
    value: UnsafeCell<T>,
}

// SAFETY: only a guard reaches `value`, and there is one guard at a time. Each acquires what the last
// released: through `queue` if it made the only claim, and otherwise through `granted`.
unsafe impl<T: Send> Sync for FairMutex<T> {}

pub(crate) struct FairGuard<'a, T> {
    mutex: &'a FairMutex<T>,
    ticket: u32,
    lends: PhantomData<&'a mut T>,
}

impl<T> FairMutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            queue: AtomicU64::new(0),
            granted: Mutex::default(),
            condvar: Condvar::new(),
            value: UnsafeCell::new(value),
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> FairGuard<'_, T> {
        let (ticket, claims) = halves(self.queue.fetch_add(CLAIM, Acquire));
        if claims > 0 {
            self.await_grant(ticket);
        }
        FairGuard { mutex: self, ticket, lends: PhantomData }
    }

    /// It never passes a thread that is waiting.
    #[inline]
    pub(crate) fn try_lock(&self) -> Option<FairGuard<'_, T>> {
        let claim = |queue| (halves(queue).1 == 0).then(|| queue.wrapping_add(CLAIM));
        let (ticket, _) = halves(self.queue.fetch_update(Acquire, Relaxed, claim).ok()?);
        Some(FairGuard { mutex: self, ticket, lends: PhantomData })
    }

    #[cold]
    fn await_grant(&self, ticket: u32) {
        let mut granted = self.granted.lock();
        while granted.take_if(|granted| *granted == ticket).is_none() {
            granted = sleep_on(&self.condvar, granted);
        }
    }

    #[cold]
    fn grant(&self, ticket: u32) {
        *self.granted.lock() = Some(ticket);
        self.condvar.notify_all();
    }
}

#[inline]
fn halves(word: u64) -> (u32, u32) {
    ((word >> 32) as u32, word as u32)
}

impl<T> Drop for FairGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let (_, claims) = halves(self.mutex.queue.fetch_sub(1, Release));
        if claims > 1 {
            self.mutex.grant(self.ticket.wrapping_add(1));
        }
    }
}

impl<T> Deref for FairGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard, and the reference borrows it.
        self.mutex.value.with(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for FairGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard, and the reference borrows it mutably.
        self.mutex.value.with_mut(|value| unsafe { &mut *value })
    }
}
