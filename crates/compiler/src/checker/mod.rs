//! Checks a schedule by running its region on small numbers, one iteration at a time. It goes through
//! the trees in the source's order, and replays each nest's new order against a trace of the old.
//!
//! It computes subscripts from the IR with an interpreter of its own, and shares nothing with the
//! dependence tests. From the model it takes only what the generated code relies on, to compare it
//! with what really happens. Every integer is a `usize`. Every other value is unknown, and a branch
//! on one goes either way at random.

mod copies;
mod dependent;
mod inspection;
mod interpreter;
mod memory;
mod replay;
mod tasks;
mod trace;
mod trees;
mod vectors;

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::{Function, Guard, Model, Saved, Sort};
use crate::ir::{ArrayId, Loop, Region, VariableId};
use crate::math::{Poly, Symbol};
use crate::schedule::{Context, GridAxis, LoopRange, Phase, Schedule, SpaceId, Tree};
use crate::target::Target;
use copies::{Copies, PeSet};
use memory::Memory;
use trace::Trace;
use vectors::InLanes;

/// The values of one call.
pub(crate) struct Inputs<'a> {
    pub(crate) pes: i128,
    /// By name. `None` is not an integer.
    pub(crate) scalar: &'a dyn Fn(&str) -> Option<i128>,
    /// By name and dimension.
    pub(crate) extent: &'a dyn Fn(&str, usize) -> i128,
}

/// Says whether the guards let the schedule run, or else what is wrong with it. A distributed one must
/// be right on the threads of one rank, and on ranks of one thread.
pub(crate) fn check(schedule: &Schedule<'_>, inputs: &Inputs<'_>) -> Result<bool, String> {
    let has_run = check_on(schedule, inputs, false)?;
    match schedule.context.region.target {
        Target::Distributed => check_on(schedule, inputs, true),
        Target::SharedMemory => Ok(has_run),
    }
}

fn check_on(
    Schedule { trees, context }: &Schedule<'_>,
    inputs: &Inputs<'_>,
    has_copies: bool,
) -> Result<bool, String> {
    let Context { region, model, .. } = *context;
    let outer = region.variable_ids().filter(|&id| region[id].is_outer());
    let mut run = Checker {
        region,
        model,
        trees,
        context,
        inputs,
        random: fastrand::Rng::with_seed(inputs.pes as u64),
        values: outer.map(|id| (id, (inputs.scalar)(&region[id].name))).collect(),
        counters: BTreeMap::new(),
        indices: BTreeMap::new(),
        trace: None,
        is_collapsed: false,
        in_lanes: None,
        any_pes: 0,
        unassigned: BTreeSet::new(),
        memory: Memory::default(),
        has_copies: false,
        copies: Copies::default(),
        active: 0,
        phase: None,
        tiles: Vec::new(),
        saving: None,
        strips: None,
        is_in_turn: false,
        turn: 0,
    };
    run.evaluate_invariants();
    if !run.guards_pass() || !run.inspectors_pass() {
        return Ok(false);
    }
    // Until now the caller has been reading its arguments.
    run.has_copies = has_copies;
    if has_copies {
        run.scatter();
    }
    match run.steps(trees) {
        Err(Stop::Fault(fault)) => Err(fault),
        Err(Stop::Panic) => Ok(true),
        _ if has_copies => run.gather().map(|()| true),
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

struct Checker<'a> {
    region: &'a Region,
    model: &'a Model,
    trees: &'a [Tree<'a>],
    context: &'a Context<'a>,
    inputs: &'a Inputs<'a>,
    random: fastrand::Rng,
    /// The user's variables, as the source computes them.
    values: BTreeMap<VariableId, Option<i128>>,
    /// The model's counters, as the generated code does.
    counters: BTreeMap<VariableId, i128>,
    /// Those of the trees that are being replayed, and the values of the invariants.
    indices: BTreeMap<Symbol, i128>,
    trace: Option<Trace<'a>>,
    is_collapsed: bool,
    in_lanes: Option<InLanes<'a>>,
    /// How many runners have been made up.
    any_pes: i128,
    /// The variables of which this iteration's PE may have a stale copy.
    unassigned: BTreeSet<VariableId>,
    memory: Memory<'a>,
    /// Whether the PEs are ranks.
    has_copies: bool,
    copies: Copies<'a>,
    /// The PEs that run the current statement.
    active: PeSet,
    phase: Option<&'a Phase<'a>>,
    /// The nodes around the current one that divide a loop of the source.
    tiles: Vec<&'a Tree<'a>>,
    saving: Option<&'a Saved>,
    /// Inside fused phases: the uses of each element, with each position as a runner of its own.
    strips: Option<Memory<'a>>,
    /// Whether the code at hand is applied in the turn of an ordered phase, and the runner that stands for that.
    is_in_turn: bool,
    turn: i128,
}

impl<'a> Checker<'a> {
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
        symbols.all(|symbol| self.symbol(symbol).is_some()) && self.pass(&self.context.guards)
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

    fn run_on(&mut self, active: PeSet) {
        self.active = active;
        self.memory.runner = active.is_power_of_two().then(|| active.ilog2().into());
    }

    /// A runner that may be any PE, and so counts as none of the others.
    fn any_pe(&mut self) -> i128 {
        self.any_pes += 1;
        -self.any_pes
    }

    /// Any division into blocks must do, so this is not the runtime's.
    fn block([start, end]: [i128; 2], position: i128, blocks: i128) -> i128 {
        ((position - start) * blocks / (end - start).max(1)).clamp(0, blocks - 1)
    }

    /// Any grid must do, too.
    fn owners(&self, space: SpaceId, position: i128) -> PeSet {
        let (space, pes) = (self.context.space(space), self.inputs.pes);
        let rows = (2..=pes).find(|rows| pes % rows == 0).unwrap_or(1);
        let (blocks, run) = match space.line {
            GridAxis::All => (pes, 1),
            GridAxis::Rows => (rows, pes / rows),
            GridAxis::Columns => (pes / rows, 1),
        };
        let block = Self::block(
            [&space.range.start, &space.range.end].map(|own| self.poly(own)),
            position,
            blocks,
        );
        match space.line {
            GridAxis::All => 1 << block,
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

    fn range(&self, LoopRange { starts, ends }: &LoopRange) -> [i128; 2] {
        let values = |all: &Vec<Poly>| Vec::from_iter(all.iter().map(|bound| self.poly(bound)));
        let start = starts.iter().filter_map(|all| values(all).into_iter().max()).min();
        let end = ends.iter().filter_map(|all| values(all).into_iter().min()).max();
        [start, end].map(|bound| bound.expect("a range has bounds"))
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
            Symbol::ListLength | Symbol::ListOwner(_) | Symbol::Quotient(_) => None,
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
