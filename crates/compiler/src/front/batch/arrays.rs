//! ndarray's own loops. Each part of an array still goes through the method that the user has called.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{Expr, ExprCall, ExprMethodCall, Pat, Token};

use super::{Batched, Cost, Reader, Taker, Way};
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{split_type, unbracketed};
use crate::names::code;
use crate::refusal::Result;

impl Reader<'_> {
    pub(super) fn array_method(&self, call: &ExprMethodCall) -> Option<Result<Batched>> {
        let ExprMethodCall { receiver, method, args, .. } = call;
        let function = args.first().filter(|_| args.len() == 1)?;
        let (source, size, halve) = match &*method.to_string() {
            "for_each" if self.is_zip(receiver) => {
                (receiver.to_token_stream(), code!(size), code!(__part.split()))
            }
            "map_inplace" | "mapv_inplace" if self.scope.approx(receiver).is_ndarray() => {
                let halve = code!({
                    let __axis = __part.max_stride_axis();
                    let __half = __part.len_of(__axis) / 2;
                    // ndarray walks an array without gaps in the order of its memory.
                    let __is_reversed =
                        __part.stride_of(__axis) < 0 && __part.as_slice_memory_order().is_some();
                    let (__first, __second) = __part.split_at(__axis, __half);
                    if __is_reversed { (__second, __first) } else { (__first, __second) }
                });
                (code!(#receiver.view_mut()), code!(len), halve)
            }
            _ => return None,
        };
        let on = |part| {
            ExprMethodCall { receiver: Box::new(Expr::Verbatim(part)), ..call.clone() }
                .into_token_stream()
        };
        let way =
            Way::Parts { size: code!(|__part| __part.#size()), halve: code!(|__part| #halve) };
        let (original, body) = (on(code!(({ __source }))), on(code!(({ __batch }))));
        Some(
            self.check_function(function)
                .and_then(|()| self.finish(method.span(), source, original, way, body)),
        )
    }

    fn is_zip(&self, zip: &Expr) -> bool {
        match unbracketed(zip) {
            Expr::MethodCall(call) => {
                (call.method == "and" || call.method == "and_broadcast")
                    && self.is_zip(&call.receiver)
            }
            Expr::Call(ExprCall { func, .. }) => {
                let Expr::Path(syn::ExprPath { qself: None, path, .. }) = &**func else {
                    return false;
                };
                self.scope.module.sight.is_of_ndarray(&owner(path), "Zip")
            }
            _ => false,
        }
    }

    /// `azip!`, as the `Zip` that it stands for.
    pub(super) fn zip_macro(&self, call: &syn::Macro) -> Option<Result<Batched>> {
        let (sight, zip) = (&self.scope.module.sight, syn::parse2(code!(::ndarray::Zip)).ok()?);
        let name = &call.path.segments.last().filter(|last| last.ident == "azip")?.ident;
        (sight.is_of_ndarray(&zip, "Zip")
            && !sight.ask(|program| program.redefines_macro(sight.function, "azip"))?)
        .then_some(())?;
        let (is_indexed, patterns, producers, body) = call.parse_body_with(zip_arguments).ok()?;
        let (first, rest) = producers.split_first()?;
        let start = if is_indexed { code!(indexed) } else { code!(from) };
        let whole = syn::parse2(code!(as name.span() => #zip::#start(#first) #(.and(#rest))*.for_each(|#(#patterns),*| #body))).ok()?;
        let mut batched = self.array_method(&whole)?;
        // Otherwise the macro's import would be unused.
        let used = code!(if false && __cenju::never() { #call; });
        batched.iter_mut().for_each(|own| own.admission.definitions.extend(used.clone()));
        Some(batched)
    }

    /// `Array::from_shape_fn`, whose elements can be computed ahead of it.
    pub(super) fn shape_function(&self, call: &ExprCall) -> Option<Result<Batched>> {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = &*call.func else { return None };
        let name = &path.segments.last().filter(|last| last.ident == "from_shape_fn")?.ident;
        let [shape, function @ Expr::Closure(closure)] = Vec::from_iter(&call.args)[..] else {
            return None;
        };
        // Any other shape may be column-major.
        let rank = match (
            unbracketed(shape),
            self.scope.approx(shape),
            split_type(closure.inputs.first()?).0,
        ) {
            (_, ApproxTy::Tuple(lengths), _) => lengths.len(),
            (_, ApproxTy::INTEGER, _) => 1,
            (Expr::MethodCall(size), _, Pat::Tuple(subscripts)) if size.method == "dim" => {
                subscripts.elems.len()
            }
            _ => return None,
        };
        let is_fit = self.scope.approx(&Expr::Call(call.clone())).is_ndarray()
            && !matches!(shape, Expr::Tuple(own) if own.elems.len() < 2);
        (is_fit && Cost::of(|cost| syn::visit::Visit::visit_expr(cost, function)) > Cost::Slight)
            .then_some(())?;
        // The shape is cut into its first axis, which is the source, and the others.
        let counters = Vec::from_iter((0..rank).map(|axis| crate::names::numbered("index", axis)));
        let index = if rank == 1 { code!(#(#counters)*) } else { code!((#(#counters),*)) };
        let indices = counters.iter().enumerate().skip(1).rev().fold(
            code!(::core::iter::once(#index)),
            |inner, (axis, counter)| {
                let axis = syn::Index::from(axis);
                code!((0..__shape.#axis).flat_map(move |#counter: ::core::primitive::usize| #inner))
            },
        );
        let (first, func) = (&counters[0], &call.func);
        let body = code!(__cenju::put(__list, __batch.flat_map(|#first: ::core::primitive::usize| #indices).map(#function)););
        let rest = code!(#func(__shape, { let mut __items = __items; move |_| ::core::iter::Iterator::next(&mut __items).expect("each index has an item") }));
        let length: TokenStream = if rank == 1 { code!(__shape) } else { code!(__shape.0) };
        let way = Way::Ahead { taker: Taker::User, rest, is_one_to_one: false };
        let batched = self.check_function(function).and_then(|()| {
            self.finish(name.span(), code!(0..#length), code!(#func(__shape, #function)), way, body)
        });
        Some(batched.map(|own| Batched { shape: Some(shape.to_token_stream()), ..own }))
    }
}

fn owner(path: &syn::Path) -> syn::Path {
    let mut owner = path.clone();
    owner.segments.pop();
    owner.segments.pop_punct();
    owner
}

/// `(index i, a in x, &b in y) body`
fn zip_arguments(input: ParseStream<'_>) -> syn::Result<(bool, Vec<Pat>, Vec<Expr>, Expr)> {
    let (list, mut patterns, mut producers);
    (patterns, producers) = (Vec::new(), Vec::new());
    syn::parenthesized!(list in input);
    let is_indexed =
        list.cursor().ident().is_some_and(|(word, _)| word == "index") && !list.peek2(Token![in]);
    if is_indexed {
        list.parse::<syn::Ident>()?;
        patterns.push(Pat::parse_single(&list)?);
        list.parse::<Token![,]>()?;
    }
    while !list.is_empty() {
        patterns.push(Pat::parse_single(&list)?);
        list.parse::<Token![in]>()?;
        producers.push(list.parse()?);
        list.parse::<Option<Token![,]>>()?;
    }
    Ok((is_indexed, patterns, producers, input.parse()?))
}
