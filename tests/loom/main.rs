//! Models of the shipped synchronisation, through the public interface.
//!
//! `RUSTFLAGS="--cfg loom" cargo test --release --test loom`

#![cfg(loom)]

mod barriers;
mod callers;
mod irregular;
mod regions;
mod requests;
mod schedules;
mod transfers;
mod users;

use cenju::{Builder, Machine};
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

fn pes(count: usize) -> Builder {
    Machine::builder().pes(count)
}

/// Checks `body` on a machine of its own, in every schedule with so many preemptions.
fn model(machine: Builder, preemptions: usize, body: impl Fn(&Machine) + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(preemptions);
    checker.max_branches = 10_000;
    let body = std::sync::Arc::new(body);
    checker.check(move || {
        let (body, machine) = (body.clone(), machine.clone());
        // The stack of loom's first thread is too small for a panic.
        let caller = loom::thread::Builder::new().stack_size(1 << 16);
        caller.spawn(move || body(&machine.build().unwrap())).unwrap().join().unwrap();
    });
}

/// A panic that prints nothing.
fn fail() -> ! {
    std::panic::resume_unwind(Box::new(()))
}
