//! Splits a range at the one iteration that all the others depend on.

use super::group::{Group, Link};
use crate::ir::VariableId;
use crate::math::{Poly, Symbol};

/// Each piece becomes three.
const MOST_PIECES: usize = 4;

/// If `a[i]` is written and `a[k]` is read, the iterations on each side of `k` are independent.
/// Returns the counter that was split, of those given, and the parts.
pub(super) fn at_pinned_point<'a>(
    group: &Group<'a>,
    counters: &[VariableId],
) -> Option<(VariableId, Group<'a>)> {
    let main = &group.pieces[group.main()];
    // The iteration at the point has no weight, and is not split again.
    (main.weight > 0.0 && group.pieces.len() <= MOST_PIECES).then_some(())?;
    let is_shared = |id: &&VariableId| {
        group.pieces.iter().all(|piece| piece.open.contains(id))
            && group.unbuffered().keys().all(|local| group.scop.locals[local].contains(id))
    };
    let counters: Vec<_> = counters.iter().filter(is_shared).copied().collect();
    let (root, mut tried) = (group.scop.root, Vec::new());
    let is_pinned = |poly: &Poly| {
        let outer = group.scop.model.outer_counters(root);
        poly.is_gentle()
            && poly
                .symbols()
                .all(|symbol| !matches!(symbol, Symbol::Counter(id) if !outer.contains(&id)))
    };
    for link in &group.links {
        let Some(accesses) = link.edge.accesses else { continue };
        let [first, second] = accesses.map(|id| &group.scop.model.accesses[&id].coordinates);
        for (one, other) in first.iter().zip(second) {
            let (Some(one), Some(other)) = (one, other) else { continue };
            let [one, other] = [(link.from, one), (link.to, other)]
                .map(|(end, own)| group.pieces[end].current(own));
            let gap = &one - &other;
            let point =
                counters.iter().find_map(|&id| Some((id, gap.solve(id).filter(is_pinned)?)));
            let Some(point) = point
                .filter(|point| (is_pinned(&one) || is_pinned(&other)) && !tried.contains(point))
            else {
                continue;
            };
            if let Some(parts) = freed(group, &point) {
                return Some((point.0, parts));
            }
            tried.push(point);
        }
    }
    None
}

/// The group split at a point, if that is what makes the counter's iterations independent.
fn freed<'a>(group: &Group<'a>, (counter, point): &(VariableId, Poly)) -> Option<Group<'a>> {
    let value = Poly::counter(*counter);
    (!group.links.iter().all(|link| link.edge.keeps(&value))).then_some(())?;
    let (above, mut parts) = (&value - point, group.clone());
    for whole in 0..group.pieces.len() {
        let sides = [
            (vec![&-&above + -1], 0.5),
            (vec![-&above, above.clone()], 0.0),
            (vec![&above + -1], 0.5),
        ];
        for (side, place) in parts.split(whole, sides.into()).into_iter().enumerate() {
            parts.pieces[place].side = 3 * parts.pieces[place].side + side;
        }
    }
    let side = |piece: usize| parts.pieces[piece].side % 3;
    let is_free = |link: &Link<'_>| {
        side(link.from) != side(link.to) || side(link.from) == 1 || link.edge.keeps(&value)
    };
    let is_one_side =
        |members: &Vec<usize>| members.iter().all(|&member| side(member) == side(members[0]));
    (parts.links.iter().all(is_free) && parts.components().iter().all(is_one_side)).then_some(parts)
}
