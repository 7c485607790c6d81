//! The rules of the phases in which the PEs wait for each other: ordered updates, and doacross loops.

use super::memory::Element;
use super::{Checked, Checker};
use crate::analysis::Ordered;
use crate::analysis::ordered::Operand;
use crate::ir::{Access, ArrayId, Expr, Stmt, Usage, VariableId};
use crate::schedule::Trees;

impl<'a> Checker<'a> {
    fn ordered(&self) -> Option<&'a Ordered<'a>> {
        self.phase?.ordered.as_ref()
    }

    fn operands(&self) -> impl Iterator<Item = &'a Operand<'a>> {
        self.ordered().into_iter().flat_map(Ordered::updates).flat_map(|own| &own.operands)
    }

    /// Runs some code as a part of the turn if `is_in_turn`, and otherwise ahead of it.
    pub(super) fn in_turn<T>(&mut self, is_in_turn: bool, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_in_turn, is_in_turn);
        let result = run(self);
        self.is_in_turn = outer;
        result
    }

    /// Whether a statement waits for the turn.
    pub(super) fn is_deferred(&self, stmt: &Stmt) -> bool {
        let holds = |operand: &Operand<'_>| matches!(operand, Operand::Stmts(own) if own.as_ptr_range().contains(&std::ptr::from_ref(stmt)));
        self.ordered().is_some_and(|own| own.is_update(stmt))
            || self.is_in_turn && !self.operands().any(holds)
    }

    /// Whether the value of an expression in such a statement comes from the log.
    pub(super) fn is_logged(&self, expr: &Expr) -> bool {
        self.is_in_turn
            && self
                .operands()
                .any(|own| matches!(own, Operand::Value(value, _) if std::ptr::eq(*value, expr)))
    }

    pub(super) fn check_turn(&self, variable: VariableId) -> Checked {
        let is_carried = self.ordered().is_some_and(|own| own.state.variables.contains(&variable));
        match is_carried == self.is_in_turn {
            true => Ok(()),
            false => Err(format!(
                "`{}` is used on the wrong side of the turn",
                self.region[variable].name
            )
            .into()),
        }
    }

    /// Uses an element that all PEs share.
    pub(super) fn use_shared(&mut self, access: &'a Access, element: Element) -> Checked {
        if let Some((phase, doacross)) =
            self.phase.and_then(|phase| Some((phase, phase.doacross.as_ref()?)))
            && access.array == doacross.array
        {
            let own_row = phase
                .divided()
                .map(|inner| self.counters[&inner.counter] + self.poly(&doacross.offset));
            match doacross.reads.contains(&access.id) {
                true if access.usage == Usage::Read => return Ok(()),
                false if own_row == Some(element.1[0]) => {}
                _ => {
                    return Err(
                        format!("{element:?} is another iteration's, and is not awaited").into()
                    );
                }
            }
        }
        if self.ordered().is_some_and(|own| own.owned.is_some())
            && access.usage != Usage::Read
            && !self.is_in_turn
        {
            return Err(format!("every PE would write {element:?}").into());
        }
        // Whichever PE has the turn, its uses follow those of the last.
        let runner = self.memory.runner;
        self.memory.runner = if self.is_in_turn { Some(self.turn) } else { runner };
        let outcome = self.memory.access(access, element);
        self.memory.runner = runner;
        Ok(outcome?)
    }

    /// The guard lets the region run only if such an array never falls. Some of these rows are empty.
    pub(super) fn row_start(&self, (array, subscripts): &Element) -> Option<i128> {
        let mut guarded = self.trees.phases().into_iter().flat_map(|phase| &phase.row_starts);
        guarded
            .any(|own| own.starts == *array)
            .then(|| subscripts[0] / 3 * 4 + subscripts[0] % 3 / 2)
    }

    pub(super) fn is_ragged(&self, array: ArrayId) -> bool {
        self.phase.is_some_and(|phase| phase.row_starts.iter().any(|own| own.values == array))
    }
}
