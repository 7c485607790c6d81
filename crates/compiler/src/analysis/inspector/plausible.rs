//! Guesses whether an iteration fills a store before it reads it. This affects only speed.

use super::{Step, Use};
use crate::analysis::{Model, Pairing};
use crate::ir::{Expr, Invariants, Node, VariableId};

/// `steps` use one store.
pub(super) fn is_filled_first(
    steps: &[Step<'_>],
    invariants: &Invariants<'_>,
    model: &Model,
) -> bool {
    let mut estimator = Estimator { invariants, model, fills: Vec::new(), loops: Vec::new() };
    estimator.steps(steps) && !estimator.fills.is_empty()
}

struct Estimator<'a, 'r> {
    invariants: &'a Invariants<'a>,
    model: &'a Model,
    /// Those so far, on any path that may always be taken.
    fills: Vec<&'a Use<'r>>,
    /// The loops around the current step, with their bodies.
    loops: Vec<(VariableId, &'a [Step<'r>])>,
}

impl<'a, 'r> Estimator<'a, 'r> {
    fn steps(&mut self, steps: &'a [Step<'r>]) -> bool {
        steps.iter().all(|step| match step {
            Step::Define(_) | Step::Jump(_) => true,
            Step::If(_, arms) => arms.iter().all(|arm| self.steps(arm)),
            Step::Either([one, other]) => {
                let before = self.fills.len();
                let is_first_fine = self.steps(one);
                let first = self.fills.split_off(before);
                let is_fine = is_first_fine && self.steps(other);
                if first.is_empty() {
                    self.fills.truncate(before);
                }
                // What only one arm writes must have been filled already.
                is_fine
                    && (self.fills.len() > before
                        || first.iter().all(|&used| self.is_covered(used)))
            }
            Step::Loop { inner, body, .. } => {
                self.loops.push((inner.counter, body));
                let is_fine = self.steps(body);
                self.loops.pop();
                is_fine
            }
            Step::Use(used) if used.fills() => {
                self.fills.push(used);
                true
            }
            Step::Use(used) => self.is_covered(used),
        })
    }

    /// Whether the fills move along each dimension that a use does.
    fn is_covered(&self, used: &Use<'_>) -> bool {
        if self.fills.is_empty() {
            return false;
        }
        let moves = |used: &Use<'_>, level: usize| {
            used.subscripts.get(level).is_none_or(|own| self.varies(own))
        };
        let levels = 0..used.subscripts.len() + usize::from(!used.is_whole);
        let is_swept =
            |level| self.fills.iter().any(|fill| moves(fill, level)) || self.is_spelt_out(level);
        levels.filter(|&level| moves(used, level)).all(is_swept) || self.follows_a_recurrence(used)
    }

    fn varies(&self, subscript: &Expr) -> bool {
        !self.invariants.contains(subscript)
    }

    /// As in `w[0] = ..; w[1] = ..; w[2] = ..`, but not in `u[0] = ..; u[n - 1] = ..`.
    fn is_spelt_out(&self, level: usize) -> bool {
        let subscripts =
            Vec::from_iter(self.fills.iter().filter_map(|fill| fill.subscripts.get(level)));
        subscripts.iter().all(|own| !Node::Expr(own).any(|node| node.speed().is_some()))
            && subscripts.windows(2).any(|pair| !pair[0].is_same_value(pair[1]))
    }

    /// As in `w[j] = f(w[j - 1])`, where an earlier iteration of an inner loop is the fill.
    fn follows_a_recurrence(&self, used: &Use<'_>) -> bool {
        let reference = |used: &Use<'_>| used.access.map(|access| &self.model.accesses[&access.id]);
        self.loops.iter().any(|&(counter, body)| {
            let is_earlier = |fill: &Use<'_>| match (reference(fill), reference(used)) {
                (Some(write), Some(read)) if self.model.bounds.contains_key(&counter) => {
                    Pairing::across(counter, self.model).may_meet(write, read)
                }
                _ => !fill.is_at_same_place(used),
            };
            let mut steps = body.iter().flat_map(Step::all);
            steps.any(|step| matches!(step, Step::Use(fill) if fill.fills() && is_earlier(fill)))
        })
    }
}
