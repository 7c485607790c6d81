//! Lets a PE have a closure run on the thread that started the job.

use super::Waiter;
use crate::sync::{Acquire, AtomicBool, Mutex, Release};

#[derive(Default)]
pub(super) struct CallerTask {
    /// Set while PE 0 has yet to finish the request.
    is_pending: AtomicBool,
    request: Mutex<Option<Request>>,
}

struct Request {
    /// Not really `'static`: the PE that asks waits until `is_pending` is clear.
    closure: *const dyn Fn(),
    requester: usize,
}

// SAFETY: whoever asks has promised that the closure may be called on another thread.
unsafe impl Send for Request {}

impl Waiter {
    /// Runs `closure` on PE 0, once that is [idle](Self::idle). A panic in it aborts the process.
    ///
    /// # Safety
    ///
    /// No other PE asks in the same run. The closure may be called on another thread while this one
    /// waits.
    pub(crate) unsafe fn on_first_pe(&self, closure: &dyn Fn()) {
        if self.pe == 0 {
            return closure();
        }
        // SAFETY: only the lifetime changes, and this function outlasts the call.
        let closure = unsafe { std::mem::transmute::<&dyn Fn(), *const dyn Fn()>(closure) };
        let caller_task = &self.monitor.caller_task;
        *caller_task.request.lock() = Some(Request { closure, requester: self.pe });
        caller_task.is_pending.store(true, Release);
        self.monitor.wake([0]);
        self.idle(|| !caller_task.is_pending.load(Acquire));
    }

    #[inline]
    pub(super) fn has_caller_task(&self) -> bool {
        self.pe == 0 && self.monitor.caller_task.is_pending.load(Acquire)
    }

    /// Its ABI turns a panic into an abort: PE 0 must not unwind while others use its job.
    #[cold]
    pub(super) extern "C" fn run_caller_task(&self) {
        let caller_task = &self.monitor.caller_task;
        let Some(Request { closure, requester }) = caller_task.request.lock().take() else {
            return;
        };
        // SAFETY: the requester keeps the closure alive, and does nothing else, until the store below.
        unsafe { (*closure)() };
        caller_task.is_pending.store(false, Release);
        self.monitor.wake([requester]);
    }
}
