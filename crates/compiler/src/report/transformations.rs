//! Names what a schedule does to each loop.

use super::Transformation;
use super::describe::Describer;
use crate::analysis::{Ordered, Role, cost};
use crate::ir;
use crate::ir::{Node, VariableId};
use crate::schedule::{
    Change, Distribution, GridAxis, Nest, Partition, Phase, Placement, Remark, Sharing, Tree, Trees,
};
use crate::target::Target;

impl Describer<'_> {
    /// In the order of the loops in the source.
    pub(super) fn transformations(&self) -> Vec<Transformation> {
        let mut found = Vec::new();
        for step in self.trees.steps() {
            if let Tree::For { body, .. } = step {
                found.extend(self.between_loops(body));
            }
        }
        found.extend(self.between_loops(self.trees));
        found.extend(self.trees.phases().into_iter().flat_map(|phase| self.of_phase(phase)));
        for nest in self.trees.nests() {
            found.extend(
                nest.changes.iter().map(|(counter, change)| self.change(*counter, change, nest)),
            );
        }
        for tree in self.trees.all() {
            if let Tree::Lanes { lanes, .. } = tree {
                let inner = &self.region[lanes.inner.counter].name;
                let effect = format!(
                    "has an iteration in each lane of a vector, through the loop over `{inner}`"
                );
                found.push((lanes.outer.counter, "outer-loop vectorisation", effect));
            }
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

    pub(super) fn declined(&self) -> Vec<Transformation> {
        let describe = |&Remark { counter, transformation, reason }: &Remark| {
            let span = self.region[counter].span;
            Transformation {
                span,
                kind: transformation,
                effect: format!("the loop keeps its order: {reason}"),
            }
        };
        let untiled = self.trees.phases().into_iter().filter_map(|phase| self.untiled(phase));
        let remarks = self.context.remarks.iter().map(describe);
        remarks.chain(untiled.map(|own| describe(&own))).chain(self.unvectorised()).collect()
    }

    /// For a nest that the tiling pass has not looked at.
    fn untiled(&self, phase: &Phase<'_>) -> Option<Remark> {
        let root = phase.divided().filter(|root| !root.is_innermost())?;
        let is_reordered = |tree: &&Tree<'_>| matches!(tree, Tree::Nest(_) | Tree::Lanes { .. });
        let is_remarked =
            |own: &Remark| own.counter == root.counter && own.transformation == "tiling";
        if phase.body.all().iter().any(is_reordered) || self.context.remarks.iter().any(is_remarked)
        {
            return None;
        }
        let reason = match self.trees.has_hidden_dependences(self.region) {
            true => "its dependences are known only at run time",
            false => "it has updates or saved values that must come in the source's order",
        };
        Some(Remark { counter: root.counter, transformation: "tiling", reason })
    }

    /// For the innermost loops of the shared phases. In the end LLVM decides, so this is a forecast.
    fn unvectorised(&self) -> Vec<Transformation> {
        let mut vectorised = Vec::new();
        for tree in self.trees.all() {
            match tree {
                Tree::Lanes { lanes, .. } => vectorised.push(lanes.inner.counter),
                Tree::Nest(nest) if nest.is_vectorised => vectorised
                    .extend(nest.root.nodes().flat_map(Node::loops).map(|own| own.counter)),
                _ => {}
            }
        }
        let mut found = Vec::new();
        for phase in self.trees.phases().into_iter().filter(|phase| phase.is_shared()) {
            for inner in Node::Stmt(phase.stmt).loops() {
                if inner.is_innermost()
                    && !self.model.is_unrolled(inner.counter)
                    && !vectorised.contains(&inner.counter)
                    && phase.sums_in_lanes(inner, self.model).is_empty()
                    && let Some(reason) = cost::vector_obstacle(inner, self.model)
                {
                    let ir::Variable { name, span, .. } = &self.region[inner.counter];
                    let effect =
                        format!("the loop over `{name}` takes one element at a time: {reason}");
                    found.push(Transformation { span: *span, kind: "vectorisation", effect });
                }
            }
        }
        found
    }

    fn between_loops(&self, trees: &[Tree<'_>]) -> Vec<(VariableId, &'static str, String)> {
        let (mut found, mut last) = (Vec::new(), None::<&Phase<'_>>);
        for tree in trees {
            let is_phase = matches!(tree, Tree::Phase(_) | Tree::Fused { .. });
            last = last.filter(|_| is_phase);
            for (place, phase) in tree.alone().phases().into_iter().enumerate().filter(|_| is_phase)
            {
                let first =
                    last.replace(phase).filter(|own| !own.combines()).and_then(Phase::divided);
                let Some(&ir::Loop { counter, .. }) = first.and(phase.divided()) else { continue };
                if self.region.target == Target::SharedMemory {
                    found.push((
                        counter,
                        "barrier removal",
                        "need not wait for the loop before it".to_owned(),
                    ));
                }
                if place > 0 {
                    found.push((
                        counter,
                        "fusion",
                        "runs a strip at a time with the loop before it".to_owned(),
                    ));
                }
            }
        }
        found
    }

    fn of_phase(&self, phase: &Phase<'_>) -> Vec<(VariableId, &'static str, String)> {
        if phase.placement == Placement::Partitioned {
            let along = |partition: &Partition<'_>| match self.context.space(partition.space).line {
                GridAxis::All => division(false),
                GridAxis::Rows => ("grid division", "has one block for each row of PEs".to_owned()),
                GridAxis::Columns => {
                    ("grid division", "has one block for each column of PEs".to_owned())
                }
            };
            let loops = phase
                .partitions
                .iter()
                .flat_map(|partition| partition.counters().map(move |id| (id, along(partition))));
            return loops.map(|(counter, (kind, effect))| (counter, kind, effect)).collect();
        }
        let Some(inner) = phase.divided().filter(|_| !self.is_repeated(phase)) else {
            return Vec::new();
        };
        let mut found = vec![match phase.placement {
            Placement::Divided(Distribution::Dynamic) => (
                "self-scheduling",
                "has one block for each PE, from which a PE that is free takes chunks".to_owned(),
            ),
            Placement::Divided(Distribution::Doacross) => {
                let name = phase
                    .doacross
                    .iter()
                    .map(|own| &*self.region[own.array].name)
                    .collect::<String>();
                (
                    "run-time doacross",
                    format!(
                        "is dealt in chunks, and a read of `{name}` waits for the iteration that writes it"
                    ),
                )
            }
            Placement::Divided(Distribution::Ordered) => {
                self.ordered(phase.ordered.as_ref().expect("it has updates"))
            }
            Placement::Relay => {
                ("wavefront", "is a relay, in which each PE follows the one before it".to_owned())
            }
            other => division(other == Placement::Divided(Distribution::Cyclic)),
        }];
        let private =
            phase.scalars.iter().filter(|(_, role)| matches!(role, Role::Private | Role::Last));
        found.extend(private.map(|(&id, _)| {
            ("scalar renaming", format!("gives each PE its own `{}`", self.region[id].name))
        }));
        found.extend(phase.scratch.iter().map(|&id| {
            ("array expansion", format!("gives each PE its own `{}`", self.region[id].name))
        }));
        found.extend(phase.row_starts.iter().map(|own| {
            (
                "ragged rows",
                format!(
                    "keeps to the rows of `{}` that `{}` marks",
                    self.region[own.values].name, self.region[own.starts].name
                ),
            )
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

    fn ordered(&self, ordered: &Ordered<'_>) -> (&'static str, String) {
        let (state, region) = (&ordered.state, self.region);
        let names = state
            .arrays
            .iter()
            .map(|&id| &region[id].name)
            .chain(state.variables.iter().map(|&id| &region[id].name));
        let names = Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ");
        let when = if ordered.may_regroup {
            "if they are small beside the loop"
        } else {
            "if they are integers"
        };
        let owners = "is repeated by each PE for its own rows, if they outgrow the caches";
        match (ordered.has_log, ordered.folds.is_empty()) {
            (false, true) if ordered.owned.is_some() => {
                ("owner computes", format!("{owners}: it updates {names}"))
            }
            (false, false) if ordered.owned.is_some() => {
                ("private copies", format!("reduces into copies of {names} {when}, or {owners}"))
            }
            (true, true) => (
                "ordered updates",
                format!("logs its updates of {names}, and applies them in order"),
            ),
            (true, false) => (
                "private copies",
                format!("reduces into copies of {names} {when}, and otherwise logs its updates"),
            ),
            (false, false) => ("private copies", format!("reduces into copies of {names} {when}")),
            (false, true) => {
                ("running sum", format!("passes {names} from each PE's block to the next"))
            }
        }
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
            Change::Contraction([columns, depth]) => (
                "register tiling",
                format!(
                    "keeps a tile of itself and the loop over `{}` in registers for the loop over `{}`, with both operands packed",
                    name(columns),
                    name(depth)
                ),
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
        if matches!(nest.sharing, Sharing::TeamIfLarge(_)) {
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
