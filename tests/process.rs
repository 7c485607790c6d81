//! What a machine does to its process. There is one test, since each part watches every thread.

#![cfg(all(target_os = "linux", not(loom)))]

#[path = "support/program.rs"]
mod program;

use std::time::Duration;

use cenju::{ErrorKind, Machine};

#[test]
fn a_machine_leaves_no_trace() {
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let at_start = threads();

    for _ in 0..1000 {
        Machine::new(3).unwrap().run(|pe| pe.barrier()).unwrap();
    }
    assert_eq!(
        Machine::builder().pes(3).stack_size(1 << 60).build().unwrap_err().kind(),
        ErrorKind::Spawn
    );
    // qemu-user ignores a program's limits on its memory.
    if !program::is_emulated() {
        a_late_refusal_is_an_error();
    }
    // A joined thread lingers in the list for a moment.
    let all_gone = (0..500).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        threads() == at_start
    });
    assert!(all_gone);

    an_idle_machine_sleeps();
    pinning_stays_inside_the_mask();
}

/// Limits the address space so that only a few of the stacks fit.
fn a_late_refusal_is_an_error() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each call takes a pointer to a live `rlimit`.
    let error = unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut limit);
        libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: 16 << 30, ..limit });
        let error = Machine::builder().pes(64).stack_size(2 << 30).build().unwrap_err();
        libc::setrlimit(libc::RLIMIT_AS, &limit);
        error
    };
    assert_eq!(error.kind(), ErrorKind::Spawn);
    assert!(!error.to_string().contains("PE 1 of"), "{error}");
}

fn an_idle_machine_sleeps() {
    let machine = Machine::new(4).unwrap();
    let paths =
        machine.run(|_| std::fs::canonicalize("/proc/thread-self/schedstat").unwrap()).unwrap();
    let time_on_cpu =
        || paths[1..].iter().map(|path| std::fs::read_to_string(path).unwrap()).collect::<Vec<_>>();
    let settles = (0..50).any(|_| {
        let before = time_on_cpu();
        std::thread::sleep(Duration::from_millis(100));
        time_on_cpu() == before
    });
    assert!(settles);
}

fn pinning_stays_inside_the_mask() {
    let mask = || core_affinity::get_core_ids().unwrap();
    let whole = mask();
    let masks = Machine::builder().pes(3).pin(true).build().unwrap().run(|_| mask()).unwrap();
    assert_eq!(masks, [0, 1, 2].map(|pe| vec![whole[pe % whole.len()]]));
    assert_eq!(mask(), whole);

    let last = whole[whole.len() - 1];
    assert!(core_affinity::set_for_current(last));
    assert_eq!(Machine::builder().build().unwrap().pes(), 1);
    assert_eq!(
        Machine::builder().pes(2).pin(true).build().unwrap().run(|_| mask()).unwrap(),
        [[last]; 2]
    );
}
