//! Programs that use MPI themselves, beside distributed functions. `launches` runs them.

use std::panic::catch_unwind;

use cenju::{ErrorKind, Machine};
use mpi::Threading;
use mpi::traits::Communicator;

use crate::machine;

#[cenju::parallel(distributed, require)]
fn double(a: &mut [f64]) {
    for x in a.iter_mut() {
        *x *= 2.0;
    }
}

fn doubles() {
    let mut a = [1.0; 64];
    double(&mut a);
    assert_eq!(a, [2.0; 64]);
}

fn only_the_main_thread_may_call(threading: Threading) {
    let (_universe, level) = mpi::initialize_with_threading(threading).unwrap();
    assert_eq!(level, threading);
    let refusal = format!("at the thread level `{level:?}`, only the thread that initialised it");
    let is_refused = |machine: Option<&Machine>| {
        let attempt = || {
            let outcome = match machine {
                Some(machine) => machine.run(|pe| pe.barrier()).map(drop),
                None => Machine::new(2).map(drop),
            };
            let error = outcome.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Setting);
            let panic = catch_unwind(doubles).unwrap_err().downcast::<String>().unwrap();
            assert!(error.to_string().contains(&refusal) && panic.contains(&refusal), "{panic}");
        };
        std::thread::scope(|scope| scope.spawn(attempt).join().unwrap());
    };
    is_refused(None);
    doubles();
    let machine = machine();
    is_refused(Some(&machine));
    doubles();
    assert_eq!(machine.run(|pe| pe.all_gather(pe.id())).unwrap(), [[0, 1]]);
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn single() {
    only_the_main_thread_may_call(Threading::Single);
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn funneled() {
    only_the_main_thread_may_call(Threading::Funneled);
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn the_program_comes_second() {
    doubles();
    assert!(mpi::initialize().is_none());
    assert_eq!(mpi::topology::SimpleCommunicator::world().size(), 2);
    doubles();
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn a_destructor_calls_after_the_end() {
    struct Last;
    impl Drop for Last {
        fn drop(&mut self) {
            doubles();
        }
    }
    thread_local!(static LAST: Last = const { Last });
    let main = || {
        let _universe = mpi::initialize().unwrap();
        LAST.with(|_| doubles());
    };
    std::thread::spawn(main).join().unwrap();
}
