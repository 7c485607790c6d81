//! What each PE needs of each array over a whole distributed region, and what can ever move.

use crate::analysis::{ArrayRef, Interval, Model};
use crate::collections::Map;
use crate::ir::{Access, ArrayId, Invariant, Loop, Node, Region};
use crate::schedule::{
    Alignment, Context, Hull, Message, Partition, Phase, Section, Tree, Trees, likely_ranges,
};

/// The writes that only some PEs make.
pub(super) fn owned_writes<'s, 'm>(
    steps: &'s [Tree<'s>],
    model: &'m Model,
) -> impl Iterator<Item = (&'s Phase<'s>, &'m ArrayRef)> {
    let phases = steps.phases().into_iter().filter(|phase| !phase.partitions.is_empty());
    phases.flat_map(move |phase| {
        let references = model.references(Node::Stmt(phase.stmt));
        references.filter(|reference| reference.is_write()).map(move |reference| (phase, reference))
    })
}

/// Those of a phase or of a condition, with its partitions.
pub(super) fn reads<'s, 'm>(
    step: &'s Tree<'s>,
    model: &'m Model,
) -> (Vec<&'m ArrayRef>, &'s [Partition<'s>]) {
    let (mut references, partitions): (Vec<_>, &[_]) = match step {
        Tree::Phase(phase) if phase.partitions.is_empty() => {
            (model.references(Node::Stmt(phase.stmt)).collect(), &[])
        }
        Tree::Phase(phase) => (phase.references(model), &phase.partitions),
        Tree::If { condition, .. } => (model.references(Node::Expr(condition)).collect(), &[]),
        _ => (Vec::new(), &[]),
    };
    references.retain(|reference| reference.is_read());
    (references, partitions)
}

pub(super) fn entry(steps: &[Tree<'_>], region: &Region, model: &Model) -> Vec<Message> {
    let mut needs = Map::<ArrayId, Section>::new();
    let mut need = |class, section: Section| {
        needs.entry(class).and_modify(|all| *all = all.join(&section)).or_insert(section);
    };
    for (phase, write) in owned_writes(steps, model) {
        let alignments = phase.layouts[&write.class].alignments.clone();
        need(write.class, Section { alignments, ..Section::referenced(write, &[], 0, model) });
    }
    for (reads, partitions) in steps.steps().into_iter().map(|step| reads(step, model)) {
        reads
            .into_iter()
            .for_each(|read| need(read.class, Section::referenced(read, partitions, 0, model)));
    }
    let message = |array: ArrayId| {
        let section = needs.get(&region[array].class)?.clone();
        Some(Message::new(array, section, Section::default()))
    };
    region.array_ids().filter_map(message).collect()
}

pub(super) fn hulls(steps: &[Tree<'_>], model: &Model) -> Map<ArrayId, Hull> {
    let mut writes = Map::<_, Vec<_>>::new();
    owned_writes(steps, model)
        .for_each(|(_, write)| writes.entry(write.class).or_default().push(write));
    let hull = |writes: Vec<&ArrayRef>| {
        let mut spans = vec![Some(Vec::<Interval>::new()); writes[0].coordinates.len()];
        for write in &writes {
            for (span, range) in
                spans.iter_mut().zip(Section::referenced(write, &[], 0, model).ranges)
            {
                let (Some(known), Some(range)) = (span.as_mut(), range) else {
                    *span = None;
                    continue;
                };
                match known.iter_mut().find_map(|own| Some((own.join(&range)?, own))) {
                    Some((joined, own)) => *own = joined,
                    None => known.push(range),
                }
            }
        }
        Hull { spans, likely: likely_ranges(writes, model) }
    };
    writes.into_iter().map(|(class, writes)| (class, hull(writes))).collect()
}

/// The layout of the first write to each class that has owners, or else one that suits its first read.
pub(super) fn homes(steps: &[Tree<'_>], model: &Model) -> Map<ArrayId, Section> {
    let mut homes = Map::new();
    for (phase, write) in owned_writes(steps, model) {
        homes.entry(write.class).or_insert_with(|| phase.layouts[&write.class].clone());
    }
    for (reads, partitions) in steps.steps().into_iter().map(|step| reads(step, model)) {
        for read in reads {
            let sections = Section::in_cases(read, partitions, 0, model);
            if let Some(layout) = sections.iter().find_map(|own| layout_near(own, partitions)) {
                homes.entry(read.class).or_insert(layout);
            }
        }
    }
    homes.retain(|_, layout| layout.owners.is_empty() && !layout.is_replicated());
    homes
}

/// One in which each PE owns all of `section` but a halo.
fn layout_near(section: &Section, partitions: &[Partition<'_>]) -> Option<Section> {
    let mut layout = Section::default();
    for partition in partitions {
        let is_fit = |own: &&Alignment| {
            own.space == partition.space
                && own.reach.is_near(&Interval::at(&0.into()))
                && layout.alignments.iter().all(|used| used.axis != own.axis)
        };
        let alignment = section.alignments.iter().find(is_fit)?;
        let reach = Interval { start: 0.into(), end: alignment.scale.into() };
        layout.alignments.push(Alignment { reach, ..alignment.clone() });
    }
    (!partitions.is_empty()).then_some(layout)
}

/// The arrays that every PE would need whole, because a loop cannot be divided or the caller reads them.
pub(super) fn undivided(steps: &[Tree<'_>], context: &Context<'_>) -> Map<ArrayId, String> {
    let (Context { region, model, decomposition, .. }, mut found) = (context, Map::new());
    let phases = steps.phases();
    let inspectors = phases.iter().filter_map(|phase| phase.inspector.as_ref());
    let inspected =
        inspectors.flat_map(|own| own.nodes().chain(own.inputs.iter().flat_map(Invariant::nodes)));
    let ahead =
        model.invariants.values().flat_map(|(invariant, _)| invariant.nodes()).chain(inspected);
    for &Access { array, .. } in ahead.flat_map(Node::elements) {
        found.insert(
            array,
            format!("an element of `{}` is needed before the loop", region[array].name),
        );
    }
    for phase in phases {
        for &array in &phase.scratch {
            found.insert(
                array,
                format!("each PE needs a `{}` of its own as a work array", region[array].name),
            );
        }
        let loops = Node::Stmt(phase.stmt).loops();
        let is_by_choice =
            loops.iter().any(|own| decomposition.unowned.get(&own.counter) == Some(&true));
        let is_long = |inner: &&&Loop| {
            !model.is_always_short(inner.counter) && !model.is_unrolled(inner.counter)
        };
        for inner in
            loops.iter().filter(|_| phase.partitions.is_empty() && !is_by_choice).filter(is_long)
        {
            let own = context.obstacles.iter().find(|(counter, _)| *counter == inner.counter);
            let obstacle =
                decomposition.obstacle(inner.counter, region).or(own.map(|own| own.1.clone()));
            let reason = obstacle.map_or_else(
                || format!("the loop over `{}` is sequential", region[inner.counter].name),
                |own| own.reason,
            );
            for reference in inner.accesses().iter().map(|id| &model.accesses[id]) {
                if reference.moves_with(inner.counter) {
                    found.entry(reference.array).or_insert_with(|| reason.clone());
                }
            }
        }
    }
    found
}
