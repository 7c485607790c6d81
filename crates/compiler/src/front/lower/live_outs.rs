//! Live-out variables: those that a region's own statements declare, and the code after it may use.
//!
//! The original code runs in a block of its own, so each such name is declared again, from the
//! region's value. Any other `let` ends with that block, and so must have no destructor to speak of.
//! Nor may a reference to any of them outlast it.

use quote::ToTokens;
use syn::Ident;
use syn::ext::IdentExt;

use super::Lowerer;
use super::names::{Declaration, Definition};
use super::places::Origin;
use crate::front::resolve::{ApproxTy, is_same_hygiene, number_named};
use crate::front::source::Output;
use crate::front::syntax::{names_in, quoted_whole};
use crate::ir::{Apply, Expr, Form, Node, Stmt, Token, VariableId, VariableKind};
use crate::refusal::{Result, refuse};

impl Lowerer<'_> {
    /// Makes the region's value a tuple of the variables that have these `names` as `body` ends.
    pub(super) fn declare_live_outs(&mut self, names: &[Ident], body: &[Stmt]) -> Result<()> {
        for name in names {
            let mut alike = self.declared.iter().filter(|own| own.name.unraw() == name.unraw());
            if !alike.clone().all(|own| is_same_hygiene(&own.name, name)) {
                refuse!("a macro may have made two variables named `{name}`");
            }
            match alike.next_back() {
                Some(Declaration { definition: Definition::Variable(id), approx, .. })
                    if self.may_be_exported(*id, approx, body) =>
                {
                    self.region.outputs.push(*id)
                }
                _ => refuse!("`{name}` is used later, and may not be a number"),
            }
        }
        for declaration in &self.declared {
            if !self.may_end_early(declaration, body) {
                refuse!("`{}` may have a destructor", declaration.name);
            }
        }
        if let Some(name) = self.escaping_local(body) {
            refuse!("a reference to `{name}` may be kept");
        }
        self.check_moves(body, |_| true)?;
        self.source.output = (!names.is_empty()).then_some(Output::Tuple);
        Ok(())
    }

    /// Refuses if a `suspect` statement may move an assigned variable, which the fast path reads
    /// once more at its end.
    pub(super) fn check_moves(&self, body: &[Stmt], suspect: fn(&Stmt) -> bool) -> Result<()> {
        for id in body.iter().flat_map(|stmt| Node::Stmt(stmt).assigned()) {
            let moves = |stmt| suspect(stmt) && may_move(Node::Stmt(stmt), id);
            if body.iter().any(moves) && !self.is_copy(id, body) {
                refuse!("`{}` is assigned, and may then be moved", self.region[id].name);
            }
        }
        Ok(())
    }

    fn may_end_early(&self, declaration: &Declaration, body: &[Stmt]) -> bool {
        let Declaration { definition, approx, .. } = declaration;
        match (definition, approx) {
            (Definition::Alias(_), _) => true,
            // Even without `move`, it owns whatever its body consumes.
            (Definition::Closure(closure), _) => {
                let names = names_in(closure.body.to_token_stream());
                closure.capture.is_none()
                    && names.iter().filter_map(|name| self.scope.find(name)).all(|binding| {
                        binding.is_primitive
                            || matches!(binding.approx, ApproxTy::Reference { .. })
                            || is_list_of_numbers(&binding.approx)
                    })
            }
            (_, ApproxTy::List(_)) => is_list_of_numbers(approx),
            (Definition::Variable(id), _) => {
                self.region.outputs.contains(id) || self.is_copy(*id, body)
            }
        }
    }

    /// A `let` that ends with the region, and to which something from outside may get a reference.
    fn escaping_local(&self, body: &[Stmt]) -> Option<&Ident> {
        let nodes = Stmt::descendants(body);
        let is_outer = |place: &Expr| {
            place.element().is_some() || place.root().is_some_and(|id| self.region[id].is_outer())
        };
        let stores = |node: Node<'_>| match node {
            Node::Stmt(Stmt::Assign { place, operator, value }) => {
                is_outer(place)
                    && operator.symbol == "="
                    && !matches!(value.bare(), Expr::Binary(..))
            }
            _ => matches!(node, Node::Expr(Expr::Apply(Apply { form: Form::Opaque, .. }))),
        };
        // A pattern can borrow too, and a `let` can prolong the life of a temporary.
        let borrows = |node: Node<'_>| match node {
            Node::Expr(Expr::Apply(Apply { form: Form::Borrow { .. }, operands, .. })) => {
                !is_outer(&operands[0])
            }
            Node::Expr(Expr::Match(scrutinee, arms)) => {
                !is_outer(scrutinee) && arms.iter().any(|arm| !arm.variables.is_empty())
            }
            _ => false,
        };
        let is_borrowed = |own: &&Declaration| {
            let Definition::Variable(id) = own.definition else { return false };
            let value = declaration(id, body).and_then(|(_, value)| value);
            value.is_some_and(|value| !value.is_arithmetic() && Node::Expr(value).any(borrows))
                || nodes.iter().any(|&node| borrows(node) && node.mentions(id) > 0)
        };
        nodes
            .iter()
            .copied()
            .any(stores)
            .then(|| Some(&self.declared.iter().find(is_borrowed)?.name))?
    }

    /// A probe checks that it is a number. Should it be none, the original code must still compile,
    /// and so must not have moved it.
    fn may_be_exported(&self, id: VariableId, approx: &ApproxTy, body: &[Stmt]) -> bool {
        let is_copy = self.is_copy(id, body);
        match approx {
            _ if self.region[id].is_outer() => false,
            ApproxTy::Number(_) => {
                is_copy || !body.iter().any(|stmt| may_move(Node::Stmt(stmt), id))
            }
            ApproxTy::Unknown => is_copy,
            _ => false,
        }
    }

    /// Whether the variable is surely `Copy`, and borrows from nothing in the region.
    fn is_copy(&self, id: VariableId, body: &[Stmt]) -> bool {
        let variable = &self.region[id];
        if let Some(path) = self.outer.path_of(id) {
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

fn is_list_of_numbers(approx: &ApproxTy) -> bool {
    matches!(approx, ApproxTy::List(item) if matches!(**item, ApproxTy::Number(_)))
}

/// The annotation and the value in a variable's `let`.
fn declaration(id: VariableId, body: &[Stmt]) -> Option<(Option<Token>, Option<&Expr>)> {
    Stmt::descendants(body).into_iter().find_map(|node| match node {
        Node::Stmt(Stmt::Let { variable, annotation, value }) if *variable == id => {
            Some((*annotation, value.as_ref()))
        }
        _ => None,
    })
}

/// What a loop moves it must put back, unless it then jumps out.
fn may_move(node: Node<'_>, id: VariableId) -> bool {
    match node {
        Node::Expr(Expr::Variable(own)) => *own == id,
        Node::Stmt(Stmt::Assign { place, operator, value }) if place.is_variable(id) => {
            operator.symbol != "=" && may_move(Node::Expr(value), id)
        }
        Node::Stmt(Stmt::Loop(inner)) if !node.jumps() => {
            inner.header().any(|bound| may_move(Node::Expr(bound), id))
        }
        _ => node.children().into_iter().any(|child| may_move(child, id)),
    }
}
