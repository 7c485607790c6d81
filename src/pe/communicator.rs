//! MPI communicators, for libraries that take one.

use mpi::topology::SimpleCommunicator;

use super::{Group, Pe};

/// `$owner` comes before the name in messages, and `$members` is the receiver in the example.
macro_rules! communicator {
    ($owner:literal, $members:literal) => {
        /// A new MPI communicator of the members, ranked in order of PE number, or `None` if the
        /// PEs are threads. It needs the feature `mpi`.
        ///
        /// Every member must call this, and it is a barrier. A rank that is inside a call of MPI
        /// serves no requests, and does not learn that the run has failed.
        ///
        /// ```
        /// use cenju::mpi::traits::{AsRaw, Communicator};
        ///
        /// cenju::Machine::builder().build()?.run(|pe| {
        #[doc = concat!("    if let Some(communicator) = ", $members, ".communicator() {")]
        ///         assert_eq!(communicator.rank() as usize, pe.id());
        ///         let _for_a_c_library: cenju::mpi::ffi::MPI_Comm = communicator.as_raw();
        ///     }
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn communicator(&self) -> Option<SimpleCommunicator> {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "communicator")));
            pe.attempt_or(|| None, |node| node.communicator(member, call))
        }
    };
}

impl Pe {
    communicator!("", "pe");
}

impl Group<'_> {
    communicator!("Group::", "pe.group(0)");
}
