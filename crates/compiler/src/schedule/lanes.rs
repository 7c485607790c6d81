//! A loop whose iterations go through an inner loop together, one in each lane of a vector.

use super::Tile;
use crate::ir::{Access, AccessId, Loop, Stmt, VariableId};
use crate::math::Poly;

pub(crate) struct Lanes<'r> {
    pub(crate) outer: &'r Loop,
    pub(crate) inner: &'r Loop,
    /// The statements before the inner loop, and those after it.
    pub(crate) around: [&'r [Stmt]; 2],
    /// The outer iterations that come to this node, unless all do.
    pub(crate) within: Option<Tile>,
    pub(crate) tiles: LaneTiles,
    pub(crate) locals: Vec<HeldLocal>,
    pub(crate) elements: Vec<HeldElement<'r>>,
    pub(crate) uses: Vec<HeldUse>,
}

#[derive(Clone, Copy)]
pub(crate) struct LaneTiles {
    /// The outer iterations that are in the lanes.
    pub(crate) outer: Tile,
    /// All the inner iterations.
    pub(crate) inner: Tile,
    /// The outer iterations that are left for the source's order.
    pub(crate) rest: Tile,
}

/// How a copy is kept while the inner loop runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keeping {
    /// Each lane changes its own.
    State,
    /// Each lane reads its own.
    Operand,
    /// It is loaded in each inner iteration, for all lanes.
    Shared,
}

/// A local that is declared before the inner loop, and used in it or after it.
pub(crate) struct HeldLocal {
    pub(crate) id: VariableId,
    pub(crate) keeping: Keeping,
    /// The statement after which it has its value.
    pub(crate) settled: usize,
}

/// An element, or a field of one, for which a copy stands.
pub(crate) struct HeldElement<'r> {
    /// One of those that use it.
    pub(crate) access: &'r Access,
    pub(crate) subscripts: Vec<Poly>,
    pub(crate) keeping: Keeping,
    /// It may be used just if in one of these cases nothing is negative. Otherwise it may not exist.
    pub(crate) used: Vec<Vec<Poly>>,
    /// The same for writing it.
    pub(crate) written: Vec<Vec<Poly>>,
}

/// The copies that one access reaches, as the unrolled loops around it go round.
pub(crate) struct HeldUse {
    pub(crate) access: AccessId,
    pub(crate) elements: Vec<usize>,
    /// The place in that list.
    pub(crate) position: Poly,
}
