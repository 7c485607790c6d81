//! Barriers. A kind is only a wiring: which flags each member raises and awaits, in which order.
//! A team also has cheaper means than a barrier: progress words and tickets. `README.md` in this
//! folder says why all of them are right.

mod cost;
mod dissemination;
mod doacross;
mod flag;
mod kind;
mod member;
mod progress;
mod signals;
mod team;
mod tickets;
mod tree;

pub use cost::BarrierCost;
pub(crate) use doacross::Doacross;
pub(crate) use flag::Arguments;
pub use kind::{BARRIER_KINDS, BarrierKind, usual_barrier};
pub(crate) use member::{Member, Offer, mismatch};
pub(crate) use progress::OrderedSection;
pub(crate) use signals::SignalCounter;
pub(crate) use team::Team;

/// One episode of a barrier. Members are named by position, with the master at 0.
struct Wiring {
    flags: usize,
    /// What each member does, in order.
    stages: Vec<Vec<Stage>>,
}

/// A member raises some flags, then awaits others.
struct Stage {
    raises: Vec<Link>,
    awaits: Vec<Link>,
}

/// A flag, and the one member at its other end.
#[derive(Clone, Copy)]
struct Link {
    flag: usize,
    peer: usize,
}
