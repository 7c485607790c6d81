//! Pipelines a sweep: the PEs take turns at a loop whose iterations depend on earlier ones, and
//! each goes on to the sweep's next row or plane while the others finish this one.

use std::collections::BTreeMap;

use super::scratch::Private;
use super::{Phase, Placement, Role, Step, independence, scalars};
use crate::dependence::{Pairing, touches};
use crate::ir::{Loop, Region, Stmt, Store, VariableId};
use crate::model::{Interval, Model, Touch};
use crate::poly::Poly;

/// For the lowering to messages. `body` has the loop's own steps. Returns its scalars.
pub(super) fn with_messages(
    inner: &Loop,
    body: &[Step<'_>],
    region: &Region,
    model: &Model,
) -> Option<BTreeMap<VariableId, Role>> {
    (independence::may_be_cut(inner, region, model) && shares_only_relays(body)).then_some(())?;
    let (counter, sweep) = (inner.counter, *model.outer_counters(inner.counter).last()?);
    let touches = touches(model, &inner.accesses());
    let is_near = |write: &Touch| {
        let is_along = |axis: usize| {
            touches.iter().filter(|touch| touch.class == write.class).all(|touch| {
                let point = touch.coordinates[axis].as_ref();
                point.is_some_and(|point| Interval::are_near(point, &Poly::counter(counter)))
            })
        };
        (0..write.coordinates.len()).any(is_along)
    };
    let mut writes = touches.iter().copied().filter(|touch| touch.is_write());
    (writes.all(is_near) && writes_along(inner, sweep, model)).then_some(())?;
    let scalars = scalars::in_divided_loop(inner, region, model, false).ok()?;
    scalars.values().all(|role| !role.is_combined() || role.is_unordered()).then_some(scalars)
}

/// For the lowering in place. `stmt` is directly inside the affine loop of `sweep`. The phase is
/// right whatever it does, so these tests only make sure that it needs no barrier.
pub(super) fn in_place<'r>(
    stmt: &'r Stmt,
    sweep: VariableId,
    region: &'r Region,
    model: &Model,
) -> Option<Phase<'r>> {
    let Stmt::Loop(inner) = stmt else { return None };
    (independence::may_be_cut(inner, region, model) && writes_along(inner, sweep, model))
        .then_some(())?;
    let bounds = &model.bounds[&inner.counter];
    (model.range(inner.counter).is_invariant() && bounds.caps.is_empty()).then_some(())?;

    let (position, later) = (&Poly::counter(inner.counter), Pairing::across(sweep, model));
    let backwards = if bounds.is_reversed {
        later.rising(position, position)
    } else {
        later.falling(position, position)
    };
    let (all, mut private) =
        (touches(model, &inner.accesses()), Private::locals(inner, region, model));
    for touches in all.chunk_by(|one, other| one.array == other.array) {
        let array = touches[0].array;
        (backwards.conflicts(touches, touches).next().is_none()
            || private.admit_proved(array, inner, region, model)
            || private.admit_likely(array, inner, region, model))
        .then_some(())?;
    }
    let scalars = scalars::beside_work_arrays(inner, region, model, false, &private).ok()?;
    let has_result =
        all.iter().any(|touch| touch.is_write() && !private.has(Store::Array(touch.array)));
    (has_result && !scalars.values().any(|role| role.is_combined()))
        .then(|| private.add_to(Phase::new(stmt, Placement::Relay, scalars), inner, region))
}

/// Whether a relay around these steps would take the place of nothing better.
pub(super) fn shares_only_relays(steps: &[Step<'_>]) -> bool {
    steps
        .iter()
        .flat_map(Step::phases)
        .all(|phase| !phase.is_shared() || phase.placement == Placement::Relay)
}

/// Whether the loop of `counter` takes `inner` to new elements of something that it writes.
pub(super) fn writes_along(inner: &Loop, counter: VariableId, model: &Model) -> bool {
    let mut writes = touches(model, &inner.accesses()).into_iter().filter(|touch| touch.is_write());
    writes.any(|write| write.subscripts.iter().flatten().any(|own| own.has_counter(counter)))
}
