//! Messages in the style of rustc's diagnostics.

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};

use crate::source::{Place, Problem, Source};

pub fn problem(problem: &Problem, source: Option<&Source>) -> String {
    let snippet = source
        .zip(problem.span.as_ref())
        .map(|(source, place)| snippet(source, [primary(place, "")]));
    Renderer::styled().render(&[Level::ERROR.primary_title(&problem.message).elements(snippet)])
}

pub fn snippet<'a>(
    source: &'a Source,
    annotations: impl IntoIterator<Item = Annotation<'a>>,
) -> Snippet<'a, Annotation<'a>> {
    Snippet::source(&source.text).path(&source.path).annotations(annotations)
}

pub fn primary<'a>(place: &Place, label: impl Into<String>) -> Annotation<'a> {
    AnnotationKind::Primary
        .span(place.range())
        .label(Some(label.into()).filter(|label| !label.is_empty()))
}

pub fn context<'a>(place: &Place, label: impl Into<String>) -> Annotation<'a> {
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

/// As in "`a`, `b` and `c`".
pub fn listed(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut names = Vec::from_iter(names.into_iter().map(|name| format!("`{name}`")));
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}
