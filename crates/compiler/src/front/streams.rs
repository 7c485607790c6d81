//! Reads a chain of iterators as a length, and an item for each position.

use proc_macro2::{Ident, Span};
use syn::spanned::Spanned;

use super::names::Resolved;
use super::patterns::Item;
use super::place::{Root, Slice, Spot};
use super::shape::Shape;
use super::syntax::is_iterator;
use super::syntax::is_place;
use super::{Lowerer, check_attributes, quoted, unbracketed};
use crate::ir::{ArrayId, Expr, Form, Number, Stmt, TypeId, Usage};
use crate::names::{code, integer};
use crate::refusal::{Refusal, Result, refuse};

/// Every expression in it can be cloned. Lengths and positions are `usize`s.
pub(super) struct Stream {
    /// `None` never ends.
    pub(super) length: Option<Expr>,
    pub(super) items: Items,
}

#[expect(clippy::large_enum_variant, reason = "a chain has few, and they are short-lived")]
pub(super) enum Items {
    Positions,
    /// Integers of the type `ty`.
    Range {
        ty: TypeId,
        start: Expr,
        is_bounded: bool,
    },
    Elements {
        row: Row,
        is_mutable: bool,
    },
    /// Each starts `stride` after the last, and has `size` elements, or what is left if `is_cut`.
    Chunks {
        row: Row,
        is_mutable: bool,
        stride: Expr,
        size: Expr,
        is_cut: bool,
    },
    Copied(Box<Items>),
    Pairs(Box<[Items; 2]>),
    Skipped(Box<Items>, Expr),
    Stepped(Box<Items>, Expr),
    /// With the length.
    Reversed(Box<Items>, Expr),
}

/// Elements that lie side by side.
pub(super) struct Row {
    pub(super) spot: Spot,
    pub(super) view: Slice,
    pub(super) container: TypeId,
    pub(super) element: TypeId,
    shape: Shape,
    /// The array that they are in, perhaps inside one element.
    array: Option<ArrayId>,
}

impl Row {
    fn elements(self, is_mutable: bool) -> Stream {
        let length = Some(self.view.length.clone());
        Stream { length, items: Items::Elements { row: self, is_mutable } }
    }
}

impl Stream {
    fn copied(self) -> Self {
        Self { items: Items::Copied(Box::new(self.items)), ..self }
    }
}

impl Lowerer<'_> {
    pub(super) fn stream(
        &mut self,
        iterator: &syn::Expr,
        is_zipped: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<Stream> {
        self.nested(|this| match unbracketed(iterator) {
            syn::Expr::MethodCall(call) if call.turbofish.is_none() => {
                check_attributes(&call.attrs)?;
                this.adapted(call, is_zipped, out)
            }
            syn::Expr::Range(syn::ExprRange { start: Some(start), limits, end, .. }) => {
                this.integers(start, limits, end.as_deref(), out)
            }
            _ => this.iterable(iterator, iterator, is_zipped, out),
        })
        .map_err(|refusal| refusal.or_at(iterator.span()))
    }

    fn integers(
        &mut self,
        start: &syn::Expr,
        limits: &syn::RangeLimits,
        end: Option<&syn::Expr>,
        out: &mut Vec<Stmt>,
    ) -> Result<Stream> {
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
            self.typed(span, TypeId::USIZE)
        });
        Ok(Stream { items: Items::Range { ty, start, is_bounded: length.is_some() }, length })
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
    ) -> Result<Stream> {
        let borrowed = |is_mutable| if is_mutable { "iter_mut" } else { "iter" };
        let (place, method) = match (unbracketed(container), self.shape(container)) {
            (syn::Expr::Reference(reference), _) => {
                (&*reference.expr, borrowed(reference.mutability.is_some()))
            }
            (place, Shape::Reference { is_mutable, .. }) if is_place(place) => {
                (place, borrowed(is_mutable))
            }
            (place, Shape::List(_)) if is_place(place) => (place, "into_iter"),
            (place @ syn::Expr::Path(path), _) if matches!(self.resolve(path)?, Resolved::Item) => {
                (place, "into_iter")
            }
            (place, _) if is_place(place) && !std::ptr::eq(container, whole) => {
                (place, "into_iter")
            }
            _ => {
                refuse!("`{}` is not a range, or an iterator over a slice", quoted(whole); "if it is a `Vec` or a slice, call `.iter()` on it")
            }
        };
        self.demand_source(whole, method);
        let row = self.row(place, method == "iter_mut", is_zipped, out)?;
        if method == "into_iter" {
            match row.array {
                Some(array) => self.outer.arrays[array.0].is_consumed = true,
                None if self.is_mutable(place)? => {
                    refuse!("`{}` may change while a copy of it is iterated over", quoted(place); "call `.iter()` on it")
                }
                None => {}
            }
        }
        let stream = row.elements(method == "iter_mut");
        Ok(if method == "into_iter" { stream.copied() } else { stream })
    }

    fn is_mutable(&mut self, place: &syn::Expr) -> Result<bool> {
        match unbracketed(place) {
            syn::Expr::Field(syn::ExprField { base, .. })
            | syn::Expr::Index(syn::ExprIndex { expr: base, .. }) => self.is_mutable(base),
            syn::Expr::Path(_) => Ok(self.spot(place)?.is_mutable),
            _ => Ok(true),
        }
    }

    fn adapted(
        &mut self,
        call: &syn::ExprMethodCall,
        is_zipped: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<Stream> {
        let (name, receiver, arguments) =
            (call.method.to_string(), &*call.receiver, Vec::from_iter(&call.args));
        let endless = || Refusal::new(format!("`{}` never ends", quoted(receiver)));
        Ok(match (&*name, &arguments[..]) {
            ("iter" | "iter_mut", []) => {
                self.demand_source(call, &name);
                let is_mutable = name == "iter_mut";
                let row = self.row(receiver, is_mutable, is_zipped, out)?;
                self.demand_slice_method(call, row.container, row.element);
                row.elements(is_mutable)
            }
            ("chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut" | "windows", [size]) => {
                self.chunks(call, size, out)?
            }
            ("into_iter", []) if is_iterator(receiver) => self.stream(receiver, is_zipped, out)?,
            ("into_iter", []) => {
                self.iterable(receiver, &syn::Expr::MethodCall(call.clone()), is_zipped, out)?
            }
            ("zip", [other]) => {
                let (left, right) =
                    (self.chain(receiver, true, out)?, self.stream(other, true, out)?);
                let length = match (left.length, right.length) {
                    (Some(left), Some(right)) => Some(self.least(&left, &right)),
                    (left, right) => left.or(right),
                };
                // `zip` takes one more item from its left before it finds that its right has ended.
                if let Some(length) = &length {
                    self.require_item(&left.items, length, out);
                }
                Stream { length, items: Items::Pairs(Box::new([left.items, right.items])) }
            }
            ("enumerate", []) => {
                let Stream { length, items } = self.chain(receiver, is_zipped, out)?;
                Stream { length, items: Items::Pairs(Box::new([Items::Positions, items])) }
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
                let Stream { length, items } = self.chain(receiver, is_zipped, out)?;
                let length = self.pinned(length.ok_or_else(endless)?, out);
                let items = Items::Reversed(Box::new(items), length.clone());
                Stream { length: Some(length), items }
            }
            ("skip" | "take" | "step_by", [count]) => {
                let Stream { length, items } = self.chain(receiver, is_zipped, out)?;
                let count = self.pinned_usize(count, out)?;
                match (&*name, length) {
                    ("take", None) => Stream { length: Some(count), items },
                    ("take", Some(length)) => {
                        Stream { length: Some(self.least(&length, &count)), items }
                    }
                    ("skip", length) => Stream {
                        length: length.map(|length| self.excess(&length, &count)),
                        items: Items::Skipped(Box::new(items), count),
                    },
                    (_, length) => {
                        let (method, range) = (&call.method, code!((0_u8..0)));
                        let failure = code!(as method.span() => _ = #range.#method(__operand));
                        out.push(self.nonzero(&count, failure));
                        Stream {
                            length: length.map(|length| self.quotient_up(&length, &count)),
                            items: Items::Stepped(Box::new(items), count),
                        }
                    }
                }
            }
            _ => {
                refuse!("the iterator method `{name}` is not understood here"; "index the arrays in a loop over a range")
            }
        })
    }

    /// What an adaptor is called on. Unlike an argument of `zip`, it must be an iterator already.
    pub(super) fn chain(
        &mut self,
        iterator: &syn::Expr,
        is_zipped: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<Stream> {
        if !is_iterator(iterator) {
            let reason =
                format!("`{}` is not a range, or an iterator over a slice", quoted(iterator));
            return Err(Refusal::new(reason).or_at(iterator.span()));
        }
        self.stream(iterator, is_zipped, out)
    }

    fn chunks(
        &mut self,
        call: &syn::ExprMethodCall,
        size: &syn::Expr,
        out: &mut Vec<Stmt>,
    ) -> Result<Stream> {
        let (name, method) = (call.method.to_string(), &call.method);
        self.demand_source(call, &name);
        let is_mutable = name.ends_with("_mut");
        let row = self.row(&call.receiver, is_mutable, true, out)?;
        self.demand_slice_method(call, row.container, row.element);
        if matches!(row.spot.root, Root::Value(_)) {
            let receiver = quoted(&call.receiver);
            refuse!("`{receiver}` is cut into chunks, but is not an array from outside the loop");
        }
        let (size, one, total) =
            (self.pinned_usize(size, out)?, self.number(1), row.view.length.clone());
        let failure = code!(as method.span() => _ = __cenju::blank(0).#method(__operand));
        out.push(self.nonzero(&size, failure));
        let is_cut = matches!(&*name, "chunks" | "chunks_mut");
        let (length, stride) = match &*name {
            "windows" => {
                let overlap = self.binary(&size, "-", &one);
                (self.excess(&total, &overlap), one)
            }
            _ if is_cut => (self.quotient_up(&total, &size), size.clone()),
            _ => (self.binary(&total, "/", &size), size.clone()),
        };
        let items = Items::Chunks { row, is_mutable, stride, size, is_cut };
        Ok(Stream { length: Some(length), items })
    }

    /// `failure` is a template that panics if it is given 0.
    fn nonzero(&mut self, count: &Expr, failure: proc_macro2::TokenStream) -> Stmt {
        let zero = self.number(0);
        let condition = self.binary(&zero, "<", count);
        self.requirement(None, condition, failure, [count])
    }

    pub(super) fn row(
        &mut self,
        place: &syn::Expr,
        is_mutable: bool,
        is_zipped: bool,
        out: &mut Vec<Stmt>,
    ) -> Result<Row> {
        if let syn::Expr::Reference(reference) = unbracketed(place) {
            return self.row(&reference.expr, is_mutable, is_zipped, out);
        }
        if !is_place(place) {
            refuse!("`{}` is neither a variable nor a part of one", quoted(place); "give it a name with `let`, before the loop");
        }
        let mut spot = self.spot(place)?;
        let (container, element, shape) =
            (self.hinted_place(place), self.item_type(place), self.shape(place).item());
        self.demand_container(container);
        spot.reference = None;
        if self.has_dimension(&spot) {
            self.pin(&mut spot, out)?;
            let view = self.view_of(&spot, is_zipped)?;
            return Ok(Row { array: self.array_of(&spot)?, spot, view, container, element, shape });
        }
        let array = if spot.subscripts.is_empty() { None } else { self.array_of(&spot)? };
        let items = self.items_of(spot, is_mutable, place)?;
        let slice = self.temporary("items", items, out);
        let length = self.intrinsic("len", code!(__operand.len()), [Expr::Variable(slice)]);
        let view = Slice { start: self.number(0), length: self.pinned(length, out) };
        let spot = Spot::variable(slice, None);
        Ok(Row { spot, view, container, element, shape, array })
    }

    /// A slice of all the items of a container that is a local, or is inside an element.
    pub(super) fn items_of(
        &mut self,
        spot: Spot,
        is_mutable: bool,
        site: &syn::Expr,
    ) -> Result<Expr> {
        let (place, _) =
            self.place(spot, if is_mutable { Usage::Update } else { Usage::Read }, site)?;
        let (row, items) = match is_mutable {
            true => (code!(__operand.__cenju_whole_mut()), code!(__cenju_items_mut)),
            false => (code!(&__operand), code!(__cenju_items)),
        };
        let template = code!(({ let __row = #row; (&__cenju::Type::of(__row)).#items(__row) }));
        Ok(self.address(is_mutable, template, place))
    }

    pub(super) fn element_of(&mut self, row: &Row, position: &Expr) -> Spot {
        let position = self.sum(&row.view.start, position);
        row.spot.clone().element(position, row.element)
    }

    /// Has a guard show that no open range overflows as it yields the item at `position`.
    fn require_item(&mut self, items: &Items, position: &Expr, out: &mut Vec<Stmt>) {
        match items {
            Items::Range { ty, start, is_bounded: false } => {
                let one = self.number(1);
                let count = self.sum(position, &one);
                let next = self.of_integers(*ty, "advance", [start.clone(), count]);
                let condition = self.binary(start, "<", &next);
                let required = self.assumption(condition);
                self.region.open_ranges.insert(required.id);
                out.push(Stmt::Require(required));
            }
            Items::Pairs(pair) => pair.iter().for_each(|own| self.require_item(own, position, out)),
            Items::Skipped(inner, count) => {
                let position = self.sum(position, count);
                self.require_item(inner, &position, out)
            }
            Items::Stepped(inner, step) => {
                let position = self.binary(position, "*", step);
                self.require_item(inner, &position, out)
            }
            _ => {}
        }
    }

    pub(super) fn nth(&mut self, items: &Items, position: &Expr) -> (Item, Shape) {
        let reference = |spot, is_mutable| Item::Reference {
            spot: Box::new(spot),
            is_mutable,
            is_foreign: true,
        };
        match items {
            Items::Positions => (Item::Foreign(position.clone()), Shape::INTEGER),
            Items::Range { ty, start, is_bounded } => {
                let item = self.of_integers(*ty, "advance", [start.clone(), position.clone()]);
                if *is_bounded {
                    return (Item::Value(item), Shape::INTEGER);
                }
                // The original finds the next value as it yields this one, and that may overflow.
                let step = code!(::core::iter::Iterator::next(&mut (__operand..)));
                let (template, site) = (code!(({ let _ = #step; })), Span::mixed_site());
                let next =
                    self.operation(Form::Build, template, vec![item.clone()], site, Some(*ty));
                let item = Expr::Block(vec![Stmt::Eval(next)], Some(Box::new(item)));
                (Item::Value(item), Shape::INTEGER)
            }
            Items::Elements { row, is_mutable } => (
                reference(self.element_of(row, position), *is_mutable),
                row.shape.clone().borrowed(*is_mutable),
            ),
            Items::Chunks { row, is_mutable, stride, size, is_cut } => {
                let offset = self.binary(position, "*", stride);
                let left = self.binary(&row.view.length, "-", &offset);
                let length = if *is_cut { self.least(size, &left) } else { size.clone() };
                let mut spot = row.spot.clone();
                spot.slice = Some(Slice { start: self.sum(&row.view.start, &offset), length });
                let shape = Shape::List(Box::new(row.shape.clone()));
                (reference(spot, *is_mutable), shape.borrowed(*is_mutable))
            }
            Items::Copied(inner) => match self.nth(inner, position) {
                (Item::Reference { spot, .. }, shape) => {
                    (Item::Copy(spot), shape.pointee().clone())
                }
                // Its type will be wrong, and a probe will say so.
                other => other,
            },
            Items::Pairs(pair) => (
                Item::Tuple(pair.iter().map(|items| self.nth(items, position)).collect()),
                Shape::Unknown,
            ),
            Items::Skipped(inner, count) => {
                let position = self.sum(position, count);
                self.nth(inner, &position)
            }
            Items::Stepped(inner, step) => {
                let position = self.binary(position, "*", step);
                self.nth(inner, &position)
            }
            Items::Reversed(inner, length) => {
                let one = self.number(1);
                let last = self.binary(length, "-", &one);
                let position = self.binary(&last, "-", position);
                self.nth(inner, &position)
            }
        }
    }
}
