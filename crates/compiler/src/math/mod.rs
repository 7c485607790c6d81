//! Integer polynomials, and systems of constraints on them. Nothing here knows about loops.

mod poly;
mod solver;

pub(crate) use poly::{Monomial, Poly, Symbol, implies, tighten};
pub(crate) use solver::{gcd, may_hold};
