//! Walks a region, keeping track of the iterations in which each part of it runs.

use std::rc::Rc;

use super::affine::{Affine, Reader};
use super::{ArrayRef, Domain, Hazard, Model, Obligation};
use crate::collections::Map;
use crate::ir::{Access, Expr, Node, Region, Stmt, Token, TypeId, VariableId};
use crate::math::{Poly, Symbol};
use crate::refusal::{Refusal, refuse};
use crate::target::Feature;

pub(super) fn model(region: &Region) -> Result<Model, Refusal> {
    let mut builder = Builder {
        reader: Reader::new(region),
        model: Model::default(),
        conditions: 0,
        truths: Map::new(),
        loose: None,
        alone_in: None,
    };
    let once =
        Rc::new(Domain { counters: Vec::new(), cases: vec![Vec::new()], congruences: Vec::new() });
    builder.stmts(&region.body, &once);
    let Builder { reader, mut model, loose, .. } = builder;
    model.mark_unrolled(region);
    if loose.is_some_and(|id| region.untaken_arms.contains(&id)) {
        refuse!("a branch that is not understood may be taken");
    } else if loose.is_some_and(|id| region.open_ranges.contains(&id)) {
        refuse!("a range without an end, on the left of a `zip`, may overflow");
    } else if loose.is_some_and(|id| region.stepped_ranges.contains(&id)) {
        refuse!("the start of a `step_by` has a remainder of something that is not affine");
    } else if loose.is_some() {
        refuse!("an assertion in the loop has a message that is hard to make");
    }
    for (id, array) in region.array_ids().zip(&region.arrays) {
        if let Some(counter) = array.pushes {
            let Some(count) = reader.value_of(counter) else {
                refuse!(
                    "the number of elements that `{}` gains is not known in advance",
                    array.name
                );
            };
            reader.rely_on(&count, &mut model);
            model.pushed.insert(id, count.value);
        }
        // An extent then means the same, whichever array has the name.
        for dimension in (0..array.depth).filter(|_| array.class != id) {
            let [own, other] =
                [id, array.class].map(|id| Poly::from(Symbol::Extent(id, dimension)));
            model.obligations.extend(Obligation::between(
                &other,
                &own,
                &other,
                &once,
                Hazard::UnequalSwap(id),
            ));
        }
    }
    Ok(model)
}

pub(super) struct Builder<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) model: Model,
    /// As for [`ArrayRef::conditions`].
    pub(super) conditions: usize,
    /// The `bool`s that never change, with where each may be true and where false.
    pub(super) truths: Map<VariableId, [Rc<Domain>; 2]>,
    /// A requirement that can neither be guarded nor be run.
    loose: Option<Token>,
    /// Set while the next statement is all the body of this affine loop.
    alone_in: Option<VariableId>,
}

impl Builder<'_> {
    pub(super) fn conditionally<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.conditions += 1;
        let result = walk(self);
        self.conditions -= 1;
        result
    }

    pub(super) fn stmts(&mut self, stmts: &[Stmt], domain: &Rc<Domain>) {
        let (mut domain, alone_in) = (domain.clone(), self.alone_in.take());
        for stmt in stmts {
            match stmt {
                Stmt::Loop(inner) => self.any_loop(inner, &domain, |this, domain| {
                    let is_affine = domain.counters.last() == Some(&inner.counter);
                    this.alone_in = (is_affine && inner.body.len() == 1).then_some(inner.counter);
                    this.stmts(&inner.body, domain)
                }),
                Stmt::If { condition, then, otherwise } => {
                    let [when_true, when_false] = self.condition(condition, &domain);
                    if let Some(counter) = alone_in {
                        self.select(counter, stmt, &domain, [&when_true, &when_false]);
                    }
                    let assigned = Node::Stmt(stmt).assigned();
                    let before: Vec<_> =
                        assigned.iter().map(|&id| (id, self.reader.value_of(id))).collect();
                    self.conditionally(|this| this.stmts(then, &when_true));
                    before.into_iter().for_each(|(id, value)| self.reader.define(id, value));
                    self.conditionally(|this| this.stmts(otherwise, &when_false));
                    assigned.into_iter().for_each(|id| self.reader.define(id, None));
                    let jumps = |branch: &[Stmt]| {
                        matches!(branch.last(), Some(Stmt::Break(_) | Stmt::Continue(_)))
                    };
                    if jumps(then) {
                        domain = when_false;
                    } else if jumps(otherwise) {
                        domain = when_true;
                    }
                }
                Stmt::Let { variable, value: Some(value), .. }
                    if self.is_condition(value)
                        && !self.reader.invariants.changing.contains(variable) =>
                {
                    let outcomes = self.condition(value, &domain);
                    self.truths.insert(*variable, outcomes);
                }
                Stmt::Let { variable, value, .. } => {
                    self.operands(Node::Stmt(stmt), &domain);
                    let ty = self.reader.region[*variable].ty;
                    let affine = value
                        .as_ref()
                        .and_then(|value| self.reader.read_capped(value, ty, &domain));
                    let bounded = value
                        .as_ref()
                        .filter(|_| affine.is_none())
                        .and_then(|value| self.reader.interval(value, ty, &domain));
                    value
                        .iter()
                        .filter(|_| affine.is_none())
                        .for_each(|value| self.reader.define_residue(*variable, value, &domain));
                    if affine.is_none()
                        && self.needs_halos()
                        && !self.reader.invariants.changing.contains(variable)
                    {
                        let wrapped = value
                            .as_ref()
                            .and_then(|value| self.reader.alternatives(value, ty, &domain));
                        self.reader.wrapped.extend(wrapped.map(|own| (*variable, own)));
                    }
                    self.reader.define(*variable, affine);
                    self.reader.define_interval(*variable, bounded);
                }
                Stmt::Assign { place: place @ Expr::Variable(variable), operator, value } => {
                    self.expr(value, &domain);
                    let ty = self.reader.region[*variable].ty;
                    let value = match operator.symbol.trim_end_matches('=') {
                        "" => self.reader.read_capped(value, ty, &domain),
                        symbol => self.reader.operation(symbol, [place, value], ty, &domain),
                    };
                    self.reader.define(*variable, value);
                }
                Stmt::Require(required) => {
                    // A `debug_assert!` may not run at all.
                    self.conditionally(|this| this.operands(Node::Stmt(stmt), &domain));
                    if self.guard(required, &domain).is_none() && required.failure.is_none() {
                        self.loose = Some(required.id);
                    }
                }
                _ => self.operands(Node::Stmt(stmt), &domain),
            }
        }
    }

    pub(super) fn expr(&mut self, expr: &Expr, domain: &Rc<Domain>) {
        match expr {
            Expr::Element(access) => match &access.run {
                Some(run) => self.any_loop(run, domain, |this, domain| this.access(access, domain)),
                None => self.access(access, domain),
            },
            Expr::If { condition, then, otherwise } => {
                let [when_true, when_false] = self.condition(condition, domain);
                self.conditionally(|this| this.expr(then, &when_true));
                self.conditionally(|this| this.expr(otherwise, &when_false));
                self.reader.note_arms(expr, [when_true, when_false]);
            }
            Expr::Binary(_, operator, _) if matches!(operator.symbol, "&&" | "||") => {
                self.condition(expr, domain);
            }
            Expr::Match(scrutinee, arms) => {
                self.conditionally(|this| this.arms(scrutinee, arms, domain))
            }
            Expr::Block(stmts, tail) => {
                self.stmts(stmts, domain);
                tail.iter().for_each(|tail| self.expr(tail, domain));
            }
            Expr::Apply(apply) => {
                self.operands(Node::Expr(expr), domain);
                self.list_subscript(apply, domain);
            }
            _ => self.operands(Node::Expr(expr), domain),
        }
    }

    fn operands(&mut self, node: Node<'_>, domain: &Rc<Domain>) {
        node.each_child(&mut |child| {
            if let Node::Expr(operand) = child {
                self.expr(operand, domain);
            }
        });
    }

    /// Otherwise a PE reads any element where it lies, and it does not matter which.
    fn needs_halos(&self) -> bool {
        !self.reader.region.target.has(Feature::RemoteReads)
    }

    fn access(&mut self, access: &Access, domain: &Rc<Domain>) {
        let mut alternatives = Vec::new();
        let (mut subscripts, mut intervals) = (Vec::new(), Some(Vec::new()));
        for (dimension, subscript) in access.subscripts.iter().enumerate() {
            self.expr(subscript, domain);
            let affine = self.reader.read(subscript, TypeId::USIZE, domain);
            if let Some(affine) = &affine {
                self.reader.rely_on(affine, &mut self.model);
                let last = &Poly::from(Symbol::Extent(access.array, dimension)) + -1;
                let hazard = Hazard::OutOfBounds(access.array);
                self.model.obligations.extend(Obligation::between(
                    &0.into(),
                    &affine.value,
                    &last,
                    domain,
                    hazard,
                ));
            }
            if affine.is_none() {
                // A guard that fails would cost the whole region, so it is made only where no panic may be left.
                let is_wanted = self.reader.region.reread_accesses.contains_key(&access.id);
                let interval = is_wanted
                    .then(|| self.reader.interval(subscript, TypeId::USIZE, domain))
                    .flatten();
                intervals = intervals
                    .zip(interval)
                    .map(|(all, own)| [all, vec![(dimension, own)]].concat());
            }
            if affine.is_none()
                && self.needs_halos()
                && let Some(wrapped) = self.reader.alternatives(subscript, TypeId::USIZE, domain)
                && wrapped.values.iter().all(Poly::is_affine)
            {
                self.reader.rely_on(&wrapped.proof, &mut self.model);
                wrapped.values.iter().for_each(|value| {
                    self.reader.rely_on(&Affine::exact(value.clone()), &mut self.model)
                });
                alternatives.push((dimension, wrapped.values));
            }
            subscripts.push(affine.map(|affine| affine.value));
        }
        self.bound(access, intervals.unwrap_or_default(), domain);
        let reference = ArrayRef {
            id: access.id,
            array: access.array,
            class: self.reader.region[access.array].class,
            field: access.field.as_ref().map(|(name, _)| name.clone()),
            usage: access.usage,
            coordinates: subscripts.clone(),
            alternatives,
            subscripts,
            domain: domain.clone(),
            order: self.model.accesses.len(),
            conditions: self.conditions,
        };
        let earlier = self.model.accesses.insert(access.id, reference);
        assert!(earlier.is_none(), "no expression with an access in it is cloned");
    }
}
