//! Other ways to write a loop.

use crate::harness::{in_parallel, noise, pair, with_trace};

twins! {
    pub fn sweep_up_and_down(n: usize, a: &mut [f64]) {
        for i in (0..n - 1).rev() { for j in 1..n { a[i * n + j] -= 0.3 * a[(i + 1) * n + j - 1]; } }
        for i in (0..n).rev() { for j in (1..=n - 1).rev() { a[i * n + j - 1] += 0.3 * a[i * n + j]; } }
    }

    pub fn red_black(steps: usize, n: usize, a: &mut [f64]) {
        for _ in 0..steps {
            for i in (1..n - 1).step_by(2) { a[i] = 0.5 * (a[i - 1] + a[i + 1]); }
            for i in (2..n - 1).step_by(2) { a[i] = 0.5 * (a[i - 1] + a[i + 1]); }
        }
    }

    pub fn stepped(start: i32, end: i32, step: usize, a: &mut [f64], b: &mut [f64]) {
        for i in (start..end).step_by(step) { a[(i + 20) as usize] += i as f64; }
        for i in (start..=end).rev().step_by(step) { b[(i + 20) as usize] += i as f64; }
        for i in (start..end).step_by(step).rev() { for j in 0..a.len() { a[j] = 0.5 * a[j] + i as f64; } }
    }

    pub fn skipping(n: usize, a: &mut [f64], b: &[f64]) {
        for i in 0..n {
            if i == 0 || i == n - 1 { a[i] = 0.0; continue; }
            let (i, left, right) = (i + 1, b[i - 1], b[i + 1]);
            if left > right { continue }
            a[i - 1] = right - left;
        }
    }
}

#[test]
fn reversed() {
    in_parallel(|| {
        [1, 2, 15].into_iter().for_each(|n| _ = same!(noise(n * n, 1), |a| sweep_up_and_down(n, a)))
    });
}

#[test]
fn with_a_step() {
    in_parallel(|| {
        [2, 3, 30, 31].into_iter().for_each(|n| _ = same!(noise(n, 1), |a| red_black(20, n, a)));
        for (start, end, step) in
            [(-20, 19, 1), (-19, 18, 3), (-5, 6, 11), (0, 0, 2), (9, -9, 4), (1, 2, 1000)]
        {
            same!(pair(40), |(a, b)| stepped(start, end, step, a, b));
        }
    });
}

#[test]
fn a_step_of_zero() {
    with_trace(&["stepped: sequential: a subscript or a loop bound may divide by zero"], || {
        assert!(same!(pair(40), |(a, b)| stepped(0, 0, 0, a, b)).is_some());
    });
}

#[test]
fn continue_and_tuples() {
    in_parallel(|| {
        [0, 1, 40].into_iter().for_each(|n| _ = same!(pair(n), |(a, b)| skipping(n, a, b)))
    });
}
