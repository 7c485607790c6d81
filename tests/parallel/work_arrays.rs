//! Work arrays and temporaries that are declared far above the loops that use them.

use crate::harness::{grid, in_parallel, noise, with_trace};

const WIDTH: usize = 12;
const SIZES: [usize; 2] = [9, WIDTH];
const IS_SMOOTHED: bool = true;
const IS_TIMED: bool = false;

type Plane = [[f64; WIDTH]; WIDTH];

fn planes(count: usize, seed: u64) -> Vec<Plane> {
    let row = |seed| noise(WIDTH, seed).try_into().unwrap();
    Vec::from_iter(
        (0..count as u64).map(|k| std::array::from_fn(|j| row(seed + 100 * k + j as u64))),
    )
}

twins! {
    [quiet, pure(halve, butterflies)]

    pub fn in_pieces(rows: &mut [Vec<f64>], line: &mut [f64]) {
        for i in 0..SIZES[0] {
            line[0] = 0.0;
            line[SIZES[1] - 1] = rows[i][0];
            for j in 1..WIDTH - 1 {
                if IS_SMOOTHED {
                    line[j] = rows[i][j - 1] + rows[i][j + 1];
                } else {
                    line[j] = rows[i][j];
                }
            }
            for j in 0..WIDTH {
                rows[i][j] += line[WIDTH - 1 - j];
            }
        }
    }

    pub fn shuffled(stride: usize, rows: &mut [Vec<f64>], line: &mut [f64]) {
        for i in 0..rows.len() {
            for j in 0..WIDTH {
                line[j * stride % WIDTH] = rows[i][j];
            }
            for j in 0..WIDTH {
                rows[i][j] = 0.5 * line[j];
            }
        }
    }

    pub fn with_fixed_ends(filled: usize, rows: &mut [Vec<f64>], line: &mut [f64]) {
        for i in 0..rows.len() {
            for j in 1..filled {
                line[j] = rows[i][j];
            }
            for j in 1..WIDTH - 1 {
                rows[i][j] = line[j - 1] + line[j + 1];
            }
            line[2] = rows[i][1];
        }
    }

    pub fn after_a_fill(rows: &mut [Vec<f64>], line: &mut [f64]) {
        for j in 0..WIDTH {
            line[j] = j as f64;
        }
        for i in 0..rows.len() {
            for j in 1..WIDTH - 1 {
                line[j] = rows[i][j];
            }
            for j in 1..WIDTH - 1 {
                rows[i][j] = line[j - 1] + line[j + 1];
            }
        }
    }

    pub fn with_temporaries(cube: &mut [Plane]) -> f64 {
        let (mut left, mut right): (f64, f64);
        let mut flux = [[0.0; 2]; WIDTH];
        let mut last = 0.0;
        for k in 0..cube.len() {
            for j in 0..WIDTH {
                for i in 0..WIDTH {
                    flux[i][0] = cube[k][j][i];
                    flux[i][1] = flux[i][0] * flux[i][0];
                }
                for i in 1..WIDTH - 1 {
                    left = flux[i - 1][1];
                    right = flux[i + 1][0];
                    last = left - right;
                    cube[k][j][i] += last;
                }
            }
        }
        last + flux[3][1]
    }

    pub fn assigned_in_a_macro(a: &[f64], b: &mut [f64]) -> f64 {
        let mut last = 0.0;
        for i in 0..a.len() {
            assert!({ last = a[i]; last >= 0.0 }, "negative");
            b[i] = 2.0 * last;
        }
        last
    }

    pub fn of_a_kind(kind: u8, rows: &mut [Vec<f64>], line: &mut [f64]) {
        for i in 0..rows.len() {
            let stride;
            if kind == 0 {
                stride = 1;
            } else if kind == 1 {
                stride = 5;
            } else {
                panic!("there is no such kind");
            }
            for j in 0..WIDTH {
                line[j * stride % WIDTH] = rows[i][j];
            }
            for j in 0..WIDTH {
                rows[i][j] = 0.5 * line[j];
            }
        }
    }

    pub fn wavefront(plane: &mut [Vec<f64>]) {
        let mut sum;
        for i in 1..plane.len() {
            for j in 1..WIDTH {
                sum = plane[i - 1][j] + plane[i][j - 1];
                plane[i][j] = sum.sqrt();
            }
        }
    }

    pub mod helped {
        use super::*;

        fn clear(line: &mut [f64], n: usize) {
            for j in 0..n {
                line[j] = 1.0;
            }
        }

        fn halve(line: &mut [f64], j: usize) {
            line[j] = 0.5 * line[j] + line[j - 1];
        }

        pub fn solve(rows: &mut [Vec<f64>], line: &mut [f64]) {
            for i in 0..rows.len() {
                clear(line, WIDTH);
                for j in 1..WIDTH {
                    line[j] += rows[i][j];
                    halve(line, j);
                    rows[i][j] = line[j];
                }
            }
        }

        fn powers(x: f64, out: &mut [f64; 2]) {
            out[0] = x;
            out[1] = x * x;
        }

        fn square(x: f64, out: &mut f64) {
            *out = x * x;
        }

        pub fn through_parameters(a: &[f64], b: &mut [f64]) {
            let mut both = [0.0; 2];
            for i in 0..a.len() {
                powers(a[i], &mut both);
                let mut one = 0.0;
                square(a[i], &mut one);
                b[i] = both[0] + both[1] * one;
            }
        }

        fn pass(half: usize, from: &[f64], to: &mut [f64]) {
            for k in 0..4 {
                let low = k / half * 2 * half + k % half;
                to[low] = from[k] + from[k + 4];
                to[low + half] = from[k] - from[k + 4];
            }
        }

        fn butterflies(levels: usize, x: &mut [f64], y: &mut [f64]) {
            if levels > 3 {
                eprintln!("only three levels are done");
            }
            for level in 0..levels.min(3) {
                pass(1 << level, x, y);
                x.copy_from_slice(y);
            }
        }

        pub fn transform(levels: usize, rows: &mut [Vec<f64>], x: &mut [f64], y: &mut [f64]) {
            for i in 0..rows.len() {
                for j in 0..8 {
                    x[j] = rows[i][j];
                }
                butterflies(levels, x, y);
                for j in 0..8 {
                    rows[i][j] = x[j];
                }
            }
        }

        fn weigh(k: usize, cube: &[Plane], weights: &mut Plane) {
            for j in 1..WIDTH - 1 {
                for i in 1..WIDTH - 1 {
                    weights[j][i] = 0.1 / (1.0 + cube[k][j][i]);
                }
            }
        }

        fn down(k: usize, weights: &Plane, v: &mut [Plane]) {
            for j in 1..WIDTH - 1 {
                for i in 1..WIDTH - 1 {
                    v[k][j][i] -= weights[j][i] * (v[k - 1][j][i] + v[k][j - 1][i] + v[k][j][i - 1]);
                }
            }
        }

        fn up(k: usize, weights: &Plane, v: &mut [Plane]) {
            for j in (1..WIDTH - 1).rev() {
                for i in (1..WIDTH - 1).rev() {
                    v[k][j][i] -= weights[j][i] * (v[k + 1][j][i] + v[k][j + 1][i] + v[k][j][i + 1]);
                }
            }
        }

        pub fn relax(n: usize, cube: &[Plane], weights: &mut Plane, v: &mut [Plane]) {
            for k in 1..n - 1 {
                weigh(k, cube, weights);
                down(k, weights, v);
            }
            for k in (1..n - 1).rev() {
                weigh(k, cube, weights);
                up(k, weights, v);
            }
        }
    }

    pub fn refine(n: usize, m: usize, fine: usize, coarse: usize, pool: &mut [f64]) {
        for k in 0..m - 1 {
            for j in 0..m - 1 {
                for i in 0..m - 1 {
                    let value = pool[coarse + (k * m + j) * m + i];
                    pool[fine + (2 * k * n + 2 * j) * n + 2 * i] += value;
                    pool[fine + ((2 * k + 1) * n + 2 * j + 1) * n + 2 * i + 1] += 0.5 * value;
                }
            }
        }
    }

    pub fn timed(is_logged: bool, rows: &mut [Vec<f64>], log: &mut Vec<String>) {
        for i in 0..rows.len() {
            if IS_TIMED || is_logged {
                log.push(format!("row {i}"));
            }
            for j in 0..WIDTH {
                rows[i][j] = rows[i][j].sqrt();
            }
        }
    }
}

/// It compiles only if the arm is not copied.
#[cenju::parallel(quiet)]
#[expect(dead_code)]
fn with_an_item(is_logged: bool, a: &mut [f64]) {
    struct Quiet;
    for i in 0..a.len() {
        if is_logged {
            impl Drop for Quiet {
                fn drop(&mut self) {}
            }
        }
        a[i] = 0.0;
    }
}

fn start() -> (Vec<Vec<f64>>, Vec<f64>) {
    (grid(9, WIDTH, 1), noise(WIDTH, 2))
}

#[test]
fn work_arrays_end_with_the_last_iterations_values() {
    in_parallel(|| {
        same!(start(), |(rows, line)| in_pieces(rows, line));
        same!(start(), |(rows, line)| shuffled(5, rows, line));
        same!(start(), |(rows, line)| of_a_kind(1, rows, line));
        same!(planes(5, 1), |cube| with_temporaries(cube));
        same!(crate::harness::pair(20), |(a, b)| assigned_in_a_macro(a, b));
    });
}

#[test]
fn elements_that_no_iteration_writes_keep_their_values() {
    in_parallel(|| {
        // This stride reaches every third element.
        same!(start(), |(rows, line)| shuffled(3, rows, line));
        same!(start(), |(rows, line)| with_fixed_ends(WIDTH - 1, rows, line));
        same!(start(), |(rows, line)| after_a_fill(rows, line));
    });
}

#[test]
fn a_value_that_passes_between_iterations_is_found_for_each_size() {
    let refusal = "with_fixed_ends: sequential: a value may pass through `line` from one iteration to another";
    with_trace(&["with_fixed_ends: 3 PEs", refusal, "with_fixed_ends: 3 PEs", refusal], || {
        for filled in [3, 2, 3, 2] {
            same!(start(), |(rows, line)| with_fixed_ends(filled, rows, line));
        }
    });
}

#[test]
fn a_temporary_does_not_stop_a_wavefront() {
    in_parallel(|| _ = same!(grid(40, WIDTH, 1), |plane| wavefront(plane)));
}

#[test]
fn helpers_may_fill_and_change_work_arrays() {
    with_trace(&["solve: 3 PEs"], || _ = same!(start(), |(rows, line)| helped::solve(rows, line)));
}

#[test]
fn helpers_may_give_results_through_parameters() {
    in_parallel(|| _ = same!(crate::harness::pair(20), |(a, b)| helped::through_parameters(a, b)));
}

#[test]
fn a_pure_function_is_called_on_each_pes_own_arrays() {
    let start = || (grid(9, 8, 1), noise(8, 2), noise(8, 3));
    let body = || _ = same!(start(), |(rows, x, y)| helped::transform(3, rows, x, y));
    // A row for each call of the helper would follow, if its own loops were regions.
    if let Some(trace) = crate::harness::traced(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], body) {
        assert_eq!(trace[0], "transform: 3 PEs");
        assert!(trace[1..].iter().all(|line| !line.starts_with("transform")), "{trace:#?}");
    }
}

#[test]
fn sweeps_are_pipelined_across_calls() {
    in_parallel(|| {
        let (cube, start) = (planes(9, 1), (planes(1, 2)[0], planes(9, 3)));
        same!(start, |(weights, v)| helped::relax(9, &cube, weights, v));
    });
}

#[test]
fn grids_may_share_one_array() {
    in_parallel(|| {
        for (fine, coarse) in [(0, 512), (125, 0)] {
            same!(noise(637, 1), |pool| refine(8, 5, fine, coarse, pool));
        }
    });
}

#[test]
fn grids_that_overlap_run_as_written() {
    with_trace(&["refine: sequential: two parts of `pool` may overlap"], || {
        for (fine, coarse) in [(0, 400), (60, 0), (3, 3)] {
            same!(noise(637, 1), |pool| refine(8, 5, fine, coarse, pool));
        }
    });
}

#[test]
fn an_arm_that_is_not_understood_stops_the_loop_only_when_it_is_taken() {
    let taken = "timed: sequential: a branch that only the original code can run may be taken";
    with_trace(&["timed: 3 PEs", taken, "timed: 3 PEs"], || {
        for is_logged in [false, true] {
            same!((grid(9, WIDTH, 1), Vec::new()), |(rows, log)| timed(is_logged, rows, log));
        }
    });
}
