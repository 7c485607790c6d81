//! Locks without poisoning. Jobs unwind as a matter of course, and leave no lock's data half changed.

use std::sync::{PoisonError, TryLockError, TryLockResult};

use super::{Condvar, MutexGuard, PerProcess, PoisoningMutex};

#[derive(Default)]
pub(crate) struct Mutex<T>(PoisoningMutex<T>);

impl<T> Mutex<T> {
    #[cfg(not(loom))]
    pub(crate) const fn new(value: T) -> Self {
        Self(PoisoningMutex::new(value))
    }

    #[cfg(loom)]
    pub(crate) fn new(value: T) -> Self {
        Self(PoisoningMutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        unless_taken(self.0.try_lock())
    }

    pub(crate) fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn sleep_on<'a, T>(condvar: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condvar.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// A mutex for a `static`. A child of `fork` finds it unlocked, with the default value.
pub(crate) struct ProcessMutex<T: 'static>(PerProcess<std::sync::Mutex<T>>);

impl<T: Default> ProcessMutex<T> {
    pub(crate) const fn new() -> Self {
        Self(PerProcess::new())
    }

    #[inline]
    pub(crate) fn lock(&self) -> std::sync::MutexGuard<'_, T> {
        self.0.get().lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<std::sync::MutexGuard<'_, T>> {
        unless_taken(self.0.get().try_lock())
    }
}

#[inline]
fn unless_taken<Guard>(attempt: TryLockResult<Guard>) -> Option<Guard> {
    match attempt {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}
