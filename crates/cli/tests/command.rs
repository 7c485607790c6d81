//! The command, run as a user runs it. `UPDATE_EXPECT=1` rewrites the expected output.

use std::path::Path;
use std::process::Command;

use expect_test::{expect, expect_file};

const SOLVER: &str = include_str!("samples/solver.rs");

/// Runs the command in a folder with some files. Returns its exit code and both its outputs.
fn run(files: &[(&str, &[u8])], arguments: &[&str]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }
    let output = Command::new(env!("CARGO_BIN_EXE_cenju"))
        .args(arguments)
        .current_dir(&folder)
        .env("NO_COLOR", "1")
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().expect("it did not crash"), stdout, stderr)
}

fn output(source: &[u8], arguments: &[&str]) -> String {
    let (code, stdout, stderr) = run(&[("a.rs", source)], &[arguments, &["a.rs"]].concat());
    assert_eq!((code, &*stderr), (0, ""));
    stdout
}

fn error(source: &[u8]) -> String {
    let (code, _, stderr) = run(&[("a.rs", source)], &["explain", "a.rs"]);
    assert_eq!((code, &stderr), (1, &run(&[("a.rs", source)], &["emit", "a.rs"]).2));
    stderr
}

#[test]
fn explains() {
    expect_file!["samples/solver.txt"]
        .assert_eq(&output(SOLVER.as_bytes(), &["explain", "--verbose"]));
}

#[test]
fn explains_each_obstacle() {
    expect_file!["samples/obstacles.txt"]
        .assert_eq(&output(include_bytes!("samples/obstacles.rs"), &["explain"]));
}

#[test]
fn explains_to_editors() {
    let source = "fn f(n: usize, ä: &mut [f64], b: &mut [f64]) {\n for t in 2..n { ä[t] = ä[t - 2] + b[t]; for i in 0..n { b[i] = ä[t]; } }\n}";
    expect_file!["samples/editor.json"]
        .assert_eq(&output(source.as_bytes(), &["explain", "--json"]));
}

#[test]
fn reads_files_as_editors_save_them() {
    let windows = format!("\u{feff}{}", SOLVER.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &wide, SOLVER.replace('\n', "\r").as_bytes()] {
        assert_eq!(output(bytes, &["explain"]), output(SOLVER.as_bytes(), &["explain"]));
    }
}

#[test]
fn a_folder_is_searched_past_a_broken_file() {
    let good: &[u8] = b"fn f(a: &mut [u8]) { a.fill(0); }";
    let files = [
        ("src/a.rs", b"fn".as_slice()),
        ("src/b/c.rs", good),
        ("src/d.txt", good),
        ("target/CACHEDIR.TAG", b""),
        ("target/e.rs", good),
        (".git/f.rs", good),
    ];
    let (code, stdout, stderr) = run(&files, &["explain", "."]);
    assert_eq!(
        (code, stdout.lines().last()),
        (
            1,
            Some(
                "1 loop in 1 file: 1 parallel, 0 inside those, 0 over time or around those, 0 sequential"
            )
        )
    );
    assert!(stderr.contains("a.rs:1:3"), "{stderr}");
}

#[test]
fn bad_input_is_named() {
    let inputs: [&[u8]; 4] = [
        b"fn f() {\n    let = 3;\n}",
        b"fn f() {\n    (]\n}",
        b"fn f() {}\n// caf\xe9",
        b"#[cenju::parallel(fast)]\nfn f() {}",
    ];
    expect_file!["samples/errors.txt"].assert_eq(&inputs.map(error).concat());
    for deep in ["(".repeat(100_000) + &")".repeat(100_000), "-".repeat(100_000) + "1"] {
        assert!(
            error(format!("const X: i32 = {deep};").as_bytes()).contains("nested more than 10000")
        );
    }
    let (code, _, stderr) = run(&[("empty/a.txt", b"")], &["explain", "empty"]);
    expect!["1 error: cannot read `empty`: there is no `.rs` file in this folder"]
        .assert_eq(format!("{code} {stderr}").trim_end());
    assert!(
        run(&[], &["explain", "missing.rs"]).2.starts_with("error: cannot read `missing.rs`: ")
    );
}

#[test]
fn what_it_emits_compiles_and_runs() {
    let emitted = output(SOLVER.as_bytes(), &["emit"]);
    assert!(!emitted.contains("cenju::parallel"));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("emitted");
    std::fs::create_dir_all(folder.join("src")).unwrap();
    std::fs::write(folder.join("src/main.rs"), emitted).unwrap();
    std::fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let dependency = format!("cenju = {{ path = {root:?}, default-features = false }}");
    std::fs::write(folder.join("Cargo.toml"), format!("[package]\nname = \"emitted\"\nedition = \"2021\"\n[dependencies]\n{dependency}\n[workspace]\n")).unwrap();
    let output = Command::new(env!("CARGO"))
        .args(["run", "--quiet"])
        .current_dir(&folder)
        .envs([
            ("CENJU_PES", "3"),
            ("CENJU_GRAIN", "0"),
            ("CENJU_TRACE", "1"),
            ("CARGO_TARGET_DIR", "target"),
        ])
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "cenju: relax: 3 PEs\ncenju: smooth: 3 PEs\n"
    );
    assert!(output.status.success());
}

const GRAVITY: &str = include_str!("samples/gravity.rs");

fn schedule_error(source: &str, arguments: &[&str]) -> String {
    let arguments = [&["schedule", "a.rs"], arguments].concat();
    let (code, stdout, stderr) = run(&[("a.rs", source.as_bytes())], &arguments);
    assert_eq!((code, &*stdout), (1, ""), "{stderr}");
    stderr
}

fn schedule_json(source: &str, arguments: &[&str]) -> serde_json::Value {
    let json = output(source.as_bytes(), &[&["schedule", "--json"], arguments].concat());
    serde_json::from_str::<serde_json::Value>(&json).unwrap()["schedule"].take()
}

#[test]
fn schedules() {
    let report = output(GRAVITY.as_bytes(), &["schedule"]);
    expect_file!["samples/gravity.txt"].assert_eq(&report);
    assert!(include_str!("../../../docs/command.md").contains(&report));
    let windows = format!("\u{feff}#!/bin/sh\r\n{}", GRAVITY.replace('\n', "\r\n"));
    assert_eq!(output(windows.as_bytes(), &["schedule"]), report);
    assert_eq!(schedule_json(&windows, &[])["operations"][0]["text"], "a.position[0]");
}

#[test]
fn schedules_with_the_times_that_are_given() {
    let source = "fn f(ä: f64, b: f64) -> f64 {\n    ä * b + ä / b\n}";
    let options = ["--pes=2", "--barrier=7", "--transfer=2", "--time=divide=5..30", "--time=add=1"];
    let schedule = schedule_json(source, &options);
    expect_file!["samples/schedule.json"].assert_eq(&format!("{schedule:#}\n"));
    // The send ends at 5 or 6, and the division at 5 or 30. Then come 7 + 2 + 1.
    assert_eq!(schedule["length"], serde_json::json!({ "least": 15, "greatest": 40 }));
    assert_eq!(schedule_json(source, &["--pes=1"])["speed_up"]["least"], 1.0);
    for bad in ["--pes=0", "--pes=4097", "--barrier=-1", "--time=add=3..2", "--time=mul=1"] {
        let (code, _, stderr) = run(&[], &["schedule", "a.rs", bad]);
        assert!(code == 2 && stderr.starts_with("error: invalid value"), "{stderr}");
    }
}

#[test]
fn a_function_is_chosen_by_name_or_line() {
    let source = "fn main() {}\nmod m { impl A { fn f() {} } }\nimpl B { fn f() {} }";
    for (wanted, name) in [("A::f", "m::A::f"), ("3", "B::f"), ("main", "main")] {
        assert_eq!(schedule_json(source, &["--function", wanted])["function"], name);
    }
    assert_eq!(schedule_json("fn main() {} #[test] fn t() {} fn g() {}", &[])["function"], "g");
    let errors = [
        schedule_error(source, &[]),
        schedule_error(source, &["--function", "g"]),
        schedule_error("struct A;", &[]),
        schedule_error("fn f(a: &mut [f64]) {\n    for x in a {}\n}", &[]),
        schedule_error("fn f() {}", &["--svg", "./a.rs"]),
    ];
    expect_file!["samples/unschedulable.txt"].assert_eq(&errors.concat());
    let (code, json, _) = run(&[("a.rs", b"fn f() {\nloop {} }")], &["schedule", "--json", "a.rs"]);
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!((code, &json["error"]["span"]["line"]), (1, &2.into()));
    assert!(json["schedule"].is_null());
}

#[test]
fn a_function_too_large_to_schedule_is_refused() {
    let function = |body: String| format!("fn f(a: &mut [u8], mut i: usize) {{\n{body}}}");
    let refusal = |body| schedule_error(&function(body), &[]);
    assert!(refusal("-".repeat(100_000) + "i").contains("nested more than 10000"));
    assert!(refusal("i = i.pow(4611686018427387903);\n".repeat(900)).contains("100000 operations"));
    assert!(refusal("i *= 3; a[i] = 0;\n".repeat(3000)).contains("too large"));
    let chain = schedule_json(&function("i + ".repeat(4000) + "i"), &[]);
    assert_eq!(chain["length"]["least"], 8000);
}

#[test]
fn the_chart_keeps_text_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chart.svg");
    let source = "fn f(a: u8, b: u8, c: bool) { a < b && c; g(\"</text>]]>\u{1}\u{ffff}&lt;\"); }";
    output(source.as_bytes(), &["schedule", "--svg", path.to_str().unwrap()]);
    let svg = std::fs::read_to_string(path).unwrap();
    let chart = roxmltree::Document::parse(&svg).unwrap();
    let titles = chart.descendants().filter(|node| node.has_tag_name("title"));
    let titles = Vec::from_iter(titles.filter_map(|title| title.text()));
    assert!(titles.contains(&"logic `a < b && c` (line 1): cycles 1 to 2"), "{titles:?}");
    let call = "call `g(\"</text>]]>\u{fffd}\u{fffd}&lt;\")` (line 1): cycles 0 to 100";
    assert!(titles.contains(&call), "{titles:?}");
    let error = schedule_error(source, &["--svg", "missing/chart.svg"]);
    assert!(error.starts_with("error: cannot write `missing/chart.svg`: "), "{error}");
}

#[test]
fn bench_reports_every_figure() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plot.svg");
    let (code, json, stderr) =
        run(&[], &["bench", "--seconds=1", "--json", "--svg", path.to_str().unwrap()]);
    assert_eq!((code, &*stderr), (0, ""));
    let report: serde_json::Value = serde_json::from_str(&json).unwrap();
    let rows = |name: &str| report[name].as_array().unwrap().iter();

    let times = rows("barriers").map(|row| &row["episode"]);
    for time in times.chain(rows("transfers").map(|row| &row["time"])) {
        let figures = ["lower_quartile", "median", "upper_quartile"].map(|key| time[key].as_f64());
        assert!(figures[0] > Some(0.0) && figures.is_sorted(), "{time}");
    }
    let svg = std::fs::read_to_string(path).unwrap();
    let plot = roxmltree::Document::parse(&svg).unwrap();
    let cores = report["host"]["cores"].as_u64().unwrap();
    for kind in ["master-slave", "tree", "dissemination", "std::sync::Barrier"] {
        for pes in [2, 2 * cores] {
            assert!(rows("barriers").any(|row| row["kind"] == kind && row["pes"] == pes), "{json}");
        }
        assert!(plot.descendants().any(|node| node.text().map(str::trim) == Some(kind)), "{kind}");
    }
    assert!(rows("wiring").any(|row| row["kind"] == report["advice"]["kind"]), "{json}");
}

#[test]
fn bench_counts_the_wiring_that_the_manual_gives() {
    let (code, table, _) = run(&[], &["bench", "--seconds=1"]);
    let wiring = table.split("\n\n").find(|part| part.starts_with("Counted")).unwrap();
    assert!(code == 0 && include_str!("../../../docs/command.md").contains(wiring), "{table}");
}

#[test]
fn bench_refuses_before_it_measures() {
    let (code, stdout, stderr) = run(&[], &["bench", "--seconds=3600", "--svg=missing/plot.svg"]);
    assert_eq!((code, &*stdout), (1, ""));
    assert!(stderr.starts_with("error: cannot write `missing/plot.svg`: "), "{stderr}");
    assert_eq!(run(&[], &["bench", "--seconds=0"]).0, 2);
}
