//! The barrier algorithms. Each is only a *wiring*: which flags each member raises and awaits, in order.

mod cost;
mod dissemination;
mod kind;
mod tree;

pub use cost::BarrierCost;
pub(crate) use kind::Barriers;
pub use kind::{BARRIER_KINDS, BarrierKind, usual_barrier};

/// One episode of a barrier. Members are named by position, with the master at 0.
pub(super) struct Wiring {
    pub(super) flags: usize,
    /// What each member does, in order.
    pub(super) stages: Vec<Vec<Stage>>,
}

/// A member raises some flags, then awaits others.
pub(super) struct Stage {
    pub(super) raises: Vec<Link>,
    pub(super) awaits: Vec<Link>,
}

/// A flag, and the one member at its other end.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) flag: usize,
    pub(super) peer: usize,
}
