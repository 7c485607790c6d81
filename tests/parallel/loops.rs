//! Nests other than stencils, and dependences that must be kept.

use crate::harness::{in_parallel, noise, pair, with_trace};

const WEIGHTS: [f64; 3] = [0.2, 0.5, 0.3];
const WIDTH: usize = 12;

twins! {
    pub fn product(n: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
        for i in 0..n { for j in 0..n {
            let mut sum = 0.0;
            for k in 0..n { sum += a[i * n + k] * b[k * n + j]; }
            c[i * n + j] = sum;
        } }
    }

    pub fn eliminate(n: usize, a: &mut [f64]) {
        for k in 0..n {
            let pivot = a[k * n + k] + 3.0;
            for i in k + 1..n {
                a[i * n + k] /= pivot;
                for j in k + 1..n { a[i * n + j] -= a[i * n + k] * a[k * n + j]; }
            }
        }
    }

    pub fn mirror(n: usize, a: &mut [f64]) {
        for i in 0..n { for j in 0..i { a[i * n + j] = a[j * n + i] + a[(i - 1) * n + i - 1]; } }
    }

    pub fn fill_then_difference(n: usize, c: &mut [f64], d: &mut [f64]) {
        for i in 0..n { c[i] = (i * i) as f64; }
        for i in 1..n { d[i] = c[i] - c[i - 1]; }
    }

    pub fn normalise(rounds: usize, a: &mut [f64]) {
        for _ in 0..rounds {
            let mut greatest = f64::MIN;
            for i in 0..a.len() { greatest = greatest.max(a[i]); }
            for i in 0..a.len() { a[i] /= greatest; }
        }
    }

    pub fn around_a_recurrence(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for i in 0..n { a[i] = b[i] * 0.5; }
            for i in 1..n { a[i] += 0.25 * a[i - 1]; }
            for i in 0..n { b[n - 1 - i] = a[i]; }
        }
    }

    pub fn into_one_row(n: usize, a: &mut [f64]) {
        for i in 1..n { for j in 0..n { a[j] += a[i * n + j]; } }
    }

    pub fn halves_and_parities(n: usize, a: &mut [f64]) {
        for i in 0..n / 2 { a[2 * i] = a[2 * i + 1] * 3.0; }
        for i in 0..n / 2 { a[i] += a[n / 2 + i]; }
    }

    pub fn signed_and_narrow(radius: i32, count: u8, a: &mut [f64], b: &mut [f64]) {
        for x in -radius..=radius { a[(x + radius) as usize] = (x * x) as f64; }
        for k in 0..=count { b[k as usize] += a[0]; }
    }

    pub fn shadows(n: usize, a: &mut [f64], b: &[f64]) {
        let scale = 2.0;
        let scale = scale * b[0];
        for i in 0..n - 2 {
            let j = i;
            let i = i + 1;
            let mut k = i;
            k += 1;
            a[j] = scale * (b[i] + b[k]);
        }
    }

    pub fn constants(a: &mut [f64], b: &[f64]) {
        let half = 0.5;
        let power = half * 1.0;
        for i in 0..10 { for j in 1..WIDTH - 1 { for k in 0..3 {
            a[i * WIDTH + j] += WEIGHTS[k] * b[i * 12 + j + k - 1].powf(power) * std::f64::consts::PI;
        } } }
    }

    #[allow(non_snake_case, unused_variables)]
    pub fn hidden_constants(n: usize, a: &mut [f64]) {
        let Re = 100.0;
        let PI = 3.0;
        for Re in [400.0, 1000.0] { for i in 0..n { a[i] += Re; } }
        {
            use std::f64::consts::*;
            for i in 0..n { a[i] *= PI; }
        }
    }

    pub fn literal_rows(a: &mut [f64]) {
        for i in 0..10 { for j in 1..12 { a[i * 12 + j] += a[i * 12 + j - 1]; } }
    }

    pub fn sparse_product(starts: &[usize], columns: &[u32], x: &[f64], y: &mut [f64]) {
        for row in 0..y.len() {
            let mut sum = 0.0;
            for k in starts[row]..starts[row + 1] { sum += x[columns[k] as usize]; }
            y[row] = sum;
        }
    }

    pub fn prefix_sum(a: &mut [f64]) {
        for i in 1..a.len() { a[i] += a[i - 1]; }
    }

    pub fn overwrite_from_itself(n: usize, a: &mut [f64]) {
        for i in 0..n { for j in 0..n { a[j] = a[i] + a[n - 1 - j]; } }
    }

    pub fn scatter(places: &[usize], a: &mut [f64]) {
        for i in 0..places.len() { a[places[i]] += i as f64; }
    }

    pub fn last_value(a: &mut [f64]) -> f64 {
        let mut last = -1.0;
        for i in 0..a.len() { last = a[i]; a[i] = 0.0; }
        last
    }

    pub fn sums(a: &[f64]) -> [f64; 3] {
        let (mut from_one, mut falling, mut either) = (1.0, 0.0, 0.0);
        for i in 0..a.len() {
            from_one += a[i];
            falling -= a[i];
            if a[i] > 0.5 { either += a[i]; } else { either += 2.0; }
        }
        [from_one, falling, either]
    }

    pub fn total(a: &[i32]) -> i32 {
        let mut total = 0;
        for i in 0..a.len() { total += a[i]; }
        total
    }

    pub fn own_buffer(a: &mut [f64]) {
        for i in 0..a.len() {
            let mut buffer = [1.0; 3];
            buffer[i % 3] += a[i];
            a[i] = buffer[0] + buffer[1];
        }
    }

    pub fn printing(steps: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) {
        for step in 0..steps {
            for i in 1..a.len() { b[i] = a[i - 1] + step as f64; }
            std::mem::swap(a, b);
            println!("{}", a[1]);
        }
    }
}

#[test]
fn local_accumulator() {
    let (a, b) = pair(13 * 13);
    in_parallel(|| _ = same!(noise(13 * 13, 3), |c| product(13, &a, &b, c)));
}

#[test]
fn triangles() {
    in_parallel(|| {
        for n in [0, 1, 2, 17] {
            same!(noise(n * n, 1), |a| eliminate(n, a));
            same!(noise(n * n, 1), |a| mirror(n, a));
        }
    });
}

#[test]
fn neighbouring_loops_are_synchronised() {
    in_parallel(|| {
        (0..50).for_each(|n| _ = same!(pair(n), |(c, d)| fill_then_difference(n, c, d)))
    });
}

#[test]
fn dividing_an_array_by_its_own_maximum() {
    in_parallel(|| {
        let mut a = [0.0, 1.5, 3.0];
        parallel::normalise(2, &mut a);
        assert_eq!(a, [0.0, 0.5, 1.0]);
        same!(noise(500, 1), |a| normalise(1, a));
    });
}

#[test]
fn sequential_phases_between_parallel_ones() {
    in_parallel(|| _ = same!(pair(31), |(a, b)| around_a_recurrence(25, 31, a, b)));
}

#[test]
fn inner_loop_divided() {
    in_parallel(|| _ = same!(noise(20 * 20, 1), |a| into_one_row(20, a)));
}

#[test]
fn strides_and_quotients() {
    in_parallel(|| {
        [0, 1, 30, 31]
            .into_iter()
            .for_each(|n| _ = same!(noise(n, 1), |a| halves_and_parities(n, a)))
    });
}

#[test]
fn other_counter_types() {
    in_parallel(|| _ = same!(pair(256), |(a, b)| signed_and_narrow(20, 255, a, b)));
}

#[test]
fn shadowed_and_reassigned_subscripts() {
    in_parallel(|| _ = same!(pair(40), |(a, b)| shadows(40, a, b)));
}

#[test]
fn constants_and_literal_strides() {
    in_parallel(|| {
        same!(pair(120), |(a, b)| constants(a, b));
        same!(noise(120, 1), |a| literal_rows(a));
    });
}

#[test]
fn constants_that_are_shadowed() {
    in_parallel(|| _ = same!(noise(20, 1), |a| hidden_constants(20, a)));
}

#[test]
fn gathers() {
    let starts: Vec<_> = (0..=20).map(|row| row * (row + 1) / 2).collect();
    let columns: Vec<_> = (0..210).map(|k| k * 7 % 20).collect();
    in_parallel(|| _ = same!(pair(20), |(x, y)| sparse_product(&starts, &columns, x, y)));
}

#[test]
fn dependent_loops_say_why() {
    let expected = [
        "prefix_sum: sequential: one iteration of the loop over `i` may write an element of `a` that another uses",
        "overwrite_from_itself: sequential: one iteration of the loop over `j` may write an element of `a` that another uses",
        "scatter: 3 PEs",
        "last_value: 3 PEs",
    ];
    with_trace(&expected, || {
        same!(noise(30, 1), |a| prefix_sum(a));
        same!(noise(30, 1), |a| overwrite_from_itself(30, a));
        same!(noise(3, 1), |a| scatter(&[0, 2, 0, 1, 2, 0], a));
        same!(noise(30, 1), |a| last_value(a));
        same!(noise(0, 1), |a| last_value(a));
    });
}

#[test]
fn sums_and_buffers_keep_their_meaning() {
    same!(noise(100, 1), |a| sums(a));
    same!(noise(100, 1), |a| own_buffer(a));
    // The second half alone would overflow.
    assert_eq!(parallel::total(&[-5, 0, i32::MAX, 1]), plain::total(&[-5, 0, i32::MAX, 1]));
}

#[test]
fn regions_inside_a_loop_that_is_not_understood() {
    in_parallel(|| _ = same!(pair(30), |(a, b)| printing(5, a, b)));
}
