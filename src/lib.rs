//! Parallel loops for numerical code whose steps are too short for a fork/join pool.
//!
//! There are two ways in, and one runtime under both:
//!
//! - Put [`#[cenju::parallel]`](macro@parallel) on a sequential function. Its independent loops
//!   are divided among the cores, and its result stays the same, bit for bit.
//! - Build a [`Machine`], and write one job that every [`Pe`] runs. A panic or a deadlock comes
//!   back as an [`Error`].
//!
//! [distributed]: macro@parallel#owners-and-messages
//! [dist_array]: DistArray
//!
#![doc = include_str!("../docs/runtime.md")]
#![doc = include_str!("../docs/clusters.md")]

mod barrier;
mod call;
mod environment;
mod error;
mod foreign;
mod machine;
mod node;
mod pe;
mod region;
mod schedule;
mod simd;
mod sort;
mod strided;
mod sync;
mod timeline;
mod topology;
mod transport;
mod value;
mod wait;

pub use barrier::BarrierKind;
/// Plain data, which messages and blocks carry. Derive it with the `bytemuck` crate.
pub use bytemuck::Pod;
pub use error::{Error, ErrorKind};
pub use machine::{Builder, Machine};
/// The binding whose communicators [`Pe::communicator`] gives.
#[cfg(all(feature = "mpi", not(loom)))]
pub use mpi;
pub use pe::{
    Block, Chunks, Envelope, Grid, Group, Handle, Object, Pe, Pending, Procedure, Signal, Tagged,
    Ticket,
};
pub use region::dist_array::{DistArray, NpyElement};
pub use schedule::{Graph, Inputs, Method, Schedule, Scheduler, clocked};
pub use transport::Transport;
pub use value::{Packer, Unpacker, Value};

/// Runs the loops of a function on several cores, with the same result bit for bit.
///
// These take the place of the pages' links to each other's files.
/// [clusters]: crate#clusters
/// [dist_array]: DistArray
/// [distributed]: #owners-and-messages
/// [forms]: #what-a-region-may-contain
/// [irregular]: #sums-scatters-and-sparse-matrices
/// [profile]: #the-profile
/// [pure]: #pure-functions
/// [schedules]: Schedule
/// [transformations]: #how-loops-are-restructured
/// [work]: #work-arrays
/// [host]: Machine
///
#[doc = include_str!("../docs/attribute.md")]
#[doc = include_str!("../docs/forms.md")]
#[doc = include_str!("../docs/transformations.md")]
#[doc = include_str!("../docs/irregular.md")]
#[doc = include_str!("../docs/distributed.md")]
#[cfg(feature = "macros")]
pub use cenju_macros::parallel;
/// Exempts one function or loop from an enclosing `#[cenju::parallel]`.
///
/// ```
/// #[cenju::parallel]
/// fn fill(large: &mut [usize], small: &mut [usize]) {
///     for i in 0..large.len() {
///         large[i] = i * i;
///     }
///     #[cenju::sequential]
///     for i in 0..small.len() {
///         small[i] = i;
///     }
/// }
///
/// let (mut large, mut small) = ([0; 4], [0; 2]);
/// fill(&mut large, &mut small);
/// assert_eq!((large, small), ([0, 1, 4, 9], [0, 1]));
/// ```
#[cfg(feature = "macros")]
pub use cenju_macros::sequential;

/// Says that a struct with an `Index` of its own keeps its elements in one slice.
///
/// `elements` names the slice, and `shape` its extents, outermost first. It is not needed, since
/// the attribute [reads the `Index` itself](macro@parallel#your-own-containers).
///
/// ```
/// #[derive(cenju::Array)]
/// #[array(elements = self.cells, shape = [self.side, self.side])]
/// struct Square {
///     side: usize,
///     cells: Vec<usize>,
/// }
/// ```
#[cfg(feature = "macros")]
pub use cenju_macros::Array;

#[cfg(all(doctest, feature = "macros"))]
mod manual;

/// For generated code, and for cenju's other packages. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::region::*;

    pub use crate::timeline::Activity;

    pub mod barriers {
        pub use crate::barrier::{BARRIER_KINDS, BarrierCost, usual_barrier};
    }

    pub mod foreign {
        pub use crate::foreign::*;
    }
}
