//! The user's `Index`, `Deref`, `len`, `clone`, `==` and operators run just as the program says.

use std::cell::Cell;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::sync::LazyLock;

use num_complex::Complex64;

use crate::harness::{in_parallel, noise, with_trace};

/// Counts its own uses.
#[derive(Clone, Debug, Default)]
pub struct Tracked<T> {
    inner: T,
    uses: Cell<usize>,
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.uses.update(|uses| uses + 1);
        &self.inner
    }
}

impl<T> DerefMut for Tracked<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.uses.update(|uses| uses + 1000);
        &mut self.inner
    }
}

fn tracked<T>(inner: T) -> Tracked<T> {
    Tracked { inner, uses: Cell::new(0) }
}

/// Swaps its rows through a permutation, counts from 1, and writes to its second half.
#[derive(Clone, Debug, cenju::Array)]
#[array(elements = self.data, shape = [self.order.len(), 4])]
pub struct Matrix {
    order: Vec<usize>,
    data: Vec<f64>,
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.data[self.order[i - 1] * 4 + j % 4]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.data[(self.order.len() + i - 1) * 4 + j]
    }
}

/// Its own fields are not reached through the `Deref`.
#[derive(Clone, Debug)]
pub struct Line {
    gain: f64,
    cells: Vec<f64>,
}

impl Deref for Line {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.cells[1..]
    }
}

#[derive(Copy, Debug)]
pub struct Ageing(u32);

#[expect(clippy::non_canonical_clone_impl, reason = "that is the test")]
impl Clone for Ageing {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Fluid,
    Wall,
}

#[derive(Clone, Copy, Debug)]
pub enum Side {
    Left,
}

thread_local!(static COMPARISONS: Cell<u32> = const { Cell::new(0) });

impl PartialEq for Side {
    fn eq(&self, _: &Self) -> bool {
        COMPARISONS.replace(COMPARISONS.get() + 1).is_multiple_of(3)
    }
}

static ABSENT: LazyLock<Vec<f64>> = LazyLock::new(|| panic!("no calibration"));
static SETTINGS: LazyLock<(f64, f64)> = LazyLock::new(|| panic!("no settings"));

twins! {
    pub fn clipped(n: usize, a: &mut Tracked<Vec<f64>>) {
        for i in 0..n { if a[i] > 100.0 { a[i] = 100.0; } }
    }

    pub fn measured(a: &mut [usize], other: &Tracked<Vec<f64>>) {
        for i in 0..a.len() { a[i] = other.len(); }
    }

    pub fn through_a_field(a: &mut [f64], pair: &Tracked<(f64, f64)>) {
        for i in 0..a.len() { a[i] = pair.1; }
    }

    pub fn lazily(a: &mut [f64], is_calibrated: bool) {
        for i in 0..a.len() { a[i] *= if is_calibrated { ABSENT[i] } else { 2.0 }; }
    }

    pub fn lazy_field(a: &mut [f64], is_set: bool) {
        for i in 0..a.len() { a[i] *= if is_set { SETTINGS.0 } else { 2.0 }; }
    }

    pub fn halved(n: usize, m: &mut Matrix) {
        for i in 1..=n { for j in 0..4 { m[(i, j)] = 0.5 * m[(i, j + 2)]; } }
    }

    pub mod coerced {
        use super::Line;

        fn square(raw: &[f64], i: usize) -> f64 { raw[i] * raw[i] }

        pub fn squares(line: &Line, out: &mut [f64]) {
            for i in 0..out.len() { out[i] = square(line, i); }
        }
    }

    pub fn own_fields(line: &mut Line) {
        for i in 0..line.cells.len() { line.cells[i] *= line.gain; }
    }

    pub fn cloned<T: Clone>(old: &[T], new: &mut [T]) {
        for (to, from) in new.iter_mut().zip(old.iter().cloned()) { *to = from; }
    }

    pub fn filled<T: Clone>(a: &mut [T], value: T) {
        a.fill(value);
    }

    pub fn repeated(a: &mut [u32], value: Ageing) {
        for i in 0..a.len() { let many = vec![value; 3]; a[i] = many[0].0; }
    }

    pub fn walls(kinds: &[Kind], others: &[Option<u8>], a: &mut [bool]) {
        for i in 0..a.len() { a[i] = kinds[i] == Kind::Wall || None != others[i]; }
    }

    pub fn sides(sides: &[Side], a: &mut [bool]) {
        COMPARISONS.set(0);
        for i in 0..a.len() { a[i] = sides[i] == Side::Left; }
    }

    #[allow(unused_assignments)]
    pub fn place_first(a: &mut [[Complex64; 2]]) {
        for i in 0..a.len() { let mut k = 0; a[i][k] += { k += 1; Complex64::new(1.0, 0.0) }; }
    }

    pub fn to_the_greatest(out: &mut [usize], last: &[usize], x: &[usize]) {
        for i in 0..out.len() { for (k, v) in (0..=last[i]).zip(x.iter()) { out[i] += k * v; } }
    }

    pub fn pushed(n: usize, list: &mut Vec<u16>) -> usize {
        for i in 0..n { list.push(i as u16); }
        list.capacity()
    }

    pub mod rivals {
        #[derive(Clone, Copy)]
        pub struct Count(u64);

        #[expect(dead_code, reason = "`Into::into` comes first")]
        impl Count {
            fn into(&self) -> Self { Self(9) }
        }

        pub fn run(a: &mut [u64]) {
            let one: Count = Count(1);
            for x in a.iter_mut() { let same: Count = one.into(); *x = same.0; }
        }
    }
}

#[test]
fn a_deref_or_an_index_runs_as_written() {
    let expected = [
        "clipped: sequential: the loop uses `Tracked`, which uses `Cell`",
        "measured: sequential: the loop uses `Tracked`, which uses `Cell`",
        "through_a_field: sequential: `pair` has a `Deref` that may do anything",
        "lazily: sequential: `ABSENT` is lazy, or has a destructor",
        "lazy_field: sequential: `SETTINGS` has a `Deref` that may do anything",
        "halved: sequential: each iteration may change all of `m`",
        "squares: sequential: `line` may be coerced by a `Deref` that may do anything",
        "own_fields: 3 PEs",
    ];
    with_trace(&expected, || {
        same!(tracked(noise(20, 1)), |a| clipped(20, a));
        same!(([0; 20], tracked(noise(3, 1))), |(a, other)| measured(a, other));
        same!(([0.0; 20], tracked((1.0, 2.0))), |(a, pair)| through_a_field(a, pair));
        same!([1.0; 20], |a| lazily(a, false));
        same!([1.0; 20], |a| lazy_field(a, false));
        let order = Vec::from_iter((0..16).map(|i| i ^ usize::from(i / 2 == 2)));
        same!(Matrix { order, data: noise(128, 1) }, |m| halved(16, m));
        let line = Line { gain: 2.0, cells: noise(21, 1) };
        same!([0.0; 20], |out| coerced::squares(&line, out));
        same!(line.clone(), |line| own_fields(line));
    });
}

#[test]
fn a_clone_a_comparison_or_a_rival_runs_as_written() {
    let expected = [
        "cloned: sequential: an item of `old.iter()` has a `clone` that may do anything",
        "filled: sequential: `value` has a `clone` that may do anything",
        "repeated: 3 PEs",
        "sides: sequential: `sides[i]` has an `==` that may do anything",
        "place_first: sequential: one side of a compound assignment changes what the other reads",
        "run: 3 PEs",
    ];
    with_trace(&expected, || {
        same!([Ageing(0); 20], |new| cloned(&[Ageing(7); 20], new));
        same!([Ageing(0); 20], |a| filled(a, Ageing(7)));
        same!([0; 20], |a| repeated(a, Ageing(7)));
        same!([false; 20], |a| sides(&[Side::Left; 20], a));
        same!([[Complex64::ZERO; 2]; 20], |a| place_first(a));
        same!([0; 20], |a| rivals::run(a));
    });
}

#[test]
fn standard_and_derived_code_may_run_anywhere() {
    in_parallel(|| {
        same!([(0.0, [0; 2]); 20], |new| cloned(&[(1.0, [2, 3]); 20], new));
        same!([Kind::Fluid; 20], |a| filled(a, Kind::Wall));
        let kinds = [Kind::Fluid, Kind::Wall, Kind::Fluid].repeat(7);
        same!([false; 21], |a| walls(&kinds, &[None, None, Some(1)].repeat(7), a));
        same!([0; 20], |out| to_the_greatest(out, &[usize::MAX; 20], &[1, 2, 3]));
        for (before, n) in [(0, 0), (0, 1), (0, 100), (5, 9), (5, 300)] {
            same!(vec![0; before], |list| pushed(n, list));
        }
    });
}
