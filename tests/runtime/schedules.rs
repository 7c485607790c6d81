//! Graphs of tasks, through the public interface.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cenju::{ErrorKind, Graph, Inputs, Machine, Method, Schedule, Scheduler};

fn graph_of(cost: f64, inputs: &[Vec<usize>]) -> Graph {
    let mut graph = Graph::new();
    for inputs in inputs {
        graph.add(cost, inputs.iter().copied());
    }
    graph
}

/// Each task reads some of those after it.
fn random_inputs(random: &mut fastrand::Rng, tasks: usize) -> Vec<Vec<usize>> {
    let mut later = |task: usize| {
        let count = random.usize(0..=3.min(tasks - 1 - task));
        (0..count).map(|_| random.usize(task + 1..tasks.min(task + 20))).collect()
    };
    (0..tasks).map(&mut later).collect()
}

/// It depends on the old value, and on the order of the inputs.
fn mix<'a>(run: usize, task: usize, old: u64, inputs: impl IntoIterator<Item = &'a u64>) -> u64 {
    let seed = old ^ (run * 1000 + task) as u64;
    inputs.into_iter().fold(seed, |sum, input| sum.wrapping_mul(6_364_136_223_846_793_005) ^ input)
}

fn assert_runs_as_in_order(schedule: &Schedule<u64>, machine: &Machine, inputs: &[Vec<usize>]) {
    const RUNS: usize = 20;
    let mut expected = vec![1; inputs.len()];
    for run in [0].into_iter().chain(0..RUNS) {
        for (task, inputs) in inputs.iter().enumerate().rev() {
            expected[task] = mix(run, task, expected[task], inputs.iter().map(|&k| &expected[k]));
        }
    }
    let task = |run, task, own: &mut u64, inputs: Inputs<'_, u64>| {
        *own = mix(run, task, *own, inputs.iter());
    };
    let mut values = vec![1; inputs.len()];
    schedule.run(machine, &mut values, |number, own, inputs| task(0, number, own, inputs)).unwrap();
    schedule.repeat(machine, RUNS, &mut values, task).unwrap();
    assert_eq!(values, expected, "{schedule:?}");
}

#[test]
fn every_scheduler_gives_the_sequential_values() {
    let mut random = fastrand::Rng::with_seed(1);
    for pes in [1, 2, 3, 7] {
        let machine = Machine::new(pes).unwrap();
        for (tasks, cost) in [(0, 1.0), (1, 1.0), (2, 0.0), (30, 1e4), (150, 20.0)] {
            let inputs = random_inputs(&mut random, tasks);
            for scheduler in [
                Scheduler::new(),
                Scheduler::new().pes(pes),
                Scheduler::new().pes(pes).runs(20),
                Scheduler::new().method(Method::PairBarriers),
            ] {
                let schedule = scheduler.schedule(&graph_of(cost, &inputs), &machine).unwrap();
                assert_runs_as_in_order(&schedule, &machine, &inputs);
            }
        }
    }
}

#[test]
fn a_large_grid_is_cut_along_a_plane() {
    const SIDE: usize = 36;
    let inputs: Vec<Vec<_>> = (0..SIDE.pow(3))
        .map(|point| {
            let steps = [1, SIDE, SIDE * SIDE].into_iter();
            steps.filter(|step| point / step % SIDE > 0).map(|step| point - step).collect()
        })
        .collect();
    let machine = Machine::new(2).unwrap();
    let schedule = Scheduler::new().pes(2).schedule(&graph_of(5.0, &inputs), &machine).unwrap();
    assert!(schedule.crossing_edges() <= 2 * SIDE * SIDE, "{schedule:?}");
    assert!(schedule.tasks(0).count().abs_diff(inputs.len() / 2) < inputs.len() / 20);

    let mut distances = vec![0; inputs.len()];
    let distance = |_, own: &mut usize, inputs: Inputs<'_, usize>| {
        *own = inputs.iter().min().map_or(0, |least| least + 1);
    };
    schedule.run(&machine, &mut distances, distance).unwrap();
    assert_eq!(distances.last(), Some(&(3 * (SIDE - 1))));
}

#[test]
#[cfg_attr(not(target_has_atomic = "64"), ignore = "cenju counts one core here")]
fn one_pe_is_used_where_more_would_be_slower() {
    let machine = Machine::new(2).unwrap();
    let chain: Vec<_> = (0..100_usize).map(|task| Vec::from_iter(task.checked_sub(1))).collect();
    let pes = |cost, inputs| graph_of(cost, inputs).schedule::<u64>(&machine).unwrap().pes();
    let apart = vec![Vec::new(); 10];
    assert_eq!([pes(1e6, &chain), pes(5.0, &apart)], [1, 1]);
    assert_eq!(pes(1e6, &apart), std::thread::available_parallelism().unwrap().get().min(2));
}

#[test]
fn values_may_own_memory() {
    let machine = Machine::new(3).unwrap();
    let graph = graph_of(1e3, &[vec![], vec![], vec![], vec![2, 0, 1, 0]]);
    let schedule = Scheduler::new().pes(3).value_size(8).schedule(&graph, &machine).unwrap();
    let mut words = vec![String::new(); 4];
    let spell = |run: usize, task: usize, word: &mut String, inputs: Inputs<'_, String>| {
        *word = format!("{task}{run}{}", String::from_iter(inputs.iter().map(String::as_str)));
    };
    schedule.repeat(&machine, 10, &mut words, spell).unwrap();
    assert_eq!(words[3], "3929091909");
}

#[test]
fn a_cycle_is_named() {
    let machine = Machine::new(2).unwrap();
    let error = |inputs| graph_of(1.0, inputs).schedule::<u8>(&machine).unwrap_err();
    let ring = [vec![2], vec![], vec![1, 3], vec![4], vec![2]];
    assert_eq!(
        (error(&ring).kind(), error(&ring).cycle()),
        (ErrorKind::Cycle, Some(&[2, 3, 4][..]))
    );
    assert!(
        error(&ring)
            .to_string()
            .ends_with("2 reads task 3, which reads task 4, which reads task 2")
    );
    let own = [vec![0]];
    assert_eq!(error(&own).to_string(), "the graph has a cycle: task 0 reads task 0");
    // Neither the search nor the message grows with its length.
    let long: Vec<_> = (0..200_000).map(|task| vec![(task + 1) % 200_000]).collect();
    assert_eq!(error(&long).cycle().map(<[_]>::len), Some(200_000));
    assert!(error(&long).to_string().len() < 500);
}

#[test]
fn a_faulty_graph_or_setting_is_refused() {
    let machine = Machine::new(2).unwrap();
    let refusal = |scheduler: Scheduler, cost, input| {
        let graph = graph_of(cost, &[vec![input], vec![]]);
        scheduler.schedule::<u8>(&graph, &machine).unwrap_err().to_string()
    };
    for cost in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(refusal(Scheduler::new(), cost, 1).starts_with(&format!("task 0 costs {cost:?}")));
    }
    for input in [2, (1 << 31) + 1, usize::MAX] {
        let expected = format!("task 0 reads task {input}, which is not in the graph");
        assert_eq!(refusal(Scheduler::new(), 1.0, input), expected);
    }
    for pes in [0, 3] {
        assert!(refusal(Scheduler::new().pes(pes), 1.0, 1).ends_with(&format!("PEs, not {pes}")));
    }
}

#[test]
fn a_faulty_call_runs_nothing() {
    let [small, large] = [2, 3].map(|pes| Machine::new(pes).unwrap());
    let graph = graph_of(1e3, &[vec![], vec![], vec![]]);
    let schedule = Scheduler::new().pes(3).schedule(&graph, &large).unwrap();
    let refusal = |machine, len| {
        let error = schedule.run(machine, &mut vec![0_u8; len], |_, _, _| unreachable!());
        error.unwrap_err().to_string()
    };
    assert_eq!(refusal(&large, 4), "the schedule has 3 tasks, but was given 4 values");
    assert_eq!(refusal(&small, 3), "the schedule is for 3 PEs, but the machine has 2");
}

#[test]
fn a_panic_in_any_task_is_returned_and_its_readers_do_not_run() {
    let machine = Machine::new(3).unwrap();
    let inputs = [vec![1, 2, 3], vec![4], vec![4], vec![4], vec![]];
    for pes in [1, 3] {
        let schedule =
            Scheduler::new().pes(pes).schedule(&graph_of(1e4, &inputs), &machine).unwrap();
        for culprit in 0..inputs.len() {
            let mut runs = [0; 5];
            let outcome = schedule.repeat(&machine, 9, &mut runs, |run, task, own, _| {
                assert!((run, task) != (4, culprit), "task {task} gave up");
                *own += 1;
            });
            let error = outcome.unwrap_err();
            assert_eq!((error.kind(), runs[0].max(4)), (ErrorKind::Panic, 4));
            assert!(error.to_string().contains(&format!("task {culprit} gave up")), "{error}");
            assert_runs_as_in_order(&schedule, &machine, &inputs);
        }
    }
}

#[test]
fn a_schedule_runs_inside_a_pe_a_task_and_many_threads() {
    let machine = Machine::new(2).unwrap();
    let inputs = random_inputs(&mut fastrand::Rng::with_seed(2), 20);
    for scheduler in [Scheduler::new(), Scheduler::new().pes(2)] {
        let schedule = scheduler.schedule(&graph_of(1e4, &inputs), &machine).unwrap();
        let calls = AtomicUsize::new(0);
        let call = || {
            assert_runs_as_in_order(&schedule, &machine, &inputs);
            calls.fetch_add(1, Relaxed);
        };
        machine.run(|_| call()).unwrap();
        schedule.run(&machine, &mut [0; 20], |_, _, _| call()).unwrap();
        std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(call))));
        assert_eq!(calls.into_inner(), 25);
    }
}

#[test]
fn a_schedule_that_needs_one_pe_runs_on_any_machine() {
    let chain = graph_of(1e4, &[vec![], vec![0], vec![1]]);
    let scheduler = Scheduler::new().method(Method::PairBarriers);
    let schedule = scheduler.schedule(&chain, &Machine::new(3).unwrap()).unwrap();
    let mut values = [0; 3];
    let count = |_, own: &mut u32, inputs: cenju::Inputs<'_, u32>| {
        *own = 1 + inputs.iter().sum::<u32>();
    };
    schedule.run(&Machine::new(1).unwrap(), &mut values, count).unwrap();
    assert_eq!(values, [1, 2, 3]);
}

#[test]
fn a_task_that_failed_to_be_added_leaves_no_inputs_behind() {
    let (mut graph, machine) = (graph_of(1.0, &[vec![]]), Machine::new(1).unwrap());
    let inputs = (0..2).inspect(|&input| assert_eq!(input, 0));
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| graph.add(1.0, inputs))).unwrap_err();
    graph.add(1.0, []);
    let mut counts = [9; 2];
    let schedule = graph.schedule(&machine).unwrap();
    schedule.run(&machine, &mut counts, |_, own, inputs| *own = inputs.len()).unwrap();
    assert_eq!(counts, [0, 0]);
}
