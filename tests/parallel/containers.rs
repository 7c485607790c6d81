//! Slices, and the standard pointers to them, however they are bound.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Mutex;

use crate::harness::{grid, in_parallel, noise, pair, with_trace};

twins! {
    pub fn owned(n: usize, mut a: Box<[f64]>, shared: Rc<Vec<f64>>) -> (Box<[f64]>, Vec<f32>, [bool; 20]) {
        let mut b = vec![0.0; n];
        let mut positive = [false; 20];
        for i in 0..shared.len() { a[i] -= shared[i]; }
        for i in 0..n { b[i] = a[i] as f32; positive[i] = a[i] > 0.0; }
        (a, b, positive)
    }

    pub fn wrapped(n: usize, lock: &Mutex<Vec<f64>>, cell: &RefCell<Vec<f64>>) {
        let mut field = lock.lock().unwrap();
        let mut guard = cell.borrow_mut();
        for i in 0..n { field[i] += 1.0; guard[i] = field[i]; }
    }

    pub fn nested<const N: usize>(a: &mut [[[i64; 3]; N]; N], b: &[[i64; N]]) {
        for i in 0..N { for j in 0..N { for m in 0..3 { a[i][j][m] += b[j][i] << m; } } }
    }

    pub fn mixed(n: usize, a: &mut [Vec<[f64; 2]>], b: &[Box<[f64]>]) {
        for i in 0..n { for j in 0..n { a[i][j][0] = a[i][j][1] + b[i][j]; } }
    }

    pub fn borrowed_rows(n: usize, a: &mut [f64]) {
        let mut rows: Vec<_> = a.chunks_mut(n).collect();
        for i in 0..n { for j in 0..n { rows[i][j] *= i as f64; } }
        for i in 0..n * n - 1 { a[i] += 1.0; }
    }

    pub fn reborrowed(n: usize, a: &mut [f64], b: &mut [f64]) {
        let tail = &mut a[1..] as &mut [f64];
        for i in 0..n - 1 { tail[i] = i as f64; }
        for i in 0..n { b[i] = a[i]; }
        let first = &b[..];
        for i in 0..n { a[i] = first[n - 1 - i]; }
        for i in 0..n { b[i] = 0.0; }
    }

    pub fn bound_from_a_borrow(a: &mut [Vec<f64>]) {
        let top = &a[0];
        for j in 0..top.len() { a[1][j] = 0.0; }
        let width = a[0].len();
        match a.len() {
            0 => {}
            rows => for j in 0..width - 1 { a[rows - 1][j] += 1.0; },
        }
    }

    pub fn inferred_later(n: usize) -> Vec<f32> {
        let mut a = vec![Default::default(); n];
        let third = 1.0 / 3.0;
        for i in 0..n { let k = 1; a[i * k] = third; }
        a
    }

    pub fn immutable_rows(n: usize, buffers: [&mut [f64]; 2]) {
        for i in 0..n { buffers[0][i] = buffers[1][i]; }
    }
}

#[test]
fn owning_containers() {
    in_parallel(|| _ = same!((), |_| owned(20, noise(20, 1).into(), Rc::new(noise(20, 2)))));
}

#[test]
fn smart_pointers() {
    in_parallel(|| {
        _ = same!(RefCell::new(noise(20, 2)), |b| wrapped(20, &Mutex::new(noise(20, 1)), b))
    });
}

#[test]
fn nested_arrays_and_vectors() {
    let b: [[i64; 9]; 9] = std::array::from_fn(|i| std::array::from_fn(|j| (i * 10 + j) as i64));
    let boxes: Vec<Box<[f64]>> = grid(9, 9, 1).into_iter().map(Into::into).collect();
    in_parallel(|| {
        same!([[[1; 3]; 9]; 9], |a| nested(a, &b));
        same!(vec![vec![[1.0, 2.0]; 9]; 9], |a| mixed(9, a, &boxes));
    });
}

#[test]
fn a_borrow_and_its_owner_in_neighbouring_loops() {
    in_parallel(|| {
        same!(noise(100, 1), |a| borrowed_rows(10, a));
        same!(pair(20), |(a, b)| reborrowed(20, a, b));
    });
}

#[test]
fn a_borrow_that_ends_with_the_range() {
    in_parallel(|| _ = same!(grid(3, 10, 1), |a| bound_from_a_borrow(a)));
}

#[test]
fn types_that_inference_settles_late() {
    in_parallel(|| _ = same!((), |_| inferred_later(20)));
}

#[test]
fn rows_of_an_immutable_array() {
    let why = "`buffers` may not be mutable as a whole";
    with_trace(&[&format!("immutable_rows: sequential: {why}")], || {
        same!(pair(20), |(a, b)| immutable_rows(20, [a, b]));
    });
}
