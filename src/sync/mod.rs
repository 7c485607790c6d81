//! Chooses between the real primitives and loom's. Every protocol takes its atomics, locks and
//! threads from here, so the loom models run the code that ships. Elsewhere a lock of std's may only
//! guard its own data. It also stands in for what a platform lacks: a clock, or 64-bit atomics.

mod clock;
mod fair;
pub(crate) mod fork;
mod lazy;
mod mutex;
mod per_process;

pub(crate) use crossbeam_utils::CachePadded;
pub(crate) use std::sync::Arc;
pub(crate) use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

/// Holds a `&'static T` that only describes a call. It orders nothing, so loom need not see it.
pub(crate) type StaticRef<T> = crossbeam_utils::atomic::AtomicCell<&'static T>;

/// For measurements, hints and flags that carry no data. They order nothing, so loom need not see them.
pub(crate) mod advisory {
    #[cfg(target_has_atomic = "64")]
    pub(crate) use std::sync::atomic::AtomicU64;
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32};

    /// It is made of locks.
    #[cfg(not(target_has_atomic = "64"))]
    pub(crate) use portable_atomic::AtomicU64;
}

pub(crate) use chosen::*;
pub(crate) use clock::{HAS_CLOCK, Instant};
pub(crate) use fair::{FairGuard, FairMutex};
pub(crate) use lazy::Lazy;
pub(crate) use mutex::{Mutex, ProcessMutex, sleep_on};
pub(crate) use per_process::PerProcess;

/// A number that no other call gives. It orders nothing, so loom need not see it.
pub(crate) fn unique_number() -> u64 {
    static NEXT: advisory::AtomicU64 = advisory::AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

#[cfg(not(loom))]
mod chosen {
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32, fence};
    pub(crate) use std::sync::{Condvar, Mutex as PoisoningMutex, MutexGuard};
    pub(crate) use std::thread::{self, panicking};
    pub(crate) use std::thread_local;

    pub(crate) use super::advisory::AtomicU64;

    #[cfg(target_has_atomic = "64")]
    pub(crate) fn zeroed_words(count: usize) -> Option<Box<[AtomicU64]>> {
        bytemuck::try_zeroed_slice_box(count).ok()
    }

    #[cfg(not(target_has_atomic = "64"))]
    pub(crate) fn zeroed_words(count: usize) -> Option<Box<[AtomicU64]>> {
        let mut words = Vec::new();
        words.try_reserve_exact(count).ok()?;
        words.resize_with(count, AtomicU64::default);
        Some(words.into())
    }

    /// [`std::cell::UnsafeCell`] with loom's interface.
    #[derive(Default)]
    pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(value.into())
        }

        #[inline]
        pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
            read(self.0.get())
        }

        #[inline]
        pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
            write(self.0.get())
        }
    }
}

#[cfg(loom)]
mod chosen {
    pub(crate) use loom::cell::UnsafeCell;
    pub(crate) use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence};
    pub(crate) use loom::sync::{Condvar, Mutex as PoisoningMutex, MutexGuard};
    pub(crate) use loom::{thread, thread_local};

    /// loom's threads share one OS thread, so the real answer would be true for innocent ones.
    pub(crate) fn panicking() -> bool {
        false
    }

    pub(crate) fn zeroed_words(count: usize) -> Option<Box<[AtomicU64]>> {
        Some((0..count).map(|_| AtomicU64::new(0)).collect())
    }
}
