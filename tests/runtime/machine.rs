use std::thread;

use cenju::{ErrorKind, Machine};

#[test]
fn the_caller_is_pe_0_and_the_others_persist() {
    let machine = Machine::new(20).unwrap();
    let threads = || machine.run(|pe| (pe.id(), pe.count(), thread::current().id())).unwrap();
    let first = threads();
    assert_eq!(first[0].2, thread::current().id());
    assert!(first.iter().enumerate().all(|(index, &(id, count, _))| (id, count) == (index, 20)));
    assert_eq!(threads(), first);
}

#[test]
fn callers_take_turns() {
    let machine = &Machine::new(3).unwrap();
    thread::scope(|scope| {
        for caller in 0..4 {
            scope.spawn(move || {
                for _ in 0..100 {
                    assert_eq!(
                        machine.run(|pe| pe.all_reduce(caller, |a, b| a + b)).unwrap(),
                        [3 * caller; 3]
                    );
                }
            });
        }
    });
}

#[test]
fn sizes_out_of_range() {
    for pes in [0, Machine::MAX_PES + 1, usize::MAX] {
        let error = Machine::new(pes).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Setting);
        assert_eq!(error.to_string(), format!("a machine has from 1 to 4096 PEs, not {pes}"));
    }
}

#[test]
fn a_large_local_array() {
    #[inline(never)]
    fn sum_of_ones() -> usize {
        let mut bytes = [1_u8; 4 << 20];
        std::hint::black_box(&mut bytes).iter().map(|&byte| usize::from(byte)).sum()
    }
    // PE 0 has the test's own small stack.
    let sums = Machine::new(2).unwrap().run(|pe| (pe.id() > 0).then(sum_of_ones)).unwrap();
    assert_eq!(sums, [None, Some(4 << 20)]);
}
