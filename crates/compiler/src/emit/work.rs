//! The expression that estimates a region's time.

use proc_macro2::{Literal, TokenStream};

use super::Emitter;
use super::fast::Fast;
use crate::ir::{Loop, Node, Stmt, VariableId};
use crate::names::code;
use crate::nest::{Crew, Cut, Tree};
use crate::plan::{Costs, Phase, Placement, Step};
use crate::poly::Symbol;

/// Filling and draining a pipeline costs about this many barriers, and so do the edges of chunks.
const HANDOVERS: f64 = 8.0;

impl Emitter<'_> {
    pub(super) fn work(&self) -> TokenStream {
        self.work_of(&self.plan.steps)
    }

    fn work_of(&self, steps: &[Step<'_>]) -> TokenStream {
        let works = steps.iter().flat_map(|step| match step {
            Step::Repeat(inner, body) => {
                vec![self.loop_work(inner, code!(repeated), self.work_of(body))]
            }
            Step::Branch { then, otherwise, .. } => {
                vec![self.work_of(then), self.work_of(otherwise)]
            }
            Step::Phase(phase) => vec![match phase.divided() {
                Some(inner) => self.loop_work(
                    inner,
                    code!(divided),
                    self.serial_work(&inner.body, Some(inner.counter)),
                ),
                None if phase.placement == Placement::Cuts && phase.is_shared() => {
                    let work = self.undivided_work(phase.stmt);
                    code!((#work).restructured(1.0, 0.0, 0.0))
                }
                None => self.undivided_work(phase.stmt),
            }],
            Step::Graph(graph) => vec![self.graph_work(graph)],
            Step::Transfer(_) => vec![code!(__cenju::Work::BARRIER)],
            Step::Break(_) | Step::Barrier(_) | Step::Neighbours { .. } => Vec::new(),
        });
        let barriers = steps
            .iter()
            .filter(|step| {
                step.synchronises() || matches!(step, Step::Phase(phase) if phase.saved.is_some())
            })
            .map(|_| code!(__cenju::Work::BARRIER));
        let is_dealt = |step: &&Step<'_>| {
            matches!(
                step,
                Step::Phase(Phase { placement: Placement::Cyclic | Placement::SelfScheduled, .. })
            )
        };
        let edges =
            steps.iter().filter(is_dealt).map(|_| code!(__cenju::Work::barriers(#HANDOVERS)));
        works
            .chain(barriers)
            .chain(edges)
            .reduce(|sum, work| code!(#sum + #work))
            .unwrap_or(code!(__cenju::Work::serial(0.0)))
    }

    fn undivided_work(&self, stmt: &Stmt) -> TokenStream {
        let work = self.serial_work(std::slice::from_ref(stmt), None);
        let Stmt::Loop(inner) = stmt else { return work };
        let Some(nest) = self.plan.nests.get(&inner.counter) else { return work };
        let Crew::All { serial } = nest.crew else { return work };
        let (mut barriers, mut narrowed) = (0.0, None);
        for tree in nest.all_trees() {
            match tree {
                Tree::Barrier(_) => barriers += 1.0,
                Tree::Tiles { cut: Cut::Cyclic, .. } => barriers += HANDOVERS,
                Tree::Tiles { cut: Cut::Stages { columns, least, .. }, .. } => {
                    let columns = Fast::new(self).span(columns);
                    (barriers, narrowed) =
                        (barriers + HANDOVERS, Some(code!(.narrowed(#columns, #least))));
                }
                Tree::Tiles { cut: Cut::Periods { distance, meets }, .. } => {
                    let ([start, end], distance) =
                        (self.range(&self.model.bounds[&inner.counter]), self.int(distance));
                    return code!((#work).in_periods((#end) - (#start), #distance, #meets));
                }
                _ => {}
            }
        }
        let [divided, serial] = [1.0 - serial, serial].map(|part| (part * 100.0).round() / 100.0);
        let is_unfit = Fast::new(self).is_unfit(nest);
        code!(({ let __work = #work; if #is_unfit { __work } else { __work.restructured(#divided, #serial, #barriers) #narrowed } }))
    }

    pub(super) fn serial_work(&self, stmts: &[Stmt], counter: Option<VariableId>) -> TokenStream {
        let time = stmts.iter().fold(0.0, |time, stmt| time + self.plan.costs.time(stmt, counter));
        let time = Literal::f64_unsuffixed((time * 100.0_f64).round() / 100.0);
        let loops = stmts.iter().flat_map(|stmt| Node::Stmt(stmt).outermost_loops());
        let loops = loops.map(|inner| {
            self.loop_work(
                inner,
                code!(repeated),
                self.serial_work(&inner.body, Some(inner.counter)),
            )
        });
        code!(__cenju::Work::serial(#time) #(+ #loops)*)
    }

    fn loop_work(
        &self,
        inner: &Loop,
        combinator: TokenStream,
        iteration: TokenStream,
    ) -> TokenStream {
        let counter = inner.counter;
        let trips = if matches!(inner.body.last(), Some(Stmt::Break(_))) {
            1
        } else {
            Costs::UNKNOWN_TRIPS
        };
        let [start, end] = match self.model.bounds.get(&counter) {
            Some(bounds) => self.range(bounds),
            None => [0, trips].map(|bound| self.int(&bound.into())),
        };
        let counter = self.symbol(Symbol::Counter(counter));
        code!(__cenju::Work::#combinator(#start, #end, |#counter| #iteration))
    }
}
