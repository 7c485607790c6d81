//! Goes through the nodes of a schedule that keep the source's order, knowing who runs each.

use std::collections::{BTreeMap, BTreeSet};

use super::copies::PeSet;
use super::memory::Memory;
use super::trace::Trace;
use super::{Checked, Checker, Stop, replay};
use crate::analysis::{Bounds, Role};
use crate::ir::{Loop, Node};
use crate::schedule::{
    Distribution, LoopRange, Nest, Owner, Phase, Placement, Sharing, Tiling, Tree,
};

impl<'a> Checker<'a> {
    pub(super) fn steps(&mut self, trees: &'a [Tree<'a>]) -> Checked {
        trees.iter().try_for_each(|tree| self.tree(tree))
    }

    fn tree(&mut self, tree: &'a Tree<'a>) -> Checked {
        if self.phase.is_none() {
            self.run_on(self.everyone());
        }
        if let (Some(trace), Tree::For { stmt, .. } | Tree::If { stmt, .. }) =
            (&mut self.trace, tree)
        {
            trace.begin(stmt, &self.counters);
        }
        match tree {
            Tree::Stmt(stmt) => self.stmt(stmt)?,
            Tree::If { stmt, .. } if self.is_deferred(stmt) => self.stmt(stmt)?,
            Tree::For { source, within: None, body, .. } => {
                self.iterate(source, &mut |this| this.steps(body))?
            }
            Tree::For { source, body, .. } => self.divided(source, body)?,
            Tree::If { condition, is_broadcast, then, otherwise, .. } => {
                if *is_broadcast {
                    self.run_on(1);
                }
                let holds = self.condition(condition)?;
                if *is_broadcast {
                    self.memory.barrier();
                }
                self.steps(if holds { then } else { otherwise })?;
            }
            Tree::Phase(phase) => self.phase(phase)?,
            Tree::Fused { body, .. } => {
                self.strips = Some(Memory::default());
                self.steps(body)?;
                self.strips = None;
            }
            Tree::Graph(graph) => self.graph(graph)?,
            Tree::Barrier(_) => self.memory.barrier(),
            Tree::Neighbours { space, halo, .. } => {
                let length = self.poly(&self.context.space(*space).range.length());
                match length < i128::from(*halo) * self.inputs.pes {
                    true => self.memory.barrier(),
                    false => self.memory.meet_neighbours(),
                }
            }
            Tree::Transfer(_) if !self.has_copies => {}
            Tree::Transfer(transfer) => self.transfer(transfer)?,
            Tree::Tiles { tiling: Tiling::Collapsed, body, .. } => {
                let outer = self.phase.and_then(Phase::divided).expect("it is in a divided loop");
                self.is_collapsed = (self.counter_values(outer).len() as i128) < self.inputs.pes;
                let fence = |this: &mut Self| this.is_collapsed.then(|| this.memory.barrier());
                fence(self);
                let outcome = self.steps(body);
                fence(self);
                self.is_collapsed = false;
                outcome?;
            }
            Tree::Tiles { body, .. } => {
                self.tiles.push(tree);
                let outcome = self.steps(body);
                self.tiles.pop();
                outcome?;
            }
            Tree::OnOwner(Owner { space, position }, body) => {
                self.on(self.owners(*space, self.poly(position)), body)?
            }
            Tree::OnFirst(body) => self.on(1, body)?,
            // A rank's copy of its neighbour's elements is all that needs saving.
            Tree::Saving { body, .. } if self.has_copies => self.steps(body)?,
            Tree::Saving { saved, body, .. } => {
                (self.saving, self.memory.overwritten) = (Some(saved), Some(BTreeSet::new()));
                self.steps(body)?;
                (self.saving, self.memory.saved, self.memory.overwritten) = (None, &[], None);
            }
            Tree::Nest(nest) => self.nest(nest)?,
            Tree::Kernel { body, .. } => self.steps(body)?,
            Tree::Lanes { lanes, body } => self.lanes(lanes, body)?,
            _ => return Err("a node of a nest is outside it".to_owned().into()),
        }
        Ok(())
    }

    /// Runs the trees on those of the active PEs that are among `pes`.
    fn on(&mut self, pes: PeSet, trees: &'a [Tree<'a>]) -> Checked {
        let (active, runner) = (self.active, self.memory.runner);
        // A team's first PE stands for any of them.
        if runner >= Some(0) || runner.is_none() {
            self.run_on(active & pes);
        }
        let outcome = self.steps(trees);
        (self.active, self.memory.runner) = (active, runner);
        outcome
    }

    fn nest(&mut self, nest: &'a Nest<'a>) -> Checked {
        let roles = match &nest.sharing {
            Sharing::TeamIfLarge(roles) => Some(roles),
            _ => self.phase.map(|phase| &phase.scalars),
        };
        self.trace = Some(Trace::of(nest, roles));
        let is_in_no_phase = matches!(nest.sharing, Sharing::TeamIfLarge(_));
        let outcome = match (is_in_no_phase, &nest.body[..]) {
            (false, _) => self.steps(&nest.fallback),
            // With a barrier on each side, it has a memory of its own.
            (true, [Tree::Barrier(_), .., Tree::Barrier(_)]) => {
                let memory = std::mem::take(&mut self.memory);
                self.memory.runner = Some(0);
                let outcome = self.iterate(nest.root, &mut |this| this.stmts(&nest.root.body));
                self.memory = memory;
                outcome
            }
            _ => Err("a nest that is in no phase lacks its barriers".to_owned().into()),
        };
        let trace = self.trace.take().expect("nests do not nest");
        outcome.and_then(|()| replay::check(self, &trace))?;
        if is_in_no_phase { self.steps(&nest.fallback) } else { Ok(()) }
    }

    fn phase(&mut self, phase: &'a Phase<'a>) -> Checked {
        if self.has_copies && phase.partitions.is_empty() {
            return self.stmt(phase.stmt);
        }
        let assigned = Node::Stmt(phase.stmt).assigned();
        if phase.placement != Placement::Everywhere && !assigned.iter().eq(phase.scalars.keys()) {
            return Err("a phase leaves the PEs with different scalars".to_owned().into());
        }
        if phase.placement == Placement::Team {
            self.memory.runner = Some(self.any_pe());
        }
        let owners = phase.scratch.first().and_then(|array| phase.layouts.get(array)).into_iter();
        let keeper = (owners.flat_map(|layout| &layout.owners))
            .fold(self.everyone(), |all, own| {
                all & self.owners(own.space, self.poly(&own.position))
            });
        self.memory.begin_scratch(&phase.scratch, Some(keeper.ilog2().into()));
        (self.phase, self.turn) = (Some(phase), self.any_pe());
        if phase.doacross.is_some() {
            self.memory.barrier();
        }
        let outcome = self.steps(&phase.body);
        self.phase = None;
        outcome?;
        self.unassigned
            .retain(|id| phase.scalars.get(id).is_none_or(|role| *role == Role::Private));
        self.memory.end_scratch()?;
        if phase.combines() {
            self.memory.barrier();
        }
        Ok(())
    }

    /// The PEs that have an iteration of a divided loop, and its position. `None` may be any one PE.
    fn runners(&self, tiles: &[&Tree<'_>], counter: i128) -> (Option<PeSet>, i128) {
        let (mut pes, mut position) = (Some(self.active), counter);
        for tree in tiles {
            let Tree::Tiles { range, tiling, .. } = tree else { continue };
            let own = match tiling {
                Tiling::Owned { space, offset } => {
                    position = counter + self.poly(offset);
                    Some(self.owners(*space, position))
                }
                Tiling::Divided { distribution: Distribution::Block, .. } => {
                    Some(1 << Self::block(self.range(range), counter, self.inputs.pes))
                }
                _ => None,
            };
            pes = pes.zip(own).map(|(all, own)| all & own);
        }
        (pes, position)
    }

    pub(super) fn divided(&mut self, inner: &'a Loop, body: &'a [Tree<'a>]) -> Checked {
        let (phase, bounds) =
            (self.phase.expect("only a phase divides"), &self.model.bounds[&inner.counter]);
        let (tiles, counters, active) =
            (std::mem::take(&mut self.tiles), self.counter_values(inner), self.active);
        if let Some(Tree::Tiles { range, .. }) = tiles.first()
            && self.range(range) != self.range(&LoopRange::of(bounds))
        {
            return Err("the tiles of a loop are not of its range".to_owned().into());
        }
        let runners =
            BTreeMap::from_iter(counters.iter().map(|&own| (own, self.runners(&tiles, own))));
        let is_top = phase.divided().is_some_and(|own| own.counter == inner.counter);
        if is_top {
            let last = counters.last().and_then(|last| runners[last].0);
            self.memory.begin_scratch(&phase.scratch, last.map(|pes| pes.ilog2().into()));
        }
        let is_relay = phase.placement == Placement::Relay && !self.has_copies;
        self.memory.begin_relay(is_relay.then_some(bounds.is_reversed));
        // A PE that has no iterations passes its elements on at once.
        let mut ready =
            runners.values().fold(self.everyone(), |idle, own| idle & !own.0.unwrap_or(0));
        let uses_scratch =
            inner.nodes().flat_map(Node::elements).any(|own| phase.scratch.contains(&own.array));
        let iteration = &mut |this: &mut Self| {
            let counter = this.counters[&inner.counter];
            let (pes, position) = runners[&counter];
            match pes.filter(|_| !this.is_collapsed) {
                Some(pes) => this.run_on(pes),
                None => this.memory.runner = Some(this.any_pe()),
            }
            this.strips
                .iter_mut()
                .filter(|_| phase.collapsed.is_none() || is_top)
                .for_each(|strips| strips.runner = Some(position));
            if uses_scratch {
                this.memory.forget_scratch();
            }
            if this.has_copies && ready & this.active == 0 {
                phase
                    .relay
                    .iter()
                    .try_for_each(|message| this.send(message, this.active, ready))?;
                ready |= this.active;
            }
            if let Some(saved) = this.saving {
                let ahead =
                    counters.iter().skip_while(|&&own| own != counter).nth(saved.reach as usize);
                let is_last = ahead.is_none_or(|ahead| runners[ahead].0 != pes);
                this.memory.saved = if is_last { &saved.reads } else { &[] };
            }
            if is_top {
                this.begin_iteration(phase, bounds)?;
            }
            match this.steps(body) {
                Err(Stop::Break(_)) => Err("an iteration leaves a divided loop".to_owned().into()),
                outcome => outcome,
            }
        };
        self.iterate(inner, iteration)?;
        self.memory.begin_relay(None);
        self.run_on(active);
        self.tiles = tiles;
        Ok(())
    }

    /// The PE may not have run the iteration before.
    fn begin_iteration(&mut self, phase: &Phase<'_>, bounds: &Bounds) -> Checked {
        for (&id, role) in &phase.scalars {
            match role {
                // The items of a local are not followed.
                _ if self.region.local_arrays.contains(&id) => {}
                Role::Private | Role::Last | Role::Follows(_) => _ = self.unassigned.insert(id),
                Role::Induction
                    if self.values[&id] != Some(self.poly(&bounds.inductions[&id].value)) =>
                {
                    return Err(format!("`{}` differs from its model", self.region[id].name).into());
                }
                _ => {}
            }
        }
        Ok(())
    }
}
