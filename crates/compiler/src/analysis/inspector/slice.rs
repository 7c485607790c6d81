//! Cuts a region down to the steps that decide which elements one iteration of a loop uses.
//!
//! A variable is *known* if the inspector can follow all its values. That fails for one that is
//! assigned in a *context* other than its `let`'s: a branch or a loop whose course is not known.

use super::{Step, Use};
use crate::collections::{Map, Set};
use crate::ir::{
    Access, Apply, Expr, Form, Invariants, Loop, Node, Region, Stmt, Store, Usage, VariableId,
};
use crate::names::OPERAND;

pub(super) fn steps<'r>(
    stores: &[Store],
    target: &'r Loop,
    region: &'r Region,
    invariants: &Invariants<'r>,
) -> Vec<Step<'r>> {
    let mut unknown = Set::new();
    // Each round but the last finds more that is unknown.
    loop {
        let before = unknown.len();
        let mut slicer = Slicer {
            region,
            invariants,
            stores,
            target: target.counter,
            is_in_target: false,
            unknown,
            homes: Map::new(),
            context: 0,
            contexts: 0,
        };
        let mut steps = Vec::new();
        slicer.stmts(&region.body, &mut steps);
        unknown = slicer.unknown;
        if unknown.len() == before {
            return pruned(steps);
        }
    }
}

struct Slicer<'r, 'a> {
    region: &'r Region,
    invariants: &'a Invariants<'r>,
    stores: &'a [Store],
    target: VariableId,
    is_in_target: bool,
    /// Variables, and the counters of loops.
    unknown: Set<VariableId>,
    /// The context in which each local or loop begins.
    homes: Map<VariableId, usize>,
    context: usize,
    contexts: usize,
}

impl<'r> Slicer<'r, '_> {
    fn is_known(&self, expr: &Expr) -> bool {
        expr.can_be_checked(&|leaf| match leaf {
            Expr::Variable(id) if !self.region[*id].is_outer() => {
                self.homes.contains_key(id) && !self.unknown.contains(id)
            }
            _ => self.invariants.contains(leaf),
        })
    }

    fn in_new_context(
        &mut self,
        walk: impl FnOnce(&mut Self, &mut Vec<Step<'r>>),
    ) -> Vec<Step<'r>> {
        self.contexts += 1;
        let (outer, mut steps) = (std::mem::replace(&mut self.context, self.contexts), Vec::new());
        walk(self, &mut steps);
        self.context = outer;
        steps
    }

    /// Keeps a step that changes a variable, or leaves a loop, if that stays known.
    fn affect(&mut self, id: VariableId, step: Option<Step<'r>>, out: &mut Vec<Step<'r>>) {
        match step.filter(|_| self.homes.get(&id) == Some(&self.context)) {
            Some(step) => out.extend((!self.unknown.contains(&id)).then_some(step)),
            None => _ = self.unknown.insert(id),
        }
    }

    fn stmts(&mut self, stmts: &'r [Stmt], out: &mut Vec<Step<'r>>) {
        stmts.iter().for_each(|stmt| self.node(Node::Stmt(stmt), out));
    }

    fn node(&mut self, node: Node<'r>, out: &mut Vec<Step<'r>>) {
        self.unknown.extend(node.changed_in_place());
        let stmts = |stmts: &'r [Stmt]| stmts.iter().map(Node::Stmt).collect();
        match node {
            Node::Stmt(Stmt::Loop(inner)) => {
                self.any_loop(inner, out, |this, out| this.stmts(&inner.body, out))
            }
            Node::Stmt(Stmt::If { condition, then, otherwise }) => {
                self.branch(condition, [stmts(then), stmts(otherwise)], out)
            }
            Node::Stmt(stmt @ Stmt::Let { variable, value, .. }) => {
                self.children(node, out);
                self.homes.insert(*variable, self.context);
                let is_known = value.iter().all(|value| self.is_known(value));
                self.affect(*variable, is_known.then_some(Step::Define(stmt)), out);
            }
            Node::Stmt(stmt @ Stmt::Assign { place, operator, value }) => {
                self.node(Node::Expr(value), out);
                self.place(
                    place,
                    if operator.symbol == "=" { Usage::Write } else { Usage::Update },
                    out,
                );
                if let Expr::Variable(id) = place {
                    self.affect(*id, self.is_known(value).then_some(Step::Define(stmt)), out);
                }
            }
            Node::Stmt(jump @ (Stmt::Break(counter) | Stmt::Continue(counter))) => {
                self.affect(*counter, Some(Step::Jump(jump)), out)
            }
            Node::Stmt(Stmt::Eval(Expr::Block(stmts, None))) => self.stmts(stmts, out),
            Node::Stmt(Stmt::Require(required)) if required.is_for_debugging => {
                self.either([vec![Node::Expr(&required.condition)], Vec::new()], out)
            }
            Node::Stmt(Stmt::Require(required)) => self.node(Node::Expr(&required.condition), out),
            // Its steps run before the rest of the expression, which they must not affect.
            Node::Expr(Expr::Block(..)) => {
                out.extend(self.in_new_context(|this, out| this.children(node, out)))
            }
            Node::Expr(Expr::If { condition, then, otherwise }) => {
                self.branch(condition, [then, otherwise].map(|arm| vec![Node::Expr(arm)]), out)
            }
            Node::Expr(Expr::Binary(left, operator, right))
                if matches!(operator.symbol, "&&" | "||") =>
            {
                self.node(Node::Expr(left), out);
                self.either([vec![Node::Expr(right)], Vec::new()], out);
            }
            Node::Expr(Expr::Match(scrutinee, arms)) => {
                self.node(Node::Expr(scrutinee), out);
                let mut rest = None;
                for arm in arms.iter().rev() {
                    let body =
                        self.in_new_context(|this, out| this.node(Node::Expr(&arm.body), out));
                    let mut steps = Vec::new();
                    self.either(
                        [arm.guard.iter().map(Node::Expr).collect(), Vec::new()],
                        &mut steps,
                    );
                    match rest {
                        Some(rest) => steps.push(Step::Either([body, rest])),
                        None => steps.extend(body),
                    }
                    rest = Some(steps);
                }
                out.extend(rest.into_iter().flatten());
            }
            Node::Expr(Expr::Apply(Apply {
                form: Form::Borrow { is_mutable: true },
                operands,
                ..
            })) => self.place(&operands[0], Usage::Update, out),
            Node::Expr(
                place @ (Expr::Variable(_)
                | Expr::Element(_)
                | Expr::Apply(Apply { form: Form::Part(_), .. })),
            ) => self.place(place, Usage::Read, out),
            _ => self.children(node, out),
        }
    }

    fn children(&mut self, node: Node<'r>, out: &mut Vec<Step<'r>>) {
        node.each_child(&mut |child| self.node(child, out));
    }

    fn branch(&mut self, condition: &'r Expr, arms: [Vec<Node<'r>>; 2], out: &mut Vec<Step<'r>>) {
        self.node(Node::Expr(condition), out);
        if !self.is_known(condition) {
            return self.either(arms, out);
        }
        let arms = arms.map(|arm| {
            let mut steps = Vec::new();
            arm.into_iter().for_each(|node| self.node(node, &mut steps));
            steps
        });
        out.push(Step::If(condition, arms));
    }

    fn either(&mut self, arms: [Vec<Node<'r>>; 2], out: &mut Vec<Step<'r>>) {
        let arms = arms.map(|arm| {
            self.in_new_context(|this, out| arm.into_iter().for_each(|node| this.node(node, out)))
        });
        self.perhaps(arms, out);
    }

    /// The target is inspected whether or not it is reached.
    fn perhaps(&self, arms: [Vec<Step<'r>>; 2], out: &mut Vec<Step<'r>>) {
        if self.is_in_target {
            out.push(Step::Either(arms));
        } else {
            out.extend(arms.into_iter().flatten());
        }
    }

    fn any_loop(
        &mut self,
        inner: &'r Loop,
        out: &mut Vec<Step<'r>>,
        body: impl FnOnce(&mut Self, &mut Vec<Step<'r>>),
    ) {
        inner.header().for_each(|bound| self.node(Node::Expr(bound), out));
        let counter = inner.counter;
        self.homes.insert(counter, self.context);
        let is_target = counter == self.target;
        let holds_target =
            |node: Node<'_>| node.loops().iter().any(|own| own.counter == self.target);
        let is_around = !self.is_in_target && (is_target || inner.nodes().any(holds_target));
        let is_endless = inner.range.as_ref().is_some_and(|range| range.end.is_none());
        if is_around || is_endless || !inner.header().all(|bound| self.is_known(bound)) {
            self.unknown.insert(counter);
        }
        if !self.unknown.contains(&counter) {
            let mut steps = Vec::new();
            body(self, &mut steps);
            return out.push(Step::Loop { inner, is_uniform: false, body: steps });
        }
        self.is_in_target |= is_target;
        let steps = self.in_new_context(body);
        self.is_in_target &= !is_target;
        self.perhaps([steps, Vec::new()], out);
    }

    fn place(&mut self, place: &'r Expr, usage: Usage, out: &mut Vec<Step<'r>>) {
        // From the outermost inwards. `None` is a field, a range or a pointer's target.
        let (mut root, mut parts) = (place, Vec::new());
        while let Expr::Apply(Apply { form: Form::Part(name), operands, .. }) = root {
            parts.insert(0, (*name == format!("[{OPERAND}]")).then(|| &operands[1]));
            operands[1..].iter().for_each(|operand| self.node(Node::Expr(operand), out));
            root = &operands[0];
        }
        match root {
            Expr::Variable(id) => self.note(Store::Local(*id), None, parts, usage, out),
            Expr::Element(access) => self.element(access, parts, usage, out),
            _ => self.node(Node::Expr(root), out),
        }
    }

    fn element(
        &mut self,
        access: &'r Access,
        mut parts: Vec<Option<&'r Expr>>,
        usage: Usage,
        out: &mut Vec<Step<'r>>,
    ) {
        let usage = if usage == Usage::Read { access.usage } else { usage };
        if access.field.is_some() {
            parts.fill(None);
        }
        let mut path = Vec::from_iter(access.subscripts.iter().map(Some));
        let note = |this: &mut Self, path: &[_], out: &mut Vec<_>| {
            this.note(Store::Array(access.array), Some(access), [path, &parts].concat(), usage, out)
        };
        let whole = |this: &mut Self, out: &mut Vec<_>| {
            access.subscripts.iter().for_each(|subscript| this.node(Node::Expr(subscript), out));
            note(this, &path, out);
        };
        match (&access.run, &access.reach) {
            (Some(run), None) => self.any_loop(run, out, whole),
            (Some(_), Some(reach)) => reach.iter().for_each(|last| {
                path[access.subscripts.len() - 1] = Some(last);
                note(self, &path, out);
            }),
            (None, _) => whole(self, out),
        }
    }

    fn note(
        &mut self,
        store: Store,
        access: Option<&'r Access>,
        path: Vec<Option<&'r Expr>>,
        usage: Usage,
        out: &mut Vec<Step<'r>>,
    ) {
        let Some(store) =
            self.stores.iter().position(|&own| own == store).filter(|_| self.is_in_target)
        else {
            return;
        };
        let subscripts =
            Vec::from_iter(path.iter().map_while(|own| own.filter(|own| self.is_known(own))));
        let used =
            Use { store, access, is_whole: subscripts.len() == path.len(), subscripts, usage };
        // Straight-line code uses most elements many times.
        let mut earlier = out.iter().rev().map_while(|step| match step {
            Step::Use(other) => Some(Some(other)),
            Step::Define(Stmt::Let { .. }) => Some(None),
            _ => None,
        });
        let covers = |other: &Use<'_>| {
            (other.fills() || other.usage == usage && !used.fills())
                && other.is_at_same_place(&used)
        };
        if !earlier.any(|other| other.is_some_and(covers)) {
            out.push(Step::Use(used));
        }
    }
}

/// Leaves out the steps on which no use depends.
fn pruned(mut steps: Vec<Step<'_>>) -> Vec<Step<'_>> {
    let mut needs = Needs::default();
    loop {
        let before = needs.variables.len() + needs.loops.len();
        for step in
            steps.iter().flat_map(Step::all).filter(|step| needs.has(step)).collect::<Vec<_>>()
        {
            needs.add(step);
        }
        if needs.variables.len() + needs.loops.len() == before {
            needs.prune(&mut steps);
            return steps;
        }
    }
}

#[derive(Default)]
struct Needs {
    variables: Set<VariableId>,
    loops: Set<VariableId>,
}

impl Needs {
    fn has(&self, step: &Step<'_>) -> bool {
        match step {
            Step::Use(_) => true,
            Step::Define(stmt) => self.variables.contains(&defined(stmt)),
            Step::Jump(Stmt::Break(counter) | Stmt::Continue(counter)) => {
                self.loops.contains(counter)
            }
            _ => step.below().any(|step| self.has(step)),
        }
    }

    fn add(&mut self, step: &Step<'_>) {
        step.nodes().into_iter().for_each(|node| self.read(node));
        if let Step::Loop { inner, .. } = step {
            self.loops.insert(inner.counter);
        }
    }

    fn read(&mut self, node: Node<'_>) {
        match node {
            Node::Expr(Expr::Block(_, Some(tail))) => self.read(Node::Expr(tail)),
            Node::Expr(Expr::Variable(id)) => _ = self.variables.insert(*id),
            _ => node.each_child(&mut |child| self.read(child)),
        }
    }

    fn prune(&self, steps: &mut Vec<Step<'_>>) {
        steps.retain(|step| self.has(step));
        for step in steps {
            match step {
                Step::If(_, arms) | Step::Either(arms) => {
                    arms.iter_mut().for_each(|arm| self.prune(arm))
                }
                Step::Loop { inner, is_uniform, body } => {
                    self.prune(body);
                    *is_uniform = inner.range.is_some()
                        && !self.variables.contains(&inner.counter)
                        && inner.assigned().is_disjoint(&self.variables);
                }
                _ => {}
            }
        }
    }
}

fn defined(stmt: &Stmt) -> VariableId {
    match stmt {
        Stmt::Let { variable, .. } | Stmt::Assign { place: Expr::Variable(variable), .. } => {
            *variable
        }
        _ => unreachable!("nothing else is a definition"),
    }
}
