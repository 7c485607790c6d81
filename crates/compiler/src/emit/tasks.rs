//! A graph of tasks. Every PE goes through all of its statements, and skips the others' tasks.

use proc_macro2::{Ident, Literal, TokenStream};

use super::Emitter;
use super::trees::Scope;
use crate::ir::{Stmt, VariableId};
use crate::names::{code, known, numbered};
use crate::schedule::{Graph, Task, Tree, Trees};

impl Emitter<'_> {
    /// They are made once, for the middle iteration of each loop that repeats a graph.
    pub(super) fn task_schedules(&self, steps: &[Tree<'_>], middles: &TokenStream) -> TokenStream {
        let of_step = |step: &Tree<'_>| match step {
            Tree::For { source, body, .. } if self.model.bounds.contains_key(&source.counter) => {
                let (counter, [start, end]) =
                    (self.symbol(source.counter), self.range(source.counter));
                self.task_schedules(body, &code!(#middles let #counter = #start.to(#end).middle();))
            }
            Tree::For { .. } | Tree::If { .. } | Tree::Nest(_) => {
                step.children().map(|own| self.task_schedules(own, middles)).collect()
            }
            Tree::Graph(graph) => {
                let (name, tasks, works) =
                    (self.task_schedule(graph), table(graph), self.task_works(graph));
                code!(let #name = __pe.task_schedule(#tasks, || { #middles #works });)
            }
            _ => TokenStream::new(),
        };
        steps.iter().map(of_step).collect()
    }

    pub(super) fn graph_work(&self, graph: &Graph<'_>) -> TokenStream {
        let (tasks, works) = (table(graph), self.task_works(graph));
        code!(__cenju::Work::tasks(#tasks, #works))
    }

    fn task_schedule(&self, graph: &Graph<'_>) -> Ident {
        let mut graphs = self.trees.graphs().into_iter();
        let number = graphs.position(|own| std::ptr::eq(own, graph));
        numbered("task_schedule", number.expect("the graph is the schedule's"))
    }

    fn task_works(&self, graph: &Graph<'_>) -> TokenStream {
        let works = graph.tasks.iter().map(|task| {
            let phases = graph.phases_of(task).into_iter();
            let times = phases.map(|phase| self.time(std::slice::from_ref(phase.stmt), None));
            code!(__cenju::Work::serial(#(#times)+*))
        });
        code!([#(#works),*])
    }

    /// The barrier that ends a graph, at which every PE learns its results.
    fn exchange(&self, graph: &Graph<'_>) -> TokenStream {
        if graph.results.is_empty() {
            return code!(__pe.barrier()?;);
        }
        let task_schedule = self.task_schedule(graph);
        let names = graph.results.keys().map(|&id| self.beside("bits", id));
        let own = graph.results.iter().map(|(&id, &task)| {
            let bits = self.own_bits(id, self.unread.contains(&id));
            code!(#bits.filter(|_| #task_schedule.__cenju_gives(__pe, #task)))
        });
        let rules = graph.results.keys().map(|_| code!(__cenju::Rule::Last));
        let store = |&id: &VariableId| {
            let (value, known, bits) =
                (self.value(id), known(self.region[id].ty), self.beside("bits", id));
            let flag = self.unread.contains(&id).then(|| self.flag(id)).into_iter();
            code!(if let __Some(__bits) = #bits { #value = #known.value(__bits); #(#flag = true;)* })
        };
        let stores = graph.results.keys().map(store);
        code!(let [#(#names),*] = __cenju::combine(__pe, [#(#own),*], [#(#rules),*], false)?; #(#stores)*)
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

impl<'a> Scope<'a> {
    pub(super) fn graph(&self, graph: &Graph<'a>) -> TokenStream {
        let (mut tokens, mut done) = (TokenStream::new(), 0);
        for task in &graph.tasks {
            tokens.extend(self.trees(&graph.body[done..task.steps.start]));
            tokens.extend(self.task(graph, task));
            done = task.steps.end;
        }
        let (task_schedule, exchange) =
            (self.emitter.task_schedule(graph), self.emitter.exchange(graph));
        code!(let mut __runner = #task_schedule.__cenju_runner(__pe)?; #tokens __runner.finish(); #exchange)
    }

    fn task(&self, graph: &Graph<'a>, task: &Task) -> TokenStream {
        let (mut declarations, mut run) = (TokenStream::new(), TokenStream::new());
        for phase in graph.phases_of(task) {
            let scope = Scope { phase: Some(phase), ..*self };
            match phase.stmt {
                &Stmt::Let { variable, annotation, ref value }
                    if graph.escaping.contains(&variable) =>
                {
                    declarations.extend(scope.stmt(&Stmt::Let {
                        variable,
                        annotation,
                        value: None,
                    }));
                    let name = self.emitter.value(variable);
                    let value = value.iter().map(|value| scope.expr(value));
                    run.extend(code!(#(#name = #value;)*));
                }
                _ => run.extend(scope.trees(&phase.body)),
            }
        }
        let start = self.emitter.reach_next_step();
        code!(#declarations #start if __runner.__cenju_begin()? { { #run } __runner.__cenju_end(); })
    }
}
