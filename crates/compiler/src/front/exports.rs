//! The `let`s among a region's own statements, whose names the code after it may use.
//!
//! The original code runs in a block of its own, so each such name is declared again, from the
//! region's value. Any other `let` ends with that block, and so must have no destructor to speak of.

use syn::Ident;

use super::names::{Declaration, Meaning};
use super::outer::Origin;
use super::scope::{is_same_hygiene, is_spelt_alike};
use super::shape::{Shape, number_named};
use super::source::Output;
use super::{Lowerer, quoted_whole};
use crate::ir::{Apply, Expr, Form, Node, Stmt, Token, VariableId, VariableKind};
use crate::refusal::{Refusal, refuse};

impl Lowerer<'_> {
    /// Makes the region's value a tuple of the variables that have these `names` as `body` ends.
    pub(super) fn export(&mut self, names: &[Ident], body: &[Stmt]) -> Result<(), Refusal> {
        for declaration in &self.declared {
            if !self.may_end_early(declaration, body) {
                refuse!("`{}` may have a destructor", declaration.name);
            }
        }
        for name in names {
            let mut alike = self.declared.iter().filter(|own| is_spelt_alike(&own.name, name));
            if !alike.clone().all(|own| is_same_hygiene(&own.name, name)) {
                refuse!("a macro may have made two variables named `{name}`");
            }
            match alike.next_back() {
                Some(Declaration { meaning: Meaning::Variable(id), shape, .. })
                    if self.may_be_exported(*id, shape, body) =>
                {
                    self.region.outputs.push(*id)
                }
                _ => refuse!("`{name}` is used later, and may not be a number"),
            }
        }
        self.source.output = (!names.is_empty()).then_some(Output::Tuple);
        Ok(())
    }

    fn may_end_early(
        &self,
        Declaration { meaning, shape, .. }: &Declaration,
        body: &[Stmt],
    ) -> bool {
        match (meaning, shape) {
            (Meaning::Alias(_), _) => true,
            (Meaning::Closure(closure), _) => closure.capture.is_none(),
            (_, Shape::List(item)) => matches!(**item, Shape::Number(_)),
            (Meaning::Variable(id), _) => {
                self.region[*id].number.is_some() || self.is_copy(*id, body)
            }
        }
    }

    /// A probe checks that it is a number. Should it be none, the original code must still compile,
    /// and so must not have moved it.
    fn may_be_exported(&self, id: VariableId, shape: &Shape, body: &[Stmt]) -> bool {
        let is_copy = self.is_copy(id, body);
        match shape {
            _ if self.region[id].is_outer() => false,
            Shape::Number(_) => is_copy || !body.iter().any(|stmt| may_move(Node::Stmt(stmt), id)),
            Shape::Unknown => is_copy,
            _ => false,
        }
    }

    /// Whether the variable is surely `Copy`, and borrows from nothing in the region.
    fn is_copy(&self, id: VariableId, body: &[Stmt]) -> bool {
        let variable = &self.region[id];
        if let Some((_, path)) = self.outer.variables.values().find(|(own, _)| *own == id) {
            return match path.origin {
                Origin::Binding(position) if path.bases.is_empty() => {
                    self.scope.bindings[position].is_primitive
                        || matches!(variable.kind, VariableKind::Length { .. })
                }
                _ => variable.number.is_some(),
            };
        }
        let Some((annotation, value)) = declaration(id, body) else { return false };
        annotation.is_some_and(|ty| number_named(&quoted_whole(&self.source[ty])).is_some())
            || value.is_some_and(|value| self.is_made_of_copies(value, body))
    }

    fn is_made_of_copies(&self, value: &Expr, body: &[Stmt]) -> bool {
        let holds = |part: &Expr| self.is_made_of_copies(part, body);
        match value.bare() {
            // Nothing can be moved out of an element.
            Expr::Literal { .. } | Expr::Element(_) | Expr::Extent(..) => true,
            Expr::Variable(id) => self.is_copy(*id, body),
            Expr::Unary(_, operand) | Expr::Block(_, Some(operand)) => holds(operand),
            Expr::Binary(left, _, right) => holds(left) && holds(right),
            Expr::If { then, otherwise, .. } => holds(then) && holds(otherwise),
            Expr::Apply(Apply { form: Form::Cast { .. }, .. }) => true,
            Expr::Apply(Apply { form: Form::Method(name, _), operands, .. }) => {
                Form::gives_number(name) && operands.iter().all(holds)
            }
            _ => false,
        }
    }
}

/// The annotation and the value in a variable's `let`.
fn declaration(id: VariableId, body: &[Stmt]) -> Option<(Option<Token>, Option<&Expr>)> {
    let mut found = None;
    for stmt in body {
        Node::Stmt(stmt).walk(&mut |node| match node {
            Node::Stmt(Stmt::Let { variable, annotation, value }) if *variable == id => {
                found = Some((*annotation, value.as_ref()))
            }
            _ => {}
        });
    }
    found
}

/// What a loop moves it must put back, unless it then jumps out.
fn may_move(node: Node<'_>, id: VariableId) -> bool {
    match node {
        Node::Expr(Expr::Variable(own)) => *own == id,
        Node::Stmt(Stmt::Loop(inner)) if !node.jumps() => {
            inner.header().any(|bound| may_move(Node::Expr(bound), id))
        }
        _ => {
            let mut moves = false;
            node.each_child(&mut |child| moves |= may_move(child, id));
            moves
        }
    }
}
