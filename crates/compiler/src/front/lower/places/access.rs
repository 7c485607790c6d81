//! What is done to a place in the end: it is read, written or borrowed.

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::captures::{AccessPath, Origin};
use super::{LValue, Projection, Reference, Root, Slice};
use crate::front::lower::probes::Autoderef;
use crate::front::lower::{Lowerer, MOST_ACCESSES, check_limit};
use crate::front::syntax::{field_name, quoted, quoted_whole, unbracketed};
use crate::ir::{Access, AccessId, Apply, Brackets, Expr, Form, Operation, Stmt, TypeId, Usage};
use crate::names::{FieldMark, code};
use crate::refusal::{Result, refuse};

impl Lowerer<'_> {
    /// Evaluates the subscripts into variables and checks their bounds, as taking a reference does.
    pub(crate) fn spill_subscripts(
        &mut self,
        lvalue: &mut LValue,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        out.append(&mut lvalue.setup);
        // Past a pointer, the place that is borrowed is no part of the element.
        for base in lvalue.parts.iter().filter_map(|(_, base)| *base) {
            self.demand_own_fields(base, Autoderef::None);
        }
        let Root::Outer(path) = lvalue.root.clone() else { return Ok(()) };
        let (count, is_chained) = (lvalue.subscripts.len(), lvalue.brackets == Brackets::Chained);
        let mut first = lvalue.spilled;
        for dimension in lvalue.spilled..count {
            let subscript = std::mem::replace(&mut lvalue.subscripts[dimension], self.number(0));
            let subscript = self.converted(subscript, TypeId::USIZE);
            lvalue.subscripts[dimension] = self.spill(subscript, out);
            if is_chained || dimension + 1 == count {
                let array = self.array(&path, false)?;
                out.extend(self.rereading(lvalue.reread, |this| {
                    this.bounds_checks(lvalue, array, first..dimension + 1)
                }));
                first = dimension + 1;
            }
        }
        lvalue.spilled = lvalue.subscripts.len();
        Ok(())
    }

    /// A place expression, and its type. `site` is how the user spelt it.
    pub(crate) fn place(
        &mut self,
        lvalue: LValue,
        usage: Usage,
        site: &syn::Expr,
    ) -> Result<(Expr, TypeId)> {
        if usage != Usage::Read
            && lvalue.is_moved
            && !matches!(&lvalue.root, Root::Outer(path) if path.is_aliased)
        {
            refuse!("a `move` closure changes its own copy of `{}`", quoted(site); RemoveMove);
        }
        if lvalue.slice.is_some() || !lvalue.setup.is_empty() {
            refuse!("the slice in `{}` is used in a way that is not understood", quoted(site));
        }
        let mut parts = lvalue.parts.clone().into_iter().peekable();
        let mut place = match &lvalue.root {
            Root::Value(value) => value.clone(),
            Root::Outer(path) if lvalue.subscripts.is_empty() => {
                if lvalue.ty.is_some() || lvalue.reference.is_some() {
                    refuse!("all of `{}` is used through a reference", path.name);
                }
                if usage != Usage::Read && quoted_whole(&path.tokens).contains("__exported_") {
                    refuse!("`{}` is private", path.name);
                }
                let id = self.outer_value(path, usage, self.approx(site).number())?;
                self.inferred.take(self.region[id].ty, usage != Usage::Read);
                return Ok((Expr::Variable(id), self.region[id].ty));
            }
            Root::Outer(_) => {
                let element = parts
                    .peek()
                    .map_or(lvalue.ty, |(_, base)| *base)
                    .expect("an element has a type");
                let field = parts.next_if(|(part, _)| matches!(part, Projection::Field(_)));
                let is_partial = usage == Usage::Write && parts.peek().is_some();
                let usage = if is_partial { Usage::Update } else { usage };
                let mut access = self.access(&lvalue, element, usage, site)?;
                if let Some((Projection::Field(member), _)) = field {
                    check_not_exported(&member)?;
                    self.demand_own_fields(element, Autoderef::None);
                    access.field = Some((field_name(&member), self.intern(&member)));
                }
                Expr::Element(access)
            }
        };
        for (part, base) in parts {
            let mut site = None;
            let (name, template, mut operands) = match part {
                Projection::Field(member) => {
                    check_not_exported(&member)?;
                    base.inspect(|&base| self.demand_own_fields(base, Autoderef::Plain));
                    (quoted_whole(&member), code!(__operand.#member), Vec::new())
                }
                Projection::Index(key, operands, sites) => {
                    base.inspect(|&base| self.demand_container(base));
                    let [start, brackets] = sites.unwrap_or([Span::mixed_site(); 2]);
                    let [base, index] =
                        [code!(as start => (__operand)), code!(as brackets => [#key])];
                    site = sites.map(|_| start);
                    (format!("[{key}]"), code!(#base #index), operands)
                }
                Projection::Target => {
                    base.inspect(|&base| self.demand_pointer(base, Autoderef::Plain));
                    ("*".to_owned(), code!((*__operand)), Vec::new())
                }
            };
            operands.insert(0, place);
            let template = self.rereading(lvalue.reread, |this| this.intern_operation(&template));
            let operation = site.map(|site| (template, Operation { site, ty: base }));
            self.region.operations.extend(operation);
            place = Expr::Apply(Apply { form: Form::Part(name), template, operands });
        }
        self.locate(&place, || unbracketed(site).span());
        let ty = lvalue.ty.expect("only a path from outside has no type");
        if matches!(lvalue.root, Root::Outer(_)) {
            self.inferred.take(ty, usage != Usage::Read);
        }
        Ok((place, ty))
    }

    fn access(
        &mut self,
        lvalue: &LValue,
        element: TypeId,
        usage: Usage,
        site: &syn::Expr,
    ) -> Result<Access> {
        let Root::Outer(path) = &lvalue.root else {
            unreachable!("only outer arrays have subscripts")
        };
        check_limit(
            self.region.sites.len() + 1 - self.discarded,
            MOST_ACCESSES,
            "the loop has",
            "array accesses",
        )?;
        let array = self.array(path, usage != Usage::Read)?;
        self.outer.arrays[array.0].depths.push(lvalue.subscripts.len());
        self.note_rows(array, lvalue);
        let is_direct = lvalue.is_indexed && !path.is_aliased;
        self.outer.arrays[array.0].is_indexed_mutably |= lvalue.is_indexed && usage != Usage::Read;
        let (own, whole) =
            (lvalue.site.filter(|_| lvalue.spilled < lvalue.subscripts.len()), site.span());
        let span = own.map_or(whole, |own| own.located_at(whole));
        self.region.reread_accesses.extend(
            lvalue.reread.or(self.reread).map(|id| (AccessId(self.region.sites.len()), id)),
        );
        self.region.sites.push((span, quoted(site)));
        Ok(Access {
            id: AccessId(self.region.sites.len() - 1),
            array,
            subscripts: lvalue.subscripts.clone(),
            brackets: lvalue.brackets,
            element,
            field: None,
            usage,
            number: (usage != Usage::Read).then(|| self.approx(site).number()).flatten(),
            run: None,
            reach: None,
            is_lazy: lvalue.is_lazy,
            is_respelt: is_direct
                && lvalue.brackets == Brackets::Chained
                && matches!(path.origin, Origin::Item { .. }),
        })
    }

    /// A place that is only looked at, and so need not be `Copy`.
    pub(crate) fn in_place(&mut self, lvalue: LValue, site: &syn::Expr) -> Result<(Expr, TypeId)> {
        match lvalue.path() {
            Some(path) => {
                let id = self.outer_in_place(path)?;
                self.inferred.take(self.region[id].ty, false);
                Ok((Expr::Variable(id), self.region[id].ty))
            }
            None => self.place(lvalue, Usage::Read, site),
        }
    }

    /// As [`Self::in_place`], but a reference stays a reference.
    pub(crate) fn inspected(&mut self, lvalue: LValue, site: &syn::Expr) -> Result<(Expr, TypeId)> {
        if lvalue.reference.is_some() {
            self.read(lvalue, site)
        } else {
            self.in_place(lvalue, site)
        }
    }

    /// A real reference to a place.
    pub(crate) fn borrow(
        &mut self,
        mut lvalue: LValue,
        is_mutable: bool,
        site: &syn::Expr,
    ) -> Result<Expr> {
        if lvalue.slice.is_some() {
            return self.borrow_slice(lvalue, is_mutable, None, site);
        }
        let setup = std::mem::take(&mut lvalue.setup);
        let reference = if let Some(AccessPath { tokens, origin: Origin::Item { .. }, .. }) =
            lvalue.path().filter(|_| !is_mutable)
        {
            self.inferred.name(tokens);
            // A copy of a constant would not live as long as the constant does.
            self.build(code!((&#tokens)), [])
        } else if is_mutable {
            let (place, _) = self.place(lvalue, Usage::Update, site)?;
            self.address(true, code!((&mut __operand)), place)
        } else {
            let (place, _) = self.in_place(lvalue, site)?;
            self.address(false, code!((&__operand)), place)
        };
        Ok(if setup.is_empty() { reference } else { Expr::Block(setup, Some(Box::new(reference))) })
    }

    /// A real reference to a sub-slice. For `reach`, see [`Access::reach`].
    pub(crate) fn borrow_slice(
        &mut self,
        mut lvalue: LValue,
        is_mutable: bool,
        reach: Option<Vec<Expr>>,
        site: &syn::Expr,
    ) -> Result<Expr> {
        let setup = std::mem::take(&mut lvalue.setup);
        let Slice { start, length } = lvalue.slice.take().expect("the place is a slice");
        let counter = self.new_counter("offset", site.span());
        let (element, position) =
            (self.item_type(site), self.sum(&start, &Expr::Variable(counter)));
        self.inferred.take(element, is_mutable);
        let usage = if is_mutable { Usage::Update } else { Usage::Read };
        let access = self.access(&lvalue.element(position, element), element, usage, site)?;
        let run = Some(Box::new(self.loop_to(counter, length, Vec::new())));
        let access = Expr::Element(Access { run, reach, ..access });
        let slice = self.address(is_mutable, code!(__operand), access);
        Ok(Expr::Block(setup, Some(Box::new(slice))))
    }

    /// The value of an expression that is a place, or a reference that stands for one.
    pub(crate) fn read(&mut self, lvalue: LValue, site: &syn::Expr) -> Result<(Expr, TypeId)> {
        let Some(Reference { ty, is_mutable, is_foreign }) = lvalue.reference else {
            return self.place(lvalue, Usage::Read, site);
        };
        let may_differ = is_foreign || lvalue.slice.is_some();
        let reference = self.borrow(lvalue, is_mutable, site)?;
        Ok((
            if may_differ {
                self.converted(reference, ty)
            } else {
                self.source.typed(reference, ty)
            },
            ty,
        ))
    }
}

/// Only the path to an array, or to one of its rows, can go through a method.
fn check_not_exported(member: &syn::Member) -> Result<()> {
    if FieldMark::of(&quoted_whole(member)).0.is_exported {
        refuse!("`{}` is a private field of an element", field_name(member));
    }
    Ok(())
}
