//! Cuts the body of an innermost loop, but only where the parts may want different orders.

use super::values::declared;
use crate::analysis::{Model, Pairing, references};
use crate::collections::{Map, Set};
use crate::ir::{Node, Stmt, VariableId};

/// A longer body stays whole, since each cut is tested against all that is before it.
const MOST_CUTS: usize = 23;

pub(super) fn separable<'r>(
    counter: VariableId,
    stmts: &'r [Stmt],
    model: &Model,
    repeatable: &Map<VariableId, &Stmt>,
) -> Vec<&'r [Stmt]> {
    let nodes = |run: &'r [Stmt]| run.iter().map(Node::Stmt);
    let referenced = |run| references(model, &Vec::from_iter(nodes(run).flat_map(Node::accesses)));
    let across = Pairing::across(counter, model);
    let assigned = |run| {
        let own: Set<_> = declared(run).collect();
        &nodes(run).flat_map(Node::assigned).collect() - &own
    };
    let carries = |from, to| {
        across.conflicts(&referenced(from), &referenced(to)).next().is_some()
            || assigned(from).iter().any(|&id| nodes(to).any(|node| node.mentions(id) > 0))
    };
    let feeds = |from, to| {
        let same = Pairing::within(&model.bounds[&counter].domain.counters);
        same.conflicts(&referenced(from), &referenced(to)).next().is_some()
            || assigned(to).iter().any(|&id| nodes(from).any(|node| node.mentions(id) > 0))
    };
    // Each part would do such work again.
    let computes = |stmt: &Stmt| {
        let is_work = |node: Node<'_>| node.speed().is_some() && !node.elements().is_empty();
        matches!(stmt, Stmt::Let { .. }) && Node::Stmt(stmt).any(is_work)
    };
    // By variable: the last statement that mentions it.
    let last_uses = Map::from_iter(
        nodes(stmts)
            .enumerate()
            .flat_map(|(at, node)| node.variables().into_iter().map(move |id| (id, at))),
    );
    let last_effect = nodes(stmts).rposition(Node::has_effects);
    let is_cut = |&at: &usize| {
        let before = &stmts[..at];
        let is_needed = |id| last_uses.get(&id) >= Some(&at);
        last_effect >= Some(at)
            && Node::Stmt(&before[at - 1]).has_effects()
            && declared(before).all(|id| {
                !is_needed(id) || repeatable.contains_key(&id) && !before.iter().any(computes)
            })
    };
    let mut cuts: Vec<_> = (1..stmts.len()).filter(is_cut).take(MOST_CUTS + 1).collect();
    if cuts.len() > MOST_CUTS {
        cuts.clear();
    }
    let (mut runs, mut start) = (Vec::new(), 0);
    for (index, &cut) in cuts.iter().enumerate() {
        let end = cuts.get(index + 1).copied().unwrap_or(stmts.len());
        let (run, next) = (&stmts[start..cut], &stmts[cut..end]);
        let is_cycle = carries(next, run) && (carries(run, next) || feeds(run, next));
        if !is_cycle && carries(&stmts[start..end], &stmts[start..end]) {
            runs.push(run);
            start = cut;
        }
    }
    runs.extend([&stmts[start..]].into_iter().filter(|run| !run.is_empty()));
    runs
}
