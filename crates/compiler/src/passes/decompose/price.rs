//! What a mapping costs, in cycles on the target, with arrays of a typical size.

use super::mappings::{Choice, Mapping};
use super::spaces::Spaces;
use crate::analysis::{Derived, Function, Interval, Model, cost};
use crate::collections::Map;
use crate::ir::{ArrayId, Node, Region, Stmt, Strategy, VariableId};
use crate::math::{Monomial, Poly, Symbol};
use crate::schedule::{
    Alignment, GridAxis, Part, Partition, Placement, Section, likely_ranges, missing,
};
use crate::target::Target;

/// The owner of a boundary has less of the interior, so most of its extra work costs no time.
const BOUNDARY_DISCOUNT: f64 = 8.0;

pub(super) struct Pricer<'a> {
    region: &'a Region,
    model: &'a Model,
    spaces: &'a Spaces,

    /// The value of every parameter.
    side: f64,
    /// By class and axis.
    lengths: Map<ArrayId, Vec<f64>>,
}

impl<'a> Pricer<'a> {
    pub(super) fn new(region: &'a Region, model: &'a Model, spaces: &'a Spaces) -> Self {
        let ranges = Map::from_iter(region.arrays.iter().map(|array| {
            let references =
                model.accesses.values().filter(|reference| reference.class == array.class);
            (array.class, likely_ranges(references, model))
        }));
        let degree =
            |range: &Option<Interval>| range.as_ref().map_or(1, |own| own.length().degree());
        let rank =
            ranges.values().map(|ranges| ranges.iter().map(degree).sum()).fold(1, usize::max);

        let side = Target::TYPICAL_ELEMENTS.powf(1.0 / rank.min(3) as f64);
        let mut pricer = Self { region, model, spaces, side, lengths: Map::new() };
        for (class, ranges) in ranges {
            let lengths =
                ranges.iter().map(|range| range.as_ref().map_or(side, |own| pricer.length(own)));
            pricer.lengths.insert(class, lengths.collect());
        }
        pricer
    }

    /// With each counter in the middle of its range.
    pub(super) fn typical(&self, poly: &Poly) -> f64 {
        let value = |symbol: &Symbol| match *symbol {
            Symbol::Counter(counter) => {
                let Interval { start, end } = self.model.range(counter);
                self.typical(&(&start + &end)) / 2.0
            }
            Symbol::Derived(index) => {
                let Derived { function, operands } = &self.model.derived[&index];
                let [left, right] = operands.each_ref().map(|operand| self.typical(operand));
                match function {
                    // A divisor that is not spelt out is likelier a step than a size.
                    Function::Quotient if operands[1].degree() > 0 => left / 4.0,
                    Function::Quotient => left / right.max(1.0),
                    Function::Least => left.min(right),
                    Function::Greatest => left.max(right),
                }
            }
            Symbol::Least(_) => 0.0,
            _ => self.side,
        };
        let term = |(monomial, factor): (&Monomial, i64)| {
            monomial.0.iter().map(value).product::<f64>() * factor as f64
        };
        poly.terms().map(term).sum()
    }

    /// Two parameters are equal here, so a range between them is taken to be long.
    fn length(&self, range: &Interval) -> f64 {
        let length = range.length();
        self.typical(&length).max(if length.degree() > 0 { self.side / 4.0 } else { 1.0 })
    }

    pub(super) fn trips(&self, loops: &[VariableId]) -> f64 {
        let trips = |&counter: &VariableId| match self.model.bounds.contains_key(&counter) {
            true => self.length(&self.model.range(counter)),
            false => Target::IRREGULAR_TRIPS as f64,
        };
        loops.iter().map(trips).product()
    }

    /// Of running the phase once.
    pub(super) fn time(&self, choice: &Choice<'_, '_>, mapping: &Mapping<'_>) -> f64 {
        let (phase, work) = (choice.phase, self.work(choice.phase.stmt));
        if mapping.partitions.is_empty() {
            let is_shared = !choice.needs_owners() && phase.is_shared();
            return if is_shared { work / Target::PES } else { work };
        }
        let width: f64 = mapping.partitions.iter().map(|partition| self.width(partition)).product();
        let penalty = match () {
            _ if mapping
                .partitions
                .iter()
                .all(|partition| partition.counters().next().is_none()) =>
            {
                1.0
            }
            _ if phase.is_divided_at_its_top_by(&mapping.partitions) => 1.0,
            _ => self.region.target.inner_division(mapping.shortens_rows),
        };
        let is_relayed = phase.placement == Placement::Relay && width > 1.0;
        work / width * penalty + if is_relayed { self.region.target.synchronisation() } else { 0.0 }
    }

    fn work(&self, stmt: &Stmt) -> f64 {
        let loops = Node::Stmt(stmt).outermost_loops().into_iter().map(|inner| {
            self.trips(&[inner.counter]) * inner.body.iter().map(|own| self.work(own)).sum::<f64>()
        });
        cost::cycles(stmt) + loops.sum::<f64>()
    }

    fn blocks(&self, space: usize) -> f64 {
        if self.spaces.line(space) == GridAxis::All { Target::PES } else { Target::PES.sqrt() }
    }

    /// How many blocks of a space have work.
    fn width(&self, partition: &Partition<'_>) -> f64 {
        let (space, blocks) =
            (&self.spaces.all[partition.space].range, self.blocks(partition.space));
        let width = |part: &Part<'_>| {
            let own = self.model.range(part.counter?).shifted(&part.offset());
            let outside = self.typical(&(&space.start - &own.start)).max(0.0)
                + self.typical(&(&own.end - &space.end)).max(0.0);
            let block = (self.length(space) / blocks).max(1.0);
            Some(self.length(&own) / (block + if own.is_near(space) { 0.0 } else { outside }))
        };
        let is_at_an_end = |part: &Part<'_>| {
            [&space.start, &space.end]
                .into_iter()
                .any(|end| Interval::are_near(&part.position, end))
        };
        let least = if partition.parts.iter().all(is_at_an_end) { BOUNDARY_DISCOUNT } else { 1.0 };
        partition.parts.iter().filter_map(width).fold(least, f64::max).min(blocks)
    }

    /// Of giving the elements of `class` new owners.
    pub(super) fn redistribution(&self, class: ArrayId) -> f64 {
        self.region.target.synchronisation()
            + self.region.target.transfer() * self.lengths[&class].iter().product::<f64>()
                / Target::PES
    }

    /// Of bringing each PE what it `reads` of a class that lies in `layout`.
    pub(super) fn fetch(&self, class: ArrayId, reads: &[Section], layout: &Section) -> f64 {
        let elements = |section: &Section| {
            let whole = &self.lengths[&class];
            let is_halo = layout.alignments.iter().all(|own| section.alignment_like(own).is_some());
            // The other strategies know of no halos, and can replicate only a whole array.
            let overlaps = |own: &Alignment| own.reach.length() != own.scale.into();
            let needs_replicas =
                section.owners.is_empty() && (is_halo || section.alignments.iter().any(overlaps));
            if needs_replicas && self.region.strategy != Strategy::Default {
                return whole.iter().product();
            }
            let length = |(range, &whole): (&Option<Interval>, &f64)| {
                range.as_ref().map_or(whole, |own| self.length(own))
            };
            let mut wanted = Vec::from_iter(section.ranges.iter().zip(whole).map(length));
            let mut own = wanted.clone();
            for alignment in &section.alignments {
                let (axis, reach) = (alignment.axis, self.typical(&alignment.reach.length()));
                own[axis] = own[axis].min(whole[axis] / self.blocks(alignment.space));
                wanted[axis] =
                    wanted[axis].min(own[axis] + (reach - alignment.scale as f64).max(1.0));
                if layout.alignment_like(alignment).is_some_and(|held| section.keeps_to(held)) {
                    wanted[axis] = own[axis];
                }
            }
            let [wanted, own] = [wanted, own].map(|lengths| lengths.iter().product::<f64>());
            if is_halo && layout.owners.is_empty() { wanted - own } else { wanted }
        };
        let boxes = missing(reads, layout);
        let latency = if boxes.is_empty() { 0.0 } else { self.region.target.synchronisation() };
        latency + self.region.target.transfer() * boxes.iter().map(elements).sum::<f64>()
    }
}
