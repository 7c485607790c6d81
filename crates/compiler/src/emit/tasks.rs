//! A graph of tasks. Every PE goes through all of its statements, and skips the others' tasks.

use proc_macro2::{Ident, Literal, TokenStream};

use super::Emitter;
use super::fast::Fast;
use crate::ir::{Stmt, VariableId};
use crate::names::{code, known, numbered};
use crate::plan::{Graph, Step, Task};
use crate::poly::Symbol;

impl Emitter<'_> {
    /// They are made once, for the middle iteration of each loop that repeats a graph.
    pub(super) fn timetables(&self, steps: &[Step<'_>], middles: &TokenStream) -> TokenStream {
        let of_step = |step: &Step<'_>| match step {
            Step::Repeat(inner, body) => {
                let Some(bounds) = self.model.bounds.get(&inner.counter) else {
                    return self.timetables(body, middles);
                };
                let (counter, [start, end]) =
                    (self.symbol(Symbol::Counter(inner.counter)), self.range(bounds));
                let middles = code!(#middles let #counter = __cenju::Work::middle(#start, #end););
                self.timetables(body, &middles)
            }
            Step::Branch { then, otherwise, .. } => {
                [then, otherwise].map(|steps| self.timetables(steps, middles)).into_iter().collect()
            }
            Step::Graph(graph) => {
                let (name, tasks, works) =
                    (self.timetable(graph), table(graph), self.task_works(graph));
                code!(let #name = __share.timetable(#tasks, || { #middles #works });)
            }
            _ => TokenStream::new(),
        };
        steps.iter().map(of_step).collect()
    }

    pub(super) fn graph_work(&self, graph: &Graph<'_>) -> TokenStream {
        let (tasks, works) = (table(graph), self.task_works(graph));
        code!(__cenju::Work::tasks(#tasks, #works))
    }

    pub(super) fn graph(&self, graph: &Graph<'_>) -> TokenStream {
        let (mut tokens, mut done) = (TokenStream::new(), 0);
        for task in &graph.tasks {
            tokens.extend(self.steps(&graph.steps[done..task.steps.start]));
            tokens.extend(self.task(graph, task));
            done = task.steps.end;
        }
        let (timetable, exchange) = (self.timetable(graph), self.exchange(graph));
        code!(let mut __lane = #timetable.__cenju_lane(__share)?; #tokens __lane.finish(); #exchange)
    }

    fn timetable(&self, graph: &Graph<'_>) -> Ident {
        let mut graphs = self.plan.steps.iter().flat_map(Step::graphs);
        let number = graphs.position(|own| std::ptr::eq(own, graph));
        numbered("timetable", number.expect("the graph is the plan's"))
    }

    fn task_works(&self, graph: &Graph<'_>) -> TokenStream {
        let works = graph.tasks.iter().map(|task| {
            let phases = graph.phases_of(task).into_iter();
            let works =
                phases.map(|phase| self.serial_work(std::slice::from_ref(phase.stmt), None));
            code!(#(#works)+*)
        });
        code!([#(#works),*])
    }

    fn task(&self, graph: &Graph<'_>, task: &Task) -> TokenStream {
        let (mut declarations, mut run) = (TokenStream::new(), TokenStream::new());
        for phase in graph.phases_of(task) {
            let fast = Fast::in_phase(self, phase);
            match phase.stmt {
                &Stmt::Let { variable, annotation, ref value }
                    if graph.escaping.contains(&variable) =>
                {
                    declarations.extend(fast.stmt(&Stmt::Let {
                        variable,
                        annotation,
                        value: None,
                    }));
                    let name = self.value(variable);
                    let value = value.iter().map(|value| fast.expr(value));
                    run.extend(code!(#(#name = #value;)*));
                }
                stmt => run.extend(fast.stmt(stmt)),
            }
        }
        let start = self.reach_next_step();
        code!(#declarations #start if __lane.__cenju_begin()? { { #run } __lane.__cenju_end(); })
    }

    /// The barrier that ends a graph, at which every PE learns its results.
    fn exchange(&self, graph: &Graph<'_>) -> TokenStream {
        if graph.results.is_empty() {
            return code!(__share.barrier()?;);
        }
        let timetable = self.timetable(graph);
        let names = graph.results.keys().map(|&id| self.beside("bits", id));
        let own = graph.results.iter().map(|(&id, &task)| {
            let bits = self.own_bits(id, self.unread.contains(&id));
            code!(#bits.filter(|_| #timetable.__cenju_gives(__share, #task)))
        });
        let rules = graph.results.keys().map(|_| code!(__cenju::Rule::Last));
        let store = |&id: &VariableId| {
            let (value, known, bits) =
                (self.value(id), known(self.region[id].ty), self.beside("bits", id));
            let flag = self.unread.contains(&id).then(|| self.flag(id)).into_iter();
            code!(if let ::core::option::Option::Some(__bits) = #bits { #value = #known.value(__bits); #(#flag = true;)* })
        };
        let stores = graph.results.keys().map(store);
        code!(let [#(#names),*] = __cenju::combine(__share, [#(#own),*], [#(#rules),*], false)?; #(#stores)*)
    }
}

fn table(graph: &Graph<'_>) -> TokenStream {
    let tasks = graph.tasks.iter().map(|Task { strand, inputs, .. }| {
        let (strand, inputs) = (
            Literal::usize_unsuffixed(*strand),
            inputs.iter().copied().map(Literal::usize_unsuffixed),
        );
        code!(__cenju::Task { strand: #strand, inputs: &[#(#inputs),*] })
    });
    code!(&[#(#tasks),*])
}
