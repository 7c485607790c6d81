//! Decides who runs what, and where the PEs meet.

mod agreement;
mod balance;
mod cost;
mod divide;
mod fusion;
mod guards;
mod independence;
mod ownership;
mod renaming;
mod restructure;
mod scalars;
mod scratch;
mod synchronise;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use cost::Costs;
pub(crate) use divide::Division;
pub(crate) use guards::Guard;
pub(crate) use renaming::Saved;
pub(crate) use restructure::Nests;
pub(crate) use scalars::{Increment, Role};
pub(crate) use windows::Window;

use crate::ir::{AccessId, ArrayId, Expr, Loop, Node, Region, Stmt, VariableId};
use crate::model::Model;
use crate::poly::Poly;
use crate::refusal::Refusal;

pub(crate) struct Plan<'r> {
    /// Every PE takes these steps.
    pub(crate) steps: Vec<Step<'r>>,
    pub(crate) spaces: Vec<Space>,
    pub(crate) guards: Vec<Guard>,
    /// By innermost loop.
    pub(crate) windows: BTreeMap<VariableId, Vec<Window>>,
    /// The loops that run in a new order, by their outermost.
    pub(crate) nests: Nests<'r>,
    pub(crate) costs: Costs,
    /// The variables that must turn out to be numbers.
    pub(crate) numbers: BTreeSet<VariableId>,
}

impl<'r> Plan<'r> {
    /// The passes that follow the division, in order.
    pub(crate) fn of(
        region: &'r Region,
        model: &Model,
        division: Division<'r>,
    ) -> Result<Self, Refusal> {
        let Division { mut steps, numbers, mut guards, mut nests, .. } = division;
        let spaces = ownership::assign(&mut steps, model);
        let leaks =
            steps.iter().flat_map(Step::phases).any(|phase| phase.leaks(region).next().is_some());
        synchronise::insert_barriers(&mut steps, model, leaks);
        guards.splice(..0, guards::of(model)?);
        if !leaks {
            synchronise::narrow_barriers(&mut steps, model, &[]);
            restructure::find_nests(&steps, region, model, &mut nests);
            fusion::fuse(&mut steps, region, &nests);
        }
        guards.extend(restructure::guard(&nests));
        guards.sort_by_key(|guard| guard.hazard);
        Ok(Self {
            steps,
            spaces,
            guards,
            windows: windows::of(region, model),
            costs: Costs::of(region, model, &nests),
            nests,
            numbers,
        })
    }

    pub(crate) fn phases(&self) -> Vec<&Phase<'r>> {
        self.steps.iter().flat_map(Step::phases).collect()
    }
}

pub(crate) enum Step<'r> {
    /// A loop whose every iteration every PE goes through.
    Repeat(&'r Loop, Vec<Step<'r>>),
    Branch {
        condition: &'r Expr,
        /// The first PE decides for all, which is also a barrier. Otherwise each decides alike.
        is_agreed: bool,
        then: Vec<Step<'r>>,
        otherwise: Vec<Step<'r>>,
    },
    Break(VariableId),
    Phase(Phase<'r>),
    /// With two accesses that it orders.
    Barrier([AccessId; 2]),
    /// A barrier for the owners of positions that are at most `halo` apart.
    Neighbours {
        cause: [AccessId; 2],
        space: SpaceId,
        halo: i64,
    },
}

/// A statement whose accesses the steps around it can take as a whole.
pub(crate) struct Phase<'r> {
    pub(crate) stmt: &'r Stmt,
    pub(crate) placement: Placement,
    /// What becomes of each variable that it changes, unless it runs everywhere.
    pub(crate) scalars: BTreeMap<VariableId, Role>,
    /// The PE with the last iteration uses these arrays, and each other PE one of its own.
    pub(crate) scratch: Vec<ArrayId>,
    pub(crate) saved: Option<Saved>,
    /// It takes turns with the phase before it, a strip of their space at a time.
    pub(crate) is_fused: bool,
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
    /// The same, but the cuts are at places that do not depend on the number of PEs.
    Chunks,
    /// The same, but each PE gets several pieces.
    Cyclic,
    /// The same, but each piece goes to the PE that asks first.
    SelfScheduled,
    /// The phase is a nest that the PEs run together.
    Team,
}

pub(crate) type SpaceId = usize;

/// Positions, divided among the PEs once for the whole region. The rows of an array, and of all
/// that are aligned with it, stay with one PE in every loop.
pub(crate) struct Space {
    pub(crate) start: Poly,
    pub(crate) end: Poly,
    /// Each array that is divided so, and along which of its coordinates.
    pub(crate) arrays: Vec<(ArrayId, usize)>,
}

impl<'r> Phase<'r> {
    fn new(stmt: &'r Stmt, placement: Placement, scalars: BTreeMap<VariableId, Role>) -> Self {
        Self { stmt, placement, scalars, scratch: Vec::new(), saved: None, is_fused: false }
    }

    /// The loop whose iterations the PEs share.
    pub(crate) fn divided(&self) -> Option<&'r Loop> {
        match (self.stmt, &self.placement) {
            (
                Stmt::Loop(inner),
                Placement::Aligned { .. }
                | Placement::Blocks
                | Placement::Chunks
                | Placement::Cyclic
                | Placement::SelfScheduled,
            ) => Some(inner),
            _ => None,
        }
    }

    /// The written arrays into which it may store references in other arrays. No access shows
    /// when those are used.
    fn leaks(&self, region: &Region) -> impl Iterator<Item = ArrayId> {
        let node = Node::Stmt(self.stmt);
        let holders: Vec<_> = node.holders().into_iter().map(|array| region[array].class).collect();
        node.borrowed_arrays().into_iter().filter(move |&array| {
            region[array].is_written && holders.iter().any(|&class| class != region[array].class)
        })
    }

    /// Whether it ends with an exchange of scalars, which is also a barrier.
    pub(crate) fn combines(&self) -> bool {
        self.scalars.values().any(|role| role.is_combined())
    }
}

impl<'r> Step<'r> {
    /// This step and all below it, outer ones first.
    pub(crate) fn all(&self) -> Vec<&Self> {
        let below: [&[Self]; 2] = match self {
            Self::Repeat(_, body) => [body, &[]],
            Self::Branch { then, otherwise, .. } => [then, otherwise],
            _ => [&[], &[]],
        };
        [self].into_iter().chain(below.into_iter().flatten().flat_map(Self::all)).collect()
    }

    pub(crate) fn phases(&self) -> Vec<&Phase<'r>> {
        self.all()
            .into_iter()
            .filter_map(|step| if let Self::Phase(phase) = step { Some(phase) } else { None })
            .collect()
    }

    /// Whether the PEs surely meet in it.
    pub(crate) fn synchronises(&self) -> bool {
        match self {
            Self::Barrier(_) | Self::Neighbours { .. } | Self::Branch { is_agreed: true, .. } => {
                true
            }
            Self::Phase(phase) => phase.combines(),
            _ => false,
        }
    }
}
