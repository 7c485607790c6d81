//! What the runtime must know of a region to choose between its versions.

use proc_macro2::{Span, TokenStream};

use super::Emitter;
use crate::ir::{Apply, Expr, Form, Node, Number, Stmt, VariableId, VariableKind};
use crate::names::code;
use crate::options::Options;
use crate::schedule::Trees;

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) function: &'a str,
    pub(crate) options: &'a Options,
    pub(crate) is_required: bool,
    /// Its panics have the location of the function's caller, which no closure can see.
    pub(crate) tracks_caller: bool,
}

/// Declares `__invocation`, for a region that begins at `span`. `original` names a variant of the runtime's `Original`.
pub(super) fn invocation(
    Site { function, is_required, .. }: Site<'_>,
    span: Span,
    original: TokenStream,
    has_unknown_cost: bool,
) -> TokenStream {
    // With the user's own hygiene, this is the line of their code and not of the attribute.
    let place = code!(as span => __cenju::std::file!(), __cenju::std::line!());
    code! {
        static __SITE: __cenju::Site = __cenju::Site::new(#function, #place, #is_required, __cenju::Original::#original, #has_unknown_cost);
        let mut __invocation = __cenju::Invocation::new(&__SITE);
    }
}

impl Emitter<'_> {
    pub(super) fn invocation(&self, site: Site<'_>, span: Span) -> TokenStream {
        let original = match () {
            _ if self.trees.phases().iter().any(|phase| phase.may_round_differently()) => {
                code!(Never)
            }
            _ if self.may_round_differently() => code!(IfTiny),
            _ => code!(IfFaster),
        };
        let is_unbounded = |node| match node {
            Node::Stmt(Stmt::Loop(inner)) => !self.model.bounds.contains_key(&inner.counter),
            _ => matches!(node, Node::Expr(Expr::Apply(Apply { form: Form::Opaque, .. }))),
        };
        let has_unknown_cost = self.region.nodes().any(|node| node.any(is_unbounded));
        invocation(site, span, original, has_unknown_cost)
    }

    /// The optimiser may simplify a power whose exponent a caller makes constant, and only in the
    /// original code. A choice by the clock would then change the result from run to run.
    fn may_round_differently(&self) -> bool {
        let is_literal = |node| {
            matches!(node, Node::Expr(Expr::Literal { .. } | Expr::Unary(..) | Expr::Binary(..)))
        };
        let may_be_constant_float = |operand: &Expr| {
            let is_float = |&id: &VariableId| {
                matches!(self.region[id].kind, VariableKind::Captured { constant: None, .. })
                    && self.region[id].number != Some(Number::Integer)
            };
            Node::Expr(operand).elements().is_empty()
                && Node::Expr(operand).variables().iter().any(is_float)
        };
        let is_open = |node| match node {
            Node::Expr(Expr::Apply(Apply { form, operands, .. })) => match form {
                Form::Method("powf" | "powi" | "powc", _) => operands
                    .last()
                    .is_some_and(|exponent| Node::Expr(exponent).any(|node| !is_literal(node))),
                Form::Opaque => operands.iter().any(may_be_constant_float),
                _ => false,
            },
            _ => false,
        };
        self.region.nodes().any(|node| node.any(is_open))
    }
}
