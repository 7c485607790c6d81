//! Helpers that have no attribute, and whose bodies a region must see.

use super::grids::Grid;
use crate::harness::{in_parallel, noise, with_trace};

type Real = f32;

fn around(grid: &Grid<f64>, x: usize, y: usize) -> f64 {
    let (left, right) = ((x + grid.width() - 1) % grid.width(), (x + 1) % grid.width());
    let gap = grid[(right, y)] - grid[(left, y)];
    (gap * gap + 1.0).sqrt()
}

fn third() -> f32 {
    1.0 / 3.0
}

fn tenth() -> Real {
    0.1
}

fn weight(is_edge: bool) -> f32 {
    if is_edge { 0.1 } else { 0.7 }
}

fn inferred(x: f32) -> f64 {
    let factor = 0.1;
    (x * factor) as f64 + factor as f64
}

fn bit(mask: u64, place: usize) -> u64 {
    mask >> place
}

pub fn smooth(passes: usize, line: &mut [f64], spare: &mut [f64]) {
    if passes > 5 {
        eprintln!("too many passes");
    }
    for j in 0..8 {
        spare[j] = line[7 - j] * passes as f64;
    }
    for j in 0..8 {
        line[j] += spare[j];
    }
}

pub fn subtract(block: &[[f64; 2]], rows: &mut [[f64; 2]], i: usize) {
    rows[i][0] -= block[0][1] * rows[i][1];
    rows[i][1] -= block[1][0];
}

twins! {
    pub fn slope(a: &Grid<f64>, b: &mut Grid<f64>) {
        for y in 0..a.height() { for x in 0..a.width() { b[(x, y)] = around(a, x, y); } }
    }

    pub fn stored(a: &mut Grid<f64>) {
        for y in 0..a.height() { let mut x = 0; a.set(x, y, { x = 2; x as f64 }); }
    }

    pub fn literals(y: &mut [f64]) {
        for i in 0..y.len() {
            y[i] = third() as f64 + tenth() as f64 + weight(i == 0) as f64 + inferred(i as f32) + bit(1 << 40, 38) as f64;
        }
    }

    pub fn lines(passes: usize, rows: &mut [[f64; 8]], line: &mut [f64], spare: &mut [f64]) {
        for i in 0..rows.len() {
            for j in 0..8 { line[j] = rows[i][j]; }
            smooth(passes, line, spare);
            for j in 0..8 { rows[i][j] = line[j]; }
        }
    }

    pub fn blocks(blocks: &[[[[f64; 2]; 2]; 3]], rows: &mut [[f64; 2]]) {
        for i in 0..rows.len() { subtract(&blocks[i][1][..], &mut rows[..], i); }
    }
}

fn rows<const N: usize>() -> Vec<[f64; N]> {
    noise(20 * N, 1).as_chunks().0.to_vec()
}

#[test]
fn bodies_from_another_place() {
    in_parallel(|| {
        let grid = |seed| Grid::of(19, noise(19 * 23, seed));
        same!(grid(1), |b| slope(&grid(2), b));
        same!([0.0; 20], |y| literals(y));
        same!(rows(), |rows| blocks(&[[[[0.3, 0.7], [0.9, 0.1]]; 3]; 20], rows));
    });
}

#[test]
fn a_helper_may_print_in_an_arm_that_is_not_taken() {
    with_trace(
        &[
            "lines: 3 PEs",
            "lines: sequential: a branch that only the original code can run may be taken",
            "lines: 3 PEs",
        ],
        || {
            for passes in [2, 6] {
                same!((rows(), [0.0; 8], [0.0; 8]), |(rows, line, spare)| lines(
                    passes, rows, line, spare
                ));
            }
        },
    );
}

mod scheme {
    use std::f64::consts::PI;

    use super::Grid;

    pub const RATE: f64 = 0.25;
    const SECRET: f64 = 0.5;

    pub fn damping(x: f64) -> f64 {
        (-x).exp()
    }

    pub fn relax_row(old: &Grid<f64>, new: &mut Grid<f64>, y: usize) {
        for x in 1..old.width() {
            new[(x, y)] = RATE * damping(old[(x - 1, y)]) + PI;
        }
    }

    pub fn halve_row(rows: &mut [[f64; 8]], y: usize) {
        for x in 0..8 {
            rows[y][x] *= SECRET;
        }
    }
}

mod with_other_names {
    use super::*;

    // These are not the ones that `scheme` means.
    const RATE: f64 = 9.0;
    const SECRET: f64 = 3.0;

    twins! {
        pub fn relax(old: &Grid<f64>, new: &mut Grid<f64>) -> f64 {
            for y in 0..old.height() { scheme::relax_row(old, new, y); }
            RATE
        }

        pub fn halve(rows: &mut [[f64; 8]]) -> f64 {
            for y in 0..rows.len() { scheme::halve_row(rows, y); }
            SECRET
        }
    }

    #[test]
    fn a_helper_keeps_the_names_of_its_module() {
        let expected = [
            "relax: 3 PEs",
            "halve: sequential: one iteration of the loop over `y` may write an element of `rows` that another uses",
        ];
        with_trace(&expected, || {
            let grid = |seed| Grid::of(19, noise(19 * 23, seed));
            same!(grid(1), |new| relax(&grid(2), new));
            same!(rows(), |rows| halve(rows));
        });
    }
}

#[test]
fn an_accessors_arguments_keep_their_order() {
    crate::harness::stderr(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        same!(Grid::of(19, noise(19 * 23, 1)), |a| stored(a));
    });
}
