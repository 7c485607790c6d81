//! One PE's copy of an array, and where in it a box of coordinates lies.

use std::ops::Range;

use super::message::{Message, Run};
use super::payload::Payload;
use super::section::{Bounds, EVERYTHING, Section, overlap};
use crate::region::Int;
use crate::region::array::{Layout, View};
use crate::region::probe::Type;

/// Coordinate `c` names the `stride` subscripts from `base + c * stride` on, among those that the
/// earlier axes of its dimension have left.
#[derive(Clone, Copy)]
struct Axis {
    dimension: usize,
    stride: i128,
    base: i128,
}

/// The address of the element at some subscripts, which must be in bounds.
type Locate<'a> = Box<dyn Fn(&[usize]) -> *mut u8 + 'a>;

pub struct Replica<'a> {
    pub(super) name: &'static str,
    locate: Locate<'a>,
    extents: Vec<usize>,
    /// The elements of so many of the last dimensions lie side by side.
    solid: usize,
    /// The bytes from one element of a row to the next.
    step: usize,
    axes: Vec<Axis>,
    payload: &'a Payload,
    /// Every PE has the elements outside it.
    hull: Section,
    /// What each PE owns. With no limits, all have everything.
    pub(super) layout: Section,
}

/// What each PE wants of an array.
pub struct Part<'a> {
    pub(super) replica: &'a Replica<'a>,
    pub(super) section: Section,
}

impl<'a> Replica<'a> {
    /// Each axis is a dimension, a stride and a base.
    pub fn new<L: Layout<DEPTH> + 'a, const DEPTH: usize, const WRITE: bool>(
        name: &'static str,
        view: View<'a, L, DEPTH, WRITE>,
        payload: &'a Payload,
        axes: &[(usize, Int, Int)],
        hull: Section,
    ) -> Self {
        let extents = view.0.extents;
        let locate = move |subscripts: &[usize]| {
            assert!(subscripts.iter().zip(extents).all(|(&own, extent)| own < extent));
            let subscripts = std::array::from_fn(|level| Int(subscripts[level] as i64));
            // SAFETY: the subscripts are in bounds, and the type is that of the elements.
            unsafe { view.pointer(Type::<L::Element>::UNKNOWN, subscripts) }.cast::<u8>()
        };
        let step = |level: usize| {
            let next = std::array::from_fn::<_, DEPTH, _>(|own| usize::from(own == level));
            locate(&next).addr().wrapping_sub(locate(&[0; DEPTH]).addr())
        };
        let follows = |&level: &usize| {
            extents[level] < 2
                || step(level) == extents[level + 1..].iter().product::<usize>() * payload.stride
        };
        // Rows that are listed may be neighbours by chance, and are different allocations.
        let solid = match view.0.rows.is_empty() && !extents.contains(&0) && payload.stride > 0 {
            true => (0..DEPTH).rev().take_while(follows).count(),
            false => 1,
        };
        let axis = |&(dimension, stride, base): &(usize, Int, Int)| Axis {
            dimension,
            stride: stride.0.into(),
            base: base.0.into(),
        };
        Self {
            name,
            step: if solid == 0 { step(DEPTH - 1) } else { payload.stride },
            locate: Box::new(locate),
            extents: extents.into(),
            solid,
            axes: axes.iter().map(axis).collect(),
            payload,
            hull,
            layout: Section::ALL,
        }
    }

    pub fn part(&self, section: Section) -> Part<'_> {
        Part { replica: self, section }
    }

    /// Adds what `from` owns and `to` has in `section`.
    pub(super) fn add_owned<'s>(
        &'s self,
        [from, to]: [usize; 2],
        section: &Section,
        message: &mut Message<'s>,
    ) {
        if !self.layout.is_all() {
            self.add(&[(&self.layout, from), (section, to), (&self.hull, to)], message);
        }
    }

    /// Adds the elements that are in each of some PEs' sections.
    pub(super) fn add<'s>(&'s self, sections: &[(&Section, usize)], message: &mut Message<'s>) {
        let mut bounds = vec![EVERYTHING; self.axes.len()];
        if self.payload.size() == 0
            || !sections.iter().all(|(own, pe)| own.narrow(*pe, &mut bounds))
        {
            return;
        }
        self.add_box(&bounds, message);
    }

    /// The elements of the least box that holds the `section` of each of `pes` PEs.
    pub(super) fn used_by_any(&self, section: &Section, pes: usize) -> Message<'_> {
        let boxes = (0..pes).filter_map(|pe| {
            let mut bounds = vec![EVERYTHING; self.axes.len()];
            section.narrow(pe, &mut bounds).then_some(bounds)
        });
        let hull = boxes.reduce(|mut hull, own| {
            for (all, own) in hull.iter_mut().zip(own) {
                *all = all.start.min(own.start)..all.end.max(own.end);
            }
            hull
        });
        let mut message = Message::default();
        if let Some(hull) = hull.filter(|_| self.payload.stride > 0) {
            self.add_box(&hull, &mut message);
        }
        message
    }

    fn add_box<'s>(&'s self, mut bounds: &Bounds, message: &mut Message<'s>) {
        let mut spans = Vec::new();
        for (axes, &extent) in
            self.axes.chunk_by(|one, next| one.dimension == next.dimension).zip(&self.extents)
        {
            let mut own = Vec::new();
            subscripts(axes, bounds, 0, 0..extent as i128, &mut own);
            spans.push(own);
            bounds = &bounds[axes.len()..];
        }
        // Whole rows that follow each other make one run.
        let is_whole = |level: &usize| matches!(&spans[*level][..], [own] if own.len() == self.extents[*level]);
        let depth = spans.len();
        let folded =
            (0..depth).rev().take(self.solid.saturating_sub(1)).take_while(is_whole).count();
        self.add_runs(&spans[..depth - folded], &mut vec![0; depth], 0, message);
    }

    fn add_runs<'s>(
        &'s self,
        spans: &[Vec<Range<usize>>],
        at: &mut [usize],
        level: usize,
        message: &mut Message<'s>,
    ) {
        for span in &spans[level] {
            if level + 1 < spans.len() {
                for subscript in span.clone() {
                    at[level] = subscript;
                    self.add_runs(spans, at, level + 1, message);
                }
                continue;
            }
            let count = span.len() * self.extents[level + 1..].iter().product::<usize>();
            at[level] = span.start;
            let run =
                || Run { first: (self.locate)(at), count, step: self.step, payload: self.payload };
            message.extend((count > 0).then(run));
        }
    }
}

/// Lists the subscripts in `window` whose coordinates, counted from `origin`, are in `bounds`.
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
