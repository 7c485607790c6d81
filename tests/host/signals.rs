//! Which signals the PEs' threads take.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::ptr::null_mut;

use cenju::Machine;

use super::harness::{Case, PES, case, on_pes, own_status, pes_in_use, status_of_pes, stderr};

pub const CASES: &[Case] = &[
    case!(a_signal_that_is_blocked_later_stays_pending),
    case!(
        only_synchronous_signals_are_open,
        unless_emulated: Some("qemu-user renumbers real-time signals, and `/proc` has the host's mask")
    ),
    case!(a_profiler_can_sample_the_pes),
    case!(a_stack_overflow_is_reported, check: |output| {
        assert_eq!(output.status.signal(), Some(libc::SIGABRT));
        let text = stderr(output);
        assert!(text.contains("'PE 1'") && text.contains("has overflowed its stack"), "{text}");
    }),
];

fn block(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: all zeros is the empty set, and each call gets a pointer to a live one.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, null_mut());
        set
    }
}

/// The C library keeps those between the standard signals and `SIGRTMIN` to itself.
fn open_signals(mask: &str) -> Vec<c_int> {
    let mask = u64::from_str_radix(mask, 16).unwrap();
    let all = (1..32).chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
    let can_be_blocked = |signal: &c_int| ![libc::SIGKILL, libc::SIGSTOP].contains(signal);
    all.filter(can_be_blocked).filter(|signal| mask >> (signal - 1) & 1 == 0).collect()
}

fn a_signal_that_is_blocked_later_stays_pending() {
    assert_eq!(pes_in_use(), PES);
    let _machine = Machine::new(2).unwrap();
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGUSR1, libc::SIGPROF, libc::SIGRTMIN()] {
        let (set, mut taken) = (block([signal]), 0);
        // SAFETY: the pointers are to live variables.
        unsafe {
            libc::kill(libc::getpid(), signal);
            pes_in_use();
            libc::sigwait(&set, &mut taken);
        }
        assert_eq!(taken, signal);
    }
}

fn only_synchronous_signals_are_open() {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGSEGV, SIGSYS, SIGTRAP, SIGXFSZ};

    let before = own_status("SigBlk");
    pes_in_use();
    assert_eq!(own_status("SigBlk"), before);
    let mut synchronous = [SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGSEGV, SIGSYS, SIGTRAP, SIGXFSZ];
    synchronous.sort();
    for mask in status_of_pes(PES - 1, "SigBlk") {
        assert_eq!(open_signals(&mask), synchronous);
    }
}

fn a_profiler_can_sample_the_pes() {
    extern "C" fn sample(_: c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGPROF, sample as extern "C" fn(c_int) as libc::sighandler_t) };
    let is_open = || open_signals(&own_status("SigBlk")).contains(&libc::SIGPROF).into();
    assert_eq!(on_pes(is_open), [1; PES]);
}

fn a_stack_overflow_is_reported() {
    // As a program does that leaves all signals to one thread.
    block(1..32);
    let machine = Machine::builder().pes(2).stack_size(1 << 20).build().unwrap();
    machine.run(|pe| super::stacks::use_stack(pe.id() * (4 << 20))).unwrap();
}
