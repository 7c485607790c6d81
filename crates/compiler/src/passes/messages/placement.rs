//! Brings each PE's copy of an array up to date before it is read.
//!
//! Each array has a layout at each moment, and the owner of an element always has its value. A
//! phase with partitions writes only what it owns. A phase without them writes every copy alike, and so
//! changes no owner and leaves nothing stale. Only the layouts that are possible at each step are
//! known here; the runtime knows the real one.
//!
//! Until it is first written, an array is as the region was given it. A plain one is then whole on
//! every PE, and the runtime skips its transfers. A `DistArray` may be divided in any way.

use super::boundary::{entry, hulls, owned_writes, reads};
use super::indices::Tracer;
use crate::analysis::{ArrayRef, Interval, Model, Pairing, guards};
use crate::collections::{Map, Set};
use crate::ir::{AccessId, ArrayId, Loop, Node, Region, Stmt, VariableId};
use crate::schedule::{
    Alignment, BoundaryTransfers, Hull, Indirection, Message, Phase, Placement, Section, SpaceId,
    Transfer, Tree, Trees, merged, missing,
};

pub(super) fn insert(
    steps: &mut Vec<Tree<'_>>,
    region: &Region,
    model: &Model,
    homes: Vec<(ArrayId, Section)>,
) -> BoundaryTransfers {
    let (entry, hulls) = (entry(steps, region, model), hulls(steps, model));
    let mut placer = Placer {
        region,
        model,
        hulls: &hulls,
        homes: &homes,
        tracer: Tracer::new(region, model),
        hoisted: Set::new(),
    };
    let as_given = Copies { layouts: vec![Section::default()], fresh: Vec::new() };
    let mut state = vec![as_given; region.arrays.len()];
    placer.sequence(steps, &mut state, 0);
    let collect = |array: ArrayId| {
        let from = state[array.0].layouts.iter().rfind(|own| !own.is_replicated())?.clone();
        Some(Message::new(array, Section::default(), from))
    };
    let guards = guards::of(&model.optional_obligations, model).ok();
    BoundaryTransfers {
        entry,
        exit: region.array_ids().filter_map(collect).collect(),
        guards,
        homes,
        undivided: Map::new(),
        hulls,
    }
}

/// What is known of one array at one step.
#[derive(Clone)]
struct Copies {
    /// It has one of these, and most often the last.
    layouts: Vec<Section>,
    /// Each PE has the values of these too.
    fresh: Vec<Section>,
}

impl Copies {
    fn admit(&mut self, layouts: impl IntoIterator<Item = Section>) {
        for layout in layouts {
            self.layouts.retain(|own| *own != layout);
            self.layouts.push(layout);
        }
    }

    fn is_local(&self, section: &Section) -> bool {
        self.layouts.iter().all(|layout| !layout.is_replicated() && section.is_local_in(layout))
    }
}

/// By array.
type State = Vec<Copies>;

/// What a read needs.
struct Want {
    array: ArrayId,
    section: Section,
    indices: Option<Indirection>,
}

struct Placer<'a> {
    region: &'a Region,
    model: &'a Model,
    hulls: &'a Map<ArrayId, Hull>,
    homes: &'a [(ArrayId, Section)],
    tracer: Tracer<'a>,
    /// The reads that a transfer before some loop has provided for.
    hoisted: Set<AccessId>,
}

impl Placer<'_> {
    /// `outer` affine loops are around `steps`.
    fn sequence(&mut self, steps: &mut Vec<Tree<'_>>, state: &mut State, outer: usize) {
        for mut step in std::mem::take(steps) {
            let transfers = match &step {
                Tree::Fused { body, .. } => self.before_fused(body, state, outer),
                Tree::For { source: inner, body, .. } => {
                    self.before_loop(inner, body, state, outer)
                }
                _ => self.before(&step, state, outer),
            };
            let is_needed = |transfer: &Transfer| !transfer.messages.is_empty();
            steps.extend(transfers.into_iter().filter(is_needed).map(Tree::Transfer));
            match &mut step {
                Tree::Fused { space, body } => {
                    self.sequence(body, state, outer);
                    steps.extend(fused_between_transfers(*space, std::mem::take(body)));
                    continue;
                }
                Tree::For { source: inner, body, .. } => {
                    // The state allows for any number of iterations, and for any part of one.
                    let is_affine = self.model.bounds.contains_key(&inner.counter);
                    self.sequence(body, &mut state.clone(), outer + usize::from(is_affine));
                }
                Tree::If { then, otherwise, .. } => {
                    let mut taken = state.clone();
                    self.sequence(then, &mut taken, outer);
                    self.sequence(otherwise, state, outer);
                    for (own, taken) in state.iter_mut().zip(taken) {
                        own.fresh.retain(|section| taken.fresh.contains(section));
                        own.admit(taken.layouts);
                    }
                }
                Tree::Phase(phase) => match phase.stmt {
                    Stmt::Swap([left, right]) => state.swap(left.0, right.0),
                    _ => {
                        phase.relay = self.relay(phase, outer);
                        self.written(phase).for_each(|array| state[array.0].fresh.clear());
                    }
                },
                _ => {}
            }
            steps.push(step);
        }
    }

    /// The arrays that only their owners write in a phase.
    fn written(&self, phase: &Phase<'_>) -> impl Iterator<Item = ArrayId> + use<> {
        let accesses = self.model.references(Node::Stmt(phase.stmt));
        let writes =
            accesses.filter(|reference| reference.is_write() && !phase.partitions.is_empty());
        Set::from_iter(writes.map(|write| write.array)).into_iter()
    }

    fn before(&self, step: &Tree<'_>, state: &mut State, outer: usize) -> [Transfer; 2] {
        let mut layouts = Vec::new();
        if let Tree::Phase(phase) = step {
            let layout = |array: ArrayId| (array, &phase.layouts[&self.region[array].class]);
            layouts.extend(self.written(phase).map(layout));
        }
        let (mut reads, _) = reads(step, self.model);
        reads.retain(|read| !self.hoisted.contains(&read.id));
        let wants = reads.into_iter().flat_map(|read| self.wants(step, read, outer));
        let [claim, mut fetch] = [claim(layouts, state), self.fetch(wants, state)];
        fetch.messages.extend(self.room_for_repeated_writes(step, outer));
        [claim, fetch]
    }

    /// Every rank makes the writes of a phase that has no owners, and so needs those elements of a `DistArray`.
    fn room_for_repeated_writes(&self, step: &Tree<'_>, outer: usize) -> Vec<Message> {
        let Tree::Phase(phase) = step else { return Vec::new() };
        let writes = phase
            .references(self.model)
            .into_iter()
            .filter(|own| own.is_write() && phase.partitions.is_empty());
        let message = |Want { array, section, indices }| Message {
            array,
            section,
            from: Section::default(),
            indices,
        };
        writes.flat_map(|write| self.wants(step, write, outer)).map(message).collect()
    }

    /// What can be done before the first of some fused phases, so that it does not come between them.
    fn before_fused(&self, body: &[Tree<'_>], state: &mut State, outer: usize) -> [Transfer; 2] {
        let mut layouts = Map::new();
        for phase in body.phases() {
            for array in self.written(phase) {
                layouts.entry(array).or_insert(&phase.layouts[&self.region[array].class]);
            }
        }
        let wants = body.iter().flat_map(|step| {
            let is_steady = |read: &&ArrayRef| {
                !layouts.contains_key(&read.array) && !self.hoisted.contains(&read.id)
            };
            reads(step, self.model)
                .0
                .into_iter()
                .filter(is_steady)
                .flat_map(|read| self.wants(step, read, outer))
        });
        let fetch = self.fetch(wants, state);
        [claim(Vec::from_iter(layouts), state), fetch]
    }

    /// Does once, before a loop, what each of its iterations would do alike.
    fn before_loop(
        &mut self,
        inner: &Loop,
        body: &[Tree<'_>],
        state: &mut State,
        outer: usize,
    ) -> [Transfer; 2] {
        let (region, phases) = (self.region, body.phases());
        let (mut claims, mut swapped) = (Map::<ArrayId, Vec<&Section>>::new(), Set::new());
        let mut written = Set::new();
        for phase in &phases {
            phase
                .layouts
                .iter()
                .for_each(|(&class, own)| claims.entry(class).or_default().push(own));
            written.extend(self.written(phase));
            if let Stmt::Swap([array, _]) = phase.stmt {
                swapped.insert(region[*array].class);
            }
        }
        let changes =
            |array: &ArrayId| written.contains(array) || swapped.contains(&region[*array].class);
        let settled = |array: ArrayId| {
            let layouts = claims.get(&region[array].class)?;
            layouts.iter().all(|own| *own == layouts[0]).then_some((array, layouts[0]))
        };
        let claim = claim(region.array_ids().filter(changes).filter_map(settled).collect(), state);

        let before = state.clone();
        for array in region.array_ids().filter(changes) {
            let (class, own) = (region[array].class, &mut state[array.0]);
            own.fresh.clear();
            for other in region.class_of(array).into_iter().filter(|_| swapped.contains(&class)) {
                own.admit(before[other.0].layouts.iter().cloned());
            }
            own.admit(claims.get(&class).into_iter().flatten().map(|&layout| layout.clone()));
        }

        let (writes, mut wants) = (Vec::from_iter(owned_writes(body, self.model)), Vec::new());
        for step in body.steps() {
            for read in reads(step, self.model).0 {
                let is_steady = !swapped.contains(&read.class)
                    && (!written.contains(&read.array) || settled(read.array).is_some());
                let own = self.wants(step, read, outer);
                if !is_steady || own.iter().all(|want| state[read.array.0].is_local(&want.section))
                {
                    continue;
                }
                let may_precede = |&(phase, write): &(&Phase<'_>, &ArrayRef)| {
                    let is_own = matches!(step, Tree::Phase(own) if std::ptr::eq(&**own, phase));
                    self.may_precede(write, read, is_own.then_some(phase), inner, body, outer)
                };
                if !writes.iter().any(may_precede) && self.hoisted.insert(read.id) {
                    wants.extend(own);
                }
            }
        }
        let fetch = self.fetch(wants.into_iter(), state);
        written.iter().for_each(|array| state[array.0].fresh.clear());
        [claim, fetch]
    }

    /// Whether `read` may see what another PE has written since `inner` began. `phase` has both.
    fn may_precede(
        &self,
        write: &ArrayRef,
        read: &ArrayRef,
        phase: Option<&Phase<'_>>,
        inner: &Loop,
        body: &[Tree<'_>],
        outer: usize,
    ) -> bool {
        let at_any_time = || Pairing::within(&read.domain.counters[..outer]).may_meet(write, read);
        let Some(phase) = phase else { return at_any_time() };
        // One run of a phase needs nothing that it makes itself, except by a relay.
        let holds =
            |step: &Tree<'_>| step.alone().phases().iter().any(|own| std::ptr::eq(*own, phase));
        let between = body.steps().into_iter().filter_map(|step| match step {
            Tree::For { source: own, .. } if holds(step) => Some(own.counter),
            _ => None,
        });
        let carries = |counter: VariableId| match self.model.bounds.contains_key(&counter) {
            true => Pairing::across(counter, self.model).may_meet(write, read),
            false => at_any_time(),
        };
        between.chain([inner.counter]).any(carries)
    }

    /// What a read needs before its step begins, in one iteration of its `fixed` outermost loops.
    fn wants(&self, step: &Tree<'_>, read: &ArrayRef, fixed: usize) -> Vec<Want> {
        let partitions = if let Tree::Phase(phase) = step { &phase.partitions[..] } else { &[] };
        let halves =
            if let Tree::Phase(phase) = step { self.halves(phase, read, fixed) } else { None };
        let sections = match halves {
            Some([_, ahead]) => Vec::from_iter(ahead),
            None => Section::in_cases(read, partitions, fixed, self.model)
                .into_iter()
                .map(|own| self.widened(read, own))
                .collect(),
        };
        let indices = self.tracer.indices(read, partitions);
        sections
            .into_iter()
            .map(|section| Want { array: read.array, section, indices: indices.clone() })
            .collect()
    }

    /// Whole rows need no packing, and serve more reads.
    fn widened(&self, read: &ArrayRef, mut section: Section) -> Section {
        let likely = self.hulls.get(&read.class).into_iter().flat_map(|hull| &hull.likely);
        for (range, whole) in section.ranges.iter_mut().zip(likely) {
            range.take_if(|own| {
                own.length().degree() > 0 && whole.as_ref().is_some_and(|whole| own.is_near(whole))
            });
        }
        section
    }

    /// In a relay: what a read needs of the PEs that run earlier, and of those that run later.
    fn halves(
        &self,
        phase: &Phase<'_>,
        read: &ArrayRef,
        fixed: usize,
    ) -> Option<[Option<Section>; 2]> {
        let inner = phase.divided().filter(|_| phase.placement == Placement::Relay)?;
        self.written(phase).find(|&array| array == read.array)?;
        let own = &phase.layouts[&read.class].alignments[0];
        let section =
            self.widened(read, Section::referenced(read, &phase.partitions, fixed, self.model));
        let [below, above] = section.alignment_like(own)?.reach.overhang(&own.reach)?;
        let widened = |below: i64, above: i64| {
            let reach = Interval { start: &own.reach.start + -below, end: &own.reach.end + above };
            let alignments = vec![Alignment { reach, ..own.clone() }];
            (below + above > 0).then(|| Section { alignments, ..section.clone() })
        };
        let [lower, upper] = [widened(below, 0), widened(0, above)];
        Some(if self.model.bounds[&inner.counter].is_reversed {
            [upper, lower]
        } else {
            [lower, upper]
        })
    }

    fn relay(&self, phase: &Phase<'_>, outer: usize) -> Vec<Message> {
        let mut wants = Map::<_, Vec<_>>::new();
        for read in phase.references(self.model).into_iter().filter(|reference| reference.is_read())
        {
            if let Some([Some(behind), _]) = self.halves(phase, read, outer) {
                wants.entry(read.array).or_default().push(behind);
            }
        }
        let messages = wants.iter().flat_map(|(&array, wants)| {
            let from = &phase.layouts[&self.region[array].class];
            let message = move |section| Message::new(array, section, from.clone());
            missing(wants, from).into_iter().map(message)
        });
        messages.collect()
    }

    fn fetch(&self, wants: impl Iterator<Item = Want>, state: &mut State) -> Transfer {
        let (mut by_array, mut messages) = (Map::<_, Vec<_>>::new(), Vec::<Message>::new());
        for Want { array, section, indices } in wants {
            let Copies { layouts, fresh } = &state[array.0];
            let is_alike = |own: &Message| {
                (own.array, &own.section, &own.indices) == (array, &section, &indices)
            };
            if indices.is_none() {
                by_array.entry(array).or_default().push(section);
            } else if !state[array.0].is_local(&section)
                && !fresh.iter().any(|own| section.is_within(own))
                && !messages.iter().any(is_alike)
            {
                let from =
                    layouts.iter().rfind(|own| !own.is_replicated()).cloned().unwrap_or_default();
                messages.push(Message { array, section, from, indices });
            }
        }
        for (array, mut wants) in by_array {
            let Copies { layouts, fresh } = &mut state[array.0];
            let home = self.homes.iter().find(|own| own.0 == self.region[array].class);
            // A message that is for a `DistArray` alone comes last, since it leaves a plain array stale.
            let (given, known): (Vec<_>, Vec<_>) =
                layouts.iter().rev().partition(|own| own.is_replicated());
            for from in known.iter().chain(&given) {
                wants.retain(|want| !fresh.iter().any(|own| want.is_within(own)));
                let sections = match from.is_replicated() {
                    true => merged(&wants, home.map_or(from, |own| &own.1)),
                    false => missing(&wants, from),
                };
                for section in sections {
                    fresh.push(section.clone());
                    messages.push(Message::new(array, section, (*from).clone()));
                }
            }
        }
        Transfer { changes_owners: false, is_overlapped: false, messages }
    }
}

/// A transfer comes between two whole phases, so it ends a run of fused ones.
fn fused_between_transfers(space: SpaceId, trees: Vec<Tree<'_>>) -> Vec<Tree<'_>> {
    let mut found = Vec::new();
    for tree in trees {
        match (found.last_mut(), &tree) {
            (Some(Tree::Fused { body, .. }), Tree::Phase(_)) => body.push(tree),
            (Some(last @ Tree::Phase(_)), Tree::Phase(_)) => last.wrap(|mut body| {
                body.push(tree);
                Tree::Fused { space, body }
            }),
            _ => found.push(tree),
        }
    }
    found
}

fn claim(layouts: Vec<(ArrayId, &Section)>, state: &mut State) -> Transfer {
    let message = |(array, layout): (ArrayId, &Section)| {
        let mut old = std::mem::replace(&mut state[array.0].layouts, vec![layout.clone()]);
        old.retain(|own| own != layout);
        old.sort_by_key(|own| !own.is_replicated());
        let from = old.pop()?;
        // A `DistArray` keeps nothing but its new block.
        state[array.0].fresh.clear();
        Some(Message::new(array, layout.clone(), from))
    };
    Transfer {
        changes_owners: true,
        is_overlapped: false,
        messages: layouts.into_iter().filter_map(message).collect(),
    }
}
