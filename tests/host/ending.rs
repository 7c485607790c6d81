//! Calls from a thread or a process that is on its way out.

use std::panic::catch_unwind;
use std::process::Output;

use cenju::{ErrorKind, Machine};

use super::harness::{Case, PES, case, in_schedule, on_pes, on_thread, pes_in_use, succeeds};

pub const CASES: &[Case] = &[
    case!(first_call_from_a_thread_local, check: has_called::<1>),
    case!(thread_locals_before_and_after_a_call, check: has_called::<2>),
    case!(thread_local_of_a_pe_whose_thread_is_replaced, check: has_called::<1>),
    case!(first_call_at_exit, check: has_called::<1>),
    case!(later_call_at_exit, check: has_called::<1>),
    case!(profiled_call_at_exit, check: has_called::<1>, set_up: |command| {
        command.env("CENJU_PROFILE", "1");
    }),
    case!(calls_while_unwinding, check: has_called::<2>),
];

fn has_called<const TIMES: usize>(output: &Output) {
    succeeds(output);
    assert_eq!(output.stdout, b"called\n".repeat(TIMES));
}

/// Uses a region, a machine and a schedule, with failures too.
extern "C" fn call_everything() {
    assert!(catch_unwind(|| on_pes(|| panic!("on purpose"))).is_err());
    assert_eq!(pes_in_use(), PES);
    let machine = Machine::new(2).unwrap();
    let failed = machine.run(|pe| if pe.id() == 0 { pe.barrier() } else { panic!("on purpose") });
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Panic);
    assert_eq!(machine.run(|pe| pe.all_reduce(1, |a, b| a + b)).unwrap(), [2, 2]);
    assert_eq!(in_schedule(&machine, || 7), [7, 7]);
    println!("called");
}

struct OnDrop(extern "C" fn());

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

thread_local! {
    static EARLY: OnDrop = const { OnDrop(call_everything) };
    static LATE: OnDrop = const { OnDrop(call_everything) };
}

fn first_call_from_a_thread_local() {
    on_thread(1 << 20, || EARLY.with(|_| ()));
}

fn thread_locals_before_and_after_a_call() {
    on_thread(1 << 20, || {
        EARLY.with(|_| ());
        pes_in_use();
        drop(Machine::new(2));
        LATE.with(|_| ());
    });
}

fn thread_local_of_a_pe_whose_thread_is_replaced() {
    use std::sync::{Barrier, LazyLock};

    static MACHINE: LazyLock<Machine> = LazyLock::new(|| Machine::new(2).unwrap());
    static HAS_RUN: Barrier = Barrier::new(2);
    extern "C" fn run_again() {
        MACHINE.run(|pe| pe.barrier()).unwrap();
        println!("called");
        HAS_RUN.wait();
    }
    thread_local!(static OWN: OnDrop = const { OnDrop(run_again) });

    MACHINE.run(|pe| (pe.id() == 1).then(|| OWN.with(|_| ()))).unwrap();
    on_thread(256 << 20, || MACHINE.run(|pe| pe.barrier()).unwrap());
    HAS_RUN.wait();
}

fn first_call_at_exit() {
    // SAFETY: the handler is a safe function.
    assert_eq!(unsafe { libc::atexit(call_everything) }, 0);
}

fn later_call_at_exit() {
    first_call_at_exit();
    pes_in_use();
}

fn profiled_call_at_exit() {
    later_call_at_exit();
}

/// The first builds the machine, and the second finds whatever the first has left.
fn calls_while_unwinding() {
    for _ in 0..2 {
        let outcome = catch_unwind(|| {
            let _calls = OnDrop(call_everything);
            panic!("the first");
        });
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"the first"));
    }
}
