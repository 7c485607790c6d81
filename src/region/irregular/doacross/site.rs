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
    records: ProcessMutex<Vec<Record>>,
}

struct Record {
    count: u64,
    cuts: Option<Arc<[u64]>>,
    runs_in_order: u32,
}

/// How one run goes.
pub(super) enum Order {
    Sequential,
    /// The same, while the dependences are noted.
    Inspected,
    /// Where each begins, and then where the last ends.
    Chunks(Arc<[u64]>),
}

impl DoacrossSite {
    #[expect(clippy::new_without_default, reason = "it is only ever a `static`")]
    pub const fn new() -> Self {
        Self { pace: LoopSite::new(), records: ProcessMutex::new() }
    }

    pub(super) fn choose(&self, count: u64) -> Order {
        if is_fine_grained() {
            return Order::Chunks(
                (0..count).filter(|cut| cut % 5 % 3 == 0).chain([count]).collect(),
            );
        }
        self.with_record(count, |Record { cuts, runs_in_order, .. }| {
            let order = match (&cuts, *runs_in_order) {
                (None, RUNS_UNTIL_INSPECTED..) => Order::Inspected,
                (None, _) => Order::Sequential,
                _ if !self.pace.is_shared() => Order::Sequential,
                (_, RUNS_UNTIL_STALE..) => Order::Inspected,
                (Some(cuts), _) => Order::Chunks(cuts.clone()),
            };
            *runs_in_order = if matches!(order, Order::Sequential) {
                runs_in_order.saturating_add(1)
            } else {
                0
            };
            order
        })
    }

    pub(super) fn remember(&self, count: u64, cuts: Vec<u64>) {
        self.with_record(count, |record| record.cuts = Some(cuts.into()));
    }

    fn with_record<R>(&self, count: u64, change: impl FnOnce(&mut Record) -> R) -> R {
        let mut records = self.records.lock();
        let place = records.iter().position(|own| own.count == count).unwrap_or_else(|| {
            records.truncate(MOST_LENGTHS - 1);
            records.insert(0, Record { count, cuts: None, runs_in_order: 0 });
            0
        });
        change(&mut records[place])
    }
}
