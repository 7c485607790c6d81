//! Parallel loops for numerical code whose steps are too short for a fork/join pool.

mod barrier;
mod call;
mod error;
mod machine;
mod node;
mod pe;
mod region;
mod sync;
mod value;
mod wait;

pub use barrier::BarrierKind;
pub use error::{Error, ErrorKind};
pub use machine::{Builder, Machine};
pub use pe::{Group, Pe};
pub use value::Value;

#[cfg(feature = "macros")]
pub use cenju_macros::{parallel, sequential};

/// For generated code only. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::region::*;
}
