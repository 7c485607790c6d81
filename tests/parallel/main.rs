//! `#[cenju::parallel]` against the same code without it.

#![cfg(all(feature = "macros", not(loom)))]
#![forbid(unsafe_code)]
#![expect(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    reason = "the subject is indexed loops"
)]
#![expect(
    clippy::assign_op_pattern,
    clippy::borrowed_box,
    clippy::manual_is_multiple_of,
    clippy::manual_unwrap_or_default,
    clippy::nonminimal_bool,
    clippy::partialeq_to_none,
    clippy::ptr_arg,
    clippy::redundant_closure,
    clippy::type_complexity,
    clippy::useless_conversion,
    clippy::useless_vec,
    reason = "the attribute must take code as people write it"
)]

#[macro_use]
mod harness;

mod batches;
mod callers;
mod calls;
mod containers;
mod control;
mod distributed;
mod elements;
mod elsewhere;
mod fallbacks;
mod fields;
mod foreign_types;
mod forms;
mod guards;
mod inlining;
mod items;
mod iterators;
mod lints;
mod lookahead;
mod loops;
mod macros;
mod names;
mod odd_types;
mod panics;
mod profile;
mod reassociate;
mod references;
mod remainders;
mod restructured;
mod scalars;
mod settings;
mod solids;
mod sparse;
mod stencils;
mod surroundings;
mod tasks;
mod updates;
mod user_code;
mod vectors;
mod verbatim;
mod work_arrays;
