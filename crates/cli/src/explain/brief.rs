//! One line for a function, and one for all of them.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::findings::{File, Function, Loop, Run, Verdict};
use crate::render::{counted, listed};

pub fn line(file: &File, function: &Function) -> String {
    let mut line = format!(
        "{}:{}: `{}` {}",
        file.path,
        function.span.line,
        function.title(),
        verdict(function)
    );
    line.extend(function.run.as_ref().map(run));
    line
}

fn verdict(function: &Function) -> String {
    if function.nested && !function.has_attribute() {
        return "is called only by parallel loops, and needs nothing".to_owned();
    }
    if function.delegates {
        let parallel = function.loops.iter().filter(|own| own.verdict <= Verdict::Task);
        let callees = BTreeSet::from_iter(parallel.flat_map(|own| &own.callee));
        return format!("needs no attribute, since its parallel loops are in {}", listed(callees));
    }
    if function.parallel_loops() == 0 {
        let is_fault = |inner: &&Loop| !inner.expected;
        let Some(inner) = function.loops.iter().find(is_fault) else {
            return "repeats a step, as a loop over time does".to_owned();
        };
        let reasons = Vec::from_iter(inner.obstacles().map(|own| &*own.reason));
        return format!("is sequential: {}", reasons.join("; "));
    }
    let verb = if function.has_attribute() { "has" } else { "would have" };
    let mut text = format!("{verb} {}", counted(function.parallel_loops(), "parallel loop"));
    let unseen = BTreeSet::from_iter(function.regions.iter().flat_map(|own| &own.unseen_types));
    if function.nested {
        text += ", but is called only by other parallel loops";
    } else if !function.gains() {
        text += ", with too little work to gain";
    } else if function.regions.iter().all(|own| own.needs_large_arrays) {
        text += ", if its arrays outgrow the caches";
    } else if !unseen.is_empty() {
        let (types, are) = if unseen.len() == 1 { ("type", "is") } else { ("types", "are") };
        text += &format!(
            ", if the {types} of {}, which cannot be seen here, {are} suitable",
            listed(unseen)
        );
    }
    for exporter in &function.exporters {
        let file = exporter.file.file_name().unwrap_or_default().display();
        text += &format!("; the `impl` at {file}:{} needs the attribute too", exporter.line);
    }
    text
}

fn run(Run { calls, nanoseconds, most_pes, original }: &Run) -> String {
    if *calls == 0 {
        return "; it did not run, or only as part of a caller's region".to_owned();
    }
    let (time, calls) = (Duration::from_nanos(*nanoseconds), counted(*calls as usize, "call"));
    let threads =
        if *most_pes == 1 { "1 thread".to_owned() } else { format!("up to {most_pes} threads") };
    let original =
        original.iter().map(|own| format!("; {} ran as written ({})", own.calls, own.reason));
    format!("; {time:.2?} in {calls}, on {threads}{}", String::from_iter(original))
}

pub fn summary(files: &[&File]) -> String {
    // A loop is counted once, though each function that inlines it has a verdict on it.
    let count = |test: fn(&Loop) -> bool, counts_nested: bool| {
        let in_file = |file: &&File| {
            let loops = file.functions.iter().flat_map(|function| {
                function
                    .loops
                    .iter()
                    .filter(|own| own.callee.is_none())
                    .filter(move |own| if function.nested { counts_nested } else { test(own) })
            });
            BTreeSet::from_iter(loops.map(|inner| &inner.span)).len()
        };
        files.iter().map(in_file).sum::<usize>()
    };
    let parallel = count(|inner| inner.verdict <= Verdict::Task, false);
    let covered = count(|inner| inner.verdict <= Verdict::Inside, true);
    let faultless = count(|inner| inner.verdict <= Verdict::Inside || inner.expected, true);
    let all = count(|_| true, true);
    format!(
        "{} in {}: {parallel} parallel, {} inside those, {} over time or around those, {} sequential",
        counted(all, "loop"),
        counted(files.iter().filter(|file| file.error.is_none()).count(), "file"),
        covered - parallel,
        faultless - covered,
        all - faultless
    )
}
