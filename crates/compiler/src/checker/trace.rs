//! What each instance of a nest's leaves does, as the source runs it.

use std::collections::{BTreeMap, BTreeSet};

use super::memory::Element;
use crate::analysis::Roles;
use crate::collections::Set;
use crate::ir::{Access, AccessId, Expr, Node, Stmt, Usage, VariableId};
use crate::schedule::Nest;

/// The declarer of a variable from outside the nest.
pub(super) const OUTSIDE: usize = usize::MAX;

pub(super) struct Trace<'a> {
    /// The variables from outside that it assigns, and that are no reductions.
    assigned: Set<VariableId>,
    pub(super) nest: &'a Nest<'a>,
    pub(super) instances: Vec<Instance<'a>>,
    /// The instance that has last declared each variable.
    declarers: BTreeMap<VariableId, usize>,
    swaps: usize,
    /// For each leaf.
    contents: Vec<Contents>,
}

/// What tells a leaf's own statements from those between the leaves.
#[derive(Default)]
struct Contents {
    accesses: BTreeSet<AccessId>,
    variables: BTreeSet<VariableId>,
    declared: BTreeSet<VariableId>,
}

pub(super) struct Instance<'a> {
    pub(super) leaf: usize,
    pub(super) counters: Vec<i128>,
    /// How many swaps have come before it.
    pub(super) swaps: usize,
    /// Each with the element by its name here, and by whose it really is.
    pub(super) references: Vec<(&'a Access, Element, Element)>,
    /// Each with the instance that declared it, and whether it is written.
    pub(super) locals: Vec<(VariableId, usize, bool)>,
}

impl<'a> Trace<'a> {
    pub(super) fn of(nest: &'a Nest<'a>, roles: Option<&Roles>) -> Self {
        let mut assigned = nest.root.assigned();
        assigned.retain(|id| {
            !roles.and_then(|roles| roles.get(id)).is_some_and(|role| role.may_be_reordered())
        });
        let contents = nest.leaves.iter().map(|leaf| {
            let mut contents = Contents::default();
            for stmt in leaf.stmts {
                Node::Stmt(stmt).walk(&mut |node| match node {
                    Node::Expr(Expr::Element(access)) => _ = contents.accesses.insert(access.id),
                    Node::Expr(Expr::Variable(id)) => _ = contents.variables.insert(*id),
                    Node::Stmt(Stmt::Let { variable, .. }) => {
                        _ = contents.declared.insert(*variable)
                    }
                    _ => {}
                });
            }
            contents
        });
        Self {
            assigned,
            nest,
            instances: Vec::new(),
            declarers: BTreeMap::new(),
            swaps: 0,
            contents: contents.collect(),
        }
    }

    /// Comes before each statement.
    pub(super) fn begin(&mut self, stmt: &Stmt, counters: &BTreeMap<VariableId, i128>) {
        self.swaps += usize::from(matches!(stmt, Stmt::Swap(_)));
        if let Some(leaf) =
            self.nest.leaves.iter().position(|leaf| std::ptr::eq(&leaf.stmts[0], stmt))
        {
            let counters = self.nest.leaves[leaf].counters.iter().map(|id| counters[id]).collect();
            let (references, locals) = Default::default();
            self.instances.push(Instance { leaf, counters, swaps: self.swaps, references, locals });
        }
    }

    /// The latest instance, unless the source has gone past its leaf.
    fn current(&mut self, is_its: impl Fn(&Contents) -> bool) -> Option<&mut Instance<'a>> {
        self.instances.last_mut().filter(|last| is_its(&self.contents[last.leaf]))
    }

    pub(super) fn access(
        &mut self,
        access: &'a Access,
        named: Element,
        real: Element,
    ) -> Result<(), String> {
        match self.current(|own| own.accesses.contains(&access.id)) {
            Some(instance) => instance.references.push((access, named, real)),
            None if access.usage == Usage::Read => {}
            None => return Err(format!("no leaf writes {named:?}")),
        }
        Ok(())
    }

    pub(super) fn declare(&mut self, variable: VariableId) {
        self.declarers.insert(variable, self.instances.len().saturating_sub(1));
        let declarer = self.declarers[&variable];
        if let Some(instance) = self.current(|own| own.declared.contains(&variable)) {
            instance.locals.push((variable, declarer, true));
        }
    }

    pub(super) fn mention(&mut self, variable: VariableId, is_write: bool) {
        // A variable from outside the nest has one value at a time, whichever instance uses it.
        let Some(declarer) = self
            .declarers
            .get(&variable)
            .copied()
            .or(self.assigned.contains(&variable).then_some(OUTSIDE))
        else {
            return;
        };
        if let Some(instance) = self.current(|own| own.variables.contains(&variable)) {
            instance.locals.push((variable, declarer, is_write));
        }
    }
}
