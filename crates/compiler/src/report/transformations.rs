//! Names what a plan does to each loop.

use super::Transformation;
use super::describe::Describer;
use crate::ir::{Node, VariableId};
use crate::nest::{Change, Crew, Nest};
use crate::plan::{Cut, Line, Phase, Placement, Role, Step};

impl Describer<'_> {
    /// In the order of the loops in the source.
    pub(super) fn transformations(&self) -> Vec<Transformation> {
        let mut found = Vec::new();
        for step in self.plan.steps.iter().flat_map(Step::all) {
            if let Step::Repeat(_, body) = step {
                found.extend(self.between_loops(body));
            }
        }
        found.extend(self.between_loops(&self.plan.steps));
        found.extend(self.plan.phases().into_iter().flat_map(|phase| self.of_phase(phase)));
        for nest in self.plan.nests.values() {
            found.extend(
                nest.changes.iter().map(|(counter, change)| self.change(*counter, change, nest)),
            );
        }
        let loops = self.region.nodes().flat_map(Node::loops);
        let mut ordered = Vec::new();
        for inner in loops {
            let (counter, span) = (inner.counter, self.region[inner.counter].span);
            let mut own: Vec<_> = found.extract_if(.., |(id, ..)| *id == counter).collect();
            own.dedup();
            if !own.is_empty() && inner.range.as_ref().is_some_and(|range| range.step().is_some()) {
                own.insert(0, (counter, "normalisation", "counts its steps from 0".to_owned()));
            }
            let name = &self.region[counter].name;
            ordered.extend(own.into_iter().map(|(_, kind, effect)| Transformation {
                span,
                kind,
                effect: format!("the loop over `{name}` {effect}"),
            }));
        }
        ordered
    }

    fn between_loops(&self, steps: &[Step<'_>]) -> Vec<(VariableId, &'static str, String)> {
        let pairs = steps.windows(2).filter_map(|pair| match pair {
            [Step::Phase(first), Step::Phase(second)]
                if !first.combines() && !self.region.is_distributed =>
            {
                first.divided().and(Some((second.divided()?.counter, second.is_fused)))
            }
            _ => None,
        });
        let words = |(second, is_fused): (VariableId, bool)| {
            let fusion =
                (second, "fusion", "runs a strip at a time with the loop before it".to_owned());
            [(second, "barrier removal", "need not wait for the loop before it".to_owned())]
                .into_iter()
                .chain(is_fused.then_some(fusion))
        };
        pairs.flat_map(words).collect()
    }

    fn of_phase(&self, phase: &Phase<'_>) -> Vec<(VariableId, &'static str, String)> {
        if phase.placement == Placement::Cuts {
            let along = |cut: &Cut<'_>| match self.plan.space(cut.space).line {
                Line::All => division(false),
                Line::Rows => ("grid division", "has one block for each row of PEs".to_owned()),
                Line::Columns => {
                    ("grid division", "has one block for each column of PEs".to_owned())
                }
            };
            let loops =
                phase.cuts.iter().flat_map(|cut| cut.counters().map(move |id| (id, along(cut))));
            return loops.map(|(counter, (kind, effect))| (counter, kind, effect)).collect();
        }
        let Some(inner) = phase.divided().filter(|_| !self.is_repeated(phase)) else {
            return Vec::new();
        };
        let mut found = vec![match phase.placement {
            Placement::SelfScheduled => {
                ("self-scheduling", "goes in chunks to whichever PE is free".to_owned())
            }
            Placement::Relay => {
                ("wavefront", "is a relay, in which each PE follows the one before it".to_owned())
            }
            ref other => division(*other == Placement::Cyclic),
        }];
        let private =
            phase.scalars.iter().filter(|(_, role)| matches!(role, Role::Private | Role::Last));
        found.extend(private.map(|(&id, _)| {
            ("scalar renaming", format!("gives each PE its own `{}`", self.region[id].name))
        }));
        found.extend(phase.scratch.iter().map(|&id| {
            ("array expansion", format!("gives each PE its own `{}`", self.region[id].name))
        }));
        let saved = phase.saved.iter().flat_map(|saved| &saved.reads);
        found.extend(saved.map(|read| {
            (
                "array renaming",
                format!(
                    "reads `{}` from a copy at the end of each PE's block",
                    self.region.sites[read.0].1
                ),
            )
        }));
        found.into_iter().map(|(kind, effect)| (inner.counter, kind, effect)).collect()
    }

    fn change(
        &self,
        counter: VariableId,
        change: &Change,
        nest: &Nest<'_>,
    ) -> (VariableId, &'static str, String) {
        let name = |id: &VariableId| &self.region[*id].name;
        let (kind, mut effect) = match change {
            Change::Splitting => (
                "index splitting",
                "is split at the iteration that the others depend on".to_owned(),
            ),
            Change::Distribution => {
                ("distribution", "becomes a loop for each group of its statements".to_owned())
            }
            Change::Fusion(other) => {
                ("fusion", format!("shares its blocks with the loop over `{}`", name(other)))
            }
            Change::Interchange(other) => {
                ("interchange", format!("moves outside the loop over `{}`", name(other)))
            }
            Change::Expansion(local) => (
                "scalar expansion",
                format!("keeps `{}` for each iteration of a tile", name(local)),
            ),
            Change::Packing(read) => (
                "packing",
                format!("reads `{}` from a transposed copy of a tile", self.region.sites[read.0].1),
            ),
            Change::Skewing => ("skewing", "is slanted against the loops around it".to_owned()),
            Change::Tiling(size) => ("tiling", format!("runs in tiles of up to {size}")),
            Change::Jamming { copies, into } => (
                "unroll-and-jam",
                format!("is unrolled {copies} times into the loop over `{}`", name(into)),
            ),
            Change::Division { is_cyclic } => division(*is_cyclic),
            Change::Pipeline { across, is_over_time } => (
                if *is_over_time { "time tiling" } else { "wavefront" },
                format!(
                    "is a DOACROSS pipeline, in which each PE follows its neighbour along `{}`",
                    name(across)
                ),
            ),
            Change::Stages => {
                ("DOPIPE", "is a pipeline with its groups of statements as stages".to_owned())
            }
            Change::Shrinking(distance) => (
                "cycle shrinking",
                format!(
                    "runs {} iterations at once, with a barrier after them",
                    self.poly(distance)
                ),
            ),
            Change::Partitioning(distance) => (
                "minimum-distance partitioning",
                format!("is {} chains that need no barrier", self.poly(distance)),
            ),
        };
        if matches!(nest.crew, Crew::AllIfLarge) {
            effect += ", if the arrays outgrow the caches";
        }
        (counter, kind, effect)
    }
}

fn division(is_cyclic: bool) -> (&'static str, String) {
    match is_cyclic {
        true => ("cyclic division", "is dealt to the PEs in chunks, forth and back".to_owned()),
        false => ("block division", "has one block for each PE".to_owned()),
    }
}
