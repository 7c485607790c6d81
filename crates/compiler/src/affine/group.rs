//! The instances that are still to be ordered at some place in the tree.

use super::edges::Edge;
use super::scop::Scop;
use crate::collections::Map;
use crate::ir::{AccessId, VariableId};
use crate::math::{Poly, Symbol, implies, tighten};
use crate::schedule::{Leaf, Tile};
use crate::target::Target;

/// An affine value for each piece of a group, by which a loop or a tile orders its instances.
pub(super) type Row = Vec<Poly>;

#[derive(Clone)]
pub(crate) struct Group<'a> {
    pub(crate) scop: &'a Scop<'a, 'a>,
    pub(crate) pieces: Vec<Piece<'a>>,
    /// The dependences that the trees around the group have not yet put in order.
    pub(super) links: Vec<Link<'a>>,
    /// What those trees ensure.
    pub(super) known: Vec<Poly>,
    /// Outermost first.
    pub(super) tiles: Vec<Tile>,
    /// How many of the innermost of those are the register tiles of jammed loops.
    pub(super) tiny: usize,
    /// The loops of the source that have been made again.
    pub(super) remade: Vec<VariableId>,
    /// For each expanded local, the levels in `tiles` that its buffer spans.
    pub(super) buffers: Map<VariableId, Vec<usize>>,
    /// The same for the reads that have been packed.
    pub(super) panels: Vec<(AccessId, Vec<usize>)>,
}

/// Some of the instances of a leaf.
#[derive(Clone)]
pub(crate) struct Piece<'a> {
    pub(super) number: usize,
    pub(crate) leaf: &'a Leaf<'a>,
    /// The counters that no loop has fixed yet, outermost first.
    pub(crate) open: Vec<VariableId>,
    /// The values of the others.
    pub(super) fixed: Vec<(VariableId, Poly)>,
    /// None of these is negative. They name no fixed counter.
    pub(super) domain: Vec<Poly>,
    /// For each of the group's tiles: its row, and the counter that it keeps to a short range.
    pub(super) rows: Vec<(Poly, Option<VariableId>)>,
    /// Which side of each index-set split it is on. Pieces share a local only if their sides are equal.
    pub(super) side: usize,
    /// About how many instances it has in the whole nest.
    pub(crate) weight: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Link<'a> {
    pub(super) edge: &'a Edge,
    pub(super) from: usize,
    pub(super) to: usize,
}

impl<'a> Group<'a> {
    pub(super) fn whole(scop: &'a Scop<'a, 'a>, edges: &'a [Edge]) -> Self {
        let trips = |&counter: &VariableId| {
            scop.model.trips(counter).map_or(Target::TYPICAL_TRIPS, |trips| trips as f64)
        };
        let piece = |(number, leaf): (usize, &'a Leaf<'a>)| Piece {
            number,
            leaf,
            open: leaf.counters.clone(),
            fixed: Vec::new(),
            domain: scop.domain(leaf),
            rows: Vec::new(),
            side: 0,
            weight: if leaf.is_idle() { 0.0 } else { leaf.counters.iter().map(trips).product() },
        };
        let link = |edge: &'a Edge| Link { edge, from: edge.leaves[0], to: edge.leaves[1] };
        let outer = scop.model.outer_counters(scop.root);
        Self {
            scop,
            pieces: scop.leaves.iter().enumerate().map(piece).collect(),
            links: edges.iter().map(link).collect(),
            known: outer.iter().flat_map(|&counter| scop.model.limits(counter)).collect(),
            tiles: Vec::new(),
            tiny: 0,
            remade: Vec::new(),
            buffers: Map::new(),
            panels: Vec::new(),
        }
    }

    /// The piece whose speed matters most.
    pub(crate) fn main(&self) -> usize {
        let rank = |&index: &usize| {
            let piece = &self.pieces[index];
            (piece.open.len(), piece.weight as u64, piece.leaf.uses.len())
        };
        (0..self.pieces.len()).rev().max_by_key(rank).expect("no group is empty")
    }

    /// Whether it uses a variable that only the first PE has.
    pub(super) fn needs_first_pe(&self) -> bool {
        self.pieces.iter().any(|piece| !piece.leaf.ordered.is_empty())
    }

    pub(super) fn part(&self, members: &[usize]) -> Self {
        let place = |piece| members.iter().position(|&member| member == piece);
        let link =
            |link: &Link<'a>| Some(Link { from: place(link.from)?, to: place(link.to)?, ..*link });
        Self {
            scop: self.scop,
            pieces: members.iter().map(|&member| self.pieces[member].clone()).collect(),
            links: self.links.iter().filter_map(link).collect(),
            known: self.known.clone(),
            tiles: self.tiles.clone(),
            tiny: self.tiny,
            remade: self.remade.clone(),
            buffers: self.buffers.clone(),
            panels: self.panels.clone(),
        }
    }

    /// The locals that have not been expanded yet, each with the pieces that use it.
    pub(super) fn unbuffered(&self) -> Map<VariableId, Vec<usize>> {
        let mut users = Map::<_, Vec<_>>::new();
        for (index, piece) in self.pieces.iter().enumerate() {
            for (id, _) in piece.leaf.locals.iter().filter(|(id, _)| !self.buffers.contains_key(id))
            {
                users.entry(*id).or_default().push(index);
            }
        }
        users
    }

    /// The smallest sets of pieces that can each run to their end, in an order in which they can.
    pub(super) fn components(&self) -> Vec<Vec<usize>> {
        let count = self.pieces.len();
        let mut reaches: Vec<u128> = (0..count).map(|piece| 1 << piece).collect();
        self.links.iter().for_each(|link| reaches[link.from] |= 1 << link.to);
        for users in self.unbuffered().values() {
            for &user in users {
                let beside = users
                    .iter()
                    .filter(|&&other| self.pieces[other].side == self.pieces[user].side);
                reaches[user] |= beside.fold(0, |all, other| all | 1 << other);
            }
        }
        for middle in 0..count {
            let onward = reaches[middle];
            reaches
                .iter_mut()
                .filter(|own| **own >> middle & 1 == 1)
                .for_each(|own| *own |= onward);
        }
        let (mut left, mut components) = (Vec::from_iter(0..count), Vec::new());
        let precedes = |one: usize, other: usize| reaches[one] >> other & 1 == 1;
        while let Some(&next) = left
            .iter()
            .find(|&&own| left.iter().all(|&other| !precedes(other, own) || precedes(own, other)))
        {
            components.push(left.extract_if(.., |&mut other| precedes(other, next)).collect());
        }
        components
    }

    /// Replaces a piece by its parts, in each of which some further constraints hold.
    pub(super) fn split(&mut self, whole: usize, parts: Vec<(Vec<Poly>, f64)>) -> Vec<usize> {
        let original = self.pieces[whole].clone();
        let mut places = Vec::new();
        for (naturals, share) in parts {
            let mut part = Piece { weight: original.weight * share, ..original.clone() };
            naturals.into_iter().for_each(|natural| tighten(&mut part.domain, natural));
            if places.is_empty() {
                places.push(whole);
                self.pieces[whole] = part;
            } else {
                places.push(self.pieces.len());
                self.pieces.push(part);
            }
        }
        let ends = |end: usize| if end == whole { places.clone() } else { vec![end] };
        for link in std::mem::take(&mut self.links) {
            for (from, to) in ends(link.from)
                .into_iter()
                .flat_map(|from| ends(link.to).into_iter().map(move |to| (from, to)))
            {
                let part = Link { from, to, ..link };
                if ![link.from, link.to].contains(&whole) || self.may_hold(part) {
                    self.links.push(part);
                }
            }
        }
        places
    }

    pub(super) fn may_hold(&self, Link { edge, from, to }: Link<'_>) -> bool {
        let (first, second) = (&self.pieces[from], &self.pieces[to]);
        let zero = |(id, value): &(VariableId, Poly)| &Poly::counter(*id) - value;
        let seconds = second.fixed.iter().map(|fixed| edge.of_second(&zero(fixed)));
        let zeros: Vec<_> = first.fixed.iter().map(zero).chain(seconds).collect();
        let mut naturals = [&self.known[..], &first.domain].concat();
        naturals.extend(second.domain.iter().map(|natural| edge.of_second(natural)));
        edge.may_hold(&zeros, naturals)
    }

    pub(super) fn self_links(&self, piece: usize) -> impl Iterator<Item = &'a Edge> {
        self.links
            .iter()
            .filter(move |link| [link.from, link.to] == [piece; 2])
            .map(|link| link.edge)
    }

    /// Whether iterations of `counter` would depend on each other if it were a piece's innermost.
    pub(super) fn carries(&self, piece: usize, counter: VariableId) -> bool {
        let others = || self.pieces[piece].open.iter().filter(|&&other| other != counter);
        self.self_links(piece).any(|edge| {
            others().all(|&other| edge.may_keep(&Poly::counter(other)))
                && !edge.keeps(&Poly::counter(counter))
        })
    }

    /// Keeps to the instances whose row is in `tile`. `is_short` says that its size has a limit.
    pub(super) fn enter_tile(&mut self, row: &Row, tile: Tile, is_short: bool) {
        let [start, last] = tile.ends();
        tighten(&mut self.known, &last - &start);
        for (piece, row) in self.pieces.iter_mut().zip(row) {
            let value = piece.current(row);
            let within = [&value - &start, &last - &value];
            piece.domain.retain(|old| !within.iter().any(|new| implies(&self.known, &(old - new))));
            within.into_iter().for_each(|natural| tighten(&mut piece.domain, natural));
            let pivot = piece.pivot(&value).filter(|_| is_short);
            piece.rows.push((row.clone(), pivot));
        }
        self.tiles.push(tile);
    }

    /// Keeps to the instances whose row is `index`.
    pub(super) fn enter_loop(&mut self, row: &Row, index: Symbol) {
        self.pieces.iter_mut().zip(row).for_each(|(piece, row)| piece.fix(row, &index.into()));
        self.links.retain(|link| link.edge.least(&row[link.from], &row[link.to]) <= Some(0));
    }
}

impl Piece<'_> {
    /// A polynomial of the source, with the values of the fixed counters put in.
    pub(super) fn current(&self, poly: &Poly) -> Poly {
        self.fixed.iter().fold(poly.clone(), |poly, (id, value)| poly.substitute(*id, value))
    }

    /// `row` has at most one open counter, with a coefficient of 1 or -1.
    pub(super) fn fix(&mut self, row: &Poly, value: &Poly) {
        let zero = &self.current(row) - value;
        let Some(place) = self.open.iter().position(|&id| zero.has_counter(id)) else {
            return [-&zero, zero].into_iter().for_each(|side| tighten(&mut self.domain, side));
        };
        let counter = self.open.remove(place);
        let value = zero.solve(counter).expect("the coefficient is a unit");
        for natural in std::mem::take(&mut self.domain) {
            tighten(&mut self.domain, natural.substitute(counter, &value));
        }
        self.fixed.push((counter, value));
    }

    /// The level of the first tile that keeps a counter to a short range.
    pub(super) fn tile_of(&self, counter: VariableId) -> Option<usize> {
        self.rows.iter().position(|(_, pivot)| *pivot == Some(counter))
    }

    /// The one counter in `value` that nothing has tied down yet.
    pub(super) fn pivot(&self, value: &Poly) -> Option<VariableId> {
        let mut loose =
            self.open.iter().filter(|&&id| value.has_counter(id) && self.tile_of(id).is_none());
        let (&first, None) = (loose.next()?, loose.next()) else { return None };
        value.solve(first).map(|_| first)
    }
}
