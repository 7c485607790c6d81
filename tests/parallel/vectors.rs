//! Loops that run in the lanes of vectors, or with a tile of sums in registers.

use std::mem::swap;
use std::ops::{AddAssign, Index, Mul, Sub};

use crate::harness::{grid, in_parallel, noise, traced};

#[derive(Clone, Copy, Debug, Default)]
pub struct Vector([f32; 3]);

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self([0, 1, 2].map(|axis| self.0[axis] - other.0[axis]))
    }
}

impl Mul<f32> for Vector {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        assert!(factor < 1e6, "a force of {factor}");
        Self(self.0.map(|own| own * factor))
    }
}

impl AddAssign for Vector {
    fn add_assign(&mut self, other: Self) {
        (0..3).for_each(|axis| self.0[axis] += other.0[axis]);
    }
}

impl Vector {
    fn square(&self) -> f32 {
        self.0.iter().map(|own| own * own).sum()
    }
}

/// It has padding, and words of several sizes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Body {
    place: Vector,
    speed: Vector,
    mass: f64,
    kind: u8,
}

fn bodies(count: usize) -> Vec<Body> {
    let body = |(kind, own): (usize, &[f64])| {
        let place = Vector([0, 1, 2].map(|axis| own[axis] as f32));
        Body { place, speed: place, mass: own[3], kind: kind as u8 % 3 }
    };
    noise(4 * count, 1).chunks(4).enumerate().map(body).collect()
}

/// Its elements have no size.
pub struct Rows(Vec<Vec<f64>>);

impl Index<usize> for Rows {
    type Output = [f64];

    fn index(&self, row: usize) -> &[f64] {
        &self.0[row]
    }
}

fn overlap(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

#[derive(Clone, Debug)]
pub struct Frame {
    matrix: [[f64; 3]; 3],
    scale: f64,
}

/// It does not end for 0.
fn collatz_steps(mut number: u64) -> f64 {
    let mut steps = 0.0;
    while number != 1 {
        (number, steps) =
            (if number.is_multiple_of(2) { number / 2 } else { 3 * number + 1 }, steps + 1.0);
    }
    steps
}

twins! {
    pub fn after_a_long_call(seeds: &[u64], x: &[f64], out: &mut [f64]) {
        for i in 0..x.len() {
            let mut sum = collatz_steps(seeds[i]);
            for j in 0..x.len() {
                sum += x[j] * x[i];
            }
            assert!(i != 2, "a sum of {sum}");
            out[i] = sum;
        }
    }

    pub fn kick(bodies: &mut [Body]) {
        for i in 0..bodies.len() {
            bodies[i].speed = Vector::default();
            for j in 0..bodies.len() {
                if i == j {
                    continue;
                }
                let gap = bodies[j].place - bodies[i].place;
                let pull = gap * (bodies[j].mass as f32 / gap.square());
                bodies[i].speed += pull;
            }
        }
    }

    pub fn spread(bodies: &[Body], out: &mut [f32]) {
        for i in 0..bodies.len() {
            for j in 0..bodies.len() {
                out[i] += (bodies[i].place - bodies[j].place).square().sqrt();
            }
        }
    }

    pub fn nearest(bodies: &[Body], centres: &[[f64; 2]], sums: &mut [f64], labels: &mut [usize]) -> f64 {
        let mut total = 0.0;
        for (body, label) in bodies.iter().zip(labels) {
            let (mut least, mut best) = (f64::INFINITY, 0);
            for (place, centre) in centres.iter().enumerate().rev() {
                let gap = (body.mass - centre[0]).abs() + f64::from(body.kind) * centre[1];
                if gap < least {
                    (least, best) = (gap, place);
                }
            }
            *label = best;
            sums[best] += body.mass;
            total += least;
        }
        total
    }

    /// `x` has no element that only the last `j` would read.
    pub fn below_the_diagonal(n: usize, x: &[f64], out: &mut [[f64; 2]]) {
        for i in 0..n {
            for j in 0..n {
                if j < i {
                    for axis in 0..2 {
                        out[i][axis] += x[j] * out[i][1 - axis].abs().sqrt();
                    }
                }
            }
        }
    }

    pub fn locals_that_cannot_be_copied(x: &[f64], names: &mut [String], out: &mut [f64]) {
        for i in 0..x.len() {
            let (mut name, weights) = (String::new(), [x[i], 2.0]);
            let (first, mut sum) = (weights.first().unwrap(), 0.0);
            for j in 0..x.len() {
                sum += x[j] * *first;
                name.push(if sum < 1.0 { '<' } else { '>' });
            }
            (names[i], out[i]) = (name, sum);
        }
    }

    pub fn rows_without_a_size(n: usize, rows: &Rows, out: &mut [f64]) {
        for i in 0..n {
            for j in 0..n {
                out[i] += overlap(&rows[i], &rows[j]);
            }
        }
    }

    pub fn fused_product(rows: usize, columns: usize, depth: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
        for i in 0..rows {
            for j in 0..columns {
                for k in 0..depth {
                    c[i * columns + j] = a[i * depth + k].mul_add(b[k * columns + j], c[i * columns + j]);
                }
            }
        }
    }

    pub fn lower_distances(depth: usize, points: &[Vec<f64>], out: &mut [Vec<f64>]) {
        for i in 0..points.len() {
            for j in 0..i {
                let mut sum: f64 = 0.0;
                for k in 0..depth {
                    let gap = points[i][k] - points[j][k];
                    sum += gap * gap;
                }
                out[i][j] = sum.sqrt();
            }
        }
    }

    pub fn tensors(n: usize, m: usize, a: &[u8], b: &[f32], c: &mut [f64]) {
        for i in 0..m {
            for j in 0..n {
                for l in 0..n {
                    for p in 0..m {
                        for q in 0..n {
                            c[(i * n + j) * n + l] += a[((i * n + j) * m + p) * n + q] as f64 * b[(p * n + q) * n + l] as f64;
                        }
                    }
                }
            }
        }
    }

    pub fn squares(a: &[[[f64; 3]; 3]], frames: &mut [Frame], nested: &mut [Vec<Vec<f64>>], flat: &mut [f64]) {
        for t in 0..a.len() {
            for i in 0..3 {
                for j in 0..3 {
                    frames[t].matrix[i][j] += a[t][i][j] * a[t][j][i] * frames[t].scale;
                    nested[t][i][j] -= a[t][i][j];
                    flat[9 * t + 3 * j + i] = flat[9 * t + 4] + a[t][i][j];
                }
            }
        }
    }

    pub fn wave(steps: usize, n: usize, old: &mut Vec<f64>, now: &mut Vec<f64>, new: &mut Vec<f64>) {
        for _ in 0..steps {
            for i in 2..n - 2 {
                for j in 1..n - 1 {
                    let at = i * n + j;
                    new[at] = 0.3 * (now[at - 2 * n] + now[at + 2 * n] + now[at - 1] + now[at + 1]) - old[at];
                }
            }
            swap(old, now);
            swap(now, new);
        }
    }

    pub fn eliminate(n: usize, a: &mut [f64], b: &mut [f64]) {
        for k in 0..n {
            for i in k + 1..n {
                let factor = a[i * n + k] / a[k * n + k];
                for j in k..n {
                    a[i * n + j] -= factor * a[k * n + j];
                }
                b[i] -= factor * b[k];
            }
        }
    }

    pub fn few_channels(steps: usize, channels: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            for channel in 0..channels {
                let gain = 1.0 / (channel + 2) as f64;
                for i in 1..n {
                    b[channel * n + i] = gain * a[channel * n + i - 1];
                }
            }
            for channel in 0..channels {
                for i in 0..n {
                    a[channel * n + i] += b[channel * n + n - 1 - i];
                }
            }
        }
    }
}

#[test]
fn pair_sums() {
    in_parallel(|| {
        for n in [1, 2, 31, 33, 100] {
            same!(bodies(n), |bodies| kick(bodies));
            same!(vec![0.5; n], |out| spread(&bodies(n), out));
            let (x, centres) =
                (noise(n, 2), Vec::from_iter(noise(18, 3).chunks(2).map(|own| [own[0], own[1]])));
            same!((vec![0.0; 9], vec![0; n]), |(sums, labels)| nearest(
                &bodies(n),
                &centres,
                sums,
                labels
            ));
            same!(vec![[0.5, 0.25]; n], |out| below_the_diagonal(n, &x[1..], out));
        }
    });
}

#[test]
fn values_that_lanes_cannot_hold() {
    traced(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        let (n, x) = (40, noise(40, 1));
        same!((vec![String::new(); n], x.clone()), |(names, out)| locals_that_cannot_be_copied(
            &x, names, out
        ));
        same!(x.clone(), |out| rows_without_a_size(n, &Rows(grid(n, 3, 1)), out));
    });
}

#[test]
fn the_earliest_iteration_panics_though_a_later_lane_would_first() {
    in_parallel(|| {
        let mut bodies = bodies(70);
        for (one, other, gap) in [(3, 60, 1e-4), (5, 7, 1e-5)] {
            bodies[other].place = Vector(bodies[one].place.0.map(|own| own + gap));
            bodies[other].mass = 1.0;
        }
        same_panic!(bodies.clone(), |bodies| kick(bodies));
    });
}

#[test]
fn no_lane_begins_a_call_that_may_not_end() {
    in_parallel(|| {
        let seeds = Vec::from_iter((0..700).map(|i| if i == 3 { 0 } else { 5 }));
        same_panic!(noise(700, 1), |out| after_a_long_call(&seeds, &noise(700, 2), out));
    });
}

#[test]
fn contractions() {
    in_parallel(|| {
        for (rows, columns, depth) in [(1, 1, 1), (9, 25, 5), (35, 50, 70), (3, 0, 4), (4, 9, 0)] {
            let (a, b) = (noise(rows * depth, 1), noise(depth * columns, 2));
            same!(noise(rows * columns, 3), |c| fused_product(rows, columns, depth, &a, &b, c));
            same!(grid(rows, rows, 4), |out| lower_distances(depth, &grid(rows, depth, 5), out));
        }
        let (n, m) = (9, 3);
        let a = Vec::from_iter((0..n * n * m * m).map(|own| own as u8));
        let b = Vec::from_iter(noise(m * n * n, 1).into_iter().map(|own| own as f32));
        same!(noise(m * n * n, 2), |c| tensors(n, m, &a, &b, c));
    });
}

#[test]
fn small_matrices() {
    in_parallel(|| {
        let matrix = |own: &[f64]| [0, 3, 6].map(|row| [0, 1, 2].map(|column| own[row + column]));
        let a = Vec::from_iter(noise(9 * 11, 1).chunks(9).map(matrix));
        let frames = Vec::from_iter(a.iter().map(|&matrix| Frame { matrix, scale: 0.7 }));
        let start = (frames, vec![grid(3, 3, 2); 11], noise(99, 3));
        same!(start, |(frames, nested, flat)| squares(&a, frames, nested, flat));
    });
}

#[test]
fn three_buffers_in_rotation() {
    in_parallel(|| {
        for steps in [0, 1, 2, 3, 19, 41] {
            same!([1, 2, 3].map(|seed| noise(23 * 23, seed)), |[old, now, new]| wave(
                steps, 23, old, now, new
            ));
        }
    });
}

#[test]
fn elimination_through_the_pivot_column() {
    in_parallel(|| {
        for n in [2, 5, 41] {
            same!((noise(n * n, 1), noise(n, 2)), |(a, b)| eliminate(n, a, b));
        }
    });
}

#[test]
fn fewer_outer_iterations_than_pes() {
    in_parallel(|| {
        for (channels, n) in [(1, 30), (2, 17), (3, 2), (5, 40), (8, 9)] {
            same!([1, 2].map(|seed| noise(channels * n, seed)), |[a, b]| few_channels(
                3, channels, n, a, b
            ));
        }
    });
}
