//! Counts the elements that a transfer moves.

use super::describe::Describer;
use crate::analysis::Interval;
use crate::ir::ArrayId;
use crate::math::{Poly, Symbol};
use crate::schedule::{Alignment, GridAxis, Message, Section, Space, likely_ranges};

/// How the numbers of PEs are spelt, by the index that stands for each in a polynomial.
pub(super) const PES: [&str; 3] = ["PEs", "PE_rows", "PE_columns"];

fn pes(line: GridAxis) -> Poly {
    Symbol::Index(line as usize).into()
}

/// The elements that all PEs send, as a quotient of products.
#[derive(Default)]
pub(super) struct Volume {
    factors: Vec<Poly>,
    /// One more factor, which is no polynomial.
    spelt: Option<String>,
    divisors: Vec<Poly>,
    pub(super) is_rough: bool,
}

impl Volume {
    fn times(mut self, factor: Poly) -> Self {
        self.factors.push(factor);
        self
    }

    fn over(mut self, divisor: Poly) -> Self {
        let quotient =
            |factor: &Poly| Some(factor.divide(&divisor)).filter(|own| own.1 == 0.into());
        match self.factors.iter_mut().find_map(|factor| Some((quotient(factor)?.0, factor))) {
            Some((quotient, factor)) => *factor = quotient,
            None => self.divisors.push(divisor),
        }
        self
    }

    /// What the other PEs have of it, if each has as much.
    fn of_the_others(self) -> Self {
        self.times(&pes(GridAxis::All) + -1).over(pes(GridAxis::All))
    }

    fn roughly(self, is_rough: bool) -> Self {
        Self { is_rough: self.is_rough || is_rough, ..self }
    }
}

impl Describer<'_> {
    pub(super) fn formula(&self, volume: Volume) -> String {
        let (constants, mut factors): (Vec<_>, Vec<_>) =
            volume.factors.into_iter().partition(|factor| factor.as_constant().is_some());
        let constant = constants.iter().fold(Poly::from(1), |product, factor| &product * factor);
        match constant.as_constant() {
            Some(..=0) => factors = vec![0.into()],
            Some(1) if !factors.is_empty() || volume.spelt.is_some() => {}
            _ => factors.insert(0, constant),
        }
        let product =
            Vec::from_iter(factors.iter().map(|own| self.bracketed(own)).chain(volume.spelt))
                .join("*");
        let divisors =
            volume.divisors.iter().filter(|own| own.as_constant() != Some(1)).map(|own| {
                let divisor = self.poly(own);
                if divisor.contains([' ', '*']) {
                    format!("/({divisor})")
                } else {
                    format!("/{divisor}")
                }
            });
        divisors.fold(product, |text, divisor| text + &divisor)
    }

    pub(super) fn gathered(&self, message: &Message) -> Volume {
        let all = self.elements(message, &[]);
        match message.from.owners.is_empty() {
            true => all.of_the_others().roughly(!self.is_tiled(message, &message.from)),
            false => all.roughly(true),
        }
    }

    fn likely(&self, class: ArrayId, is_entry: bool) -> Vec<Option<Interval>> {
        match self.context.boundary.hulls.get(&class).filter(|_| !is_entry) {
            Some(hull) => hull.likely.clone(),
            None => likely_ranges(
                self.model.accesses.values().filter(|own| own.class == class),
                self.model,
            ),
        }
    }

    fn range(
        &self,
        Message { array, section, from, .. }: &Message,
        axis: usize,
    ) -> Option<Interval> {
        let own = section.ranges.get(axis).cloned().flatten();
        own.or_else(|| {
            self.likely(self.region[*array].class, from.is_replicated()).get(axis)?.clone()
        })
    }

    /// Those of the message that any PE gets, along all axes but `skipped`.
    fn elements(&self, message: &Message, skipped: &[usize]) -> Volume {
        let axes = &self.model.axes[&self.region[message.array].class];
        (0..axes.len()).filter(|axis| !skipped.contains(axis)).fold(
            Volume::default(),
            |volume, axis| {
                if let Some(range) = self.range(message, axis) {
                    return volume.times(range.length());
                }
                let (dimension, above) = (axes[axis].dimension, &axes[..axis]);
                let room = above
                    .last()
                    .filter(|own| own.dimension == dimension)
                    .map(|own| own.stride.clone());
                let room = room.unwrap_or_else(|| Symbol::Extent(message.array, dimension).into());
                volume
                    .times(room)
                    .over(axes[axis].stride.clone())
                    .roughly(!message.from.is_replicated())
            },
        )
    }

    pub(super) fn redistributed(
        &self,
        message @ Message { section, from, .. }: &Message,
    ) -> Volume {
        let is_across = match (&section.alignments[..], &from.alignments[..]) {
            ([new], [old]) => new.axis != old.axis && new.reach.length() == new.scale.into(),
            _ => false,
        };
        let is_even = self.is_tiled(message, section) && self.is_tiled(message, from);
        self.elements(message, &[]).of_the_others().roughly(!is_across || !is_even)
    }

    /// Whether the blocks of `layout` take equal shares of the message.
    fn is_tiled(&self, message: &Message, layout: &Section) -> bool {
        layout.alignments.iter().all(|Alignment { space, axis, scale, reach }| {
            let space @ Space { range, .. } = self.context.space(*space);
            let [start, end] =
                [&range.start, &range.end].map(|end| &end.times(*scale) + &reach.start);
            space.has_equal_blocks()
                && reach.length() == (*scale).into()
                && self.range(message, *axis) == Some(Interval { start, end })
        })
    }

    pub(super) fn fetched(
        &self,
        message @ Message { section, from, .. }: &Message,
    ) -> (&'static str, Volume) {
        if message.indices.is_some() {
            // At most, since it depends on the indices.
            return (
                "indexed",
                self.elements(message, &[]).times(&pes(GridAxis::All) + -1).roughly(true),
            );
        }
        let wraps = |held: &Alignment| {
            section.alignment_like(held).is_some_and(|own| !own.reach.is_near(&held.reach))
        };
        if let Some(held) = from.alignments.iter().find(|held| wraps(held))
            && self
                .model
                .accesses
                .values()
                .any(|own| own.array == message.array && own.coordinates[held.axis].is_none())
        {
            return ("halo", self.elements(message, &[held.axis]).roughly(true));
        }
        let halos: Option<Vec<_>> =
            from.alignments.iter().map(|held| Some((held, width(section, held)?))).collect();
        let halos = halos.filter(|_| from.owners.is_empty());
        match (halos, section.owners.is_empty()) {
            // Only a block that is thinner than the halo ends between a boundary and its neighbours.
            (Some(_), false) => ("halo", Volume::default().times(0.into())),
            (None, false) => ("copy", self.elements(message, &[]).roughly(true)),
            (None, _) if section.alignments.is_empty() => {
                let is_a_part = section.ranges.iter().any(Option::is_some);
                (
                    "broadcast",
                    self.elements(message, &[]).times(&pes(GridAxis::All) + -1).roughly(is_a_part),
                )
            }
            (None, _) => ("redistribution", self.redistributed(message)),
            (Some(mut halos), _) => {
                halos.retain(|(_, width)| width.as_constant() != Some(0));
                let axes = Vec::from_iter(halos.iter().map(|(held, _)| held.axis));
                let edges = |held: &Alignment| &pes(self.context.space(held.space).line) + -1;
                let others = self.elements(message, &axes);
                let volume = match &halos[..] {
                    [(held, width)] => others.times(width.clone()).times(edges(held)),
                    _ => {
                        let (mut wanted, mut owned) = (Poly::from(1), Poly::from(1));
                        for (held, width) in &halos {
                            let length = self.length(message, held);
                            wanted = &wanted * &(&length + &(width * &edges(held)));
                            owned = &owned * &length;
                        }
                        others.times(&wanted - &owned).roughly(true)
                    }
                };
                ("halo", volume)
            }
        }
    }

    fn length(&self, message: &Message, alignment: &Alignment) -> Poly {
        let blocks = || self.context.space(alignment.space).range.length().times(alignment.scale);
        self.range(message, alignment.axis).map_or_else(blocks, |range| range.length())
    }

    /// All that the PEs need, less what the first one does.
    pub(super) fn scattered(&self, message @ Message { section, .. }: &Message) -> Volume {
        let line = |alignment: &Alignment| self.context.space(alignment.space).line;
        let lines = Vec::from_iter(section.alignments.iter().map(line));
        let width = |alignment: &Alignment| &alignment.reach.length() + -alignment.scale;
        let all = self.elements(message, &[]);
        match lines[..] {
            [] if section.owners.is_empty() => return all.times(&pes(GridAxis::All) + -1),
            [GridAxis::All] | [GridAxis::Rows, GridAxis::Columns] if section.owners.is_empty() => {}
            _ => return all.roughly(true),
        }
        if self.is_tiled(message, section) {
            return all.of_the_others();
        }
        let (mut total, mut first) = (Vec::new(), Vec::new());
        for alignment in &section.alignments {
            let (blocks, space) =
                (pes(line(alignment)), &self.context.space(alignment.space).range);
            let covered = &self.length(message, alignment) + &(&width(alignment) * &(&blocks + -1));
            let start =
                self.range(message, alignment.axis).map_or_else(Poly::default, |range| range.start);
            let beside =
                &(&(&space.start + -1).times(alignment.scale) + &alignment.reach.end) - &start;
            let block = self.bracketed(&space.length().times(alignment.scale));
            total.push(self.bracketed(&covered));
            let (blocks, all) = (self.poly(&blocks), self.poly(&self.length(message, alignment)));
            let beside = if beside == 0.into() {
                String::new()
            } else {
                format!(" + {}", self.bracketed(&beside))
            };
            first.push(format!("min({block}/{blocks}{beside}, {all})"));
        }
        let axes = Vec::from_iter(section.alignments.iter().map(|alignment| alignment.axis));
        let spelt = Some(format!("({} - {})", total.join("*"), first.join("*")));
        let is_uneven = |own: &Alignment| {
            !self.context.space(own.space).has_equal_blocks()
                || self.range(message, own.axis).is_none()
        };
        Volume { spelt, ..self.elements(message, &axes) }
            .roughly(section.alignments.iter().any(is_uneven))
    }

    fn bracketed(&self, poly: &Poly) -> String {
        let is_bare = poly.terms().count() <= 1 && poly.leading_coefficient() >= 0;
        if is_bare { self.poly(poly) } else { format!("({})", self.poly(poly)) }
    }
}

/// How far a section reaches past the two ends of a block, in sum.
fn width(section: &Section, held: &Alignment) -> Option<Poly> {
    let reach = &section.alignment_like(held)?.reach;
    let outward = |side: Poly| if side.leading_coefficient() > 0 { side } else { 0.into() };
    Some(&outward(&held.reach.start - &reach.start) + &outward(&reach.end - &held.reach.end))
}
