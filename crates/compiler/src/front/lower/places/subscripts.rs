//! The types of subscripts.
//!
//! A container may take several kinds of key, each with its own kind of element. Keys that are made
//! of the same parts are taken to be of one type, and so share a witness.

use quote::ToTokens;

use crate::collections::Set;
use crate::front::lower::Lowerer;
use crate::front::lower::names::Resolved;
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{
    is_polynomial, is_unit_variant, names_in, quoted, quoted_whole, unbracketed,
};
use crate::ir::{Brackets, Expr, Node, TypeId};
use crate::names::code;
use crate::refusal::{Result, refuse};

impl Lowerer<'_> {
    /// Lowers the subscripts in one pair of brackets. Also returns their [`Self::index_signature`].
    pub(crate) fn subscripts(
        &mut self,
        base: &syn::Expr,
        brackets: Brackets,
        keys: &[&syn::Expr],
    ) -> Result<(Vec<Expr>, String)> {
        let (mut subscripts, mut typed, mut is_new) = (Vec::new(), Vec::new(), false);
        for (position, key) in keys.iter().enumerate() {
            if is_unit_variant(key) {
                refuse!("`{}` is indexed by `{}`", quoted(base), quoted(key));
            }
            let subscript = self.expr(key)?;
            let is_inferred = Node::Expr(&subscript).any(takes_type_from_context);
            let mut name = format!("key {}", self.signature(key));
            if is_inferred || Node::Expr(&subscript).variables().is_empty() {
                name += &format!(" {position} {brackets:?} of {}", self.signature(base));
            }
            let ty = self.place_types.get(&name).copied().unwrap_or_else(|| {
                let ty = self.type_for(key);
                self.demand_subscript(ty);
                is_new = true;
                *self.place_types.entry(name).or_insert(ty)
            });
            typed.push(code!(#ty.pass(#key)));
            subscripts.push(if is_inferred { self.source.typed(subscript, ty) } else { subscript });
        }
        // A literal has the type that the container wants.
        self.typing.extend(is_new.then(|| match brackets {
            Brackets::Chained => code!(let _ = (#base)[#(#typed)*];),
            Brackets::Tuple => code!(let _ = (#base)[(#(#typed,)*)];),
            Brackets::Array => code!(let _ = (#base)[[#(#typed),*]];),
        }));
        Ok((subscripts, format!("{}{brackets:?}", self.index_signature(base, keys))))
    }

    /// Names the kind of key. Two places have one type if their bases have, and these are equal.
    pub(crate) fn index_signature(&self, base: &syn::Expr, keys: &[&syn::Expr]) -> String {
        let is_usual = matches!(self.approx(base).pointee(), ApproxTy::List(_))
            && keys.iter().all(|key| self.approx(key) == ApproxTy::INTEGER);
        let signatures = keys.iter().filter(|_| !is_usual).map(|key| self.signature(key));
        format!("[{}]", Vec::from_iter(signatures).join("; "))
    }

    /// The operands of a key, but for its integer literals, and whether it has an operator.
    fn signature(&self, key: &syn::Expr) -> String {
        let (mut operands, mut left) = (Set::new(), vec![key]);
        while let Some(operand) = left.pop() {
            match unbracketed(operand) {
                // Each operator of the user's own may give another type.
                syn::Expr::Binary(binary)
                    if is_polynomial(&binary.op) && self.options.pure_types.is_empty() =>
                {
                    left.extend([&*binary.left, &binary.right]);
                    operands.insert("+".to_owned());
                }
                syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => {
                    operands.insert(number.suffix().to_owned());
                }
                other => _ = operands.insert(self.with_definitions(other)),
            }
        }
        Vec::from_iter(operands).join(" ")
    }

    /// Spells some code so that two variables of one name differ.
    fn with_definitions(&self, code: &syn::Expr) -> String {
        let definition = |name: syn::Ident| {
            let path = syn::ExprPath { attrs: Vec::new(), qself: None, path: name.into() };
            match self.resolve(&path) {
                Ok(Resolved::Inner(known, _)) => {
                    format!(" {}", self.type_of_definition(&known.definition).0)
                }
                Ok(Resolved::Outer(_, position)) => format!(" @{position}"),
                _ => format!(" {}", self.frame.callers.len()),
            }
        };
        let names = names_in(code.to_token_stream()).into_iter();
        quoted_whole(code) + &names.map(definition).collect::<String>()
    }

    fn demand_subscript(&mut self, ty: TypeId) {
        let usize = TypeId::USIZE;
        let complaint = format!("the subscript {} is not a `usize`", self.source.types[ty.0]);
        self.source.subscript_probes.push((code!(#ty.is_same(#usize)), complaint));
    }
}

/// As `1 << k` does, and a choice between literals.
fn takes_type_from_context(node: Node<'_>) -> bool {
    match node {
        Node::Expr(Expr::Binary(left, operator, _)) if matches!(operator.symbol, "<<" | ">>") => {
            Node::Expr(left).variables().is_empty()
        }
        _ => matches!(node, Node::Expr(Expr::If { .. } | Expr::Match(..))),
    }
}
