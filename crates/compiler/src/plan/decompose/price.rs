//! What a way costs, in nanoseconds on a typical machine with arrays of a typical size.

use std::collections::BTreeMap;

use super::spaces::Spaces;
use super::ways::{Unit, Way};
use crate::ir::{ArrayId, Node, Region, Stmt, Strategy, VariableId};
use crate::model::{Derived, Function, Interval, Model};
use crate::plan::sections::{Section, Stripe, likely_ranges, missing};
use crate::plan::{Costs, Cut, Line, Part, Placement, cost};
use crate::poly::{Monomial, Poly, Symbol};

const PES: f64 = 64.0;
const ELEMENTS: f64 = (1 << 24) as f64;

/// What one lowering pays.
struct Tariff {
    /// For a meeting, or a round of messages.
    latency: f64,
    /// For each element that goes from one PE to another.
    element: f64,
    /// How much slower a nest is if it is divided below its top.
    inner_cuts: f64,
}

/// Inner cuts cost it the fusion of loops, and flags between neighbours.
const IN_PLACE: Tariff = Tariff { latency: 500.0, element: 0.5, inner_cuts: 1.25 };
const MESSAGES: Tariff = Tariff { latency: 2000.0, element: 2.0, inner_cuts: 1.02 };
const SHORT_ROWS: f64 = 1.25;
/// The owner of a boundary has less of the interior, so most of its extra work costs no time.
const WALL_DISCOUNT: f64 = 8.0;

pub(super) struct Pricer<'a> {
    region: &'a Region,
    model: &'a Model,
    spaces: &'a Spaces,
    tariff: Tariff,
    /// The value of every parameter.
    side: f64,
    /// By class and axis.
    lengths: BTreeMap<ArrayId, Vec<f64>>,
}

impl<'a> Pricer<'a> {
    pub(super) fn new(region: &'a Region, model: &'a Model, spaces: &'a Spaces) -> Self {
        let ranges = BTreeMap::from_iter(region.arrays.iter().map(|array| {
            let touches = model.accesses.values().filter(|touch| touch.class == array.class);
            (array.class, likely_ranges(touches, model))
        }));
        let degree =
            |range: &Option<Interval>| range.as_ref().map_or(1, |own| own.length().degree());
        let rank =
            ranges.values().map(|ranges| ranges.iter().map(degree).sum()).fold(1, usize::max);
        let tariff = if region.is_distributed { MESSAGES } else { IN_PLACE };
        let side = ELEMENTS.powf(1.0 / rank.min(3) as f64);
        let mut pricer = Self { region, model, spaces, tariff, side, lengths: BTreeMap::new() };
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
            false => Costs::UNKNOWN_TRIPS as f64,
        };
        loops.iter().map(trips).product()
    }

    /// Of running the phase once.
    pub(super) fn time(&self, unit: &Unit<'_, '_>, way: &Way<'_>) -> f64 {
        let (phase, work) = (unit.phase, self.work(unit.phase.stmt));
        if way.cuts.is_empty() {
            let is_shared = !self.region.is_distributed && phase.is_shared();
            return if is_shared { work / PES } else { work };
        }
        let width: f64 = way.cuts.iter().map(|cut| self.width(cut)).product();
        let penalty = match () {
            _ if way.cuts.iter().all(|cut| cut.counters().next().is_none()) => 1.0,
            _ if phase.is_divided_at_its_top_by(&way.cuts) => 1.0,
            _ if way.cuts_rows => self.tariff.inner_cuts.max(SHORT_ROWS),
            _ => self.tariff.inner_cuts,
        };
        let is_relayed = phase.placement == Placement::Relay && width > 1.0;
        work / width * penalty + if is_relayed { self.tariff.latency } else { 0.0 }
    }

    fn work(&self, stmt: &Stmt) -> f64 {
        let loops = Node::Stmt(stmt).outermost_loops().into_iter().map(|inner| {
            self.trips(&[inner.counter]) * inner.body.iter().map(|own| self.work(own)).sum::<f64>()
        });
        cost::scalar_time(stmt) + loops.sum::<f64>()
    }

    fn blocks(&self, space: usize) -> f64 {
        if self.spaces.line(space) == Line::All { PES } else { PES.sqrt() }
    }

    /// How many blocks of a space have work.
    fn width(&self, cut: &Cut<'_>) -> f64 {
        let (space, blocks) = (&self.spaces.all[cut.space].range, self.blocks(cut.space));
        let width = |part: &Part<'_>| {
            let own = self.model.range(part.counter?).shifted(&part.offset());
            let outside = self.typical(&(&space.start - &own.start)).max(0.0)
                + self.typical(&(&own.end - &space.end)).max(0.0);
            let block = (self.length(space) / blocks).max(1.0);
            Some(self.length(&own) / (block + if own.is_near(space) { 0.0 } else { outside }))
        };
        let is_at_a_wall = |part: &Part<'_>| {
            [&space.start, &space.end]
                .into_iter()
                .any(|wall| Interval::are_near(&part.position, wall))
        };
        let least = if cut.parts.iter().all(is_at_a_wall) { WALL_DISCOUNT } else { 1.0 };
        cut.parts.iter().filter_map(width).fold(least, f64::max).min(blocks)
    }

    /// Of giving the elements of `class` new owners.
    pub(super) fn redistribution(&self, class: ArrayId) -> f64 {
        self.tariff.latency
            + self.tariff.element * self.lengths[&class].iter().product::<f64>() / PES
    }

    /// Of bringing each PE what it `reads` of a class that lies in `layout`.
    pub(super) fn fetch(&self, class: ArrayId, reads: &[Section], layout: &Section) -> f64 {
        let elements = |section: &Section| {
            let whole = &self.lengths[&class];
            let is_halo = layout.stripes.iter().all(|own| section.stripe_like(own).is_some());
            // The other strategies know of no halos, and can replicate only a whole array.
            let overlaps = |own: &Stripe| own.reach.length() != own.scale.into();
            let needs_replicas =
                section.seats.is_empty() && (is_halo || section.stripes.iter().any(overlaps));
            if needs_replicas && self.region.strategy != Strategy::Default {
                return whole.iter().product();
            }
            let length = |(range, &whole): (&Option<Interval>, &f64)| {
                range.as_ref().map_or(whole, |own| self.length(own))
            };
            let mut wanted = Vec::from_iter(section.ranges.iter().zip(whole).map(length));
            let mut own = wanted.clone();
            for stripe in &section.stripes {
                let (axis, reach) = (stripe.axis, self.typical(&stripe.reach.length()));
                own[axis] = own[axis].min(whole[axis] / self.blocks(stripe.space));
                wanted[axis] = wanted[axis].min(own[axis] + (reach - stripe.scale as f64).max(1.0));
                if layout.stripe_like(stripe).is_some_and(|held| section.keeps_to(held)) {
                    wanted[axis] = own[axis];
                }
            }
            let [wanted, own] = [wanted, own].map(|lengths| lengths.iter().product::<f64>());
            if is_halo && layout.seats.is_empty() { wanted - own } else { wanted }
        };
        let boxes = missing(reads, layout);
        let latency = if boxes.is_empty() { 0.0 } else { self.tariff.latency };
        latency + self.tariff.element * boxes.iter().map(elements).sum::<f64>()
    }
}
