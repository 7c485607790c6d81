//! Where the PEs of one machine sleep, and where its first failure is kept.

use super::deadlock::{self, Blocked};
use super::errand::Errand;
use crate::error::{Error, ErrorKind, Stopped};
use crate::sync::{
    AtomicBool, CachePadded, Condvar, Mutex, Relaxed, SeqCst, advisory, fence, sleep_on,
};

pub(crate) struct Hall {
    beds: Box<[CachePadded<Bed>]>,
    alarms: CachePadded<Alarms>,
    pub(super) errand: CachePadded<Errand>,
    ledger: CachePadded<Mutex<Ledger>>,
    /// The nanoseconds that each PE has spent in long waits. Only that PE writes them.
    waits: Box<[CachePadded<advisory::AtomicU64>]>,
    crowded: bool,
}

/// They are written under the ledger's lock.
#[derive(Default)]
struct Alarms {
    /// Whether the waits of primitives end.
    stopped: AtomicBool,
    /// Whether that is so, or will be once the PEs have nothing more to do.
    stopping: AtomicBool,
}

#[derive(Default)]
struct Bed {
    /// Set by the owner before its last look at the condition; cleared by whoever rouses it.
    drowsy: AtomicBool,
    bell: Condvar,
}

struct Ledger {
    states: Box<[State]>,
    /// How many of `states` are `Awake`.
    awake: usize,
    /// How many of those only wait for the others to run out of work.
    resigned: usize,
    /// In order of arrival. The later ones are kept so that no PE runs a payload's destructor.
    failures: Vec<Error>,
}

/// Where a failure goes among those of its run. The first is the one reported.
pub(crate) enum Rank {
    /// It may have led to those before it, unless they are panics too.
    Cause,
    Next,
}

enum State {
    Awake,
    /// In a primitive, or outside any job.
    Asleep(Option<Blocked>),
}

impl Hall {
    /// `crowded` says that there are more PEs than cores.
    pub(crate) fn new(pes: usize, crowded: bool) -> Self {
        let states = (0..pes).map(|_| State::Awake).collect();
        Self {
            beds: (0..pes).map(|_| CachePadded::default()).collect(),
            alarms: CachePadded::default(),
            errand: CachePadded::default(),
            ledger: Mutex::new(Ledger { states, awake: pes, resigned: 0, failures: Vec::new() })
                .into(),
            waits: (0..pes).map(|_| CachePadded::default()).collect(),
            crowded,
        }
    }

    pub(crate) fn is_crowded(&self) -> bool {
        self.crowded
    }

    /// Whether `pe` seems to be asleep. The answer is only a hint.
    #[inline]
    pub(crate) fn is_drowsy(&self, pe: usize) -> bool {
        self.beds[pe].drowsy.load(Relaxed)
    }

    #[cfg(not(loom))]
    pub(super) fn count_wait(&self, pe: usize, time: std::time::Duration) {
        self.waits[pe].store(self.waits[pe].load(Relaxed) + time.as_nanos() as u64, Relaxed);
    }

    /// The nanoseconds that the first `pes` PEs have ever waited for each other, short waits aside.
    pub(crate) fn waited(&self, pes: usize) -> u64 {
        self.waits[..pes].iter().map(|wait| wait.load(Relaxed)).sum()
    }

    /// Fails if the run has.
    #[inline]
    pub(crate) fn check(&self) -> Result<(), Stopped> {
        if self.alarms.stopped.load(Relaxed) { Err(Stopped) } else { Ok(()) }
    }

    /// Whether the run has failed, or a PE has [resigned](Self::resign).
    #[inline]
    pub(crate) fn is_stopping(&self) -> bool {
        self.alarms.stopping.load(Relaxed)
    }

    /// Says that the calling PE will do no more work, but lets the others do all that they can
    /// without it. It must not sleep until [`Self::stop_if_idle`] succeeds.
    pub(crate) fn resign(&self) {
        let mut ledger = self.ledger.lock();
        ledger.resigned += 1;
        self.alarms.stopping.store(true, Relaxed);
    }

    pub(crate) fn has_resignation(&self) -> bool {
        self.ledger.lock().resigned > 0
    }

    /// Stops the run, with no failure on record, if all the PEs have resigned or are asleep.
    /// Returns whether it has stopped.
    pub(crate) fn stop_if_idle(&self) -> bool {
        let mut ledger = self.ledger.lock();
        if ledger.awake == ledger.resigned {
            self.stop(&mut ledger);
        }
        self.check().is_err()
    }

    /// Makes sure that `pes` see the stores that this thread has made so far, even if they sleep.
    #[inline]
    pub(crate) fn wake(&self, pes: impl IntoIterator<Item = usize>) {
        // Pairs with the fence in `sleep`: we see `drowsy`, or the sleeper sees our stores.
        fence(SeqCst);
        for pe in pes {
            if self.beds[pe].drowsy.load(Relaxed) {
                self.wake_drowsy(pe);
            }
        }
    }

    #[cold]
    fn wake_drowsy(&self, pe: usize) {
        let was_asleep = self.rouse(&mut self.ledger.lock(), pe);
        if was_asleep {
            self.beds[pe].bell.notify_one();
        }
    }

    /// Counts `pe` as awake from now on, before its thread has noticed.
    fn rouse(&self, ledger: &mut Ledger, pe: usize) -> bool {
        self.beds[pe].drowsy.store(false, Relaxed);
        let state = std::mem::replace(&mut ledger.states[pe], State::Awake);
        let was_asleep = matches!(state, State::Asleep(_));
        ledger.awake += usize::from(was_asleep);
        was_asleep
    }

    /// Sleeps until roused, unless `ready`. The last PE to lie down reports the deadlock.
    #[cold]
    pub(super) fn sleep(
        &self,
        pe: usize,
        ready: &dyn Fn() -> bool,
        blocked: &dyn Fn() -> Option<Blocked>,
    ) {
        let bed = &self.beds[pe];
        bed.drowsy.store(true, Relaxed);
        fence(SeqCst);
        if ready() {
            bed.drowsy.store(false, Relaxed);
            return;
        }

        let blocked = blocked();
        let mut ledger = self.ledger.lock();
        let interrupted = blocked.is_some() && self.check().is_err();
        if interrupted || !bed.drowsy.load(Relaxed) {
            bed.drowsy.store(false, Relaxed);
            return;
        }
        ledger.states[pe] = State::Asleep(blocked);
        ledger.awake -= 1;
        if ledger.awake == 0 {
            let report =
                deadlock::report(&ledger.states.iter().map(State::blocked).collect::<Vec<_>>());
            self.record(&mut ledger, Error::new(ErrorKind::Deadlock, report));
        }
        while matches!(ledger.states[pe], State::Asleep(_)) {
            ledger = sleep_on(&bed.bell, ledger);
        }
    }

    pub(crate) fn fail(&self, error: Error, rank: Rank) -> Stopped {
        let mut ledger = self.ledger.lock();
        self.record(&mut ledger, error);
        if matches!(rank, Rank::Cause) && ledger.failures[0].kind() != ErrorKind::Panic {
            ledger.failures.rotate_right(1);
        }
        Stopped
    }

    fn record(&self, ledger: &mut Ledger, error: Error) {
        if cfg!(panic = "abort") {
            // No PE can unwind out of its job, so `run` would never return the report.
            eprintln!("cenju: {error}");
            std::process::abort();
        }
        ledger.failures.push(error);
        self.stop(ledger);
    }

    fn stop(&self, ledger: &mut Ledger) {
        self.alarms.stopped.store(true, Relaxed);
        self.alarms.stopping.store(true, Relaxed);
        for (pe, bed) in self.beds.iter().enumerate() {
            if ledger.states[pe].blocked().is_some() {
                self.rouse(ledger, pe);
                bed.bell.notify_one();
            }
        }
    }

    /// Shows `look` the failure that would be reported now.
    pub(crate) fn with_failure<R>(&self, look: impl FnOnce(Option<&Error>) -> R) -> R {
        look(self.ledger.lock().failures.first())
    }

    pub(crate) fn print_failure(&self) {
        self.ledger.lock().failures.iter().take(1).for_each(|error| eprintln!("cenju: {error}"));
    }

    /// Takes the failures of a run that every PE has left, first one first.
    pub(crate) fn take_failures(&self) -> Vec<Error> {
        let mut ledger = self.ledger.lock();
        self.alarms.stopped.store(false, Relaxed);
        self.alarms.stopping.store(false, Relaxed);
        ledger.resigned = 0;
        std::mem::take(&mut ledger.failures)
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
