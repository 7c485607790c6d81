//! Turns a box of coordinates into the subscripts of its elements.

use std::ops::Range;

use super::section::{Bounds, EVERYTHING, Section, overlap};

/// Coordinate `c` names the `stride` subscripts from `base + c * stride` on, among those that the
/// earlier axes of its dimension have left.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) struct Axis {
    pub(super) dimension: usize,
    pub(super) stride: i128,
    pub(super) base: i128,
}

impl Axis {
    /// Those whose coordinates are the subscripts themselves.
    #[inline]
    pub(super) fn plain(depth: usize) -> Vec<Self> {
        (0..depth).map(|dimension| Self { dimension, stride: 1, base: 0 }).collect()
    }
}

/// For each dimension, some subscripts in rising order. It has every combination of them.
#[derive(Clone)]
pub(super) struct Spans(pub(super) Vec<Vec<Range<usize>>>);

impl Spans {
    /// The elements that are in each of some PEs' sections. `None` if there are none.
    #[inline]
    pub(super) fn of(
        sections: &[(&Section, usize)],
        axes: &[Axis],
        extents: &[usize],
    ) -> Option<Self> {
        let mut bounds = vec![EVERYTHING; axes.len()];
        sections.iter().all(|(own, pe)| own.narrow(*pe, &mut bounds)).then_some(())?;
        Self::within(&bounds, axes, extents)
    }

    #[inline]
    pub(super) fn within(mut bounds: &Bounds, axes: &[Axis], extents: &[usize]) -> Option<Self> {
        let mut spans = Vec::new();
        for (axes, &extent) in
            axes.chunk_by(|one, next| one.dimension == next.dimension).zip(extents)
        {
            let mut own = Vec::new();
            subscripts(axes, bounds, 0, 0..extent as i128, &mut own);
            spans.push(own);
            bounds = &bounds[axes.len()..];
        }
        Self(spans).unless_empty()
    }

    #[inline]
    pub(super) fn intersection(&self, other: &Self) -> Option<Self> {
        let along = |(ours, theirs): (&Vec<Range<usize>>, &Vec<Range<usize>>)| {
            let common = |own: &Range<usize>| {
                let Range { start, end } = *own;
                let later = &theirs[theirs.partition_point(|other| other.end <= start)..];
                let met = later.iter().take_while(move |other| other.start < end);
                met.map(move |other| other.start.max(start)..other.end.min(end))
            };
            ours.iter().flat_map(common).collect()
        };
        Self(self.0.iter().zip(&other.0).map(along).collect()).unless_empty()
    }

    #[inline]
    fn unless_empty(self) -> Option<Self> {
        (!self.0.iter().any(Vec::is_empty)).then_some(self)
    }

    #[inline]
    pub(super) fn count(&self) -> usize {
        self.0.iter().map(|own| own.iter().map(Range::len).sum::<usize>()).product()
    }

    /// `None` if it has gaps.
    #[inline]
    pub(super) fn as_box(&self) -> Option<Vec<Range<usize>>> {
        self.0.iter().map(|own| own.first().filter(|_| own.len() == 1).cloned()).collect()
    }

    /// Visits its elements in row-major order. Each run is given by its first subscripts and its
    /// length. It may take in the `solid` last dimensions, where it has whole rows of them.
    #[inline]
    pub(super) fn each_run(
        &self,
        extents: &[usize],
        solid: usize,
        visit: &mut dyn FnMut(&[usize], usize),
    ) {
        let is_whole =
            |level: &usize| matches!(&self.0[*level][..], [own] if own.len() == extents[*level]);
        let depth = extents.len();
        let kept =
            depth - (0..depth).rev().take(solid.saturating_sub(1)).take_while(is_whole).count();
        let (mut at, row) = (vec![0; depth], extents[kept..].iter().product::<usize>());
        runs(&self.0[..kept], &mut at, 0, &mut |at, length| visit(at, length * row));
    }
}

fn runs(
    spans: &[Vec<Range<usize>>],
    at: &mut [usize],
    level: usize,
    visit: &mut dyn FnMut(&[usize], usize),
) {
    for span in &spans[level] {
        if level + 1 == spans.len() {
            at[level] = span.start;
            visit(at, span.len());
            continue;
        }
        for subscript in span.clone() {
            at[level] = subscript;
            runs(spans, at, level + 1, visit);
        }
    }
}

/// Lists the subscripts in `window` whose coordinates, counted from `origin`, are in `bounds`.
#[inline]
fn subscripts(
    axes: &[Axis],
    bounds: &Bounds,
    origin: i128,
    window: Range<i128>,
    found: &mut Vec<Range<usize>>,
) {
    if covers(axes, bounds, window.start - origin..window.end - origin) {
        return push(window, found);
    }
    let [Axis { stride, base, .. }, rest @ ..] = axes else { return };
    // No access that has this stride can have run.
    if *stride <= 0 {
        return;
    }
    let start = |coordinate: i128| origin + base + coordinate * stride;
    let coordinate = |subscript: i128| (subscript - origin - base).div_euclid(*stride);
    let own = overlap(&bounds[0], &(coordinate(window.start)..coordinate(window.end - 1) + 1));
    if covers(rest, &bounds[1..], 0..*stride) {
        return push(overlap(&window, &(start(own.start)..start(own.end))), found);
    }
    for row in own.map(|coordinate| start(coordinate)..start(coordinate + 1)) {
        subscripts(rest, &bounds[1..], row.start, overlap(&window, &row), found);
    }
}

/// Whether `bounds` take in the whole of `window`.
fn covers(axes: &[Axis], bounds: &Bounds, window: Range<i128>) -> bool {
    let [Axis { stride, base, .. }, rest @ ..] = axes else { return true };
    let (own, start) = (&bounds[0], |coordinate: i128| base + coordinate * stride);
    (*own == EVERYTHING
        || *stride > 0 && start(own.start) <= window.start && window.end <= start(own.end))
        && covers(rest, &bounds[1..], 0..*stride)
}

fn push(span: Range<i128>, found: &mut Vec<Range<usize>>) {
    if span.is_empty() {
        return;
    }
    let span = span.start as usize..span.end as usize;
    match found.last_mut() {
        Some(last) if last.end == span.start => last.end = span.end,
        _ => found.push(span),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subscripts_agree_with_their_coordinates() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut axis = |most| Axis {
                dimension: 0,
                stride: random.i128(1..=most),
                base: random.i128(-3..4),
            };
            let axes = [axis(20), axis(5), Axis { dimension: 0, stride: 1, base: 0 }];
            let bounds = [(); 3].map(|()| match random.u8(..3) {
                0 => EVERYTHING,
                _ => random.i128(-2..3)..random.i128(1..7),
            });
            let is_inside = |subscript: &usize| {
                let mut rest = *subscript as i128;
                axes.iter().zip(&bounds).all(|(Axis { stride, base, .. }, range)| {
                    let coordinate = (rest - base).div_euclid(*stride);
                    rest = (rest - base).rem_euclid(*stride);
                    range.contains(&coordinate)
                })
            };
            let mut found = Vec::new();
            subscripts(&axes, &bounds, 0, 0..60, &mut found);
            assert!(found.windows(2).all(|pair| pair[0].end < pair[1].start));
            assert_eq!(
                Vec::from_iter(found.into_iter().flatten()),
                Vec::from_iter((0..60).filter(is_inside))
            );
        }
    }
}
