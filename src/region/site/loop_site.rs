//! Chooses by the clock whether one loop of a region is shared, or runs in order.
//!
//! The region's own choice is for all its loops at once, and comes too late for a long time loop.

use super::invocation::EPOCH;
use super::tuner::{Call, Tuner, Version};
use crate::region::settings::SETTINGS;
use crate::sync::advisory::AtomicBool;
use crate::sync::{Instant, ProcessMutex, Relaxed};

/// So many first runs count this many times their length, so that the first trial comes early.
const EARLY_RUNS: (u32, f64) = (3, 8.0);

#[derive(Default)]
struct History {
    tuner: Tuner,
    runs: u32,
}

/// The `static` of such a loop.
pub struct LoopSite {
    /// For the next run. The PEs need not agree on it.
    is_sequential: AtomicBool,
    history: ProcessMutex<History>,
}

/// One run, as the first PE times it.
pub(crate) struct Timing {
    site: &'static LoopSite,
    start: Instant,
    version: Version,
    trips: u64,
    pes: usize,
}

impl LoopSite {
    #[expect(clippy::new_without_default, reason = "it is only ever a `static`")]
    pub const fn new() -> Self {
        Self { is_sequential: AtomicBool::new(false), history: ProcessMutex::new() }
    }

    #[inline]
    pub(crate) fn is_shared(&self) -> bool {
        !self.is_sequential.load(Relaxed)
    }

    /// `None` if nothing is to be chosen by the clock.
    pub(crate) fn time(&'static self, is_shared: bool, trips: u64, pes: usize) -> Option<Timing> {
        let version = if is_shared { Version::Team } else { Version::Alone };
        (SETTINGS.grain.is_none() && !cfg!(loom)).then(|| Timing {
            site: self,
            start: Instant::now(),
            version,
            trips,
            pes,
        })
    }
}

impl Timing {
    pub(crate) fn finish(self) {
        let (Self { site, start, version, trips, pes }, now) = (self, Instant::now());
        let Some(mut history) = site.history.try_lock() else { return };
        let call = Call {
            size: trips as f64,
            may_run_original: false,
            pes,
            favours_team: false,
            // The caller is one of the team either way, and fetches nothing back.
            meetings: f64::INFINITY,
            now: now.saturating_duration_since(*EPOCH).as_nanos() as f64,
        };
        let time = (now - start).as_nanos() as f64;
        history.runs = history.runs.saturating_add(1);
        let weight = if history.runs <= EARLY_RUNS.0 { EARLY_RUNS.1 } else { 1.0 };
        history.tuner.record(version, &call, time, weight * time);
        let is_sequential = history.tuner.choose(&call) == Version::Alone;
        // The other PEs are about to read the line.
        if is_sequential == site.is_shared() {
            site.is_sequential.store(is_sequential, Relaxed);
        }
    }
}
