//! Places, followed symbolically through references and sub-slices until something is done to them.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;

use super::names::{Meaning, Resolved};
use super::outer::{Origin, Path};
use super::shape::Shape;
use super::syntax::is_place;
use super::{Lowerer, check_attributes, field_name, quoted, quoted_whole, unbracketed};
use crate::ir::{Brackets, Expr, Stmt, TypeId, VariableId};
use crate::names::code;
use crate::refusal::{Result, refuse};

#[derive(Clone)]
pub(super) struct Spot {
    pub(super) root: Root,
    /// Of an array from outside the region.
    pub(super) subscripts: Vec<Expr>,
    /// How many of those are in variables, and known to be in bounds.
    pub(super) pinned: usize,
    /// Whether the user wrote the first of them, and where the last of theirs is.
    pub(super) is_indexed: bool,
    pub(super) site: Option<Span>,
    /// Unless they are chained, no more subscripts belong to the array.
    pub(super) brackets: Brackets,
    /// The part of the next dimension that is in view.
    pub(super) slice: Option<Slice>,
    /// What lies inside the element, or inside a local. Each has the type that it applies to.
    pub(super) parts: Vec<(Part, Option<TypeId>)>,
    /// `None` for a path from outside, which is typed by its own tokens.
    pub(super) ty: Option<TypeId>,
    /// Places that are spelt alike, subscripts aside, share a type.
    pub(super) spelling: String,
    /// Set if the expression is a reference to the place, and not the place itself.
    pub(super) reference: Option<Reference>,
    /// What must run first.
    pub(super) setup: Vec<Stmt>,
    /// Whether the root is declared so that the place might be changed.
    pub(super) is_mutable: bool,
    /// The root is a reference, and what was borrowed is its target.
    pub(super) is_reborrowed: bool,
    /// A `move` closure has only a copy of the root.
    pub(super) is_moved: bool,
}

#[derive(Clone)]
pub(super) enum Root {
    Outer(Path),
    Value(Expr),
}

#[derive(Clone)]
pub(super) struct Slice {
    pub(super) start: Expr,
    pub(super) length: Expr,
}

#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub(super) ty: TypeId,
    pub(super) is_mutable: bool,
    /// It comes from a method, which for a foreign container may return anything.
    pub(super) is_foreign: bool,
}

#[derive(Clone)]
pub(super) enum Part {
    Field(syn::Member),
    /// A template for what is between the brackets, and where the user wrote the base and those.
    Index(TokenStream, Vec<Expr>, Option<[Span; 2]>),
    Target,
}

impl Spot {
    pub(super) fn new(root: Root, ty: Option<TypeId>, spelling: String) -> Self {
        Self {
            root,
            subscripts: Vec::new(),
            pinned: 0,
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
        }
    }

    pub(super) fn variable(id: VariableId, ty: Option<TypeId>) -> Self {
        Self::new(Root::Value(Expr::Variable(id)), ty, format!("v{}", id.0))
    }

    /// If it is nothing more than a path from outside.
    pub(super) fn path(&self) -> Option<&Path> {
        let Root::Outer(path) = &self.root else { return None };
        (self.subscripts.is_empty() && self.slice.is_none()).then_some(path)
    }

    /// Whether a reference to it can be replaced by the place, wherever that is used.
    pub(super) fn can_be_aliased(&self) -> bool {
        matches!(self.root, Root::Outer(_))
            && self.parts.iter().all(|(part, _)| matches!(part, Part::Field(_)))
    }

    /// Makes it the target of a reference.
    pub(super) fn aliased(mut self, reference: Reference) -> Self {
        if let Root::Outer(path) = &mut self.root {
            path.is_aliased = true;
        }
        Self {
            reference: Some(reference),
            is_mutable: reference.is_mutable,
            spelling: format!("#{}", reference.ty.0),
            ..self
        }
    }

    /// The element at a position that is in bounds, and can be cloned.
    pub(super) fn element(mut self, position: Expr, ty: TypeId) -> Self {
        match self.root {
            Root::Outer(_) => self.subscripts.push(position),
            Root::Value(_) => {
                self.parts.push((Part::Index(code!(__operand), vec![position], None), None))
            }
        }
        Self { pinned: self.subscripts.len(), slice: None, reference: None, ty: Some(ty), ..self }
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
    pub(super) fn spot(&mut self, expr: &syn::Expr) -> Result<Spot> {
        self.nested(|this| this.spot_here(unbracketed(expr)))
            .map_err(|refusal| refusal.or_at(expr.span()))
    }

    fn spot_here(&mut self, expr: &syn::Expr) -> Result<Spot> {
        match expr {
            _ if !is_place(expr) => {
                let (value, ty) = (self.expr(expr)?, self.hinted(expr));
                let value = self.typed(value, ty);
                Ok(Spot::new(Root::Value(value), Some(ty), format!("#{}", ty.0)))
            }
            syn::Expr::Path(path) => self.named(path),
            _ if let Some((array, size)) = as_size(expr).filter(|_| !self.only_reads())
                && !matches!(self.shape(array).pointee(), Shape::Named(name) if self.scope.library.has_methods(name))
                && let Some(path) = self.spot(array)?.path() =>
            {
                let id = self.outer_length(path, size)?;
                Ok(Spot::variable(id, Some(self.region[id].ty)))
            }
            syn::Expr::Field(field) => {
                check_attributes(&field.attrs)?;
                let mut spot = self.spot(&field.base)?;
                let member = &field.member;
                let name = format!(".{}", field_name(member));
                if let (Root::Outer(path), true) = (&mut spot.root, spot.subscripts.is_empty()) {
                    let (base, dot) = (path.tokens.clone(), field.dot_token);
                    path.tokens = quote::quote!(#base #dot #member);
                    path.name += &name;
                    path.bases.push((base, false));
                    spot.spelling += &name;
                    return Ok(Spot { reference: None, ty: None, is_reborrowed: false, ..spot });
                }
                spot.parts.push((Part::Field(member.clone()), spot.ty));
                Ok(self.stepped(spot, &name, expr))
            }
            syn::Expr::Index(index) => {
                check_attributes(&index.attrs)?;
                let spot = self.spot(&index.expr)?;
                self.indexed(spot, &index.expr, &index.index, expr)
            }
            syn::Expr::MethodCall(call) => {
                let spot = self.spot(&call.receiver)?;
                let receiver = self.hinted_place(&call.receiver);
                self.demand_container(receiver);
                if matches!(unbracketed(&call.args[0]), syn::Expr::Range(_)) {
                    refuse!("`{}` is not one element", quoted(expr));
                }
                let spot = self.indexed(spot, &call.receiver, &call.args[0], expr)?;
                let (ty, is_mutable) = (self.hinted(expr), call.method != "get_unchecked");
                let spot = spot.aliased(Reference { ty, is_mutable, is_foreign: true });
                Ok(Spot { ty: Some(self.target_type(ty)), ..spot })
            }
            syn::Expr::Unary(unary) => self.dereferenced(&unary.expr, expr),
            _ => unreachable!("`is_place` has the same cases"),
        }
    }

    fn named(&mut self, name: &syn::ExprPath) -> Result<Spot> {
        let outer = |root: String, origin| {
            let path = Path::new(name.to_token_stream(), root.clone(), origin);
            Spot::new(Root::Outer(path), None, root)
        };
        let (mut spot, is_moved, is_fixed_number) = match self.resolve(name)? {
            Resolved::Inner(known, position) => {
                let spot = match known.meaning {
                    Meaning::Variable(id) => {
                        let spot = Spot::variable(id, Some(self.region[id].ty));
                        Spot { is_mutable: known.is_mutable, ..spot }
                    }
                    Meaning::Alias(spot) => (*spot).clone(),
                    Meaning::Closure(_) => refuse!("the closure `{}` is passed on", known.name),
                };
                let is_moved = self.frame.moved_before.is_some_and(|first| position < first);
                (spot, is_moved, !known.is_mutable && known.shape.number().is_some())
            }
            Resolved::Outer(binding, position) => {
                let spot = outer(binding.key.clone(), Origin::Binding(position));
                let is_fixed_number =
                    !binding.can_be_assigned && matches!(binding.shape, Shape::Number(_));
                let is_moved = self.frame.moved_before.is_some();
                (Spot { is_mutable: binding.is_mutable, ..spot }, is_moved, is_fixed_number)
            }
            Resolved::Item if self.only_reads() => {
                let value = Expr::Literal {
                    token: self.keep(name),
                    text: quoted_whole(name),
                    integer: None,
                };
                return Ok(Spot::new(Root::Value(value), Some(self.type_for(name)), String::new()));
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
            refuse!("a `move` closure has its own copy of `{}`", quoted(name); "remove `move`");
        }
        spot.is_moved = is_moved;
        Ok(spot)
    }

    fn dereferenced(&mut self, pointer: &syn::Expr, whole: &syn::Expr) -> Result<Spot> {
        let mut spot = self.spot(pointer)?;
        let is_whole = spot.subscripts.is_empty() && spot.slice.is_none();
        match (spot.reference.take(), &mut spot.root, is_whole) {
            (Some(_), _, true) => {
                let ty = Some(self.hinted(whole));
                return Ok(Spot { spelling: spot.spelling + "*", ty, ..spot });
            }
            (Some(_), ..) => {}
            (None, Root::Outer(path), true) => {
                let base = path.tokens.clone();
                path.tokens = code!((*#base));
                path.bases.push((base, true));
                return Ok(Spot { spelling: spot.spelling + "*", ..spot });
            }
            (None, ..) => spot.parts.push((Part::Target, spot.ty)),
        }
        Ok(self.stepped(spot, "*", whole))
    }

    /// Whether the next subscript would be one of the array's own.
    pub(super) fn has_dimension(&self, spot: &Spot) -> bool {
        let Root::Outer(path) = &spot.root else { return false };
        spot.parts.is_empty()
            && spot.brackets == Brackets::Chained
            && spot.subscripts.len() < self.depth_limit(path)
    }

    fn indexed(
        &mut self,
        mut spot: Spot,
        base: &syn::Expr,
        index: &syn::Expr,
        whole: &syn::Expr,
    ) -> Result<Spot> {
        let is_operator = matches!(whole, syn::Expr::Index(_));
        let is_first = is_operator && spot.path().is_some();
        let brackets = match whole {
            syn::Expr::Index(index) => index.bracket_token.span.join(),
            _ => index.span(),
        };
        let sites = [brackets.located_at(base.span()), brackets];
        let step = match (unbracketed(index), self.has_dimension(&spot)) {
            (syn::Expr::Range(range), true) => {
                let base = self.hinted_place(base);
                self.demand_container(base);
                let spot = self.sliced(spot, range, brackets)?;
                return Ok(self.stepped(spot, "[..]", whole));
            }
            (syn::Expr::Range(range), false) => {
                let bounds = [&range.start, &range.end].map(Option::as_ref);
                let [start, end] = bounds.map(|bound| bound.map(|_| code!(__operand)));
                let operands = bounds.into_iter().flatten().map(|bound| self.operand(bound));
                let (limits, operands) = (&range.limits, operands.collect::<Result<_>>()?);
                let part = Part::Index(code!(#start #limits #end), operands, Some(sites));
                spot.parts.push((part, spot.ty));
                return Ok(self.stepped(spot, "[..]", whole));
            }
            (
                syn::Expr::Tuple(syn::ExprTuple { elems, .. })
                | syn::Expr::Array(syn::ExprArray { elems, .. }),
                has_dimension,
            ) if !self.only_reads() => {
                if !has_dimension
                    || !is_first
                    || !(1..=super::MOST_SUBSCRIPTS).contains(&elems.len())
                {
                    refuse!("the subscripts of `{}` are not understood", quoted(whole));
                }
                spot.brackets = match unbracketed(index) {
                    syn::Expr::Tuple(_) => Brackets::Tuple,
                    _ => Brackets::Array,
                };
                let step;
                (spot.subscripts, step) = self.keys(base, spot.brackets, &Vec::from_iter(elems))?;
                step
            }
            (_, true) => match spot.slice.take() {
                Some(Slice { start, length }) => {
                    let mut checks = Vec::new();
                    let offset = self.pinned_usize(index, &mut checks)?;
                    checks.push(self.index_check(&spot, &offset, &length, sites[0])?);
                    spot.subscripts
                        .push(Expr::Block(checks, Some(Box::new(self.sum(&start, &offset)))));
                    self.step(base, &[index])
                }
                None if is_operator => {
                    let (subscript, step) = self.keys(base, Brackets::Chained, &[index])?;
                    spot.subscripts.extend(subscript);
                    step
                }
                None => {
                    spot.subscripts.push(self.subscript(index)?);
                    String::new()
                }
            },
            (_, false) => {
                let part = Part::Index(code!(__operand), vec![self.operand(index)?], Some(sites));
                spot.parts.push((part, spot.ty));
                self.step(base, &[index])
            }
        };
        spot.is_indexed |= is_first;
        if spot.parts.is_empty() {
            spot.site = Some(sites[0]);
        }
        Ok(if is_operator { self.stepped(spot, &step, whole) } else { spot })
    }

    /// `whole` is the expression for the place after the step.
    fn stepped(&mut self, spot: Spot, step: &str, whole: &syn::Expr) -> Spot {
        let spelling = spot.spelling.clone() + step;
        let ty = self.place_types.get(&spelling).copied().unwrap_or_else(|| self.type_for(whole));
        self.place_types.insert(spelling.clone(), ty);
        self.hint_place(ty, whole);
        Spot { ty: Some(ty), spelling, reference: None, ..spot }
    }
}
