//! Calls of functions that are not under the attribute, and that are given a whole array that the region changes.
//!
//! Any other call can stay as it is written. For these, only the callee's body shows which elements it uses.
//! That is read from the callee's file, if the caller can name all that it names.

use proc_macro2::{Span, TokenStream};
use syn::{ExprCall, ExprMethodCall, Item, Path};

use crate::collections::Set;
use crate::front::lower::Lowerer;
use crate::front::resolve::{Function, ImplHeader, Instance};
use crate::front::syntax::{parse_item, quoted, respanned};
use crate::ir::{Expr, Reread, RereadId};
use crate::names::code;
use crate::refusal::Result;

impl Lowerer<'_> {
    /// `None` if it is no such call.
    pub(super) fn call_elsewhere(&mut self, call: &ExprCall, path: &Path) -> Option<Result<Expr>> {
        self.guesses.verbatim.then_some(())?;
        let instance = self.sight().value(path, &Instance::within(self.own_type()))?;
        let site = path.segments.last()?.ident.span();
        if self.feedback.inlines_readers
            && call.args.iter().any(|own| self.is_written_array(own))
            && let Some(function) =
                self.reread_function(&instance, site).filter(|own| self.can_inline(own).is_ok())
        {
            let arguments = call.args.iter().flat_map(|own| self.approx(own).items(true)).collect();
            let effects = self.check_effects(&TokenStream::new(), arguments);
            return Some(
                effects.and_then(|()| self.inline(&function, None, &Vec::from_iter(&call.args))),
            );
        }
        let takes_array = call.args.iter().any(|own| self.is_given_whole(own));
        (takes_array || self.reread.is_some()).then_some(())?;
        let function = self.reread_function(&instance, site);
        let arguments: Set<_> =
            call.args.iter().flat_map(|own| self.approx(own).items(true)).collect();
        // Lowering its body may show that the effect is in an arm which is not taken.
        let effect = self.check_effects(&code!(#path()), arguments.clone()).err();
        Some(self.check_effects(&TokenStream::new(), arguments).and_then(|()| {
            let lowered = self
                .pure_call(call, function.as_ref(), effect.clone())
                .map_err(|own| effect.unwrap_or(own))?;
            let is_plain = instance.item.is_some_and(|id| {
                self.sight().ask(|program| !program.tracks_caller(id)) == Some(true)
            });
            let last = if let Expr::Block(_, Some(tail)) = &lowered { tail } else { &lowered };
            self.region.plain_calls.extend(last.token().filter(|_| is_plain));
            Ok(lowered)
        }))
    }

    pub(super) fn method_elsewhere(&mut self, call: &ExprMethodCall) -> Option<Result<Expr>> {
        let (receiver, sight) = (self.approx(&call.receiver), self.sight());
        let instance = sight
            .method(&receiver, &call.method.to_string())
            .filter(|_| self.guesses.verbatim && !self.loops.is_empty())?;

        let is_needed = self.is_given_whole(&call.receiver)
            && sight
                .ask(|program| program.changes_receiver(instance.item?).then_some(()))?
                .is_some();
        (is_needed || call.args.iter().any(|own| self.is_given_whole(own))).then_some(())?;
        let function = self
            .reread_function(&instance, call.method.span())
            .filter(|own| own.signature.receiver().is_some())?;
        Some(self.check_method_lookup(call, &function).and_then(|()| {
            self.inline(&function, Some(&call.receiver), &Vec::from_iter(&call.args))
        }))
    }

    /// Its text has no place in this file, so what is said about it points to `site`, the name in the call.
    fn reread_function(&self, instance: &Instance, site: Span) -> Option<Function> {
        let (sight, id) = (self.sight(), instance.item?);
        let (parent, text) = sight.ask_here(|program, here| {
            (program.is_function(id) && program.is_certain(id)).then_some(())?;
            Some((program.parent(id), program.transplanted(id, here)?))
        })??;
        let owner = match parent.map(|own| sight.parsed(own, false)) {
            None => None,
            Some(block) => match &*block? {
                Item::Impl(block) if block.trait_.is_none() => Some(ImplHeader::of(block)),
                _ => return None,
            },
        };
        let tokens = respanned(text.parse().ok()?, Span::call_site().located_at(site));
        let Item::Fn(function) = parse_item(tokens).ok()? else { return None };
        Some(Function::reread(&function, owner))
    }

    /// Starts the record of a function that is inlined from its file.
    pub(super) fn note_reread(&mut self, function: &Function, site: Span) -> Option<RereadId> {
        let name = quoted(&function.signature.ident);
        self.region.rereads.extend(function.is_reread.then(|| Reread {
            key: String::new(),
            name,
            span: site,
            loops: Some(function.signature.ident.span()),
            is_required: true,
        }));
        function.is_reread.then(|| RereadId(self.region.rereads.len() - 1))
    }

    /// Whether the attribute itself has no function of that name to inline, and none is declared pure.
    pub(in crate::front::lower) fn has_no_source_for(&self, path: &Path) -> bool {
        self.scope
            .module
            .function(path, self.owner())
            .is_none_or(|own| self.can_inline(own).is_err())
            && !self.options.is_pure_path(path)
    }

    /// The opposite, for a method.
    pub(in crate::front::lower) fn has_source_for(&self, call: &ExprMethodCall) -> bool {
        let method = self.scope.module.method(self.approx(&call.receiver).pointee(), &call.method);
        method.is_some_and(|own| self.can_inline(own).is_ok() && !own.returns_reference())
    }
}
