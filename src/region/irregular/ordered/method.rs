//! Chooses how the updates of a loop are kept in order, from its types and its sizes.

use super::log;
use super::partial::Reducible;
use crate::region::Int;
use crate::region::array::view::{Layout, View};
use crate::region::probe::Type;
use crate::region::settings::SETTINGS;

/// Copies cost little if there are this many updates for each of their numbers.
const UPDATES_FOR_A_COPY: f64 = 64.0;
/// A second copy is made for fewer. It needs more if it regroups a sum, since one PE then makes it too.
const FEWEST_UPDATES: f64 = 1.0;
const FEWEST_REGROUPED_UPDATES: f64 = 16.0;
const MOST_COPIES: u64 = 256;
/// Where any grouping gives the same result, so many for each PE are enough to balance the load.
const COPIES_PER_PE: u64 = 4;
/// An array this many times as large as a PE's cache makes each update slow enough for owners to pay.
const OUTGROWN: usize = 4;

#[derive(Clone, Copy)]
pub(super) enum Method {
    /// Each chunk waits for its turn.
    InOrder,
    Log {
        entry_size: usize,
    },
    /// The loop has so many equal chunks.
    Copies(u64),
    /// The array's rows are divided among the PEs.
    Owners {
        entry_size: usize,
        rows: Int,
    },
}

/// What the compiler allows. It is the same on all PEs.
pub struct Methods {
    entry_size: Option<usize>,
    /// With it, a log does not wait for a turn. It is 0 if the array is too small for that to pay.
    rows: Option<Int>,
    /// The variables and then the arrays, and the updates for each of their numbers.
    pub(super) targets: Vec<Reducible>,
    updates: f64,
}

impl Methods {
    pub const NONE: Self = Self { entry_size: None, rows: None, targets: Vec::new(), updates: 0.0 };

    /// Unless an update `may_fail`, since its panic would come out of order.
    #[inline(always)]
    pub fn log<E>(self, is_alone: bool, entry: Type<E>, may_fail: bool) -> Self {
        let is_allowed = !is_alone && !may_fail && log::can_hold(entry);
        Self { entry_size: is_allowed.then_some(size_of::<E>()), ..self }
    }

    /// For a loop that does little but update one row of `view` with each entry.
    #[inline(always)]
    pub fn owners<L: Layout<DEPTH>, const DEPTH: usize>(
        self,
        view: View<'_, L, DEPTH, true>,
    ) -> Self {
        let is_large = view.bytes() / OUTGROWN > SETTINGS.cache.bytes();
        Self { rows: Some(if is_large { view.extent(0) } else { Int(0) }), ..self }
    }

    /// `updates` is an estimate for the whole loop, from the sizes alone.
    #[inline]
    pub fn copies<const N: usize>(
        self,
        is_alone: bool,
        targets: [Option<Reducible>; N],
        updates: f64,
    ) -> Self {
        let all = || targets.iter().flatten();
        let is_exact = all().all(|own| own.is_exact);
        let updates = updates / all().map(|own| own.numbers as f64).sum::<f64>().max(1.0);
        let pays = if is_exact {
            !is_alone && updates >= FEWEST_UPDATES
        } else {
            updates >= FEWEST_REGROUPED_UPDATES
        };
        match pays && all().count() == N {
            true => Self { targets: all().copied().collect(), updates, ..self },
            false => self,
        }
    }

    /// Whether the result differs from the sequential one. Neither the PEs nor the clock have a say then.
    #[inline(always)]
    pub(super) fn regroups(&self) -> bool {
        self.targets.iter().any(|own| !own.is_exact)
    }

    pub(super) fn choose(&self, trips: u64, pes: usize) -> Method {
        let copies =
            1 << ((self.updates / UPDATES_FOR_A_COPY) as u64).clamp(2, MOST_COPIES).ilog2();
        match (self.entry_size, self.rows) {
            _ if self.regroups() => Method::Copies(trips.min(copies)),
            (Some(entry_size), Some(rows))
                if rows > Int(0) && self.updates < FEWEST_REGROUPED_UPDATES =>
            {
                Method::Owners { entry_size, rows }
            }
            _ if !self.targets.is_empty() => {
                Method::Copies(trips.min(copies).min(COPIES_PER_PE * pes as u64))
            }
            (Some(entry_size), None) => Method::Log { entry_size },
            _ => Method::InOrder,
        }
    }
}
