//! Finds the loops whose iterations each fill a small matrix, and what those have to themselves.
//!
//! The optimiser would give each lane an iteration, and gather every operand. Vectors along the rows of
//! one matrix are faster, but it finds those only if it knows that the result overlaps nothing.

use super::Outcome;
use crate::analysis::{Capture, Model};
use crate::collections::Set;
use crate::ir::{Access, Loop, Node, Stmt, Usage};
use crate::math::Poly;
use crate::schedule::{Block, Context, Tree, Trees};

/// The optimiser loads up to so many neighbours for several iterations at once.
const INTERLEAVED: i64 = 8;

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let Context { region, model, .. } = *context;
    let capture = Capture::of(region, &context.numbers);
    let phases =
        trees.phases().into_iter().filter(|phase| !phase.is_dependent() && phase.saved.is_none());
    for tree in phases.flat_map(|phase| phase.body.all()) {
        let Tree::For { source, body, .. } = tree else { continue };
        let is_fit = model.bounds.contains_key(&source.counter)
            && !model.is_unrolled(source.counter)
            && source.nodes().flat_map(Node::loops).all(|own| model.is_literal(own.counter))
            && body.all().iter().all(|own| own.stmt().is_some())
            && source.exits().is_empty()
            && !source.nodes().any(Node::swaps)
            && capture.may_borrow(source);
        if !is_fit {
            continue;
        }
        let (mut blocks, accesses) =
            (Vec::<Block<'_>>::new(), Vec::from_iter(source.nodes().flat_map(Node::elements)));
        let borrowed = Set::from_iter(
            source.nodes().flat_map(Node::borrowed_arrays).map(|id| region[id].class),
        );
        for write in matrix_writes(&source.body, [0, 1], model) {
            let is_new =
                blocks.iter().all(|block| block.accesses.iter().all(|own| own.id != write.id));
            if is_new
                && !borrowed.contains(&region[write.array].class)
                && region[write.array].pushes.is_none()
            {
                blocks.extend(block(write, &accesses, source, model));
            }
        }
        context.blocks.extend((!blocks.is_empty()).then_some((source.counter, blocks)));
    }
    Ok(())
}

/// The assignments that are sure to run many times, in two loops or more. The statements are in `depth` of them.
fn matrix_writes<'r>(
    stmts: &'r [Stmt],
    [depth, times]: [i64; 2],
    model: &Model,
) -> Vec<&'r Access> {
    let of = |stmt: &'r Stmt| match stmt {
        Stmt::Loop(inner) => matrix_writes(
            &inner.body,
            [depth + 1, times.saturating_mul(model.trips(inner.counter).unwrap_or(1))],
            model,
        ),
        Stmt::Assign { place, .. } if depth > 1 && times > INTERLEAVED => {
            Vec::from_iter(place.element())
        }
        _ => Vec::new(),
    };
    stmts.iter().flat_map(of).collect()
}

/// What `write` reaches, if that is a box and the iteration uses nothing else of the array.
fn block<'r>(
    write: &'r Access,
    all: &[&'r Access],
    source: &Loop,
    model: &Model,
) -> Option<Block<'r>> {
    let reference = &model.accesses[&write.id];
    let innermost = &model.bounds[reference.domain.counters.last()?];
    (write.usage != Usage::Read
        && reference.domain == innermost.domain
        && reference.conditions == model.bounds[&source.counter].conditions)
        .then_some(())?;
    let written = model.unroll(reference, source.counter)?.elements;
    let offsets = |elements: &[Vec<Poly>]| {
        let offset = |own: &Vec<Poly>| {
            own.iter().zip(&written[0]).map(|(own, first)| (own - first).as_constant()).collect()
        };
        elements.iter().map(offset).collect::<Option<Set<Vec<i64>>>>()
    };
    let points = offsets(&written)?;
    let (least, greatest) = (points.first()?, points.last()?);
    let shape =
        Vec::from_iter(least.iter().zip(greatest).map(|(least, greatest)| greatest - least + 1));
    let is_inside = |point: &Vec<i64>| {
        (0..point.len()).all(|level| (least[level]..=greatest[level]).contains(&point[level]))
    };
    let is_box = points.iter().all(is_inside)
        && shape.iter().try_fold(1, |all: i64, &own| all.checked_mul(own))
            == Some(points.len() as i64);
    (is_box && (write.field.is_none() || points.len() == 1)).then_some(())?;

    let accesses = Vec::from_iter(
        all.iter().copied().filter(|own| model.accesses[&own.id].shares_fields_with(reference)),
    );
    for access in &accesses {
        let own = &model.accesses[&access.id];
        (access.array == write.array
            && own.field == reference.field
            && access.run.is_none()
            && !access.is_lazy)
            .then_some(())?;
        offsets(&model.unroll(own, source.counter)?.elements)?.is_subset(&points).then_some(())?;
    }
    let first = written[0].iter().zip(least).map(|(first, &offset)| first + offset).collect();
    Some(Block { accesses, first, shape })
}
