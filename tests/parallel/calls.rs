//! Closures, local functions, and those that are declared pure.

use std::ops::{Add, Mul};

use crate::harness::{grid, in_parallel, noise, pair};

#[derive(Clone, Copy, Debug)]
pub struct Vector(f64, f64);

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Mul<f64> for Vector {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }
}

impl Vector {
    fn length(&self) -> f64 {
        self.0.hypot(self.1)
    }

    fn turn(&mut self, by: f64) {
        *self = Self(self.1 * by, -self.0);
    }
}

fn smooth(row: &mut [f64], weights: &[f64]) {
    for j in 1..row.len() {
        row[j] += weights[j] * row[j - 1];
    }
}

fn bump(x: &mut f64, by: f64) {
    *x += by;
}

fn potential(x: f64) -> f64 {
    x.powi(3) - x
}

twins! {
    [require, pure(smooth, bump, potential, length, turn, impl Vector, force)]

    pub fn closures(n: usize, a: &mut [f64], b: &[f64]) {
        let at = |i: usize, j: usize| i * n + j;
        let scale = 0.5;
        let blend = |x: f64, y: f64| scale * x + y.cos();
        for i in 1..n {
            let above = |j| b[at(i - 1, j)];
            for j in 0..n { a[at(i, j)] = blend(above(j), b[at(i, j)]); }
        }
    }

    pub fn local_function(n: usize, a: &mut [f64]) {
        fn wrap(i: isize, n: usize) -> usize {
            if i < 0 { return n - 1; }
            i as usize
        }
        let old = a.to_vec();
        for i in 0..n { a[i] = old[wrap(i as isize - 1, n)]; }
    }

    pub fn pure_functions(n: usize, a: &mut [f64], rows: &mut [Vec<f64>], weights: &[f64]) {
        for i in 0..n { smooth(&mut a[i * n..(i + 1) * n], weights); }
        for i in 0..n { smooth(&mut rows[i], weights); }
        for i in 0..n { bump(&mut a[i], potential(weights[i])); }
        for row in a.chunks_mut(n) { smooth(row, weights); }
    }

    pub fn pure_methods(points: &mut [Vector], velocities: &[Vector], lengths: &mut [f64]) {
        for i in 0..points.len() {
            points[i] = points[i] + velocities[i] * 0.1;
            points[i].turn(0.9);
            lengths[i] = velocities[i].length() + points[i].length();
        }
        for point in points.iter_mut() { point.turn(1.1); }
    }

    pub fn neighbours(points: &mut [Vector], lengths: &mut [f64]) {
        for i in 1..points.len() { lengths[i] = points[i].length() - points[i - 1].length(); }
    }

    pub fn given_function(a: &mut [f64], force: impl Fn(f64) -> f64 + Send + Sync) {
        for x in a.iter_mut() { *x = force(*x); }
    }
}

#[test]
fn closures_and_local_functions() {
    in_parallel(|| {
        same!(pair(100), |(a, b)| closures(10, a, b));
        same!(noise(20, 1), |a| local_function(20, a));
    });
}

#[test]
fn pure_calls() {
    in_parallel(|| {
        let vectors =
            |seed| Vec::from_iter(noise(20, seed).into_iter().map(|x| Vector(x, 1.0 - x)));
        same!((noise(100, 1), grid(10, 10, 2)), |(a, rows)| pure_functions(
            10,
            a,
            rows,
            &noise(10, 3)
        ));
        same!((vectors(1), noise(20, 3)), |(points, lengths)| pure_methods(
            points,
            &vectors(2),
            lengths
        ));
        same!((vectors(1), noise(20, 3)), |(points, lengths)| neighbours(points, lengths));
        same!(noise(20, 1), |a| given_function(a, |x| x * 3.0));
    });
}
