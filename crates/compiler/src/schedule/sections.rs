//! A box of an array's elements for each PE: those that it owns, or those that it reads.

use super::{Partition, SpaceId};
use crate::analysis::{ArrayRef, Interval, Model};
use crate::collections::Set;
use crate::ir::VariableId;
use crate::math::Poly;

/// The most elements along one axis for each position of a space.
const GREATEST_SCALE: i64 = 64;

/// The elements that meet every constraint. With no alignments and no owners, all PEs have the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Section {
    /// By axis.
    pub(crate) ranges: Vec<Option<Interval>>,
    pub(crate) alignments: Vec<Alignment>,
    /// Only the PEs that are among all of these have anything.
    pub(crate) owners: Vec<Owner>,
}

/// For each position `p` that it owns, a PE has the coordinates `scale * p + reach`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Alignment {
    pub(crate) space: SpaceId,
    pub(crate) axis: usize,
    pub(crate) scale: i64,
    pub(crate) reach: Interval,
}

/// The PEs that own one position of a space.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Owner {
    pub(crate) space: SpaceId,
    pub(crate) position: Poly,
}

impl Alignment {
    pub(crate) fn is_parallel_to(&self, other: &Self) -> bool {
        (self.space, self.axis, self.scale) == (other.space, other.axis, other.scale)
    }
}

impl Section {
    /// What each PE reaches through `reference`, in one iteration of its `fixed` outermost loops.
    pub(crate) fn referenced(
        reference: &ArrayRef,
        partitions: &[Partition<'_>],
        fixed: usize,
        model: &Model,
    ) -> Self {
        Self::at(&reference.coordinates, reference, partitions, fixed, model)
    }

    /// The same, in several boxes if a subscript wraps around.
    pub(crate) fn in_cases(
        reference: &ArrayRef,
        partitions: &[Partition<'_>],
        fixed: usize,
        model: &Model,
    ) -> Vec<Self> {
        let section = |case: Vec<Option<Poly>>| {
            let mut section = Self::at(&case, reference, partitions, fixed, model);
            // Along an axis that is not divided, one whole row serves every case.
            for (axis, range) in section.ranges.iter_mut().enumerate() {
                let is_divided = section.alignments.iter().any(|own| own.axis == axis);
                range.take_if(|_| reference.coordinates[axis].is_none() && !is_divided);
            }
            section
        };
        Set::from_iter(reference.cases(model).into_iter().map(section)).into_iter().collect()
    }

    fn at(
        coordinates: &[Option<Poly>],
        reference: &ArrayRef,
        partitions: &[Partition<'_>],
        fixed: usize,
        model: &Model,
    ) -> Self {
        let counters = &reference.domain.counters[fixed..];
        let points = || coordinates.iter().map(|point| point.as_ref().map(Interval::at));
        let ranges = points().map(|point| model.sweep(point?, counters)).collect();
        let mut section = Self { ranges, ..Self::default() };
        for (space, part) in partitions
            .iter()
            .filter_map(|partition| Some((partition.space, partition.part_of(reference.id)?)))
        {
            let position = &part.position;
            let alignment = |(axis, point): (usize, Option<Interval>)| {
                let (scale, point) = match part.counter {
                    Some(counter) => along(counter, point?, counters, model)?,
                    None => (1, point?),
                };
                let reach = model.sweep(point.shifted(&position.times(-scale)), counters)?;
                let is_near = reach.overhang(&Interval::at(&0.into())).is_some();
                (part.counter.is_some() || is_near).then_some(Alignment {
                    space,
                    axis,
                    scale,
                    reach,
                })
            };
            section.alignments.extend(points().enumerate().filter_map(alignment));
            if !counters.iter().any(|&counter| position.has_counter(counter)) {
                section.owners.push(Owner { space, position: position.clone() });
            }
        }
        section
    }

    pub(crate) fn is_replicated(&self) -> bool {
        self.alignments.is_empty() && self.owners.is_empty()
    }

    pub(crate) fn alignment_like(&self, other: &Alignment) -> Option<&Alignment> {
        self.alignments.iter().find(|own| own.is_parallel_to(other))
    }

    /// Whether each PE has only elements that it has in `other` too, ranges aside.
    pub(crate) fn is_local_in(&self, other: &Self) -> bool {
        other.owners.iter().all(|owner| self.owners.contains(owner))
            && other.alignments.iter().all(|alignment| self.keeps_to(alignment))
    }

    pub(crate) fn keeps_to(&self, alignment: &Alignment) -> bool {
        self.alignment_like(alignment).is_some_and(|own| own.reach.is_within(&alignment.reach))
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        let is_within = |(own, other): (&Option<Interval>, &Option<Interval>)| match (own, other) {
            (_, None) => true,
            (None, _) => false,
            (Some(own), Some(other)) => own.is_within(other),
        };
        self.is_local_in(other) && self.ranges.iter().zip(&other.ranges).all(is_within)
    }

    /// A section around both, with the constraints that they have in common.
    pub(crate) fn join(&self, other: &Self) -> Self {
        let range = |(own, other): (&Option<Interval>, &Option<Interval>)| {
            let (own, other) = (own.as_ref()?, other.as_ref()?);
            own.join(other)
        };
        let alignment = |own: &Alignment| {
            Some(Alignment {
                reach: own.reach.join(&other.alignment_like(own)?.reach)?,
                ..own.clone()
            })
        };
        Self {
            ranges: self.ranges.iter().zip(&other.ranges).map(range).collect(),
            alignments: self.alignments.iter().filter_map(alignment).collect(),
            owners: self
                .owners
                .iter()
                .filter(|owner| other.owners.contains(owner))
                .cloned()
                .collect(),
        }
    }

    /// The same, if no constraint is lost.
    pub(crate) fn join_closely(&self, other: &Self) -> Option<Self> {
        let counts = |section: &Self| {
            [
                section.ranges.iter().flatten().count(),
                section.alignments.len(),
                section.owners.len(),
            ]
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

/// The fewest boxes that hold what `wanted` has outside `layout`.
pub(crate) fn missing<'s>(
    wanted: impl IntoIterator<Item = &'s Section>,
    layout: &Section,
) -> Vec<Section> {
    merged(wanted.into_iter().filter(|section| !section.is_local_in(layout)), layout)
}

/// The fewest boxes that hold `wanted`. Halos along different axes of `layout` stay apart, since one
/// box would take in the corners, and so need more neighbours.
pub(crate) fn merged<'s>(
    wanted: impl IntoIterator<Item = &'s Section>,
    layout: &Section,
) -> Vec<Section> {
    let sides = |section: &Section| {
        Vec::from_iter(layout.alignments.iter().map(|alignment| section.keeps_to(alignment)))
    };
    let mut boxes: Vec<Section> = Vec::new();
    for section in wanted {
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
    references: impl IntoIterator<Item = &'m ArrayRef>,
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
    let ranges = references
        .into_iter()
        .map(|reference| Section::referenced(reference, &[], 0, model).ranges);
    ranges.reduce(|all, own| all.into_iter().zip(own).map(join).collect()).unwrap_or_default()
}
