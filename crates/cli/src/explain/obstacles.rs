//! What keeps a loop sequential, and which of that the user can act on.

use annotate_snippets::{Group, Level};

use crate::findings::{Function, Label, Loop, Obstacle, Verdict};
use crate::render::{context, primary, snippet};
use crate::source::Source;

/// Whether a change could get the loop divided. A loop that is expected to be sequential is no reason
/// to change the code, but it may be one to add an option.
fn is_actionable(inner: &Loop) -> bool {
    match inner.verdict {
        Verdict::Sequential | Verdict::Around if inner.expected => {
            inner.obstacles().all(|own| own.needs_only_attribute)
        }
        Verdict::Sequential => inner.obstacles().all(|own| own.advice.is_some()),
        _ => false,
    }
}

/// All the obstacles of those loops. One that stops a whole nest is given for its outermost loop.
pub fn actionable(function: &Function) -> Vec<(&Loop, &Obstacle)> {
    let mut found: Vec<(&Loop, &Obstacle)> = Vec::new();
    for inner in function.loops.iter().filter(|inner| !function.nested && is_actionable(inner)) {
        for obstacle in inner.obstacles() {
            let is_same = |known: &Obstacle| match obstacle.labels.is_empty() {
                true => known.reason == obstacle.reason,
                false => known.labels == obstacle.labels && known.advice == obstacle.advice,
            };
            if !found.iter().any(|(_, known)| is_same(known)) {
                found.push((inner, obstacle));
            }
        }
    }
    found
}

pub fn group<'a>(inner: &'a Loop, obstacle: &'a Obstacle, source: &'a Source) -> Group<'a> {
    let dependence = obstacle.dependence.iter().map(|dependence| {
        let distances =
            dependence.distances.iter().map(|each| format!("{}: {}", each.counter, each.distance));
        let distances = Vec::from_iter(distances).join(", ");
        Level::NOTE.message(format!("{} dependence, distance ({distances})", dependence.kind))
    });
    let labels = obstacle.labels.iter().filter(|label| label.span != inner.span);
    let labels = labels.map(|Label { span, text }| context(span, text.as_str()));
    let is_task = inner.verdict == Verdict::Task;
    let is_fault = !is_task && (!inner.expected || is_actionable(inner));
    (if is_fault { Level::WARNING } else { Level::NOTE })
        .with_name(if is_task { "not divided" } else { "sequential" })
        .primary_title(&obstacle.reason)
        .element(snippet(source, [primary(&inner.span, "")].into_iter().chain(labels)))
        .elements(dependence)
        .elements(obstacle.advice.iter().filter(|_| is_fault).map(|own| Level::HELP.message(own)))
}
