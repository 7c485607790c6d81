//! Chains of iterators. The closure runs their `map`s and `filter`s, and the method that ends them takes the items.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit::Visit;
use syn::{Expr, ExprClosure, ExprForLoop, ExprMethodCall, Pat};

use super::loops::is_cursor;
use super::prefix::{Cut, Exits, bound_names};
use super::{Batched, Cost, Reader, Taker, Way};
use crate::front::resolve::number_named;
use crate::front::syntax::{is_iterator, names_in, quoted_whole, split_type, tail_of, unbracketed};
use crate::names::code;
use crate::refusal::Result;

/// A chain, without its last method.
pub(super) struct Chain<'e> {
    pub(super) source: &'e Expr,
    /// In order.
    stages: Vec<&'e ExprMethodCall>,
    /// Whether each item of the source gives just one, so that positions are kept.
    is_one_to_one: bool,
}

impl<'e> Chain<'e> {
    fn of(mut source: &'e Expr) -> Option<Self> {
        let mut stages = Vec::new();
        while !is_cursor(source) {
            let Expr::MethodCall(call) = unbracketed(source) else { return None };
            stages.insert(0, call);
            source = &call.receiver;
        }
        let mut is_one_to_one = true;
        for stage in &stages {
            match (&*stage.method.to_string(), stage.args.len()) {
                ("map", 1) | ("cloned" | "copied", 0) => {}
                ("enumerate", 0) if is_one_to_one => {}
                ("filter" | "filter_map" | "flat_map", 1) | ("flatten", 0) => is_one_to_one = false,
                _ => return None,
            }
        }
        is_iterator(source).then_some(Self { source, stages, is_one_to_one })
    }

    pub(super) fn on_batch(&self) -> TokenStream {
        self.stages.iter().fold(code!(__batch), |items, stage| match stage.method == "enumerate" {
            true => code!(::core::iter::zip(__start.., #items)),
            false => applied(stage, items),
        })
    }

    pub(super) fn on_source(&self) -> TokenStream {
        self.stages.iter().fold(code!(({ __source })), |items, stage| applied(stage, items))
    }

    /// Any iterator, with the stages at its end that take each item by itself.
    pub(super) fn of_items(mut source: &'e Expr) -> Self {
        let mut stages = Vec::new();
        while let Expr::MethodCall(call) = unbracketed(source)
            && ["filter", "filter_map", "flat_map", "map"].iter().any(|own| call.method == own)
            && is_iterator(&call.receiver)
        {
            stages.insert(0, call);
            source = &call.receiver;
        }
        Self { source, stages, is_one_to_one: false }
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = &'e Expr> {
        self.stages.iter().flat_map(|stage| &stage.args)
    }
}

fn applied(call: &ExprMethodCall, receiver: TokenStream) -> TokenStream {
    ExprMethodCall { receiver: Box::new(Expr::Verbatim(receiver)), ..call.clone() }
        .into_token_stream()
}

impl Reader<'_> {
    pub(super) fn chain(&mut self, last: &ExprMethodCall) -> Option<Result<Batched>> {
        let (name, arguments) = (last.method.to_string(), Vec::from_iter(&last.args));
        self.item = self.scope.items_of(Chain::of_items(&last.receiver).source);
        if name == "for_each"
            && let Some(batched @ Ok(_)) = self.each_item(last)
        {
            return Some(batched);
        }
        let chain = Chain::of(&last.receiver)?;
        let (items, original) = (chain.on_batch(), applied(last, chain.on_source()));

        let finish =
            |this: &Self, taker, own: Option<&Expr>, body: TokenStream, rest: TokenStream| {
                chain.functions().try_for_each(|function| this.check_function(function))?;
                own.map_or(Ok(()), |function| this.check_function(function))?;
                this.finish(
                    last.method.span(),
                    chain.source.to_token_stream(),
                    original.clone(),
                    Way::Ahead {
                        taker,
                        rest,
                        is_one_to_one: chain.is_one_to_one && taker == Taker::Library,
                    },
                    body,
                )
            };
        let (in_batch, taken) =
            (applied(last, code!(({ #items }))), applied(last, code!(({ __items }))));
        let (put, first) = (
            |items| code!(__cenju::put(__list, #items);),
            code!(::core::iter::Iterator::next(&mut { __items })),
        );
        let (found, rest) = match (&*name, &arguments[..]) {
            ("any", [_]) => (code!(#in_batch.then_some(())), code!(#first.is_some())),
            ("all", [_]) => (code!((!#in_batch).then_some(())), code!(#first.is_none())),
            ("find" | "find_map", [_]) => (in_batch.clone(), first),
            ("position", [_]) if chain.is_one_to_one => {
                (code!(#in_batch.map(|__place| __start + __place)), first)
            }
            _ => Default::default(),
        };
        if !found.is_empty() {
            return Some(finish(self, Taker::Search, Some(arguments[0]), put(found), rest));
        }
        let is_best = match (&*name, &arguments[..]) {
            ("min" | "max", []) | ("min_by_key" | "max_by_key", [_]) => true,
            ("min_by" | "max_by", [order]) => is_order_of_keys(order),
            ("reduce", [operation]) => is_extreme(operation),
            ("collect" | "count" | "last" | "product" | "sum" | "unzip", [])
            | ("for_each" | "partition", [_])
            | ("fold", [_, _]) => false,
            _ => return None,
        };
        // The best of the batches' bests is the best of all, unless the order is the user's own and is none.
        if is_best
            && let Ok(mut batched) = finish(
                self,
                Taker::Summary,
                arguments.first().copied(),
                put(in_batch),
                taken.clone(),
            )
            && !batched.admission.has_own_order
        {
            if let Some(probe) =
                arguments.first().and_then(|order| has_scalar_key(last, order, chain.on_source()))
            {
                batched.admission.definitions.extend(probe);
            }
            return Some(Ok(batched));
        }
        // All the items that one of the source's gives would be held at once, where the original holds none.
        let is_flat = chain
            .stages
            .iter()
            .any(|stage| stage.method == "flat_map" || stage.method == "flatten");
        (!is_flat || matches!(&*name, "collect" | "partition" | "unzip")).then_some(())?;
        if let ("fold" | "for_each", [before @ .., Expr::Closure(closure)]) =
            (&*name, &arguments[..])
            && let Some((inner, accumulator)) = as_loop(&last.receiver, closure, before.len())
        {
            let withheld =
                bound_names(|names| accumulator.iter().for_each(|own| names.visit_pat(own)));
            for Cut { stage, pattern, rest } in self.cuts(&inner, &items, &withheld) {
                let (method, output, accumulator) =
                    (&last.method, &closure.output, accumulator.iter());
                let rest = code!(__items.#method(#(#before,)* |#(#accumulator,)* #pattern| #output { #(#rest)* }));
                if let batched @ Ok(_) =
                    finish(self, Taker::User, Some(arguments[before.len()]), stage, rest)
                {
                    return Some(batched);
                }
            }
        }
        let stages = syn::parse2(items.clone()).ok()?;
        let cost = Cost::of(|cost| cost.visit_expr(&stages));

        let taker = if arguments.is_empty() { Taker::Library } else { Taker::User };
        (cost > Cost::Slight || is_flat).then(|| finish(self, taker, None, put(items), taken))
    }

    /// `for_each` on any iterator.
    fn each_item(&self, call: &ExprMethodCall) -> Option<Result<Batched>> {
        let function = call.args.first().filter(|own| {
            is_iterator(&call.receiver) && self.may_lend_items(&call.receiver, own)
        })?;
        let is_surely_iterator = names_in(call.receiver.to_token_stream())
            .iter()
            .any(|own| own.to_string().contains("iter") || own.to_string().contains("chunks"));
        let chain = Chain::of_items(&call.receiver);
        let (original, body) = (applied(call, chain.on_source()), applied(call, chain.on_batch()));
        is_surely_iterator.then(|| {
            chain.functions().chain([function]).try_for_each(|own| self.check_function(own))?;
            self.finish(
                call.method.span(),
                chain.source.to_token_stream(),
                original,
                Way::Items,
                body,
            )
        })
    }
}

/// The loop that a closure of `for_each` or of `fold` stands for, and the pattern of the accumulator.
fn as_loop<'c>(
    items: &Expr,
    closure: &'c ExprClosure,
    before: usize,
) -> Option<(ExprForLoop, Option<&'c Pat>)> {
    let Expr::Block(syn::ExprBlock { label: None, block, .. }) = &*closure.body else {
        return None;
    };
    let item = split_type(closure.inputs.get(before)?).0;
    let inner = syn::parse2::<Expr>(code!(for #item in (#items) #block)).ok()?;
    let Expr::ForLoop(inner) = inner else { return None };
    (!Exits::of(&block.stmts).leaves)
        .then(|| (inner, closure.inputs.first().filter(|_| before == 1)))
}

/// Whether it compares one key of both its arguments, and has no answer for NaN but a total order or a panic.
fn is_order_of_keys(order: &Expr) -> bool {
    let Expr::Closure(ExprClosure { inputs, body, .. }) = unbracketed(order) else {
        return ["f32::total_cmp", "f64::total_cmp", "Ord::cmp"].contains(&&*quoted_whole(order));
    };
    let Expr::MethodCall(outer) = tail_of(body) else { return false };
    let comparison = match (&*outer.method.to_string(), unbracketed(&outer.receiver)) {
        ("unwrap" | "expect", Expr::MethodCall(inner)) if inner.method == "partial_cmp" => inner,
        ("cmp" | "total_cmp", _) => outer,
        _ => return false,
    };
    let (Some(left), Some(right), Some(other)) =
        (inputs.first(), inputs.get(1), comparison.args.first())
    else {
        return false;
    };
    let [left, right] = [left, right].map(|own| (own, bound_names(|names| names.visit_pat(own))));
    // Each name of one pattern becomes its number, so that the two sides can be compared.
    let spelt = |tokens: TokenStream, names: &[syn::Ident]| {
        let text = tokens.to_string().trim_start_matches(['&', '*', '(', ' ']).to_owned();
        let words = text
            .split(|own: char| !own.is_alphanumeric() && own != '_')
            .filter(|word| !word.is_empty());
        let symbols = String::from_iter(text.chars().filter(|own| "+-*/%.,".contains(*own)));
        let word = |word: &str| {
            names
                .iter()
                .position(|name| name == word)
                .map_or(word.to_owned(), |place| format!("#{place}"))
        };
        (Vec::from_iter(words.map(word)), symbols)
    };
    let are_alike = |one: &[syn::Ident], two: &[syn::Ident]| {
        spelt(comparison.receiver.to_token_stream(), one) == spelt(other.to_token_stream(), two)
    };
    spelt(left.0.to_token_stream(), &left.1) == spelt(right.0.to_token_stream(), &right.1)
        && !matches!(unbracketed(&comparison.receiver), Expr::Tuple(_))
        && (are_alike(&left.1, &right.1) || are_alike(&right.1, &left.1))
}

/// Adds to the guard that `partial_cmp` is given numbers. With those, a NaN panics whichever pairs are compared.
fn has_scalar_key(call: &ExprMethodCall, order: &Expr, items: TokenStream) -> Option<TokenStream> {
    let Expr::Closure(ExprClosure { inputs, body, .. }) = unbracketed(order) else { return None };
    let Expr::MethodCall(outer) = tail_of(body) else { return None };
    let Expr::MethodCall(inner) = unbracketed(&outer.receiver) else { return None };
    let (method, key) = (&call.method, &inner.receiver);
    (inner.method == "partial_cmp" && outer.method != "cmp" && outer.method != "total_cmp").then(|| code! {
        let __key = __unknown();
        if false && __cenju::never() { let _ = #items.#method(|#inputs| { __key.is_at(&#key); #body }); }
        let __are_types_plain = || __are_types_plain() && (&(&__key).__cenju_target()).__cenju_target().is_arithmetic();
    })
}

/// `f64::max`, `|a, b| a.min(b)` and the like.
fn is_extreme(operation: &Expr) -> bool {
    let spelling = match unbracketed(operation) {
        Expr::Closure(ExprClosure { inputs, body, .. }) if inputs.len() == 2 => {
            let [one, other] = [0, 1].map(|place| quoted_whole(split_type(&inputs[place]).0));
            return ["min", "max"]
                .iter()
                .any(|name| quoted_whole(tail_of(body)) == format!("{one}.{name}({other})"));
        }
        path => quoted_whole(path),
    };
    spelling
        .split_once("::")
        .is_some_and(|(owner, name)| number_named(owner).is_some() && matches!(name, "min" | "max"))
}
