//! Static schedules against plain loops and rayon.
//!
//! `CENJU_NETLISTS` may name a folder of `.bench` files, such as those of ISCAS-85.

#[path = "../common/mod.rs"]
mod common;

mod circuits;
#[path = "../../examples/circuit/logic.rs"]
mod logic;
#[path = "../../examples/triangular/matrix.rs"]
mod matrix;
#[expect(dead_code, reason = "the example checks the products")]
#[path = "../../examples/circuit/multiplier.rs"]
mod multiplier;
#[expect(dead_code, reason = "the example reports loops")]
#[path = "../../examples/circuit/netlist.rs"]
mod netlist;
mod small;

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use cenju::{Graph, Machine, Method, Scheduler};

use common::{Contender, contest, is_chosen, timed};
use matrix::Lower;
use netlist::Netlist;

fn main() -> Result<()> {
    let machine = Machine::builder().build()?;
    circuits::compare(
        "circuit: a generated multiplier",
        Netlist::parse(&multiplier::netlist())?,
        &machine,
    )?;
    if let Some(folder) = std::env::var_os("CENJU_NETLISTS") {
        let mut paths: Vec<_> =
            std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
        paths.sort();
        for path in paths.iter().filter(|path| path.extension().is_some_and(|end| end == "bench")) {
            let title = format!("circuit: {}", path.file_stem().unwrap_or_default().display());
            circuits::compare(&title, Netlist::parse(&std::fs::read_to_string(path)?)?, &machine)?;
        }
    }
    for side in [100, 20, 4, 2] {
        triangular(side, &machine)?;
    }
    for (tasks, steps) in [(8, 1), (8, 10), (50, 1), (50, 10)] {
        small::compare(tasks, steps, &machine)?;
    }
    scheduling()
}

fn triangular(side: usize, machine: &Machine) -> Result<()> {
    let title = format!("triangular solve, {side}³");
    if !is_chosen(&title) {
        return Ok(());
    }
    let lower = Lower::of_grid(black_box(side));
    let schedule = lower.graph().schedule(machine)?;
    let b: Vec<_> = (0..lower.rows()).map(|row| (row % 7) as f64).collect();
    let [mut ours, mut plain] = [(); 2].map(|()| vec![0.0; lower.rows()]);
    let mut solve = || lower.solve_by(&schedule, machine, &b, black_box(&mut ours)).unwrap();
    contest(
        &title,
        [
            Contender::new("cenju", |repeats| timed(repeats, &mut solve)),
            Contender::new("plain", |repeats| {
                timed(repeats, || lower.solve(&b, black_box(&mut plain)))
            }),
        ],
    );
    println!("  {schedule:?}");
    ensure!(ours == plain, "the solutions differ");
    Ok(())
}

/// The time to schedule 100,000 tasks and a million.
fn scheduling() -> Result<()> {
    const ROUNDS: usize = 3;
    if !is_chosen("scheduling") {
        return Ok(());
    }
    let grid = |tasks: usize| Lower::of_grid((tasks as f64).cbrt().round() as usize).graph();
    let shapes: [(&str, &dyn Fn(usize) -> Graph); 3] = [
        ("3-D grid", &grid),
        ("random, near inputs", &|tasks| random_graph(tasks, 1000)),
        ("random, any inputs", &|tasks| random_graph(tasks, tasks)),
    ];
    let machine = Machine::new(64)?;
    println!("scheduling 100,000 tasks, and a million");
    for (shape, build) in shapes {
        let graphs = [100_000, 1_000_000].map(build);
        for (name, scheduler) in [
            ("default", Scheduler::new()),
            ("64 PEs", Scheduler::new().pes(64)),
            ("paper, 64 PEs", Scheduler::new().method(Method::PairBarriers)),
        ] {
            let mut times = [Vec::new(), Vec::new()];
            for _ in 0..ROUNDS {
                for (graph, times) in graphs.iter().zip(&mut times) {
                    let start = Instant::now();
                    black_box(scheduler.schedule::<f64>(graph, &machine)?);
                    times.push(start.elapsed());
                }
            }
            let [small, large] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
            let ratio = large.div_duration_f64(small);
            println!("  {shape:<22}{name:<16}{small:>8.0?}{large:>10.2?}{ratio:>7.1}×");
        }
    }
    Ok(())
}

/// Each task reads three of the `reach` before it.
fn random_graph(tasks: usize, reach: usize) -> Graph {
    let (mut graph, mut random) = (Graph::new(), fastrand::Rng::with_seed(1));
    for task in 0..tasks {
        let cost = 10.0 + 90.0 * random.f64();
        graph.add(cost, (0..task.min(3)).map(|_| random.usize(task.saturating_sub(reach)..task)));
    }
    graph
}
