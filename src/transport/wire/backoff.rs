//! What a rank does between polls. MPI cannot wake a sleeper, so every wait is a polling loop.

use std::time::{Duration, Instant};

/// Enough polls for an answer from a rank that has a core of its own.
const SPINS: u32 = 100;
/// A nap is this fraction of the wait so far, which bounds what it can add to it.
const NAP_DIVISOR: u32 = 64;
const SHORTEST_NAP: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(crate) struct Backoff {
    polls: u32,
    since: Option<Instant>,
}

impl Backoff {
    /// Follows a poll that found nothing. It never sleeps if a transfer `is_busy`, since those
    /// advance only while they are polled.
    pub(crate) fn pause(&mut self, is_busy: impl FnOnce() -> bool) {
        if self.polls < SPINS {
            self.polls += 1;
            return;
        }
        let nap = self.since.get_or_insert_with(Instant::now).elapsed() / NAP_DIVISOR;
        if nap < SHORTEST_NAP || is_busy() {
            std::thread::yield_now();
        } else {
            std::thread::sleep(nap.min(LONGEST_NAP));
        }
    }

    /// How long the polls have found nothing, roughly.
    pub(crate) fn waited(&self) -> Duration {
        self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}
