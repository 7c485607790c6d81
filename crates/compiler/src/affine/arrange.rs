//! Orders the instances that one PE runs: distribution, tiles for the cache, and interchange.
//!
//! This is Allen and Kennedy's method. Each component gets one loop or one level of tiles, and
//! what is inside is arranged again. The source's own next loop is always legal, so it ends.

use super::group::{Group, Piece, Row};
use super::microkernel::{self, Microkernel};
use super::rows::{self, Found, Purpose};
use super::scheduler::{Built, Scheduler};
use super::{Reasoned, split};
use crate::ir::VariableId;
use crate::math::Poly;
use crate::schedule::{Change, Tiling, Tree};

impl Scheduler {
    pub(crate) fn arrange(&mut self, group: Group<'_>) -> Built {
        self.with_buffers(group, |this, group| {
            let components = group.components();
            this.note_distribution(&group, &components);
            let trees = components.iter().map(|members| this.component(group.part(members), true));
            Ok(trees.collect::<Reasoned<Vec<_>>>()?.into_iter().flatten().collect())
        })
    }

    /// Only loops, for the instances around a jammed loop.
    pub(super) fn arrange_plainly(&mut self, group: Group<'_>) -> Built {
        let trees = group
            .components()
            .into_iter()
            .map(|members| self.component(group.part(&members), false));
        Ok(trees.collect::<Reasoned<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub(super) fn note_distribution(&mut self, group: &Group<'_>, components: &[Vec<usize>]) {
        let busy = |members: &Vec<usize>| {
            Vec::from_iter(
                members
                    .iter()
                    .map(|&member| &group.pieces[member])
                    .filter(|piece| piece.weight > 0.0),
            )
        };
        let components: Vec<_> = components.iter().map(busy).collect();
        for (place, earlier) in components.iter().enumerate() {
            for (one, other) in earlier.iter().flat_map(|one| {
                components[place + 1..].iter().flatten().map(move |other| (one, other))
            }) {
                let shared = one
                    .open
                    .iter()
                    .find(|id| one.number != other.number && other.open.contains(id));
                shared.inspect(|&&counter| self.note(one, counter, Change::Distribution));
            }
        }
    }

    fn component(&mut self, group: Group<'_>, is_free: bool) -> Built {
        let main = group.main();
        let piece = &group.pieces[main];
        if piece.open.is_empty() && group.pieces.len() == 1 {
            return Ok(Tree::when(
                group.unknown(&piece.domain),
                vec![Tree::Run(group.instance(piece)?)],
            ));
        }
        if is_free && let Some((counter, parts)) = split::at_pinned_point(&group, &piece.open) {
            self.note(piece, counter, Change::Splitting);
            return self.arrange(parts);
        }
        if is_free && let Some(trees) = self.contraction(&group, main) {
            return Ok(trees);
        }
        let microkernels = microkernel::microkernels(&group, main, is_free);
        if is_free
            && let Some((counter, Found { row, is_skewed })) =
                cache_tile(&group, main, &microkernels)
        {
            let size = tile_size(piece, counter, &microkernels[0]);
            self.note(piece, counter, Change::Tiling(size));
            self.changes.extend(is_skewed.then_some((counter, Change::Skewing)));
            return self.tiles(group, &row, Tiling::AtMost(size), Self::arrange);
        }
        // Which array has which name depends on the outermost counter.
        let awaits_swaps = !group.scop.swaps.is_empty() && !group.remade.contains(&group.scop.root);
        for microkernel in microkernels.iter().filter(|_| !awaits_swaps) {
            let is_outer = |&id: &VariableId| {
                id != microkernel.inner && microkernel.jams.iter().all(|jam| jam.0 != id)
            };
            let mut next: Vec<_> = piece.open.iter().copied().filter(is_outer).collect();
            if next.is_empty() && !microkernel.jams.is_empty() {
                match self.pack_and_jam(&group, main, microkernel) {
                    Err(_) => continue,
                    trees => return trees,
                }
            }
            next.extend(next.is_empty().then_some(microkernel.inner));
            if let Some(found) =
                next.iter().find_map(|&id| rows::find(&group, main, id, Purpose::Loop))
            {
                return self.next_loop(group, &found.row, is_free);
            }
        }
        let is_next = |id: &&VariableId| !group.remade.contains(id);
        let is_around_all =
            |id: &&VariableId| group.pieces.iter().all(|own| own.leaf.counters.contains(id));
        let counter = piece.leaf.counters.iter().find(is_next).filter(is_around_all);
        let counter = *counter.ok_or("its dependences allow no other order")?;
        let row = vec![group.scop.rising(counter); group.pieces.len()];
        self.next_loop(group, &row, is_free)
    }

    pub(super) fn next_loop(&mut self, mut group: Group<'_>, row: &Row, is_free: bool) -> Built {
        for (index, (piece, value)) in group.pieces.iter().zip(row).enumerate() {
            let Some(&counter) = piece.open.iter().find(|&&id| value.has_counter(id)) else {
                continue;
            };
            if piece.open.len() == 1 {
                let estimate = microkernel::plain_cycles(&group, index, counter);
                self.charge(piece, estimate.cycles(), estimate.is_vector);
                self.require_trips(piece, counter, &[], piece.leaf.is_triangular);
            } else if counter != piece.open[0] {
                self.note(piece, counter, Change::Interchange(piece.open[0]));
            }
        }
        let scop = group.scop;
        let is_remade = |&&id: &&VariableId| row.iter().all(|value| *value == scop.rising(id));
        let remade = group.pieces[0].leaf.counters.iter().find(is_remade).copied();
        group.remade.extend(remade);
        self.one_loop(group, row, |this, mut group| {
            group.links.retain(|link| remade.is_none() || link.edge.carrier != remade);
            let bounds = &scop.model.bounds[&scop.root];
            let first = if bounds.is_reversed { &bounds.end + -1 } else { bounds.start.clone() };
            let count = group.pieces[0]
                .current(&scop.oriented(scop.root, &(&Poly::counter(scop.root) - &first)));
            let trees = if is_free { this.arrange(group) } else { this.arrange_plainly(group) }?;
            let swaps = !scop.swaps.is_empty() && remade == Some(scop.root);
            Ok(if swaps { vec![Tree::Swapped { count, body: trees }] } else { trees })
        })
    }
}

/// The next counter that is worth tiling and can be.
fn cache_tile(
    group: &Group<'_>,
    main: usize,
    microkernels: &[Microkernel],
) -> Option<(VariableId, Found)> {
    let (piece, microkernel) = (&group.pieces[main], microkernels.first()?);
    let (leaf, open) = (piece.leaf, &piece.open);
    let is_reused = |&id: &VariableId| leaf.uses.iter().any(|used| used.is_invariant_in(id));
    let wants_all = match open.len() {
        0 | 1 => return None,
        2 => microkernel::transposes(leaf, microkernel, open),
        3 => open.iter().any(is_reused) || microkernel::transposes(leaf, microkernel, open),
        // Tiles of more dimensions would be too small, unless they save whole sweeps.
        _ if open.iter().any(|&id| leaf.revisits_in(id) && piece.tile_of(id).is_some()) => true,
        _ => return None,
    };
    let unbuffered = group.unbuffered();
    let is_wanted = |id: &&VariableId| {
        piece.tile_of(**id).is_none()
            && (wants_all || unbuffered.keys().any(|local| group.scop.locals[local].contains(id)))
    };
    open.iter().filter(is_wanted).find_map(|&id| {
        let found = rows::find(group, main, id, Purpose::Tile)?;
        (piece.pivot(&piece.current(&found.row[main])) == Some(id)).then_some((id, found))
    })
}

/// For a cache of 1 MiB and elements of 8 bytes. The runtime scales it.
pub(super) fn tile_size(piece: &Piece<'_>, counter: VariableId, microkernel: &Microkernel) -> i64 {
    let (leaf, depth) = (piece.leaf, piece.open.len());
    let sweeps = piece.open.iter().any(|&id| leaf.revisits_in(id));
    match (counter == microkernel.inner, sweeps) {
        (true, true) => 512,
        (true, false) if depth == 2 && microkernel::transposes(leaf, microkernel, &piece.open) => {
            64
        }
        (true, false) if depth > 2 => 256,
        (true, false) => 1024,
        (false, true) if leaf.revisits_in(counter) || depth > 3 => 16,
        (false, true) => 32,
        // The copies of a tile should stay in the nearest cache.
        (false, false)
            if leaf
                .uses
                .iter()
                .any(|used| microkernel.is_packed(used) && !used.is_invariant_in(counter)) =>
        {
            16
        }
        (false, false) => 64,
    }
}
