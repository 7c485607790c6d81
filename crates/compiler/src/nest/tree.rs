//! A nest in its new order.

use crate::ir::{AccessId, Store, VariableId};
use crate::poly::{Poly, Symbol};

/// Every polynomial is in the indices of the trees around it, and in what the nest does not change.
pub(crate) enum Tree {
    /// `index` rises through the range.
    Loop {
        index: Symbol,
        range: Range,
        windows: Vec<Window>,
        body: Vec<Tree>,
    },
    /// `tile` goes through those parts of the range that `cut` gives this PE. None is empty.
    Tiles {
        tile: Tile,
        range: Range,
        cut: Cut,
        body: Vec<Tree>,
    },
    /// It holds if in one of the cases nothing is negative.
    When {
        cases: Vec<Vec<Poly>>,
        then: Vec<Tree>,
        otherwise: Vec<Tree>,
    },
    /// Room for one value of a local at each point of some tiles.
    Expand {
        local: VariableId,
        tiles: Vec<Tile>,
        body: Vec<Tree>,
    },
    /// Room for what `read` gives at each point of some tiles, which `fill` copies there.
    Pack {
        read: AccessId,
        tiles: Vec<Tile>,
        fill: Vec<Tree>,
        body: Vec<Tree>,
    },
    Copy {
        read: AccessId,
        counters: Vec<(VariableId, Poly)>,
        slot: Vec<Poly>,
    },
    /// The nest's arrays have traded places so many times.
    Swapped {
        count: Poly,
        body: Vec<Tree>,
    },
    OnFirst(Vec<Tree>),
    Barrier([AccessId; 2]),
    Run(Run),
}

/// One instance of a leaf.
pub(crate) struct Run {
    pub(crate) leaf: usize,
    /// The value of each of the leaf's counters.
    pub(crate) counters: Vec<(VariableId, Poly)>,
    /// Where in its room each local that the leaf shares is.
    pub(crate) slots: Vec<(VariableId, Vec<Poly>)>,
    /// The same for each read that has been packed.
    pub(crate) panels: Vec<(AccessId, Vec<Poly>)>,
}

/// The union of some ranges, each from the greatest of its starts to the least of its ends.
#[derive(Clone)]
pub(crate) struct Range {
    pub(crate) starts: Vec<Vec<Poly>>,
    pub(crate) ends: Vec<Vec<Poly>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub(crate) start: Symbol,
    pub(crate) end: Symbol,
}

pub(crate) enum Cut {
    /// For registers: all tiles but the last have this size.
    Exactly(i64),
    /// For the cache.
    AtMost(i64),
    /// One tile for each PE.
    Blocks,
    /// Several for each PE, dealt so that triangular work is even.
    Cyclic,
    /// The stages of a pipeline, dealt in turn. Inside is a `Steps` over a part of `columns`,
    /// of which each PE needs `least` to be of use.
    Stages { size: i64, columns: Range, width: i64, least: i64 },
    /// Each waits until all earlier stages have got as far.
    Steps,
    /// Each PE has the same part of every run of `distance` values.
    Periods { distance: Poly, meets: bool },
}

/// Elements that an innermost loop writes, and reaches by these very subscripts alone.
pub(crate) struct Window {
    pub(crate) store: Store,
    pub(crate) subscripts: Vec<Poly>,
    /// How far the last subscript moves in each iteration: -1, 0 or 1.
    pub(crate) step: i64,
}

impl Tree {
    /// This tree and all below it, outer ones first.
    pub(crate) fn all(&self) -> Vec<&Self> {
        let below: [&[Self]; 2] = match self {
            Self::Loop { body, .. }
            | Self::Tiles { body, .. }
            | Self::Expand { body, .. }
            | Self::Swapped { body, .. }
            | Self::OnFirst(body) => [body, &[]],
            Self::When { then, otherwise, .. } => [then, otherwise],
            Self::Pack { fill, body, .. } => [fill, body],
            Self::Barrier(_) | Self::Copy { .. } | Self::Run(_) => [&[], &[]],
        };
        [self].into_iter().chain(below.into_iter().flatten().flat_map(Self::all)).collect()
    }

    pub(super) fn when(naturals: Vec<Poly>, then: Vec<Self>) -> Vec<Self> {
        Self::when_any(vec![naturals], then)
    }

    pub(super) fn when_any(cases: Vec<Vec<Poly>>, then: Vec<Self>) -> Vec<Self> {
        if cases.iter().any(Vec::is_empty) {
            return then;
        }
        vec![Self::When { cases, then, otherwise: Vec::new() }]
    }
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
        windows.iter().position(|window| {
            let subscripts = subscripts.iter().map(|subscript| self.translate(subscript));
            window.store == store && subscripts.eq(window.subscripts.iter().cloned())
        })
    }
}
