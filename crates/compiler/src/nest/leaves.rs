//! Takes a loop apart into leaves: the runs of statements that restructuring keeps whole.

use std::collections::{BTreeMap, BTreeSet};

use super::Store;
use crate::dependence::{Pairing, touches};
use crate::ir::{
    Access, AccessId, ArrayId, Expr, Form, Loop, Node, Operator, Region, Speed, Stmt, Usage,
    VariableId,
};
use crate::model::{Bounds, Model, Touch};
use crate::poly::{Poly, Symbol};

const MOST_LEAVES: usize = 24;
const DEEPEST: usize = 6;
/// A loop that is known to be shorter stays inside its leaf, where the optimiser unrolls it.
const FEWEST_ITERATIONS: i64 = 8;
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
    /// What trades places at the end of each iteration of the outermost loop.
    pub(super) swaps: Vec<[ArrayId; 2]>,
    /// Invariants on whose magnitudes those of all the counters depend.
    pub(super) limits: BTreeSet<Poly>,
}

impl<'r, 'm> Body<'r, 'm> {
    pub(super) fn of(root: &'r Loop, region: &'r Region, model: &'m Model) -> Option<Self> {
        let written = |&array: &ArrayId| region[array].is_written;
        // A reference may reach an element at a time that no access shows.
        if !is_regular(root, model)
            || !root.assigned().is_empty()
            || root.nodes().flat_map(Node::borrowed_arrays).any(|array| written(&array))
        {
            return None;
        }
        let (stmts, swaps) = without_swaps(&root.body, region)?;
        let (leaves, locals, limits) = Default::default();
        let mut body = Self { region, model, root: root.counter, leaves, locals, swaps, limits };
        for outer in model.outer_counters(root.counter) {
            body.limits.extend(limits_of(&model.bounds[outer])?);
        }
        let repeatable = repeatable_lets(root, region);
        body.gather(root, stmts, &[], &repeatable)?;
        body.connect(root, &repeatable)?;
        Some(body)
    }

    fn gather(
        &mut self,
        inner: &Loop,
        stmts: &'r [Stmt],
        outer: &[VariableId],
        repeatable: &BTreeMap<VariableId, &'r Stmt>,
    ) -> Option<()> {
        let model = self.model;
        self.limits.extend(limits_of(&model.bounds[&inner.counter])?);
        let counters = [outer, &[inner.counter]].concat();
        let opens = |stmt: &Stmt| {
            counters.len() < DEEPEST
                && matches!(stmt, Stmt::Loop(nested) if is_regular(nested, model))
        };
        let runs = match stmts.iter().any(opens) {
            true => stmts.chunk_by(|one, other| !opens(one) && !opens(other)).collect(),
            false => separable_runs(inner.counter, stmts, model, repeatable),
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
                    is_surely_number(id, root, self.region).then_some(())?;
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
        !self.uses.iter().any(|used| used.is_write)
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

    /// Whether a loop takes it from each element to the one beside it.
    pub(super) fn walks_along(&self, counter: VariableId) -> bool {
        let step = |poly: &Option<Poly>| poly.as_ref()?.coefficient(counter).as_constant();
        let mut steps = self.subscripts.iter().rev().map(step);
        matches!(steps.next(), Some(Some(-1 | 1))) && steps.all(|step| step == Some(0))
    }
}

fn is_regular(inner: &Loop, model: &Model) -> bool {
    let is_plain = |bound| {
        Node::Expr(bound).is_inert() && !Node::Expr(bound).any(|node| matches!(node, Node::Stmt(_)))
    };
    model.bounds.get(&inner.counter).is_some_and(|bounds| {
        let trips = (&bounds.end - &bounds.start).as_constant();
        trips.is_none_or(|trips| trips >= FEWEST_ITERATIONS)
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

fn declared(stmts: &[Stmt]) -> impl Iterator<Item = VariableId> {
    stmts.iter().filter_map(|stmt| match stmt {
        Stmt::Let { variable, .. } => Some(*variable),
        _ => None,
    })
}

fn written_classes(root: &Loop, region: &Region) -> BTreeSet<ArrayId> {
    let mut written = BTreeSet::new();
    for node in root.nodes() {
        node.walk(&mut |node| match node {
            Node::Stmt(Stmt::Swap([array, _])) => _ = written.insert(region[*array].class),
            Node::Expr(Expr::Element(access)) if access.usage != Usage::Read => {
                _ = written.insert(region[access.array].class)
            }
            _ => {}
        });
    }
    written
}

/// The whole elements that arithmetic is done on.
fn operands(stmts: &[Stmt]) -> Vec<AccessId> {
    let mut operands = Vec::new();
    for stmt in stmts {
        Node::Stmt(stmt).walk(&mut |node| {
            let Node::Expr(Expr::Binary(
                left,
                Operator { symbol: "+" | "-" | "*" | "/", .. },
                right,
            )) = node
            else {
                return;
            };
            for operand in [left, right] {
                if let Expr::Element(Access {
                    id, field: None, run: None, is_respelt: false, ..
                }) = operand.bare()
                {
                    operands.push(*id);
                }
            }
        });
    }
    operands
}

/// Those that give the same value wherever they are evaluated, and cheaply.
fn repeatable_lets<'r>(root: &'r Loop, region: &Region) -> BTreeMap<VariableId, &'r Stmt> {
    let (mut lets, mut unsteady, written) =
        (Vec::new(), BTreeSet::new(), written_classes(root, region));
    for node in root.nodes() {
        node.walk(&mut |node| {
            if let Node::Stmt(stmt @ Stmt::Let { variable, value, .. }) = node {
                lets.push((*variable, stmt, value));
            }
            unsteady.extend(node.target().and_then(Expr::root));
        });
    }
    let mut repeatable = BTreeMap::new();
    for (id, stmt, value) in lets {
        let may_differ = |node| match node {
            Node::Stmt(_) => true,
            Node::Expr(Expr::Variable(id)) => unsteady.contains(id),
            Node::Expr(Expr::Element(access)) => written.contains(&region[access.array].class),
            Node::Expr(Expr::Apply(apply)) => matches!(
                apply.form,
                Form::Method(_, Speed::Call) | Form::Opaque | Form::Build | Form::Borrow { .. }
            ),
            _ => false,
        };
        match value {
            Some(value) if !unsteady.contains(&id) && !Node::Expr(value).any(may_differ) => {
                _ = repeatable.insert(id, stmt)
            }
            _ => _ = unsteady.insert(id),
        }
    }
    repeatable
}

/// Whether it can be left out if nothing uses what it declares.
fn is_harmless(stmt: &Stmt, model: &Model) -> bool {
    match stmt {
        Stmt::Require(required) => {
            model.guarded.contains(&required.id) && Node::Expr(&required.condition).is_inert()
        }
        Stmt::Let { value: Some(value), .. } => match value.bare() {
            Expr::Literal { .. } | Expr::Variable(_) => true,
            Expr::Element(access) => {
                model.accesses[&access.id].subscripts.iter().all(Option::is_some)
            }
            _ => false,
        },
        _ => false,
    }
}

/// Only a number can be expanded, and a region whose guess is wrong does not run at all.
fn is_surely_number(id: VariableId, root: &Loop, region: &Region) -> bool {
    let is_arithmetic = |node| match node {
        Node::Stmt(Stmt::Let { variable, value: Some(value), .. }) => {
            *variable == id && value.is_arithmetic()
        }
        Node::Stmt(Stmt::Assign { place, operator, value }) => {
            operator.symbol != "=" && (place.is_variable(id) || value.is_variable(id))
        }
        Node::Expr(Expr::Binary(left, operator, right)) => {
            matches!(operator.symbol, "+" | "-" | "*" | "/")
                && (left.is_variable(id) || right.is_variable(id))
        }
        _ => false,
    };
    let is_reference = |node| {
        matches!(node, Node::Stmt(Stmt::Let { variable, .. }) if *variable == id)
            && node.has_form(|form| matches!(form, Form::Borrow { .. } | Form::Opaque))
    };
    let is_used_as_one = !region.has_pure_operators
        && root.nodes().any(|node| node.any(is_arithmetic))
        && !root.nodes().any(|node| node.any(is_reference));
    (region[id].number.is_some() || is_used_as_one)
        && !root.nodes().any(|node| node.changes_in_place(id))
}

/// Cuts the body of an innermost loop only where the parts may want different orders.
fn separable_runs<'r>(
    counter: VariableId,
    stmts: &'r [Stmt],
    model: &Model,
    repeatable: &BTreeMap<VariableId, &Stmt>,
) -> Vec<&'r [Stmt]> {
    let nodes = |run: &'r [Stmt]| run.iter().map(Node::Stmt);
    let touched = |run| touches(model, &Vec::from_iter(nodes(run).flat_map(Node::accesses)));
    let across = Pairing::across(counter, model);
    let assigned = |run| {
        let own: BTreeSet<_> = declared(run).collect();
        &nodes(run).flat_map(Node::assigned).collect() - &own
    };
    let carries = |from, to| {
        across.conflicts(&touched(from), &touched(to)).next().is_some()
            || assigned(from).iter().any(|&id| nodes(to).any(|node| node.mentions(id) > 0))
    };
    let feeds = |from, to| {
        let same = Pairing::within(&model.bounds[&counter].domain.counters);
        same.conflicts(&touched(from), &touched(to)).next().is_some()
            || assigned(to).iter().any(|&id| nodes(from).any(|node| node.mentions(id) > 0))
    };
    let is_cut = |&at: &usize| {
        let (before, after) = stmts.split_at(at);
        let is_needed = |id| nodes(after).any(|node| node.mentions(id) > 0);
        Node::Stmt(&before[at - 1]).has_effects()
            && nodes(after).any(Node::has_effects)
            && declared(before).all(|id| repeatable.contains_key(&id) || !is_needed(id))
    };
    let mut cuts: Vec<_> = (1..stmts.len()).filter(is_cut).collect();
    if cuts.len() >= MOST_LEAVES {
        cuts.clear();
    }
    let (mut runs, mut start) = (Vec::new(), 0);
    for (index, &cut) in cuts.iter().enumerate() {
        let end = cuts.get(index + 1).copied().unwrap_or(stmts.len());
        let (run, next) = (&stmts[start..cut], &stmts[cut..end]);
        let is_cycle = carries(next, run) && (carries(run, next) || feeds(run, next));
        if !is_cycle && carries(&stmts[start..end], &stmts[start..end]) {
            runs.push(run);
            start = cut;
        }
    }
    runs.extend([&stmts[start..]].into_iter().filter(|run| !run.is_empty()));
    runs
}

/// Whether a polynomial names one of `counters`.
pub(super) fn has_any(poly: &Poly, counters: &[VariableId]) -> bool {
    poly.symbols().any(|symbol| matches!(symbol, Symbol::Counter(id) if counters.contains(&id)))
}
