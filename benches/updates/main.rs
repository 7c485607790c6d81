//! Scatters, sums and uneven work: the default build, the plain one, `reassociate`, and rayon.
//! A ratio is a time over that of the first contender, so above 1 means that the default is faster.
//!
//! `SCALE=10` makes the inputs ten times as large.

#[path = "../common/mod.rs"]
#[expect(dead_code, reason = "these contests have fewer rounds than usual")]
mod common;
mod inputs;
#[path = "../../examples/triangular/matrix.rs"]
#[expect(dead_code, reason = "the plain solver here is the one with the attribute")]
mod matrix;
#[expect(clippy::needless_range_loop, reason = "the loops are as a textbook has them")]
mod programs;
mod with_rayon;

#[expect(dead_code, reason = "only the example takes whole steps")]
#[expect(clippy::needless_range_loop, reason = "the loops are as a textbook has them")]
mod plain {
    include!(concat!(env!("OUT_DIR"), "/updates_plain.rs"));
}

#[expect(dead_code, reason = "not every program has sums to regroup")]
#[expect(clippy::needless_range_loop, reason = "the loops are as a textbook has them")]
mod regrouped {
    include!(concat!(env!("OUT_DIR"), "/updates_regrouped.rs"));
}

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use common::{Contender, contest_of, is_chosen, timed};

const ROUNDS: usize = 15;
/// A round has the median of the runs that begin within this time.
const SAMPLE: Duration = Duration::from_millis(100);

/// Runs a program, and gives the time that its loops took and what they computed.
type Run<'a> = Box<dyn FnMut() -> (Duration, Vec<f64>) + 'a>;

/// The first two must agree in every bit, and the others closely.
fn race<const N: usize>(
    title: &str,
    runs: impl FnOnce() -> [(&'static str, Run<'static>); N],
) -> Result<()> {
    if !is_chosen(title) {
        return Ok(());
    }
    let mut runs = runs();
    let ends = runs.each_mut().map(|(name, run)| {
        // A loop may be inspected in one of its first runs.
        (*name, (0..4).fold(Vec::new(), |_, _| run().1))
    });
    let bits = |place: usize| bytemuck::cast_slice::<f64, u64>(&ends[place].1);
    ensure!(bits(0) == bits(1), "{title}: the default build differs from the plain one");
    let scale = ends[0].1.iter().fold(0.0, |most: f64, own| most.max(own.abs()));
    for (name, end) in &ends {
        let is_close =
            end.iter().zip(&ends[0].1).all(|(own, first)| (own - first).abs() <= 1e-7 * scale);
        ensure!(is_close, "{title}: {name} is wrong");
    }
    let contenders = runs.map(|(name, mut run)| {
        Contender::new(name, move |repeats| {
            // A thread that has just been woken may share its waker's core for a few milliseconds.
            let (start, mut times) = (Instant::now(), Vec::new());
            while start.elapsed() < SAMPLE {
                times.push(run().0);
            }
            let middle = times.len() / 2;
            *times.select_nth_unstable(middle).1 * repeats as u32
        })
    });
    contest_of(ROUNDS, title, contenders);

    Ok(())
}

/// The four contenders. `$run` makes one, with the names of a program's module in scope, and for the
/// last with some of them taken from `with_rayon`.
macro_rules! contenders {
    ($program:ident, [$($own:ident),*], $run:expr) => {
        || [
            ("cenju", { use programs::$program::*; Box::new($run) as Run<'_> }),
            ("plain", { use plain::$program::*; Box::new($run) }),
            ("reassociate", { use regrouped::$program::*; Box::new($run) }),
            ("rayon", {
                #[allow(unused_imports)]
                use plain::$program::*;
                use with_rayon::{$($own),*};
                #[allow(unused_mut)]
                let mut run = $run;
                // From inside the pool, each parallel call need not wake it.
                Box::new(move || rayon::scope(|_| run()))
            }),
        ]
    };
}

fn lennard_jones(scale: usize) -> Result<()> {
    // The crystal has melted, and the lists are those of the plain build.
    let mut melt = None;
    macro_rules! run {
        ($forces:expr) => {{
            let start = melt.get_or_insert_with(|| {
                let mut fluid = programs::fluid::Fluid::crystal([20 * scale, 20, 20], 0.8442, 1.44);
                for _ in 0..if scale == 1 { 4 } else { 0 } {
                    fluid.find_neighbours();
                    (0..15).for_each(|_| fluid.step());
                }
                fluid.find_neighbours();
                fluid
            });
            let mut fluid = Fluid::crystal([20 * scale, 20, 20], 0.8442, 1.44);
            (fluid.positions, fluid.starts, fluid.neighbours) =
                (start.positions.clone(), start.starts.clone(), start.neighbours.clone());
            move || {
                (
                    timed(1, || $forces(&mut fluid)),
                    [fluid.forces.as_flattened(), &[fluid.potential_energy]].concat(),
                )
            }
        }};
    }
    race("lennard_jones", || {
        [
            ("cenju", {
                use programs::fluid::Fluid;
                Box::new(run!(Fluid::compute_forces)) as Run<'_>
            }),
            ("plain", {
                use plain::fluid::Fluid;
                Box::new(run!(Fluid::compute_forces))
            }),
            ("reassociate", {
                use regrouped::fluid::Fluid;
                Box::new(run!(Fluid::compute_forces))
            }),
            ("rayon", {
                use plain::fluid::Fluid;
                Box::new(run!(|fluid| rayon::scope(|_| with_rayon::compute_forces(fluid))))
            }),
        ]
    })
}

fn neighbour_lists(scale: usize) -> Result<()> {
    macro_rules! run {
        ($build:ident) => {{
            let mut fluid = $build::fluid::Fluid::crystal([8 * scale, 8, 8], 0.8442, 1.44);
            Box::new(move || {
                (
                    timed(1, || fluid.find_neighbours()),
                    fluid.neighbours.iter().map(|&own| own.into()).collect(),
                )
            })
        }};
    }
    race("neighbour_lists", || [("cenju", run!(programs)), ("plain", run!(plain))])
}

fn finite_elements(scale: usize) -> Result<()> {
    race(
        "finite_elements",
        contenders!(elements, [assemble, conjugate_gradients], {
            let inputs::Mesh { nodes, elements, starts, columns } =
                inputs::mesh((160_000 * scale).isqrt());
            let (mut load, mut matrix) = (
                vec![0.0; nodes.len()],
                Matrix { values: vec![0.0; columns.len()], starts, columns },
            );
            move || {
                matrix.values.fill(0.0);
                load.fill(0.0);
                let mut x = Vec::new();
                let time = timed(1, || {
                    assemble(&nodes, &elements, &mut matrix, &mut load);
                    x = conjugate_gradients(&matrix, &load, black_box(50));
                });
                (time, x)
            }
        }),
    )
}

fn particle_in_cell(
    title: &str,
    count: usize,
    cells: usize,
    spread: usize,
    is_whole: bool,
) -> Result<()> {
    race(
        title,
        contenders!(plasma, [deposit, push], {
            let start = Vec::from_iter(
                inputs::particles(count, spread).into_iter().map(|[x, y, u, v]| Particle {
                    x,
                    y,
                    u,
                    v,
                }),
            );
            let (n, mut particles) = (black_box(cells), start.clone());
            let (mut density, mut potential, mut field) =
                (vec![0.0; n * n], vec![0.0; n * n], vec![[0.0; 2]; n * n]);
            move || {
                particles.copy_from_slice(&start);
                potential.fill(0.0);
                let time = timed(4, || {
                    deposit(n, &particles, (n * n) as f64 / count as f64, &mut density);
                    if is_whole {
                        solve_field(n, &density, &mut potential, &mut field);
                        push(n, &mut particles, &field);
                    }
                });
                (time / 4, density.clone())
            }
        }),
    )
}

fn k_means(scale: usize) -> Result<()> {
    race(
        "k_means",
        contenders!(clusters, [improve], {
            let points = inputs::points::<DIMENSIONS>(200_000 * scale, 16);
            let mut labels = vec![0; points.len()];
            move || {
                let (mut centres, mut inertia) = (points[..16].to_vec(), 0.0);
                let time = timed(5, || inertia = improve(&points, &mut centres, &mut labels));
                (time, [centres.as_flattened(), &[inertia]].concat())
            }
        }),
    )
}

fn histogram(title: &str, keys: usize, size: u32) -> Result<()> {
    race(
        title,
        contenders!(histogram, [count], {
            let (keys, mut bins) = (inputs::keys(keys, size), vec![0; size as usize]);
            move || {
                bins.fill(0);
                (
                    timed(1, || count(&keys, &mut bins)),
                    bins.iter().take(1 << 16).map(|&own| own.into()).collect(),
                )
            }
        }),
    )
}

fn weighted_histogram(title: &str, keys: usize, size: u32) -> Result<()> {
    macro_rules! run {
        ($build:ident) => {{
            let (keys, mut bins) = (inputs::keys(keys, size), vec![0.0; size as usize]);
            let weights = Vec::from_iter(keys.iter().rev().map(|&key| f64::from(key).sin()));
            Box::new(move || {
                bins.fill(0.0);
                let time = timed(1, || $build::histogram::weigh(&keys, &weights, &mut bins));
                (time, bins.iter().take(1 << 16).copied().collect())
            })
        }};
    }
    race(title, || [("cenju", run!(programs)), ("plain", run!(plain))])
}

fn page_rank(scale: usize) -> Result<()> {
    race(
        "page_rank",
        contenders!(ranks, [rank], {
            let (starts, sources, out_degrees) = inputs::web(200_000 * scale);
            let web = Web { starts, sources, out_degrees };
            move || {
                let mut ranks = Vec::new();
                (timed(1, || ranks = rank(&web, black_box(10), 1e-12)), ranks)
            }
        }),
    )
}

fn triangular_solve(scale: usize) -> Result<()> {
    type Solver = Box<dyn FnMut(&matrix::Lower, &[f64], &mut [f64])>;

    let run = |solve: fn(&matrix::Lower) -> Solver| -> Run<'static> {
        let lower = matrix::Lower::of_grid((1e6 * scale as f64).cbrt().round() as usize);
        let (b, mut x, mut solve) = (
            Vec::from_iter((0..lower.rows()).map(|row| (row % 7) as f64)),
            vec![0.0; lower.rows()],
            solve(&lower),
        );
        Box::new(move || (timed(10, || solve(&lower, &b, &mut x)) / 10, x.clone()))
    };
    race("triangular_solve", || {
        [
            (
                "cenju",
                run(|_| {
                    Box::new(|a, b, x| {
                        programs::triangular::solve(
                            &a.starts,
                            &a.columns,
                            &a.entries,
                            &a.inverse_diagonal,
                            b,
                            x,
                        )
                    })
                }),
            ),
            (
                "plain",
                run(|_| {
                    Box::new(|a, b, x| {
                        plain::triangular::solve(
                            &a.starts,
                            &a.columns,
                            &a.entries,
                            &a.inverse_diagonal,
                            b,
                            x,
                        )
                    })
                }),
            ),
            (
                "Graph",
                run(|lower| {
                    let machine = cenju::Machine::builder().build().expect("threads can be made");
                    let schedule =
                        lower.graph().schedule(&machine).expect("the graph has no cycle");
                    Box::new(move |a, b, x| {
                        a.solve_by(&schedule, &machine, b, x).expect("no task panics")
                    })
                }),
            ),
        ]
    })
}

fn main() -> Result<()> {
    let scale = std::env::var("SCALE").map_or(Ok(1), |text| text.parse())?;
    let million = 1_000_000 * scale;
    lennard_jones(scale)?;
    neighbour_lists(scale)?;
    finite_elements(scale)?;
    particle_in_cell("particle_in_cell", million, 128, 128, true)?;
    particle_in_cell("deposit", million, 128, 128, false)?;
    particle_in_cell("deposit, all in one cell", million, 128, 1, false)?;
    particle_in_cell("deposit, on a large grid", million, 1024, 1024, false)?;
    k_means(scale)?;
    histogram("histogram", 16 * million, 4096)?;
    histogram("histogram, all in one bin", 16 * million, 1)?;
    histogram("histogram, larger than the caches", 32 * million, 16 * million as u32)?;
    weighted_histogram("float histogram", 4 * million, 4096)?;
    weighted_histogram("float histogram, larger than the caches", 8 * million, 8 * million as u32)?;
    page_rank(scale)?;
    triangular_solve(scale)
}
