//! Runs a schedule's inspectors, so that the checker can compare their verdicts with what happens.

use std::collections::BTreeSet;

use super::memory::Part;
use super::{Checked, Checker, Stop};
use crate::analysis::inspector::{Step, Use};
use crate::ir::Usage;
use crate::schedule::Trees;
use crate::target::Target;

#[derive(Default)]
struct Shadow<'a> {
    filled: BTreeSet<Part<'a>>,
    exposed: BTreeSet<Part<'a>>,
    changed: BTreeSet<Part<'a>>,
}

impl<'a> Checker<'a> {
    pub(super) fn inspectors_pass(&mut self) -> bool {
        self.trees.phases().into_iter().flat_map(|phase| &phase.inspector).all(|inspector| {
            let (values, mut shadow) = (self.values.clone(), Shadow::default());
            let has_ended = self.inspect(&inspector.steps, &mut shadow).is_ok();
            self.values = values;
            let Shadow { filled, exposed, changed } = shadow;
            let has_old_values = exposed.is_empty() || self.region.target == Target::SharedMemory;
            has_ended
                && has_old_values
                && changed.is_subset(&filled)
                && changed.is_disjoint(&exposed)
        })
    }

    fn inspect(&mut self, steps: &'a [Step<'a>], shadow: &mut Shadow<'a>) -> Checked {
        for step in steps {
            match step {
                Step::Define(stmt) | Step::Jump(stmt) => self.stmt(stmt)?,
                Step::If(condition, arms) => {
                    let truth = self.expr(condition)?.ok_or(Stop::Panic)?;
                    self.inspect(&arms[usize::from(truth == 0)], shadow)?
                }
                Step::Either([one, other]) => {
                    let before = shadow.filled.clone();
                    self.inspect(one, shadow)?;
                    let first = std::mem::replace(&mut shadow.filled, before);
                    self.inspect(other, shadow)?;
                    shadow.filled = &shadow.filled & &first;
                }
                Step::Loop { inner, is_uniform, body } => {
                    let values = self.iterations(inner)?.ok_or(Stop::Panic)?;
                    for value in values.into_iter().take(if *is_uniform { 1 } else { usize::MAX }) {
                        self.values.insert(inner.counter, Some(value));
                        match self.inspect(body, shadow) {
                            Err(Stop::Continue(target)) if target == inner.counter => {}
                            Err(Stop::Break(target)) if target == inner.counter => break,
                            outcome => outcome?,
                        }
                    }
                }
                Step::Use(used) => self.mark(used, shadow)?,
            }
        }
        Ok(())
    }

    fn mark(&mut self, used: &Use<'a>, shadow: &mut Shadow<'a>) -> Checked {
        let Some(access) = used.access else { return Ok(()) };
        let mut places = vec![Vec::new()];
        for dimension in 0..access.subscripts.len() {
            let mut range = 0..self.extent(access.array, dimension);
            if let Some(subscript) = used.subscripts.get(dimension) {
                let at =
                    self.expr(subscript)?.filter(|at| range.contains(at)).ok_or(Stop::Panic)?;
                range = at..at + 1;
            }
            let longer =
                |place: Vec<i128>| range.clone().map(move |at| [&place[..], &[at]].concat());
            places = places.into_iter().flat_map(longer).collect();
        }
        let field = access.field.as_ref().map(|(name, _)| &**name);
        for element in places.into_iter().map(|place| ((access.array, place), field)) {
            if used.usage != Usage::Read {
                shadow.changed.insert(element.clone());
            }
            if used.fills() {
                shadow.filled.insert(element);
            } else if !shadow.filled.contains(&element) {
                shadow.exposed.insert(element);
            }
        }
        Ok(())
    }
}
