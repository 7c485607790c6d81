//! Decides whether the iterations of one loop can run at once, and says why not.

use std::mem::take;

use super::{
    ArrayRef, Fold, Guard, Hazard, Model, Pairing, Private, Role, Roles, RowStarts, Saved,
    references, renaming, scalars,
};
use crate::advice::Advice;
use crate::analysis::dependence::{Conflict, Distance, kind};
use crate::ir::{ArrayId, Loop, Node, Region, Stmt, Store, Usage, VariableId};
use crate::math::Poly;
use crate::refusal::{Dependence, Refusal, refuse};
use crate::target::Target;

/// How many conflicts are looked at, to find the most telling one or to guard them all.
const MOST_CONFLICTS: usize = 32;

/// What it takes for a loop to be divided.
pub(crate) struct Independent {
    pub(crate) scalars: Roles,
    pub(crate) private: Private,
    pub(crate) saved: Option<Saved>,
    pub(crate) guards: Vec<Guard>,
    pub(crate) row_starts: Vec<RowStarts>,
}

pub(crate) fn check(
    inner: &Loop,
    region: &Region,
    model: &Model,
    is_speculative: bool,
) -> Result<Independent, Refusal> {
    let mut obstacles = Vec::from_iter(check_control(inner, region, model).err());
    if !model.bounds.contains_key(&inner.counter) {
        Refusal::all(take(&mut obstacles))?;
    }
    let mut conflicting = Vec::new();
    let name = &region[inner.counter].name;
    let (mut private, mut guards, mut saved) =
        (Private::locals(inner, region, model), Vec::new(), None::<Saved>);
    let (all, across) =
        (references(model, &inner.accesses()), Pairing::across(inner.counter, model));
    let (mut first_guess, mut first_saved, mut row_starts) = (None, None, Vec::new());
    for references in all.chunk_by(|one, other| one.array == other.array) {
        let (array, conflicts) = (
            references[0].array,
            Vec::from_iter(across.conflicts(references, references).take(MOST_CONFLICTS)),
        );
        let Some(&telling) = conflicts.iter().min_by_key(|&&conflict| kind(conflict) != "flow")
        else {
            continue;
        };
        if private.admit_proved(array, inner, region, model) {
            continue;
        }
        if let Some(starts) = RowStarts::of(array, inner, region, model) {
            row_starts.push(starts);
            continue;
        }
        if conflicts.len() < MOST_CONFLICTS
            && let Some(Saved { reads, reach }) = renaming::saved(&conflicts, inner, model)
        {
            first_saved.get_or_insert((telling, references));
            let saved = saved.get_or_insert_default();
            saved.reads.extend(reads);
            saved.reach = saved.reach.max(reach);
            continue;
        }
        if private.admit_likely(array, inner, region, model) {
            first_guess.get_or_insert((telling, references));
            continue;
        }
        let apart: Option<Vec<_>> = conflicts
            .iter()
            .map(|&conflict| offset_guard(conflict, inner.counter, model))
            .collect();
        match apart.filter(|_| conflicts.len() < MOST_CONFLICTS) {
            Some(apart) if is_speculative => guards.extend(apart),
            apart => conflicting.push((
                references,
                Refusal {
                    may_be_guarded: apart.is_some(),
                    ..carried(telling, references, inner, region, model)
                },
            )),
        }
    }
    guards.sort_unstable();
    guards.dedup();

    let (mut scalars, mut carriers) = (Roles::new(), Vec::new());
    for (id, role) in scalars::each_role(inner, region, model, is_speculative, &private) {
        match role {
            Ok(role) => _ = scalars.insert(id, role),
            Err(refusal) => carriers.push((id, refusal)),
        }
    }
    Refusal::all(ranked(obstacles, carriers, conflicting, inner))?;
    // The chunks of a regrouped sum have no end to save for, and PEs that take turns can have no barrier.
    let is_sum =
        |role: &Role| matches!(role, Role::Regrouped { .. } | Role::IntegerSum | Role::InTurn);
    if let Some((conflict, references)) = first_saved.filter(|_| scalars.values().any(is_sum)) {
        return Err(carried(conflict, references, inner, region, model));
    }
    let is_result = |reference: &&ArrayRef| {
        reference.is_write()
            && (first_guess.is_none() || !private.has(Store::Array(reference.array)))
    };
    if !all.iter().any(is_result) && !scalars.values().any(|role| role.is_combined()) {
        // Arrays that are all that a loop leaves behind are likelier its state than its scratch.
        return Err(match first_guess {
            Some((conflict, references)) => carried(conflict, references, inner, region, model),
            None => Refusal::new(format!("the loop over `{name}` writes no array")),
        });
    }
    if is_short(inner, model) {
        refuse!("the loop over `{name}` has too few iterations");
    }
    Ok(Independent { scalars, private, saved, guards, row_starts })
}

/// Puts first what is most to blame. Sums and other updates come last, since they alone would not
/// keep a costly loop sequential.
fn ranked(
    mut obstacles: Vec<Refusal>,
    variables: Vec<(VariableId, Refusal)>,
    mut arrays: Vec<(&[&ArrayRef], Refusal)>,
    inner: &Loop,
) -> Vec<Refusal> {
    // If `k` passes between the iterations, then it is to blame for `out[k]`.
    let follows_variable = |array: ArrayId| {
        let accesses = inner.nodes().flat_map(Node::elements).filter(|own| own.array == array);
        let mut subscripts = accesses.flat_map(|access| &access.subscripts);
        subscripts.any(|own| variables.iter().any(|&(id, _)| Node::Expr(own).mentions(id) > 0))
    };
    arrays.retain(|(references, _)| !follows_variable(references[0].array));
    let all = variables.into_iter().map(|own| own.1).chain(arrays.into_iter().map(|own| own.1));
    let (updates, others): (Vec<_>, Vec<_>) =
        all.partition(|own| own.advice.as_deref() == Some(&Advice::Reassociate));
    obstacles.extend(others);
    obstacles.extend(updates);
    obstacles
}

/// The work arrays of a loop, and the other arrays through which its iterations may depend on each other.
pub(super) fn carriers(inner: &Loop, region: &Region, model: &Model) -> (Private, Vec<ArrayId>) {
    let (mut private, mut carriers) = (Private::locals(inner, region, model), Vec::new());
    let (all, across) =
        (references(model, &inner.accesses()), Pairing::across(inner.counter, model));
    for own in all.chunk_by(|one, other| one.array == other.array) {
        let array = own[0].array;
        if across.conflicts(own, own).next().is_some()
            && !private.admit_proved(array, inner, region, model)
            && !private.admit_likely(array, inner, region, model)
        {
            carriers.push(array);
        }
    }
    (private, carriers)
}

/// Whether nothing but its accesses and its scalars could keep a loop from being divided.
pub(crate) fn may_be_divided(inner: &Loop, region: &Region, model: &Model) -> bool {
    check_control(inner, region, model).is_ok() && !is_short(inner, model)
}

fn is_short(inner: &Loop, model: &Model) -> bool {
    model.is_always_short(inner.counter)
        || model.trips(inner.counter).is_some_and(|trips| trips < Target::FEWEST_TRIPS)
}

fn check_control(inner: &Loop, region: &Region, model: &Model) -> Result<(), Refusal> {
    let name = &region[inner.counter].name;
    if inner.range.is_none() {
        refuse!("the number of iterations of a `{name}` is not known in advance");
    }
    if inner
        .exits()
        .iter()
        .any(|exit| !matches!(exit, Stmt::Continue(target) if *target == inner.counter))
    {
        let refusal = Refusal::new(format!(
            "one iteration of the loop over `{name}` may keep the later ones from running"
        ));
        let dependence = Some(Box::new(Dependence {
            kind: "control",
            distances: vec![(name.clone(), "+".to_owned())],
        }));
        let endings = region.endings.iter().filter(|(counter, _)| *counter == inner.counter);
        let labels = endings.map(|&(_, span)| (span, "this leaves the loop".to_owned())).collect();
        return Err(Refusal {
            dependence,
            labels,
            ..refusal.advise(inner.nodes().any(Node::writes_array).then_some(Advice::Flag))
        });
    }
    if inner.nodes().any(Node::swaps) {
        refuse!("each iteration of the loop over `{name}` swaps arrays for the next");
    }
    if !model.bounds.contains_key(&inner.counter)
        || !inner.header().all(|bound| Node::Expr(bound).is_inert(region))
    {
        refuse!("the bounds of the loop over `{name}` are not affine");
    }
    Ok(())
}

/// `a[i]` and `a[i + d]` meet in no two iterations if `d` is 0, or is as large as the whole range.
fn offset_guard(
    [first, second]: Conflict<'_>,
    counter: VariableId,
    model: &Model,
) -> Option<Guard> {
    let bounds = &model.bounds[&counter];
    let inner =
        |reference: &ArrayRef| reference.domain.counters[bounds.domain.counters.len()..].to_vec();
    let pairs = first
        .coordinates
        .iter()
        .zip(&second.coordinates)
        .chain(first.subscripts.iter().zip(&second.subscripts));
    pairs.into_iter().find_map(|(one, other)| {
        let (one, other) = (one.as_ref()?, other.as_ref()?);
        let (offset, step) =
            (one - other, one.coefficient(counter).as_constant().filter(|&step| step != 0)?);
        let reach = &(&bounds.end - &bounds.start) * &Poly::from(step.abs());
        let mut alternatives =
            vec![vec![&offset - &reach], vec![&-&offset - &reach], vec![offset.clone(), -&offset]];
        alternatives.iter_mut().for_each(|naturals| naturals.sort_unstable());
        alternatives.sort_unstable();
        let is_checkable = offset.degree() > 0
            && alternatives.iter().flatten().all(Poly::is_invariant)
            && !inner(first).iter().any(|&counter| one.has_counter(counter));
        is_checkable.then(|| Guard {
            hazard: Hazard::Overlap(first.array),
            reached: Vec::new(),
            alternatives,
        })
    })
}

/// Whether the loop uses the array in no other way than `a[j] += x` does.
fn is_only_summed_into(array: ArrayId, inner: &Loop) -> bool {
    let in_sums = Stmt::descendants(&inner.body).into_iter().map(|node| match node {
        Node::Stmt(stmt @ Stmt::Assign { place, value, .. })
            if place.element().is_some_and(|own| own.array == array && own.field.is_none())
                && scalars::fold(stmt) == Some(Fold::Sum) =>
        {
            1 + scalars::uses(value, place)
        }
        _ => 0,
    });
    let all = inner.nodes().flat_map(Node::elements).filter(|own| own.array == array);
    in_sums.sum::<usize>() == all.count()
}

fn carried(
    conflict @ [first, second]: Conflict<'_>,
    all: &[&ArrayRef],
    inner: &Loop,
    region: &Region,
    model: &Model,
) -> Refusal {
    let counter = inner.counter;
    let (name, array) = (&region[counter].name, &region[first.array].name);
    let across = Pairing::across(counter, model);
    let shared = first
        .domain
        .counters
        .iter()
        .zip(&second.domain.counters)
        .take_while(|(one, other)| one == other);
    let distances: Vec<_> = (shared.skip(model.outer_counters(counter).len()))
        .map(|(&counter, _)| (counter, across.distance(conflict, counter, model)))
        .collect();
    let when = match distances[0].1 {
        Distance::Exactly(1) => "in the next iteration".to_owned(),
        Distance::Exactly(gap) => format!("{gap} iterations later"),
        _ => "perhaps in a later iteration".to_owned(),
    };
    let verb = |reference: &ArrayRef| if reference.is_write() { "written" } else { "read" };
    let site = |reference: &ArrayRef| &region.sites[reference.id.0];
    let mut subscripts = conflict.iter().flat_map(|reference| &reference.subscripts);
    let is_affine = subscripts.clone().all(Option::is_some);
    let is_fixed = subscripts.all(|own| own.as_ref().is_some_and(|own| !own.has_counter(counter)));
    let uses = |usage| all.iter().any(|own| own.usage == usage);
    let is_only_updated = is_only_summed_into(first.array, inner);
    let advice = match kind(conflict) {
        _ if is_only_updated => (!region.may_reassociate).then_some(Advice::Reassociate),
        _ if is_fixed => Some(Advice::OwnPart(array.clone())),
        _ if !is_affine && uses(Usage::Update) => Some(Advice::OnlyUpdate(array.clone())),
        _ if !is_affine
            && conflict.iter().any(|own| own.is_write() && own.subscripts.contains(&None)) =>
        {
            None
        }
        _ if all.iter().filter(|own| own.is_write()).count() > 1 => None,
        // A relaxation reads old values as well as new ones. A recurrence needs the new ones.
        "flow" => across
            .conflicts(all, all)
            .any(|own| kind(own) == "anti")
            .then(|| Advice::OldValues(array.clone())),
        "anti" => Some(Advice::SecondArray(array.clone())),
        _ => None,
    };
    let reason = match is_only_updated {
        true => format!(
            "several iterations of the loop over `{name}` may update one element of `{array}`, and must keep their order"
        ),
        false => format!(
            "one iteration of the loop over `{name}` may write an element of `{array}` that another uses"
        ),
    };
    let distances = distances
        .into_iter()
        .map(|(counter, distance)| (region[counter].name.clone(), distance.to_string()))
        .collect();
    let refusal = Refusal::new(reason)
        .label(site(first).0, format!("`{}` is {}", site(first).1, verb(first)))
        .label(site(second).0, format!("and is {} as `{}` {when}", verb(second), site(second).1))
        .advise(advice);
    Refusal {
        dependence: Some(Box::new(Dependence { kind: kind(conflict), distances })),
        ..refusal
    }
}
