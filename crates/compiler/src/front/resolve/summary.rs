//! An access summary of a function: the subscripts with which it indexes a slice parameter.
//!
//! Unlike inlining, it needs to understand nothing else in the body.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Expr, FnArg, Ident, Pat, Type};

use super::module_items::Function;
use crate::front::syntax::{
    as_name, has_unknown_macro, is_mentioned, is_polynomial, names_in, quoted_whole, unbracketed,
};

/// The subscripts with which a call indexes its argument at `position`, as the caller would spell
/// them. `None` if the function uses that parameter in any other way.
pub(crate) fn used_subscripts(
    function: &Function,
    position: usize,
    arguments: &[&Expr],
) -> Option<Vec<Expr>> {
    let mut parameters = Vec::new();
    for input in &function.signature.inputs {
        let FnArg::Typed(syn::PatType { pat, ty, .. }) = input else { return None };
        let Pat::Ident(name) = &**pat else { return None };
        parameters.push((name.mutability.is_none().then_some(&name.ident), &**ty));
    }
    let (Some(array), Type::Reference(reference)) = parameters.get(position)? else { return None };
    matches!(*reference.elem, Type::Slice(_) | Type::Array(_)).then_some(())?;

    let mut uses =
        ParameterUses { array, subscripts: Vec::new(), declared: Vec::new(), is_formatted: false };
    uses.visit_block(&function.body);
    let body = function.body.to_token_stream();
    let mentions = names_in(body.clone()).iter().filter(|name| name == array).count();
    (mentions == uses.subscripts.len() && !uses.is_formatted && !has_unknown_macro(body))
        .then_some(())?;

    let argument = |name: &Ident| {
        let is_it = |(own, ty): &(_, &Type)| *own == Some(name) && quoted_whole(ty) == "usize";
        let argument = arguments.get(parameters.iter().position(is_it)?)?;
        substitute(argument, &|name| Some(syn::parse_quote!(#name)))
            .filter(|_| !uses.declared.contains(&name))
    };
    let mut distinct: Vec<Expr> = Vec::new();
    for subscript in &uses.subscripts {
        let subscript = substitute(subscript, &argument)?;
        if !distinct.iter().any(|known| quoted_whole(known) == quoted_whole(&subscript)) {
            distinct.push(subscript);
        }
    }
    Some(distinct)
}

/// Arithmetic on literals and names, with each name replaced. It can be evaluated a second time.
fn substitute(value: &Expr, replace: &dyn Fn(&Ident) -> Option<Expr>) -> Option<Expr> {
    match unbracketed(value) {
        literal @ Expr::Lit(_) => Some(literal.clone()),
        Expr::Path(path) => replace(path.path.get_ident()?),
        Expr::Binary(syn::ExprBinary { left, op, right, .. }) if is_polynomial(op) => {
            let (left, right) = (substitute(left, replace)?, substitute(right, replace)?);
            Some(syn::parse_quote!((#left #op #right)))
        }
        _ => None,
    }
}

struct ParameterUses<'f> {
    array: &'f Ident,
    subscripts: Vec<&'f Expr>,
    /// These may hide parameters.
    declared: Vec<&'f Ident>,
    is_formatted: bool,
}

impl<'f> Visit<'f> for ParameterUses<'f> {
    fn visit_expr_index(&mut self, index: &'f syn::ExprIndex) {
        if as_name(&index.expr) == Some(self.array) {
            self.subscripts.push(&index.index);
        }
        visit::visit_expr_index(self, index);
    }

    fn visit_pat_ident(&mut self, pattern: &'f syn::PatIdent) {
        self.declared.push(&pattern.ident);
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_item_const(&mut self, item: &'f syn::ItemConst) {
        self.declared.push(&item.ident);
    }

    fn visit_macro(&mut self, call: &'f syn::Macro) {
        self.is_formatted |= is_mentioned(self.array, call.to_token_stream());
    }
}
