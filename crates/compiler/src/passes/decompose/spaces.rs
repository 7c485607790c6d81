//! Lets loops with about the same range share their blocks.

use crate::analysis::{Interval, Model};
use crate::collections::Map;
use crate::ir::ArrayId;
use crate::math::{Poly, Symbol};
use crate::schedule::{GridAxis, Load, Phase, Space, SpaceId};

#[derive(Default)]
pub(super) struct Spaces {
    pub(super) all: Vec<Space>,
    /// The axes that the loops of each have walked along.
    axes: Vec<Vec<(ArrayId, usize)>>,
}

impl Spaces {
    /// `wanted` is for a loop that walks along `axes`.
    pub(super) fn find(&mut self, wanted: Space, axes: Vec<(ArrayId, usize)>) -> SpaceId {
        let suits = |id: &SpaceId| {
            let (Space { range, line, chunk, .. }, own) = (&self.all[*id], &wanted.range);
            // A loop to the end of an array most likely has the range of the others over that array.
            let is_alike = || {
                Interval::are_near(&range.start, &own.start)
                    && (is_length(&range.end) || is_length(&own.end))
                    && axes.iter().any(|axis| self.axes[*id].contains(axis))
            };
            *line == wanted.line
                && match wanted.chunk {
                    Some(_) => *chunk == wanted.chunk && range == own,
                    None => range.is_near(own) || is_alike(),
                }
        };
        let is_linked = |id: &SpaceId| axes.iter().any(|axis| self.axes[*id].contains(axis));
        let Some(id) = (0..self.all.len()).filter(suits).min_by_key(|id| !is_linked(id)) else {
            self.all.push(wanted);
            self.axes.push(axes);
            return self.all.len() - 1;
        };
        let space = &mut self.all[id];
        if space.chunk.is_none()
            && let Some(joined) = space.range.join(&wanted.range)
        {
            space.range = joined;
        }
        self.axes[id].extend(axes);
        id
    }

    /// Forgets the ranges of the loops that, in the end, do not follow a space, and shapes its blocks
    /// to the load of the deepest that do.
    pub(super) fn fit(mut self, phases: &[&Phase<'_>], model: &Model) -> Vec<Space> {
        let partitions = phases.iter().flat_map(|phase| &phase.partitions);
        let mut fitted = Map::<SpaceId, Interval>::new();
        for (id, part) in partitions
            .flat_map(|partition| partition.parts.iter().map(|part| (partition.space, part)))
        {
            let Space { range, chunk, .. } = &self.all[id];
            if let Some(own) = part.range(model).filter(|own| chunk.is_none() && own.is_near(range))
            {
                let joined = fitted.get(&id).and_then(|known| known.join(&own));
                fitted.insert(id, joined.unwrap_or(own));
            }
        }
        fitted.into_iter().for_each(|(id, range)| self.all[id].range = range);
        for (id, space) in self.all.iter_mut().enumerate().filter(|(_, own)| own.chunk.is_none()) {
            let followers = || phases.iter().filter(|phase| phase.space() == Some(id));
            let deepest = followers().map(|phase| phase.depth()).max();
            let loads =
                followers().filter(|phase| Some(phase.depth()) == deepest).map(|phase| phase.load);
            space.load = loads
                .reduce(|all, own| if all == own { all } else { Load::Even })
                .unwrap_or_default();
        }
        self.all
    }

    pub(super) fn line(&self, id: SpaceId) -> GridAxis {
        self.all[id].line
    }
}

fn is_length(end: &Poly) -> bool {
    end.symbols().any(|symbol| matches!(symbol, Symbol::Extent(..)))
}
