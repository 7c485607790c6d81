//! The 30 kernels of PolyBench 4.2.1, in its loop order, with matrices stored by rows.
//!
//! The module that mounts this one says what `#[kernel]` means. Nothing here is tuned for cenju.

#![expect(
    clippy::manual_memcpy,
    clippy::needless_range_loop,
    clippy::too_many_arguments,
    reason = "the kernels keep PolyBench's loops and parameters"
)]

mod blas;
mod datamining;
mod linear_algebra;
mod medley;
mod solvers;
mod stencils;

use super::kernel;
pub use {blas::*, datamining::*, linear_algebra::*, medley::*, solvers::*, stencils::*};
