//! Splits a range at the one iteration that all the others depend on.

use super::group::{Group, Piece};
use super::leaves::has_any;
use crate::ir::VariableId;
use crate::poly::Poly;

/// If `a[i]` is written and `a[k]` is read, the iterations on each side of `k` are independent.
/// Returns the counter that was split, of those given, and the three parts.
pub(super) fn at_pinned_point<'a>(
    group: &Group<'a>,
    counters: &[VariableId],
) -> Option<(VariableId, Group<'a>)> {
    // The iteration at the point has no weight, and is not split again.
    let [piece @ Piece { weight: 1.0.., .. }] = &group.pieces[..] else { return None };
    let is_free = |group: &Group<'_>, piece, counter| {
        group.self_links(piece).all(|edge| edge.keeps(&Poly::counter(counter)))
    };
    let mut tried = Vec::new();
    for accesses in group.self_links(0).filter_map(|edge| edge.accesses) {
        let [first, second] = accesses.map(|id| &group.body.model.accesses[&id].coordinates);
        for (one, other) in first.iter().zip(second) {
            let (Some(one), Some(other)) = (one, other) else { continue };
            let [one, other] = [one, other].map(|coordinate| piece.current(coordinate));
            let (moving, pinned) =
                if has_any(&one, &piece.open) { (one, other) } else { (other, one) };
            let gap = &moving - &pinned;
            let Some((counter, point)) = counters.iter().find_map(|&id| Some((id, gap.solve(id)?)))
            else {
                continue;
            };
            if has_any(&pinned, &piece.open)
                || has_any(&point, &piece.open)
                || !point.is_gentle()
                || tried.contains(&gap)
                || is_free(group, 0, counter)
            {
                continue;
            }
            let above = &Poly::counter(counter) - &point;
            let sides = [
                (vec![&-&above + -1], 0.5),
                (vec![-&above, above.clone()], 0.0),
                (vec![&above + -1], 0.5),
            ];
            let mut parts = group.clone();
            let places = parts.split(0, sides.into());
            if is_free(&parts, places[0], counter)
                && is_free(&parts, places[2], counter)
                && parts.components().len() == 3
            {
                return Some((counter, parts));
            }
            tried.push(gap);
        }
    }
    None
}
