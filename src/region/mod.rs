//! What `#[parallel]` expands to. Nothing here is part of the public interface.
//!
//! A region is entered in four steps, any of which may refuse with a [`Reason`] and leave the
//! work to the original code: learn the types ([`Type`]), weigh the work ([`Work`]), borrow the
//! arrays ([`Loan`]) and check the guards ([`Checked`]). Then [`enter`] runs it.
//!
//! Each method that generated code calls takes `self` by value, or has a name that begins with
//! `__cenju`, so that no trait of the user's can take its place.

#![expect(missing_docs, reason = "hidden from the documentation")]

mod array;
mod enter;
mod fields;
mod int;
mod length;
mod reason;
mod settings;
mod share;
mod simd;
mod storage;
mod team;
mod witness;
mod work;

pub use array::{ArrayType, Loan};
pub use enter::{declined, enter, weigh};
pub use fields::{field, field_mut};
pub use int::{Checked, Int};
pub use reason::{Reason, guard};
pub use share::Share;
pub use witness::{Class, Copied, Type, Unsettled, never};
pub use work::Work;

/// Traits whose methods choose, without a compile error, between a type that a region can use
/// and one that it cannot. Method resolution tries the first of each pair before the second.
pub mod probes {
    pub use super::array::{ForeignArray as _, KnownArray as _};
    pub use super::fields::{NoPointer as _, Overloaded as _, Plain as _, Pointer as _};
    pub use super::length::{ForeignLength as _, KnownLength as _};
    pub use super::storage::{Indexed as _, IndexedMut as _};
}
