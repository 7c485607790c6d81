//! From source text to the transformations that `explain` names.

use super::with_schedule;
use crate::report::describe;
use crate::schedule::{Load, Trees};

/// Each transformation with its loop's counter, and then each that was declined with its reason.
fn outcome(options: &str, body: &str) -> Option<[String; 2]> {
    let parameters =
        "a: &mut A, b: &mut A, c: &mut A, n: N, m: N, steps: N, mut count: u32, mut sum: f64";
    let region = with_schedule(options, parameters, body, |schedule| {
        describe(&schedule, proc_macro2::Span::call_site()).1
    })
    .ok()?;
    let done = region
        .transformations
        .iter()
        .map(|own| format!("{} {}", own.kind, own.effect.split('`').nth(1).unwrap()));
    let declined = region.declined.iter().map(|own| format!("{}: {}", own.kind, own.effect));
    Some([Vec::from_iter(done).join(", "), Vec::from_iter(declined).join("; ")])
}

#[track_caller]
fn check(body: &str, expected: &str) {
    let expected = Vec::from_iter(expected.split_whitespace()).join(" ");
    assert_eq!(outcome("", body).as_ref().map_or("sequential", |[done, _]| done), expected);
}

#[test]
fn a_product_is_a_contraction_however_its_sum_is_kept() {
    check(
        "for i in 0..n { for j in 0..n { for k in 0..m { c[i][j] += a[i][k] * b[k][j]; } } }",
        "block division i, register tiling i",
    );
    check(
        "for i in 0..n { for j in 0..n { c[i][j] = (0..m).map(|k| a[i][k] * b[j][k]).sum::<f64>(); } }",
        "block division i, distribution i, register tiling i, tiling i, scalar expansion j, tiling j",
    );
}

#[test]
fn a_product_with_a_third_operand_is_tiled_and_jammed() {
    check(
        "for i in 0..n { for j in 0..n { for k in 0..m { c[i][j] += a[i][k] * b[j][k] * a[i][j]; } } }",
        "block division i, tiling i, unroll-and-jam i, packing j, tiling j, interchange k, tiling k, unroll-and-jam k",
    );
}

#[test]
fn a_pair_sum_has_an_outer_iteration_in_each_lane() {
    let pairs = |term: &str| {
        format!(
            "for i in 0..n {{ let mut sum = [0.0; 2]; for j in 0..n {{ if i != j {{ sum[0] += {term}; }} }} c[i][0] = sum[0]; }}"
        )
    };
    check(&pairs("a[i][0] - a[j][0]"), "block division i, outer-loop vectorisation i");
    check(&pairs("(a[i][0] - a[j][0]).exp()"), "block division i");
    check(&pairs("a[i][j]"), "block division i");
}

#[test]
fn loops_are_interchanged_to_run_along_rows() {
    check(
        "for j in 0..m { for i in 0..n { a[i][j] = 2.0 * b[i][j]; } }",
        "block division j, interchange i",
    );
    check(
        "for i in 0..n { for j in 0..m { a[i][j] = b[j][i]; } }",
        "block division i, tiling i, unroll-and-jam i, tiling j",
    );
}

#[test]
fn an_interchange_that_would_reverse_a_dependence_is_not_made() {
    check(
        "for j in 1..m { for i in 1..n { a[i][j] = a[i - 1][j] + a[n - i][j - 1]; } }",
        "sequential",
    );
}

#[test]
fn a_recurrence_in_two_dimensions_is_a_wavefront() {
    check(
        "for i in 1..n { for j in 1..m { a[i][j] = (a[i - 1][j] + a[i][j - 1]).max(a[i - 1][j - 1]); } }",
        "tiling i, unroll-and-jam i, wavefront i, tiling j",
    );
}

#[test]
fn sweeps_are_tiled_across_time_even_through_a_swap() {
    check(
        "for t in 0..steps {
            for i in 1..n - 1 { for j in 1..m - 1 { b[i][j] = a[i - 1][j] + a[i][j + 1]; } }
            std::mem::swap(a, b);
        }",
        "tiling t, time tiling t, block division i, skewing i, tiling i, skewing j, tiling j",
    );
}

#[test]
fn a_range_is_split_at_its_pivot() {
    check(
        "for k in 0..n { for i in 0..n { for j in 0..n { a[i][j] = a[i][j].max(a[i][k].min(a[k][j])); } } }",
        "index splitting i, unroll-and-jam i, block division i, index splitting j",
    );
}

#[test]
fn recurrences_at_a_distance() {
    check(
        "for i in 1024..n { a[i] = a[i - 512] + a[i - 1024]; }",
        "minimum-distance partitioning i",
    );
    check("for i in 1024..n { a[i] = a[i - 500] + a[i - 1001]; }", "cycle shrinking i");
    check("for i in m + 1..n { a[i] = a[i - m] + a[i - m - 1]; }", "cycle shrinking i");
    check("for i in 1024..n { a[i] = a[i - 1] + a[i - 1024]; }", "sequential");
}

#[test]
fn only_busy_recurrences_become_stages() {
    check(
        "for i in 1..n { a[i] = a[i - 1] + c[i].sin(); b[i] = b[i - 1] + a[i].cos(); }",
        "distribution i, DOPIPE i",
    );
    check("for i in 1..n { a[i] = a[i - 1] + c[i]; b[i] = b[i - 1] + a[i]; }", "sequential");
}

#[test]
fn statements_are_reordered_to_free_a_loop() {
    check("for i in 1..n { a[i] = b[i - 1]; b[i] = c[i]; }", "distribution i, block division i");
    check("for i in 0..n { a[i] = a[i] + a[i + 2]; }", "block division i, array renaming i");
}

#[test]
fn uneven_work_is_dealt_in_chunks() {
    check(
        "for i in (0..n).step_by(2) { for j in 0..i { a[i][j] = 1.0; } }",
        "normalisation i, cyclic division i",
    );
    check("for i in 0..n { while a[i] > 1.0 { a[i] *= 0.5; } }", "self-scheduling i");
}

#[test]
fn short_rows_and_gathers_keep_their_order() {
    check(
        "for i in 0..n { for j in 0..m { for q in 0..9 { a[i * m + j][q] = b[c[q] + j][q]; } } }",
        "block division i",
    );
}

#[test]
fn a_literal_trip_count_is_scheduled_like_a_variable() {
    let sweeps = "for t in 0..N {
        for i in 1..n - 1 { for j in 1..n - 1 { b[i][j] = a[i - 1][j] + a[i][j + 1]; } }
        for i in 1..n - 1 { for j in 1..n - 1 { a[i][j] = b[i][j]; } }
    }";
    let product =
        "for i in 0..n { for k in 0..N { for j in 0..n { c[i][j] += a[i][k] * b[k][j]; } } }";
    let innermost =
        "for i in 0..n { for j in 0..n { for k in 0..N { c[i][j] += a[i][k] * b[k][j]; } } }";
    for (body, wanted) in [
        (sweeps, "time tiling t"),
        (product, "register tiling i"),
        (innermost, "register tiling i"),
    ] {
        let [literal, variable] =
            ["12", "steps"].map(|count| outcome("", &body.replace('N', count)).unwrap());
        assert!(literal[0].contains(wanted), "{literal:?}");
        assert_eq!(literal, variable);
    }
}

#[test]
fn a_counter_a_sum_or_a_break_does_not_cost_its_neighbours_their_tiling() {
    for neighbour in [
        "count += 1;",
        "sum += a[i][0];",
        "for q in 0..m { if a[i][q] < 0.0 { break; } c[i][0] += 1.0; }",
    ] {
        let body = format!(
            "for i in 0..n {{ {neighbour} for j in 0..n {{ for k in 0..m {{ c[i][j] += a[i][k] * b[k][j]; }} }} }}"
        );
        let [done, _] = outcome("", &body).unwrap();
        assert!(done.contains("register tiling i"), "{neighbour} {done}");
    }
}

#[test]
fn distributed_regions_keep_tiling_fusion_and_balance() {
    let done = |body| outcome("distributed", body).unwrap()[0].clone();
    assert!(
        done("for i in 0..n { for j in 0..n { for k in 0..m { c[i][j] += a[i][k] * b[k][j]; } } }")
            .contains("register tiling i")
    );
    assert!(
        done("for i in 0..n { b[i] = 2.0 * a[i]; } for i in 0..n { c[i] = b[i] + a[i]; }")
            .contains("fusion i")
    );
    let triangle = "for i in 0..n { for j in 0..i { a[i][j] = 1.0; } }";
    let load = with_schedule("distributed", "a: &mut A, n: N", triangle, |schedule| {
        schedule.context.space(schedule.trees.phases()[0].space().unwrap()).load
    });
    assert!(load.unwrap() == Load::Rising);
}

#[test]
fn a_pass_that_declines_says_why() {
    let declined = |body| outcome("", body).unwrap()[1].clone();
    assert_eq!(
        declined("for i in 0..n { for j in 0..m { a[i][j] = b[i][j]; } }"),
        "tiling: the loop keeps its order: no other order would be a fifth faster"
    );
    assert_eq!(
        declined("for j in 0..m { for i in 0..n { a[i][j] = b[c[i]][j]; } }"),
        "tiling: the loop keeps its order: it may panic, so its order matters; \
         vectorisation: the loop over `i` takes one element at a time: its iterations use elements that are not adjacent"
    );
}
