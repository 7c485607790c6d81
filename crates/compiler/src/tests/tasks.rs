//! From source text to graphs of tasks.

use super::schedules::check;
use crate::report::{Function, Region, Verdict};

const A: &str = "for i in 1..n { a[i] = a[i - 1] * 0.5; }";
const B: &str = "for j in 1..n { b[j] = b[j - 1] * 0.5; }";
const RECURRENCE: &str =
    "one iteration of the loop over `i` may write an element of `a` that another uses";

fn report(options: &str, body: &str) -> Function {
    let text = format!(
        "#[cenju::parallel({options})] fn f(n: usize, a: &mut [f64], b: &mut [f64], m: M) {{ {body} }}"
    );
    crate::explain(syn::parse_str(&text).unwrap(), crate::Host::default(), crate::Detail::Plans)
        .unwrap()
        .remove(0)
}

/// How many tasks each graph of each region has, as the whole compiler finds them.
fn regions(options: &str, body: &str) -> Vec<Vec<usize>> {
    let sizes =
        |region: &Region| Vec::from_iter(region.graphs.iter().map(|graph| graph.tasks.len()));
    report(options, body).regions.iter().map(sizes).collect()
}

#[test]
fn a_diamond_waits_for_both_sides() {
    check(
        &format!(
            "{A} let h = 0.5 * m; b[0] = h; {B} for k in 1..n {{ c[k] = c[k - 1] * a[k] * b[k]; }}"
        ),
        "
        graph
          for i: task 0 of strand 0
          statement: everywhere
          statement: task 1 of strand 1
          for j: task 2 of strand 1, after 1
          for k: task 3 of strand 2, after 0, after 2",
    );
}

#[test]
fn each_kind_of_dependence_keeps_the_order() {
    let scalar = "let mut s = 0.0; for i in 1..n { a[i] = a[i - 1] * s; s = a[i]; }";
    for body in [
        format!("{A} for j in 1..n {{ b[j] = b[j - 1] * a[j]; }}"),
        format!("for i in 1..n {{ a[i] = a[i - 1] * b[i]; }} {B}"),
        format!("{A} for j in 1..n {{ b[j] = b[j - 1] * 0.5; a[1] = b[j]; }}"),
        format!("{scalar} for j in 1..n {{ b[j] = b[j - 1] * s; }}"),
        format!("{scalar} for j in 1..n {{ b[j] = b[j - 1] * 0.5; s = b[j]; }}"),
    ] {
        assert!(regions("", &body).iter().all(Vec::is_empty), "{body}");
    }
}

#[test]
fn parts_of_one_array_can_be_independent() {
    let halves = |start| format!("{A} for j in {start}..2 * n {{ a[j] = a[j - 1] * 0.5; }}");
    check(
        &halves("n + 1"),
        "
        graph
          for i: task 0 of strand 0
          for j: task 1 of strand 1",
    );
    check(&halves("n"), RECURRENCE);
}

#[test]
fn scalars_tie_a_strand_and_two_strands_end_the_graph() {
    check(
        "let mut s = 0.0; let mut t = 0.0;
        for i in 0..n { s += a[i]; }
        for j in 0..n { t += b[j]; }
        let mean = s / 2.0;
        for k in 1..n { a[k] = a[k - 1] * mean; }
        c[0] = s * t;",
        "
        statement: everywhere
        statement: everywhere
        graph, tells s, tells t
          for i: task 0 of strand 0
          for j: task 1 of strand 1
          statement: task 2 of strand 0, after 0
          for k: task 3 of strand 0, after 2
        statement: on the first PE",
    );
}

#[test]
fn what_two_loops_need_comes_before_their_graph() {
    check(
        "let h = a[1] * 0.5; for i in 1..n { a[i] = a[i - 1] * h; } for j in 1..n { b[j] = b[j - 1] * h; }",
        "
        statement: everywhere
        barrier
        graph
          for i: task 0 of strand 0
          for j: task 1 of strand 1",
    );
}

#[test]
fn a_graph_takes_turns_with_divided_loops() {
    check(
        &format!(
            "for t in 0..steps {{ {A} {B} for k in 0..n {{ c[k] += a[k] * b[n - 1 - k]; }} }}"
        ),
        "
        for t
          graph
            for i: task 0 of strand 0
            for j: task 1 of strand 1
          for k: at k of space 0, window
          barrier",
    );
}

#[test]
fn nothing_overtakes_a_jump() {
    let body =
        |first: &str, second: &str| format!("for t in 0..steps {{ {A} {first} {B} {second} }}");
    let jump = "if a[0] > 1.0 { break; }";
    check(&body(jump, ""), RECURRENCE);
    assert_eq!(regions("", &body("", jump)), [[2]]);
    assert!(regions("", &format!("{A} if a[0] > 1.0 {{ return; }} {B}")).is_empty());
}

#[test]
fn some_loops_are_left_alone() {
    assert_eq!(regions("", &format!("{A} {B}")), [[2]]);
    assert!(regions("distributed", &format!("{A} {B}")).is_empty());
    assert!(regions("", &format!("{A} #[cenju::sequential] {B}")).is_empty());
    assert!(regions("", &format!("{A} {B}").replace("..n", "..4")).is_empty());
}

#[test]
fn no_divided_loop_is_given_up_for_a_graph() {
    let ragged = "for t in 0..n { let end = a[t] as usize; for i in 0..end { a[i] = 0.0; } }";
    assert_eq!(regions("", &format!("{ragged} {B}")), [[]]);
}

#[test]
fn a_let_must_be_safe_to_declare_again_or_to_end_early() {
    let around = |between: &str, after: &str| regions("", &format!("{A} {between} {B} {after}"));
    assert_eq!(around("let x = m * 2.0;", "println!(\"{x}\");"), [[2]]);
    assert!(around("let x = m * 2.0; let y = x * 2.0;", "other.x();").is_empty());
    assert!(around("let guard = m;", "").is_empty());
    assert!(around("let x = &a[0];", "println!(\"{x}\");").is_empty());
}

#[test]
fn a_let_that_parts_two_independent_loops_is_blamed() {
    let reason = |second: &str| {
        let report = report("", &format!("{A} let guard = m; {second}"));
        let Verdict::Sequential(refusal) = &report.loops[0].verdict else { panic!() };
        refusal.reason.clone()
    };
    assert!(reason(B).ends_with("but `guard` may have a destructor"));
    assert!(!reason(A).contains("guard"));
}

#[test]
fn a_divided_loop_does_not_depend_on_a_guess_about_the_users_own_arithmetic() {
    let body = |start: &str| {
        format!(
            "for t in 0..n {{
                let mut s = {start}; for i in 0..n {{ s = s * a[i]; }}
                {B} for k in 0..n {{ a[k] = s * b[n - 1 - k]; }}
            }}"
        )
    };
    assert_eq!(regions("pure(impl M)", &body("1.0")), [[2]]);
    assert_eq!(regions("pure(impl M)", &body("m * 2.0")), [[]]);
}

#[test]
fn unsafe_code_does_not_overtake_the_checks_before_it() {
    let second =
        |value: &str| format!("for j in 1..n {{ let last = b[j - 1]; b[j] = last * {value}; }}");
    assert_eq!(regions("pure(peek)", &format!("{A} {}", second("peek(j)"))), [[2]]);
    assert!(regions("pure(peek)", &format!("{A} {}", second("unsafe { peek(j) }"))).is_empty());

    let code = |value: &str| {
        let item = format!(
            "#[cenju::parallel(pure(peek))] fn f(n: usize, a: &mut [f64], b: &mut [f64]) {{
                for i in 0..n {{ assert!(a[i] > 0.0); a[i] = 0.0; }}
                for j in 0..n {{ b[j] = {value}; }}
            }}"
        );
        let mut item: syn::ItemFn = syn::parse_str(&item).unwrap();
        item.attrs.clear();
        crate::parallel(quote::quote!(pure(peek)), quote::quote!(#item), crate::Host::default())
            .0
            .to_string()
    };
    assert!(!code("peek(j)").contains("barrier ()"));
    assert!(code("unsafe { peek(j) }").contains("barrier ()"));
}
