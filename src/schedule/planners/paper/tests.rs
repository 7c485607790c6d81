use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;
use crate::Graph;
use crate::schedule::tests::random_inputs;

const LATENCIES: Latencies = Latencies { signal: 1.0, transfer: 0.0 };

/// Each lane, with `|n` for a barrier with PE `n`.
fn lanes(tasks: &[(f64, &[usize])], pes: usize) -> Vec<String> {
    let mut graph = Graph::new();
    for &(cost, inputs) in tasks {
        graph.add(cost, inputs.iter().copied());
    }
    let word = |step: &Step| match step {
        Step::Run(task) => Some(task.to_string()),
        Step::Signal => None,
        Step::Await { pe, .. } => Some(format!("|{pe}")),
    };
    let lanes = plan(&graph.checked().unwrap(), pes, LATENCIES).lanes;
    lanes.iter().map(|steps| Vec::from_iter(steps.iter().filter_map(word)).join(" ")).collect()
}

#[test]
fn the_sides_of_a_diamond_run_together() {
    let diamond: [(_, &[_]); _] = [(1.0, &[]), (9.0, &[0]), (9.0, &[0]), (1.0, &[1, 2])];
    assert_eq!(lanes(&diamond, 2), ["0 |1 1 |1 3", "|0 2 |0"]);
    assert_eq!(lanes(&diamond, 4096), lanes(&diamond, 2));
    assert_eq!(lanes(&diamond, 1), ["0 1 2 3"]);
    assert_eq!(lanes(&[], 3), [""]);
}

#[test]
fn a_task_follows_its_input_on_the_most_loaded_pe() {
    assert_eq!(lanes(&[(2.0, &[]), (3.0, &[]), (1.0, &[0, 1, 0])], 2), ["0 |1", "1 |0 2"]);
}

#[test]
fn a_free_task_follows_its_input() {
    assert_eq!(lanes(&[(0.0, &[1]), (0.0, &[2]), (0.0, &[])], 2), ["2 1 0"]);
}

#[test]
fn barriers_through_a_third_pe_order_an_edge() {
    let tasks: [(_, &[_]); _] =
        [(1.0, &[]), (2.0, &[]), (9.0, &[]), (1.0, &[0, 1]), (1.0, &[0, 2, 3])];
    assert_eq!(lanes(&tasks, 3), ["0 |1", "1 |0 3 |2", "2 |1 4"]);
}

#[test]
fn random_plans_order_every_edge_and_have_no_idle_barrier() {
    for seed in 0..2000 {
        let random = &mut Rng::with_seed(seed);
        let (inputs, mut graph) = (random_inputs(random, 30), Graph::new());
        for inputs in &inputs {
            graph.add([0.0, 1.0, 1.0, 7.5, 1e15][random.usize(..5)], inputs.iter().copied());
        }
        let latencies =
            Latencies { signal: random.u8(..4).into(), transfer: random.u8(..3).into() };
        let plan = plan(&graph.checked().unwrap(), random.usize(1..=7), latencies);
        let signals = plan.lanes.iter().flatten().filter(|&&step| step == Step::Signal).count();
        assert_eq!(signals, 2 * plan.synchronised_edges, "seed {seed}");
        replay(&plan, &inputs, seed);
    }
}

/// Runs the plan, keeping for each PE the set of tasks that are known to be done.
fn replay(plan: &Plan, inputs: &[Vec<usize>], seed: u64) {
    let pes = plan.lanes.len();
    let (mut next, mut known) = (vec![0; pes], vec![BTreeSet::new(); pes]);
    let (mut signalled, mut run) = (vec![Vec::new(); pes], Vec::new());
    // For each barrier, whether its end on either PE brings the next task an input that it lacks.
    let mut is_needed = BTreeMap::new();
    let is_ready = |step: &Step, signalled: &[Vec<_>]| match *step {
        Step::Await { pe, signals } => signalled[pe as usize].len() >= signals as usize,
        _ => true,
    };
    while let Some(pe) =
        (0..pes).find(|&pe| plan.lanes[pe].get(next[pe]).is_some_and(|s| is_ready(s, &signalled)))
    {
        let rest = &plan.lanes[pe][next[pe]..];
        match rest[0] {
            Step::Run(task) => {
                let task = task as usize;
                assert!(inputs[task].iter().all(|input| known[pe].contains(input)), "seed {seed}");
                known[pe].insert(task);
                run.push(task);
            }
            Step::Signal => signalled[pe].push(known[pe].clone()),
            Step::Await { pe: other, signals } => {
                let told = &signalled[other as usize][signals as usize - 1];
                let wanted = rest.iter().find_map(|step| match *step {
                    Step::Run(task) => Some(&inputs[task as usize]),
                    _ => None,
                });
                let is_news = |input| told.contains(input) && !known[pe].contains(input);
                let barrier = (pe, signalled[pe].len()).min((other as usize, signals as usize));
                *is_needed.entry(barrier).or_default() |= wanted.into_iter().flatten().any(is_news);
                known[pe].extend(told);
            }
        }
        next[pe] += 1;
    }
    assert!(plan.lanes.iter().map(Vec::len).eq(next), "seed {seed} deadlocks");
    assert!(is_needed.into_values().all(|is_needed: bool| is_needed), "seed {seed}");
    run.sort_unstable();
    assert!(run.into_iter().eq(0..inputs.len()), "seed {seed}");
}
