//! The nodes of a schedule tree.

use super::{Contraction, Graph, Lanes, Nest, Owner, Phase, Run, SpaceId, Transfer};
use crate::analysis::{Bounds, Saved};
use crate::ir::{Access, AccessId, Expr, Loop, Stmt, Store, VariableId};
use crate::math::{Poly, Symbol};

/// Each polynomial is in the counters and indices of the trees around it, and in invariants.
pub(crate) enum Tree<'r> {
    // The source's own structure.
    Stmt(&'r Stmt),
    /// Its iterations run in order: all of them, or those that are `within` a tile.
    For {
        stmt: &'r Stmt,
        source: &'r Loop,
        within: Option<Tile>,
        body: Vec<Tree<'r>>,
    },
    If {
        stmt: &'r Stmt,
        condition: &'r Expr,
        /// The first PE decides for all, which is also a barrier. Otherwise each decides alike.
        is_broadcast: bool,
        then: Vec<Tree<'r>>,
        otherwise: Vec<Tree<'r>>,
    },

    // What all PEs go through together.
    Phase(Box<Phase<'r>>),
    /// Phases that take turns on strips of each PE's block of a space.
    Fused {
        space: SpaceId,
        body: Vec<Tree<'r>>,
    },
    Graph(Graph<'r>),
    /// With two accesses that it orders, if it is there for those.
    Barrier(Option<[AccessId; 2]>),
    /// A barrier for the owners of positions that are at most `halo` apart.
    Neighbours {
        cause: [AccessId; 2],
        space: SpaceId,
        halo: i64,
    },
    Transfer(Transfer),

    // Who runs what.
    /// `tile` goes through those parts of the range that `tiling` gives this PE.
    Tiles {
        tile: Tile,
        range: LoopRange,
        tiling: Tiling,
        body: Vec<Tree<'r>>,
    },
    OnOwner(Owner, Vec<Tree<'r>>),
    OnFirst(Vec<Tree<'r>>),
    /// Copies what the last iterations of `tile` will read, and has a barrier before `body`.
    Saving {
        saved: Saved,
        tile: Tile,
        body: Vec<Tree<'r>>,
    },

    /// A loop on vectors. `body` is the same loop in the source's order, for the iterations that are left.
    Lanes {
        lanes: Box<Lanes<'r>>,
        body: Vec<Tree<'r>>,
    },

    // A nest in a new order, and what is found only inside one.
    Nest(Box<Nest<'r>>),
    /// `index` rises through the range. It `is_short` if it seldom has enough iterations for vectors.
    Loop {
        index: Symbol,
        range: LoopRange,
        is_short: bool,
        body: Vec<Tree<'r>>,
    },
    /// It holds if in one of the cases nothing is negative.
    When {
        cases: Vec<Vec<Poly>>,
        then: Vec<Tree<'r>>,
        otherwise: Vec<Tree<'r>>,
    },
    /// Scalar expansion: a buffer with one value of a local for each point of some tiles.
    Expand {
        local: VariableId,
        tiles: Vec<Tile>,
        body: Vec<Tree<'r>>,
    },
    /// A buffer for what `read` gives at each point of some tiles, which `fill` copies there.
    Pack {
        read: AccessId,
        tiles: Vec<Tile>,
        fill: Vec<Tree<'r>>,
        body: Vec<Tree<'r>>,
    },
    Copy {
        read: AccessId,
        counters: Vec<(VariableId, Poly)>,
        slot: Vec<Poly>,
    },
    /// The nest's arrays have traded places so many times.
    Swapped {
        count: Poly,
        body: Vec<Tree<'r>>,
    },
    Run(Run),
    Contraction(Box<Contraction>),

    /// Loops that one PE runs with no word to another, compiled as a function of their own.
    Kernel {
        vectors: Vectors,
        /// The variables that it is given by value and gives back, so that they stay in registers.
        passed: Vec<VariableId>,
        body: Vec<Tree<'r>>,
    },
}

/// The union of some ranges, each from the greatest of its starts to the least of its ends.
#[derive(Clone)]
pub(crate) struct LoopRange {
    pub(crate) starts: Vec<Vec<Poly>>,
    pub(crate) ends: Vec<Vec<Poly>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tile {
    pub(crate) start: Symbol,
    pub(crate) end: Symbol,
}

/// How a range is cut into tiles. A `Block` or an `Owned` tile may be empty.
pub(crate) enum Tiling {
    /// For registers: all tiles but the last have this size.
    Exactly(i64),
    /// For the cache.
    AtMost(i64),
    /// Among the PEs, anew each time. A PE gets its tiles in falling order if it `is_reversed`.
    Divided { distribution: Distribution, is_reversed: bool },
    /// The one tile that is in this PE's block of a space, once `offset` is added to it.
    Owned { space: SpaceId, offset: Poly },

    /// All of the range, unless the phase's own loop is so short that the PEs share this one too.
    Collapsed,
    /// The stages of a pipeline, dealt in turn. Inside is a `Steps` over a part of `columns`,
    /// of which each PE needs `least` to be of use.
    Stages { size: i64, columns: LoopRange, width: i64, least: i64 },
    /// Each waits until all earlier stages have got as far.
    Steps,
    /// Each PE has the same part of every run of `distance` values.
    Periods { distance: Poly, has_barriers: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Distribution {
    Block,
    /// Several chunks for each PE, dealt as 0, 1, 1, 0, so that each gets both long and short rows.
    Cyclic,
    /// Each PE begins on its own block, and then takes chunks from the others'.
    Dynamic,
    /// The chunks take turns with what their updates change.
    Ordered,
    /// The chunks are dealt in turn, and a read of another's row waits for it.
    Doacross,
}

/// The widest vectors that a kernel is compiled for. It is also compiled for each narrower kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vectors {
    Avx2,
    Avx512,
}

/// Elements of one row that an innermost loop writes, and reaches by these very subscripts alone.
pub(crate) struct Window {
    pub(crate) store: Store,
    pub(crate) subscripts: Vec<Poly>,
    /// How far the last subscript moves in each iteration: -1, 0 or 1.
    pub(crate) step: i64,
}

/// A box of elements, or one element's field, that an iteration writes and has to itself.
pub(crate) struct Block<'r> {
    /// All the accesses that reach it.
    pub(crate) accesses: Vec<&'r Access>,
    pub(crate) first: Vec<Poly>,
    pub(crate) shape: Vec<i64>,
}

impl<'r> Tree<'r> {
    /// In the order of the source.
    pub(crate) fn of(stmt: &'r Stmt) -> Self {
        match stmt {
            Stmt::Loop(source) => {
                Self::For { stmt, source, within: None, body: Self::all_of(&source.body) }
            }
            Stmt::If { condition, then, otherwise } => {
                let (then, otherwise) = (Self::all_of(then), Self::all_of(otherwise));
                Self::If { stmt, condition, is_broadcast: false, then, otherwise }
            }
            _ => Self::Stmt(stmt),
        }
    }

    pub(crate) fn all_of(stmts: &'r [Stmt]) -> Vec<Self> {
        stmts.iter().map(Self::of).collect()
    }

    /// `then`, if none of `naturals` is negative.
    pub(crate) fn when(naturals: Vec<Poly>, then: Vec<Self>) -> Vec<Self> {
        Self::when_any(vec![naturals], then)
    }

    pub(crate) fn when_any(cases: Vec<Vec<Poly>>, then: Vec<Self>) -> Vec<Self> {
        if cases.iter().any(Vec::is_empty) {
            return then;
        }
        vec![Self::When { cases, then, otherwise: Vec::new() }]
    }

    /// Puts a new node in its place, which is given it as its body.
    pub(crate) fn wrap(&mut self, around: impl FnOnce(Vec<Self>) -> Self) {
        *self = around(vec![std::mem::replace(self, Self::Barrier(None))]);
    }

    /// For a node of the source's own structure.
    pub(crate) fn stmt(&self) -> Option<&'r Stmt> {
        match *self {
            Self::Stmt(stmt) | Self::For { stmt, .. } | Self::If { stmt, .. } => Some(stmt),
            _ => None,
        }
    }

    /// Whether the PEs surely meet at this very node.
    pub(crate) fn synchronises(&self) -> bool {
        match self {
            Self::Barrier(_) | Self::Graph(_) | Self::Neighbours { .. } => true,
            Self::If { is_broadcast, .. } => *is_broadcast,
            Self::Phase(phase) => phase.combines(),
            _ => false,
        }
    }
}

impl LoopRange {
    pub(crate) fn of(bounds: &Bounds) -> Self {
        let ends = [&bounds.end].into_iter().chain(&bounds.caps).cloned();
        Self { starts: vec![vec![bounds.start.clone()]], ends: vec![ends.collect()] }
    }

    /// None of these is negative, if `first..=last` is a part of the range.
    pub(crate) fn facts(&self, first: &Poly, last: &Poly) -> impl Iterator<Item = Poly> {
        fn common(union: &[Vec<Poly>]) -> impl Iterator<Item = &Poly> {
            union[0].iter().filter(|bound| union.iter().all(|own| own.contains(bound)))
        }
        let above = common(&self.starts).map(move |start| first - start);
        above.chain(common(&self.ends).map(move |end| &(end - last) + -1))
    }
}

impl Tile {
    /// Its first value, and its last.
    pub(crate) fn ends(self) -> [Poly; 2] {
        [self.start.into(), &Poly::from(self.end) + -1]
    }

    pub(crate) fn length(self) -> Poly {
        &Poly::from(self.end) - &self.start.into()
    }

    pub(crate) fn range(self) -> LoopRange {
        LoopRange { starts: vec![vec![self.start.into()]], ends: vec![vec![self.end.into()]] }
    }
}
