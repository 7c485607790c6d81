//! The attribute under the settings of other people's builds.

#![cfg(all(feature = "macros", not(loom)))]

use std::fs;
use std::path::Path;
use std::process::Command;

/// It can overflow, and has checked subscripts, a local function and an assertion.
const KERNEL: &str = "
    pub fn total(a: &mut [u32], order: &[usize]) -> u32 {
        fn step(x: usize) -> u32 { debug_assert!(x < 100, \"too large\"); x.min(1) as u32 }
        let mut total = 0;
        for i in 0..a.len() { a[i] -= step(order[order[i]]); total += a[i]; }
        total
    }";

/// Builds a workspace, whose members are each a name, the rest of a manifest and a source. Runs the
/// first member, and returns all that cargo and it wrote to standard error. `CENJU` is this crate.
/// In a source, a line `//// FILE` begins another file.
fn run(name: &str, settings: &str, members: &[(&str, &str, &str)]) -> String {
    let (root, temporary) = (env!("CARGO_MANIFEST_DIR"), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let folder = temporary.join("builds").join(name);
    for (place, (name, manifest, source)) in members.iter().enumerate() {
        let (member, root_file) =
            (folder.join(name), if place == 0 { "main.rs" } else { "lib.rs" });
        for part in format!("{root_file}\n{source}").split("//// ") {
            let (file, text) = part.split_once('\n').unwrap();
            let file = member.join("src").join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            if fs::read_to_string(&file).ok().as_deref() != Some(text) {
                fs::write(file, text).unwrap();
            }
        }
        let manifest = manifest.replace("CENJU", &format!("{root:?}"));
        fs::write(member.join("Cargo.toml"), format!("package.name = {name:?}\n{manifest}"))
            .unwrap();
    }
    let names = Vec::from_iter(members.iter().map(|member| member.0));
    let workspace = format!("workspace = {{ members = {names:?}, resolver = '3' }}\n{settings}");
    fs::write(folder.join("Cargo.toml"), workspace).unwrap();
    fs::copy(Path::new(root).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let output = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--offline", "--color=never", "--package", names[0]])
        .current_dir(&folder)
        .env("CARGO_TARGET_DIR", temporary.join("builds/target"))
        .envs([("CENJU_PES", "3"), ("CENJU_GRAIN", "0"), ("CENJU_TRACE", "1")])
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    stderr
}

#[test]
#[ignore = "it builds cenju again, so `.ci/run` runs it"]
fn any_name_any_edition_and_a_librarys_own_overflow_checks() {
    let users = ["renamed", "indirect", "oldest", "older", "unchecked"];
    let dependencies =
        users.map(|name| format!("dependencies.{name}.path = '../{name}'\n")).concat();
    let main = "fn main() {
        for total in [renamed::total, indirect::total, oldest::total, older::total] {
            assert_eq!(total(&mut [3; 50], &[1; 50]), 100);
        }
        assert_eq!(unchecked::total(&mut [u32::MAX; 50], &[0; 50]), u32::MAX - 49);
    }";
    let manifest = |edition, rest| format!("package.edition = '{edition}'\ndependencies.{rest}");
    let source =
        |attribute| format!("#![forbid(warnings, unsafe_code)] #[{attribute}] #[inline] {KERNEL}");
    let (direct, usual) = ("cenju.path = CENJU", source("cenju::parallel(require)"));
    let members: [(_, &str, &str); 7] = [
        ("user", &format!("package.edition = '2024'\n{dependencies}"), main),
        (
            "renamed",
            &manifest(2024, "par = { package = 'cenju', path = CENJU }"),
            &source("par::parallel"),
        ),
        ("facade", &manifest(2024, direct), "pub use cenju as inner;"),
        (
            "indirect",
            &manifest(2021, "facade.path = '../facade'"),
            &source("facade::inner::parallel(crate = facade::inner)"),
        ),
        ("oldest", &manifest(2015, direct), &usual),
        ("older", &manifest(2018, direct), &usual),
        ("unchecked", &manifest(2021, direct), &usual),
    ];
    let trace = run("names", "profile.dev.package.unchecked.overflow-checks = false", &members);
    assert_eq!(trace, "cenju: total: 3 PEs\n".repeat(users.len()));
}

#[test]
#[ignore = "it builds cenju again, so `.ci/run` runs it"]
fn warnings_are_shown_and_break_no_build() {
    let manifest = "package.edition = '2024'\ndependencies.cenju.path = CENJU";
    let many = |call: &regex_lite::Captures<'_>| format!("{};", &call[1]).repeat(2001);
    let call = regex_lite::Regex::new(r"many!\((.*)\);").unwrap();
    let source = call.replace_all(include_str!("builds/warnings.rs"), many);
    let shown = run("warnings", "", &[("warned", manifest, &source)]);
    assert_eq!(shown, include_str!("builds/warnings.stderr"));
}

#[test]
#[ignore = "it builds cenju again, so `.ci/run` runs it"]
fn a_panic_that_aborts_is_the_earliest() {
    let manifest = "package.edition = '2024'\ndependencies.cenju.path = CENJU";
    let source = "#[cenju::parallel(distributed)]
        fn relax(a: &mut [usize], b: &mut [usize]) {
            for _ in 0..3 {
                for i in 1..a.len() { b[i] = [0, 1][a[i]] * a[i - 1]; }
                for i in 1..a.len() { a[i] = b[i]; }
            }
        }
        #[cenju::parallel]
        fn allocate(sizes: &mut [usize]) {
            for size in sizes.iter_mut() { assert!(*size > 0); let row = vec![1_u8; *size]; *size = row.len(); }
        }
        fn main() {
            if let Some(first) = std::env::args().nth(2) {
                let mut sizes = [usize::MAX / 4; 30];
                (sizes[0], sizes[1]) = (1 << 25, first.parse().unwrap());
                return allocate(&mut sizes);
            }
            if std::env::args().len() > 1 {
                let mut a = [1; 30];
                (a[18], a[25]) = (7, 8);
                return relax(&mut a, &mut [1; 30]);
            }
            for _ in 0..30 {
                std::process::Command::new(std::env::current_exe().unwrap()).arg(\"child\").status().unwrap();
            }
            for first in [\"0\", \"1\"] {
                std::process::Command::new(std::env::current_exe().unwrap()).args([\"child\", first]).status().unwrap();
            }
        }";
    let shown = run("aborts", "profile.dev.panic = 'abort'", &[("aborting", manifest, source)]);
    let counts = ["relax: 3 PEs", "the index is 7", "the index is 8"]
        .map(|text| shown.matches(text).count());
    assert_eq!(counts, [30, 30, 0], "{shown}");
    let counts = ["allocate: 3 PEs", "assertion failed", "memory allocation of"]
        .map(|text| shown.matches(text).count());
    assert_eq!(counts, [2, 1, 1], "{shown}");
}

/// How each function of `source` has run, and the rest of the output.
fn outcomes(name: &str, edition: u32, source: &str, library: &str) -> Vec<String> {
    let edition = format!("package.edition = '{edition}'");
    let manifest = format!(
        "{edition}\nfeatures.absent = []\ndependencies.cenju.path = CENJU\ndependencies.physics.path = '../physics'"
    );
    let shown = run(name, "", &[(name, &manifest, source), ("physics", &edition, library)]);
    let outcome = |line: &str| {
        let line = line.trim_start_matches("cenju: ");
        line.split_once(": sequential")
            .map_or(line.to_owned(), |(name, _)| format!("{name}: sequential"))
    };
    let mut lines = Vec::from_iter(shown.lines().map(outcome));
    lines.dedup();
    lines
}

#[test]
#[ignore = "it builds cenju again, so `.ci/run` runs it"]
fn helpers_are_found_as_rustc_finds_them() {
    let source = include_str!("builds/modules.in");
    let library = "pub fn drag(x: f64) -> f64 { x.exp() }";
    let expected = [
        "by_path: 3 PEs",
        "included: 3 PEs",
        "exported: 3 PEs",
        "configured: sequential",
        "noisy",
        "dependency: 3 PEs",
    ];
    assert_eq!(outcomes("modules", 2024, source, library), expected);
    // Each edit is to a file that has no attribute.
    let edited = outcomes(
        "modules",
        2024,
        &source.replace("x.sin()", "{ eprintln!(\"sine\"); x }"),
        library,
    );
    assert_eq!(edited, [&["by_path: sequential", "sine"], &expected[1..]].concat());
    let edited =
        outcomes("modules", 2024, source, &library.replace("x.exp()", "eprintln!(\"drag\"); x"));
    assert_eq!(edited, [&expected[..5], &["dependency: sequential", "drag"]].concat());
}

#[test]
#[ignore = "it builds cenju again, so `.ci/run` runs it"]
fn the_oldest_edition_imports_from_the_root() {
    let source = "extern crate cenju; mod log; mod solver;
        fn main() { solver::run(&mut [1.0; 30]) }
        //// log.rs
        pub fn noted(x: f64) -> f64 { eprintln!(\"noted\"); x }
        //// solver.rs
        use std::f64::consts::*; use log::noted;
        #[cenju::parallel(quiet)]
        pub fn run(a: &mut [f64]) { for x in a.iter_mut() { *x = noted(*x * PI); } }";
    assert_eq!(outcomes("imports", 2015, source, ""), ["run: sequential", "noted"]);
}
