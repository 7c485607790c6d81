//! A blast wave, by finite volumes for the Euler equations.

pub mod flux;
pub mod mesh;
pub mod solver;
pub mod state;
#[allow(dead_code, reason = "only the copy without attributes is run")]
pub mod with_rayon;
