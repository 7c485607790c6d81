//! Who has used each element, and whether they were allowed to.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Access, AccessId, ArrayId, Usage};

pub(super) type Element = (ArrayId, Vec<i128>);

/// An element, or one field of it.
pub(super) type Part<'a> = (Element, Option<&'a str>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Use<'a> {
    runner: Option<i128>,
    is_write: bool,
    field: Option<&'a str>,
    /// Its PE has met its neighbours since.
    is_known_nearby: bool,
    /// Its PE has since passed a turn on to those of higher rank, and to those of lower.
    is_relayed: [bool; 2],
}

#[derive(Default)]
pub(super) struct Memory<'a> {
    /// A PE, or `None` for all of them.
    pub(super) runner: Option<i128>,
    /// The runners whose tasks have surely ended before the current one began.
    pub(super) awaited: BTreeSet<i128>,
    /// Those of the innermost loop: the accesses that may use each, and its elements.
    pub(super) windows: Vec<(Vec<AccessId>, BTreeSet<Element>)>,
    /// Whose elements a name has, once it has been swapped.
    holdings: BTreeMap<ArrayId, ArrayId>,
    since_barrier: BTreeMap<Element, BTreeSet<Use<'a>>>,
    scratch: Scratch<'a>,
    /// The way in which turns are being passed on, as in a [`Use`].
    relay: [bool; 2],
    /// The reads that this iteration made before the loop began.
    pub(super) saved: &'a [AccessId],
    /// What the current loop has written, if it saves anything.
    pub(super) overwritten: Option<BTreeSet<Element>>,
}

#[derive(Default)]
struct Scratch<'a> {
    arrays: &'a [ArrayId],
    /// The PE that uses the real arrays.
    keeper: Option<i128>,
    filled_now: BTreeSet<Part<'a>>,
    filled_ever: BTreeSet<Part<'a>>,
    /// What some iteration has read without having filled it.
    exposed: BTreeSet<Part<'a>>,
}

impl<'a> Memory<'a> {
    pub(super) fn barrier(&mut self) {
        self.since_barrier.clear();
    }

    pub(super) fn meet_neighbours(&mut self) {
        self.change_uses(|used| Use { is_known_nearby: true, ..used });
    }

    /// Says whether the PEs now take turns, and if so whether the last goes first.
    pub(super) fn begin_relay(&mut self, is_reversed: Option<bool>) {
        let relay = [false, true].map(|way| is_reversed == Some(way));
        self.relay = relay;
        if is_reversed.is_some() {
            self.change_uses(|used| Use {
                is_relayed: [0, 1].map(|way| used.is_relayed[way] || relay[way]),
                ..used
            });
        }
    }

    fn change_uses(&mut self, change: impl Fn(Use<'a>) -> Use<'a>) {
        for uses in self.since_barrier.values_mut() {
            *uses = std::mem::take(uses).into_iter().map(&change).collect();
        }
    }

    pub(super) fn swap(&mut self, arrays @ [left, right]: [ArrayId; 2]) {
        let [first, second] = arrays.map(|array| self.holding(array));
        self.holdings.extend([(left, second), (right, first)]);
    }

    pub(super) fn holding(&self, array: ArrayId) -> ArrayId {
        self.holdings.get(&array).copied().unwrap_or(array)
    }

    pub(super) fn begin_scratch(&mut self, arrays: &'a [ArrayId], keeper: Option<i128>) {
        self.scratch = Scratch { arrays, keeper, ..Scratch::default() };
    }

    /// As an iteration begins.
    pub(super) fn forget_scratch(&mut self) {
        self.scratch.filled_now.clear();
    }

    pub(super) fn end_scratch(&mut self) -> Result<(), String> {
        let Scratch { filled_now, filled_ever, exposed, .. } = std::mem::take(&mut self.scratch);
        let is_written = |(element, field): &&Part<'_>| {
            let mut parts =
                filled_ever.range((element.clone(), None)..).take_while(|own| own.0 == *element);
            parts.any(|own| own.1.zip(*field).is_none_or(|(one, other)| one == other))
        };
        if let Some(element) = exposed.iter().find(is_written) {
            return Err(format!("{element:?} is scratch, but is read before it is written"));
        }
        filled_ever
            .difference(&filled_now)
            .next()
            .map_or(Ok(()), |lost| Err(format!("the last value of {lost:?} is lost")))
    }

    /// Says whether the element is the array's own, and not that of a PE's scratch.
    pub(super) fn admit(&mut self, access: &'a Access, element: &Element) -> Result<bool, String> {
        if self
            .windows
            .iter()
            .any(|(accesses, elements)| accesses.contains(&access.id) != elements.contains(element))
        {
            return Err(format!("{element:?} is on the wrong side of a window"));
        }
        let is_saved = self.saved.contains(&access.id);
        match &mut self.overwritten {
            Some(written) if is_saved && written.contains(element) => {
                return Err(format!("{element:?} is saved too early"));
            }
            Some(written) if access.usage != Usage::Read => _ = written.insert(element.clone()),
            _ => {}
        }
        if self.scratch.arrays.contains(&access.array) {
            let Scratch { filled_now, filled_ever, exposed, .. } = &mut self.scratch;
            let part = (element.clone(), access.field.as_ref().map(|(name, _)| &**name));
            let is_filled =
                filled_now.contains(&part) || filled_now.contains(&(element.clone(), None));
            if !is_filled && access.usage != Usage::Write {
                exposed.insert(part.clone());
            }
            if !is_filled && access.usage != Usage::Read {
                filled_now.insert(part.clone());
                filled_ever.insert(part);
            }
            return Ok(self.runner == self.scratch.keeper);
        }
        Ok(true)
    }

    /// For an element that all PEs share.
    pub(super) fn access(&mut self, access: &'a Access, element: Element) -> Result<(), String> {
        let (runner, is_write, field) = (
            self.runner,
            access.usage != Usage::Read,
            access.field.as_ref().map(|(name, _)| &**name),
        );
        let uses =
            self.since_barrier.entry((self.holding(element.0), element.1.clone())).or_default();
        // The loop's own barrier orders a saved read with the writes that follow.
        if !self.saved.contains(&access.id) {
            uses.insert(Use {
                runner,
                is_write,
                field,
                is_known_nearby: false,
                is_relayed: self.relay,
            });
        }
        let races = |other: &&Use<'_>| {
            (is_write || other.is_write)
                && (other.runner.is_none() || other.runner != runner)
                && !other.runner.is_some_and(|other| self.awaited.contains(&other))
                && !(other.is_known_nearby
                    && other
                        .runner
                        .zip(runner)
                        .is_some_and(|(one, two)| one.min(two) >= 0 && (one - two).abs() == 1))
                && !other.runner.zip(runner).is_some_and(|(one, two)| {
                    one.min(two) >= 0 && other.is_relayed[usize::from(one > two)]
                })
                && field.zip(other.field).is_none_or(|(own, other)| own == other)
        };
        uses.iter().find(races).map_or(Ok(()), |other| {
            Err(format!("{:?} and {runner:?} race on {element:?}", other.runner))
        })
    }
}
