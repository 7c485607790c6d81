//! The environment variables, read once.

use super::cache;
use super::cache::Cache;
use super::partition::Work;
use crate::Machine;
use crate::environment::number;
use crate::sync::{HAS_CLOCK, Lazy};

pub(super) static SETTINGS: Lazy<Settings> = Lazy::new(|| {
    let trace = number("CENJU_TRACE", 0..=2).unwrap_or(0);
    let grain = number("CENJU_GRAIN", 0..=1_000_000_000).map(|grain| grain as f64);
    Settings {
        pes: number("CENJU_PES", 0..=Machine::MAX_PES),
        grain: grain.or((!HAS_CLOCK).then_some(Work::COARSEST_GRAIN)),
        cache: Cache::new(number("CENJU_CACHE", 0..=4_000_000_000).unwrap_or_else(cache::of_host)),
        trace: trace > 0,
        traces_messages: trace > 1,
    }
});

pub(super) struct Settings {
    /// 0 runs only the original code.
    pub(super) pes: Option<usize>,
    /// What one synchronisation is taken to cost, in nanoseconds. It takes the clock's place.
    pub(super) grain: Option<f64>,
    pub(super) cache: Cache,
    pub(super) trace: bool,
    pub(super) traces_messages: bool,
}
