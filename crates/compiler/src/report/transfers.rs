//! Lists the transfers of a distributed schedule.

use proc_macro2::Span;

use super::Transfer;
use super::describe::Describer;
use super::volume::Volume;
use crate::ir::{Node, Stmt, VariableId};
use crate::schedule::{Message, Tree};

impl Describer<'_> {
    /// `whole` is the region's span.
    pub(super) fn transfers(&self, whole: Span) -> Vec<Transfer> {
        let boundary = &self.context.boundary;
        let mut found = Vec::new();
        for message in &boundary.entry {
            found.push(self.transfer("scatter", message, self.scattered(message), whole, &[]));
        }
        self.between_steps(self.trees, &[], whole, &mut found);
        for message in &boundary.exit {
            found.push(self.transfer("gather", message, self.gathered(message), whole, &[]));
        }
        found
    }

    fn between_steps(
        &self,
        steps: &[Tree<'_>],
        loops: &[VariableId],
        whole: Span,
        found: &mut Vec<Transfer>,
    ) {
        for (place, step) in steps.iter().enumerate() {
            let span = || steps[place..].iter().find_map(|step| self.span(step)).unwrap_or(whole);
            match step {
                Tree::For { source: inner, body, .. } => {
                    self.between_steps(body, &[loops, &[inner.counter]].concat(), whole, found)
                }
                Tree::If { .. } | Tree::Fused { .. } => {
                    step.children().for_each(|own| self.between_steps(own, loops, whole, found))
                }
                Tree::Phase(phase) => found.extend(phase.relay.iter().map(|message| {
                    self.transfer("relay", message, self.fetched(message).1, span(), loops)
                })),
                Tree::Transfer(transfer) => {
                    for message in
                        transfer.messages.iter().filter(|message| !message.from.is_replicated())
                    {
                        let (kind, volume) = match transfer.changes_owners {
                            true => ("redistribution", self.redistributed(message)),
                            false => self.fetched(message),
                        };
                        found.push(self.transfer(kind, message, volume, span(), loops));
                    }
                }
                _ => {}
            }
        }
    }

    fn span(&self, step: &Tree<'_>) -> Option<Span> {
        let node = match step {
            Tree::For { source: inner, .. } => return Some(self.region[inner.counter].span),
            Tree::Fused { body, .. } => return self.span(&body[0]),
            Tree::Phase(phase) => Node::Stmt(phase.stmt),
            Tree::If { condition, .. } => Node::Expr(condition),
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
        message: &Message,
        volume: Volume,
        span: Span,
        loops: &[VariableId],
    ) -> Transfer {
        Transfer {
            span,
            kind,
            array: self.region[message.array].name.clone(),
            is_exact: !volume.is_rough,
            elements: self.formula(volume),
            loops: loops.iter().map(|&counter| self.region[counter].name.clone()).collect(),
        }
    }
}
