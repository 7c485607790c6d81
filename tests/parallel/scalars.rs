//! Variables that a parallel loop assigns, and scratch arrays.

use crate::harness::{grid, in_parallel, noise, pair};

twins! {
    [require]

    pub fn last_values(n: usize, a: &mut [f64]) -> (f64, usize, bool) {
        let (mut last, mut place, mut is_found) = (-1.0, 99, false);
        for i in 0..n {
            last = a[i] * 2.0;
            a[i] = last;
            if last > 1.9 { place = i; is_found = true; }
        }
        (last, place, is_found)
    }

    pub fn backwards(a: &[f64]) -> usize {
        let mut first = usize::MAX;
        for i in (0..a.len()).rev() { if a[i] > 0.8 { first = i; } }
        first
    }

    pub fn declared_ahead(n: usize, a: &mut [f64]) {
        let mut x;
        let mut y: f64;
        for i in 0..n { x = a[i]; y = x * x; a[i] = x + y; }
    }

    pub fn inductions(n: usize, a: &mut [f64], b: &mut [f64]) -> (usize, i32) {
        let (mut k, mut down) = (1, 50);
        for i in 0..n {
            for j in 0..3 { a[k] = (i + j) as f64; k += 1; }
            down -= 2;
            b[i] = f64::from(down);
        }
        (k, down)
    }

    pub fn counted_while(n: usize, a: &mut [f64]) -> usize {
        let mut i = 2;
        while i < n { a[i] += i as f64; i += 1; }
        i -= 12;
        while i < a.len() { a[i] *= 3.0; i += 1; }
        i
    }

    #[expect(clippy::assign_op_pattern, reason = "it is the subject")]
    pub fn integer_sums(a: &[i32]) -> (i32, i64, u8) {
        let (mut from_one, mut falling, mut count) = (1, 0_i64, 0);
        for &x in a {
            if x % 2 == 0 { from_one += x; } else { from_one -= 3; count += 1; }
            falling = falling - i64::from(x);
        }
        (from_one, falling, count)
    }

    pub fn sum(a: &[i32]) -> i32 {
        let mut total = 0;
        for x in a { total += x; }
        total
    }

    pub fn bits(a: &[u64]) -> (u64, u64, u64, u64, bool) {
        let (mut all, mut any, mut parity, mut hash, mut are_odd) = (!0, 1, 5, 7_u64, true);
        for i in 0..a.len() {
            all &= a[i];
            any |= a[i] << 1;
            parity ^= a[i];
            hash = hash.wrapping_add(a[i].wrapping_mul(u64::MAX / 3));
            are_odd &= a[i] % 2 == 1;
        }
        (all, any, parity, hash, are_odd)
    }

    pub fn extremes(a: &[f64]) -> (f64, f64, f64, usize, usize) {
        let (mut low, mut high, mut peak) = (f64::INFINITY, 0.0_f64, 0.0);
        let (mut first, mut dip, mut last) = (0, 2.0, 0);
        for i in 0..a.len() {
            low = low.min(a[i]);
            high = f64::max(a[i].abs(), high);
            if a[i] > peak { peak = a[i]; first = i; }
            if dip >= a[i] { last = i; dip = a[i]; }
        }
        (low, high, peak + dip, first, last)
    }

    pub fn normalise(a: &mut [f64]) {
        let mut top = 0.0_f64;
        for i in 0..a.len() { top = top.max(a[i]); }
        for i in 0..a.len() { a[i] /= top; }
    }

    pub fn through_a_reference(a: &[f64], count: &mut usize) {
        for x in a { if *x > 0.5 { *count += 1; } }
    }

    pub fn running_sum(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            let mut sum = 0.0;
            for i in 0..n { sum += a[i]; a[i] = sum * 0.1; }
            for i in 0..n { b[i] += sum; }
        }
    }

    pub fn scratch_row(n: usize, a: &mut [Vec<f64>], row: &mut [f64]) {
        for i in 0..n {
            for j in 0..n { row[j] = a[i][j] * 2.0; }
            for j in 0..n { a[i][j] = row[n - 1 - j] + row[j]; }
        }
    }

    pub fn tridiagonal(n: usize, a: &mut [f64]) -> Vec<f64> {
        let mut factors = vec![0.0; n + 1];
        for i in (0..n).rev() {
            factors[0] = a[i * n];
            for j in 1..n { factors[j] = a[i * n + j] / (2.0 + factors[j - 1]); }
            for j in (0..n - 1).rev() { a[i * n + j] -= factors[j] * a[i * n + j + 1]; }
        }
        factors
    }

    pub fn fresh_buffers(n: usize, a: &mut [f64]) {
        for i in 0..n {
            let (mut small, mut large) = ([0.0; 4], vec![1.0; n]);
            for k in 0..4 { small[k] += a[i] * k as f64; large[k] += small[k]; }
            a[i] = large.iter().sum::<f64>() + small[3];
        }
    }

    // Otherwise the plain twin's buffer would lie in the frame of the test.
    #[inline(never)]
    pub fn large_buffer(a: &mut [u8]) {
        for x in a.iter_mut() {
            let mut buffer = [1; 1 << 20];
            buffer[usize::from(*x)] = 2;
            *x = buffer[3];
        }
    }

    pub fn offset(n: usize, d: usize, a: &mut [f64]) {
        for i in 0..n { a[i] += a[i + d * d]; }
    }
}

#[test]
fn last_values_are_kept() {
    in_parallel(|| {
        for seed in 0..20 {
            same!(noise(20, seed), |a| last_values(20, a));
            same!(noise(20, seed), |a| backwards(a));
        }
        same!(noise(20, 1), |a| declared_ahead(20, a));
    });
}

#[test]
fn a_loop_that_never_runs_keeps_the_old_values() {
    in_parallel(|| _ = same!(noise(20, 1), |a| last_values(0, a)));
}

#[test]
fn induction_variables() {
    in_parallel(|| {
        same!(pair(70), |(a, b)| inductions(20, a, b));
        same!(noise(20, 1), |a| counted_while(20, a));
    });
}

#[test]
fn exact_reductions() {
    in_parallel(|| {
        same!(Vec::from_iter(-20..50), |a| integer_sums(a));
        same!(Vec::from_iter((0..40).map(|i| (i * 0x9e37_79b9) | 0x101)), |a| bits(a));
        same!((noise(20, 1), 4), |(a, count)| through_a_reference(a, count));
        same!(pair(20), |(a, b)| running_sum(3, 20, a, b));
        for seed in 0..20 {
            let mut ties: Vec<_> =
                noise(30, seed).iter().map(|x| (x * 4.0).floor() / 4.0 + 0.25).collect();
            ties[seed as usize] = f64::NAN;
            same!(ties, |a| extremes(a));
        }
        let mut a = [0.0, 1.5, 3.0].repeat(3);
        same!(a.clone(), |a| normalise(a));
        parallel::normalise(&mut a);
        assert_eq!(a, [0.0, 0.5, 1.0].repeat(3));
    });
}

#[test]
fn a_sum_overflows_just_when_the_original_does() {
    in_parallel(|| {
        assert_eq!(same!([-5, 0, 0, 0, 0, 0, i32::MAX, 1], |a| sum(a)), None);
        let panic = same!([5, 0, 0, 0, 0, 0, i32::MAX, -9], |a| sum(a));
        assert_eq!(panic.is_some(), cfg!(debug_assertions));
        same!([-5, 0, 0, 0, 0, 0, i32::MIN, 9], |a| sum(a));
    });
}

#[test]
fn scratch_arrays() {
    in_parallel(|| {
        same!((grid(10, 10, 1), noise(12, 2)), |(a, row)| scratch_row(10, a, row));
        same!(noise(100, 1), |a| tridiagonal(10, a));
        same!(noise(10, 1), |a| fresh_buffers(10, a));
        // A test's stack has room for one such buffer, and not for two.
        same!([3; 10], |a| large_buffer(a));
    });
}

#[test]
fn an_unknown_offset_is_guarded() {
    let expected = ["offset: 3 PEs", "offset: sequential: two parts of `a` may overlap"];
    crate::harness::with_trace(&expected, || {
        for d in [0, 3, 4, 2, 1] {
            same!(noise(25, 1), |a| offset(9, d, a));
        }
    });
}
