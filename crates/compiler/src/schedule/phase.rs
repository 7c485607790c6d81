//! A phase is one statement with no synchronisation between its ends, as other phases see it.

use super::{Distribution, Load, Message, Nest, Partition, Section, SpaceId, Tree};
use crate::analysis::{
    ArrayRef, Doacross, Inspector, Model, Ordered, Private, Role, Roles, RowStarts, Saved, cost,
    scalars,
};
use crate::collections::Map;
use crate::ir::{ArrayId, Loop, Node, Region, Stmt, VariableId};
use crate::math::Poly;

pub(crate) struct Phase<'r> {
    pub(crate) stmt: &'r Stmt,
    pub(crate) placement: Placement,
    /// How the PEs run the statement.
    pub(crate) body: Vec<Tree<'r>>,
    /// Empty unless it is `Aligned`, `Partitioned` or a `Relay`.
    pub(crate) partitions: Vec<Partition<'r>>,
    /// By class: the owners of what it writes, where the partitions agree with any.
    pub(crate) layouts: Map<ArrayId, Section>,
    pub(crate) load: Load,
    /// What each PE of a `Relay` is sent by those before it.
    pub(crate) relay: Vec<Message>,
    /// The transfer before it is still under way.
    pub(crate) awaits_halos: bool,
    /// On a grid, the arrays of which one position reads several planes, each with their number.
    pub(crate) reused_planes: Vec<(ArrayId, i64)>,
    /// What becomes of each variable that it changes, unless it runs everywhere.
    pub(crate) scalars: Roles,
    /// The PE with the last iteration uses these arrays, and each other PE one of its own.
    pub(crate) scratch: Vec<ArrayId>,
    /// For those of them, and of the local arrays that it changes, that are not proved to be scratch.
    pub(crate) inspector: Option<Inspector<'r>>,
    /// The reads that must be made before any PE begins.
    pub(crate) saved: Option<Saved>,
    /// The arrays that must be tested before the region, since they mark the rows that it writes.
    pub(crate) row_starts: Vec<RowStarts>,
    /// For a loop whose distribution is `Ordered`, and for one whose is `Doacross`.
    pub(crate) ordered: Option<Ordered<'r>>,
    pub(crate) doacross: Option<Doacross>,
    /// A loop inside the divided one, which is divided too if that has fewer iterations than there are PEs.
    pub(crate) collapsed: Option<&'r Loop>,
}

/// Which PEs run a phase.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// All, each for its own locals, and for its own copies of the arrays if it has any.
    Everywhere,
    First,
    /// The phase is a loop, whose iterations are dealt out anew each time that it runs.
    Divided(Distribution),
    /// The phase is a loop, and each iteration goes to the owner of its position in the one partition.
    Aligned,
    /// The same, but each PE waits for the results of those that have earlier iterations.
    Relay,
    /// Every PE goes through the phase, and runs those of its parts that it owns.
    Partitioned,
    /// The phase is a nest that the PEs run together.
    Team,
    /// The one that the runtime gives its task to.
    Task,
}

impl<'r> From<Phase<'r>> for Tree<'r> {
    fn from(phase: Phase<'r>) -> Self {
        Self::Phase(Box::new(phase))
    }
}

impl<'r> Phase<'r> {
    pub(crate) fn new(stmt: &'r Stmt, placement: Placement, scalars: Roles) -> Self {
        let (partitions, layouts, load, relay, scratch, inspector, saved) = Default::default();
        let (row_starts, ordered, doacross, collapsed) = Default::default();
        let body = vec![Tree::of(stmt)];
        Self {
            stmt,
            placement,
            body,
            partitions,
            layouts,
            load,
            relay,
            awaits_halos: false,
            reused_planes: Vec::new(),
            scalars,
            scratch,
            inspector,
            saved,
            row_starts,
            ordered,
            doacross,
            collapsed,
        }
    }

    /// For a statement that the PEs do not share.
    pub(crate) fn sequential(stmt: &'r Stmt, region: &Region) -> Self {
        match Node::Stmt(stmt).writes_array() {
            true => Self::new(stmt, Placement::First, scalars::on_first_pe(stmt, region)),
            false => Self::new(stmt, Placement::Everywhere, Roles::new()),
        }
    }

    /// Gives a divided loop its work arrays.
    pub(crate) fn with_private(self, private: Private, region: &'r Region) -> Self {
        let scratch = private.arrays(region);
        let inspector = self.divided().and_then(|inner| private.inspector(inner, region));
        Self { scratch, inspector, ..self }
    }

    /// The loop whose iterations the PEs share.
    pub(crate) fn divided(&self) -> Option<&'r Loop> {
        let Stmt::Loop(inner) = self.stmt else { return None };
        matches!(self.placement, Placement::Divided(_) | Placement::Aligned | Placement::Relay)
            .then_some(inner)
    }

    /// The space of a loop that is divided at its top.
    pub(crate) fn space(&self) -> Option<SpaceId> {
        self.divided().and(self.partitions.first()).map(|partition| partition.space)
    }

    /// Whether more PEs make it shorter.
    pub(crate) fn is_shared(&self) -> bool {
        self.divided().is_some()
            || self.placement == Placement::Team
            || self.partitions.iter().any(|own| own.counters().next().is_some())
    }

    /// The nest that the PEs run together.
    pub(crate) fn team(&self) -> Option<&Nest<'r>> {
        match &self.body[..] {
            [Tree::Nest(nest)] if self.placement == Placement::Team => Some(nest),
            _ => None,
        }
    }

    pub(crate) fn is_divided_at_its_top_by(&self, partitions: &[Partition<'_>]) -> bool {
        let is_top = |partition: &Partition<'_>| {
            partition.part_at(self.stmt).is_some_and(|part| part.counter.is_some())
        };
        self.divided().is_some() && matches!(partitions, [partition] if is_top(partition))
    }

    /// The counter in the last iteration of a divided loop, if that is always the same.
    pub(crate) fn last_iteration(&self, model: &Model) -> Option<Poly> {
        let bounds = &model.bounds[&self.divided()?.counter];
        let last = if bounds.is_reversed { bounds.start.clone() } else { &bounds.end + -1 };
        (last.is_invariant() && bounds.caps.is_empty()).then_some(last)
    }

    /// Of its deepest loop.
    pub(crate) fn depth(&self) -> usize {
        depth(self.stmt)
    }

    pub(crate) fn regroups(&self) -> bool {
        self.scalars.values().any(|role| matches!(role, Role::Regrouped { .. }))
    }

    /// Whether the PEs run their shares one after the other.
    pub(crate) fn takes_turns(&self) -> bool {
        self.scalars.values().any(|role| *role == Role::InTurn)
    }

    /// Whether its bits may differ from the original's.
    pub(crate) fn may_round_differently(&self) -> bool {
        self.regroups() || self.ordered.as_ref().is_some_and(|own| own.may_regroup)
    }

    /// Whether the runtime takes the PEs through it, and makes them wait for each other on the way.
    pub(crate) fn is_dependent(&self) -> bool {
        self.ordered.is_some() || self.doacross.is_some()
    }

    /// Whether such a phase needs a part of it to run just as it is written.
    pub(crate) fn pins(&self, node: Node<'_>) -> bool {
        self.ordered.as_ref().is_some_and(|own| own.state.is_in(node))
            || self
                .doacross
                .as_ref()
                .is_some_and(|own| node.accesses().iter().any(|id| own.reads.contains(id)))
    }

    /// The regrouped sums that one of its loops can keep in lanes, and whether each is a product.
    pub(crate) fn sums_in_lanes(&self, inner: &Loop, model: &Model) -> Vec<(VariableId, bool)> {
        if !self.regroups()
            || !inner.is_innermost()
            || model.is_unrolled(inner.counter)
            || !inner.exits().is_empty()
        {
            return Vec::new();
        }
        let sum = |id: VariableId| match self.scalars.get(&id)? {
            Role::Regrouped { is_product } => Some((id, *is_product)),
            _ => None,
        };
        let sums = inner.assigned().into_iter().filter_map(sum);
        sums.filter(|_| cost::streams(inner, model)).collect()
    }

    /// The fewest iterations in a chunk of its regrouped sums, which hides the cost of joining them.
    pub(crate) fn least_chunk(&self, model: &Model) -> Option<u64> {
        /// In cycles. Loops share owners only if their chunks agree, so there are few sizes.
        const CHEAP: f64 = 16.0;
        let inner = self.divided().filter(|_| self.regroups())?;
        let is_cheap = !self.sums_in_lanes(inner, model).is_empty()
            && cost::weighted(&inner.body, model, &cost::cycles) <= CHEAP;
        Some(if is_cheap {
            2048
        } else if inner.is_innermost() {
            128
        } else {
            16
        })
    }

    /// Those of the arrays that are not its scratch.
    pub(crate) fn references<'m>(&self, model: &'m Model) -> Vec<&'m ArrayRef> {
        let references = model.references(Node::Stmt(self.stmt));
        references.filter(|reference| !self.scratch.contains(&reference.array)).collect()
    }

    /// The written arrays into which it may store references in other arrays. No access shows
    /// when those are used.
    pub(crate) fn escapes(&self, region: &Region) -> impl Iterator<Item = ArrayId> {
        let node = Node::Stmt(self.stmt);
        let holders: Vec<_> = node.holders().into_iter().map(|array| region[array].class).collect();
        node.borrowed_arrays().into_iter().filter(move |&array| {
            region[array].is_written && holders.iter().any(|&class| class != region[array].class)
        })
    }

    /// Whether it ends with a barrier, at which the PEs may exchange scalars.
    pub(crate) fn combines(&self) -> bool {
        self.is_dependent() || self.scalars.values().any(|role| role.is_combined())
    }
}

fn depth(stmt: &Stmt) -> usize {
    let deepest = |stmts: &[Stmt]| stmts.iter().map(depth).max().unwrap_or(0);
    match stmt {
        Stmt::Loop(inner) => 1 + deepest(&inner.body),
        Stmt::If { then, otherwise, .. } => deepest(then).max(deepest(otherwise)),
        _ => 0,
    }
}
