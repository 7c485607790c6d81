//! Which PE runs each statement of a phase.

use crate::advice::Advice;
use crate::analysis::{Interval, Model};
use crate::collections::Map;
use crate::ir::{AccessId, ArrayId, Node, Region, Stmt, VariableId};
use crate::math::Poly;
use crate::refusal::Refusal;
use crate::target::Feature;

pub(crate) type SpaceId = usize;

/// Positions, divided among the PEs once for the whole region. The rows of an array, and of all
/// that are aligned with it, stay with one PE in every loop.
#[derive(Clone)]
pub(crate) struct Space {
    /// The first block reaches down from it, and the last reaches up, without end.
    pub(crate) range: Interval,
    pub(crate) line: GridAxis,
    /// Its blocks are made of the chunks of a regrouped sum, each of about so many positions or more.
    pub(crate) chunk: Option<u64>,
    pub(crate) load: Load,
}

/// How the work of an iteration changes with its counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Load {
    #[default]
    Even,
    Rising,
    Falling,
}

/// The outcome of the choice of owners.
#[derive(Default)]
pub(crate) struct Decomposition {
    /// Some may be used by no phase.
    pub(crate) spaces: Vec<Space>,
    /// By class, the dominant one first.
    pub(crate) dominant_values: Vec<(ArrayId, Poly)>,
    /// The loops that could be divided but have no owners, and whether there was a choice.
    pub(crate) unowned: Map<VariableId, bool>,
}

/// What the blocks of a space are dealt to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GridAxis {
    /// The PEs.
    All,
    /// The rows of a grid of PEs.
    Rows,
    Columns,
}

/// The statements of a phase that follow one space. Any others are run by every owner in it.
#[derive(Clone)]
pub(crate) struct Partition<'r> {
    pub(crate) space: SpaceId,
    pub(crate) parts: Vec<Part<'r>>,
}

/// A statement that the owner of a position runs, or a loop of which that holds for each iteration.
#[derive(Clone)]
pub(crate) struct Part<'r> {
    pub(crate) stmt: &'r Stmt,
    pub(crate) position: Poly,
    /// That of the loop, which `position` then adds an invariant to.
    pub(crate) counter: Option<VariableId>,
    accesses: Vec<AccessId>,
}

impl<'r> Partition<'r> {
    pub(crate) fn part_of(&self, access: AccessId) -> Option<&Part<'r>> {
        self.parts.iter().find(|part| part.accesses.contains(&access))
    }

    pub(crate) fn part_at(&self, stmt: &Stmt) -> Option<&Part<'r>> {
        self.parts.iter().find(|part| std::ptr::eq(part.stmt, stmt))
    }

    /// The counters of the loops that it divides.
    pub(crate) fn counters(&self) -> impl Iterator<Item = VariableId> {
        self.parts.iter().filter_map(|part| part.counter)
    }
}

impl<'r> Part<'r> {
    pub(crate) fn new(stmt: &'r Stmt, position: Poly, counter: Option<VariableId>) -> Self {
        Self { stmt, position, counter, accesses: Node::Stmt(stmt).accesses() }
    }

    /// The positions of a loop, in all its runs.
    pub(crate) fn range(&self, model: &Model) -> Option<Interval> {
        let counter = self.counter?;
        model.sweep(model.range(counter).shifted(&self.offset()), model.outer_counters(counter))
    }

    /// The position less the counter.
    pub(crate) fn offset(&self) -> Poly {
        &self.position - &self.counter.map_or_else(Poly::default, Poly::counter)
    }
}

impl Decomposition {
    /// Why every PE runs the whole of a loop that could be divided, if the target needs owners.
    pub(crate) fn obstacle(&self, counter: VariableId, region: &Region) -> Option<Refusal> {
        (!region.target.has(Feature::RemoteWrites)).then_some(())?;
        let name = &region[counter].name;
        let refusal = match self.unowned.get(&counter)? {
            true => Refusal::new(format!(
                "every PE repeats the loop over `{name}`, which costs less than the transfers would"
            )),
            false => Refusal::new(format!(
                "no distribution of the arrays lets each iteration of the loop over `{name}` own what it writes"
            ))
            .advise(Advice::WriteAtCounter),
        };
        Some(refusal.or_at(region[counter].span))
    }
}

impl Space {
    pub(crate) fn has_equal_blocks(&self) -> bool {
        self.chunk.is_none() && self.load == Load::Even
    }
}
