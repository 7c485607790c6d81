//! Finds the elements that an innermost loop of a tree has to itself.
//!
//! As a `&mut [T]`, a run of them lets the optimiser use vectors, and a single one a register.

use super::leaves::Body;
use super::{Run, Tree, Window};
use crate::dependence::gaps;
use crate::ir::{Node, Store, Usage};
use crate::poly::{Poly, Symbol};
use crate::solver::may_hold;

/// Each is one more parameter in the generated code.
const MOST_WINDOWS: usize = 32;
/// Stands for the loop's index in another iteration.
const OTHER_INDEX: Symbol = Symbol::Index(usize::MAX);

/// An access of one run, in the tree's indices.
#[derive(PartialEq)]
struct Reach {
    store: Store,
    subscripts: Vec<Option<Poly>>,
    /// Two accesses meet only if all of these agree.
    coordinates: Vec<Option<Poly>>,
    is_sure_write: bool,
    is_whole: bool,
}

/// `known` holds in every iteration.
pub(super) fn of(
    body: &Body<'_, '_>,
    trees: &[Tree],
    index: Symbol,
    known: &[Poly],
) -> Vec<Window> {
    let mut reaches = Vec::new();
    for tree in trees {
        let Tree::Run(run) = tree else { return Vec::new() };
        // A closure could not move a reduction's variable, which may not be `Copy`.
        let assigns = |node: Node<'_>| !node.assigned().is_disjoint(&body.reductions);
        if body.leaves[run.leaf].nodes().any(assigns) {
            return Vec::new();
        }
        for reach in reaches_of(body, run) {
            if !reaches.contains(&reach) {
                reaches.push(reach);
            }
        }
    }
    let other = |poly: &Poly| poly.substitute(index, &OTHER_INDEX.into());
    let moving = known.iter().filter(|fact| fact.symbols().any(|symbol| symbol == index));
    let known: Vec<_> = known.iter().cloned().chain(moving.map(other)).collect();
    let may_meet = |write: &Reach, reach: &Reach| {
        let zeros =
            gaps([write, reach].map(|reach| [&reach.coordinates, &reach.subscripts]), other);
        !zeros.iter().any(|zero| zero.as_constant().is_some_and(|gap| gap != 0))
            && may_hold(&zeros, &known)
    };

    let window = |write: &Reach| {
        let subscripts: Vec<_> = write.subscripts.iter().cloned().collect::<Option<_>>()?;
        let mut steps = subscripts.iter().rev().map(|poly| poly.coefficient(index).as_constant());
        let step = steps.next()?.filter(|step| step.abs() <= 1)?;
        let mut same_store = reaches.iter().filter(|reach| reach.store == write.store);
        let is_apart = |reach: &Reach| {
            reach.is_whole && (reach.subscripts == write.subscripts || !may_meet(write, reach))
        };
        (steps.all(|step| step == Some(0)) && same_store.all(is_apart)).then_some(Window {
            store: write.store,
            subscripts,
            step,
        })
    };
    reaches
        .iter()
        .filter(|reach| reach.is_sure_write)
        .filter_map(window)
        .take(MOST_WINDOWS)
        .collect()
}

fn reaches_of(body: &Body<'_, '_>, run: &Run) -> Vec<Reach> {
    let leaf = &body.leaves[run.leaf];
    let translated = |polys: &[Option<Poly>]| {
        polys
            .iter()
            .map(|poly| Some(run.translate(poly.as_ref()?)).filter(|poly| !poly.is_lost()))
            .collect()
    };
    let elements =
        leaf.nodes().flat_map(Node::elements).filter(|access| body.region[access.array].is_written);
    let elements = elements.map(|access| {
        let touch = &body.model.accesses[&access.id];
        Reach {
            store: Store::Array(access.array),
            subscripts: translated(&touch.subscripts),
            coordinates: translated(&touch.coordinates),
            // Otherwise the elements of some iterations might be another PE's, or none.
            is_sure_write: touch.is_write() && leaf.is_sure(touch, body.model),
            is_whole: access.field.is_none() && access.run.is_none(),
        }
    });
    let locals = leaf.locals.iter().zip(&run.slots).map(|(&(id, usage), (_, slot))| {
        let subscripts: Vec<_> = slot.iter().cloned().map(Some).collect();
        let (store, is_sure_write) = (Store::Local(id), usage != Usage::Read);
        Reach { store, coordinates: subscripts.clone(), subscripts, is_sure_write, is_whole: true }
    });
    elements.chain(locals).collect()
}
