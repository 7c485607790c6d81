//! Decides who runs what, and where the PEs meet.

mod agreement;
mod balance;
mod cost;
mod cuts;
mod decompose;
mod divide;
mod fusion;
mod guards;
mod independence;
mod journey;
mod relay;
mod renaming;
mod restructure;
mod scalars;
mod scratch;
mod sections;
mod steps;
mod synchronise;
mod tasks;
mod transfers;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use cost::Costs;
pub(crate) use cuts::{Cut, Line, Part, Space, SpaceId};
pub(crate) use decompose::Decomposition;
pub(crate) use divide::Division;
pub(crate) use guards::Guard;
pub(crate) use journey::{Journey, Piece};
pub(crate) use renaming::Saved;
pub(crate) use restructure::Nests;
pub(crate) use scalars::{Increment, Role};
pub(crate) use sections::{Seat, Section, Stripe, likely_ranges};
pub(crate) use steps::{Phase, Placement, Step};
pub(crate) use tasks::{Graph, Task};
pub(crate) use transfers::Transfer;
pub(crate) use windows::Window;

use crate::ir::{Form, Node, Region, VariableId};
use crate::model::{List, Model};
use crate::refusal::Refusal;

pub(crate) struct Plan<'r> {
    /// Every PE takes these steps.
    pub(crate) steps: Vec<Step<'r>>,
    pub(crate) decomposition: Decomposition,
    /// Empty for the lowering in place.
    pub(crate) journey: Journey,
    /// Unless these pass, each PE is sent the whole of each array that is only read.
    pub(crate) hopes: Option<Vec<Guard>>,
    pub(crate) guards: Vec<Guard>,
    /// For each of the model's lists: on their one length, and on each of them.
    pub(crate) list_guards: Vec<[Vec<Guard>; 2]>,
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
        let Division { mut steps, mut numbers, mut guards, mut nests, .. } = division;
        let decomposition = decompose::decompose(&mut steps, region, model);
        guards.splice(..0, guards::of(&model.obligations, model)?);
        let leaks =
            steps.iter().flat_map(Step::phases).any(|phase| phase.leaks(region).next().is_some());
        // An `unsafe` call may rely on the checks of an earlier loop, which no access shows either.
        let is_opaque = |node: Node<'_>| node.has_form(|form| *form == Form::Opaque);
        let leaks = leaks || region.is_unsafe && region.nodes().any(is_opaque);
        let (mut journey, mut hopes) = (Journey::default(), None);
        if region.is_distributed {
            decomposition.check(&steps, region)?;
            // The PEs now compute for themselves what the first would have told them.
            numbers.extend(agreement::establish(&mut steps, region, model)?);
            journey = transfers::insert(&mut steps, region, model);
            hopes = guards::of(&model.hopes, model).ok();
        } else {
            synchronise::insert_barriers(&mut steps, model, leaks);
        }
        if !leaks {
            restructure::find_nests(&steps, region, model, &mut nests);
        }
        if !leaks && !region.is_distributed {
            synchronise::narrow_barriers(&mut steps, model, &decomposition.spaces, &[]);
            fusion::fuse(&mut steps, region, model, &nests);
        }
        guards.extend(restructure::guard(&nests));
        guards.sort_by_key(|guard| guard.hazard);
        let of_list = |list: &List| {
            let elements = list.elements.as_deref().unwrap_or_default();
            Ok([guards::of(&list.obligations, model)?, guards::of(elements, model)?])
        };
        Ok(Self {
            list_guards: model.lists.iter().map(of_list).collect::<Result<_, Refusal>>()?,
            steps,
            decomposition,
            journey,
            hopes,
            guards,
            windows: windows::of(region, model),
            costs: Costs::of(region, model, &nests),
            nests,
            numbers,
        })
    }

    pub(crate) fn space(&self, id: SpaceId) -> &Space {
        &self.decomposition.spaces[id]
    }

    pub(crate) fn phases(&self) -> Vec<&Phase<'r>> {
        self.steps.iter().flat_map(Step::phases).collect()
    }
}
