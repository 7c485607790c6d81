//! The kinds of barrier, and the choice among them.

use super::{Wiring, dissemination, tree};
use crate::environment::variable;
use crate::sync::Lazy;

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
    /// The kind that `CENJU_BARRIER` names. Without that variable, it is chosen by the size of the
    /// group, and by whether each PE has a core to itself.
    #[default]
    Auto,
    /// Cenju's own: every slave reports to the master, which then releases each of them.
    MasterSlave,
    /// Masters in levels, with four slaves each.
    Tree,
    /// ⌈log₂ n⌉ rounds in which every PE signals one other, with no release phase.
    Dissemination,
}

/// Every kind but `Auto`, under its name in `CENJU_BARRIER`.
pub const BARRIER_KINDS: [(&str, BarrierKind); 3] = [
    ("master-slave", BarrierKind::MasterSlave),
    ("tree", BarrierKind::Tree),
    ("dissemination", BarrierKind::Dissemination),
];

/// Above this size, dissemination's n log n stores are taken to outweigh its shorter chain.
const LARGEST_DISSEMINATION: usize = 64;
/// One under loom, so that a model of three PEs has a master in the middle.
const TREE_SLAVES: usize = if cfg!(loom) { 1 } else { 4 };

/// What `Auto` means for a team of `size`, on a machine that may have more PEs than cores.
pub fn usual_barrier(size: usize, oversubscribed: bool) -> BarrierKind {
    match size {
        // PEs that share a core pay a context switch for each wait, and slaves wait only once.
        3.. if oversubscribed => BarrierKind::MasterSlave,
        ..=LARGEST_DISSEMINATION => BarrierKind::Dissemination,
        _ => BarrierKind::Tree,
    }
}

impl BarrierKind {
    /// The program's own choice comes before the user's.
    pub(crate) fn or_from_environment(self) -> Self {
        static CHOSEN: Lazy<Option<BarrierKind>> = Lazy::new(|| {
            variable("CENJU_BARRIER", "auto, master-slave, tree or dissemination", |text| {
                let mut kinds = BARRIER_KINDS.into_iter().chain([("auto", BarrierKind::Auto)]);
                kinds.find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, kind)| kind)
            })
        });
        if self == Self::Auto { CHOSEN.unwrap_or(self) } else { self }
    }

    pub(in crate::barrier) fn wiring(self, size: usize, oversubscribed: bool) -> Wiring {
        match self {
            Self::MasterSlave => tree::wiring(size, size),
            Self::Tree => tree::wiring(size, TREE_SLAVES),
            Self::Dissemination => dissemination::wiring(size),
            Self::Auto => usual_barrier(size, oversubscribed).wiring(size, oversubscribed),
        }
    }
}
