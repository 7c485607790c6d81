//! Nests that run in another order than they are written in.

use std::ops::{AddAssign, Mul};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::harness::{grid, in_parallel, message, noise, pair, with_trace};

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

    pub fn names(n: usize, parts: &[Text], lines: &mut [Text]) {
        for i in 0..n {
            let mut line = &parts[i] * &parts[0];
            for j in 0..n {
                line += &parts[j * n + i];
            }
            line += &parts[1];
            lines[i] = line;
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

/// It has operators, but is neither a number nor `Copy`.
#[derive(Clone, Debug)]
pub struct Text(String);

impl Mul for &Text {
    type Output = Text;

    fn mul(self, other: Self) -> Text {
        Text(format!("{}*{}", self.0, other.0))
    }
}

impl AddAssign<&Text> for Text {
    fn add_assign(&mut self, other: &Text) {
        self.0 += &other.0;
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
fn a_local_that_is_no_number_compiles_and_runs_as_written() {
    with_trace(&["?"], || {
        let parts: Vec<_> = (0..81).map(|number: i32| Text(number.to_string())).collect();
        same!(parts.clone(), |lines| names(9, &parts, lines));
    });
}

#[test]
fn a_repeated_let_keeps_its_panic() {
    in_parallel(|| {
        same!(noise(144, 1), |a| unused_quotients(12, 5, a));
        assert!(same!(noise(1, 1), |a| unused_quotients(1, 0, a)).is_some());
    });
}
