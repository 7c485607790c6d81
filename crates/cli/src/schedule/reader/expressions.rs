//! The values of expressions, and the locations that they name.

use std::collections::BTreeMap;
use std::rc::Rc;

use proc_macro2::Span;
use syn::{Expr, ExprBinary, Lit, Member, Result, UnOp};

use super::Reader;
use super::state::check_mutable;
use super::syntax::{not_straight, operator, refusal, skip_assertion};
use super::value::{Location, Origin, Parts, Rest, Root, Value, Word};
use crate::schedule::outline::type_name;
use crate::schedule::times::Class;

/// An expression counts for several steps, which also limits how deeply values can nest.
const STEPS_OF_AN_EXPRESSION: usize = 4;

impl Reader<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        let span = self.spans.of(expr);
        self.state.operations.spend(STEPS_OF_AN_EXPRESSION, span)?;
        if let Some(location) = self.named_location(expr)? {
            return self.state.read(&location, span);
        }
        match expr {
            Expr::Lit(literal) => Ok(self.constant(Some(&literal.lit))),
            Expr::Const(_) => Ok(self.constant(None)),
            Expr::Paren(inner) => self.value(&inner.expr),
            Expr::Block(inner) => self.block(&inner.block),
            Expr::Unsafe(inner) => self.block(&inner.block),
            Expr::Macro(inner) => skip_assertion(&inner.mac).map(|()| Value::UNIT),
            Expr::Binary(binary) => self.binary(binary, span),
            Expr::Call(call) => self.call(call, span),
            Expr::MethodCall(call) => self.method_call(call, span, false),
            Expr::Tuple(tuple) => self.values(&tuple.elems).map(Value::sequence),
            Expr::Array(array) => self.values(&array.elems).map(Value::sequence),
            Expr::Unary(unary) => {
                let name = if matches!(unary.op, UnOp::Neg(_)) { "-" } else { "!" };
                let operand = self.value(&unary.expr)?;
                self.compute((Class::Logic, name, span), &[operand])
            }
            Expr::Cast(cast) => {
                let (name, operand) =
                    (format!("as {}", type_name(&cast.ty)), self.value(&cast.expr)?);
                self.compute((Class::Convert, &name, span), &[operand])
            }
            Expr::Assign(assignment) => {
                let value = self.value(&assignment.right)?;
                self.assign(&assignment.left, value).map(|()| Value::UNIT)
            }
            Expr::Reference(reference) => {
                let is_mutable = reference.mutability.is_some();
                let location = match self.named_location(&reference.expr)? {
                    Some(location) => location,
                    None => self.temporary(&reference.expr, true)?,
                };
                if is_mutable && self.state.referent(&location, span)?.is_none() {
                    check_mutable(&location, span)?;
                }
                Ok(Value::Reference(Location { is_mutable, ..location }))
            }
            Expr::Repeat(repeat) => {
                let rest = Rest::Each(self.value(&repeat.expr)?);
                Ok(Value::Parts(Rc::new(Parts { listed: BTreeMap::new(), rest })))
            }
            Expr::Struct(it) => {
                let fields = self.values(it.fields.iter().map(|field| &field.expr))?;
                let rest = it.rest.as_ref().map_or(Ok(Value::UNIT), |rest| self.value(rest))?;
                it.fields.iter().zip(fields).try_fold(rest, |whole, (field, value)| {
                    let key = self.field(&field.member);
                    self.state.with(whole, &[key], value, span)
                })
            }
            _ => Err(refusal(expr)),
        }
    }

    pub(super) fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Value>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// The location that `expr` names, or else a new one with its value.
    pub(super) fn location(&mut self, expr: &Expr) -> Result<Location> {
        self.named_location(expr)?.map_or_else(|| self.temporary(expr, false), Ok)
    }

    /// The same, past any references.
    pub(super) fn base(&mut self, expr: &Expr) -> Result<Location> {
        let location = self.location(expr)?;
        self.state.follow(location, self.spans.of(expr))
    }

    pub(super) fn element(&mut self, array: Location, subscript: &Expr) -> Result<Location> {
        if let Expr::Range(range) = subscript
            && range.start.is_none()
        {
            return Ok(array);
        }
        let span = self.spans.of(subscript);
        let outer = std::mem::replace(&mut self.is_in_subscript, true);
        let value = self.value(subscript)?;
        self.is_in_subscript = outer;
        // `a[[i, j]]` and `a[(i, j)]` are taken as `a[i][j]`.
        let keys = match value {
            Value::Parts(parts) => parts.listed.values().cloned().collect(),
            value => vec![value],
        };
        keys.iter().try_fold(array, |array, key| match self.state.words(key, span)?[..] {
            [key] => Ok(array.at(key)),
            _ => Err(not_straight(span, "this subscript")),
        })
    }

    pub(super) fn field(&mut self, member: &Member) -> Word {
        Word::integer(match member {
            Member::Unnamed(position) => position.index.into(),
            Member::Named(name) => {
                let unused = -1 - self.fields.len() as i64;
                *self.fields.entry(name.to_string()).or_insert(unused)
            }
        })
    }

    pub(super) fn compute(
        &mut self,
        operation @ (.., span): (Class, &str, Span),
        operands: &[Value],
    ) -> Result<Value> {
        let mut words = Vec::new();
        for operand in operands {
            words.extend(self.state.words(operand, span)?);
        }
        self.state.operations.compute(operation, &words, self.is_in_subscript).map(Value::Word)
    }

    fn named_location(&mut self, expr: &Expr) -> Result<Option<Location>> {
        Ok(Some(match expr {
            Expr::Paren(inner) => return self.named_location(&inner.expr),
            Expr::Path(path) => self.variable(&path.path),
            Expr::Field(it) => self.base(&it.base)?.at(self.field(&it.member)),
            Expr::Index(it) => {
                let array = self.base(&it.expr)?;
                self.element(array, &it.index)?
            }
            Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => {
                let pointer = self.location(&it.expr)?;
                let referent = self.state.referent(&pointer, self.spans.of(expr))?;
                // What a field in memory points to belongs to the same argument.
                let is_mutable = pointer.is_mutable && matches!(pointer.root, Root::Memory(_));
                referent.unwrap_or(Location { is_mutable, ..pointer })
            }
            _ => return Ok(None),
        }))
    }

    fn temporary(&mut self, expr: &Expr, is_mutable: bool) -> Result<Location> {
        let value = self.value(expr)?;
        Ok(self.state.new_variable(value, is_mutable))
    }

    fn variable(&mut self, path: &syn::Path) -> Location {
        let name = Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string())).join("::");
        let local = self.variables.get(&name).and_then(|variables| variables.last());
        if let Some(location) = local.or(self.globals.get(&name)) {
            return location.clone();
        }
        let value = match self.outline.constants.get(&name) {
            Some(Some(Expr::Lit(literal))) => self.constant(Some(&literal.lit)),
            _ => self.constant(None),
        };
        let global = self.state.new_variable(value, false);
        self.globals.insert(name, global.clone());
        global
    }

    fn constant(&mut self, literal: Option<&Lit>) -> Value {
        Value::Word(match literal {
            Some(Lit::Int(integer)) if let Ok(value) = integer.base10_parse() => {
                Word::integer(value)
            }
            _ => self.state.operations.unknown(Origin::Constant),
        })
    }

    fn binary(&mut self, binary: &ExprBinary, span: Span) -> Result<Value> {
        let (class, name, assigns) =
            operator(&binary.op).ok_or_else(|| not_straight(span, "this operator"))?;
        if assigns {
            let (right, target) = (self.value(&binary.right)?, self.base(&binary.left)?);
            let target_span = self.spans.of(&binary.left);
            let left = self.state.read(&target, target_span)?;
            let result = self.compute((class, name, span), &[left, right])?;
            return self.state.write(&target, result, target_span).map(|()| Value::UNIT);
        }
        let left = self.value(&binary.left)?;
        let writes = self.state.writes;
        let right = self.value(&binary.right)?;
        // Both sides are computed, which is harmless unless the second changes something.
        if matches!(name, "&&" | "||") && self.state.writes != writes {
            return Err(not_straight(self.spans.of(&binary.right), "a change that may be skipped"));
        }
        self.compute((class, name, span), &[left, right])
    }
}
