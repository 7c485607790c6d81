//! Splits each update into what must wait for its turn, and the operands that can be computed at once.
//! Neighbouring updates form a *group*, whose operands are logged as one entry.

use super::State;
use crate::analysis::Model;
use crate::collections::Set;
use crate::ir::{
    Access, Apply, Expr, Form, Loop, Node, Region, Stmt, TypeId, VariableId, VariableKind,
};

use crate::math::Poly;

/// A short loop is unrolled into its group, unless that makes more nodes than this.
const MOST_UNROLLED_NODES: usize = 600;

pub(crate) struct Group<'r> {
    /// Neighbours in one block.
    pub(crate) stmts: &'r [Stmt],
    /// What they run, with their loops unrolled.
    pub(crate) instances: Vec<Instance<'r>>,
    /// Whether an operand changes something, so that two which are spelt alike may differ.
    pub(crate) has_effects: bool,
}

pub(crate) struct Instance<'r> {
    pub(crate) stmt: &'r Stmt,
    /// The values of the counters of the unrolled loops.
    pub(crate) counters: Vec<(VariableId, i64)>,
    /// Otherwise it is a `let` or a check between updates, and runs at once.
    pub(crate) is_update: bool,
    /// In the order of evaluation.
    pub(crate) operands: Vec<Operand<'r>>,
}

pub(crate) enum Operand<'r> {
    /// With the type that its place in the statement expects, if it might need that.
    Value(&'r Expr, Option<TypeId>),
    /// Its subscripts are computed and checked at once.
    Element(&'r Access),
    /// The statements of a block whose value must wait.
    Stmts(&'r [Stmt]),
}

/// `None` if the state is used outside updates.
pub(super) fn find<'r>(
    inner: &'r Loop,
    state: &State,
    region: &'r Region,
    model: &Model,
) -> Option<Vec<Group<'r>>> {
    let mut finder = Finder { state, region, model, groups: Vec::new() };
    finder.block(&inner.body).map(|()| finder.groups)
}

struct Finder<'a, 'r> {
    state: &'a State,
    region: &'r Region,
    model: &'a Model,
    groups: Vec<Group<'r>>,
}

impl<'r> Finder<'_, 'r> {
    fn block(&mut self, stmts: &'r [Stmt]) -> Option<()> {
        // Where the open group starts, and what has come since its last update.
        let (mut open, mut pending) = (None, Vec::new());
        for (place, stmt) in stmts.iter().enumerate() {
            let Some(instances) = self.instances(stmt, &[]) else {
                open = None;
                self.search(Node::Stmt(stmt))?;
                continue;
            };
            let has_effects = instances.iter().any(Instance::has_effects);
            let has_updates = instances.iter().any(|own| own.is_update);
            if open.is_none() || has_effects {
                (open, pending) = (None, Vec::new());
            }
            pending.extend(instances);
            if has_updates {
                let start = *open.get_or_insert_with(|| {
                    self.groups.push(Group { stmts: &[], instances: Vec::new(), has_effects });
                    place
                });
                let group = self.groups.last_mut()?;
                group.stmts = &stmts[start..=place];
                group.instances.append(&mut pending);
                open = open.filter(|_| !has_effects);
            }
        }
        Some(())
    }

    /// Looks for blocks inside something that is no update.
    fn search(&mut self, node: Node<'r>) -> Option<()> {
        let (exprs, blocks): (Vec<&Expr>, Vec<&[Stmt]>) = match node {
            _ if self.state.is_at(node) => return None,
            _ if !self.state.is_in(node) => return Some(()),
            Node::Stmt(Stmt::Loop(inner)) => (inner.header().collect(), vec![&inner.body]),
            Node::Stmt(Stmt::If { condition, then, otherwise }) => {
                (vec![condition], vec![then, otherwise])
            }
            Node::Expr(Expr::Block(stmts, tail)) => (Vec::from_iter(tail.as_deref()), vec![stmts]),
            // Code that stays as written may run an operand in a closure, or not at all.
            Node::Expr(Expr::Apply(Apply { form: Form::Opaque, .. }))
            | Node::Stmt(Stmt::Require(_)) => return None,
            _ => return node.children().into_iter().try_for_each(|child| self.search(child)),
        };
        exprs.into_iter().try_for_each(|expr| self.search(Node::Expr(expr)))?;
        blocks.into_iter().try_for_each(|block| self.block(block))
    }

    /// `None` if the statement cannot be a part of a group.
    fn instances(
        &self,
        stmt: &'r Stmt,
        counters: &[(VariableId, i64)],
    ) -> Option<Vec<Instance<'r>>> {
        let (node, mut operands) = (Node::Stmt(stmt), Vec::new());
        let is_update = self.state.is_in(node);
        match stmt {
            Stmt::Let { .. } | Stmt::Require(_) if !is_update => {
                (!node.has_effects()).then_some(())?
            }
            _ if !is_update => return None,
            Stmt::Loop(inner) => return self.unrolled(inner, counters),
            Stmt::If { condition, then, otherwise } if otherwise.is_empty() => {
                self.record(condition, then, &mut operands)?
            }
            _ => self.update(stmt, &mut operands)?,
        }
        Some(vec![Instance { stmt, counters: counters.to_vec(), is_update, operands }])
    }

    fn unrolled(&self, inner: &'r Loop, outer: &[(VariableId, i64)]) -> Option<Vec<Instance<'r>>> {
        let bounds = self
            .model
            .bounds
            .get(&inner.counter)
            .filter(|own| own.caps.is_empty() && !own.is_reversed)?;
        let values = bounds.start.as_constant()?..bounds.end.as_constant()?;
        let is_plain = |bound: &Expr| !Node::Expr(bound).any(|node| matches!(node, Node::Stmt(_)));
        let is_own = bounds.value.symbols().all(|symbol| symbol == inner.counter.into());
        (self.model.is_unrolled(inner.counter)
            && is_own
            && !values.is_empty()
            && inner.header().all(is_plain))
        .then_some(())?;
        let (mut instances, mut nodes) = (Vec::new(), 0);
        for value in values {
            for stmt in &inner.body {
                for own in self.instances(stmt, &[outer, &[(inner.counter, value)]].concat())? {
                    Node::Stmt(own.stmt).walk(&mut |_| nodes += 1);
                    (nodes <= MOST_UNROLLED_NODES && !own.has_effects())
                        .then(|| instances.push(own))?;
                }
            }
        }
        Some(instances)
    }

    fn update(&self, stmt: &'r Stmt, operands: &mut Vec<Operand<'r>>) -> Option<()> {
        // Two references to it would overlap, and a value cannot be moved out of one.
        let is_repeated = |&id: &VariableId| {
            let node = Node::Stmt(stmt);
            let is_in_value =
                matches!(stmt, Stmt::Assign { value, .. } if Node::Expr(value).mentions(id) > 0);
            let is_list =
                matches!(self.region[id].kind, VariableKind::Exclusive { is_list: true, .. });
            self.region[id].is_exclusive()
                && !node.reassigns(id)
                && (node.mentions(id) > 1 || is_in_value && !is_list)
        };
        (!self.state.variables.iter().any(is_repeated)).then_some(())?;
        match stmt {
            Stmt::Assign { place, operator, value }
                if operator.symbol == "=" && !self.state.is_in(Node::Expr(value)) =>
            {
                let expected = match place {
                    Expr::Variable(id) => Some(self.region[*id].ty),
                    Expr::Element(access) if access.field.is_none() => Some(access.element),
                    _ => needs_no_context(value).then_some(None)?,
                };
                operands.push(Operand::Value(value, expected));
                self.place(place, operands)
            }
            Stmt::Assign { place, value, .. } => {
                let number = place
                    .element()
                    .map_or_else(|| self.region[place.root()?].number, |own| own.number);
                match value.bare() {
                    // `sum += x`, where `x` refers to an element. What is added to a number has a size.
                    Expr::Apply(Apply {
                        form: Form::Borrow { is_mutable: false },
                        operands: all,
                        ..
                    }) if number.is_some()
                        && Operand::is_copied(&all[0])
                        && !self.state.is_in(Node::Expr(value)) =>
                    {
                        operands.push(Operand::Value(&all[0], None))
                    }
                    _ => self.value(value, operands)?,
                }
                self.place(place, operands)
            }
            // A `push`.
            Stmt::Eval(Expr::Apply(Apply { form: Form::Build, operands: both, .. })) => {
                let [
                    Expr::Apply(Apply {
                        form: Form::Borrow { is_mutable: true },
                        operands: list,
                        ..
                    }),
                    item,
                ] = &both[..]
                else {
                    return None;
                };
                self.place(&list[0], operands)?;
                let is_moved = |id: &VariableId| {
                    matches!(self.region[*id].kind, VariableKind::Exclusive { is_list: false, .. })
                        || self.region[*id].is_exclusive() && item.is_variable(*id)
                };
                (needs_no_context(item) && !Node::Expr(item).variables().iter().any(is_moved))
                    .then_some(())?;
                self.value(item, operands)
            }
            _ => None,
        }
    }

    /// `if x < best[j] { best[j] = x; from[j] = i }`. The arm's operands are computed even if it is not
    /// taken, so they must be harmless.
    fn record(
        &self,
        condition: &'r Expr,
        then: &'r [Stmt],
        operands: &mut Vec<Operand<'r>>,
    ) -> Option<()> {
        let Expr::Binary(left, operator, right) = condition.bare() else { return None };
        (matches!(operator.symbol, "<" | "<=" | ">" | ">=")
            && self.state.is_in(Node::Expr(condition)))
        .then_some(())?;
        let is_exclusive = |id: &VariableId| self.region[*id].is_exclusive();
        (!Node::Expr(condition).variables().iter().any(is_exclusive)).then_some(())?;
        [left, right].into_iter().try_for_each(|side| self.borrowed(side, operands))?;
        let sure = operands.len();
        then.iter().try_for_each(|stmt| {
            matches!(stmt, Stmt::Assign { .. }).then(|| self.update(stmt, operands))?
        })?;
        let is_repeat = |operand: &Operand<'_>| {
            operands[..sure].iter().any(|earlier| match (earlier, operand) {
                (Operand::Value(one, _), Operand::Value(other, _)) => one.is_same_value(other),
                (Operand::Element(one), Operand::Element(other)) => one.has_subscripts_of(other),
                _ => false,
            })
        };
        let is_harmless = |operand: &Operand<'_>| {
            is_repeat(operand)
                || matches!(operand, Operand::Value(Expr::Literal { .. } | Expr::Variable(_), _))
        };
        (operands[sure..].iter().all(is_harmless) && !operands.iter().any(Operand::has_effects))
            .then_some(())
    }

    fn place(&self, place: &'r Expr, operands: &mut Vec<Operand<'r>>) -> Option<()> {
        match place {
            Expr::Variable(id) => self.state.variables.contains(id).then_some(()),
            Expr::Element(access) => {
                let is_free =
                    access.subscripts.iter().all(|own| !self.state.is_in(Node::Expr(own)));
                (self.state.accesses.contains(&access.id) && access.run.is_none() && is_free)
                    .then(|| operands.push(Operand::Element(access)))
            }
            Expr::Apply(Apply { form: Form::Part(name), operands: parts, .. }) if name != "*" => {
                self.place(&parts[0], operands)?;
                parts[1..].iter().try_for_each(|subscript| self.value(subscript, operands))
            }
            _ => None,
        }
    }

    fn value(&self, value: &'r Expr, operands: &mut Vec<Operand<'r>>) -> Option<()> {
        match value {
            // A reference cannot wait in a log, but the value that it refers to can.
            Expr::Apply(Apply { form: Form::Borrow { is_mutable }, operands: all, .. })
                if !self.state.is_in(Node::Expr(value)) =>
            {
                let is_local = matches!(all[0], Expr::Variable(id) if !self.region[id].is_outer());
                (!is_mutable && (is_local || all[0].is_arithmetic()))
                    .then(|| operands.push(Operand::Value(&all[0], None)))?
            }
            _ if !self.state.is_in(Node::Expr(value)) => operands.push(Operand::Value(value, None)),

            Expr::Unary(_, operand) => self.value(operand, operands)?,
            Expr::Binary(left, operator, right)
                if matches!(
                    operator.symbol,
                    "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>"
                ) =>
            {
                [left, right].into_iter().try_for_each(|side| self.value(side, operands))?
            }
            Expr::Apply(Apply { form: Form::Method(..), operands: all, .. }) => {
                self.borrowed(&all[0], operands)?;
                all[1..].iter().try_for_each(|argument| self.value(argument, operands))?
            }
            Expr::Apply(Apply {
                form: Form::Borrow { is_mutable: false }, operands: all, ..
            }) => self.place(&all[0], operands)?,
            Expr::Apply(Apply {
                form: Form::Identity(_) | Form::Cast { .. } | Form::Build,
                operands: all,
                ..
            }) if all.len() == 1 => self.value(&all[0], operands)?,
            Expr::Block(stmts, Some(tail))
                if !stmts.iter().any(|own| self.state.is_in(Node::Stmt(own))) =>
            {
                operands.push(Operand::Stmts(stmts));
                self.value(tail, operands)?
            }
            _ => self.place(value, operands)?,
        }
        Some(())
    }

    /// An operand that may be borrowed where it stands. To move it into the log must compile all the same.
    fn borrowed(&self, value: &'r Expr, operands: &mut Vec<Operand<'r>>) -> Option<()> {
        let is_place =
            matches!(value, Expr::Element(_) | Expr::Apply(Apply { form: Form::Part(_), .. }));
        (!is_place || Operand::is_copied(value) || self.state.is_in(Node::Expr(value)))
            .then_some(())?;
        self.value(value, operands)
    }
}

/// Whether a value has the same type with no type expected of it.
fn needs_no_context(value: &Expr) -> bool {
    match value {
        Expr::If { .. } | Expr::Match(..) | Expr::Block(..) => false,
        Expr::Apply(Apply { form: Form::Opaque, .. }) => false,
        Expr::Apply(Apply { form: Form::Build, operands, .. }) => {
            operands.iter().all(needs_no_context)
        }
        _ => true,
    }
}

impl Group<'_> {
    /// The variables that may differ from one of its updates to the next.
    pub(crate) fn varying(&self) -> Set<VariableId> {
        let counters = self.instances.iter().flat_map(|own| &own.counters).map(|own| own.0);
        self.stmts.iter().flat_map(|own| Node::Stmt(own).declared()).chain(counters).collect()
    }
}

impl Instance<'_> {
    /// With the values of the unrolled counters in their places.
    pub(crate) fn at(&self, poly: &Poly) -> Poly {
        self.counters
            .iter()
            .fold(poly.clone(), |poly, &(id, value)| poly.substitute(id, &value.into()))
    }

    fn has_effects(&self) -> bool {
        self.operands.iter().any(Operand::has_effects)
    }
}

impl Operand<'_> {
    pub(super) fn has_effects(&self) -> bool {
        match self {
            Self::Value(value, _) => Node::Expr(value).has_effects(),
            Self::Element(access) => {
                access.subscripts.iter().any(|own| Node::Expr(own).has_effects())
            }
            Self::Stmts(stmts) => stmts.iter().any(|own| Node::Stmt(own).has_effects()),
        }
    }

    /// Whether a value is a place that can be borrowed, and so is copied through a reference.
    pub(crate) fn is_copied(value: &Expr) -> bool {
        match value {
            Expr::Element(access) => {
                access.field.is_none() && access.run.is_none() && !access.is_lazy
            }
            _ => matches!(value, Expr::Variable(_)),
        }
    }
}
