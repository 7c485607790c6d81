//! Starts MPI, or joins the MPI that the program has started, and says who may call it.

use std::sync::OnceLock;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use mpi::{Threading, environment, ffi};

use super::launcher::JOB;
use super::multiplexer::Multiplexer;
use super::shutdown;
use crate::error::{Error, ErrorKind};
use crate::sync::Mutex;

static MULTIPLEXER: OnceLock<Result<Mutex<Multiplexer>, String>> = OnceLock::new();

/// Whether a launcher started this process as one of several. Where its variables leave that open,
/// MPI is started and asked. If that fails, so will opening a wire, which reports it.
pub(crate) fn is_launched() -> bool {
    let ask = || multiplexer().map_or(true, |multiplexer| multiplexer.lock().ranks > 1);
    JOB.is_some_and(|job| job.has_several_tasks().unwrap_or_else(ask))
}

/// Fails unless the calling thread may use MPI now.
pub(super) fn multiplexer() -> Result<&'static Mutex<Multiplexer>, Error> {
    let refusal = |cause: &str| Error::new(ErrorKind::Setting, format!("cannot use MPI: {cause}"));
    if shutdown::has_ended() {
        return Err(refusal("it has been finalised"));
    }
    shutdown::own(|| mpi::initialize_with_threading(Threading::Serialized).map(|own| own.0));
    let level = environment::threading_support();
    if level < Threading::Serialized && !is_main_thread() {
        return Err(refusal(&format!(
            "at the thread level `{level:?}`, only the thread that initialised it may. Make this call \
             there, or use `mpi::initialize_with_threading(mpi::Threading::Serialized)`"
        )));
    }
    MULTIPLEXER.get_or_init(join).as_ref().map_err(|cause| refusal(cause))
}

/// The multiplexer, if there has ever been a wire.
pub(super) fn existing_multiplexer() -> Option<&'static Mutex<Multiplexer>> {
    MULTIPLEXER.get()?.as_ref().ok()
}

/// Whether the caller is the thread that initialised MPI, which must be running.
pub(super) fn is_main_thread() -> bool {
    let mut is_main = 0;
    // SAFETY: any thread may make this call, at any thread level. It writes only the flag.
    unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
    is_main != 0
}

/// Collective.
fn join() -> Result<Mutex<Multiplexer>, String> {
    let world = SimpleCommunicator::world();
    JOB.map_or(Ok(()), |job| job.check_world(world.size() as usize))?;
    shutdown::watch_finalisation();
    Ok(Mutex::new(Multiplexer::new(&world)))
}
