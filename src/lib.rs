//! Parallel loops for numerical code whose steps are too short for a fork/join pool.
//!
//! There are two ways in, and one runtime under both:
//!
//! - Put [`#[cenju::parallel]`](macro@parallel) on a sequential function. Its independent loops
//!   are divided among the cores, and its result stays the same, bit for bit.
//! - Build a [`Machine`], and write one job that every [`Pe`] runs. A panic or a deadlock comes
//!   back as an [`Error`].
//!
#![doc = include_str!("../docs/runtime.md")]
#![doc = include_str!("../docs/clusters.md")]

mod arena;
mod barrier;
mod call;
mod environment;
mod error;
mod foreign;
mod frame;
mod loan;
mod machine;
mod node;
mod pe;
mod queue;
mod region;
mod schedule;
mod simd;
mod strided;
mod sync;
mod transport;
mod value;
mod wait;
mod wire;

pub use barrier::BarrierKind;
/// Plain data, which messages and blocks carry. Derive it with the `bytemuck` crate.
pub use bytemuck::Pod;
pub use error::{Error, ErrorKind};
pub use machine::{Builder, Machine};
pub use pe::{Block, Chunks, Group, Handle, Object, Pe, Pending, Procedure, Signal, Ticket};
pub use schedule::{Graph, Inputs, Method, Schedule, Scheduler, clocked};
pub use transport::Transport;
pub use value::{Packer, Unpacker, Value};

///
#[doc = include_str!("../docs/attribute.md")]
#[doc = include_str!("../docs/forms.md")]
#[doc = include_str!("../docs/transformations.md")]
#[doc = include_str!("../docs/distributed.md")]
#[cfg(feature = "macros")]
pub use cenju_macros::parallel;
#[cfg(feature = "macros")]
pub use cenju_macros::{Array, sequential};

#[cfg(all(doctest, feature = "macros"))]
#[doc = include_str!("../README.md")]
struct Manual;

/// For generated code, and for cenju's other packages. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::region::*;

    pub mod barriers {
        pub use crate::barrier::{BARRIER_KINDS, Census, usual_barrier};
    }

    pub mod foreign {
        pub use crate::foreign::*;
    }
}
