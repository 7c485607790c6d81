use rayon::prelude::*;

use super::solver::{System, substitute};

/// No task updates fewer elements.
const GRAIN: usize = 16_384;

pub fn solve(System { a, b, x }: &mut System) {
    let n = a.rows();
    let mut order: Vec<usize> = (0..n).collect();
    for k in 0..n {
        let pivot = (k..n).max_by(|&i, &j| a[(i, k)].abs().total_cmp(&a[(j, k)].abs())).unwrap();
        assert!(a[(pivot, k)] != 0.0, "the matrix is singular");
        let (top, below) = a.as_mut_slice()[k * n..].split_at_mut(n);
        if pivot != k {
            top.swap_with_slice(&mut below[(pivot - k - 1) * n..][..n]);
            order.swap(k, pivot);
        }
        below.par_chunks_mut(n).with_min_len(GRAIN.div_ceil(n - k)).for_each(|row| {
            let factor = row[k] / top[k];
            row[k] = factor;
            for (value, above) in row[k + 1..].iter_mut().zip(&top[k + 1..]) {
                *value -= factor * above;
            }
        });
    }
    *x = substitute(a, &order, b);
}
