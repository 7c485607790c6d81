//! The kernels under `#[cenju::parallel]`.

#[path = "kernels.rs"]
#[expect(clippy::duplicate_mod, reason = "both builds must come from one source")]
mod kernels;

use cenju::parallel as kernel;
pub(crate) use kernels::*;

#[cenju::parallel(reassociate)]
#[inline(never)]
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}
