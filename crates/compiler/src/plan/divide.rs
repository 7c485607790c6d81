//! Finds the outermost loops whose iterations are independent, and the control flow around them.

use std::collections::{BTreeMap, BTreeSet};

use super::independence::{self, Independent};
use super::{
    Guard, Nests, Phase, Placement, Role, Step, agreement, balance, relay, scalars, tasks,
};
use crate::ir::{Loop, Node, Region, Stmt, VariableId};
use crate::model::Model;
use crate::nest::Nest;
use crate::refusal::Refusal;

/// No array has owners yet, and all writing that is not shared is on the first PE.
#[derive(Default)]
pub(crate) struct Division<'r> {
    pub(super) steps: Vec<Step<'r>>,
    pub(super) numbers: BTreeSet<VariableId>,
    pub(super) guards: Vec<Guard>,
    pub(super) nests: Nests<'r>,
    /// Why each loop that was tried is not divided. Inner loops come first.
    pub(crate) obstacles: Vec<(VariableId, Refusal)>,
    /// Whether guards may rule out dependences.
    pub(crate) is_speculative: bool,
    /// Why the region cannot run.
    pub(crate) failure: Option<Refusal>,
}

impl<'r> Division<'r> {
    pub(crate) fn of(region: &'r Region, model: &Model) -> Self {
        let sure = Self::attempt(region, model, Aim::Sure);
        if divides(&sure.steps)
            || !sure.obstacles.iter().any(|(_, obstacle)| obstacle.may_be_guarded)
        {
            return sure;
        }
        Some(Self::attempt(region, model, Aim::Speculative))
            .filter(|guess| guess.failure.is_none())
            .unwrap_or(sure)
    }

    /// For a region in which no loop can be divided. It fails unless some can run side by side.
    pub(crate) fn of_tasks(region: &'r Region, model: &Model) -> Self {
        Self::attempt(region, model, Aim::Tasks)
    }

    /// Whether the PEs could share any of its loops.
    pub(crate) fn divides(&self) -> bool {
        divides(&self.steps)
    }

    /// Whether it rests on a guess that may well fail, and would take the rest of a region with it.
    pub(crate) fn is_risky(&self) -> bool {
        self.is_speculative
            || self.steps.iter().flat_map(Step::phases).any(|phase| phase.inspector.is_some())
    }

    /// Whether each outermost loop is divided or pipelined, so that no plan could do much better.
    pub(crate) fn shares_outermost_loops(&self) -> bool {
        let is_relay = |phase: &&Phase<'_>| phase.placement == Placement::Relay;
        self.failure.is_none()
            && self.steps.iter().all(|step| match step {
                Step::Phase(phase) => {
                    phase.is_shared() || Node::Stmt(phase.stmt).loops().is_empty()
                }
                _ => step.phases().iter().any(is_relay),
            })
    }

    /// Grows with the number of loops that are at or inside a shared one.
    pub(crate) fn reach(&self) -> usize {
        let shared = self.steps.iter().flat_map(Step::phases).filter(|phase| phase.is_shared());
        shared
            .filter(|_| self.failure.is_none())
            .map(|phase| Node::Stmt(phase.stmt).loops().len())
            .sum()
    }

    fn attempt(region: &'r Region, model: &Model, aim: Aim) -> Self {
        let is_speculative = aim == Aim::Speculative;
        let mut divider =
            Divider { region, model, division: Self { is_speculative, ..Self::default() } };
        let mut steps = divider.stmts(&region.body);
        let mut division = divider.division;
        // No edge would order the uses of a reference that is kept in an array.
        let leaks =
            steps.iter().flat_map(Step::phases).any(|phase| phase.leaks(region).next().is_some());
        let must_take_turns = leaks || region.is_unsafe;
        if !region.is_distributed && !must_take_turns && (aim == Aim::Tasks || divides(&steps)) {
            tasks::gather(&mut steps, region, model, &[]);
            if !divides(&steps) {
                tasks::gather_inside(&mut steps, region, model, &[]);
            }
        }
        let has_tasks = steps.iter().any(|step| !step.graphs().is_empty());
        let pushed = region.arrays.iter().find(|array| array.pushes.is_some());
        let numbers = if let Some(array) = pushed.filter(|_| region.is_distributed) {
            let reason = format!("`{}` grows, and so cannot be distributed", array.name);
            Err(Refusal::new(reason).advise("make it at its full length, and assign its elements"))
        } else if has_tasks || aim != Aim::Tasks && divides(&steps) {
            agreement::establish(&mut steps, region, model)
        } else {
            Err(division.chief_obstacle(region))
        };
        match numbers {
            Ok(numbers) => division.numbers = numbers,
            Err(refusal) => division.failure = Some(refusal),
        }
        Self { steps, ..division }
    }

    /// A loop over time is expected to be sequential, and so is a sum into a local.
    fn chief_obstacle(&self, region: &Region) -> Refusal {
        let loops = region.nodes().flat_map(Node::loops);
        let sums: Vec<_> = loops
            .filter(|inner| !inner.nodes().any(Node::writes_array))
            .map(|inner| inner.counter)
            .collect();
        let chief = self
            .obstacles
            .iter()
            .find(|(counter, _)| !sums.contains(counter))
            .or(self.obstacles.first());
        chief.map_or_else(|| Refusal::new("there is no loop"), |(_, obstacle)| obstacle.clone())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    Sure,
    Speculative,
    Tasks,
}

fn divides(steps: &[Step<'_>]) -> bool {
    steps.iter().flat_map(Step::phases).any(Phase::is_shared)
}

struct Divider<'r, 'm> {
    region: &'r Region,
    model: &'m Model,
    division: Division<'r>,
}

impl<'r> Divider<'r, '_> {
    fn stmts(&mut self, stmts: &'r [Stmt]) -> Vec<Step<'r>> {
        stmts.iter().map(|stmt| self.stmt(stmt)).collect()
    }

    fn stmt(&mut self, stmt: &'r Stmt) -> Step<'r> {
        let node = Node::Stmt(stmt);
        match stmt {
            Stmt::Loop(inner) => match independence::check(
                inner,
                self.region,
                self.model,
                self.division.is_speculative,
            ) {
                Ok(Independent { scalars, private, saved, guards }) => {
                    self.division.guards.extend(guards);
                    let regroups =
                        scalars.values().any(|role| matches!(role, Role::Regrouped { .. }));
                    let placement = if regroups { Placement::Chunks } else { Placement::Blocks };
                    let phase = Phase { saved, ..Phase::new(stmt, placement, scalars) };
                    let mut phase = private.add_to(phase, inner, self.region);
                    balance::even_out(&mut phase, self.region, self.model);
                    return Step::Phase(phase);
                }
                Err(obstacle) => {
                    let mut body = self.stmts(&inner.body);
                    let (placement, scalars) = match self.region.is_distributed {
                        true => (
                            Placement::Relay,
                            relay::with_messages(inner, &body, self.region, self.model),
                        ),
                        false => (Placement::Team, self.restructure(inner, &body)),
                    };
                    if let Some(scalars) = scalars {
                        let inside = Vec::from_iter(node.loops().iter().map(|own| own.counter));
                        self.division.obstacles.retain(|(id, _)| !inside.contains(id));
                        return Step::Phase(Phase::new(stmt, placement, scalars));
                    }
                    if !self.region.is_distributed {
                        self.pipeline(inner, &mut body);
                    }
                    self.division
                        .obstacles
                        .push((inner.counter, obstacle.or_at(self.region[inner.counter].span)));
                    if divides(&body) || node.concerns_all() {
                        return Step::Repeat(inner, body);
                    }
                }
            },
            Stmt::If { condition, then, otherwise } => {
                let (then, otherwise) = (self.stmts(then), self.stmts(otherwise));
                if divides(&then) || divides(&otherwise) || node.concerns_all() {
                    return Step::Branch { condition, is_agreed: false, then, otherwise };
                }
            }
            Stmt::Break(counter) => return Step::Break(*counter),
            _ => {}
        }
        Step::Phase(Phase::sequential(stmt, self.region))
    }

    /// Turns into relays those steps of a sweep that are sequential, or are wavefronts of their own.
    fn pipeline(&mut self, sweep: &'r Loop, body: &mut [Step<'r>]) {
        let (region, model, Division { nests, obstacles, .. }) =
            (self.region, self.model, &mut self.division);
        let is_sequential = |step: &Step<'_>| match step {
            Step::Phase(Phase { stmt: Stmt::Loop(inner), placement: Placement::Team, .. }) => {
                nests[&inner.counter].is_wavefront()
            }
            Step::Phase(Phase { stmt: Stmt::Loop(_), placement, .. }) => {
                *placement == Placement::First
            }
            Step::Repeat(_, body) => relay::shares_only_relays(body),
            _ => false,
        };
        // The PEs would meet in each iteration of the sweep, and the pipeline would never fill.
        let meets = |step: &Step<'_>| step.all().iter().any(|step| step.synchronises());
        if !model.bounds.contains_key(&sweep.counter) || body.iter().any(meets) {
            return;
        }
        let places = (0..body.len()).filter(|&place| is_sequential(&body[place]));
        let relays = places.map(|place| {
            Some((place, relay::in_place(&sweep.body[place], sweep.counter, region, model)?))
        });
        let relays: Option<Vec<_>> = relays.collect();
        for (place, phase) in relays.into_iter().flatten() {
            let inside =
                Vec::from_iter(Node::Stmt(phase.stmt).loops().iter().map(|own| own.counter));
            obstacles.retain(|(id, _)| !inside.contains(id));
            nests.retain(|id, _| !inside.contains(id));
            body[place] = Step::Phase(phase);
        }
    }

    /// Makes a nest of a loop, if that is better than repeating the steps of its body. Returns its reductions.
    fn restructure(
        &mut self,
        inner: &'r Loop,
        body: &[Step<'_>],
    ) -> Option<BTreeMap<VariableId, Role>> {
        let (region, model) = (self.region, self.model);
        let Division { nests, is_speculative, .. } = &mut self.division;
        // A guess is made only after every nest has been tried.
        (!*is_speculative && model.bounds.contains_key(&inner.counter)).then_some(())?;
        (!model.is_tiny(inner)).then_some(())?;
        let scalars = scalars::in_divided_loop(inner, region, model, false).ok()?;
        scalars.values().all(|role| role.is_unordered()).then_some(())?;
        let inside: Vec<_> =
            inner.nodes().flat_map(Node::loops).map(|nested| nested.counter).collect();
        let divided = body
            .iter()
            .flat_map(Step::phases)
            .filter_map(Phase::divided)
            .map(|nested| nested.counter);
        // A wavefront through a solid fills and drains once, and one through each plane each time.
        let is_a_plane = |nest: &Nest<'_>| {
            nest.is_wavefront() && relay::writes_along(nest.root, inner.counter, model)
        };
        let is_shared = |id: &VariableId| nests.get(id).is_some_and(|nest| !is_a_plane(nest));
        let divided: Vec<_> = divided.chain(inside.iter().copied().filter(is_shared)).collect();
        let nest =
            Nest::on_all_pes(inner, &divided, Nest::TYPICAL_TRIPS * entries(body), region, model)?;
        nests.retain(|id, _| !inside.contains(id));
        nests.insert(inner.counter, nest);
        Some(scalars)
    }
}

/// About how many times some steps enter a loop that the PEs share.
fn entries(steps: &[Step<'_>]) -> f64 {
    let count = |step: &Step<'_>| match step {
        Step::Repeat(_, body) => Nest::TYPICAL_TRIPS * entries(body),
        Step::Branch { then, otherwise, .. } => entries(then).max(entries(otherwise)),
        _ => f64::from(u8::from(divides(std::slice::from_ref(step)))),
    };
    steps.iter().map(count).sum()
}
