//! Builds the C kernels, for the machine that runs the benchmark.

use std::env::consts::DLL_SUFFIX;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::Library;

const COMPILER: &str = "clang-22";
const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/polybench/peers");
/// Fused multiply-adds would change the results.
const COMMON: &str =
    "-O3 -march=native -ffp-contract=off -fno-math-errno -fopenmp -Wall -Wextra -shared -fPIC -lm";
/// Polly's default schedule hands out one iteration at a time.
const POLLY: &str = "-mllvm -polly -mllvm -polly-parallel -mllvm -polly-position=early \
    -mllvm -polly-vectorizer=stripmine -mllvm -polly-omp-backend=LLVM \
    -mllvm -polly-scheduling=static";
const ADVICE: &str = "`benches/run` installs the peers; pass --no-peers to do without them";

/// OpenMP and Polly.
pub fn build_all() -> Result<[&'static Library; 2]> {
    Ok([build("openmp", "")?, build("polly", POLLY)?])
}

fn build(name: &str, flags: &str) -> Result<&'static Library> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("polybench-{name}{DLL_SUFFIX}"));
    let [source, header] =
        [&format!("{name}.c"), "common.h"].map(|file| Path::new(SOURCES).join(file));
    // Polly takes minutes.
    let changed = |file: &Path| file.metadata().and_then(|own| own.modified()).ok();
    if changed(&path) <= changed(&source).max(changed(&header)) {
        let mut command = Command::new(COMPILER);
        command
            .arg(source)
            .args(COMMON.split(' '))
            .args(flags.split_whitespace())
            .arg("-o")
            .arg(&path);
        let status =
            command.status().with_context(|| format!("cannot run {COMPILER}: {ADVICE}"))?;
        ensure!(status.success(), "`{COMPILER} {flags}` failed: {ADVICE}");
    }
    // SAFETY: The only initialisers are the OpenMP runtime's, which is made to be loaded so.
    let library = unsafe { Library::new(&path) }.context(ADVICE)?;
    // OpenMP's threads live until the process ends, so their code must too.
    Ok(Box::leak(Box::new(library)))
}
