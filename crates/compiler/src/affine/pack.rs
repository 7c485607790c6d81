//! Copies a tile of an array that the innermost loop would cross, so that the loop runs along the copy.

use super::bounds::eliminate;
use super::group::{Group, Piece};
use super::microkernel::Microkernel;
use super::require;
use super::scheduler::{Built, Scheduler};
use crate::ir::{AccessId, VariableId};
use crate::math::Poly;
use crate::schedule::{Change, Tree};

const CANNOT_PACK: &str = "what it reads across rows cannot be copied a tile at a time";

impl Scheduler {
    /// Fails, with nothing recorded, unless the main piece can take that shape.
    pub(super) fn pack_and_jam(
        &mut self,
        group: &Group<'_>,
        main: usize,
        microkernel: &Microkernel,
    ) -> Built {
        let (piece, mut packed) = (&group.pieces[main], group.clone());
        let is_alone =
            group.pieces.iter().filter(|other| other.number == piece.number).count() == 1;
        let mut fills = Vec::new();
        for &read in &microkernel.packs {
            let (counters, levels) = dimensions(piece, read, microkernel.inner)
                .filter(|_| is_alone)
                .ok_or(CANNOT_PACK)?;
            packed.panels.push((read, levels.clone()));
            let mut source = Piece { open: counters.clone(), weight: 0.0, ..piece.clone() };
            for &still in piece.open.iter().filter(|id| !counters.contains(id)) {
                // Otherwise an element that no instance reads might be copied, and it might not exist.
                require(eliminate(&mut source.domain, still), CANNOT_PACK)?;
            }
            let fill = self
                .fill(Group { pieces: vec![source], links: Vec::new(), ..packed.clone() }, read)?;
            fills.push((read, levels.iter().map(|&level| group.tiles[level]).collect(), fill));
        }
        let trees = self.jam(&packed, main, microkernel)?;
        microkernel
            .packs
            .iter()
            .for_each(|&read| self.note(piece, microkernel.inner, Change::Packing(read)));
        Ok(fills
            .into_iter()
            .fold(trees, |body, (read, tiles, fill)| vec![Tree::Pack { read, tiles, fill, body }]))
    }

    /// The copy is written across its rows, which are in the nearest cache.
    fn fill(&mut self, group: Group<'_>, read: AccessId) -> Built {
        let piece = &group.pieces[0];
        let Some(&counter) = piece.open.last() else {
            let (_, levels) = group.panels.last().ok_or(CANNOT_PACK)?;
            let (counters, slot) = (piece.fixed.clone(), group.slot(piece, levels));
            return Ok(Tree::when(
                group.unknown(&piece.domain),
                vec![Tree::Copy { read, counters, slot }],
            ));
        };
        self.one_loop(group, &vec![Poly::counter(counter)], |this, group| this.fill(group, read))
    }
}

/// The open counters that a read depends on, with `inner` last, and the levels of their tiles.
fn dimensions(
    piece: &Piece<'_>,
    read: AccessId,
    inner: VariableId,
) -> Option<(Vec<VariableId>, Vec<usize>)> {
    let used = piece.leaf.uses.iter().find(|used| used.access == Some(read))?;
    let (mut counters, still): (Vec<_>, Vec<_>) =
        piece.open.iter().partition(|&&id| !used.is_invariant_in(id));
    counters.sort_by_key(|&id| id == inner);
    let level =
        |&id: &VariableId| piece.tile_of(id).filter(|&level| !piece.rows[level].0.has_any(&still));
    let levels = counters.iter().map(level).collect::<Option<_>>()?;
    Some((counters, levels))
}
