//! References that outlive an iteration, and values that are dropped in one.

use crate::harness::{in_parallel, with_trace};

pub struct Guard<'a>(&'a mut u64);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        *self.0 = 5;
    }
}

fn guard(x: &mut u64) -> Guard<'_> {
    Guard(x)
}

#[derive(Clone, Copy, Debug)]
pub struct Counter {
    counts: [u64; 3],
    link: &'static (u64,),
}

impl Counter {
    const START: u64 = 9;

    fn step(&mut self) {
        self.counts[0] += 1;
    }
}

twins! {
    [quiet, pure(guard, step)]

    pub fn constants(a: &mut [&'static u64]) -> Vec<&'static [u64; 2]> {
        for (i, x) in a.iter_mut().enumerate() {
            let start = &Counter::START;
            *x = if i % 2 == 0 { &7 } else { start };
        }
        (0..a.len()).map(|_| &[1, 2]).collect()
    }

    pub fn stored(n: usize, a: &mut [u64], b: &mut [u64]) {
        let mut links = vec![&0; n];
        for i in 0..n { links[i] = &a[i]; }
        for i in 0..n { for _ in 0..i * 1000 { b[i] += *links[n - 1 - i]; } }
        for i in 0..n { a[i] = 2; }
    }

    pub fn dropped(a: &mut [u64]) {
        for i in 0..a.len() {
            { let _guard = guard(&mut a[i]); }
            a[i] += 1;
        }
    }

    pub fn pushed_and_swapped(n: u64) -> [Vec<u64>; 2] {
        let (mut a, mut b) = (Vec::new(), Vec::new());
        for i in 0..n { a.push(i); }
        std::mem::swap(&mut a, &mut b);
        for i in 0..n { b.push(100 + i); }
        [a, b]
    }

    pub fn past_a_pointer(a: &mut [Counter], other: &'static (u64,)) {
        for i in 0..a.len() {
            let old = &a[i].link.0;
            a[i].link = other;
            a[i].counts[0] = *old;
        }
    }

    pub fn bound_by_a_pattern(a: Option<&mut Vec<Counter>>, b: &mut [u64]) {
        let Some(a) = a else { return };
        for i in 0..a.len() { a[i].step(); b[i] = 1; }
        for i in 0..a.len() { for x in a[i].counts.into_iter() { a[i].counts[2] += x; } }
    }
}

#[test]
fn in_a_region() {
    in_parallel(|| {
        same!([&0; 20], |a| constants(a));
        same!(([1; 20], [0; 20]), |(a, b)| stored(20, a, b));
        same!([0; 20], |a| dropped(a));
        same!((), |_| pushed_and_swapped(20));
    });
}

#[test]
fn as_written() {
    let expected = [
        "past_a_pointer: sequential: `a[i].link` has a `Deref` that may do anything",
        "bound_by_a_pattern: sequential: `step` may change `a[i]`",
        "bound_by_a_pattern: sequential: `a` is changed while a copy of it is iterated over",
    ];
    with_trace(&expected, || {
        let counters = vec![Counter { counts: [1, 2, 3], link: &(1,) }; 20];
        same!(counters.clone(), |a| past_a_pointer(a, &(2,)));
        same!((counters, [0; 20]), |(a, b)| bound_by_a_pattern(Some(a), b));
    });
}

mod short_lived {
    twins! {
        pub fn borrowed(a: &mut [f64], b: &[f64]) {
            for i in 0..a.len() {
                let before = if i > 0 { Some(&b[i - 1]) } else { None };
                let total = &(b[i] * 2.0);
                a[i] = match before { Some(x) => *x, None => *total };
            }
        }

        pub fn extended(a: &mut [f64]) {
            for i in 0..a.len() {
                let next = Some(&(a[i] + 1.0));
                a[i] = match next { Some(x) => *x, None => 0.0 };
            }
        }

        pub fn offset(ends: &[usize], values: &[u8], a: &mut [u8]) {
            for i in 0..a.len() {
                let (mut start, mut other) = (ends[i] - 4, 0);
                let moved = if ends[i] > 2 { &mut start } else { &mut other };
                for k in 0..ends[i] { if k < 3 { *moved += 1; continue; } a[i] ^= values[start + k]; break; }
            }
        }
    }

    #[test]
    fn borrows_end_where_they_did() {
        let expected = ["borrowed: 3 PEs", "extended: 3 PEs", "offset: 3 PEs"];
        crate::harness::with_trace(&expected, || {
            same!([0.0; 20], |a| borrowed(a, &[1.0; 20]));
            same!([0.0; 20], |a| extended(a));
            same!([0; 20], |a| offset(&[5; 20], &[1, 2, 3, 4, 5, 6, 7, 8], a));
        });
    }
}
