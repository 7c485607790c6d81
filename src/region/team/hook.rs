//! Wraps the process's panic hook, which would otherwise run on every PE that panics.
//!
//! That would print panics that the sequential code never has, and in a test it would print them into
//! the output of whichever test started the threads.

use std::cell::Cell;
use std::panic::{PanicHookInfo, set_hook, take_hook};

use super::panics::{is_in_team, report_if_earliest};
use crate::sync::advisory::{AtomicBool, AtomicU64};
use crate::sync::{ProcessMutex, Relaxed, fork, panicking};

type Hook = Box<dyn Fn(&PanicHookInfo<'_>) + Send + Sync>;

/// A program that takes the hook and keeps it leaves no trace, and std can show the hook only by
/// removing it for a moment. So this many regions look, and after them one in this many.
const LOOKS: u64 = 4096;

static REGIONS: AtomicU64 = AtomicU64::new(0);

/// Cleared when a wrapper is dropped, as `set_hook` does to the one that it replaces.
static SEEMS_WRAPPED: AtomicBool = AtomicBool::new(false);

/// The addresses of those that are alive.
static WRAPPERS: ProcessMutex<Vec<usize>> = ProcessMutex::new();

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

struct Wrapper(Hook);

impl Wrapper {
    fn call(&self, info: &PanicHookInfo<'_>) {
        if IS_QUIET.get() {
            return;
        }
        // SAFETY: the hook is `Sync`. Of `info` only the payload is not, and that is `Send`.
        unsafe { report_if_earliest(&|| (self.0)(info), info.location()) }
    }
}

impl Drop for Wrapper {
    fn drop(&mut self) {
        WRAPPERS.lock().retain(|&address| address != (&raw const *self).addr());
        SEEMS_WRAPPED.store(false, Relaxed);
    }
}

/// The caller has the PEs, so no other thread is here, and none waits inside a wrapper.
#[inline]
pub(crate) fn wrap() {
    let regions = REGIONS.load(Relaxed);
    REGIONS.store(regions + 1, Relaxed);
    // In a child, a thread that is gone may have left the hook locked.
    let is_due =
        (regions < LOOKS || regions.is_multiple_of(LOOKS)) && !fork::Process::this().is_child();
    // A thread that is panicking may not change the hook.
    if (is_due || !SEEMS_WRAPPED.load(Relaxed)) && !panicking() {
        look();
    }
}

#[cold]
fn look() {
    let (_no_fork, address) = (fork::postpone(), |hook: &Hook| (&raw const **hook).addr());
    let mut wrappers = WRAPPERS.lock();
    let mut hook = take_hook();
    if !wrappers.contains(&address(&hook)) {
        // The closure holds the wrapper alone, and so has its address.
        let wrapper = Wrapper(hook);
        hook = Box::new(move |info| wrapper.call(info));
        wrappers.push(address(&hook));
    }
    // If another thread has set a hook meanwhile, its destructor runs in the next call.
    drop(wrappers);
    set_hook(hook);
    SEEMS_WRAPPED.store(true, Relaxed);
}

/// Whether [`quietly`] would keep a panic to itself, in a region that may panic. Only a team has wrapped the hook.
#[inline]
pub(crate) fn can_be_quiet() -> bool {
    cfg!(panic = "unwind") && is_in_team() && SEEMS_WRAPPED.load(Relaxed)
}

/// Keeps from the hook the panics that `catch` catches. One that aborts is still reported.
pub(crate) fn quietly<R>(catch: impl FnOnce() -> R) -> R {
    let outer = IS_QUIET.replace(cfg!(panic = "unwind"));
    let result = catch();
    IS_QUIET.set(outer);
    result
}
