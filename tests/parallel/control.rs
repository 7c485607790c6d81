//! Branches, jumps, loops that end on convergence, and swapped buffers.

use std::mem;

use crate::harness::{grid, in_parallel, noise, pair, traced};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Wall,
    Source(f64),
    Fluid { viscosity: f64 },
}

#[derive(Clone, Debug)]
pub struct Buffers {
    old: Vec<f64>,
    new: Vec<f64>,
    time: f64,
}

twins! {
    [require]

    pub fn matched(cells: &[Cell], a: &mut [f64]) {
        for i in 0..cells.len() {
            a[i] = match cells[i] {
                Cell::Wall => continue,
                Cell::Source(strength) if strength > 0.5 => strength,
                Cell::Source(_) => 0.0,
                Cell::Fluid { viscosity } => a[i] * viscosity,
            };
            if let Cell::Source(strength) = cells[i] { a[i] += strength; }
            match i % 3 { 0 => a[i] += 1.0, 1 | 2 if matches!(cells[0], Cell::Wall) => {} _ => a[i] = -a[i] }
        }
    }

    pub fn boundaries(cells: &[Cell], a: &mut [f64], b: &[f64]) {
        let n = cells.len();
        let is_edge = |i: usize| i == 0 || i == n - 1;
        for i in 0..n {
            let is_first = i < 1;
            if !is_first && cells[i] != Cell::Wall { a[i] += b[i - 1]; }
            if !is_edge(i) { a[i] += b[i - 1] + b[i + 1]; }
            a[i] += match i { 0 => 0.0, _ if i == n - 1 => 1.0, _ => b[i - 1] * b[i + 1] };
        }
    }

    pub fn escape_times(n: usize, out: &mut [u32]) {
        for i in 0..n {
            let (c, mut z, mut count) = (i as f64 / 20.0, 0.0, 0);
            while z * z < 4.0 && count < 100 { z = z * z + c; count += 1; }
            'search: for k in 0..count {
                loop { z += 1.0; if z > 20.0 { break 'search; } else if z > 9.0 { break; } }
                out[i] += k;
            }
        }
    }

    pub fn until_converged(n: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) -> (u32, f64) {
        let (mut sweeps, mut change) = (0, 1.0_f64);
        while change > 1e-3 {
            change = 0.0;
            for i in 1..n - 1 {
                b[i] = 0.5 * (a[i - 1] + a[i + 1]);
                change = change.max((b[i] - a[i]).abs());
            }
            b[0] = a[0];
            b[n - 1] = a[n - 1];
            mem::swap(a, b);
            sweeps += 1;
        }
        (sweeps, change)
    }

    pub fn with_break(n: usize, a: &mut [f64], history: &mut [f64]) {
        let mut step = 0;
        loop {
            for i in 0..n { a[i] *= 0.7; }
            history[step] = a[n - 1];
            step += 1;
            if a[n / 2] < 0.01 || (step as f64).exp() > 1e9 { break; }
        }
    }

    pub fn swapped_slices<'a>(steps: usize, mut a: &'a mut [f64], mut b: &'a mut [f64]) -> f64 {
        let n = a.len();
        for _ in 0..steps {
            for i in 0..n { b[i] = a[(i + 1) % n] - a[(i + n - 1) % n]; }
            std::mem::swap(&mut a, &mut b);
        }
        a[3]
    }

    pub fn three_levels(steps: usize, n: usize) -> [Vec<Vec<f64>>; 3] {
        let (mut past, mut now, mut next) = (grid(n, n, 1), grid(n, n, 2), grid(n, n, 3));
        for _ in 0..steps {
            for i in 1..n - 1 { for j in 0..n { next[i][j] = now[i - 1][j] + now[i + 1][j] - past[i][j]; } }
            mem::swap(&mut past, &mut now);
            mem::swap(&mut now, &mut next);
        }
        [past, now, next]
    }

    pub fn swapped_fields(steps: usize, state: &mut Buffers) {
        for step in 0..steps {
            for i in 1..state.old.len() { state.new[i] = state.old[i - 1] + state.time; }
            if step % 3 != 0 { mem::swap(&mut state.old, &mut state.new); }
            state.time += 0.1;
        }
    }

    pub fn recorded(steps: usize, a: &mut [f64]) -> Vec<f64> {
        let mut peaks = Vec::new();
        for _ in 0..steps {
            let mut peak = 0.0_f64;
            for x in a.iter_mut() { *x = x.sin(); peak = peak.max(*x); }
            peaks.push(peak);
        }
        peaks
    }

    pub fn with_snapshots(steps: usize, n: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) -> Vec<String> {
        let mut log = Vec::new();
        for step in 0..steps {
            let start = std::time::Instant::now();
            for i in 1..n { b[i] = a[i - 1] * 0.5; }
            mem::swap(a, b);
            let mut count = 0;
            for i in 0..n { if a[i] > 0.1 { count += 1; } }
            if step % 2 == 0 { log.push(format!("{count} {:?} {}", a.clone(), start.elapsed().as_secs() / 999)); }
        }
        log
    }

    pub fn levels(starts: &[usize], a: &mut [f64]) {
        for i in starts[0]..*starts.last().unwrap() { a[i] += 1.0; }
    }

    pub fn asserted(n: usize, a: &mut [f64]) {
        for i in 0..n {
            assert!(i < n);
            debug_assert!(a[i] > 0.0, "not positive");
            if a[i].is_nan() { unreachable!(); }
            a[i] = a[i].ln();
        }
    }
}

#[test]
fn branches_inside_a_parallel_loop() {
    in_parallel(|| {
        let cell = |x: f64| {
            [Cell::Wall, Cell::Source(x), Cell::Fluid { viscosity: x }][(x * 1e3) as usize % 3]
        };
        same!(noise(40, 1), |a| matched(&Vec::from_iter(noise(40, 2).into_iter().map(cell)), a));
        same!(pair(20), |(a, b)| boundaries(&[Cell::Wall, Cell::Source(1.0)].repeat(10), a, b));
        same!([0; 30], |out| escape_times(30, out));
        same!(noise(20, 1), |a| asserted(20, a));
        same!(noise(20, 1), |a| levels(&[2, 5, 17], a));
    });
}

#[test]
fn loops_that_end_on_convergence() {
    in_parallel(|| {
        same!(pair(12), |(a, b)| until_converged(12, a, b));
        same!(pair(30), |(a, history)| with_break(30, a, history));
        same!(noise(30, 1), |a| recorded(5, a));
    });
}

#[test]
fn swapped_buffers() {
    in_parallel(|| {
        for steps in 1..5 {
            same!(pair(20), |(a, b)| swapped_slices(steps, a, b));
            same!((), |_| three_levels(steps, 10));
            let start = Buffers { old: noise(20, 1), new: noise(20, 2), time: 0.5 };
            same!(start, |state| swapped_fields(steps, state));
        }
    });
}

#[test]
fn a_time_loop_is_one_region() {
    let body = || _ = same!(pair(12), |(a, b)| until_converged(12, a, b));
    if let Some(trace) = traced(&[("CENJU_PES", "2"), ("CENJU_GRAIN", "0")], body) {
        assert_eq!(trace, ["until_converged: 2 PEs"]);
    }
}

#[test]
fn a_snapshot_costs_one_entry() {
    let body = || _ = same!(pair(20), |(a, b)| with_snapshots(4, 20, a, b));
    if let Some(trace) = traced(&[("CENJU_PES", "2"), ("CENJU_GRAIN", "0")], body) {
        assert_eq!(trace, ["with_snapshots: 2 PEs"; 4]);
    }
}
