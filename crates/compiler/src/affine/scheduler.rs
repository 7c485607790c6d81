//! Makes trees of groups, once a row has been chosen. Nothing here decides what is legal.

use super::Reasoned;
use super::bounds::{Extent, extent};
use super::group::{Group, Piece, Row};
use crate::collections::Set;
use crate::ir::{AccessId, VariableId};
use crate::math::{Poly, implies, tighten};
use crate::schedule::{Change, Distribution, Indices, MinimumTrips, Run, Tile, Tiling, Tree};
use crate::target::Target;

/// The new trees borrow nothing, since they name their leaves by number.
pub(super) type Built = Reasoned<Vec<Tree<'static>>>;

#[derive(Clone, Default)]
pub(crate) struct Scheduler {
    pub(super) indices: Indices,
    /// Of all the trees so far, on one PE.
    pub(crate) cycles: f64,
    /// The depth of the deepest leaf whose innermost loop cannot use vectors.
    pub(super) scalar_depth: Option<usize>,
    /// Those of the heaviest innermost loop so far, with its weight.
    pub(super) minimum_trips: (MinimumTrips, f64),
    pub(crate) changes: Set<(VariableId, Change)>,
    pub(super) ungathered: Set<AccessId>,
}

impl Scheduler {
    pub(super) fn new(indices: Indices) -> Self {
        Self { indices, ..Self::default() }
    }

    /// Records what happens to a loop of the source, unless that is only at the edge of a tile.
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
    pub(super) fn require_trips(
        &mut self,
        piece: &Piece<'_>,
        inner: VariableId,
        others: &[(VariableId, i64)],
        has_fringes: bool,
    ) {
        // A triangle has fringes around its tiles, which are slow.
        let least = if has_fringes { 3 * Target::FEWEST_TRIPS } else { Target::FEWEST_TRIPS };
        if piece.weight > self.minimum_trips.1 {
            let trips = [&[(inner, least)], others].concat();
            self.minimum_trips = (MinimumTrips { leaf: piece.number, trips }, piece.weight);
        }
    }

    pub(super) fn tiles<'a>(
        &mut self,
        mut group: Group<'a>,
        row: &Row,
        tiling: Tiling,
        inside: impl FnOnce(&mut Self, Group<'a>) -> Built,
    ) -> Built {
        let is_short = !matches!(tiling, Tiling::Divided { .. } | Tiling::Periods { .. });
        let opening = self.open_tiles(&mut group, row, tiling, is_short)?;
        Ok(opening(inside(self, group)?))
    }

    /// Takes `group` into a tile. The result puts the loop over the tiles around some trees.
    pub(super) fn open_tiles(
        &mut self,
        group: &mut Group<'_>,
        row: &Row,
        tiling: Tiling,
        is_short: bool,
    ) -> Reasoned<impl FnOnce(Vec<Tree<'static>>) -> Vec<Tree<'static>> + use<>> {
        let (Extent { conditions, range }, tile) = (extent(group, row)?, self.indices.tile());
        let [first, last] = tile.ends();
        group.learn(range.facts(&first, &last).chain(conditions.clone()));
        group.enter_tile(row, tile, is_short);
        let may_be_empty =
            matches!(tiling, Tiling::Divided { distribution: Distribution::Block, .. });
        Ok(move |body| {
            let body = Tree::when(Vec::from_iter(may_be_empty.then(|| &last - &first)), body);
            Tree::when(conditions, vec![Tree::Tiles { tile, range, tiling, body }])
        })
    }

    pub(super) fn one_loop<'a>(
        &mut self,
        mut group: Group<'a>,
        row: &Row,
        inside: impl FnOnce(&mut Self, Group<'a>) -> Built,
    ) -> Built {
        let (Extent { conditions, range }, index) = (extent(&group, row)?, self.indices.index());
        // Both ends of a fringe move with the unrolled tiles, whose symbols are the latest.
        let first = group.tiles.get(group.tiles.len() - group.tiny).map(|tile| tile.start);
        let moves = |bounds: &[Vec<Poly>]| {
            bounds
                .iter()
                .flatten()
                .flat_map(Poly::symbols)
                .any(|own| first.is_some_and(|first| own >= first))
        };
        let is_short = group.pieces.iter().all(|piece| piece.weight == 0.0)
            && moves(&range.starts)
            && moves(&range.ends);
        group.learn(range.facts(&index.into(), &index.into()).chain(conditions.clone()));
        group.enter_loop(row, index);
        let body = inside(self, group)?;
        Ok(Tree::when(conditions, vec![Tree::Loop { index, range, is_short, body }]))
    }

    /// Gives a buffer to each local whose instances here are few.
    pub(super) fn with_buffers<'a>(
        &mut self,
        mut group: Group<'a>,
        inside: impl FnOnce(&mut Self, Group<'a>) -> Built,
    ) -> Built {
        let mut buffers = Vec::new();
        for (local, users) in group.unbuffered() {
            let (piece, counters) = (&group.pieces[users[0]], &group.scop.locals[&local]);
            let open = counters.iter().filter(|counter| piece.open.contains(counter));
            let Some(levels) = open.map(|&id| piece.tile_of(id)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            if !levels.is_empty() {
                self.note(piece, counters[counters.len() - 1], Change::Expansion(local));
            }
            buffers.push((local, levels.iter().map(|&level| group.tiles[level]).collect()));
            group.buffers.insert(local, levels);
        }
        let expand = |body, (local, tiles)| vec![Tree::Expand { local, tiles, body }];
        Ok(buffers.into_iter().fold(inside(self, group)?, expand))
    }
}

impl Group<'_> {
    pub(super) fn learn(&mut self, facts: impl IntoIterator<Item = Poly>) {
        facts.into_iter().for_each(|fact| tighten(&mut self.known, fact));
    }

    /// Keeps to the iterations of the outermost loop that are in a tile.
    pub(crate) fn restrict(&mut self, tile: Tile) {
        let root = self.scop.root;
        let limits = self.scop.model.limits(root).into_iter();
        self.learn(limits.flat_map(|limit| tile.ends().map(|end| limit.substitute(root, &end))));
        self.enter_tile(&vec![Poly::counter(root); self.pieces.len()], tile, false);
    }

    /// The one instance of a piece that has no open counter, whether or not it is in its domain.
    pub(super) fn instance(&self, piece: &Piece<'_>) -> Reasoned<Run> {
        let slot = |(id, _): &(VariableId, _)| Some((*id, self.slot(piece, self.buffers.get(id)?)));
        let slots = piece
            .leaf
            .locals
            .iter()
            .map(slot)
            .collect::<Option<_>>()
            .ok_or("a local would need a buffer as large as its loops")?;
        let panels = self
            .panels
            .iter()
            .filter(|(read, _)| piece.leaf.uses.iter().any(|used| used.access == Some(*read)));
        let panels = panels.map(|(read, levels)| (*read, self.slot(piece, levels))).collect();
        Ok(Run { leaf: piece.number, counters: piece.fixed.clone(), slots, panels })
    }

    /// Where an instance is in the tiles at some levels, in terms of its leaf's counters.
    pub(super) fn slot(&self, piece: &Piece<'_>, levels: &[usize]) -> Vec<Poly> {
        let offset = |&level: &usize| &piece.rows[level].0 - &self.tiles[level].start.into();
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
