use cenju::{ErrorKind, Machine, Pe, Transport};

use crate::{is_on_ranks, machine, next, pattern, pes, previous, run};

fn shift(pe: &Pe, seed: usize) {
    let mut received = vec![0; 5000];
    pe.send_async(next(pe), &pattern(seed + pe.id(), 5000));
    pe.barrier();
    pe.recv(previous(pe), &mut received);
    assert!(received == pattern(seed + previous(pe), 5000));
}

#[test]
fn pes_are_threads_or_processes() {
    let results = machine().run(|pe| (pe.id(), pe.all_gather(std::process::id()))).unwrap();
    let own = (0..pes()).filter(|&pe| results[0].1[pe] == std::process::id());
    assert!(results.iter().map(|(id, _)| *id).eq(own));
    assert_eq!(results.len(), if is_on_ranks() { 1 } else { pes() });
    #[cfg(feature = "mpi")]
    assert_eq!(mpi::environment::is_initialized(), is_on_ranks());
}

#[test]
fn the_number_of_ranks_fixes_the_number_of_pes() {
    let (ranks, wanted) = (pes(), pes() + 1);
    if !is_on_ranks() {
        return assert_eq!(Machine::new(wanted).unwrap().pes(), wanted);
    }
    assert_eq!(Machine::builder().build().unwrap().pes(), ranks);
    let error = Machine::new(wanted).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Setting);
    let numbers = format!("PEs is {wanted} and the number of ranks is {ranks}");
    assert!(error.to_string().ends_with(&numbers), "{error}");
}

#[cfg(not(feature = "mpi"))]
#[test]
fn mpi_needs_its_feature() {
    let error = Machine::builder().transport(Transport::Mpi).build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Setting);
    assert!(error.to_string().ends_with("the feature `mpi`"), "{error}");
}

#[test]
fn each_pe_may_have_threads_of_its_own() {
    run(|pe| {
        let (own, inner) = (pe.id(), Machine::builder().pes(3).transport(Transport::Threads));
        let sums = inner.build().unwrap().run(|inner| inner.all_reduce(own, |a, b| a + b));
        assert_eq!(sums.unwrap(), [3 * own; 3]);
    });
}

#[test]
fn a_run_across_ranks_cannot_start_inside_another() {
    let inner = machine();
    run(|_| {
        let refusal = inner.run(|pe| pe.barrier()).err().map(|error| error.kind());
        assert_eq!(refusal, is_on_ranks().then_some(ErrorKind::Misuse));
    });
}

#[test]
fn machines_take_turns() {
    let machines = [machine(), machine()];
    for round in 0..30 {
        machines[round % 3 % 2].run(|pe| shift(pe, round)).unwrap();
        run(|pe| shift(pe, 100 + round));
    }
}

#[test]
fn machines_run_at_once_on_other_threads() {
    std::thread::scope(|scope| {
        for seed in [100, 200] {
            let machine = machine();
            scope.spawn(move || {
                (0..20).for_each(|round| _ = machine.run(|pe| shift(pe, seed + round)).unwrap());
            });
        }
    });
}

#[test]
fn nothing_of_one_run_reaches_the_next() {
    let machine = machine();
    for round in 0..20 {
        let outcome = machine.run(|pe| {
            let signal = pe.signal();
            assert_eq!(signal.count(), 0);
            pe.barrier();
            if pe.id() == round % pe.count() {
                (0..200).for_each(|index| signal.add(index % pe.count(), 1));
            }
        });
        outcome.unwrap();
    }
}
