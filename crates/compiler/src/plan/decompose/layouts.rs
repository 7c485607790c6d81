//! Derives from some cuts who must own what, and refuses cuts that would break the phase.

use std::collections::BTreeMap;

use super::parts::is_small;
use super::ways::{Unit, Way};
use crate::dependence::Pairing;
use crate::ir::{ArrayId, Node, Stmt};
use crate::model::{Interval, Touch};
use crate::plan::{Cut, Placement, Role, Seat, Section, Stripe, scratch};

impl<'a, 'r> Unit<'a, 'r> {
    /// `followed` is a layout that one class must have.
    pub(super) fn way(
        &self,
        cuts: Vec<Cut<'r>>,
        followed: Option<(ArrayId, &Section)>,
    ) -> Option<Way<'r>> {
        let is_plain = self.phase.is_divided_at_its_top_by(&cuts);
        let mut writes = BTreeMap::<_, Vec<_>>::new();
        for write in self.writes() {
            let section = Section::touched(write, &cuts, self.outer, self.model);
            writes.entry(write.class).or_default().push(section);
        }
        let mut layouts = BTreeMap::new();
        for (class, writes) in writes {
            let layout = match followed {
                Some((own, layout)) if own == class => Some(layout.clone()),
                _ => layout_for(&writes, &cuts, followed.map(|(_, layout)| layout)),
            };
            match layout.filter(|layout| writes.iter().all(|write| write.is_local_in(layout))) {
                Some(layout) => _ = layouts.insert(class, layout),
                // Barriers make any division of independent iterations right.
                None if is_plain && !self.region.is_distributed => {}
                None => return None,
            }
        }
        if !self.phase.scratch.is_empty() && (self.region.is_distributed || !is_plain) {
            let seats = cuts.iter().map(|cut| self.keeper(cut)).collect::<Option<_>>()?;
            let layout = Section { seats, ..Section::default() };
            layouts.extend(self.phase.scratch.iter().map(|&array| (array, layout.clone())));
        }
        let is_valid = match (is_plain, &self.phase.placement) {
            (true, Placement::Relay) if self.region.is_distributed => {
                self.has_only_halos(&cuts, &layouts)
            }
            (true, _) => true,
            (false, _) => self.needs_no_meeting(&cuts, &layouts),
        };
        let stripes = || {
            layouts.iter().flat_map(|(&class, own)| {
                own.stripes.iter().map(move |stripe| (class, stripe.axis))
            })
        };
        let cuts_rows = !is_plain && stripes().any(|axis| self.is_along_rows(axis));
        is_valid.then(|| Way { reads: self.reads(&cuts), cuts, layouts, cuts_rows })
    }

    /// The position of the iteration that leaves its values in the scratch arrays.
    fn keeper(&self, cut: &Cut<'_>) -> Option<Seat> {
        let (phase, model) = (self.phase, self.model);
        let mut accesses = Node::Stmt(phase.stmt).accesses();
        accesses.retain(|id| phase.scratch.contains(&model.accesses[id].array));
        let part = cut.part_of(accesses[0])?;
        let (Stmt::Loop(inner), Some(counter)) = (part.stmt, part.counter) else { return None };
        let (range, bounds) = (model.range(counter), &model.bounds[&counter]);
        let last = if bounds.is_reversed { range.start } else { &range.end + -1 };
        let is_private = |&array: &ArrayId| scratch::is_private(array, inner, self.region, model);
        (accesses.iter().all(|&id| cut.part_of(id).is_some_and(|own| std::ptr::eq(own, part)))
            && last.is_invariant()
            && bounds.caps.is_empty()
            && (std::ptr::eq(part.stmt, phase.stmt) || phase.scratch.iter().all(is_private)))
        .then(|| Seat { space: cut.space, position: &last + &part.offset() })
    }

    /// The reads of written arrays, with their layouts, that may be of another PE's elements.
    fn remote_reads<'w>(
        &'w self,
        cuts: &'w [Cut<'_>],
        layouts: &'w BTreeMap<ArrayId, Section>,
    ) -> impl Iterator<Item = (&'a Touch, Section, &'w Section)> {
        self.touches.iter().filter(|touch| !touch.is_write()).filter_map(move |&read| {
            let layout = layouts.get(&read.class)?;
            let section = Section::touched(read, cuts, self.outer, self.model);
            (!section.is_local_in(layout)).then_some((read, section, layout))
        })
    }

    fn has_only_halos(&self, cuts: &[Cut<'_>], layouts: &BTreeMap<ArrayId, Section>) -> bool {
        self.remote_reads(cuts, layouts).all(|(_, section, layout)| {
            let own = &layout.stripes[0];
            section.stripe_like(own).is_some_and(|read| read.reach.overhang(&own.reach).is_some())
        })
    }

    fn needs_no_meeting(&self, cuts: &[Cut<'_>], layouts: &BTreeMap<ArrayId, Section>) -> bool {
        let is_kept = |role: &Role| *role == Role::Private || role.is_unordered();
        let is_pinned_whole =
            |cut: &Cut<'_>| cut.part_at(self.phase.stmt).is_some_and(|part| part.counter.is_none());
        let meets_a_write = |read: &Touch| {
            let this_time = Pairing::within(&read.domain.counters[..self.outer]);
            self.writes().any(|write| this_time.may_meet(write, read))
        };
        self.phase.scalars.values().all(is_kept)
            && (cuts.iter().all(is_pinned_whole)
                || !self.remote_reads(cuts, layouts).any(|(read, ..)| meets_a_write(read)))
    }

    pub(super) fn reads(&self, cuts: &[Cut<'_>]) -> BTreeMap<ArrayId, Vec<Section>> {
        let mut reads = BTreeMap::<_, Vec<_>>::new();
        for touch in self.touches.iter().filter(|touch| touch.is_read()) {
            let section = Section::touched(touch, cuts, self.outer, self.model);
            reads.entry(touch.class).or_default().push(section);
        }
        reads
    }
}

/// Gives each cut an axis, and if it can the one that `example` has given it.
fn layout_for(writes: &[Section], cuts: &[Cut<'_>], example: Option<&Section>) -> Option<Section> {
    let mut layout = Section::default();
    for cut in cuts {
        let stripe = |first: &Stripe| {
            let mut reaches = writes.iter().map(|write| Some(&write.stripe_like(first)?.reach));
            let start = reaches.try_fold(first.reach.clone(), |all, own| all.join(own?))?.start;
            let reach = Interval { end: &start + first.scale, start };
            is_small(&reach.start).then(|| Stripe { reach, ..first.clone() })
        };
        let is_unused = |own: &&Stripe| {
            own.space == cut.space && layout.stripes.iter().all(|used| used.axis != own.axis)
        };
        let candidates = writes[0].stripes.iter().filter(is_unused).filter_map(stripe);
        let chosen = candidates.min_by_key(|own| {
            let is_alike = example.is_some_and(|example| example.stripes.contains(own));
            (!is_alike, own.reach.start.as_constant().map_or(u64::MAX, i64::unsigned_abs))
        });
        layout.stripes.push(chosen?);
    }
    Some(layout)
}
