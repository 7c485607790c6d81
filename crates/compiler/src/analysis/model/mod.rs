//! The region as integer sets: which iterations run, and which elements they touch.
//!
//! The model assumes that subscripts are computed without overflow and are in bounds. Each such
//! assumption is kept as an [`Obligation`], which a guard will check before the region runs.

mod affine;
mod build;
mod conditions;
mod delinearise;
mod interval;
mod lists;
mod loops;
mod panics;
mod parts;
mod remainders;
mod termination;
mod unrolling;
mod wraps;

use std::rc::Rc;

use crate::collections::{Map, Set};
use crate::ir::{AccessId, ArrayId, Invariant, Node, Region, Token, TypeId, Usage, VariableId};
use crate::math::Poly;
use crate::refusal::Refusal;

pub(crate) use interval::Interval;
pub(crate) use lists::List;
pub(crate) use panics::Panics;
pub(crate) use termination::follows;
pub(crate) use unrolling::Unrolling;

#[derive(Default)]
pub(crate) struct Model {
    /// Of the loops whose bounds are affine. The counters of the others are unknown values.
    pub(crate) bounds: Map<VariableId, Bounds>,
    pub(crate) accesses: Map<AccessId, ArrayRef>,
    pub(crate) obligations: Vec<Obligation>,
    /// Where these hold, the coordinates of the arrays that are only read are exact too.
    pub(crate) optional_obligations: Vec<Obligation>,
    /// By class: one for each coordinate.
    pub(crate) axes: Map<ArrayId, Vec<Axis>>,
    /// The types that it takes to be integers.
    pub(crate) integers: Set<TypeId>,
    /// The meaning of each [`Symbol::Derived`](crate::math::Symbol::Derived).
    pub(crate) derived: Map<usize, Derived>,
    /// The meaning of each [`Symbol::Invariant`](crate::math::Symbol::Invariant).
    pub(crate) invariants: Map<usize, (Invariant, Sort)>,
    /// The variables from outside the region that subscripts, bounds and conditions depend on.
    pub(crate) parameters: Set<VariableId>,
    /// The requirements that have become obligations, and the operations that obligations keep from panicking.
    pub(crate) guarded: Set<Token>,
    /// The accesses whose subscripts are not all affine, but are all shown to be in bounds.
    pub(crate) bounded: Set<AccessId>,
    /// For the loops whose bodies are one `if`.
    pub(crate) selections: Map<VariableId, Selection>,
    pub(crate) lists: Vec<List>,
    /// By template.
    local_subscripts: Map<Token, lists::LocalSubscript>,
    /// How many elements the region pushes.
    pub(crate) pushed: Map<ArrayId, Poly>,
    has_parts: bool,
}

impl Model {
    pub(crate) fn of(region: &Region) -> Result<Self, Refusal> {
        let mut model = build::model(region)?;
        delinearise::arrays(region, &mut model, &Map::new());
        Ok(model)
    }

    /// The same, on the guess that some array holds several grids that do not overlap.
    pub(crate) fn with_parts(&self, region: &Region) -> Option<Self> {
        let bases = Some(parts::bases(region, self))
            .filter(|bases| !bases.is_empty() && !self.has_parts)?;
        let mut model = Self { has_parts: true, ..build::model(region).ok()? };
        parts::keep_apart(&bases, &mut model);
        delinearise::arrays(region, &mut model, &bases);
        Some(model)
    }

    /// Those of the accesses at and below a node.
    pub(crate) fn references(&self, node: Node<'_>) -> impl Iterator<Item = &ArrayRef> + use<'_> {
        node.accesses().into_iter().map(|id| &self.accesses[&id])
    }

    /// The axis whose coordinates are the subscripts of a dimension, unless those are taken apart.
    pub(crate) fn only_axis(&self, class: ArrayId, dimension: usize) -> Option<usize> {
        let mut axes =
            self.axes[&class].iter().enumerate().filter(|own| own.1.dimension == dimension);
        axes.next().filter(|_| axes.next().is_none()).map(|own| own.0)
    }

    pub(crate) fn is_parameter(&self, variable: VariableId) -> bool {
        self.parameters.contains(&variable)
    }

    /// A loop's number of iterations, if that is constant.
    pub(crate) fn trips(&self, counter: VariableId) -> Option<i64> {
        self.bounds.get(&counter).and_then(|bounds| (&bounds.end - &bounds.start).as_constant())
    }

    /// Whether the optimiser is likely to unroll a loop in full, and fold what depends on its counter.
    pub(crate) fn is_unrolled(&self, counter: VariableId) -> bool {
        self.bounds.get(&counter).is_some_and(|bounds| bounds.is_unrolled)
    }

    /// None of these is negative, just when an affine loop's counter is in its range.
    pub(crate) fn limits(&self, counter: VariableId) -> Vec<Poly> {
        let (bounds, counter) = (&self.bounds[&counter], Poly::counter(counter));
        let ends = [&bounds.end].into_iter().chain(&bounds.caps);
        ends.map(|end| &(end - &counter) + -1).chain([&counter - &bounds.start]).collect()
    }

    /// The counters of the affine loops around an affine loop.
    pub(crate) fn outer_counters(&self, counter: VariableId) -> &[VariableId] {
        let counters = &self.bounds[&counter].domain.counters;
        &counters[..counters.len() - 1]
    }
}

/// Coordinate `c` names the `stride` subscripts from `base + c * stride` on, among those that the
/// earlier axes of its dimension have left.
pub(crate) struct Axis {
    pub(crate) dimension: usize,
    pub(crate) stride: Poly,
    pub(crate) base: Poly,
}

/// What the symbol of an invariant expression stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Integer,
    /// 1 if a condition holds, -1 if it does not, and 0 if it cannot be evaluated in advance.
    Truth,
}

/// A function of two invariants, which is computed before the region.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Derived {
    pub(crate) function: Function,
    pub(crate) operands: [Poly; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Function {
    /// It is 0 if the divisor is. An obligation rules that out where the division is reached.
    Quotient,
    Least,
    Greatest,
}

/// A loop's counter runs over `start..end`, and stays below each of `caps`.
pub(crate) struct Bounds {
    pub(crate) start: Poly,
    pub(crate) end: Poly,
    pub(crate) caps: Vec<Poly>,
    pub(crate) is_reversed: bool,
    is_unrolled: bool,
    /// The user's variable. It is the counter itself, unless the loop has a step.
    pub(crate) value: Poly,
    /// Of the loop's body.
    pub(crate) domain: Rc<Domain>,
    /// As for [`ArrayRef::conditions`].
    pub(crate) conditions: usize,
    pub(crate) inductions: Map<VariableId, Induction>,
}

/// A variable to which each iteration adds the same amount.
pub(crate) struct Induction {
    /// Before the loop.
    pub(crate) first: Poly,
    pub(crate) step: Poly,
    /// As an iteration begins.
    pub(crate) value: Poly,
}

/// A set that includes every iteration in which some piece of code runs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Domain {
    /// Of the enclosing affine loops, outermost first.
    pub(crate) counters: Vec<VariableId>,
    /// A union of sets, in each of which none of the polynomials is negative.
    pub(crate) cases: Vec<Vec<Poly>>,
    /// All of these hold too.
    pub(crate) congruences: Vec<Congruence>,
}

/// `value` is a multiple of `modulus`, as `i + j - colour` is of 2 in a red-black sweep.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Congruence {
    pub(crate) value: Poly,
    pub(crate) modulus: i64,
}

/// The only iterations of an innermost loop that do anything, or in which its first branch is taken.
pub(crate) enum Selection {
    /// The counter is congruent to the value.
    Every(Congruence),
    /// The counter is at least each of `starts`, and below each of `ends`, and nothing in `outer` is negative.
    Between { starts: Vec<Poly>, ends: Vec<Poly>, outer: Vec<Poly> },
}

/// An array reference: the elements that one access in the source reaches, as polynomials in the
/// counters of the loops around it.
pub(crate) struct ArrayRef {
    pub(crate) id: AccessId,
    pub(crate) array: ArrayId,
    /// See [`Array::class`](crate::ir::Array::class).
    pub(crate) class: ArrayId,
    pub(crate) field: Option<String>,
    pub(crate) usage: Usage,
    /// As written. `None` is not affine, and is checked when it is used.
    pub(crate) subscripts: Vec<Option<Poly>>,
    /// The subscripts with flat ones taken apart, so that `i * n + j` is `i` and `j`. Two accesses
    /// reference the same element of a written array only if all their coordinates agree.
    pub(crate) coordinates: Vec<Option<Poly>>,
    /// For the dimensions whose subscripts wrap around: some values, of which the subscript is one.
    alternatives: Vec<(usize, Vec<Poly>)>,
    pub(crate) domain: Rc<Domain>,
    /// Rises with the order of evaluation in one iteration.
    pub(crate) order: usize,
    /// How many branches, and loops that are not affine, are around it.
    pub(crate) conditions: usize,
}

impl ArrayRef {
    pub(crate) fn is_write(&self) -> bool {
        self.usage != Usage::Read
    }

    pub(crate) fn is_read(&self) -> bool {
        self.usage != Usage::Write
    }

    /// Whether the two may have bytes in common, if their subscripts meet.
    pub(crate) fn shares_fields_with(&self, other: &Self) -> bool {
        self.class == other.class
            && (self.field == other.field || self.field.is_none() || other.field.is_none())
    }

    pub(crate) fn moves_with(&self, counter: VariableId) -> bool {
        self.subscripts.iter().flatten().any(|own| own.has_counter(counter))
    }

    pub(crate) fn step_along_row(&self, counter: VariableId) -> Option<i64> {
        step_along_row(&self.subscripts, counter)
    }
}

/// How far the last subscript moves in each iteration of a loop, if that is constant and the others stay.
pub(crate) fn step_along_row(subscripts: &[Option<Poly>], counter: VariableId) -> Option<i64> {
    let mut steps =
        subscripts.iter().rev().map(|own| own.as_ref()?.coefficient(counter).as_constant());
    steps.next()?.filter(|_| steps.all(|step| step == Some(0)))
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
    Arm,
    ZeroDivisor,
    OutOfBounds(ArrayId),
    Assertion,
    Overflow,
    OutOfRow(ArrayId),
    UnequalSwap(ArrayId),
    Overlap(ArrayId),
}

impl Hazard {
    pub(crate) fn describe(self, region: &Region) -> String {
        let name = |array: ArrayId| &region[array].name;
        match self {
            Self::OutOfBounds(array) => {
                format!("a subscript of `{}` may be out of bounds", name(array))
            }
            Self::Arm => "a branch that only the original code can run may be taken".to_owned(),
            Self::ZeroDivisor => "a subscript or a loop bound may divide by zero".to_owned(),
            Self::Assertion => "an assertion or a check of a length may fail".to_owned(),
            Self::Overflow => "a subscript, a loop bound or a condition may overflow".to_owned(),
            Self::OutOfRow(array) => {
                format!("a flat subscript of `{}` may leave its row", name(array))
            }
            Self::UnequalSwap(array) => {
                format!("`{}` is swapped with an array of another shape", name(array))
            }
            Self::Overlap(array) => format!("two parts of `{}` may overlap", name(array)),
        }
    }
}

impl Obligation {
    /// The same, only where one of `cases` holds. These are about invariants.
    fn within(self, cases: &[Vec<Poly>]) -> Self {
        let (counters, cases) =
            (self.domain.counters.clone(), conditions::restrict(&self.domain.cases, cases));
        Self { domain: Rc::new(Domain { counters, cases, congruences: Vec::new() }), ..self }
    }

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
