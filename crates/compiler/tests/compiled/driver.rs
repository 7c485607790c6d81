//! The start of the generated crate. `rivals.rs`, `SIZES`, `TWINS` and the programs follow it.

#![forbid(unsafe_code)]
// The random programs earn these themselves. Any other warning is cenju's, and fails the test.
#![allow(unused_variables, unused_parens, unused_comparisons, unused_braces, dead_code)]
#![allow(unused_mut, unused_assignments, unused_imports, unused_macros)]

use std::cell::Cell;
use std::ops::{Deref, DerefMut, Index, IndexMut};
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
    index: Vec<usize>,
    starts: Vec<usize>,
    bins: Vec<u32>,
    top: f64,
    place: usize,
    count: usize,
}

struct Twins {
    seed: u64,
    /// Whether the guards foresee every panic, so that the arrays are the same after one.
    is_foreseen: bool,
    /// Sizes at which the default settings may choose to run it in parallel.
    large: [usize; 4],
    programs: [Program; 2],
}

thread_local!(static HOOKED: Cell<Vec<u32>> = const { Cell::new(Vec::new()) });

/// The message of the panic, if any, with the lines that the hook saw. Then the bits of every array.
fn outcome(program: Program, [steps, n, m, k]: [usize; 4]) -> (Option<(String, Vec<u32>)>, Vec<u64>) {
    let mut values = (1..).map(|index| (f64::from(index) * 0.618_033_988_7).fract());
    let mut take = |count: usize| values.by_ref().take(count).collect::<Vec<_>>();
    let [mut a, mut b, c] = [(); 3].map(|()| take(n * m));
    let [mut p, mut q] = [(); 2].map(|()| (0..n).map(|_| take(m)).collect::<Vec<_>>());
    let cells = take(n * m).into_iter().zip(take(n * m)).collect();
    let planes = if n < 100 { n } else { 0 };
    let [u, v] = [(); 2].map(|()| take(planes * m * n));
    let w = (0..planes).map(|_| (0..m).map(|_| take(n)).collect()).collect();
    let index = take(n * m).into_iter().map(|x| (x * x * (n * m) as f64) as usize).collect();
    let starts = (0..=n).map(|i| i * i * m / n.max(1)).collect();
    let mut state = State { index, starts, bins: vec![1; m], c, cells, u, v, w, row: take(m), top: 0.5, ..State::default() };
    let call =
        AssertUnwindSafe(|| program(steps, n, m, k, &mut a, &mut b, &mut state, &mut p, &mut q));
    let panic = catch_unwind(call).err().map(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().unwrap().to_string(),
    });
    let State { c, cells, row, log, u, v, w, bins, top, place, count, .. } = state;
    let (left, right) = cells.into_iter().unzip();
    let all = [bins.into_iter().map(f64::from).collect(), a, b, c, left, right, row, log, u, v, w.concat().concat(), p.concat(), q.concat(), vec![top, place as f64, count as f64, USES.take() as f64]];
    // Rust leaves the bits of a NaN open.
    let bits = |x: f64| if x.is_nan() { u64::MAX } else { x.to_bits() };
    (panic.map(|message| (message, HOOKED.take())), all.concat().into_iter().map(bits).collect())
}

fn main() {
    std::panic::set_hook(Box::new(|info| {
        let place = info.location().filter(|place| place.file().contains("twin_"));
        HOOKED.set([HOOKED.take(), vec![place.map_or(0, |place| place.line())]].concat());
    }));
    let is_default = std::env::var_os("CENJU_GRAIN").is_none();
    let mut differences = 0;
    for &Twins { seed, is_foreseen, large, programs } in TWINS {
        // A region's choice depends on how its earlier calls went.
        let large = vec![large; if is_default && !cfg!(debug_assertions) { 3 } else { 0 }];
        // Without overflow checks, `0..n - 2` on a tiny grid is a loop that never ends.
        for &sizes in SIZES.iter().filter(|sizes| cfg!(debug_assertions) || sizes[1] >= 3).chain(&large) {
            let [plain, parallel] = programs.map(|program| outcome(program, sizes));
            if plain.0 != parallel.0 || plain.1 != parallel.1 && (is_foreseen || plain.0.is_none()) {
                eprintln!("seed {seed} differs at {sizes:?}: {:?} and {:?}", plain.0, parallel.0);
                differences += 1;
                break;
            }
        }
    }
    std::process::exit(differences.min(1));
}
