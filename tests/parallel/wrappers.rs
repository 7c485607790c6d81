//! Arrays with an `Index` of their own: the user's, through the derive, and ndarray's.

use std::ops::{Index, IndexMut};

use crate::harness::{in_parallel, noise, with_trace};

/// Column by column.
#[derive(Clone, Debug, cenju::Array)]
#[array(elements = self.data, shape = [self.rows, self.columns])]
pub struct Matrix<T> {
    rows: usize,
    columns: usize,
    data: Vec<T>,
}

impl<T> Index<(usize, usize)> for Matrix<T> {
    type Output = T;

    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self.data[j * self.rows + i]
    }
}

impl<T> IndexMut<(usize, usize)> for Matrix<T> {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        &mut self.data[j * self.rows + i]
    }
}

/// Row by row, and `stride` apart.
#[derive(Clone, Debug, cenju::Array)]
#[array(elements = self.0, shape = [10, 10])]
pub struct Rows(Box<[f64]>, usize);

impl Index<usize> for Rows {
    type Output = [f64];

    fn index(&self, i: usize) -> &[f64] {
        &self.0[i * self.1..][..10]
    }
}

impl IndexMut<usize> for Rows {
    fn index_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.0[i * self.1..][..10]
    }
}

#[derive(Clone, Debug, cenju::Array)]
#[array(elements = self.0, shape = [9])]
pub struct Short([u64; 9]);

impl Index<usize> for Short {
    type Output = u64;

    fn index(&self, i: usize) -> &u64 {
        &self.0[i]
    }
}

impl IndexMut<usize> for Short {
    fn index_mut(&mut self, i: usize) -> &mut u64 {
        &mut self.0[i]
    }
}

twins! {
    [require]

    pub fn diffuse(steps: usize, a: &mut Matrix<f64>, b: &mut Matrix<f64>) {
        let (rows, columns) = (a.rows, a.columns);
        for _ in 0..steps {
            for j in 1..columns { for i in 1..rows { b[(i, j)] = a[(i - 1, j)] + a[(i, j - 1)]; } }
            std::mem::swap(a, b);
        }
    }

    pub fn own_sizes(a: &mut Matrix<f64>) {
        for i in 0..a.rows { for j in 0..a.columns { a[(i, j)] *= i as f64; } }
    }

    pub fn rows(a: &mut Rows) {
        for i in 0..10 { for j in 0..10 { a[i][j] += (i * j) as f64; } }
    }

    #[cfg(feature = "ndarray")]
    pub fn laplacian(a: &ndarray::Array2<f64>, b: &mut ndarray::Array2<f64>, mut c: ndarray::ArrayViewMut1<'_, f64>) {
        for i in 1..a.nrows() - 1 {
            for j in 1..a.ncols() { b[[i, j]] = a[[i - 1, j]] + a[(i + 1, j)] - a[[i, j - 1]]; }
        }
        for i in 0..c.len() { c[i] += b[[i, 2]]; }
    }

    #[cfg(feature = "ndarray")]
    pub fn sizes(a: &ndarray::ArrayRef2<f64>, b: &mut ndarray::ArrayRef2<f64>) {
        let (n, m) = a.dim();
        for i in 1..n - 1 { for j in 0..m { b[[i, j]] = a[[i + 1, j]]; } }
        for i in 0..b.shape()[0] { for j in 1..b.dim().1 { b[[i, j]] += b[[i, j - 1]]; } }
    }

    pub fn snapshot(a: &mut Short) {
        for _ in 0..3 {
            let old = a.0;
            for i in 0..9 { a[i] = old[8 - i] + 1; }
        }
    }
}

#[test]
fn derived_arrays() {
    in_parallel(|| {
        let matrix = |seed| Matrix { rows: 9, columns: 12, data: noise(108, seed) };
        same!((matrix(1), matrix(2)), |(a, b)| diffuse(3, a, b));
        same!(matrix(1), |a| own_sizes(a));
        same!(Rows(noise(120, 1).into(), 12), |a| rows(a));
    });
}

#[test]
fn rows_that_overlap_run_as_written() {
    with_trace(
        &[
            "rows: sequential: `a` does not lie in one slice with even strides, or is an ndarray in column order",
        ],
        || {
            same!(Rows(noise(120, 1).into(), 5), |a| rows(a));
        },
    );
}

#[test]
fn a_copy_of_the_elements_is_not_taken_for_a_constant() {
    with_trace(&["snapshot: sequential: `a.0` is not a number or a `bool`"], || {
        _ = same!(Short([0; 9]), |a| snapshot(a))
    });
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarrays() {
    in_parallel(|| {
        let array = |seed| ndarray::Array2::from_shape_vec((12, 9), noise(108, seed)).unwrap();
        same!(array(2), |b| sizes(&array(1), b));
        same!((array(2), ndarray::Array1::from(noise(12, 3))), |(b, c)| laplacian(
            &array(1),
            b,
            c.view_mut()
        ));
    });
}
