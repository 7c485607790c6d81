//! Facts about a region's source, which hold however it is scheduled.

mod capture;
pub(crate) mod cost;
pub(crate) mod dependence;
pub(crate) mod doacross;
pub(crate) mod guards;
pub(crate) mod independence;
pub(crate) mod inspector;
mod model;
pub(crate) mod ordered;
pub(crate) mod privatisation;
mod ragged;
mod renaming;
pub(crate) mod scalars;

pub(crate) use capture::Capture;
pub(crate) use dependence::{Pairing, is_carried, references};
pub(crate) use doacross::Doacross;
pub(crate) use guards::Guard;
pub(crate) use inspector::Inspector;
pub(crate) use model::{
    ArrayRef, Axis, Bounds, Congruence, Derived, Function, Hazard, Induction, Interval, List,
    Model, Obligation, Panics, Selection, Sort, Unrolling, follows, step_along_row,
};
pub(crate) use ordered::Ordered;
pub(crate) use privatisation::Private;
pub(crate) use ragged::RowStarts;
pub(crate) use renaming::Saved;
pub(crate) use scalars::{Fold, Role, Roles};
