//! Deals numbered batches to the PEs.
//!
//! Each PE begins at the front of an equal share, so that it meets the same data from call to call. One that has
//! finished takes from the back of the others' shares.

use std::ops::Range;

use crossbeam_utils::CachePadded;

use super::Sent;
use crate::error::Stopped;
use crate::region::team::Collective;
use crate::region::{Int, Invocation, Worker, enter};
use crate::sync::Mutex;

/// Enough to even out batches of unequal cost.
pub(super) const BATCHES_FOR_EACH_PE: usize = 8;

/// By PE: the batches of its share that none has taken.
pub struct Shares(Vec<CachePadded<Mutex<Range<usize>>>>);

impl Shares {
    pub fn new(batches: usize, pes: usize) -> Self {
        Self(Vec::from_iter((0..pes).map(|pe| Mutex::new(share(batches, pe, pes)).into())))
    }

    /// One PE's part. It stops only at a batch that comes after one which has panicked.
    pub fn work(&self, pe: Worker<'_>, batch: &dyn Fn(usize)) -> Result<(), Stopped> {
        let rank = pe.rank_and_size().0;
        for (distance, share) in self.0[rank..].iter().chain(&self.0[..rank]).enumerate() {
            let take =
                || if distance == 0 { share.lock().next() } else { share.lock().next_back() };
            while let Some(number) = take() {
                pe.reach(0, Int(number as i64))?;
                batch(number);
            }
        }
        Ok(())
    }
}

/// Part `number` of `0..length`, out of `parts`.
pub(super) fn share(length: usize, number: usize, parts: usize) -> Range<usize> {
    let start = |number: usize| number * (length / parts) + number.min(length % parts);
    start(number)..start(number + 1)
}

/// Calls `batch` once with each number below `count`. A later call for the same invocation takes the PEs again.
pub(super) fn deal(invocation: &mut Invocation, count: usize, batch: &(dyn Fn(usize) + Sync)) {
    invocation.renew();
    let shares = Shares::new(count, invocation.pes());
    enter(invocation, true, &|pe| shares.work(pe, batch));
}

/// The same for values, which the PEs take over.
pub(super) fn deal_values<T>(
    invocation: &mut Invocation,
    values: impl Iterator<Item = Sent<T>>,
    batch: impl Fn(T) + Sync,
) {
    let values = Vec::from_iter(values.map(|value| Mutex::new(Some(value))));
    deal(invocation, values.len(), &|number| {
        let value = values[number].lock().take();
        batch(value.expect("a batch is dealt once").0)
    });
}
