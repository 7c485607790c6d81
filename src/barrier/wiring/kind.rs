//! The kinds of barrier, and the choice among them.

use super::{Wiring, dissemination, tree};
use crate::environment::variable;
use crate::sync::{Arc, Lazy};
use crate::topology::Location;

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
    /// Masters in levels, with four slaves each. Pinned PEs gather within each cache, then within each socket.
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
/// The same for pinned PEs that do not all share a cache, since each round would then leave it.
const LARGEST_ACROSS_CACHES: usize = 8;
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
}

/// What the barriers of a machine's teams depend on.
#[derive(Clone)]
pub(crate) struct Barriers {
    pub(crate) kind: BarrierKind,
    pub(crate) is_oversubscribed: bool,
    /// By PE, if each is pinned to a processor of its own.
    pub(crate) locations: Option<Arc<[Location]>>,
}

impl Barriers {
    /// Ranks have no flags, and never spin.
    #[cfg(all(feature = "mpi", not(loom)))]
    pub(crate) const OF_RANKS: Self =
        Self { kind: BarrierKind::Auto, is_oversubscribed: true, locations: None };

    /// For these PEs, of which the first is the master.
    pub(in crate::barrier) fn wiring(&self, pes: &[usize]) -> Wiring {
        let parts = |pe: &usize| {
            self.locations.as_ref().map_or([0; 2], |all| [all[*pe].socket, all[*pe].cache])
        };
        let (parts, size) = (Vec::from_iter(pes.iter().map(parts)), pes.len());
        let kind = match self.kind {
            BarrierKind::Auto
                if size > LARGEST_ACROSS_CACHES && parts.iter().any(|own| *own != parts[0]) =>
            {
                BarrierKind::Tree
            }
            BarrierKind::Auto => usual_barrier(size, self.is_oversubscribed),
            chosen => chosen,
        };
        match kind {
            BarrierKind::MasterSlave => tree::wiring(&vec![[0; 2]; size], size),
            BarrierKind::Tree => tree::wiring(&parts, TREE_SLAVES),
            _ => dissemination::wiring(size),
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::topology::{place, recorded};

    /// The flags of an episode that pass between sockets, and those that pass between caches.
    fn crossings(kind: BarrierKind, host: Vec<Location>, pes: usize, master: usize) -> [usize; 2] {
        let (locations, pes) = (place(host, pes), Vec::from_iter((master..pes).chain(0..master)));
        let barriers =
            Barriers { kind, is_oversubscribed: false, locations: Some(locations.clone().into()) };
        let (stages, mut counts) = (barriers.wiring(&pes).stages, [0; 2]);
        for (member, stages) in stages.iter().enumerate() {
            for link in stages.iter().flat_map(|stage| &stage.raises) {
                let [from, to] = [member, link.peer].map(|own| locations[pes[own]]);
                counts[0] += usize::from(from.socket != to.socket);
                counts[1] += usize::from(from.cache != to.cache);
            }
        }
        counts
    }

    #[test]
    fn each_cache_and_socket_is_entered_and_left_once() {
        for master in [0, 31] {
            assert_eq!(crossings(BarrierKind::Auto, recorded::epyc(), 48, master), [2, 2 * 15]);
            assert_eq!(crossings(BarrierKind::Auto, recorded::xeon(), 64, master), [2 * 3, 2 * 3]);
        }
        assert_eq!(crossings(BarrierKind::Dissemination, recorded::epyc(), 48, 0), [94, 240]);
    }

    #[test]
    fn a_team_within_one_cache_keeps_the_shortest_chain() {
        let barriers =
            |locations| Barriers { kind: BarrierKind::Auto, is_oversubscribed: false, locations };
        let flags = |locations| barriers(locations).wiring(&Vec::from_iter(0..16)).flags;
        assert_eq!(
            flags(Some(place(recorded::xeon(), 64).into())),
            dissemination::wiring(16).flags
        );
        assert_eq!(flags(Some(place(recorded::xeon(), 16).into())), 2 * 15);
    }
}
