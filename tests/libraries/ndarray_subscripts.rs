//! Loops with subscripts into ndarray's arrays and views.

use ndarray::{
    Array0, Array1, Array2, ArrayRef2, ArrayViewMut1, ArrayViewMut2, Axis, CowArray, Ix1, Slice,
};

use crate::harness::{in_parallel, noise, same_panic, with_trace};

twins! {
    pub fn laplacian(a: &Array2<f64>, b: &mut Array2<f64>, mut c: ArrayViewMut1<'_, f64>) {
        for i in 1..a.nrows() - 1 {
            for j in 1..a.ncols() { b[[i, j]] = a[[i - 1, j]] + a[(i + 1, j)] - a[[i, j - 1]]; }
        }
        for i in 0..c.len() { c[i] += b[[i, 2]]; }
    }

    pub fn sizes(a: &ArrayRef2<f64>, b: &mut ArrayRef2<f64>) {
        let (n, m) = a.dim();
        for i in 1..n - 1 { for j in 0..m { b[[i, j]] = a[[i + 1, j]]; } }
        for i in 0..b.shape()[0] { for j in 1..b.dim().1 { b[[i, j]] += b[[i, j - 1]]; } }
    }

    pub fn unchecked(a: &Array2<f64>, b: &mut Array2<f64>) {
        for i in 1..a.nrows() { for j in 0..a.ncols() {
            // SAFETY: the arrays have one shape.
            unsafe { *b.uget_mut([i, j]) = a.uget((i - 1, j)) + *a.uget([i, j]) }
        } }
    }

    pub fn number(mut a: ArrayViewMut2<'_, f64>) {
        for i in 0..a.nrows() { for j in 0..a.ncols() { a[[i, j]] += (i * 100 + j) as f64; } }
    }

    pub fn clip(a: &mut CowArray<'_, f64, Ix1>) -> bool {
        for i in 0..a.len() { if a[i] > 100.0 { a[i] = 100.0; } }
        a.is_view()
    }

    pub fn spread(a: &Array0<f64>, out: &mut [f64]) {
        for i in 0..out.len() { out[i] = a[[]]; }
    }

    pub fn gather(way: u8, a: &Array2<f64>, b: &Array1<f64>, rows: &[usize], out: &mut [f64]) {
        for i in 0..out.len() {
            out[i] = match way {
                0 => a[[rows[i], 1]],
                1 => a[(2, rows[i])],
                2 => b[rows[i]],
                _ => { let x = &a[[rows[i], rows[i]]]; *x }
            };
        }
    }
}

fn array(seed: u64) -> Array2<f64> {
    Array2::from_shape_vec((12, 9), noise(108, seed)).unwrap()
}

#[test]
fn arrays_and_views() {
    in_parallel(|| {
        same!(array(2), |b| sizes(&array(1), b));
        same!(array(2), |b| unchecked(&array(1), b));
        same!((array(2), Array1::from(noise(12, 3))), |(b, c)| laplacian(
            &array(1),
            b,
            c.view_mut()
        ));
        same!(array(1), |a| number(a.slice_axis_mut(Axis(0), Slice::new(1, None, 2))));
        same!(array(1), |a| number(a.slice_axis_mut(Axis(1), Slice::from(2..7))));
    });
}

#[test]
fn what_a_region_cannot_borrow() {
    let expected = [
        "number: 3 PEs",
        "clip: sequential: `a` shares its elements until one is written",
        "clip: 3 PEs",
        "spread: 3 PEs",
    ];
    with_trace(&expected, || {
        same!(array(1), |a| number(a.view_mut().reversed_axes()));
        same!(array(1), |a| number(a.slice_axis_mut(Axis(0), Slice::new(0, None, -1))));
        same!(Array1::from(noise(20, 1)), |a| clip(&mut a.view().into()));
        same!(CowArray::from(Array1::from(noise(20, 1))), |a| clip(a));
        same!([0.0; 9], |out| spread(&ndarray::arr0(1.0), out));
    });
}

#[test]
fn a_bad_subscript_has_ndarrays_own_panic() {
    in_parallel(|| {
        let (a, b, mut rows) = (array(1), Array1::from(noise(9, 2)), [3; 30]);
        (rows[17], rows[25]) = (40, 50);
        for way in 0..4 {
            same_panic(
                || plain::gather(way, &a, &b, &rows, &mut [0.0; 30]),
                || parallel::gather(way, &a, &b, &rows, &mut [0.0; 30]),
            );
        }
    });
}
