//! Functions over `DistArray`s, against the same code over ndarray's arrays.

#![expect(clippy::needless_range_loop, reason = "the subject is indexed loops")]

use std::panic::{AssertUnwindSafe, catch_unwind};

use cenju::DistArray;
use ndarray::{Array, Dim, Dimension, IntoDimension};

use crate::{is_on_ranks, pes};

macro_rules! twins {
    ($($function:item)*) => {
        mod plain {
            type DistArray<T, const D: usize> = ndarray::Array<T, ndarray::Dim<[usize; D]>>;
            $($function)*
        }
        mod distributed {
            use cenju::DistArray;
            $(#[cenju::parallel(distributed, require)] $function)*
        }
    };
}

fn minmod(a: f64, b: f64) -> f64 {
    if a.abs() < b.abs() { a } else { b }
}

twins! {
    pub fn limited(n: usize, a: &DistArray<f64, 1>, b: &mut DistArray<f64, 1>) {
        for i in 1..n - 1 { b[i] = super::minmod(a[i] - a[i - 1], a[i + 1] - a[i]); }
    }

    pub fn put(a: &mut DistArray<f64, 1>, at: usize, value: f64) {
        for i in 0..a.shape()[0] { a[i] *= 0.5; }
        a[at] = value;
    }

    pub fn with_ends(n: usize, a: &mut DistArray<f64, 1>, b: &mut DistArray<f64, 1>) -> Vec<f64> {
        let (first, mut trace) = (&a[0], Vec::new());
        b[[n - 1]] = *first + a[n - 1];
        for t in 0..4 {
            for i in 1..n - 1 { b[i] = a[i - 1] - 0.5 * a[i + 1]; }
            b[0] = b[n - 2];
            b[n / 2] += f64::from(t);
            trace.push(b[n / 2] + b[0]);
            std::mem::swap(a, b);
        }
        for _ in 0..n { a[1] += a[n - 1]; trace.push(a[1]); }
        trace
    }

    pub fn strided(n: usize, step: usize, a: &DistArray<f64, 1>, b: &mut DistArray<f64, 1>) {
        for i in 0..n { b[i] = a[i * step]; }
    }

    pub fn torus(n: usize, old: &DistArray<f64, 2>, new: &mut DistArray<f64, 2>) {
        for i in 0..n {
            let (up, down) = ((i + n - 1) % n, (i + 1) % n);
            for j in 0..n {
                let left = if j == 0 { n - 1 } else { j - 1 };
                new[[i, j]] = 0.25 * (old[[up, j]] + old[[down, left]] + old[[i, (j + 1) % n]] + old[[i, left]]);
            }
        }
    }

    pub fn ring(n: usize, a: &mut DistArray<f64, 1>, b: &mut DistArray<f64, 1>) {
        for _ in 0..3 {
            for i in 0..n {
                let before = if i == 0 { n - 1 } else { i - 1 };
                b[i] = a[before] - 0.5 * a[(i as isize + 2).rem_euclid(n as isize) as usize];
            }
            for i in 0..n {
                a[[i]] = b[(i + 1).min(n - 1)] + b[i.saturating_sub(2)];
            }
        }
    }

    pub fn wave(n: usize, speed: &DistArray<f64, 3>, u: &mut DistArray<f64, 3>, v: &mut DistArray<f64, 3>, heard: &mut [f64]) {
        for t in 0..heard.len() {
            for i in 1..n - 1 { for j in 1..n - 1 { for k in 1..n - 1 {
                let around = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]] + u[[i, j, k - 1]];
                v[[i, j, k]] = speed[[i, j, k]] * around - v[[i, j, k]];
            } } }
            v[[n / 2, 1, 1]] += t as f64;
            heard[t] = v[[n - 2, n / 2, 1]];
            std::mem::swap(u, v);
        }
    }

    pub fn fastest(a: &DistArray<f64, 2>) -> f64 {
        let mut most: f64 = 0.0;
        for i in 0..a.shape()[0] { for j in 0..a.shape()[1] { most = most.max(a[[i, j]].abs()); } }
        most
    }

    pub fn total(n: usize, a: &DistArray<f64, 2>) -> f64 {
        let mut sum = 0.0;
        for i in 0..n { for j in 0..n { sum += a[[i, j]]; } }
        sum
    }

    pub fn along_rows_then_columns(n: usize, a: &mut DistArray<f64, 2>) {
        for i in 0..n { for j in 1..n { a[[i, j]] += (0.5 * a[[i, j - 1]]).sin(); } }
        for j in 0..n { for i in 1..n { a[[i, j]] += (0.5 * a[[i - 1, j]]).sin(); } }
    }

    pub fn sweep(n: usize, a: &mut DistArray<f64, 2>) {
        for i in 1..n - 1 { for j in 1..n - 1 {
            a[[i, j]] = 0.25 * (a[[i - 1, j]] + a[[i, j - 1]] + a[[i, j + 1]] + a[[i + 1, j]]);
        } }
    }

    pub fn multiply(n: usize, a: &DistArray<f64, 2>, b: &DistArray<f64, 2>, c: &mut DistArray<f64, 2>) {
        for i in 0..n { for j in 0..n { for k in 0..n { c[[i, j]] += a[[i, k]] * b[[k, j]]; } } }
    }

    pub fn flat(n: usize, a: &DistArray<f64, 1>, b: &mut DistArray<f64, 1>) {
        for i in 1..n - 1 { for j in 1..n - 1 { b[i * n + j] = a[(i - 1) * n + j] - a[(i + 1) * n + j + 1]; } }
    }

    pub fn sparse(
        n: usize,
        start: &DistArray<usize, 1>,
        column: &DistArray<u32, 1>,
        value: &[f64],
        x: &DistArray<f64, 1>,
        y: &mut DistArray<f64, 1>,
    ) {
        for i in 0..n {
            let mut sum = 0.0;
            for k in start[i]..start[i + 1] { sum += value[k] * x[column[k] as usize]; }
            y[i] = sum;
        }
    }
}

/// The same elements, in both kinds of array.
type Twins<T, const D: usize> = (Array<T, Dim<[usize; D]>>, DistArray<T, D>);

fn twins<T: bytemuck::Pod, const D: usize>(
    shape: [usize; D],
    element: impl Fn(usize) -> T,
) -> Twins<T, D>
where
    [usize; D]: IntoDimension<Dim = Dim<[usize; D]>>,
    Dim<[usize; D]>: Dimension,
{
    let all = Vec::from_iter((0..shape.iter().product()).map(element));
    let offset =
        |index: [usize; D]| shape.iter().zip(index).fold(0, |outer, (n, at)| outer * n + at);
    let divided = DistArray::from_fn(shape, |index| all[offset(index)]);
    (Array::from_shape_vec(shape, all).unwrap(), divided)
}

fn noise(seed: usize) -> impl Fn(usize) -> f64 {
    move |place| fastrand::Rng::with_seed((place * 31 + seed) as u64).f64() - 0.4
}

#[track_caller]
fn assert_same<const D: usize>((plain, divided): &Twins<f64, D>)
where
    Dim<[usize; D]>: Dimension,
{
    assert_eq!(divided.gather(), plain.as_slice().unwrap());
}

/// The smallest leaves some ranks with no elements.
const SIZES: [usize; 3] = [3, 7, 20];

#[test]
fn the_time_loop_may_be_in_the_caller() {
    for n in SIZES {
        let (mut a, mut b) = (twins([n, n], noise(1)), twins([n, n], noise(2)));
        for _ in 0..3 {
            plain::torus(n, &a.0, &mut b.0);
            distributed::torus(n, &a.1, &mut b.1);
            std::mem::swap(&mut a, &mut b);
            assert_eq!(distributed::fastest(&a.1), plain::fastest(&a.0));
        }
        assert_same(&a);
        assert_eq!(a.1.get([n - 1, 1]), a.0[[n - 1, 1]]);
        assert_eq!(distributed::total(n, &a.1), plain::total(n, &a.0));
    }
}

#[test]
fn subscripts_may_wrap_or_stop_at_the_edge() {
    for n in SIZES {
        let (mut a, mut b) = (twins([n], noise(1)), twins([n], noise(2)));
        plain::ring(n, &mut a.0, &mut b.0);
        distributed::ring(n, &mut a.1, &mut b.1);
        [a, b].iter().for_each(assert_same);
    }
}

#[test]
fn a_source_and_a_receiver_may_be_on_any_rank() {
    for n in [3, 9, 20] {
        let [speed, mut u, mut v] = [1, 2, 3].map(|seed| twins([n; 3], noise(seed)));
        let mut heard = [[0.0; 3]; 2];
        for _ in 0..2 {
            plain::wave(n, &speed.0, &mut u.0, &mut v.0, &mut heard[0]);
            distributed::wave(n, &speed.1, &mut u.1, &mut v.1, &mut heard[1]);
        }
        assert_eq!(heard[0], heard[1]);
        [u, v].iter().for_each(assert_same);
    }
}

#[test]
fn functions_may_want_different_layouts() {
    for n in SIZES {
        let (mut a, mut b) = (twins([n, n], noise(1)), twins([n, n], noise(2)));
        for _ in 0..2 {
            plain::along_rows_then_columns(n, &mut a.0);
            distributed::along_rows_then_columns(n, &mut a.1);
            plain::multiply(n, &a.0, &a.0, &mut b.0);
            distributed::multiply(n, &a.1, &a.1, &mut b.1);
            plain::sweep(n, &mut b.0);
            distributed::sweep(n, &mut b.1);
            plain::torus(n, &b.0, &mut a.0);
            distributed::torus(n, &b.1.clone(), &mut a.1);
        }
        [a, b].iter().for_each(assert_same);

        let (a, mut b) = (twins([n * n], noise(1)), twins([n * n], noise(2)));
        plain::flat(n, &a.0, &mut b.0);
        distributed::flat(n, &a.1, &mut b.1);
        [a, b].iter().for_each(assert_same);
    }
}

#[test]
fn a_write_by_hand_on_one_rank_makes_the_halos_stale() {
    let n = 12;
    let (mut a, mut b) = (twins([n, n], noise(1)), twins([n, n], noise(2)));
    for index in [[0, 0], [n / 2, 3], [n - 1, n - 1]] {
        distributed::torus(n, &a.1, &mut b.1);
        a.0[index] = 7.0;
        if a.1.local_ranges().iter().zip(&index).all(|(own, at)| own.contains(at)) {
            a.1[index] = 7.0;
        }
    }
    plain::torus(n, &a.0, &mut b.0);
    distributed::torus(n, &a.1, &mut b.1);
    assert_same(&b);
}

#[test]
fn borrowed_rows_outlast_a_call_that_wants_the_array_elsewhere() {
    let n = 12;
    let (mut a, mut b) = (twins([n, n], noise(1)), twins([n, n], noise(2)));
    plain::along_rows_then_columns(n, &mut a.0);
    distributed::along_rows_then_columns(n, &mut a.1);
    let rows = Vec::from_iter(a.1.local_rows());
    plain::torus(n, &a.0, &mut b.0);
    distributed::torus(n, &a.1, &mut b.1);
    for ([i, j], row) in rows {
        assert_eq!(row, &a.0.as_slice().unwrap()[i * n + j..][..row.len()]);
    }
    assert_same(&b);
}

#[test]
fn a_sparse_product_follows_its_indices() {
    for n in [3, 50] {
        let start = twins([n + 1], |i| i * i / 10 + i / 2);
        let entries = start.0[n];
        let (mut column, value) =
            (twins([entries], |k| (k * k % n) as u32), Vec::from_iter((0..entries).map(noise(3))));
        let (mut x, mut y) = (twins([n], noise(1)), twins([n], noise(2)));
        for round in 0..4 {
            plain::sparse(n, &start.0, &column.0, &value, &x.0, &mut y.0);
            distributed::sparse(n, &start.1, &column.1, &value, &x.1, &mut y.1);
            assert_same(&y);
            std::mem::swap(&mut x, &mut y);
            if round == 1 {
                let other = |own: &mut u32| *own = (*own * 7 + 1) % n as u32;
                column.0.iter_mut().for_each(other);
                column.1.local_rows_mut().flat_map(|(_, row)| row).for_each(other);
            }
        }
    }
}

#[test]
fn regrouped_sums_do_not_depend_on_the_ranks() {
    #[cenju::parallel(reassociate)]
    fn in_place(a: &[f64]) -> f64 {
        (0..a.len()).map(|i| a[i] * a[i]).sum()
    }
    #[cenju::parallel(reassociate, distributed, require)]
    fn across_ranks(n: usize, a: &DistArray<f64, 1>) -> f64 {
        (0..n).map(|i| a[i] * a[i]).sum()
    }
    for n in [5, 3001] {
        let a = twins([n], noise(1));
        assert_eq!(across_ranks(n, &a.1), in_place(a.0.as_slice().unwrap()));
        assert_same(&a);
    }
}

/// `None` if it does not panic.
fn message(body: impl FnOnce()) -> Option<String> {
    catch_unwind(AssertUnwindSafe(body)).err().map(|payload| *payload.downcast().unwrap())
}

fn is_divided() -> bool {
    is_on_ranks() && pes() > 1
}

#[test]
fn another_ranks_element_is_an_error() {
    let (a, line) = (DistArray::from_fn([40], |[i]| i), line!());
    let error = message(|| assert_eq!(a[0] + a[39], 39));
    assert_eq!(error.is_some(), is_divided());
    let named = format!("] of the `DistArray` made at {}:{line}:", file!());
    assert!(
        error.as_ref().is_none_or(|own| own.starts_with("element [") && own.contains(&named)),
        "{error:?}"
    );
    let error = message(|| _ = a.get([40])).unwrap();
    assert_eq!(error, "index [40] is out of bounds for a `DistArray` of shape [40]");
}

#[test]
fn a_loop_that_cannot_be_distributed_gives_its_reason() {
    #[cenju::parallel(distributed, quiet)]
    fn running_sum<A: std::ops::IndexMut<usize, Output = f64>>(n: usize, a: &mut A) {
        for i in 1..n {
            a[i] += a[i - 1];
        }
    }
    let mut a = DistArray::from_fn([40], |_| 1.0);
    let error = message(|| running_sum(40, &mut a));
    assert_eq!(error.is_some(), is_divided());
    assert!(
        error
            .as_ref()
            .is_none_or(|own| own.contains("A loop in `running_sum` could not be distributed: ")),
        "{error:?}"
    );

    let mut b = DistArray::from_fn([4, 4], |_| 1.0);
    let error = message(|| distributed::sweep(5, &mut b)).unwrap();
    assert!(error.contains("out of bounds"), "{error}");
    assert_eq!(error.contains("cannot be distributed"), is_divided(), "{error}");
}

#[test]
fn arrays_outlast_a_panic_on_one_rank() {
    let n = 30;
    let (start, x, mut y) = (twins([n + 1], |i| i), twins([n], noise(1)), twins([n], noise(2)));
    let value = vec![2.0; n];
    let bad = twins([n], |k| if k == n - 2 { 99 } else { 0 });
    let error =
        message(|| distributed::sparse(n, &start.1, &bad.1, &value, &x.1, &mut y.1)).unwrap();
    assert_eq!(error, "index [99] is out of bounds for a `DistArray` of shape [30]");
    let good = twins([n], |k| (n - 1 - k) as u32);
    plain::sparse(n, &start.0, &good.0, &value, &x.0, &mut y.0);
    distributed::sparse(n, &start.1, &good.1, &value, &x.1, &mut y.1);
    assert_same(&y);
}

#[test]
fn elements_may_be_the_operands_of_any_helper() {
    let (mut a, mut b) = (twins([40], noise(1)), twins([40], noise(2)));
    for (at, value) in [(0, 0.5), (19, -1.0), (20, 2.0), (39, 0.0)] {
        plain::put(&mut a.0, at, value);
        distributed::put(&mut a.1, at, value);
        plain::limited(40, &a.0, &mut b.0);
        distributed::limited(40, &a.1, &mut b.1);
        assert_same(&b);
    }
}

#[test]
fn a_stride_of_zero_moves_nothing() {
    let (a, mut b) = (twins([120], noise(1)), twins([40], noise(2)));
    for step in [0, 3, 0] {
        plain::strided(40, step, &a.0, &mut b.0);
        distributed::strided(40, step, &a.1, &mut b.1);
        assert_same(&a);
        assert_same(&b);
    }
}

#[test]
fn a_sum_over_a_part_leaves_the_blocks_balanced() {
    #[cenju::parallel(distributed, reassociate, require)]
    fn head(n: usize, a: &DistArray<f64, 1>) -> f64 {
        let mut sum = 0.0;
        for i in 0..n {
            sum += a[i];
        }
        sum
    }
    let a = DistArray::from_fn([100_000], |_| 1.0);
    let before = a.local_ranges();
    assert_eq!(head(1000, &a), 1000.0);
    assert_eq!(a.local_ranges(), before);
}

#[test]
fn an_array_that_has_moved_outlasts_a_panic_in_its_loop() {
    #[cenju::parallel(distributed, require)]
    fn down_the_columns(n: usize, a: &DistArray<f64, 2>, b: &mut DistArray<f64, 1>) {
        for j in 0..n {
            assert!(b[j] != 0.0, "at once, in column {j}");
            for i in 0..n {
                b[j] += a[[i, j]];
            }
        }
    }
    let (a, mut b) = (twins([300, 300], noise(1)), twins([300], |j| j as f64));
    assert_eq!(message(|| down_the_columns(300, &a.1, &mut b.1)).unwrap(), "at once, in column 0");
    assert_same(&a);
}

#[test]
fn the_earliest_panic_of_a_rank_wins_though_its_halo_is_late() {
    #[cenju::parallel(distributed, require)]
    fn difference(n: usize, first: f64, a: &DistArray<f64, 1>, b: &mut DistArray<f64, 1>) {
        for i in 1..n {
            assert!(a[i] < first, "bad {i}");
            b[i] = a[i] - a[i - 1];
        }
    }
    let (n, first) = (10 * pes(), 10 * pes() - 10);
    let [a, mut b] = [(); 2].map(|()| DistArray::from_fn([n], |[i]| i as f64));
    assert_eq!(
        message(|| difference(n, first as f64, &a, &mut b)).unwrap(),
        format!("bad {}", first.max(1))
    );
}

#[test]
fn ranks_that_pass_different_arrays_are_told() {
    let arrays = [0, 1].map(|value| DistArray::from_fn([40], |_| value));
    let is_first = arrays[0].local_ranges()[0].start == 0;
    assert_eq!(message(|| _ = arrays[usize::from(is_first)].gather()).is_some(), is_divided());
}

#[test]
fn statements_outside_the_regions_reach_any_element() {
    let (mut a, mut b) = (twins([20], noise(1)), twins([20], noise(2)));
    assert_eq!(
        distributed::with_ends(20, &mut a.1, &mut b.1),
        plain::with_ends(20, &mut a.0, &mut b.0)
    );
    assert_same(&a);
    assert_same(&b);
}

#[test]
fn a_job_on_ranks_shares_its_loops_among_the_ranks_threads() {
    fn is_on(thread: std::thread::ThreadId) -> bool {
        std::thread::current().id() == thread
    }
    #[cenju::parallel(require, pure(is_on))]
    fn mark(caller: std::thread::ThreadId, marks: &mut [bool]) {
        for i in 0..marks.len() {
            marks[i] = is_on(caller);
        }
    }
    crate::run(|_| {
        // A thread that is late leaves its share to the caller.
        let has_help = (0..if is_divided() { 10_000 } else { 10 }).any(|_| {
            let mut marks = vec![true; 10_000];
            mark(std::thread::current().id(), &mut marks);
            marks.contains(&false)
        });
        assert_eq!(has_help, is_divided());
    });
}
