//! `for` loops: all of the body in the closure if it changes only its item, and otherwise a prefix of it.

use quote::ToTokens;
use syn::{Expr, ExprForLoop};

use super::chains::Chain;
use super::prefix::{Cut, Exits};
use super::{Batched, Reader, Taker, Way};
use crate::front::syntax::{check_attributes, is_iterator, is_mentioned, names_in, unbracketed};
use crate::names::code;
use crate::refusal::Result;
use crate::target::Target;

impl Reader<'_> {
    pub(super) fn for_loop(&mut self, inner: &ExprForLoop) -> Option<Result<Batched>> {
        check_attributes(&inner.attrs).ok()?;
        let ExprForLoop { label, for_token, pat, expr, body, .. } = inner;
        let (span, source) = (for_token.span, code!(::core::iter::IntoIterator::into_iter(#expr)));
        let original = ExprForLoop { expr: syn::parse2(code!(__source)).ok()?, ..inner.clone() }
            .into_token_stream();
        let mut exits = Exits::of(&body.stmts);
        exits.leaves |= self.may_end_the_process(body);
        self.item = self.scope.items_of(Chain::of_items(expr).source);
        let mut refusal = None;
        if !exits.any() && self.may_lend_items(expr, body) {
            let chain = Chain::of_items(expr);
            let (own, items, all) = (chain.source, chain.on_batch(), chain.on_source());
            let source = code!(::core::iter::IntoIterator::into_iter(#own));
            let (original, body) = (
                code!(#label #for_token #pat in #all #body),
                code!(#label for #pat in #items #body),
            );
            let checked = chain.functions().try_for_each(|function| self.check_function(function));
            match checked.and_then(|()| self.finish(span, source, original, Way::Items, body)) {
                Err(own) => refusal = Some(own),
                batched => return Some(batched),
            }
        }
        // The loop that takes the items has no label.
        let is_named =
            label.as_ref().is_some_and(|own| is_mentioned(&own.name.ident, body.to_token_stream()));
        let cuts = if is_named || !is_cursor(expr) {
            Vec::new()
        } else {
            self.cuts(inner, &code!(__batch), &[])
        };
        for Cut { stage, pattern, rest } in cuts {
            let taker = if exits.any() { Taker::Search } else { Taker::User };
            let way = Way::Ahead {
                taker,
                rest: code!(for #pattern in __items { #(#rest)* }),
                is_one_to_one: false,
            };
            match self.finish(span, source.clone(), original.clone(), way, stage) {
                Err(own) => refusal = Some(own),
                batched => return Some(batched),
            }
        }
        refusal.map(Err)
    }

    fn may_end_the_process(&self, body: &syn::Block) -> bool {
        names_in(body.to_token_stream()).iter().map(ToString::to_string).any(|name| {
            matches!(&*name, "abort" | "exit")
                || self.scope.module.sight.ask(|program| program.may_diverge(&name)) == Some(true)
        })
    }

    /// Whether its items may be borrowed mutably, beside all that the closure borrows.
    pub(super) fn may_lend_items(&self, source: &Expr, body: &impl ToTokens) -> bool {
        let (text, names) =
            (source.to_token_stream().to_string(), names_in(source.to_token_stream()));
        // A closure cannot borrow one element of a list without the others.
        let shares_list = text.contains('[')
            && !text.contains("! [")
            && !text.contains("![")
            && names.first().is_some_and(|root| is_mentioned(root, body.to_token_stream()));
        let is_shared = is_cursor(source)
            && !text.contains("mut")
            && !matches!(unbracketed(source), Expr::Path(_));
        !shares_list && !is_shared
    }
}

/// Whether it is spelt like a standard iterator over ranges and slices, or like something that gives one.
pub(super) fn is_cursor(source: &Expr) -> bool {
    match unbracketed(source) {
        Expr::MethodCall(call) => match &*call.method.to_string() {
            "iter" | "chunks" | "chunks_exact" | "windows" => true,
            "cloned" | "copied" | "enumerate" | "into_iter" | "rev" | "skip" | "step_by"
            | "take" => is_iterator(&call.receiver) && is_cursor(&call.receiver),
            "zip" => {
                is_iterator(&call.receiver)
                    && is_cursor(&call.receiver)
                    && call.args.iter().all(is_cursor)
            }
            _ => false,
        },
        Expr::Range(range) => {
            range.start.is_some() && !(is_small(&range.start) && is_small(&range.end))
        }
        Expr::Reference(reference) => reference.mutability.is_none(),
        other => matches!(other, Expr::Path(_) | Expr::Field(_)),
    }
}

fn is_small(bound: &Option<Box<Expr>>) -> bool {
    bound
        .to_token_stream()
        .to_string()
        .trim_start_matches("- ")
        .parse()
        .is_ok_and(|own: u64| own < Target::FEWEST_TRIPS as u64)
}
