//! What each PE needs of each array over a whole distributed region, and what can ever move.

use std::collections::BTreeMap;

use super::sections::{Section, likely_ranges};
use super::{Cut, Phase, Step};
use crate::ir::{ArrayId, Node, Region};
use crate::model::{Interval, Model, Touch};

pub(crate) struct Piece {
    pub(crate) array: ArrayId,
    /// What each PE gets.
    pub(crate) section: Section,
    /// The layout that the array has most of the time when this happens.
    pub(crate) from: Section,
}

/// What moves at the edges of a region.
#[derive(Default)]
pub(crate) struct Journey {
    /// All that each PE will read or own, for a PE that does not have the arguments.
    pub(crate) entry: Vec<Piece>,
    pub(crate) exit: Vec<Piece>,
    /// By class: nothing outside the writes that have owners ever moves.
    pub(crate) hulls: BTreeMap<ArrayId, Hull>,
}

pub(crate) struct Hull {
    /// By axis: from the least start to the greatest end.
    pub(crate) spans: Vec<Option<Vec<Interval>>>,
    pub(crate) likely: Vec<Option<Interval>>,
}

/// The writes that only some PEs make.
pub(super) fn owned_writes<'s, 'm>(
    steps: &'s [Step<'s>],
    model: &'m Model,
) -> impl Iterator<Item = (&'s Phase<'s>, &'m Touch)> {
    let phases = steps.iter().flat_map(Step::phases).filter(|phase| !phase.cuts.is_empty());
    phases.flat_map(move |phase| {
        let touches = Node::Stmt(phase.stmt).accesses().into_iter().map(|id| &model.accesses[&id]);
        touches.filter(|touch| touch.is_write()).map(move |touch| (phase, touch))
    })
}

/// Those of a phase or of a condition, with its cuts.
pub(super) fn reads<'s, 'm>(
    step: &'s Step<'s>,
    model: &'m Model,
) -> (Vec<&'m Touch>, &'s [Cut<'s>]) {
    let (mut touches, cuts): (Vec<_>, &[_]) = match step {
        Step::Phase(phase) => (phase.touches(model), &phase.cuts),
        Step::Branch { condition, .. } => {
            (Node::Expr(condition).accesses().iter().map(|id| &model.accesses[id]).collect(), &[])
        }
        _ => (Vec::new(), &[]),
    };
    touches.retain(|touch| touch.is_read());
    (touches, cuts)
}

pub(super) fn entry(steps: &[Step<'_>], region: &Region, model: &Model) -> Vec<Piece> {
    let mut needs = BTreeMap::<ArrayId, Section>::new();
    let mut need = |class, section: Section| {
        needs.entry(class).and_modify(|all| *all = all.join(&section)).or_insert(section);
    };
    for (phase, write) in owned_writes(steps, model) {
        let stripes = phase.layouts[&write.class].stripes.clone();
        need(write.class, Section { stripes, ..Section::touched(write, &[], 0, model) });
    }
    for (reads, cuts) in steps.iter().flat_map(Step::all).map(|step| reads(step, model)) {
        reads.into_iter().for_each(|read| need(read.class, Section::touched(read, cuts, 0, model)));
    }
    let piece = |array: ArrayId| {
        let section = needs.get(&region[array].class)?.clone();
        Some(Piece { array, section, from: Section::default() })
    };
    region.array_ids().filter_map(piece).collect()
}

pub(super) fn hulls(steps: &[Step<'_>], model: &Model) -> BTreeMap<ArrayId, Hull> {
    let mut writes = BTreeMap::<_, Vec<_>>::new();
    owned_writes(steps, model)
        .for_each(|(_, write)| writes.entry(write.class).or_default().push(write));
    let hull = |writes: Vec<&Touch>| {
        let mut spans = vec![Some(Vec::<Interval>::new()); writes[0].coordinates.len()];
        for write in &writes {
            for (span, range) in spans.iter_mut().zip(Section::touched(write, &[], 0, model).ranges)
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
