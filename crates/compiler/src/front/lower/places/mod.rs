//! Places, followed symbolically through references and sub-slices until something is done to them.

mod access;
mod borrow_check;
mod captures;
mod slices;
mod subscripts;
mod swaps;

pub(crate) use captures::{AccessPath, Captures, Origin};
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;

use super::accessors::Expanded;
use super::names::{Definition, Resolved};
use super::{Lowerer, MOST_SUBSCRIPTS};
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{
    check_attributes, field_name, is_place, quoted, quoted_whole, unbracketed,
};
use crate::ir::{Brackets, Expr, RereadId, Stmt, TypeId, VariableId};
use crate::names::{FieldMark, code};
use crate::refusal::{Result, refuse};
use crate::target::Feature;

/// A place such as `a[i][j].x`, or a reference to one, that has not yet been read, written or
/// borrowed.
#[derive(Clone)]
pub(crate) struct LValue {
    pub(crate) root: Root,
    /// Its subscripts, if it is in an array from outside the region.
    pub(crate) subscripts: Vec<Expr>,
    /// How many of those have been spilled to variables, and known to be in bounds.
    pub(crate) spilled: usize,
    /// Whether the user wrote the first of them, and where the last of theirs is.
    pub(crate) is_indexed: bool,
    pub(crate) site: Option<Span>,
    /// Unless they are chained, no more subscripts belong to the array.
    pub(crate) brackets: Brackets,
    /// The part of the next dimension that is in view.
    pub(crate) slice: Option<Slice>,
    /// What lies inside the element, or inside a local. Each has the type that it applies to.
    pub(crate) parts: Vec<(Projection, Option<TypeId>)>,
    /// `None` for a path from outside, which is typed by its own tokens.
    pub(crate) ty: Option<TypeId>,
    /// Places that are spelt alike, subscripts aside, share a type.
    pub(crate) spelling: String,
    /// Set if the expression is a reference to the place, and not the place itself.
    pub(crate) reference: Option<Reference>,
    /// What must run first.
    pub(crate) setup: Vec<Stmt>,
    /// Whether the root is declared so that the place might be changed.
    pub(crate) is_mutable: bool,
    /// The root is a reference, and what was borrowed is its target.
    pub(crate) is_reborrowed: bool,
    /// A `move` closure has only a copy of the root.
    pub(crate) is_moved: bool,
    /// See [`Access::is_lazy`](crate::ir::Access::is_lazy).
    pub(crate) is_lazy: bool,
    /// The call that its last subscript has been reread from.
    pub(crate) reread: Option<RereadId>,
    /// For each of its first subscripts: the field of that item which holds the next row, and the item's type.
    pub(crate) rows: Vec<(syn::Member, TypeId)>,
}

/// What a place starts from.
#[derive(Clone)]
pub(crate) enum Root {
    Outer(AccessPath),
    Value(Expr),
}

/// The range of a dimension that a sub-slice covers.
#[derive(Clone)]
pub(crate) struct Slice {
    pub(crate) start: Expr,
    pub(crate) length: Expr,
}

#[derive(Clone, Copy)]
pub(crate) struct Reference {
    pub(crate) ty: TypeId,
    pub(crate) is_mutable: bool,
    /// It comes from a method, which for a foreign container may return anything.
    pub(crate) is_foreign: bool,
}

#[derive(Clone)]
pub(crate) enum Projection {
    Field(syn::Member),
    /// A template for what is between the brackets, and where the user wrote the base and those.
    Index(TokenStream, Vec<Expr>, Option<[Span; 2]>),
    Target,
}

impl LValue {
    pub(crate) fn new(root: Root, ty: Option<TypeId>, spelling: String) -> Self {
        Self {
            root,
            subscripts: Vec::new(),
            spilled: 0,
            is_indexed: false,
            site: None,
            brackets: Brackets::Chained,
            slice: None,
            parts: Vec::new(),
            ty,
            spelling,
            reference: None,
            setup: Vec::new(),
            is_mutable: false,
            is_reborrowed: false,
            is_moved: false,
            is_lazy: false,
            reread: None,
            rows: Vec::new(),
        }
    }

    pub(crate) fn variable(id: VariableId, ty: Option<TypeId>) -> Self {
        // No name of the user's is spelt so.
        Self::new(Root::Value(Expr::Variable(id)), ty, format!("%{}", id.0))
    }

    /// If it is nothing more than a path from outside.
    pub(crate) fn path(&self) -> Option<&AccessPath> {
        let Root::Outer(path) = &self.root else { return None };
        (self.subscripts.is_empty() && self.slice.is_none()).then_some(path)
    }

    /// Whether a reference to it can be replaced by the place, wherever that is used.
    pub(crate) fn can_be_aliased(&self) -> bool {
        matches!(self.root, Root::Outer(_))
            && self.parts.iter().all(|(part, _)| matches!(part, Projection::Field(_)))
    }

    /// Makes it the target of a reference.
    pub(crate) fn aliased(mut self, reference: Reference) -> Self {
        if let Root::Outer(path) = &mut self.root {
            path.is_aliased = true;
        }
        Self {
            reread: None,
            reference: Some(reference),
            is_mutable: reference.is_mutable,
            spelling: format!("#{}", reference.ty.0),
            ..self
        }
    }

    /// The element at a position that is in bounds, and can be cloned.
    pub(crate) fn element(mut self, position: Expr, ty: TypeId) -> Self {
        match self.root {
            Root::Outer(_) => self.subscripts.push(position),
            Root::Value(_) => {
                self.parts.push((Projection::Index(code!(__operand), vec![position], None), None))
            }
        }
        Self { spilled: self.subscripts.len(), slice: None, reference: None, ty: Some(ty), ..self }
    }
}

/// ndarray's `array.shape()[0]` or `array.dim().0`, cut after the array.
fn as_size(expr: &syn::Expr) -> Option<(&syn::Expr, TokenStream)> {
    let (base, name, part) = match expr {
        syn::Expr::Index(syn::ExprIndex { expr, index, .. })
            if matches!(**index, syn::Expr::Lit(_)) =>
        {
            (expr, "shape", code!([#index]))
        }
        syn::Expr::Field(syn::ExprField {
            base, member: member @ syn::Member::Unnamed(_), ..
        }) => (base, "dim", code!(.#member)),
        _ => return None,
    };
    let syn::Expr::MethodCall(syn::ExprMethodCall { receiver, method, args, .. }) = &**base else {
        return None;
    };
    (method == name && args.is_empty() && is_place(receiver))
        .then(|| (&**receiver, code!(#method() #part)))
}

impl Lowerer<'_> {
    pub(crate) fn lvalue(&mut self, expr: &syn::Expr) -> Result<LValue> {
        self.nested(|this| match this.expanded(expr, false) {
            Some(Expanded { expr, id, .. }) => {
                let lvalue =
                    this.rereading(Some(id), |this| this.lvalue_here(unbracketed(&expr)))?;
                Ok(LValue { reread: Some(id), ..lvalue })
            }
            None => this.lvalue_here(unbracketed(expr)),
        })
        .map_err(|refusal| refusal.or_at(expr.span()))
    }

    /// Lowers a place that is then changed if `is_mutable`. That chooses between `Index` and `IndexMut`.
    pub(crate) fn writing<T>(&mut self, is_mutable: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_writing, is_mutable);
        let lowered = lower(self);
        self.is_writing = outer;
        lowered
    }

    /// Says at compile time what a probe would find out later.
    pub(crate) fn check_standard(&self, container: &syn::Expr) -> Result<()> {
        if self.approx(container).is_foreign() && !self.is_for_analysis() {
            refuse!("`{}` is not a slice, an array or a `Vec`", quoted(container));
        }
        Ok(())
    }

    fn lvalue_here(&mut self, expr: &syn::Expr) -> Result<LValue> {
        if let Some((array, size)) = as_size(expr).filter(|_| !self.is_for_analysis())
            && !matches!(self.approx(array).pointee(), ApproxTy::Named(named) if named.item.is_some() || self.scope.module.has_methods(&named.name))
            && let Some(path) = self.lvalue(array)?.path()
        {
            let id = self.outer_length(path, size, &ApproxTy::Unknown)?;
            return Ok(LValue::variable(id, Some(self.region[id].ty)));
        }
        match expr {
            _ if !is_place(expr) => {
                let (value, ty) = (self.expr(expr)?, self.hinted(expr));
                let value = self.source.typed(value, ty);
                Ok(LValue::new(Root::Value(value), Some(ty), format!("#{}", ty.0)))
            }
            syn::Expr::Path(path) => self.named(path),

            syn::Expr::Field(field) => {
                check_attributes(&field.attrs)?;
                // nalgebra's `x` is behind a `Deref`, and so is that of some of glam's vectors.
                if self.may_keep_code() && *self.approx(&field.base).pointee() == ApproxTy::Other {
                    refuse!("`{}` may not be a field", quoted(expr));
                }
                let mut lvalue = self.lvalue(&field.base)?;
                let member = &field.member;
                let name = format!(".{}", field_name(member));
                if let (Root::Outer(path), true) = (&mut lvalue.root, lvalue.subscripts.is_empty())
                {
                    path.push_field(member);
                    lvalue.spelling += &name;
                    return Ok(LValue {
                        reference: None,
                        ty: None,
                        is_reborrowed: false,
                        ..lvalue
                    });
                }
                let is_row = FieldMark::of(&quoted_whole(member)).0.is_row
                    && lvalue.rows.len() + 1 == lvalue.subscripts.len();
                match lvalue.ty.filter(|_| {
                    is_row
                        && self.has_dimension(&lvalue)
                        && self.options.target().has(Feature::RemoteReads)
                }) {
                    Some(item) => lvalue.rows.push((member.clone(), item)),
                    None => lvalue.parts.push((Projection::Field(member.clone()), lvalue.ty)),
                }
                Ok(self.projected(lvalue, &name, expr))
            }
            syn::Expr::Index(index) => {
                check_attributes(&index.attrs)?;
                let lvalue = self.lvalue(&index.expr)?;
                self.indexed(lvalue, &index.expr, &index.index, expr)
            }
            syn::Expr::MethodCall(call) => {
                let lvalue = self.lvalue(&call.receiver)?;
                let receiver = self.hinted_place(&call.receiver);
                self.demand_container(receiver);
                if matches!(unbracketed(&call.args[0]), syn::Expr::Range(_)) {
                    refuse!("`{}` is not one element", quoted(expr));
                }
                let lvalue = self.indexed(lvalue, &call.receiver, &call.args[0], expr)?;
                let (ty, is_mutable) = (self.hinted(expr), call.method != "get_unchecked");
                let lvalue = lvalue.aliased(Reference { ty, is_mutable, is_foreign: true });
                Ok(LValue { ty: Some(self.target_type(ty)), ..lvalue })
            }
            syn::Expr::Unary(unary) => self.dereferenced(&unary.expr, expr),
            _ => unreachable!("`is_place` has the same cases"),
        }
    }

    fn named(&mut self, name: &syn::ExprPath) -> Result<LValue> {
        let outer = |root: String, origin| {
            let path = AccessPath::new(name.to_token_stream(), root.clone(), origin);
            LValue::new(Root::Outer(path), None, root)
        };
        let (mut lvalue, is_moved, is_fixed_number) = match self.resolve(name)? {
            Resolved::Inner(known, position) => {
                let lvalue = match known.definition {
                    Definition::Variable(id) => {
                        let lvalue = LValue::variable(id, Some(self.region[id].ty));
                        LValue { is_mutable: known.is_mutable, ..lvalue }
                    }
                    Definition::Alias(lvalue) => (*lvalue).clone(),
                    Definition::Closure(_) => refuse!("the closure `{}` is passed on", known.name),
                };
                let is_moved = self.frame.moved_before.is_some_and(|first| position < first);
                (lvalue, is_moved, !known.is_mutable && known.approx.number().is_some())
            }
            Resolved::Outer(binding, position) => {
                let lvalue = outer(binding.key.clone(), Origin::Binding(position));
                let is_fixed_number =
                    !binding.can_be_assigned && matches!(binding.approx, ApproxTy::Number(_));
                let is_moved = self.frame.moved_before.is_some();
                (LValue { is_mutable: binding.is_mutable, ..lvalue }, is_moved, is_fixed_number)
            }
            Resolved::Item if self.is_for_analysis() => {
                let value = Expr::Literal {
                    token: self.intern(name),
                    text: quoted_whole(name),
                    integer: None,
                };
                return Ok(LValue::new(
                    Root::Value(value),
                    Some(self.type_for(name)),
                    String::new(),
                ));
            }
            Resolved::Item => {
                let mut segments =
                    name.path.segments.iter().rev().map(|segment| segment.ident.to_string());
                if segments.next().is_some_and(|last| last.contains(char::is_lowercase)) {
                    let name = quoted(name);
                    refuse!("`{name}` is neither a local variable nor spelt like a constant");
                }
                let is_associated = name.qself.is_some()
                    || segments.next().is_some_and(|owner| owner.starts_with(char::is_uppercase));
                (outer(quoted_whole(name), Origin::Item { is_associated }), false, true)
            }
        };
        if is_moved && self.frame.was_moved_earlier && !is_fixed_number {
            refuse!("a `move` closure has its own copy of `{}`", quoted(name));
        }
        lvalue.is_moved = is_moved;
        Ok(lvalue)
    }

    fn dereferenced(&mut self, pointer: &syn::Expr, whole: &syn::Expr) -> Result<LValue> {
        let mut lvalue = self.lvalue(pointer)?;
        let is_whole = lvalue.subscripts.is_empty() && lvalue.slice.is_none();
        match (lvalue.reference.take(), &mut lvalue.root, is_whole) {
            (Some(_), _, true) => {
                let ty = Some(self.hinted(whole));
                return Ok(LValue { spelling: lvalue.spelling + "*", ty, ..lvalue });
            }
            (Some(_), ..) => {}
            (None, Root::Outer(path), true) => {
                let base = path.tokens.clone();
                path.tokens = code!((*#base));
                path.bases.push((base, true));
                return Ok(LValue { spelling: lvalue.spelling + "*", ..lvalue });
            }
            (None, ..) => lvalue.parts.push((Projection::Target, lvalue.ty)),
        }
        Ok(self.projected(lvalue, "*", whole))
    }

    /// Whether the next subscript would be one of the array's own.
    pub(crate) fn has_dimension(&self, lvalue: &LValue) -> bool {
        let Root::Outer(path) = &lvalue.root else { return false };
        lvalue.parts.is_empty()
            && lvalue.brackets == Brackets::Chained
            && lvalue.subscripts.len() < self.depth_limit(path)
    }

    fn indexed(
        &mut self,
        mut lvalue: LValue,
        base: &syn::Expr,
        index: &syn::Expr,
        whole: &syn::Expr,
    ) -> Result<LValue> {
        self.check_standard(base)?;
        if self.may_keep_code()
            && !matches!(unbracketed(index), syn::Expr::Range(_))
            && self.approx(index) == ApproxTy::Other
        {
            refuse!("the subscript `{}` is not an integer", quoted(index));
        }
        let is_operator = matches!(whole, syn::Expr::Index(_));
        let is_first = is_operator && lvalue.path().is_some();
        let brackets = match whole {
            syn::Expr::Index(index) => index.bracket_token.span.join(),
            _ => index.span(),
        };
        let sites = [brackets.located_at(base.span()), brackets];
        let step = match (unbracketed(index), self.has_dimension(&lvalue)) {
            (syn::Expr::Range(range), true) => {
                let base = self.hinted_place(base);
                self.demand_container(base);
                let lvalue = self.sliced(lvalue, range, brackets)?;
                return Ok(self.projected(lvalue, "[..]", whole));
            }
            (syn::Expr::Range(range), false) => {
                let bounds = [&range.start, &range.end].map(Option::as_ref);
                let [start, end] = bounds.map(|bound| bound.map(|_| code!(__operand)));
                let operands = bounds.into_iter().flatten().map(|bound| self.operand(bound));
                let (limits, operands) = (&range.limits, operands.collect::<Result<_>>()?);
                let part = Projection::Index(code!(#start #limits #end), operands, Some(sites));
                lvalue.parts.push((part, lvalue.ty));
                return Ok(self.projected(lvalue, "[..]", whole));
            }
            (
                syn::Expr::Tuple(syn::ExprTuple { elems, .. })
                | syn::Expr::Array(syn::ExprArray { elems, .. }),
                has_dimension,
            ) if !self.is_for_analysis() => {
                if !has_dimension || !is_first || !(1..=MOST_SUBSCRIPTS).contains(&elems.len()) {
                    refuse!("the subscripts of `{}` are not understood", quoted(whole));
                }
                lvalue.brackets = match unbracketed(index) {
                    syn::Expr::Tuple(_) => Brackets::Tuple,
                    _ => Brackets::Array,
                };
                let step;
                (lvalue.subscripts, step) =
                    self.subscripts(base, lvalue.brackets, &Vec::from_iter(elems))?;
                step
            }
            (_, true) => match lvalue.slice.take() {
                Some(Slice { start, length }) => {
                    let mut checks = if lvalue.subscripts.is_empty() {
                        std::mem::take(&mut lvalue.setup)
                    } else {
                        Vec::new()
                    };
                    let offset = self.spill_usize(index, &mut checks)?;
                    checks.push(self.index_check(&lvalue, &offset, &length, sites[0])?);
                    lvalue
                        .subscripts
                        .push(Expr::Block(checks, Some(Box::new(self.sum(&start, &offset)))));
                    self.index_signature(base, &[index])
                }
                None if is_operator => {
                    let (subscript, step) = self.subscripts(base, Brackets::Chained, &[index])?;
                    lvalue.subscripts.extend(subscript);
                    step
                }
                None => {
                    lvalue.subscripts.push(self.subscript(index)?);
                    String::new()
                }
            },
            (_, false) => {
                let part =
                    Projection::Index(code!(__operand), vec![self.operand(index)?], Some(sites));
                lvalue.parts.push((part, lvalue.ty));
                self.index_signature(base, &[index])
            }
        };
        lvalue.is_indexed |= is_first;
        if lvalue.parts.is_empty() {
            lvalue.site = Some(sites[0]);
        }
        Ok(if is_operator { self.projected(lvalue, &step, whole) } else { lvalue })
    }

    /// `whole` is the expression for the place after the step.
    fn projected(&mut self, lvalue: LValue, step: &str, whole: &syn::Expr) -> LValue {
        let spelling = lvalue.spelling.clone() + step;
        let ty =
            self.place_types.get(&spelling).copied().unwrap_or_else(|| self.hinted_place(whole));
        self.place_types.insert(spelling.clone(), ty);
        LValue { ty: Some(ty), spelling, reference: None, ..lvalue }
    }
}
