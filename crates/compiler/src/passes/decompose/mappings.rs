//! The mappings in which the PEs could share one phase, and what each demands of the arrays.

use super::null_space::{self, Direction};
use super::parts::is_small;
use super::spaces::Spaces;
use crate::analysis::{ArrayRef, Interval, Model, independence, is_carried};
use crate::collections::Map;
use crate::ir::{ArrayId, Loop, Node, Region, VariableId};
use crate::math::Poly;
use crate::schedule::{
    Alignment, Distribution, Goal, GridAxis, Load, Part, Partition, Phase, Placement, Schedule,
    Section, Space, likely_ranges,
};
use crate::target::{Feature, Target};

/// With no partitions, the phase has no owners: in place it stays as it was divided, and with messages
/// every PE repeats it.
#[derive(Default)]
pub(super) struct Mapping<'r> {
    /// One for all the PEs, or one for the rows of a grid of PEs and one for its columns.
    pub(super) partitions: Vec<Partition<'r>>,
    /// Who must own the elements of each class that it writes.
    pub(super) layouts: Map<ArrayId, Section>,
    pub(super) reads: Map<ArrayId, Vec<Section>>,
    /// Whether it shortens the runs of neighbouring elements.
    pub(super) shortens_rows: bool,
}

/// A phase, as the decomposition sees it.
pub(super) struct Choice<'a, 'r> {
    pub(super) phase: &'a Phase<'r>,
    /// The loops that repeat it, outermost first.
    pub(super) repeats: Vec<VariableId>,
    pub(super) references: Vec<&'a ArrayRef>,
    pub(super) mappings: Vec<Mapping<'r>>,
    /// How many of `repeats` are affine.
    pub(super) outer: usize,
    pub(super) region: &'r Region,
    pub(super) model: &'a Model,
}

impl<'a, 'r> Choice<'a, 'r> {
    pub(super) fn new(
        phase: &'a Phase<'r>,
        repeats: Vec<VariableId>,
        region: &'r Region,
        model: &'a Model,
    ) -> Self {
        let outer = repeats.iter().filter(|id| model.bounds.contains_key(id)).count();
        let references = phase.references(model);
        Self { phase, repeats, references, mappings: Vec::new(), outer, region, model }
    }

    /// Otherwise a PE may write any element, and a phase can do without owners.
    pub(super) fn needs_owners(&self) -> bool {
        !self.region.target.has(Feature::RemoteWrites)
    }

    /// Repeating it would give each rank all of a `DistArray`.
    pub(super) fn uses_divided_arrays(&self) -> bool {
        self.references.iter().any(|reference| self.region[reference.array].is_divided)
    }

    pub(super) fn writes(&self) -> impl Iterator<Item = &'a ArrayRef> {
        self.references.iter().copied().filter(|reference| reference.is_write())
    }

    /// Finds the mappings that its own loops suggest: the outermost first, then each other direction,
    /// and then each pair of them.
    pub(super) fn propose(&mut self, spaces: &mut Spaces) {
        let Some(root) = self.phase.divided() else { return };
        let is_alignable = matches!(
            self.phase.placement,
            Placement::Divided(Distribution::Block) | Placement::Relay
        ) && !self.phase.regroups()
            && self.phase.row_starts.is_empty()
            && self.model.has_fixed_range(root.counter);
        if !is_alignable && !self.needs_owners() {
            return;
        }
        let outermost = self.outermost(root);
        self.try_directions(&[(&outermost, GridAxis::All)], spaces);
        let inner = self.inner_directions(root);
        for direction in &inner {
            self.try_directions(&[(direction, GridAxis::All)], spaces);
        }
        for direction in inner.iter().filter(|_| self.region.strategy.uses_grids()) {
            self.try_directions(
                &[(&outermost, GridAxis::Rows), (direction, GridAxis::Columns)],
                spaces,
            );
        }
    }

    /// Adds the mapping that `layout`, which another phase has proposed for `class`, would force on it.
    pub(super) fn follow(&mut self, class: ArrayId, layout: &Section, spaces: &Spaces) {
        let is_known =
            self.mappings.iter().any(|mapping| mapping.layouts.get(&class) == Some(layout));
        if is_known || !self.may_be_partitioned() || !layout.owners.is_empty() {
            return;
        }
        let loops =
            Vec::from_iter(Node::Stmt(self.phase.stmt).loops().iter().map(|own| own.counter));
        let partition = |alignment: &Alignment| {
            let points = self.writes().filter(|write| write.class == class);
            let points: Vec<_> =
                points.map(|write| write.coordinates[alignment.axis].as_ref()).collect();
            let is_moved =
                |id: &VariableId| points.iter().flatten().any(|own| own.has_counter(*id));
            let moved = Vec::from_iter(loops.iter().copied().filter(is_moved));
            let anchor = (class, alignment.axis, alignment.reach.start.clone());
            let parts = self.parts(self.phase.stmt, &moved, &[anchor])?;
            (alignment.scale == 1).then_some(Partition { space: alignment.space, parts })
        };
        let Some(partitions) = layout.alignments.iter().map(partition).collect::<Option<Vec<_>>>()
        else {
            return;
        };
        // In place, a loop with a range of its own loses less by a barrier than by uneven blocks.
        let is_even = |partition: &Partition<'_>| {
            let space = &spaces.all[partition.space].range;
            partition.parts.iter().all(|part| match part.counter {
                Some(counter) => self.model.range(counter).shifted(&part.offset()).is_near(space),
                None => part.position.is_invariant(),
            })
        };
        let has_a_pin = partitions.iter().any(|partition| partition.counters().next().is_none());
        if self.needs_owners() || has_a_pin && partitions.iter().all(is_even) {
            self.mappings.extend(self.mapping(partitions, Some((class, layout))));
        }
    }

    /// Adds the mapping that has no owners.
    pub(super) fn leave_unowned(&mut self) {
        self.mappings.push(Mapping { reads: self.reads(&[]), ..Mapping::default() });
    }

    fn may_be_partitioned(&self) -> bool {
        match self.phase.placement {
            _ if self.phase.regroups()
                || self.phase.is_dependent()
                || !self.phase.row_starts.is_empty() =>
            {
                false
            }
            Placement::Team => false,
            _ if self.needs_owners() => true,
            Placement::Relay => false,
            _ => self.phase.saved.is_none() && self.phase.inspector.is_none(),
        }
    }

    fn outermost(&self, root: &Loop) -> Direction {
        let axis = |write: &ArrayRef| {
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
        let spares_rows = !self.needs_owners() && model.trips(root.counter).is_none();
        let is_flat = || self.writes().all(|write| write.coordinates.len() < 3);
        if !self.may_be_partitioned()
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
            independence::may_be_divided(inner, region, model)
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
        let is_restructured = || {
            let mut trial = Schedule::new(region, model, Goal::Loops).context;
            let tile = trial.indices.tile();
            crate::affine::reorder(root, Some(tile), &self.phase.scalars, &mut trial).is_ok()
        };
        if !self.needs_owners() && !directions.is_empty() && is_restructured() {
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
                .is_some_and(|n| n < Target::FEWEST_TRIPS)
        })
    }

    fn try_directions(&mut self, directions: &[(&Direction, GridAxis)], spaces: &mut Spaces) {
        let mut partition = |&(Direction { loops, axes }, line): &(&Direction, GridAxis)| {
            let anchors = Vec::from_iter(axes.iter().map(|&(class, axis)| (class, axis, 0.into())));
            let parts = self.parts(self.phase.stmt, loops, &anchors)?;
            let space = self.space(&parts, line)?;
            let walked = |reference: &&ArrayRef| {
                let part = parts.iter().find(|part| {
                    part.counter.is_some_and(|id| reference.domain.counters.contains(&id))
                })?;
                let is_near = |point: &Poly| Interval::are_near(point, &part.position);
                let axis = reference
                    .coordinates
                    .iter()
                    .position(|own| own.as_ref().is_some_and(is_near))?;
                Some((reference.class, axis))
            };
            let walked = self.references.iter().filter_map(walked).collect();
            Some(Partition { space: spaces.find(space, walked), parts })
        };
        if let Some(partitions) = directions.iter().map(&mut partition).collect() {
            self.mappings.extend(self.mapping(partitions, None));
        }
    }

    fn space(&self, parts: &[Part<'_>], line: GridAxis) -> Option<Space> {
        let ranges = parts.iter().filter_map(|part| part.range(self.model));
        let range = ranges.reduce(|all, own| all.join(&own).unwrap_or(all))?;
        let chunk = self.phase.least_chunk(self.model);
        let is_fixed = |root: &Loop| self.model.has_fixed_range(root.counter);
        (chunk.is_none() || self.phase.divided().is_some_and(is_fixed)).then_some(Space {
            range,
            line,
            chunk,
            load: Load::Even,
        })
    }
}
