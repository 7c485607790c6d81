//! Takes a loop apart into leaves, or says why its order cannot change.

use super::values::{
    declared, is_harmless, may_lend_state, operands, repeatable_lets, seems_a_number,
    written_classes,
};
use super::{Reasoned, require, runs};
use crate::analysis::{ArrayRef, Bounds, Model, Roles};
use crate::collections::{Map, Set};
use crate::ir::{ArrayId, Loop, Node, Region, Stmt, Store, Usage, VariableId};
use crate::math::Poly;
use crate::schedule::{Leaf, MemoryUse};
use crate::target::Target;

const MOST_LEAVES: usize = 24;
const DEEPEST: usize = 6;
/// With the guard on [`Scop::limits`], this keeps the arithmetic of tiles far from overflow.
const STEEPEST_BOUND: i64 = 4;
const TOO_COMPLEX: &str = "the bounds of one of its loops are too complex";

/// A static control part: a nest whose loops and branches depend on no data, down to its leaves.
pub(crate) struct Scop<'r, 'm> {
    pub(super) region: &'r Region,
    pub(super) model: &'m Model,
    pub(super) root: VariableId,
    pub(super) leaves: Vec<Leaf<'r>>,
    /// Each local that several leaves share, and the counters around its `let`.
    pub(super) locals: Map<VariableId, Vec<VariableId>>,
    /// The variables from outside that it assigns.
    pub(super) assigned: Set<VariableId>,
    /// What trades places at the end of each iteration of the outermost loop.
    pub(crate) swaps: Vec<[ArrayId; 2]>,
    /// Invariants on whose magnitudes those of all the counters depend.
    pub(super) limits: Set<Poly>,
}

impl<'r, 'm> Scop<'r, 'm> {
    pub(super) fn of(
        root: &'r Loop,
        roles: &Roles,
        region: &'r Region,
        model: &'m Model,
    ) -> Reasoned<Self> {
        require(model.bounds.contains_key(&root.counter), "its bounds are not affine")?;
        require(!model.is_unrolled(root.counter), "its loops are too short")?;
        require(root.exits().is_empty(), "a `break` or a `continue` may cut it short")?;
        require(is_regular(root, region, model), TOO_COMPLEX)?;
        // A reference may reach an element at a time that no access shows.
        require(
            !may_lend_state(root, region),
            "a `pure` call may change something through a local",
        )?;
        let mut borrowed = root.nodes().flat_map(Node::borrowed_arrays);
        require(
            !borrowed.any(|array| region[array].is_written),
            "it takes a reference into an array that is written",
        )?;
        let (stmts, swaps) =
            without_swaps(&root.body).ok_or("it swaps arrays before its body ends")?;
        let (leaves, locals, limits) = Default::default();
        let assigned = root.assigned();
        let mut scop =
            Self { region, model, root: root.counter, leaves, locals, assigned, swaps, limits };
        let repeatable = repeatable_lets(root, region);
        scop.gather(root, stmts, &[], &repeatable)?;
        scop.connect(root, &repeatable)?;
        scop.order_variables(root, roles)?;
        scop.limit_outer_counters().ok_or(TOO_COMPLEX)?;
        Ok(scop)
    }

    /// Notes which leaves use each variable from outside that is assigned, and is no reduction.
    fn order_variables(&mut self, root: &Loop, roles: &Roles) -> Reasoned<()> {
        let region = self.region;
        for &id in &self.assigned {
            if roles.get(&id).is_some_and(|role| role.may_be_reordered()) {
                continue;
            }
            let mut users = 0;
            for leaf in &mut self.leaves {
                if leaf.nodes().any(|node| node.mentions(id) > 0) {
                    let assigns = leaf.nodes().any(|node| node.assigned().contains(&id));
                    leaf.ordered.push((id, if assigns { Usage::Update } else { Usage::Read }));
                    users += 1;
                }
            }
            // rustc might not see that a value which one leaf moves is back in time for another.
            let is_number = region[id].number.is_some() || region[id].is_outer() && users == 1;
            require(
                is_number
                    && !region.variables_without_value().contains(&id)
                    && !root.nodes().any(|node| node.changes_in_place(id)),
                "it assigns a variable from outside that is not plainly a number",
            )?;
        }
        Ok(())
    }

    /// Only those that a tree may name, so that a loop to `usize::MAX` can be around the nest.
    fn limit_outer_counters(&mut self) -> Option<()> {
        let model = self.model;
        let subscripts = self
            .leaves
            .iter()
            .flat_map(|leaf| &leaf.uses)
            .flat_map(|used| used.subscripts.iter().flatten().cloned());
        let mut named: Vec<_> =
            self.leaves.iter().flat_map(|leaf| self.domain(leaf)).chain(subscripts).collect();
        for &outer in model.outer_counters(self.root).iter().rev() {
            if named.iter().any(|poly| poly.has_counter(outer)) {
                self.limits.extend(limits_of(&model.bounds[&outer])?);
                named.extend(model.limits(outer));
            }
        }
        Some(())
    }

    fn gather(
        &mut self,
        inner: &Loop,
        stmts: &'r [Stmt],
        outer: &[VariableId],
        repeatable: &Map<VariableId, &'r Stmt>,
    ) -> Reasoned<()> {
        let (region, model) = (self.region, self.model);
        self.limits.extend(limits_of(&model.bounds[&inner.counter]).ok_or(TOO_COMPLEX)?);
        let counters = [outer, &[inner.counter]].concat();
        let opens = |stmt: &Stmt| {
            counters.len() < DEEPEST
                && matches!(stmt, Stmt::Loop(nested) if is_regular(nested, region, model) && is_worth_moving(nested, &counters, region, model))
        };
        let runs = match stmts.iter().any(opens) {
            true => stmts.chunk_by(|one, other| !opens(one) && !opens(other)).collect(),
            false => runs::separable(inner.counter, stmts, model, repeatable),
        };
        for stmts in runs {
            match stmts {
                [stmt @ Stmt::Loop(nested)] if opens(stmt) => {
                    self.gather(nested, &nested.body, &counters, repeatable)?
                }
                _ => self.leaves.push(Leaf {
                    repeated: Vec::new(),
                    stmts,
                    counters: counters.clone(),
                    locals: Vec::new(),
                    ordered: Vec::new(),
                    uses: Vec::new(),
                    is_triangular: counters
                        .iter()
                        .flat_map(|&id| {
                            model
                                .limits(id)
                                .into_iter()
                                .map(move |limit| limit.substitute(id, &0.into()))
                        })
                        .any(|bound| bound.has_any(&counters)),
                    is_scalar: stmts.iter().map(Node::Stmt).any(|node| {
                        node.loops().iter().any(|inner| !model.is_unrolled(inner.counter))
                            || node.assigned().iter().any(|id| self.assigned.contains(id))
                    }),
                }),
            }
        }
        require(self.leaves.len() <= MOST_LEAVES, "it has more than 24 groups of statements")
    }

    /// Finds out how each leaf gets the locals of the others.
    fn connect(&mut self, root: &Loop, repeatable: &Map<VariableId, &'r Stmt>) -> Reasoned<()> {
        let lets: Vec<_> = (self.leaves.iter().enumerate())
            .flat_map(|(home, leaf)| declared(leaf.stmts).map(move |id| (id, home)))
            .collect();
        // A `let` mentions only earlier ones.
        for &(id, home) in lets.iter().rev() {
            let users = (home + 1..self.leaves.len())
                .filter(|&user| self.leaves[user].nodes().any(|node| node.mentions(id) > 0));
            for user in Vec::from_iter(users) {
                if let Some(&stmt) = repeatable.get(&id) {
                    self.leaves[user].repeated.insert(0, stmt);
                    continue;
                }
                if self.locals.insert(id, self.leaves[home].counters.clone()).is_none() {
                    require(
                        seems_a_number(id, root, self.region),
                        "a local that passes between its loops is not plainly a number",
                    )?;
                    self.leaves[home].locals.push((id, Usage::Write));
                }
                let leaf = &mut self.leaves[user];
                let assigns = leaf.nodes().any(|node| node.assigned().contains(&id));
                leaf.locals.push((id, if assigns { Usage::Update } else { Usage::Read }));
            }
        }
        // One that only names values is kept for its panics.
        let model = self.model;
        self.leaves.retain(|leaf| {
            !leaf.locals.is_empty() || leaf.stmts.iter().any(|stmt| !is_harmless(stmt, model))
        });
        let region = self.region;
        let written = written_classes(root, region);
        for leaf in &mut self.leaves {
            let operands = operands(leaf.stmts);
            let elements = leaf.nodes().flat_map(Node::accesses).map(|id| {
                let reference = &model.accesses[&id];
                let (store, subscripts) =
                    (Store::Array(reference.array), reference.subscripts.clone());
                let can_be_copied = operands.contains(&id)
                    && !region.has_pure_operators
                    && !written.contains(&reference.class)
                    && subscripts.iter().all(Option::is_some)
                    && leaf.is_sure(reference, model);
                MemoryUse {
                    store,
                    access: Some(id),
                    subscripts,
                    is_write: reference.is_write(),
                    can_be_copied,
                }
            });
            let locals = leaf.locals.iter().map(|&(id, usage)| MemoryUse {
                store: Store::Local(id),
                access: None,
                subscripts: self.locals[&id].iter().map(|&id| Some(Poly::counter(id))).collect(),
                is_write: usage != Usage::Read,
                can_be_copied: false,
            });
            leaf.uses = elements.chain(locals).collect();
        }
        require(self.leaves.iter().any(|leaf| !leaf.is_idle()), "it changes nothing")
    }

    /// A counter, negated if its loop runs downwards.
    pub(super) fn rising(&self, counter: VariableId) -> Poly {
        self.oriented(counter, &Poly::counter(counter))
    }

    pub(super) fn oriented(&self, counter: VariableId, value: &Poly) -> Poly {
        if self.model.bounds[&counter].is_reversed { -value } else { value.clone() }
    }

    /// None of these is negative, just when the loops reach a leaf.
    pub(super) fn domain(&self, leaf: &Leaf<'_>) -> Vec<Poly> {
        leaf.counters.iter().flat_map(|&counter| self.model.limits(counter)).collect()
    }
}

fn is_regular(inner: &Loop, region: &Region, model: &Model) -> bool {
    let is_run = |node| matches!(node, Node::Stmt(stmt) if !is_harmless(stmt, model));
    let is_plain = |bound| Node::Expr(bound).is_inert(region) && !Node::Expr(bound).any(is_run);
    model.bounds.get(&inner.counter).is_some_and(|bounds| {
        limits_of(bounds).is_some() && inner.header().all(is_plain) && inner.exits().is_empty()
    })
}

/// A loop that the optimiser unrolls is best left whole, unless it is not very short, and reads an
/// input that one long loop around it goes along and another uses again.
fn is_worth_moving(inner: &Loop, outer: &[VariableId], region: &Region, model: &Model) -> bool {
    let is_long =
        |id: &VariableId| model.trips(*id).is_none_or(|own| own > Target::MOST_UNROLLED_TRIPS);
    let long = || outer.iter().copied().filter(is_long);
    let is_reused = |read: &ArrayRef| {
        !region[read.array].is_written
            && read.moves_with(inner.counter)
            && long().any(|id| read.moves_with(id))
            && long().any(|id| !read.moves_with(id))
    };
    !model.is_unrolled(inner.counter)
        || model.trips(inner.counter) >= Some(Target::FEWEST_TRIPS)
            && inner.accesses().iter().any(|id| is_reused(&model.accesses[id]))
}

/// The invariant part of each bound, if the rest is a small multiple of outer counters.
fn limits_of(bounds: &Bounds) -> Option<Vec<Poly>> {
    let limit = |bound: &Poly| {
        bounds.domain.counters.iter().try_fold(bound.clone(), |rest, &counter| {
            let slope = rest.coefficient(counter).as_constant()?;
            (slope.abs() <= STEEPEST_BOUND).then(|| rest.substitute(counter, &0.into()))
        })
    };
    [&bounds.start, &bounds.end].into_iter().chain(&bounds.caps).map(limit).collect()
}

/// Swaps are taken only at the end, since the number of the iteration then says it all. They are in the source's order.
fn without_swaps(mut stmts: &[Stmt]) -> Option<(&[Stmt], Vec<[ArrayId; 2]>)> {
    let mut swaps = Vec::new();
    while let [rest @ .., Stmt::Swap(pair)] = stmts {
        swaps.insert(0, *pair);
        stmts = rest;
    }
    (!stmts.iter().any(|stmt| Node::Stmt(stmt).swaps())).then_some((stmts, swaps))
}
