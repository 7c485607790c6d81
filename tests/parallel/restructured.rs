//! Nests that run in another order than they are written in.

use std::ops::{AddAssign, Mul};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::harness::{grid, in_parallel, message, noise, pair};

type Rows = Vec<Vec<f64>>;

twins! {
    pub fn product<T: Copy + AddAssign + Mul<Output = T>>(n: usize, zero: T, a: &[T], b: &[T], c: &mut [T]) {
        for i in 0..n {
            for j in 0..n {
                let mut sum = zero;
                for k in 0..n {
                    sum += a[i * n + k] * b[j * n + k];
                }
                c[i * n + j] = sum;
            }
        }
    }

    pub fn product_of_rows(a: &Rows, b: &Rows, c: &mut Rows) {
        for (i, row) in c.iter_mut().enumerate() {
            for (j, cell) in row.iter_mut().enumerate() {
                *cell = (0..b.len()).map(|k| a[i][k] * b[k][j]).sum();
            }
        }
    }

    pub fn eliminate(n: usize, a: &mut Rows) {
        for k in 0..n {
            for i in k + 1..n {
                let factor = a[i][k] / (a[k][k] + 20.0);
                for j in k + 1..n {
                    a[i][j] -= factor * a[k][j];
                }
            }
        }
    }

    pub fn edit_distances(s: &[u8], t: &[u8], d: &mut [u32]) {
        let width = t.len() + 1;
        for i in 1..=s.len() {
            for j in 1..=t.len() {
                let change = if s[i - 1] == t[j - 1] { 0 } else { 1 };
                let shorter = d[(i - 1) * width + j].min(d[i * width + j - 1]);
                d[i * width + j] = (shorter + 1).min(d[(i - 1) * width + j - 1] + change);
            }
        }
    }

    pub fn quotients(n: usize, divisors: &[u32], d: &mut [u32]) {
        for i in 1..n {
            for j in 1..n {
                d[i * n + j] = (d[(i - 1) * n + j] + d[i * n + j - 1]) / divisors[i * n + j];
            }
        }
    }

    pub fn diffuse(steps: usize, n: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) {
        for _ in 0..steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let c = i * n + j;
                    b[c] = 0.25 * (a[c - 1] + a[c + 1] + a[c - n] + a[c + n]);
                }
            }
            std::mem::swap(a, b);
        }
    }

    pub fn upwind(steps: usize, n: usize, m: usize, a: &mut [f64]) {
        for _ in 0..steps {
            for i in (2..n).rev() {
                for j in 0..m {
                    a[i * m + j] += 0.3 * (a[(i - 1) * m + j] - a[(i - 2) * m + j]);
                }
            }
        }
    }

    pub fn echo(delay: usize, a: &mut [f64]) {
        for i in delay..a.len() {
            a[i] += 0.5 * a[i - delay];
        }
    }

    pub fn two_echoes(delay: usize, a: &mut [f64]) {
        for i in delay + 1..a.len() {
            a[i] += 0.5 * a[i - delay] - 0.25 * a[i - delay - 1];
        }
    }

    pub fn cascade(a: &mut [f64], b: &mut [f64]) {
        for i in 1..a.len() {
            a[i] = 0.5 * a[i - 1] + (i as f64).sin();
            b[i] = 0.5 * b[i - 1] + a[i].cos();
        }
    }

    pub fn escape_times(steps: usize, a: &mut [f64]) {
        for _ in 0..steps {
            for x in a.iter_mut() {
                *x *= 1000.0;
                while *x > 1.0 {
                    *x *= 0.9;
                }
            }
        }
    }

    pub fn best_alignment(s: &[u8], t: &[u8], h: &mut [i32]) -> i32 {
        let (width, mut best) = (t.len() + 1, 0);
        for i in 1..=s.len() {
            for j in 1..=t.len() {
                let pair = h[(i - 1) * width + j - 1] + if s[i - 1] == t[j - 1] { 2 } else { -1 };
                let score = pair.max(h[(i - 1) * width + j].max(h[i * width + j - 1]) - 1).max(0);
                h[i * width + j] = score;
                best = best.max(score);
            }
        }
        best
    }

    pub fn shortest_paths(n: usize, d: &mut [f64]) {
        for k in 0..n {
            for i in 0..n {
                let first_leg = d[i * n + k];
                for j in 0..n {
                    d[i * n + j] = d[i * n + j].min(first_leg + d[k * n + j] - 0.11);
                }
            }
        }
    }

    pub fn orbits(a: &mut [f64]) {
        for c in a.iter_mut() {
            let (mut x, mut y) = (0.0, 0.0);
            for _ in 0..20 {
                (x, y) = (x * x - y * y + 0.2 * *c, 2.0 * x * y + 0.1);
            }
            *c = x + y;
        }
    }

    #[allow(clippy::needless_late_init)]
    pub fn locals_that_are_no_numbers(n: usize, x: &[f64], a: &mut [f64]) {
        for i in 0..n {
            let (u, v, turn) = (x[i].exp(), x[i].ln(), x[i].sin_cos());
            let chosen;
            if x[i] > 0.5 { chosen = &u; } else { chosen = &v; }
            for j in 0..n {
                a[j * n + i] += chosen * x[j] + turn.0;
            }
        }
    }

    pub fn local_that_only_seems_a_number(n: usize, x: &[f64], r: &mut [&f64], a: &mut [f64]) {
        for i in 0..n {
            let factor = r[i];
            r[i] = r[i + n];
            for j in 0..n {
                a[j * n + i] += factor * x[j];
            }
        }
    }

    pub fn statements_in_subscripts(n: usize, x: &[f64], a: &mut [f64], b: &mut [f64]) {
        for i in 0..n - 1 {
            a[i] = a[{ b[i] += 7.0; i + 1 }];
        }
        for i in 0..n {
            let _unused = x[{ b[i] += 1.0; i }];
            for j in 0..n {
                a[j * n + i] += x[j];
            }
        }
    }

    pub fn shift_pairs(n: usize, q: &mut [(f64, u8)]) {
        for i in 0..n - 1 {
            q[i] = q[i + 1];
        }
    }

    pub fn until_settled(limit: usize, n: usize, a: &mut [f64]) {
        for _ in 0..limit {
            for j in 0..n {
                for i in 0..n {
                    a[i * n + j] *= 0.5;
                }
            }
            if a[0] < 0.01 {
                break;
            }
        }
    }

    pub fn unused_quotients(n: usize, by: usize, a: &mut [f64]) {
        for j in 0..n {
            let share = n / by;
            for i in 0..j {
                a[i * n + j] = share as f64;
            }
        }
    }
}

mod with_options {
    use crate::harness::{in_parallel, noise, pair, traced};

    fn draw(state: &mut [u64; 1]) -> f64 {
        state[0] = state[0].wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state[0] >> 40) as f64
    }

    twins! {
        [pure(draw), reassociate]
        pub fn draws(n: usize, x: &[f64], a: &mut [f64], b: &mut [f64], c: &mut [f64]) {
            for i in 0..n {
                let mut u = [1_u64];
                let mut v = [2_u64];
                let state = if x[i] > 0.5 { &mut u } else { &mut v };
                for j in 0..n {
                    a[i * n + j] = draw(state);
                    for k in 0..n {
                        b[(i * n + k) * n + j] += x[k * n + j];
                    }
                    c[i * n + j] = draw(state);
                }
            }
        }

        pub fn sweeps_and_sums(steps: usize, n: usize, x: &[f64], a: &mut [f64], b: &mut [f64], sums: &mut [f64]) {
            for t in 0..steps {
                for i in 1..n - 1 { for j in 0..n { b[i * n + j] = a[(i - 1) * n + j] + a[(i + 1) * n + j]; } }
                for i in 1..n - 1 { for j in 0..n { a[i * n + j] = 0.5 * b[i * n + j]; } }
                let mut sum = 0.0;
                for i in 0..20 * n { sum += x[t + i]; }
                sums[t] = sum;
            }
        }
    }

    #[test]
    fn calls_that_share_a_local_keep_their_order() {
        in_parallel(|| {
            let x = noise(144, 1);
            same!((pair(144), noise(1728, 3)), |((a, c), b)| draws(12, &x, a, b, c));
        });
    }

    #[test]
    fn regrouped_sums_do_not_depend_on_the_cache() {
        let print = || {
            let ((mut a, mut b), mut sums) = (pair(900), [0.0; 20]);
            parallel::sweeps_and_sums(20, 30, &noise(620, 3), &mut a, &mut b, &mut sums);
            eprintln!("cenju: {sums:?}");
        };
        let with_cache = |cache| {
            traced(&[("CENJU_PES", "2"), ("CENJU_GRAIN", "0"), ("CENJU_CACHE", cache)], print)
        };
        let (Some(tiled), Some(whole)) = (with_cache("0"), with_cache("1000000")) else { return };
        assert_eq!(tiled[0], "sweeps_and_sums: 2 PEs");
        assert!(tiled[1].starts_with('['), "{tiled:?}");
        assert_eq!(tiled, whole);
        // Only the attribute's twin is compared with itself here.
        let _ = plain::sweeps_and_sums;
    }
}

#[test]
fn products() {
    in_parallel(|| {
        for n in [1, 4, 13, 70] {
            let (a, b) = pair(n * n);
            same!(vec![0.0; n * n], |c| product(n, 0.0, &a, &b, c));
            let a: Vec<_> = a.iter().map(|x| (x * 100.0) as i32).collect();
            same!(vec![0; n * n], |c| product(n, 0, &a, &a, c));
            let (a, b) = (grid(n, n + 3, 1), grid(n + 3, n + 9, 2));
            same!(grid(n, n + 9, 3), |c| product_of_rows(&a, &b, c));
        }
    });
}

#[test]
fn wavefronts() {
    in_parallel(|| {
        for n in [2, 9, 37, 90] {
            same!(grid(n, n, 1), |a| eliminate(n, a));
            let [s, t] = [n, 2 * n + 1]
                .map(|n| Vec::from_iter(noise(n, n as u64).iter().map(|x| (x * 4.0) as u8)));
            let edges = (0..=s.len()).flat_map(|i| (0..=t.len()).map(move |j| (i + j) as u32));
            same!(Vec::from_iter(edges), |d| edit_distances(&s, &t, d));
            same!(vec![0; (s.len() + 1) * (t.len() + 1)], |h| best_alignment(&s, &t, h));
            same!(noise(n * n, 1), |d| shortest_paths(n, d));
        }
    });
}

#[test]
fn a_panic_stops_a_pipeline_and_the_next_one_runs() {
    in_parallel(|| {
        let n = 40;
        for place in [n + 1, 20 * n + 20, n * n - 1] {
            let mut divisors = vec![2; n * n];
            same!(vec![900; n * n], |d| quotients(n, &divisors, d));
            divisors[place] = 0;
            let call =
                AssertUnwindSafe(|| parallel::quotients(n, &divisors, &mut vec![900; n * n]));
            assert_eq!(message(catch_unwind(call).unwrap_err()), "attempt to divide by zero");
        }
    });
}

#[test]
fn sweeps() {
    in_parallel(|| {
        for (steps, n) in [(0, 5), (1, 12), (6, 23), (21, 30)] {
            same!(pair(n * n), |(a, b)| diffuse(steps, n, a, b));
            same!(noise(n * 11, 1), |a| upwind(steps, n, 11, a));
            same!(noise(n * 11, 1), |a| escape_times(steps, a));
        }
    });
}

#[test]
fn recurrences() {
    in_parallel(|| {
        for delay in [0, 1, 5, 64, 299, 400] {
            same!(noise(300, 1), |a| echo(delay, a));
            same!(noise(300, 1), |a| two_echoes(delay, a));
        }
        same!(pair(9000), |(a, b)| cascade(a, b));
    });
}

#[test]
fn unusual_statements_and_types() {
    in_parallel(|| {
        let (n, x) = (13, noise(26, 5));
        same!(noise(n * n, 1), |a| locals_that_are_no_numbers(n, &x, a));
        same!((Vec::from_iter(&x), noise(n * n, 1)), |(r, a)| local_that_only_seems_a_number(
            n, &x, r, a
        ));
        same!(pair(n * n), |(a, b)| statements_in_subscripts(n, &x, a, b));
        same!(Vec::from_iter(x.iter().copied().zip(0..)), |q| shift_pairs(26, q));
        same!(noise(n * n, 1), |a| until_settled(1 << (usize::BITS * 5 / 8), n, a));
        same!(noise(n, 1), |a| orbits(a));
    });
}

#[test]
fn a_repeated_let_keeps_its_panic() {
    in_parallel(|| {
        same!(noise(144, 1), |a| unused_quotients(12, 5, a));
        assert!(same!(noise(1, 1), |a| unused_quotients(1, 0, a)).is_some());
    });
}
