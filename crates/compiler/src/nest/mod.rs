//! Restructures a nest of affine loops.
//!
//! ```text
//! leaves, edges   what can move, and what must keep its order         (runs, values)
//! team            who runs what: division, pipelines and periods       (recurrence, split)
//! arrange         one PE's order: distribution, tiles, interchange     (rows, cost, jam, pack, split)
//! builder         the trees, with their ranges and windows             (bounds, windows)
//! ```
//!
//! Every step puts a loop or a level of tiles around a *group* of instances, along a *row* that no
//! dependence left in the group runs backwards along. Operations on one element keep their order,
//! and so the results keep their bits.

mod arrange;
mod bounds;
mod builder;
mod cost;
mod edges;
mod group;
mod jam;
mod leaves;
mod pack;
mod recurrence;
mod rows;
mod runs;
mod split;
mod team;
mod tree;
mod values;
mod windows;

use std::collections::BTreeSet;

pub(crate) use leaves::Leaf;
pub(crate) use tree::{Cut, Range, Run, Tile, Tree, Window};

use crate::ir::{Access, AccessId, ArrayId, Loop, Node, Region, VariableId};
use crate::model::{Model, Panics};
use crate::poly::Poly;
use builder::Builder;
use group::Group;
use leaves::Body;
use rows::Purpose;

/// A new order must take less than this part of the old one's time.
const WORTHWHILE: f64 = 0.8;
/// The same, if the old order is parallel already, and keeps each array's owners.
const COMPELLING: f64 = 0.5;
/// The cycles lost each time that a divided loop is entered. Not every one needs a barrier.
const MEETING: f64 = 300.0;
/// The machine for which plans are compared.
const TYPICAL_PES: f64 = 4.0;

pub(crate) struct Nest<'r> {
    pub(crate) root: &'r Loop,
    pub(crate) crew: Crew,
    pub(crate) leaves: Vec<Leaf<'r>>,
    pub(crate) trees: Vec<Tree>,
    /// What trades places after each iteration of the outermost loop.
    pub(crate) swaps: Vec<[ArrayId; 2]>,
    /// Invariants that must be no larger than [`Self::LIMIT`], either way.
    pub(crate) limits: BTreeSet<Poly>,
    /// The depth of the deepest leaf whose innermost loop cannot use vectors.
    pub(crate) scalar_depth: Option<usize>,
    pub(crate) demands: Demands,
    /// What was done to each loop.
    pub(crate) changes: BTreeSet<(VariableId, Change)>,
}

/// Unless these loops around a leaf typically have so many iterations, the source's order is faster.
#[derive(Default)]
pub(crate) struct Demands {
    pub(crate) leaf: usize,
    pub(crate) trips: Vec<(VariableId, i64)>,
}

/// Who runs a nest.
#[derive(Clone, Copy)]
pub(crate) enum Crew {
    /// Whichever PE comes to the loop.
    One,
    /// The loop is divided, and each PE runs the iterations in this tile.
    Each(Tile),
    /// All the PEs together. This part of its time is not shared among them.
    All { serial: f64 },
    /// All together if its arrays outgrow the cache. Otherwise the plan's steps for the loop run.
    AllIfLarge,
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

    fn is_over_time(&self) -> bool {
        matches!(self, Self::Pipeline { is_over_time: true, .. })
    }
}

impl<'r> Nest<'r> {
    pub(crate) const LIMIT: i64 = 1 << 36;
    /// What a loop whose length is not known is taken to run for.
    pub(crate) const TYPICAL_TRIPS: f64 = 256.0;

    /// A faster order for a loop that one PE runs, or of which, if `is_divided`, each runs a part.
    pub(crate) fn on_one_pe(
        root: &'r Loop,
        is_divided: bool,
        region: &'r Region,
        model: &Model,
    ) -> Option<Self> {
        if root.is_innermost() {
            return None;
        }
        Self::build(root, region, model, |builder, mut group| {
            group.body.swaps.is_empty().then_some(())?;
            let before = cost::in_source_order(&group, |_| true);
            // Without a single leaf that could be faster, no tree need be built.
            let best = |index: usize| {
                group.pieces[index].weight * cost::shapes(&group, index, true)[0].cycles
            };
            ((0..group.pieces.len()).map(best).sum::<f64>() < WORTHWHILE * before).then_some(())?;
            let mut crew = Crew::One;
            if is_divided {
                let tile = builder.tile();
                let [start, end] = [tile.start, tile.end].map(Poly::from);
                group.learn(model.limits(root.counter).into_iter().flat_map(|limit| {
                    [&start, &(&end + -1)].map(|end| limit.substitute(root.counter, end))
                }));
                group.enter_tile(
                    &vec![Poly::counter(root.counter); group.pieces.len()],
                    tile,
                    false,
                );
                crew = Crew::Each(tile);
            }
            let trees = builder.arrange(group)?;
            (builder.cycles < WORTHWHILE * before).then_some((trees, crew))
        })
    }

    /// A way for all PEs to run a loop that is better than sharing only the loops `divided` in it,
    /// which are entered `meetings` times.
    pub(crate) fn on_all_pes(
        root: &'r Loop,
        divided: &[VariableId],
        meetings: f64,
        region: &'r Region,
        model: &Model,
    ) -> Option<Self> {
        Self::build(root, region, model, |builder, group| {
            let is_divided = |leaf: &Leaf<'_>| {
                let inside = leaf.nodes().flat_map(Node::loops).map(|inner| inner.counter);
                leaf.counters.iter().copied().chain(inside).any(|id| divided.contains(&id))
            };
            let total = cost::in_source_order(&group, |_| true);
            let serial = cost::in_source_order(&group, |leaf| !is_divided(leaf));
            let is_parallel = serial < total / cost::NEGLIGIBLE;
            // Whether sweeps are better tiled depends on the size of the arrays.
            let sweeps = group.pieces[group.main()].leaf.revisits_in(root.counter);
            (!(is_parallel && sweeps) && group.body.swaps.is_empty()).then_some(())?;
            // If each PE keeps to its own columns throughout, the loops as written need no barrier.
            let is_apart = |id: &VariableId| {
                divided.contains(id)
                    && rows::find(&group, group.main(), *id, Purpose::Division).is_some()
            };
            let meetings =
                if group.pieces[group.main()].open.iter().any(is_apart) { 0.0 } else { meetings };
            let shared = builder.share(group)?;
            let time = |total: f64, serial: f64| serial + (total - serial) / TYPICAL_PES;
            let threshold = if is_parallel { COMPELLING } else { WORTHWHILE };
            let crew = Crew::All { serial: shared.serial / builder.cycles.max(1.0) };
            (time(builder.cycles, shared.serial)
                < threshold * (time(total, serial) + meetings * MEETING))
                .then_some((shared.trees, crew))
        })
    }

    /// A way to take each part of the arrays through many iterations of a loop over time at once.
    pub(crate) fn over_time(root: &'r Loop, region: &'r Region, model: &Model) -> Option<Self> {
        Self::build(root, region, model, |builder, group| {
            group.pieces[group.main()].leaf.revisits_in(root.counter).then_some(())?;
            let shared = builder.share(group)?;
            let is_tiled = builder.changes.iter().any(|(_, change)| change.is_over_time());
            (is_tiled && shared.serial < builder.cycles / cost::NEGLIGIBLE)
                .then_some((shared.trees, Crew::AllIfLarge))
        })
    }

    fn build(
        root: &'r Loop,
        region: &'r Region,
        model: &Model,
        order: impl FnOnce(&mut Builder, Group<'_>) -> Option<(Vec<Tree>, Crew)>,
    ) -> Option<Self> {
        (!Panics::of(root.nodes(), region, model).fix_the_order()).then_some(())?;
        let body = Body::of(root, region, model)?;
        let (edges, mut builder) = (edges::of(&body)?, Builder::default());
        let (trees, crew) = order(&mut builder, Group::whole(&body, &edges))?;
        let Body { leaves, swaps, limits, .. } = body;
        Some(Self {
            root,
            crew,
            leaves,
            trees,
            swaps,
            limits,
            scalar_depth: builder.scalar_depth,
            demands: builder.demands.0,
            changes: builder.changes,
        })
    }

    pub(crate) fn all_trees(&self) -> impl Iterator<Item = &Tree> {
        self.trees.iter().flat_map(Tree::all)
    }

    /// Those that pass from one leaf to another, and so must be numbers.
    pub(crate) fn locals(&self) -> BTreeSet<VariableId> {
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

    pub(crate) fn packed(&self) -> BTreeSet<AccessId> {
        self.all_trees()
            .filter_map(|tree| if let Tree::Pack { read, .. } = tree { Some(*read) } else { None })
            .collect()
    }

    /// The loops whose iterations the PEs share.
    pub(crate) fn parallel_loops(&self) -> impl Iterator<Item = VariableId> {
        self.changes.iter().filter(|(_, change)| change.is_parallel()).map(|&(id, _)| id)
    }
}
