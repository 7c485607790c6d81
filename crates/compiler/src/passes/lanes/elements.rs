//! The elements for which copies stand, up to the end of the inner loop.

use crate::analysis::{ArrayRef, Model, Pairing, Unrolling};
use crate::ir::{Access, Node, Region, VariableId};
use crate::math::{Poly, Symbol, implies};
use crate::schedule::{HeldElement, HeldUse, Keeping, Lanes, Tile};

const MOST_ELEMENTS: usize = 32;

/// Those are all that the inner loop uses, and all that are changed before it.
pub(super) fn hold<'r>(lanes: &mut Lanes<'r>, region: &Region, model: &Model) -> Option<()> {
    let (outer, inner) = (lanes.outer, lanes.inner);
    let nodes = Vec::from_iter(lanes.around[0].iter().map(Node::Stmt).chain(inner.nodes()));
    let accesses = Vec::from_iter(nodes.iter().flat_map(|node| node.elements()));
    let references = || accesses.iter().map(|access| &model.accesses[&access.id]);
    let writes = Vec::from_iter(references().filter(|own| own.is_write()));

    let within = Pairing::within(&model.bounds[&outer.counter].domain.counters);
    for (&access, reference) in accesses.iter().zip(references()) {
        let is_inside = reference.domain.counters.contains(&inner.counter);
        if access.is_respelt
            || !is_inside && !writes.iter().any(|own| own.shares_fields_with(reference))
        {
            continue;
        }
        (access.run.is_none() && !access.is_lazy && region[access.array].pushes.is_none())
            .then_some(())?;
        let is_shared = !reference.moves_with(outer.counter);
        let is_apart = match is_shared {
            true => {
                is_inside
                    && !writes.iter().any(|own| {
                        own.shares_fields_with(reference) && within.may_meet(own, reference)
                    })
            }
            false => !reference.moves_with(inner.counter),
        };
        is_apart.then_some(())?;
        let cases = match is_shared {
            true => for_some(reference, outer.counter, lanes.tiles.outer, lanes, model),
            false => for_some(reference, inner.counter, lanes.tiles.inner, lanes, model),
        }?;
        let Unrolling { elements, position } =
            model.unroll(reference, if is_inside { inner.counter } else { outer.counter })?;
        let keeping = match is_shared {
            true => Keeping::Shared,
            false if is_inside && reference.is_write() => Keeping::State,
            false => Keeping::Operand,
        };
        let written = if reference.is_write() { cases.clone() } else { Vec::new() };
        let element = |subscripts| HeldElement {
            access,
            subscripts,
            keeping,
            used: cases.clone(),
            written: written.clone(),
        };
        let elements =
            elements.into_iter().map(|own| add(&mut lanes.elements, element(own))).collect();
        lanes.uses.push(HeldUse { access: access.id, elements, position });
    }
    let own = Vec::from_iter(lanes.elements.iter().filter(|own| own.keeping != Keeping::Shared));
    let are_apart = own
        .iter()
        .enumerate()
        .all(|(place, one)| own[..place].iter().all(|other| are_apart(one, other, model)));
    (lanes.elements.len() <= MOST_ELEMENTS && are_apart).then_some(())
}

/// Gives its place in the list, where it may be already.
fn add<'r>(all: &mut Vec<HeldElement<'r>>, new: HeldElement<'r>) -> usize {
    let key = |access: &Access| (access.array, access.field.as_ref().map(|(name, _)| name.clone()));
    let is_same = |own: &HeldElement<'_>| {
        key(own.access) == key(new.access) && own.subscripts == new.subscripts
    };
    let Some(place) = all.iter().position(is_same) else {
        all.push(new);
        return all.len() - 1;
    };
    let old = &mut all[place];
    for (cases, more) in [(&mut old.used, new.used), (&mut old.written, new.written)] {
        cases.extend(more);
        cases.sort();
        cases.dedup();
    }
    if new.keeping == Keeping::State {
        old.keeping = Keeping::State;
    }
    place
}

fn are_apart(one: &HeldElement<'_>, other: &HeldElement<'_>, model: &Model) -> bool {
    let [first, second] = [one, other].map(|own| &model.accesses[&own.access.id]);
    let mut gaps = one
        .subscripts
        .iter()
        .zip(&other.subscripts)
        .map(|(one, other)| (one - other).as_constant());
    one.written.is_empty() && other.written.is_empty()
        || !first.shares_fields_with(second)
        || gaps.any(|gap| gap.is_some_and(|gap| gap != 0))
}

/// The cases in which an access is reached for some value of `counter` in `tile`, such as `i != j` for some `i`.
/// `None` unless it is enough to try the tile's ends.
fn for_some(
    reference: &ArrayRef,
    counter: VariableId,
    tile: Tile,
    lanes: &Lanes<'_>,
    model: &Model,
) -> Option<Vec<Vec<Poly>>> {
    let (domain, around) = (&reference.domain, &model.bounds[&lanes.outer.counter].domain);
    (domain.congruences.len() == around.congruences.len()).then_some(())?;
    let limits = Vec::from_iter(domain.counters.iter().flat_map(|&id| model.limits(id)));
    let is_known = |natural: &Poly| {
        implies(&limits, natural) || around.cases.iter().all(|case| implies(case, natural))
    };
    let is_at_hand = |symbol| match symbol {
        Symbol::Counter(id) => id == lanes.inner.counter || around.counters.contains(&id),
        other => matches!(other, Symbol::Parameter(_) | Symbol::Extent(..)),
    };
    let at_best_end = |case: &Vec<Poly>| {
        let open = Vec::from_iter(case.iter().filter(|own| !is_known(own)));
        open.iter().all(|own| own.symbols().all(is_at_hand)).then_some(())?;
        let slopes = open
            .iter()
            .map(|own| own.coefficient(counter).as_constant())
            .collect::<Option<Vec<_>>>()?;
        let rises = slopes.iter().any(|&slope| slope > 0);
        (!rises || slopes.iter().all(|&slope| slope >= 0)).then_some(())?;
        let end = &tile.ends()[usize::from(rises)];
        Some(open.iter().map(|own| own.substitute(counter, end)).collect())
    };
    domain.cases.iter().map(at_best_end).collect()
}
