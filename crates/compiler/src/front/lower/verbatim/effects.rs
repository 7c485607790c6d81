//! Asks the effect analysis about the code that a region runs without having lowered it, and writes the
//! guard that its answer rests on.

use proc_macro2::TokenStream;
use quote::ToTokens;

use crate::advice::Advice;
use crate::collections::Set;
use crate::front::lower::Lowerer;
use crate::front::resolve::ApproxTy;
use crate::front::syntax::quoted_whole;
use crate::ir::TypeId;
use crate::names::{OPERAND, code};
use crate::program::{Effect, Fragment, ItemId, Summary};
use crate::refusal::{Refusal, Result, refuse};

/// What the region relies on the analysis for.
#[derive(Default)]
pub(in crate::front::lower) struct Inferred {
    code: Vec<String>,
    /// The types that lowered code spells, of which it may make values.
    named: Vec<TokenStream>,
    known_types: Set<(ItemId, bool)>,
    /// The types of what is taken from outside the region, each with whether it may be changed.
    operands: Set<(TypeId, bool)>,
    /// Whether a probe lets an operator or a destructor be the user's.
    is_probed: bool,
    pub(super) is_unsafe: bool,
    /// All the fields that the code may use.
    pub(in crate::front::lower) fields: Option<Set<&'static str>>,
}

impl Inferred {
    pub(in crate::front::lower) fn has_code(&self) -> bool {
        !self.code.is_empty()
    }

    pub(in crate::front::lower) fn name(&mut self, ty: &impl ToTokens) {
        self.named.push(ty.to_token_stream());
    }

    pub(in crate::front::lower) fn take(&mut self, ty: TypeId, is_changed: bool) {
        self.operands.insert((ty, is_changed));
    }
}

impl Lowerer<'_> {
    fn summarise(
        &self,
        code: &str,
        types: Set<(ItemId, bool)>,
        guesses: bool,
    ) -> Option<Result<Summary, Effect>> {
        let functions = self.options.pure_functions.iter().map(quoted_whole);
        let pure_types = self.options.pure_types.iter().map(|ty| {
            quoted_whole(ty)
                .split(['<'])
                .next()
                .unwrap_or_default()
                .rsplit("::")
                .next()
                .unwrap_or_default()
                .to_owned()
        });
        let fragment = Fragment {
            code: format!("let {OPERAND}; {code}"),
            types,
            pure: functions.chain(pure_types).collect(),
        };
        self.sight().ask_here(|program, here| program.summarise(here, &fragment, guesses))
    }

    /// Refuses unless the code is free of effects, where its operands have `types` among theirs.
    pub(in crate::front::lower) fn check_effects(
        &mut self,
        template: &TokenStream,
        types: Set<(ItemId, bool)>,
    ) -> Result<()> {
        let code = template.to_string();
        let Some(summary) = self.summarise(&code, types.clone(), false) else {
            refuse!("the crate's source is not in sight");
        };
        self.inferred.is_unsafe |= summary.map_err(refusal)?.is_unsafe;
        self.inferred.code.push(code);
        self.inferred.known_types.extend(types);
        Ok(())
    }

    /// Whether a macro is known not to jump out of itself.
    pub(super) fn is_self_contained(&self, call: &syn::Macro) -> bool {
        let code = call.to_token_stream().to_string();
        !matches!(
            self.summarise(&code, Set::new(), false),
            Some(Ok(Summary { macros_may_jump: true, .. }))
        )
    }

    /// A test that all the types in the region are ones whose code has no effects, or else `false`.
    pub(in crate::front::lower) fn are_types_plain(&mut self) -> TokenStream {
        self.inferred.is_probed |= self.guesses.verbatim && self.sight().function.is_some();
        if self.inferred.is_probed { code!(__are_types_plain()) } else { code!(false) }
    }

    /// Has the next round allow for operators that are not the standard ones, if an operand may have those.
    pub(in crate::front::lower) fn expect_operator(&mut self, approx: &ApproxTy) {
        let is_open = match approx.pointee() {
            ApproxTy::Named(named) => !self.scope.floats.iter().any(|own| *own == named.name),
            other => *other == ApproxTy::Unknown,
        };
        if self.guesses.verbatim && !self.feedback.has_operators && self.sight().function.is_some()
        {
            let has_any = || {
                self.summarise("", Set::new(), true)
                    .is_some_and(|summary| summary.is_ok_and(|own| own.has_operators))
            };
            self.revision.has_operators =
                self.revision.has_operators || approx.is_foreign() || is_open && has_any();
        }
    }

    /// Analyses all the code at once, since each part may hand values to the others, and writes the guard.
    pub(in crate::front::lower) fn guard_effects(&mut self) -> Result<Option<Summary>> {
        let inferred = std::mem::take(&mut self.inferred);
        if !inferred.has_code() && !inferred.is_probed {
            return Ok(None);
        }
        let named = inferred.named.iter().map(|own| own.to_string());
        let code = Vec::from_iter(inferred.code.iter().cloned().chain(named)).join("; ");
        let summary = self.summarise(&code, inferred.known_types.clone(), true);
        let test = match summary.clone() {
            Some(Ok(summary)) => {
                self.source.is_unsafe |= summary.is_unsafe;
                let test = self.admits(&inferred, &code, &summary);
                self.inferred.fields = Some(summary.fields);
                test
            }
            Some(Err(effect)) if inferred.has_code() => return Err(refusal(effect)),
            _ => code!(false),
        };
        self.source.definitions.extend(code!(let __are_types_plain = || #test;));
        let complaint = "the loop has a value of a type whose code is not in sight, or has effects";
        self.source.probes.extend(
            inferred.has_code().then(|| (code!(__are_types_plain()), complaint.to_owned())),
        );
        Ok(summary.and_then(Result::ok))
    }

    fn admits(
        &self,
        inferred: &Inferred,
        code: &str,
        Summary { types, shared_types, .. }: &Summary,
    ) -> TokenStream {
        let [owned, shared] = [true, false].map(|wanted| {
            inferred.operands.iter().filter(move |own| own.1 == wanted).map(|own| own.0)
        });
        let words = Set::from_iter(code.split(|own: char| !own.is_alphanumeric() && own != '_'));
        let (parameters, module) = self
            .sight()
            .ask_here(|program, here| (program.type_parameters(here), program.module_path(here)))
            .unwrap_or_default();
        let parameters = parameters.into_iter().filter(|own| words.contains(own)).map(|own| {
            syn::Ident::new(own, self.scope.span.unwrap_or_else(proc_macro2::Span::call_site))
        });
        let (pure, module) = (&self.options.pure_types, module.into_iter());
        code!({
            static __ADMITTED: __cenju::Admitted = __cenju::Admitted::new(&[#(#types),*], &[#(#shared_types),*]);
            #(::core::module_path!() == #module &&)* __ADMITTED.__cenju_admits(
                (#(#owned,)* #(__unknown::<#parameters>(),)*),
                (#(#shared,)*),
                (#(__unknown::<#pure>(),)*),
            )
        })
    }

    /// Notes the types of an operator's operand, so that one with effects is found when the loop is compiled.
    pub(in crate::front::lower) fn check_operand(&mut self, approx: &ApproxTy) -> Result<()> {
        if approx.definition().is_some() && self.feedback.has_operators {
            self.check_effects(&TokenStream::new(), approx.items(true).into_iter().collect())?;
        }
        Ok(())
    }
}

fn refusal(Effect { chain, deed, is_unread }: Effect) -> Refusal {
    let reason = match &chain[..] {
        [] => format!("the loop {deed}"),
        [only] => format!("the loop uses `{only}`, which {deed}"),
        [first, .., last] => format!("the loop uses `{first}`, and so `{last}`, which {deed}"),
    };
    let advice = if is_unread { Advice::Pure } else { Advice::SeparateEffect };
    Refusal::new(reason).advise(advice).finally()
}
