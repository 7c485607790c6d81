//! Finds a row that no dependence runs backwards along.
//!
//! The main piece's value is one of its counters. Each other piece takes one of its own, or an end
//! of the main piece's loop. Shifts, and multiples of the rows of outer tiles, make up for
//! dependences that reach a few iterations back.

use super::group::{Group, Link, Piece, Row};
use crate::ir::VariableId;
use crate::math::{Poly, Symbol};

const STEEPEST_SKEW: i64 = 4;
/// How many choices for a piece one search may try.
const BUDGET: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Loop,
    /// It may be skewed.
    Tile,
    /// No dependence may cross from one of its values to another.
    Division,
}

pub(crate) struct Found {
    pub(super) row: Row,
    pub(super) is_skewed: bool,
}

pub(crate) fn find(
    group: &Group<'_>,
    main: usize,
    counter: VariableId,
    purpose: Purpose,
) -> Option<Found> {
    let short: Vec<_> = (0..group.tiles.len())
        .filter(|&level| purpose == Purpose::Tile && group.pieces[main].rows[level].1.is_some())
        .collect();
    let mut search = Search { group, main, counter, purpose, skews: skews(&short), budget: BUDGET };
    let mut bases = vec![None; group.pieces.len()];
    bases[main] = Some(group.scop.rising(counter));
    search.complete(&mut bases)
}

/// The row of a piece that is alone in its group, skewed if need be by the tiles at `levels`.
pub(super) fn skewed(group: &Group<'_>, counter: VariableId, levels: &[usize]) -> Option<Found> {
    let (purpose, skews) = (Purpose::Tile, skews(levels));
    Search { group, main: 0, counter, purpose, skews, budget: 1 }
        .complete(&mut [Some(group.scop.rising(counter))])
}

/// Sets of levels with a factor, the gentlest first.
fn skews(levels: &[usize]) -> Vec<(Vec<usize>, i64)> {
    let mut sets: Vec<_> = levels.iter().map(|&level| vec![level]).collect();
    sets.extend((levels.len() > 1).then(|| levels.to_vec()));
    let scaled = |set: Vec<usize>| (1..=STEEPEST_SKEW).map(move |factor| (set.clone(), factor));
    [(Vec::new(), 0)].into_iter().chain(sets.into_iter().flat_map(scaled)).collect()
}

struct Search<'g, 'a> {
    group: &'g Group<'a>,
    main: usize,
    counter: VariableId,
    purpose: Purpose,
    skews: Vec<(Vec<usize>, i64)>,
    budget: usize,
}

impl Search<'_, '_> {
    fn complete(&mut self, bases: &mut [Option<Poly>]) -> Option<Found> {
        self.budget = self.budget.checked_sub(1)?;
        let (skew, shifts) = self.adjust(bases)?;
        // A neighbour of the chosen pieces shows soonest that a choice was wrong.
        let is_chosen = |piece: usize| bases[piece].is_some();
        let frontier =
            self.group.links.iter().filter(|link| is_chosen(link.from) != is_chosen(link.to));
        let neighbours =
            frontier.map(|link| if is_chosen(link.from) { link.to } else { link.from });
        let Some(next) = neighbours.chain(0..bases.len()).find(|&piece| !is_chosen(piece)) else {
            let (levels, factor) = &self.skews[skew];
            let value = |((base, shift), piece): ((&Poly, i64), &Piece<'_>)| {
                let slant = |sum: Poly, &level: &usize| &sum + &piece.rows[level].0.times(*factor);
                levels.iter().fold(base + shift, slant)
            };
            let row =
                bases.iter().flatten().zip(shifts).zip(&self.group.pieces).map(value).collect();
            return keeps_locals_together(self.group, &row)
                .then_some(Found { row, is_skewed: skew > 0 });
        };
        for candidate in self.candidates(&self.group.pieces[next]) {
            bases[next] = Some(candidate);
            if let Some(found) = self.complete(bases) {
                return Some(found);
            }
        }
        bases[next] = None;
        None
    }

    fn candidates(&self, piece: &Piece<'_>) -> Vec<Poly> {
        let (scop, counters) = (self.group.scop, &piece.leaf.counters);
        let depth =
            self.group.pieces[self.main].leaf.counters.iter().position(|&id| id == self.counter);
        let is_loose = |id: &&VariableId| piece.open.contains(id) && piece.tile_of(**id).is_none();
        let likely = depth.and_then(|depth| counters.get(depth)).into_iter();
        let likely = likely.chain(counters.iter().filter(is_loose)).map(|&id| scop.rising(id));

        let bounds = &scop.model.bounds[&self.counter];
        let is_in_reach = |symbol| match symbol {
            Symbol::Counter(id) => {
                counters.contains(&id) || scop.model.outer_counters(scop.root).contains(&id)
            }
            _ => true,
        };
        let is_solvable = |end: &&Poly| {
            let open = || piece.open.iter().filter(|&&id| end.has_counter(id));
            end.symbols().all(is_in_reach)
                && open().count() <= 1
                && open().all(|&id| end.solve(id).is_some())
        };
        let ends = [&bounds.start, &bounds.end].into_iter().filter(is_solvable);
        let ends = ends.map(|end| scop.oriented(self.counter, end));

        let mut candidates = Vec::new();
        for candidate in likely.chain(ends).chain(counters.iter().map(|&id| scop.rising(id))) {
            if !candidates.contains(&candidate) {
                candidates.push(candidate);
            }
        }
        candidates
    }

    /// The first skew that will do for the pieces chosen so far, and their shifts.
    fn adjust(&self, bases: &[Option<Poly>]) -> Option<(usize, Vec<i64>)> {
        let mut leasts = Vec::new();
        for &link @ Link { edge, from, to } in &self.group.links {
            let (Some(first), Some(second)) = (&bases[from], &bases[to]) else { continue };
            leasts.push((link, edge.least(first, second)?));
            if self.purpose == Purpose::Division {
                leasts.push((Link { edge, from: to, to: from }, edge.least(&-first, &-second)?));
            }
        }
        self.skews.iter().enumerate().find_map(|(number, (levels, factor))| {
            let slanted = |&(Link { edge, from, to }, least): &(Link<'_>, i64)| {
                let along = |&level: &usize| {
                    let [first, second] =
                        [from, to].map(|end| &self.group.pieces[end].rows[level].0);
                    // A tile's row is known not to fall.
                    edge.least(first, second).unwrap_or(0).max(0)
                };
                (from, to, least + factor * levels.iter().map(along).sum::<i64>())
            };
            Some((number, shifts(bases.len(), &Vec::from_iter(leasts.iter().map(slanted)))?))
        })
    }
}

/// The least shifts after which no `(from, to, least)` is negative, by Bellman and Ford's method.
fn shifts(count: usize, gaps: &[(usize, usize, i64)]) -> Option<Vec<i64>> {
    let mut shifts = vec![0; count];
    for _ in 0..=count {
        let before = shifts.clone();
        gaps.iter()
            .for_each(|&(from, to, least)| shifts[to] = shifts[to].max(shifts[from] - least));
        if shifts == before {
            return Some(shifts);
        }
    }
    None
}

/// A local that is not expanded lives for one iteration or one tile, so all its uses must fall in that.
fn keeps_locals_together(group: &Group<'_>, row: &Row) -> bool {
    group.unbuffered().iter().all(|(id, users)| {
        let is_within = |counter: &VariableId| !group.scop.locals[id].contains(counter);
        users.iter().all(|&user| {
            let mut inner = group.pieces[user].leaf.counters.iter().filter(|id| is_within(id));
            row[user] == row[users[0]] && !inner.any(|&counter| row[user].has_counter(counter))
        })
    })
}
