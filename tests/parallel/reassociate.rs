//! Floating-point sums, when the user lets them be regrouped.

use crate::harness::{grid, in_parallel, noise, traced};

#[cenju::parallel(reassociate, require)]
mod sums {
    #[expect(clippy::assign_op_pattern, reason = "it is the subject")]
    pub fn from_one(a: &[f64]) -> [f64; 3] {
        let (mut sum, mut falling, mut product) = (1.0, 5.0, 2.0);
        for i in 0..a.len() {
            if i % 2 == 0 {
                sum += a[i];
            } else {
                sum += 2.0 * a[i];
            }
            falling = falling - a[i];
            product *= 1.0 + a[i] / 1e4;
        }
        [sum, falling, product]
    }

    pub fn relax(x: &mut [f32], y: &[f32]) -> [f32; 2] {
        let (mut squares, mut product) = (0.0, 1.0);
        for i in 0..x.len() {
            x[i] -= y[i];
            squares += x[i] * x[i];
            product *= y[i];
        }
        [squares, product]
    }

    pub fn norm(rows: &[Vec<f64>]) -> f64 {
        rows.iter().map(|row| row.iter().map(|x| x * x).sum::<f64>()).sum::<f64>().sqrt()
    }
}

#[test]
fn the_start_counts_once_and_the_sign_survives() {
    in_parallel(|| {
        let [sum, falling, product] = sums::from_one(&[0.5; 5000]);
        assert_eq!([sum, falling], [3751.0, -2495.0]);
        assert!((product / (2.0 * 1.00005_f64.powi(5000)) - 1.0).abs() < 1e-12);
        assert_eq!(sums::norm(&vec![vec![2.0; 10]; 1000]), 200.0);
    });
}

#[test]
fn the_bits_do_not_depend_on_the_pes() {
    let results = |variables: &[(&str, &str)]| {
        let trace = traced(variables, || {
            for length in [0, 5, 300, 1000, 70_001] {
                eprintln!(
                    "cenju: = {:?} {:?}",
                    sums::from_one(&noise(length, 1)),
                    sums::norm(&grid(length / 10, 7, 2))
                );
            }
        })?;
        Some(Vec::from_iter(trace.into_iter().filter(|line| line.starts_with('='))))
    };
    let Some(expected) = results(&[("CENJU_PES", "1")]) else { return };
    assert_eq!(expected.len(), 5);
    assert_eq!(results(&[]).unwrap(), expected);
    for pes in ["2", "3", "7"] {
        assert_eq!(results(&[("CENJU_PES", pes), ("CENJU_GRAIN", "0")]).unwrap(), expected);
    }
}

#[test]
fn each_term_is_in_just_one_lane() {
    in_parallel(|| {
        for n in [1, 15, 16, 17, 100, 4097, 20_001] {
            // Every order of these gives the exact result.
            let y = Vec::from_iter((0..n).map(|i| if i % 3 == 0 { -1.0 } else { 1.0 }));
            let mut x = Vec::from_iter((0..n).map(|i| (i % 7) as f32));
            let [squares, product] = sums::relax(&mut x, &y);
            assert_eq!([squares, product], [x.iter().map(|x| x * x).sum(), y.iter().product()]);
            assert!((0..n).all(|i| x[i] == (i % 7) as f32 - y[i]));
        }
    });
}
