//! What the compiler makes of the kernels in this repository. `UPDATE_EXPECT=1` rewrites the snapshots.

use std::fmt::Write;
use std::mem::{Discriminant, discriminant};
use std::path::{Path, PathBuf};

use cenju_compiler::report::{Function, Region, Transformation, Verdict};
use cenju_compiler::{Detail, Host};
use expect_test::expect_file;
use proc_macro2::{TokenStream, TokenTree};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The name and the text of each Rust file in a folder.
fn sources(folder: &str) -> impl Iterator<Item = (String, String)> {
    let entries = walkdir::WalkDir::new(root().join(folder)).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|own| own == "rs")).map(|path| {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        (name, std::fs::read_to_string(path).unwrap())
    })
}

/// A line for each region.
fn schedules(folder: &str) -> String {
    let mut lines = String::new();
    for (file, text) in sources(folder) {
        // So that each function is tried with its neighbours in sight too.
        let text = format!("mod kernels {{ {text} }}");
        let host = Host::of_file("kernels.rs".as_ref(), &text);
        let [brief, whole] = [Detail::Verdicts, Detail::Plans].map(|detail| {
            cenju_compiler::explain(syn::parse_file(&text).unwrap(), host.clone(), detail).unwrap()
        });
        for (brief, function) in brief.iter().zip(&whole) {
            assert_eq!(
                verdicts(brief),
                verdicts(function),
                "a brief report on {file}::{} differs",
                function.name
            );
            for region in &function.regions {
                writeln!(lines, "{file}::{}: {}", function.name, summary(region)).unwrap();
            }
        }
    }
    lines
}

fn verdicts(function: &Function) -> Vec<Discriminant<Verdict>> {
    function.loops.iter().map(|own| discriminant(&own.verdict)).collect()
}

fn summary(Region { transformations, synchronisations, transfers, graphs, .. }: &Region) -> String {
    let on_loop = |Transformation { kind, effect, .. }: &Transformation| {
        format!("{kind} {}", effect.split('`').nth(1).unwrap_or_default())
    };
    let parts = (transformations.iter().map(on_loop))
        .chain(graphs.iter().map(|graph| format!("{} tasks", graph.tasks.len())))
        .chain(synchronisations.iter().map(|own| own.kind.to_owned()))
        .chain(transfers.iter().map(|own| format!("{} {}", own.kind, own.array)));
    Vec::from_iter(parts).join(", ")
}

#[test]
fn the_benchmarks_keep_their_schedules() {
    expect_file!["benches.txt"].assert_eq(&schedules("benches"));
}

#[test]
fn the_tests_and_the_examples_keep_their_schedules() {
    expect_file!["tests.txt"].assert_eq(&(schedules("tests/parallel") + &schedules("examples")));
}

/// A pair of brackets counts as two, and so does `::`.
fn count(tokens: TokenStream) -> usize {
    let own = |tree| match tree {
        TokenTree::Group(group) => 2 + count(group.stream()),
        _ => 1,
    };
    tokens.into_iter().map(own).sum()
}

fn generated_tokens(source: &str) -> usize {
    let (tokens, attributes) = cenju_compiler::expand(
        syn::parse_file(source).unwrap(),
        Host::of_file("kernels.rs".as_ref(), source),
    )
    .unwrap();
    assert!(attributes > 0);
    count(tokens)
}

/// Build time follows the number of tokens. Lower the budget when there are fewer.
#[test]
fn polybench_is_within_its_budget() {
    const BUDGET: usize = 150_000;
    let kernels = sources("benches/polybench/kernels").filter(|(name, _)| name != "mod");
    let tokens: usize = kernels
        .map(|(_, text)| generated_tokens(&text.replace("#[kernel]", "#[cenju::parallel]")))
        .sum();
    assert!(tokens <= BUDGET, "{tokens} tokens");
}

#[test]
fn the_code_grows_in_step_with_the_number_of_nests() {
    let nest = "for i in 1..n { for j in 0..n { a[i * n + j] += b[(i - 1) * n + j]; } } std::mem::swap(a, b);";
    let [few, many] = [20, 200].map(|nests| {
        let body = nest.repeat(nests);
        generated_tokens(&format!(
            "#[cenju::parallel] fn f(n: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) {{ {body} }}"
        ))
    });
    assert!(many <= 11 * few, "{few} and {many} tokens");
}
