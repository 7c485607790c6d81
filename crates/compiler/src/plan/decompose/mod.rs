//! Decides who owns each array, and with that who runs each phase, for either lowering.
//!
//! The method is from R. Ding, R. Zhao and L. Han, "Automatic Computation and Data Decomposition
//! Algorithm Based on Dominant Value".
//!
//! ```text
//! dominance   the order in which the arrays choose
//! ways        how each phase could be shared               (null_space, parts, layouts, spaces)
//! choose      one way for each, an array at a time         (price)
//! ```
//!
//! Every way is correct, since barriers and transfers are derived from the choice.

mod choose;
mod dominance;
mod layouts;
mod null_space;
mod parts;
mod price;
mod spaces;
mod ways;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::sections::Section;
use super::{Phase, Placement, Space, Step};
use crate::ir::{ArrayId, Region, Stmt, VariableId};
use crate::model::Model;
use crate::poly::Poly;
use crate::refusal::Refusal;
use price::Pricer;
use spaces::Spaces;
use ways::{Unit, Way};

pub(crate) struct Decomposition {
    /// Some may be used by no phase.
    pub(crate) spaces: Vec<Space>,
    /// By class, the dominant one first.
    pub(crate) dominant_values: Vec<(ArrayId, Poly)>,
    /// The loops that could be divided, but that every PE runs whole, and whether there was a choice.
    pub(crate) repeated: BTreeMap<VariableId, bool>,
}

impl Decomposition {
    /// Refuses a plan in which every PE would do all the work.
    pub(super) fn check(&self, steps: &[Step<'_>], region: &Region) -> Result<(), Refusal> {
        let is_shared = |phase: &Phase<'_>| !phase.cuts.is_empty() && phase.is_shared();
        if steps.iter().flat_map(Step::phases).any(is_shared) {
            return Ok(());
        }
        let first = self.repeated.keys().next().and_then(|&counter| self.obstacle(counter, region));
        Err(first.unwrap_or_else(|| Refusal::new("no loop has work for more than one PE")))
    }

    /// Why every PE runs the whole of a loop that could be divided.
    pub(crate) fn obstacle(&self, counter: VariableId, region: &Region) -> Option<Refusal> {
        let name = &region[counter].name;
        let refusal = match self.repeated.get(&counter)? {
            true => Refusal::new(format!(
                "every PE repeats the loop over `{name}`, which costs less than the transfers would"
            )),
            false => Refusal::new(format!(
                "no distribution of the arrays lets each iteration of the loop over `{name}` own what it writes"
            ))
            .advise(format!("write each array at `{name}` plus a constant along one dimension, in loops whose bounds are affine")),
        };
        Some(refusal.or_at(region[counter].span))
    }
}

pub(super) fn decompose<'r>(
    steps: &mut [Step<'r>],
    region: &'r Region,
    model: &Model,
) -> Decomposition {
    let (mut units, mut spaces) = (Vec::new(), Spaces::default());
    collect(steps, &[], &mut |phase, repeats| units.push(Unit::new(phase, repeats, region, model)));
    list_ways(&mut units, &mut spaces, region);

    let pricer = Pricer::new(region, model, &spaces);
    let mut dominant_values = Vec::from_iter(dominance::dominant_values(steps, region, model));
    dominant_values
        .sort_by(|(_, one), (_, other)| pricer.typical(other).total_cmp(&pricer.typical(one)));
    let order = Vec::from_iter(dominant_values.iter().map(|&(class, _)| class));
    let chosen = choose::ways(&units, &order, region, &pricer);

    let take =
        |(mut unit, way): (Unit<'_, 'r>, usize)| (unit.ways.len() > 1, unit.ways.swap_remove(way));
    let (ways, mut repeated) =
        (Vec::from_iter(units.into_iter().zip(chosen).map(take)), BTreeMap::new());
    for (phase, (had_a_choice, way)) in steps.iter_mut().flat_map(Step::phases_mut).zip(ways) {
        if region.is_distributed && way.cuts.is_empty() {
            repeated.extend(phase.divided().map(|inner| (inner.counter, had_a_choice)));
        }
        place(phase, way, region);
    }
    let cuts = steps.iter().flat_map(Step::phases).flat_map(|phase| &phase.cuts);
    Decomposition { spaces: spaces.fit(cuts, model), dominant_values, repeated }
}

fn collect<'s, 'r>(
    steps: &'s [Step<'r>],
    repeats: &[VariableId],
    visit: &mut impl FnMut(&'s Phase<'r>, Vec<VariableId>),
) {
    for step in steps {
        match step {
            Step::Repeat(inner, body) => {
                collect(body, &[repeats, &[inner.counter]].concat(), visit)
            }
            Step::Branch { then, otherwise, .. } => {
                collect(then, repeats, visit);
                collect(otherwise, repeats, visit);
            }
            Step::Phase(phase) => visit(phase, repeats.to_vec()),
            _ => {}
        }
    }
}

/// The way that has no owners comes last.
fn list_ways(units: &mut [Unit<'_, '_>], spaces: &mut Spaces, region: &Region) {
    // A regrouped sum can have only its own blocks. After those, the deepest nests do the most work.
    let mut turns = Vec::from_iter(units.iter_mut());
    turns.sort_by_key(|unit| Reverse((unit.phase.regroups(), depth(unit.phase.stmt))));
    turns.iter_mut().for_each(|unit| unit.propose(spaces));

    let mut proposed = BTreeMap::<ArrayId, Vec<Section>>::new();
    for (&class, layout) in turns.iter().flat_map(|unit| &unit.ways).flat_map(|way| &way.layouts) {
        let known = proposed.entry(class).or_default();
        if !known.contains(layout) {
            known.push(layout.clone());
        }
    }
    for unit in units {
        let is_aligned = !unit.ways.is_empty();
        let first = unit.writes().next().and_then(|write| proposed.get_key_value(&write.class));
        if let Some((&class, layouts)) = first {
            layouts.iter().for_each(|layout| unit.follow(class, layout, spaces));
        }
        if region.is_distributed || !is_aligned {
            unit.leave_unowned();
        }
    }
}

fn depth(stmt: &Stmt) -> usize {
    let deepest = |stmts: &[Stmt]| stmts.iter().map(depth).max().unwrap_or(0);
    match stmt {
        Stmt::Loop(inner) => 1 + deepest(&inner.body),
        Stmt::If { then, otherwise, .. } => deepest(then).max(deepest(otherwise)),
        _ => 0,
    }
}

fn place<'r>(phase: &mut Phase<'r>, Way { cuts, layouts, .. }: Way<'r>, region: &Region) {
    if region.is_distributed {
        // A PE's copy of its neighbour's elements is all that needs saving.
        phase.saved = None;
    }
    match (&cuts[..], &phase.placement) {
        ([], _) if !region.is_distributed => {}
        ([], Placement::Chunks) => phase.scratch.clear(),
        ([], _) => *phase = Phase::new(phase.stmt, Placement::Everywhere, BTreeMap::new()),
        _ if !phase.is_divided_at_its_top_by(&cuts) => phase.placement = Placement::Cuts,
        (_, Placement::Relay) => {}
        _ => phase.placement = Placement::Aligned,
    }
    (phase.cuts, phase.layouts) = (cuts, layouts);
}
