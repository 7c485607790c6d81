//! Nests that are divided below their tops.

use crate::harness::{noise, traced};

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
}

#[test]
fn short_loops_share_a_grid_of_pes() {
    for pes in ["1", "4", "9", "12", "100"] {
        let body = || _ = same!((noise(72 * 5, 1), noise(7, 2)), |(a, line)| lines(5, a, line));
        let Some(trace) = traced(&[("CENJU_PES", pes), ("CENJU_GRAIN", "0")], body) else { return };
        assert!(trace[0].starts_with(&format!("lines: {pes} PE")), "{trace:?}");
    }
}
