//! What every PE goes through, and who runs each statement on the way.

use std::collections::BTreeMap;

use super::{Cut, Graph, Piece, Role, Saved, Section, SpaceId, Transfer, scalars};
use crate::inspector::Inspector;
use crate::ir::{AccessId, ArrayId, Expr, Loop, Node, Region, Stmt, VariableId};
use crate::model::{Model, Touch};
use crate::poly::Poly;

pub(crate) enum Step<'r> {
    /// A loop whose every iteration every PE goes through.
    Repeat(&'r Loop, Vec<Step<'r>>),
    Branch {
        condition: &'r Expr,
        /// The first PE decides for all, which is also a barrier. Otherwise each decides alike.
        is_agreed: bool,
        then: Vec<Step<'r>>,
        otherwise: Vec<Step<'r>>,
    },
    Break(VariableId),
    Phase(Phase<'r>),
    Graph(Graph<'r>),
    /// With two accesses that it orders.
    Barrier([AccessId; 2]),
    Transfer(Transfer),
    /// A barrier for the owners of positions that are at most `halo` apart.
    Neighbours {
        cause: [AccessId; 2],
        space: SpaceId,
        halo: i64,
    },
}

/// A statement whose accesses the steps around it can take as a whole.
pub(crate) struct Phase<'r> {
    pub(crate) stmt: &'r Stmt,
    pub(crate) placement: Placement,
    /// Empty unless it is `Aligned`, a `Relay` or has `Cuts`.
    pub(crate) cuts: Vec<Cut<'r>>,
    /// By class: the owners of what it writes, where the cuts agree with any.
    pub(crate) layouts: BTreeMap<ArrayId, Section>,
    /// What each PE of a `Relay` gets from those before it.
    pub(crate) relay: Vec<Piece>,
    /// What becomes of each variable that it changes, unless it runs everywhere.
    pub(crate) scalars: BTreeMap<VariableId, Role>,
    /// The PE with the last iteration uses these arrays, and each other PE one of its own.
    pub(crate) scratch: Vec<ArrayId>,
    /// For those of them, and of the local arrays that it changes, that are not proved to be scratch.
    pub(crate) inspector: Option<Inspector<'r>>,
    pub(crate) saved: Option<Saved>,
    /// It takes turns with the phase before it, a strip of their space at a time.
    pub(crate) is_fused: bool,
}

/// Which PEs run a phase.
#[derive(PartialEq, Eq)]
pub(crate) enum Placement {
    /// All, each for its own locals, and for its own copies of the arrays if it has any.
    Everywhere,
    First,
    /// The phase is a loop, and each iteration goes to the owner of its position in the one cut.
    Aligned,
    /// The same, but each PE waits for the results of those that have earlier iterations.
    Relay,
    /// Every PE goes through the phase, and runs those of its parts that it owns.
    Cuts,
    /// The phase is a loop, which is cut into blocks anew each time that it runs.
    Blocks,
    /// The same, but the cuts are at places that do not depend on the number of PEs. A PE that has
    /// its own copies runs every chunk.
    Chunks,
    /// The same, but each PE gets several pieces.
    Cyclic,
    /// The same, but each piece goes to the PE that asks first.
    SelfScheduled,
    /// The phase is a nest that the PEs run together.
    Team,
    /// The one that the runtime gives its task to.
    Task,
}

impl<'r> Phase<'r> {
    pub(super) fn new(
        stmt: &'r Stmt,
        placement: Placement,
        scalars: BTreeMap<VariableId, Role>,
    ) -> Self {
        Self {
            stmt,
            placement,
            cuts: Vec::new(),
            layouts: BTreeMap::new(),
            relay: Vec::new(),
            scalars,
            scratch: Vec::new(),
            inspector: None,
            saved: None,
            is_fused: false,
        }
    }

    /// For a statement that the PEs do not share.
    pub(super) fn sequential(stmt: &'r Stmt, region: &Region) -> Self {
        match Node::Stmt(stmt).writes_array() {
            true => Self::new(stmt, Placement::First, scalars::on_first_pe(stmt, region)),
            false => Self::new(stmt, Placement::Everywhere, BTreeMap::new()),
        }
    }

    /// The space of a loop that is divided at its top, and what its counter adds to be a position.
    pub(crate) fn alignment(&self) -> Option<(SpaceId, Poly)> {
        let cut = self.cuts.first().filter(|_| self.placement != Placement::Cuts)?;
        Some((cut.space, cut.parts[0].offset()))
    }

    pub(super) fn is_divided_at_its_top_by(&self, cuts: &[Cut<'_>]) -> bool {
        let is_top =
            |cut: &Cut<'_>| cut.part_at(self.stmt).is_some_and(|part| part.counter.is_some());
        self.divided().is_some() && matches!(cuts, [cut] if is_top(cut))
    }

    /// The counter in the last iteration of a divided loop, if that is always the same.
    pub(super) fn last_iteration(&self, model: &Model) -> Option<Poly> {
        let bounds = &model.bounds[&self.divided()?.counter];
        let last = if bounds.is_reversed { bounds.start.clone() } else { &bounds.end + -1 };
        (last.is_invariant() && bounds.caps.is_empty()).then_some(last)
    }

    /// Whether more PEs make it shorter.
    pub(crate) fn is_shared(&self) -> bool {
        self.divided().is_some()
            || self.placement == Placement::Team
            || self.cuts.iter().any(|cut| cut.counters().next().is_some())
    }

    pub(crate) fn regroups(&self) -> bool {
        self.scalars.values().any(|role| matches!(role, Role::Regrouped { .. }))
    }

    /// The fewest iterations in a chunk of a regrouped sum.
    pub(crate) fn least_chunk(inner: &Loop) -> u64 {
        if inner.is_innermost() { 128 } else { 16 }
    }

    /// Those of the arrays that are not its scratch.
    pub(super) fn touches<'m>(&self, model: &'m Model) -> Vec<&'m Touch> {
        let touches = Node::Stmt(self.stmt).accesses().into_iter().map(|id| &model.accesses[&id]);
        touches.filter(|touch| !self.scratch.contains(&touch.array)).collect()
    }

    /// The loop whose iterations the PEs share.
    pub(crate) fn divided(&self) -> Option<&'r Loop> {
        match (self.stmt, &self.placement) {
            (
                Stmt::Loop(inner),
                Placement::Aligned
                | Placement::Relay
                | Placement::Blocks
                | Placement::Chunks
                | Placement::Cyclic
                | Placement::SelfScheduled,
            ) => Some(inner),
            _ => None,
        }
    }

    /// The written arrays into which it may store references in other arrays. No access shows
    /// when those are used.
    pub(super) fn leaks(&self, region: &Region) -> impl Iterator<Item = ArrayId> {
        let node = Node::Stmt(self.stmt);
        let holders: Vec<_> = node.holders().into_iter().map(|array| region[array].class).collect();
        node.borrowed_arrays().into_iter().filter(move |&array| {
            region[array].is_written && holders.iter().any(|&class| class != region[array].class)
        })
    }

    /// Whether it ends with an exchange of scalars, which is also a barrier.
    pub(crate) fn combines(&self) -> bool {
        self.scalars.values().any(|role| role.is_combined())
    }
}

impl<'r> Step<'r> {
    /// This step and all below it, outer ones first.
    pub(crate) fn all(&self) -> Vec<&Self> {
        let below: [&[Self]; 2] = match self {
            Self::Repeat(_, body) => [body, &[]],
            Self::Branch { then, otherwise, .. } => [then, otherwise],
            Self::Graph(graph) => [&graph.steps, &[]],
            _ => [&[], &[]],
        };
        [self].into_iter().chain(below.into_iter().flatten().flat_map(Self::all)).collect()
    }

    pub(crate) fn phases(&self) -> Vec<&Phase<'r>> {
        self.all()
            .into_iter()
            .filter_map(|step| if let Self::Phase(phase) = step { Some(phase) } else { None })
            .collect()
    }

    pub(crate) fn graphs(&self) -> Vec<&Graph<'r>> {
        self.all()
            .into_iter()
            .filter_map(|step| if let Self::Graph(graph) = step { Some(graph) } else { None })
            .collect()
    }

    /// Without those of graphs, whose places are settled.
    pub(super) fn phases_mut(&mut self) -> Vec<&mut Phase<'r>> {
        match self {
            Self::Repeat(_, body) => body.iter_mut().flat_map(Self::phases_mut).collect(),
            Self::Branch { then, otherwise, .. } => {
                then.iter_mut().chain(otherwise).flat_map(Self::phases_mut).collect()
            }
            Self::Phase(phase) => vec![phase],
            _ => Vec::new(),
        }
    }

    /// Whether the PEs surely meet in it.
    pub(crate) fn synchronises(&self) -> bool {
        match self {
            Self::Barrier(_)
            | Self::Graph(_)
            | Self::Neighbours { .. }
            | Self::Branch { is_agreed: true, .. } => true,
            Self::Phase(phase) => phase.combines(),
            _ => false,
        }
    }
}
