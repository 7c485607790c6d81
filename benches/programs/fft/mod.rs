//! Blurs an image by way of its Fourier transform.

pub mod complex;
pub mod filter;
pub mod transform;
#[allow(dead_code, reason = "only the copy without attributes is run")]
pub mod with_rayon;
