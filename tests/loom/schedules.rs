//! One-way signals, as a schedule gives and awaits them.

use cenju::{ErrorKind, Graph, Machine, Method, Schedule, Scheduler};

use crate::{Plain, fail, model, pes};

fn schedule(machine: &Machine, method: Method, inputs: &[&[usize]]) -> Schedule<Plain> {
    let mut graph = Graph::new();
    for inputs in inputs {
        graph.add(1e4, inputs.iter().copied());
    }
    let scheduler = Scheduler::new().method(method).pes(machine.pes());
    let schedule = scheduler.schedule(&graph, machine).unwrap();
    assert!(schedule.crossing_edges() > 0);
    schedule
}

/// Each task notes its run, and must see the same in its inputs.
fn count(machine: &Machine, method: Method, inputs: &[&[usize]], runs: usize) {
    let mut values = Plain::several(inputs.len());
    let schedule = schedule(machine, method, inputs);
    let outcome = schedule.repeat(machine, runs, &mut values, |run, _, own, inputs| {
        assert!(inputs.iter().all(|input| input.get() == run + 1));
        own.set(own.get() + 1);
    });
    outcome.unwrap();
    assert!(values.iter().all(|value| value.get() == runs));
}

const JOIN: &[&[usize]] = &[&[], &[], &[0, 1]];

#[test]
fn a_value_is_read_after_it_is_written_and_before_the_next_run_writes_it() {
    model(pes(2), 1, |machine| count(machine, Method::Auto, JOIN, 2));
}

#[test]
fn signals_go_both_ways() {
    model(pes(2), 2, |machine| count(machine, Method::Auto, &[&[], &[], &[0, 1], &[0, 1]], 1));
}

#[test]
fn barriers_through_a_third_pe_order_an_edge() {
    model(pes(3), 1, |machine| {
        count(machine, Method::PairBarriers, &[&[], &[], &[], &[0, 1], &[0, 2, 3]], 1)
    });
}

#[test]
fn a_panic_releases_the_pe_that_awaits_the_task() {
    for culprit in 0..2 {
        model(pes(2), 2, move |machine| {
            let schedule = schedule(machine, Method::Auto, JOIN);
            let outcome = schedule.run(machine, &mut Plain::several(3), |task, _, _| {
                assert_ne!(task, 2);
                if task == culprit {
                    fail();
                }
            });
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Panic);
        });
    }
}
