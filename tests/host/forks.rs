//! Children of `fork`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Barrier;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use cenju::{ErrorKind, Machine};

use super::harness::{
    Case, DEADLINE, PES, case, default_settings, in_schedule, on_pes, on_thread, pes_in_use,
    stderr, succeeds, thread_id,
};

pub const CASES: &[Case] = &[
    case!(children_and_grandchildren_get_pes, unless_emulated: NO_THREADS),
    case!(fork_while_another_thread_is_in_a_region, unless_emulated: NO_THREADS),
    case!(fork_among_busy_threads, unless_emulated: NO_THREADS, set_up: |command| {
        default_settings(command);
        command.env("CENJU_PROFILE", "1");
    }),
    case!(fork_during_the_first_call, unless_emulated: NO_THREADS),
    case!(fork_while_pes_begin_and_end, unless_emulated: NO_THREADS),
    case!(a_child_whose_threads_cannot_begin_goes_on_alone, unless_emulated: NO_THREADS),
    case!(an_inherited_machine_refuses_and_can_be_dropped, unless_emulated: NO_THREADS),
    case!(a_child_cannot_go_on_with_a_job, check: |output| {
        succeeds(output);
        assert_eq!(stderr(output).matches("a child of `fork` cannot go on as PE").count(), 4);
    }),
    case!(
        a_childs_profile_has_its_own_calls,
        unless_emulated: NO_THREADS,
        set_up: |command| _ = command.env("CENJU_PROFILE", "1"),
        check: |output| {
            succeeds(output);
            let text = stderr(output);
            let rows = text.lines().filter(|line| line.starts_with("survey:"));
            let calls = rows.map(|row| row.split_whitespace().nth(1).unwrap());
            assert_eq!(Vec::from_iter(calls), ["2", "5"]);
            assert_eq!(text.matches("cenju: profile").count(), 2);
        }
    ),
];

const NO_THREADS: Option<&str> =
    Some("qemu-user 7.2 aborts when the child of a program with threads starts one");

/// Returns `None` in the child, and in the parent how the child ended.
fn fork() -> Option<ExitStatus> {
    let mut status = 0;
    // SAFETY: the child uses the allocator and threads, which the C library keeps usable. `waitpid`
    // writes only to `status`.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(DEADLINE / 4);
            return None;
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    Some(ExitStatus::from_raw(status))
}

pub fn in_child(body: impl FnOnce()) {
    let Some(status) = fork() else {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
        std::process::exit(outcome.is_err().into());
    };
    assert!(status.success(), "{status}");
}

/// Runs `body` while so many threads repeat `task`.
fn beside(threads: usize, task: fn(), body: impl FnOnce()) {
    let (is_over, have_begun) = (AtomicBool::new(false), Barrier::new(threads + 1));
    let outcome = thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                have_begun.wait();
                while !is_over.load(Relaxed) {
                    task();
                }
            });
        }
        have_begun.wait();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
        is_over.store(true, Relaxed);
        outcome
    });
    assert!(outcome.is_ok());
}

fn children_and_grandchildren_get_pes() {
    fn descend(generations: usize) {
        assert_eq!(pes_in_use(), PES);
        if generations > 0 {
            in_child(|| descend(generations - 1));
            assert_eq!(pes_in_use(), PES);
        }
    }
    descend(3);
    on_thread(1 << 20, || in_child(|| descend(1)));
}

fn fork_while_another_thread_is_in_a_region() {
    static IS_INSIDE: AtomicBool = AtomicBool::new(false);
    static MAY_LEAVE: AtomicBool = AtomicBool::new(false);
    let occupant = thread::spawn(|| {
        on_pes(|| {
            IS_INSIDE.store(true, Relaxed);
            while !MAY_LEAVE.load(Relaxed) {
                thread::yield_now();
            }
            0
        })
    });
    while !IS_INSIDE.load(Relaxed) {
        thread::yield_now();
    }
    in_child(|| assert_eq!(pes_in_use(), PES));
    MAY_LEAVE.store(true, Relaxed);
    assert_eq!(occupant.join().unwrap().len(), PES);
}

/// With a profile, every call takes each of the runtime's global locks.
fn fork_among_busy_threads() {
    let call = || _ = pes_in_use();
    beside(2, call, || (0..200).for_each(|_| in_child(call)));
}

/// A bad setting is reported while the settings are being read, so a full pipe holds the reader there.
fn fork_during_the_first_call() {
    use std::io::{Read, Write};
    use std::os::fd::AsRawFd;

    let (mut reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: there is no other thread yet, and the descriptors are open.
    let (capacity, stderr) = unsafe {
        std::env::set_var("CENJU_CACHE", "much");
        let stderr = libc::dup(2);
        libc::dup2(writer.as_raw_fd(), 2);
        (libc::fcntl(2, libc::F_GETPIPE_SZ), stderr)
    };
    let mut filling = vec![0; capacity as usize];
    writer.write_all(&filling).unwrap();
    let pause = || thread::sleep(std::time::Duration::from_millis(200));
    thread::scope(|scope| {
        scope.spawn(pes_in_use);
        pause();
        scope.spawn(|| {
            pause();
            // SAFETY: both descriptors are open.
            unsafe { libc::dup2(stderr, 2) };
            reader.read_exact(&mut filling).unwrap();
        });
        in_child(|| assert_eq!(pes_in_use(), PES));
    });
}

fn fork_while_pes_begin_and_end() {
    let forks = || (0..300).for_each(|_| in_child(|| assert_eq!(pes_in_use(), PES)));
    beside(2, || drop(Machine::new(6)), forks);
}

/// Stands for the lock that each new thread takes, and that one of the parent's may have held.
struct Stalling(AtomicBool);

#[global_allocator]
static HEAP: Stalling = Stalling(AtomicBool::new(false));

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Stalling {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        while self.0.load(Relaxed) && thread_id().cast_unsigned() != std::process::id() {
            thread::sleep(std::time::Duration::from_millis(10));
        }
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

fn a_child_whose_threads_cannot_begin_goes_on_alone() {
    assert_eq!(pes_in_use(), PES);
    in_child(|| {
        HEAP.0.store(true, Relaxed);
        assert_eq!([pes_in_use(), pes_in_use()], [1, 1]);
        assert_eq!(Machine::new(2).unwrap_err().kind(), ErrorKind::Spawn);
        HEAP.0.store(false, Relaxed);
        // If they begin after all, they end.
        while std::fs::read_dir("/proc/self/task").unwrap().count() > 1 {
            thread::yield_now();
        }
    });
}

fn an_inherited_machine_refuses_and_can_be_dropped() {
    let mut machine = Some(Machine::new(2).unwrap());
    in_child(|| {
        let inherited = machine.take().unwrap();
        let error = inherited.run(|pe| pe.barrier()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Misuse);
        assert!(error.to_string().contains("in a child of `fork`"), "{error}");
        assert_eq!(in_schedule(&inherited, || 7), [7, 7]);
        // The new thread is likely to get the old one's descriptor, which a join would disturb.
        let own = Machine::new(2).unwrap();
        drop(inherited);
        assert_eq!(own.run(|pe| pe.id()).unwrap(), [0, 1]);
    });
    assert_eq!(machine.unwrap().run(|pe| pe.id()).unwrap(), [0, 1]);
}

fn a_child_cannot_go_on_with_a_job() {
    let machine = Machine::new(2).unwrap();
    for (forker, barriers) in [(0, 0), (0, 2), (1, 0), (1, 2)] {
        let statuses = machine.run(|pe| {
            let status = if pe.id() == forker { fork() } else { None };
            (0..barriers).for_each(|_| pe.barrier());
            status
        });
        assert_eq!(statuses.unwrap()[forker].unwrap().signal(), Some(libc::SIGABRT));
    }
}

fn a_childs_profile_has_its_own_calls() {
    let call = |times| (0..times).for_each(|_| _ = pes_in_use());
    call(5);
    in_child(|| ());
    in_child(|| call(2));
}
