//! Names that mean something other than they seem to.

use std::ops::Deref;

use crate::harness::with_trace;

const LEVEL: u64 = 1;

pub struct Outer {
    x: u64,
    inner: Inner,
}

pub struct Inner {
    x: u64,
}

impl Deref for Outer {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.inner
    }
}

/// It differs between the caller and the other PEs.
struct Fickle;

static FICKLE: Fickle = Fickle;

impl Deref for Fickle {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        if std::thread::current().name().is_some_and(|name| name.starts_with("PE ")) {
            &[0]
        } else {
            &[1]
        }
    }
}

trait Tail {
    fn iter(&self) -> std::slice::Iter<'_, u32>;
}

impl Tail for Vec<u32> {
    fn iter(&self) -> std::slice::Iter<'_, u32> {
        self[1..].iter()
    }
}

fn doubled(x: u64) -> u64 {
    x * 2
}

mod other {
    pub fn doubled(x: u64) -> u64 {
        x * 3
    }
}

twins! {
    [quiet, pure(names::doubled)]

    pub fn two_fields(a: &mut [u64], outer: Outer) {
        for x in a.iter_mut() { *x = doubled(outer.x) * 10 + (*outer).x; }
    }

    pub fn fickle(a: &mut [u64]) {
        for _ in 0..100 {
            let way = FICKLE[0];
            if way == 1 { for i in 0..20 { a[19 - i] += i as u64; } } else { for i in 0..20 { a[i] = 0; } }
        }
    }

    pub fn another_path(a: &mut [u64]) {
        for x in a.iter_mut() { *x = other::doubled(*x); }
    }

    pub fn own_iter(a: Vec<u32>) -> u32 {
        a.iter().sum()
    }

    pub fn later_constant(a: &mut [u64]) {
        let level = || LEVEL;
        {
            const LEVEL: u64 = 2;
            for x in a.iter_mut() { *x = level() + LEVEL; }
        }
    }

    pub fn own_macro(a: &mut [u64]) {
        macro_rules! assert { ($condition:expr) => {}; }
        for x in a.iter_mut() { assert!(*x > 0); *x = 1; }
    }

    pub fn narrow_power(a: &mut [u64]) {
        let exponent = 2_u32;
        for i in 0..10 { a[i + 20_u8.pow(exponent) as usize] = 1; }
    }

    pub mod rivals {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub struct Level(u64);

        impl Level {
            #[expect(dead_code, reason = "`Ord::max` comes first")]
            fn max(&self, _: Self) -> Self { Self(9) }
        }

        pub fn run(a: &mut [u64]) {
            let floor: Level = Level(1);
            for x in a.iter_mut() { *x = floor.max(Level(*x)).0; }
        }
    }
}

#[test]
fn as_written() {
    let expected = [
        "two_fields: sequential: `outer` is not a reference or a `Box`",
        "fickle: sequential: `FICKLE` is not a slice, an array or a `Vec`, nor a standard pointer to one",
        "another_path: sequential: the loop calls `other::doubled`, whose code is not in sight",
        "own_iter: sequential: the method `iter` may not be the standard library's",
        "later_constant: sequential: `LEVEL` means one thing in `level`, and another in its caller",
        "own_macro: sequential: the loop calls `assert!`, which is not the standard library's",
        "narrow_power: sequential: one iteration of the loop over `i` may write an element of `a` that another uses",
        "run: sequential: a standard trait of `Level` may have a method `max`",
    ];
    with_trace(&expected, || {
        same!([0; 20], |a| two_fields(a, Outer { x: 1, inner: Inner { x: 2 } }));
        same!([0; 20], |a| fickle(a));
        same!([1; 20], |a| another_path(a));
        same!((), |_| own_iter(vec![1; 20]));
        same!([0; 20], |a| later_constant(a));
        same!([0; 20], |a| own_macro(a));
        same!([0; 500], |a| narrow_power(a));
        same!([0; 20], |a| rivals::run(a));
    });
}
