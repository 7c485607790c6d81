//! Lowers a whole function for a tool that only reads the IR, such as `cenju schedule`.
//!
//! No code is generated, so nothing has to be proved: parameters are locals, constants are literals,
//! and every call is opaque.

use proc_macro2::Span;

use super::patterns::RValue;
use super::{Feedback, Guesses, Lowerer};
use crate::front::resolve::{ApproxTy, Scope};
use crate::front::source::Source;
use crate::front::syntax::as_name;
use crate::ir::{Expr, Form, VariableKind};
use crate::names::code;
use crate::options::Options;
use crate::refusal::Result;

/// The first variables hold the arguments. The `Source` has [`Source::debug_info`].
pub(crate) fn lower_function(
    signature: &syn::Signature,
    body: &syn::Block,
) -> Result<(Expr, Source)> {
    let (scope, options, feedback) = (Scope::default(), Options::default(), Feedback::default());
    let mut lowerer = Lowerer::new(&scope, &options, &feedback, Guesses::USUAL);
    lowerer.source.debug_info = Some(Default::default());
    let argument = |_| lowerer.new_variable("argument", VariableKind::Local, Span::call_site());
    let (arguments, mut out) = (Vec::from_iter(signature.inputs.iter().map(argument)), Vec::new());
    for (input, id) in signature.inputs.iter().zip(arguments) {
        let pattern = match input {
            syn::FnArg::Typed(typed) => &*typed.pat,
            syn::FnArg::Receiver(syn::Receiver { mutability, self_token, .. }) => {
                &syn::parse_quote!(#mutability #self_token)
            }
        };
        lowerer.bind(
            pattern,
            RValue::Value(Expr::Variable(id)),
            ApproxTy::Unknown,
            None,
            &mut out,
        )?;
    }
    let value = lowerer.block(body)?;
    Ok((Expr::Block(out, Some(Box::new(value))), lowerer.source))
}

impl Lowerer<'_> {
    /// Whether the IR is for [`lower_function`].
    pub(super) fn is_for_analysis(&self) -> bool {
        self.source.debug_info.is_some()
    }

    /// Such IR goes through no costly pass, so it may be larger.
    pub(super) fn scaled(&self, limit: usize) -> usize {
        if self.is_for_analysis() { 16 * limit } else { limit }
    }

    /// Records where an operation is written. Finding a span is slow, so `span` is seldom called.
    pub(super) fn locate(&mut self, value: &Expr, span: impl FnOnce() -> Span) {
        if let (Some(info), Some(token)) = (&mut self.source.debug_info, value.bare().token()) {
            info.spans.entry(token).or_insert_with(span);
        }
    }

    /// A local that is called is the last operand.
    pub(super) fn opaque_call(&mut self, call: &syn::ExprCall) -> Result<Expr> {
        let callee = &*call.func;
        let local = as_name(callee).filter(|name| self.is_local(name)).map(|_| callee);
        let operands = self.exprs(call.args.iter().chain(local))?;
        Ok(self.apply(Form::Opaque, code!(#callee()), operands))
    }

    pub(super) fn opaque_method(&mut self, call: &syn::ExprMethodCall) -> Result<Expr> {
        let (operands, name) =
            (self.exprs([&*call.receiver].into_iter().chain(&call.args))?, &call.method);
        Ok(self.apply(Form::Opaque, code!(__operand.#name()), operands))
    }
}
