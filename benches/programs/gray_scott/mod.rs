//! Gray-Scott reaction and diffusion on a torus.

#[path = "../../../examples/gray_scott/grid.rs"]
pub mod grid;
#[path = "../../../examples/gray_scott/model.rs"]
pub mod model;
#[allow(dead_code, reason = "only the copy without attributes is run")]
pub mod with_rayon;
