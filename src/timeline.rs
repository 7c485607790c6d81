//! When each PE worked and waited, for a saved profile.
//!
//! Time is cut into equal intervals, and each activity has a sum for each. When a run outlasts them,
//! neighbours are merged in pairs, so a run of any length takes the same memory.

use std::cell::Cell;

use crate::environment::PROFILE_FILE;
use crate::sync::{CachePadded, Instant, Lazy, PerProcess, ProcessMutex};

const INTERVALS: usize = 512;
/// No chart has room for more.
const MOST_PES: usize = 256;

pub(crate) static ORIGIN: PerProcess<Origin> = PerProcess::new();

/// When this process entered its first region.
pub(crate) struct Origin(Instant);

impl Default for Origin {
    fn default() -> Self {
        Self(Instant::now())
    }
}

/// Each PE has its own lock, so that recording makes none wait.
static PES: Lazy<Vec<CachePadded<ProcessMutex<Vec<Activity>>>>> =
    Lazy::new(|| Vec::from_iter((0..MOST_PES).map(|_| CachePadded::new(ProcessMutex::new()))));

thread_local! {
    /// The PE that this thread is, while it runs a region.
    static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// What one PE has spent on one thing.
#[derive(Clone, Debug, PartialEq)]
pub struct Activity {
    /// Its number, from 0.
    pub pe: usize,
    /// The function whose regions it was in, waits included. `None` for those waits.
    pub function: Option<String>,
    /// The nanoseconds in an interval.
    pub interval: u64,
    /// The nanoseconds spent in each interval.
    pub spent: Vec<u64>,
}

impl Activity {
    fn add(&mut self, mut start: u64, end: u64) {
        self.cover(end);
        while start < end {
            let place = start / self.interval;
            let stop = end.min((place + 1) * self.interval);
            self.spent[place as usize] += stop - start;
            start = stop;
        }
    }

    fn cover(&mut self, end: u64) {
        while end > self.interval * INTERVALS as u64 {
            for place in 0..INTERVALS {
                let pair = self.spent.get(2 * place..2 * place + 2);
                self.spent[place] = pair.map_or(0, |pair| pair[0] + pair[1]);
            }
            self.interval *= 2;
        }
    }
}

/// A PE's part in one run of a region. It ends when it is dropped.
pub(crate) struct RegionRun {
    pe: usize,
    function: &'static str,
    start: Instant,
}

impl RegionRun {
    /// `None` if no profile is to be saved.
    #[cold]
    pub(crate) fn begin(pe: usize, function: &'static str) -> Option<Self> {
        (PROFILE_FILE.is_some() && CURRENT.get().is_none()).then(|| {
            CURRENT.set(Some(pe));
            Self { pe, function, start: Instant::now() }
        })
    }
}

impl Drop for RegionRun {
    fn drop(&mut self) {
        CURRENT.set(None);
        record(self.pe, Some(self.function), self.start);
    }
}

/// This thread has waited from `start` until now.
#[cfg(not(loom))]
pub(crate) fn note_wait(start: Instant) {
    if let Some(pe) = CURRENT.get() {
        record(pe, None, start);
    }
}

fn record(pe: usize, function: Option<&str>, start: Instant) {
    let Some(own) = PES.get(pe) else { return };
    let (start, end) = (since_origin(start), since_origin(Instant::now()));
    let mut own = own.lock();
    let place = own.iter().position(|activity| activity.function.as_deref() == function);
    let place = place.unwrap_or_else(|| {
        let function = function.map(str::to_owned);
        own.push(Activity { pe, function, interval: 1, spent: vec![0; INTERVALS] });
        own.len() - 1
    });
    own[place].add(start, end);
}

fn since_origin(time: Instant) -> u64 {
    time.saturating_duration_since(ORIGIN.get().0).as_nanos() as u64
}

/// All have the same intervals, of which the last holds the present.
pub(crate) fn activities() -> Vec<Activity> {
    let mut all = Vec::new();
    for own in &*PES {
        all.extend_from_slice(&own.lock());
    }
    let now = since_origin(Instant::now());
    for activity in &mut all {
        activity.cover(now);
        activity.spent.truncate(now.div_ceil(activity.interval) as usize);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_run_merges_intervals_and_loses_no_time() {
        let mut activity =
            Activity { pe: 0, function: None, interval: 1, spent: vec![0; INTERVALS] };
        activity.add(3, 9);
        activity.add(2040, 2045);
        assert_eq!((activity.interval, &activity.spent[..4]), (4, &[1, 4, 1, 0][..]));
        assert_eq!(activity.spent[510..], [4, 1]);
        assert_eq!(activity.spent.iter().sum::<u64>(), 11);
    }
}
