//! Programs that each end their MPI job in their own way. `launches` runs them.

use cenju::{ErrorKind, Machine, Transport};

use crate::{machine, pes};

fn rank(machine: &Machine) -> usize {
    machine.run(|pe| pe.id()).unwrap()[0]
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn a_panic_inside_a_run() {
    let outcome = machine().run(|pe| {
        assert!(pe.id() == 0, "out of range");
        pe.barrier();
    });
    outcome.unwrap();
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn a_panic_before_a_run() {
    let machine = machine();
    assert!(rank(&machine) == 0, "no input");
    machine.run(|pe| pe.recv(1, &mut [0])).unwrap();
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn a_panic_while_the_other_computes() {
    assert!(rank(&machine()) == 0, "no input");
    loop {
        std::thread::park();
    }
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn a_clean_exit_before_a_run() {
    if rank(&machine()) == 0 {
        machine().run(|pe| pe.send(1, &[0; 100_000])).unwrap();
    }
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn a_clean_exit_before_a_run_without_messages() {
    let machine = machine();
    if rank(&machine) < pes() - 1 {
        rank(&machine);
    }
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn an_exit_inside_a_run() {
    machine().run(|pe| if pe.id() == 1 { std::process::exit(7) } else { pe.barrier() }).unwrap();
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn the_program_finalises() {
    let universe = mpi::initialize_with_threading(mpi::Threading::Serialized).unwrap();
    let machine = machine();
    assert_eq!(machine.run(|pe| pe.all_gather(pe.id())).unwrap(), [[0, 1]]);
    drop(universe);
    assert_eq!(Machine::new(2).unwrap_err().kind(), ErrorKind::Setting);
    assert_eq!(machine.run(|pe| pe.barrier()).unwrap_err().kind(), ErrorKind::Setting);
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn a_machine_is_never_dropped() {
    static MACHINE: std::sync::LazyLock<Machine> =
        std::sync::LazyLock::new(|| Machine::builder().transport(Transport::Mpi).build().unwrap());
    for _ in 0..2 {
        let count = || MACHINE.run(|pe| pe.all_reduce(1, |a, b| a + b)).unwrap();
        assert_eq!(std::thread::spawn(count).join().unwrap(), [pes()]);
    }
}

/// Takes the place of `main` in a program that starts MPI itself.
fn owning_mpi(threading: mpi::Threading, main: impl FnOnce(usize)) {
    let (universe, _) = mpi::initialize_with_threading(threading).unwrap();
    main(mpi::traits::Communicator::rank(&universe.world()) as usize);
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn an_owner_panics_before_a_run() {
    owning_mpi(mpi::Threading::Multiple, |rank| {
        let machine = machine();
        assert!(rank == 0, "no input");
        machine.run(|pe| pe.barrier()).unwrap();
    });
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn an_owner_panics_before_its_first_machine() {
    owning_mpi(mpi::Threading::Single, |rank| {
        assert!(rank == 0, "no input");
        machine();
    });
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn an_owner_panics_while_the_other_computes() {
    owning_mpi(mpi::Threading::Serialized, |_| a_panic_while_the_other_computes());
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn an_owner_finalises_before_a_run() {
    owning_mpi(mpi::Threading::Funneled, |_| a_clean_exit_before_a_run());
}

#[test]
#[ignore = "it needs an MPI job of its own"]
fn an_owner_catches_its_panic() {
    owning_mpi(mpi::Threading::Single, |rank| {
        let outcome = std::panic::catch_unwind(|| assert!(rank == 0, "no input"));
        assert_eq!(outcome.is_ok(), rank == 0);
        assert_eq!(machine().run(|pe| pe.all_gather(rank)).unwrap(), [[0, 1]]);
    });
}
