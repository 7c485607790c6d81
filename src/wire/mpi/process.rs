//! Starts MPI, and ends it when the process exits.
//!
//! `MPI_Finalize` waits for every rank, and the `mpi` crate calls it wherever its `Universe` is
//! dropped, even by a panic. So the universe is kept in a static, and dropped only once every rank
//! has said that it is exiting.

use std::ffi::c_int;
use std::fmt::Display;
use std::io::Write;
use std::sync::OnceLock;
use std::time::Duration;

use mpi::Threading;
use mpi::environment::{self, Universe};
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use super::hub::Hub;
use super::launcher::JOB;
use crate::error::{Error, ErrorKind};
use crate::sync::Mutex;
use crate::wire::Backoff;

/// How long a rank that exits with a failure lets the others finish what they are printing.
const GRACE: Duration = Duration::from_secs(1);

static HUB: OnceLock<Result<Mutex<Hub>, String>> = OnceLock::new();
/// With the process that made it, which a forked child is not. `None` if MPI is not ours to end.
static UNIVERSE: Mutex<Option<(Universe, u32)>> = Mutex::new(None);

/// Whether a launcher started this process as one of several. Where its variables leave that open,
/// MPI is started and asked. If that fails, so will opening a wire, which reports it.
pub(crate) fn is_launched() -> bool {
    let ask = || hub().map_or(true, |hub| hub.lock().ranks > 1);
    JOB.is_some_and(|job| job.has_several_tasks().unwrap_or_else(ask))
}

pub(super) fn hub() -> Result<&'static Mutex<Hub>, Error> {
    let refusal = |cause| Error::new(ErrorKind::Setting, format_args!("cannot use MPI: {cause}"));
    if environment::is_finalized() {
        return Err(refusal("it has been finalised"));
    }
    HUB.get_or_init(start).as_ref().map_err(|cause| refusal(cause))
}

fn start() -> Result<Mutex<Hub>, String> {
    if let Some((universe, _)) = mpi::initialize_with_threading(Threading::Serialized) {
        *UNIVERSE.lock() = Some((universe, std::process::id()));
        call_finish_at_exit();
    }
    JOB.map_or(Ok(()), |job| job.check_world(SimpleCommunicator::world().size() as usize))?;
    match environment::threading_support() {
        Threading::Serialized | Threading::Multiple => {
            Ok(Mutex::new(Hub::new(&SimpleCommunicator::world())))
        }
        level => Err(format!("its thread level is `{level:?}`, and a machine needs `Serialized`")),
    }
}

/// Ends every rank, for a failure that no `run` could return.
pub(crate) fn abort(cause: impl Display, status: i32) -> ! {
    let hub = HUB.get().and_then(|hub| hub.as_ref().ok());
    let _sole_caller = hub.map(Mutex::lock);
    end_job(cause, status)
}

/// The caller holds the hub's lock.
fn end_job(cause: impl Display, status: i32) -> ! {
    // Some libraries abort through `exit`, which must then leave MPI alone.
    std::mem::forget(UNIVERSE.lock().take());
    // In one write, since other ranks share the stream.
    let _ = std::io::stderr().write_all(format!("cenju: {cause}\n").as_bytes());
    SimpleCommunicator::world().abort(if status == 0 { 1 } else { status })
}

/// A rank that is in a run, or starts one, hears of this and ends the job.
fn finish(status: c_int) {
    let owned = UNIVERSE.lock().take_if(|(_, owner)| *owner == std::process::id());
    let Some((universe, _)) = owned else { return };
    let Some(Ok(hub)) = HUB.get().filter(|_| !environment::is_finalized()) else {
        return std::mem::forget(universe);
    };
    let (mut hub, mut backoff) = (hub.lock(), Backoff::default());
    hub.announce_exit(status);
    while !hub.are_all_exiting() {
        if status != 0 && backoff.waited() > GRACE {
            end_job(format_args!("PE {} exited with status {status}", hub.rank), status);
        }
        hub.poll();
        backoff.pause(|| false);
    }
    drop(universe);
    // Rule 1: threads that are still running must never get the lock.
    std::mem::forget(hub);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn call_finish_at_exit() {
    use std::ffi::c_void;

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
