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

/// A caller that asks again at once must not get in ahead of those that are waiting.
#[test]
#[cfg(target_os = "linux")]
fn turns_go_in_order_of_arrival() {
    let (machine, order) = (&Machine::new(1).unwrap(), &std::sync::Mutex::new(Vec::new()));
    let take_turn = move |caller| machine.run(|_| order.lock().unwrap().push(caller)).unwrap();
    thread::scope(|scope| {
        let line_up = |caller| {
            let (sender, receiver) = std::sync::mpsc::channel();
            scope.spawn(move || {
                sender.send(std::fs::canonicalize("/proc/thread-self/stat").unwrap()).unwrap();
                take_turn(caller);
            });
            let stat = receiver.recv().unwrap();
            // A short sleep may be on some other lock, such as the allocator's.
            let is_asleep = |_| {
                thread::sleep(std::time::Duration::from_millis(5));
                std::fs::read_to_string(&stat).unwrap().contains(") S ")
            };
            while !(0..5).all(is_asleep) {}
        };
        machine.run(|_| (1..=4).for_each(line_up)).unwrap();
        take_turn(5);
    });
    assert_eq!(*order.lock().unwrap(), [1, 2, 3, 4, 5]);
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
