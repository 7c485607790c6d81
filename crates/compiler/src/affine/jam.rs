//! Unroll-and-jam: copies of a leaf for a few iterations of outer loops share the innermost loop.
//!
//! The outer loops are tiled with register tiles. The *core* of a piece is the part of its innermost
//! range that all the iterations of such a tile have. What lies outside it, in a triangular nest,
//! runs in plain loops, and takes most of the nest's dependences with it.

use super::bounds::{extent, occupied};
use super::group::Group;
use super::microkernel::Microkernel;
use super::require;
use super::rows::{self, Purpose};
use super::scheduler::{Built, Scheduler};
use super::values::operands;
use crate::ir::VariableId;
use crate::math::{Poly, tighten};
use crate::schedule::{Change, MemoryUse, Tiling, Tree};

const MOST_PIECES: usize = 8;
const MOST_FRINGES: usize = 4;
const CANNOT_JAM: &str = "its outer loops cannot be unrolled into the innermost";

/// One of the register tiles, as a piece sees it.
struct Unrolled {
    level: usize,
    counter: VariableId,
    copies: i64,
}

struct Core {
    piece: usize,
    unrolled: Vec<Unrolled>,
    inner: VariableId,
    /// It is skewed if one copy needs what an earlier copy makes further on.
    row: Poly,
    is_skewed: bool,
    has_fringes: bool,
}

impl Scheduler {
    /// Fails, with nothing recorded, if the main piece cannot take that shape.
    pub(super) fn jam(
        &mut self,
        group: &Group<'_>,
        main: usize,
        microkernel: &Microkernel,
    ) -> Built {
        // The first iteration that all the copies have may still feed one of them, as at a pivot.
        self.jam_with(group, main, microkernel, 0)
            .or_else(|_| self.jam_with(group, main, microkernel, 1))
    }

    /// The core keeps `margin` iterations away from each bound that differs among the copies.
    fn jam_with(
        &mut self,
        group: &Group<'_>,
        main: usize,
        microkernel: &Microkernel,
        margin: i64,
    ) -> Built {
        require(
            margin == 0 || group.pieces[main].leaf.is_triangular && group.pieces.len() > 1,
            CANNOT_JAM,
        )?;
        require(group.unbuffered().is_empty() && group.pieces.len() <= MOST_PIECES, CANNOT_JAM)?;
        let (mut group, mut openings, mut levels) = (group.clone(), Vec::new(), Vec::new());
        for &(counter, copies) in &microkernel.jams {
            let row = rows::find(&group, main, counter, Purpose::Loop).ok_or(CANNOT_JAM)?.row;
            levels.push((group.tiles.len(), copies));
            openings.push(self.open_tiles(&mut group, &row, Tiling::Exactly(copies), false)?);
        }
        group.tiny = levels.len();
        let mut cores = vec![cut_core(&mut group, main, &levels, margin).ok_or(CANNOT_JAM)?];
        for other in (0..group.pieces.len()).filter(|&other| other != main) {
            cores.extend(cut_core(&mut group, other, &levels, 0));
        }
        let components = group.components();
        require(components.contains(&vec![main]), CANNOT_JAM)?;

        let mut trees = Vec::new();
        for members in components {
            let part = group.part(&members);
            trees.extend(match cores.iter().find(|core| members == [core.piece]) {
                Some(core) => self.core(part, core, microkernel)?,
                // Most tiles have no fringe, and should not pay for going through its loops.
                None if members.len() > 1 => {
                    Tree::when_any(occupied(&part), self.arrange_plainly(part)?)
                }
                None => self.arrange_plainly(part)?,
            });
        }
        Ok(openings.into_iter().rev().fold(trees, |body, opening| opening(body)))
    }

    /// `group` holds the core alone.
    fn core(&mut self, group: Group<'_>, core: &Core, microkernel: &Microkernel) -> Built {
        let piece = &group.pieces[0];
        let at =
            |unrolled: &Unrolled, copy: i64| &Poly::from(group.tiles[unrolled.level].start) + copy;
        let copy = |numbers: &Vec<i64>| {
            let mut copy = piece.clone();
            for (unrolled, &number) in core.unrolled.iter().zip(numbers) {
                copy.fix(&piece.rows[unrolled.level].0, &at(unrolled, number));
            }
            copy
        };
        let numbers = core.unrolled.iter().fold(vec![Vec::new()], |outer, unrolled| {
            let longer = |outer: Vec<i64>| {
                (0..unrolled.copies).map(move |own| [&outer[..], &[own]].concat())
            };
            outer.into_iter().flat_map(longer).collect()
        });
        let (index, mut copies) = (self.indices.index(), Vec::from_iter(numbers.iter().map(copy)));

        // In a full tile, every copy has the range of the first.
        let mut full = Vec::new();
        for natural in copies
            .iter()
            .flat_map(|copy| &copy.domain)
            .filter(|natural| !natural.has_counter(core.inner))
        {
            tighten(&mut full, natural.clone());
        }
        let mut first =
            Group { pieces: vec![copies[0].clone()], links: Vec::new(), ..group.clone() };
        first.learn(full.clone());
        let extent = extent(&first, &vec![core.row.clone()])?;

        copies.iter_mut().for_each(|copy| copy.fix(&core.row, &index.into()));
        let body =
            copies.iter().map(|copy| Ok(Tree::Run(group.instance(copy)?))).collect::<Built>()?;
        let then = vec![Tree::Loop { index, range: extent.range, is_short: false, body }];

        self.charge(piece, microkernel.cycles, microkernel.is_vector);
        let has_sums =
            piece.leaf.uses.iter().any(|used| used.is_write && used.is_invariant_in(core.inner));
        let operands = operands(piece.leaf.stmts);
        let is_row = |used: &&MemoryUse| {
            used.access.is_some_and(|id| operands.contains(&id))
                && !used.is_write
                && !used.is_invariant_in(core.inner)
                && core.unrolled.iter().any(|own| used.is_strided(own.counter))
        };
        let rows = piece.leaf.uses.iter().filter(is_row).filter_map(|used| used.access);
        self.ungathered.extend(rows.filter(|_| {
            has_sums && !microkernel.is_vector && !group.scop.region.has_pure_operators
        }));
        // Vectors gain even in a partial tile.
        let jams = core
            .unrolled
            .iter()
            .filter(|_| !microkernel.is_vector)
            .map(|own| (own.counter, own.copies));
        // Fringes cost little beside vectors, unless they lie on a chain of dependences.
        let is_chained =
            self.changes.iter().any(|(_, change)| matches!(change, Change::Pipeline { .. }));
        let has_fringes = core.has_fringes && (is_chained || !microkernel.is_vector);
        self.require_trips(piece, core.inner, &Vec::from_iter(jams), has_fringes);
        let account = (self.cycles, self.scalar_depth, self.changes.clone());
        let otherwise = self.arrange_plainly(group.clone())?;
        (self.cycles, self.scalar_depth, self.changes) = account;
        for &Unrolled { counter, copies, .. } in &core.unrolled {
            self.note(piece, counter, Change::Jamming { copies, into: core.inner });
        }
        if let Some(&last) = piece.open.last().filter(|&&last| last != core.inner) {
            self.note(piece, last, Change::Interchange(core.inner));
        }
        self.changes.extend(core.is_skewed.then_some((core.inner, Change::Skewing)));
        Ok(vec![Tree::When { cases: vec![group.unknown(&full)], then, otherwise }])
    }
}

/// Splits the fringes off a piece, whose number then stands for its core.
fn cut_core(
    group: &mut Group<'_>,
    index: usize,
    levels: &[(usize, i64)],
    margin: i64,
) -> Option<Core> {
    let piece = group.pieces[index].clone();
    let (mut left, mut unrolled) = (piece.open.clone(), Vec::new());
    for &(level, copies) in levels {
        let place = left.iter().position(|&id| piece.rows[level].0.has_counter(id))?;
        unrolled.push(Unrolled { level, counter: left.remove(place), copies });
    }
    // The tiles allow either order. With the updates of one element side by side, it stays in a register.
    let writes = || piece.leaf.uses.iter().filter(|used| used.is_write);
    unrolled.sort_by_key(|own| writes().all(|used| used.is_invariant_in(own.counter)));
    let ([inner], true) = (&left[..], piece.weight > 0.0) else { return None };
    let levels: Vec<_> = levels.iter().map(|&(level, _)| level).collect();
    let mut found = rows::skewed(&group.part(&[index]), *inner, &levels)?;
    let (row, is_skewed) = (found.row.pop()?, found.is_skewed);
    let (value, counters) =
        (piece.current(&row), Vec::from_iter(unrolled.iter().map(|own| own.counter)));

    // Each bound that differs among the copies gives way to the tightest of them.
    let mut bounds = Vec::new();
    let ties = |natural: &&Poly| {
        piece.open.iter().filter(|&&id| natural.has_counter(id)).count() > 1
            || natural.has_counter(*inner)
    };
    for natural in piece.domain.iter().filter(ties) {
        let slope =
            natural.coefficient(*inner).as_constant()? * value.coefficient(*inner).as_constant()?;
        let (moving, mut rest) = (value.times(slope), natural - &value.times(slope));
        (slope.abs() <= 1).then_some(())?;
        if !rest.has_any(&counters) {
            continue;
        }
        for &Unrolled { level, counter, .. } in &unrolled {
            let (tile, own) = (group.tiles[level], piece.current(&piece.rows[level].0));
            let rises = rest.coefficient(counter).as_constant()?
                * own.coefficient(counter).as_constant()?
                > 0;
            let worst = if rises { tile.start.into() } else { &Poly::from(tile.end) + -1 };
            rest = rest.substitute(counter, &(&own - &worst).solve(counter)?);
        }
        tighten(&mut bounds, &(&moving + &rest) + -margin * slope.abs());
    }
    (bounds.len() <= MOST_FRINGES).then_some(())?;
    if !bounds.is_empty() {
        let fringe = |last: usize| ([&bounds[..last], &[&-&bounds[last] + -1]].concat(), 0.0);
        let parts = [(bounds.clone(), 1.0)].into_iter().chain((0..bounds.len()).map(fringe));
        group.split(index, parts.collect());
    }
    Some(Core {
        piece: index,
        unrolled,
        inner: *inner,
        row,
        is_skewed,
        has_fringes: !bounds.is_empty(),
    })
}
