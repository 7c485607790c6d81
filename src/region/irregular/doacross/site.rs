//! What is remembered of a doacross loop from run to run: where to cut it, and whether that pays.

use crate::region::irregular::is_fine_grained;
use crate::region::site::loop_site::LoopSite;
use crate::sync::{Arc, ProcessMutex};

/// An inspection takes as long as a few runs, so a loop is inspected once it has run in order so many times.
const RUNS_UNTIL_INSPECTED: u32 = 2;
/// The same for a loop that has lost, whose indices may have changed since.
const RUNS_UNTIL_STALE: u32 = 256;
/// The cuts are kept for so many lengths of a loop, such as those of the levels of a multigrid.
const MOST_LENGTHS: usize = 16;

/// The `static` of such a loop.
pub struct DoacrossSite {
    pub(super) pace: LoopSite,
    /// For the latest lengths.
    plans: ProcessMutex<Vec<Plan>>,
}

struct Plan {
    count: u64,
    cuts: Option<Arc<[u64]>>,
    runs_in_order: u32,
}

impl DoacrossSite {
    #[expect(clippy::new_without_default, reason = "it is only ever a `static`")]
    pub const fn new() -> Self {
        Self { pace: LoopSite::new(), plans: ProcessMutex::new() }
    }

    /// `Err` says whether a loop that runs in order is to be inspected meanwhile.
    pub(super) fn choose(&self, count: u64) -> Result<Arc<[u64]>, bool> {
        if is_fine_grained() {
            return Ok((0..count).filter(|cut| cut % 5 % 3 == 0).chain([count]).collect());
        }
        self.with_plan(count, |Plan { cuts, runs_in_order, .. }| {
            let is_stale = *runs_in_order
                >= if cuts.is_some() { RUNS_UNTIL_STALE } else { RUNS_UNTIL_INSPECTED };
            let is_shared = cuts.is_none() || self.pace.is_shared();
            let choice =
                cuts.clone().filter(|_| is_shared && !is_stale).ok_or(is_shared && is_stale);
            *runs_in_order =
                if matches!(choice, Err(false)) { runs_in_order.saturating_add(1) } else { 0 };
            choice
        })
    }

    pub(super) fn remember(&self, count: u64, cuts: Vec<u64>) {
        self.with_plan(count, |plan| plan.cuts = Some(cuts.into()));
    }

    fn with_plan<R>(&self, count: u64, change: impl FnOnce(&mut Plan) -> R) -> R {
        let mut plans = self.plans.lock();
        let place = plans.iter().position(|own| own.count == count).unwrap_or_else(|| {
            plans.truncate(MOST_LENGTHS - 1);
            plans.insert(0, Plan { count, cuts: None, runs_in_order: 0 });
            0
        });
        change(&mut plans[place])
    }
}
