//! Starts threads that take no signals, and that no `fork` can catch as they begin or end.
//!
//! At those two moments the standard library holds a global lock for a thread. A child that inherited
//! it could neither start a thread nor return from `main`.

use std::cell::Cell;
use std::io;
use std::sync::PoisonError;
use std::time::Duration;

#[cfg(unix)]
use crate::machine::os::signals;
use crate::machine::os::stack;
use crate::sync::fork::{self, Postponement, Process};
use crate::sync::{Arc, Condvar, Mutex, thread};

/// Time-outs are counted, and not the time, which passes also while the process is stopped.
const TICK: Duration = Duration::from_millis(100);
/// The ticks in which no thread may have begun. A thread of the program's own may have held the
/// standard library's lock at a fork, or the caller may hold the dynamic loader's.
const TIMEOUT_TICKS: u32 = 100;
const TIMEOUT_TICKS_AFTER_FORK: u32 = 10;

thread_local! {
    /// It is dropped after the standard library has taken its lock for the last time.
    static ENDING: Cell<Option<Postponement>> = const { Cell::new(None) };
}

/// Some threads that are being started.
pub(super) struct Batch {
    startup: Arc<Startup>,
    spawned: usize,
    _no_fork: Postponement,
    #[cfg(unix)]
    _no_signals: signals::Blocked,
}

#[derive(Default)]
struct Startup {
    /// The stack that each thread had left when it answered.
    answers: Mutex<Vec<usize>>,
    condvar: Condvar,
}

/// With this a thread says that it is ready.
pub(super) struct Ready(Arc<Startup>);

impl Batch {
    pub(super) fn new() -> Self {
        Self {
            startup: Arc::default(),
            spawned: 0,
            _no_fork: fork::postpone(),
            #[cfg(unix)]
            _no_signals: signals::Blocked::new(),
        }
    }

    pub(super) fn spawn(
        &mut self,
        builder: thread::Builder,
        body: impl FnOnce(Ready) + Send + 'static,
    ) -> io::Result<thread::JoinHandle<()>> {
        let ready = Ready(self.startup.clone());
        let handle = builder.spawn(move || {
            #[cfg(unix)]
            signals::accept_faults();
            body(ready);
            // loom's threads share one real thread, which does not end here.
            if !cfg!(loom) {
                ENDING.set(Some(fork::postpone()));
            }
        })?;
        self.spawned += 1;
        Ok(handle)
    }

    /// Waits until all are ready, and returns the least stack that any has left. `None` if some seem
    /// to be stuck.
    pub(super) fn finish(self) -> Option<usize> {
        let timeout =
            if Process::this().is_child() { TIMEOUT_TICKS_AFTER_FORK } else { TIMEOUT_TICKS };
        let mut answers = self.startup.answers.lock();
        let mut ticks = 0;
        while answers.len() < self.spawned && ticks < timeout {
            let before = answers.len();
            let waited = self.startup.condvar.wait_timeout(answers, TICK);
            (answers, _) = waited.unwrap_or_else(PoisonError::into_inner);
            ticks = if answers.len() > before { 0 } else { ticks + 1 };
        }
        (answers.len() == self.spawned)
            .then(|| answers.iter().copied().fold(usize::MAX, usize::min))
    }
}

impl Ready {
    pub(super) fn announce(self) {
        let left = stack::left().unwrap_or(usize::MAX);
        self.0.answers.lock().push(left);
        self.0.condvar.notify_one();
    }
}
