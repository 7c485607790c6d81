//! Asks the effect analysis about a closure that the PEs will call, and writes the guard that its answer rests on.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;

use super::walk::Walker;
use crate::collections::Set;
use crate::front::lower::{Feedback, Guesses, Lowerer};
use crate::front::resolve::{ApproxTy, Scope};
use crate::front::syntax::quoted_whole;
use crate::ir::{Number, TypeId, VariableKind};
use crate::names::{code, witness};
use crate::options::Options;
use crate::refusal::{Result, refuse};

pub(crate) struct Admission {
    /// Statements that declare `__are_types_plain`, after `__source` has been.
    pub(crate) definitions: TokenStream,
    /// Statements for the start of the closure. A constant that it captured might not fold as the original's does.
    pub(crate) constants: TokenStream,
    /// The witness for the type of what it makes, which inference may choose.
    pub(crate) results: TypeId,
    /// Whether the code is known to return or to panic.
    pub(crate) ends: bool,
    /// Whether it may compare values by an order of the user's own.
    pub(crate) has_own_order: bool,
    /// Whether it has a float from outside, which a caller may make constant in the original alone.
    pub(crate) may_round_differently: bool,
}

/// Refuses if `code` has effects, or seems to change what it captures. It is given `item`s.
pub(crate) fn admit(
    code: &syn::Expr,
    item: &ApproxTy,
    scope: &Scope,
    options: &Options,
) -> Result<Admission> {
    let feedback = Feedback::default();
    let mut lowerer =
        Lowerer::new(scope, options, &feedback, Guesses { verbatim: true, ..Guesses::USUAL });
    lowerer.frame.may_keep_code = false;
    let mut template = code.clone();
    let operands = Walker::operands(&mut lowerer, &mut template)?;
    if let Some(array) = lowerer.region.arrays.iter().find(|array| array.is_written) {
        refuse!("the loop changes `{}`, which is not its item", array.name);
    }
    // The user's own tokens are compiled, and those reach each place from its variable.
    let paths = lowerer
        .outer
        .variables
        .values()
        .map(|(_, path)| path)
        .chain(lowerer.outer.arrays.iter().map(|own| &own.path));
    let places =
        paths.flat_map(|path| path.bases.iter().map(|(base, _)| base).chain([&path.tokens]));
    let (mut seen, places) = (Set::new(), Vec::from_iter(places.cloned()));
    let mut typing = TokenStream::new();
    lowerer.inferred = Default::default();
    let first = lowerer.source.types.len();
    for place in places.into_iter().filter(|own| seen.insert(quoted_whole(own))) {
        let ty = lowerer.new_type(String::new());
        typing.extend(code!(#ty.is_at(&raw const #place);));
        lowerer.inferred.take(ty, false);
    }
    let [results, source] = [(); 2].map(|()| lowerer.new_type(String::new()));
    [results, source].into_iter().for_each(|ty| lowerer.inferred.take(ty, true));
    let types =
        operands.iter().flat_map(|own| own.approx.items(false)).chain(item.items(true)).collect();
    let bound = code!(let __batch; let __start; let __list; let __shape; );
    let template = without_runtime(template.into_token_stream());
    lowerer.check_effects(&code!(#bound #template), types)?;
    let summary = lowerer.guard_effects()?.unwrap_or_default();
    let witnesses = (first..=source.0).map(TypeId).map(witness);
    let guard = &lowerer.source.definitions;
    let definitions = code! {
        #(let #witnesses = __unknown();)*
        if false && __cenju::never() { #typing #source.is(&__source); }
        #guard
    };
    let captured =
        || lowerer.outer.variables.values().map(|(id, path)| (&lowerer.region[*id], path));
    let constants = captured().filter(|(_, path)| path.bases.is_empty()).filter_map(|(_, path)| {
        let name = syn::parse2(path.tokens.clone()).ok()?;
        let value = scope.find(&name)?.constant.as_ref()?;
        Some(code!(let #name = __cenju::Type::of(&#name).pass(#value); let _ = #name;))
    });
    let has_float = captured().any(|(own, _)| {
        own.number == Some(Number::Float)
            && matches!(
                own.kind,
                VariableKind::Captured { constant: None, .. } | VariableKind::Borrowed(_)
            )
    });

    Ok(Admission {
        definitions,
        constants: constants.collect(),
        results,
        ends: summary.ends,
        has_own_order: summary.has_own_order,
        may_round_differently: has_float && summary.has_power,
    })
}

/// The analysis does not know the runtime's functions, which only move their arguments.
fn without_runtime(template: TokenStream) -> TokenStream {
    let mut is_in_path = false;
    let kept = template.into_iter().filter_map(|tree| match tree {
        TokenTree::Group(group) => {
            is_in_path = false;
            Some(Group::new(group.delimiter(), without_runtime(group.stream())).into())
        }
        other => {
            is_in_path |= matches!(&other, TokenTree::Ident(name) if name == "__cenju");
            (!is_in_path).then_some(other)
        }
    });
    kept.collect()
}
