//! The PEs have as much stack as their caller.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;

use cenju::Machine;

use super::harness::{
    Case, PES, case, in_schedule, on_pes, on_thread, pes_in_use, status_of_pes, thread_id,
};

pub const CASES: &[Case] = &[
    case!(ever_larger_callers_share_one_set_of_threads),
    case!(machines_and_schedules_follow_their_callers),
    case!(a_size_that_is_set_is_kept),
    case!(the_variable_is_a_least_size, set_up: |command| {
        command.env("CENJU_STACK", (32 * MIB).to_string());
    }),
    case!(a_large_limit, unless_emulated: NO_LIMITS, set_up: |command| {
        start_with_limit(command, 64 << 20);
    }),
    case!(no_limit, unless_emulated: NO_LIMITS, set_up: |command| {
        start_with_limit(command, libc::RLIM_INFINITY);
    }),
    case!(a_limit_that_the_program_raises, unless_emulated: NO_LIMITS),
    case!(the_caller_is_alone_if_such_stacks_cannot_be_had, unless_emulated: NO_LIMITS),
    #[cfg(target_env = "gnu")]
    case!(the_caller_is_alone_on_a_coroutines_stack),
];

const NO_LIMITS: Option<&str> = Some("qemu-user ignores a program's limits on its memory");

const MIB: usize = 1 << 20;

/// Goes at least `bytes` below the caller's frame.
pub fn use_stack(bytes: usize) -> u64 {
    #[inline(never)]
    fn descend(floor: usize) {
        let frame = MaybeUninit::<[u8; 16 << 10]>::uninit();
        if black_box(&raw const frame).addr() > floor {
            descend(floor);
        }
        black_box(&frame);
    }
    descend((&raw const bytes).addr() - bytes);
    0
}

/// Nearly all of a stack of so many MiB.
fn fill<const SIZE: usize>() -> u64 {
    use_stack(SIZE * MIB - (128 << 10))
}

fn set_limit(resource: i32, soft: libc::rlim_t) -> std::io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each call takes a pointer to a live `rlimit`.
    let status = unsafe {
        libc::getrlimit(resource as _, &mut limit);
        libc::setrlimit(resource as _, &libc::rlimit { rlim_cur: soft, ..limit })
    };
    if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

pub fn start_with_limit(command: &mut Command, limit: libc::rlim_t) {
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(move || set_limit(libc::RLIMIT_STACK as _, limit)) };
}

fn ever_larger_callers_share_one_set_of_threads() {
    assert_eq!(pes_in_use(), PES);
    assert_eq!(on_thread(20 * MIB, || on_pes(fill::<20>)).len(), PES);
    assert_eq!(on_thread(64 * MIB, || on_pes(fill::<64>)).len(), PES);
    for size in 65..100 {
        assert_eq!(on_thread(size * MIB, pes_in_use), PES);
    }
    let threads = on_pes(|| thread_id() as u64);
    assert_eq!(on_thread(MIB, || on_pes(|| thread_id() as u64))[1..], threads[1..]);
    status_of_pes(PES - 1, "Name");
}

fn machines_and_schedules_follow_their_callers() {
    let machine = Machine::new(12).unwrap();
    // The queues and barriers outlast the threads.
    let exchange = |pe: &cenju::Pe| {
        let mut got = [0_usize];
        pe.send_async((pe.id() + 1) % 12, &[pe.id()]);
        pe.recv((pe.id() + 11) % 12, &mut got);
        pe.all_reduce(got[0], |a, b| a + b)
    };
    assert_eq!(machine.run(exchange).unwrap(), [66; 12]);
    on_thread(20 * MIB, || machine.run(|_| fill::<20>()).unwrap());
    let [one, other] =
        on_thread(100 * MIB, || in_schedule(&machine, || fill::<100>() + thread_id() as u64));
    assert_ne!(one, other);
    assert_eq!(machine.run(exchange).unwrap(), [66; 12]);
    status_of_pes(11, "Name");
}

fn a_size_that_is_set_is_kept() {
    let machine = Machine::builder().pes(2).stack_size(MIB).build().unwrap();
    let second = || machine.run(|_| thread_id()).unwrap()[1];
    assert_eq!(second(), on_thread(64 * MIB, second));
}

fn the_variable_is_a_least_size() {
    let job = |pe: &cenju::Pe| (pe.id() == 1).then(fill::<32>);
    on_thread(MIB, || Machine::new(2).unwrap().run(job).unwrap());
    assert_eq!(on_thread(64 * MIB, || on_pes(fill::<64>)).len(), PES);
}

fn a_large_limit() {
    assert_eq!(on_pes(|| use_stack(63 * MIB)).len(), PES);
}

fn no_limit() {
    let pes = on_pes(|| use_stack(200 * MIB)).len();
    // With strict accounting no thread can have a stack as large as memory.
    let is_strict = std::fs::read_to_string("/proc/sys/vm/overcommit_memory").unwrap() == "2\n";
    assert!(pes == PES || is_strict);
    super::forks::in_child(|| assert_eq!(pes_in_use(), pes));
}

fn a_limit_that_the_program_raises() {
    assert_eq!(pes_in_use(), PES);
    set_limit(libc::RLIMIT_STACK as _, 64 << 20).unwrap();
    assert_eq!(on_pes(|| use_stack(63 * MIB)).len(), PES);
}

fn the_caller_is_alone_if_such_stacks_cannot_be_had() {
    assert_eq!(pes_in_use(), PES);
    // There is room for the caller's stack and one more, but not for two.
    set_limit(libc::RLIMIT_AS as _, 2900 << 20).unwrap();
    on_thread(1000 * MIB, || {
        assert_eq!(on_pes(|| use_stack(20 * MIB)).len(), 1);
        let threads = status_of_pes(PES - 1, "Pid");
        assert_eq!(pes_in_use(), 1);
        assert_eq!(status_of_pes(PES - 1, "Pid"), threads);
    });
    assert_eq!(pes_in_use(), PES);
}

#[cfg(target_env = "gnu")]
fn the_caller_is_alone_on_a_coroutines_stack() {
    extern "C" fn coroutine() {
        assert_eq!(on_pes(|| use_stack(20 * MIB)).len(), 1);
    }
    assert_eq!(pes_in_use(), PES);
    let mut stack = vec![0_u8; 32 * MIB];
    // SAFETY: the contexts and the stack stay in place until the coroutine has returned to `home`.
    unsafe {
        let [mut home, mut away]: [libc::ucontext_t; 2] = std::mem::zeroed();
        libc::getcontext(&mut away);
        (away.uc_stack.ss_sp, away.uc_stack.ss_size) = (stack.as_mut_ptr().cast(), stack.len());
        away.uc_link = &raw mut home;
        libc::makecontext(&mut away, coroutine, 0);
        assert_eq!(libc::swapcontext(away.uc_link, &away), 0);
    }
    assert_eq!(pes_in_use(), PES);
}
