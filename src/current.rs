//! Which PE the calling thread is.

use std::cell::Cell;

use crate::node::Node;
use crate::sync::thread_local;

thread_local! {
    /// Null, or borrowed by a call of `enter` further up this thread's stack.
    #[allow(clippy::missing_const_for_thread_local, reason = "loom's macro has no `const` form")]
    static CURRENT: Cell<*const Node> = Cell::new(std::ptr::null());
}

/// Runs `body` as `node`.
#[inline]
pub(crate) fn enter<R>(node: &Node, body: impl FnOnce() -> R) -> R {
    struct Restore(*const Node);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            CURRENT.with(|current| current.set(self.0));
        }
    }

    let _restore = Restore(CURRENT.with(|current| current.replace(node)));
    body()
}

/// Gives `body` this thread's PE in the innermost run, if it is in one.
#[inline]
pub(crate) fn with<R>(body: impl FnOnce(Option<&Node>) -> R) -> R {
    // SAFETY: the `enter` that stored the pointer cannot return before this call does.
    body(unsafe { CURRENT.with(Cell::get).as_ref() })
}
