//! How long a PE polls before it sleeps. Nothing here bears on correctness.

use std::cell::Cell;
use std::hint::spin_loop;
use std::time::{Duration, Instant};

use crate::sync::thread;

/// A few microseconds: many line transfers, yet less than a sleep and a wake-up would cost.
const SPINS: u32 = 128;
/// How long a PE goes on yielding. It bridges the serial code between two short runs.
const YIELD_FOR: Duration = Duration::from_micros(400);
/// A yield this slow gave a whole time slice to a thread that does not yield back.
const TIME_SLICE: Duration = Duration::from_micros(700);
/// After losing a slice, a PE does without yields for this many times as long as it lost.
const SHUN_FACTOR: u32 = 16;
const SHUN_LIMIT: Duration = Duration::from_millis(200);

pub(super) struct Patience {
    spins: u32,
    shun_yields_until: Cell<Instant>,
}

impl Patience {
    /// On a `crowded` machine the awaited PE probably needs this core, so spinning only delays it.
    pub(super) fn new(crowded: bool) -> Self {
        Self {
            spins: if crowded { 0 } else { SPINS },
            shun_yields_until: Cell::new(Instant::now()),
        }
    }

    #[inline]
    pub(super) fn spin(&self, ready: impl Fn() -> bool) -> bool {
        (0..self.spins).any(|_| {
            let is_ready = ready();
            if !is_ready {
                spin_loop();
            }
            is_ready
        })
    }

    #[cold]
    pub(super) fn give_way(&self, ready: &dyn Fn() -> bool) -> bool {
        if ready() {
            return true;
        }
        let start = Instant::now();
        if start < self.shun_yields_until.get() {
            return false;
        }
        let mut before = start;
        while before - start < YIELD_FOR {
            thread::yield_now();
            let after = Instant::now();
            let lost = after - before;
            if lost > TIME_SLICE {
                // The scheduler favours a thread that wakes over one that has yielded.
                self.shun_yields_until.set(after + SHUN_LIMIT.min(lost * SHUN_FACTOR));
            }
            if ready() {
                return true;
            }
            before = after;
        }
        false
    }
}
