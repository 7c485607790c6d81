//! The start of the generated crate. `SIZES`, `TWINS` and the programs follow it.

#![forbid(unsafe_code)]
// The random programs earn these themselves. Any other warning is cenju's, and fails the test.
#![allow(unused_variables, unused_parens, unused_comparisons, unused_braces, dead_code)]
#![allow(unused_mut, unused_assignments)]

use std::panic::{AssertUnwindSafe, catch_unwind};

type Rows = [Vec<f64>];
type Program =
    fn(usize, usize, usize, usize, &mut [f64], &mut Vec<f64>, &mut State, &mut Rows, &mut Rows);

#[derive(Default)]
struct State {
    c: Vec<f64>,
    cells: Vec<(f64, f64)>,
    row: Vec<f64>,
    log: Vec<f64>,
    u: Vec<f64>,
    v: Vec<f64>,
    w: Vec<Vec<Vec<f64>>>,
    top: f64,
    place: usize,
    count: usize,
}

/// The message of the panic, if any, and the bits of every array.
fn outcome(program: Program, [steps, n, m, k]: [usize; 4]) -> (Option<String>, Vec<u64>) {
    let mut values = (1..).map(|index| (f64::from(index) * 0.618_033_988_7).fract());
    let mut take = |count: usize| values.by_ref().take(count).collect::<Vec<_>>();
    let [mut a, mut b, c] = [(); 3].map(|()| take(n * m));
    let [mut p, mut q] = [(); 2].map(|()| (0..n).map(|_| take(m)).collect::<Vec<_>>());
    let cells = take(n * m).into_iter().zip(take(n * m)).collect();
    let [u, v] = [(); 2].map(|()| take(n * m * n));
    let w = (0..n).map(|_| (0..m).map(|_| take(n)).collect()).collect();
    let mut state = State { c, cells, u, v, w, row: take(m), top: 0.5, ..State::default() };
    let call =
        AssertUnwindSafe(|| program(steps, n, m, k, &mut a, &mut b, &mut state, &mut p, &mut q));
    let panic = catch_unwind(call).err().map(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().unwrap().to_string(),
    });
    let State { c, cells, row, log, u, v, w, top, place, count } = state;
    let (left, right) = cells.into_iter().unzip();
    let all = [a, b, c, left, right, row, log, u, v, w.concat().concat(), p.concat(), q.concat(), vec![top, place as f64, count as f64]];
    (panic, all.concat().into_iter().map(f64::to_bits).collect())
}

fn main() {
    std::panic::set_hook(Box::new(|_| ()));
    for &(seed, is_affine, twins) in TWINS {
        // Without overflow checks, `0..n - 2` on a tiny grid is a loop that never ends.
        for &sizes in SIZES.iter().filter(|sizes| cfg!(debug_assertions) || sizes[1] >= 3) {
            let [plain, parallel] = twins.map(|program| outcome(program, sizes));
            let both_panic = plain.0.is_some() && parallel.0.is_some();
            if plain != parallel && (is_affine || !both_panic) {
                eprintln!("seed {seed} differs at {sizes:?}: {:?} and {:?}", plain.0, parallel.0);
                std::process::exit(1);
            }
        }
    }
}
