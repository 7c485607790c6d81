//! A dense linear system, by LU factorisation with partial pivoting.

pub mod matrix;
pub mod solver;
#[allow(dead_code, reason = "only the copy without attributes is run")]
pub mod with_rayon;
