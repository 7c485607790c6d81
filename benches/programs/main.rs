//! Whole programs, written with no thought for cenju, against their plain builds and against rayon.
//! A ratio is a time over that of the first contender, so above 1 means that cenju is faster.

#[path = "../common/mod.rs"]
#[expect(dead_code, reason = "these contests have fewer rounds than usual")]
mod common;
mod euler;
mod fft;
mod five_point;
mod gray_scott;
mod lu;
mod multigrid;
mod shallow_water;

/// The same programs without the attributes. The rayon versions are run from here, so that no
/// helper of theirs has been through cenju.
mod plain {
    include!(concat!(env!("OUT_DIR"), "/plain.rs"));
}

use std::hint::black_box;
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::ThreadPool;

use common::{Contender, contest_of, is_chosen, timed};

const ROUNDS: usize = 15;

/// Runs a program from its start, and gives the time that the solver took and what it computed.
type Run<'a> = &'a dyn Fn() -> (Duration, Vec<f64>);

/// Checks that the runs agree in every bit, then times them.
fn race<const N: usize>(title: &str, runs: [(&'static str, Run<'_>); N]) -> Result<()> {
    if !is_chosen(title) {
        return Ok(());
    }
    let ends = runs.map(|(name, run)| (name, run().1));
    let (first, expected) = &ends[0];
    for (name, end) in &ends {
        ensure!(end.iter().all(|value| value.is_finite()), "{title}: {name} diverged");
        let [own, theirs] = [end, expected].map(|end| bytemuck::cast_slice::<f64, u64>(end));
        ensure!(own == theirs, "{title}: {name} and {first} differ");
    }
    let contenders = runs.map(|(name, run)| {
        Contender::new(name, move |repeats| (0..repeats).map(|_| run().0).sum())
    });
    contest_of(ROUNDS, title, contenders);
    Ok(())
}

/// A [`Run`] of one build.
macro_rules! run {
    ($($build:ident::)+*, $start:expr, |$state:ident| $call:expr) => {
        &|| {
            use $($build::)+*;
            let $state = &mut black_box($start);
            (timed(1, || $call), $state.results())
        }
    };
}

/// Races the builds of a program. Each has types of its own, so this cannot be a function.
macro_rules! race {
    ($pool:ident, $program:ident, $start:expr, $home:ident::$solve:ident($($input:expr)?)) => {{
        let cenju: Run<'_> = run!($program::*, $start, |s| $home::$solve(s, $($input)?));
        let plain = run!(plain::$program::*, $start, |s| $home::$solve(s, $($input)?));
        let rayon = run!(plain::$program::*, $start, |s| {
            $pool.install(|| with_rayon::$solve(s, $($input)?))
        });
        race(stringify!($program), [("cenju", cenju), ("plain", plain), ("rayon", rayon)])
    }};
}

/// The ratio of the second contender is the grid's speed over the slice's.
fn grid_against_slice(pool: &ThreadPool) -> Result<()> {
    macro_rules! plate {
        ($($build:ident)::+, $solve:expr) => {
            run!($($build::)+*, kernels::Plate::new(512), |plate| $solve(plate, 1000))
        };
    }
    let rayon = plate!(plain::five_point, |p, steps| pool.install(|| with_rayon::relax(p, steps)));
    let runs: [(_, Run<'_>); 5] = [
        ("cenju, grid", plate!(five_point, kernels::relax_grid)),
        ("cenju, slice", plate!(five_point, kernels::relax_slice)),
        ("plain, grid", plate!(plain::five_point, kernels::relax_grid)),
        ("plain, slice", plate!(plain::five_point, kernels::relax_slice)),
        ("rayon", rayon),
    ];
    race("five_point", runs)
}

fn main() -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().build()?;
    race!(pool, multigrid, solver::Poisson::new(10), solver::solve(5))?;
    race!(pool, gray_scott, model::Reactor::new(512), model::run(100))?;
    race!(pool, fft, filter::Image::new(1024), filter::blur(1.5))?;
    race!(pool, lu, solver::System::new(1000), solver::solve())?;
    race!(pool, euler, mesh::Mesh::blast(400, 400), solver::run(20))?;
    race!(pool, shallow_water, basin::Basin::new(700), solver::run(30))?;
    grid_against_slice(&pool)
}
