//! Outer-loop vectorisation, for a loop such as that over the targets of an all-pairs sum.
//!
//! Each element that its inner loop uses depends on the outer counter or on the inner one, but not on both.
//! The first kind is copied into the lanes, as the locals are, and the second is loaded once for all lanes.

mod elements;
mod locals;

use super::Outcome;
use crate::collections::Set;

use crate::analysis::{Capture, Pairing, Panics, cost, independence, references};
use crate::ir::{Form, Loop, Node, Speed, Stmt};
use crate::schedule::{Context, Indices, Keeping, LaneTiles, Lanes, Placement, Tile, Tree, Trees};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    if !trees.has_hidden_dependences(context.region) {
        // Another PE may be writing what a doacross or a relay has yet to wait for.
        let phases = trees.phases_mut().into_iter();
        let phases =
            phases.filter(|own| own.doacross.is_none() && own.placement != Placement::Relay);
        phases.for_each(|phase| search(&mut phase.body, context));
    }
    Ok(())
}

fn search<'r>(trees: &mut [Tree<'r>], context: &mut Context<'r>) {
    for tree in trees {
        let mut indices = context.indices.clone();
        if let Tree::For { source, within, body, .. } = tree
            && body.all().iter().all(|own| own.stmt().is_some())
            && let Some(lanes) = find(source, *within, &mut indices, context)
        {
            (*within, context.indices) = (Some(lanes.tiles.rest), indices);
            tree.wrap(|body| Tree::Lanes { lanes: Box::new(lanes), body });
        } else if !matches!(tree, Tree::Nest(_) | Tree::Saving { .. }) {
            tree.children_mut().for_each(|own| search(own, context));
        }
    }
}

pub(super) fn find<'r>(
    outer: &'r Loop,
    within: Option<Tile>,
    indices: &mut Indices,
    context: &Context<'r>,
) -> Option<Lanes<'r>> {
    let Context { region, model, .. } = *context;
    let long = |(place, stmt): (usize, &'r Stmt)| match stmt {
        Stmt::Loop(inner) if !model.is_unrolled(inner.counter) => Some((place, inner)),
        _ => None,
    };
    let (place, inner) = outer.body.iter().enumerate().find_map(long)?;
    let (ahead, after) = outer.body.split_at(place + 1);
    let (bounds, own_bounds) =
        (model.bounds.get(&inner.counter)?, model.bounds.get(&outer.counter)?);
    let nodes = || ahead.iter().map(Node::Stmt);

    let is_call = |form: &Form| matches!(form, Form::Method(_, Speed::Call));
    let suits_vectors = nodes()
        .flat_map(Node::loops)
        .all(|own| own.counter == inner.counter || model.is_literal(own.counter))
        && !inner.nodes().any(|node| node.has_form(is_call))
        && !model.limits(inner.counter).iter().any(|limit| limit.has_counter(outer.counter))
        && !model.is_always_short(inner.counter)
        && cost::weighted(after, model, &cost::cycles)
            < cost::weighted(ahead, model, &cost::cycles);
    // A lane runs ahead of the panics of earlier iterations, and some lanes run twice.
    let has_calls = region.has_pure_operators
        || nodes().any(|node| node.has_form(|form| *form == Form::Opaque));
    let is_regular = suits_vectors
        && !own_bounds.is_reversed
        && independence::may_be_divided(outer, region, model)
        && outer.exits().is_empty()
        && inner.exits().is_empty()
        && !inner.header().any(|bound| Node::Expr(bound).any(|node| matches!(node, Node::Stmt(_))))
        && !Panics::of(outer.nodes(), region, model).may_not_end
        && (region.has_finite_calls || !has_calls)
        && Capture::of(region, &context.numbers).may_borrow(outer);
    is_regular.then_some(())?;

    // What follows the inner loop keeps its order, so only that may depend on other iterations.
    let early = references(model, &Vec::from_iter(nodes().flat_map(Node::accesses)));
    let (all, across) =
        (references(model, &outer.accesses()), Pairing::across(outer.counter, model));
    let mentioned = Set::from_iter(nodes().flat_map(Node::variables));
    let is_independent =
        across.conflicts(&early, &all).chain(across.conflicts(&all, &early)).next().is_none()
            && outer.assigned().is_disjoint(&mentioned);
    is_independent.then_some(())?;

    let mut lanes = Lanes {
        outer,
        inner,
        around: [&ahead[..place], after],
        within,
        tiles: LaneTiles { outer: indices.tile(), inner: indices.tile(), rest: indices.tile() },
        locals: Vec::new(),
        elements: Vec::new(),
        uses: Vec::new(),
    };
    lanes.locals = locals::held(&lanes, region)?;
    elements::hold(&mut lanes, region, model)?;
    // An inner loop that carries nothing has vectors of its own.
    let has_state = lanes
        .locals
        .iter()
        .any(|own| own.keeping == Keeping::State && !bounds.inductions.contains_key(&own.id))
        || inner.nodes().any(Node::writes_array);
    has_state.then_some(lanes)
}
