//! Prints a plan, for tests.

use std::fmt::Write;

use crate::ir::{Node, Region, Stmt};
use crate::nest::{Cut, Range, Tree};
use crate::plan::{self, Graph, Phase, Placement, Plan, Step, Task};
use crate::poly::{Poly, Symbol};

impl Plan<'_> {
    pub(crate) fn print(&self, region: &Region) -> String {
        let mut printer = Printer { region, plan: self, text: String::new() };
        printer.steps(&self.steps, 0);
        printer.text
    }
}

struct Printer<'a> {
    region: &'a Region,
    plan: &'a Plan<'a>,
    text: String,
}

impl Printer<'_> {
    fn steps(&mut self, steps: &[Step<'_>], depth: usize) {
        for step in steps {
            match step {
                Step::Repeat(inner, body) => {
                    self.line(depth, &format!("repeat {}", self.region[inner.counter].name));
                    self.steps(body, depth + 1);
                }
                Step::Branch { is_agreed, then, otherwise, .. } => {
                    for (word, branch) in
                        [(if *is_agreed { "if agreed" } else { "if" }, then), ("else", otherwise)]
                    {
                        self.line(depth, word);
                        self.steps(branch, depth + 1);
                    }
                }
                Step::Phase(phase) => {
                    self.line(depth, &self.phase(phase));
                    for inner in Node::Stmt(phase.stmt).loops() {
                        self.plan
                            .nests
                            .get(&inner.counter)
                            .inspect(|nest| self.trees(&nest.trees, depth + 1));
                    }
                }
                Step::Neighbours { halo, .. } => {
                    self.line(depth, &format!("neighbours within {halo}"))
                }
                Step::Transfer(transfer) => {
                    let moved = transfer.pieces.iter().filter(|piece| !piece.from.is_replicated());
                    let mut names =
                        Vec::from_iter(moved.map(|piece| &*self.region[piece.array].name));
                    names.dedup();
                    if !names.is_empty() {
                        let verb = if transfer.changes_owners { "redistribute" } else { "fetch" };
                        self.line(depth, &format!("{verb} {}", names.join(", ")));
                    }
                }
                Step::Graph(graph) => self.graph(graph, depth),
                Step::Break(_) => self.line(depth, "break"),
                Step::Barrier(_) => self.line(depth, "barrier"),
            }
        }
    }

    fn graph(&mut self, graph: &Graph<'_>, depth: usize) {
        let results = graph.results.keys().map(|&id| format!(", tells {}", self.region[id].name));
        self.line(depth, &format!("graph{}", results.collect::<String>()));
        let mut done = 0;
        for (number, Task { steps, strand, inputs, .. }) in graph.tasks.iter().enumerate() {
            self.steps(&graph.steps[done..steps.start], depth + 1);
            let phases = graph.phases_of(&graph.tasks[number]).into_iter();
            let what = Vec::from_iter(phases.map(|phase| self.statement(phase.stmt))).join("; ");
            let after: String = inputs.iter().map(|input| format!(", after {input}")).collect();
            self.line(depth + 1, &format!("{what}: task {number} of strand {strand}{after}"));
            done = steps.end;
        }
    }

    fn statement(&self, stmt: &Stmt) -> String {
        let loops = Node::Stmt(stmt).loops();
        let counters = Vec::from_iter(loops.iter().map(|inner| &*self.region[inner.counter].name));
        if loops.is_empty() {
            "statement".to_owned()
        } else {
            format!("for {}", counters.join(" "))
        }
    }

    fn phase(
        &self,
        Phase { stmt, placement, cuts, scalars, scratch, inspector, saved, is_fused, .. }: &Phase<
            '_,
        >,
    ) -> String {
        let (loops, what) = (Node::Stmt(stmt).loops(), self.statement(stmt));
        let place = match placement {
            Placement::Everywhere => "everywhere".to_owned(),
            Placement::First => "on the first PE".to_owned(),
            Placement::Aligned | Placement::Cuts => self.cuts(cuts),
            Placement::Relay => format!("relayed {}", self.cuts(cuts)),
            Placement::Blocks => "in blocks".to_owned(),
            Placement::Cyclic => "cyclic".to_owned(),
            Placement::SelfScheduled => "self-scheduled".to_owned(),
            Placement::Team => "as a team".to_owned(),
            Placement::Task => "in a task".to_owned(),
            Placement::Chunks => "in chunks".to_owned(),
        };
        let windows: usize = loops
            .iter()
            .filter_map(|inner| self.plan.windows.get(&inner.counter))
            .map(Vec::len)
            .sum();
        let scalars =
            scalars.iter().map(|(&id, role)| format!(", {} {role:?}", self.region[id].name));
        let scratch = scratch.iter().map(|&id| format!(", {} scratch", self.region[id].name));
        let scratch = scratch.chain(inspector.iter().map(|_| ", inspected".to_owned()));
        format!(
            "{what}: {place}{}{}{}{}",
            if *is_fused { ", fused" } else { "" },
            saved.as_ref().map_or(String::new(), |saved| format!(", saves {}", saved.reach)),
            ", window".repeat(windows),
            scalars.chain(scratch).collect::<String>()
        )
    }

    fn cuts(&self, cuts: &[plan::Cut<'_>]) -> String {
        // Spaces are numbered in the order of their use.
        let mut used = Vec::new();
        for cut in self.plan.phases().into_iter().flat_map(|phase| &phase.cuts) {
            used.extend((!used.contains(&cut.space)).then_some(cut.space));
        }
        let cut = |cut: &plan::Cut<'_>| {
            let positions =
                self.list(&Vec::from_iter(cut.parts.iter().map(|part| part.position.clone())));
            format!(
                "at {positions} of space {}",
                used.iter().position(|&own| own == cut.space).unwrap()
            )
        };
        Vec::from_iter(cuts.iter().map(cut)).join(" and ")
    }

    fn trees(&mut self, trees: &[Tree], depth: usize) {
        for tree in trees {
            let (line, body): (_, &[Tree]) = match tree {
                Tree::Loop { index, range, windows, body } => (
                    format!(
                        "for {} in {}, {} windows",
                        self.poly(&(*index).into()),
                        self.range(range),
                        windows.len()
                    ),
                    body,
                ),
                Tree::Tiles { tile, range, cut, body } => {
                    let cut = match cut {
                        Cut::Exactly(size) => format!("by {size}"),
                        Cut::AtMost(size) => format!("by up to {size}"),
                        Cut::Blocks => "in blocks".to_owned(),
                        Cut::Cyclic => "cyclic".to_owned(),
                        Cut::Stages { size, width, .. } => {
                            format!("in stages of {size} by {width}")
                        }
                        Cut::Steps => "in steps".to_owned(),
                        Cut::Periods { distance, meets } => {
                            format!("in periods of {}, meeting: {meets}", self.poly(distance))
                        }
                    };
                    let [start, end] =
                        [tile.start, tile.end].map(|symbol| self.poly(&symbol.into()));
                    (format!("for {start}..{end} in {} {cut}", self.range(range)), body)
                }
                Tree::When { cases, then, otherwise } => {
                    self.line(depth, &format!("unless negative: {}", self.union(cases)));
                    self.trees(then, depth + 1);
                    if otherwise.is_empty() {
                        continue;
                    }
                    ("else".to_owned(), otherwise)
                }
                Tree::Expand { local, tiles, body } => {
                    (format!("expand {} over {}", self.region[*local].name, tiles.len()), body)
                }
                Tree::Pack { fill, body, .. } => {
                    self.line(depth, "pack");
                    self.trees(fill, depth + 1);
                    ("packed".to_owned(), body)
                }
                Tree::Copy { .. } => ("copy".to_owned(), &[]),
                Tree::Swapped { count, body } => {
                    (format!("after {} swaps", self.poly(count)), body)
                }
                Tree::OnFirst(body) => ("on the first PE".to_owned(), body),
                Tree::Barrier(_) => ("barrier".to_owned(), &[]),
                Tree::Run(run) => {
                    let values = run.counters.iter().map(|(id, value)| {
                        format!(" {}={}", self.region[*id].name, self.poly(value))
                    });
                    (format!("leaf {}{}", run.leaf, values.collect::<String>()), &[])
                }
            };
            self.line(depth, &line);
            self.trees(body, depth + 1);
        }
    }

    fn range(&self, Range { starts, ends }: &Range) -> String {
        format!("{} .. {}", self.union(starts), self.union(ends))
    }

    fn union(&self, lists: &[Vec<Poly>]) -> String {
        Vec::from_iter(lists.iter().map(|list| self.list(list))).join(" | ")
    }

    fn list(&self, polys: &[Poly]) -> String {
        Vec::from_iter(polys.iter().map(|poly| self.poly(poly))).join(", ")
    }

    fn poly(&self, poly: &Poly) -> String {
        poly.spell(|symbol| match symbol {
            Symbol::Counter(id) | Symbol::Parameter(id) => self.region[id].name.clone(),
            Symbol::Index(number) => format!("x{number}"),
            other => format!("{other:?}"),
        })
    }

    fn line(&mut self, depth: usize, line: &str) {
        let _ = writeln!(self.text, "{}{line}", "  ".repeat(depth));
    }
}
