//! Where the attribute could make a program slower: short calls, busy cores, a first call, and
//! calls with pauses between them.

#[path = "../common/mod.rs"]
mod common;
mod crowded;
mod kernels;

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use common::{Contender, contest, is_chosen, timed};
use kernels::{parallel, plain};
use rustix::time::{ClockId, clock_gettime};

/// Tells a child process what to do.
const ROLE: &str = "CENJU_BENCH_ROLE";

/// Times both builds of a kernel on the same data.
macro_rules! duel {
    ($title:expr, $data:expr, |$name:pat_param| $kernel:ident($($argument:expr),*)) => {{
        let data = std::cell::RefCell::new($data);
        contest(&$title, [
            Contender::new("plain", |repeats| {
                let $name = &mut *data.borrow_mut();
                timed(repeats, || _ = black_box(plain::$kernel($(black_box($argument)),*)))
            }),
            Contender::new("cenju", |repeats| {
                let $name = &mut *data.borrow_mut();
                timed(repeats, || _ = black_box(parallel::$kernel($(black_box($argument)),*)))
            }),
        ])
    }};
}

fn main() {
    match std::env::var(ROLE).as_deref() {
        Ok("rival") => crowded::rival(),
        Ok("first call") => println!("{}", first_call()),
        _ => {
            short_calls();
            crowded::contests();
            if is_chosen("first call") {
                let ratio = median((0..21).map(|_| in_child("first call")));
                println!("first call, of 200 costly `pure` calls: {ratio:.2}× as fast as plain");
            }
            if is_chosen("processor time") {
                [256, 2048, 8192].into_iter().for_each(processor_time);
            }
        }
    }
}

fn short_calls() {
    let ones = |n: usize| vec![1.0; n];
    for n in [256, 1024, 8192, 65_536] {
        duel!(format!("idle: axpy, {n}"), [n; 2].map(ones), |[x, y]| axpy(0.5, &*x, &mut *y));
    }
    for n in [1000, 10_000, 100_000, 10_000_000] {
        let values = Vec::from_iter((0..n).map(|i| i % 5 - 2));
        duel!(format!("idle: sum of i32, {n}"), values, |values| total(&*values));
    }
    for n in [9, 16, 64] {
        let data = [n * n, n, n].map(ones);
        duel!(format!("idle: matvec, {n}"), data, |[a, x, y]| matvec(n, &*a, &*x, &mut *y));
    }
    for width in [8, 32] {
        let title = format!("idle: 100 rows of {width}");
        duel!(title, vec![[1.0; 32]; 100], |rows| short_rows(width, &mut *rows, &mut 0));
    }
    for n in [100, 10_000] {
        let (title, data) = (format!("idle: cg, {n}"), [(); 4].map(|()| vec![0.0; n]));
        duel!(title, data, |[x, r, p, q]| cg(20, &mut *x, &mut *r, &mut *p, &mut *q));
    }
    for n in [16, 1024] {
        duel!(format!("idle: 10 steps, {n}"), [n; 2].map(ones), |[a, b]| diffuse(
            10, &mut *a, &mut *b
        ));
        duel!(format!("idle: cosines, {n}"), [n; 2].map(ones), |[a, b]| swing(1, &mut *a, &mut *b));
    }
    for n in [64, 4096] {
        let angles = (0..n).map(|k| std::f64::consts::TAU * k as f64 / n as f64);
        let (sin, cos): (Vec<_>, Vec<_>) = angles.map(f64::sin_cos).unzip();
        let (title, data) = (format!("idle: fft, {n}"), [n; 2].map(ones));
        duel!(title, data, |[re, im]| butterflies(&mut *re, &mut *im, &cos, &sin));
    }
}

fn child(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("this program has a path"));
    command.env(ROLE, role);
    command
}

fn in_child(role: &str) -> f64 {
    let output = child(role).output().expect("the child runs");
    String::from_utf8_lossy(&output.stdout).trim().parse().expect("the child prints a number")
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The speed-up, with the time to start the PEs.
fn first_call() -> f64 {
    let time = |kernel: fn(&mut [f64])| timed(1, || kernel(black_box(&mut [0.0; 200])));
    time(plain::orbits).div_duration_f64(time(parallel::orbits))
}

fn processor_time(n: usize) {
    let clock =
        || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).expect("it is positive");
    let (mut a, mut b) = (vec![1.0; n], vec![1.0; n]);
    let mut share = |kernel: fn(usize, &mut [f64], &mut [f64])| {
        let (before, start) = (clock(), Instant::now());
        for _ in 0..1000 {
            kernel(1, black_box(&mut a), &mut b);
            std::thread::sleep(Duration::from_micros(300));
        }
        let used = clock() - before;
        (used, used.div_duration_f64(start.elapsed()))
    };
    let rounds = [(); 5].map(|()| [share(plain::swing), share(parallel::swing)]);
    let ratio = median(rounds.iter().map(|[plain, cenju]| cenju.0.div_duration_f64(plain.0)));
    let busy = 100.0 * median(rounds.iter().map(|[plain, _]| plain.1));
    println!(
        "processor time, a call on {n} every 300 µs: {ratio:.2}× plain's {busy:.0}% of a core"
    );
}
