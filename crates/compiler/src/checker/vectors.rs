//! Checks the copies that stand for elements in lanes, and the blocks that an iteration has to itself.

use std::collections::BTreeMap;

use super::memory::Element;
use super::{Checked, Checker};
use crate::ir::{Access, Node, Usage};
use crate::math::Poly;
use crate::schedule::{Lanes, LoopRange, Tree, Trees};

/// One run of a loop in lanes.
pub(super) struct InLanes<'a> {
    lanes: &'a Lanes<'a>,
    uses: BTreeMap<Element, Vec<Use<'a>>>,
}

#[derive(PartialEq)]
struct Use<'a> {
    iteration: i128,
    field: Option<&'a str>,
    is_write: bool,
    /// It is not after the inner loop, and so may come before all that earlier iterations do.
    is_early: bool,
    copy: Option<usize>,
}

fn field(access: &Access) -> Option<&str> {
    access.field.as_ref().map(|(name, _)| &**name)
}

fn overlap(one: Option<&str>, other: Option<&str>) -> bool {
    one.zip(other).is_none_or(|(one, other)| one == other)
}

impl<'a> Checker<'a> {
    pub(super) fn lanes(&mut self, lanes: &'a Lanes<'a>, rest: &'a [Tree<'a>]) -> Checked {
        let is_loop = |tree: &&Tree<'_>| matches!(tree, Tree::For { .. });
        let Some(Tree::For { source, body, .. }) = rest.all().into_iter().find(is_loop) else {
            return Err("no loop runs what the lanes leave".to_owned().into());
        };
        self.in_lanes = Some(InLanes { lanes, uses: BTreeMap::new() });
        let outcome = match lanes.within {
            None => self.iterate(source, &mut |this| this.steps(body)),
            Some(_) => self.divided(source, body),
        };
        self.in_lanes = None;
        outcome
    }

    pub(super) fn check_lanes(&mut self, access: &'a Access, element: &Element) -> Checked {
        let Some(InLanes { lanes, .. }) = self.in_lanes else { return Ok(()) };
        let Some(&iteration) = self.counters.get(&lanes.outer.counter) else { return Ok(()) };
        if !lanes.outer.accesses().contains(&access.id) {
            return Ok(());
        }
        let (is_write, used) =
            (access.usage != Usage::Read, lanes.uses.iter().find(|own| own.access == access.id));
        let copy = used.map(|own| own.elements[self.poly(&own.position) as usize]);
        if let Some(held) = copy.map(|place| &lanes.elements[place]) {
            let inner = self.range(&LoopRange::of(&self.model.bounds[&lanes.inner.counter]));
            for (tile, [start, end]) in
                [(lanes.tiles.outer, [iteration, iteration + 1]), (lanes.tiles.inner, inner)]
            {
                self.indices.extend([(tile.start, start), (tile.end, end)]);
            }
            let holds = |cases: &[Vec<Poly>]| {
                cases.iter().any(|case| case.iter().all(|own| self.poly(own) >= 0))
            };
            let is_it =
                held.subscripts.iter().map(|own| self.poly(own)).eq(element.1.iter().copied());
            if !(is_it && holds(&held.used) && (!is_write || holds(&held.written))) {
                return Err(format!("the copy of {element:?} is not loaded, or not stored").into());
            }
        }
        let is_early =
            !lanes.around[1].iter().any(|stmt| Node::Stmt(stmt).accesses().contains(&access.id));
        let new = Use { iteration, field: field(access), is_write, is_early, copy };
        let is_stale = |old: &Use<'_>| match old.iteration == iteration {
            true => old.is_early && is_early && (old.copy != copy || copy.is_none()),
            false => old.is_early || is_early,
        };
        let uses =
            self.in_lanes.as_mut().expect("it was there").uses.entry(element.clone()).or_default();
        if uses
            .iter()
            .any(|old| (old.is_write || is_write) && overlap(old.field, new.field) && is_stale(old))
        {
            return Err(format!("{element:?} has two values in the lanes").into());
        } else if !uses.contains(&new) {
            uses.push(new);
        }
        Ok(())
    }

    pub(super) fn check_blocks(&self, access: &Access, (array, subscripts): &Element) -> Checked {
        let counters = self.model.accesses[&access.id].domain.counters.iter();
        for block in counters.filter_map(|id| self.context.blocks.get(id)).flatten() {
            let first = Vec::from_iter(block.first.iter().map(|own| self.poly(own)));
            let last = Vec::from_iter(
                first.iter().zip(&block.shape).map(|(first, &size)| first + i128::from(size) - 1),
            );
            let is_inside = *array == block.accesses[0].array
                && overlap(field(access), field(block.accesses[0]))
                && (0..first.len())
                    .all(|level| (first[level]..=last[level]).contains(&subscripts[level]));
            if is_inside != block.accesses.iter().any(|own| own.id == access.id) {
                return Err(format!("{subscripts:?} goes the wrong way past a block").into());
            }
        }
        Ok(())
    }
}
