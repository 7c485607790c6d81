//! Collects the tests of all that the model and the other passes have assumed.

use super::Outcome;
use crate::analysis::{Guard, Hazard, guards};
use crate::math::{Poly, tighten};
use crate::schedule::{Context, Nest, Tree, Trees};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { model, ref mut guards, .. } = *context;
    guards.splice(..0, guards::of(&model.obligations, model)?);
    let (mut naturals, most) = (Vec::new(), Poly::from(Nest::LIMIT));
    for limit in trees.nests().into_iter().flat_map(|nest| &nest.limits) {
        tighten(&mut naturals, &most - limit);
        tighten(&mut naturals, &most + limit);
    }
    if !naturals.is_empty() {
        guards.push(Guard {
            hazard: Hazard::Overflow,
            reached: Vec::new(),
            alternatives: vec![naturals],
        });
    }
    guards.sort_by_key(|guard| guard.hazard);
    guards::simplify(guards);
    for list in &model.lists {
        let elements = list.elements.as_deref().unwrap_or_default();
        context
            .list_guards
            .push([guards::of(&list.obligations, model)?, guards::of(elements, model)?]);
    }
    Ok(())
}
