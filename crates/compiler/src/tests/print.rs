//! Prints a plan, for tests.

use std::fmt::Write;

use crate::ir::{Node, Region};
use crate::plan::{Phase, Placement, Plan, Step};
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
                Step::Phase(phase) => self.line(depth, &self.phase(phase)),
                Step::Break(_) => self.line(depth, "break"),
                Step::Barrier(_) => self.line(depth, "barrier"),
            }
        }
    }

    fn phase(&self, Phase { stmt, placement, scalars, scratch }: &Phase<'_>) -> String {
        let loops = Node::Stmt(stmt).loops();
        let counters: Vec<_> =
            loops.iter().map(|inner| &*self.region[inner.counter].name).collect();
        let what = if loops.is_empty() {
            "statement".to_owned()
        } else {
            format!("for {}", counters.join(" "))
        };
        let place = match placement {
            Placement::Everywhere => "everywhere".to_owned(),
            Placement::First => "on the first PE".to_owned(),
            Placement::Owner { space, position } => {
                format!("at {} of space {space}", self.poly(position))
            }
            Placement::Aligned { space, offset } => {
                format!(
                    "at {} of space {space}",
                    self.poly(&(&Poly::counter(loops[0].counter) + offset))
                )
            }
            Placement::Blocks => "in blocks".to_owned(),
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
        format!(
            "{what}: {place}{}{}",
            ", window".repeat(windows),
            scalars.chain(scratch).collect::<String>()
        )
    }

    fn poly(&self, poly: &Poly) -> String {
        poly.spell(|symbol| match symbol {
            Symbol::Counter(id) | Symbol::Parameter(id) => self.region[id].name.clone(),
            other => format!("{other:?}"),
        })
    }

    fn line(&mut self, depth: usize, line: &str) {
        let _ = writeln!(self.text, "{}{line}", "  ".repeat(depth));
    }
}
