//! What the primitives allocate. There is one test, since each part watches every thread.

#![cfg(not(loom))]

#[path = "support/program.rs"]
mod program;

use std::alloc::System;

use cenju::{Machine, Pe};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
#[cfg_attr(target_pointer_width = "32", ignore = "its sizes are for 64-bit words")]
fn memory_follows_use() {
    small_calls_and_messages_allocate_nothing();
    runs_leave_nothing_behind();
    #[cfg(target_os = "linux")]
    a_thousand_pes_make_only_the_queues_that_they_use();
}

fn small_calls_and_messages_allocate_nothing() {
    let job = |pe: &Pe| {
        let (sum, other) = (pe.object(0), 1 - pe.id());
        let exchange = |four: [u64; 4]| {
            sum.call(other, move |sum| four.map(|term| term + *sum));
            pe.send_async(other, &four[..3]);
            pe.recv(other, &mut [0_u64; 3]);
            pe.all_reduce(four, |first, _| first);
        };
        // The first makes the queues, and a nap has each PE sleep once, which allocates in the lock.
        for sleeper in 0..2 {
            std::thread::sleep(std::time::Duration::from_millis(if pe.id() == sleeper {
                50
            } else {
                0
            }));
            exchange([0; 4]);
        }
        let region = Region::new(HEAP);
        (0..1000).for_each(|round| exchange([round; 4]));
        let allocations = region.change().allocations;
        pe.barrier();
        allocations
    };
    assert_eq!(Machine::new(2).unwrap().run(job).unwrap(), [0, 0]);
}

fn runs_leave_nothing_behind() {
    let machine = Machine::new(2).unwrap();
    let region = Region::new(HEAP);
    for fails in [true, false] {
        let outcome = machine.run(|pe| {
            let (other, mut large) = (1 - pe.id(), vec![0_u8; 1 << 20]);
            let _block = pe.alloc::<u8>(large.len());
            pe.object(large.clone());
            pe.broadcast_slice(0, &mut large);
            let words = || vec![0_u64; 1 << 16];
            pe.all_gather(words());
            pe.gather(1, words());
            pe.broadcast(0, words());
            pe.scan(words(), |a, _| a);
            (0..50_000).for_each(|_| pe.send_async(other, &[0_u8; 100]));
            pe.barrier();
            (0..50_000).filter(|_| !fails).for_each(|_| pe.recv(other, &mut [0_u8; 100]));
        });
        assert_eq!(outcome.is_err(), fails);
        let change = region.change();
        assert!(change.bytes_allocated < change.bytes_deallocated + (100 << 10), "{change:?}");
    }
}

#[cfg(target_os = "linux")]
fn a_thousand_pes_make_only_the_queues_that_they_use() {
    let resident_kib = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<usize>().unwrap()
    };
    let before = resident_kib();
    let machine = Machine::new(1024).unwrap();
    let job = |pe: &Pe| {
        let neighbours = [(pe.id() + 1) % 1024, (pe.id() + 1023) % 1024];
        neighbours.into_iter().for_each(|to| pe.send_async(to, &[pe.id()]));
        pe.barrier();
        for from in neighbours {
            let mut sender = [0];
            pe.recv(from, &mut sender);
            assert_eq!(sender, [from]);
        }
    };
    machine.run(job).unwrap();
    let added = resident_kib().saturating_sub(before);
    println!("a ring of 1,024 PEs added {} MiB", added >> 10);
    // Under qemu-user the count includes what the emulator keeps for each thread.
    assert!(added < 200 << 10 || program::is_emulated());
}
