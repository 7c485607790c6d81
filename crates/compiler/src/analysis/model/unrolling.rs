//! The elements that an access reaches in all the iterations of the short loops around it.

use super::{ArrayRef, Model};
use crate::ir::VariableId;
use crate::math::Poly;

const MOST_ITERATIONS: i64 = 256;

pub(crate) struct Unrolling {
    /// The subscripts in each iteration of those loops that they depend on.
    pub(crate) elements: Vec<Vec<Poly>>,
    /// The place of the current iteration in that list.
    pub(crate) position: Poly,
}

impl Model {
    /// Whether a loop is unrolled, and has the same few values each time.
    pub(crate) fn is_literal(&self, counter: VariableId) -> bool {
        self.is_unrolled(counter)
            && self.trips(counter) > Some(0)
            && self.bounds[&counter].caps.is_empty()
            && self.bounds[&counter].start.as_constant().is_some()
    }

    /// Over the loops inside that of `outer`. `None` unless the subscripts are affine, and those loops literal.
    pub(crate) fn unroll(&self, reference: &ArrayRef, outer: VariableId) -> Option<Unrolling> {
        let subscripts = reference.subscripts.iter().cloned().collect::<Option<_>>()?;
        let mut all = Unrolling { elements: vec![subscripts], position: 0.into() };
        let inside = reference.domain.counters.iter().skip_while(|&&id| id != outer).skip(1);
        for &counter in inside.filter(|&&id| reference.moves_with(id)) {
            let (start, trips) = (&self.bounds[&counter].start, self.trips(counter)?);
            (self.is_literal(counter) && all.elements.len() as i64 * trips <= MOST_ITERATIONS)
                .then_some(())?;
            let at = |subscripts: &[Poly], step: i64| {
                Vec::from_iter(
                    subscripts.iter().map(|own| own.substitute(counter, &(start + step))),
                )
            };
            all = Unrolling {
                elements: all
                    .elements
                    .iter()
                    .flat_map(|own| (0..trips).map(|step| at(own, step)))
                    .collect(),
                position: &all.position.times(trips) + &(&Poly::counter(counter) - start),
            };
        }
        Some(all)
    }
}
