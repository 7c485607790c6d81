//! ndarray's `indexed_iter`, as the nest of loops that it stands for.

use syn::{Expr, ExprForLoop, Pat};

use super::{is_place, names_in, unbracketed};
use crate::names::{code, numbered};

/// `None` for any other loop, and where the pattern does not show the number of axes. `depth` keeps the names apart.
pub(crate) fn as_indexed_nest(
    inner: &ExprForLoop,
    is_ndarray: impl Fn(&Expr) -> bool,
    depth: usize,
) -> Option<ExprForLoop> {
    let (Expr::MethodCall(call), Pat::Tuple(item), None) =
        (unbracketed(&inner.expr), &*inner.pat, &inner.label)
    else {
        return None;
    };
    let (array, body) = (&call.receiver, &inner.body);
    let borrow = match &*call.method.to_string() {
        "indexed_iter" => code!(&),
        "indexed_iter_mut" => code!(&mut),
        _ => return None,
    };
    let [Pat::Tuple(index), element] = Vec::from_iter(&item.elems)[..] else { return None };
    let may_break = names_in(code!(#body)).iter().any(|name| name == "break");
    let has_rest = index.elems.iter().any(|own| matches!(own, Pat::Rest(_)));
    (is_place(array) && is_ndarray(array) && !may_break && !has_rest).then_some(())?;
    let counters =
        Vec::from_iter((0..index.elems.len()).map(|axis| numbered("axis", depth + axis)));
    let names = index.elems.iter();
    let mut nest =
        code!(let #element = #borrow #array[[#(#counters),*]]; #(let #names = #counters;)* #body);
    for (axis, counter) in counters.iter().enumerate().rev() {
        let (keyword, axis) = (&inner.for_token, syn::Index::from(axis));
        nest = code!(#keyword #counter in 0..#array.shape()[#axis] { #nest });
    }
    if let Expr::ForLoop(nest) = syn::parse2(nest).ok()? { Some(nest) } else { None }
}
