//! Counts the elements that a transfer moves.

use super::describe::Describer;
use crate::ir::ArrayId;
use crate::model::Interval;
use crate::plan::{Line, Piece, Section, Space, Stripe, likely_ranges};
use crate::poly::{Poly, Symbol};

/// How the numbers of PEs are spelt, by the index that stands for each in a polynomial.
pub(super) const PES: [&str; 3] = ["PEs", "PE_rows", "PE_columns"];

fn pes(line: Line) -> Poly {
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
        self.times(&pes(Line::All) + -1).over(pes(Line::All))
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

    pub(super) fn gathered(&self, piece: &Piece) -> Volume {
        let all = self.elements(piece, &[]);
        match piece.from.seats.is_empty() {
            true => all.of_the_others().roughly(!self.is_tiled(piece, &piece.from)),
            false => all.roughly(true),
        }
    }

    fn likely(&self, class: ArrayId, is_entry: bool) -> Vec<Option<Interval>> {
        match self.plan.journey.hulls.get(&class).filter(|_| !is_entry) {
            Some(hull) => hull.likely.clone(),
            None => likely_ranges(
                self.model.accesses.values().filter(|own| own.class == class),
                self.model,
            ),
        }
    }

    fn range(&self, Piece { array, section, from }: &Piece, axis: usize) -> Option<Interval> {
        let own = section.ranges.get(axis).cloned().flatten();
        own.or_else(|| {
            self.likely(self.region[*array].class, from.is_replicated()).get(axis)?.clone()
        })
    }

    /// Those of the piece that any PE gets, along all axes but `skipped`.
    fn elements(&self, piece: &Piece, skipped: &[usize]) -> Volume {
        let axes = &self.model.axes[&self.region[piece.array].class];
        (0..axes.len()).filter(|axis| !skipped.contains(axis)).fold(
            Volume::default(),
            |volume, axis| {
                if let Some(range) = self.range(piece, axis) {
                    return volume.times(range.length());
                }
                let (dimension, above) = (axes[axis].dimension, &axes[..axis]);
                let room = above
                    .last()
                    .filter(|own| own.dimension == dimension)
                    .map(|own| own.stride.clone());
                let room = room.unwrap_or_else(|| Symbol::Extent(piece.array, dimension).into());
                volume
                    .times(room)
                    .over(axes[axis].stride.clone())
                    .roughly(!piece.from.is_replicated())
            },
        )
    }

    pub(super) fn redistributed(&self, piece @ Piece { section, from, .. }: &Piece) -> Volume {
        let is_across = match (&section.stripes[..], &from.stripes[..]) {
            ([new], [old]) => new.axis != old.axis && new.reach.length() == new.scale.into(),
            _ => false,
        };
        let is_even = self.is_tiled(piece, section) && self.is_tiled(piece, from);
        self.elements(piece, &[]).of_the_others().roughly(!is_across || !is_even)
    }

    /// Whether the blocks of `layout` take equal shares of the piece.
    fn is_tiled(&self, piece: &Piece, layout: &Section) -> bool {
        layout.stripes.iter().all(|Stripe { space, axis, scale, reach }| {
            let Space { range, chunk, .. } = self.plan.space(*space);
            let [start, end] =
                [&range.start, &range.end].map(|end| &end.times(*scale) + &reach.start);
            chunk.is_none()
                && reach.length() == (*scale).into()
                && self.range(piece, *axis) == Some(Interval { start, end })
        })
    }

    pub(super) fn fetched(
        &self,
        piece @ Piece { section, from, .. }: &Piece,
    ) -> (&'static str, Volume) {
        let halos: Option<Vec<_>> =
            from.stripes.iter().map(|held| Some((held, width(section, held)?))).collect();
        let halos = halos.filter(|_| from.seats.is_empty());
        match (halos, section.seats.is_empty()) {
            // Only a block that is thinner than the halo ends between a boundary and its neighbours.
            (Some(_), false) => ("halo", Volume::default().times(0.into())),
            (None, false) => ("copy", self.elements(piece, &[]).roughly(true)),
            (None, _) if section.stripes.is_empty() => {
                let is_a_part = section.ranges.iter().any(Option::is_some);
                (
                    "broadcast",
                    self.elements(piece, &[]).times(&pes(Line::All) + -1).roughly(is_a_part),
                )
            }
            (None, _) => ("redistribution", self.redistributed(piece)),
            (Some(mut halos), _) => {
                halos.retain(|(_, width)| width.as_constant() != Some(0));
                let axes = Vec::from_iter(halos.iter().map(|(held, _)| held.axis));
                let edges = |held: &Stripe| &pes(self.plan.space(held.space).line) + -1;
                let others = self.elements(piece, &axes);
                let volume = match &halos[..] {
                    [(held, width)] => others.times(width.clone()).times(edges(held)),
                    _ => {
                        let (mut wanted, mut owned) = (Poly::from(1), Poly::from(1));
                        for (held, width) in &halos {
                            let length = self.length(piece, held);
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

    fn length(&self, piece: &Piece, stripe: &Stripe) -> Poly {
        let blocks = || self.plan.space(stripe.space).range.length().times(stripe.scale);
        self.range(piece, stripe.axis).map_or_else(blocks, |range| range.length())
    }

    /// All that the PEs need, less what the first one does.
    pub(super) fn scattered(&self, piece @ Piece { section, .. }: &Piece) -> Volume {
        let line = |stripe: &Stripe| self.plan.space(stripe.space).line;
        let lines = Vec::from_iter(section.stripes.iter().map(line));
        let width = |stripe: &Stripe| &stripe.reach.length() + -stripe.scale;
        let all = self.elements(piece, &[]);
        match lines[..] {
            [] if section.seats.is_empty() => return all.times(&pes(Line::All) + -1),
            [Line::All] | [Line::Rows, Line::Columns] if section.seats.is_empty() => {}
            _ => return all.roughly(true),
        }
        if self.is_tiled(piece, section) {
            return all.of_the_others();
        }
        let (mut total, mut first) = (Vec::new(), Vec::new());
        for stripe in &section.stripes {
            let (blocks, space) = (pes(line(stripe)), &self.plan.space(stripe.space).range);
            let covered = &self.length(piece, stripe) + &(&width(stripe) * &(&blocks + -1));
            let start =
                self.range(piece, stripe.axis).map_or_else(Poly::default, |range| range.start);
            let beside = &(&(&space.start + -1).times(stripe.scale) + &stripe.reach.end) - &start;
            let block = self.bracketed(&space.length().times(stripe.scale));
            total.push(self.bracketed(&covered));
            let (blocks, all) = (self.poly(&blocks), self.poly(&self.length(piece, stripe)));
            let beside = if beside == 0.into() {
                String::new()
            } else {
                format!(" + {}", self.bracketed(&beside))
            };
            first.push(format!("min({block}/{blocks}{beside}, {all})"));
        }
        let axes = Vec::from_iter(section.stripes.iter().map(|stripe| stripe.axis));
        let spelt = Some(format!("({} - {})", total.join("*"), first.join("*")));
        let is_uneven = |own: &Stripe| {
            self.plan.space(own.space).chunk.is_some() || self.range(piece, own.axis).is_none()
        };
        Volume { spelt, ..self.elements(piece, &axes) }
            .roughly(section.stripes.iter().any(is_uneven))
    }

    fn bracketed(&self, poly: &Poly) -> String {
        let is_bare = poly.terms().count() <= 1 && poly.leading_coefficient() >= 0;
        if is_bare { self.poly(poly) } else { format!("({})", self.poly(poly)) }
    }
}

/// How far a section reaches past the two ends of a block, in sum.
fn width(section: &Section, held: &Stripe) -> Option<Poly> {
    let reach = &section.stripe_like(held)?.reach;
    let outward = |side: Poly| if side.leading_coefficient() > 0 { side } else { 0.into() };
    Some(&outward(&held.reach.start - &reach.start) + &outward(&reach.end - &held.reach.end))
}
