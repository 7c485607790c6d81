//! Tells a child of `fork` from its parent, and keeps forks out of steps that must not be cut short.
//!
//! A child has only the thread that forked, so whatever another thread had locked stays locked.
//! The runtime's own locks are therefore [`PerProcess`]. Those of the standard library cannot be
//! replaced, so a fork waits while the runtime may be holding one: see [`postpone`].

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use super::{Acquire, PerProcess, Relaxed, Release};

/// Greater in a child than in any of its ancestors, which a process ID need not be. It is 0 until
/// the handlers are installed, and then [`FIRST`].
static GENERATION: AtomicU32 = AtomicU32::new(0);
const FIRST: u32 = 1;

/// A fork takes it for writing.
static GATE: PerProcess<RwLock<()>> = PerProcess::new();

thread_local! {
    /// A thread that took the gate twice could wait for a fork that waits for it.
    static HOLDS_GATE: Cell<bool> = const { Cell::new(false) };
}

/// The process in which something was made.
#[derive(Clone, Copy)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn this() -> Self {
        if GENERATION.load(Acquire) == 0 {
            // Several threads may get here, and it does no harm if the handlers run several times.
            #[cfg(unix)]
            handlers::install();
            GENERATION.fetch_max(FIRST, Release);
        }
        Self(GENERATION.load(Relaxed))
    }

    /// A fork before the runtime's first use goes unnoticed.
    pub(crate) fn is_child(self) -> bool {
        self.0 > FIRST
    }

    /// If not, it is an ancestor.
    #[inline]
    pub(crate) fn is_this(self) -> bool {
        self.0 == GENERATION.load(Relaxed)
    }
}

/// Other threads' forks wait until this is dropped.
pub(crate) struct Postponement(Option<RwLockReadGuard<'static, ()>>);

/// The caller must not then wait for a thread that may call this too.
pub(crate) fn postpone() -> Postponement {
    let take = || GATE.get().read().unwrap_or_else(PoisonError::into_inner);
    Postponement((!HOLDS_GATE.replace(true)).then(take))
}

impl Drop for Postponement {
    fn drop(&mut self) {
        if self.0.take().is_some() {
            HOLDS_GATE.set(false);
        }
    }
}

#[cfg(unix)]
mod handlers {
    use std::mem::ManuallyDrop;
    use std::sync::RwLockWriteGuard;

    use super::{Cell, FIRST, GATE, GENERATION, HOLDS_GATE, PoisonError, Relaxed, Release};

    type Guard = ManuallyDrop<RwLockWriteGuard<'static, ()>>;

    thread_local! {
        /// It has no destructor, so that another thread-local's destructor can fork.
        static FORKING: Cell<Option<Guard>> = const { Cell::new(None) };
    }

    pub(super) fn install() {
        // SAFETY: the handlers are safe functions with the expected signature.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }

    extern "C" fn before() {
        // The installer may not have said so yet, and a handler must not install handlers.
        GENERATION.fetch_max(FIRST, Release);
        if !HOLDS_GATE.replace(true) {
            let guard = GATE.get().write().unwrap_or_else(PoisonError::into_inner);
            FORKING.set(Some(ManuallyDrop::new(guard)));
        }
    }

    extern "C" fn in_parent() {
        drop(take_guard().map(ManuallyDrop::into_inner));
    }

    /// The parent's gate stays locked here, since unlocking it would wake threads that are gone.
    extern "C" fn in_child() {
        take_guard();
        GENERATION.fetch_add(1, Relaxed);
    }

    fn take_guard() -> Option<Guard> {
        FORKING.take().inspect(|_| HOLDS_GATE.set(false))
    }
}
