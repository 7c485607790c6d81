pub mod clusters;
pub mod elements;
#[path = "../../../examples/molecular_dynamics/fluid.rs"]
pub mod fluid;
pub mod histogram;
pub mod plasma;
pub mod ranks;
pub mod triangular;
