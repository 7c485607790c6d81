//! The user's arrays as the PEs see them: borrows, views, windows and private copies.

pub(super) mod borrow;
mod buffer;
#[cfg(feature = "ndarray")]
pub(super) mod ndarray;
pub(super) mod nested;
pub(super) mod scratch;
pub(super) mod shadow;
pub(super) mod view;
pub(super) mod window;
pub(super) mod wrapped;

pub(super) use scratch::Scratch;
pub(super) use view::{Layout, View};
