//! How much the distribution of each array matters.

use crate::analysis::{ArrayRef, Model};
use crate::collections::{Map, Set};
use crate::ir::{ArrayId, Node, Region, Strategy, Usage, VariableId};
use crate::math::{Poly, Symbol};
use crate::schedule::{Phase, Section, Tree, likely_ranges};
use crate::target::Target;

/// By class of arrays.
pub(super) fn dominant_values(
    steps: &[Tree<'_>],
    region: &Region,
    model: &Model,
) -> Map<ArrayId, Poly> {
    let classes = region.arrays.iter().map(|array| (array.class, Poly::default()));
    let mut scorer = Scorer { region, model, values: classes.collect() };
    scorer.steps(steps, 1);
    scorer.values
}

struct Scorer<'a> {
    region: &'a Region,
    model: &'a Model,
    values: Map<ArrayId, Poly>,
}

impl Scorer<'_> {
    /// `times` stands for the loops around them that are not affine.
    fn steps(&mut self, steps: &[Tree<'_>], times: i64) {
        for (place, step) in steps.iter().enumerate() {
            match step {
                Tree::For { source: inner, body, .. }
                    if self.model.bounds.contains_key(&inner.counter) =>
                {
                    self.steps(body, times)
                }
                Tree::For { body, .. } => self.steps(body, times * Target::IRREGULAR_TRIPS),
                Tree::If { then, otherwise, .. } => {
                    self.steps(then, times);
                    self.steps(otherwise, times);
                }
                Tree::Phase(phase) => self.phase(phase, &steps[place + 1..], times),
                _ => {}
            }
        }
    }

    fn phase(&mut self, phase: &Phase<'_>, later: &[Tree<'_>], times: i64) {
        let (model, mut seen) = (self.model, Set::new());
        for reference in phase.references(model) {
            let loops = &reference.domain.counters;
            let is_definition = || reference.is_write() && !self.is_killed(reference, later);
            let value = match self.region.strategy {
                Strategy::Default => {
                    let key =
                        (reference.array, loops, reference.is_write(), Some(&reference.subscripts));
                    if !seen.insert(key) || reference.usage == Usage::Write && !is_definition() {
                        continue;
                    }
                    self.iterations(reference, |_| true)
                }
                // The statements of one loop's body define an array once between them.
                _ if is_definition() && seen.insert((reference.array, loops, true, None)) => {
                    let names =
                        |id| reference.subscripts.iter().flatten().any(|own| own.has_counter(id));
                    &size(reference.class, self.region, model)
                        * &self.iterations(reference, |id| !names(id))
                }
                _ => continue,
            };
            self.values.entry(reference.class).and_modify(|sum| *sum = &*sum + &value.times(times));
        }
    }

    /// Of those loops around `reference` that `counts`. A triangle counts as its square.
    fn iterations(&self, reference: &ArrayRef, counts: impl Fn(VariableId) -> bool) -> Poly {
        let trips = |&counter: &VariableId| {
            let range =
                self.model.sweep(self.model.range(counter), self.model.outer_counters(counter));
            range.map_or(Target::IRREGULAR_TRIPS.into(), |range| range.length())
        };
        let counters = reference.domain.counters.iter().filter(|&&counter| counts(counter));
        counters.map(trips).fold(1.into(), |product, trips| &product * &trips)
    }

    /// Whether the next phase that uses the array replaces all that `write` has defined, unseen.
    fn is_killed(&self, write: &ArrayRef, later: &[Tree<'_>]) -> bool {
        let model = self.model;
        for step in later {
            let Tree::Phase(phase) = step else { return false };
            let node = Node::Stmt(phase.stmt);
            let mut uses =
                Vec::from_iter(node.accesses().into_iter().map(|id| &model.accesses[&id]));
            uses.retain(|reference| reference.class == write.class);
            if node.swaps() || uses.iter().any(|reference| reference.usage != Usage::Write) {
                return false;
            }
            let inner = Vec::from_iter(node.loops().into_iter().map(|inner| inner.counter));
            let kills = |other: &&ArrayRef| {
                let (outer, own) = other.domain.counters.split_at(
                    other.domain.counters.iter().take_while(|id| !inner.contains(id)).count(),
                );
                let [defined, replaced] = [write, other]
                    .map(|reference| Section::referenced(reference, &[], outer.len(), model));
                other.array == write.array
                    && other.conditions <= write.conditions
                    && fills_a_box(other, own, model)
                    && defined.is_within(&replaced)
            };
            if uses.iter().any(kills) {
                return true;
            }
        }
        false
    }
}

/// Whether each of some rectangular loops moves one coordinate of its own, a step at a time.
fn fills_a_box(write: &ArrayRef, loops: &[VariableId], model: &Model) -> bool {
    let Some(coordinates) = write.coordinates.iter().cloned().collect::<Option<Vec<_>>>() else {
        return false;
    };
    let has_an_axis = |&counter: &VariableId| {
        let bounds = &model.bounds[&counter];
        let mut moved = coordinates.iter().filter(|point| point.has_counter(counter));
        moved.next().is_some_and(|point| (point - &Poly::counter(counter)).is_invariant())
            && moved.next().is_none()
            && model.has_fixed_range(counter)
            && bounds.conditions == write.conditions
    };
    write.field.is_none() && loops.iter().all(has_an_axis)
}

/// The elements that the region uses. A macro sees no declarations.
fn size(class: ArrayId, region: &Region, model: &Model) -> Poly {
    let ranges = likely_ranges(model.accesses.values().filter(|own| own.class == class), model);
    let lengths = match ranges.into_iter().collect::<Option<Vec<_>>>() {
        Some(ranges) => Vec::from_iter(ranges.iter().map(|range| range.length())),
        None => (0..region[class].depth).map(|level| Symbol::Extent(class, level).into()).collect(),
    };
    lengths.iter().fold(1.into(), |product, length| &product * length)
}
