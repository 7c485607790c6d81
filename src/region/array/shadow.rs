//! Finds out whether one iteration of a loop leaves its work arrays independent of the others.
//!
//! An inspector marks each access in a *shadow*, which has a state for each byte of each array.

use std::any::TypeId;
use std::ops::Range;

use crate::region::{Reason, guard};
use crate::sync::ProcessMutex;

/// The bytes that may be marked, and the iterations that may be run, before an inspector gives up.
const FUEL: usize = 1 << 30;
/// A multigrid cycle asks about each of its levels in turn.
const MOST_VERDICTS: usize = 32;

/// It has surely been written, on the path so far.
const FILLED: u8 = 1;
/// It may have been read before that.
const EXPOSED: u8 = 2;
/// It may have been written.
const CHANGED: u8 = 4;

#[derive(Clone, Copy)]
pub enum Effect {
    Read,
    /// All of it is replaced.
    Fill,
    /// Any of it may be read, and written.
    Change,
}

/// What an inspector has found for each set of inputs, oldest first.
pub struct Verdicts(ProcessMutex<Vec<Verdict>>);

struct Verdict {
    /// One `static` serves every instantiation of a generic function.
    inspector: TypeId,
    inputs: Box<[Option<i128>]>,
    reads_old_values: Option<bool>,
}

impl Verdicts {
    #[expect(clippy::new_without_default, reason = "it is only ever a static")]
    pub const fn new() -> Self {
        Self(ProcessMutex::new())
    }
}

/// Says whether an iteration reads any element that none writes, or refuses if the arrays cannot be
/// private. `inspector` depends on nothing but `inputs`, and `sizes` has each array's bytes.
pub fn inspect<I: FnOnce(&mut Shadow) -> Option<()>>(
    verdicts: &Verdicts,
    inputs: &[Option<i128>],
    sizes: &[usize],
    hazard: &'static str,
    inspector: I,
) -> Result<bool, Reason> {
    guard(!inputs.contains(&None), hazard)?;
    let id = typeid::of::<I>();
    let is_known = |known: &&Verdict| known.inspector == id && *known.inputs == *inputs;
    let known = verdicts.0.lock().iter().find(is_known).map(|known| known.reads_old_values);
    let verdict = known.unwrap_or_else(|| {
        let reads_old_values = Shadow::new(sizes)
            .and_then(|mut shadow| inspector(&mut shadow).and_then(|()| shadow.verdict()));
        let mut verdicts = verdicts.0.lock();
        if verdicts.len() == MOST_VERDICTS {
            verdicts.remove(0);
        }
        verdicts.push(Verdict { inspector: id, inputs: inputs.into(), reads_old_values });
        reads_old_values
    });
    verdict.ok_or(Reason::Stated(hazard))
}

pub struct Shadow {
    states: Box<[u8]>,
    /// Where each array is in `states`.
    arrays: Vec<Range<usize>>,
    /// The runs of bytes that the open arms have filled, and that were not filled before.
    journal: Vec<Range<usize>>,
    open_forks: usize,
    /// It is 0 once the inspector has failed.
    fuel: usize,
}

/// Two arms, of which it is not known which runs.
pub struct Fork {
    /// Where their entries in the journal begin.
    start: usize,
    /// Those of the first arm, once it has ended.
    first: Vec<Range<usize>>,
}

impl Shadow {
    fn new(sizes: &[usize]) -> Option<Self> {
        let (mut arrays, mut total) = (Vec::new(), 0_usize);
        for &size in sizes {
            arrays.push(total..total.checked_add(size)?);
            total += size;
        }
        let states = bytemuck::try_zeroed_slice_box(total).ok()?;
        Some(Self { states, arrays, journal: Vec::new(), open_forks: 0, fuel: FUEL })
    }

    /// Begins each iteration of a loop.
    pub fn __cenju_tick(&mut self) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1)?;
        Some(())
    }

    /// `path` has the number of items and the subscript at each level. `field` is within the item.
    #[inline(never)]
    pub fn __cenju_mark(
        &mut self,
        array: usize,
        path: &[(usize, Option<i64>)],
        field: Option<Range<usize>>,
        effect: Effect,
    ) {
        // To return the failure would cost a branch at each of the callers.
        if self.mark(array, path, field, effect).is_none() {
            self.fuel = 0;
        }
    }

    fn mark(
        &mut self,
        array: usize,
        path: &[(usize, Option<i64>)],
        field: Option<Range<usize>>,
        effect: Effect,
    ) -> Option<()> {
        let mut bytes = self.arrays[array].clone();
        for &(count, subscript) in path {
            let subscript =
                usize::try_from(subscript?).ok().filter(|&subscript| subscript < count)?;
            let size = bytes.len() / count;
            bytes = bytes.start + subscript * size..bytes.start + (subscript + 1) * size;
        }
        if let Some(field) = field {
            bytes = bytes.start + field.start..bytes.start + field.end;
        }
        self.fuel = self.fuel.checked_sub(bytes.len())?;
        let changed = match effect {
            Effect::Fill => {
                self.fill(bytes);
                return Some(());
            }
            Effect::Read => 0,
            Effect::Change => CHANGED,
        };
        for state in &mut self.states[bytes] {
            *state |= changed | if *state & FILLED == 0 { EXPOSED } else { 0 };
        }
        Some(())
    }

    fn fill(&mut self, bytes: Range<usize>) {
        if self.open_forks > 0 {
            let mut start = bytes.start;
            for run in self.states[bytes.clone()].chunk_by(|one, other| (one ^ other) & FILLED == 0)
            {
                self.journal.extend((run[0] & FILLED == 0).then_some(start..start + run.len()));
                start += run.len();
            }
        }
        self.states[bytes].iter_mut().for_each(|state| *state |= FILLED | CHANGED);
    }

    /// Begins the first arm.
    pub fn __cenju_fork(&mut self) -> Fork {
        self.open_forks += 1;
        Fork { start: self.journal.len(), first: Vec::new() }
    }

    /// Begins the second.
    pub fn __cenju_switch(&mut self, Fork { start, .. }: Fork) -> Fork {
        Fork { start, first: self.undo(start) }
    }

    /// Leaves filled what both arms have filled.
    pub fn __cenju_join(&mut self, Fork { start, first }: Fork) {
        let is_filled = |byte: &usize| self.states[*byte] & FILLED != 0;
        let both = Vec::from_iter(first.into_iter().flatten().filter(is_filled));
        self.undo(start);
        self.open_forks -= 1;
        for run in both.chunk_by(|one, other| one + 1 == *other) {
            self.fill(run[0]..run[0] + run.len());
        }
    }

    fn undo(&mut self, start: usize) -> Vec<Range<usize>> {
        let runs = self.journal.split_off(start);
        runs.iter().cloned().flatten().for_each(|byte| self.states[byte] &= !FILLED);
        runs
    }

    /// See [`inspect`].
    fn verdict(&self) -> Option<bool> {
        let is_private = |&state: &u8| state & CHANGED == 0 || state == FILLED | CHANGED;
        (self.fuel > 0 && self.states.iter().all(is_private))
            .then(|| self.states.contains(&EXPOSED))
    }
}

#[cfg(test)]
mod tests {
    use super::Effect::{Change, Fill, Read};
    use super::*;

    /// `before` runs first, then one of `arms`, and then `after`, on an array of four numbers.
    fn verdict(
        before: &[(Effect, i64)],
        arms: [&[(Effect, i64)]; 2],
        after: &[(Effect, i64)],
    ) -> Option<bool> {
        let mark = |shadow: &mut Shadow, accesses: &[(Effect, i64)]| {
            accesses
                .iter()
                .try_for_each(|&(effect, at)| shadow.mark(0, &[(4, Some(at))], None, effect))
        };
        let inspector = |shadow: &mut Shadow| {
            mark(shadow, before)?;
            let fork = shadow.__cenju_fork();
            mark(shadow, arms[0])?;
            let fork = shadow.__cenju_switch(fork);
            mark(shadow, arms[1])?;
            shadow.__cenju_join(fork);
            mark(shadow, after)
        };
        inspect(&Verdicts::new(), &[], &[32], "", inspector).ok()
    }

    #[test]
    fn what_is_written_must_be_filled_before_it_is_read() {
        assert_eq!(verdict(&[(Fill, 1), (Change, 1), (Read, 1)], [&[]; 2], &[]), Some(false));
        assert_eq!(verdict(&[(Fill, 1), (Read, 2)], [&[]; 2], &[]), Some(true));
        assert_eq!(verdict(&[(Read, 1), (Fill, 1)], [&[]; 2], &[]), None);
        assert_eq!(verdict(&[(Fill, 4)], [&[]; 2], &[]), None);
    }

    #[test]
    fn only_what_both_arms_fill_is_filled() {
        assert_eq!(verdict(&[], [&[(Fill, 0)], &[(Fill, 0)]], &[(Read, 0)]), Some(false));
        assert_eq!(verdict(&[(Fill, 0)], [&[(Fill, 0)], &[]], &[(Read, 0)]), Some(false));
        assert_eq!(verdict(&[], [&[(Fill, 0)], &[]], &[(Fill, 0)]), Some(false));
        assert_eq!(verdict(&[], [&[(Fill, 0)], &[(Read, 0)]], &[(Fill, 0)]), None);
        assert_eq!(verdict(&[], [&[(Fill, 0)], &[]], &[]), None);
        assert_eq!(verdict(&[], [&[], &[(Fill, 0)]], &[]), None);
    }

    #[test]
    fn a_verdict_is_kept_for_its_inputs_alone() {
        let (verdicts, runs) = (Verdicts::new(), std::cell::Cell::new(0));
        let is_private = |at: i64| {
            let inspector = |shadow: &mut Shadow| {
                runs.set(runs.get() + 1);
                shadow.mark(0, &[(4, Some(at))], None, Fill)
            };
            inspect(&verdicts, &[Some(at.into())], &[32], "", inspector).is_ok()
        };
        assert_eq!(([3, 4, 3, 4].map(is_private), runs.get()), ([true, false, true, false], 2));
    }
}
