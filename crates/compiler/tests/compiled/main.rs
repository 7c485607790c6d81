//! Random programs, really compiled, against their twins without the attribute.

mod context;
#[path = "../../src/tests/generator/mod.rs"]
mod generator;

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use generator::{SIZES, distributed, panics, program};

/// The most programs in one crate.
const BATCH: u64 = 100;

/// Numbers of PEs, and sizes of the cache. With none, tiles are tiny and sweeps are tiled across time.
const TEAMS: [(&str, &str); 6] =
    [("1", "0"), ("2", "0"), ("2", "1000000"), ("3", "0"), ("7", "1000000"), ("12", "0")];

#[test]
#[ignore = "it takes minutes, so `.ci/run` runs it"]
fn twins_agree_with_checks() {
    try_programs("checked", "", 2021, 1000..1100);
}

#[test]
#[ignore = "it takes minutes, so `.ci/run` runs it"]
fn twins_agree_when_optimised() {
    // Unlike `--release`, this does not build the macros in another way.
    let settings = "opt-level = 3, debug-assertions = false, overflow-checks = false";
    try_programs("optimised", settings, 2024, 0..60);
}

fn try_programs(name: &str, settings: &str, edition: u32, seeds: Range<u64>) {
    let Range { start: first, end } = generator::seeds(seeds);
    let count = end - first;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("twins-{name}"));
    let manifest = format!(
        r#"package = {{ name = "twins", edition = "{edition}" }}
        dependencies.cenju.path = {root:?}
        profile.dev.debug = false
        profile.dev.incremental = false
        profile.dev.package = {{ twins = {{ {settings} }}, cenju = {{ {settings} }} }}
        [workspace]"#
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();

    let mut in_parallel = 0;
    for start in (first..end).step_by(BATCH as usize) {
        let seeds = start..(start + BATCH).min(end);
        write_sources(&folder.join("src"), seeds.clone());
        let forced = TEAMS.map(|(pes, cache)| {
            run(&folder, &[("CENJU_PES", pes), ("CENJU_GRAIN", "0"), ("CENJU_CACHE", cache)])
        });
        let (least, by_default) = (forced[1..].iter().min().unwrap(), run(&folder, &[]));
        println!("{name} {seeds:?}: {least} ran in parallel, and {by_default} by default");
        in_parallel += *least as u64;
    }
    // The original code would pass any comparison.
    assert!(in_parallel * 3 >= count * 2, "only {in_parallel} of {count} ran in parallel");
}

/// Returns how many programs ran on more than one PE.
fn run(folder: &Path, variables: &[(&str, &str)]) -> usize {
    let output = Command::new(env!("CARGO"))
        .args(["run", "--quiet"])
        .current_dir(folder)
        .envs([("CENJU_TRACE", "1"), ("CARGO_TARGET_DIR", "target")])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let (trace, other): (Vec<_>, Vec<_>) =
        stderr.lines().partition(|line| line.starts_with("cenju: "));
    assert!(output.status.success() && other.is_empty(), "{variables:?}:\n{}", other.join("\n"));
    let teams = trace.into_iter().filter(|line| line.ends_with(" PEs"));
    BTreeSet::from_iter(teams.map(|line| line.split(':').nth(1))).len()
}

fn write_sources(folder: &Path, seeds: Range<u64>) {
    _ = fs::remove_dir_all(folder);
    fs::create_dir(folder).unwrap();
    let (mut modules, mut table) = (String::new(), String::new());
    for seed in seeds {
        let body = program(seed);
        let options = if seed % 3 == 0 { distributed(seed) } else { String::new() };
        let attribute = format!("#[cenju::parallel(quiet, {options})]");
        for (twin, attribute) in [("plain", ""), ("parallel", &attribute)] {
            let file = context::file(attribute, &body, seed);
            fs::write(folder.join(format!("twin_{seed}_{twin}.rs")), file).unwrap();
            modules += &format!("mod twin_{seed}_{twin};\n");
        }
        let checked_subscripts =
            ["% (", "step_by", "while", "next += 1", "state.index", "state.starts", "state.bins"];
        let is_foreseen =
            !panics::are_in(&body) && !checked_subscripts.iter().any(|form| body.contains(form));
        let large = if body.contains("for z in") { [3, 36, 37, 2] } else { [3, 130, 131, 2] };
        table += &format!(
            "Twins {{ seed: {seed}, is_foreseen: {is_foreseen}, large: {large:?},
                programs: [twin_{seed}_plain::run_{seed}, twin_{seed}_parallel::run_{seed}] }},\n"
        );
    }
    let constants =
        format!("const SIZES: &[[usize; 4]] = &{SIZES:?};\nconst TWINS: &[Twins] = &[{table}];");
    let main = [include_str!("driver.rs"), include_str!("rivals.rs"), &constants, &modules];
    fs::write(folder.join("main.rs"), main.join("\n")).unwrap();
}
