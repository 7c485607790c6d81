//! Synchronisation of a team of threads: barriers, and the cheaper progress words, tickets and turns.
//! `README.md` in this folder says why all of them are right.

mod flag;
mod member;
mod progress;
mod team;
mod tickets;
mod turns;
mod wiring;

pub(crate) use flag::Arguments;
#[cfg(all(feature = "mpi", not(loom)))]
pub(crate) use member::mismatch;
pub(crate) use member::{Member, Offer};
pub(crate) use progress::{Doacross, Frontier, OrderedSection, SignalCounter};
pub(crate) use team::Team;
pub(crate) use tickets::Tickets;
pub(crate) use turns::Turns;
pub(crate) use wiring::Barriers;
pub use wiring::{BARRIER_KINDS, BarrierCost, BarrierKind, usual_barrier};
