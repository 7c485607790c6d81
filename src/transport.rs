//! What a machine's PEs are.

use crate::wire;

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
    /// `Mpi` if the feature `mpi` is on and an MPI launcher started the process, else `Threads`.
    #[default]
    Auto,
    /// Threads of this process. MPI is not initialised.
    Threads,
    /// One PE on each MPI rank. It needs the feature `mpi`.
    Mpi,
}

impl Transport {
    /// Whether `Auto` means `Mpi`. Asking does not initialise MPI.
    pub(crate) fn is_launched() -> bool {
        wire::is_launched()
    }

    pub(crate) fn spans_ranks(self) -> bool {
        match self {
            Self::Auto => Self::is_launched(),
            Self::Threads => false,
            Self::Mpi => true,
        }
    }
}
