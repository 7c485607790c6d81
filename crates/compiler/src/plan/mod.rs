//! Decides who runs what, and where the PEs meet.

mod cost;
mod divide;
mod guards;
mod ownership;
#[cfg(test)]
mod print;
mod synchronise;
mod windows;

use std::collections::BTreeMap;

pub(crate) use cost::Costs;
pub(crate) use guards::Guard;
pub(crate) use windows::Window;

use crate::ir::{Expr, Loop, Refusal, Region, Stmt, VariableId};
use crate::model::Model;
use crate::poly::Poly;

pub(crate) struct Plan<'r> {
    /// Every PE takes these steps.
    pub(crate) steps: Vec<Step<'r>>,
    pub(crate) spaces: Vec<Space>,
    pub(crate) guards: Vec<Guard>,
    /// By innermost loop.
    pub(crate) windows: BTreeMap<VariableId, Vec<Window>>,
    pub(crate) costs: Costs,
}

impl<'r> Plan<'r> {
    /// The passes, in order.
    pub(crate) fn of(region: &'r Region, model: &Model) -> Result<Self, Refusal> {
        let mut steps = divide::steps(region, model)?;
        let spaces = ownership::assign(&mut steps, model);
        synchronise::insert_barriers(&mut steps, model);
        Ok(Self {
            steps,
            spaces,
            guards: guards::of(model)?,
            windows: windows::of(region, model),
            costs: Costs::of(region, model),
        })
    }
}

/// Refuses a region in which nothing is parallel, at less cost than planning it.
pub(crate) fn check_divisible(region: &Region, model: &Model) -> Result<(), Refusal> {
    divide::steps(region, model).map(drop)
}

pub(crate) enum Step<'r> {
    /// A loop whose every iteration every PE goes through.
    Repeat(&'r Loop, Vec<Step<'r>>),
    /// The condition is arithmetic on counters and parameters, so all PEs go the same way.
    Branch {
        condition: &'r Expr,
        then: Vec<Step<'r>>,
        otherwise: Vec<Step<'r>>,
    },
    /// A statement with no synchronisation inside it.
    Phase(&'r Stmt, Placement),
    Barrier,
}

/// Which PEs run a phase.
#[derive(PartialEq, Eq)]
pub(crate) enum Placement {
    /// All, each for its own locals. The phase writes no array.
    Everywhere,
    First,
    /// The owner of a position.
    Owner {
        space: SpaceId,
        position: Poly,
    },
    /// The phase is a loop, and iteration `i` goes to the owner of position `i + offset`.
    Aligned {
        space: SpaceId,
        offset: Poly,
    },
    /// The phase is a loop, which is cut into blocks anew each time that it runs.
    Blocks,
}

pub(crate) type SpaceId = usize;

/// Positions, divided among the PEs once for the whole region. The rows of an array, and of all
/// that are aligned with it, stay with one PE in every loop.
pub(crate) struct Space {
    pub(crate) start: Poly,
    pub(crate) end: Poly,
}

impl<'r> Step<'r> {
    /// The phases at or below this step.
    fn phases(&self) -> Vec<(&'r Stmt, &Placement)> {
        match self {
            Self::Repeat(_, body) => body.iter().flat_map(Self::phases).collect(),
            Self::Branch { then, otherwise, .. } => {
                then.iter().chain(otherwise).flat_map(Self::phases).collect()
            }
            Self::Phase(stmt, placement) => vec![(stmt, placement)],
            Self::Barrier => Vec::new(),
        }
    }
}
