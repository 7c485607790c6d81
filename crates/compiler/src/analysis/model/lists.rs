//! Affine subscripts of lists that lie inside elements, as in `cells[i].f[q]` and in ragged rows.
//!
//! The fast path checks these as the original does. They are guarded all the same, so that one which
//! is out of bounds leaves the original contents. Those of other lists, such as locals, are only noted,
//! to tell whether they can panic.

use std::rc::Rc;

use super::build::Builder;
use super::conditions::restrict;
use super::{Domain, Hazard, Interval, Model, Obligation};
use crate::ir::{
    Access, AccessId, Apply, ArrayId, Expr, Form, Node, Region, Token, TypeId, Usage, VariableId,
};
use crate::math::{Poly, Symbol};

/// The lists that are at one place in each element of an array.
pub(crate) struct List {
    pub(crate) array: ArrayId,
    pub(crate) ty: TypeId,
    /// The list, as one of its uses spells it.
    pub(crate) place: Expr,
    /// The templates of the subscripts that are guarded.
    pub(crate) subscripts: Vec<Token>,
    /// On [`Symbol::ListLength`], if the lists are arrays.
    pub(crate) obligations: Vec<Obligation>,
    /// Otherwise, on the list at each [`Symbol::ListOwner`]. `None` if the lengths cannot be known.
    pub(crate) elements: Option<Vec<Obligation>>,
}

/// An affine subscript of a list that is not in an element.
pub(crate) struct LocalSubscript {
    /// Of the list.
    pub(super) ty: TypeId,
    value: Poly,
    counters: Vec<VariableId>,
}

impl LocalSubscript {
    /// The least length for which it is always in bounds.
    pub(super) fn least_length(&self, model: &Model) -> Option<Poly> {
        let reach = model.sweep(Interval::at(&self.value), &self.counters)?;
        (reach.start.as_constant()? >= 0 && reach.is_invariant()).then_some(reach.end)
    }
}

impl Builder<'_> {
    /// Follows the walk of `apply`'s operands.
    pub(super) fn list_subscript(&mut self, apply: &Apply, domain: &Rc<Domain>) -> Option<()> {
        let (Form::Part(name), [place, subscript]) = (&apply.form, &apply.operands[..]) else {
            return None;
        };
        let region = self.reader.region;
        let ty = region.operations.get(&apply.template)?.ty.filter(|_| !name.contains('.'))?;
        let subscript = self.reader.read(subscript, TypeId::USIZE, domain)?;
        let Some(access) = place.element() else {
            if self.reader.wraps_as_usize(&subscript, &mut self.model) {
                let (value, counters) = (subscript.value, domain.counters.clone());
                self.model
                    .local_subscripts
                    .insert(apply.template, LocalSubscript { ty, value, counters });
            }
            return Some(());
        };
        self.reader.rely_on(&subscript, &mut self.model);
        let (last, hazard) =
            (&Poly::from(Symbol::ListLength) + -1, Hazard::OutOfBounds(access.array));
        let within =
            |domain| Obligation::between(&0.into(), &subscript.value, &last, domain, hazard);

        let owner = self.model.accesses[&access.id].subscripts.iter().enumerate();
        let owner: Option<Vec<_>> = owner
            .map(|(level, own)| Some(own.as_ref()? - &Symbol::ListOwner(level).into()))
            .collect();
        let of_one =
            owner.filter(|_| is_behind_fields(place) && keeps_length(access, region)).map(|gaps| {
                let is_owner = Vec::from_iter(gaps.into_iter().flat_map(|gap| [-&gap, gap]));
                let cases = restrict(&domain.cases, &[is_owner]);
                Rc::new(Domain {
                    counters: domain.counters.clone(),
                    cases,
                    congruences: Vec::new(),
                })
            });

        let is_same = |list: &List| {
            (list.array, list.ty, list.elements.is_some()) == (access.array, ty, of_one.is_some())
        };
        let lists = &mut self.model.lists;
        let position = lists.iter().position(is_same).unwrap_or_else(|| {
            let (subscripts, obligations) = (Vec::new(), Vec::new());
            let (array, place, elements) =
                (access.array, place.clone(), of_one.as_ref().map(|_| Vec::new()));
            lists.push(List { array, ty, place, subscripts, obligations, elements });
            lists.len() - 1
        });
        let list = &mut lists[position];
        list.subscripts.push(apply.template);
        list.obligations.extend(within(domain));
        list.elements.as_mut()?.extend(within(of_one.as_ref()?));
        Some(())
    }
}

/// Whether only fields lie between an element and the place.
fn is_behind_fields(place: &Expr) -> bool {
    match place {
        Expr::Apply(Apply { form: Form::Part(_), operands, .. }) => {
            operands.len() == 1 && is_behind_fields(&operands[0])
        }
        _ => matches!(place, Expr::Element(access) if access.run.is_none() && !access.is_respelt),
    }
}

/// Whether the region changes nothing but items in the part of an element that `access` uses.
fn keeps_length(access: &Access, region: &Region) -> bool {
    let mut indexed = Vec::<AccessId>::new();
    for node in region.nodes() {
        node.walk(&mut |node| {
            if let Node::Expr(Expr::Apply(Apply { form: Form::Part(_), operands, .. })) = node {
                indexed
                    .extend(operands[0].element().filter(|_| operands.len() > 1).map(|own| own.id));
            }
        });
    }
    let may_replace = |other: &Access| {
        let fields = other.field.as_ref().zip(access.field.as_ref());
        other.array == access.array
            && other.usage != Usage::Read
            && fields.is_none_or(|(one, other)| one.0 == other.0)
            && !indexed.contains(&other.id)
    };
    !region[access.array].is_written
        || region.class_of(access.array).len() == 1
            && !region.nodes().flat_map(Node::elements).any(may_replace)
}
