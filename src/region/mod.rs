//! What `#[parallel]` expands to. Nothing here is part of the public interface.
//!
//! A region is entered in four steps, any of which may refuse with a [`Reason`] and leave the
//! work to the original code: learn the types ([`Type`]), choose the fastest version for this much
//! [`Work`] ([`Invocation`]), borrow the arrays ([`Borrowed`]) and check the guards ([`Checked`],
//! [`inspect`]). Then [`enter`] runs it.
//!
//! Each method that generated code calls takes `self` by value, or has a name that begins with
//! `__cenju`, so that no trait of the user's can take its place.

#![expect(missing_docs, reason = "hidden from the documentation")]

mod array;
mod batch;
mod cache;

pub(crate) mod dist_array;
mod distributed;
mod int;
mod irregular;
mod iterations;
mod partition;
mod probe;
mod reason;
mod reduce;
mod settings;
mod site;
mod team;
#[cfg(test)]
mod tests;
mod vector;

/// The user's crate may be `no_std`.
pub use std;

pub use array::borrow::Borrowed;
pub use array::shadow::{Effect, Verdicts, inspect};
pub use batch::ahead::{Taker, ahead, put};
pub use batch::elementwise::{Formula, evaluate, update};
pub use batch::parts::{for_each_item, for_each_part};

pub use cache::prefetch;
pub use dist_array::everywhere::Everywhere;
pub use distributed::{
    Call, Inputs, Member, Peer, Replica, Section, decline_together, distribute, undistributed,
    weigh_together,
};
pub use int::{Checked, Int, checked};
pub use irregular::doacross::DoacrossPlan;
pub use irregular::doacross::site::DoacrossSite;
pub use irregular::ordered::log::duplicate;
pub use irregular::ordered::method::Methods;
pub use irregular::ordered::partial::{Fold, Reducible};
pub use irregular::ordered::steps::Step;

pub use iterations::Iterations;
pub use partition::blocks::{Blocks, GridAxis};
pub use probe::effects::{Admitted, Changeable, Unchanged, places};
pub use probe::fields::{Field, are_apart, field, field_mut};
pub use probe::number::{Bits, Class};
pub use probe::precheck::{
    are_same_number, ends_within, integer_of, key_of, precheck, read_number, read_usize, signed,
    truth_of,
};
pub use probe::sharing::{Copied, Exclusive, Shared};
pub use probe::standard::{bad_index, blank, require, spare, subscript};
pub use reason::{Checks, Reason, guard};
pub use reduce::combine::{Rule, agree, combine};
pub use reduce::integer_sums::IntegerSums;
pub use reduce::regroup::{Chunks, Subtrees};
pub use site::enter::{apart, completed, declined, enter};
pub use site::loop_site::LoopSite;
pub use site::profile::{Profile, ProfiledRegion, Undivided, inspecting};
pub use site::state::{Original, Site};
pub use team::worker::Worker;
pub use vector::contraction::{Axis, Operands, contract};
pub use vector::held::{Held, Source};
pub use vector::lanes::{Loops, in_lanes};
pub use vector::sums::PartialSums;

pub use crate::machine::float::may_trap;
pub use crate::simd::kernel;
pub use array::view::Brackets;
pub use array::window::{exclusive, scalar_iteration, window_at};
pub use array::wrapped::with_rows;
pub use partition::task_schedule::Task;
pub use partition::work::Work;
pub use probe::witness::{Decoy, Type, Unsettled, never, swap};
pub use site::invocation::Invocation;
#[cfg(loom)]
pub use {
    crate::machine::set_stack_in_model, batch::deal::Shares, site::enter::run_catching,
    site::throttle::Throttle, team::panics::report_if_earliest, team::threads::run_on,
};

/// Traits whose methods choose, without a compile error, between a type that a region can use
/// and one that it cannot. Method resolution tries the one for the fewest references first.
///
/// Beside them are the names that generated code uses most often.
pub mod probes {
    pub use std::option::Option::{None as __None, Some as __Some};
    pub use std::result::Result::{Err as __Err, Ok as __Ok};

    pub use super::array::borrow::ForeignArray as _;
    #[cfg(feature = "ndarray")]
    pub use super::array::ndarray::{ArrayOperand as _, KnownShape as _, StridedArray as _};
    pub use super::array::nested::NestedArray as _;
    pub use super::array::scratch::{ArrayItems as _, ListItem as _, NoItems as _};
    pub use super::batch::operand::AnyOperand as _;
    pub use super::dist_array::layout::{DistributedArray as _, DistributedShape as _};
    pub use super::distributed::UnsizedReader as _;
    pub use super::probe::fields::{
        Guard as _, NoPointer as _, Overloaded as _, Plain as _, Pointer as _, Unsized as _,
    };
    pub use super::probe::standard::{
        Buffer as _, Foreign as _, KnownContainer as _, KnownItems as _, KnownItemsMut as _,
        KnownLength as _, KnownSource as _, KnownVec as _,
    };
    pub use super::probe::storage::Whole as _;
    pub use super::vector::held::UnsizedSource as _;
    pub use super::{
        Int as __Int, array::borrow::array as __array, array::window::NO_WINDOW as __NO_WINDOW,
        probe::witness::unknown as __unknown,
    };
}
