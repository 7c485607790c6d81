//! Decomposition and the lowering to messages, on kernels shaped like the NAS Parallel Benchmarks.

#![expect(clippy::needless_range_loop, reason = "the kernels keep their Fortran loops")]

#[path = "../common/mod.rs"]
mod common;
mod jacobi;
mod problem;
mod rhs;
mod solvers;
mod volumes;

include!(concat!(env!("OUT_DIR"), "/in_place.rs"));
include!(concat!(env!("OUT_DIR"), "/default.rs"));
include!(concat!(env!("OUT_DIR"), "/paper.rs"));
include!(concat!(env!("OUT_DIR"), "/program_order.rs"));
include!(concat!(env!("OUT_DIR"), "/halos.rs"));

use std::hint::black_box;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use common::{Contender, contest, timed};
use problem::Problem;

const SIDE: usize = 64;
const PES: usize = 4;
/// Says which part a child process is to run. The settings are read once for each process.
const PART: &str = "CENJU_BENCH_PART";

type Kernel = fn(&mut Problem);

macro_rules! compute_rhs {
    ($module:ident) => {
        |p| $module::compute_rhs(p.n, &p.u, &p.forcing, &mut p.fields, &mut p.rhs)
    };
}

macro_rules! adi {
    ($module:ident) => {
        |p| {
            $module::adi(
                p.n,
                &mut p.u,
                &p.forcing,
                &mut p.fields,
                &mut p.rhs,
                &mut p.fluxes,
                &mut p.uppers,
            )
        }
    };
}

const STRATEGIES: [(&str, Kernel); 3] = [
    ("default", compute_rhs!(default)),
    ("paper", compute_rhs!(paper)),
    ("program_order", compute_rhs!(program_order)),
];

fn main() -> Result<()> {
    match std::env::var(PART).as_deref() {
        Ok("strategies") => return race("compute_rhs, distributed, 4 PEs", STRATEGIES),
        Ok(name) => {
            let (_, kernel) =
                STRATEGIES.iter().find(|(own, _)| *own == name).context("no such part")?;
            kernel(&mut Problem::new(SIDE));
            return Ok(());
        }
        Err(_) => {}
    }
    race("compute_rhs", [("cenju", compute_rhs!(in_place)), ("plain", compute_rhs!(rhs))])?;
    race("BT's time step", [("cenju", adi!(in_place)), ("plain", adi!(solvers))])?;
    let sweeps: [(_, Kernel); 2] = [
        ("cenju", |p| in_place::ssor(p.n, &p.u, &mut p.rhs)),
        ("plain", |p| solvers::ssor(p.n, &p.u, &mut p.rhs)),
    ];
    race("LU's sweeps", sweeps)?;
    relax()?;
    ensure!(child("strategies")?.status()?.success(), "the strategies failed");
    println!("bytes sent by compute_rhs, {PES} PEs: on entry, between loops, on exit");
    STRATEGIES.iter().try_for_each(|(name, _)| volumes::compare(name, child(name)?))
}

fn child(part: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args().skip(1)).env(PART, part).env("CENJU_PES", PES.to_string());
    Ok(command)
}

fn race<const N: usize>(title: &str, kernels: [(&'static str, Kernel); N]) -> Result<()> {
    let start = Problem::new(black_box(SIDE));
    let mut problems = kernels.map(|_| start.clone());
    kernels.iter().zip(&mut problems).for_each(|((_, kernel), problem)| kernel(problem));
    ensure!(
        problems.iter().all(|own| *own == problems[0] && *own != start),
        "{title}: the results differ"
    );
    let start = &start;
    let contender = |(name, kernel): (_, Kernel)| {
        let mut problem = start.clone();
        Contender::new(name, move |repeats| {
            // Repeated sweeps would drift into numbers that are slow to compute with.
            problem.u.copy_from_slice(&start.u);
            problem.rhs.copy_from_slice(&start.rhs);
            timed(repeats, || kernel(&mut problem))
        })
    };
    contest(title, kernels.map(contender));
    Ok(())
}

fn relax() -> Result<()> {
    const STEPS: usize = 100;
    let n = black_box(1024);
    let start = Vec::from_iter((0..n * n).map(|_| fastrand::f64()));
    let [mut distributed, mut plain] = [(); 2].map(|()| (start.clone(), start.clone()));
    halos::jacobi(3, n, &mut distributed.0, &mut distributed.1);
    jacobi::jacobi(3, n, &mut plain.0, &mut plain.1);
    ensure!(distributed == plain, "Jacobi: the results differ");
    let contenders = [
        Contender::new("cenju", |repeats| {
            timed(repeats, || halos::jacobi(STEPS, n, &mut distributed.0, &mut distributed.1))
        }),
        Contender::new("plain", |repeats| {
            timed(repeats, || jacobi::jacobi(STEPS, n, &mut plain.0, &mut plain.1))
        }),
    ];
    contest("Jacobi, n = 1024, 100 steps, distributed", contenders);
    Ok(())
}
