//! Makes sure that all PEs take the same steps, and hold the same scalars between them.

use super::Outcome;
use crate::analysis::Role;
use crate::collections::Set;
use crate::ir::{Expr, Form, Node, Region, Speed, Stmt, VariableId};
use crate::refusal::{Refusal, refuse};
use crate::schedule::{Context, Phase, Placement, Tree, Trees};
use crate::target::Feature;

/// Marks the conditions that the first PE must decide, and finds the variables that must be numbers.
pub(super) fn run<'r>(steps: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, ref mut numbers, .. } = *context;
    let divergence = Divergence::of(steps, region);
    numbers.extend(region.nodes().flat_map(Node::assigned).filter(|&id| region[id].is_outer()));
    for id in region.variable_ids().filter(|&id| region[id].is_exclusive()) {
        let phases = steps
            .phases()
            .into_iter()
            .filter(|phase| phase.scalars.get(&id) == Some(&Role::Ordered));
        let in_turn: usize = phases.map(|phase| Node::Stmt(phase.stmt).mentions(id)).sum();
        if in_turn < region.nodes().map(|node| node.mentions(id)).sum() {
            refuse!(
                "`{}` is changed in place, and is used outside the updates of a divided loop",
                region[id].name
            );
        }
    }
    for step in steps.steps() {
        match step {
            Tree::For { source: inner, .. } => {
                let name = &region[inner.counter].name;
                let is_affine = model.bounds.contains_key(&inner.counter);
                let may_diverge =
                    |bound: Node<'_>| divergence.covers(bound) || !bound.elements().is_empty();
                if inner
                    .header()
                    .map(Node::Expr)
                    .any(|bound| !bound.is_inert(region) || !is_affine && may_diverge(bound))
                {
                    refuse!("the bounds of the loop over `{name}` may not be the same on every PE");
                }
                if inner.range.is_none() && inner.exits().is_empty() {
                    refuse!("the `loop` never ends");
                }
            }
            Tree::If { condition, .. } if Node::Expr(condition).has_effects() => {
                refuse!("the condition around a parallel loop changes something");
            }
            Tree::Graph(graph) => numbers.extend(&graph.numbers),
            Tree::Phase(phase) => numbers.extend(check_phase(phase, region)?),
            _ => {}
        }
    }
    for phase in steps.phases() {
        if let Some(array) = phase.escapes(region).find(|&array| region.class_of(array).len() > 1) {
            refuse!("a reference into `{}` may be kept while it is swapped", region[array].name);
        }
    }
    numbers.retain(|&id| !region[id].is_exclusive());
    divergence.mark(steps);
    Ok(())
}

/// Returns the variables that must be numbers.
fn check_phase(phase: &Phase<'_>, region: &Region) -> Result<Vec<VariableId>, Refusal> {
    let node = Node::Stmt(phase.stmt);
    let mut numbers: Vec<_> =
        phase.scalars.iter().filter(|(_, role)| role.is_combined()).map(|(&id, _)| id).collect();
    if phase.divided().is_some()
        || matches!(phase.placement, Placement::Partitioned | Placement::Task)
    {
        return Ok(numbers);
    }
    if !node.exits().is_empty() {
        refuse!("a `continue`, or a `break` inside an expression, may skip a parallel loop");
    }
    match phase.stmt {
        Stmt::Swap(_) | Stmt::Loop(_) | Stmt::If { .. } => {}
        _ if node.swaps() => refuse!("arrays are swapped inside an expression"),
        // Such a loop may well be parallel as a region of its own.
        _ if node.loops().iter().any(|inner| inner.nodes().any(Node::writes_array)) => {
            refuse!("a loop inside an expression writes an array")
        }
        Stmt::Let { variable, .. } if node.writes_array() => {
            refuse!("the value of `{}` writes an array", region[*variable].name)
        }
        _ => {}
    }
    // A reference that outlived its phase would reach an element at a time that no barrier knows of.
    let borrows = node.has_form(|form| *form == Form::Borrow { is_mutable: true })
        || node.borrowed_arrays().iter().any(|&array| region[array].is_written);
    for id in changed_by(phase.stmt) {
        let name = &region[id].name;
        if node.changes_in_place(id)
            && (phase.placement == Placement::First || !node.loops().is_empty())
        {
            refuse!("`{name}` is made and changed between parallel loops");
        }
        if borrows && region[id].number.is_none() {
            refuse!("`{name}` may hold a reference from one parallel loop to the next");
        }
        numbers.extend(borrows.then_some(id));
    }
    Ok(numbers)
}

fn changed_by(stmt: &Stmt) -> Set<VariableId> {
    let mut changed = Node::Stmt(stmt).assigned();
    if let Stmt::Let { variable, .. } = stmt {
        changed.insert(*variable);
    }
    changed
}

/// What may come out differently on two PEs: the maths library's rounding, and whatever could run
/// the user's code, be it a `pure` that is a lie or a `Deref`.
struct Divergence<'r> {
    region: &'r Region,
    variables: Set<VariableId>,
}

impl<'r> Divergence<'r> {
    fn of(steps: &[Tree<'_>], region: &'r Region) -> Self {
        let mut divergence = Self { region, variables: Set::new() };
        let is_repeated = |phase: &&Phase<'_>| {
            phase.placement == Placement::Everywhere
                || !region.target.has(Feature::RemoteWrites) && phase.partitions.is_empty()
        };
        let phases = steps.phases().into_iter();
        let mut left: Vec<_> = phases.filter(is_repeated).collect();
        while let Some(index) =
            left.iter().position(|phase| divergence.covers(Node::Stmt(phase.stmt)))
        {
            divergence.variables.extend(changed_by(left.remove(index).stmt));
        }
        divergence
    }

    fn covers(&self, node: Node<'_>) -> bool {
        node.has_form(|form| {
            !matches!(
                form,
                Form::Identity(_) | Form::Cast { .. } | Form::Method(_, Speed::Quick | Speed::Slow)
            )
        }) || node.any(|node| match node {
            Node::Expr(Expr::Variable(id)) => self.variables.contains(id),
            Node::Expr(Expr::Element(access)) => access.is_respelt,
            Node::Expr(Expr::Unary(..) | Expr::Binary(..)) | Node::Stmt(Stmt::Assign { .. }) => {
                self.region.has_pure_operators
            }
            _ => false,
        })
    }

    fn mark(&self, steps: &mut [Tree<'_>]) {
        for step in steps {
            if let Tree::If { condition, is_broadcast, .. } = step {
                let condition = Node::Expr(condition);
                *is_broadcast = self.covers(condition) || !condition.elements().is_empty();
            }
            step.blocks_mut().for_each(|block| self.mark(block));
        }
    }
}
