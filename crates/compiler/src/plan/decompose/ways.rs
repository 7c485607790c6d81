//! The ways in which the PEs could share one phase, and what each demands of the arrays.

use std::collections::BTreeMap;

use super::super::sections::{Seat, Section, Stripe, likely_ranges};
use super::super::{
    Cut, Line, Part, Phase, Placement, Role, Space, independence, scalars, scratch,
};
use super::null_space::{self, Direction};
use super::spaces::Spaces;
use crate::dependence::{Pairing, is_carried};
use crate::ir::{ArrayId, Loop, Node, Region, Stmt, VariableId};
use crate::model::{Interval, Model, Touch};
use crate::nest::Nest;
use crate::poly::Poly;

/// With no cuts, the phase has no owners: in place it stays as it was divided, and with messages
/// every PE repeats it.
#[derive(Default)]
pub(super) struct Way<'r> {
    /// One for all the PEs, or one for the rows of a grid of PEs and one for its columns.
    pub(super) cuts: Vec<Cut<'r>>,
    /// Who must own the elements of each class that it writes.
    pub(super) layouts: BTreeMap<ArrayId, Section>,
    pub(super) reads: BTreeMap<ArrayId, Vec<Section>>,
    /// Whether it shortens the runs of neighbouring elements.
    pub(super) cuts_rows: bool,
}

/// A phase, as the decomposition sees it.
pub(super) struct Unit<'a, 'r> {
    pub(super) phase: &'a Phase<'r>,
    /// The loops that repeat it, outermost first.
    pub(super) repeats: Vec<VariableId>,
    pub(super) touches: Vec<&'a Touch>,
    pub(super) ways: Vec<Way<'r>>,
    /// How many of `repeats` are affine.
    outer: usize,
    region: &'r Region,
    model: &'a Model,
}

/// An axis that positions name, and what it adds to them.
type Anchor = (ArrayId, usize, Poly);

impl<'a, 'r> Unit<'a, 'r> {
    pub(super) fn new(
        phase: &'a Phase<'r>,
        repeats: Vec<VariableId>,
        region: &'r Region,
        model: &'a Model,
    ) -> Self {
        let outer = repeats.iter().filter(|id| model.bounds.contains_key(id)).count();
        let touches = phase.touches(model);
        Self { phase, repeats, touches, ways: Vec::new(), outer, region, model }
    }

    pub(super) fn writes(&self) -> impl Iterator<Item = &'a Touch> {
        self.touches.iter().copied().filter(|touch| touch.is_write())
    }

    /// Finds the ways that its own loops suggest: the outermost first, then each other direction,
    /// and then each pair of them.
    pub(super) fn propose(&mut self, spaces: &mut Spaces) {
        let Some(root) = self.phase.divided() else { return };
        let is_alignable = match self.phase.placement {
            _ if self.region.is_distributed => true,
            Placement::Blocks => {
                self.model.range(root.counter).is_invariant()
                    && self.model.bounds[&root.counter].caps.is_empty()
            }
            _ => false,
        };
        if !is_alignable {
            return;
        }
        let outermost = self.outermost(root);
        self.try_directions(&[(&outermost, Line::All)], spaces);
        let inner = self.inner_directions(root);
        for direction in &inner {
            self.try_directions(&[(direction, Line::All)], spaces);
        }
        for direction in inner.iter().filter(|_| self.region.strategy.uses_grids()) {
            self.try_directions(&[(&outermost, Line::Rows), (direction, Line::Columns)], spaces);
        }
    }

    /// Adds the way that `layout`, which another phase has proposed for `class`, would force on it.
    pub(super) fn follow(&mut self, class: ArrayId, layout: &Section, spaces: &Spaces) {
        let is_known = self.ways.iter().any(|way| way.layouts.get(&class) == Some(layout));
        if is_known || !self.may_have_cuts() || !layout.seats.is_empty() {
            return;
        }
        let loops =
            Vec::from_iter(Node::Stmt(self.phase.stmt).loops().iter().map(|own| own.counter));
        let cut = |stripe: &Stripe| {
            let points = self.writes().filter(|write| write.class == class);
            let points: Vec<_> =
                points.map(|write| write.coordinates[stripe.axis].as_ref()).collect();
            let is_moved =
                |id: &VariableId| points.iter().flatten().any(|own| own.has_counter(*id));
            let moved = Vec::from_iter(loops.iter().copied().filter(is_moved));
            let anchor = (class, stripe.axis, stripe.reach.start.clone());
            let parts = self.parts(self.phase.stmt, &moved, &[anchor])?;
            (stripe.scale == 1).then_some(Cut { space: stripe.space, parts })
        };
        let Some(cuts) = layout.stripes.iter().map(cut).collect::<Option<Vec<_>>>() else { return };
        // In place, a loop with a range of its own loses less by a barrier than by uneven blocks.
        let is_even = |cut: &Cut<'_>| {
            let space = &spaces.all[cut.space].range;
            cut.parts.iter().all(|part| match part.counter {
                Some(counter) => self.model.range(counter).shifted(&part.offset()).is_near(space),
                None => part.position.is_invariant(),
            })
        };
        let has_a_pin = cuts.iter().any(|cut| cut.counters().next().is_none());
        if self.region.is_distributed || has_a_pin && cuts.iter().all(is_even) {
            self.ways.extend(self.way(cuts, Some((class, layout))));
        }
    }

    /// Adds the way that has no owners.
    pub(super) fn leave_unowned(&mut self) {
        self.ways.push(Way { reads: self.reads(&[]), ..Way::default() });
    }

    fn may_have_cuts(&self) -> bool {
        match self.phase.placement {
            Placement::Team | Placement::Chunks => false,
            _ => self.region.is_distributed || self.phase.saved.is_none(),
        }
    }

    fn outermost(&self, root: &Loop) -> Direction {
        let axis = |write: &Touch| {
            let is_shift = |point: &Poly| is_small(&(point - &Poly::counter(root.counter)));
            let axis =
                write.coordinates.iter().position(|own| own.as_ref().is_some_and(is_shift))?;
            Some((write.class, axis))
        };
        Direction { loops: vec![root.counter], axes: Vec::from_iter(self.writes().find_map(axis)) }
    }

    fn inner_directions(&self, root: &'r Loop) -> Vec<Direction> {
        let (region, model) = (self.region, self.model);
        // In place, nothing but a short outermost loop is worth shorter rows.
        let spares_rows = !region.is_distributed && model.trips(root.counter).is_none();
        let is_flat = || self.writes().all(|write| write.coordinates.len() < 3);
        if !self.may_have_cuts()
            || self.phase.placement == Placement::Relay
            || spares_rows && is_flat()
        {
            return Vec::new();
        }
        let loops = Node::Stmt(self.phase.stmt).loops();
        let is_free = |inner: &&&Loop| {
            let shared = inner.accesses().into_iter();
            let shared =
                shared.filter(|id| !self.phase.scratch.contains(&model.accesses[id].array));
            independence::may_be_cut(inner, region, model)
                && !is_carried(model, inner.counter, &Vec::from_iter(shared))
        };
        let free = loops[1..].iter().filter(is_free).map(|inner| inner.counter);
        let free = Vec::from_iter(free.chain([root.counter]));
        let mut directions =
            null_space::directions(&Vec::from_iter(self.writes()), self.outer, &free);
        directions.retain(|Direction { loops, axes }| {
            !(loops.contains(&root.counter) || spares_rows && self.is_along_rows(axes[0]))
        });
        // Only a nest that is divided at its top can be restructured as a whole.
        let is_restructured = || Nest::on_one_pe(root, true, region, model).is_some();
        if !region.is_distributed && !directions.is_empty() && is_restructured() {
            return Vec::new();
        }
        directions
    }

    /// Whether all later axes are short.
    fn is_along_rows(&self, (class, axis): (ArrayId, usize)) -> bool {
        let ranges = likely_ranges(self.writes().filter(|write| write.class == class), self.model);
        ranges[axis + 1..].iter().all(|range| {
            range
                .as_ref()
                .and_then(|range| range.length().as_constant())
                .is_some_and(|n| n < Model::FEWEST_ITERATIONS)
        })
    }

    fn try_directions(&mut self, directions: &[(&Direction, Line)], spaces: &mut Spaces) {
        let mut cut = |&(Direction { loops, axes }, line): &(&Direction, Line)| {
            let anchors = Vec::from_iter(axes.iter().map(|&(class, axis)| (class, axis, 0.into())));
            let parts = self.parts(self.phase.stmt, loops, &anchors)?;
            let space = self.space(&parts, line)?;
            let walked = |touch: &&Touch| {
                let part = parts.iter().find(|part| {
                    part.counter.is_some_and(|id| touch.domain.counters.contains(&id))
                })?;
                let is_near = |point: &Poly| Interval::are_near(point, &part.position);
                let axis =
                    touch.coordinates.iter().position(|own| own.as_ref().is_some_and(is_near))?;
                Some((touch.class, axis))
            };
            let walked = self.touches.iter().filter_map(walked).collect();
            Some(Cut { space: spaces.find(space, walked), parts })
        };
        if let Some(cuts) = directions.iter().map(&mut cut).collect() {
            self.ways.extend(self.way(cuts, None));
        }
    }

    fn space(&self, parts: &[Part<'_>], line: Line) -> Option<Space> {
        let ranges = parts.iter().filter_map(|part| part.range(self.model));
        let range = ranges.reduce(|all, own| all.join(&own).unwrap_or(all))?;
        let chunk = self.phase.divided().filter(|_| self.phase.regroups()).map(Phase::least_chunk);
        let is_fixed = |root: &Loop| {
            self.model.range(root.counter).is_invariant()
                && self.model.bounds[&root.counter].caps.is_empty()
        };
        (chunk.is_none() || self.phase.divided().is_some_and(is_fixed)).then_some(Space {
            range,
            line,
            chunk,
        })
    }

    /// Divides `loops`, and leaves each other statement that writes to the owner of its elements.
    fn parts(
        &self,
        stmt: &'r Stmt,
        loops: &[VariableId],
        anchors: &[Anchor],
    ) -> Option<Vec<Part<'r>>> {
        let node = Node::Stmt(stmt);
        let position = || {
            node.accesses().iter().map(|id| &self.model.accesses[id]).find_map(|touch| {
                let (_, axis, shift) = anchors.iter().find(|anchor| anchor.0 == touch.class)?;
                Some(touch.coordinates[*axis].as_ref().filter(|_| touch.is_write())? - shift)
            })
        };
        let inside = Vec::from_iter(node.loops().iter().map(|inner| inner.counter));
        let below = |stmts: &mut dyn Iterator<Item = &'r Stmt>| {
            let parts = stmts.map(|stmt| self.parts(stmt, loops, anchors));
            parts.collect::<Option<Vec<_>>>().map(|parts| parts.concat())
        };
        match stmt {
            Stmt::Loop(inner) if loops.contains(&inner.counter) => {
                let counter = Poly::counter(inner.counter);
                let position = position().filter(|position| is_small(&(position - &counter)));
                let part = Part::new(stmt, position.unwrap_or(counter), Some(inner.counter));
                (std::ptr::eq(stmt, self.phase.stmt) && self.phase.divided().is_some()
                    || self.keeps_its_scalars(inner))
                .then(|| vec![part])
            }
            Stmt::Loop(inner) if inside.iter().any(|id| loops.contains(id)) => {
                below(&mut inner.body.iter())
            }
            Stmt::If { condition, then, otherwise }
                if inside.iter().any(|id| loops.contains(id)) =>
            {
                (!Node::Expr(condition).has_effects()).then_some(())?;
                below(&mut then.iter().chain(otherwise))
            }
            _ if !node.assigned().iter().all(|id| !self.phase.scalars.contains_key(id)) => None,
            _ if !node.writes_array() => Some(Vec::new()),
            Stmt::Let { .. } => None,
            _ => {
                let position = position().filter(|position| {
                    let fixed = self.model.bounds.keys().filter(|id| !inside.contains(id));
                    let mut moving = fixed.filter(|&&id| position.has_counter(id));
                    is_small(
                        &moving
                            .next()
                            .map_or(position.clone(), |&id| position - &Poly::counter(id)),
                    )
                })?;
                (node.assigned().is_empty() && node.exits().is_empty() && !node.swaps())
                    .then(|| vec![Part::new(stmt, position, None)])
            }
        }
    }

    /// Whether a loop inside the phase can be divided with no exchange of scalars after it.
    fn keeps_its_scalars(&self, inner: &Loop) -> bool {
        let is_kept = |(id, role): (&VariableId, &Role)| {
            *role == Role::Private
                || role.is_unordered() && self.phase.scalars.get(id) == Some(role)
        };
        independence::may_be_cut(inner, self.region, self.model)
            && scalars::in_divided_loop(inner, self.region, self.model, false)
                .is_ok_and(|roles| roles.iter().all(is_kept))
    }

    fn way(&self, cuts: Vec<Cut<'r>>, followed: Option<(ArrayId, &Section)>) -> Option<Way<'r>> {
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
            (true, Placement::Relay) => self.has_only_halos(&cuts, &layouts),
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

    fn reads(&self, cuts: &[Cut<'_>]) -> BTreeMap<ArrayId, Vec<Section>> {
        let mut reads = BTreeMap::<_, Vec<_>>::new();
        for touch in self.touches.iter().filter(|touch| touch.is_read()) {
            let section = Section::touched(touch, cuts, self.outer, self.model);
            reads.entry(touch.class).or_default().push(section);
        }
        reads
    }
}

/// Gives each cut an axis, and if it can the one that `model` has given it.
fn layout_for(writes: &[Section], cuts: &[Cut<'_>], model: Option<&Section>) -> Option<Section> {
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
            let is_modelled = model.is_some_and(|model| model.stripes.contains(own));
            (!is_modelled, own.reach.start.as_constant().map_or(u64::MAX, i64::unsigned_abs))
        });
        layout.stripes.push(chosen?);
    }
    Some(layout)
}

/// Whether a value is invariant, and so small that it needs no guard against overflow.
fn is_small(value: &Poly) -> bool {
    let fits =
        |degree, coefficient: i64| coefficient.abs() <= if degree == 0 { 1 << 48 } else { 1 << 6 };
    value.is_invariant()
        && value.degree() <= 1
        && value.terms().all(|(monomial, coefficient)| fits(monomial.0.len(), coefficient))
}
