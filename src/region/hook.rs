//! Wraps the process's panic hook, which would otherwise run on every PE that panics.
//!
//! That would print panics that the sequential code never has, and in a test it would print them into
//! the output of whichever test started the threads.

use std::panic::{set_hook, take_hook};

use super::panics::report_if_earliest;
use crate::sync::advisory::AtomicBool;
use crate::sync::{Relaxed, panicking};

static IS_WRAPPED: AtomicBool = AtomicBool::new(false);

/// Dropped when the program sets a hook of its own, which the next region then wraps.
struct Wrapper;

impl Drop for Wrapper {
    fn drop(&mut self) {
        IS_WRAPPED.store(false, Relaxed);
    }
}

#[inline]
pub(super) fn wrap() {
    // A thread that is panicking may not change the hook.
    if !IS_WRAPPED.load(Relaxed) && !panicking() && !IS_WRAPPED.swap(true, Relaxed) {
        let (inner, wrapper) = (take_hook(), Wrapper);
        set_hook(Box::new(move |info| {
            let _ = &wrapper;
            // SAFETY: `inner` is `Sync`. Of `info` only the payload is not, and that is `Send`.
            unsafe { report_if_earliest(&|| inner(info)) }
        }));
    }
}
