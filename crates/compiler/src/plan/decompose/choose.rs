//! Picks a way for each phase, an array at a time.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::price::Pricer;
use super::ways::{Unit, Way};
use crate::ir::{ArrayId, Region, Strategy};
use crate::plan::sections::Section;

/// A unit and one of its ways.
type Pick = (usize, usize);

/// `order` has the dominant class first. Returns the way of each unit.
pub(super) fn ways(
    units: &[Unit<'_, '_>],
    order: &[ArrayId],
    region: &Region,
    pricer: &Pricer<'_>,
) -> Vec<usize> {
    let mut users = BTreeMap::<_, Vec<_>>::new();
    for (number, unit) in units.iter().enumerate() {
        for class in classes(unit) {
            users.entry(class).or_default().push(number);
        }
    }
    let time = |unit: &Unit<'_, '_>| {
        let times =
            unit.ways.iter().map(|way| pricer.time(unit, way) * pricer.trips(&unit.repeats));
        times.collect()
    };
    let mut chooser = Chooser {
        units,
        region,
        pricer,
        times: units.iter().map(time).collect(),
        users,
        chosen: vec![None; units.len()],
        tolls: RefCell::default(),
    };
    if region.strategy != Strategy::ProgramOrder {
        order.iter().for_each(|&class| chooser.distribute(class));
    }
    (0..units.len())
        .map(|unit| chooser.chosen[unit].unwrap_or_else(|| chooser.improve(unit, true)))
        .collect()
}

fn classes(unit: &Unit<'_, '_>) -> BTreeSet<ArrayId> {
    unit.touches.iter().map(|touch| touch.class).collect()
}

struct Chooser<'a> {
    units: &'a [Unit<'a, 'a>],
    region: &'a Region,
    pricer: &'a Pricer<'a>,
    /// By unit and way.
    times: Vec<Vec<f64>>,
    users: BTreeMap<ArrayId, Vec<usize>>,
    /// A unit that has no way yet constrains nothing, and neither does an array that only such units write.
    chosen: Vec<Option<usize>>,
    tolls: RefCell<BTreeMap<(ArrayId, Pick, Pick), f64>>,
}

impl Chooser<'_> {
    /// Settles every unit that uses `class` and is still open. It tries each distribution for them
    /// all, and lets each unit leave it where that pays.
    fn distribute(&mut self, class: ArrayId) {
        let mut open = self.users.get(&class).cloned().unwrap_or_default();
        open.retain(|&unit| self.chosen[unit].is_none());
        // Repeating the dominant array's heaviest loop would leave nothing to gain.
        let whole = |unit: &usize| self.times[*unit].last().copied().unwrap_or(0.0);
        let divisible =
            open.iter().filter(|&&unit| self.options(unit, true) != self.options(unit, false));
        let heaviest = divisible.max_by(|one, other| whole(one).total_cmp(&whole(other))).copied();
        let pillar = heaviest.filter(|_| self.chosen.iter().all(Option::is_none));
        let mut distributions = Vec::new();
        for way in open.iter().flat_map(|&unit| &self.units[unit].ways) {
            let own = axes(way, class);
            if !distributions.contains(&own) {
                distributions.push(own);
            }
        }
        let affected =
            BTreeSet::from_iter(open.iter().flat_map(|&unit| classes(&self.units[unit])));
        let mut best = (f64::INFINITY, self.chosen.clone());
        for distribution in distributions {
            for &unit in &open {
                let mut ways = self.options(unit, pillar == Some(unit));
                let keeps_to_it =
                    |&way: &usize| axes(&self.units[unit].ways[way], class) == distribution;
                self.chosen[unit] = ways.find(keeps_to_it);
            }
            // Those that cannot keep to it adapt first.
            let mut turns = open.clone();
            turns.sort_by_key(|&unit| self.chosen[unit].is_some());
            turns.into_iter().for_each(|unit| _ = self.improve(unit, pillar == Some(unit)));
            let price = self.price(&open, &affected);
            if price < best.0 {
                best = (price, self.chosen.clone());
            }
        }
        self.chosen = best.1;
    }

    fn options(&self, unit: usize, must_divide: bool) -> std::ops::Range<usize> {
        let Unit { ways, phase, .. } = &self.units[unit];
        let may_be_unowned = !(must_divide
            && self.region.is_distributed
            && phase.divided().is_some()
            && ways.len() > 1);
        0..ways.len() - usize::from(!may_be_unowned)
    }

    /// Gives one unit its cheapest way, with the others as they are. Of equals the first wins.
    fn improve(&mut self, unit: usize, must_divide: bool) -> usize {
        let (affected, options) = (classes(&self.units[unit]), self.options(unit, must_divide));
        let mut best = (f64::INFINITY, 0);
        for way in options.clone().filter(|_| options.len() > 1) {
            self.chosen[unit] = Some(way);
            let price = self.price(&[unit], &affected);
            if price < best.0 {
                best = (price, way);
            }
        }
        *self.chosen[unit].insert(best.1)
    }

    fn price(&self, units: &[usize], classes: &BTreeSet<ArrayId>) -> f64 {
        let times = units.iter().filter_map(|&unit| Some(self.times[unit][self.chosen[unit]?]));
        times.chain(classes.iter().map(|&class| self.traffic(class))).sum()
    }

    /// Each user pays for what the last writer before it has left, and in a loop also for what the
    /// last one of the iteration before has.
    fn traffic(&self, class: ArrayId) -> f64 {
        let picks = self.users[&class].iter().filter_map(|&unit| Some((unit, self.chosen[unit]?)));
        let picks = Vec::from_iter(picks);
        let writers =
            Vec::from_iter(picks.iter().filter(|&&pick| self.layout(class, pick).is_some()));
        let shared = |one: usize, other: usize| {
            let [one, other] = [one, other].map(|unit| &self.units[unit].repeats);
            &one[..one.iter().zip(other).take_while(|(one, other)| one == other).count()]
        };
        let mut total = 0.0;
        for &user in &picks {
            let (earlier, later) = writers.split_at(writers.partition_point(|own| own.0 < user.0));
            let depth = earlier.last().map_or(0, |writer| shared(writer.0, user.0).len());
            let wrapped = later.iter().rfind(|writer| shared(writer.0, user.0).len() > depth);
            for &&writer in earlier.last().into_iter().chain(wrapped) {
                total +=
                    self.toll(class, writer, user) * self.pricer.trips(shared(writer.0, user.0));
            }
        }
        total
    }

    /// Where a way leaves the elements of `class`, if it moves them. In place they may lie anywhere.
    fn layout(&self, class: ArrayId, (unit, way): Pick) -> Option<Option<&Section>> {
        let unit = &self.units[unit];
        let layout = unit.ways[way].layouts.get(&class);
        let writes = || !self.region.is_distributed && unit.writes().any(|own| own.class == class);
        (layout.is_some() || writes()).then_some(layout)
    }

    fn toll(&self, class: ArrayId, writer: Pick, user: Pick) -> f64 {
        *self.tolls.borrow_mut().entry((class, writer, user)).or_insert_with(|| {
            let (old, new) = (self.layout(class, writer).flatten(), self.layout(class, user));
            let moves = new.is_some_and(|new| new != old);
            let reads = self.units[user.0].ways[user.1].reads.get(&class);
            let fetch = reads
                .zip(new.unwrap_or(old))
                .map(|(reads, layout)| self.pricer.fetch(class, reads, layout));
            fetch.unwrap_or(0.0) + if moves { self.pricer.redistribution(class) } else { 0.0 }
        })
    }
}

/// The axis of `class` that each cut of a way runs along.
fn axes(way: &Way<'_>, class: ArrayId) -> Vec<Option<usize>> {
    let section = way.layouts.get(&class).or_else(|| way.reads.get(&class)?.first());
    let axis = |space| Some(section?.stripes.iter().find(|stripe| stripe.space == space)?.axis);
    way.cuts.iter().map(|cut| axis(cut.space)).collect()
}
