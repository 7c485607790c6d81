//! The choice between threads and MPI ranks.

use super::wire::{self, Wire};
use crate::environment::variable;
use crate::error::Error;
use crate::sync::Lazy;

/// Whether a machine's PEs are threads of this process, or the processes of an MPI job.
///
/// ```
/// use cenju::{Machine, Transport};
///
/// // These stay inside the process, even if `mpirun` started it.
/// let machine = Machine::builder().pes(2).transport(Transport::Threads).build()?;
/// assert_eq!(machine.run(|pe| pe.id())?, [0, 1]);
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transport {
    /// What `CENJU_TRANSPORT` says. Without that, `Mpi` if the feature `mpi` is on and a launcher
    /// started the process as one of several, else `Threads`.
    #[default]
    Auto,
    /// Threads of this process. MPI is not initialised.
    Threads,
    /// One PE on each MPI rank. It needs the feature `mpi`.
    Mpi,
}

/// What `Auto` stands for.
static FROM_ENVIRONMENT: Lazy<Transport> = Lazy::new(|| {
    let parse = |text: &str| match &*text.to_ascii_lowercase() {
        "auto" => Some(Transport::Auto),
        "threads" => Some(Transport::Threads),
        "mpi" => Some(Transport::Mpi),
        _ => None,
    };
    variable("CENJU_TRANSPORT", "auto, threads or mpi", parse).unwrap_or_default()
});

impl Transport {
    #[inline]
    pub(crate) fn spans_ranks(self) -> bool {
        match if self == Self::Auto { *FROM_ENVIRONMENT } else { self } {
            Self::Auto => wire::is_launched(),
            Self::Threads => false,
            Self::Mpi => true,
        }
    }

    /// Fails if the calling thread may not start a run on this transport, which is not `Auto`.
    #[inline]
    pub(crate) fn check_caller(self) -> Result<(), Error> {
        if self == Self::Mpi { Wire::check() } else { Ok(()) }
    }
}
