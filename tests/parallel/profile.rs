//! What a program says about where its time goes, and why.

use crate::harness::{stderr, traced};

/// The loop is on this line.
const LINE: u32 = line!() + 4;

#[cenju::parallel(require)]
fn roots(n: usize, rows: &mut [Vec<f64>]) {
    for i in 0..rows.len() {
        for j in 0..n {
            rows[i][j] = rows[i][j].cbrt();
        }
    }
}

/// Two calls in parallel, and three with a row that is longer than the rest.
fn calls() {
    let mut rows = vec![vec![2.0; 500]; 100];
    (0..2).for_each(|_| roots(500, &mut rows));
    rows[7].push(1.0);
    (0..3).for_each(|_| roots(500, &mut rows));
}

#[test]
fn the_profile_has_a_row_for_each_region() {
    let settings =
        [("CENJU_PROFILE", "1"), ("CENJU_TRACE", "0"), ("CENJU_PES", "3"), ("CENJU_GRAIN", "0")];
    let Some(text) = stderr(&settings, calls) else { return };
    let table = Vec::from_iter(text.lines().skip_while(|&line| line != "cenju: profile"));
    let [_, heading, row, outside, forecast] = table[..] else { panic!("{text}") };
    let words = |line: &'_ str| Vec::from_iter(line.split_whitespace().map(str::to_owned));
    assert_eq!(words(heading), ["region", "calls", "time", "PEs", "waiting", "original", "code"]);
    let cells = words(row);
    assert_eq!([&cells[0], &cells[1], &cells[3]], [&format!("roots:{LINE}"), "5", "3"]);
    assert!(row.ends_with("%  3: the rows of `rows` differ in length"), "{row}");
    assert!(outside.starts_with("outside divided loops: "), "{outside}");
    assert!(forecast.contains("x on 16 cores, ") && forecast.ends_with("x on 64 cores"));
}

#[test]
fn under_require_a_guard_that_fails_says_so_once() {
    if let Some(lines) = traced(&[("CENJU_TRACE", "0")], calls) {
        let reason = "the rows of `rows` differ in length";
        assert_eq!(
            lines,
            [format!("roots: line {LINE} runs sequentially, despite `require`: {reason}")]
        );
    }
}

#[test]
fn with_no_pes_only_the_original_code_runs() {
    if let Some(trace) =
        traced(&[("CENJU_PES", "0")], || roots(500, &mut vec![vec![2.0; 500]; 100]))
    {
        assert_eq!(trace, ["roots: sequential: CENJU_PES is 0"]);
    }
}
