//! Decides whether the ranks share a region, or each runs all of it. They have that choice if they
//! all hold its arrays whole.
//!
//! Sharing means comparing the inputs and gathering the results, which can take longer than the loops.
//! Every rank must decide alike, so a decision rests only on the sizes and on times that all have seen.

use std::any::TypeId;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::region::partition::Work;
use crate::region::settings::SETTINGS;
use crate::region::site::state::{Facts, Key};

/// A round of messages costs about this many barriers.
const MESSAGES: f64 = 2.0;
/// After a shared call that lost, the next this many are not shared. It doubles with each loss in a row.
const FIRST_PAUSE: u32 = 16;
const LONGEST_PAUSE: u32 = 1 << 16;

/// By the address of a region's facts, and the size of its work.
static RECORDS: Mutex<BTreeMap<(usize, Key), Record>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// Whether the region that is being entered stays on this rank.
    static IS_LOCAL: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
struct Record {
    pause: u32,
    /// The calls that are left of it.
    left: u32,
}

impl Record {
    fn stays_local(&mut self) -> bool {
        self.left.checked_sub(1).map(|left| self.left = left).is_some()
    }

    fn learn(&mut self, has_lost: bool) {
        self.pause = if has_lost { (2 * self.pause).clamp(FIRST_PAUSE, LONGEST_PAUSE) } else { 0 };
        self.left = self.pause;
    }
}

fn with_record<R>(facts: &'static Facts, work: &Work, body: impl FnOnce(&mut Record) -> R) -> R {
    let key = (std::ptr::from_ref(facts).addr(), Key::of(work, TypeId::of::<()>()));
    body(RECORDS.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default())
}

/// How many PEs the estimate of `work` can keep busy, where they exchange messages.
pub(super) fn useful_pes(work: &Work) -> usize {
    match SETTINGS.grain.unwrap_or(Work::COARSEST_GRAIN) {
        0.0 => usize::MAX,
        grain => work.best_team(usize::MAX / 2, MESSAGES * grain).0,
    }
}

/// Decides for one call, and keeps the answer for [`take_is_local`].
#[inline]
pub(super) fn stays_local(facts: &'static Facts, work: &Work) -> bool {
    let is_small = !facts.has_unknown_cost && useful_pes(work) == 1;
    IS_LOCAL.set(is_small || is_timed() && with_record(facts, work, Record::stays_local));
    IS_LOCAL.get()
}

pub(super) fn take_is_local() -> bool {
    IS_LOCAL.take()
}

pub(super) fn is_timed() -> bool {
    SETTINGS.grain.is_none()
}

/// A shared call has taken `time`, and its ranks have computed for `computing` in all.
#[inline]
pub(super) fn learn(facts: &'static Facts, work: &Work, time: Duration, computing: Duration) {
    with_record(facts, work, |record| record.learn(time > computing));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_until_a_shared_call_wins() {
        let mut record = Record::default();
        let pauses = [true, true, true, false, true].map(|has_lost| {
            record.learn(has_lost);
            std::iter::from_fn(|| record.stays_local().then_some(())).count()
        });
        assert_eq!(pauses, [16, 32, 64, 0, 16]);
    }
}
