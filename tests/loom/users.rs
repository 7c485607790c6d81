//! What a user's own model can show.

use cenju::Machine;

include!("manual.in");

/// The manual's model, with a choice of synchronisation.
fn check(synchronise: fn(&cenju::Pe)) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(2);
    checker.max_branches = 10_000;
    checker.check(move || {
        let machine = Machine::new(2).unwrap();
        let seen = machine.run(|pe| {
            let inbox = pe.alloc::<u64>(1);
            inbox.put(1 - pe.id(), 0, &[7]);
            synchronise(pe);
            let mut value = [0];
            inbox.read(0, &mut value);
            value
        });
        drop(machine);
        assert_eq!(seen.unwrap(), [[7], [7]]);
    });
}

#[test]
fn the_manuals_model_passes() {
    assert!(include_str!("../../docs/runtime.md").contains(include_str!("manual.in")));
    puts_arrive();
}

#[test]
fn a_correct_program_passes() {
    check(|pe| pe.barrier());
}

#[test]
#[should_panic = "left == right"]
fn a_missing_barrier_is_found() {
    check(|_| ());
}
