//! Nests over lines and solids.

use crate::harness::{in_parallel, noise, traced};

twins! {
    pub fn lines(n: usize, a: &mut [f64], line: &mut [f64]) -> f64 {
        let mut top: f64 = 0.0;
        for z in 0..8 {
            for y in 0..9 {
                for x in 0..n { line[x] = a[(z * 9 + y) * n + x].sqrt(); }
                for x in 0..n { a[(z * 9 + y) * n + x] += line[n - 1 - x]; top = top.max(line[x]); }
            }
        }
        top
    }

    pub fn reverse(n: usize, a: &mut [[f64; 2]], line: &mut [[f64; 2]]) {
        for i in 0..n {
            for j in 0..n { line[j] = a[i * n + j]; }
            for j in 0..n { a[i * n + j] = line[n - 1 - j]; }
        }
    }

    pub fn solid(n: usize, v: &mut [f64]) {
        for k in 1..n { for j in 1..n { for i in 1..n {
            let c = (k * n + j) * n + i;
            v[c] -= 0.3 * (v[c - 1] + v[c - n] + v[c - n * n]).sin();
        } } }
    }
}

#[test]
fn short_loops_share_a_grid_of_pes() {
    for pes in ["1", "4", "9", "12", "100"] {
        let body = || _ = same!((noise(72 * 5, 1), noise(7, 2)), |(a, line)| lines(5, a, line));
        let Some(trace) = traced(&[("CENJU_PES", pes), ("CENJU_GRAIN", "0")], body) else { return };
        assert!(trace[0].starts_with(&format!("lines: {pes} PE")), "{trace:?}");
    }
}

#[test]
fn scratch_may_hold_any_plain_data() {
    let pairs = |count: usize| noise(2 * count, 1).as_chunks().0.to_vec();
    in_parallel(|| _ = same!((pairs(81), pairs(9)), |(a, line)| reverse(9, a, line)));
}

#[test]
fn a_wavefront_goes_through_a_solid() {
    in_parallel(|| _ = same!(noise(19 * 19 * 19, 1), |v| solid(19, v)));
}
