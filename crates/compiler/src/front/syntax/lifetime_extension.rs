//! Temporary lifetime extension, as in `let next = Some(&(x + 1.0));`.

use super::{is_place, split_tail, unbracketed};

/// Whether a `let` with this value extends the life of a temporary that a part of it borrows. On the
/// fast path such a part may be the argument of a call, which extends nothing.
pub(crate) fn extends_temporary(value: &syn::Expr, is_part: bool) -> bool {
    let in_part = |part: &syn::Expr| extends_temporary(part, true);
    let in_tail = |block| split_tail(block).1.is_some_and(in_part);
    match unbracketed(value) {
        syn::Expr::Reference(syn::ExprReference { expr, mutability, .. }) => {
            let is_promoted = mutability.is_none() && is_made_of_literals(expr);
            is_part && !is_place(expr) && !is_promoted || in_part(expr)
        }
        syn::Expr::Tuple(syn::ExprTuple { elems, .. })
        | syn::Expr::Array(syn::ExprArray { elems, .. }) => elems.iter().any(in_part),
        syn::Expr::Call(call) => {
            let is_constructor = matches!(unbracketed(&call.func), syn::Expr::Path(name)
                if name.path.segments.last().is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase)));
            is_constructor && call.args.iter().any(in_part)
        }
        syn::Expr::Struct(literal) => literal.fields.iter().any(|field| in_part(&field.expr)),
        syn::Expr::Cast(cast) => in_part(&cast.expr),
        syn::Expr::Block(inner) => in_tail(&inner.block),
        syn::Expr::If(choice) => {
            in_tail(&choice.then_branch)
                || choice.else_branch.as_ref().is_some_and(|(_, other)| in_part(other))
        }
        syn::Expr::Match(choice) => choice.arms.iter().any(|arm| in_part(&arm.body)),
        _ => false,
    }
}

fn is_made_of_literals(value: &syn::Expr) -> bool {
    match unbracketed(value) {
        syn::Expr::Lit(_) => true,
        syn::Expr::Unary(unary) => is_made_of_literals(&unary.expr),
        syn::Expr::Array(list) => list.elems.iter().all(is_made_of_literals),
        _ => false,
    }
}
