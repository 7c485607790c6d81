//! Ragged rows, uneven rows, and dependences that only the indices tell.

use crate::harness::{in_parallel, noise, stderr, with_trace};

/// A matrix in compressed rows.
#[derive(Clone)]
pub struct Sparse {
    starts: Vec<u32>,
    columns: Vec<usize>,
    values: Vec<f64>,
}

/// `column` gives a row's next entry, from a random number.
fn sparse(rows: usize, column: impl Fn(usize, usize) -> Option<usize>) -> Sparse {
    let (mut random, mut starts, mut columns) = (fastrand::Rng::with_seed(1), vec![0], Vec::new());
    for row in 0..rows {
        columns.extend((0..random.usize(..6)).filter_map(|_| column(row, random.usize(..1000))));
        starts.push(columns.len() as u32);
    }
    Sparse { starts, values: noise(columns.len(), 1), columns }
}

fn both(term: impl Fn(usize) -> f64) -> f64 {
    term(0) + term(1)
}

twins! {
    pub fn scale_rows(starts: &[u32], scales: &[f64], values: &mut [f64]) {
        for i in 0..scales.len() {
            for k in starts[i] as usize..starts[i + 1] as usize {
                values[k] *= scales[i];
            }
        }
    }

    pub fn normalise_rows(starts: &[usize], values: &mut [f64]) {
        for i in 0..starts.len() - 1 {
            let row = &mut values[starts[i]..starts[i + 1]];
            let total: f64 = row.iter().sum();
            for value in row.iter_mut() {
                *value /= total;
            }
            if row.len() > 1 {
                row[1] -= row[0];
            }
        }
    }

    pub fn sort_rows(starts: &[usize], values: &mut [usize]) {
        for ends in starts.windows(2) {
            values[ends[0]..ends[1]].sort_unstable();
        }
    }

    pub fn limited_rows(starts: &[i16], limit: i16, values: &mut [u32]) {
        for i in 0..starts.len() - 1 {
            for k in 0..(starts[i + 1] - starts[i]).min(limit) as u8 as usize {
                values[starts[i] as usize + k] = values[starts[i] as usize + k].wrapping_mul(3) ^ i as u32;
            }
        }
    }

    pub fn through_a_closure(columns: &[usize], x: &mut [[f64; 2]]) {
        for i in 0..x.len() {
            let row = &x[columns[i]];
            let value = both(|k| row[k].sin());
            x[i][0] = value;
        }
    }

    pub fn multiply(a: &Sparse, x: &[f64], y: &mut [f64]) {
        for i in 0..y.len() {
            let mut sum = 0.0;
            for k in a.starts[i] as usize..a.starts[i + 1] as usize {
                sum += a.values[k] * x[a.columns[k]];
            }
            y[i] = sum;
        }
    }

    pub fn sweeps(a: &Sparse, count: usize, x: &mut [f64]) -> f64 {
        let mut change = 0.0_f64;
        for _ in 0..count {
            for i in 0..a.starts.len() - 1 {
                let mut rest = 1.0;
                for k in a.starts[i] as usize..a.starts[i + 1] as usize {
                    rest -= 0.2 * a.values[k] * x[a.columns[k]];
                }
                change = change.max((rest - x[i]).abs());
                x[i] = rest;
            }
        }
        change
    }

    pub fn backwards(a: &Sparse, x: &mut Vec<Vec<f64>>) {
        for i in (2..a.starts.len() - 1).rev() {
            for k in a.starts[i] as usize..a.starts[i + 1] as usize {
                for c in 0..2 {
                    x[i - 1][c] -= 0.2 * a.values[k] * x[a.columns[k]][1 - c] + 0.1 * x[i][c];
                }
            }
        }
    }
}

fn matrices(rows: usize) -> [Sparse; 4] {
    [
        sparse(rows, |row, random| row.checked_sub(1 + random % 9)),
        sparse(rows, |row, random| (row > 0).then(|| random % row)),
        sparse(rows, |row, random| Some((row + random % 13).saturating_sub(6).min(rows - 1))),
        sparse(rows, |_, random| Some(random % rows)),
    ]
}

#[test]
fn rows_that_do_not_overlap_are_written_side_by_side() {
    in_parallel(|| {
        let [.., a] = matrices(90);
        let starts = Vec::from_iter(a.starts.iter().map(|&start| start as usize));
        same!(a.values.clone(), |values| scale_rows(&a.starts, &noise(90, 2), values));
        same!(a.values.clone(), |values| normalise_rows(&starts, values));
        same!(a.columns.clone(), |columns| sort_rows(&starts, columns));
        same!(vec![0.0; 90], |y| multiply(&a, &noise(90, 2), y));
        same_panic!(a.values[..100].to_vec(), |values| scale_rows(
            &a.starts,
            &noise(90, 2),
            values
        ));
    });
}

#[test]
fn rows_that_overlap_are_left_to_the_original() {
    with_trace(
        &["scale_rows: sequential: the rows of `values` that `starts` marks may overlap"],
        || {
            let starts = Vec::from_iter((0..41).map(|row| row % 2 * 5));
            same!(noise(5, 1), |values| scale_rows(&starts, &noise(40, 2), values));
        },
    );
}

#[test]
fn near_misses_keep_their_order() {
    stderr(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        same!(vec![1; 2300], |values| limited_rows(&Vec::from_iter(0..2000), -1, values));
        same!(vec![[0.5; 2]; 30], |x| through_a_closure(
            &Vec::from_iter((0..30).map(|i| i / 2)),
            x
        ));
    });
}

#[test]
fn a_sweep_reads_new_rows_behind_it_and_old_ones_ahead() {
    in_parallel(|| {
        for a in [9, 150].into_iter().flat_map(matrices) {
            let rows = a.starts.len() - 1;
            same!(noise(rows + 3, 2), |x| sweeps(&a, 3, x));
            same!(
                Vec::from_iter(noise(2 * rows, 2).chunks(2).map(<[f64]>::to_vec)),
                |x| backwards(&a, x)
            );
        }
    });
}

#[test]
fn a_bad_column_has_the_original_panic() {
    in_parallel(|| {
        for place in [0, 40, 200] {
            let [.., mut a] = matrices(150);
            (a.columns[place], a.columns[300]) = (150, 151);
            same_panic!(noise(150, 2), |x| sweeps(&a, 2, x));
        }
    });
}

#[test]
fn cuts_are_found_once_and_serve_for_other_indices() {
    let settings = [("CENJU_PES", "3"), ("CENJU_GRAIN", "1"), ("CENJU_PROFILE", "1")];
    let Some(profile) = stderr(&settings, || {
        for a in matrices(3000) {
            same!(noise(3000, 2), |x| sweeps(&a, 4, x));
        }
    }) else {
        return;
    };
    let inspections = profile.lines().find_map(|line| line.strip_prefix("  inspection"));
    assert_eq!(inspections.and_then(|row| row.split_whitespace().next()), Some("1"), "{profile}");
}
