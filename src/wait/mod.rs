//! The one routine in which a PE blocks: spin, yield, then sleep. `README.md` in this folder has
//! the protocol and its proof.

mod deadlock;
mod errand;
mod hall;
#[cfg(not(loom))]
mod patience;

pub(crate) use deadlock::{Awaited, Blocked, report_stranded};
pub(crate) use hall::{Hall, Rank};

use crate::error::{Error, Stopped};
use crate::sync::fork::Process;
use crate::sync::{Arc, thread};

/// What a PE does for the others while it waits.
pub(crate) trait Chores {
    /// Whoever makes this true must then call [`Hall::wake`].
    fn are_due(&self) -> bool;

    fn run(&self) -> Result<(), Stopped>;
}

/// One PE's means of waiting, and of ending the waits of others.
pub(crate) struct Waiter {
    pe: usize,
    hall: Arc<Hall>,
    process: Process,
    #[cfg(not(loom))]
    patience: patience::Patience,
}

impl Waiter {
    pub(crate) fn new(pe: usize, hall: Arc<Hall>) -> Self {
        Self {
            pe,
            #[cfg(not(loom))]
            patience: patience::Patience::new(hall.is_crowded()),
            hall,
            process: Process::this(),
        }
    }

    #[inline]
    pub(crate) fn pe(&self) -> usize {
        self.pe
    }

    #[inline]
    pub(crate) fn hall(&self) -> &Hall {
        &self.hall
    }

    /// Blocks a primitive until `ready`, or until the run fails.
    ///
    /// Whoever makes `ready` true must then call [`Hall::wake`] for this PE.
    #[inline]
    pub(crate) fn wait(
        &self,
        chores: Option<&dyn Chores>,
        ready: impl Fn() -> bool,
        blocked: impl Fn() -> Blocked,
    ) -> Result<(), Stopped> {
        while !ready() {
            self.hall.check()?;
            let is_over = || ready() || self.hall.check().is_err();
            match chores {
                None => self.block(is_over, || Some(blocked())),
                Some(chores) => {
                    self.block(|| is_over() || chores.are_due(), || Some(blocked()));
                    // Even an empty round of chores would delay whoever awaits this PE next.
                    if ready() {
                        break;
                    }
                    chores.run()?;
                }
            }
        }
        Ok(())
    }

    /// Blocks a PE that is outside any job until `ready`. A failure does not end this wait.
    #[inline]
    pub(crate) fn idle(&self, ready: impl Fn() -> bool) {
        while !ready() {
            self.block(|| ready() || self.has_errand(), || None);
            if self.has_errand() {
                self.run_errand();
            }
        }
    }

    /// As [`Self::idle`], for a PE that awaits its next job, and so delays nobody.
    #[inline]
    pub(crate) fn await_job(&self, ready: impl Fn() -> bool) {
        let sleep = || {
            while !ready() {
                self.hall.sleep(self.pe, &ready, &|| None);
            }
        };
        #[cfg(loom)]
        sleep();
        #[cfg(not(loom))]
        if !self.patience.spin(&ready) {
            self.patience.linger(|limit| {
                if !self.patience.give_way(&ready, limit) {
                    sleep();
                }
            });
        }
    }

    /// Keeps a user's polling loop from starving a PE that shares the core.
    #[inline]
    pub(crate) fn polled_in_vain(&self) {
        if cfg!(loom) || self.hall.is_crowded() {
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
        self.hall.fail(error, Rank::Next)
    }

    /// Returns when `ready` may have become true.
    #[inline]
    fn block(&self, ready: impl Fn() -> bool, blocked: impl Fn() -> Option<Blocked>) {
        #[cfg(loom)]
        self.hall.sleep(self.pe, &ready, &blocked);
        #[cfg(not(loom))]
        if !self.patience.spin(&ready) {
            self.block_for_long(&ready, &blocked);
        }
    }

    #[cfg(not(loom))]
    #[cold]
    fn block_for_long(&self, ready: &dyn Fn() -> bool, blocked: &dyn Fn() -> Option<Blocked>) {
        self.abort_if_forked();
        let start = std::time::Instant::now();
        if !self.patience.give_way(ready, patience::YIELD_FOR) {
            self.hall.sleep(self.pe, ready, blocked);
        }
        self.hall.count_wait(self.pe, start.elapsed());
    }
}
