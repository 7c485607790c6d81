//! Lets loops with about the same range share their blocks.

use std::collections::BTreeMap;

use crate::ir::ArrayId;
use crate::model::{Interval, Model};
use crate::plan::{Cut, Line, Space, SpaceId};
use crate::poly::{Poly, Symbol};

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
            let (Space { range, line, chunk }, own) = (&self.all[*id], &wanted.range);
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

    /// Forgets the ranges of the loops that, in the end, do not follow a space.
    pub(super) fn fit<'c>(
        mut self,
        cuts: impl Iterator<Item = &'c Cut<'c>>,
        model: &Model,
    ) -> Vec<Space> {
        let mut fitted = BTreeMap::<SpaceId, Interval>::new();
        for (id, part) in cuts.flat_map(|cut| cut.parts.iter().map(|part| (cut.space, part))) {
            let Space { range, chunk, .. } = &self.all[id];
            if let Some(own) = part.range(model).filter(|own| chunk.is_none() && own.is_near(range))
            {
                let joined = fitted.get(&id).and_then(|known| known.join(&own));
                fitted.insert(id, joined.unwrap_or(own));
            }
        }
        fitted.into_iter().for_each(|(id, range)| self.all[id].range = range);
        self.all
    }

    pub(super) fn line(&self, id: SpaceId) -> Line {
        self.all[id].line
    }
}

fn is_length(end: &Poly) -> bool {
    end.symbols().any(|symbol| matches!(symbol, Symbol::Extent(..)))
}
