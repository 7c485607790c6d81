//! Contests beside other work. One call in many may lose a whole time slice, so they compare
//! total times.

use std::hint::{black_box, spin_loop};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::common::is_chosen;
use crate::kernels::{parallel, plain};
use crate::{child, median};

const LENGTH: usize = 1024;
const ROUNDS: usize = 7;
const SPELL: Duration = Duration::from_millis(400);

type Kernel = fn(usize, &mut [f64], &mut [f64]);

/// Steps in a second, while `kernel` is called for `spell`.
fn speed(kernel: Kernel, steps: usize, spell: Duration) -> f64 {
    let (mut a, mut b) = (vec![1.0; LENGTH], vec![1.0; LENGTH]);
    let (start, mut done) = (Instant::now(), 0);
    while start.elapsed() < spell {
        kernel(steps, black_box(&mut a), &mut b);
        done += steps;
    }
    done as f64 / start.elapsed().as_secs_f64()
}

fn beside_threads<T>(threads: usize, run: impl FnOnce() -> T) -> T {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    spin_loop();
                }
            });
        }
        let result = run();
        is_over.store(true, Relaxed);
        result
    })
}

fn contest(title: &str) {
    for steps in [1, 200, 10_000] {
        let mut totals = [0.0; 2];
        for _ in 0..ROUNDS {
            totals[0] += speed(plain::swing, steps, SPELL);
            totals[1] += speed(parallel::swing, steps, SPELL);
        }
        let ratio = totals[1] / totals[0];
        println!("{title}, {steps} steps in a call: {ratio:.2}× as fast as plain");
    }
}

/// The other cenju process. It ends when its parent does.
pub fn rival() {
    std::thread::spawn(|| {
        loop {
            speed(parallel::swing, 200, SPELL);
        }
    });
    std::io::read_to_string(std::io::stdin()).expect("stdin is a pipe");
}

pub fn contests() {
    for threads in [1, 2] {
        let title = format!("beside {threads} busy threads");
        if is_chosen(&title) {
            beside_threads(threads, || contest(&title));
        }
    }
    if is_chosen("beside a cenju process") {
        let mut rival = child("rival").stdin(Stdio::piped()).spawn().expect("the rival starts");
        contest("beside a cenju process");
        rival.wait().expect("the rival ends");
    }
    if is_chosen("recovery") {
        [1, 200].into_iter().for_each(recovery);
    }
}

/// Compares the speed from 100 ms after the cores come free with that a second later.
fn recovery(steps: usize) {
    let speed = |milliseconds| speed(parallel::swing, steps, Duration::from_millis(milliseconds));
    let round = |_| {
        beside_threads(1, || speed(500));
        let [_, soon, _, later] = [100, 50, 850, 50].map(speed);
        soon / later
    };
    let ratio = median((0..ROUNDS).map(round));
    println!("recovery, {steps} steps in a call: {ratio:.2}× full speed after 100 ms");
}
