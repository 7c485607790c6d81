//! What is done to a place in the end: it is read, written or borrowed.

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::outer::{Origin, Path};
use super::place::{Part, Reference, Root, Slice, Spot};
use super::probes::Pointers;
use super::{Lowerer, MOST_ACCESSES, check_limit, field_name, quoted, quoted_whole, unbracketed};
use crate::ir::{Access, AccessId, Apply, Brackets, Expr, Form, Operation, Stmt, TypeId, Usage};
use crate::names::code;
use crate::refusal::{Result, refuse};

impl Lowerer<'_> {
    /// Evaluates and checks the subscripts, as taking a reference does.
    pub(super) fn pin(&mut self, spot: &mut Spot, out: &mut Vec<Stmt>) -> Result<()> {
        out.append(&mut spot.setup);
        // Past a pointer, the place that is borrowed is no part of the element.
        for base in spot.parts.iter().filter_map(|(_, base)| *base) {
            self.demand_own_fields(base, Pointers::None);
        }
        let Root::Outer(path) = spot.root.clone() else { return Ok(()) };
        let (count, is_chained) = (spot.subscripts.len(), spot.brackets == Brackets::Chained);
        let mut first = spot.pinned;
        for dimension in spot.pinned..count {
            let subscript = std::mem::replace(&mut spot.subscripts[dimension], self.number(0));
            let subscript = self.converted(subscript, TypeId::USIZE);
            spot.subscripts[dimension] = self.pinned(subscript, out);
            if is_chained || dimension + 1 == count {
                let array = self.array(&path, false)?;
                out.extend(self.bounds_checks(spot, array, first..dimension + 1));
                first = dimension + 1;
            }
        }
        spot.pinned = spot.subscripts.len();
        Ok(())
    }

    /// A place expression, and its type. `site` is how the user spelt it.
    pub(super) fn place(
        &mut self,
        spot: Spot,
        usage: Usage,
        site: &syn::Expr,
    ) -> Result<(Expr, TypeId)> {
        if usage != Usage::Read
            && spot.is_moved
            && !matches!(&spot.root, Root::Outer(path) if path.is_aliased)
        {
            refuse!("a `move` closure changes its own copy of `{}`", quoted(site); "remove `move`");
        }
        if spot.slice.is_some() || !spot.setup.is_empty() {
            refuse!("the slice in `{}` is used in a way that is not understood", quoted(site); "give it a name with `let`");
        }
        let mut parts = spot.parts.clone().into_iter().peekable();
        let mut place = match &spot.root {
            Root::Value(value) => value.clone(),
            Root::Outer(path) if spot.subscripts.is_empty() => {
                if spot.ty.is_some() || spot.reference.is_some() {
                    refuse!("all of `{}` is used through a reference", path.name);
                }
                let id = self.outer_value(path, usage, &self.shape(site))?;
                return Ok((Expr::Variable(id), self.region[id].ty));
            }
            Root::Outer(_) => {
                let element =
                    parts.peek().map_or(spot.ty, |(_, base)| *base).expect("an element has a type");
                let field = parts.next_if(|(part, _)| matches!(part, Part::Field(_)));
                let is_partial = usage == Usage::Write && parts.peek().is_some();
                let usage = if is_partial { Usage::Update } else { usage };
                let mut access = self.access(&spot, element, usage, site)?;
                if let Some((Part::Field(member), _)) = field {
                    self.demand_own_fields(element, Pointers::None);
                    access.field = Some((field_name(&member), self.keep(&member)));
                }
                Expr::Element(access)
            }
        };
        for (part, base) in parts {
            let mut site = None;
            let (name, template, mut operands) = match part {
                Part::Field(member) => {
                    base.inspect(|&base| self.demand_own_fields(base, Pointers::Plain));
                    (quoted_whole(&member), code!(__operand.#member), Vec::new())
                }
                Part::Index(key, operands, sites) => {
                    base.inspect(|&base| self.demand_container(base));
                    let [start, brackets] = sites.unwrap_or([Span::mixed_site(); 2]);
                    let [base, index] =
                        [code!(as start => (__operand)), code!(as brackets => [#key])];
                    site = sites.map(|_| start);
                    (format!("[{key}]"), code!(#base #index), operands)
                }
                Part::Target => {
                    base.inspect(|&base| self.demand_pointer(base, Pointers::Plain));
                    ("*".to_owned(), code!((*__operand)), Vec::new())
                }
            };
            operands.insert(0, place);
            let template = self.keep(&template);
            let operation = site.map(|site| (template, Operation { site, ty: base }));
            self.region.operations.extend(operation);
            place = Expr::Apply(Apply { form: Form::Part(name), template, operands });
        }
        self.locate(&place, || unbracketed(site).span());
        Ok((place, spot.ty.expect("only a path from outside has no type")))
    }

    fn access(
        &mut self,
        spot: &Spot,
        element: TypeId,
        usage: Usage,
        site: &syn::Expr,
    ) -> Result<Access> {
        let Root::Outer(path) = &spot.root else {
            unreachable!("only outer arrays have subscripts")
        };
        check_limit(self.region.sites.len() + 1, MOST_ACCESSES, "the loop has", "array accesses")?;
        let array = self.array(path, usage != Usage::Read)?;
        self.outer.arrays[array.0].depths.push(spot.subscripts.len());
        let is_direct = spot.is_indexed && !path.is_aliased;
        self.outer.arrays[array.0].is_indexed_mutably |= spot.is_indexed && usage != Usage::Read;
        let span = spot.site.filter(|_| spot.pinned < spot.subscripts.len());
        let span = span.map_or(site.span(), |own| own.located_at(site.span()));
        self.region.sites.push((span, quoted(site)));
        Ok(Access {
            id: AccessId(self.region.sites.len() - 1),
            array,
            subscripts: spot.subscripts.clone(),
            brackets: spot.brackets,
            element,
            field: None,
            usage,
            run: None,
            reach: None,
            is_respelt: is_direct
                && spot.brackets == Brackets::Chained
                && matches!(path.origin, Origin::Item { .. }),
        })
    }

    /// A place that is only looked at, and so need not be `Copy`.
    pub(super) fn in_place(&mut self, spot: Spot, site: &syn::Expr) -> Result<(Expr, TypeId)> {
        match spot.path() {
            Some(path) => {
                self.outer_in_place(path).map(|id| (Expr::Variable(id), self.region[id].ty))
            }
            None => self.place(spot, Usage::Read, site),
        }
    }

    /// As [`Self::in_place`], but a reference stays a reference.
    pub(super) fn inspected(&mut self, spot: Spot, site: &syn::Expr) -> Result<(Expr, TypeId)> {
        if spot.reference.is_some() { self.read(spot, site) } else { self.in_place(spot, site) }
    }

    /// A real reference to a place.
    pub(super) fn borrow(
        &mut self,
        mut spot: Spot,
        is_mutable: bool,
        site: &syn::Expr,
    ) -> Result<Expr> {
        if spot.slice.is_some() {
            return self.run(spot, is_mutable, None, site);
        }
        let setup = std::mem::take(&mut spot.setup);
        let reference = if let Some(Path { tokens, origin: Origin::Item { .. }, .. }) =
            spot.path().filter(|_| !is_mutable)
        {
            // A copy of a constant would not live as long as the constant does.
            self.build(code!((&#tokens)), [])
        } else if is_mutable {
            let (place, _) = self.place(spot, Usage::Update, site)?;
            self.address(true, code!((&mut __operand)), place)
        } else {
            let (place, _) = self.in_place(spot, site)?;
            self.address(false, code!((&__operand)), place)
        };
        Ok(if setup.is_empty() { reference } else { Expr::Block(setup, Some(Box::new(reference))) })
    }

    /// A real reference to the slice that a place has in view. For `reach`, see [`Access::reach`].
    pub(super) fn run(
        &mut self,
        mut spot: Spot,
        is_mutable: bool,
        reach: Option<Vec<Expr>>,
        site: &syn::Expr,
    ) -> Result<Expr> {
        let setup = std::mem::take(&mut spot.setup);
        let Slice { start, length } = spot.slice.take().expect("the place is a slice");
        let counter = self.new_counter("offset", site.span());
        let (element, position) =
            (self.item_type(site), self.sum(&start, &Expr::Variable(counter)));
        let usage = if is_mutable { Usage::Update } else { Usage::Read };
        let access = self.access(&spot.element(position, element), element, usage, site)?;
        let run = Some(Box::new(self.loop_to(counter, length, Vec::new())));
        let access = Expr::Element(Access { run, reach, ..access });
        let slice = self.address(is_mutable, code!(__operand), access);
        Ok(Expr::Block(setup, Some(Box::new(slice))))
    }

    /// The value of an expression that is a place, or a reference that stands for one.
    pub(super) fn read(&mut self, spot: Spot, site: &syn::Expr) -> Result<(Expr, TypeId)> {
        let Some(Reference { ty, is_mutable, is_foreign }) = spot.reference else {
            return self.place(spot, Usage::Read, site);
        };
        let may_differ = is_foreign || spot.slice.is_some();
        let reference = self.borrow(spot, is_mutable, site)?;
        Ok((if may_differ { self.converted(reference, ty) } else { self.typed(reference, ty) }, ty))
    }
}
