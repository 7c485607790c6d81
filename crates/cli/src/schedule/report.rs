//! A simulation in the terms of the source. This is the shape of `--json`.

use std::fmt;
use std::ops::RangeInclusive;

use cenju::clocked::{self, Activity, Simulation};
use serde::Serialize;

use super::dataflow;
use super::times::Class;
use crate::render::counted;
use crate::source::{Place, Problem};

/// In characters.
const LONGEST_TEXT: usize = 80;

#[derive(Serialize)]
pub struct Report<'a> {
    pub path: String,
    pub error: Option<&'a Problem>,
    pub schedule: Option<&'a Schedule>,
}

#[derive(Serialize)]
pub struct Schedule {
    pub function: String,
    pub pes: usize,
    pub sequential: Extremes<u64>,
    pub length: Extremes<u64>,
    pub speed_up: Extremes<f64>,
    pub barriers: usize,
    pub edges: Edges,
    pub operations: Vec<Operation>,
    pub timelines: Vec<Vec<Slot>>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Extremes<T> {
    pub least: T,
    pub greatest: T,
}

#[derive(Serialize)]
pub struct Edges {
    placement: usize,
    earlier_barrier: usize,
    timing: usize,
    new_barrier: usize,
}

#[derive(Serialize)]
pub struct Operation {
    pub class: Class,
    pub name: String,
    pub text: String,
    pub span: Place,
    pub cycles: Extremes<u32>,
    pub inputs: Vec<usize>,
}

#[derive(Serialize)]
pub struct Slot {
    pub kind: Kind,
    /// Of the operation, or of the barrier.
    pub number: usize,
    pub start: Extremes<u64>,
    pub end: Extremes<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Run,
    Send,
    Receive,
    Barrier,
}

impl Schedule {
    pub fn new(function: String, operations: Vec<Operation>, simulation: &Simulation) -> Self {
        let timeline = |slots: &Vec<_>| slots.iter().filter_map(Slot::new).collect();
        Self {
            function,
            pes: simulation.timelines.len(),
            sequential: simulation.sequential.into(),
            length: simulation.length.into(),
            speed_up: simulation.speed_up().into(),
            barriers: simulation.barriers(),
            edges: Edges {
                placement: simulation.edges.by_placement,
                earlier_barrier: simulation.edges.by_earlier_barrier,
                timing: simulation.edges.by_timing,
                new_barrier: simulation.edges.by_new_barrier,
            },
            operations,
            timelines: simulation.timelines.iter().map(timeline).collect(),
        }
    }

    /// What follows the function's name in a title.
    pub fn summary(&self) -> String {
        let idle = match self.timelines.iter().filter(|slots| slots.is_empty()).count() {
            0 => String::new(),
            idle => format!(" ({idle} idle)"),
        };
        let (pes, operations) =
            (counted(self.pes, "PE"), counted(self.operations.len(), "operation"));
        format!("on {pes}{idle}: {operations}, {}", counted(self.barriers, "barrier"))
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "`{}` {}\n", self.function, self.summary())?;
        writeln!(f, "{:<22} {:>9} {:>9}", "with times at their", "least", "greatest")?;
        for (name, cycles) in [("cycles on one PE", self.sequential), ("length", self.length)] {
            writeln!(f, "  {name:<20} {:>9} {:>9}", cycles.least, cycles.greatest)?;
        }
        let Extremes { least, greatest } = self.speed_up;
        writeln!(f, "  {:<20} {least:>9.2} {greatest:>9.2}\n", "speed-up")?;
        let total: usize = self.edges.by_rule().iter().map(|&(_, edges)| edges).sum();
        writeln!(f, "{} settled by", counted(total, "edge"))?;
        self.edges.by_rule().into_iter().try_for_each(|(rule, edges)| {
            let share = 100.0 * edges as f64 / total.max(1) as f64;
            writeln!(f, "  {rule:<20} {edges:>9} {share:>8.0}%")
        })
    }
}

impl Edges {
    pub fn by_rule(&self) -> [(&'static str, usize); 4] {
        [
            ("placement", self.placement),
            ("an earlier barrier", self.earlier_barrier),
            ("timing", self.timing),
            ("a new barrier", self.new_barrier),
        ]
    }
}

impl Operation {
    /// `source` is the text that was parsed.
    pub fn new(operation: dataflow::Operation, cycles: RangeInclusive<u32>, source: &str) -> Self {
        let dataflow::Operation { class, name, span, inputs } = operation;
        // `Source::place` walks along the line, which is too slow for each operation of a long one.
        let (start, end, bytes) = (span.start(), span.end(), span.byte_range());
        let span = Place {
            line: start.line,
            column: start.column + 1,
            end_line: end.line,
            end_column: end.column + 1,
            bytes: (bytes.start, bytes.end),
        };
        let mut characters = source[bytes].chars();
        let head = String::from_iter(characters.by_ref().take(LONGEST_TEXT));
        let mut text = Vec::from_iter(head.split_whitespace()).join(" ");
        text.extend(characters.next().map(|_| '…'));
        let cycles = Extremes { least: *cycles.start(), greatest: *cycles.end() };
        Self { class, name, text, span, cycles, inputs }
    }
}

impl Slot {
    fn new(slot: &clocked::Slot) -> Option<Self> {
        let (kind, number) = match slot.activity {
            Activity::Run(operation) => (Kind::Run, operation),
            Activity::Send(operation) => (Kind::Send, operation),
            Activity::Receive(operation) => (Kind::Receive, operation),
            Activity::Barrier(number) => (Kind::Barrier, number),
            _ => return None,
        };
        Some(Self { kind, number, start: slot.start.into(), end: slot.end.into() })
    }
}

impl<T> From<clocked::Extremes<T>> for Extremes<T> {
    fn from(clocked::Extremes { least, greatest }: clocked::Extremes<T>) -> Self {
        Self { least, greatest }
    }
}
