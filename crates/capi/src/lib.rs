//! Cenju's primitives for C and Fortran. cbindgen makes `include/cenju.h` from this crate, so the
//! comments on what it exports are written for C.
//!
//! Every exported function that takes a pointer is `unsafe` for one reason, *the contract* at the
//! top of the header: the pointer is null, or leads to as much memory as the other arguments say,
//! and nothing else uses that memory until the call returns.
//!
//! That memory may be unset, or be a struct's padding. The caller is compiled apart from this library,
//! so such bytes arrive as *arbitrary values*, and Rust may treat them as initialised. Link-time
//! optimisation across the two languages would undo that, and is not supported.

#![allow(non_snake_case, non_camel_case_types, reason = "the names are C's")]

/// The operation that messages call `$name`.
macro_rules! operation {
    ($name:ident) => {
        operation!($name, ())
    };
    ($name:ident, $carried:ty) => {
        &const { cenju::__private::foreign::Operation::foreign::<$carried>(stringify!($name)) }
    };
}

mod arguments;
mod blocks;
mod buffer;
mod fortran;
mod status;

// The header has their functions in this order.
mod fork;

mod boundary;

mod barriers;

mod messages;

mod rpc;

mod arena;
