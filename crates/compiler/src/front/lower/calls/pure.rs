//! Calls of `pure` functions, which may borrow the whole of an array from outside the region.
//!
//! Only one PE at a time can have such a reference. So a loop around the call is divided only if
//! the array is a work array, of which each PE gets its own.

use crate::front::lower::Lowerer;
use crate::front::lower::places::{LValue, Root};
use crate::front::resolve::{ApproxTy, Function, used_subscripts};
use crate::front::syntax::{called, is_place, quoted, quoted_whole, unbracketed};
use crate::ir::{Expr, Form, Node, Stmt, TypeId};
use crate::names::code;
use crate::refusal::{Refusal, Result};

/// What is done with the body of a `pure` function that may change a whole array. Each is tried in
/// turn.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum PureBodies {
    /// The function is called, and its body shows whether the array is a work array.
    #[default]
    Described,
    /// This also serves for an array of which each iteration has its own part.
    Inlined,
    Ignored,
}

/// An argument that borrows all of an array.
struct WholeArray<'e> {
    place: &'e syn::Expr,
    lvalue: LValue,
    is_mutable: bool,
}

impl Lowerer<'_> {
    /// `function` is the callee's source, if that is in sight. With an `effect`, that source must be lowered.
    pub(crate) fn pure_call(
        &mut self,
        call: &syn::ExprCall,
        function: Option<&Function>,
        effect: Option<Refusal>,
    ) -> Result<Expr> {
        let (callee, arguments) = (&call.func, Vec::from_iter(&call.args));
        let function = function.filter(|function| self.can_inline(function).is_ok());
        let mut passed = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let whole = self.whole_array(argument)?;
            let whole = whole.filter(|whole| whole.is_mutable || self.is_work_array(whole));
            let reach = function
                .filter(|_| whole.as_ref().is_some_and(|whole| self.is_work_array(whole)))
                .and_then(|function| used_subscripts(function, position, &arguments));
            passed.push(whole.map(|whole| (whole, reach)));
        }

        // Only the callee's body can show what it does to such an array.
        let is_unsummarised =
            |(whole, reach): &(WholeArray<'_>, Option<_>)| whole.is_mutable && reach.is_none();
        // A struct that is lent whole can only be seen into.
        let lends_struct = passed.iter().zip(&arguments).any(|(passed, own)| {
            passed.is_none()
                && matches!(self.approx(own), ApproxTy::Reference { is_mutable: true, .. })
                && self.is_given_whole(own)
        });
        if let Some(function) = function.filter(|own| own.is_reread && lends_struct) {
            return self.inline(function, None, &arguments);
        }
        let mut effects = Vec::new();
        if let Some(function) = function.filter(|_| passed.iter().flatten().any(is_unsummarised))
            && self.feedback.pure_bodies != PureBodies::Ignored
        {
            self.has_read_pure = true;
            let body = self.inline(function, None, &arguments)?;
            if self.feedback.pure_bodies == PureBodies::Inlined
                || !takes_slices(function, &passed)
                || Node::Expr(&body).swaps()
                || !Node::Expr(&body).assigned().is_empty()
            {
                return Ok(body);
            }
            // The body tells the analysis what the call does, and never runs.
            let template = code!(if false && __cenju::never() {
                let _ = __operand;
            });
            let description = self.build(template, [body]);
            self.region.descriptions.extend(description.token());
            effects.push(Stmt::Eval(description));
            passed.iter_mut().flatten().for_each(|(_, reach)| *reach = Some(Vec::new()));
            self.has_described_calls = true;
        } else if let Some(effect) = effect {
            return Err(effect);
        }

        let (mut operands, mut typed) = (Vec::new(), Vec::new());
        let borrows = passed.iter().any(Option::is_some);
        for (argument, passed) in arguments.into_iter().zip(passed) {
            let Some((whole, reach)) = passed else {
                operands.push(self.argument(argument)?);
                typed.push(code!(#argument));
                continue;
            };
            let parameter = self.new_type(format!("the parameter for `{}`", quoted(argument)));
            operands.push(self.pass_array(whole, reach, argument, parameter)?);
            typed.push(code!(#parameter.pass(#argument)));
        }
        if borrows {
            self.typing.extend(code!(let _ = #callee(#(#typed),*);));
        }
        let call =
            self.apply(Form::Opaque, called(callee, call.paren_token, operands.len()), operands);
        Ok(if effects.is_empty() { call } else { Expr::Block(effects, Some(Box::new(call))) })
    }

    /// Whether a `pure` method is given all of something that the region may change. As a call it
    /// would then keep the loops around it sequential.
    pub(crate) fn must_inline(
        &mut self,
        call: &syn::ExprMethodCall,
        method: &Function,
    ) -> Result<bool> {
        if self.feedback.pure_bodies == PureBodies::Ignored || self.can_inline(method).is_err() {
            return Ok(false);
        }
        let mut borrows = is_path(&call.receiver) && {
            let lvalue = self.lvalue(&call.receiver)?;
            lvalue.is_mutable && lvalue.path().is_some()
        };
        for argument in &call.args {
            borrows |= self.whole_array(argument)?.is_some_and(|whole| whole.is_mutable);
        }
        self.has_read_pure |= borrows;
        Ok(borrows)
    }

    fn whole_array<'e>(&mut self, argument: &'e syn::Expr) -> Result<Option<WholeArray<'e>>> {
        let (mut place, is_mutable) = match (unbracketed(argument), self.approx(argument)) {
            (syn::Expr::Reference(reference), _) => {
                (unbracketed(&reference.expr), reference.mutability.is_some())
            }
            (place, ApproxTy::Reference { is_mutable, .. }) => (place, is_mutable),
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
        if !is_path(place) || !matches!(self.approx(place).pointee(), ApproxTy::List(_)) {
            return Ok(None);
        }
        let lvalue = self.lvalue(place)?;
        let is_whole = matches!(lvalue.root, Root::Outer(_)) && lvalue.subscripts.is_empty();
        Ok(is_whole.then_some(WholeArray { place, lvalue, is_mutable }))
    }

    /// Whether an argument is a shared reference to all of an array that the region writes.
    pub(super) fn is_written_array(&mut self, argument: &syn::Expr) -> bool {
        let Ok(Some(whole)) = self.whole_array(argument) else { return false };
        !whole.is_mutable
            && whole.lvalue.path().is_some_and(|path| self.feedback.written.contains(&path.name))
    }

    fn is_work_array(&self, whole: &WholeArray<'_>) -> bool {
        matches!(&whole.lvalue.root, Root::Outer(path) if self.is_filled(path))
    }

    /// Whether an argument lends all of something from outside the region that it may change, or all of a work array.
    pub(super) fn is_given_whole(&mut self, argument: &syn::Expr) -> bool {
        if let Ok(Some(whole)) = self.whole_array(argument) {
            return whole.lvalue.slice.is_none()
                && (whole.is_mutable || self.is_work_array(&whole));
        }
        let (place, is_mutable) = match unbracketed(argument) {
            syn::Expr::Reference(reference) => (&*reference.expr, reference.mutability.is_some()),
            place => {
                (place, !matches!(self.approx(place), ApproxTy::Number(_) | ApproxTy::Unknown))
            }
        };
        is_mutable
            && is_path(place)
            && self.lvalue(place).is_ok_and(|lvalue| lvalue.is_mutable && lvalue.path().is_some())
    }

    /// A reference to all the elements of an array, as a value of the type `parameter`.
    fn pass_array(
        &mut self,
        WholeArray { place, mut lvalue, is_mutable }: WholeArray<'_>,
        reach: Option<Vec<syn::Expr>>,
        argument: &syn::Expr,
        parameter: TypeId,
    ) -> Result<Expr> {
        let (container, item) = (self.hinted_place(place), self.item_type(place));
        self.demand_container(container);
        self.demand_list_reference(parameter, item);
        let view = self.subslice_of(&lvalue, true)?;
        let mut subscripts = Vec::new();
        for subscript in reach.iter().flatten() {
            let subscript = self.subscript(subscript)?;
            subscripts.push(self.sum(&view.start, &subscript));
        }
        (lvalue.slice, lvalue.reference) = (Some(view), None);
        let items = self.borrow_slice(lvalue, is_mutable, reach.map(|_| subscripts), argument)?;
        let template =
            code!(({ let __items = __operand; unsafe { #parameter.refer_to(__items) } }));
        Ok(self.build(template, [items]))
    }
}

/// Whether each parameter that is passed an array refers to a slice or an array, and not to a `Vec`.
fn takes_slices<T>(function: &Function, passed: &[Option<T>]) -> bool {
    function.signature.inputs.iter().zip(passed).filter(|(_, passed)| passed.is_some()).all(|(input, _)| {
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
