//! `explain`, `apply` and `compare` in cargo packages.
//!
//! The packages depend on a stand-in for cenju, which builds in a second. `.ci/packages` uses the real one.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use expect_test::expect;

const MANIFEST: &str = "[package]\nname = \"solver\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const SCALE: &str =
    "pub fn scale(a: &mut [f64]) {\n    for x in a {\n        *x *= 2.0;\n    }\n}\n";
const STAND_IN: &str = "use proc_macro::TokenStream;
#[proc_macro_attribute]
pub fn parallel(_: TokenStream, item: TokenStream) -> TokenStream {
    assert!(!item.to_string().contains(\"unbuildable\"));
    item
}";

struct Package {
    folder: tempfile::TempDir,
    root: PathBuf,
}

impl Package {
    /// It is committed to a repository of its own.
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let package = Self { root: folder.path().join("my solver"), folder };
        package.write(
            "../cenju/Cargo.toml",
            &(MANIFEST.replace("solver", "cenju") + "[lib]\nproc-macro = true\n"),
        );
        package.write("../cenju/src/lib.rs", STAND_IN);
        package.write("Cargo.toml", MANIFEST);
        files.iter().for_each(|(name, text)| package.write(name, text));
        let commit = [
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@localhost",
            "-c",
            "commit.gpgsign=false",
            "commit",
            "-m",
            "a",
        ];
        for arguments in [&["init"][..], &["-c", "core.autocrlf=false", "add", "."], &commit] {
            assert!(
                Command::new("git")
                    .args(arguments)
                    .current_dir(&package.root)
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
        }
        package
    }

    fn with_cenju(main: &str) -> Self {
        let manifest = format!("{MANIFEST}[dependencies]\ncenju.path = \"../cenju\"\n");
        Self::new(&[("Cargo.toml", &manifest), ("src/main.rs", main)])
    }

    fn write(&self, name: &str, text: &str) {
        let path = match name.strip_prefix("../") {
            Some(outside) => self.folder.path().join(outside),
            None => self.root.join(name),
        };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    /// All but those of git and of the build.
    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = walkdir::WalkDir::new(&self.root).into_iter();
        let entries =
            entries.filter_entry(|own| own.file_name() != ".git" && own.file_name() != "target");
        entries
            .flatten()
            .filter_map(|own| Some((own.path().to_owned(), fs::read(own.path()).ok()?)))
            .collect()
    }

    /// The exit code and both outputs.
    fn run_in(&self, folder: &str, arguments: &[&str]) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cenju"));
        command.args(arguments).current_dir(self.root.join(folder)).env("NO_COLOR", "1");
        let output = command.env_remove("CARGO_TARGET_DIR").output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|own| String::from_utf8(own).unwrap());
        (output.status.code().expect("it did not crash"), stdout, stderr)
    }

    fn run(&self, arguments: &[&str]) -> (i32, String, String) {
        self.run_in("", arguments)
    }

    fn apply(&self, options: &[&str]) -> (i32, String, String) {
        let stand_in = self.folder.path().join("cenju");
        self.run(&[&["apply", "--path", stand_in.to_str().unwrap()], options].concat())
    }
}

#[test]
fn explain_follows_modules_past_one_that_does_not_parse() {
    let root = "mod broken; mod grid; #[path = \"../other/k.rs\"] mod k;\n#[cfg(test)] mod tests;\n#[cfg(feature = \"off\")] mod off;";
    let sources = ["src/grid/mod.rs", "other/k.rs", "src/tests.rs", "src/off.rs", "src/unused.rs"];
    let files = [
        &sources.map(|name| (name, SCALE))[..],
        &[("src/lib.rs", root), ("src/broken.rs", "fn f() { let = 1; }")],
    ]
    .concat();
    let package = Package::new(&files);
    let before = package.files();
    let (code, stdout, stderr) = package.run(&["explain"]);
    assert!(code == 1 && stderr.contains("broken.rs:1:14"), "{stderr}");
    expect![[r#"
        other/k.rs:1: `scale` would have 1 parallel loop
        src/grid/mod.rs:1: `scale` would have 1 parallel loop
        2 loops in 3 files: 2 parallel, 0 inside those, 0 over time or around those, 0 sequential
        `cenju apply` adds the attributes
    "#]]
    .assert_eq(&stdout.replace('\\', "/"));
    assert_eq!(package.files(), before);
}

#[test]
fn explain_is_brief_on_the_readme() {
    let readme = include_str!("../../../README.md").replace("\r\n", "\n");
    let example = readme.split("```rust\n").nth(1).unwrap().split("```").next().unwrap();
    let (code, stdout, _) = Package::with_cenju(example).run(&["explain"]);
    assert!(
        code == 0 && stdout.contains("`heat` has 2 parallel loops") && stdout.lines().count() <= 10,
        "{stdout}"
    );
}

#[test]
fn explain_reads_dependencies_and_keeps_to_the_member_that_it_is_in() {
    let caller = "pub fn f(a: &mut [f64]) { for x in a { *x = maths::square(*x); } }
pub fn g(a: &mut [f64]) { for x in a { *x = maths::noisy(*x); } }
pub fn h<T: Copy + std::ops::Neg<Output = T>>(a: &mut [T]) { for x in a { *x = -*x; } }
pub fn map(a: &mut [f64], with: impl Fn(f64) -> f64) { for x in a { *x = with(*x); } }
pub fn rows(a: &mut [Vec<f64>]) { for row in a { f(row); } }";
    let maths = format!(
        "pub fn square(x: f64) -> f64 {{ x * x }}\npub fn noisy(x: f64) -> f64 {{ dbg!(x) }}\n{SCALE}"
    );
    let package = Package::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"2\"\n"),
        (
            "a/Cargo.toml",
            &format!("{MANIFEST}[dependencies]\nmaths = {{ path = \"../b\", package = \"b\" }}\n"),
        ),
        ("a/src/lib.rs", caller),
        ("b/Cargo.toml", &MANIFEST.replace("solver", "b")),
        ("b/src/lib.rs", &maths),
    ]);
    expect![[r#"
        src/lib.rs:1: `f` is called only by parallel loops, and needs nothing
        src/lib.rs:2: `g` is sequential: the loop uses `noisy`, which calls `dbg!`
        src/lib.rs:3: `h` would have 1 parallel loop, if the type of `a`, which cannot be seen here, is suitable
        src/lib.rs:4: `map` would have 1 parallel loop, if the type of `with`, which cannot be seen here, is suitable
        src/lib.rs:5: `rows` would have 1 parallel loop
        5 loops in 1 file: 3 parallel, 1 inside those, 0 over time or around those, 1 sequential
        `cenju apply` adds the attributes
    "#]].assert_eq(&package.run_in("a", &["explain"]).1.replace('\\', "/"));
    assert!(package.run(&["explain"]).1.contains("`scale` would have"));
}

#[test]
fn a_profile_puts_the_longest_first() {
    let function = |name| format!("#[cenju::parallel]\n{}", SCALE.replace("scale", name));
    let package =
        Package::with_cenju(&(["idle", "short", "long"].map(function).concat() + "fn main() {}"));
    package.write("p", include_str!("samples/version_1.profile"));
    expect![[r#"
        src/main.rs:14: `long` has 1 parallel loop; 7.00ms in 20 calls, on up to 2 threads; 3 ran as written (the original code has been faster)
        src/main.rs:8: `short` has 1 parallel loop; 500.00ns in 1 call, on 1 thread; 1 ran as written (too little work)
        src/main.rs:2: `idle` has 1 parallel loop; it did not run, or only as part of a caller's region
        3 loops in 1 file: 3 parallel, 0 inside those, 0 over time or around those, 0 sequential
    "#]].assert_eq(&package.run(&["explain", "--profile", "p"]).1.replace('\\', "/"));
    let (code, _, stderr) = package.run(&["explain", "--profile", "Cargo.toml"]);
    assert!(code == 1 && stderr.contains("`Cargo.toml`: it is not one that"), "{stderr}");
}

#[test]
fn apply_adds_lines_and_changes_no_other_byte() {
    let main = "\u{feff}mod grid;\r\n\r\n/// Doc.\r\n#[inline]\r\npub(crate)   fn fill(g: &mut grid::Grid, n: usize) {\r\n\
        \tfor i in 0..n { g.set(i, 1.0); }\r\n}\r\n\
        fn few(a: &mut [f64; 16]) { for i in 0..16 { a[i] += 1.0; } }\r\n\
        fn carried(a: &mut [f64]) { for i in 1..a.len() { a[i] = a[i - 1].sqrt(); } }\r\n\
        #[test] fn test() { for x in &mut vec![0; 9] { *x = 1; } }\r\nfn main() {}";
    let grid = "pub struct Grid { v: Vec<f64> }\nimpl Grid {\n    pub fn set(&mut self, i: usize, x: f64) { self.v[i] = x; }\n}\n\
        impl Grid {\n    pub fn unused(&self) {}\n\tpub fn halve(&mut self) { for x in &mut self.v { *x *= 0.5; } }\n}\n";
    let manifest =
        format!("# Mine\n{MANIFEST}\n[dependencies]  # none\n\n[profile.release]\ndebug=0")
            .replace('\n', "\r\n");
    let package =
        Package::new(&[("Cargo.toml", &manifest), ("src/main.rs", main), ("src/grid.rs", grid)]);
    let before = package.files();
    let (code, planned, stderr) = package.apply(&["--dry-run"]);
    assert_eq!((code, package.files()), (0, before), "{stderr}");

    let (code, diff, stderr) = package.apply(&[]);
    assert_eq!((code, &diff), (0, &planned), "{stderr}");
    assert_eq!(
        package.read("src/main.rs"),
        main.replace("pub(crate)", "#[cenju::parallel]\r\npub(crate)")
    );
    let expected = grid
        .replacen("impl", "#[cenju::parallel(quiet)]\nimpl", 1)
        .replace('\t', "\t#[cenju::parallel]\n\t");
    assert_eq!(package.read("src/grid.rs"), expected);
    let changed = package.read("Cargo.toml");
    let added =
        changed.split_inclusive('\n').find(|line| line.starts_with("cenju = { path = ")).unwrap();
    assert_eq!((changed.replace(added, ""), added.ends_with("}\r\n")), (manifest, true));

    let after = package.files();
    let (code, diff, _) = package.apply(&[]);
    assert_eq!((code, &*diff, package.files()), (0, "", after));
}

#[test]
fn apply_refuses_what_git_could_not_undo() {
    let package = Package::new(&[("src/lib.rs", SCALE)]);
    package.write("src/lib.rs", &format!("{SCALE}// Not committed.\n"));
    let before = package.files();
    let (code, _, stderr) = package.apply(&[]);
    assert!(
        code == 1 && stderr.contains("--allow-dirty") && stderr.contains("src/lib.rs"),
        "{stderr}"
    );
    fs::remove_dir_all(package.root.join(".git")).unwrap();
    let (code, _, stderr) = package.apply(&[]);
    assert!(
        code == 1 && stderr.contains("--allow-no-vcs") && package.files() == before,
        "{stderr}"
    );
    assert_eq!(package.apply(&["--allow-no-vcs"]).0, 0);
    assert!(package.read("src/lib.rs").starts_with("#[cenju::parallel]\n"));
}

#[test]
fn apply_puts_everything_back_if_the_build_fails() {
    let package = Package::new(&[("src/lib.rs", &SCALE.replace("scale", "unbuildable"))]);
    let before = package.files();
    let (code, _, stderr) = package.apply(&[]);
    assert!(code == 1 && stderr.contains("have been undone"), "{stderr}");
    assert_eq!(package.files(), before);
}

#[test]
fn apply_uses_the_name_that_cenju_has_and_spares_no_std_and_rayon() {
    let manifest =
        format!("{MANIFEST}[dependencies]\npar = {{ path = \"../cenju\", package = \"cenju\" }}\n");
    let rayon = "fn rows(a: &mut [Vec<f64>]) { a.par_iter_mut().for_each(|row| halve(row)); }\n";
    let main = format!("{SCALE}{rayon}{}fn main() {{}}", SCALE.replace("scale", "halve"));
    let package = Package::new(&[
        ("Cargo.toml", &manifest),
        ("src/lib.rs", &format!("#![no_std]\n{SCALE}")),
        ("src/main.rs", &main),
    ]);
    let (_, diff, stderr) = package.apply(&["--dry-run"]);
    assert!(stderr.contains("without `std`"), "{stderr}");
    expect![[r#"
        --- a/src/main.rs
        +++ b/src/main.rs
        @@ -1,3 +1,4 @@
        +#[par::parallel]
         pub fn scale(a: &mut [f64]) {
             for x in a {
                 *x *= 2.0;
    "#]]
    .assert_eq(&diff.replace('\\', "/"));
}

#[test]
fn apply_keeps_an_optional_dependency_optional_and_spares_what_it_should() {
    let manifest = format!(
        "{MANIFEST}[dependencies]\ncenju = {{ path = \"../cenju\", optional = true }}\n[features]\nfast = [\"dep:cenju\"]\nmore = []\n"
    );
    let package = Package::new(&[
        ("Cargo.toml", &manifest),
        (".gitignore", "made.rs\n"),
        ("build.rs", "#[path = \"src/shared.rs\"] mod shared; fn main() {}"),
        (
            "src/lib.rs",
            &format!("{SCALE}pub mod shared;\n#[cfg(feature = \"more\")] pub mod made;\n"),
        ),
        ("src/shared.rs", SCALE),
        ("src/made.rs", SCALE),
    ]);
    let (code, _, stderr) = package.apply(&["--features=more"]);
    assert!(code == 1 && stderr.contains("made.rs` is ignored by git"), "{stderr}");
    let (code, _, stderr) = package.apply(&[]);
    assert_eq!(
        (code, package.read("src/shared.rs"), package.read("Cargo.toml")),
        (0, SCALE.to_owned(), manifest),
        "{stderr}"
    );
    assert!(
        package
            .read("src/lib.rs")
            .starts_with("#[cfg_attr(feature = \"fast\", cenju::parallel)]\n")
    );
    assert_eq!(package.apply(&[]).1, "");
}

#[test]
fn apply_changes_no_dependency_and_gives_cenju_to_each_user_of_a_file() {
    let root = "#[path = \"../../shared.rs\"] pub mod shared;\noutside::constant!(N);\n";
    let manifest = |name| {
        MANIFEST.replace("solver", name) + "[dependencies]\noutside.path = \"../../outside\"\n"
    };
    let outside = format!(
        "#[macro_export] macro_rules! constant {{ ($n:ident) => {{ pub const $n: u8 = 1; }} }}\n{SCALE}"
    );
    let package = Package::new(&[
        ("../outside/Cargo.toml", &MANIFEST.replace("solver", "outside")),
        ("../outside/src/lib.rs", &outside),
        ("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"2\"\n"),
        ("shared.rs", SCALE),
        ("a/Cargo.toml", &manifest("a")),
        ("a/src/lib.rs", root),
        ("b/Cargo.toml", &manifest("b")),
        ("b/src/lib.rs", root),
    ]);
    let (code, _, stderr) = package.apply(&["--allow-dirty"]);
    assert_eq!((code, package.read("../outside/src/lib.rs")), (0, outside), "{stderr}");
    assert!(
        ["a", "b"]
            .iter()
            .all(|own| package.read(&format!("{own}/Cargo.toml")).contains("cenju = "))
    );
}

#[test]
fn an_edit_that_is_made_during_a_failing_build_is_kept() {
    let script = "fn main() { std::fs::write(\"src/lib.rs\", \"half an edit\").unwrap(); }";
    let package = Package::new(&[("src/lib.rs", SCALE), ("build.rs", script)]);
    let (code, _, stderr) = package.apply(&[]);
    assert!(code == 1 && stderr.contains("keeps those edits"), "{stderr}");
    assert_eq!(
        [package.read("src/lib.rs"), package.read("Cargo.toml")],
        ["half an edit", MANIFEST]
    );
}

/// Its argument says how it should misbehave when it is not the original.
const PROGRAM: &str = r#"fn main() {
    let is_original = std::env::var("CENJU_PES").is_ok_and(|pes| pes == "0");
    let fault = std::env::args().nth(1).filter(|_| !is_original).unwrap_or_default();
    println!("took {} s", if is_original { 2 } else { 1 });
    println!("process {} found {}", std::process::id(), fault == "text");
    std::fs::write("image", [0xff, u8::from(fault == "file")]).unwrap();
    eprintln!("{}", fault == "error"); assert!(fault != "panic", "it went wrong");
    if let Some(path) = std::env::var_os("CENJU_PROFILE_FILE") {
        std::fs::copy("p", path).unwrap();
    }
}"#;

#[test]
fn compare_finds_each_kind_of_difference_but_not_timings() {
    let package = Package::with_cenju(PROGRAM);
    package.write("p", include_str!("samples/version_1.profile"));
    let compare = |fault| package.run(&["compare", "--runs=2", "--svg=chart.svg", "--", fault]);
    let (code, stdout, stderr) = compare("none");
    assert!(code == 0 && stdout.starts_with("outputs   agree, apart from"), "{stdout}{stderr}");
    assert!(stdout.contains("x in 2 rounds)") && stdout.contains("\nlong:15 "), "{stdout}");
    let chart = package.read("chart.svg");
    let chart = roxmltree::Document::parse(&chart).unwrap();
    let texts = Vec::from_iter(chart.descendants().filter_map(|own| Some(own.text()?.trim())));
    assert!(
        ["PE 0", "PE 1", "long", "a<b>&c", "waiting"].iter().all(|own| texts.contains(own)),
        "{texts:?}"
    );

    for (fault, complaint) in [
        ("text", "the standard output differs at line 2"),
        ("file", "`image` differs"),
        ("error", "the standard error differs"),
    ] {
        let (code, stdout, _) = compare(fault);
        assert!(
            code == 1 && stdout.starts_with("outputs   DIFFER") && stdout.contains(complaint),
            "{stdout}"
        );
    }
    let (code, _, stderr) = compare("panic");
    assert!(
        code == 1 && stderr.contains("has failed in parallel") && stderr.contains("it went wrong"),
        "{stderr}"
    );
    assert!(package.run(&["compare", "--svg=Cargo.toml"]).2.contains("is not an `.svg` file"));
}

#[test]
fn compare_says_what_it_lacks() {
    let package =
        Package::new(&[("src/bin/a.rs", "fn main() {}"), ("src/bin/b.rs", "fn main() {}")]);
    assert!(package.run(&["compare"]).2.contains("the choices are `--bin a` and `--bin b`"));
    assert!(package.run(&["compare", "--bin=a"]).2.contains("run `cenju apply` first"));
    assert!(package.run_in("..", &["compare"]).2.contains("in no cargo package"));
}

#[test]
fn a_caller_gets_the_attribute_only_for_a_loop_of_its_own() {
    let main = "fn smooth(n: usize, a: &[f64], b: &mut [f64]) {
    for i in 1..n - 1 {
        b[i] = a[i - 1] + a[i + 1];
    }
}
fn once(n: usize, a: &mut [f64], b: &mut [f64]) {
    smooth(n, a, b);
    smooth(n, b, a);
}
fn often(n: usize, a: &mut [f64], b: &mut [f64]) {
    for _ in 0..n {
        smooth(n, a, b);
        smooth(n, b, a);
    }
}
fn main() {}
";
    let package = Package::new(&[("src/main.rs", main)]);
    expect![[r#"
        src/main.rs:1: `smooth` would have 1 parallel loop
        src/main.rs:6: `once` needs no attribute, since its parallel loops are in `smooth`
        src/main.rs:10: `often` would have 2 parallel loops
        2 loops in 1 file: 1 parallel, 0 inside those, 1 over time or around those, 0 sequential
        `cenju apply` adds the attributes
    "#]]
    .assert_eq(&package.run(&["explain"]).1);
    assert_eq!(package.apply(&[]).0, 0);
    let attributed = |text: &str, name| text.replace(name, &format!("#[cenju::parallel]\n{name}"));
    assert_eq!(package.read("src/main.rs"), attributed(&attributed(main, "fn smooth"), "fn often"));
}

#[test]
fn a_standard_method_is_not_taken_for_a_function_of_its_name() {
    let main =
        SCALE.replace("scale", "fill") + "fn clear(a: &mut [f64]) { a.fill(0.0); }\nfn main() {}\n";
    let (_, shown, _) = Package::new(&[("src/main.rs", &main)]).run(&["explain"]);
    assert!(shown.contains("`clear` would have 1 parallel loop\n2 loops in 1 file"), "{shown}");
}
