//! A crate may forbid any lint that its own code passes.

#![forbid(warnings, unused, nonstandard_style, rust_2018_idioms)]
#![forbid(dead_code, unreachable_code, unused_assignments, unused_braces, unused_imports)]
#![forbid(unused_labels, unused_mut, unused_parens, unused_unsafe, unused_variables)]
#![forbid(unused_qualifications, unused_results, trivial_casts, trivial_numeric_casts)]
#![forbid(let_underscore_drop, single_use_lifetimes, unused_lifetimes, static_mut_refs)]
#![forbid(deprecated, missing_copy_implementations, redundant_lifetimes, unit_bindings)]
#![forbid(clippy::unwrap_used, clippy::double_parens)]

use crate::harness::{in_parallel, noise};

#[cenju::parallel]
mod kernels {
    fn first_above(row: &[f64], level: f64) -> usize {
        for j in 0..row.len() {
            if row[j] > level {
                return j;
            }
        }
        unreachable!("the last is above any level")
    }

    fn root(x: f64) -> f64 {
        let mut guess = 1.0;
        loop {
            let next = 0.5 * (guess + x / guess);
            if (next - guess).abs() < 1e-9 {
                return next;
            }
            guess = next;
        }
    }

    pub(super) fn searches(rows: &[Vec<f64>], out: &mut [f64]) {
        'rows: for i in 0..rows.len() {
            let (place, mut total) = (first_above(&rows[i], 0.5), 0.0);
            for (j, x) in rows[i].iter().enumerate() {
                if j > place + 3 {
                    continue 'rows;
                }
                total += (x + 1.0) * root(*x);
                out[i] = total;
            }
        }
    }

    pub(super) fn sums(a: &[f64], b: &[f64]) -> f64 {
        let mut first: f64 = a.iter().zip(b).map(|(x, y)| x * y).sum();
        let second: f64 = b.iter().fold(0.0, |sum, x| sum + x);
        first += 1.0;
        first / second
    }

    pub(super) fn products(n: usize, a: &[f64], c: &mut [f64]) -> usize {
        let mut count = 0;
        for i in 0..n {
            for j in 0..n {
                let mut sum;
                sum = 0.0;
                for k in 0..n {
                    sum += a[i * n + k] * a[k * n + j];
                }
                c[i * n + j] = sum;
                count += usize::from(sum > 4.0);
            }
        }
        count
    }
}

#[test]
fn regions_earn_no_warning() {
    in_parallel(|| {
        let (mut out, a) = ([0.0; 20], noise(400, 1));
        kernels::searches(&vec![vec![0.25, 4.0]; 20], &mut out);
        assert_eq!(out, [1.25 * 0.5 + 5.0 * 2.0; 20]);
        assert_eq!(kernels::sums(&[2.0; 50], &[1.0; 50]), 2.02);
        assert!(kernels::products(20, &a, &mut [0.0; 400]) > 300);
    });
}
