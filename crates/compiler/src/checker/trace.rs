//! What each instance of a nest's leaves does, as the source runs it.

use std::collections::BTreeMap;

use super::memory::Element;
use crate::ir::{Access, Node, Stmt, Usage, VariableId};
use crate::nest::Nest;

pub(super) struct Trace<'a> {
    pub(super) nest: &'a Nest<'a>,
    pub(super) instances: Vec<Instance<'a>>,
    /// The instance that has last declared each variable.
    declarers: BTreeMap<VariableId, usize>,
    swaps: usize,
}

pub(super) struct Instance<'a> {
    pub(super) leaf: usize,
    pub(super) counters: Vec<i128>,
    /// How many swaps have come before it.
    pub(super) swaps: usize,
    /// Each with the element by its name here, and by whose it really is.
    pub(super) touches: Vec<(&'a Access, Element, Element)>,
    /// Each with the instance that declared it, and whether it is written.
    pub(super) locals: Vec<(VariableId, usize, bool)>,
}

impl<'a> Trace<'a> {
    pub(super) fn of(nest: &'a Nest<'a>) -> Self {
        Self { nest, instances: Vec::new(), declarers: BTreeMap::new(), swaps: 0 }
    }

    /// Comes before each statement.
    pub(super) fn begin(&mut self, stmt: &Stmt, counters: &BTreeMap<VariableId, i128>) {
        self.swaps += usize::from(matches!(stmt, Stmt::Swap(_)));
        if let Some(leaf) =
            self.nest.leaves.iter().position(|leaf| std::ptr::eq(&leaf.stmts[0], stmt))
        {
            let counters = self.nest.leaves[leaf].counters.iter().map(|id| counters[id]).collect();
            let (touches, locals) = Default::default();
            self.instances.push(Instance { leaf, counters, swaps: self.swaps, touches, locals });
        }
    }

    /// The latest instance, if `is_its` finds a node in its leaf. Otherwise the source is between leaves.
    fn current(&mut self, is_its: impl Fn(Node<'_>) -> bool) -> Option<&mut Instance<'a>> {
        let leaves = &self.nest.leaves;
        self.instances
            .last_mut()
            .filter(|last| leaves[last.leaf].stmts.iter().map(Node::Stmt).any(is_its))
    }

    pub(super) fn touch(
        &mut self,
        access: &'a Access,
        named: Element,
        real: Element,
    ) -> Result<(), String> {
        match self.current(|node| node.accesses().contains(&access.id)) {
            Some(instance) => instance.touches.push((access, named, real)),
            None if access.usage == Usage::Read => {}
            None => return Err(format!("no leaf writes {named:?}")),
        }
        Ok(())
    }

    pub(super) fn declare(&mut self, variable: VariableId) {
        self.declarers.insert(variable, self.instances.len().saturating_sub(1));
        let declares = |node: Node<'_>| matches!(node, Node::Stmt(Stmt::Let { variable: own, .. }) if *own == variable);
        let declarer = self.declarers[&variable];
        if let Some(instance) = self.current(declares) {
            instance.locals.push((variable, declarer, true));
        }
    }

    pub(super) fn mention(&mut self, variable: VariableId, is_write: bool) {
        let Some(&declarer) = self.declarers.get(&variable) else { return };
        if let Some(instance) = self.current(|node| node.mentions(variable) > 0) {
            instance.locals.push((variable, declarer, is_write));
        }
    }
}
