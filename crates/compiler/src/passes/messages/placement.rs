//! Brings each PE's copy of an array up to date before it is read.
//!
//! Each array has a layout at each moment, and the owner of an element always has its value. A
//! phase with partitions writes only what it owns. A phase without them writes every copy alike, and so
//! changes no owner and leaves nothing stale. Only the layouts that are possible at each step are
//! known here; the runtime knows the real one.

use std::collections::{BTreeMap, BTreeSet};

use super::boundary::{entry, hulls, owned_writes, reads};
use crate::analysis::{ArrayRef, Interval, Model, Pairing, guards};
use crate::ir::{AccessId, ArrayId, Loop, Node, Region, Stmt, VariableId};
use crate::schedule::{
    Alignment, BoundaryTransfers, Hull, Message, Partition, Phase, Placement, Section, SpaceId,
    Transfer, Tree, Trees, missing,
};

pub(super) fn insert(
    steps: &mut Vec<Tree<'_>>,
    region: &Region,
    model: &Model,
) -> BoundaryTransfers {
    let (entry, hulls) = (entry(steps, region, model), hulls(steps, model));
    let mut placer = Placer { region, model, hulls: &hulls, hoisted: BTreeSet::new() };
    let everywhere = Copies { layouts: vec![Section::default()], fresh: Vec::new() };
    let mut state = vec![everywhere; region.arrays.len()];
    placer.sequence(steps, &mut state, 0);
    let collect = |array: ArrayId| {
        let from = state[array.0].layouts.iter().rfind(|own| !own.is_replicated())?.clone();
        Some(Message { array, section: Section::default(), from })
    };
    let guards = guards::of(&model.optional_obligations, model).ok();
    BoundaryTransfers {
        entry,
        exit: region.array_ids().filter_map(collect).collect(),
        guards,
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
        self.layouts.iter().all(|layout| section.is_local_in(layout))
    }
}

/// By array.
type State = Vec<Copies>;

struct Placer<'a> {
    region: &'a Region,
    model: &'a Model,
    hulls: &'a BTreeMap<ArrayId, Hull>,
    /// The reads that a transfer before some loop has provided for.
    hoisted: BTreeSet<AccessId>,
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
        BTreeSet::from_iter(writes.map(|write| write.array)).into_iter()
    }

    fn before(&self, step: &Tree<'_>, state: &mut State, outer: usize) -> [Transfer; 2] {
        let mut layouts = Vec::new();
        if let Tree::Phase(phase) = step {
            let layout = |array: ArrayId| (array, &phase.layouts[&self.region[array].class]);
            layouts.extend(self.written(phase).map(layout));
        }
        let (mut reads, _) = reads(step, self.model);
        reads.retain(|read| !self.hoisted.contains(&read.id));
        let wants = reads.into_iter().filter_map(|read| self.want(step, read, outer));
        [claim(layouts, state), fetch(wants, state)]
    }

    /// What can be done before the first of some fused phases, so that it does not come between them.
    fn before_fused(&self, body: &[Tree<'_>], state: &mut State, outer: usize) -> [Transfer; 2] {
        let mut layouts = BTreeMap::new();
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
                .filter_map(|read| self.want(step, read, outer))
        });
        let fetch = fetch(wants, state);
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
        let (mut claims, mut swapped) =
            (BTreeMap::<ArrayId, Vec<&Section>>::new(), BTreeSet::new());
        let mut written = BTreeSet::new();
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
                let want = self.want(step, read, outer).filter(|_| is_steady);
                let Some(want) = want.filter(|want| !state[read.array.0].is_local(&want.1)) else {
                    continue;
                };
                let may_precede = |&(phase, write): &(&Phase<'_>, &ArrayRef)| {
                    let is_own = matches!(step, Tree::Phase(own) if std::ptr::eq(&**own, phase));
                    self.may_precede(write, read, is_own.then_some(phase), inner, body, outer)
                };
                if !writes.iter().any(may_precede) && self.hoisted.insert(read.id) {
                    wants.push(want);
                }
            }
        }
        let fetch = fetch(wants.into_iter(), state);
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
    fn want(&self, step: &Tree<'_>, read: &ArrayRef, fixed: usize) -> Option<(ArrayId, Section)> {
        let section = match step {
            Tree::Phase(phase) => match self.halves(phase, read, fixed) {
                Some([_, ahead]) => ahead?,
                None => self.section(read, &phase.partitions, fixed)?,
            },
            _ => self.section(read, &[], fixed)?,
        };
        Some((read.array, section))
    }

    /// Whole rows need no packing, and serve more reads.
    fn section(
        &self,
        read: &ArrayRef,
        partitions: &[Partition<'_>],
        fixed: usize,
    ) -> Option<Section> {
        let hull = self.hulls.get(&read.class)?;
        let mut section = Section::referenced(read, partitions, fixed, self.model);
        for (range, whole) in section.ranges.iter_mut().zip(hull.likely.iter()) {
            range.take_if(|own| {
                own.length().degree() > 0 && whole.as_ref().is_some_and(|whole| own.is_near(whole))
            });
        }
        Some(section)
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
        let section = self.section(read, &phase.partitions, fixed)?;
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
        let mut wants = BTreeMap::<_, Vec<_>>::new();
        for read in phase.references(self.model).into_iter().filter(|reference| reference.is_read())
        {
            if let Some([Some(behind), _]) = self.halves(phase, read, outer) {
                wants.entry(read.array).or_default().push(behind);
            }
        }
        let messages = wants.iter().flat_map(|(&array, wants)| {
            let from = &phase.layouts[&self.region[array].class];
            let message = move |section| Message { array, section, from: from.clone() };
            missing(wants, from).into_iter().map(message)
        });
        messages.collect()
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
        Some(Message { array, section: layout.clone(), from: old.pop()? })
    };
    Transfer { changes_owners: true, messages: layouts.into_iter().filter_map(message).collect() }
}

fn fetch(wants: impl Iterator<Item = (ArrayId, Section)>, state: &mut State) -> Transfer {
    let mut by_array = BTreeMap::<_, Vec<_>>::new();
    wants.for_each(|(array, section)| by_array.entry(array).or_default().push(section));
    let mut messages = Vec::new();
    for (array, mut wants) in by_array {
        let Copies { layouts, fresh } = &mut state[array.0];
        for from in layouts.iter().rev() {
            wants.retain(|want| !fresh.iter().any(|own| want.is_within(own)));
            for section in missing(&wants, from) {
                fresh.push(section.clone());
                messages.push(Message { array, section, from: from.clone() });
            }
        }
    }
    Transfer { changes_owners: false, messages }
}
