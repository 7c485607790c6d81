//! Barriers. A kind is only a wiring: which flags each member raises and awaits, in which order.
//! A team also has cheaper means than a barrier: progress words and tickets. `README.md` in this
//! folder says why all of them are right.

mod beacon;
mod census;
mod dissemination;
mod flag;
mod kind;
mod member;
mod progress;
mod relay;
mod team;
mod tickets;
mod tree;

pub(crate) use beacon::Beacon;
pub use census::Census;
pub(crate) use flag::Arguments;
pub use kind::{BARRIER_KINDS, BarrierKind, usual_barrier};
pub(crate) use member::{Member, Offer, Offers, mismatch};
pub(crate) use progress::Baton;
pub(crate) use relay::Relay;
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
