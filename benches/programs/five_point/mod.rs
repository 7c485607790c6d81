//! One stencil on a grid type and on a slice, to show what the type costs.

pub mod kernels;
#[allow(dead_code, reason = "only the copy without attributes is run")]
pub mod with_rayon;
