//! The accessors of ndarray and of nalgebra, which are known without being read.

use syn::Expr;

use crate::front::resolve::ApproxTy;
use crate::front::syntax::{base_of, is_place, unbracketed};
use crate::names::{code, elements_field};

/// What a subscript or a method of a library's array computes. `approx` gives the type of an expression.
pub(super) fn expanded(
    expr: &Expr,
    approx: impl Fn(&Expr) -> ApproxTy,
    is_simple: impl Fn(&Expr) -> bool,
) -> Option<Expr> {
    let array = if let Expr::MethodCall(call) = expr { &call.receiver } else { base_of(expr)? };
    let is_matrix = match approx(array).pointee() {
        ApproxTy::Matrix(_) => true,
        ApproxTy::Ndarray(_) => false,
        _ => return None,
    };
    let field = elements_field(is_matrix);
    let tokens = match expr {
        _ if !is_place(array) || super::terms::is_element(array) => return None,
        Expr::Index(index) if is_matrix => match unbracketed(&index.index) {
            Expr::Tuple(key) if key.elems.len() == 2 && key.elems.iter().all(is_simple) => {
                let (row, column) = (&key.elems[0], &key.elems[1]);
                code!(#array.#field[({
                    __cenju::require((#row) < #array.nrows());
                    __cenju::require((#column) < #array.ncols());
                    (#column) * #array.nrows() + (#row)
                })])
            }
            key if approx(key) == ApproxTy::INTEGER => code!(#array.#field[#key]),
            _ => return None,
        },
        Expr::MethodCall(syn::ExprMethodCall { method, args, .. }) => {
            match (&*method.to_string(), args.first()) {
                ("iter" | "iter_mut", None) => code!(#array.#field[..#array.len()].#method()),
                ("uget", Some(key)) if !is_matrix => code!(&#array[#key]),
                ("uget_mut", Some(key)) if !is_matrix => code!(&mut #array[#key]),
                _ => return None,
            }
        }
        _ => return None,
    };
    syn::parse2(tokens).ok()
}
