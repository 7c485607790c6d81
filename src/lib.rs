//! Parallel loops for numerical code whose steps are too short for a fork/join pool.

mod barrier;
mod call;
mod error;
mod machine;
mod node;
mod pe;
mod sync;
mod value;
mod wait;

pub use barrier::BarrierKind;
pub use error::{Error, ErrorKind};
pub use machine::{Builder, Machine};
pub use pe::{Group, Pe};
pub use value::Value;
