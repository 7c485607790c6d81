//! Takes a loop apart into leaves: the runs of statements that restructuring keeps whole.

use std::collections::{BTreeMap, BTreeSet};

use super::runs;
use super::values::{
    declared, is_harmless, may_lend_state, operands, repeatable_lets, seems_a_number,
    written_classes,
};
use crate::ir::{AccessId, ArrayId, Loop, Node, Region, Stmt, Store, Usage, VariableId};
use crate::model::{Bounds, Model, Touch, step_along_row};
use crate::poly::{Poly, Symbol};

const MOST_LEAVES: usize = 24;
const DEEPEST: usize = 6;
/// With the guard on [`Body::limits`], this keeps the arithmetic of tiles far from overflow.
const STEEPEST_BOUND: i64 = 4;

pub(crate) struct Leaf<'r> {
    /// `let`s of other leaves, which this one evaluates again.
    pub(crate) repeated: Vec<&'r Stmt>,
    pub(crate) stmts: &'r [Stmt],
    /// Of the nest's loops around it, outermost first.
    pub(crate) counters: Vec<VariableId>,
    /// The locals that it shares with other leaves. It declares those that it only writes.
    pub(crate) locals: Vec<(VariableId, Usage)>,
    pub(super) uses: Vec<Use>,
    /// Whether a bound of one of its loops depends on another of them.
    pub(super) is_triangular: bool,
    /// Whether it holds a loop that is not unrolled, or updates a reduction.
    pub(super) is_scalar: bool,
}

/// An access, or the use of a shared local, whose subscripts are the counters around its `let`.
pub(super) struct Use {
    pub(super) store: Store,
    pub(super) access: Option<AccessId>,
    pub(super) subscripts: Vec<Option<Poly>>,
    pub(super) is_write: bool,
    /// It always reads a number, and one that the nest does not change.
    pub(super) can_be_copied: bool,
}

pub(super) struct Body<'r, 'm> {
    pub(super) region: &'r Region,
    pub(super) model: &'m Model,
    pub(super) root: VariableId,
    pub(super) leaves: Vec<Leaf<'r>>,
    /// Each local that several leaves share, and the counters around its `let`.
    pub(super) locals: BTreeMap<VariableId, Vec<VariableId>>,
    /// The variables from outside that it assigns.
    pub(super) reductions: BTreeSet<VariableId>,
    /// What trades places at the end of each iteration of the outermost loop.
    pub(super) swaps: Vec<[ArrayId; 2]>,
    /// Invariants on whose magnitudes those of all the counters depend.
    pub(super) limits: BTreeSet<Poly>,
}

impl<'r, 'm> Body<'r, 'm> {
    /// Each variable from outside that `root` assigns must be a reduction that any order suits.
    pub(super) fn of(root: &'r Loop, region: &'r Region, model: &'m Model) -> Option<Self> {
        let written = |&array: &ArrayId| region[array].is_written;
        // A reference may reach an element at a time that no access shows.
        if !is_regular(root, region, model)
            || may_lend_state(root, region)
            || root.nodes().flat_map(Node::borrowed_arrays).any(|array| written(&array))
        {
            return None;
        }
        let (stmts, swaps) = without_swaps(&root.body, region)?;
        let (leaves, locals, limits) = Default::default();
        let mut body = Self {
            region,
            model,
            root: root.counter,
            leaves,
            locals,
            reductions: root.assigned(),
            swaps,
            limits,
        };
        let repeatable = repeatable_lets(root, region);
        body.gather(root, stmts, &[], &repeatable)?;
        body.connect(root, &repeatable)?;
        body.limit_outer_counters()?;
        Some(body)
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
        repeatable: &BTreeMap<VariableId, &'r Stmt>,
    ) -> Option<()> {
        let (region, model) = (self.region, self.model);
        self.limits.extend(limits_of(&model.bounds[&inner.counter])?);
        let counters = [outer, &[inner.counter]].concat();
        let opens = |stmt: &Stmt| {
            counters.len() < DEEPEST
                && matches!(stmt, Stmt::Loop(nested) if is_regular(nested, region, model))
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
                    uses: Vec::new(),
                    is_triangular: counters
                        .iter()
                        .flat_map(|&id| {
                            model
                                .limits(id)
                                .into_iter()
                                .map(move |limit| limit.substitute(id, &0.into()))
                        })
                        .any(|bound| has_any(&bound, &counters)),
                    is_scalar: stmts.iter().map(Node::Stmt).any(|node| {
                        node.loops().iter().any(|inner| !model.is_unrolled(inner.counter))
                            || node.assigned().iter().any(|id| self.reductions.contains(id))
                    }),
                }),
            }
        }
        (self.leaves.len() <= MOST_LEAVES).then_some(())
    }

    /// Finds out how each leaf gets the locals of the others.
    fn connect(&mut self, root: &Loop, repeatable: &BTreeMap<VariableId, &'r Stmt>) -> Option<()> {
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
                    seems_a_number(id, root, self.region).then_some(())?;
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
                let touch = &model.accesses[&id];
                let (store, subscripts) = (Store::Array(touch.array), touch.subscripts.clone());
                let can_be_copied = operands.contains(&id)
                    && !region.has_pure_operators
                    && !written.contains(&touch.class)
                    && subscripts.iter().all(Option::is_some)
                    && leaf.is_sure(touch, model);
                Use {
                    store,
                    access: Some(id),
                    subscripts,
                    is_write: touch.is_write(),
                    can_be_copied,
                }
            });
            let locals = leaf.locals.iter().map(|&(id, usage)| Use {
                store: Store::Local(id),
                access: None,
                subscripts: self.locals[&id].iter().map(|&id| Some(Poly::counter(id))).collect(),
                is_write: usage != Usage::Read,
                can_be_copied: false,
            });
            leaf.uses = elements.chain(locals).collect();
        }
        self.leaves.iter().any(|leaf| !leaf.is_idle()).then_some(())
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

impl<'r> Leaf<'r> {
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'r>> {
        self.repeated.iter().copied().chain(self.stmts).map(Node::Stmt)
    }

    /// Whether each instance makes an access exactly once.
    pub(super) fn is_sure(&self, touch: &Touch, model: &Model) -> bool {
        let bounds = &model.bounds[&self.counters[self.counters.len() - 1]];
        touch.conditions == bounds.conditions && touch.domain == bounds.domain
    }

    pub(super) fn is_idle(&self) -> bool {
        !self.uses.iter().any(|used| used.is_write) && !self.nodes().any(|node| node.has_effects())
    }

    /// Whether every iteration of a loop uses the same elements, as one over time does.
    pub(super) fn revisits_in(&self, counter: VariableId) -> bool {
        let mut elements = self.uses.iter().filter(|used| used.access.is_some()).peekable();
        elements.peek().is_some() && elements.all(|used| used.stands_still(counter))
    }
}

impl Use {
    pub(super) fn stands_still(&self, counter: VariableId) -> bool {
        self.subscripts
            .iter()
            .all(|poly| poly.as_ref().is_some_and(|poly| !poly.has_counter(counter)))
    }

    pub(super) fn leaps(&self, counter: VariableId) -> bool {
        !self.stands_still(counter) && !self.walks_along(counter)
    }

    /// Whether a loop takes it from each short row to the next, as in `points[i][0]`. One that is not
    /// affine is taken to do so, since no other order is known to be better for it.
    pub(super) fn strolls(&self, counter: VariableId, counters: &[VariableId]) -> bool {
        let step = |poly: &Poly| poly.coefficient(counter).as_constant();
        match &self.subscripts[..] {
            all if all.contains(&None) => true,
            [Some(only)] => step(only).is_some_and(|step| step.abs() <= 16),
            [.., Some(row), Some(column)] => {
                matches!(step(row), Some(-1 | 1)) && !has_any(column, counters)
            }
            _ => false,
        }
    }

    /// Whether a loop takes it from each element to the one beside it.
    pub(super) fn walks_along(&self, counter: VariableId) -> bool {
        matches!(step_along_row(&self.subscripts, counter), Some(-1 | 1))
    }
}

fn is_regular(inner: &Loop, region: &Region, model: &Model) -> bool {
    let is_run = |node| matches!(node, Node::Stmt(stmt) if !is_harmless(stmt, model));
    let is_plain = |bound| Node::Expr(bound).is_inert(region) && !Node::Expr(bound).any(is_run);
    model.bounds.get(&inner.counter).is_some_and(|bounds| {
        !model.is_unrolled(inner.counter)
            && limits_of(bounds).is_some()
            && inner.header().all(is_plain)
            && inner.exits().is_empty()
    })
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

/// Swaps are taken only in pairs at the end, since the parity of the iteration then says it all.
fn without_swaps<'r>(
    mut stmts: &'r [Stmt],
    region: &Region,
) -> Option<(&'r [Stmt], Vec<[ArrayId; 2]>)> {
    let mut swaps: Vec<[ArrayId; 2]> = Vec::new();
    while let [rest @ .., Stmt::Swap(pair)] = stmts {
        let class = region[pair[0]].class;
        (!swaps.iter().any(|other| region[other[0]].class == class)).then_some(())?;
        swaps.push(*pair);
        stmts = rest;
    }
    (!stmts.iter().any(|stmt| Node::Stmt(stmt).swaps())).then_some((stmts, swaps))
}

/// Whether a polynomial names one of `counters`.
pub(super) fn has_any(poly: &Poly, counters: &[VariableId]) -> bool {
    poly.symbols().any(|symbol| matches!(symbol, Symbol::Counter(id) if counters.contains(&id)))
}
