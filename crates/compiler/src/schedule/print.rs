//! Prints a schedule, a line for each node.

use std::fmt::Write;

use super::{
    Context, Distribution, Graph, LoopRange, Owner, Partition, Phase, Placement, Schedule, Sharing,
    SpaceId, Task, Tiling, Tree, Trees,
};
use crate::collections::Set;
use crate::ir::{Expr, Node, Stmt, VariableId};
use crate::math::{Poly, Symbol};

impl Schedule<'_> {
    /// Unless it `is_whole`, it leaves out all that is inside a phase or in a nest's new order.
    pub(crate) fn print(&self, is_whole: bool) -> String {
        let mut printer =
            Printer { schedule: self, context: &self.context, is_whole, text: String::new() };
        printer.trees(&self.trees, 0);
        printer.text
    }
}

struct Printer<'a> {
    schedule: &'a Schedule<'a>,
    context: &'a Context<'a>,
    is_whole: bool,
    text: String,
}

impl Printer<'_> {
    fn trees(&mut self, trees: &[Tree<'_>], depth: usize) {
        for tree in trees {
            let (Some(line), words) = (self.line(tree), Self::words_between(tree)) else {
                continue;
            };
            let lists = match tree {
                Tree::Graph(graph) => {
                    self.write(depth, &line);
                    self.graph(graph, depth + 1);
                    continue;
                }
                Tree::Phase(_) if !self.is_whole => 0,
                Tree::Nest(nest) if !self.is_whole => {
                    self.trees(&nest.fallback, depth);
                    continue;
                }
                _ => 2,
            };
            self.write(depth, &line);
            for (place, children) in
                tree.children().take(lists).enumerate().filter(|own| !own.1.is_empty())
            {
                if place > 0 {
                    self.write(depth, words);
                }
                self.trees(children, depth + 1);
            }
        }
    }

    fn words_between(tree: &Tree<'_>) -> &'static str {
        match tree {
            Tree::Pack { .. } => "then",
            _ => "else",
        }
    }

    fn line(&self, tree: &Tree<'_>) -> Option<String> {
        let (region, name) = (self.context.region, |id: VariableId| &self.context.region[id].name);
        Some(match tree {
            Tree::Stmt(stmt) => self.statement(stmt),
            Tree::For { source, within, .. } => {
                let within = within
                    .map_or(String::new(), |tile| format!(" in {}", self.range(&tile.range())));
                format!(
                    "for {}{within}{}{}",
                    name(source.counter),
                    self.windows(source.counter.into()),
                    ", block".repeat(self.context.blocks.get(&source.counter).map_or(0, Vec::len))
                )
            }
            Tree::If { is_broadcast, .. } => {
                if *is_broadcast { "if agreed" } else { "if" }.to_owned()
            }
            Tree::Phase(phase) => self.phase(phase),
            Tree::Fused { space, .. } => format!("fused in {}", self.space(*space)),
            Tree::Graph(graph) => graph
                .results
                .keys()
                .fold("graph".to_owned(), |all, &id| format!("{all}, tells {}", name(id))),
            Tree::Barrier(_) => "barrier".to_owned(),
            Tree::Neighbours { halo, .. } => format!("neighbours within {halo}"),
            Tree::Transfer(transfer) => {
                let moved = transfer.messages.iter().filter(|own| !own.from.is_replicated());
                let mut names = Vec::from_iter(moved.map(|own| &*region[own.array].name));
                names.dedup();
                let verb = if transfer.changes_owners { "redistribute" } else { "fetch" };
                (!names.is_empty()).then(|| format!("{verb} {}", names.join(", ")))?
            }
            Tree::Tiles { tile, range, tiling, .. } => format!(
                "tiles {} of {} {}",
                self.range(&tile.range()),
                self.range(range),
                self.tiling(tiling)
            ),
            Tree::OnOwner(Owner { space, position }, _) => {
                format!("on the owner of {} in {}", self.poly(position), self.space(*space))
            }
            Tree::OnFirst(_) => "on the first PE".to_owned(),
            Tree::Lanes { lanes, .. } => {
                let within = lanes
                    .within
                    .map_or(String::new(), |tile| format!(" in {}", self.range(&tile.range())));
                let [outer, inner] = [lanes.outer, lanes.inner].map(|own| name(own.counter));
                format!("lanes for {outer}{within} through {inner}, and then")
            }
            Tree::Saving { saved, .. } => format!("saving for the last {}", saved.reach),
            Tree::Nest(nest) if matches!(nest.sharing, Sharing::TeamIfLarge(_)) => {
                "if the arrays are small".to_owned()
            }
            Tree::Nest(_) => "if the nest is small or may panic".to_owned(),
            Tree::Loop { index, range, is_short, .. } => {
                let is_short = if *is_short { ", short" } else { "" };
                format!(
                    "for {} in {}{is_short}{}",
                    self.poly(&(*index).into()),
                    self.range(range),
                    self.windows(*index)
                )
            }
            Tree::When { cases, .. } => format!("unless negative: {}", self.union(cases)),
            Tree::Expand { local, tiles, .. } => {
                format!("expand {} over {} tiles", name(*local), tiles.len())
            }
            Tree::Pack { read, .. } => format!("pack {}", region.sites[read.0].1),
            Tree::Copy { .. } => "copy".to_owned(),
            Tree::Contraction(own) => {
                let [rows, columns, depth] =
                    std::array::from_fn(|axis| {
                        let loops = own.counters[axis].iter().zip(&own.axes[axis]);
                        Vec::from_iter(loops.map(|(id, (_, range))| {
                            format!("{} in {}", name(*id), self.range(range))
                        }))
                        .join(", ")
                    });
                format!("contract leaf {} for {rows} by {columns} over {depth}", own.run.leaf)
            }
            Tree::Swapped { count, .. } => format!("after {} swaps", self.poly(count)),
            Tree::Run(run) => {
                let values = run
                    .counters
                    .iter()
                    .map(|(id, value)| format!("{} = {}", name(*id), self.poly(value)));
                format!("leaf {} at {}", run.leaf, Vec::from_iter(values).join(", "))
            }
            Tree::Kernel { vectors, .. } => format!("kernel up to {vectors:?}"),
        })
    }

    fn graph(&mut self, graph: &Graph<'_>, depth: usize) {
        let mut done = 0;
        for (number, task @ Task { steps, strand, inputs, .. }) in graph.tasks.iter().enumerate() {
            self.trees(&graph.body[done..steps.start], depth);
            let what =
                Vec::from_iter(graph.phases_of(task).iter().map(|phase| self.loops(phase.stmt)))
                    .join("; ");
            let after: String = inputs.iter().map(|input| format!(", after {input}")).collect();
            self.write(depth, &format!("{what}: task {number} of strand {strand}{after}"));
            done = steps.end;
        }
    }

    fn statement(&self, stmt: &Stmt) -> String {
        let region = self.context.region;
        let target = Node::Stmt(stmt).target();
        match (stmt, target.and_then(Expr::element), target.and_then(Expr::root)) {
            (Stmt::Break(_), ..) => "break".to_owned(),
            (Stmt::Let { variable, .. }, ..) => format!("let {}", region[*variable].name),
            (_, Some(access), _) => format!("{} = ..", region.sites[access.id.0].1),
            (_, _, Some(id)) => format!("{} = ..", region[id].name),
            _ => "statement".to_owned(),
        }
    }

    fn loops(&self, stmt: &Stmt) -> String {
        let loops = Node::Stmt(stmt).loops();
        let counters =
            Vec::from_iter(loops.iter().map(|inner| &*self.context.region[inner.counter].name));
        if loops.is_empty() {
            "statement".to_owned()
        } else {
            format!("for {}", counters.join(" "))
        }
    }

    fn phase(
        &self,
        phase @ Phase { stmt, placement, partitions, scalars, scratch, inspector, saved, .. }: &Phase<'_>,
    ) -> String {
        let partition = |own: &Partition<'_>| {
            let positions =
                self.list(&Vec::from_iter(own.parts.iter().map(|part| part.position.clone())));
            format!("at {positions} of {}", self.space(own.space))
        };
        let (region, partitions) =
            (self.context.region, Vec::from_iter(partitions.iter().map(partition)).join(" and "));
        let place = match placement {
            Placement::Everywhere => "everywhere".to_owned(),
            Placement::First => "on the first PE".to_owned(),
            Placement::Divided(distribution) => {
                self.tiling(&Tiling::Divided { distribution: *distribution, is_reversed: false })
            }
            Placement::Aligned | Placement::Partitioned => partitions,
            Placement::Relay => format!("relayed {partitions}"),
            Placement::Team => "as a team".to_owned(),
            Placement::Task => "in a task".to_owned(),
        };
        let loops = Node::Stmt(stmt).loops().into_iter().filter(|_| !self.is_whole);
        let notes = (saved.iter().map(|saved| format!(", saves {}", saved.reach)))
            .chain(loops.map(|inner| self.windows(inner.counter.into())))
            .chain(scalars.iter().map(|(&id, role)| format!(", {} {role:?}", region[id].name)))
            .chain(scratch.iter().map(|&id| format!(", {} scratch", region[id].name)))
            .chain(inspector.iter().map(|_| ", inspected".to_owned()))
            .chain(
                phase.row_starts.iter().map(|own| format!(", rows of {}", region[own.values].name)),
            )
            .chain(phase.ordered.iter().flat_map(|own| {
                let ways = [
                    (own.is_in_blocks, ", in blocks"),
                    (own.has_log, ", log"),
                    (own.owned.is_some(), ", owners"),
                    (!own.folds.is_empty(), ", copies"),
                ];
                let ways = ways.into_iter().filter(|way| way.0).map(|way| way.1.to_owned());
                ways.chain(
                    own.state.arrays.iter().map(|&id| format!(", {} Ordered", region[id].name)),
                )
            }));
        let what = if self.is_whole { "phase".to_owned() } else { self.loops(stmt) };
        format!("{what}: {place}{}", notes.collect::<String>())
    }

    fn tiling(&self, tiling: &Tiling) -> String {
        match tiling {
            Tiling::Exactly(size) => format!("by {size}"),
            Tiling::AtMost(size) => format!("by up to {size}"),
            Tiling::Divided { distribution: Distribution::Block, .. } => "in blocks".to_owned(),
            Tiling::Divided { distribution: Distribution::Cyclic, .. } => "cyclic".to_owned(),
            Tiling::Divided { distribution: Distribution::Dynamic, .. } => {
                "self-scheduled".to_owned()
            }
            Tiling::Divided { distribution: Distribution::Ordered, .. } => "in turn".to_owned(),
            Tiling::Divided { distribution: Distribution::Doacross, .. } => "doacross".to_owned(),
            Tiling::Owned { space, .. } => format!("as owned in {}", self.space(*space)),

            Tiling::Stages { size, width, .. } => format!("in stages of {size} by {width}"),
            Tiling::Collapsed => "if collapsed".to_owned(),
            Tiling::Steps => "in steps".to_owned(),
            Tiling::Periods { distance, has_barriers } => {
                format!(
                    "in periods of {}{}",
                    self.poly(distance),
                    if *has_barriers { " with barriers" } else { "" }
                )
            }
        }
    }

    fn windows(&self, index: Symbol) -> String {
        ", window".repeat(self.context.windows.get(&index).map_or(0, Vec::len))
    }

    /// Spaces are numbered in the order of their use.
    fn space(&self, id: SpaceId) -> String {
        let phases = self.schedule.trees.phases().into_iter();
        let used = phases.flat_map(|phase| &phase.partitions).map(|own| own.space);
        format!("space {}", Set::from_iter(used.take_while(|&own| own != id)).len())
    }

    fn range(&self, LoopRange { starts, ends }: &LoopRange) -> String {
        format!("{}..{}", self.union(starts), self.union(ends))
    }

    fn union(&self, lists: &[Vec<Poly>]) -> String {
        let text = Vec::from_iter(lists.iter().map(|list| self.list(list))).join(" | ");
        if lists.concat().len() > 1 { format!("({text})") } else { text }
    }

    fn list(&self, polys: &[Poly]) -> String {
        Vec::from_iter(polys.iter().map(|poly| self.poly(poly))).join(", ")
    }

    fn poly(&self, poly: &Poly) -> String {
        poly.spell(|symbol| match symbol {
            Symbol::Counter(id) | Symbol::Parameter(id) => self.context.region[id].name.clone(),
            Symbol::Index(number) => format!("x{number}"),
            other => format!("{other:?}"),
        })
    }

    fn write(&mut self, depth: usize, line: &str) {
        _ = writeln!(self.text, "{}{line}", "  ".repeat(depth));
    }
}
