//! The results of Ding, Zhao and Han's paper, and the choices of the default strategy.

use proc_macro2::Span;

use super::with_schedule;
use crate::report::{self, describe};
use crate::schedule::Trees;

const PARAMETERS: &str = "n: N, m: N, steps: N, a: &mut A, b: &mut A, c: &mut A, u: &A, forcing: &A, \
    rhs: &mut A, rho_i: &mut A, us: &mut A, vs: &mut A, ws: &mut A, square: &mut A, qs: &mut A";
const FIELDS: [&str; 6] = ["rho_i", "us", "vs", "ws", "square", "qs"];

/// The paper's loops run from 1 to N, and its arrays have a layer more at each side.
const FIGURE_1: &str = "
    for i in 1..=n { for j in 1..=n { for k in 1..=n {
        rho_i[i][j][k] = 1.0 / u[i][j][k][0];
        us[i][j][k] = u[i][j][k][1] / u[i][j][k][0];
    } } }
    for i in 1..=n { for j in 1..=n { for k in 1..=n {
        rhs[i][j][k][0] += us[i + 1][j][k] - rho_i[i - 1][j][k] + us[i - 1][j][k] + rho_i[i + 1][j][k];
    } } }
    for i in 1..=n { for j in 1..=n { for k in 1..=n {
        rhs[i][j][k][0] += us[i][j - 1][k] - rho_i[i][j - 1][k] + us[i][j + 1][k] + rho_i[i][j + 1][k];
    } } }
    for i in 1..=n { for j in 1..=n { for k in 1..=n {
        rhs[i][j][k][0] += us[i][j][k + 1] - rho_i[i][j][k - 1] + us[i][j][k - 1] + rho_i[i][j][k + 1];
    } } }";

/// BT's eleven nests, with all their accesses and little of their arithmetic.
fn compute_rhs() -> String {
    let at = |axis: &str, place: &str| "[k][j][i]".replace(axis, place);
    let inner = |axes: &str, body: String| {
        axes.chars().rev().fold(body, |body, axis| format!("for {axis} in 1..n - 1 {{ {body} }}"))
    };
    let whole = |body: String| inner("kji", body).replace("1..n - 1", "0..n");
    let flux = |axis: &str| {
        let [low, high] = ["-", "+"].map(|sign| at(axis, &format!("{axis} {sign} 1")));
        let fields = FIELDS.map(|field| format!("{field}{high} - {field}{low}")).join(" + ");
        let each = |m| format!("rhs[k][j][i][{m}] += flux * (u{high}[{m}] - u{low}[{m}]);");
        format!("let flux = {fields}; {}", String::from_iter((0..5).map(each)))
    };
    let dissipation = |axis: &str, across: &str| {
        let layers = [("1", 0, 2), ("2", 1, 2), (axis, 2, 2), ("n - 3", 2, 1), ("n - 2", 2, 0)];
        let layer = |(place, below, above): (&str, i32, i32)| {
            let [here, low, high] = ["".to_owned(), format!(" - {below}"), format!(" + {above}")]
                .map(|shift| at(axis, &format!("{place}{shift}")));
            let body = inner(
                across,
                format!("for m in 0..5 {{ rhs{here}[m] -= u{low}[m] + u{high}[m]; }}"),
            );
            if place == axis { format!("for {axis} in 3..n - 3 {{ {body} }}") } else { body }
        };
        layers.map(layer).concat()
    };
    [
        whole(
            FIELDS
                .map(|field| format!("{field}[k][j][i] = u[k][j][i][1] / u[k][j][i][0];"))
                .concat(),
        ),
        whole("for m in 0..5 { rhs[k][j][i][m] = forcing[k][j][i][m]; }".to_owned()),
        inner("kj", inner("i", flux("i")) + &dissipation("i", "")),
        inner("k", inner("ji", flux("j")) + &dissipation("j", "i")),
        inner("kji", flux("k")),
        dissipation("k", "ji"),
        inner("kji", "for m in 0..5 { rhs[k][j][i][m] *= 0.5; }".to_owned()),
    ]
    .concat()
}

struct Outcome {
    /// For each phase, whether each rank runs only its own part of it.
    partitioned: Vec<bool>,
    report: report::Region,
    printed: String,
}

fn outcome(options: &str, body: &str) -> Outcome {
    let outcome = with_schedule(options, PARAMETERS, body, |schedule| Outcome {
        partitioned: schedule.trees.phases().iter().map(|own| !own.partitions.is_empty()).collect(),
        report: describe(&schedule, Span::call_site()).1,
        printed: schedule.print(false).replace(", window", ""),
    });
    outcome.unwrap()
}

impl Outcome {
    /// As the paper counts them: with the inputs on every PE already.
    fn transfers(&self) -> Vec<String> {
        let transfers = self.report.transfers.iter().filter(|own| own.kind != "scatter");
        transfers.map(|own| format!("{} {} {}", own.kind, own.array, own.elements)).collect()
    }

    fn dominant_values(&self) -> Vec<String> {
        let values = self.report.dominant_values.iter();
        values.map(|own| format!("{} {}", own.arrays.join(" "), own.value)).collect()
    }
}

const PAPER: &str = r#"distributed, strategy = "paper""#;
const PROGRAM_ORDER: &str = r#"distributed, strategy = "program_order""#;

fn for_each_field(text: &str) -> Vec<String> {
    FIELDS.map(|field| text.replace('#', field)).into()
}

#[test]
fn figure_1_has_the_papers_three_outcomes() {
    let paper = outcome(PAPER, FIGURE_1);
    assert_eq!(paper.partitioned, [false, true, true, true]);
    assert_eq!(paper.transfers(), ["gather rhs n*n*n*(PEs - 1)/PEs"]);

    let kinds = |options| {
        let Outcome { partitioned, report, .. } = outcome(options, FIGURE_1);
        assert_eq!(partitioned, [true; 4]);
        let mut kinds = Vec::from_iter(report.transfers.iter().map(|own| own.kind));
        kinds.dedup();
        kinds
    };
    assert_eq!(kinds(PROGRAM_ORDER), ["scatter", "redistribution", "gather"]);
    assert_eq!(kinds("distributed"), ["scatter", "halo", "gather"]);
}

#[test]
fn compute_rhs_has_the_papers_dominant_values_and_plan() {
    let paper = outcome(PAPER, &compute_rhs());
    let values = [
        vec!["rhs 100*n*n*n".to_owned()],
        for_each_field("# n*n*n"),
        vec!["u 0".into(), "forcing 0".into()],
    ];
    assert_eq!(paper.dominant_values(), values.concat());
    assert_eq!(paper.partitioned, [&[false][..], &[true; 10]].concat());
    assert_eq!(paper.transfers(), ["gather rhs 5*n*n*n*(PEs - 1)/PEs"]);
}

#[test]
fn compute_rhs_in_program_order_moves_seven_arrays() {
    let order = outcome(PROGRAM_ORDER, &compute_rhs());
    assert_eq!(order.partitioned, [true; 11]);
    let of_rhs = |kind| vec![format!("{kind} rhs 5*n*n*n*(PEs - 1)/PEs")];
    let of_fields = |kind| for_each_field(&format!("{kind} # n*n*n*(PEs - 1)/PEs"));
    let expected = [
        of_rhs("redistribution"),
        of_fields("redistribution"),
        of_fields("gather"),
        of_rhs("gather"),
    ];
    assert_eq!(order.transfers(), expected.concat());
}

#[test]
fn compute_rhs_by_default_has_halos_on_a_grid() {
    let default = outcome("distributed", &compute_rhs());
    assert_eq!(default.partitioned, [true; 11]);
    assert!(default.dominant_values()[0].starts_with("u "));
    let halos =
        ["PE_columns", "PE_rows"].map(|line| for_each_field(&format!("halo # 2*n*n*({line} - 1)")));
    assert_eq!(default.transfers()[..12], halos.concat());
    assert!(default.transfers()[12..].iter().all(|own| own.starts_with("gather")));
}

#[test]
fn compute_rhs_in_place_has_one_synchronisation() {
    let in_place = outcome("", &compute_rhs());
    assert_eq!((in_place.partitioned.len(), in_place.report.synchronisations.len()), (11, 1));
}

#[test]
fn only_writes_that_reach_a_use_are_dominant() {
    let values = |body: &str| outcome(PAPER, body).dominant_values();
    let fill = "for i in 0..n { a[i] = 0.0; }";
    assert_eq!(values(&format!("{fill} for i in 0..n {{ a[i] += 1.0; }}")), ["a 2*n"]);
    assert_eq!(values(&format!("{fill} for i in 1..n {{ a[i] = 1.0; }}")), ["a 2*n"]);
    assert_eq!(values(&format!("{fill} {fill}")), ["a n"]);
    assert_eq!(values("for t in 0..steps { for i in 0..n { a[i] += 1.0; } }"), ["a steps*n"]);
    assert_eq!(
        values("for i in 0..n { for j in 0..m { c[j] = 1.0; } for j in 0..m { a[i][j] = c[j]; } }"),
        ["a n*m", "c 0"]
    );
}

#[track_caller]
fn check(options: &str, body: &str, expected: &str) {
    // The order inside a phase is another subject.
    let steps = |text: &str| {
        let lines = text.lines().map(str::trim);
        Vec::from_iter(lines.filter(|line| !line.starts_with("for x") && !line.starts_with("leaf")))
            .join("; ")
    };
    assert_eq!(steps(&outcome(options, body).printed), steps(expected));
}

#[test]
fn a_cheap_vector_that_all_need_is_repeated_and_a_dear_one_is_sent() {
    let body = |value: &str| {
        format!(
            "for j in 0..n {{ b[j] = {value}; }} for i in 0..n {{ for j in 0..n {{ c[i] += u[i][j] * b[j]; }} }}"
        )
    };
    let product = "for i j: at i of space 0";
    let schedule = |value| outcome("distributed", &body(value)).printed;
    let starts = |value, expected: &str| {
        let printed = schedule(value);
        assert!(printed.starts_with(&format!("{expected}\n{product}")), "{printed}");
    };
    starts("1.0", "for j: in blocks\nbarrier");
    starts("a[j].sin().exp()", "for j: at j of space 0\nbarrier\nfetch b");
}

#[test]
fn sweeps_along_both_axes_redistribute() {
    check(
        "distributed",
        "for t in 0..steps {
            for i in 0..n { for j in 1..n { a[i][j] += a[i][j - 1] * b[i][n - j].sin(); } }
            for j in 0..n { for i in 1..n { a[i][j] += a[n - i][j].sin(); } }
        }",
        "for t
        redistribute a
        for i j: at i of space 0
        barrier
        redistribute a
        for j i: at j of space 0
        barrier",
    );
}

#[test]
fn a_wavefront_is_a_relay_whose_old_values_come_first() {
    check(
        "distributed",
        "for t in 0..steps { for k in 1..n { for j in 1..n { for i in 1..n {
            a[k][j][i] = a[k - 1][j][i] + a[k][j - 1][i] + a[k][j + 1][i] + a[k][j][i - 1];
        } } } }",
        "for t
        fetch a
        for k
        for j i: relayed at j of space 0
        barrier",
    );
}

#[test]
fn elimination_broadcasts_one_row_in_each_step() {
    let body = "for k in 0..n { for i in k + 1..n { for j in k + 1..n { a[i][j] -= a[i][k] * a[k][j]; } } }";
    assert_eq!(outcome("distributed", body).transfers()[0], "broadcast a (n - k - 1)*(PEs - 1)");
}

#[test]
fn short_loops_make_a_grid_in_place() {
    check(
        "",
        "for z in 0..8 { for y in 0..8 { for x in 1..n { a[z][y][x] = a[z][y][x - 1].sin(); } } }",
        "for z y x: at z of space 0 and at y of space 1",
    );
}

#[test]
fn what_cannot_be_distributed_says_why() {
    let reason = |body| with_schedule("distributed", PARAMETERS, body, |_| ()).unwrap_err().reason;
    assert_eq!(
        reason("for i in 0..n { a[n - 1 - i] = 0.0; }"),
        "no distribution of the arrays lets each iteration of the loop over `i` own what it writes"
    );
    assert_eq!(reason("for i in 0..n { a.push(0.0); }"), "`a` grows, and so cannot be distributed");
}
