//! Loop predication: one test before a loop with bounds from data, as over a row of a sparse matrix,
//! stands for the bounds checks of `a[k]` and `a[start + k]` inside it.
//!
//! No guard can make that test, since the bounds change from row to row. Each check stays, behind
//! the test's result, so that it panics where the original does. The optimiser unswitches the loop.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::Emitter;
use crate::ir::{Access, AccessId, ArrayId, Brackets, Expr, Loop, Node, VariableId, VariableKind};
use crate::names::code;

/// A subscript that is its loop's counter, plus a variable that the loop does not change.
pub(super) struct Predicated {
    pub(super) access: AccessId,
    pub(super) dimension: usize,
    array: ArrayId,
    offset: Option<VariableId>,
}

impl Emitter<'_> {
    /// Those of an innermost loop that no guard has checked.
    pub(super) fn predicated(&self, inner: &Loop) -> Vec<Predicated> {
        let is_fit = inner.range.as_ref().is_some_and(|own| own.end.is_some() && !own.is_inclusive)
            && !self.model.bounds.contains_key(&inner.counter)
            && inner.nodes().all(|node| node.loops().is_empty())
            && !changes(inner, inner.counter);
        if !is_fit {
            return Vec::new();
        }
        let of_access = |access: &Access| {
            let dimension = access.subscripts.len().checked_sub(1)?;
            let is_checked = self.model.accesses[&access.id].subscripts[dimension].is_none();
            (is_checked && access.brackets == Brackets::Chained).then_some(())?;
            let offset = match access.subscripts[dimension].bare() {
                Expr::Binary(left, operator, right)
                    if operator.symbol == "+" && right.is_variable(inner.counter) =>
                {
                    let &Expr::Variable(id) = left.bare() else { return None };
                    let is_own = matches!(
                        self.region[id].kind,
                        VariableKind::Local | VariableKind::Counter | VariableKind::Captured { .. }
                    );
                    let is_fixed = id != inner.counter && !changes(inner, id);
                    (is_own && is_fixed && self.can_always_be_read(id)).then_some(Some(id))?
                }
                other => other.is_variable(inner.counter).then_some(None)?,
            };
            Some(Predicated { access: access.id, dimension, array: access.array, offset })
        };
        inner.nodes().flat_map(Node::elements).filter_map(of_access).collect()
    }

    /// The test reads the variable where the original may not, and it may be borrowed or unset there.
    fn can_always_be_read(&self, id: VariableId) -> bool {
        !self.region.nodes().any(|node| node.changes_in_place(id))
            && !self.region.variables_without_value().contains(&id)
    }

    /// Defines `__is_in_bounds`, for a loop whose counter stays below `__to`.
    pub(super) fn predicate(&self, subscripts: &[Predicated]) -> TokenStream {
        let tests = subscripts.iter().map(|Predicated { dimension, array, offset, .. }| {
            let offset = offset.map_or(code!(0_usize), |id| self.value(id).into_token_stream());
            let view = self.view(*array);
            code!(__cenju::ends_within(__cenju::read_usize(&#offset), __to, #view.length(#dimension)))
        });
        code!(let __is_in_bounds = #(#tests)&*;)
    }
}

/// Whether the body declares or assigns the variable.
fn changes(inner: &Loop, id: VariableId) -> bool {
    inner.assigned().contains(&id) || inner.nodes().any(|node| node.declared().contains(&id))
}
