//! Which PE runs each statement of a phase.

use crate::ir::{AccessId, Node, Stmt, VariableId};
use crate::model::{Interval, Model};
use crate::poly::Poly;

pub(crate) type SpaceId = usize;

/// Positions, divided among the PEs once for the whole region. The rows of an array, and of all
/// that are aligned with it, stay with one PE in every loop.
#[derive(Clone)]
pub(crate) struct Space {
    /// The first block reaches down from it, and the last reaches up, without end.
    pub(crate) range: Interval,
    pub(crate) line: Line,
    /// Its blocks are made of the chunks of a regrouped sum, each of about so many positions or more.
    pub(crate) chunk: Option<u64>,
}

/// What the blocks of a space are dealt to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Line {
    /// The PEs.
    All,
    /// The rows of a grid of PEs.
    Rows,
    Columns,
}

/// The statements of a phase that follow one space. Any others are run by every owner in it.
#[derive(Clone)]
pub(crate) struct Cut<'r> {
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

impl<'r> Cut<'r> {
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
    pub(super) fn new(stmt: &'r Stmt, position: Poly, counter: Option<VariableId>) -> Self {
        Self { stmt, position, counter, accesses: Node::Stmt(stmt).accesses() }
    }

    /// The positions of a loop, in all its runs.
    pub(super) fn range(&self, model: &Model) -> Option<Interval> {
        let counter = self.counter?;
        model.sweep(model.range(counter).shifted(&self.offset()), model.outer_counters(counter))
    }

    /// The position less the counter.
    pub(crate) fn offset(&self) -> Poly {
        &self.position - &self.counter.map_or_else(Poly::default, Poly::counter)
    }
}
