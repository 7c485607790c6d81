//! What the code around a run of statements can tell of it, once that is a region.

use std::cell::RefCell;
use std::ops::{AddAssign, Mul};

use crate::harness::{in_parallel, pair};

/// It poses as a number, and notes when it is dropped.
#[derive(Debug)]
pub struct Loud<'a>(&'a RefCell<Vec<&'static str>>);

impl Drop for Loud<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push("dropped");
    }
}

impl Mul<f64> for Loud<'_> {
    type Output = Self;

    fn mul(self, _: f64) -> Self {
        self
    }
}

impl AddAssign<f64> for Loud<'_> {
    fn add_assign(&mut self, _: f64) {}
}

twins! {
    pub fn formatted(a: &mut [f64], b: &mut [f64], x: f64) -> String {
        for i in 1..a.len() { a[i] += a[i - 1]; }
        let r#x = x * 2.0;
        let x = x + 1.0;
        for i in 1..b.len() { b[i] += b[i - 1]; }
        format!("{\
            x}")
    }

    pub fn included(a: &mut [f64], b: &mut [f64], x: f64) -> f64 {
        for i in 1..a.len() { a[i] += a[i - 1] * x; }
        let x = x * 2.0;
        for i in 1..b.len() { b[i] += b[i - 1] * x; }
        include!("uses_x.in")
    }

    pub fn assigned_between(a: &mut [f64], b: &mut [f64], mut x: f64) -> f64 {
        b[0] = x.abs();
        for i in 1..a.len() { a[i] += a[i - 1]; }
        x = a[0];
        for i in 1..b.len() { b[i] += b[i - 1]; }
        x
    }

    pub fn lent(a: &mut [f64], b: &mut [f64], x: f64) -> f64 {
        let mut kept = vec![];
        for i in 1..a.len() { a[i] += a[i - 1]; }
        let twice = x * 2.0;
        for i in 1..b.len() { b[i] += b[i - 1]; kept.push(&twice); }
        *kept[0]
    }

    pub fn never_returns(a: &mut [f64], b: &mut [f64]) -> u32 {
        for i in 1..a.len() { a[i] += a[i - 1]; }
        loop { b[0] += 1.0; assert!(b[0] < 9.0, "too large"); }
    }

    pub fn moved_after(a: &mut [f64], b: &mut [f64], mut sum: Loud<'_>) {
        let mut out = [Loud(sum.0)];
        for i in 1..a.len() { a[i] += a[i - 1]; sum += a[i]; }
        out[0] = sum;
        for i in 1..b.len() { b[i] += b[i - 1]; }
        out[0].0.borrow_mut().push("end");
    }

    pub fn moved_between_divided_loops(a: &mut [f64], b: &mut [f64], mut last: Loud<'_>) {
        let mut out = [Loud(last.0)];
        for i in 0..a.len() { a[i] = 1.0; }
        last = last * 2.0;
        out[0] = last * 2.0;
        for i in 0..b.len() { b[i] = 2.0; }
        out[0].0.borrow_mut().push("end");
    }

    pub fn moved_before<'a>(a: &mut [f64], b: &mut [f64], mut old: Loud<'a>, new: Loud<'a>) {
        drop(old);
        for i in 0..a.len() { a[i] = 1.0; }
        old = new * 2.0;
        for i in 0..b.len() { b[i] = 2.0; }
        old.0.borrow_mut().push("end");
    }

    pub fn dropped_last(a: &mut [f64], b: &mut [f64], loud: Loud<'_>) {
        let log = loud.0;
        for i in 1..a.len() { a[i] += a[i - 1]; }
        let _product = loud * 2.0;
        for i in 1..b.len() { b[i] += b[i - 1]; }
        log.borrow_mut().push("end");
    }

    pub fn captured(a: &mut [f64], b: &mut [f64], loud: Loud<'_>) {
        let log = loud.0;
        for i in 1..a.len() { a[i] += a[i - 1]; }
        let _never_called = || drop(loud);
        for i in 1..b.len() { b[i] += b[i - 1]; }
        log.borrow_mut().push("end");
    }

    /// The `while` is in no graph, and ends only for what the first loop lets through.
    pub fn checked_first(a: &mut [u64], b: &mut [u64], c: &mut [u64], start: u64) -> u64 {
        let mut value = start;
        for step in 0..a.len() {
            for i in 1..a.len() { a[i] = a[i - 1] + 7 / start; }
            if step == 9 { break; }
            while value != 1 { value /= 2; }
            if value == 9 { break; }
            for i in 1..b.len() { b[i] += b[i - 1] / 2; }
            for i in 1..c.len() { c[i] += c[i - 1] / 2; }
        }
        value
    }
}

#[test]
fn later_code_sees_each_name_however_it_is_spelt() {
    in_parallel(|| {
        same!(pair(50), |(a, b)| formatted(a, b, 3.0));
        same!(pair(50), |(a, b)| included(a, b, 0.1));
        same!(pair(50), |(a, b)| assigned_between(a, b, 0.1));
    });
}

#[test]
fn borrows_and_divergence_are_as_they_were() {
    same!(pair(50), |(a, b)| lent(a, b, 3.0));
    assert!(same!(pair(50), |(a, b)| never_returns(a, b)).is_some());
}

#[test]
fn values_move_and_are_dropped_where_they_were() {
    let start = || (pair(2), RefCell::new(Vec::new()));
    same!(start(), |((a, b), log)| moved_after(a, b, Loud(log)));
    same!(start(), |((a, b), log)| moved_between_divided_loops(a, b, Loud(log)));
    same!(start(), |((a, b), log)| moved_before(a, b, Loud(log), Loud(log)));
    same!(start(), |((a, b), log)| dropped_last(a, b, Loud(log)));
    same!(start(), |((a, b), log)| captured(a, b, Loud(log)));
}

#[test]
fn a_loop_beside_a_graph_notices_an_earlier_panic() {
    in_parallel(|| {
        for start in [8, 0] {
            let panic = same!([[1; 20]; 3], |[a, b, c]| checked_first(a, b, c, start));
            assert_eq!(panic.is_some(), start == 0);
        }
    });
}
