//! Correct code that the guards must let through.

#![allow(
    clippy::unnecessary_cast,
    clippy::excessive_precision,
    reason = "such casts are a subject"
)]

use crate::harness::{in_parallel, noise, pair, with_trace};

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Header {
    _tag: u8,
    count: u32,
}

twins! {
    [require]

    pub fn tiled(n: usize, tile: usize, from: &[f64], to: &mut [f64]) {
        for top in (0..n).step_by(tile) {
            for left in (0..n).step_by(tile) {
                for i in top..(top + tile).min(n) {
                    for j in left..(left + tile).min(n) {
                        to[j * n + i] = from[i * n + j];
                    }
                }
            }
        }
    }

    pub fn maybe_shifted(is_shifted: bool, gap: usize, a: &[f64], b: &mut [f64]) {
        for i in 0..b.len() {
            if is_shifted {
                b[i] = a[i + a.len() / gap];
            } else {
                b[i] = a[i];
            }
        }
    }

    pub fn beyond_literals(x: f32, k: i64, a: &[f64], b: &mut [f64]) {
        for i in 0..b.len() {
            // As an `f64` first, the literal would round to -1.
            if x < -1.000_000_059_604_644_775_390_625_001 as f32 || k < -3_000_000_000 as i64 {
                b[i] = a[i + 1000];
            } else {
                b[i] = a[i];
            }
        }
    }

    pub fn flagged(headers: &[Header], b: &mut [f64]) {
        for i in 0..b.len() {
            if headers[0].count > 0 {
                b[i] = 1.0;
            } else {
                println!("there is no header");
            }
        }
    }

    pub fn checked(limits: &[(f64, u32)], b: &mut [f64]) {
        for i in 0..b.len() {
            if limits[0].1 == 0 {
                println!("there is no limit");
            }
            b[i] = b[i].min(limits[0].0);
        }
    }

    pub fn odd_ones(n: usize, a: &mut [f64]) {
        for i in 0..n {
            if 2 * i + 1 < a.len() {
                a[2 * i + 1] += 1.0;
            }
        }
    }

    pub fn alternate_rows(n: usize, m: usize, first: usize, a: &mut [f64]) {
        for i in (first..n - 1).step_by(2) {
            for j in (1..m - 1).step_by(2) {
                a[i * m + j] = a[(i - 1) * m + j] + a[(i + 1) * m + j] + a[i * m + j - 1] + a[i * m + j + 1];
            }
        }
    }

    pub fn spaced_rows(n: usize, m: usize, step: usize, a: &mut [f64]) {
        for i in (0..n).step_by(step) {
            for j in (0..m).step_by(step) {
                a[i * m + j] *= 2.0;
            }
        }
    }

    pub fn lines(lines: usize, length: usize, across: usize, along: usize, a: &mut [f64]) {
        for line in 0..lines {
            for k in 0..length {
                a[line * across + k * along] *= 0.5;
            }
        }
    }

    pub fn spaced(offset: usize, stride: usize, count: usize, a: &mut [f64], b: &[f64]) {
        for k in 0..count {
            a[offset + k * stride] += b[(count - 1 - k) * stride];
        }
    }

    pub fn pairs(half: usize, a: &mut [f64]) {
        for start in (0..a.len()).step_by(2 * half) {
            for k in 0..half {
                let other = a[start + k + half];
                a[start + k + half] = a[start + k] - other;
                a[start + k] += other;
            }
        }
    }

    pub fn through_a_tile(k: usize, a: &[f64], b: &mut [f64], tile: &mut [f64]) {
        for first in (0..a.len()).step_by(k) {
            let end = a.len().min(first + k);
            for i in first..end {
                tile[i - first] = a[i];
            }
            for i in first..end {
                b[i] = tile[i - first];
            }
        }
    }

    pub fn in_fixed_rows(n: usize, m: usize, step: usize, a: &mut [f64]) {
        for i in 0..n {
            for j in (0..m).step_by(step) {
                a[i * 32 + j] += 1.0;
            }
        }
    }

    pub fn parts_of_rows(n: usize, m: usize, k: usize, a: &mut [f64]) {
        for i in 0..n {
            for j in 0..m / k {
                a[i * m + j] = 1.0;
            }
            for j in 0..m - k {
                a[i * m + j] += 0.5;
            }
        }
    }

    pub fn numbered(first: u8, a: &mut [f64]) {
        for (item, number) in a.iter_mut().zip(first..) {
            *item = number as f64;
        }
    }

    pub fn copy_grid(n: usize, m: usize, width: usize, offset: usize, a: &mut [f64]) {
        for i in 0..n {
            for j in 0..width {
                a[offset + i * m + j] = a[i * m + j];
            }
        }
    }

    pub fn matches(text: &[char], wanted: char, hits: &mut [u8]) {
        for i in 0..text.len() {
            hits[i] = if text[i] == wanted || text[i] < 'c' { 1 } else { 0 };
        }
    }

    pub fn ramp(low: i32, high: i32, a: &mut [f64]) {
        for (k, item) in (low..=high).zip(a.iter_mut()) {
            *item = k as f64;
        }
    }

    pub fn smooth(steps: usize, old: &mut Box<[f64]>, new: &mut Box<[f64]>) {
        for _ in 0..steps {
            for i in 1..old.len() - 1 {
                new[i] = 0.5 * (old[i - 1] + old[i + 1]);
            }
            std::mem::swap(old, new);
        }
    }
}

#[test]
fn tiles_of_any_size() {
    in_parallel(|| {
        for tile in [1, 4, 5, 30] {
            same!(pair(400), |(from, to)| tiled(20, tile, from, to));
        }
    });
}

#[test]
fn an_arm_that_is_never_taken() {
    in_parallel(|| _ = same!(pair(20), |(a, b)| maybe_shifted(false, 0, a, b)));
}

#[test]
fn a_condition_means_in_a_guard_what_it_does_in_the_loop() {
    in_parallel(|| {
        _ = same!(pair(20), |(a, b)| beyond_literals(-1.000_000_1, -2_000_000_000, a, b))
    });
}

#[test]
fn a_condition_on_a_field() {
    with_trace(
        &[
            "checked: 3 PEs",
            "flagged: sequential: an element of `headers` is a union, or is packed",
        ],
        || {
            same!(noise(20, 1), |b| checked(&[(0.5, 1)], b));
            same!(noise(20, 1), |b| flagged(&[Header { _tag: 0, count: 1 }], b));
        },
    );
}

#[test]
fn a_condition_that_bounds_a_multiple() {
    in_parallel(|| _ = same!(noise(21, 1), |a| odd_ones(20, a)));
}

#[test]
fn alternate_rows_and_columns() {
    in_parallel(|| {
        for (n, m, first) in [(9, 7, 1), (10, 8, 1), (9, 8, 2)] {
            same!(noise(n * m, 1), |a| alternate_rows(n, m, first, a));
        }
    });
}

#[test]
fn steps_that_are_known_at_run_time() {
    in_parallel(|| {
        for step in [1, 3, 4, 20] {
            same!(noise(90, 1), |a| spaced_rows(10, 9, step, a));
            same!(pair(7 * step + 3), |(a, b)| spaced(2, step, 8, a, b));
        }
        for half in [1, 4, 32] {
            same!(noise(64, 1), |a| pairs(half, a));
        }
    });
}

#[test]
fn lines_in_either_direction() {
    in_parallel(|| {
        same!(noise(63, 1), |a| lines(7, 9, 9, 1, a));
        same!(noise(63, 1), |a| lines(9, 7, 1, 9, a));
    });
}

#[test]
fn subscripts_that_only_seem_to_leave_their_rows() {
    in_parallel(|| {
        same!((pair(30), noise(8, 3)), |((a, b), tile)| through_a_tile(8, a, b, tile));
        same!(noise(320, 1), |a| in_fixed_rows(10, 30, 4, a));
        same!(noise(200, 1), |a| parts_of_rows(10, 20, 3, a));
    });
}

#[test]
fn an_offset_may_be_within_a_row_or_of_another_grid() {
    let refusal = "copy_grid: sequential: a flat subscript of `a` may leave its row";
    let overlap = "copy_grid: sequential: two parts of `a` may overlap";
    with_trace(&["copy_grid: 3 PEs", refusal, "copy_grid: 3 PEs", refusal, overlap], || {
        for offset in [4, 90, 30] {
            same!(noise(180, 1), |a| copy_grid(10, 9, 5, offset, a));
        }
    });
}

#[test]
fn an_open_range_overflows_as_it_does_in_the_original() {
    in_parallel(|| {
        assert_eq!(same!(noise(20, 1), |a| numbered(235, a)), None);
        let overflows = |kernel: fn(u8, &mut [f64])| {
            std::panic::catch_unwind(|| kernel(236, &mut [0.0; 20])).is_err()
        };
        assert_eq!(overflows(parallel::numbered), overflows(plain::numbered));
    });
}

#[test]
fn chars_are_compared() {
    let text = Vec::from_iter("abracadabra, çà et là".chars());
    in_parallel(|| _ = same!(vec![9; text.len()], |hits| matches(&text, 'à', hits)));
}

#[test]
fn a_signed_range_is_zipped() {
    in_parallel(|| {
        for (low, high) in [(-5, 5), (-30, 30), (i32::MAX - 3, i32::MAX)] {
            same!(noise(20, 1), |a| ramp(low, high, a));
        }
    });
}

#[test]
fn a_buffer_is_swapped_and_measured() {
    in_parallel(|| {
        for steps in [2, 3] {
            same!([1, 2].map(|seed| Box::from(noise(30, seed))), |[old, new]| smooth(
                steps, old, new
            ));
        }
    });
}
