//! All that is known of a function: each loop's verdict and obstacles, and each region's plan.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer};

use super::obstacles;
use crate::findings::{Function, Label, Loop, Region, Task, Transfer, Verdict};
use crate::render::{context, counted, listed, primary, snippet};
use crate::source::Source;

pub fn function(function: &Function, source: &Source) -> String {
    let obstacles = function.loops.iter().flat_map(|inner| {
        inner
            .obstacles()
            .take(if inner.expected { 1 } else { usize::MAX })
            .map(move |own| obstacles::group(inner, own, source))
    });
    let regions = function.regions.iter().map(|own| region(own, source));
    let groups = [overview(function, source)].into_iter().chain(obstacles).chain(regions);
    groups.map(|group| Renderer::styled().render(&[group])).collect::<Vec<_>>().join("\n\n")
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
        "mod" => Some("the function's `mod`"),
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

fn region<'a>(region: &'a Region, source: &'a Source) -> Group<'a> {
    let Region {
        span,
        unseen_types,
        dominant_values,
        ownership,
        transformations,
        declined,
        graphs,
        guards,
        synchronisations,
        transfers,
        ..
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
        .elements((!unseen_types.is_empty()).then(|| {
            note(
                "unseen types".to_owned(),
                format!(
                    "the original code runs unless a guard finds the types of {} suitable",
                    listed(unseen_types)
                ),
            )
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
