//! Which PE owns which elements of an array, and the transfers that have been planned for that.

use std::sync::Arc;

use super::coordinates::{Axis, Spans};
use super::section::Section;
use crate::sync::{Relaxed, advisory};

/// Every PE has the same record, but for the contents of the plans.
pub(super) struct Ownership {
    /// Those that `layout` speaks of.
    pub(super) axes: Vec<Axis>,
    /// What each PE owns. With no limits, all have everything.
    pub(super) layout: Section,
    /// No other array has had it, and nor has this one with other values.
    pub(super) version: u64,
    /// Some rank has references to its elements, so the owners must stay.
    pub(super) is_pinned: bool,
    /// The oldest first.
    plans: Vec<Entry>,
}

struct Entry {
    key: Key,
    plan: Arc<Plan>,
    /// The plan has been carried out since the array last changed.
    is_fresh: bool,
}

/// Says what each PE wants of an array.
#[derive(PartialEq)]
pub(super) struct Key {
    pub(super) axes: Vec<Axis>,
    pub(super) section: Section,
    /// For elements that an index array names.
    pub(super) indices: Option<Box<Indices>>,
}

#[derive(PartialEq)]
pub(super) struct Indices {
    pub(super) usage: Use,
    /// Its name, and its id if it is divided.
    pub(super) array: (&'static str, Option<u64>),
    pub(super) version: u64,
    /// What is read of it.
    pub(super) key: Key,
}

impl Key {
    /// Whether they differ only in the versions of their index arrays.
    #[inline]
    fn is_like(&self, other: &Self) -> bool {
        (&self.axes, &self.section) == (&other.axes, &other.section)
            && match (&self.indices, &other.indices) {
                (Some(own), Some(other)) => {
                    (own.usage, own.array) == (other.usage, other.array)
                        && own.key.is_like(&other.key)
                }
                (own, other) => own.is_none() && other.is_none(),
            }
    }
}

/// What the values of an index array are to a dimension of another.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Subscripts(usize),
    /// The bounds of loops whose counters are its subscripts.
    Bounds(usize),
}

/// One PE's part in a transfer.
#[derive(Default)]
pub(super) struct Plan {
    /// Its own elements included.
    pub(super) wanted: Option<Spans>,
    /// Each with the other PE.
    pub(super) sends: Vec<(usize, Spans)>,
    pub(super) receives: Vec<(usize, Spans)>,
}

impl Ownership {
    pub(super) fn new(axes: Vec<Axis>, layout: Section) -> Self {
        Self { axes, layout, version: new_version(), is_pinned: false, plans: Vec::new() }
    }

    pub(super) fn note_change(&mut self) {
        self.version = new_version();
        self.plans.iter_mut().for_each(|own| own.is_fresh = false);
    }

    #[inline]
    pub(super) fn forget_plans(&mut self) {
        self.plans.clear();
        self.note_change();
    }

    #[inline]
    pub(super) fn freshness(&self) -> Vec<bool> {
        self.plans.iter().map(|own| own.is_fresh).collect()
    }

    /// The plan for `key`, and whether its elements are fresh. From now on they count as fresh.
    #[inline]
    pub(super) fn refresh(&mut self, key: &Key) -> Option<(Arc<Plan>, bool)> {
        let entry = self.plans.iter_mut().find(|own| own.key == *key)?;
        Some((entry.plan.clone(), std::mem::replace(&mut entry.is_fresh, true)))
    }

    /// For a plan that is about to be carried out.
    #[inline]
    pub(super) fn remember(&mut self, key: Key, plan: Arc<Plan>) {
        /// A loop that wants another row each time would otherwise leave a plan for each.
        const MOST_PLANS: usize = 64;
        self.plans.retain(|own| !own.key.is_like(&key));
        if self.plans.len() == MOST_PLANS {
            self.plans.remove(0);
        }
        self.plans.push(Entry { key, plan, is_fresh: true });
    }
}

fn new_version() -> u64 {
    static VERSIONS: advisory::AtomicU64 = advisory::AtomicU64::new(0);
    VERSIONS.fetch_add(1, Relaxed)
}
