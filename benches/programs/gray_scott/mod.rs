//! Gray-Scott reaction and diffusion on a torus.

pub mod grid;
pub mod model;
#[allow(dead_code, reason = "only the copy without attributes is run")]
pub mod with_rayon;
