//! What each PE needs of each array over a whole distributed region, and what can ever move.

use std::collections::BTreeMap;

use crate::analysis::{ArrayRef, Interval, Model};
use crate::ir::{ArrayId, Node, Region};
use crate::schedule::{Hull, Message, Partition, Phase, Section, Tree, Trees, likely_ranges};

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
        Tree::Phase(phase) => (phase.references(model), &phase.partitions),
        Tree::If { condition, .. } => (model.references(Node::Expr(condition)).collect(), &[]),
        _ => (Vec::new(), &[]),
    };
    references.retain(|reference| reference.is_read());
    (references, partitions)
}

pub(super) fn entry(steps: &[Tree<'_>], region: &Region, model: &Model) -> Vec<Message> {
    let mut needs = BTreeMap::<ArrayId, Section>::new();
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
        Some(Message { array, section, from: Section::default() })
    };
    region.array_ids().filter_map(message).collect()
}

pub(super) fn hulls(steps: &[Tree<'_>], model: &Model) -> BTreeMap<ArrayId, Hull> {
    let mut writes = BTreeMap::<_, Vec<_>>::new();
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
