//! Calls of `pure` functions, which may be lent the whole of an array from outside the region.
//!
//! Only one PE at a time can have such a reference. So a loop around the call is divided only if
//! the array is a work array, of which each PE gets its own.

use super::library::Function;
use super::place::{Root, Spot};
use super::shape::Shape;
use super::syntax::is_place;
use super::{Lowerer, called, quoted, quoted_whole, summary, unbracketed};
use crate::ir::{Expr, Form, Node, Stmt, TypeId};
use crate::names::code;
use crate::refusal::Result;

/// What is done with the body of a `pure` function that is lent an array to change. Each is tried in
/// turn.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum PureBodies {
    /// The function is called, and its body shows whether the array is a work array.
    #[default]
    Described,
    /// This also serves for an array of which each iteration has its own part.
    Inlined,
    Ignored,
}

/// An argument that borrows all of an array.
struct Whole<'e> {
    place: &'e syn::Expr,
    spot: Spot,
    is_mutable: bool,
}

impl Lowerer<'_> {
    /// `function` is the callee's source, if that is in sight.
    pub(super) fn pure_call(
        &mut self,
        call: &syn::ExprCall,
        function: Option<&Function>,
    ) -> Result<Expr> {
        let (callee, arguments) = (&call.func, Vec::from_iter(&call.args));
        let function = function.filter(|function| self.can_inline(function).is_ok());
        let mut lent = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let whole = self.whole(argument)?;
            let whole = whole.filter(|whole| whole.is_mutable || self.is_work_array(whole));
            let reach = function
                .filter(|_| whole.as_ref().is_some_and(|whole| self.is_work_array(whole)))
                .and_then(|function| summary::subscripts(function, position, &arguments));
            lent.push(whole.map(|whole| (whole, reach)));
        }

        // Only the callee's body can show what it does to such an array.
        let is_obscure =
            |(whole, reach): &(Whole<'_>, Option<_>)| whole.is_mutable && reach.is_none();
        let mut effects = Vec::new();
        if let Some(function) = function.filter(|_| lent.iter().flatten().any(is_obscure))
            && self.lessons.pure_bodies != PureBodies::Ignored
        {
            self.has_read_pure = true;
            let body = self.inline(function, None, &arguments)?;
            if self.lessons.pure_bodies == PureBodies::Inlined
                || !takes_slices(function, &lent)
                || Node::Expr(&body).swaps()
                || !Node::Expr(&body).assigned().is_empty()
            {
                return Ok(body);
            }
            // The body tells the analysis what the call does, and never runs.
            let template = code!(if false && __cenju::never() {
                let _ = __operand;
            });
            effects.push(Stmt::Eval(self.build(template, [body])));
            lent.iter_mut().flatten().for_each(|(_, reach)| *reach = Some(Vec::new()));
            self.has_described_calls = true;
        }

        let (mut operands, mut typed) = (Vec::new(), Vec::new());
        let lends = lent.iter().any(Option::is_some);
        for (argument, lent) in arguments.into_iter().zip(lent) {
            let Some((whole, reach)) = lent else {
                operands.push(self.argument(argument)?);
                typed.push(code!(#argument));
                continue;
            };
            let parameter = self.new_type(format!("the parameter for `{}`", quoted(argument)));
            operands.push(self.lend(whole, reach, argument, parameter)?);
            typed.push(code!(#parameter.pass(#argument)));
        }
        if lends {
            self.typing.extend(code!(let _ = #callee(#(#typed),*);));
        }
        let call =
            self.apply(Form::Opaque, called(callee, call.paren_token, operands.len()), operands);
        Ok(if effects.is_empty() { call } else { Expr::Block(effects, Some(Box::new(call))) })
    }

    /// Whether a `pure` method is given all of something that the region may change. As a call it
    /// would then keep the loops around it sequential.
    pub(super) fn must_inline(
        &mut self,
        call: &syn::ExprMethodCall,
        method: &Function,
    ) -> Result<bool> {
        if self.lessons.pure_bodies == PureBodies::Ignored || self.can_inline(method).is_err() {
            return Ok(false);
        }
        let mut lends = is_path(&call.receiver) && {
            let spot = self.spot(&call.receiver)?;
            spot.is_mutable && spot.path().is_some()
        };
        for argument in &call.args {
            lends |= self.whole(argument)?.is_some_and(|whole| whole.is_mutable);
        }
        self.has_read_pure |= lends;
        Ok(lends)
    }

    fn whole<'e>(&mut self, argument: &'e syn::Expr) -> Result<Option<Whole<'e>>> {
        let (mut place, is_mutable) = match (unbracketed(argument), self.shape(argument)) {
            (syn::Expr::Reference(reference), _) => {
                (unbracketed(&reference.expr), reference.mutability.is_some())
            }
            (place, Shape::Reference { is_mutable, .. }) => (place, is_mutable),
            _ => return Ok(None),
        };
        match place {
            syn::Expr::Index(syn::ExprIndex { expr, index, .. }) if quoted_whole(index) == ".." => {
                place = unbracketed(expr)
            }
            syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => {
                place = unbracketed(expr)
            }
            _ => {}
        }
        if !is_path(place) || !matches!(self.shape(place).pointee(), Shape::List(_)) {
            return Ok(None);
        }
        let spot = self.spot(place)?;
        let is_whole = matches!(spot.root, Root::Outer(_)) && spot.subscripts.is_empty();
        Ok(is_whole.then_some(Whole { place, spot, is_mutable }))
    }

    fn is_work_array(&self, whole: &Whole<'_>) -> bool {
        matches!(&whole.spot.root, Root::Outer(path) if self.is_filled(path))
    }

    /// A reference to all the elements, as a value of the type `parameter`.
    fn lend(
        &mut self,
        Whole { place, mut spot, is_mutable }: Whole<'_>,
        reach: Option<Vec<syn::Expr>>,
        argument: &syn::Expr,
        parameter: TypeId,
    ) -> Result<Expr> {
        let (container, item) = (self.hinted_place(place), self.item_type(place));
        self.demand_container(container);
        self.demand_list_reference(parameter, item);
        let view = self.view_of(&spot, true)?;
        let mut subscripts = Vec::new();
        for subscript in reach.iter().flatten() {
            let subscript = self.subscript(subscript)?;
            subscripts.push(self.sum(&view.start, &subscript));
        }
        (spot.slice, spot.reference) = (Some(view), None);
        let items = self.run(spot, is_mutable, reach.map(|_| subscripts), argument)?;
        let template =
            code!(({ let __items = __operand; unsafe { #parameter.refer_to(__items) } }));
        Ok(self.build(template, [items]))
    }
}

/// Whether each parameter that is lent an array refers to a slice or an array, and not to a `Vec`.
fn takes_slices<T>(function: &Function, lent: &[Option<T>]) -> bool {
    function.signature.inputs.iter().zip(lent).filter(|(_, lent)| lent.is_some()).all(|(input, _)| {
        matches!(input, syn::FnArg::Typed(typed) if matches!(&*typed.ty, syn::Type::Reference(reference)
            if matches!(*reference.elem, syn::Type::Slice(_) | syn::Type::Array(_))))
    })
}

/// Whether it is a name or a field of one, and so can be lowered twice.
fn is_path(place: &syn::Expr) -> bool {
    match unbracketed(place) {
        syn::Expr::Field(field) => is_path(&field.base),
        name => matches!(name, syn::Expr::Path(_)) && is_place(name),
    }
}
