//! A box of an array's elements for each PE: those that it owns, or those that it reads.

use super::{Cut, SpaceId};
use crate::ir::VariableId;
use crate::model::{Interval, Model, Touch};
use crate::poly::Poly;

/// The most elements along one axis for each position of a space.
const GREATEST_SCALE: i64 = 64;

/// The elements that meet every constraint. With no stripes and no seats, all PEs have the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Section {
    /// By axis.
    pub(crate) ranges: Vec<Option<Interval>>,
    pub(crate) stripes: Vec<Stripe>,
    pub(crate) seats: Vec<Seat>,
}

/// For each position `p` that it owns, a PE has the coordinates `scale * p + reach`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stripe {
    pub(crate) space: SpaceId,
    pub(crate) axis: usize,
    pub(crate) scale: i64,
    pub(crate) reach: Interval,
}

/// Only the owners of this position have anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seat {
    pub(crate) space: SpaceId,
    pub(crate) position: Poly,
}

impl Stripe {
    pub(crate) fn is_parallel_to(&self, other: &Self) -> bool {
        (self.space, self.axis, self.scale) == (other.space, other.axis, other.scale)
    }
}

impl Section {
    /// What each PE reaches through `touch`, in one iteration of its `fixed` outermost loops.
    pub(super) fn touched(touch: &Touch, cuts: &[Cut<'_>], fixed: usize, model: &Model) -> Self {
        let counters = &touch.domain.counters[fixed..];
        let points = || touch.coordinates.iter().map(|point| point.as_ref().map(Interval::at));
        let ranges = points().map(|point| model.sweep(point?, counters)).collect();
        let mut section = Self { ranges, ..Self::default() };
        for (space, part) in cuts.iter().filter_map(|cut| Some((cut.space, cut.part_of(touch.id)?)))
        {
            let position = &part.position;
            let stripe = |(axis, point): (usize, Option<Interval>)| {
                let (scale, point) = match part.counter {
                    Some(counter) => along(counter, point?, counters, model)?,
                    None => (1, point?),
                };
                let reach = model.sweep(point.shifted(&position.times(-scale)), counters)?;
                let is_near = reach.overhang(&Interval::at(&0.into())).is_some();
                (part.counter.is_some() || is_near).then_some(Stripe { space, axis, scale, reach })
            };
            section.stripes.extend(points().enumerate().filter_map(stripe));
            if !counters.iter().any(|&counter| position.has_counter(counter)) {
                section.seats.push(Seat { space, position: position.clone() });
            }
        }
        section
    }

    pub(crate) fn is_replicated(&self) -> bool {
        self.stripes.is_empty() && self.seats.is_empty()
    }

    pub(crate) fn stripe_like(&self, other: &Stripe) -> Option<&Stripe> {
        self.stripes.iter().find(|own| own.is_parallel_to(other))
    }

    /// Whether each PE has only elements that it has in `other` too, ranges aside.
    pub(super) fn is_local_in(&self, other: &Self) -> bool {
        other.seats.iter().all(|seat| self.seats.contains(seat))
            && other.stripes.iter().all(|stripe| self.keeps_to(stripe))
    }

    pub(super) fn keeps_to(&self, stripe: &Stripe) -> bool {
        self.stripe_like(stripe).is_some_and(|own| own.reach.is_within(&stripe.reach))
    }

    pub(super) fn is_within(&self, other: &Self) -> bool {
        let is_within = |(own, other): (&Option<Interval>, &Option<Interval>)| match (own, other) {
            (_, None) => true,
            (None, _) => false,
            (Some(own), Some(other)) => own.is_within(other),
        };
        self.is_local_in(other) && self.ranges.iter().zip(&other.ranges).all(is_within)
    }

    /// A section around both, with the constraints that they have in common.
    pub(super) fn join(&self, other: &Self) -> Self {
        let range = |(own, other): (&Option<Interval>, &Option<Interval>)| {
            let (own, other) = (own.as_ref()?, other.as_ref()?);
            own.join(other)
        };
        let stripe = |own: &Stripe| {
            Some(Stripe { reach: own.reach.join(&other.stripe_like(own)?.reach)?, ..own.clone() })
        };
        Self {
            ranges: self.ranges.iter().zip(&other.ranges).map(range).collect(),
            stripes: self.stripes.iter().filter_map(stripe).collect(),
            seats: self.seats.iter().filter(|seat| other.seats.contains(seat)).cloned().collect(),
        }
    }

    /// The same, if no constraint is lost.
    pub(super) fn join_closely(&self, other: &Self) -> Option<Self> {
        let counts = |section: &Self| {
            [section.ranges.iter().flatten().count(), section.stripes.len(), section.seats.len()]
        };
        Some(self.join(other))
            .filter(|joined| counts(joined) == counts(self) && counts(joined) == counts(other))
    }
}

/// How far a coordinate moves in each iteration of a loop, and what it covers in one.
fn along(
    counter: VariableId,
    point: Interval,
    counters: &[VariableId],
    model: &Model,
) -> Option<(i64, Interval)> {
    let inside = counters.iter().position(|&own| own == counter)? + 1;
    let covered = model.sweep(point, &counters[inside..])?;
    let scale = covered.start.coefficient(counter).as_constant()?;
    ((1..=GREATEST_SCALE).contains(&scale) && !covered.length().has_counter(counter))
        .then_some((scale, covered))
}

/// The fewest boxes that hold what `wanted` has outside `layout`. Halos along different axes stay
/// apart, since one box would take in the corners, and so need more neighbours.
pub(super) fn missing<'s>(
    wanted: impl IntoIterator<Item = &'s Section>,
    layout: &Section,
) -> Vec<Section> {
    let sides = |section: &Section| {
        Vec::from_iter(layout.stripes.iter().map(|stripe| section.keeps_to(stripe)))
    };
    let mut boxes: Vec<Section> = Vec::new();
    for section in wanted.into_iter().filter(|section| !section.is_local_in(layout)) {
        let mut section = section.clone();
        boxes.retain(|known| {
            let is_alike = sides(known) == sides(&section);
            match known.join_closely(&section).filter(|_| is_alike) {
                Some(joined) => section = joined,
                None => return !known.is_within(&section),
            }
            false
        });
        if !boxes.iter().any(|known| section.is_within(known)) {
            boxes.push(section);
        }
    }
    boxes
}

/// The ranges that some accesses to one array keep to all through the region, if its sizes are large.
pub(crate) fn likely_ranges<'m>(
    touches: impl IntoIterator<Item = &'m Touch>,
    model: &Model,
) -> Vec<Option<Interval>> {
    let is_above = |high: &Poly, low: &Poly| {
        let gap = high - low;
        gap.terms().all(|(monomial, factor)| factor > 0 || monomial.0.len() < gap.degree())
    };
    let ordered = |one: Poly, other: Poly| match is_above(&one, &other) {
        true => Some([other, one]),
        false => is_above(&other, &one).then_some([one, other]),
    };
    let join = |(one, other): (Option<Interval>, Option<Interval>)| {
        let (one, other) = (one?, other?);
        let ([start, _], [_, end]) =
            (ordered(one.start, other.start)?, ordered(one.end, other.end)?);
        Some(Interval { start, end })
    };
    let ranges = touches.into_iter().map(|touch| Section::touched(touch, &[], 0, model).ranges);
    ranges.reduce(|all, own| all.into_iter().zip(own).map(join).collect()).unwrap_or_default()
}
