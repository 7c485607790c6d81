//! Finds the loops that write one row of an array in each iteration, and read others through indices.

use super::{Model, Private, Role, Roles, independence, scalars};
use crate::collections::Set;
use crate::ir::{AccessId, ArrayId, Expr, Loop, Node, Region, Usage};
use crate::math::Poly;

/// The dependences of such a loop are known only when it runs.
pub(crate) struct Doacross {
    pub(crate) array: ArrayId,
    /// The row that an iteration writes, less its counter.
    pub(crate) offset: Poly,
    /// Those that may be of other rows.
    pub(crate) reads: Set<AccessId>,
}

pub(crate) fn check(
    inner: &Loop,
    region: &Region,
    model: &Model,
) -> Option<(Doacross, Roles, Private)> {
    let accesses = Vec::from_iter(inner.nodes().flat_map(Node::elements));
    let row = |id: AccessId| model.accesses[&id].subscripts[0].as_ref();
    let write = accesses.iter().find(|write| {
        write.usage != Usage::Read
            && accesses.iter().any(|own| own.array == write.array && row(own.id).is_none())
    })?;
    let (array, own_row) = (write.array, row(write.id)?);
    let offset = own_row - &Poly::counter(inner.counter);
    let mut reads = Set::new();
    for access in accesses.iter().filter(|own| own.array == array) {
        (access.run.is_none()).then_some(())?;
        if row(access.id) != Some(own_row) {
            (access.usage == Usage::Read).then(|| reads.insert(access.id))?;
        }
    }
    (offset.is_invariant()
        && region[array].pushes.is_none()
        && independence::may_be_divided(inner, region, model))
    .then_some(())?;
    // A read changes what its PE knows, which a `Fn` closure could not.
    let is_enclosed = |node: Node<'_>| {
        matches!(node, Node::Expr(Expr::Apply(apply)) if region.closures.contains(&apply.template))
            && node.accesses().iter().any(|id| reads.contains(id))
    };
    (!inner.nodes().any(|node| node.any(is_enclosed))).then_some(())?;
    let (private, carriers) = independence::carriers(inner, region, model);
    let roles = scalars::beside_work_arrays(inner, region, model, false, &private).ok()?;
    let is_free = |role: &Role| role.is_unordered() || !role.is_combined();
    (carriers == [array] && roles.values().all(is_free)).then_some((
        Doacross { array, offset, reads },
        roles,
        private,
    ))
}
