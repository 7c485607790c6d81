//! Finds how many neighbouring iterations of a recurrence are independent.

use super::group::Group;
use crate::math::Poly;

/// A shorter period cannot occupy a machine.
const SHORTEST: i64 = 8;

/// No two iterations that are less than `distance` apart depend on each other.
pub(super) struct Period {
    pub(super) distance: Poly,
    /// Unless every dependence spans whole periods, the PEs meet after each. A distance that is not
    /// constant then holds only if it is positive.
    pub(super) has_barriers: bool,
}

/// Of the outermost loop.
pub(super) fn period(group: &Group<'_>) -> Option<Period> {
    let row = group.scop.rising(group.scop.root);
    let carried = || group.links.iter().filter(|link| link.edge.carrier == Some(group.scop.root));
    let distances: Vec<_> = carried().map(|link| link.edge.distance(&row, &row)).collect();
    // Parameters are bounded, so a linear form with small coefficients cannot overflow.
    let is_small = |distance: &Poly| distance.is_invariant() && distance.is_gentle();
    distances.iter().all(is_small).then_some(())?;

    if let Some(constants) = distances.iter().map(Poly::as_constant).collect::<Option<Vec<_>>>() {
        let least = constants.iter().copied().min()?;
        let common =
            constants.iter().fold(0, |common, &own| crate::math::gcd(common, own.into())) as i64;
        let (distance, has_barriers) =
            if common >= SHORTEST { (common, false) } else { (least, true) };
        return (distance >= SHORTEST).then(|| Period { distance: distance.into(), has_barriers });
    }
    let candidates = || distances.iter().filter(|distance| distance.as_constant().is_none());
    let divides = |part: &&Poly| {
        distances
            .iter()
            .map(|whole| whole.divide(part))
            .all(|(times, rest)| times.as_constant().is_some() && rest.as_constant() == Some(0))
    };
    let is_least = |least: &&Poly| {
        let may_be_less = |(link, own): (&super::group::Link<'_>, &Poly)| {
            link.edge.may_hold(&[], vec![*least + -1, &(*least - own) + -1])
        };
        least.leading_coefficient() > 0 && !carried().zip(&distances).any(may_be_less)
    };
    let whole = candidates()
        .filter(divides)
        .max_by_key(|distance| distance.leading_coefficient() > 0)
        .map(|distance| (distance, false));
    let (distance, has_barriers) = whole.or_else(|| Some((candidates().find(is_least)?, true)))?;
    Some(Period { distance: distance.clone(), has_barriers })
}
