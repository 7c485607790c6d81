//! Follows each PE's copy of each element through a distributed schedule. No read may find a stale one.

use std::collections::{BTreeMap, BTreeSet};

use super::memory::Element;
use super::{Checked, Checker};
use crate::analysis::Interval;
use crate::ir::{Access, ArrayId, Node, Usage};
use crate::schedule::{Message, Section, Transfer};

/// A set of PEs.
pub(super) type PeSet = u128;

#[derive(Default)]
pub(super) struct Copies<'a> {
    /// By the array that had the elements first.
    arrays: BTreeMap<ArrayId, Array<'a>>,
}

struct Array<'a> {
    /// `None` if all PEs own everything.
    layout: Option<&'a Section>,
    /// By subscripts.
    elements: BTreeMap<Vec<i128>, Value<'a>>,
}

struct Value<'a> {
    coordinates: Option<Vec<i128>>,
    /// Those whose copy of each field is current.
    holders: BTreeMap<Option<&'a str>, PeSet>,
}

/// For one PE, by axis. `None` has nothing.
type Box = Option<Vec<Vec<std::ops::Range<i128>>>>;

fn contains(limits: &Box, coordinates: &Option<Vec<i128>>) -> bool {
    limits.as_ref().is_some_and(|limits| {
        limits.iter().enumerate().all(|(axis, ranges)| {
            ranges.iter().all(|own| coordinates.as_ref().is_some_and(|at| own.contains(&at[axis])))
        })
    })
}

impl<'a> Checker<'a> {
    pub(super) fn everyone(&self) -> PeSet {
        (1 << self.inputs.pes) - 1
    }

    /// As on threads, where only the first PE has the arguments.
    pub(super) fn scatter(&mut self) {
        let region = self.region;
        let has_rows =
            self.context.boundary.guards.as_ref().is_some_and(|guards| self.pass(guards));
        for array in region.array_ids() {
            let accesses = region.nodes().flat_map(Node::elements);
            let fields: BTreeSet<_> = (accesses
                .filter(|own| region[own.array].class == region[array].class))
            .map(|access| access.field.as_ref().map(|(name, _)| &**name))
            .collect();
            let message = self.context.boundary.entry.iter().find(|message| message.array == array);
            let boxes = match message {
                Some(_) if !region[array].is_written && !has_rows => {
                    self.boxes(&Section::default())
                }
                Some(message) => self.boxes(&message.section),
                None => Vec::new(),
            };
            let mut all = vec![Vec::new()];
            for extent in (0..region[array].depth).map(|level| self.extent(array, level)) {
                let longer =
                    |outer: Vec<i128>| (0..extent).map(move |own| [&outer[..], &[own]].concat());
                all = all.into_iter().flat_map(longer).collect();
            }
            let value = |subscripts: Vec<i128>| {
                let coordinates = self.coordinates(array, &subscripts);
                let active = 1 | members(&boxes, &coordinates);
                (
                    subscripts,
                    Value {
                        coordinates,
                        holders: fields.iter().map(|&own| (own, active)).collect(),
                    },
                )
            };
            let elements = all.into_iter().map(value).collect();
            self.copies.arrays.insert(array, Array { layout: None, elements });
        }
    }

    pub(super) fn gather(&mut self) -> Result<(), String> {
        self.context
            .boundary
            .exit
            .iter()
            .try_for_each(|message| self.send(message, 1, self.everyone()))?;
        for (array, Array { elements, .. }) in &self.copies.arrays {
            let is_stale = |value: &Value<'_>| value.holders.values().any(|active| active & 1 == 0);
            if let Some((subscripts, _)) = elements.iter().find(|(_, value)| is_stale(value)) {
                return Err(format!("{array:?} ends with a stale {subscripts:?}"));
            }
        }
        Ok(())
    }

    pub(super) fn transfer(&mut self, transfer: &'a Transfer) -> Checked {
        // The arrays here are plain ones.
        let is_sent = |own: &&Message| transfer.changes_owners || !own.from.is_replicated();
        for message in transfer.messages.iter().filter(is_sent) {
            self.send(message, self.everyone(), self.everyone())?;
            if transfer.changes_owners {
                self.array(message.array).layout = Some(&message.section);
            }
        }
        Ok(())
    }

    fn array(&mut self, name: ArrayId) -> &mut Array<'a> {
        self.copies.arrays.get_mut(&self.memory.holding(name)).expect("all have been scattered")
    }

    /// Gives `takers` their sections. Only `givers` are ready to send.
    pub(super) fn send(
        &mut self,
        message: &Message,
        takers: PeSet,
        givers: PeSet,
    ) -> Result<(), String> {
        let Some(layout) = self.array(message.array).layout else { return Ok(()) };
        let (owned, wanted) = (self.boxes(layout), self.boxes(&message.section));
        let span = |ranges: &Vec<Interval>| {
            let starts = ranges.iter().map(|own| self.poly(&own.start));
            starts.min().unwrap_or(0)
                ..ranges.iter().map(|own| self.poly(&own.end)).max().unwrap_or(0)
        };
        let hull =
            self.context.boundary.hulls.get(&self.region[message.array].class).ok_or("no hull")?;
        let hull =
            Some(hull.spans.iter().map(|own| Vec::from_iter(own.as_ref().map(span))).collect());
        for (subscripts, Value { coordinates, holders }) in &mut self.array(message.array).elements
        {
            if !contains(&hull, coordinates) {
                continue;
            }
            let owner = members(&owned, coordinates);
            let takers = takers & members(&wanted, coordinates) & !owner;
            if owner.count_ones() > 1 || takers != 0 && owner & !givers != 0 {
                return Err(format!(
                    "{subscripts:?} has the owners {owner:b}, and {givers:b} can send"
                ));
            }
            for active in holders.values_mut().filter(|_| owner != 0) {
                *active = if *active & owner != 0 { *active | takers } else { *active & !takers };
            }
        }
        Ok(())
    }

    pub(super) fn use_copies(
        &mut self,
        access: &'a Access,
        (array, subscripts): Element,
    ) -> Checked {
        let runners = self.active;
        let value = self.array(array).elements.get_mut(&subscripts).expect("it is in bounds");
        let field = access.field.as_ref().map(|(name, _)| &**name);
        for (_, active) in
            value.holders.iter_mut().filter(|(own, _)| field.zip(**own).is_none_or(|(a, b)| a == b))
        {
            if access.usage != Usage::Write && runners & !*active != 0 {
                return Err(format!(
                    "{array:?} has a stale {subscripts:?} on {:b}",
                    runners & !*active
                )
                .into());
            }
            if access.usage != Usage::Read {
                *active = runners;
            }
        }
        Ok(())
    }

    fn coordinates(&self, array: ArrayId, subscripts: &[i128]) -> Option<Vec<i128>> {
        let mut rests = subscripts.to_vec();
        let coordinate = |axis: &crate::analysis::Axis| {
            let (stride, rest) =
                (self.poly(&axis.stride), rests[axis.dimension] - self.poly(&axis.base));
            rests[axis.dimension] = rest.checked_rem_euclid(stride).filter(|_| stride > 0)?;
            Some(rest.div_euclid(stride))
        };
        self.model.axes[&self.region[array].class].iter().map(coordinate).collect()
    }

    /// By PE.
    fn boxes(&self, section: &Section) -> Vec<Box> {
        const FAR: i128 = 1 << 40;
        let own = |pe: i128| {
            let owns = |space, position| self.owners(space, position) >> pe & 1 == 1;
            section
                .owners
                .iter()
                .all(|owner| owns(owner.space, self.poly(&owner.position)))
                .then_some(())?;
            let ends = |range: &Interval| self.poly(&range.start)..self.poly(&range.end);
            let mut limits = Vec::from_iter(
                section.ranges.iter().map(|own| Vec::from_iter(own.as_ref().map(ends))),
            );
            for alignment in &section.alignments {
                let (space, reach) =
                    (ends(&self.context.space(alignment.space).range), ends(&alignment.reach));
                let positions = [-FAR]
                    .into_iter()
                    .chain(space.start - 1..=space.end.max(space.start + 1))
                    .chain([FAR]);
                let mut block = positions.filter(|&position| owns(alignment.space, position));
                let (first, scale) = (block.next()?, i128::from(alignment.scale));
                let last = block.next_back().unwrap_or(first);
                limits.resize(limits.len().max(alignment.axis + 1), Vec::new());
                limits[alignment.axis].push(scale * first + reach.start..scale * last + reach.end);
            }
            Some(limits)
        };
        (0..self.inputs.pes).map(own).collect()
    }
}

fn members(boxes: &[Box], coordinates: &Option<Vec<i128>>) -> PeSet {
    boxes
        .iter()
        .enumerate()
        .filter(|(_, own)| contains(own, coordinates))
        .map(|(pe, _)| 1 << pe)
        .sum()
}
