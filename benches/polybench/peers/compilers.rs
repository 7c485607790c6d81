//! Builds `kernels.c` three ways, for the machine that runs the benchmark.

use std::env::consts::DLL_SUFFIX;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::Library;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/polybench/peers/kernels.c");
/// Fused multiply-adds would change the results.
const COMMON: &str = "-O3 -march=native -ffp-contract=off -Wall -Wextra -shared -fPIC";
/// Polly's default schedule hands out one iteration at a time. `-fopenmp` is only for its library:
/// without `_OPENMP` the source has no directives.
const POLLY: &str = "-mllvm -polly -mllvm -polly-parallel -mllvm -polly-position=early \
    -mllvm -polly-vectorizer=stripmine -mllvm -polly-omp-backend=LLVM \
    -mllvm -polly-scheduling=static -fopenmp -U_OPENMP";
const ADVICE: &str = "the peers need gcc, clang with Polly, and LLVM's OpenMP library (on Debian: \
    `apt-get install gcc clang libomp-dev`); pass --no-peers to do without them";

/// OpenMP, Polly and GCC.
pub fn build_all(threads: usize) -> Result<[&'static Library; 3]> {
    Ok([
        build("openmp", "clang", "-fopenmp")?,
        build("polly", "clang", POLLY)?,
        build("gcc", "gcc", &format!("-ftree-parallelize-loops={threads}"))?,
    ])
}

fn build(name: &str, compiler: &str, flags: &str) -> Result<&'static Library> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("polybench-{name}{DLL_SUFFIX}"));
    let mut command = Command::new(compiler);
    command.arg(SOURCE).args(COMMON.split(' ')).args(flags.split(' ')).arg("-o").arg(&path);
    let status = command.status().with_context(|| format!("cannot run {compiler}: {ADVICE}"))?;
    ensure!(status.success(), "`{compiler} {flags}` failed: {ADVICE}");
    // SAFETY: The only initialisers are the OpenMP runtime's, which is made to be loaded so.
    let library = unsafe { Library::new(&path) }.context(ADVICE)?;
    // OpenMP's threads live until the process ends, so their code must too.
    Ok(Box::leak(Box::new(library)))
}
