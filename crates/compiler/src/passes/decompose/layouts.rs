//! Derives from some partitions who must own what, and refuses partitions that would break the phase.

use super::mappings::{Choice, Mapping};
use super::parts::is_small;
use crate::analysis::{ArrayRef, Interval, Pairing, Role, privatisation};
use crate::collections::Map;
use crate::ir::{ArrayId, Node, Stmt};
use crate::schedule::{Alignment, Owner, Partition, Placement, Section};

impl<'a, 'r> Choice<'a, 'r> {
    /// `followed` is a layout that one class must have.
    pub(super) fn mapping(
        &self,
        partitions: Vec<Partition<'r>>,
        followed: Option<(ArrayId, &Section)>,
    ) -> Option<Mapping<'r>> {
        let is_plain = self.phase.is_divided_at_its_top_by(&partitions);
        let mut writes = Map::<_, Vec<_>>::new();
        for write in self.writes() {
            let section = Section::referenced(write, &partitions, self.outer, self.model);
            writes.entry(write.class).or_default().push(section);
        }
        let mut layouts = Map::new();
        for (class, writes) in writes {
            let layout = match followed {
                Some((own, layout)) if own == class => Some(layout.clone()),
                _ => layout_for(&writes, &partitions, followed.map(|(_, layout)| layout)),
            };
            match layout.filter(|layout| writes.iter().all(|write| write.is_local_in(layout))) {
                Some(layout) => _ = layouts.insert(class, layout),
                // Barriers make any division of independent iterations right.
                None if is_plain && !self.needs_owners() => {}
                None => return None,
            }
        }
        if !self.phase.scratch.is_empty() && (self.needs_owners() || !is_plain) {
            let owners =
                partitions.iter().map(|partition| self.keeper(partition)).collect::<Option<_>>()?;
            let layout = Section { owners, ..Section::default() };
            layouts.extend(self.phase.scratch.iter().map(|&array| (array, layout.clone())));
        }
        let is_valid = match (is_plain, &self.phase.placement) {
            (true, Placement::Relay) if self.needs_owners() => {
                self.has_only_halos(&partitions, &layouts)
            }
            (true, _) => true,
            (false, _) => self.needs_no_meeting(&partitions, &layouts),
        };
        let alignments = || {
            layouts.iter().flat_map(|(&class, own)| {
                own.alignments.iter().map(move |alignment| (class, alignment.axis))
            })
        };
        let shortens_rows = !is_plain && alignments().any(|axis| self.is_along_rows(axis));
        is_valid.then(|| Mapping {
            reads: self.reads(&partitions),
            partitions,
            layouts,
            shortens_rows,
        })
    }

    /// The position of the iteration that leaves its values in the scratch arrays.
    fn keeper(&self, partition: &Partition<'_>) -> Option<Owner> {
        let (phase, model) = (self.phase, self.model);
        let mut accesses = Node::Stmt(phase.stmt).accesses();
        accesses.retain(|id| phase.scratch.contains(&model.accesses[id].array));
        let part = partition.part_of(accesses[0])?;
        let (Stmt::Loop(inner), Some(counter)) = (part.stmt, part.counter) else { return None };
        let (range, bounds) = (model.range(counter), &model.bounds[&counter]);
        let last = if bounds.is_reversed { range.start } else { &range.end + -1 };
        let is_private =
            |&array: &ArrayId| privatisation::is_private(array, inner, self.region, model);
        (accesses
            .iter()
            .all(|&id| partition.part_of(id).is_some_and(|own| std::ptr::eq(own, part)))
            && last.is_invariant()
            && bounds.caps.is_empty()
            && (std::ptr::eq(part.stmt, phase.stmt) || phase.scratch.iter().all(is_private)))
        .then(|| Owner { space: partition.space, position: &last + &part.offset() })
    }

    /// The reads of written arrays, with their layouts, that may be of another PE's elements.
    fn remote_reads<'w>(
        &'w self,
        partitions: &'w [Partition<'_>],
        layouts: &'w Map<ArrayId, Section>,
    ) -> impl Iterator<Item = (&'a ArrayRef, Section, &'w Section)> {
        self.references.iter().filter(|reference| !reference.is_write()).filter_map(move |&read| {
            let layout = layouts.get(&read.class)?;
            let section = Section::referenced(read, partitions, self.outer, self.model);
            (!section.is_local_in(layout)).then_some((read, section, layout))
        })
    }

    fn has_only_halos(
        &self,
        partitions: &[Partition<'_>],
        layouts: &Map<ArrayId, Section>,
    ) -> bool {
        self.remote_reads(partitions, layouts).all(|(_, section, layout)| {
            let own = &layout.alignments[0];
            section
                .alignment_like(own)
                .is_some_and(|read| read.reach.overhang(&own.reach).is_some())
        })
    }

    fn needs_no_meeting(
        &self,
        partitions: &[Partition<'_>],
        layouts: &Map<ArrayId, Section>,
    ) -> bool {
        let is_kept = |role: &Role| *role == Role::Private || role.is_unordered();
        let is_pinned_whole = |partition: &Partition<'_>| {
            partition.part_at(self.phase.stmt).is_some_and(|part| part.counter.is_none())
        };
        let meets_a_write = |read: &ArrayRef| {
            let this_time = Pairing::within(&read.domain.counters[..self.outer]);
            self.writes().any(|write| this_time.may_meet(write, read))
        };
        self.phase.scalars.values().all(is_kept)
            && (partitions.iter().all(is_pinned_whole)
                || !self.remote_reads(partitions, layouts).any(|(read, ..)| meets_a_write(read)))
    }

    pub(super) fn reads(&self, partitions: &[Partition<'_>]) -> Map<ArrayId, Vec<Section>> {
        let mut reads = Map::<_, Vec<_>>::new();
        for reference in self.references.iter().filter(|reference| reference.is_read()) {
            let sections = Section::in_cases(reference, partitions, self.outer, self.model);
            reads.entry(reference.class).or_default().extend(sections);
        }
        reads
    }
}

/// Gives each partition an axis, and if it can the one that `example` has given it.
fn layout_for(
    writes: &[Section],
    partitions: &[Partition<'_>],
    example: Option<&Section>,
) -> Option<Section> {
    let mut layout = Section::default();
    for partition in partitions {
        let alignment = |first: &Alignment| {
            let mut reaches = writes.iter().map(|write| Some(&write.alignment_like(first)?.reach));
            let start = reaches.try_fold(first.reach.clone(), |all, own| all.join(own?))?.start;
            let reach = Interval { end: &start + first.scale, start };
            is_small(&reach.start).then(|| Alignment { reach, ..first.clone() })
        };
        let is_unused = |own: &&Alignment| {
            own.space == partition.space
                && layout.alignments.iter().all(|used| used.axis != own.axis)
        };
        let candidates = writes[0].alignments.iter().filter(is_unused).filter_map(alignment);
        let chosen = candidates.min_by_key(|own| {
            let is_alike = example.is_some_and(|example| example.alignments.contains(own));
            (!is_alike, own.reach.start.as_constant().map_or(u64::MAX, i64::unsigned_abs))
        });
        layout.alignments.push(chosen?);
    }
    Some(layout)
}
