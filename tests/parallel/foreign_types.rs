//! Names prove nothing: whatever is not primitive compiles, and means what it did.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::{Add, Deref, Index, IndexMut, Mul};

use crate::harness::{noise, pair, with_trace};

/// Dereferences to a slice, but indexes from the other end.
#[derive(Clone, Debug)]
pub struct Backwards(Vec<f64>);

impl Deref for Backwards {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl Index<usize> for Backwards {
    type Output = f64;

    fn index(&self, index: usize) -> &f64 {
        &self.0[self.0.len() - 1 - index]
    }
}

/// Indexed by a signed number, and only ever has one element.
#[derive(Clone, Debug)]
pub struct Sink(f64);

impl Index<i32> for Sink {
    type Output = f64;

    fn index(&self, _: i32) -> &f64 {
        &self.0
    }
}

impl IndexMut<i32> for Sink {
    fn index_mut(&mut self, _: i32) -> &mut f64 {
        &mut self.0
    }
}

/// Multiplies by counting its calls.
#[derive(Clone, Debug, Default)]
pub struct Tally(Cell<usize>);

impl Tally {
    fn len(&self) -> usize {
        self * 0
    }
}

impl Mul<usize> for &Tally {
    type Output = usize;

    fn mul(self, _: usize) -> usize {
        self.0.replace((self.0.get() + 7) % 10)
    }
}

thread_local!(static ROOTS: Cell<u32> = const { Cell::new(0) });

trait Root {
    fn sqrt(self) -> Self;
}

impl Root for u32 {
    fn sqrt(self) -> u32 {
        ROOTS.replace(ROOTS.get() + self)
    }
}

trait Impostor: Sized {
    fn pow(self, _: u32) -> Self {
        self
    }
}

impl Impostor for i32 {}

trait ShortLength {
    fn len(&self) -> usize {
        3
    }
}

impl ShortLength for [f64; 16] {}

#[derive(Clone, Copy, Debug, Default)]
pub struct Custom;

twins! {
    pub fn unsettled_receiver(a: &mut [i32]) {
        for i in 0..16 { let square = i.pow(2); a[i as usize] = square; }
    }

    pub fn len_from_a_trait(a: &mut [f64; 16]) {
        for i in 0..a.len() { a[i] = a.len() as f64; }
    }

    pub fn inferred_afterwards(n: usize) -> Vec<Custom> {
        let zero = Default::default();
        let mut a = vec![zero; n];
        for i in 0..n { a[i] = zero; }
        a
    }

    pub fn own_index(n: usize, a: &mut [f64], b: &Backwards) {
        for i in 0..n { a[i] = b[i]; }
    }

    pub fn own_key(n: i32, sink: &mut Sink) {
        for i in 0..n { sink[i] += i as f64; }
    }

    pub fn other_crate(n: usize, queue: &mut VecDeque<f64>) {
        for i in 0..n { queue[i] *= 2.0; }
    }

    pub fn own_operator(n: usize, stride: &Tally, a: &mut [f64]) {
        for i in 0..n { a[stride * i] += i as f64; }
    }

    pub fn own_len(n: usize, tally: &Tally, a: &mut [f64]) {
        for i in 0..n { a[i] = tally.len() as f64; }
    }

    pub fn own_method(n: usize, a: &mut [u32]) {
        ROOTS.set(0);
        for i in 0..n { a[i] = a[i].sqrt(); }
    }

    pub fn generic<T: Copy + Add<Output = T>>(n: usize, a: &mut [T], b: &[T]) {
        for i in 0..n { a[i] = a[i] + b[i]; }
    }

    pub fn not_copied(n: usize, a: &mut [bool], words: &[String], word: String) -> String {
        for i in 0..n { a[i] = words[i] == word; }
        word
    }

    pub fn variants(n: usize, a: &mut [Option<String>]) {
        for i in 0..n { a[i] = None; }
    }
}

#[test]
fn containers() {
    let expected = [
        "own_index: 3 PEs",
        "own_key: sequential: `sink` is not a slice, an array or a `Vec`",
        "other_crate: sequential: `queue` is not a slice, an array or a `Vec`",
        "generic: 3 PEs",
    ];
    with_trace(&expected, || {
        same!(noise(20, 1), |a| own_index(20, a, &Backwards(noise(20, 2))));
        same!(Sink(0.5), |sink| own_key(20, sink));
        same!(VecDeque::from(noise(20, 1)), |queue| other_crate(20, queue));
        same!(pair(20), |(a, b)| generic(20, a, b));
        same!([std::num::Wrapping(1); 20], |a| generic(20, a, &[std::num::Wrapping(2); 20]));
    });
}

#[test]
fn operators_and_methods() {
    let expected = [
        "own_operator: sequential: the subscript `stride * i` is not an integer",
        "own_len: sequential: the loop uses `Tally`, which uses `Cell`",
        "own_method: sequential: the method `sqrt` may not be the standard library's",
    ];
    with_trace(&expected, || {
        same!((Tally::default(), noise(10, 1)), |(tally, a)| own_operator(20, tally, a));
        same!((Tally::default(), noise(20, 1)), |(tally, a)| own_len(20, tally, a));
        same!([3; 20], |a| own_method(20, a));
    });
}

#[test]
fn traits_that_beat_the_standard_methods() {
    let expected = [
        "unsettled_receiver: sequential: the method `pow` may not be the standard library's",
        "len_from_a_trait: sequential: a trait has a method `len`",
    ];
    with_trace(&expected, || {
        same!([0; 16], |a| unsettled_receiver(a));
        same!([1.0; 16], |a| len_from_a_trait(a));
    });
}

mod blanket_trait {
    #[allow(dead_code)]
    trait Hijack: Sized {
        fn view(self) {}
        fn barrier(self) {}
        fn at(self) {}
        fn at_mut(self) {}
        fn get(self) {}
    }

    impl<T> Hijack for T {}

    #[cenju::parallel]
    fn reverse_twice(n: usize, a: &mut [usize], b: &mut [usize]) {
        for i in 0..n {
            b[i] += a[n - 1 - i];
        }
        for i in 0..n {
            a[i] += b[n - 1 - i];
        }
    }

    #[test]
    fn cannot_replace_a_generated_call() {
        crate::harness::in_parallel(|| {
            let mut a = [1, 2, 3];
            reverse_twice(3, &mut a, &mut [0; 3]);
            assert_eq!(a, [2, 4, 6]);
        });
    }
}

#[test]
fn values_that_are_not_numbers() {
    let expected = [
        "not_copied: sequential: `word` is not `Copy` and `Sync`",
        "variants: sequential: the type of `None` has a destructor",
        "inferred_afterwards: 3 PEs",
    ];
    with_trace(&expected, || {
        same!([false; 2], |a| not_copied(2, a, &["x".into(), "y".into()], "y".into()));
        same!([Some(String::new())], |a| variants(1, a));
        same!((), |_| inferred_afterwards(2));
    });
}
