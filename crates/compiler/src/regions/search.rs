//! Runs the passes that look for parallelism, and rates what they find.

use crate::analysis::Model;
use crate::ir::{Apply, Expr, Form, Node, Region};
use crate::refusal::Refusal;
use crate::schedule::{Goal, Placement, Schedule, Tree, Trees};

pub(crate) struct Search<'r> {
    pub(crate) schedule: Schedule<'r>,
    /// It rests on guards that rule out dependences.
    pub(crate) is_speculative: bool,
    /// Why the region cannot run.
    pub(crate) failure: Option<Refusal>,
}

impl<'r> Search<'r> {
    /// Resorts to guards only if no loop is parallel without them.
    pub(crate) fn for_loops(region: &'r Region, model: &'r Model) -> Self {
        let sure = Self::new(region, model, Goal::Loops);
        let Schedule { trees, context } = &sure.schedule;
        if trees.is_parallel() || !context.obstacles.iter().any(|(_, own)| own.may_be_guarded()) {
            return sure;
        }
        Some(Self::new(region, model, Goal::GuardedLoops))
            .filter(|own| own.failure.is_none())
            .unwrap_or(sure)
    }

    pub(crate) fn new(region: &'r Region, model: &'r Model, goal: Goal) -> Self {
        let mut schedule = Schedule::new(region, model, goal);
        let failure = schedule.run(crate::passes::SEARCH).err();
        Self { schedule, is_speculative: goal == Goal::GuardedLoops, failure }
    }

    /// Runs the rest of the passes.
    pub(crate) fn optimise(self) -> Result<Schedule<'r>, Refusal> {
        let mut schedule = self.schedule;
        self.failure.map_or_else(|| schedule.run(crate::passes::OPTIMISE), Err)?;
        Ok(schedule)
    }

    /// Runs those of them that can change a loop's verdict in shared memory.
    pub(crate) fn partition(self) -> Result<Schedule<'r>, Refusal> {
        let (mut schedule, passes) = (self.schedule, crate::passes::OPTIMISE);
        let end = passes.iter().position(|(name, _)| *name == "synchronise").expect("it is a pass");
        self.failure.map_or_else(|| schedule.run(&passes[..end]), Err)?;
        Ok(schedule)
    }

    /// Whether it rests on a guess that may well fail, and would take the rest of a region with it.
    pub(crate) fn is_risky(&self) -> bool {
        self.is_speculative
            || self.schedule.trees.phases().iter().any(|phase| {
                phase.inspector.is_some()
                    || !phase.row_starts.is_empty()
                    || phase.doacross.is_some()
            })
    }

    /// Whether each outermost loop is divided or pipelined, so that no schedule could do much better.
    pub(crate) fn shares_outermost_loops(&self) -> bool {
        let is_shared = |tree: &Tree<'_>| match tree {
            Tree::Phase(phase) => phase.is_shared() || Node::Stmt(phase.stmt).loops().is_empty(),
            _ => tree.alone().phases().iter().any(|phase| phase.placement == Placement::Relay),
        };
        self.failure.is_none() && self.schedule.trees.iter().all(is_shared)
    }

    /// Whether all code that is not lowered is inside shared loops.
    pub(crate) fn divides_all_calls(&self) -> bool {
        let calls = |node: Node<'_>| {
            let mut count = 0;
            node.walk(&mut |own| {
                count += usize::from(matches!(
                    own,
                    Node::Expr(Expr::Apply(Apply { form: Form::Opaque, .. }))
                ))
            });
            count
        };
        let phases = self.schedule.trees.phases().into_iter().filter(|phase| phase.is_shared());
        phases.map(|phase| calls(Node::Stmt(phase.stmt))).sum::<usize>()
            >= self.schedule.context.region.nodes().map(calls).sum()
    }

    /// What keeps the outermost of the sequential loops so.
    pub(crate) fn first_obstacle(&self) -> Refusal {
        let last = self.schedule.context.obstacles.last();
        last.map_or_else(
            || Refusal::new("a call stands outside the loops that can be divided"),
            |(_, own)| own.clone(),
        )
    }

    /// The number of loops that are at or inside a shared one.
    pub(crate) fn parallel_loops(&self) -> usize {
        let phases = self.schedule.trees.phases().into_iter();
        let shared = phases.filter(|phase| phase.is_shared() && self.failure.is_none());
        shared.map(|phase| Node::Stmt(phase.stmt).loops().len()).sum()
    }
}
