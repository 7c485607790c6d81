//! Keeps asynchronous signals away from the PEs' threads.
//!
//! A signal that is sent to a process goes to any thread that does not block it. A program that
//! blocks one in all the threads that it knows of must not lose it to a PE.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use libc::sigset_t;

/// An instruction raises these, and Linux kills a thread that has them blocked, handler or not.
const FAULTS: [c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];

/// A thread's own `write` raises these, so they stay as the program has them.
const FAILED_WRITES: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

/// Blocks asynchronous signals on this thread until it is dropped. Threads that it starts meanwhile
/// inherit the mask, and so have it from their first instruction.
pub(crate) struct Blocked(sigset_t);

impl Blocked {
    pub(crate) fn new() -> Self {
        // A sampling profiler would otherwise charge the PEs' time to some other thread.
        let profiler = has_handler(libc::SIGPROF).then_some(libc::SIGPROF);
        // SAFETY: a `sigset_t` is made of integers, and each call gets pointers to live ones.
        unsafe {
            let [mut blocked, mut before]: [sigset_t; 2] = std::mem::zeroed();
            libc::sigfillset(&mut blocked);
            for signal in FAULTS.into_iter().chain(FAILED_WRITES).chain(profiler) {
                libc::sigdelset(&mut blocked, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
            Self(before)
        }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the call only reads the set, which the system filled.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, null_mut()) };
    }
}

/// For a new thread, whose parent may have blocked every signal. Later callers need not have.
pub(crate) fn accept_faults() {
    // SAFETY: a `sigset_t` is made of integers, and each call gets a pointer to a live one.
    unsafe {
        let mut faults: sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut faults);
        for signal in FAULTS {
            libc::sigaddset(&mut faults, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &faults, null_mut());
    }
}

fn has_handler(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`. Given no new action, the call only fills in the old.
    let action = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, null(), &mut action);
        action
    };
    ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
}
