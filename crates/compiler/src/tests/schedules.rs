//! From source text to schedule.

use super::with_schedule;
use crate::schedule::Trees;

/// `body` is one region. Its arrays are `a`, `b` and `c`, and its scalars `n`, `m` and `steps`.
#[track_caller]
pub(super) fn check(body: &str, expected: &str) {
    let parameters = "a: &mut A, b: &mut A, c: &mut A, n: N, m: N, steps: N";
    let printed = with_schedule("", parameters, body, |schedule| schedule.print(false));
    let printed = printed.unwrap_or_else(|refusal| refusal.reason);
    let expected = expected.trim_start_matches('\n');
    let margin = expected.len() - expected.trim_start().len();
    assert_eq!(
        printed.lines().collect::<Vec<_>>(),
        expected.lines().map(|line| &line[margin..]).collect::<Vec<_>>()
    );
}

#[test]
fn one_region_spans_the_time_loop() {
    check(
        "for t in 0..steps {
            for i in 1..n - 1 { for j in 1..n - 1 { b[i * n + j] = a[(i - 1) * n + j] + a[i * n + j + n]; } }
            for i in 1..n - 1 { for j in 1..n - 1 { a[i * n + j] = b[i * n + j]; } }
        }",
        "
        for t
          for i j: at i of space 0, window
          neighbours within 1
          for i j: at i of space 0, window
          neighbours within 1",
    );
}

#[test]
fn an_owner_that_reads_its_own_rows_needs_no_barrier() {
    check(
        "for t in 0..steps {
            for i in 0..n { for j in 1..n { b[i * n + j] = a[i * n + j - 1]; } }
            for i in 0..n - 2 { for j in 0..n { a[(i + 1) * n + j] += b[i * n + n + j]; } }
            for i in 1..n { a[i * n + n - 1] = a[i * n]; }
        }",
        "
        for t
          fused in space 0
            for i j: at i of space 0, window
            for i j: at i + 1 of space 0, window
            for i: at i of space 0",
    );
}

#[test]
fn boundaries_run_with_their_rows() {
    check(
        "for t in 0..steps {
            for j in 0..m { a[0][j] = c[t]; }
            a[n - 1][0] = 0.0;
            for i in 1..n { for j in 0..m { a[i][j] -= b[i][j] - b[i - 1][j]; } }
            for i in 0..n - 1 { for j in 0..m { b[i][j] -= a[i + 1][j] - a[i][j]; } }
        }",
        "
        for t
          for j: at 0 of space 0, window
          statement: at n - 1 of space 0
          for i j: at i of space 0, window
          neighbours within 1
          for i j: at i of space 0, window
          neighbours within 1",
    );
}

#[test]
fn columns_are_owned_when_rows_depend() {
    check(
        "for i in 1..n { for j in 0..m { a[i * m + j] += a[(i - 1) * m + j]; } }",
        "
        for i
          for j: at j of space 0, window",
    );
}

#[test]
fn a_shrinking_range_is_divided_afresh() {
    check(
        "for k in 0..n { let pivot = a[k][k]; if pivot == 0.0 { break; } for i in k + 1..n { for j in k + 1..n { a[i][j] -= a[k][j] / pivot; } } }",
        "
        for k
          statement: everywhere
          if
            break
          for i j: in blocks, window
          barrier",
    );
}

#[test]
fn disjoint_ranges_do_not_share_blocks() {
    check(
        "for i in 0..n { a[i] = 0.0; } for i in n..2 * n { a[i] = 1.0; }",
        "
        for i: at i of space 0, window
        for i: at i of space 1, window",
    );
}

#[test]
fn a_window_is_never_shared() {
    check(
        "for i in 0..n { for j in 1..m { let x = a[i][j - 1]; a[i][j] = x; b[i][j] = b[i][0]; if j > 5 { c[i][j] = x; } } }",
        "for i j: at i of space 0, window",
    );
}

#[test]
fn parity_separates_accesses() {
    check("for i in 0..n { a[2 * i] = a[2 * i + 3]; }", "for i: at i of space 0");
    check(
        "for i in 0..n { a[2 * i + 4] = a[2 * i]; }",
        "one iteration of the loop over `i` may write an element of `a` that another uses",
    );
}

#[test]
fn an_unknown_distance_is_guarded_unless_it_varies() {
    check("for i in 0..n { a[i] = a[i + m * m]; }", "for i: at i of space 0");
    check(
        "for i in 0..n { a[i] = a[2 * i + m]; }",
        "one iteration of the loop over `i` may write an element of `a` that another uses",
    );
}

#[test]
fn one_pe_tells_the_others_what_it_has_assigned() {
    check(
        "for t in 0..steps { let mut s = 0.0; for i in 0..n { s += a[i]; a[i] = s; } for i in 0..n { a[i] = s; } }",
        "
        for t
          statement: everywhere
          for i: on the first PE, window, s Broadcast
          for i: at i of space 0, window
          barrier",
    );
}

#[test]
fn a_reduction_is_the_only_meeting_of_a_step() {
    check(
        "loop {
            let mut change = 0.0;
            for i in 1..n { b[i] = a[i - 1]; change = change.max(b[i]); }
            std::mem::swap(a, b);
            if change < 0.1 { break; }
        }",
        "
        for loop
          statement: everywhere
          for i: at i of space 0, window, change Best { wins: [Greater], is_conditional: false }
          statement: everywhere
          if
            break",
    );
}

#[test]
fn a_condition_that_could_differ_is_agreed() {
    check(
        "for t in 0..steps { let x = (t as f64).sin(); if x > 0.0 { for i in 0..n { a[i] = x; } } }",
        "
        for t
          statement: everywhere
          if agreed
            for i: at i of space 0, window",
    );
}

#[test]
fn scratch_must_be_filled_before_it_is_read() {
    let nest = |fill: &str| {
        format!(
            "for i in 0..n {{ for j in {fill} {{ c[j] = a[i][j]; }} for j in 0..m {{ b[i][j] = c[j]; }} }}"
        )
    };
    check(&nest("0..m"), "for i j j: at i of space 0, window, window, c scratch");
    check(&nest("1..m"), "for i j j: at i of space 0, window, window, c scratch, inspected");
    check(
        &nest("i..m"),
        "
        for i
          for j: in blocks, window
          barrier
          for j: at j of space 0, window
          barrier",
    );
}

#[test]
fn an_inspectors_verdict_depends_on_items_since_they_may_be_statics() {
    let body = "for i in 0..n { for j in 1..FILLED { c[j] = a[i][j]; } for j in 0..9 { b[i][j] = c[j]; } }";
    let inputs = super::with_schedule(
        "",
        "n: usize, a: &[Vec<f64>], b: &mut [Vec<f64>], c: &mut [f64]",
        body,
        |schedule| {
            let inputs =
                schedule.trees.phases()[0].inspector.iter().flat_map(|inspector| &inspector.inputs);
            let variables =
                inputs.flat_map(|input| input.nodes().flat_map(crate::ir::Node::variables));
            Vec::from_iter(variables.map(|id| schedule.context.region[id].name.clone()))
        },
    );
    assert_eq!(inputs.ok().unwrap(), ["FILLED"]);
}

#[test]
fn the_reason_skips_inner_sums() {
    check(
        "for i in 1..n { let mut s = 0.0; for k in 0..2 { s += a[i - k]; } a[i] = s; }",
        "one iteration of the loop over `i` may write an element of `a` that another uses",
    );
}

#[test]
fn limits() {
    check(
        "for i in 0..=0x4000_0000_0000_0000_u64 { a[0] = 1; }",
        "the bounds of the loop over `i` are not affine",
    );
    check(
        &format!("for i in 0..n {{ a[i] = {}1; }}", "1 + ".repeat(300)),
        "an expression has more than 256 operators in a row",
    );
    check(
        &format!("for i in 0..n {{ a[i] = {}1; }}", "1 + ".repeat(250)),
        "for i: at i of space 0, window",
    );
    check(
        &format!("for i in 0..n {{ a[i] = {}1; }}", "- ".repeat(70)),
        "the code is nested more than 64 deep",
    );
    check(
        &format!("for i in 0..n {{ {} }}", "a[i] = 1;".repeat(2001)),
        "the loop has more than 2000 array accesses",
    );
    check(
        &format!("{}{}", "for i in 0..n {".repeat(11), "}".repeat(11)),
        "the loops are nested more than 10 deep",
    );
}

#[test]
fn a_local_never_shares_a_witness_with_a_name_from_outside() {
    for name in (0..8).map(|number| format!("v{number}")) {
        let body = format!(
            "for i in 0..n {{ let t = w[i]; let r = &{name}[1..][i]; out[i] = *r * t[1..][0]; }}"
        );
        let function = format!(
            "#[cenju::parallel] fn f(n: usize, out: &mut [f64], {name}: &[f64], w: &[[T; 2]]) {{ {body} }}"
        );
        let (code, _) =
            crate::expand(syn::parse_str(&function).unwrap(), crate::Host::default()).unwrap();
        assert!(code.to_string().contains("`t[1 ..][0]` is not a number"), "{name}");
    }
}
