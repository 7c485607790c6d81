//! What PEs that have their own copies of the arrays send each other.

use super::Section;
use crate::analysis::{Guard, Interval};
use crate::collections::Map;
use crate::ir::ArrayId;

/// A round of messages, in which each PE sends at most one to each other.
pub(crate) struct Transfer {
    /// The sections are new layouts. Otherwise they are copies, and the owners stay.
    pub(crate) changes_owners: bool,
    /// It only begins here, and the next phase completes it.
    pub(crate) is_overlapped: bool,
    pub(crate) messages: Vec<Message>,
}

/// A section of one array, which its owners send to the PEs that need it.
pub(crate) struct Message {
    pub(crate) array: ArrayId,
    /// What each PE gets.
    pub(crate) section: Section,
    /// The layout that the array has most of the time when this happens. With no owners, it is as the
    /// region was given it, and only a `DistArray` has anything to send.
    pub(crate) from: Section,
    pub(crate) indices: Option<Indirection>,
}

/// Narrows a dimension to the subscripts that the elements of an index array give.
#[derive(Clone, PartialEq)]
pub(crate) struct Indirection {
    pub(crate) dimension: usize,
    /// The values are the bounds of a loop whose counter is the subscript.
    pub(crate) are_bounds: bool,
    pub(crate) array: ArrayId,
    /// What each PE reads of that array, in the whole region.
    pub(crate) section: Section,
    pub(crate) indices: Option<Box<Indirection>>,
}

impl Message {
    pub(crate) fn new(array: ArrayId, section: Section, from: Section) -> Self {
        Self { array, section, from, indices: None }
    }
}

/// The sections that are scattered when a region starts, and gathered when it ends.
#[derive(Default)]
pub(crate) struct BoundaryTransfers {
    /// All that each PE will read or own, for a PE that does not have the arguments.
    pub(crate) entry: Vec<Message>,
    pub(crate) exit: Vec<Message>,
    /// Unless these pass, each PE is sent the whole of each array that is only read.
    pub(crate) guards: Option<Vec<Guard>>,
    /// By class, the dominant one first: the layout in which the region first uses a `DistArray`.
    pub(crate) homes: Vec<(ArrayId, Section)>,
    /// The arrays that must not be divided among ranks, each with the reason.
    pub(crate) undivided: Map<ArrayId, String>,
    /// By class: nothing outside the writes that have owners ever moves.
    pub(crate) hulls: Map<ArrayId, Hull>,
}

/// A box around all the elements of an array that have owners.
pub(crate) struct Hull {
    /// By axis: from the least start to the greatest end.
    pub(crate) spans: Vec<Option<Vec<Interval>>>,
    pub(crate) likely: Vec<Option<Interval>>,
}
