//! Ranges whose ends are polynomials.

use super::Model;
use crate::ir::{Loop, Node, Region, VariableId};
use crate::math::Poly;
use crate::target::Target;

/// Ends that differ by no more than a halo can share blocks and stay balanced.
const WIDEST_HALO: i64 = 8;

/// `start..end`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Interval {
    pub(crate) start: Poly,
    pub(crate) end: Poly,
}

impl Interval {
    pub(crate) fn at(point: &Poly) -> Self {
        Self { start: point.clone(), end: point + 1 }
    }

    pub(crate) fn length(&self) -> Poly {
        &self.end - &self.start
    }

    pub(crate) fn shifted(&self, offset: &Poly) -> Self {
        Self { start: &self.start + offset, end: &self.end + offset }
    }

    /// How far it reaches below and above `other`, if that is constant.
    pub(crate) fn overhang(&self, other: &Self) -> Option<[i64; 2]> {
        Some([(&other.start - &self.start).as_constant()?, (&self.end - &other.end).as_constant()?])
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.overhang(other).is_some_and(|sides| sides.iter().all(|&side| side <= 0))
    }

    pub(crate) fn is_near(&self, other: &Self) -> bool {
        Self::are_near(&self.start, &other.start) && Self::are_near(&self.end, &other.end)
    }

    pub(crate) fn are_near(left: &Poly, right: &Poly) -> bool {
        (left - right).as_constant().is_some_and(|distance| distance.abs() <= WIDEST_HALO)
    }

    /// The least interval around both, if that is the same whatever the parameters.
    pub(crate) fn join(&self, other: &Self) -> Option<Self> {
        let [below, above] = other.overhang(self)?;
        Some(Self { start: &self.start + -below.max(0), end: &self.end + above.max(0) })
    }

    pub(crate) fn is_invariant(&self) -> bool {
        self.start.is_invariant() && self.end.is_invariant()
    }
}

impl Model {
    /// The range of an affine loop, without its caps.
    pub(crate) fn range(&self, counter: VariableId) -> Interval {
        let bounds = &self.bounds[&counter];
        Interval { start: bounds.start.clone(), end: bounds.end.clone() }
    }

    /// Whether that is the loop's very range, each time that it runs.
    pub(crate) fn has_fixed_range(&self, counter: VariableId) -> bool {
        self.range(counter).is_invariant() && self.bounds[&counter].caps.is_empty()
    }

    /// The optimiser unrolls a short loop in full, unless there is a long one inside it.
    pub(super) fn mark_unrolled(&mut self, region: &Region) {
        for inner in Vec::from_iter(region.nodes().flat_map(Node::loops)).into_iter().rev() {
            let mut nested =
                Vec::from_iter(inner.nodes().flat_map(Node::loops).map(|own| own.counter));
            nested.retain(|id| self.bounds.contains_key(id));
            let most = if nested.is_empty() {
                Target::MOST_UNROLLED_TRIPS
            } else {
                Target::FEWEST_TRIPS - 1
            };
            let is_unrolled = self.trips(inner.counter).is_some_and(|trips| trips <= most)
                && nested.iter().all(|&id| self.is_unrolled(id) || self.is_always_short(id));
            self.bounds.entry(inner.counter).and_modify(|bounds| bounds.is_unrolled = is_unrolled);
        }
    }

    /// Whether a loop has too few iterations to occupy a machine, each time that it runs.
    pub(crate) fn is_always_short(&self, counter: VariableId) -> bool {
        let all = || {
            self.sweep(self.range(counter), self.outer_counters(counter))?.length().as_constant()
        };
        self.bounds.contains_key(&counter)
            && all().is_some_and(|trips| trips < Target::FEWEST_TRIPS)
    }

    /// Whether the same goes for each loop in it too.
    pub(crate) fn is_tiny(&self, inner: &Loop) -> bool {
        let mut loops = inner.nodes().flat_map(Node::loops).chain([inner]);
        loops.all(|own| self.is_always_short(own.counter))
    }

    /// Whether the loop of `counter` takes `inner` to new elements of something that it writes.
    pub(crate) fn writes_along(&self, inner: &Loop, counter: VariableId) -> bool {
        let mut all = inner.accesses().into_iter().map(|id| &self.accesses[&id]);
        all.any(|own| own.is_write() && own.moves_with(counter))
    }

    /// Covers `interval` in every iteration of some nested loops, given outermost first.
    pub(crate) fn sweep(&self, interval: Interval, counters: &[VariableId]) -> Option<Interval> {
        counters.iter().rev().try_fold(interval, |Interval { start, end }, &counter| {
            let range = self.range(counter);
            let farthest = |value: Poly, is_end: bool| {
                let rises = value.coefficient(counter).as_constant()? > 0;
                let at = if rises == is_end { &range.end + -1 } else { range.start.clone() };
                Some(value.substitute(counter, &at)).filter(Poly::is_affine)
            };
            Some(Interval { start: farthest(start, false)?, end: farthest(end, true)? })
        })
    }
}
