//! What `#[parallel]` expands to. Nothing here is part of the public interface.
//!
//! A region is entered in four steps, any of which may refuse with a [`Reason`] and leave the
//! work to the original code: learn the types ([`Type`]), choose the fastest version for this much
//! [`Work`] ([`Visit`]), borrow the arrays ([`Loan`]) and check the guards ([`Checked`], [`inspect`]).
//! Then [`enter`] runs it.
//!
//! Each method that generated code calls takes `self` by value, or has a name that begins with
//! `__cenju`, so that no trait of the user's can take its place.

#![expect(missing_docs, reason = "hidden from the documentation")]

mod blocks;
mod cache;
mod combine;
mod company;
mod contention;
mod contest;
mod cores;
mod cuts;
mod distributed;
mod enter;
mod fields;
mod hook;
mod int;
mod iterations;
mod lane;
mod lend;
#[cfg(feature = "ndarray")]
mod ndarray;
mod nested;
mod number;
mod pace;
mod panics;
mod periods;
mod pipeline;
mod precheck;
mod profile;
mod reason;
mod regroup;
mod room;
mod scratch;
mod settings;
mod shadow;
mod share;
mod sharing;
mod site;
mod standard;
mod storage;
mod tally;
mod team;
#[cfg(test)]
mod tests;
mod tiles;
mod timetable;
mod view;
mod visit;
mod window;
mod witness;
mod work;

/// The user's crate may be `no_std`.
pub use std;

pub use blocks::{Blocks, GridAxis};
pub use combine::{Rule, agree, combine};
pub use distributed::{
    Inputs, Member, Peer, Replica, Section, decline_together, distribute, weigh_together,
};
pub use enter::{apart, completed, declined, enter};
pub use fields::{Field, are_apart, field, field_mut};
pub use int::{Checked, Int, checked};
pub use iterations::Iterations;
pub use lend::Loan;
pub use number::{Bits, Class};
pub use precheck::{ends_within, integer_of, key_of, precheck, read_number, read_usize, truth_of};
pub use profile::Undivided;
pub use reason::{Checks, Reason, guard};
pub use regroup::{Chunks, Forest};
pub use shadow::{Effect, Verdicts, inspect};
pub use share::Worker;
pub use sharing::{Copied, ReadOnly, Shared};
pub use site::{Original, Site};
pub use standard::{bad_index, blank, spare, subscript};

pub use crate::simd::kernel;
pub use timetable::Task;
pub use view::Brackets;
pub use visit::Visit;
pub use window::exclusive;
pub use witness::{Decoy, Type, Unsettled, never, swap};
pub use work::Work;
#[cfg(loom)]
pub use {
    crate::machine::set_stack_in_model, enter::run_catching, pace::Pace,
    panics::report_if_earliest, team::run_on,
};

/// Traits whose methods choose, without a compile error, between a type that a region can use
/// and one that it cannot. Method resolution tries the one for the fewest references first.
///
/// Beside them are the names that generated code uses most often.
pub mod probes {
    pub use std::option::Option::Some as __Some;
    pub use std::result::Result::{Err as __Err, Ok as __Ok};

    pub use super::distributed::UnsizedReader as _;
    pub use super::fields::{
        Guard as _, NoPointer as _, Overloaded as _, Plain as _, Pointer as _, Unsized as _,
    };
    pub use super::lend::ForeignArray as _;
    #[cfg(feature = "ndarray")]
    pub use super::ndarray::{KnownShape as _, StridedArray as _};
    pub use super::nested::NestedArray as _;
    pub use super::scratch::{ArrayItems as _, ListItem as _, NoItems as _};
    pub use super::standard::{
        Buffer as _, Foreign as _, KnownContainer as _, KnownItems as _, KnownItemsMut as _,
        KnownLength as _, KnownSource as _, KnownVec as _,
    };
    pub use super::storage::Whole as _;
    pub use super::{
        Int as __Int, lend::array as __array, window::NO_WINDOW as __NO_WINDOW,
        witness::unknown as __unknown,
    };
}
