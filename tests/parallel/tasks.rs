//! Sequential loops that run side by side.

use std::sync::Mutex;
use std::thread::ThreadId;

use crate::harness::{in_parallel, noise, pair, traced, with_trace};

twins! {
    [require]

    pub fn recurrences(n: usize, a: &mut [f64], b: &mut [f64], rate: f64) -> f64 {
        for i in 1..n { a[i] = (a[i - 1] + a[i]).sqrt(); }
        let half = 0.5 * rate;
        let first = b[0];
        b[0] = half;
        for i in 1..n { b[i] = half * b[i - 1] + b[i] / first; }
        first + half
    }

    pub fn scalars(steps: usize, a: &[f64], x: f64) -> [f64; 5] {
        let mut sum = 0.0;
        for i in 0..a.len() { sum += a[i]; }
        let mean = sum / a.len() as f64;
        let mut spread = 0.0;
        for value in a { spread += (value - mean) * (value - mean); }
        let mut horner = x;
        for c in a.iter().rev() { horner = horner * x + c; }
        let (mut place, mut speed) = (1.0, 0.0);
        for _ in 0..steps { speed -= 0.01 * place; place += 0.01 * speed; }
        horner *= 2.0;
        [mean, spread, horner, place, speed]
    }

    pub fn diamond(n: usize, a: &mut [f64], b: &mut [f64], c: &mut [f64], d: &mut [f64]) {
        for i in 1..n { a[i] += 0.5 * a[i - 1]; }
        for i in 1..n { b[i] -= 0.5 * b[i - 1]; }
        for i in 1..n { c[i] = 0.5 * c[i - 1] + a[i] * b[n - i]; }
        for i in 1..n { d[i] = 0.5 * d[i - 1] + b[i]; }
        for i in 1..n { a[i] = 0.25 * a[i - 1] + 1.0; }
    }

    pub fn over_time(steps: usize, a: &mut [f64], b: &mut [f64]) -> f64 {
        let mut last = 0.0;
        for _ in 0..steps {
            let mut x = a[0];
            for i in 1..a.len() { x = 0.5 * x + a[i]; a[i] = x; }
            let mut y = b[0];
            for i in 1..b.len() { y = 0.25 * y + b[i]; last = y; }
            if x > 50.0 * y { break; }
            b[0] = x - y;
        }
        last
    }

    pub fn beside_divided_loops(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..steps {
            let (mut s, mut t) = (0.0, 0.0);
            for i in 0..n { s += a[i]; }
            for i in 0..n { t += b[i]; b[i] = t; }
            for i in 0..n { a[i] = a[i] / s + b[n - 1 - i] / t; }
        }
    }

    pub fn divisions(a: &mut [i32], b: &mut [i32]) {
        for i in 1..a.len() { a[i] = 1000 / a[i] + a[i - 1] % 7; }
        for i in 1..b.len() { b[i] = 1000 % b[i] + b[i - 1] / 7; }
    }

    /// The second loop ends only for what the first lets through.
    pub fn checked_first(a: &[u64], start: u64) -> (u64, u64) {
        let mut hash = 1;
        for x in a { hash = (hash * 31 + x / start) % 1009; }
        let mut value = start;
        while value != 1 { value = if value & 1 == 0 { value / 2 } else { 3 * value + 1 }; }
        (hash, value)
    }
}

macro_rules! with_helpers {
    ($($name:ident $option:ident)*) => {$(
        #[cenju::parallel($option)]
        pub mod $name {
            fn dot(a: &[f64], b: &[f64]) -> f64 {
                let mut sum = 0.0;
                for i in 0..a.len() { sum += a[i] * b[i]; }
                sum
            }

            pub fn cosine(a: &[f64], b: &[f64]) -> f64 {
                let across = dot(a, b);
                let first = dot(a, a);
                let second: f64 = b.iter().map(|x| x * x).sum();
                across / (first * second).sqrt()
            }

            fn thomas(diagonal: &[f64], x: &mut [f64]) {
                let n = x.len();
                let mut upper = vec![0.0; n];
                upper[0] = -0.1 / diagonal[0];
                x[0] /= diagonal[0];
                for i in 1..n {
                    let pivot = diagonal[i] + 0.1 * upper[i - 1];
                    upper[i] = -0.1 / pivot;
                    x[i] = (x[i] + 0.1 * x[i - 1]) / pivot;
                }
                for i in (0..n - 1).rev() { x[i] -= upper[i] * x[i + 1]; }
            }

            pub fn solve_both(shared: &[f64], u: &mut [f64], v: &mut [f64]) {
                thomas(shared, u);
                thomas(shared, v);
            }
        }
    )*};
}

mod helpers {
    with_helpers!(plain off parallel quiet);
}

#[test]
fn independent_loops_agree_with_their_twins() {
    in_parallel(|| {
        for n in [1, 2, 300] {
            same!(pair(n), |(a, b)| recurrences(n, a, b, 0.7));
            same!(noise(n, 3), |a| scalars(2 * n, a, 0.9));
            same!((pair(n), pair(n)), |((a, b), (c, d))| diamond(n, a, b, c, d));
        }
    });
}

#[test]
fn graphs_repeat_inside_a_time_loop() {
    in_parallel(|| {
        for steps in [0, 1, 40] {
            same!(pair(50), |(a, b)| over_time(steps, a, b));
            same!((noise(90, 1), noise(1, 2)), |(a, b)| over_time(steps, a, b));
            same!(pair(50), |(a, b)| beside_divided_loops(steps, 50, a, b));
        }
    });
}

#[test]
fn inlined_calls_are_tasks() {
    use helpers::{parallel, plain};
    in_parallel(|| {
        same!(pair(200), |(a, b)| cosine(a, b));
        same!((noise(200, 5), pair(200)), |(shared, (u, v))| solve_both(shared, u, v));
    });
}

#[test]
fn a_subscript_out_of_bounds_leaves_the_later_loop_unrun() {
    with_trace(&["recurrences: sequential: a subscript of `a` may be out of bounds"], || {
        let start = (noise(20, 1), noise(30, 2));
        assert!(same!(start, |(a, b)| recurrences(30, a, b, 0.7)).is_some());
    });
}

#[test]
fn the_panic_is_that_of_the_earliest_task() {
    in_parallel(|| {
        let zero_at = |place| Vec::from_iter((0..200_000).map(|i| i32::from(i != place)));
        for places in [[199_999, 1], [1, 199_999], [0, 1]] {
            let panic = same!((), |_| divisions(&mut zero_at(places[0]), &mut zero_at(places[1])));
            assert_eq!(panic.unwrap().contains("remainder"), places[0] == 0);
        }
    });
}

#[test]
fn a_loop_that_would_not_be_reached_need_not_end() {
    in_parallel(|| {
        assert!(same!(vec![5; 40], |a| checked_first(a, 27)).is_none());
        assert!(same!(vec![5; 40], |a| checked_first(a, 0)).is_some());
    });
}

#[test]
fn only_work_that_gains_leaves_the_caller() {
    static THREADS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

    fn note(i: usize) -> f64 {
        if i == 1 {
            THREADS.lock().unwrap().push(std::thread::current().id());
        }
        1.0
    }

    #[cenju::parallel(pure(note))]
    fn count(a: &mut [f64], b: &mut [f64]) {
        for i in 1..a.len() {
            let last = a[i - 1];
            a[i] = last + note(i);
        }
        for i in 1..b.len() {
            let last = b[i - 1];
            b[i] = last + note(i);
        }
    }

    let body = || {
        for (lengths, is_spread) in [([20, 20], false), ([200_000, 9], false), ([200_000; 2], true)]
        {
            let [mut a, mut b] = lengths.map(|length| vec![0.0; length]);
            count(&mut a, &mut b);
            let threads = std::mem::take(&mut *THREADS.lock().unwrap());
            assert_eq!(threads[0] != threads[1], is_spread);
        }
    };
    if let Some(trace) = traced(&[("CENJU_PES", "4"), ("CENJU_GRAIN", "1200")], body) {
        assert_eq!(trace, ["count: 1 PE", "count: 1 PE", "count: 2 PEs"]);
    }
}
