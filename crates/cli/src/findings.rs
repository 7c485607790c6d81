//! The compiler's report, with places in the file for its spans. This is the shape of `--json`.

use cenju_compiler::report::{self, Attribute, Location, Refusal};
use proc_macro2::Span;
use serde::Serialize;

use crate::source::{Place, Problem, Source};

#[derive(Serialize)]
pub struct Findings<'a> {
    pub files: Vec<&'a File>,
}

#[derive(Serialize)]
pub struct File {
    pub path: String,
    pub error: Option<Problem>,
    pub functions: Vec<Function>,
}

#[derive(Serialize)]
pub struct Function {
    pub name: String,
    /// The type or the trait whose method it is.
    pub owner: Option<String>,
    pub span: Place,
    /// "present", or else where it would go: "fn", "impl" or "mod".
    pub attribute: &'static str,
    pub loops: Vec<Loop>,
    pub regions: Vec<Region>,
    /// Only parallel loops call it.
    pub nested: bool,
    /// `None` without a profile, and for a function that has no region yet.
    pub run: Option<Run>,
    /// Where the attribute would go.
    #[serde(skip)]
    pub item: Place,
    #[serde(skip)]
    pub exporters: Vec<Location>,
    /// Its parallel loops are all in callees that gain by themselves.
    #[serde(skip)]
    pub delegates: bool,
}

/// What a profile has for all the regions of a function.
#[derive(Default, Serialize)]
pub struct Run {
    pub calls: u64,
    pub nanoseconds: u64,
    pub most_pes: usize,
    pub original: Vec<OriginalCalls>,
}

#[derive(Serialize)]
pub struct OriginalCalls {
    pub calls: u64,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Loop {
    pub span: Place,
    pub verdict: Verdict,
    pub notes: Vec<String>,
    pub obstacle: Option<Obstacle>,
    pub other_obstacles: Vec<Obstacle>,
    /// It is over time, or around parallel loops.
    pub expected: bool,
    /// The function whose loops it stands for, if it is a call.
    #[serde(skip)]
    pub callee: Option<String>,
}

/// The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Parallel,
    Task,
    Inside,
    Around,
    Sequential,
}

#[derive(Serialize)]
pub struct Obstacle {
    pub reason: String,
    pub labels: Vec<Label>,
    pub dependence: Option<Dependence>,
    pub advice: Option<String>,
    #[serde(skip)]
    pub needs_only_attribute: bool,
}

#[derive(PartialEq, Serialize)]
pub struct Label {
    pub span: Place,
    pub text: String,
}

#[derive(Serialize)]
pub struct Dependence {
    pub kind: &'static str,
    pub distances: Vec<Distance>,
}

#[derive(Serialize)]
pub struct Distance {
    pub counter: String,
    pub distance: String,
}

#[derive(Serialize)]
pub struct Region {
    pub span: Place,
    pub small: bool,
    pub needs_large_arrays: bool,
    pub unseen_types: Vec<String>,
    pub dominant_values: Vec<DominantValue>,
    pub ownership: Vec<String>,
    pub transformations: Vec<Transformation>,
    pub declined: Vec<Transformation>,
    pub graphs: Vec<Graph>,
    pub guards: Vec<Guard>,
    pub synchronisations: Vec<Synchronisation>,
    pub transfers: Vec<Transfer>,
}

#[derive(Serialize)]
pub struct DominantValue {
    pub arrays: Vec<String>,
    pub value: String,
}

#[derive(Serialize)]
pub struct Transfer {
    pub span: Place,
    pub kind: &'static str,
    pub array: String,
    pub elements: String,
    pub exact: bool,
    pub loops: Vec<String>,
}

#[derive(Serialize)]
pub struct Transformation {
    pub span: Place,
    pub kind: &'static str,
    pub effect: String,
}

#[derive(Serialize)]
pub struct Graph {
    pub tasks: Vec<Task>,
}

#[derive(Serialize)]
pub struct Task {
    pub span: Place,
    pub writes: Vec<String>,
    pub after: Vec<usize>,
    pub beside: Vec<usize>,
}

#[derive(Serialize)]
pub struct Guard {
    pub hazard: String,
    pub conditions: Vec<String>,
}

#[derive(Serialize)]
pub struct Synchronisation {
    pub kind: &'static str,
    pub cause: String,
    pub labels: Vec<Label>,
}

impl File {
    pub fn new(path: String, functions: Result<Vec<Function>, Problem>) -> Self {
        match functions {
            Ok(functions) => Self { path, error: None, functions },
            Err(problem) => Self { path, error: Some(problem), functions: Vec::new() },
        }
    }
}

impl Function {
    pub fn title(&self) -> String {
        self.owner.as_ref().map_or(self.name.clone(), |owner| format!("{owner}::{}", self.name))
    }

    pub fn has_attribute(&self) -> bool {
        self.attribute == "present"
    }

    pub fn parallel_loops(&self) -> usize {
        self.loops.iter().filter(|inner| inner.verdict <= Verdict::Task).count()
    }

    /// Whether the attribute could make it faster.
    pub fn gains(&self) -> bool {
        !self.nested
            && !self.delegates
            && self.parallel_loops() > 0
            && self.regions.iter().any(|region| !region.small)
    }

    /// Whether `apply` would add one for its sake.
    pub fn lacks_attribute(&self) -> bool {
        if self.has_attribute() { !self.exporters.is_empty() } else { self.gains() }
    }
}

impl Loop {
    pub fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.obstacle.iter().chain(&self.other_obstacles)
    }
}

/// Those that have loops, in the order of the source.
pub fn of(functions: Vec<report::Function>, source: &Source) -> Vec<Function> {
    let functions = functions.into_iter().filter_map(|function| source.function(function));
    let mut functions: Vec<_> = functions.filter(|function| !function.loops.is_empty()).collect();
    functions.sort_by_key(|function| function.span.bytes);
    functions
}

impl Source {
    fn function(&self, function: report::Function) -> Option<Function> {
        let span = self.place(function.span)?;
        let mut loops: Vec<_> =
            function.loops.into_iter().filter_map(|inner| self.any_loop(inner)).collect();
        // A function that is inlined twice has two verdicts on each loop.
        loops.sort_by_key(|inner| (inner.span.bytes, inner.verdict));
        loops.dedup_by_key(|inner| inner.span.bytes);
        let attribute = match function.attribute {
            Attribute::Present => "present",
            Attribute::OnFunction => "fn",
            Attribute::OnImpl => "impl",
            Attribute::OnModule => "mod",
        };
        let regions =
            function.regions.into_iter().map(|region| self.region(region, &span)).collect();
        let report::Function { name, owner, item, exporters, .. } = function;
        Some(Function {
            name,
            owner,
            span,
            attribute,
            loops,
            regions,
            nested: false,
            delegates: false,
            run: None,
            item: self.place(item)?,
            exporters,
        })
    }

    fn any_loop(
        &self,
        report::Loop { span, verdict, is_expected, callee }: report::Loop,
    ) -> Option<Loop> {
        let (verdict, notes, mut refusal) = match verdict {
            report::Verdict::Parallel(notes) => (Verdict::Parallel, notes, None),
            report::Verdict::Task(refusal) => (Verdict::Task, Vec::new(), Some(refusal)),
            report::Verdict::Inside => (Verdict::Inside, Vec::new(), None),
            report::Verdict::Around(refusal) => (Verdict::Around, Vec::new(), Some(refusal)),
            report::Verdict::Sequential(refusal) => {
                (Verdict::Sequential, Vec::new(), Some(refusal))
            }
        };
        let others = refusal.iter_mut().flat_map(|own| std::mem::take(&mut own.others));
        let other_obstacles = others.map(|own| self.obstacle(own)).collect();
        Some(Loop {
            span: self.place(span)?,
            verdict,
            notes,
            other_obstacles,
            expected: is_expected,
            callee,
            obstacle: refusal.map(|refusal| self.obstacle(refusal)),
        })
    }

    fn obstacle(&self, Refusal { reason, labels, dependence, advice, .. }: Refusal) -> Obstacle {
        let dependence = dependence.map(|dependence| Dependence {
            kind: dependence.kind,
            distances: dependence
                .distances
                .into_iter()
                .map(|(counter, distance)| Distance { counter, distance })
                .collect(),
        });
        let needs_only_attribute = advice.as_ref().is_some_and(|own| own.is_of_attribute());
        let advice = advice.map(|own| own.to_string());
        Obstacle { reason, labels: self.labels(labels), dependence, advice, needs_only_attribute }
    }

    fn region(
        &self,
        report::Region {
            span,
            is_small,
            needs_large_arrays,
            unseen_types,
            dominant_values,
            ownership,
            transformations,
            declined,
            graphs,
            guards,
            synchronisations,
            transfers,
        }: report::Region,
        function: &Place,
    ) -> Region {
        let guard = |report::Guard { hazard, conditions }| Guard { hazard, conditions };
        let meeting = |report::Synchronisation { kind, cause, labels }| Synchronisation {
            kind,
            cause,
            labels: self.labels(labels),
        };
        let place = |span| self.place(span).unwrap_or_else(|| function.clone());
        let transformation = |report::Transformation { span, kind, effect }| Transformation {
            span: place(span),
            kind,
            effect,
        };
        let value = |report::DominantValue { arrays, value }| DominantValue { arrays, value };
        let transfer = |report::Transfer { span, kind, array, elements, is_exact, loops }| {
            Transfer { span: place(span), kind, array, elements, exact: is_exact, loops }
        };
        let task = |report::Task { span, writes, after, beside }| Task {
            span: place(span),
            writes,
            after,
            beside,
        };
        let graph =
            |report::Graph { tasks }| Graph { tasks: tasks.into_iter().map(task).collect() };
        Region {
            span: place(span),
            small: is_small,
            needs_large_arrays,
            unseen_types,
            dominant_values: dominant_values.into_iter().map(value).collect(),
            transfers: transfers.into_iter().map(transfer).collect(),
            ownership,
            transformations: transformations.into_iter().map(transformation).collect(),
            declined: declined.into_iter().map(transformation).collect(),
            graphs: graphs.into_iter().map(graph).collect(),
            guards: guards.into_iter().map(guard).collect(),
            synchronisations: synchronisations.into_iter().map(meeting).collect(),
        }
    }

    fn labels(&self, labels: Vec<(Span, String)>) -> Vec<Label> {
        labels
            .into_iter()
            .filter_map(|(span, text)| Some(Label { span: self.place(span)?, text }))
            .collect()
    }
}
