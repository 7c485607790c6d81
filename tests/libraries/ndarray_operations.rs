//! ndarray's own loops and its arithmetic on whole arrays, in each version and for any layout.

use ndarray::{Array1, Array2, ArrayRef2, ArrayViewMut1, Axis, Ix2, ShapeBuilder, s};
use ndarray::{Zip, azip};

use crate::harness::{in_parallel, noise, stderr, with_trace};

twins! {
    pub fn zipped(a: &mut Array2<f64>, b: &Array2<f64>, k: f64) {
        Zip::from(&mut *a).and(b).for_each(|a, &b| *a = (*a + k * b).sin());
        Zip::indexed(a.view_mut()).for_each(|(i, j), a| *a += b[[i, j]] * j as f64);
        azip!((a in &mut *a, &b in b) *a -= b * b);
        azip!((index (i, _), a in a.slice_mut(s![1.., ..;2])) *a *= i as f64);
        Zip::from(a.slice_mut(s![1..-1, 1..-1])).and(b.windows((3, 3))).for_each(|a, near| *a += near.sum());
    }

    pub fn lanes(a: &mut Array2<f64>, b: &Array2<f64>) {
        for mut row in a.rows_mut() { let sum = row.sum(); row /= sum; }
        for (j, mut column) in a.axis_iter_mut(Axis(1)).enumerate() { column[0] = b.column(j).dot(&column); }
        for (mut row, other) in a.outer_iter_mut().zip(b.axis_iter(Axis(0))) { row[1] += other.sum(); }
        Zip::from(a.rows_mut()).and(b.rows()).for_each(|mut row, other| row[2] = row.dot(&other));
    }

    pub fn indexed(a: &mut Array2<f64>, b: &Array2<f64>) {
        for ((i, j), x) in a.indexed_iter_mut() { *x += b[[i, j]] * (i + 2 * j) as f64; }
        a.indexed_iter_mut().for_each(|((i, _), x)| *x -= i as f64);
        a.mapv_inplace(|x| x.abs().sqrt());
        a.slice_mut(s![..;-2, 1..]).map_inplace(|x| *x += 1.0);
    }

    pub fn iterated(a: &mut Array2<f64>, b: &Array2<f64>) -> usize {
        for (x, y) in a.iter_mut().zip(b.iter()) { *x += y; }
        a.iter().filter(|x| **x > 1.0).count()
    }

    pub fn updates(a: &mut Array2<f64>, b: &Array2<f64>, k: f64) {
        *a += &(b * k + b * b);
        a.scaled_add(k, b);
        *a /= 3.0;
        *a -= &b.row(1);
        a.slice_mut(s![1..-1, 1..-1]).assign(&(0.25 * (&b.slice(s![..-2, 1..-1]) + &b.slice(s![2.., 1..-1])) - k));
        a.column_mut(0).fill(k);
    }

    pub fn value(a: &Array2<f64>, b: &Array2<f64>, k: f64) -> Array2<f64> {
        -(a * b) + k * a.mapv(|x| x.powi(2) + k) / &b.mapv(f64::sqrt)
    }

    pub fn awkward(x: Array1<f64>, a: &mut Array2<f64>, k: f32) -> Array1<f64> {
        let top = a.row(0);
        *a -= &top.to_owned();
        a.fill(k.into());
        let mut wrapped = a.row(1).mapv(|x| x.min(1e300));
        wrapped += &a.row_mut(2).mapv_into(f64::cos);
        &x * wrapped.sum() + x
    }

    pub fn checked(a: &mut ArrayViewMut1<'_, f64>) {
        a.mapv_inplace(|x| { assert!(x % 400.0 != 10.0, "{x}"); x });
    }

    pub fn references(a: &mut ArrayRef2<f64>, b: &ArrayRef2<f64>) {
        *a += b;
    }

    pub fn reused(a: Array1<f64>) -> (Vec<f64>, Option<usize>) {
        (a * 2.0 + 1.0).into_raw_vec_and_offset()
    }

    pub fn single(a: &Array1<f32>) -> Array1<f32> {
        a * a + 0.1
    }

    pub fn integers(a: &Array1<i32>) -> Array1<i32> {
        a * a + 1
    }

    pub fn table(b: &Array2<f64>) -> Array2<f64> {
        Array2::from_shape_fn(b.dim(), |(i, j)| b[[i, j]].exp() + b.row(i).sum())
    }

    pub fn older(a: &mut ndarray_0_16::Array2<f64>, b: &ndarray_0_16::Array2<f64>) {
        for i in 0..a.nrows() { for j in 0..a.ncols() { a[[i, j]] += b[[i, j]]; } }
        for mut row in a.rows_mut() { row[0] = row.sum(); }
    }
}

/// Row-major, column-major, with gaps, and reversed.
fn layouts(seed: u64) -> [Array2<f64>; 4] {
    let array = |shape: ndarray::Shape<Ix2>| {
        Array2::from_shape_vec(shape, noise(shape.size(), seed)).unwrap()
    };
    [
        array((17, 300).set_f(false)),
        array((17, 300).f()),
        array((17, 600).set_f(false)).slice_move(s![.., ..;2]),
        array((17, 300).set_f(false)).slice_move(s![..;-1, ..;-1]),
    ]
}

/// `Debug` leaves out the middle of a large array.
fn assert_same(found: &Array2<f64>, expected: &Array2<f64>) {
    assert_eq!(
        (found.mapv(f64::to_bits), found.strides()),
        (expected.mapv(f64::to_bits), expected.strides())
    );
}

#[test]
fn loops_and_updates_in_any_layout() {
    type Update = fn(&mut Array2<f64>, &Array2<f64>);
    let twins: [(Update, Update); 4] = [
        (|a, b| plain::zipped(a, b, 0.3), |a, b| parallel::zipped(a, b, 0.3)),
        (|a, b| plain::updates(a, b, 0.3), |a, b| parallel::updates(a, b, 0.3)),
        (plain::lanes, parallel::lanes),
        (plain::indexed, parallel::indexed),
    ];
    in_parallel(|| {
        for ((plain, parallel), b) in twins.iter().flat_map(|own| layouts(2).map(|b| (own, b))) {
            for (mut expected, mut found) in layouts(1).into_iter().zip(layouts(1)) {
                plain(&mut expected, &b);
                parallel(&mut found, &b);
                assert_same(&found, &expected);
            }
        }
    });
}

#[test]
fn iterators_keep_the_logical_order() {
    let expected = [
        "iterated: 3 PEs",
        "iterated: sequential: a subscript of `a.as_slice()` may be out of bounds",
    ];
    with_trace(&expected, || {
        for (mut expected, mut found) in layouts(1).into_iter().zip(layouts(1)) {
            let b = &layouts(2)[0];
            assert_eq!(parallel::iterated(&mut found, b), plain::iterated(&mut expected, b));
            assert_same(&found, &expected);
        }
    });
}

#[test]
fn new_arrays() {
    in_parallel(|| {
        for (a, b) in layouts(1).iter().zip(&layouts(2)).take(3) {
            assert_same(&parallel::value(a, b, 0.3), &plain::value(a, b, 0.3));
            assert_same(&parallel::table(b), &plain::table(b));
        }
        same!((), |_| single(&Array1::linspace(0.0, 1.0, 100)));
    });
}

#[test]
fn what_is_left_to_ndarray() {
    let expected = [
        "value: sequential: the arrays differ in layout",
        "value: sequential: an array is broadcast, or has an axis shorter than 2",
        "integers: sequential: an array is not an ndarray of floats, or cenju's feature `ndarray` is off",
    ];
    with_trace(&expected, || {
        let [by_rows, by_columns, _, reversed] = &layouts(1);
        for (a, b) in [(by_rows, by_columns), (reversed, reversed)] {
            assert_same(&parallel::value(a, b, 0.3), &plain::value(a, b, 0.3));
        }
        assert!(same!((), |_| value(by_rows, &Array2::ones((3, 3)), 0.3)).is_some());
        same!((), |_| integers(&Array1::from_iter(0..100)));
    });
}

#[test]
fn the_older_version() {
    let array = |seed| ndarray_0_16::Array2::from_shape_vec((12, 9), noise(108, seed)).unwrap();
    in_parallel(|| {
        same!(array(1), |a| older(a, &array(2)));
    });
}

#[test]
fn borrows_types_and_panics_are_the_originals() {
    stderr(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        same!(Array2::ones((4, 5)), |a| awkward(Array1::from(noise(9, 1)), a, 0.1));
        same!(Array2::ones((4, 5)), |a| references(a, &Array2::ones((4, 5))));
        same!((), |_| reused(Array1::from(noise(9, 1)).slice_move(s![2..])));
        same_panic!(Array1::range(0.0, 1000.0, 1.0), |a| checked(&mut a.slice_mut(s![..;-1])));
        same_panic!((), |_| value(&Array2::ones((4, 5)), &Array2::ones((3, 3)), 0.3));
    });
}
