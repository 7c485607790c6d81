//! Poisson's equation on the unit square, by V-cycles.

pub mod grid;
pub mod operators;
pub mod solver;
#[allow(dead_code, reason = "only the copy without attributes is run")]
pub mod with_rayon;
