use fastrand::Rng;

use super::*;
use crate::schedule::tests::random_inputs;

type Times = RangeInclusive<u32>;

fn graph_of(inputs: impl IntoIterator<Item = impl AsRef<[usize]>>) -> Graph {
    let mut graph = Graph::new();
    for inputs in inputs {
        graph.add(0.0, inputs.as_ref().iter().copied());
    }
    graph
}

fn counts(edges: Edges) -> [usize; 4] {
    [edges.by_placement, edges.by_earlier_barrier, edges.by_timing, edges.by_new_barrier]
}

/// In `lanes`, `>k` sends the value of task `k`, `<k` receives it, and `|n` is barrier `n`.
#[track_caller]
fn check(
    simulator: Simulator,
    tasks: &[(Times, &[usize])],
    lanes: &[&str],
    (least, greatest): (u64, u64),
    edges: [usize; 4],
) {
    let times = Vec::from_iter(tasks.iter().map(|task| task.0.clone()));
    let simulation =
        simulator.simulate(&graph_of(tasks.iter().map(|task| task.1)), &times).unwrap();
    let word = |slot: &Slot| match slot.activity {
        Activity::Run(task) => format!("{task}"),
        Activity::Send(task) => format!(">{task}"),
        Activity::Receive(task) => format!("<{task}"),
        Activity::Barrier(number) => format!("|{number}"),
    };
    let lane = |slots: &Vec<Slot>| Vec::from_iter(slots.iter().map(word)).join(" ");
    assert_eq!(Vec::from_iter(simulation.timelines.iter().map(lane)), lanes);
    assert_eq!(simulation.length, Extremes { least, greatest });
    assert_eq!(counts(simulation.edges), edges);
}

#[test]
fn timing_settles_an_edge_to_the_cycle() {
    let join = |left| [(left, &[][..]), (9..=12, &[]), (1..=1, &[0, 1])];
    check(Simulator::new(2), &join(2..=8), &["0 >0", "1 <0 2"], (11, 14), [1, 0, 1, 0]);
    check(Simulator::new(2), &join(2..=9), &["0 >0 |0", "1 |0 <0 2"], (12, 15), [1, 0, 0, 1]);
}

#[test]
fn a_common_barrier_forgets_the_doubt_before_it() {
    let tasks =
        [(1..=100, &[][..]), (2..=3, &[0]), (2..=4, &[0]), (9..=12, &[1]), (1..=1, &[2, 3])];
    let lanes = ["0 >0 |0 1 3 <2 4", "|0 <0 2 >2"];
    check(Simulator::new(2).barrier(5).transfer(2), &tasks, &lanes, (22, 125), [3, 0, 1, 1]);
}

#[test]
fn a_value_crosses_once_to_each_pe() {
    let tasks = [(1..=5, &[][..]), (1..=6, &[]), (1..=1, &[0, 1, 0]), (1..=1, &[2, 0])];
    check(Simulator::new(3), &tasks, &["0 >0 |0", "1 |0 <0 2 3", ""], (6, 10), [2, 2, 0, 1]);
}

#[test]
fn an_empty_graph_takes_no_time() {
    let simulation = Simulator::new(4096).simulate(&Graph::new(), &[]).unwrap();
    assert_eq!(simulation.length, Extremes { least: 0, greatest: 0 });
    assert_eq!(simulation.speed_up(), Extremes { least: 1.0, greatest: 1.0 });
    assert_eq!(simulation.timelines.len(), 4096);
}

#[test]
fn bad_arguments_are_errors() {
    let error = |pes, inputs: &[usize], times: &[Times]| {
        let error = Simulator::new(pes).simulate(&graph_of([inputs]), times).unwrap_err();
        format!("{:?}: {error}", error.kind())
    };
    assert_eq!(error(4097, &[], &[1..=1]), "Setting: a machine has from 1 to 4096 PEs, not 4097");
    assert_eq!(
        error(2, &[], &[Times::new(3, 2)]),
        "Misuse: task 0 takes 3..=2 cycles, which is an empty range"
    );
    assert!(error(2, &[], &[1..=1, 1..=1]).ends_with("for each task: 1, not 2"));
    assert!(error(2, &[7], &[1..=1]).starts_with("Misuse: task 0 reads task 7"));
    assert!(error(2, &[0], &[1..=1]).starts_with("Cycle: "));
}

#[test]
fn every_edge_of_a_random_graph_holds_whatever_the_times() {
    let mut totals = [0; 4];
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        let inputs = random_inputs(random, 30);
        let widest = [0, 1, 3, 20][random.usize(..4)];
        let times = Vec::from_iter(inputs.iter().map(|_| match random.u32(..40) {
            0 => 0..=u32::MAX,
            draw => draw % 8..=draw % 8 + random.u32(..=widest) * random.u32(..2),
        }));
        let simulator =
            Simulator::new(random.usize(1..=6)).barrier(random.u32(..4)).transfer(random.u32(..3));
        let simulation = simulator.simulate(&graph_of(&inputs), &times).unwrap();
        let edges = counts(simulation.edges);
        assert_eq!(edges.iter().sum::<usize>(), inputs.iter().map(Vec::len).sum(), "seed {seed}");
        totals = std::array::from_fn(|rule| totals[rule] + edges[rule]);
        Replay { seed, simulator, simulation, inputs, times }.check(random);
    }
    assert!(totals.iter().all(|&total| total > 5000), "a rule is hardly used: {totals:?}");
}

/// Runs the timelines as the hardware would, trusting only the order of their activities.
struct Replay {
    seed: u64,
    simulator: Simulator,
    simulation: Simulation,
    inputs: Vec<Vec<usize>>,
    times: Vec<Times>,
}

impl Replay {
    fn check(&self, random: &mut Rng) {
        let Self { seed, simulation, .. } = self;
        self.check_values();
        let [least, greatest] =
            [false, true].map(|is_slow| self.run(|_, time| pick(time, is_slow)));
        for (pe, slots) in simulation.timelines.iter().enumerate() {
            let mut start = Extremes::default();
            for (index, slot) in slots.iter().enumerate() {
                let end = Extremes { least: least[pe][index], greatest: greatest[pe][index] };
                assert_eq!((slot.start, slot.end), (start, end), "seed {seed}");
                start = end;
            }
        }
        let length = |ends: Vec<Vec<u64>>| ends.concat().into_iter().max().unwrap_or(0);
        let extremes = Extremes { least: length(least), greatest: length(greatest) };
        assert_eq!(simulation.length, extremes, "seed {seed}");
        for chosen in 0..self.simulator.pes {
            self.run(|pe, time| pick(time, pe == chosen));
            self.run(|pe, time| pick(time, pe != chosen));
            self.run(|_, time| pick(time, random.bool()));
            let length = length(self.run(|_, time| random.u32(time.clone())));
            assert!((extremes.least..=extremes.greatest).contains(&length), "seed {seed}");
        }
    }

    /// Each task runs once, on a PE that has its inputs. Each barrier has two PEs.
    fn check_values(&self) {
        let Self { seed, simulation, inputs, .. } = self;
        let (mut runs, mut sides) = (vec![0; inputs.len()], vec![0; simulation.barriers()]);
        for slots in &simulation.timelines {
            let mut has = vec![false; inputs.len()];
            for slot in slots {
                match slot.activity {
                    Activity::Run(task) => {
                        assert!(inputs[task].iter().all(|&input| has[input]), "seed {seed}");
                        has[task] = true;
                        runs[task] += 1;
                    }
                    Activity::Send(task) => assert!(has[task], "seed {seed}"),
                    Activity::Receive(task) => has[task] = true,
                    Activity::Barrier(number) => sides[number] += 1,
                }
            }
        }
        assert!(runs.iter().all(|&runs| runs == 1), "seed {seed}");
        assert!(sides.iter().all(|&sides| sides == 2), "seed {seed}");
    }

    /// Checks that no value is received before it is sent. Returns when each slot ends.
    fn run(&self, mut draw: impl FnMut(usize, &Times) -> u32) -> Vec<Vec<u64>> {
        let Self { seed, simulator, simulation, times, .. } = self;
        let lanes = &simulation.timelines;
        let mut ends = vec![Vec::new(); lanes.len()];
        let (mut sent, mut wanted) = (vec![u64::MAX; times.len()], vec![u64::MAX; times.len()]);
        let mut first_arrivals = vec![None; simulation.barriers()];
        let mut running = Vec::from_iter(0..lanes.len());
        while let Some(pe) = running.pop() {
            let Some(slot) = lanes[pe].get(ends[pe].len()) else { continue };
            let now = ends[pe].last().copied().unwrap_or(0);
            let end = match slot.activity {
                Activity::Run(task) => now + u64::from(draw(pe, &times[task])),
                Activity::Send(task) => {
                    sent[task] = now + u64::from(simulator.transfer);
                    sent[task]
                }
                Activity::Receive(task) => {
                    wanted[task] = wanted[task].min(now);
                    now + u64::from(simulator.transfer)
                }
                Activity::Barrier(number) => {
                    let Some((other, then)) = first_arrivals[number].replace((pe, now)) else {
                        continue;
                    };
                    let release = now.max(then) + u64::from(simulator.barrier);
                    ends[other].push(release);
                    running.push(other);
                    release
                }
            };
            ends[pe].push(end);
            running.push(pe);
        }
        assert!(ends.iter().map(Vec::len).eq(lanes.iter().map(Vec::len)), "seed {seed} deadlocks");
        assert!(sent.iter().zip(&wanted).all(|(sent, wanted)| sent <= wanted), "seed {seed} races");
        ends
    }
}

fn pick(time: &Times, is_slow: bool) -> u32 {
    if is_slow { *time.end() } else { *time.start() }
}
