//! One region of each kind, against its twin. `.ci/platforms` builds this file as a program for
//! WebAssembly, where the other tests cannot start their threads and child processes.

#![cfg(all(feature = "macros", not(loom)))]
#![expect(clippy::needless_range_loop, reason = "the subject is indexed loops")]

#[macro_use]
#[path = "../parallel/harness.rs"]
#[expect(dead_code, unused_macros, reason = "only its twins are needed")]
mod harness;

use harness::{noise, pair};

twins! {
    [require]

    pub fn stencil(steps: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 1..a.len() - 1 { b[i] = 0.5 * (a[i - 1] + a[i + 1]); }
            for i in 1..a.len() - 1 { a[i] = 0.5 * (b[i - 1] + b[i + 1]); }
        }
    }

    pub fn product(n: usize, a: &[f64], c: &mut [f64]) {
        for i in 0..n {
            for j in 0..n {
                for k in 0..n { c[i * n + j] += a[i * n + k] * a[k * n + j]; }
            }
        }
    }

    pub fn scatter(x: &[f64], bins: &mut [f64]) -> f64 {
        let mut sum = 0.0;
        for i in 0..x.len() {
            let y = x[i].sin().exp();
            bins[(y * 1e3) as usize % 16] += y;
            sum += y;
        }
        sum
    }

    pub fn substitute(earlier: &[usize], x: &mut [f64]) {
        for i in 1..x.len() { x[i] = (x[i] + x[earlier[i]]).sin().exp(); }
    }

    pub fn filter(x: &[f64]) -> Vec<f64> {
        x.iter().map(|x| x.sin().exp()).filter(|y| *y > 2.0).collect()
    }
}

#[cfg_attr(test, test)]
fn main() {
    // The sizes fall on both sides of the cost model's thresholds, and the calls outlast the first trials.
    for (n, calls) in [(2, 100), (20, 100), (150, 3)] {
        let (x, earlier) = (noise(n * n, 3), Vec::from_iter((0..n * n).map(|i| i / 2)));
        for _ in 0..calls {
            same!(pair(n * n), |(a, b)| stencil(40, a, b));
            same!(x.clone(), |c| product(n, &x, c));
            same!([0.0; 16], |bins| scatter(&x, bins));
            same!(x.clone(), |x| substitute(&earlier, x));
            same!((), |_| filter(&x));
        }
    }
    let sums = cenju::Machine::new(1).unwrap().run(|pe| pe.all_reduce(7, |a, b| a + b));
    assert_eq!(sums.unwrap(), [7]);
    #[cfg(target_family = "wasm")]
    assert_eq!(cenju::Machine::new(2).unwrap_err().kind(), cenju::ErrorKind::Spawn);
}
