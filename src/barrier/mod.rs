//! Barriers. A kind is only a wiring: which flags each member raises and awaits, in which order.
//! A team also has cheaper means than a barrier: progress words and tickets. `README.md` in this
//! folder says why all of them are right.

mod beacon;
mod dissemination;
mod flag;
mod member;
mod progress;
mod relay;
mod team;
mod tickets;
mod tree;

pub(crate) use beacon::Beacon;
pub(crate) use flag::Arguments;
pub(crate) use member::{Member, Offer, Offers, mismatch};
pub(crate) use relay::Relay;
pub(crate) use team::Team;

/// How the PEs of a barrier tell each other that they have arrived.
///
/// The kind affects speed only. Collectives give the same results under each.
///
/// ```
/// use cenju::{BarrierKind, Machine};
///
/// let machine = Machine::builder().pes(4).barrier(BarrierKind::MasterSlave).build()?;
/// machine.run(|pe| pe.barrier())?;
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BarrierKind {
    /// Chooses by the size of the group, and by whether each PE has a core to itself.
    #[default]
    Auto,
    /// Cenju's own: every slave reports to the master, which then releases each of them.
    MasterSlave,
    /// Masters in levels, with four slaves each.
    Tree,
    /// ⌈log₂ n⌉ rounds in which every PE signals one other, with no release phase.
    Dissemination,
}

/// Above this size, dissemination's n log n stores are taken to outweigh its shorter chain.
const LARGEST_DISSEMINATION: usize = 64;
/// One under loom, so that a model of three PEs has a master in the middle.
const TREE_SLAVES: usize = if cfg!(loom) { 1 } else { 4 };

impl BarrierKind {
    /// Resolves `Auto` for a team of `size`, on a machine that may have more PEs than cores.
    fn wiring(self, size: usize, crowded: bool) -> Wiring {
        match self {
            Self::MasterSlave => tree::wiring(size, size),
            Self::Tree => tree::wiring(size, TREE_SLAVES),
            Self::Dissemination => dissemination::wiring(size),
            // PEs that share a core pay a context switch for each wait, and slaves wait only once.
            Self::Auto if crowded && size > 2 => Self::MasterSlave.wiring(size, crowded),
            Self::Auto if size > LARGEST_DISSEMINATION => Self::Tree.wiring(size, crowded),
            Self::Auto => Self::Dissemination.wiring(size, crowded),
        }
    }
}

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
