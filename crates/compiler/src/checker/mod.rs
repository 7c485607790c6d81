//! Checks a plan by running its region on small numbers, one iteration at a time.
//!
//! It computes subscripts from the IR with an interpreter of its own, and shares nothing with the
//! dependence tests. From the model it takes only what the generated code relies on, to compare it
//! with what really happens. Every integer is a `usize`. Every other value is unknown, and a branch
//! on one goes either way at random.

mod copies;
mod inspection;
mod interpreter;
mod memory;
mod replay;
mod tasks;
mod trace;

use std::collections::{BTreeMap, BTreeSet};

use copies::{Copies, Crowd};
use memory::Memory;
use trace::Trace;

use crate::ir::{ArrayId, Loop, Node, Region, Stmt, VariableId};
use crate::model::{Function, Model, Sort};
use crate::plan::{Guard, Line, Phase, Placement, Plan, Role, SpaceId, Step};
use crate::poly::{Poly, Symbol};

/// The values of one call.
pub(crate) struct Inputs<'a> {
    pub(crate) pes: i128,
    /// By name. `None` is not an integer.
    pub(crate) scalar: &'a dyn Fn(&str) -> Option<i128>,
    /// By name and dimension.
    pub(crate) extent: &'a dyn Fn(&str, usize) -> i128,
}

/// Says whether the guards let the plan run, or else what is wrong with it.
pub(crate) fn check(
    region: &Region,
    model: &Model,
    plan: &Plan<'_>,
    inputs: &Inputs<'_>,
) -> Result<bool, String> {
    let outer = region.variable_ids().filter(|&id| region[id].is_outer());
    let mut run = Run {
        region,
        model,
        plan,
        inputs,
        random: fastrand::Rng::with_seed(inputs.pes as u64),
        values: outer.map(|id| (id, (inputs.scalar)(&region[id].name))).collect(),
        counters: BTreeMap::new(),
        indices: BTreeMap::new(),
        trace: None,
        strangers: 0,
        unassigned: BTreeSet::new(),
        memory: Memory::default(),
        copies: Copies::default(),
        crowd: 0,
        cut: None,
    };
    run.evaluate_invariants();
    if !run.guards_pass() || !run.inspectors_pass() {
        return Ok(false);
    }
    if region.is_distributed {
        run.scatter();
    }
    match run.steps(&plan.steps) {
        Err(Stop::Fault(fault)) => Err(fault),
        Err(Stop::Panic) => Ok(true),
        _ if region.is_distributed => run.gather().map(|()| true),
        _ => match model.pushed.iter().find(|&(&array, count)| {
            region[array].pushes.and_then(|id| run.values[&id]) != Some(run.poly(count))
        }) {
            Some((&array, _)) => Err(format!(
                "`{}` gains another number of elements than its model",
                region[array].name
            )),
            None => Ok(true),
        },
    }
}

enum Stop {
    Fault(String),
    Panic,
    Break(VariableId),
    Continue(VariableId),
}

impl From<String> for Stop {
    fn from(fault: String) -> Self {
        Self::Fault(fault)
    }
}

type Checked<T = ()> = Result<T, Stop>;

struct Run<'a> {
    region: &'a Region,
    model: &'a Model,
    plan: &'a Plan<'a>,
    inputs: &'a Inputs<'a>,
    random: fastrand::Rng,
    /// The user's variables, as the source computes them.
    values: BTreeMap<VariableId, Option<i128>>,
    /// The model's counters, as the generated code does.
    counters: BTreeMap<VariableId, i128>,
    /// Those of the trees that are being replayed, and the values of the invariants.
    indices: BTreeMap<Symbol, i128>,
    trace: Option<Trace<'a>>,
    /// How many runners have been made up.
    strangers: i128,
    /// The variables of which this iteration's PE may have a stale copy.
    unassigned: BTreeSet<VariableId>,
    memory: Memory<'a>,
    copies: Copies<'a>,
    /// The PEs that run the current statement.
    crowd: Crowd,
    /// The current phase, if it has cuts below its top.
    cut: Option<&'a Phase<'a>>,
}

impl<'a> Run<'a> {
    fn evaluate_invariants(&mut self) {
        for (&index, (invariant, sort)) in &self.model.invariants {
            let is_known = invariant.nodes().all(|node| node.elements().is_empty())
                && self.stmts(&invariant.lets).is_ok();
            let value = is_known.then(|| self.expr(&invariant.value).ok()?).flatten();
            let value = match sort {
                Sort::Integer => value,
                Sort::Truth => Some(value.map_or(0, |truth| 2 * truth - 1)),
            };
            self.indices.extend(value.map(|value| (Symbol::Invariant(index), value)));
        }
    }

    fn guards_pass(&self) -> bool {
        let derived = self.model.derived.keys().copied().map(Symbol::Derived);
        let mut symbols =
            self.model.invariants.keys().copied().map(Symbol::Invariant).chain(derived);
        symbols.all(|symbol| self.symbol(symbol).is_some()) && self.pass(&self.plan.guards)
    }

    fn pass(&self, guards: &[Guard]) -> bool {
        let is_natural = |poly: &Poly| self.try_poly(poly).map(|value| value >= 0);
        guards.iter().all(|guard| {
            guard.reached.iter().any(|poly| is_natural(poly) == Some(false))
                || guard
                    .alternatives
                    .iter()
                    .any(|all| all.iter().all(|poly| is_natural(poly) == Some(true)))
        })
    }

    fn run_on(&mut self, crowd: Crowd) {
        self.crowd = crowd;
        self.memory.runner = crowd.is_power_of_two().then(|| crowd.ilog2().into());
    }

    fn steps(&mut self, steps: &'a [Step<'a>]) -> Checked {
        for step in steps {
            self.run_on(self.everyone());
            match step {
                Step::Transfer(transfer) => self.transfer(transfer)?,
                Step::Graph(graph) => self.graph(graph)?,
                Step::Barrier(_) => self.memory.barrier(),
                Step::Neighbours { space, halo, .. } => {
                    let space = &self.plan.space(*space).range;
                    match self.poly(&space.end) - self.poly(&space.start)
                        < i128::from(*halo) * self.inputs.pes
                    {
                        true => self.memory.barrier(),
                        false => self.memory.meet_neighbours(),
                    }
                }
                Step::Break(counter) => return Err(Stop::Break(*counter)),
                Step::Repeat(inner, body) => {
                    self.check_if_large(inner)?;
                    self.iterate(inner, &mut |run| run.steps(body))?
                }
                Step::Branch { condition, is_agreed, then, otherwise } => {
                    if *is_agreed {
                        self.run_on(1);
                    }
                    let holds = self.condition(condition)?;
                    if *is_agreed {
                        self.memory.barrier();
                    }
                    self.steps(if holds { then } else { otherwise })?;
                }
                Step::Phase(phase) => {
                    self.phase(phase)?;
                    if phase.combines() {
                        self.memory.barrier();
                    }
                }
            }
        }
        Ok(())
    }

    /// Runs a loop as `source` does, and then checks its nest if it has one.
    fn traced(&mut self, inner: &'a Loop, source: impl FnOnce(&mut Self) -> Checked) -> Checked {
        let Some(nest) = self.plan.nests.get(&inner.counter).filter(|_| self.trace.is_none())
        else {
            return source(self);
        };
        self.trace = Some(Trace::of(nest));
        let outcome = source(self);
        let trace = self.trace.take().expect("nests do not nest");
        outcome.and_then(|()| replay::check(self, &trace))
    }

    /// The nest of a repeated loop has a barrier on each side, and so a memory of its own.
    fn check_if_large(&mut self, inner: &'a Loop) -> Checked {
        if !self.plan.nests.contains_key(&inner.counter) {
            return Ok(());
        }
        let memory = std::mem::take(&mut self.memory);
        self.memory.runner = Some(0);
        self.traced(inner, |run| run.iterate(inner, &mut |run| run.stmts(&inner.body)))?;
        self.memory = memory;
        Ok(())
    }

    /// A runner that may be any PE, and so counts as none of the others.
    fn stranger(&mut self) -> i128 {
        self.strangers += 1;
        -self.strangers
    }

    fn phase(&mut self, phase: &'a Phase<'a>) -> Checked {
        let assigned = Node::Stmt(phase.stmt).assigned();
        if phase.placement != Placement::Everywhere && !assigned.iter().eq(phase.scalars.keys()) {
            return Err("a phase leaves the PEs with different scalars".to_owned().into());
        }
        match (&phase.placement, phase.divided()) {
            (_, Some(inner)) => return self.divided(phase, inner),
            (Placement::Cuts, _) => return self.with_cuts(phase),
            (Placement::Team, _) => self.memory.runner = Some(self.stranger()),
            (Placement::First, _) => self.run_on(1),
            _ => {}
        }
        self.stmt(phase.stmt)
    }

    fn with_cuts(&mut self, phase: &'a Phase<'a>) -> Checked {
        let seats = phase.scratch.first().into_iter().flat_map(|array| &phase.layouts[array].seats);
        let keeper = seats.fold(self.everyone(), |all, seat| {
            all & self.owners(seat.space, self.poly(&seat.position))
        });
        self.memory.begin_scratch(&phase.scratch, Some(keeper.ilog2().into()));
        self.cut = Some(phase);
        self.stmt(phase.stmt)?;
        self.cut = None;
        Ok(self.memory.end_scratch()?)
    }

    /// Runs `body` on the owners of `stmt`, or with a `counter` on those of its current iteration.
    fn as_part(
        &mut self,
        stmt: &Stmt,
        counter: Option<VariableId>,
        body: impl FnOnce(&mut Self) -> Checked,
    ) -> Checked {
        let Some(phase) = self.cut else { return body(self) };
        let before = self.crowd;
        for cut in &phase.cuts {
            let Some(part) = cut.part_at(stmt).filter(|part| part.counter == counter) else {
                continue;
            };
            self.run_on(self.crowd & self.owners(cut.space, self.poly(&part.position)));
            if Node::Stmt(stmt).elements().iter().any(|own| phase.scratch.contains(&own.array)) {
                self.memory.forget_scratch();
            }
        }
        let outcome = body(self);
        self.run_on(before);
        outcome
    }

    fn divided(&mut self, phase: &'a Phase<'a>, inner: &'a Loop) -> Checked {
        let bounds = &self.model.bounds[&inner.counter];
        let owner = |run: &Self, counter: i128| match phase.alignment() {
            Some((space, offset)) => run.owners(space, counter + run.poly(&offset)).ilog2().into(),
            None => run.block([&bounds.start, &bounds.end], counter, run.inputs.pes),
        };
        let mut has_run = 0;
        let last = self.counter_values(inner).last().map(|&last| owner(self, last));
        self.memory.begin_scratch(&phase.scratch, last);
        self.memory.overwritten = phase.saved.as_ref().map(|_| BTreeSet::new());
        let is_relay = phase.placement == Placement::Relay && !self.region.is_distributed;
        self.memory.begin_relay(is_relay.then_some(bounds.is_reversed));
        let counters = self.counter_values(inner);
        let iteration = &mut |run: &mut Self| {
            let counter = run.counters[&inner.counter];
            let runner = match phase.placement {
                Placement::Cyclic | Placement::SelfScheduled => run.stranger(),
                _ => owner(run, counter),
            };
            run.memory.runner = Some(runner);
            run.memory.forget_scratch();
            if !phase.cuts.is_empty() {
                run.crowd = 1 << runner;
            }
            if has_run & run.crowd == 0 {
                // A PE that has no iterations passes its elements on at once.
                let own = |&counter: &i128| 1 << owner(run, counter);
                let idle = run.everyone() & !counters.iter().map(own).fold(0, |all, own| all | own);
                phase
                    .relay
                    .iter()
                    .try_for_each(|piece| run.send(piece, run.crowd, has_run | idle))?;
                has_run |= run.crowd;
            }
            if let Some(saved) = &phase.saved {
                let ahead =
                    counters.iter().skip_while(|&&own| own != counter).nth(saved.reach as usize);
                let is_last = ahead.is_none_or(|&ahead| owner(run, ahead) != runner);
                run.memory.saved = if is_last { &saved.reads } else { &[] };
            }
            for (&id, role) in &phase.scalars {
                match role {
                    // The items of a local are not followed.
                    _ if run.region.local_arrays.contains(&id) => {}
                    Role::Private | Role::Last | Role::Follows(_) => _ = run.unassigned.insert(id),
                    Role::Induction
                        if run.values[&id] != Some(run.poly(&bounds.inductions[&id].value)) =>
                    {
                        return Err(
                            format!("`{}` differs from its model", run.region[id].name).into()
                        );
                    }
                    _ => {}
                }
            }
            match run.stmts(&inner.body) {
                Err(Stop::Break(_)) => Err("an iteration leaves a divided loop".to_owned().into()),
                outcome => outcome,
            }
        };
        self.traced(inner, |run| run.iterate(inner, iteration))?;
        (self.memory.saved, self.memory.overwritten) = (&[], None);
        self.memory.begin_relay(None);
        self.unassigned
            .retain(|id| phase.scalars.get(id).is_none_or(|role| *role == Role::Private));
        Ok(self.memory.end_scratch()?)
    }

    /// Any division into blocks must do, so this is not the runtime's.
    fn block(&self, [start, end]: [&Poly; 2], position: i128, blocks: i128) -> i128 {
        let (start, length) = (self.poly(start), self.poly(end) - self.poly(start));
        ((position - start) * blocks / length.max(1)).clamp(0, blocks - 1)
    }

    /// Any grid must do, too.
    fn owners(&self, space: SpaceId, position: i128) -> Crowd {
        let (space, pes) = (self.plan.space(space), self.inputs.pes);
        let rows = (2..=pes).find(|rows| pes % rows == 0).unwrap_or(1);
        let (blocks, run) = match space.line {
            Line::All => (pes, 1),
            Line::Rows => (rows, pes / rows),
            Line::Columns => (pes / rows, 1),
        };
        let block = self.block([&space.range.start, &space.range.end], position, blocks);
        match space.line {
            Line::All => 1 << block,
            _ => (0..pes).filter(|pe| pe / run % blocks == block).map(|pe| 1 << pe).sum(),
        }
    }

    /// Those that the generated code goes through, for an affine loop.
    fn counter_values(&self, inner: &Loop) -> Vec<i128> {
        let bounds = &self.model.bounds[&inner.counter];
        let range = self.poly(&bounds.start)
            ..bounds.caps.iter().fold(self.poly(&bounds.end), |end, cap| end.min(self.poly(cap)));
        if bounds.is_reversed { range.rev().collect() } else { range.collect() }
    }

    fn poly(&self, poly: &Poly) -> i128 {
        self.try_poly(poly).expect("the guards have passed")
    }

    fn try_poly(&self, poly: &Poly) -> Option<i128> {
        let product = |symbols: &[Symbol]| {
            symbols.iter().map(|&symbol| self.symbol(symbol)).product::<Option<i128>>()
        };
        poly.terms()
            .map(|(monomial, coefficient)| Some(product(&monomial.0)? * i128::from(coefficient)))
            .sum()
    }

    fn symbol(&self, symbol: Symbol) -> Option<i128> {
        match symbol {
            Symbol::Counter(counter) | Symbol::OtherCounter(counter) => {
                self.counters.get(&counter).copied()
            }
            Symbol::Parameter(variable) => (self.inputs.scalar)(&self.region[variable].name),
            Symbol::Extent(array, dimension) => Some(self.extent(array, dimension)),
            Symbol::Index(_) | Symbol::Invariant(_) => self.indices.get(&symbol).copied(),
            Symbol::ListLength | Symbol::ListOwner(_) => None,
            Symbol::Least(_) => Some(0),
            Symbol::Greatest(_) => Some(1 << 62),
            Symbol::Derived(index) => {
                let derived = &self.model.derived[&index];
                let (left, right) =
                    (self.try_poly(&derived.operands[0])?, self.try_poly(&derived.operands[1])?);
                match derived.function {
                    Function::Quotient => Some(left.checked_div(right).unwrap_or(0)),
                    Function::Least => Some(left.min(right)),
                    Function::Greatest => Some(left.max(right)),
                }
            }
        }
    }

    fn extent(&self, array: ArrayId, dimension: usize) -> i128 {
        match self.model.pushed.get(&array) {
            Some(count) => self.poly(count).max(0),
            None => (self.inputs.extent)(&self.region[array].name, dimension),
        }
    }
}
