//! `#[cenju::parallel(distributed)]` against the same code without it.

#![expect(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    reason = "the subject is indexed loops"
)]

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Debug)]
pub struct Cell {
    heat: f32,
    is_lit: bool,
    #[expect(dead_code, reason = "it must stay where it is, and is compared as text")]
    name: String,
}

macro_rules! twins {
    ($($function:item)*) => {
        mod plain {
            use super::Cell;
            $($function)*
        }
        mod distributed {
            use super::Cell;
            $(#[cenju::parallel(distributed, require)] $function)*
        }
    };
}

twins! {
    pub fn relax(n: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) -> usize {
        let mut steps = 0;
        loop {
            let mut change: f64 = 0.0;
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let c = i * n + j;
                    b[c] = 0.25 * (a[c - 1] + a[c + 1] + a[c - n] + a[c + n]);
                    change = change.max((b[c] - a[c]).abs());
                }
            }
            std::mem::swap(a, b);
            steps += 1;
            if change < 0.02 || steps == 25 {
                break;
            }
        }
        steps
    }

    pub fn smooth_a_ring(n: usize, width: usize, a: &mut [f64], b: &mut [f64]) {
        for _ in 0..3 {
            a[0] = a[n - 1];
            for i in width..n - width {
                b[i] = 0.0;
                for d in 0..=2 * width {
                    b[i] += 0.1 * a[i + d - width];
                }
            }
            for i in 0..n {
                a[i] = b[i];
            }
        }
    }

    pub fn diffuse(n: usize, a: &mut [Vec<Vec<f64>>], b: &mut [f64]) {
        for _ in 0..2 {
            for k in 1..n - 1 { for j in 1..n - 1 { for i in 0..n {
                b[(k * n + j) * n + i] = a[k - 1][j][i] + a[k + 1][j + 1][i] - a[k][j - 1][i];
            } } }
            for k in 0..n { for j in 0..n { for i in 0..n {
                a[k][j][i] = 0.5 * b[(k * n + j) * n + i];
            } } }
        }
    }

    pub fn alternate(n: usize, a: &mut [f64], line: &mut [f64]) {
        for _ in 0..2 {
            for i in 0..n {
                for j in 0..n { line[j] = a[i * n + j].sqrt(); }
                for j in 0..n { a[i * n + j] += line[n - 1 - j]; }
            }
            for j in 0..n {
                for i in 0..n { line[i] = a[i * n + j].sqrt(); }
                for i in 0..n { a[i * n + j] += line[n - 1 - i]; }
            }
        }
    }

    pub fn sweep(n: usize, v: &mut [[f64; 2]]) {
        for k in 1..n - 1 { for j in 1..n - 1 {
            v[k * n + j][0] -= 0.3 * (v[(k - 1) * n + j][0] + v[k * n + j - 1][1] + v[k * n + j + 1][0]);
            v[k * n + j][1] += v[k * n + j][0];
        } }
        for k in (1..n - 1).rev() { for j in (1..n - 1).rev() {
            v[k * n + j][1] -= 0.3 * (v[(k + 1) * n + j + 1][1] + v[k * n + j + 1][1]);
        } }
    }

    pub fn eliminate(n: usize, a: &mut [Vec<f64>]) {
        for k in 0..n {
            a[k][k] += 5.0;
            for i in k + 1..n {
                let factor = a[i][k] / a[k][k];
                for j in k..n { a[i][j] -= factor * a[k][j]; }
            }
        }
    }

    pub fn restrict_and_prolong(n: usize, fine: &mut [f64], coarse: &mut [f64]) {
        for i in 1..n / 2 { coarse[i] = fine[2 * i - 1] + fine[2 * i] + fine[2 * i + 1]; }
        for i in 1..n / 2 {
            fine[2 * i] = coarse[i];
            fine[2 * i + 1] = coarse[i] + coarse[i - 1];
        }
    }

    pub fn shift(n: usize, m: usize, a: &mut [Vec<f64>]) {
        for i in 0..n - 1 { for j in 1..m - 1 { a[i][j] += a[i + 1][j]; } }
    }

    pub fn burn(cells: &mut [Cell], walls: &[Option<u8>], order: &[usize]) -> u64 {
        let mut lit = 0_u64;
        for _ in 0..3 {
            for i in 0..cells.len() { cells[i].is_lit = cells[i].heat > 0.6 && walls[i].is_none(); }
            for i in 0..cells.len() {
                cells[i].heat += if cells[order[i]].is_lit { 0.25 } else { -0.125 };
                lit += cells[i].is_lit as u64;
            }
        }
        lit
    }
}

fn noise(length: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.f64() + 0.1).collect()
}

/// The smallest leave some PEs with blocks thinner than their halos, or with none.
const SIZES: [usize; 4] = [3, 5, 8, 19];

macro_rules! same {
    (|$n:ident| $start:expr, |$state:pat_param| $function:ident $arguments:tt) => {
        for $n in SIZES {
            same($start, |$state| plain::$function $arguments, |$state| distributed::$function $arguments);
        }
    };
}

fn same<S: Clone + Debug, R: Debug>(
    start: S,
    plain: impl Fn(&mut S) -> R,
    distributed: impl Fn(&mut S) -> R,
) {
    let outcome = |function: &dyn Fn(&mut S) -> R| {
        let mut state = start.clone();
        format!("{:?} {state:?}", function(&mut state))
    };
    assert_eq!(outcome(&distributed), outcome(&plain));
}

#[test]
fn halos() {
    same!(|n| (noise(n * n), noise(n * n)), |(a, b)| relax(n, a, b));
    same!(|n| (noise(n + 6), noise(n + 7)), |(a, b)| smooth_a_ring(n + 6, 4, a, b));
    same!(|n| (noise(n), noise(n)), |(fine, coarse)| restrict_and_prolong(n, fine, coarse));
}

#[test]
fn a_grid_of_pes() {
    let cube = |n| Vec::from_iter(noise(n * n * n).chunks(n * n).map(|plane| rows(plane, n)));
    same!(|n| (cube(n), noise(n * n * n)), |(a, b)| diffuse(n, a, b));
}

fn rows(plane: &[f64], n: usize) -> Vec<Vec<f64>> {
    plane.chunks(n).map(Vec::from).collect()
}

#[test]
fn redistribution_and_scratch() {
    same!(|n| (noise(n * n), noise(n + 2)), |(a, line)| alternate(n, a, line));
}

#[test]
fn relays_and_broadcasts() {
    same!(|n| noise(2 * n * n).as_chunks().0.to_vec(), |v| sweep(n, v));
    same!(|n| rows(&noise(n * n), n), |a| eliminate(n, a));
}

#[test]
fn a_block_may_be_more_than_one_message() {
    let (n, m) = (8, 70_000);
    let [mut plain, mut distributed] = [(); 2].map(|()| rows(&noise(n * m), m));
    plain::shift(n, m, &mut plain);
    distributed::shift(n, m, &mut distributed);
    assert!(plain == distributed);
}

fn cells(n: usize) -> Vec<Cell> {
    noise(n)
        .iter()
        .map(|&heat| Cell { heat: heat as f32, is_lit: false, name: heat.to_string() })
        .collect()
}

#[test]
fn fields_travel_without_their_elements() {
    let walls = Vec::from_iter((0..20).map(|i| (i % 5 == 0).then_some(1)));
    let order = |n| Vec::from_iter((0..n).map(|i| i * 7 % n));
    same!(|n| cells(n), |cells| burn(cells, &walls, &order(n)));
}

#[test]
fn a_panic_on_one_pe_reaches_every_caller() {
    let order = [0, 1, 2, 3, 4, 5, 6, 99];
    let burn = AssertUnwindSafe(|| distributed::burn(&mut cells(8), &[None; 8], &order));
    let message = catch_unwind(burn).unwrap_err().downcast::<String>().unwrap();
    assert_eq!(*message, "index out of bounds: the len is 8 but the index is 99");
}

#[test]
fn regrouped_sums_are_those_of_the_lowering_in_place() {
    macro_rules! norms {
        ($name:ident, $($option:ident)?) => {
            #[cenju::parallel(reassociate, $($option)?)]
            fn $name(n: usize, a: &mut [f64], b: &mut [f64]) -> (f64, f64) {
                let (mut first, mut second) = (0.0, 0.0);
                for _ in 0..2 {
                    for i in 1..n { b[i] = a[i] - a[i - 1]; first += b[i] * b[i]; }
                    for i in 0..n { a[n - 1 - i] += b[i]; second += b[i]; }
                }
                (first, second)
            }
        };
    }
    norms!(in_place,);
    norms!(with_messages, distributed);
    for n in [5, 300, 5000] {
        same((noise(n), noise(n)), |(a, b)| in_place(n, a, b), |(a, b)| with_messages(n, a, b));
    }
}

#[test]
fn a_thread_locals_destructor_may_call() {
    struct Last;
    impl Drop for Last {
        fn drop(&mut self) {
            halos();
        }
    }
    thread_local!(static LAST: Last = const { Last });
    // Destructors run in the reverse order of first use, so the runtime's own come before this one.
    std::thread::spawn(|| LAST.with(|_| halos())).join().unwrap();
}
