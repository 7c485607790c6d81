//! What is remembered of one region from call to call.

use std::any::TypeId;
use std::hash::{Hash, Hasher};

use super::profile::Row;
use super::tuner::{Tuner, Version};
use crate::region::partition::Work;
use crate::sync::advisory::{AtomicBool, AtomicU64};
use crate::sync::{ProcessMutex, Relaxed};

const HINTS: usize = 32;

/// What the compiler knows of a region.
pub struct Facts {
    pub function: &'static str,
    pub file: &'static str,
    pub line: u32,
    /// Whether a guard that fails must say so.
    pub is_required: bool,
    pub original: Original,
    /// Whether it has a call or a loop whose length no estimate can tell.
    pub has_unknown_cost: bool,
}

/// When the original code may run although the region could.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Original {
    IfFaster,
    /// It might round differently, so the choice must not depend on the clock.
    IfTiny,
    /// It would round differently.
    Never,
}

pub struct Site {
    pub(crate) facts: Facts,
    /// The bits of an estimate. Calls with less work are too short to be worth a hint.
    floor: AtomicU64,
    /// Each is a [`Hint`], at the place that its key gives.
    hints: [AtomicU64; HINTS],
    /// Whether a guard has failed.
    pub(crate) has_failed: AtomicBool,
    /// Whether one that fails has nothing more to report.
    pub(super) is_quiet: AtomicBool,
    pub(super) tuners: ProcessMutex<Vec<(Key, Tuner)>>,
    pub(crate) row: ProcessMutex<Row>,
}

/// The size of some work, to half a power of two, and the types that it is done on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(u32);

/// The version for a caller that is alone.
#[derive(Clone, Copy)]
pub(super) struct Hint {
    pub(super) is_original: bool,
    /// The nanoseconds that a call takes. `None` if every call must be timed.
    pub(crate) cost: Option<u16>,
}

impl Site {
    /// The parameters are the fields of [`Facts`].
    pub const fn new(
        function: &'static str,
        file: &'static str,
        line: u32,
        is_required: bool,
        original: Original,
        has_unknown_cost: bool,
    ) -> Self {
        Self {
            facts: Facts { function, file, line, is_required, original, has_unknown_cost },
            floor: AtomicU64::new(0),
            hints: [const { AtomicU64::new(0) }; HINTS],
            has_failed: AtomicBool::new(false),
            is_quiet: AtomicBool::new(false),
            tuners: ProcessMutex::new(),
            row: ProcessMutex::new(),
        }
    }

    #[inline(always)]
    pub(super) fn is_below_floor(&self, work: &Work) -> bool {
        work.total().to_bits() < self.floor.load(Relaxed)
    }

    /// From now on, calls with no more work than this run the original code.
    pub(super) fn raise_floor(&self, work: f64) {
        self.floor.fetch_max(work.abs().to_bits() + 1, Relaxed);
    }

    #[inline(always)]
    pub(super) fn hint(&self, Key(key): Key) -> Option<Hint> {
        let word = self.hints[key as usize % HINTS].load(Relaxed);
        let cost = Some(word as u16).filter(|&cost| cost != 0);
        ((word >> 32) as u32 == key).then_some(Hint { is_original: word >> 16 & 1 == 1, cost })
    }

    pub(super) fn set_hint(&self, Key(key): Key, version: Version, cost: Option<f64>) {
        // On AArch64 the optimiser would convert the unset payload of a `None`, which may raise the
        // invalid-operation exception in the user's thread.
        let cost = std::hint::black_box(cost.unwrap_or(u16::MAX.into()));
        let cost = if cost < u16::MAX.into() { (cost as u64).max(1) } else { 0 };
        let word = u64::from(key) << 32 | u64::from(version == Version::Original) << 16 | cost;
        let place = &self.hints[key as usize % HINTS];
        // Other threads may be reading the line.
        if place.load(Relaxed) != word {
            place.store(word, Relaxed);
        }
    }
}

impl Key {
    #[inline(always)]
    pub(crate) fn of(work: &Work, types: TypeId) -> Self {
        // The exponent, and the first bit of the fraction.
        let size = (work.total().to_bits() >> 51) as u32;
        let mut hasher = Fold(0);
        types.hash(&mut hasher);
        Self(size.wrapping_add(hasher.0 as u32))
    }
}

/// A `TypeId` is a hash already. Unlike the standard hasher, this one folds to a constant.
struct Fold(u64);

impl Hasher for Fold {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.0 = self.0.rotate_left(8) ^ u64::from(byte));
    }

    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        self.0 ^= word;
    }
}
