//! When a guard fails the original code runs, and panics where it would have.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::harness::{grid, in_parallel, message, noise, pair, with_trace};

twins! {
    pub fn shift(n: usize, a: &mut [f64], b: &[f64]) {
        for i in 0..n { a[i] = b[i + 1]; }
    }

    pub fn into_the_previous_row(n: usize, b: &mut [f64]) {
        for i in 1..n { for j in 0..n { b[i * n + j] += b[i * n + j - 1]; } }
    }

    pub fn all_but_the_last(n: usize, a: &mut [f64]) {
        for i in 0..n - 1 { a[i] = 1.0; }
    }

    pub fn narrowed(n: usize, a: &mut [f64]) {
        for i in 0..n { a[i as u8 as usize] += 1.0; }
    }

    pub fn there_and_back(n: usize, k: usize, a: &mut [f64]) {
        for i in 0..n { a[i - k + k] = 2.0; }
    }

    pub fn strided(n: usize, stride: usize, a: &mut [f64]) {
        for i in 0..n { a[i * stride] += i as f64; }
    }

    pub fn from_a_base(n: usize, base: usize, a: &mut [f64]) {
        for i in 0..n { for j in 1..n { a[base + i * n + j] += a[base + i * n + j - 1]; } }
    }

    pub fn scale(n: usize, a: &mut [Vec<f64>]) {
        for i in 0..n { for j in 0..n { a[i][j] *= 2.0; } }
    }

    pub fn parts(n: usize, count: usize, a: &mut [f64]) {
        for i in 0..n { for j in 0..n / count { a[i * n + j] = 0.0; } }
    }

    pub fn gather(places: &[usize], from: &[f64], to: &mut [f64]) {
        for i in 0..places.len() { to[i] = from[places[i]]; }
    }

    pub fn for_ever(a: &mut [i32], divisors: &[i32]) {
        for _ in 0..1_000_000_000_000_u64 { for i in 0..a.len() { a[i] /= divisors[i]; } }
    }

    pub fn reciprocals(steps: usize, a: &mut [i32], b: &mut [i32]) {
        for _ in 0..steps {
            for i in 1..a.len() { b[i] = 100 / a[i - 1]; }
            for i in 1..a.len() { a[i] = b[i]; }
        }
    }
}

#[test]
fn one_past_the_end() {
    with_trace(
        &["shift: 3 PEs", "shift: sequential: a subscript of `b` may be out of bounds"],
        || {
            assert_eq!(same!(pair(30), |(a, b)| shift(29, a, b)), None);
            let panic = same!(pair(30), |(a, b)| shift(30, a, b));
            assert_eq!(panic.unwrap(), "index out of bounds: the len is 30 but the index is 30");
        },
    );
}

#[test]
fn flat_subscript_that_leaves_its_row() {
    with_trace(
        &["into_the_previous_row: sequential: a flat subscript of `b` may leave its row"],
        || {
            assert_eq!(same!(noise(144, 1), |b| into_the_previous_row(12, b)), None);
        },
    );
}

#[test]
fn arithmetic_that_wraps() {
    let expected = ["all_but_the_last", "narrowed", "there_and_back"].map(|name| {
        format!("{name}: sequential: a subscript, a loop bound or a condition may overflow")
    });
    with_trace(&expected.each_ref().map(String::as_str), || {
        assert!(same!(noise(5, 1), |a| all_but_the_last(0, a)).is_some());
        assert_eq!(same!(noise(600, 1), |a| narrowed(600, a)), None);
        same!(noise(20, 1), |a| there_and_back(20, 1, a));
    });
}

#[test]
fn strides_of_zero_and_beyond_reason() {
    let expected = [
        "strided: 3 PEs",
        "strided: sequential: a flat subscript of `a` may leave its row",
        "strided: sequential: a subscript of `a` may be out of bounds",
        "strided: sequential: `stride` is too large for a subscript or a loop bound",
    ];
    // Guards compute in 64 bits, for which no narrower `usize` is too large.
    with_trace(&expected[..if usize::BITS == 64 { 4 } else { 3 }], || {
        let large = 1 << (usize::BITS * 5 / 8);
        for (n, stride) in [(20, 3), (20, 0), (large, large), (20, 1 << (usize::BITS - 1))] {
            same!(noise(60, 1), |a| strided(n, stride, a));
        }
    });
}

#[test]
fn ragged_rows() {
    with_trace(&["scale: sequential: the rows of `a` differ in length"], || {
        let mut a = grid(10, 10, 1);
        a[6].pop();
        assert!(same!(a, |a| scale(10, a)).is_some());
    });
}

#[test]
fn division_by_zero_in_a_bound() {
    with_trace(
        &["parts: sequential: a subscript or a loop bound may divide by zero", "parts: 3 PEs"],
        || {
            assert!(same!(noise(9, 1), |a| parts(3, 0, a)).is_some());
            assert_eq!(same!(noise(9, 1), |a| parts(0, 0, a)), None);
        },
    );
}

#[test]
fn a_panic_ends_a_time_loop_that_has_no_barrier() {
    in_parallel(|| assert!(same!([0; 8], |a| for_ever(a, &[0, 1, 1, 1, 1, 1, 1, 1])).is_some()));
}

#[test]
fn other_panics_reach_the_caller_from_any_pe() {
    let panic_of =
        |call: &mut dyn FnMut()| message(catch_unwind(AssertUnwindSafe(call)).unwrap_err());
    in_parallel(|| {
        for bad in [0, 10, 19] {
            let mut places: Vec<_> = (0..20).collect();
            places[bad] = 77;
            let panic = panic_of(&mut || parallel::gather(&places, &[0.0; 20], &mut [0.0; 20]));
            assert_eq!(panic, "index out of bounds: the len is 20 but the index is 77");

            let mut a = [10; 21];
            a[bad] = 0;
            let panic = panic_of(&mut || parallel::reciprocals(5, &mut a, &mut [0; 21]));
            assert_eq!(panic, "attempt to divide by zero");

            same!(([10; 21], [0; 21]), |(a, b)| reciprocals(5, a, b));
            same!(pair(20), |(a, b)| gather(&[3; 20], a, b));
        }
    });
}

#[test]
fn rows_may_begin_anywhere() {
    in_parallel(|| _ = same!(noise(120, 1), |a| from_a_base(10, 13, a)));
}
