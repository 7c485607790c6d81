//! Divides the loops that read earlier iterations' rows through indices, such as a sparse triangular solve.

use super::Outcome;
use super::ordered::replace_outermost;
use crate::analysis::{cost, doacross};
use crate::schedule::{Context, Distribution, Phase, Placement, Tree};

/// The cycles that an iteration must take, to hide the tests of what it reads.
const LEAST_CYCLES: f64 = 8.0;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    replace_outermost(trees, context, |tree, _, context| {
        let (&Tree::For { stmt, source, .. }, Context { region, model, .. }) = (tree, &*context)
        else {
            return None;
        };
        let (doacross, roles, private) = doacross::check(source, region, model)?;
        if cost::weighted(&source.body, model, &cost::cycles) < LEAST_CYCLES {
            context.remark(source, "run-time doacross", "its iterations are too short");
            return None;
        }
        let phase = Phase::new(stmt, Placement::Divided(Distribution::Doacross), roles);
        Some(Phase { doacross: Some(doacross), ..phase }.with_private(private, region))
    })
}
