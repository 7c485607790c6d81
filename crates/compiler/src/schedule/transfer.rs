//! What PEs that have their own copies of the arrays send each other.

use std::collections::BTreeMap;

use super::Section;
use crate::analysis::{Guard, Interval};
use crate::ir::ArrayId;

/// A round of messages, in which each PE sends at most one to each other.
pub(crate) struct Transfer {
    /// The sections are new layouts. Otherwise they are copies, and the owners stay.
    pub(crate) changes_owners: bool,
    pub(crate) messages: Vec<Message>,
}

/// A section of one array, which its owners send to the PEs that need it.
pub(crate) struct Message {
    pub(crate) array: ArrayId,
    /// What each PE gets.
    pub(crate) section: Section,
    /// The layout that the array has most of the time when this happens.
    pub(crate) from: Section,
}

/// The sections that are scattered when a region starts, and gathered when it ends.
#[derive(Default)]
pub(crate) struct BoundaryTransfers {
    /// All that each PE will read or own, for a PE that does not have the arguments.
    pub(crate) entry: Vec<Message>,
    pub(crate) exit: Vec<Message>,
    /// Unless these pass, each PE is sent the whole of each array that is only read.
    pub(crate) guards: Option<Vec<Guard>>,
    /// By class: nothing outside the writes that have owners ever moves.
    pub(crate) hulls: BTreeMap<ArrayId, Hull>,
}

/// A box around all the elements of an array that have owners.
pub(crate) struct Hull {
    /// By axis: from the least start to the greatest end.
    pub(crate) spans: Vec<Option<Vec<Interval>>>,
    pub(crate) likely: Vec<Option<Interval>>,
}
