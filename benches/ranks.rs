//! A distributed function on two MPI ranks, against the same written by hand.

mod common;

include!(concat!(env!("OUT_DIR"), "/halos.rs"));

use std::collections::HashSet;
use std::hint::black_box;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mpi::collective::SystemOperation;
use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use common::{Contender, contest, timed};

const STEPS: usize = 100;

fn main() -> Result<()> {
    if std::env::var_os("OMPI_COMM_WORLD_RANK").is_none() {
        let mut launcher = Command::new("mpirun");
        launcher
            .args(["--allow-run-as-root", "--oversubscribe", "-n", "2"])
            .arg(std::env::current_exe()?);
        let output = launcher.output().context("cannot start `mpirun`")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        // Both ranks print the same report.
        let (report, mut seen) = (String::from_utf8(output.stdout)?, HashSet::new());
        report.lines().filter(|line| seen.insert(*line)).for_each(|line| println!("{line}"));
        return Ok(());
    }
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Serialized).context("no MPI")?;
    let (world, n) = (universe.world(), black_box(1024));
    let mut random = fastrand::Rng::with_seed(1);
    let start = Vec::from_iter((0..n * n).map(|_| random.f64()));
    // A rank's rows, with one more at each end.
    let boundary = |rank: i32| (n - 2) * rank as usize / world.size() as usize;
    let own = boundary(world.rank()) * n..(boundary(world.rank() + 1) + 2) * n;
    let (mut whole, mut slab) =
        ([(); 2].map(|()| start.clone()), [(); 2].map(|()| start[own.clone()].to_vec()));
    let compiled = |[a, b]: &mut [Vec<f64>; 2]| halos::jacobi(STEPS, n, a, b);
    compiled(&mut whole);
    by_hand(&world, n, &mut slab);
    ensure!(
        whole[0][own.start + n..own.end - n] == slab[0][n..own.len() - n],
        "the results differ"
    );

    // Every rank must choose the same numbers of repeats.
    let together = |repeats, run: &mut dyn FnMut()| {
        world.barrier();
        let (own, mut slowest) = (timed(repeats, run).as_secs_f64(), 0.0);
        world.all_reduce_into(&own, &mut slowest, SystemOperation::max());
        Duration::from_secs_f64(slowest)
    };
    let contenders = [
        Contender::new("cenju", |repeats| together(repeats, &mut || compiled(&mut whole))),
        Contender::new("by hand", |repeats| {
            together(repeats, &mut || by_hand(&world, n, &mut slab))
        }),
    ];
    contest("Jacobi, n = 1024, 100 steps, 2 ranks", contenders);
    Ok(())
}

/// Unlike the compiled function, it leaves each rank with its own rows alone.
fn by_hand(world: &SimpleCommunicator, n: usize, [a, b]: &mut [Vec<f64>; 2]) {
    let (rank, end) = (world.rank(), a.len());
    for _ in 0..STEPS {
        if rank > 0 {
            let ((halo, rest), above) = (a.split_at_mut(n), world.process_at_rank(rank - 1));
            send_receive_into(&rest[..n], &above, halo, &above);
        }
        if rank + 1 < world.size() {
            let ((rest, halo), below) = (a.split_at_mut(end - n), world.process_at_rank(rank + 1));
            send_receive_into(&rest[end - 2 * n..], &below, halo, &below);
        }
        sweep_widely(n, a, b);
        std::mem::swap(a, b);
    }
}

fn sweep_widely(n: usize, a: &[f64], b: &mut [f64]) {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2")]
        fn with_avx2(n: usize, a: &[f64], b: &mut [f64]) {
            sweep(n, a, b);
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has the feature.
            return unsafe { with_avx2(n, a, b) };
        }
    }
    sweep(n, a, b);
}

#[inline(always)]
fn sweep(n: usize, a: &[f64], b: &mut [f64]) {
    for i in 1..a.len() / n - 1 {
        let row = |start: usize| &a[start..][..n - 2];
        let [left, right, above, below] = [i * n, i * n + 2, i * n + 1 - n, i * n + 1 + n].map(row);
        for (j, new) in b[i * n + 1..][..n - 2].iter_mut().enumerate() {
            *new = 0.25 * (left[j] + right[j] + above[j] + below[j]);
        }
    }
}
