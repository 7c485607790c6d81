//! Lists the transfers of a distributed plan.

use proc_macro2::Span;

use super::Transfer;
use super::describe::Describer;
use super::volume::Volume;
use crate::ir::{Node, Stmt, VariableId};
use crate::plan::{Piece, Step};

impl Describer<'_> {
    /// `whole` is the region's span.
    pub(super) fn transfers(&self, whole: Span) -> Vec<Transfer> {
        let journey = &self.plan.journey;
        let mut found = Vec::new();
        for piece in &journey.entry {
            found.push(self.transfer("scatter", piece, self.scattered(piece), whole, &[]));
        }
        self.between_steps(&self.plan.steps, &[], whole, &mut found);
        for piece in &journey.exit {
            found.push(self.transfer("gather", piece, self.gathered(piece), whole, &[]));
        }
        found
    }

    fn between_steps(
        &self,
        steps: &[Step<'_>],
        loops: &[VariableId],
        whole: Span,
        found: &mut Vec<Transfer>,
    ) {
        for (place, step) in steps.iter().enumerate() {
            let span = || steps[place..].iter().find_map(|step| self.span(step)).unwrap_or(whole);
            match step {
                Step::Repeat(inner, body) => {
                    self.between_steps(body, &[loops, &[inner.counter]].concat(), whole, found)
                }
                Step::Branch { then, otherwise, .. } => [then, otherwise]
                    .into_iter()
                    .for_each(|own| self.between_steps(own, loops, whole, found)),
                Step::Phase(phase) => found.extend(phase.relay.iter().map(|piece| {
                    self.transfer("relay", piece, self.fetched(piece).1, span(), loops)
                })),
                Step::Transfer(transfer) => {
                    for piece in transfer.pieces.iter().filter(|piece| !piece.from.is_replicated())
                    {
                        let (kind, volume) = match transfer.changes_owners {
                            true => ("redistribution", self.redistributed(piece)),
                            false => self.fetched(piece),
                        };
                        found.push(self.transfer(kind, piece, volume, span(), loops));
                    }
                }
                _ => {}
            }
        }
    }

    fn span(&self, step: &Step<'_>) -> Option<Span> {
        let node = match step {
            Step::Repeat(inner, _) => return Some(self.region[inner.counter].span),
            Step::Phase(phase) => Node::Stmt(phase.stmt),
            Step::Branch { condition, .. } => Node::Expr(condition),
            _ => return None,
        };
        match node {
            Node::Stmt(Stmt::Loop(inner)) => Some(self.region[inner.counter].span),
            _ => node.accesses().first().map(|access| self.region.sites[access.0].0),
        }
    }

    fn transfer(
        &self,
        kind: &'static str,
        piece: &Piece,
        volume: Volume,
        span: Span,
        loops: &[VariableId],
    ) -> Transfer {
        Transfer {
            span,
            kind,
            array: self.region[piece.array].name.clone(),
            is_exact: !volume.is_rough,
            elements: self.formula(volume),
            loops: loops.iter().map(|&counter| self.region[counter].name.clone()).collect(),
        }
    }
}
