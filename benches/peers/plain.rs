//! The kernels as rustc alone compiles them.

#[path = "kernels.rs"]
mod kernels;

use cenju::sequential as kernel;
pub(crate) use kernels::*;
