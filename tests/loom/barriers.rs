use cenju::{BarrierKind, ErrorKind, Machine, Pe};

use crate::{Plain, fail, model, pes};

/// In each episode every PE writes a cell, and then reads its neighbour's.
fn pass_plain_data(machine: &Machine, episodes: usize) {
    let cells = [(); 2].map(|()| Plain::several(machine.pes()));
    let job = |pe: &Pe| {
        for episode in 1..=episodes {
            cells[episode % 2][pe.id()].set(episode);
            pe.barrier();
            assert_eq!(cells[episode % 2][(pe.id() + 1) % pe.count()].get(), episode);
        }
    };
    machine.run(job).unwrap();
}

#[test]
fn barriers_of_two() {
    for kind in [BarrierKind::MasterSlave, BarrierKind::Tree, BarrierKind::Dissemination] {
        model(pes(2).barrier(kind), 2, |machine| pass_plain_data(machine, 3));
    }
}

#[test]
fn barriers_of_three() {
    for kind in [BarrierKind::MasterSlave, BarrierKind::Tree, BarrierKind::Dissemination] {
        model(pes(3).barrier(kind), 1, |machine| pass_plain_data(machine, 1));
        model(pes(3).barrier(kind), 0, |machine| pass_plain_data(machine, 3));
    }
}

#[test]
fn a_run_orders_its_job_between_the_callers_own_work() {
    model(pes(2), 3, |machine| {
        let cells = Plain::several(2);
        for run in 0..2 {
            cells[1].set(run);
            machine.run(|pe| cells[pe.id()].set(cells[pe.id()].get() + 10)).unwrap();
            assert_eq!(cells[1].get(), run + 10);
        }
    });
}

#[test]
fn all_reduce() {
    model(pes(2), 2, |machine| {
        let sums = machine
            .run(|pe| [1, 10, 100].map(|scale| pe.all_reduce(scale * (pe.id() + 1), |a, b| a + b)));
        assert_eq!(sums.unwrap(), [[3, 30, 300]; 2]);
    });
}

#[test]
fn a_group() {
    model(pes(2), 2, |machine| {
        let sums = machine.run(|pe| pe.group(1).all_reduce(pe.id() + 1, |a, b| a + b));
        assert_eq!(sums.unwrap(), [3, 3]);
    });
}

#[test]
fn a_failure_during_a_wait() {
    for culprit in 0..2 {
        model(pes(2), 2, move |machine| {
            let job = |pe: &Pe| {
                if pe.id() == culprit { fail() } else { pe.barrier() }
            };
            assert_eq!(machine.run(job).unwrap_err().kind(), ErrorKind::Panic);
            pass_plain_data(machine, 1);
        });
    }
}

#[test]
fn a_deadlock_is_always_found() {
    for absent in 0..2 {
        model(pes(2), 2, move |machine| {
            let error = machine.run(|pe| (pe.id() != absent).then(|| pe.barrier())).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Deadlock);
            pass_plain_data(machine, 1);
        });
    }
}
