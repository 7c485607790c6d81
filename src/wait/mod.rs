//! The one routine in which a PE blocks: spin, yield, then sleep. `README.md` in this folder has
//! the protocol and its proof.

mod caller_task;
mod deadlock;
mod monitor;
#[cfg(not(loom))]
mod policy;

pub(crate) use deadlock::{Awaited, Blocked};
#[cfg(all(feature = "mpi", not(loom)))]
pub(crate) use deadlock::{Wait, report};
pub(crate) use monitor::{Monitor, Precedence};

use crate::error::{Error, Result, Stopped};
use crate::sync::fork::Process;
use crate::sync::{Arc, thread};

/// What a PE does for the others while it waits: it runs their RPCs, fills its posted receives and
/// advances its reductions.
pub(crate) trait BackgroundWork {
    /// Whoever makes this true must then call [`Monitor::wake`].
    fn is_pending(&self) -> bool;

    fn run(&self) -> Result;
}

/// One PE's means of waiting, and of ending the waits of others.
pub(crate) struct Waiter {
    pe: usize,
    monitor: Arc<Monitor>,
    process: Process,
    #[cfg(not(loom))]
    policy: policy::WaitPolicy,
}

impl Waiter {
    pub(crate) fn new(pe: usize, monitor: Arc<Monitor>) -> Self {
        Self {
            pe,
            #[cfg(not(loom))]
            policy: policy::WaitPolicy::new(monitor.is_oversubscribed()),
            monitor,
            process: Process::this(),
        }
    }

    #[inline]
    pub(crate) fn pe(&self) -> usize {
        self.pe
    }

    #[inline]
    pub(crate) fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    /// Blocks a primitive until `ready`, or until the run fails.
    ///
    /// Whoever makes `ready` true must then call [`Monitor::wake`] for this PE.
    #[inline]
    pub(crate) fn wait(
        &self,
        background: Option<&dyn BackgroundWork>,
        ready: impl Fn() -> bool,
        blocked: impl Fn() -> Blocked,
    ) -> Result {
        #[cfg(not(loom))]
        if self.policy.poll(&ready) {
            return Ok(());
        }
        while !ready() {
            self.monitor.check()?;
            let is_over = || ready() || self.monitor.check().is_err();
            match background {
                None => self.block(is_over, || Some(blocked())),
                Some(background) => {
                    self.block(|| is_over() || background.is_pending(), || Some(blocked()));
                    // Even an empty round of background work would delay whoever awaits this PE next.
                    if ready() {
                        break;
                    }
                    background.run()?;
                }
            }
        }
        Ok(())
    }

    /// Blocks a PE that is outside any job until `ready`. A failure does not end this wait.
    #[inline]
    pub(crate) fn idle(&self, ready: impl Fn() -> bool) {
        while !ready() {
            self.block(|| ready() || self.has_caller_task(), || None);
            if self.has_caller_task() {
                self.run_caller_task();
            }
        }
    }

    /// As [`Self::idle`], for a PE that awaits its next job, and so delays nobody.
    #[inline]
    pub(crate) fn await_job(&self, ready: impl Fn() -> bool) {
        let sleep = || {
            while !ready() {
                self.monitor.sleep(self.pe, &ready, &|| None);
            }
        };
        #[cfg(loom)]
        sleep();
        #[cfg(not(loom))]
        if !self.policy.spin(&ready) {
            self.policy.poll_for_job(|limit| {
                if !self.policy.yield_until(&ready, &|| self.monitor.is_waking(), limit) {
                    sleep();
                }
            });
        }
    }

    /// Keeps a user's polling loop from starving a PE that shares the core.
    #[inline]
    pub(crate) fn yield_if_oversubscribed(&self) {
        if cfg!(loom) || self.monitor.is_oversubscribed() {
            thread::yield_now();
        }
    }

    /// A child that a job has forked must `exec` or exit. The PEs that it would wait for are not there.
    #[inline]
    pub(crate) fn abort_if_forked(&self) {
        #[cold]
        fn abort(pe: usize) -> ! {
            eprintln!("cenju: a child of `fork` cannot go on as PE {pe}: the run is in its parent");
            std::process::abort()
        }
        if !self.process.is_this() {
            abort(self.pe);
        }
    }

    /// Stops the run, with `error` as the reason unless there already is one.
    #[cold]
    pub(crate) fn fail(&self, error: Error) -> Stopped {
        self.monitor.fail(error, Precedence::Next)
    }

    /// Returns when `ready` may have become true.
    #[inline]
    fn block(&self, ready: impl Fn() -> bool, blocked: impl Fn() -> Option<Blocked>) {
        #[cfg(loom)]
        self.monitor.sleep(self.pe, &ready, &blocked);
        #[cfg(not(loom))]
        if !self.policy.spin(&ready) {
            self.block_for_long(&ready, &blocked);
        }
    }

    #[cfg(not(loom))]
    #[cold]
    fn block_for_long(&self, ready: &dyn Fn() -> bool, blocked: &dyn Fn() -> Option<Blocked>) {
        self.abort_if_forked();
        let start = crate::sync::Instant::now();
        if !self.policy.yield_until(ready, &|| self.monitor.is_waking(), policy::YIELD_FOR) {
            self.monitor.sleep(self.pe, ready, blocked);
        }
        self.monitor.count_wait(self.pe, start.elapsed());
        crate::timeline::note_wait(start);
    }
}
