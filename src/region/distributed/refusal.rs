//! Says why a loop over a divided array does not run across the ranks, where its original code cannot run either.

use std::cell::Cell;
use std::panic::Location;

use super::ranks;
use crate::region::Reason;
use crate::region::array::borrow::Borrower;

#[derive(Clone, Copy)]
struct Refusal {
    function: &'static str,
    reason: Reason,
    /// At or before the loop.
    location: &'static Location<'static>,
}

thread_local! {
    /// Of the last loop in a `distributed` function that has run as it was written.
    static LAST: Cell<Option<Refusal>> = const { Cell::new(None) };
    /// Whether the region that is being entered has borrowed a divided array.
    static HAS_SHARE: Cell<bool> = const { Cell::new(false) };
}

impl<L, const DEPTH: usize, const WRITE: bool> Borrower<L, DEPTH, WRITE> {
    /// For a distributed region, which can use a divided array if it spans the ranks.
    #[inline(always)]
    pub fn across_ranks(mut self) -> Self {
        self.admits_share = || {
            HAS_SHARE.set(ranks::is_collective());
            HAS_SHARE.get()
        };
        self
    }
}

/// Whether the region that is being entered has a divided array.
#[inline]
pub(super) fn has_share() -> bool {
    HAS_SHARE.get()
}

/// The same, as it runs or declines.
pub(super) fn take_has_share() -> bool {
    HAS_SHARE.take()
}

/// Precedes a loop of a `distributed` function that runs as it was written.
#[inline]
#[track_caller]
pub fn undistributed(function: &'static str, reason: Reason) {
    LAST.set(Some(Refusal { function, reason, location: Location::caller() }));
}

/// A sentence on why the code at `place` may be running on each rank alone.
#[inline]
pub(crate) fn explanation(place: &Location<'_>) -> Option<String> {
    let Refusal { function, reason, location } = LAST.get()?;
    (location.file() == place.file() && location.line() <= place.line())
        .then(|| format!("A loop in `{function}` could not be distributed: {reason}"))
}
