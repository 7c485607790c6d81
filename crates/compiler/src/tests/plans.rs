//! From source text to plan.

use crate::front::{Scope, lower};
use crate::model::Model;
use crate::plan::Plan;

/// `body` is one region. Its arrays are `a`, `b` and `c`, and its scalars `n`, `m` and `steps`.
#[track_caller]
fn check(body: &str, expected: &str) {
    let source =
        format!("fn f(a: &mut A, b: &mut A, c: &mut A, n: N, m: N, steps: N) {{ {body} }}");
    let function: syn::ItemFn = syn::parse_str(&source).unwrap();
    let printed = lower(&function.block.stmts, &Scope::of(&function.sig)).and_then(|lowered| {
        let model = Model::of(&lowered.region);
        Plan::of(&lowered.region, &model).map(|plan| plan.print(&lowered.region))
    });
    let printed = printed.unwrap_or_else(|refusal| refusal.0);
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
        repeat t
          for i j: at i of space 0, window
          barrier
          for i j: at i of space 0, window
          barrier",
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
        repeat t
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
        repeat t
          for j: at 0 of space 0, window
          statement: at n - 1 of space 0
          for i j: at i of space 0, window
          barrier
          for i j: at i of space 0, window
          barrier",
    );
}

#[test]
fn columns_are_owned_when_rows_depend() {
    check(
        "for i in 1..n { for j in 0..m { a[i * m + j] += a[(i - 1) * m + j]; } }",
        "
        repeat i
          for j: at j of space 0, window",
    );
}

#[test]
fn a_shrinking_range_is_divided_afresh() {
    check(
        "for k in 0..n { let pivot = a[k][k]; for i in k + 1..n { for j in k + 1..n { a[i][j] -= a[k][j] / pivot; } } }",
        "
        repeat k
          statement: everywhere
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
        "for i in 0..n { for j in 1..m { a[i][j] = a[i][j - 1]; b[i][j] = b[i][0]; if j > 5 { c[i][j] = 0.0; } } }",
        "for i j: at i of space 0, window",
    );
}

#[test]
fn parity_separates_accesses() {
    check("for i in 0..n { a[2 * i] = a[2 * i + 3]; }", "for i: at i of space 0");
    check(
        "for i in 0..n { a[2 * i] = a[2 * i + 4]; }",
        "one iteration of the loop over `i` may write an element of `a` that another uses",
    );
}

#[test]
fn an_unknown_distance_is_a_dependence() {
    check(
        "for i in 0..n { a[i] = a[i + m]; }",
        "one iteration of the loop over `i` may write an element of `a` that another uses",
    );
}

#[test]
fn one_pe_cannot_change_a_local_of_all() {
    check(
        "for t in 0..steps { let mut s = 0.0; for i in 0..n { s += a[i]; a[i] = s; } for i in 0..n { b[i] = s; } }",
        "a sequential statement writes both `s` and an array",
    );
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
        "the code is nested more than 256 deep",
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
