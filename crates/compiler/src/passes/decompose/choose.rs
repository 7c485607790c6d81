//! Picks a mapping for each phase, an array at a time.

use std::cell::RefCell;

use super::mappings::{Choice, Mapping};
use super::price::Pricer;
use crate::collections::{Map, Set};
use crate::ir::{ArrayId, Region, Strategy};
use crate::schedule::Section;

/// A choice and one of its mappings.
type Pick = (usize, usize);

/// `order` has the dominant class first. Returns the mapping of each choice.
pub(super) fn mappings(
    choices: &[Choice<'_, '_>],
    order: &[ArrayId],
    region: &Region,
    pricer: &Pricer<'_>,
) -> Vec<usize> {
    let mut users = Map::<_, Vec<_>>::new();
    for (number, choice) in choices.iter().enumerate() {
        for class in classes(choice) {
            users.entry(class).or_default().push(number);
        }
    }
    let time = |choice: &Choice<'_, '_>| {
        let times = choice
            .mappings
            .iter()
            .map(|mapping| pricer.time(choice, mapping) * pricer.trips(&choice.repeats));
        times.collect()
    };
    let mut chooser = Chooser {
        choices,
        pricer,
        times: choices.iter().map(time).collect(),
        users,
        chosen: vec![None; choices.len()],
        transfer_costs: RefCell::default(),
    };
    if region.strategy != Strategy::ProgramOrder {
        order.iter().for_each(|&class| chooser.distribute(class));
    }
    (0..choices.len())
        .map(|choice| chooser.chosen[choice].unwrap_or_else(|| chooser.improve(choice, true)))
        .collect()
}

fn classes(choice: &Choice<'_, '_>) -> Set<ArrayId> {
    choice.references.iter().map(|reference| reference.class).collect()
}

struct Chooser<'a> {
    choices: &'a [Choice<'a, 'a>],
    pricer: &'a Pricer<'a>,
    /// By choice and mapping.
    times: Vec<Vec<f64>>,
    users: Map<ArrayId, Vec<usize>>,
    /// A choice that has no mapping yet constrains nothing, and neither does an array that only such choices write.
    chosen: Vec<Option<usize>>,
    transfer_costs: RefCell<Map<(ArrayId, Pick, Pick), f64>>,
}

impl Chooser<'_> {
    /// Settles every choice that uses `class` and is still open. It tries each distribution for them
    /// all, and lets each choice leave it where that pays.
    fn distribute(&mut self, class: ArrayId) {
        let mut open = self.users.get(&class).cloned().unwrap_or_default();
        open.retain(|&choice| self.chosen[choice].is_none());
        // Repeating the dominant array's heaviest loop would leave nothing to gain.
        let whole = |choice: &usize| self.times[*choice].last().copied().unwrap_or(0.0);
        let divisible = open
            .iter()
            .filter(|&&choice| self.options(choice, true) != self.options(choice, false));
        let heaviest = divisible.max_by(|one, other| whole(one).total_cmp(&whole(other))).copied();
        let must_divide = heaviest.filter(|_| self.chosen.iter().all(Option::is_none));
        let mut distributions = Vec::new();
        for mapping in open.iter().flat_map(|&choice| &self.choices[choice].mappings) {
            let own = axes(mapping, class);
            if !distributions.contains(&own) {
                distributions.push(own);
            }
        }
        let affected =
            Set::from_iter(open.iter().flat_map(|&choice| classes(&self.choices[choice])));
        let mut best = (f64::INFINITY, self.chosen.clone());
        for distribution in distributions {
            for &choice in &open {
                let mut mappings = self.options(choice, must_divide == Some(choice));
                let keeps_to_it = |&mapping: &usize| {
                    axes(&self.choices[choice].mappings[mapping], class) == distribution
                };
                self.chosen[choice] = mappings.find(keeps_to_it);
            }
            // Those that cannot keep to it adapt first.
            let mut turns = open.clone();
            turns.sort_by_key(|&choice| self.chosen[choice].is_some());
            turns
                .into_iter()
                .for_each(|choice| _ = self.improve(choice, must_divide == Some(choice)));
            let price = self.price(&open, &affected);
            if price < best.0 {
                best = (price, self.chosen.clone());
            }
        }
        self.chosen = best.1;
    }

    fn options(&self, choice: usize, must_divide: bool) -> std::ops::Range<usize> {
        let Choice { mappings, phase, .. } = &self.choices[choice];
        let may_be_unowned = !((must_divide || self.choices[choice].uses_divided_arrays())
            && self.choices[choice].needs_owners()
            && phase.divided().is_some()
            && mappings.len() > 1);
        0..mappings.len() - usize::from(!may_be_unowned)
    }

    /// Gives one choice its cheapest mapping, with the others as they are. Of equals the first wins.
    fn improve(&mut self, choice: usize, must_divide: bool) -> usize {
        let (affected, options) =
            (classes(&self.choices[choice]), self.options(choice, must_divide));
        let mut best = (f64::INFINITY, 0);
        for mapping in options.clone().filter(|_| options.len() > 1) {
            self.chosen[choice] = Some(mapping);
            let price = self.price(&[choice], &affected);
            if price < best.0 {
                best = (price, mapping);
            }
        }
        *self.chosen[choice].insert(best.1)
    }

    fn price(&self, choices: &[usize], classes: &Set<ArrayId>) -> f64 {
        let times =
            choices.iter().filter_map(|&choice| Some(self.times[choice][self.chosen[choice]?]));
        times.chain(classes.iter().map(|&class| self.traffic(class))).sum()
    }

    /// Each user pays for what the last writer before it has left, and in a loop also for what the
    /// last one of the iteration before has.
    fn traffic(&self, class: ArrayId) -> f64 {
        let picks =
            self.users[&class].iter().filter_map(|&choice| Some((choice, self.chosen[choice]?)));
        let picks = Vec::from_iter(picks);
        let writers =
            Vec::from_iter(picks.iter().filter(|&&pick| self.layout(class, pick).is_some()));
        let shared = |one: usize, other: usize| {
            let [one, other] = [one, other].map(|choice| &self.choices[choice].repeats);
            &one[..one.iter().zip(other).take_while(|(one, other)| one == other).count()]
        };
        let mut total = picks.first().map_or(0.0, |&first| self.cost_on_entry(class, first));
        for &user in &picks {
            let (earlier, later) = writers.split_at(writers.partition_point(|own| own.0 < user.0));
            let depth = earlier.last().map_or(0, |writer| shared(writer.0, user.0).len());
            let wrapped = later.iter().rfind(|writer| shared(writer.0, user.0).len() > depth);
            for &&writer in earlier.last().into_iter().chain(wrapped) {
                total += self.transfer_cost(class, writer, user)
                    * self.pricer.trips(shared(writer.0, user.0));
            }
        }
        total
    }

    /// A `DistArray` begins on a grid of ranks. With three dimensions, it has too few planes for many
    /// ranks to divide just those.
    fn cost_on_entry(&self, class: ArrayId, (choice, mapping): Pick) -> f64 {
        let Choice { region, mappings, .. } = &self.choices[choice];
        let is_on_a_grid = mappings[mapping].partitions.len() > 1;
        let must_move = region[class].is_divided && region[class].depth > 2 && !is_on_a_grid;
        if must_move { self.pricer.redistribution(class) } else { 0.0 }
    }

    /// Where a mapping leaves the elements of `class`, if it moves them. In place they may lie anywhere.
    fn layout(&self, class: ArrayId, (choice, mapping): Pick) -> Option<Option<&Section>> {
        let choice = &self.choices[choice];
        let layout = choice.mappings[mapping].layouts.get(&class);
        let writes = || !choice.needs_owners() && choice.writes().any(|own| own.class == class);
        (layout.is_some() || writes()).then_some(layout)
    }

    fn transfer_cost(&self, class: ArrayId, writer: Pick, user: Pick) -> f64 {
        *self.transfer_costs.borrow_mut().entry((class, writer, user)).or_insert_with(|| {
            let (old, new) = (self.layout(class, writer).flatten(), self.layout(class, user));
            let moves = new.is_some_and(|new| new != old);
            let reads = self.choices[user.0].mappings[user.1].reads.get(&class);
            let fetch = reads
                .zip(new.unwrap_or(old))
                .map(|(reads, layout)| self.pricer.fetch(class, reads, layout));
            fetch.unwrap_or(0.0) + if moves { self.pricer.redistribution(class) } else { 0.0 }
        })
    }
}

/// The axis of `class` that each partition of a mapping runs along.
fn axes(mapping: &Mapping<'_>, class: ArrayId) -> Vec<Option<usize>> {
    let section = mapping.layouts.get(&class).or_else(|| mapping.reads.get(&class)?.first());
    let axis =
        |space| Some(section?.alignments.iter().find(|alignment| alignment.space == space)?.axis);
    mapping.partitions.iter().map(|partition| axis(partition.space)).collect()
}
