//! Ends MPI on one rank in such a way that no other rank is left waiting.
//!
//! `MPI_Finalize` waits for every rank, and the `mpi` crate calls it wherever its `Universe` is
//! dropped, even by a panic. So a rank first tells the others that it is leaving, and one that is in
//! a run, or starts one, aborts the job. That happens at exit if the universe is ours, and at the
//! start of `MPI_Finalize` if it is the program's.

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::io::Write;
use std::ptr::null_mut;
use std::sync::Once;
use std::time::Duration;

use mpi::environment::{self, Universe};
use mpi::ffi;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use super::process::existing_multiplexer;
use crate::sync::{AtomicBool, Mutex, SeqCst, panicking};
use crate::transport::wire::Backoff;

/// How long a rank that leaves with a failure lets the others finish what they are printing.
const GRACE: Duration = Duration::from_secs(1);
/// Time for the launcher to pass a message on. Hydra drops what it has not when the job is aborted.
const FORWARDING: Duration = Duration::from_millis(250);
/// Time for every rank to see that all are leaving, and stop polling.
const LAST_POLLS: Duration = Duration::from_millis(100);
/// The exit status of a Rust program whose `main` has panicked.
const PANICKED: c_int = 101;
const SUCCESS: c_int = ffi::MPI_SUCCESS as c_int;

/// With the process that made it, which a forked child is not. `None` if MPI is not ours to end.
static UNIVERSE: Mutex<Option<(Universe, u32)>> = Mutex::new(None);
static HAS_LEFT: AtomicBool = AtomicBool::new(false);

/// Whether this rank is done with MPI for good.
pub(crate) fn has_ended() -> bool {
    HAS_LEFT.load(SeqCst) || environment::is_finalized()
}

/// The first call runs `initialise`, and keeps the universe that it may give until the process exits.
pub(super) fn own(initialise: impl FnOnce() -> Option<Universe>) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if let Some(universe) = initialise() {
            *UNIVERSE.lock() = Some((universe, std::process::id()));
            call_finish_at_exit();
        }
    });
}

/// Ends every rank, for a failure that no `run` could return.
pub(crate) fn abort(cause: impl Display, status: i32) -> ! {
    let _sole_caller = existing_multiplexer().map(Mutex::lock);
    end_job(cause, status)
}

/// The caller holds the multiplexer's lock, if there is a multiplexer.
fn end_job(cause: impl Display, status: i32) -> ! {
    // Some libraries abort through `exit`, which must then leave MPI alone.
    std::mem::forget(UNIVERSE.lock().take());
    HAS_LEFT.store(true, SeqCst);
    // In one write, since other ranks share the stream.
    let _ = std::io::stderr().write_all(format!("cenju: {cause}\n").as_bytes());
    std::thread::sleep(FORWARDING);
    SimpleCommunicator::world().abort(if status == 0 { 1 } else { status })
}

/// Returns once every rank is leaving. After a failure it ends the job unless that is soon.
fn leave(status: c_int) {
    if HAS_LEFT.swap(true, SeqCst) {
        return;
    }
    let give_up = |rank| end_job(format_args!("PE {rank} exited with status {status}"), status);
    let Some(multiplexer) = existing_multiplexer() else {
        // There is no way to tell the others, which may be waiting to make their first machine.
        let world = SimpleCommunicator::world();
        if status != 0 && world.size() > 1 {
            std::thread::sleep(GRACE);
            give_up(world.rank() as usize);
        }
        return;
    };
    let (mut multiplexer, mut backoff) = (multiplexer.lock(), Backoff::default());
    multiplexer.announce_exit(status);
    while !multiplexer.are_all_exiting() {
        if status != 0 && backoff.waited() > GRACE {
            give_up(multiplexer.rank);
        }
        multiplexer.poll();
        backoff.pause(|| false);
    }
    // MPICH 4.0 on UCX's TCP hangs in `MPI_Finalize` if a rank that is still polling lets another
    // disconnect early: that one then stops answering.
    if multiplexer.ranks > 1
        && environment::library_version().is_ok_and(|own| own.contains("ch4:ucx"))
    {
        std::thread::sleep(LAST_POLLS);
    }
    // Rule 1: threads that are still running must never get the lock.
    std::mem::forget(multiplexer);
}

/// Has `MPI_Finalize` begin with [`leave`]. The standard makes it delete the attributes of
/// `MPI_COMM_SELF` first, while all of MPI still works.
///
/// The caller keeps rule 1.
pub(super) fn watch_finalisation() {
    extern "C" fn on_copy(
        _: ffi::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a flag for this function to write.
        unsafe { is_copied.write(0) };
        SUCCESS
    }
    extern "C" fn on_delete(_: ffi::MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        leave(if panicking() { PANICKED } else { 0 });
        SUCCESS
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let mut key = 0;
        // SAFETY: rule 1. The callbacks last as long as the process, and use neither null pointer.
        unsafe {
            ffi::MPI_Comm_create_keyval(Some(on_copy), Some(on_delete), &mut key, null_mut());
            ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, null_mut());
        }
    });
}

/// A rank may panic between the program's `mpi::initialize` and its first machine, when no code of
/// ours has run. So a launched process gets a panic hook before `main`. The hook ends nothing, since
/// the panic may yet be caught.
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the section is an array of such pointers, and the function needs nothing that `main` sets up.
#[unsafe(link_section = ".init_array")]
static WATCH_EARLY_PANICS: extern "C" fn() = {
    extern "C" fn install() {
        // Not `JOB`, since `main` may change the environment before that is read.
        let job = super::launcher::Job::from_environment();
        if job.is_none_or(|job| job.has_several_tasks() == Some(false)) {
            return;
        }
        let previous = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            previous(panic);
            if environment::is_initialized() && !has_ended() && super::process::is_main_thread() {
                watch_finalisation();
            }
        }));
    }
    install
};

fn finish(status: c_int) {
    let owned = UNIVERSE.lock().take_if(|(_, owner)| *owner == std::process::id());
    let Some((universe, _)) = owned else { return };
    if environment::is_finalized() {
        return std::mem::forget(universe);
    }
    leave(status);
    drop(universe);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn call_finish_at_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn handler(status: c_int, _: *mut c_void) {
        finish(status);
    }
    // SAFETY: that is glibc's signature, and the handler ignores its argument.
    unsafe { on_exit(handler, std::ptr::null_mut()) };
}

/// Only glibc tells a handler the status. Elsewhere a failure waits for the others' next run or exit.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn call_finish_at_exit() {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn handler() {
        finish(0);
    }
    // SAFETY: that is the signature in standard C.
    unsafe { atexit(handler) };
}
