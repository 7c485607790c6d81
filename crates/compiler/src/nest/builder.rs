//! Makes trees of groups, once a row has been chosen. Nothing here decides what is legal.

use std::collections::BTreeSet;

use super::bounds::extent;
use super::group::{Group, Piece, Row};
use super::{Change, Cut, Demands, Run, Tile, Tree, windows};
use crate::ir::VariableId;
use crate::poly::{Poly, Symbol, implies, tighten};

/// An innermost loop with fewer does not pay for being entered.
const FEWEST_ITERATIONS: i64 = 8;

/// `None` leaves the whole nest as it is.
pub(super) type Built = Option<Vec<Tree>>;

#[derive(Default)]
pub(super) struct Builder {
    indices: usize,
    /// Of all the trees so far, on one PE.
    pub(super) cycles: f64,
    /// See [`Nest::scalar_depth`](super::Nest::scalar_depth).
    pub(super) scalar_depth: Option<usize>,
    /// Those of the heaviest innermost loop so far, with its weight.
    pub(super) demands: (Demands, f64),
    pub(super) changes: BTreeSet<(VariableId, Change)>,
}

impl Builder {
    pub(super) fn index(&mut self) -> Symbol {
        self.indices += 1;
        Symbol::Index(self.indices)
    }

    pub(super) fn tile(&mut self) -> Tile {
        Tile { start: self.index(), end: self.index() }
    }

    /// Records what happens to a loop of the source, unless that is only at the fringe of a tile.
    pub(super) fn note(&mut self, piece: &Piece<'_>, counter: VariableId, change: Change) {
        self.changes.extend((piece.weight > 0.0).then_some((counter, change)));
    }

    /// Accounts for an innermost loop of a piece.
    pub(super) fn charge(&mut self, piece: &Piece<'_>, cycles: f64, is_vector: bool) {
        self.cycles += piece.weight * cycles;
        if !is_vector && piece.weight > 0.0 {
            self.scalar_depth = self.scalar_depth.max(Some(piece.leaf.counters.len()));
        }
    }

    /// Records how many iterations some loops of a piece need, for the new order to pay.
    pub(super) fn demand(
        &mut self,
        piece: &Piece<'_>,
        inner: VariableId,
        others: &[(VariableId, i64)],
        has_fringes: bool,
    ) {
        // A triangle has fringes around its tiles, which are slow.
        let least = if has_fringes { 3 * FEWEST_ITERATIONS } else { FEWEST_ITERATIONS };
        if piece.weight > self.demands.1 {
            let trips = [&[(inner, least)], others].concat();
            self.demands = (Demands { leaf: piece.number, trips }, piece.weight);
        }
    }

    pub(super) fn tiles<'a>(
        &mut self,
        mut group: Group<'a>,
        row: &Row,
        cut: Cut,
        inside: impl FnOnce(&mut Self, Group<'a>) -> Built,
    ) -> Built {
        let is_short = !matches!(cut, Cut::Blocks | Cut::Cyclic | Cut::Periods { .. });
        let opening = self.open_tiles(&mut group, row, cut, is_short)?;
        Some(opening(inside(self, group)?))
    }

    /// Takes `group` into a tile. The result puts the loop over the tiles around some trees.
    pub(super) fn open_tiles(
        &mut self,
        group: &mut Group<'_>,
        row: &Row,
        cut: Cut,
        is_short: bool,
    ) -> Option<impl FnOnce(Vec<Tree>) -> Vec<Tree> + use<>> {
        let (extent, tile) = (extent(group, row)?, self.tile());
        group.learn(extent.facts(&tile.start.into(), &(&Poly::from(tile.end) + -1)));
        group.enter_tile(row, tile, is_short);
        Some(move |body| {
            Tree::when(
                extent.conditions,
                vec![Tree::Tiles { tile, range: extent.range, cut, body }],
            )
        })
    }

    pub(super) fn one_loop<'a>(
        &mut self,
        mut group: Group<'a>,
        row: &Row,
        inside: impl FnOnce(&mut Self, Group<'a>) -> Built,
    ) -> Built {
        let (extent, index) = (extent(&group, row)?, self.index());
        let wants_windows = group.pieces.iter().any(|piece| piece.weight > 0.0);
        group.learn(extent.facts(&index.into(), &index.into()));
        group.enter_loop(row, index);
        let (nest, known) = (group.body, group.known.clone());
        let body = inside(self, group)?;
        let windows =
            if wants_windows { windows::of(nest, &body, index, &known) } else { Vec::new() };
        Some(Tree::when(
            extent.conditions,
            vec![Tree::Loop { index, range: extent.range, windows, body }],
        ))
    }

    /// Gives room to each local whose instances here are few.
    pub(super) fn with_rooms<'a>(
        &mut self,
        mut group: Group<'a>,
        inside: impl FnOnce(&mut Self, Group<'a>) -> Built,
    ) -> Built {
        let mut rooms = Vec::new();
        for (local, users) in group.homeless() {
            let (piece, counters) = (&group.pieces[users[0]], &group.body.locals[&local]);
            let open = counters.iter().filter(|counter| piece.open.contains(counter));
            let Some(levels) = open.map(|&id| piece.tile_of(id)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            if !levels.is_empty() {
                self.note(piece, counters[counters.len() - 1], Change::Expansion(local));
            }
            rooms.push((local, levels.iter().map(|&level| group.tiles[level]).collect()));
            group.rooms.insert(local, levels);
        }
        let expand = |body, (local, tiles)| vec![Tree::Expand { local, tiles, body }];
        Some(rooms.into_iter().fold(inside(self, group)?, expand))
    }
}

impl Group<'_> {
    pub(super) fn learn(&mut self, facts: impl IntoIterator<Item = Poly>) {
        facts.into_iter().for_each(|fact| tighten(&mut self.known, fact));
    }

    /// The one instance of a piece that has no open counter, whether or not it is in its domain.
    pub(super) fn instance(&self, piece: &Piece<'_>) -> Option<Run> {
        let slot = |(id, _): &(VariableId, _)| Some((*id, self.slot(piece, self.rooms.get(id)?)));
        let slots = piece.leaf.locals.iter().map(slot).collect::<Option<_>>()?;
        let panels = self
            .panels
            .iter()
            .filter(|(read, _)| piece.leaf.uses.iter().any(|used| used.access == Some(*read)));
        let panels = panels.map(|(read, levels)| (*read, self.slot(piece, levels))).collect();
        Some(Run { leaf: piece.number, counters: piece.fixed.clone(), slots, panels })
    }

    /// Where an instance is in the tiles at some levels.
    pub(super) fn slot(&self, piece: &Piece<'_>, levels: &[usize]) -> Vec<Poly> {
        let offset =
            |&level: &usize| &piece.current(&piece.rows[level].0) - &self.tiles[level].start.into();
        levels.iter().map(offset).collect()
    }

    pub(super) fn unknown(&self, naturals: &[Poly]) -> Vec<Poly> {
        let is_known = |natural: &&Poly| {
            // A range keeps only its tightest bounds, so the others follow in two steps.
            implies(&self.known, natural)
                || self.known.iter().any(|fact| {
                    fact.leads_like(natural) && implies(&self.known, &(*natural - fact))
                })
        };
        naturals.iter().filter(|natural| !is_known(natural)).cloned().collect()
    }
}
