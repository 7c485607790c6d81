//! One machine's lock and condition variables, on which its PEs sleep. It also keeps the run's
//! failures.

use super::caller_task::CallerTask;
use super::deadlock::{self, Blocked};
use crate::environment::PROFILES;
use crate::error::{Error, ErrorKind, Result, Stopped};
use crate::sync::{
    AtomicBool, CachePadded, Condvar, Mutex, Relaxed, SeqCst, advisory, fence, sleep_on,
};

pub(crate) struct Monitor {
    sleepers: Box<[CachePadded<Sleeper>]>,
    flags: CachePadded<StopFlags>,
    pub(super) caller_task: CachePadded<CallerTask>,
    status: CachePadded<Mutex<Status>>,
    /// How many PEs have been woken, but do not run yet.
    waking: CachePadded<advisory::AtomicU32>,
    /// The nanoseconds that each PE has spent in long waits. Only that PE writes them.
    waits: Box<[CachePadded<advisory::AtomicU64>]>,
    oversubscribed: bool,
}

/// Copies of the run's state that can be read without the lock. They are written under it.
#[derive(Default)]
struct StopFlags {
    /// Whether the waits of primitives end.
    stopped: AtomicBool,
    /// Whether that is so, or will be once the PEs have nothing more to do.
    stopping: AtomicBool,
}

#[derive(Default)]
struct Sleeper {
    /// Set by the owner before its last look at the condition; cleared by whoever wakes it.
    sleepy: AtomicBool,
    condvar: Condvar,
}

/// What the lock guards.
struct Status {
    states: Box<[State]>,
    /// How many of `states` are `Awake`.
    awake: usize,
    /// How many of those have requested a stop, and only wait for the others to run out of work.
    stop_requests: usize,
    /// In order of arrival. The later ones are kept so that no PE runs a payload's destructor.
    failures: Vec<Error>,
}

/// Where a failure goes among those of its run. The first is the one reported.
pub(crate) enum Precedence {
    /// It may have led to those before it, unless they are panics too.
    Cause,
    Next,
}

enum State {
    Awake,
    /// In a primitive, or outside any job.
    Asleep(Option<Blocked>),
}

impl Monitor {
    /// `oversubscribed` says that there are more PEs than cores.
    pub(crate) fn new(pes: usize, oversubscribed: bool) -> Self {
        let states = (0..pes).map(|_| State::Awake).collect();
        Self {
            sleepers: (0..pes).map(|_| CachePadded::default()).collect(),
            flags: CachePadded::default(),
            caller_task: CachePadded::default(),
            status: Mutex::new(Status {
                states,
                awake: pes,
                stop_requests: 0,
                failures: Vec::new(),
            })
            .into(),
            waking: CachePadded::default(),
            waits: (0..pes).map(|_| CachePadded::default()).collect(),
            oversubscribed,
        }
    }

    pub(crate) fn is_oversubscribed(&self) -> bool {
        self.oversubscribed
    }

    /// Whether `pe` seems to be asleep. The answer is only a hint.
    #[inline]
    pub(crate) fn is_sleepy(&self, pe: usize) -> bool {
        self.sleepers[pe].sleepy.load(Relaxed)
    }

    #[cfg(not(loom))]
    pub(super) fn count_wait(&self, pe: usize, time: std::time::Duration) {
        self.waits[pe].store(self.waits[pe].load(Relaxed) + time.as_nanos() as u64, Relaxed);
    }

    /// The nanoseconds that the first `pes` PEs have ever waited for each other, short waits aside.
    /// Each call of a region asks, so unless a profile needs the sum, it is scaled up from a few of them.
    pub(crate) fn waited(&self, pes: usize) -> u64 {
        const SAMPLES: usize = 8;
        let stride = if *PROFILES { 1 } else { pes.div_ceil(SAMPLES).max(1) };
        self.waits[..pes].iter().step_by(stride).map(|wait| wait.load(Relaxed)).sum::<u64>()
            * stride as u64
    }

    /// Whether a PE is on its way out of sleep.
    #[cfg(not(loom))]
    pub(super) fn is_waking(&self) -> bool {
        self.waking.load(Relaxed) > 0
    }

    /// Fails if the run has.
    #[inline]
    pub(crate) fn check(&self) -> Result {
        if self.flags.stopped.load(Relaxed) { Err(Stopped) } else { Ok(()) }
    }

    /// Whether the run has failed, or a PE has [requested a stop](Self::request_stop).
    #[inline]
    pub(crate) fn is_stopping(&self) -> bool {
        self.flags.stopping.load(Relaxed)
    }

    /// Says that the calling PE will do no more work, but lets the others do all that they can
    /// without it. It must not sleep until [`Self::stop_if_idle`] succeeds.
    pub(crate) fn request_stop(&self) {
        let mut status = self.status.lock();
        status.stop_requests += 1;
        self.flags.stopping.store(true, Relaxed);
    }

    pub(crate) fn has_stop_request(&self) -> bool {
        self.status.lock().stop_requests > 0
    }

    /// Stops the run, with no failure on record, if all the PEs have requested a stop or are asleep.
    /// Returns whether it has stopped.
    pub(crate) fn stop_if_idle(&self) -> bool {
        let mut status = self.status.lock();
        if status.awake == status.stop_requests {
            self.stop(&mut status);
        }
        self.check().is_err()
    }

    /// Makes sure that `pes` see the stores that this thread has made so far, even if they sleep.
    #[inline]
    pub(crate) fn wake(&self, pes: impl IntoIterator<Item = usize>) {
        // Pairs with the fence in `sleep`: we see `sleepy`, or the sleeper sees our stores.
        fence(SeqCst);
        for pe in pes {
            if self.sleepers[pe].sleepy.load(Relaxed) {
                self.wake_sleepy(pe);
            }
        }
    }

    #[cold]
    fn wake_sleepy(&self, pe: usize) {
        let was_asleep = self.mark_awake(&mut self.status.lock(), pe);
        if was_asleep {
            self.sleepers[pe].condvar.notify_one();
        }
    }

    /// Counts `pe` as awake from now on, before its thread has noticed.
    fn mark_awake(&self, status: &mut Status, pe: usize) -> bool {
        self.sleepers[pe].sleepy.store(false, Relaxed);
        let state = std::mem::replace(&mut status.states[pe], State::Awake);
        let was_asleep = matches!(state, State::Asleep(_));
        status.awake += usize::from(was_asleep);
        self.waking.fetch_add(was_asleep.into(), Relaxed);
        was_asleep
    }

    /// Sleeps until woken, unless `ready`. The last PE to fall asleep reports the deadlock.
    #[cold]
    pub(super) fn sleep(
        &self,
        pe: usize,
        ready: &dyn Fn() -> bool,
        blocked: &dyn Fn() -> Option<Blocked>,
    ) {
        let sleeper = &self.sleepers[pe];
        sleeper.sleepy.store(true, Relaxed);
        fence(SeqCst);
        if ready() {
            sleeper.sleepy.store(false, Relaxed);
            return;
        }

        let blocked = blocked();
        let mut status = self.status.lock();
        let interrupted = blocked.is_some() && self.check().is_err();
        if interrupted || !sleeper.sleepy.load(Relaxed) {
            sleeper.sleepy.store(false, Relaxed);
            return;
        }
        status.states[pe] = State::Asleep(blocked);
        status.awake -= 1;
        if status.awake == 0 {
            let waits = status.states.iter().map(|state| state.blocked()?.describe());
            let report = deadlock::report(&Vec::from_iter(waits));
            self.record(&mut status, Error::new(ErrorKind::Deadlock, report));
        }
        while matches!(status.states[pe], State::Asleep(_)) {
            status = sleep_on(&sleeper.condvar, status);
        }
        self.waking.fetch_sub(1, Relaxed);
    }

    pub(crate) fn fail(&self, error: Error, precedence: Precedence) -> Stopped {
        let mut status = self.status.lock();
        self.record(&mut status, error);
        if matches!(precedence, Precedence::Cause) && status.failures[0].kind() != ErrorKind::Panic
        {
            status.failures.rotate_right(1);
        }
        Stopped
    }

    fn record(&self, status: &mut Status, error: Error) {
        if cfg!(panic = "abort") {
            // No PE can unwind out of its job, so `run` would never return the report.
            eprintln!("cenju: {error}");
            std::process::abort();
        }
        status.failures.push(error);
        self.stop(status);
    }

    fn stop(&self, status: &mut Status) {
        self.flags.stopped.store(true, Relaxed);
        self.flags.stopping.store(true, Relaxed);
        for (pe, sleeper) in self.sleepers.iter().enumerate() {
            if status.states[pe].blocked().is_some() {
                self.mark_awake(status, pe);
                sleeper.condvar.notify_one();
            }
        }
    }

    /// Shows `look` the failure that would be reported now.
    pub(crate) fn with_failure<R>(&self, look: impl FnOnce(Option<&Error>) -> R) -> R {
        look(self.status.lock().failures.first())
    }

    pub(crate) fn print_failure(&self) {
        self.status.lock().failures.iter().take(1).for_each(|error| eprintln!("cenju: {error}"));
    }

    /// Takes the failures of a run that every PE has left, first one first.
    pub(crate) fn take_failures(&self) -> Vec<Error> {
        let mut status = self.status.lock();
        self.flags.stopped.store(false, Relaxed);
        self.flags.stopping.store(false, Relaxed);
        status.stop_requests = 0;
        std::mem::take(&mut status.failures)
    }
}

impl State {
    fn blocked(&self) -> Option<&Blocked> {
        match self {
            Self::Asleep(blocked) => blocked.as_ref(),
            Self::Awake => None,
        }
    }
}
