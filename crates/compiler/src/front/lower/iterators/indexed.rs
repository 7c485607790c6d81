//! Reads a chain of iterators as a length, and an item for each position.

use proc_macro2::{Ident, Span};
use syn::spanned::Spanned;

use crate::front::lower::Lowerer;
use crate::front::lower::names::Resolved;
use crate::front::lower::patterns::RValue;
use crate::front::lower::places::{LValue, Root, Slice};
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{check_attributes, is_iterator, is_place, quoted, unbracketed};
use crate::ir::{ArrayId, Expr, Form, Number, Stmt, TypeId, Usage};
use crate::names::{code, integer};
use crate::refusal::{Refusal, Result, refuse};

/// An iterator with random access. Its expressions have no effects, and lengths are `usize`s.
pub(crate) struct IndexedIter {
    /// `None` never ends.
    pub(crate) length: Option<Expr>,
    pub(crate) items: IterKind,
}

#[expect(clippy::large_enum_variant, reason = "a chain has few, and they are short-lived")]
pub(crate) enum IterKind {
    Positions,
    /// Integers of the type `ty`.
    Range {
        ty: TypeId,
        start: Expr,
        is_bounded: bool,
    },
    Elements {
        row: SliceView,
        is_mutable: bool,
    },
    /// Each starts `stride` after the last, and has `size` elements, or what is left if `has_remainder`.
    Chunks {
        row: SliceView,
        is_mutable: bool,
        stride: Expr,
        size: Expr,
        has_remainder: bool,
    },
    Copied(Box<IterKind>),
    Pairs(Box<[IterKind; 2]>),
    Skipped(Box<IterKind>, Expr),
    Stepped(Box<IterKind>, Expr),
    /// With the number of items.
    Reversed(Box<IterKind>, Expr),
}

/// Elements that lie side by side: a row of an array, a sub-slice, or a container inside a value.
pub(crate) struct SliceView {
    pub(crate) lvalue: LValue,
    pub(crate) view: Slice,
    pub(crate) container: TypeId,
    pub(crate) element: TypeId,
    approx: ApproxTy,
    /// The array that they are in, perhaps inside one element.
    array: Option<ArrayId>,
}

impl SliceView {
    fn elements(self, is_mutable: bool) -> IndexedIter {
        let length = Some(self.view.length.clone());
        IndexedIter { length, items: IterKind::Elements { row: self, is_mutable } }
    }
}

impl IndexedIter {
    fn copied(self) -> Self {
        Self { items: IterKind::Copied(Box::new(self.items)), ..self }
    }
}

impl Lowerer<'_> {
    pub(crate) fn indexed_iter(
        &mut self,
        iterator: &syn::Expr,
        is_zipped: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<IndexedIter> {
        self.nested(|this| {
            this.through_accessors(iterator, |this, iterator| match unbracketed(iterator) {
                syn::Expr::MethodCall(call) if call.turbofish.is_none() => {
                    check_attributes(&call.attrs)?;
                    this.adapted(call, is_zipped, out)
                }
                syn::Expr::Range(range) if range.start.is_some() => this.integers(range, out),
                _ => this.iterable(iterator, iterator, is_zipped, out),
            })
        })
        .map_err(|refusal| refusal.or_at(iterator.span()))
    }

    fn integers(&mut self, range: &syn::ExprRange, out: &mut Vec<Stmt>) -> Result<IndexedIter> {
        let syn::ExprRange { start, limits, end, .. } = range;
        let (start, end) = (start.as_deref().expect("it has a start"), end.as_deref());
        let ty = self.hinted(start);
        self.source.integers.insert(ty);
        let mut bound = |this: &mut Self, bound: &syn::Expr| {
            this.hint(ty, bound);
            let value = Some(this.expr(bound)?);
            let variable = this.new_local(ty, "bound", bound.span());
            this.region.variables[variable.0].number = Some(Number::Integer);
            out.push(Stmt::Let { variable, annotation: None, value });
            Ok::<_, Refusal>(Expr::Variable(variable))
        };
        let (start, end) = (bound(self, start)?, end.map(|end| bound(self, end)).transpose()?);
        let name = if let syn::RangeLimits::Closed(_) = limits { "span_inclusive" } else { "span" };
        let length = end.map(|end| {
            let span = self.of_integers(ty, name, [end, start.clone()]);
            self.source.typed(span, TypeId::USIZE)
        });
        Ok(IndexedIter {
            items: IterKind::Range { ty, start, is_bounded: length.is_some() },
            length,
        })
    }

    /// A call of one of the runtime's methods of integers.
    fn of_integers(&mut self, ty: TypeId, name: &'static str, operands: [Expr; 2]) -> Expr {
        let (proof, method) = (integer(ty), Ident::new(name, Span::mixed_site()));
        self.intrinsic(name, code!(#proof.#method(__operand, __operand)), operands)
    }

    /// A container, or a reference to one. `whole` is it, or the call of its `into_iter`.
    fn iterable(
        &mut self,
        container: &syn::Expr,
        whole: &syn::Expr,
        is_zipped: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<IndexedIter> {
        let borrowed = |is_mutable| if is_mutable { "iter_mut" } else { "iter" };
        let (place, method) = match (unbracketed(container), self.approx(container)) {
            (syn::Expr::Reference(reference), _) => {
                (&*reference.expr, borrowed(reference.mutability.is_some()))
            }
            (place, ApproxTy::Reference { is_mutable, .. }) if is_place(place) => {
                (place, borrowed(is_mutable))
            }
            (place, ApproxTy::List(_)) if is_place(place) => (place, "into_iter"),
            (place @ syn::Expr::Path(path), _) if matches!(self.resolve(path)?, Resolved::Item) => {
                (place, "into_iter")
            }
            (place, _) if is_place(place) && !std::ptr::eq(container, whole) => {
                (place, "into_iter")
            }
            _ => {
                refuse!("`{}` is not a range, or an iterator over a slice", quoted(whole))
            }
        };
        self.demand_source(whole, method);
        let row = self.slice_view(place, method == "iter_mut", is_zipped, out)?;
        if method == "into_iter" {
            match row.array {
                Some(array) => self.outer.arrays[array.0].is_consumed = true,
                None if self.is_mutable(place)? => {
                    refuse!("`{}` may change while a copy of it is iterated over", quoted(place))
                }
                None => {}
            }
        }
        let iter = row.elements(method == "iter_mut");
        Ok(if method == "into_iter" { iter.copied() } else { iter })
    }

    fn is_mutable(&mut self, place: &syn::Expr) -> Result<bool> {
        match unbracketed(place) {
            syn::Expr::Field(syn::ExprField { base, .. })
            | syn::Expr::Index(syn::ExprIndex { expr: base, .. }) => self.is_mutable(base),
            syn::Expr::Path(_) => Ok(self.lvalue(place)?.is_mutable),
            _ => Ok(true),
        }
    }

    fn adapted(
        &mut self,
        call: &syn::ExprMethodCall,
        is_zipped: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<IndexedIter> {
        let (name, receiver, arguments) =
            (call.method.to_string(), &*call.receiver, Vec::from_iter(&call.args));
        let endless = || Refusal::new(format!("`{}` never ends", quoted(receiver)));
        Ok(match (&*name, &arguments[..]) {
            ("iter" | "iter_mut", []) => {
                self.demand_source(call, &name);
                let is_mutable = name == "iter_mut";
                let row = self.slice_view(receiver, is_mutable, is_zipped, out)?;
                self.demand_slice_method(call, &row);
                row.elements(is_mutable)
            }
            ("chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut" | "windows", [_]) => {
                self.chunks(call, out)?
            }
            ("into_iter", []) if is_iterator(receiver) => {
                self.indexed_iter(receiver, is_zipped, out)?
            }
            ("into_iter", []) => {
                self.iterable(receiver, &syn::Expr::MethodCall(call.clone()), is_zipped, out)?
            }
            ("zip", [other]) => {
                let (left, right) =
                    (self.chain(receiver, true, out)?, self.indexed_iter(other, true, out)?);
                let length = match (left.length, right.length) {
                    (Some(left), Some(right)) => Some(self.min(&left, &right)),
                    (left, right) => left.or(right),
                };
                // `zip` takes one more item from its left before it finds that its right has ended.
                if let Some(length) = &length {
                    self.require_item(&left.items, length, out);
                }
                IndexedIter { length, items: IterKind::Pairs(Box::new([left.items, right.items])) }
            }
            ("enumerate", []) => {
                let IndexedIter { length, items } = self.chain(receiver, is_zipped, out)?;
                IndexedIter {
                    length,
                    items: IterKind::Pairs(Box::new([IterKind::Positions, items])),
                }
            }
            ("copied" | "cloned", []) => {
                if name == "cloned" {
                    let ty = self.new_type(format!("an item of `{}`", quoted(receiver)));
                    self.typing.extend(code!(for __item in #call { #ty.is(&__item); }));
                    self.demand_plain_clone(ty);
                }
                self.chain(receiver, is_zipped, out)?.copied()
            }
            ("rev", []) => {
                let IndexedIter { length, items } = self.chain(receiver, is_zipped, out)?;
                let length = self.spill(length.ok_or_else(endless)?, out);
                let items = IterKind::Reversed(Box::new(items), length.clone());
                IndexedIter { length: Some(length), items }
            }
            ("skip" | "take" | "step_by", [count]) => {
                let IndexedIter { length, items } = self.chain(receiver, is_zipped, out)?;
                let count = self.spill_usize(count, out)?;
                match (&*name, length) {
                    ("take", None) => IndexedIter { length: Some(count), items },
                    ("take", Some(length)) => {
                        IndexedIter { length: Some(self.min(&length, &count)), items }
                    }
                    ("skip", length) => IndexedIter {
                        length: length.map(|length| self.saturating_sub(&length, &count)),
                        items: IterKind::Skipped(Box::new(items), count),
                    },
                    (_, length) => {
                        let (method, range) = (&call.method, code!((0_u8..0)));
                        let failure = code!(as method.span() => _ = #range.#method(__operand));
                        out.push(self.nonzero(&count, failure));
                        IndexedIter {
                            length: length.map(|length| self.div_ceil(&length, &count)),
                            items: IterKind::Stepped(Box::new(items), count),
                        }
                    }
                }
            }
            _ => {
                refuse!("the iterator method `{name}` is not understood here"; CountedLoop)
            }
        })
    }

    /// The receiver of an adaptor. Unlike an argument of `zip`, it must be an iterator already.
    pub(crate) fn chain(
        &mut self,
        iterator: &syn::Expr,
        is_zipped: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<IndexedIter> {
        if !is_iterator(iterator) {
            let reason =
                format!("`{}` is not a range, or an iterator over a slice", quoted(iterator));
            return Err(Refusal::new(reason).or_at(iterator.span()));
        }
        self.indexed_iter(iterator, is_zipped, out)
    }

    fn chunks(&mut self, call: &syn::ExprMethodCall, out: &mut Vec<Stmt>) -> Result<IndexedIter> {
        let (name, method) = (call.method.to_string(), &call.method);
        self.demand_source(call, &name);
        let is_mutable = name.ends_with("_mut");
        let row = self.slice_view(&call.receiver, is_mutable, true, out)?;
        self.demand_slice_method(call, &row);
        if matches!(row.lvalue.root, Root::Value(_)) {
            let receiver = quoted(&call.receiver);
            refuse!("`{receiver}` is cut into chunks, but is not an array from outside the loop");
        }
        let (size, one, total) =
            (self.spill_usize(&call.args[0], out)?, self.number(1), row.view.length.clone());
        let failure = code!(as method.span() => _ = __cenju::blank(0).#method(__operand));
        out.push(self.nonzero(&size, failure));
        let has_remainder = matches!(&*name, "chunks" | "chunks_mut");
        let (length, stride) = match &*name {
            "windows" => {
                let overlap = self.binary(&size, "-", &one);
                (self.saturating_sub(&total, &overlap), one)
            }
            _ if has_remainder => (self.div_ceil(&total, &size), size.clone()),
            _ => (self.binary(&total, "/", &size), size.clone()),
        };
        let items = IterKind::Chunks { row, is_mutable, stride, size, has_remainder };
        Ok(IndexedIter { length: Some(length), items })
    }

    /// `failure` is a template that panics if it is given 0.
    fn nonzero(&mut self, count: &Expr, failure: proc_macro2::TokenStream) -> Stmt {
        let zero = self.number(0);
        let condition = self.binary(&zero, "<", count);
        self.requirement(None, condition, failure, [count])
    }

    pub(crate) fn slice_view(
        &mut self,
        place: &syn::Expr,
        is_mutable: bool,
        is_zipped: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<SliceView> {
        if let syn::Expr::Reference(reference) = unbracketed(place) {
            return self.slice_view(&reference.expr, is_mutable, is_zipped, out);
        }
        if !is_place(place) {
            refuse!("`{}` is neither a variable nor a part of one", quoted(place));
        }
        self.check_standard(place)?;
        if self.approx(place).is_ndarray() {
            refuse!("`{}` is an ndarray, and not a slice", quoted(place));
        }
        let mut lvalue = self.writing(is_mutable, |this| this.lvalue(place))?;
        let (container, element, approx) =
            (self.hinted_place(place), self.item_type(place), self.approx(place).item());
        self.demand_container(container);
        lvalue.reference = None;
        if self.has_dimension(&lvalue) {
            self.spill_subscripts(&mut lvalue, out)?;
            let view = self.subslice_of(&lvalue, is_zipped)?;
            return Ok(SliceView {
                array: self.array_of(&lvalue)?,
                lvalue,
                view,
                container,
                element,
                approx,
            });
        }
        let array = if lvalue.subscripts.is_empty() { None } else { self.array_of(&lvalue)? };
        let items = self.items_of(lvalue, is_mutable, place)?;
        let slice = self.temporary("items", items, out);
        let length = self.intrinsic("len", code!(__operand.len()), [Expr::Variable(slice)]);
        let view = Slice { start: self.number(0), length: self.spill(length, out) };
        let lvalue = LValue::variable(slice, None);
        Ok(SliceView { lvalue, view, container, element, approx, array })
    }

    /// A slice of all the items of a container that is a local, or is inside an element.
    pub(crate) fn items_of(
        &mut self,
        lvalue: LValue,
        is_mutable: bool,
        site: &syn::Expr,
    ) -> Result<Expr> {
        let (place, _) =
            self.place(lvalue, if is_mutable { Usage::Update } else { Usage::Read }, site)?;
        let (row, items) = match is_mutable {
            true => (code!(__operand.__cenju_whole_mut()), code!(__cenju_items_mut)),
            false => (code!(&__operand), code!(__cenju_items)),
        };
        let template = code!(({ let __row = #row; (&__cenju::Type::of(__row)).#items(__row) }));
        Ok(self.address(is_mutable, template, place))
    }

    pub(crate) fn element_of(&mut self, row: &SliceView, position: &Expr) -> LValue {
        let position = self.sum(&row.view.start, position);
        row.lvalue.clone().element(position, row.element)
    }

    /// Has a guard show that no open range overflows as it yields the item at `position`.
    fn require_item(&mut self, items: &IterKind, position: &Expr, out: &mut Vec<Stmt>) {
        match items {
            IterKind::Range { ty, start, is_bounded: false } => {
                let one = self.number(1);
                let count = self.sum(position, &one);
                let next = self.of_integers(*ty, "advance", [start.clone(), count]);
                let condition = self.binary(start, "<", &next);
                let required = self.assumption(condition);
                self.region.open_ranges.insert(required.id);
                out.push(Stmt::Require(required));
            }
            IterKind::Pairs(pair) => {
                pair.iter().for_each(|own| self.require_item(own, position, out))
            }
            IterKind::Skipped(inner, count) => {
                let position = self.sum(position, count);
                self.require_item(inner, &position, out)
            }
            IterKind::Stepped(inner, step) => {
                let position = self.binary(position, "*", step);
                self.require_item(inner, &position, out)
            }
            _ => {}
        }
    }

    pub(crate) fn nth(&mut self, items: &IterKind, position: &Expr) -> (RValue, ApproxTy) {
        let reference = |lvalue, is_mutable| RValue::Reference {
            lvalue: Box::new(lvalue),
            is_mutable,
            is_foreign: true,
        };
        match items {
            IterKind::Positions => (RValue::Foreign(position.clone()), ApproxTy::INTEGER),
            IterKind::Range { ty, start, is_bounded } => {
                let item = self.of_integers(*ty, "advance", [start.clone(), position.clone()]);
                if *is_bounded {
                    return (RValue::Value(item), ApproxTy::INTEGER);
                }
                // The original finds the next value as it yields this one, and that may overflow.
                let step = code!(::core::iter::Iterator::next(&mut (__operand..)));
                let (template, site) = (code!(({ let _ = #step; })), Span::mixed_site());
                let next =
                    self.operation(Form::Build, template, vec![item.clone()], site, Some(*ty));
                let item = Expr::Block(vec![Stmt::Eval(next)], Some(Box::new(item)));
                (RValue::Value(item), ApproxTy::INTEGER)
            }
            IterKind::Elements { row, is_mutable } => (
                reference(self.element_of(row, position), *is_mutable),
                row.approx.clone().borrowed(*is_mutable),
            ),
            IterKind::Chunks { row, is_mutable, stride, size, has_remainder } => {
                let offset = self.binary(position, "*", stride);
                let left = self.binary(&row.view.length, "-", &offset);
                let length = if *has_remainder { self.min(size, &left) } else { size.clone() };
                let mut lvalue = row.lvalue.clone();
                lvalue.slice = Some(Slice { start: self.sum(&row.view.start, &offset), length });
                let approx = ApproxTy::List(Box::new(row.approx.clone()));
                (reference(lvalue, *is_mutable), approx.borrowed(*is_mutable))
            }
            IterKind::Copied(inner) => match self.nth(inner, position) {
                (RValue::Reference { lvalue, .. }, ApproxTy::Reference { target, .. }) => {
                    (RValue::Copy(lvalue), *target)
                }
                // Its type will be wrong, and a probe will say so.
                other => other,
            },
            IterKind::Pairs(pair) => (
                RValue::Tuple(pair.iter().map(|items| self.nth(items, position)).collect()),
                ApproxTy::Unknown,
            ),
            IterKind::Skipped(inner, count) => {
                let position = self.sum(position, count);
                self.nth(inner, &position)
            }
            IterKind::Stepped(inner, step) => {
                let position = self.binary(position, "*", step);
                self.nth(inner, &position)
            }
            IterKind::Reversed(inner, length) => {
                let one = self.number(1);
                let last = self.binary(length, "-", &one);
                let position = self.binary(&last, "-", position);
                self.nth(inner, &position)
            }
        }
    }
}
