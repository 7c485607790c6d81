//! The machine on which a distributed region spans the ranks of an MPI job.

use std::sync::OnceLock;

use crate::machine::Machine;
use crate::region::team::threads;
use crate::sync::{Lazy, fork};
use crate::transport::Transport;
use crate::transport::wire;

/// A failure to build it is not kept, since a call from another thread may succeed.
static RANKS: OnceLock<Machine> = OnceLock::new();

/// Whether a distributed region that starts here is a collective call. Once MPI has ended, as it may
/// have before a destructor runs, no rank is waiting and each has the arguments to go on alone.
#[inline]
pub(super) fn is_collective() -> bool {
    static SPANS_RANKS: Lazy<bool> = Lazy::new(|| Transport::Auto.spans_ranks());
    // A rank's child is no rank.
    let is_child = || RANKS.get().is_some_and(Machine::is_inherited);
    *SPANS_RANKS && !threads::is_nested() && !is_child() && !wire::has_ended()
}

/// The machine for a collective call.
///
/// Panics if MPI cannot be used. Falling back to one PE would leave the other ranks waiting for ever.
#[inline]
pub(super) fn machine() -> Option<&'static Machine> {
    let build = || {
        let machine = Machine::builder().transport(Transport::Mpi).build();
        machine.unwrap_or_else(|error| panic!("cenju: {error}"))
    };
    let initialise = || {
        let _no_fork = fork::postpone();
        RANKS.get_or_init(build)
    };
    is_collective().then(|| RANKS.get().unwrap_or_else(initialise))
}
