//! The machine on which a distributed region spans the ranks of an MPI job.

use std::sync::{LazyLock, OnceLock};

use crate::machine::Machine;
use crate::region::team;
use crate::transport::Transport;
use crate::wire;

/// Whether a distributed region that starts here is a collective call. Once MPI has ended, as it may
/// have before a destructor runs, no rank is waiting and each has the arguments to go on alone.
#[inline]
pub(super) fn is_collective() -> bool {
    static SPANS_RANKS: LazyLock<bool> = LazyLock::new(|| Transport::Auto.spans_ranks());
    *SPANS_RANKS && !team::is_nested() && !wire::has_ended()
}

/// The machine for a collective call.
///
/// Panics if MPI cannot be used. Falling back to one PE would leave the other ranks waiting for ever.
#[inline]
pub(super) fn machine() -> Option<&'static Machine> {
    // A failure is not kept, since a call from another thread may succeed.
    static RANKS: OnceLock<Machine> = OnceLock::new();
    let build = || {
        let machine = Machine::builder().transport(Transport::Mpi).build();
        machine.unwrap_or_else(|error| panic!("cenju: {error}"))
    };
    is_collective().then(|| RANKS.get_or_init(build))
}
