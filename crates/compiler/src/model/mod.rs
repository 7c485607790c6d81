//! The region as integer sets: which iterations run, and which elements they touch.
//!
//! The model assumes that subscripts are computed without overflow and are in bounds. Each such
//! assumption is kept as an [`Obligation`], which a guard will check before the region runs.

mod affine;
mod build;
mod delinearise;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::ir::{AccessId, ArrayId, Region, TypeId, VariableId};
use crate::poly::Poly;

#[derive(Default)]
pub(crate) struct Model {
    /// Of the loops whose bounds are affine. The counters of the others are unknown values.
    pub(crate) bounds: BTreeMap<VariableId, Bounds>,
    pub(crate) accesses: BTreeMap<AccessId, Touch>,
    pub(crate) obligations: Vec<Obligation>,
    /// The types that it takes to be integers.
    pub(crate) integers: BTreeSet<TypeId>,
    /// The meaning of each [`Symbol::Derived`](crate::poly::Symbol::Derived).
    pub(crate) derived: BTreeMap<usize, Derived>,
    /// The variables from outside the region that subscripts, bounds and conditions depend on.
    pub(crate) parameters: BTreeSet<VariableId>,
}

impl Model {
    pub(crate) fn of(region: &Region) -> Self {
        let mut model = build::model(region);
        delinearise::written_arrays(region, &mut model);
        model
    }

    pub(crate) fn is_parameter(&self, variable: VariableId) -> bool {
        self.parameters.contains(&variable)
    }

    /// The counters of the affine loops around an affine loop.
    pub(crate) fn outer_counters(&self, counter: VariableId) -> &[VariableId] {
        let counters = &self.bounds[&counter].domain.counters;
        &counters[..counters.len() - 1]
    }
}

/// A function of two invariants, which is computed before the region.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Derived {
    pub(crate) function: Function,
    pub(crate) operands: [Poly; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Function {
    Quotient,
    Least,
    Greatest,
}

/// A loop's counter runs over `start..end`.
pub(crate) struct Bounds {
    pub(crate) start: Poly,
    pub(crate) end: Poly,
    pub(crate) is_reversed: bool,
    /// The user's variable. It is the counter itself, unless the loop has a step.
    pub(crate) value: Poly,
    /// Of the loop's body.
    pub(crate) domain: Rc<Domain>,
}

/// A set that includes every iteration in which some piece of code runs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Domain {
    /// Of the enclosing affine loops, outermost first.
    pub(crate) counters: Vec<VariableId>,
    /// A union of sets, in each of which none of the polynomials is negative.
    pub(crate) cases: Vec<Vec<Poly>>,
}

/// What one access touches.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Touch {
    pub(crate) array: ArrayId,
    pub(crate) is_write: bool,
    /// As written. `None` is not affine, and is checked when it is used.
    pub(crate) subscripts: Vec<Option<Poly>>,
    /// The subscripts with flat ones taken apart, so that `i * n + j` is `i` and `j`. Two accesses
    /// touch the same element only if all their coordinates agree.
    pub(crate) coordinates: Vec<Option<Poly>>,
    pub(crate) domain: Rc<Domain>,
}

impl Touch {
    /// How far each subscript moves from one iteration of a loop to the next, if that is constant.
    pub(crate) fn steps(
        &self,
        counter: VariableId,
    ) -> impl DoubleEndedIterator<Item = Option<i64>> {
        self.subscripts
            .iter()
            .map(move |subscript| subscript.as_ref()?.coefficient(counter).as_constant())
    }
}

/// `natural` must not be negative anywhere in `domain`.
pub(crate) struct Obligation {
    pub(crate) natural: Poly,
    pub(crate) domain: Rc<Domain>,
    pub(crate) otherwise: Hazard,
}

/// In the order in which they are reported, when several are present.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hazard {
    OutOfBounds(ArrayId),
    Overflow,
    OutOfRow(ArrayId),
}

impl Obligation {
    /// That `least <= value <= greatest`.
    fn between(
        least: &Poly,
        value: &Poly,
        greatest: &Poly,
        domain: &Rc<Domain>,
        otherwise: Hazard,
    ) -> [Self; 2] {
        [value - least, greatest - value].map(|natural| Self {
            natural,
            domain: domain.clone(),
            otherwise,
        })
    }
}
