//! Finds the elements that each innermost loop of a kernel has to itself.
//!
//! As a `&mut [T]`, a run of them lets the optimiser use vectors, and a single one a register.

use super::Outcome;
use crate::analysis::{Capture, Model, dependence};
use crate::collections::Map;
use crate::collections::Set;
use crate::ir::{Access, Loop, Node, Region, Stmt, Store, Usage, VariableId};
use crate::math::{Poly, Symbol, may_hold, tighten};
use crate::schedule::{Context, Leaf, Nest, Tree, Trees, Window};

/// Each is one more parameter in the generated code.
const MOST_WINDOWS: usize = 32;
/// Stands for the loop's index in another iteration.
const OTHER_INDEX: Symbol = Symbol::Index(usize::MAX);

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, .. } = *context;
    let mut finder = WindowFinder {
        region,
        model,
        capture: Capture::of(region, &context.numbers),
        windows: Map::new(),
    };
    finder.search(trees, None, &[]);
    context.windows = finder.windows;
    Ok(())
}

struct WindowFinder<'a> {
    region: &'a Region,
    model: &'a Model,
    capture: Capture<'a>,
    windows: Map<Symbol, Vec<Window>>,
}

/// One access in a loop's body, in terms of the loop's index.
struct LoopAccess {
    store: Store,
    subscripts: Vec<Option<Poly>>,
    /// Two accesses meet only if all of these agree.
    coordinates: Vec<Option<Poly>>,
    /// Where it runs, as a union of sets in each of which nothing is negative.
    cases: Vec<Vec<Poly>>,
    /// The model has it write in every iteration, so no other PE uses any of its elements.
    is_sure_write: bool,
    /// It takes no reference, and uses all of its element.
    is_plain: bool,
}

impl WindowFinder<'_> {
    /// None of `known` is negative in the trees.
    fn search(&mut self, trees: &[Tree<'_>], nest: Option<&Nest<'_>>, known: &[Poly]) {
        for tree in trees {
            let mut known = known.to_vec();
            match tree {
                Tree::Nest(nest) => {
                    self.search(&nest.fallback, None, &known);
                    nest.leaves
                        .iter()
                        .flat_map(Leaf::nodes)
                        .for_each(|node| self.source_loops(node));
                    self.search(&nest.body, Some(nest), &known);
                    continue;
                }
                Tree::When { cases, then, otherwise } => {
                    self.search(otherwise, nest, &known);
                    known.extend(cases[0].iter().filter(|_| cases.len() == 1).cloned());
                    self.search(then, nest, &known);
                    continue;
                }
                Tree::Tiles { tile, range, .. } => {
                    let [first, last] = tile.ends();
                    known.extend(range.facts(&first, &last));
                }
                Tree::Loop { index, range, is_short, body } => {
                    known.extend(range.facts(&(*index).into(), &(*index).into()));
                    if let Some(accesses) =
                        nest.filter(|_| !is_short).and_then(|nest| self.of_runs(body, nest))
                    {
                        self.windows.insert(*index, windows(&accesses, *index, &known));
                    }
                }
                Tree::Kernel { body, .. } => body.all().iter().for_each(|own| match own {
                    Tree::For { source, .. } => self.source_loop(source),
                    Tree::Stmt(stmt) => self.source_loops(Node::Stmt(stmt)),
                    _ => {}
                }),
                _ => {}
            }
            tree.children().for_each(|own| self.search(own, nest, &known));
        }
    }

    fn source_loops(&mut self, node: Node<'_>) {
        node.loops().into_iter().for_each(|inner| self.source_loop(inner));
    }

    fn source_loop(&mut self, inner: &Loop) {
        // The loop goes into a closure, which cannot jump out.
        let stays = |exit: &&Stmt| matches!(exit, Stmt::Continue(own) if *own == inner.counter);
        let is_fit = inner.is_innermost()
            && self.model.bounds.contains_key(&inner.counter)
            && inner.exits().iter().all(stays)
            && !inner.nodes().any(Node::swaps)
            && self.capture.may_borrow(inner);
        if is_fit {
            let accesses = self.accesses(inner.nodes().collect(), inner.counter, &Poly::clone);
            self.windows
                .insert(inner.counter.into(), windows(&accesses, inner.counter.into(), &[]));
        }
    }

    /// If the trees are nothing but instances.
    fn of_runs(&self, trees: &[Tree<'_>], nest: &Nest<'_>) -> Option<Vec<LoopAccess>> {
        let mut accesses = Vec::new();
        for tree in trees {
            let Tree::Run(run) = tree else { return None };
            let leaf = &nest.leaves[run.leaf];
            let assigns =
                leaf.nodes().any(|node| !node.assigned().is_disjoint(&nest.root.assigned()));
            (!assigns || self.capture.may_borrow(nest.root)).then_some(())?;
            accesses.extend(self.accesses(
                leaf.nodes().collect(),
                *leaf.counters.last()?,
                &|own| run.translate(own),
            ));
            for (&(id, usage), (_, slot)) in leaf.locals.iter().zip(&run.slots) {
                let subscripts = Vec::from_iter(slot.iter().map(|own| Some(run.translate(own))));
                let (coordinates, cases, is_sure_write) =
                    (subscripts.clone(), vec![Vec::new()], usage != Usage::Read);
                accesses.push(LoopAccess {
                    store: Store::Local(id),
                    subscripts,
                    coordinates,
                    cases,
                    is_sure_write,
                    is_plain: true,
                });
            }
        }
        Some(accesses)
    }

    /// `nodes` are directly inside the source's loop of `counter`.
    fn accesses(
        &self,
        nodes: Vec<Node<'_>>,
        counter: VariableId,
        translate: &dyn Fn(&Poly) -> Poly,
    ) -> Vec<LoopAccess> {
        let exact = |poly: &Poly| Some(translate(poly)).filter(|own| !own.is_lost());
        let translated =
            |polys: &[Option<Poly>]| polys.iter().map(|own| exact(own.as_ref()?)).collect();
        let borrowed = Vec::from_iter(nodes.iter().flat_map(|node| node.borrowed_arrays()));
        let describe = |access: &Access| {
            let reference = &self.model.accesses[&access.id];
            let cases = reference.domain.cases.iter();
            LoopAccess {
                store: Store::Array(access.array),
                subscripts: translated(&reference.subscripts),
                coordinates: translated(&reference.coordinates),
                cases: cases.map(|case| case.iter().filter_map(exact).collect()).collect(),
                is_sure_write: reference.is_write()
                    && reference.domain == self.model.bounds[&counter].domain,
                is_plain: access.field.is_none() && !borrowed.contains(&access.array),
            }
        };
        let accesses = nodes.iter().flat_map(|node| node.elements());
        accesses.filter(|access| self.region[access.array].is_written).map(describe).collect()
    }
}

fn windows(accesses: &[LoopAccess], index: Symbol, known: &[Poly]) -> Vec<Window> {
    let other = |poly: &Poly| poly.substitute(index, &OTHER_INDEX.into());
    let may_meet = |write: &LoopAccess, access: &LoopAccess| {
        let zeros =
            dependence::gaps([write, access].map(|own| [&own.coordinates, &own.subscripts]), other);
        let holds = |first: &[Poly], second: &[Poly]| {
            let mut naturals = Vec::new();
            let all =
                known.iter().chain(first).cloned().chain(known.iter().chain(second).map(other));
            all.for_each(|natural| tighten(&mut naturals, natural));
            may_hold(&zeros, &naturals)
        };
        may_hold(&zeros, &[])
            && write
                .cases
                .iter()
                .any(|first| access.cases.iter().any(|second| holds(first, second)))
    };
    let window = |write: &LoopAccess| {
        let subscripts: Vec<_> = write.subscripts.iter().cloned().collect::<Option<_>>()?;
        let mut steps = subscripts.iter().rev().map(|poly| poly.coefficient(index).as_constant());
        let step = steps.next()?.filter(|step| step.abs() <= 1)?;
        let is_apart = |own: &LoopAccess| {
            own.is_plain && (own.subscripts == write.subscripts || !may_meet(write, own))
        };
        let mut same_store = accesses.iter().filter(|own| own.store == write.store);
        (steps.all(|step| step == Some(0)) && same_store.all(is_apart)).then_some(Window {
            store: write.store,
            subscripts,
            step,
        })
    };
    let mut seen = Set::new();
    let is_new = |own: &&LoopAccess| seen.insert((own.store, own.subscripts.clone()));
    accesses
        .iter()
        .filter(|own| own.is_sure_write)
        .filter(is_new)
        .filter_map(window)
        .take(MOST_WINDOWS)
        .collect()
}
