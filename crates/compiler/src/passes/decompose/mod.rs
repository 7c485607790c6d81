//! Decides who owns each array, and with that who runs each phase, for either lowering.
//!
//! The method is from R. Ding, R. Zhao and L. Han, "Automatic Computation and Data Decomposition
//! Algorithm Based on Dominant Value".
//!
//! ```text
//! dominance   the order in which the arrays choose
//! mappings        how each phase could be shared               (null_space, parts, layouts, spaces)
//! choose      one mapping for each, an array at a time         (price)
//! ```
//!
//! Every mapping is correct, since barriers and transfers are derived from the choice.

mod choose;
mod dominance;
mod layouts;
mod mappings;
mod null_space;
mod parts;
mod price;
mod spaces;

use std::cmp::Reverse;

use super::Outcome;
use crate::collections::Map;
use crate::ir::{ArrayId, Region, VariableId};
use crate::schedule::{Context, Decomposition, Phase, Placement, Section, Tree, Trees};
use crate::target::Feature;
use mappings::{Choice, Mapping};
use price::Pricer;
use spaces::Spaces;

pub(super) fn run<'r>(steps: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, .. } = *context;
    let (mut choices, mut spaces) = (Vec::new(), Spaces::default());
    collect(steps, &[], &mut |phase, repeats| {
        choices.push(Choice::new(phase, repeats, region, model))
    });
    list_mappings(&mut choices, &mut spaces, region);

    let pricer = Pricer::new(region, model, &spaces);
    let mut dominant_values = Vec::from_iter(dominance::dominant_values(steps, region, model));
    dominant_values
        .sort_by(|(_, one), (_, other)| pricer.typical(other).total_cmp(&pricer.typical(one)));
    let order = Vec::from_iter(dominant_values.iter().map(|&(class, _)| class));
    let chosen = choose::mappings(&choices, &order, region, &pricer);

    let take = |(mut choice, mapping): (Choice<'_, 'r>, usize)| {
        (choice.mappings.len() > 1, choice.mappings.swap_remove(mapping))
    };
    let (mappings, mut unowned) =
        (Vec::from_iter(choices.into_iter().zip(chosen).map(take)), Map::new());
    for (phase, (had_a_choice, Mapping { partitions, layouts, .. })) in
        steps.phases_mut().into_iter().zip(mappings)
    {
        if partitions.is_empty() {
            unowned.extend(phase.divided().map(|inner| (inner.counter, had_a_choice)));
        } else if !phase.is_divided_at_its_top_by(&partitions) {
            phase.placement = Placement::Partitioned;
        } else if phase.placement != Placement::Relay {
            phase.placement = Placement::Aligned;
        }
        (phase.partitions, phase.layouts) = (partitions, layouts);
    }
    let spaces = spaces.fit(&steps.phases(), model);
    context.decomposition = Decomposition { spaces, dominant_values, unowned };
    Ok(())
}

fn collect<'s, 'r>(
    steps: &'s [Tree<'r>],
    repeats: &[VariableId],
    visit: &mut impl FnMut(&'s Phase<'r>, Vec<VariableId>),
) {
    for step in steps {
        match step {
            Tree::For { source: inner, body, .. } => {
                collect(body, &[repeats, &[inner.counter]].concat(), visit)
            }
            Tree::If { then, otherwise, .. } => {
                collect(then, repeats, visit);
                collect(otherwise, repeats, visit);
            }
            Tree::Phase(phase) => visit(phase, repeats.to_vec()),
            _ => {}
        }
    }
}

/// The mapping that has no owners comes last.
fn list_mappings(choices: &mut [Choice<'_, '_>], spaces: &mut Spaces, region: &Region) {
    // A regrouped sum can have only its own blocks. After those, the deepest nests do the most work.
    let mut turns = Vec::from_iter(choices.iter_mut());
    turns.sort_by_key(|choice| Reverse((choice.phase.regroups(), choice.phase.depth())));
    turns.iter_mut().for_each(|choice| choice.propose(spaces));

    let mut proposed = Map::<ArrayId, Vec<Section>>::new();
    for (&class, layout) in
        turns.iter().flat_map(|choice| &choice.mappings).flat_map(|mapping| &mapping.layouts)
    {
        let known = proposed.entry(class).or_default();
        if !known.contains(layout) {
            known.push(layout.clone());
        }
    }
    for choice in choices {
        let is_aligned = !choice.mappings.is_empty();
        let first = choice.writes().next().and_then(|write| proposed.get_key_value(&write.class));
        if let Some((&class, layouts)) = first {
            layouts.iter().for_each(|layout| choice.follow(class, layout, spaces));
        }
        if !is_aligned || !region.target.has(Feature::RemoteWrites) {
            choice.leave_unowned();
        }
    }
}
