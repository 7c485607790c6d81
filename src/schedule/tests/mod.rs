//! Random graphs through every scheduler, and their programs through the checker.

mod checker;

use fastrand::Rng;

use super::Graph;
use super::plan::placement::Placement;
use super::plan::{Latencies, Plan};
use super::planners::search::Search;
use super::planners::{earliest, flags, grains, paper};
use super::run::program::{Instruction, Program};
use checker::check;

/// The inputs of up to `most` tasks. Some are repeated, and some have higher numbers than their
/// readers.
pub(super) fn random_inputs(random: &mut Rng, most: usize) -> Vec<Vec<usize>> {
    let mut numbers = Vec::from_iter(0..random.usize(0..=most));
    random.shuffle(&mut numbers);
    let (reach, fan_in) = (random.usize(1..=most), random.usize(1..=4));
    let mut inputs = vec![Vec::new(); numbers.len()];
    for (index, &task) in numbers.iter().enumerate().skip(1) {
        for _ in 0..random.usize(0..=fan_in) {
            inputs[task].push(numbers[random.usize(index.saturating_sub(reach)..index)]);
        }
    }
    inputs
}

struct Case {
    random: Rng,
    inputs: Vec<Vec<usize>>,
    graph: Graph,
    pes: usize,
    latencies: Latencies,
}

impl Case {
    fn new(seed: u64, most: usize) -> Self {
        const COSTS: [f64; 6] = [0.0, 5.0, 5.0, 90.0, 2e3, 1e15];
        let mut random = Rng::with_seed(seed);
        let (inputs, mut graph) = (random_inputs(&mut random, most), Graph::new());
        let costs = &COSTS[..random.usize(1..=COSTS.len())];
        for inputs in &inputs {
            graph.add(costs[random.usize(..costs.len())], inputs.iter().copied());
        }
        let latencies = Latencies { signal: 120.0, transfer: random.u8(..50).into() };
        Self { pes: random.usize(2..=7), random, inputs, graph, latencies }
    }

    /// Owners that no search would choose, so that most edges cross.
    fn scattered(&mut self) -> Plan {
        let (dag, random) = (self.graph.checked().unwrap(), &mut self.random);
        let owners = self.inputs.iter().map(|_| random.u32(..self.pes as u32)).collect();
        let placement = Placement::new(&dag, owners, self.pes, self.latencies);
        let mut preferred = dag.order().to_vec();
        random.shuffle(&mut preferred);
        let grain = [0.0, 100.0, 1e4][random.usize(..3)];
        flags::connect(&placement, &grains::gather(&placement, &preferred, grain))
    }

    fn program(&self, plan: &Plan) -> Program {
        Program::new(&self.graph.checked().unwrap(), plan)
    }
}

fn check_each(seeds: u64, most: usize, plan: impl Fn(&mut Case) -> Plan) {
    let mut crossing_edges = 0;
    for seed in 0..seeds {
        let mut case = Case::new(seed, most);
        let plan = plan(&mut case);
        let program = case.program(&plan);
        assert_eq!(check(&program.lanes, &case.inputs), Ok(()), "seed {seed}");
        assert!(program.synchronised_edges <= program.crossing_edges, "seed {seed}");
        crossing_edges += program.crossing_edges as u64;
    }
    assert!(crossing_edges > seeds);
}

#[test]
fn flags_order_any_placement() {
    check_each(3000, 40, Case::scattered);
}

#[test]
fn the_papers_barriers_order_every_edge() {
    check_each(2000, 40, |case| {
        paper::plan(&case.graph.checked().unwrap(), case.pes, case.latencies)
    });
}

#[test]
fn coarse_plans_order_every_edge() {
    check_each(1000, 30, |case| {
        let dag = case.graph.checked().unwrap();
        let owners = earliest::owners(&dag, case.pes, case.latencies);
        let placement = Placement::new(&dag, owners, case.pes, case.latencies);
        flags::connect(&placement, &grains::gather(&placement, &placement.most_urgent_first(), 0.0))
    });
}

#[test]
fn the_search_orders_every_edge() {
    check_each(40, 60, |case| {
        let (dag, runs) = (case.graph.checked().unwrap(), [1, 100][case.random.usize(..2)]);
        Search::new(&dag, case.latencies, runs).on(case.pes).plan
    });
}

/// It also shows that the checker can fail.
#[test]
fn no_flag_is_implied_by_those_before_it() {
    let mut removed = 0;
    for seed in 0..150 {
        let mut case = Case::new(seed, 25);
        let plan = case.scattered();
        let lanes = case.program(&plan).lanes;
        for (pe, lane) in lanes.iter().enumerate() {
            for (index, order) in lane.instructions.iter().enumerate() {
                if matches!(order, Instruction::Await { .. }) {
                    let mut fewer = lanes.clone();
                    fewer[pe].instructions.remove(index);
                    assert!(check(&fewer, &case.inputs).is_err(), "seed {seed}");
                    removed += 1;
                }
            }
        }
    }
    assert!(removed > 500);
}

#[test]
fn the_checker_sees_an_overwritten_input_and_a_deadlock() {
    let (inputs, mut graph) = ([vec![], vec![0]], Graph::new());
    inputs.iter().for_each(|inputs| _ = graph.add(1.0, inputs.iter().copied()));
    let dag = graph.checked().unwrap();
    let placement = Placement::new(&dag, vec![0, 1], 2, Latencies { signal: 1.0, transfer: 0.0 });
    let plan = flags::connect(&placement, &grains::gather(&placement, dag.order(), 0.0));
    let mut lanes = Program::new(&dag, &plan).lanes;
    assert_eq!(check(&lanes, &inputs), Ok(()));

    lanes[0].instructions[0] = Instruction::Await { pe: 1, signals: 1 };
    assert_eq!(check(&lanes, &inputs).unwrap_err(), "PE 0 deadlocks");
    lanes[0].instructions.remove(0);
    assert_eq!(check(&lanes, &inputs).unwrap_err(), "task 1 may read task 0 too late");
}
