//! The condition of an `assert!`, as its message has it.
//!
//! rustc prints the parsed expression, where `stringify!` would keep the spacing of the source.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Token};

use super::text::quoted_whole;

/// rustc breaks a longer line.
const LONGEST: usize = 77;

/// The condition among the `arguments` of an `assert!`, or `None` if rustc might print it
/// otherwise.
pub(crate) fn assertion_text(arguments: &TokenStream) -> Option<String> {
    let mut list: syn::ExprArray = syn::parse2(quote::quote!([#arguments])).ok()?;
    Ungroup.visit_expr_array_mut(&mut list);
    // Like rustc, syn prints brackets where precedence needs them.
    let condition = syn::parse2(list.elems.first()?.to_token_stream()).ok()?;
    text(&condition).filter(|text| text.len() <= LONGEST)
}

struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(group) = expr {
            *expr = std::mem::replace(&mut group.expr, Expr::PLACEHOLDER);
        }
    }
}

fn text(expr: &Expr) -> Option<String> {
    let path = |path: &dyn ToTokens| Some(quoted_whole(&path)).filter(|text| !text.contains('<'));
    Some(match expr {
        Expr::Lit(literal) => literal.to_token_stream().to_string(),
        Expr::Path(own) => path(own)?,
        Expr::Paren(inner) => format!("({})", text(&inner.expr)?),
        Expr::Unary(unary) => quoted_whole(&unary.op) + &text(&unary.expr)?,
        Expr::Reference(own) if own.mutability.is_none() => format!("&{}", text(&own.expr)?),
        Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
            format!("{} {} {}", text(left)?, quoted_whole(op), text(right)?)
        }
        Expr::Cast(cast) => format!("{} as {}", text(&cast.expr)?, path(&cast.ty)?),
        Expr::Field(field) => format!("{}.{}", text(&field.base)?, quoted_whole(&field.member)),
        Expr::Index(index) => format!("{}[{}]", text(&index.expr)?, text(&index.index)?),
        Expr::Array(array) => format!("[{}]", list(&array.elems)?),
        Expr::Tuple(tuple) if tuple.elems.len() > 1 => format!("({})", list(&tuple.elems)?),
        Expr::Call(call) => format!("{}({})", text(&call.func)?, list(&call.args)?),
        Expr::MethodCall(call) if call.turbofish.is_none() => {
            format!("{}.{}({})", text(&call.receiver)?, call.method, list(&call.args)?)
        }
        _ => return None,
    })
}

fn list(items: &Punctuated<Expr, Token![,]>) -> Option<String> {
    Some(items.iter().map(text).collect::<Option<Vec<_>>>()?.join(", "))
}
