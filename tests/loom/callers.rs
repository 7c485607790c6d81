//! Several threads that want one machine.

use std::sync::Arc;

use cenju::__private::set_stack_in_model;
use cenju::{Graph, Machine, Scheduler};
use loom::thread;

use crate::Plain;

/// Runs each of `callers` on a thread of its own, and gives `check` the count that they leave.
fn contend(
    pes: usize,
    preemptions: usize,
    callers: &'static [fn(&Machine, &Plain)],
    check: fn(usize),
) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(preemptions);
    checker.max_branches = 10_000;
    checker.check(move || {
        let shared = Arc::new((Machine::new(pes).unwrap(), Plain::several(1)));
        let start = |caller: &'static fn(&Machine, &Plain)| {
            let (shared, builder) = (shared.clone(), thread::Builder::new().stack_size(1 << 16));
            builder.spawn(move || caller(&shared.0, &shared.1[0])).unwrap()
        };
        Vec::from_iter(callers.iter().map(start)).into_iter().for_each(|own| own.join().unwrap());
        check(shared.1[0].get());
    });
}

fn count(machine: &Machine, counter: &Plain) {
    machine.run(|pe| (pe.id() == 0).then(|| counter.set(counter.get() + 1))).unwrap();
}

fn count_twice(machine: &Machine, counter: &Plain) {
    (0..2).for_each(|_| count(machine, counter));
}

#[test]
fn three_callers_exclude_each_other_and_all_run() {
    contend(1, 3, &[count, count, count], |count| assert_eq!(count, 3));
}

#[test]
fn callers_come_back() {
    contend(1, 4, &[count_twice, count_twice], |count| assert_eq!(count, 4));
}

/// A schedule takes the machine only if it is free. loom checks the machine's own state for races.
#[test]
fn a_caller_that_does_not_wait() {
    fn follow_schedule(machine: &Machine, _: &Plain) {
        let mut graph = Graph::new();
        (0..2).for_each(|_| _ = graph.add(900.0, []));
        let schedule = Scheduler::new().pes(2).schedule(&graph, machine).unwrap();
        let mut values = [0; 2];
        schedule.repeat(machine, 1, &mut values, |_, _, value, _| *value += 1).unwrap();
        assert_eq!(values, [1, 1]);
    }
    contend(2, 2, &[count, follow_schedule], |count| assert_eq!(count, 1));
}

/// The old threads hand their PEs to the new ones without being joined.
#[test]
fn a_caller_with_a_larger_stack_gets_new_threads() {
    crate::model(crate::pes(2), 2, |machine| {
        let counter = Plain::several(1);
        let run = || {
            let threads = machine.run(|pe| {
                if pe.id() == 1 {
                    counter[0].set(counter[0].get() + 1);
                }
                pe.barrier();
                thread::current().id()
            });
            threads.unwrap()[1]
        };
        let before = run();
        set_stack_in_model(1 << 24);
        assert_ne!(run(), before);
        assert_eq!(counter[0].get(), 2);
    });
}
