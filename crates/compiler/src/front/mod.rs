//! Turns statements into the IR, or says why it cannot.
//!
//! The front end sees no types, so beside the IR it writes the [`Source`] that finds them out. Each
//! module imports only from those before it: `syntax`, `resolve`, `source`, `normalise`, `lower`,
//! `batch`.

mod batch;
mod lower;
mod normalise;
mod resolve;
mod source;
mod syntax;

pub(crate) use batch::{Batched, Formula, Taker, Target, Way, batched, formula};
pub(crate) use lower::{Code, Guesses, Lowered, lower, lower_function};
pub(crate) use resolve::{ImplHeader, ModuleItems, Scope, Uses};
pub(crate) use source::{Output, Source};
pub(crate) use syntax::{
    assignment_symbol, field_name, is_attribute, is_consumer, is_mentioned, is_of_rayon, names_in,
    parse_item, quoted, unbracketed, ungrouped,
};
