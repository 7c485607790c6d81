//! Random programs, from source text through the checker.

use super::generator::{PARAMETERS, SIZES, program};
use crate::checker::{Inputs, check};
use crate::ir::Region;
use crate::model::Model;
use crate::plan::{Plan, Role, Step};

/// Plans a program, lets `damage` change the plan, and gives the checker's verdict at each size.
fn verdicts(body: &str, damage: impl Fn(&mut Plan<'_>)) -> Vec<Result<bool, String>> {
    let verdicts = super::with_plan(PARAMETERS, body, |region, model, mut plan| {
        damage(&mut plan);
        verdicts_on(region, model, &plan)
    });
    verdicts.unwrap_or_default()
}

fn verdicts_on(region: &Region, model: &Model, plan: &Plan<'_>) -> Vec<Result<bool, String>> {
    let verdict = |(sizes, pes): ([usize; 4], i128)| {
        let [steps, n, m, k] = sizes.map(|size| size as i128);
        let scalar = |name: &str| {
            ["steps", "n", "m", "k"]
                .iter()
                .position(|known| *known == name)
                .map(|index| [steps, n, m, k][index])
        };
        let extent = |name: &str, dimension: usize| match name {
            "p" | "q" => [n, m][dimension],
            "state.row" => m,
            _ => n * m,
        };
        check(region, model, plan, &Inputs { pes, scalar: &scalar, extent: &extent })
            .map_err(|fault| format!("{fault}, at {sizes:?}"))
    };
    // With more PEs than iterations, every dependence crosses from one to another.
    SIZES.into_iter().zip([100, 3, 100, 2, 100, 7]).map(verdict).collect()
}

/// `CENJU_TEST_PROGRAMS` sets how many programs to try.
#[test]
fn every_plan_passes_the_checker() {
    let count = std::env::var("CENJU_TEST_PROGRAMS").map_or(2000, |count| count.parse().unwrap());
    let mut ran = 0;
    for seed in 0..count {
        let body = program(seed);
        let verdicts: Result<Vec<_>, _> = verdicts(&body, |_| ()).into_iter().collect();
        let verdicts = verdicts.unwrap_or_else(|fault| panic!("seed {seed}: {fault}\n{body}"));
        ran += u64::from(verdicts.iter().take(3).any(|&passed| passed));
    }
    println!("{ran} of {count} programs ran in parallel");
    assert!(ran * 3 > count);
}

#[test]
fn the_checker_finds_damage() {
    fn remove_barriers(steps: &mut Vec<Step<'_>>) {
        steps.retain(|step| !matches!(step, Step::Barrier(_)));
        for step in steps {
            if let Step::Repeat(_, body) = step {
                remove_barriers(body);
            }
        }
    }

    let faults = |body: &str, damage: fn(&mut Plan<'_>)| {
        assert!(verdicts(body, |_| ()).iter().all(Result::is_ok));
        verdicts(body, damage).into_iter().filter_map(Result::err).collect::<String>()
    };
    let stencil =
        "for t in 0..steps { for i in 1..n { a[i] = b[i - 1]; } for i in 0..n { b[i] = a[i]; } }";
    assert!(faults(stencil, |plan| remove_barriers(&mut plan.steps)).contains("race"));
    assert!(
        faults("for i in 0..n { p[i + 1][0] = 0.0; }", |plan| plan.guards.clear())
            .contains("out of bounds")
    );
    assert!(
        faults("for i in 0..n { a[i - k + k] = 0.0; }", |plan| plan.guards.clear())
            .contains("its model is")
    );
    let shrink = |plan: &mut Plan<'_>| {
        plan.windows.values_mut().flatten().for_each(|window| window.accesses.truncate(1))
    };
    assert!(faults("for i in 0..n { a[i] = a[i] + 1.0; }", shrink).contains("window"));
    let forget = |plan: &mut Plan<'_>| {
        if let Step::Phase(phase) = &mut plan.steps[0] {
            phase.scalars.values_mut().for_each(|role| *role = Role::Last);
            phase.scratch.clear();
        }
    };
    assert!(faults("for i in 0..n { state.top = state.top.max(a[i]); }", forget).contains("stale"));
    assert!(
        faults("for i in 0..n { state.row[0] = a[i]; a[i] = state.row[0]; }", forget)
            .contains("race")
    );
}
