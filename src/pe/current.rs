//! Which PE the calling thread is.

use std::cell::Cell;

use super::Pe;
use crate::call::Call;
use crate::sync::thread_local;

thread_local! {
    /// Null, or borrowed by a call of `enter` further up this thread's stack.
    #[allow(clippy::missing_const_for_thread_local, reason = "loom's macro has no `const` form")]
    static CURRENT: Cell<*const Pe> = Cell::new(std::ptr::null());
}

/// Runs `body` as `pe`.
#[inline]
pub(super) fn enter<R>(pe: &Pe, body: impl FnOnce() -> R) -> R {
    struct Restore(*const Pe);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            CURRENT.with(|current| current.set(self.0));
        }
    }

    let _restore = Restore(CURRENT.with(|current| current.replace(pe)));
    body()
}

/// Gives `body` this thread's PE in the innermost run, if it is in one.
#[inline]
pub(crate) fn with<R>(body: impl FnOnce(Option<&Pe>) -> R) -> R {
    // SAFETY: the `enter` that stored the pointer cannot return before this call does.
    body(unsafe { CURRENT.with(Cell::get).as_ref() })
}

/// For a primitive that is reached through a handle, which any thread can hold.
#[inline]
#[track_caller]
pub(super) fn require<R>(call: Call, body: impl FnOnce(&Pe) -> R) -> R {
    match with(|pe| pe.map(body)) {
        Some(result) => result,
        None => panic!("{call} was called on a thread that is not a PE of a running job"),
    }
}
