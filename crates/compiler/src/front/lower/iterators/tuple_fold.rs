//! A `fold` over a tuple, with one variable for each part, so that each can be a reduction of its own.

use proc_macro2::Span;
use syn::{ExprMethodCall, Pat};

use crate::front::lower::Lowerer;
use crate::front::lower::patterns::RValue;
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{quoted, split_type, unbracketed};
use crate::ir::{Apply, Expr, Form, Node, Stmt, TypeId, VariableId, VariableKind};
use crate::names::code;
use crate::refusal::{Result, refuse};

pub(super) struct TupleFold {
    pub(super) stmts: Vec<Stmt>,
    pub(super) totals: Vec<VariableId>,
    /// The type of the whole.
    result: TypeId,
}

impl Lowerer<'_> {
    /// `None` unless the first value and the closure's pattern are both spelt as tuples.
    pub(super) fn tuple_fold(
        &mut self,
        call: &ExprMethodCall,
        site: (String, Span),
    ) -> Option<Result<TupleFold>> {
        let [syn::Expr::Tuple(start), syn::Expr::Closure(step)] =
            Vec::from_iter(call.args.iter().map(unbracketed))[..]
        else {
            return None;
        };
        let Pat::Tuple(names) = split_type(step.inputs.first()?).0 else { return None };
        let ends_in_tuple = match unbracketed(&step.body) {
            syn::Expr::Block(inner) => {
                matches!(inner.block.stmts.last(), Some(syn::Stmt::Expr(syn::Expr::Tuple(_), None)))
            }
            body => matches!(body, syn::Expr::Tuple(_)),
        };
        (call.method == "fold" && ends_in_tuple && names.elems.len() == start.elems.len())
            .then(|| self.fold_parts(call, start, names, site))
    }

    fn fold_parts(
        &mut self,
        ExprMethodCall { receiver, method, turbofish, args, .. }: &ExprMethodCall,
        start: &syn::ExprTuple,
        names: &syn::PatTuple,
        site: (String, Span),
    ) -> Result<TupleFold> {
        let (mut out, mut totals, mut typed) = (Vec::new(), Vec::new(), Vec::new());
        for (value, name) in start.elems.iter().zip(&names.elems) {
            let name = quoted(name);
            let variable = self.new_variable(&name, VariableKind::Local, method.span());
            let (ty, number) = (self.region[variable].ty, self.approx(value).number());
            self.region.variables[variable.0].number = number;
            out.push(Stmt::Let { variable, annotation: None, value: Some(self.expr(value)?) });
            totals.push(variable);
            typed.push(code!(#ty.pass(#value)));
        }
        let result = self.new_type("the `fold`".to_owned());
        out.extend(self.iterate(receiver, site, None, |this, item, approx, iterator| {
            let parts =
                totals.iter().map(|&id| (RValue::Variable(id), this.region[id].number.into()));
            let items = vec![(RValue::Tuple(parts.collect()), ApproxTy::Unknown), (item, approx)];
            let mut out = Vec::new();
            let (closure, value) = this.apply_to(&args[1], items, true, &mut out)?;
            let value = value.expect("a value was asked for").0;
            let Expr::Apply(Apply { form: Form::Build, operands, .. }) = value.bare() else {
                refuse!("the closure of the `fold` is not understood");
            };
            // A part that reads an earlier one needs its old value.
            let are_apart = operands.iter().enumerate().all(|(place, part)| {
                !Node::Expr(part).variables().iter().any(|id| totals[..place].contains(id))
            });
            let mut parts = operands.clone();
            for part in parts.iter_mut().filter(|_| !are_apart) {
                *part = Expr::Variable(this.temporary("part", part.clone(), &mut out));
            }
            for (&total, part) in totals.iter().zip(parts) {
                out.push(this.assign(Expr::Variable(total), "=", part));
            }
            this.hint(result, &code!((#iterator).#method #turbofish((#(#typed,)*), #closure)));
            Ok(out)
        })?);
        Ok(TupleFold { stmts: out, totals, result })
    }

    pub(super) fn tuple_of(&mut self, TupleFold { stmts, totals, result }: TupleFold) -> Expr {
        let holes = vec![code!(__operand); totals.len()];
        let value = self
            .build(code!((#(#holes,)*)), Vec::from_iter(totals.into_iter().map(Expr::Variable)));
        Expr::Block(stmts, Some(Box::new(self.converted(value, result))))
    }
}
