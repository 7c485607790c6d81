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
        "two_fields: sequential: `outer` has a `Deref` that may do anything",
        "fickle: 3 PEs",
        "another_path: 3 PEs",
        "own_iter: sequential: the method `iter` may not be the standard library's",
        "later_constant: sequential: `LEVEL` means one thing in `level`, and another in its caller",
        "own_macro: sequential: the loop calls `assert!`, which is not the standard library's",
        "narrow_power: 3 PEs",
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

mod of_the_standard_library {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    static COUNT: AtomicU32 = AtomicU32::new(0);

    fn next() -> u64 {
        COUNT.fetch_add(1, Relaxed).into()
    }

    pub struct Counted(u64);

    const COUNTED: Counted = Counted(3);
    const ALL_COUNTED: [Counted; 2] = [COUNTED; 2];

    impl Drop for Counted {
        fn drop(&mut self) {
            next();
        }
    }

    trait Roots {
        fn sqrt(self) -> Self;
    }

    impl Roots for u64 {
        fn sqrt(self) -> Self {
            self + next()
        }
    }

    mod own {
        #[expect(non_snake_case)]
        pub fn Some(x: u64) -> Option<u64> {
            Option::Some(x + super::next())
        }

        pub mod f64 {
            pub fn sqrt(x: u64, y: u64) -> u64 {
                x + y + super::super::next()
            }
        }

        pub mod cmp {
            pub fn min(x: u64, y: f32) -> u64 {
                x + y as u64
            }
        }
    }

    twins! {
        pub fn own_some(a: &mut [u64]) {
            use own::Some;
            for i in 0..a.len() { let x = Some(a[i]); a[i] = match x { Option::Some(x) => x, None => 0 }; }
        }

        pub fn own_module(a: &mut [u64]) {
            use own::{cmp, f64};
            for i in 0..a.len() { a[i] = f64::sqrt(a[i], 1); }
            next();
            for i in 0..a.len() { a[i] = cmp::min(a[i], 1.0); }
        }

        pub fn own_trait(a: &mut [u64]) {
            for i in 0..a.len() { a[i] = u64::sqrt(a[i]); }
        }

        pub fn dropped_constant(a: &mut [u64]) -> u64 {
            for i in 0..a.len() { a[i] = COUNTED.0; }
            a[0] = next();
            for i in 1..a.len() { a[i] = ALL_COUNTED[i % 2].0; }
            next()
        }

        pub fn standard(a: &mut [u64]) {
            for i in 0..a.len() {
                let x = Some(f64::abs(f64::sqrt(f64::from(i as u8))) as u64);
                a[i] = match x { Some(x) => u64::min(std::cmp::max(x, 2), u64::pow(2, 2)), None => 0 };
            }
        }
    }

    #[test]
    fn only_the_standard_ones_are_trusted() {
        let expected = [
            "own_some: sequential: `Some` is not the standard library's",
            "own_module: sequential: `f64::sqrt` is not the standard library's",
            "own_module: sequential: `cmp::min` is not the standard library's",
            "own_trait: sequential: `u64::sqrt` is not the standard library's",
            "dropped_constant: sequential: `COUNTED` is lazy, or has a destructor",
            "dropped_constant: sequential: `ALL_COUNTED` is lazy, or has a destructor",
            "standard: 3 PEs",
        ];
        fn reset(a: &mut [u64]) -> &mut [u64] {
            COUNT.store(0, Relaxed);
            a
        }
        super::with_trace(&expected, || {
            same!([0; 20], |a| own_some(reset(a)));
            same!([0; 20], |a| own_module(reset(a)));
            same!([0; 20], |a| own_trait(reset(a)));
            same!([0; 20], |a| dropped_constant(reset(a)));
            same!([0; 20], |a| standard(a));
        });
    }
}
