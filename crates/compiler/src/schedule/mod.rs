//! A schedule says when, and on which PE, each statement instance of a region runs.
//!
//! It is a [`Tree`], which begins as the source's own loops and which each pass rewrites, and a
//! [`Context`] with what the passes have found out on the way.

mod contraction;
pub(crate) mod footprint;
mod graph;
mod lanes;
mod leaf;
mod nest;
mod partition;
mod phase;
#[cfg(test)]
mod print;
mod sections;
mod transfer;
mod tree;
mod walk;

use crate::analysis::{Guard, Model};
use crate::collections::{Map, Set};
use crate::ir::{Loop, Node, Region, Stmt, VariableId};
use crate::math::Symbol;
use crate::refusal::Refusal;

pub(crate) use contraction::{Contraction, Counters, Side, Split};
pub(crate) use graph::{Graph, Task};
pub(crate) use lanes::{HeldElement, HeldLocal, HeldUse, Keeping, LaneTiles, Lanes};
pub(crate) use leaf::{Leaf, MemoryUse};
pub(crate) use nest::{Change, MinimumTrips, Nest, Run, Sharing};
pub(crate) use partition::{Decomposition, GridAxis, Load, Part, Partition, Space, SpaceId};
pub(crate) use phase::{Phase, Placement};
pub(crate) use sections::{Alignment, Owner, Section, likely_ranges, merged, missing};
pub(crate) use transfer::{BoundaryTransfers, Hull, Indirection, Message, Transfer};
pub(crate) use tree::{Block, Distribution, LoopRange, Tile, Tiling, Tree, Vectors, Window};
pub(crate) use walk::Trees;

pub(crate) struct Schedule<'r> {
    /// Every PE goes through these in order.
    pub(crate) trees: Vec<Tree<'r>>,
    pub(crate) context: Context<'r>,
}

/// What a pass is given beside the trees, and adds to.
pub(crate) struct Context<'r> {
    pub(crate) region: &'r Region,
    pub(crate) model: &'r Model,
    pub(crate) goal: Goal,
    /// Unless these pass, the original code runs.
    pub(crate) guards: Vec<Guard>,
    /// For each of the model's lists: on their one length, and on each of them.
    pub(crate) list_guards: Vec<[Vec<Guard>; 2]>,
    /// The variables that must turn out to be numbers.
    pub(crate) numbers: Set<VariableId>,
    pub(crate) decomposition: Decomposition,
    pub(crate) boundary: BoundaryTransfers,
    /// By the counter or the index of an innermost loop.
    pub(crate) windows: Map<Symbol, Vec<Window>>,
    /// By the counter of a loop whose iterations each work on small matrices.
    pub(crate) blocks: Map<VariableId, Vec<Block<'r>>>,
    /// Why each loop that was tried is not divided. Inner loops come first.
    pub(crate) obstacles: Vec<(VariableId, Refusal)>,
    /// Why the other passes have left loops as they were.
    pub(crate) remarks: Vec<Remark>,
    pub(crate) indices: Indices,
}

/// The kind of parallelism that is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Loops,
    /// Also loops whose dependences a guard can rule out.
    GuardedLoops,
    /// Sequential loops that can run side by side.
    Tasks,
}

/// A transformation that was tried on a loop, and was not made.
pub(crate) struct Remark {
    pub(crate) counter: VariableId,
    pub(crate) transformation: &'static str,
    pub(crate) reason: &'static str,
}

/// Makes symbols for new loops and tiles, each of which is unique in its schedule.
#[derive(Clone, Default)]
pub(crate) struct Indices(usize);

impl Indices {
    pub(crate) fn index(&mut self) -> Symbol {
        self.0 += 1;
        Symbol::Index(self.0)
    }

    pub(crate) fn tile(&mut self) -> Tile {
        Tile { start: self.index(), end: self.index() }
    }
}

impl<'r> Schedule<'r> {
    /// In the order of the source.
    pub(crate) fn new(region: &'r Region, model: &'r Model, goal: Goal) -> Self {
        let (guards, list_guards, numbers, decomposition, boundary) = Default::default();
        let (windows, blocks, obstacles, remarks, indices) = Default::default();
        let context = Context {
            region,
            model,
            goal,
            guards,
            list_guards,
            numbers,
            decomposition,
            boundary,
            windows,
            blocks,
            obstacles,
            remarks,
            indices,
        };
        Self { trees: Tree::all_of(&region.body), context }
    }
}

impl Context<'_> {
    pub(crate) fn space(&self, id: SpaceId) -> &Space {
        &self.decomposition.spaces[id]
    }

    pub(crate) fn remark(
        &mut self,
        inner: &Loop,
        transformation: &'static str,
        reason: &'static str,
    ) {
        self.remarks.push(Remark { counter: inner.counter, transformation, reason });
    }

    /// For a statement whose loops have turned out to be parallel after all.
    pub(crate) fn forget_obstacles(&mut self, stmt: &Stmt) {
        let loops = Node::Stmt(stmt).loops();
        let is_outside = |id: VariableId| loops.iter().all(|inner| inner.counter != id);
        self.obstacles.retain(|&(id, _)| is_outside(id));
        self.remarks.retain(|remark| is_outside(remark.counter));
    }
}
