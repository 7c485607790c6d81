//! A nest of affine loops whose statement instances run in a new order.

use super::{Leaf, Tree, Trees, Window};
use crate::analysis::Roles;
use crate::collections::Set;
use crate::ir::{Access, AccessId, ArrayId, Loop, Node, Store, VariableId};
use crate::math::Poly;

pub(crate) struct Nest<'r> {
    pub(crate) root: &'r Loop,
    pub(crate) sharing: Sharing,
    pub(crate) leaves: Vec<Leaf<'r>>,
    /// The new order.
    pub(crate) body: Vec<Tree<'r>>,
    /// The order of the source, for when the nest may panic, or turns out to be too small.
    pub(crate) fallback: Vec<Tree<'r>>,
    /// What trades places after each iteration of the outermost loop.
    pub(crate) swaps: Vec<[ArrayId; 2]>,
    /// Invariants that must be no larger than [`Self::LIMIT`], either way.
    pub(crate) limits: Set<Poly>,
    /// Whether the innermost loops of its deepest leaves all use vectors.
    pub(crate) is_vectorised: bool,
    pub(crate) minimum_trips: MinimumTrips,
    /// What was done to each loop.
    pub(crate) changes: Set<(VariableId, Change)>,
    /// The reads that jammed sums make along their own rows.
    pub(crate) ungathered: Set<AccessId>,
}

/// Unless these loops around a leaf typically have so many iterations, the source's order is faster.
#[derive(Clone, Default)]
pub(crate) struct MinimumTrips {
    pub(crate) leaf: usize,
    pub(crate) trips: Vec<(VariableId, i64)>,
}

/// Who runs a nest.
pub(crate) enum Sharing {
    /// Whichever PE comes to it, for all of the outermost loop or for a tile of it.
    OnePe,
    /// All the PEs together. This part of its time is not shared among them.
    Team { serial: f64 },
    /// All together if its arrays outgrow the caches. Its fallback is then parallel too.
    TeamIfLarge(Roles),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Splitting,
    Distribution,
    /// With that loop.
    Fusion(VariableId),
    /// It has moved outside that loop.
    Interchange(VariableId),
    Expansion(VariableId),
    Packing(AccessId),
    Skewing,
    /// With the loops of those columns and that depth.
    Contraction([VariableId; 2]),
    Tiling(i64),
    Jamming {
        copies: i64,
        into: VariableId,
    },
    Division {
        is_cyclic: bool,
    },
    Pipeline {
        across: VariableId,
        is_over_time: bool,
    },
    Stages,
    Shrinking(Poly),
    Partitioning(Poly),
}

impl Change {
    /// Whether the PEs share the loop's iterations.
    pub(crate) fn is_parallel(&self) -> bool {
        matches!(
            self,
            Self::Division { .. }
                | Self::Pipeline { .. }
                | Self::Stages
                | Self::Shrinking(_)
                | Self::Partitioning(_)
        )
    }

    pub(crate) fn is_over_time(&self) -> bool {
        matches!(self, Self::Pipeline { is_over_time: true, .. })
    }
}

/// One instance of a leaf.
pub(crate) struct Run {
    pub(crate) leaf: usize,
    /// The value of each of the leaf's counters.
    pub(crate) counters: Vec<(VariableId, Poly)>,
    /// In terms of those counters: where in its buffer each local is that the leaf shares.
    pub(crate) slots: Vec<(VariableId, Vec<Poly>)>,
    /// The same for each read that has been packed.
    pub(crate) panels: Vec<(AccessId, Vec<Poly>)>,
}

impl Run {
    /// A polynomial of the source, in the tree's indices.
    pub(crate) fn translate(&self, poly: &Poly) -> Poly {
        self.counters.iter().fold(poly.clone(), |poly, (id, value)| poly.substitute(*id, value))
    }

    /// Which of `windows` an access with these subscripts goes through.
    pub(crate) fn window(
        &self,
        windows: &[Window],
        store: Store,
        subscripts: &[Poly],
    ) -> Option<usize> {
        windows.iter().any(|window| window.store == store).then_some(())?;
        let subscripts = Vec::from_iter(subscripts.iter().map(|own| self.translate(own)));
        windows.iter().position(|window| window.store == store && window.subscripts == subscripts)
    }
}

impl<'r> Nest<'r> {
    /// It keeps the arithmetic of tiles far from overflow.
    pub(crate) const LIMIT: i64 = 1 << 36;

    /// After so many iterations, the swaps have given each array its name back.
    pub(crate) fn period(&self) -> i64 {
        let swapped = |id: ArrayId, &[one, other]: &[ArrayId; 2]| {
            if id == one {
                other
            } else if id == other {
                one
            } else {
                id
            }
        };
        let start = Vec::from_iter(self.swaps.iter().flatten().copied());
        let next = |names: &Vec<ArrayId>| {
            Some(names.iter().map(|&id| self.swaps.iter().fold(id, swapped)).collect())
        };
        std::iter::successors(next(&start), next).take_while(|names| *names != start).count() as i64
            + 1
    }

    pub(crate) fn packed(&self) -> Set<AccessId> {
        let all = self.body.all().into_iter();
        all.filter_map(|tree| if let Tree::Pack { read, .. } = tree { Some(*read) } else { None })
            .collect()
    }

    /// Those that pass from one leaf to another, and so must be numbers.
    pub(crate) fn locals(&self) -> Set<VariableId> {
        self.leaves.iter().flat_map(|leaf| &leaf.locals).map(|&(id, _)| id).collect()
    }

    pub(crate) fn is_wavefront(&self) -> bool {
        self.changes
            .iter()
            .any(|(_, own)| matches!(own, Change::Pipeline { is_over_time: false, .. }))
    }

    pub(crate) fn has_loop(&self, counter: VariableId) -> bool {
        self.leaves.iter().any(|leaf| leaf.counters.contains(&counter))
    }

    pub(crate) fn access(&self, id: AccessId) -> &'r Access {
        self.root
            .nodes()
            .flat_map(Node::elements)
            .find(|access| access.id == id)
            .expect("it is the nest's")
    }

    /// The loops whose iterations the PEs share.
    pub(crate) fn parallel_loops(&self) -> impl Iterator<Item = VariableId> {
        self.changes.iter().filter(|(_, change)| change.is_parallel()).map(|&(id, _)| id)
    }
}
