//! `DistArray`s on MPI ranks: their speed, their memory and the bytes that they send. It needs Open MPI.

mod by_hand;
#[path = "../common/mod.rs"]
#[expect(dead_code, reason = "every contest here is too long for the usual rounds")]
mod common;
mod inputs;
mod jobs;
mod solvers;

use std::collections::HashSet;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use common::{Contender, contest_of, is_chosen};

/// Tells this program that it is a rank, and what to run.
const JOB: &str = "CENJU_BENCH_JOB";

fn main() -> Result<()> {
    if let Ok(job) = std::env::var(JOB) {
        return jobs::run(&job);
    }
    if is_chosen("Against MPI by hand") {
        // Both ranks print the same report.
        let ([report, _], mut seen) = (output(job(2, "contests"))?, HashSet::new());
        report.lines().filter(|line| seen.insert(*line)).for_each(|line| println!("{line}"));
    }
    for solver in ["jacobi", "acoustic", "cg"] {
        let on = |name, ranks| reporting(name, move || job(ranks, &format!("seconds {solver}")));
        contest_of(
            7,
            &format!("Threads against ranks: {solver}"),
            [on("1 rank of 2 threads", 1), on("2 ranks", 2)],
        );
    }
    if let Ok(python) = std::env::var("CENJU_DEVITO") {
        let devito = || {
            let mut command = mpirun(2);
            command.args([&python, concat!(env!("CARGO_MANIFEST_DIR"), "/ranks/acoustic.py")]);
            command.args([jobs::ACOUSTIC_SIDE, jobs::ACOUSTIC_STEPS].map(|own| own.to_string()));
            command
        };
        contest_of(
            5,
            "Against Devito",
            [reporting("cenju", || job(2, "seconds acoustic")), reporting("Devito", devito)],
        );
    }
    if is_chosen("Memory") {
        memory()?;
    }
    if is_chosen("Bytes") {
        bytes()?;
    }
    Ok(())
}

fn mpirun(ranks: usize) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe", "-n", &ranks.to_string()]);
    command.args(["--bind-to", if ranks == 2 { "core" } else { "none" }]);
    command
}

fn job(ranks: usize, job: &str) -> Command {
    let mut command = mpirun(ranks);
    command.arg(std::env::current_exe().expect("this program has a path"));
    command.envs([(JOB, job), ("CENJU_TRANSPORT", "mpi")]);
    command
}

/// What it prints on stdout, and on stderr.
fn output(mut command: Command) -> Result<[String; 2]> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    let texts =
        [output.stdout, output.stderr].map(|own| String::from_utf8_lossy(&own).into_owned());
    ensure!(output.status.success(), "{}", texts[1]);
    Ok(texts)
}

/// A program that times itself, and prints the seconds.
fn reporting<'a>(name: &'static str, command: impl Fn() -> Command + 'a) -> Contender<'a> {
    Contender::new(name, move |repeats| {
        let [seconds, _] = output(command()).expect("the contender runs");
        Duration::from_secs_f64(
            seconds.trim().parse::<f64>().expect("it prints a time") * repeats as f64,
        )
    })
}

fn memory() -> Result<()> {
    let path = std::env::temp_dir().join(format!("cenju-bench-{}.npy", std::process::id()));
    println!("Peak memory of the largest rank, for heat 3-D with a save and a load");
    for (side, ranks, is_capped) in
        [(330, 1, false), (330, 4, false), (640, 1, false), (640, 4, true)]
    {
        let (mut command, bytes) =
            (job(ranks, &format!("memory {side} {}", path.display())), 16 * side * side * side);
        if is_capped {
            let mut capped = Command::new("prlimit");
            capped
                .arg(format!("--as={}", bytes / 3_u64))
                .arg(command.get_program())
                .args(command.get_args());
            capped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
            command = capped;
        }
        let cap = if is_capped { ", each limited to a third of that in address space" } else { "" };
        print!("  {} MiB on {ranks}{cap}: {}", bytes >> 20, output(command)?[0]);
    }
    Ok(std::fs::remove_file(path)?)
}

fn bytes() -> Result<()> {
    println!("Bytes and messages of all ranks in one step, without the reductions");
    for solver in ["torus", "limited", "heat", "cg"] {
        print!("  {solver:<8}");
        for ranks in [2, 4, 8, 27] {
            let sent = |steps: usize| {
                let mut command = job(ranks, &format!("steps {solver} {steps}"));
                command.env("CENJU_TRACE", "2");
                let mut totals = [0; 2];
                for (_, counts) in
                    output(command)?[1].lines().filter_map(|line| line.split_once(" sent "))
                {
                    let counts = Vec::from_iter(
                        counts.split(' ').filter_map(|word| word.parse::<usize>().ok()),
                    );
                    let [entry, between, messages, exit] = counts[..] else {
                        anyhow::bail!("the trace has changed")
                    };
                    totals = [totals[0] + entry + between + exit, totals[1] + messages];
                }
                Ok(totals)
            };
            let (before, after) = (sent(2)?, sent(3)?);
            print!("{ranks:>5} ranks: {:>8} in {:<3}", after[0] - before[0], after[1] - before[1]);
        }
        println!();
    }
    Ok(())
}
