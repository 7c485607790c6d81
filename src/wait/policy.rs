//! How long a PE polls before it sleeps. Nothing here bears on correctness.

use std::cell::Cell;
use std::hint::spin_loop;
use std::time::Duration;

use crate::environment::PROFILES;
use crate::sync::{Instant, thread};

/// A few microseconds: many line transfers, yet less than a sleep and a wake-up would cost.
const SPINS: u32 = 128;
/// The longest that a PE goes on yielding.
pub(super) const YIELD_FOR: Duration = Duration::from_micros(400);
/// The shortest, between two jobs. A sleep and a wake-up would cost about as much.
const LEAST_JOB_POLLING: Duration = Duration::from_micros(10);
const LONGEST_WAKING: Duration = Duration::from_millis(2);
/// A yield this slow gave a whole time slice to a thread that does not yield back.
const TIME_SLICE: Duration = Duration::from_micros(700);
/// After losing a slice, a PE does without yields for this many times as long as it lost.
const NO_YIELD_FACTOR: u32 = 16;
const NO_YIELD_LIMIT: Duration = Duration::from_millis(200);

pub(super) struct WaitPolicy {
    /// Before the clock is read, and after. A profile counts even the shortest wait.
    spins: [u32; 2],
    no_yields_until: Cell<Instant>,
    /// How long the PE may yet poll for jobs, and when it last got one after polling.
    polling_credit: Cell<(Duration, Instant)>,
}

impl WaitPolicy {
    /// On a `oversubscribed` machine the awaited PE probably needs this core, so spinning only delays it.
    pub(super) fn new(oversubscribed: bool) -> Self {
        let (spins, now) = (if oversubscribed { 0 } else { SPINS }, Instant::now());
        Self {
            spins: if *PROFILES { [0, spins] } else { [spins, 0] },
            no_yields_until: Cell::new(now),
            polling_credit: Cell::new((Duration::ZERO, now)),
        }
    }

    #[inline]
    pub(super) fn spin(&self, ready: impl Fn() -> bool) -> bool {
        spin(self.spins[0], ready)
    }

    /// For about as long as a cache line takes to move. A pause between the loads would add a third to that.
    #[inline(always)]
    pub(super) fn poll(&self, ready: impl Fn() -> bool) -> bool {
        (0..self.spins[0]).any(|_| ready())
    }

    /// Waits for a job with `wait`, which is told how long it may yield. Yielding bridges the
    /// serial code between short runs. The limit grows with recent work, so a PE with few jobs
    /// sleeps.
    pub(super) fn poll_for_job(&self, wait: impl FnOnce(Duration)) {
        let ((credit, since), start) = (self.polling_credit.get(), Instant::now());
        let credit = YIELD_FOR.min(credit + (start - since) * 3 / 2);
        wait(credit.max(LEAST_JOB_POLLING));
        let end = Instant::now();
        self.polling_credit.set((credit.saturating_sub(end - start), end));
    }

    /// The time counts from when no PE `is_waking`. On a virtual machine, waking can take longer than the limit. Two
    /// PEs would then each fall asleep while they wait for the other to wake, and never get out of that.
    pub(super) fn yield_until(
        &self,
        ready: &dyn Fn() -> bool,
        is_waking: &dyn Fn() -> bool,
        limit: Duration,
    ) -> bool {
        if spin(self.spins[1], ready) || ready() {
            return true;
        }
        let start = Instant::now();
        if start < self.no_yields_until.get() {
            return false;
        }
        let (mut before, mut counted_from) = (start, start);
        while before - counted_from < limit {
            thread::yield_now();
            let after = Instant::now();
            let lost = after - before;
            if lost > TIME_SLICE {
                // The scheduler favours a thread that wakes over one that has yielded.
                self.no_yields_until.set(after + NO_YIELD_LIMIT.min(lost * NO_YIELD_FACTOR));
            }
            if ready() {
                return true;
            }
            before = after;
            if self.spins != [0; 2] && after - start < LONGEST_WAKING && is_waking() {
                counted_from = after;
            }
        }
        false
    }
}

#[inline]
fn spin(times: u32, ready: impl Fn() -> bool) -> bool {
    (0..times).any(|_| {
        let is_ready = ready();
        if !is_ready {
            spin_loop();
        }
        is_ready
    })
}
