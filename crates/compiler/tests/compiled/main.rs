//! Random programs, really compiled, against their twins without the attribute.

#[path = "../../src/tests/generator/mod.rs"]
mod generator;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use generator::{PARAMETERS, SIZES, distributed, program};

/// `CENJU_TEST_PROGRAMS` sets how many programs to try, and `CENJU_TEST_SEED` the first.
#[test]
#[ignore = "it takes minutes, so `.ci/run` runs it"]
fn twins_agree() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (first, count) = (setting("CENJU_TEST_SEED", 0), setting("CENJU_TEST_PROGRAMS", 60));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("twins");
    std::fs::create_dir_all(folder.join("src")).unwrap();
    std::fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    std::fs::write(folder.join("src/main.rs"), source(first..first + count)).unwrap();

    // Unlike `--release`, this does not build the macros a second time.
    let optimised = "opt-level = 3, debug-assertions = false, overflow-checks = false";
    for (profile, settings, edition) in [("checked", "", 2021), ("optimised", optimised, 2024)] {
        let manifest = format!(
            r#"package = {{ name = "twins", edition = "{edition}" }}
            dependencies.cenju.path = {root:?}
            profile.dev.debug = false
            profile.dev.incremental = false
            profile.dev.package = {{ twins = {{ {settings} }}, cenju = {{ {settings} }} }}
            [workspace]"#
        );
        std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        // With no cache, tiles are tiny and sweeps are tiled across time.
        for (pes, cache) in
            [("1", "0"), ("2", "0"), ("2", "1000000"), ("3", "0"), ("7", "1000000"), ("12", "0")]
        {
            let output = Command::new(env!("CARGO"))
                .args(["run", "--quiet"])
                .current_dir(&folder)
                .envs([
                    ("CENJU_PES", pes),
                    ("CENJU_GRAIN", "0"),
                    ("CENJU_CACHE", cache),
                    ("CENJU_TRACE", "1"),
                    ("CARGO_TARGET_DIR", "target"),
                ])
                .output()
                .unwrap();
            let stderr = String::from_utf8_lossy(&output.stderr);
            let (trace, other): (Vec<_>, Vec<_>) =
                stderr.lines().partition(|line| line.starts_with("cenju: "));
            assert!(
                output.status.success() && other.is_empty(),
                "{profile}, {pes} PEs:\n{}",
                other.join("\n")
            );
            // The original code would pass any comparison.
            let parallel: BTreeSet<_> =
                trace.into_iter().filter(|line| line.contains(&format!(": {pes} PE"))).collect();
            assert!(parallel.len() as u64 * 2 > count, "only {} ran in parallel", parallel.len());
        }
    }
}

fn source(seeds: std::ops::Range<u64>) -> String {
    let (mut functions, mut table) = (String::new(), String::new());
    for seed in seeds {
        let body = program(seed);
        // Only a checked subscript may panic in a region, and then the arrays are unspecified.
        let is_affine =
            !["% (", "step_by", "while", "next += 1"].iter().any(|form| body.contains(form));
        writeln!(functions, "fn plain_{seed}({PARAMETERS}) {{ {body} }}").unwrap();
        let options = if seed % 3 == 0 { distributed(seed) } else { String::new() };
        writeln!(
            functions,
            "#[cenju::parallel(quiet, {options})] fn parallel_{seed}({PARAMETERS}) {{ {body} }}"
        )
        .unwrap();
        write!(table, "({seed}, {is_affine}, [plain_{seed}, parallel_{seed}]),").unwrap();
    }
    let driver = include_str!("driver.rs");
    format!(
        "{driver}\nconst SIZES: &[[usize; 4]] = &{SIZES:?};\nconst TWINS: &[(u64, bool, [Program; 2])] = &[{table}];\n{functions}"
    )
}
