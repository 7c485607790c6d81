//! The kernels under `#[cenju::parallel]`.

#![allow(deprecated, reason = "a kernel in which nothing is parallel is measured like the rest")]

#[path = "kernels/mod.rs"]
#[expect(clippy::duplicate_mod, reason = "both builds must come from one source")]
mod kernels;

use cenju::parallel as kernel;
pub use kernels::*;
