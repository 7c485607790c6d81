//! Finds the statements of a phase that follow one direction.

use super::mappings::Choice;
use crate::analysis::{Role, independence, scalars};
use crate::ir::{ArrayId, Loop, Node, Stmt, VariableId};
use crate::math::Poly;
use crate::schedule::Part;

/// An axis that positions name, and what it adds to them.
type Anchor = (ArrayId, usize, Poly);

impl<'r> Choice<'_, 'r> {
    /// Divides `loops`, and leaves each other statement that writes to the owner of its elements.
    pub(super) fn parts(
        &self,
        stmt: &'r Stmt,
        loops: &[VariableId],
        anchors: &[Anchor],
    ) -> Option<Vec<Part<'r>>> {
        let node = Node::Stmt(stmt);
        let position = || {
            node.accesses().iter().map(|id| &self.model.accesses[id]).find_map(|reference| {
                let (_, axis, shift) = anchors.iter().find(|anchor| anchor.0 == reference.class)?;
                Some(
                    reference.coordinates[*axis].as_ref().filter(|_| reference.is_write())? - shift,
                )
            })
        };
        let inside = Vec::from_iter(node.loops().iter().map(|inner| inner.counter));
        let below = |stmts: &mut dyn Iterator<Item = &'r Stmt>| {
            let parts = stmts.map(|stmt| self.parts(stmt, loops, anchors));
            parts.collect::<Option<Vec<_>>>().map(|parts| parts.concat())
        };
        match stmt {
            Stmt::Loop(inner) if loops.contains(&inner.counter) => {
                let counter = Poly::counter(inner.counter);
                let position = position().filter(|position| is_small(&(position - &counter)));
                let part = Part::new(stmt, position.unwrap_or(counter), Some(inner.counter));
                (std::ptr::eq(stmt, self.phase.stmt) && self.phase.divided().is_some()
                    || self.keeps_its_scalars(inner))
                .then(|| vec![part])
            }
            Stmt::Loop(inner) if inside.iter().any(|id| loops.contains(id)) => {
                below(&mut inner.body.iter())
            }
            Stmt::If { condition, then, otherwise }
                if inside.iter().any(|id| loops.contains(id)) =>
            {
                (!Node::Expr(condition).has_effects()).then_some(())?;
                below(&mut then.iter().chain(otherwise))
            }
            _ if !node.assigned().iter().all(|id| !self.phase.scalars.contains_key(id)) => None,
            _ if !node.writes_array() => Some(Vec::new()),
            Stmt::Let { .. } => None,
            _ => {
                let position = position().filter(|position| {
                    let fixed = self.model.bounds.keys().filter(|id| !inside.contains(id));
                    let mut moving = fixed.filter(|&&id| position.has_counter(id));
                    is_small(
                        &moving
                            .next()
                            .map_or(position.clone(), |&id| position - &Poly::counter(id)),
                    )
                })?;
                (node.assigned().is_empty() && node.exits().is_empty() && !node.swaps())
                    .then(|| vec![Part::new(stmt, position, None)])
            }
        }
    }

    /// Whether a loop inside the phase can be divided with no exchange of scalars after it.
    fn keeps_its_scalars(&self, inner: &Loop) -> bool {
        let is_kept = |(id, role): (&VariableId, &Role)| {
            *role == Role::Private
                || role.is_unordered() && self.phase.scalars.get(id) == Some(role)
        };
        independence::may_be_divided(inner, self.region, self.model)
            && scalars::in_divided_loop(inner, self.region, self.model, false)
                .is_ok_and(|roles| roles.iter().all(is_kept))
    }
}

/// Whether a value is invariant, and so small that it needs no guard against overflow.
pub(super) fn is_small(value: &Poly) -> bool {
    let fits =
        |degree, coefficient: i64| coefficient.abs() <= if degree == 0 { 1 << 48 } else { 1 << 6 };
    value.is_invariant()
        && value.degree() <= 1
        && value.terms().all(|(monomial, coefficient)| fits(monomial.0.len(), coefficient))
}
