//! Pipelines a sweep: the PEs take turns at a loop whose iterations depend on earlier ones, and
//! each goes on to the sweep's next row or plane while the others finish this one.

use super::Outcome;
use crate::analysis::{
    ArrayRef, Interval, Model, Pairing, Private, independence, references, scalars,
};
use crate::ir::{Loop, Node, Region, Stmt, Store, VariableId};
use crate::math::Poly;
use crate::schedule::{Context, Nest, Phase, Placement, Tree, Trees};
use crate::target::Feature;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, .. } = *context;
    for tree in trees {
        tree.blocks_mut().try_for_each(|block| run(block, context))?;
        let Tree::For { source: sweep, body, .. } = tree else { continue };
        if !model.bounds.contains_key(&sweep.counter) {
            continue;
        }
        let places = (0..body.len()).filter(|&place| is_candidate(&body[place]));
        let relays = places
            .map(|place| Some((place, relay(&sweep.body[place], sweep.counter, region, model)?)));
        let relays: Vec<_> = match region.target.has(Feature::RemoteWrites) {
            // With a barrier in each iteration of the sweep, the pipeline would never fill.
            true if synchronises(body, region) => continue,
            true => relays.collect::<Option<_>>().unwrap_or_default(),
            false => relays.flatten().collect(),
        };
        for (place, phase) in relays {
            context.forget_obstacles(phase.stmt);
            body[place] = phase.into();
        }
    }
    Ok(())
}

/// Whether a relay would take the place of nothing better.
fn is_candidate(tree: &Tree<'_>) -> bool {
    match tree {
        Tree::Phase(phase) => phase.team().is_some_and(Nest::is_wavefront),
        Tree::For { stmt, body, .. } => {
            (Node::Stmt(stmt).writes_array() || Node::Stmt(stmt).concerns_all())
                && body.phases().iter().all(|phase| phase.placement == Placement::Relay)
        }
        _ => false,
    }
}

fn synchronises(trees: &[Tree<'_>], region: &Region) -> bool {
    trees.iter().any(|tree| match tree.stmt() {
        Some(_) if super::serialise::stays_open(tree) => {
            tree.children().any(|own| synchronises(own, region))
        }
        Some(stmt) => Phase::sequential(stmt, region).combines(),
        None => tree.synchronises(),
    })
}

/// `stmt` is directly inside the affine loop of `sweep`. The phase is right whatever it does, so
/// these tests only make sure that it pays.
fn relay<'r>(
    stmt: &'r Stmt,
    sweep: VariableId,
    region: &'r Region,
    model: &Model,
) -> Option<Phase<'r>> {
    let Stmt::Loop(inner) = stmt else { return None };
    (independence::may_be_divided(inner, region, model) && model.writes_along(inner, sweep))
        .then_some(())?;
    let all = references(model, &inner.accesses());
    let (private, may_reduce) = match region.target.has(Feature::RemoteWrites) {
        true => (without_barrier(inner, sweep, &all, region, model)?, false),
        false => (has_only_halos(inner.counter, &all).then(Private::default)?, true),
    };
    let roles = scalars::beside_work_arrays(inner, region, model, false, &private).ok()?;
    let has_result = all.iter().any(|own| own.is_write() && !private.has(Store::Array(own.array)));
    (has_result
        && roles.values().all(|role| !role.is_combined() || may_reduce && role.is_unordered()))
    .then(|| Phase::new(stmt, Placement::Relay, roles).with_private(private, region))
}

/// The work arrays, if no other dependence runs from a later PE to an earlier one's next turn.
fn without_barrier(
    inner: &Loop,
    sweep: VariableId,
    all: &[&ArrayRef],
    region: &Region,
    model: &Model,
) -> Option<Private> {
    model.has_fixed_range(inner.counter).then_some(())?;
    let (position, later) = (&Poly::counter(inner.counter), Pairing::across(sweep, model));
    let backwards = match model.bounds[&inner.counter].is_reversed {
        true => later.rising(position, position),
        false => later.falling(position, position),
    };
    let mut private = Private::locals(inner, region, model);
    let is_harmless = |own: &[&ArrayRef]| {
        backwards.conflicts(own, own).next().is_none()
            || private.admit_proved(own[0].array, inner, region, model)
            || private.admit_likely(own[0].array, inner, region, model)
    };
    all.chunk_by(|one, other| one.array == other.array).all(is_harmless).then_some(private)
}

/// Whether each written array has an axis along which all its accesses stay near the counter.
fn has_only_halos(counter: VariableId, all: &[&ArrayRef]) -> bool {
    let is_near = |point: &Poly| Interval::are_near(point, &Poly::counter(counter));
    all.iter().filter(|own| own.is_write()).all(|write| {
        let same = || all.iter().filter(|own| own.class == write.class);
        (0..write.coordinates.len())
            .any(|axis| same().all(|own| own.coordinates[axis].as_ref().is_some_and(is_near)))
    })
}
