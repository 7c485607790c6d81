//! `#[cenju::parallel]` against the same code without it.

#![cfg(all(feature = "macros", not(loom)))]
#![forbid(unsafe_code)]
#![expect(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    reason = "the subject is indexed loops"
)]

#[macro_use]
mod harness;

mod callers;
mod containers;
mod fallbacks;
mod fields;
mod foreign_types;
mod forms;
mod items;
mod loops;
mod settings;
mod stencils;
