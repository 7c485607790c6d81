//! What the ranks run. The first prints the outcome.

use std::hint::black_box;
use std::mem::swap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use cenju::DistArray;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::common::{Contender, contest_of, timed};
use crate::inputs::{noise, system};
use crate::{by_hand, solvers};

pub const ACOUSTIC_SIDE: usize = 256;
pub const ACOUSTIC_STEPS: usize = 40;

pub fn run(job: &str) -> Result<()> {
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Serialized).context("no MPI")?;
    let world = universe.world();
    let outcome = match *Vec::from_iter(job.split(' ')) {
        ["contests"] => return contests(&world),
        ["seconds", solver] => seconds(solver).to_string(),
        ["steps", solver, steps] => return take_steps(solver, steps.parse()?),
        ["memory", side, path] => memory(&world, side.parse()?, path)?,
        _ => bail!("there is no job `{job}`"),
    };
    if world.rank() == 0 {
        println!("{outcome}");
    }
    Ok(())
}

fn greatest(world: &SimpleCommunicator, own: f64) -> f64 {
    let mut all = 0.0;
    world.all_reduce_into(&own, &mut all, SystemOperation::max());
    all
}

fn pair<const D: usize>(n: usize) -> [DistArray<f64, D>; 2] {
    [(); 2].map(|()| DistArray::from_fn([n; D], noise))
}

/// This rank's planes, with one more at each end, and the place of their first element in the whole.
fn slabs<const D: usize>(world: &SimpleCommunicator, n: usize) -> ([Vec<f64>; 2], usize) {
    let (own, plane) = (by_hand::share(world, 1..n - 1), n.pow(D as u32 - 1));
    let element = |place: usize| {
        noise::<D>(std::array::from_fn(|level| place / n.pow((D - 1 - level) as u32) % n))
    };
    let places = (own.start - 1) * plane..(own.end + 1) * plane;
    (
        [(); 2].map(|()| by_hand::array(places.len(), |place| element(places.start + place))),
        places.start,
    )
}

fn contests(world: &SimpleCommunicator) -> Result<()> {
    // Every rank must choose the same numbers of repeats.
    let together = |repeats, run: &mut dyn FnMut()| {
        world.barrier();
        Duration::from_secs_f64(greatest(world, timed(repeats, run).as_secs_f64()))
    };
    let race = |title, compiled: &mut dyn FnMut(), by_hand: &mut dyn FnMut()| {
        let compiled = Contender::new("cenju", |repeats| together(repeats, compiled));
        contest_of(
            31,
            title,
            [compiled, Contender::new("by hand", |repeats| together(repeats, by_hand))],
        );
    };
    let agree = |whole: Vec<f64>, slab: &[f64], first: usize, plane: usize| {
        whole[first + plane..][..slab.len() - 2 * plane] == slab[plane..slab.len() - plane]
    };

    let n = black_box(1024);
    let ([mut a, mut b], (mut own, first)) = (pair(n), slabs::<2>(world, n));
    solvers::jacobi(100, n, &mut a, &mut b);
    by_hand::jacobi(world, 100, n, &mut own);
    ensure!(agree(a.gather(), &own[0], first, n), "the results of Jacobi's method differ");
    race(
        "Jacobi 2-D, n = 1,024, 100 steps",
        &mut || solvers::jacobi(100, n, &mut a, &mut b),
        &mut || by_hand::jacobi(world, 100, n, &mut own),
    );
    race(
        "The same, one step in each call",
        &mut || solvers::jacobi(1, n, &mut a, &mut b),
        &mut || by_hand::jacobi(world, 1, n, &mut own),
    );

    let n = black_box(200);
    let ([mut a, mut b], ([mut old, mut new], first)) = (pair(n), slabs::<3>(world, n));
    solvers::heat(n, &a, &mut b);
    by_hand::heat(world, n, &mut old, &mut new);
    ensure!(agree(b.gather(), &new, first, n * n), "the results of the heat equation differ");
    let mut compiled = || {
        solvers::heat(n, &a, &mut b);
        swap(&mut a, &mut b);
    };
    race("Heat 3-D, n = 200, one step in each call", &mut compiled, &mut || {
        by_hand::heat(world, n, &mut old, &mut new);
        swap(&mut old, &mut new);
    });

    let side = black_box(96);
    let ((matrix, b, mut vectors), mut own) = (system(side), by_hand::System::new(world, side));
    let mut compiled = || solvers::conjugate_gradients(20, side.pow(3), &matrix, &b, &mut vectors);
    ensure!(
        (compiled() / own.conjugate_gradients(world, 20) - 1.0).abs() < 1e-9,
        "the residuals differ"
    );
    race("Conjugate gradients, 96³ unknowns, 20 steps", &mut || _ = compiled(), &mut || {
        _ = own.conjugate_gradients(world, 20)
    });

    // Between two ranks, a halo of each size goes both ways.
    for (title, n) in [("A halo of 24 bytes", 3), ("A halo of 8 MiB", 1 << 20)] {
        let mut slab = vec![0.0; 3 * n];
        contest_of(
            31,
            title,
            [Contender::new("by hand", |repeats| {
                together(repeats, &mut || by_hand::exchange(world, n, &mut slab))
            })],
        );
    }
    Ok(())
}

/// Of the second of two runs.
fn seconds(solver: &str) -> f64 {
    let second = |run: &mut dyn FnMut()| {
        run();
        let start = Instant::now();
        run();
        start.elapsed().as_secs_f64()
    };
    match solver {
        "jacobi" => {
            let [mut a, mut b] = pair(1024);
            second(&mut || solvers::jacobi(1000, 1024, &mut a, &mut b))
        }
        "cg" => {
            let (matrix, b, mut vectors) = system(96);
            second(&mut || {
                _ = solvers::conjugate_gradients(50, 96 * 96 * 96, &matrix, &b, &mut vectors)
            })
        }
        _ => {
            let n = black_box(ACOUSTIC_SIDE + 8);
            let speed = DistArray::from_fn([n; 3], |_| 0.04);
            let [mut u, mut v] =
                [(); 2].map(|()| DistArray::from_fn([n; 3], |index| noise(index) as f32));
            second(&mut || solvers::acoustic(ACOUSTIC_STEPS, n, &speed, &mut u, &mut v))
        }
    }
}

/// For a count of the bytes that are sent.
fn take_steps(solver: &str, steps: usize) -> Result<()> {
    match solver {
        "torus" | "limited" => {
            let [mut a, mut b] = pair(540);
            for _ in 0..steps {
                let rate = if solver == "limited" { 0.1 / solvers::fastest(540, &a) } else { 0.1 };
                solvers::torus(540, rate, &a, &mut b);
                swap(&mut a, &mut b);
            }
        }
        "heat" => {
            let [mut a, mut b] = pair(108);
            for _ in 0..steps {
                solvers::heat(108, &a, &mut b);
                swap(&mut a, &mut b);
            }
        }
        "cg" => {
            let (matrix, b, mut vectors) = system(64);
            solvers::conjugate_gradients(steps, 64 * 64 * 64, &matrix, &b, &mut vectors);
        }
        _ => bail!("there is no solver `{solver}`"),
    }
    Ok(())
}

/// Takes some steps, saves, loads and takes one more. Gives the peak memory of the largest rank, and one element.
fn memory(world: &SimpleCommunicator, n: usize, path: &str) -> Result<String> {
    let [mut a, mut b] = pair(n);
    for _ in 0..4 {
        solvers::heat(n, &a, &mut b);
        swap(&mut a, &mut b);
    }
    a.save(path)?;
    drop(a);
    solvers::heat(n, &DistArray::load(path)?, &mut b);
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .context("no peak is recorded")?;
    let peak = greatest(world, kib.trim_end_matches("kB").trim().parse()?) / 1024.0;
    Ok(format!("{peak:.0} MiB, and the middle element is {}", b.get([n / 2; 3])))
}
