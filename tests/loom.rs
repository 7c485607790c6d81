//! Models of the shipped synchronisation, through the public interface.
//!
//! `RUSTFLAGS="--cfg loom" cargo test --release --test loom`

#![cfg(loom)]

use cenju::{BarrierKind, ErrorKind, Machine, Pe};
use loom::cell::UnsafeCell;

/// Memory with no synchronisation of its own. loom fails the model if two uses of it race.
struct Plain(UnsafeCell<usize>);

// SAFETY: loom checks every access, and runs one thread at a time.
unsafe impl Sync for Plain {}

impl Plain {
    fn several(count: usize) -> Vec<Self> {
        (0..count).map(|_| Self(UnsafeCell::new(0))).collect()
    }

    fn get(&self) -> usize {
        // SAFETY: see `Sync`.
        self.0.with(|value| unsafe { *value })
    }

    fn set(&self, new: usize) {
        // SAFETY: see `Sync`.
        self.0.with_mut(|value| unsafe { *value = new });
    }
}

/// Checks `body` on a machine of its own in every schedule with so many preemptions.
fn model(
    pes: usize,
    kind: BarrierKind,
    preemptions: usize,
    body: impl Fn(&Machine) + Send + Sync + 'static,
) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(preemptions);
    checker.max_branches = 10_000;
    let body = std::sync::Arc::new(body);
    checker.check(move || {
        let body = body.clone();
        // The stack of loom's first thread is too small for a panic.
        let caller = loom::thread::Builder::new().stack_size(1 << 16).spawn(move || {
            body(&Machine::builder().pes(pes).barrier(kind).stack_size(1 << 16).build().unwrap());
        });
        caller.unwrap().join().unwrap();
    });
}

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
    for kind in [BarrierKind::MasterSlave, BarrierKind::Dissemination] {
        model(2, kind, 2, |machine| pass_plain_data(machine, 3));
    }
}

#[test]
fn barriers_of_three() {
    for kind in [BarrierKind::MasterSlave, BarrierKind::Tree, BarrierKind::Dissemination] {
        model(3, kind, 1, |machine| pass_plain_data(machine, 1));
    }
}

#[test]
fn a_run_orders_its_job_between_the_callers_own_work() {
    model(2, BarrierKind::Auto, 3, |machine| {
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
    model(2, BarrierKind::Auto, 2, |machine| {
        let sums = machine
            .run(|pe| [1, 10, 100].map(|scale| pe.all_reduce(scale * (pe.id() + 1), |a, b| a + b)));
        assert_eq!(sums.unwrap(), [[3, 30, 300]; 2]);
    });
}

#[test]
fn a_group() {
    model(2, BarrierKind::Auto, 2, |machine| {
        let sums = machine.run(|pe| pe.group(1).all_reduce(pe.id() + 1, |a, b| a + b));
        assert_eq!(sums.unwrap(), [3, 3]);
    });
}

#[test]
fn a_failure_during_a_wait() {
    for culprit in 0..2 {
        model(2, BarrierKind::Auto, 2, move |machine| {
            let job = |pe: &Pe| {
                if pe.id() == culprit {
                    std::panic::resume_unwind(Box::new(()))
                } else {
                    pe.barrier()
                }
            };
            assert_eq!(machine.run(job).unwrap_err().kind(), ErrorKind::Panic);
            pass_plain_data(machine, 1);
        });
    }
}

#[test]
fn a_deadlock_is_always_found() {
    for absent in 0..2 {
        model(2, BarrierKind::Auto, 2, move |machine| {
            let error = machine.run(|pe| (pe.id() != absent).then(|| pe.barrier())).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Deadlock);
            pass_plain_data(machine, 1);
        });
    }
}
