//! Notices that other threads have the cores, and keeps all regions off them for a while.
//!
//! A PE that loses its core holds up the rest for a whole time slice. Most calls may be fast all the
//! same, so only a running total of what teams gain and lose can show it.

use std::time::Duration;

use crate::sync::{Instant, ProcessMutex};

/// The most nanoseconds of past gains that may make up for a loss.
const GREATEST_CREDIT: f64 = 5e6;
/// Waking the PEs may lose this many.
const GREATEST_DEBT: f64 = 0.5e6;
/// A pause lasts this many times as long as the debt, which is then a small part of the time. The
/// first of a series is shorter, since one lost slice does not show that the cores are taken.
const PAUSE_PER_DEBT: [f64; 2] = [4.0, 32.0];
/// A series ends once teams have gained this many nanoseconds, which is more than one slice can bring.
const RECOVERY: f64 = 4.5e6;
/// The cores may come free at any time.
const LONGEST_PAUSE: Duration = Duration::from_millis(85);

static ACCOUNT: ProcessMutex<Account> = ProcessMutex::new();

#[derive(Default)]
struct Account {
    balance: f64,
    /// In the present series.
    pauses: usize,
    paused_until: Option<Instant>,
}

/// Whether regions should keep to one PE for now.
pub(super) fn is_paused(now: Instant) -> bool {
    ACCOUNT.lock().paused_until.is_some_and(|end| now < end)
}

/// A team has taken `time` nanoseconds for what one PE does in `alone`, and its PEs have `waited`.
pub(super) fn record(time: f64, alone: f64, waited: f64, now: Instant) {
    let account = &mut *ACCOUNT.lock();
    // A call that is slow while no PE waits merely has more to do than was expected.
    account.balance = GREATEST_CREDIT.min(account.balance + (alone - time).max(-waited));
    if account.balance > RECOVERY {
        account.pauses = 0;
    } else if account.balance < -GREATEST_DEBT {
        let factor = PAUSE_PER_DEBT[account.pauses.min(PAUSE_PER_DEBT.len() - 1)];
        let pause = Duration::from_nanos((-account.balance * factor) as u64).min(LONGEST_PAUSE);
        *account =
            Account { balance: 0.0, pauses: account.pauses + 1, paused_until: Some(now + pause) };
    }
}

/// One PE has turned out to be slower still.
pub(crate) fn resume() {
    ACCOUNT.lock().paused_until = None;
}

/// What one PE is taken to need until it has been timed. Busy PEs spend some of their time on
/// short waits, and on fetching each other's data.
pub(super) fn guess_alone(time: f64, pes: usize, waited: f64) -> f64 {
    0.6 * (time * pes as f64 - waited).max(time)
}
