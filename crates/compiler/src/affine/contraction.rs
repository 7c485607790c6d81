//! Finds the leaves that the runtime can run as contractions, with a tile of accumulators in registers.

use super::bounds::{eliminate, extent};
use super::group::{Group, Piece};
use super::require;
use super::rows::{self, Purpose};
use super::scheduler::{Built, Scheduler};
use crate::analysis::cost;
use crate::ir::{Expr, Usage, VariableId};
use crate::math::{Poly, Symbol};
use crate::schedule::{
    Change, Contraction, Counters, LoopRange, MemoryUse, Split, Tiling, Tree, Trees,
};
use crate::target::Target;

const NO_CONTRACTION: &str = "it is no contraction";

/// With fewer rows or less depth, packing takes as long as the arithmetic.
const FEWEST: i64 = 4;
/// The rows and the columns of a tile of accumulators that are locals. Each tile packs its operands anew.
const BUFFERED: [f64; 2] = [640.0, 1280.0];

impl Scheduler {
    /// `None`, with nothing recorded, unless the main piece comes out as a contraction.
    pub(super) fn contraction(
        &mut self,
        group: &Group<'_>,
        main: usize,
    ) -> Option<Vec<Tree<'static>>> {
        let (piece, mut trial) = (&group.pieces[main], self.clone());
        let (counters, batch) = classify(piece)?;
        let split = Split::of(piece.leaf, &counters, group.scop.region, group.scop.model)?;
        let trips = |axis: &[VariableId]| {
            axis.iter().try_fold(1, |all, &id| group.scop.model.trips(id)?.checked_mul(all))
        };
        let is_large = counters
            .iter()
            .zip([FEWEST, 2 * Target::FEWEST_TRIPS, FEWEST])
            .all(|(axis, least)| trips(axis).is_none_or(|own| own >= least));
        (is_large && group.scop.swaps.is_empty() && is_independent(group, main, &counters, &split))
            .then_some(())?;

        let untiled = |axis: usize| {
            counters[axis].iter().find(|&&id| piece.tile_of(id).is_none()).map(|&id| (id, axis))
        };
        let trees = if let Some(&counter) = batch.first() {
            trial.next_loop(
                group.clone(),
                &rows::find(group, main, counter, Purpose::Loop)?.row,
                true,
            )
        } else if group.pieces.len() == 1 {
            trial.contract(group.clone(), counters, split.has_counters)
        } else {
            (!group.unbuffered().is_empty()).then_some(())?;
            let (counter, axis) = untiled(0).or(untiled(1))?;
            let row =
                rows::find(group, main, counter, Purpose::Tile).filter(|own| !own.is_skewed)?.row;
            let size = BUFFERED[axis].powf(1.0 / counters[axis].len() as f64) as i64;
            trial.note(piece, counter, Change::Tiling(size));
            trial.tiles(group.clone(), &row, Tiling::AtMost(size), Self::arrange)
        }
        .ok()?;
        let is_it = |tree: &&Tree<'_>| matches!(tree, Tree::Contraction(own) if own.run.leaf == piece.number);
        trees.all().iter().any(is_it).then_some(())?;
        *self = trial;
        Some(trees)
    }

    /// `group` holds one piece.
    fn contract(&mut self, mut group: Group<'_>, counters: Counters, has_counters: bool) -> Built {
        let (whole, mut conditions) = (group.clone(), Vec::new());
        let mut axes: [Vec<_>; 3] = Default::default();
        for (axis, counters) in axes.iter_mut().zip(&counters) {
            for &counter in counters {
                let row = vec![group.scop.rising(counter)];
                let (extent, index) = (extent(&whole, &row)?, self.indices.index());
                group.learn(
                    extent
                        .range
                        .facts(&index.into(), &index.into())
                        .chain(extent.conditions.clone()),
                );
                group.enter_loop(&row, index);
                conditions.extend(extent.conditions);
                axis.push((index, extent.range));
            }
        }
        let (piece, [row, column, step]) =
            (&whole.pieces[0], counters.each_ref().map(|axis| axis[axis.len() - 1]));
        // Every operand in the box is packed, and one that no instance reads might not exist.
        for axis in &counters[..2] {
            let mut shadow = piece.domain.clone();
            require(axis.iter().all(|&id| eliminate(&mut shadow, id)), NO_CONTRACTION)?;
            let shadow = Vec::from_iter(shadow.iter().map(|own| group.pieces[0].current(own)));
            require(group.unknown(&shadow).is_empty(), NO_CONTRACTION)?;
        }
        let cuts = group.unknown(&group.pieces[0].domain);
        require(cuts.is_empty() || !has_counters, NO_CONTRACTION)?;
        let span = span(&axes, &cuts).ok_or(NO_CONTRACTION)?;

        let arithmetic = piece.leaf.nodes().map(cost::arithmetic).sum::<f64>();
        self.charge(piece, arithmetic / (2.0 * Target::LANES), true);
        self.require_trips(piece, column, &[(row, FEWEST), (step, FEWEST)], false);
        self.note(piece, row, Change::Contraction([column, step]));
        let run = group.instance(&group.pieces[0])?;
        let contraction = Tree::Contraction(Box::new(Contraction { counters, axes, span, run }));
        Ok(Tree::when(whole.unknown(&conditions), vec![contraction]))
    }
}

/// Sorts the open counters into rows, columns and depth, and those on which both operands depend.
fn classify(piece: &Piece<'_>) -> Option<(Counters, Vec<VariableId>)> {
    let (writes, uses): (Vec<_>, _) =
        (piece.leaf.uses.iter().filter(|used| used.is_write).collect(), &piece.leaf.uses);
    let (depth, free): (Vec<_>, Vec<_>) =
        piece.open.iter().partition(|&&id| writes.iter().all(|used| used.is_invariant_in(id)));
    let lane = *free.iter().rfind(|&&id| writes[0].has_unit_stride(id)).or(free.last())?;
    let is_read = |used: &&MemoryUse| writes.iter().all(|write| write.store != used.store);
    let is_apart = |id: VariableId, others: &[VariableId]| {
        let mut moving = uses.iter().filter(is_read).filter(|used| !used.is_invariant_in(id));
        moving.all(|used| others.iter().all(|&other| used.is_invariant_in(other)))
    };
    let (rows, rest): (Vec<_>, Vec<_>) =
        free.iter().partition(|&&id| id != lane && is_apart(id, &[lane]));
    let (mut columns, batch): (Vec<_>, Vec<_>) = rest.iter().partition(|&&id| is_apart(id, &rows));
    columns.sort_by_key(|&id| id == lane);
    let counters = [rows, columns, depth];
    let is_used = |&id: &VariableId| !piece.leaf.revisits_in(id);
    counters
        .iter()
        .all(|axis| !axis.is_empty() && axis.iter().all(is_used))
        .then_some((counters, batch))
}

/// Whether each row and column has accumulators of its own, which are the same at every depth and do not overlap.
fn is_independent(
    group: &Group<'_>,
    main: usize,
    [rows, columns, depth]: &Counters,
    split: &Split<'_>,
) -> bool {
    let (leaf, model) = (group.pieces[main].leaf, group.scop.model);
    let elements = Vec::from_iter(
        split.elements.iter().filter_map(|uses| Some(&model.accesses[&uses[0].element()?.id])),
    );
    let is_written = |uses: &Vec<&Expr>| {
        uses.iter().filter_map(|own| own.element()).any(|own| own.usage != Usage::Read)
    };
    let are_apart = elements.iter().enumerate().all(|(place, one)| {
        elements[..place].iter().filter(|other| other.class == one.class).all(|other| {
            let mut pairs = one.subscripts.iter().flatten().zip(other.subscripts.iter().flatten());
            pairs.any(|(one, other)| (one - other).as_constant().is_some_and(|gap| gap != 0))
        })
    });
    are_apart
        && split.elements.iter().all(is_written)
        && elements.iter().all(|own| !depth.iter().any(|&id| own.moves_with(id)))
        && leaf.locals.iter().all(|(_, usage)| *usage == Usage::Update)
        && group
            .self_links(main)
            .all(|edge| rows.iter().chain(columns).all(|&id| edge.keeps(&Poly::counter(id))))
}

/// The range of the last index of the columns, if `cuts` tie nothing but that to the rows.
fn span([_, columns, depth]: &[Vec<(Symbol, LoopRange)>; 3], cuts: &[Poly]) -> Option<LoopRange> {
    let ((index, range), others) = columns.split_last()?;
    let mut span = range.clone();
    for cut in cuts {
        others
            .iter()
            .chain(depth)
            .all(|(other, _)| !cut.symbols().any(|own| own == *other))
            .then_some(())?;
        match cut.coefficient(*index).as_constant()? {
            1 => span.starts[0].push(&Poly::from(*index) - cut),
            -1 => span.ends[0].push(&(&Poly::from(*index) + cut) + 1),
            _ => return None,
        }
    }
    Some(span)
}
