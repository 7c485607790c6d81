//! The code around a loop that runs in [batches](crate::front::Batched), and around a formula of whole arrays.

use proc_macro2::{Ident, Span, TokenStream};

use super::lints::hidden;
use super::site::{Site, invocation};
use crate::front::{Batched, Formula, Target, Way};
use crate::names::code;

/// An expression that does what the loop does. `original` is its own, with any regions that are inside it.
pub(crate) fn batches(site: Site<'_>, batched: Batched, original: TokenStream) -> TokenStream {
    let Batched { span, shape, source, way, body, admission, has_unknown_cost, .. } = batched;
    let choice = if admission.may_round_differently { code!(IfTiny) } else { code!(IfFaster) };
    let (private, invocation) =
        (site.options.private(), invocation(site, span, choice, has_unknown_cost));
    let (definitions, constants, ends) =
        (admission.definitions, admission.constants, admission.ends);
    let (body, results) = (code!({ #constants #body }), admission.results);
    let reason = "the loop has a value of a type whose code is not in sight, or has effects";
    let given = code!(&mut __invocation, __cenju::guard(__are_types_plain(), #reason));
    let unless_done =
        |call| code!({ #results.is(&()); if let __Some(__source) = #call { #original } });
    let run = match way {
        Way::Items => unless_done(code!(__cenju::for_each_item(#given, __source, |__batch| #body))),
        Way::Parts { size, halve } => unless_done(
            code!(__cenju::for_each_part(#given, __source, #size, #halve, |__batch| #body)),
        ),
        Way::Ahead { taker, rest, is_one_to_one } => {
            let taker = Ident::new(&format!("{taker:?}"), Span::mixed_site());
            code!(match __cenju::ahead(#given, &__source, (__cenju::Taker::#taker, #ends), #results, |__batch, __start, __list| #body) {
                __Some(__ahead) => {
                    let __items = __ahead.__cenju_items(&mut __invocation, __source, #is_one_to_one);
                    let __value = #rest;
                    __value
                }
                __None => #original,
            })
        }
    };
    let whole = code!(match (#source) {
        __source => {
            use #private::{self as __cenju, probes::*};
            #invocation
            #definitions
            let __outcome = #run;
            __outcome
        }
    });
    shape.map_or(whole.clone(), |shape| code!(match (#shape) { __shape => #whole }))
}

pub(crate) fn formula(
    site: Site<'_>,
    Formula { span, target, operands, original, element }: Formula,
) -> TokenStream {
    let (private, invocation) =
        (site.options.private(), invocation(site, span, code!(IfFaster), false));
    let (names, values): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
    let (typing, element) = (hidden(original.clone()), hidden(element));
    let given = code! {
        [#((&__cenju::Type::of(&#names)).__cenju_operand(&#names)),*],
        __cenju::Formula::of(|__old, __x| #element, |__old, __x| #element),
    };
    let attempt = match &target {
        Some(Target { place, .. }) => code!({
            let mut __view = #place.view_mut();
            __cenju::update(&mut __invocation, (&__cenju::Type::of(&__view)).__cenju_results(&mut __view), #given)
        }),
        None => code!(__cenju::evaluate(&mut __invocation, #given)),
    };
    let value = target.and_then(|own| own.value);
    let (name, value) = (value.as_ref().map(|_| code!(mut __target,)), value.into_iter());
    code!(match (#(#value,)* #(#values,)*) {
        (#name #(#names,)*) => {
            use #private::{self as __cenju, probes::*};
            #invocation
            // The operands learn their types here, before the probes ask for them.
            if false && __cenju::never() { let _ = #typing; }
            let __outcome = #attempt;
            match __outcome {
                __None => #original,
                __Some(__value) => __value,
            }
        }
    })
}
