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
    expect_file!["samples/solver.txt"].assert_eq(&output(SOLVER.as_bytes(), &["explain"]));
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
        (1, Some("1 loop in 1 file: 1 parallel, 0 inside those, 0 sequential"))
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
