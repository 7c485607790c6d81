//! Binds patterns: those of `let`, of loops, of parameters and of `match` arms.

use std::rc::Rc;

use proc_macro2::TokenStream;
use syn::visit_mut::{self, VisitMut};
use syn::{Pat, PatIdent};

use super::Lowerer;
use super::names::{Definition, stable_name};
use super::places::{LValue, Reference};
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{extends_temporary, is_place, quoted, split_type, unbracketed};
use crate::ir::{Expr, Form, Node, Number, Stmt, Token, TypeId, Usage, VariableId, VariableKind};
use crate::names::code;
use crate::refusal::{Result, refuse};

/// A value that a pattern is matched against, such as an argument or an iterator's item. It stays
/// symbolic, so that a reference to an element can become a subscript.
#[derive(Clone)]
pub(super) enum RValue {
    /// A value of the type that the pattern expects.
    Value(Expr),
    /// The same, and nothing changes it while the pattern's names are in scope.
    Variable(VariableId),
    /// A value that has that type only if the probes pass.
    Foreign(Expr),
    /// A reference to a place whose subscripts have been spilled.
    Reference {
        lvalue: Box<LValue>,
        is_mutable: bool,
        is_foreign: bool,
    },
    /// The value in such a place.
    Copy(Box<LValue>),
    Tuple(Vec<(RValue, ApproxTy)>),
    /// `&item`, as `filter` gives it.
    Borrowed(Box<RValue>),
}

impl Lowerer<'_> {
    /// `may_alias` says whether the value is, or could be, a reference.
    pub(super) fn rvalue(
        &mut self,
        pattern: &Pat,
        value: &syn::Expr,
        may_alias: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<RValue> {
        match (pattern, unbracketed(value)) {
            (Pat::Tuple(names), syn::Expr::Tuple(values))
                if names.elems.len() == values.elems.len() =>
            {
                let mut items = Vec::new();
                for (name, value) in names.elems.iter().zip(&values.elems) {
                    let item = self.rvalue(name, value, may_alias, out)?;
                    items.push((self.evaluated(item, out), self.approx(value)));
                }
                Ok(RValue::Tuple(items))
            }
            (Pat::Ident(_) | Pat::Reference(_), syn::Expr::Reference(reference))
                if may_alias && is_place(&reference.expr) =>
            {
                let lvalue = self
                    .writing(reference.mutability.is_some(), |this| this.lvalue(&reference.expr))?;
                self.reference_to(lvalue, reference.mutability.is_some(), &reference.expr, out)
            }
            (Pat::Ident(_) | Pat::Reference(_), place) if may_alias && is_place(place) => {
                let mut lvalue = self.lvalue(place)?;
                match (lvalue.reference, self.approx(place)) {
                    (Some(Reference { is_mutable, is_foreign, .. }), _) => {
                        self.spill_subscripts(&mut lvalue, out)?;
                        Ok(RValue::Reference { lvalue: Box::new(lvalue), is_mutable, is_foreign })
                    }
                    (_, ApproxTy::Reference { is_mutable, target })
                        if lvalue.path().is_some() && target.number().is_none() =>
                    {
                        lvalue.is_reborrowed = true;
                        Ok(RValue::Reference {
                            lvalue: Box::new(lvalue),
                            is_mutable,
                            is_foreign: false,
                        })
                    }
                    _ => Ok(RValue::Value(self.read(lvalue, place)?.0)),
                }
            }
            _ => self.expr(value).map(RValue::Value),
        }
    }

    pub(super) fn reference_to(
        &mut self,
        mut lvalue: LValue,
        is_mutable: bool,
        site: &syn::Expr,
        out: &mut Vec<Stmt>,
    ) -> Result<RValue> {
        let is_outer_number = lvalue.path().is_some() && self.approx(site).number().is_some();
        if !lvalue.can_be_aliased() || is_outer_number {
            return self.borrow(lvalue, is_mutable, site).map(RValue::Value);
        }
        self.spill_subscripts(&mut lvalue, out)?;
        let is_foreign = lvalue.reference.is_some_and(|reference| reference.is_foreign);
        Ok(RValue::Reference { lvalue: Box::new(lvalue), is_mutable, is_foreign })
    }

    /// Spills a value to a temporary, to keep the order of evaluation and to let it be used twice.
    pub(super) fn evaluated(&mut self, item: RValue, out: &mut Vec<Stmt>) -> RValue {
        match item {
            RValue::Value(value) => {
                RValue::Value(Expr::Variable(self.temporary("value", value, out)))
            }
            _ => item,
        }
    }

    /// Declares the names of `pattern`, which must be in scope where the typing code now stands.
    pub(super) fn bind(
        &mut self,
        pattern: &Pat,
        item: RValue,
        approx: ApproxTy,
        annotation: Option<Token>,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        match (pattern, item) {
            (Pat::Paren(inner), item) => self.bind(&inner.pat, item, approx, annotation, out)?,
            (Pat::Type(typed), item) => {
                let approx = self.approx_of_type(&typed.ty).or(|| approx);
                self.bind(&typed.pat, item, approx, annotation, out)?
            }
            (Pat::Ident(name @ PatIdent { by_ref: None, subpat: None, .. }), item) => {
                self.bind_name(name, item, approx, annotation, out)?
            }
            (Pat::Wild(_), RValue::Value(value)) => {
                let variable = self.annotated("_", annotation, value, out);
                self.demand_plain_drop(self.region[variable].ty, &ApproxTy::Unknown);
            }
            (Pat::Wild(_), _) => {}
            (Pat::Reference(inner), RValue::Reference { lvalue, .. }) => {
                self.bind(&inner.pat, RValue::Copy(lvalue), approx.pointee().clone(), None, out)?
            }
            (Pat::Reference(inner), RValue::Borrowed(item)) => {
                let approx =
                    if let ApproxTy::Reference { target, .. } = approx { *target } else { approx };
                self.bind(&inner.pat, *item, approx, None, out)?
            }
            (Pat::Tuple(names), RValue::Tuple(items)) if is_whole(names, items.len()) => {
                for (name, (item, approx)) in names.elems.iter().zip(items) {
                    self.bind(name, item, approx, None, out)?;
                }
            }
            (Pat::Tuple(_), RValue::Borrowed(ref item)) if matches!(**item, RValue::Tuple(_)) => {
                let RValue::Tuple(items) = &**item else { unreachable!("the guard has matched") };
                let borrowed = items.iter().map(|(item, approx)| {
                    (RValue::Borrowed(Box::new(item.clone())), approx.clone())
                });
                self.bind(pattern, RValue::Tuple(borrowed.collect()), approx, None, out)?
            }
            (_, RValue::Value(value)) => {
                self.destructure(pattern, value, annotation, false, out)?
            }
            (Pat::Tuple(tuple), item @ (RValue::Reference { .. } | RValue::Copy(_)))
                if tuple.elems.iter().all(is_name_or_wildcard) =>
            {
                self.bind_fields(tuple, item, out)?
            }
            _ => refuse!("the pattern `{}` is not understood here", quoted(pattern)),
        }
        Ok(())
    }

    fn bind_name(
        &mut self,
        name: &PatIdent,
        item: RValue,
        approx: ApproxTy,
        annotation: Option<Token>,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        match item {
            RValue::Variable(id) if name.mutability.is_none() => self.name(name, id, approx),
            RValue::Reference { lvalue, is_mutable: true, .. }
                if lvalue.path().is_none()
                    && self.feedback.materialised.contains(&stable_name(&name.ident)) =>
            {
                let variable = self.declare(name, VariableKind::Local, approx);
                let site = syn::Expr::Verbatim(quote::ToTokens::to_token_stream(&name.ident));
                let reference = self.borrow(*lvalue, true, &site)?;
                let value = Some(self.converted(reference, self.region[variable].ty));
                out.push(Stmt::Let { variable, annotation, value });
            }
            RValue::Reference { mut lvalue, is_mutable, is_foreign } if lvalue.can_be_aliased() => {
                let ty = self.hinted(&name.ident);
                if is_foreign && lvalue.slice.is_none() && lvalue.parts.is_empty() {
                    lvalue.ty = Some(self.target_type(ty));
                }
                let target = lvalue.aliased(Reference { ty, is_mutable, is_foreign });
                self.define(name, Definition::Alias(Rc::new(target)), approx);
            }
            item => {
                let variable = self.declare(name, VariableKind::Local, approx);
                let site = syn::Expr::Verbatim(quote::ToTokens::to_token_stream(&name.ident));
                let value = self.materialise_as(item, self.region[variable].ty, &site)?;
                self.guess_number(&value, self.region[variable].number);
                let is_plain = !Node::Expr(&value)
                    .any(|node| matches!(node, Node::Stmt(_) | Node::Expr(Expr::Element(_))));
                if name.mutability.is_none()
                    && is_plain
                    && self.region[variable].number != Some(Number::Float)
                {
                    self.fixed.insert(variable, value.clone());
                }
                out.push(Stmt::Let { variable, annotation, value: Some(value) });
            }
        }
        Ok(())
    }

    /// The item as a value of the type `ty`.
    pub(super) fn materialise_as(
        &mut self,
        item: RValue,
        ty: TypeId,
        site: &syn::Expr,
    ) -> Result<Expr> {
        Ok(match item {
            RValue::Value(value) => value,
            RValue::Variable(id) => Expr::Variable(id),
            item => {
                let value = self.materialise(item, site)?;
                self.converted(value, ty)
            }
        })
    }

    /// The item as a value of whatever type it has.
    pub(super) fn materialise(&mut self, item: RValue, site: &syn::Expr) -> Result<Expr> {
        Ok(match item {
            RValue::Value(value) | RValue::Foreign(value) => value,
            RValue::Variable(id) => Expr::Variable(id),
            RValue::Reference { lvalue, .. } if lvalue.slice.is_some() => {
                refuse!("the slice `{}` is used in a way that is not understood", quoted(site))
            }
            RValue::Reference { lvalue, is_mutable, .. } => {
                self.borrow(*lvalue, is_mutable, site)?
            }
            RValue::Copy(lvalue) => {
                let (place, ty) = self.place(LValue::clone(&lvalue), Usage::Read, site)?;
                self.copied(place, ty)
            }
            RValue::Tuple(items) => {
                let operands = items.into_iter().map(|(item, _)| self.materialise(item, site));
                let operands = operands.collect::<Result<Vec<_>>>()?;
                let holes = operands.iter().map(|_| code!(__operand));
                self.build(code!((#(#holes,)*)), operands)
            }
            RValue::Borrowed(item) => {
                let value = self.materialise(*item, site)?;
                self.address(false, code!((&__operand)), value)
            }
        })
    }

    /// `(column, value)` against an element. The element's type may be foreign, and may have no
    /// such fields, so it is first converted to a tuple of the names' own types.
    fn bind_fields(
        &mut self,
        tuple: &syn::PatTuple,
        item: RValue,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        let types: Vec<_> =
            tuple.elems.iter().map(|_| self.new_type("a field".to_owned())).collect();
        let (whole, is_reference) =
            (self.new_type("an element".to_owned()), matches!(item, RValue::Reference { .. }));
        let mutability =
            matches!(item, RValue::Reference { is_mutable: true, .. }).then(|| code!(mut));
        let sample = code!((#(#types.__cenju_sample(),)*));
        self.hint(whole, &if is_reference { code!(&#mutability #sample) } else { sample });
        let mut pattern = TokenStream::new();
        for (field, ty) in tuple.elems.iter().zip(types) {
            let Pat::Ident(name) = field else { refuse!("a `_` hides the type of a field") };
            let own = self.hinted(&name.ident);
            let own = if is_reference { self.target_type(own) } else { own };
            self.typing.extend(code!(#ty.equals(#own);));
            pattern.extend(quote::quote!(#name,));
        }
        let value =
            self.materialise_as(item, whole, &syn::Expr::Verbatim(quote::quote!((#pattern))))?;
        self.destructure(&syn::parse_quote!((#pattern)), value, None, true, out)
    }

    /// The user's pattern takes the value apart, and hands its names on in a tuple.
    fn destructure(
        &mut self,
        pattern: &Pat,
        value: Expr,
        annotation: Option<Token>,
        is_foreign: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        let mut immutable = pattern.clone();
        let names = PatternBindings::of(&mut immutable, true)?;
        let idents = names.iter().map(|name| &name.ident);
        let annotation = annotation.iter().map(|&ty| &self.source[ty]);
        let template = code!(({ let #immutable #(: #annotation)* = __operand; (#(#idents,)*) }));
        let parts = self.build(template, [value]);
        let parts = self.temporary("parts", parts, out);
        for (index, name) in names.iter().enumerate() {
            let member = syn::Index::from(index);
            let form = Form::Part(index.to_string());
            let part = self.apply(form, code!(__operand.#member), [Expr::Variable(parts)]);
            let item = if is_foreign { RValue::Foreign(part) } else { RValue::Value(part) };
            self.bind_name(name, item, ApproxTy::Unknown, None, out)?;
        }
        Ok(())
    }

    /// Gives a name to each `_` in a tuple, since only a name shows the field's type.
    pub(super) fn without_wildcards(&mut self, pattern: &Pat) -> Pat {
        let mut named = pattern.clone();
        match &mut named {
            Pat::Reference(reference) => *reference.pat = self.without_wildcards(&reference.pat),
            Pat::Tuple(tuple) => {
                for field in &mut tuple.elems {
                    let name = self.argument_name();
                    *field = match field {
                        Pat::Wild(_) => syn::parse_quote!(#name),
                        _ => self.without_wildcards(field),
                    };
                }
            }
            _ => {}
        }
        named
    }

    /// Declares the names of an arm's pattern, which is emitted as it stands.
    pub(super) fn bind_arm(&mut self, pattern: &Pat) -> Result<Vec<VariableId>> {
        let names = PatternBindings::of(&mut pattern.clone(), false)?;
        let declare = |name: &PatIdent| {
            let kind = VariableKind::Bound(self.intern(&name.ident));
            self.declare(name, kind, ApproxTy::Unknown)
        };
        Ok(names.iter().map(declare).collect())
    }
}

/// Whether a `let` can bind the pattern to the value. Taking a place apart may move from it.
pub(super) fn is_lowerable(pattern: &Pat, value: &syn::Expr) -> bool {
    let is_tuple = matches!(pattern, Pat::Tuple(names) if names.elems.iter().all(|own| is_name_or_wildcard(own) || matches!(own, Pat::Tuple(_))));
    let is_simple =
        is_name_or_wildcard(pattern) || is_tuple || matches!(pattern, Pat::Reference(_));
    (is_simple || !is_place(value)) && PatternBindings::of(&mut pattern.clone(), true).is_ok()
}

/// `let pattern = value else { .. };` is `let (names,) = match value { pattern => (names,), _ => { .. } };`,
/// unless it extends the life of a temporary.
pub(super) fn with_plain_pattern(local: &syn::Local) -> Option<syn::Local> {
    let (syn::LocalInit { expr: value, diverge, .. }, (pattern, ty)) =
        (local.init.as_ref()?, split_type(&local.pat));
    let mut bindings =
        PatternBindings { names: Vec::new(), is_irrefutable: false, is_understood: true };
    bindings.visit_pat_mut(&mut pattern.clone());
    let is_borrowed = bindings.names.iter().any(|name| name.by_ref.is_some());
    (ty.is_none() && !extends_temporary(value, true) && (is_place(value) || !is_borrowed))
        .then_some(())?;
    let mut inner = pattern.clone();
    WithoutMut.visit_pat_mut(&mut inner);
    let names = Vec::from_iter(bindings.names.iter().map(|name| &name.ident));
    let mutabilities =
        bindings.names.iter().map(|name| name.mutability.filter(|_| name.by_ref.is_none()));
    let otherwise = diverge.iter().map(|(_, otherwise)| otherwise);
    let stmt = code!(let (#(#mutabilities #names,)*) = match (#value) { #inner => (#(#names,)*), #(_ => #otherwise)* };);
    if let syn::Stmt::Local(local) = syn::parse2(stmt).ok()? { Some(local) } else { None }
}

struct WithoutMut;

impl VisitMut for WithoutMut {
    fn visit_pat_ident_mut(&mut self, name: &mut PatIdent) {
        name.mutability = name.mutability.filter(|_| name.by_ref.is_some());
        visit_mut::visit_pat_ident_mut(self, name);
    }
}

pub(super) fn binds_nothing(pattern: &Pat) -> bool {
    PatternBindings::of(&mut pattern.clone(), false).is_ok_and(|names| names.is_empty())
}

fn is_whole(pattern: &syn::PatTuple, length: usize) -> bool {
    pattern.elems.len() == length && !pattern.elems.iter().any(|name| matches!(name, Pat::Rest(_)))
}

fn is_name_or_wildcard(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Wild(_) | Pat::Ident(PatIdent { by_ref: None, subpat: None, .. }))
}

/// Finds the names that a pattern binds, and takes their `mut`s away.
struct PatternBindings {
    names: Vec<PatIdent>,
    is_irrefutable: bool,
    is_understood: bool,
}

impl PatternBindings {
    fn of(pattern: &mut Pat, is_irrefutable: bool) -> Result<Vec<PatIdent>> {
        let mut bindings = Self { names: Vec::new(), is_irrefutable, is_understood: true };
        bindings.visit_pat_mut(pattern);
        if !bindings.is_understood {
            refuse!("the pattern `{}` has a `ref`, a guard or a macro in it", quoted(pattern));
        }
        Ok(bindings.names)
    }
}

impl VisitMut for PatternBindings {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            Pat::Ident(name) => {
                self.is_understood &= name.by_ref.is_none();
                let is_variable =
                    self.is_irrefutable || !name.ident.to_string().starts_with(char::is_uppercase);
                if is_variable && !self.names.iter().any(|known| known.ident == name.ident) {
                    self.names.push(PatIdent { subpat: None, ..name.clone() });
                }
                name.mutability = None;
            }
            Pat::Macro(_) | Pat::Guard(_) | Pat::Verbatim(_) | Pat::Const(_) => {
                self.is_understood = false
            }
            _ => {}
        }
        visit_mut::visit_pat_mut(self, pattern);
    }
}
