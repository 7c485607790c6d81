use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cenju::Machine;

use crate::machines;

/// Each of `members` announces every round, and checks that the others have, but have gone no further.
fn keep_in_step(
    rounds: usize,
    own: usize,
    members: &[usize],
    progress: &[AtomicUsize],
    barrier: impl Fn(),
) {
    for round in 1..=rounds {
        progress[own].store(round, Relaxed);
        barrier();
        for &member in members {
            assert!((round..=round + 1).contains(&progress[member].load(Relaxed)));
        }
    }
}

fn counters(machine: &Machine) -> Vec<AtomicUsize> {
    (0..machine.pes()).map(|_| AtomicUsize::new(0)).collect()
}

/// The episode count of every team wraps at its second barrier.
#[test]
fn nobody_passes_early() {
    for machine in machines() {
        let all: Vec<_> = (0..machine.pes()).collect();
        for rounds in [1, 200, 3] {
            let progress = counters(&machine);
            machine
                .run(|pe| keep_in_step(rounds, pe.id(), &all, &progress, || pe.barrier()))
                .unwrap();
        }
    }
}

#[test]
fn groups_go_at_their_own_pace() {
    for machine in machines() {
        let progress = counters(&machine);
        let job = |pe: &cenju::Pe| {
            let members: Vec<_> = (pe.id() % 3..pe.count()).step_by(3).collect();
            let group = pe.group(members[members.len() / 2]);
            assert_eq!((group.members(), group.rank()), (&members[..], pe.id() / 3));
            keep_in_step(20 + pe.id() % 3 * 30, pe.id(), &members, &progress, || group.barrier());
        };
        machine.run(job).unwrap();
    }
}

#[test]
fn groups_can_overlap_and_be_remade() {
    let sums = Machine::new(6).unwrap().run(|pe| {
        let sums = (0..30).map(|_| {
            // PEs 3 to 5 name a master that is not among them.
            let (row, column) = (pe.group(pe.id() / 3), pe.group(pe.id() % 3));
            [row, column].map(|group| group.all_reduce(pe.id(), |a, b| a + b))
        });
        sums.last().unwrap()
    });
    assert_eq!(sums.unwrap(), [[3, 3], [3, 5], [3, 7], [12, 3], [12, 5], [12, 7]]);
}

/// The delays straddle the moment at which a waiting PE falls asleep.
#[test]
fn no_wake_up_is_lost_and_no_slow_pe_is_reported() {
    for pes in [2, 3] {
        let (machine, all) = (Machine::new(pes).unwrap(), Vec::from_iter(0..pes));
        let progress = counters(&machine);
        let job = |pe: &cenju::Pe| {
            keep_in_step(600, pe.id(), &all, &progress, || {
                std::thread::sleep(Duration::from_micros(fastrand::u64(0..900)));
                pe.barrier();
            });
        };
        machine.run(job).unwrap();
    }
}

/// `cargo bench` has the times. A time slice for each barrier would make this take minutes.
#[test]
fn barriers_go_on_when_cores_are_scarce() {
    let meet = |machine: Machine| {
        let (all, progress) = (Vec::from_iter(0..machine.pes()), counters(&machine));
        machine.run(|pe| keep_in_step(10_000, pe.id(), &all, &progress, || pe.barrier())).unwrap();
    };
    meet(Machine::new(16).unwrap());

    let one_for_each_core = || meet(Machine::builder().build().unwrap());
    std::thread::scope(|scope| {
        let machines = [scope.spawn(one_for_each_core), scope.spawn(one_for_each_core)];
        // This thread is the busy loop.
        while !machines.iter().all(|machine| machine.is_finished()) {}
    });
}

#[test]
#[cfg_attr(target_pointer_width = "32", ignore = "their stacks do not fit")]
fn a_thousand_pes() {
    let sums = Machine::new(1024).unwrap().run(|pe| {
        pe.barrier();
        pe.all_reduce(pe.id(), |a, b| a + b)
    });
    assert_eq!(sums.unwrap(), [1023 * 512; 1024]);
}
