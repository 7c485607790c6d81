//! The ways in which the PEs could share one phase, and what each demands of the arrays.

use std::collections::BTreeMap;

use super::null_space::{self, Direction};
use super::parts::is_small;
use super::spaces::Spaces;
use crate::dependence::is_carried;
use crate::ir::{ArrayId, Loop, Node, Region, VariableId};
use crate::model::{Interval, Model, Touch};
use crate::nest::Nest;
use crate::plan::{
    Cut, Line, Part, Phase, Placement, Section, Space, Stripe, independence, likely_ranges,
};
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
    pub(super) outer: usize,
    pub(super) region: &'r Region,
    pub(super) model: &'a Model,
}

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
            Placement::Blocks | Placement::Relay => {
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
            _ if self.region.is_distributed => true,
            Placement::Relay => false,
            _ => self.phase.saved.is_none() && self.phase.inspector.is_none(),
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
    pub(super) fn is_along_rows(&self, (class, axis): (ArrayId, usize)) -> bool {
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
}
