//! Findings in the style of rustc's diagnostics.

use std::collections::BTreeSet;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use crate::findings::{Findings, Function, Label, Loop, Obstacle, Region, Task, Transfer, Verdict};
use crate::source::{Place, Problem, Source};

pub fn problem(problem: &Problem, source: Option<&Source>) -> String {
    let snippet = source
        .zip(problem.span.as_ref())
        .map(|(source, place)| snippet(source, [primary(place, "")]));
    Renderer::styled().render(&[Level::ERROR.primary_title(&problem.message).elements(snippet)])
}

pub fn function(function: &Function, source: &Source) -> String {
    let obstacles = function
        .loops
        .iter()
        .filter_map(|inner| Some(obstacle(inner, inner.obstacle.as_ref()?, source)));
    let regions = function.regions.iter().map(|own| region(own, source));
    let groups = [overview(function, source)].into_iter().chain(obstacles).chain(regions);
    groups.map(|group| Renderer::styled().render(&[group])).collect::<Vec<_>>().join("\n\n")
}

pub fn summary(findings: &Findings) -> String {
    // A loop is counted once, though each function that inlines it has a verdict on it.
    let count = |test: fn(Verdict) -> bool| {
        let in_file = |functions: &[Function]| {
            let loops = functions.iter().flat_map(|function| &function.loops);
            loops
                .filter(|inner| test(inner.verdict))
                .map(|inner| &inner.span)
                .collect::<BTreeSet<_>>()
                .len()
        };
        findings.files.iter().map(|file| in_file(&file.functions)).sum::<usize>()
    };
    let (all, parallel, covered) = (
        count(|_| true),
        count(|verdict| verdict <= Verdict::Task),
        count(|verdict| verdict <= Verdict::Inside),
    );
    let files = findings.files.iter().filter(|file| file.error.is_none()).count();
    format!(
        "{} in {}: {parallel} parallel, {} inside those, {} sequential",
        counted(all, "loop"),
        counted(files, "file"),
        covered - parallel,
        all - covered
    )
}

fn overview<'a>(function: &'a Function, source: &'a Source) -> Group<'a> {
    let parallel = function.loops.iter().filter(|inner| inner.verdict <= Verdict::Task).count();
    let labels = function.loops.iter().map(|Loop { span, verdict, notes, .. }| match verdict {
        Verdict::Parallel => primary(
            span,
            ["parallel"]
                .into_iter()
                .chain(notes.iter().map(String::as_str))
                .collect::<Vec<_>>()
                .join("; "),
        ),
        Verdict::Task => primary(span, "parallel as a task: it runs side by side with other loops"),
        Verdict::Inside => context(span, "inside a parallel loop"),
        Verdict::Around => context(span, "sequential; the PEs stay inside it"),
        Verdict::Sequential => context(span, "sequential"),
    });
    let place = match function.attribute {
        _ if parallel == 0 => None,
        "fn" => Some("the function"),
        "impl" => Some("the function's `impl`"),
        "mod" => Some("an inline `mod` that holds the function and those that it calls"),
        _ => None,
    };
    let title = format!(
        "`{}` {} {}",
        function.name,
        if place.is_some() { "would have" } else { "has" },
        counted(parallel, "parallel loop")
    );
    (Level::NOTE.with_name("function").primary_title(title))
        .element(snippet(source, [primary(&function.span, "")].into_iter().chain(labels)))
        .elements(
            place.map(|place| Level::HELP.message(format!("put `#[cenju::parallel]` on {place}"))),
        )
}

fn obstacle<'a>(inner: &'a Loop, obstacle: &'a Obstacle, source: &'a Source) -> Group<'a> {
    let dependence = obstacle.dependence.iter().map(|dependence| {
        let distances: Vec<_> = dependence
            .distances
            .iter()
            .map(|each| format!("{}: {}", each.counter, each.distance))
            .collect();
        Level::NOTE.message(format!(
            "{} dependence, distance ({})",
            dependence.kind,
            distances.join(", ")
        ))
    });
    // Around parallel loops, a sequential one is just what is expected.
    let is_expected = inner.verdict == Verdict::Around;
    let labels = obstacle
        .labels
        .iter()
        .filter(|label| label.span != inner.span)
        .map(|Label { span, text }| context(span, text.as_str()));
    let is_task = inner.verdict == Verdict::Task;
    (if is_expected || is_task { Level::NOTE } else { Level::WARNING })
        .with_name(if is_task { "not divided" } else { "sequential" })
        .primary_title(&obstacle.reason)
        .element(snippet(source, [primary(&inner.span, "")].into_iter().chain(labels)))
        .elements(dependence)
        .elements(
            obstacle
                .advice
                .iter()
                .filter(|_| !is_expected)
                .map(|advice| Level::HELP.message(advice)),
        )
}

fn region<'a>(region: &'a Region, source: &'a Source) -> Group<'a> {
    let Region {
        span,
        dominant_values,
        ownership,
        transformations,
        declined,
        graphs,
        guards,
        synchronisations,
        transfers,
    } = region;
    let first_line = source.text[span.range()].lines().next().unwrap_or_default().trim_end();
    let start = AnnotationKind::Primary.span(span.bytes.0..span.bytes.0 + first_line.len());
    let numbered = || synchronisations.iter().zip(1..);
    let labels = numbered().flat_map(|(meeting, number)| {
        meeting.labels.iter().map(move |Label { span, text }| {
            context(span, format!("{} {number}: {text}", meeting.kind))
        })
    });
    let note = |name: String, text: String| Level::NOTE.with_name(name).message(text);
    let guards = guards.iter().map(|guard| {
        let conditions: String =
            guard.conditions.iter().map(|condition| format!("\nunless {condition}")).collect();
        note("guard".to_owned(), format!("{}{conditions}", guard.hazard))
    });
    let lines = if span.line == span.end_line {
        format!("line {}", span.line)
    } else {
        format!("lines {} to {}", span.line, span.end_line)
    };
    let inside = transfers.iter().filter(|own| !matches!(own.kind, "scatter" | "gather")).count();
    let moves = (!transfers.is_empty()).then(|| format!("{} and ", counted(inside, "transfer")));
    let title = format!(
        "{lines}, with {}{} between entry and exit",
        moves.unwrap_or_default(),
        counted(synchronisations.len(), "synchronisation")
    );
    let values =
        dominant_values.iter().map(|own| format!("`{}` {}", own.arrays.join("` and `"), own.value));
    let values = Some(Vec::from_iter(values).join("; ")).filter(|values| !values.is_empty());
    (Level::NOTE.with_name("region").primary_title(title))
        .element(snippet(source, [start].into_iter().chain(labels)))
        .elements(values.map(|values| note("dominant values".to_owned(), values)))
        .elements(ownership.iter().map(|text| note("ownership".to_owned(), text.clone())))
        .elements(transformations.iter().map(|done| {
            note(done.kind.to_owned(), format!("on line {}, {}", done.span.line, done.effect))
        }))
        .elements(declined.iter().map(|tried| {
            note(
                format!("no {}", tried.kind),
                format!("on line {}, {}", tried.span.line, tried.effect),
            )
        }))
        .elements(graphs.iter().map(|graph| {
            let tasks = graph.tasks.iter().enumerate().map(|(index, own)| task(index, own));
            note("side by side".to_owned(), Vec::from_iter(tasks).join("\n"))
        }))
        .elements(guards)
        .elements(transfers.iter().map(|own| note(own.kind.to_owned(), transfer(own))))
        .elements(numbered().map(|(meeting, number)| {
            note(format!("{} {number}", meeting.kind), meeting.cause.clone())
        }))
}

fn task(index: usize, Task { span, writes, after, beside }: &Task) -> String {
    let mut text = format!("task {}, on line {}", index + 1, span.line);
    if !writes.is_empty() {
        text += &format!(", writes `{}`", writes.join("` and `"));
    }
    for (relation, others) in [("after", after), ("beside", beside)] {
        let numbers = Vec::from_iter(others.iter().map(|other| (other + 1).to_string()));
        if !numbers.is_empty() {
            text += &format!(", {relation} {}", numbers.join(" and "));
        }
    }
    text
}

fn transfer(Transfer { span, kind, array, elements, exact, loops }: &Transfer) -> String {
    let when = match *kind {
        "scatter" => "on entry, on threads only".to_owned(),
        "gather" => "on exit, to each PE that has the arguments".to_owned(),
        _ if loops.is_empty() => format!("for line {}", span.line),
        _ => format!("for line {}, in each iteration of `{}`", span.line, loops.join("` and `")),
    };
    format!("{when}, {}{elements} elements of `{array}`", if *exact { "" } else { "about " })
}

fn snippet<'a>(
    source: &'a Source,
    annotations: impl IntoIterator<Item = Annotation<'a>>,
) -> Snippet<'a, Annotation<'a>> {
    Snippet::source(&source.text).path(&source.path).annotations(annotations)
}

fn primary<'a>(place: &Place, label: impl Into<String>) -> Annotation<'a> {
    AnnotationKind::Primary
        .span(place.range())
        .label(Some(label.into()).filter(|label| !label.is_empty()))
}

fn context<'a>(place: &Place, label: impl Into<String>) -> Annotation<'a> {
    AnnotationKind::Context
        .span(place.range())
        .label(Some(label.into()).filter(|label| !label.is_empty()))
}

pub fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}
