//! One PE's copy of an array, or its share of one, for the length of a region.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::coordinates::{Axis, Spans};
use super::indices::{self, ReadIntegers};
use super::message::Message;
use super::ownership::{Ownership, Use};
use super::payload::Payload;
use super::section::{EVERYTHING, Section};
use super::share::Share;
use super::space::Space;
use super::store::Store;
use crate::region::Int;
use crate::region::array::{Layout, View};
use crate::region::probe::Type;

/// The address of the element at some subscripts, which must be in bounds.
type Locate<'a> = Box<dyn Fn(&[usize]) -> *mut u8 + 'a>;

pub struct Replica<'a> {
    pub(super) name: &'static str,
    pub(super) extents: Vec<usize>,
    pub(super) axes: Vec<Axis>,
    elements: Elements<'a>,
    /// Every PE has the elements outside it.
    pub(super) hull: Section,
    /// Set if the elements are integers.
    pub(super) read_integers: Option<ReadIntegers>,
    /// It has been written since its [`Ownership`] was last used.
    is_written: Cell<bool>,
}

enum Elements<'a> {
    /// The PE has room for all of them.
    Whole {
        locate: Locate<'a>,
        /// The elements of so many of the last dimensions lie side by side.
        solid: usize,
        /// The bytes from one element of a row to the next.
        step: usize,
        payload: &'a Payload,
        ownership: RefCell<Ownership>,
    },
    /// All fields travel, since a later region may use others than this one.
    Divided(&'a Share, Payload),
}

/// What each PE wants of an array.
pub struct Part<'a> {
    pub(super) replica: &'a Replica<'a>,
    pub(super) section: Section,
    /// Narrows one dimension to the subscripts that some elements of an index array give.
    pub(super) indices: Option<(Use, Box<Part<'a>>)>,
    /// Otherwise it is for an array that each PE was given whole, too.
    pub(super) is_for_shares: bool,
}

impl<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool> View<'_, L, DEPTH, WRITE> {
    /// Whether its elements are spread over the ranks.
    #[inline(always)]
    pub fn is_divided(self) -> bool {
        self.0.subarray.share.is_some()
    }

    #[inline(always)]
    pub fn is_dist_array(self) -> bool {
        L::IS_DIST_ARRAY
    }

    /// The same view, after a transfer that may have moved the rank's elements.
    #[inline(always)]
    pub fn relocated(mut self) -> Self {
        if L::IS_DIST_ARRAY
            && let Some(share) = share_of(self)
        {
            self.0.place(share.held());
        }
        self
    }
}

pub(super) fn share_of<'a, L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool>(
    view: View<'a, L, DEPTH, WRITE>,
) -> Option<&'a Share> {
    <dyn Any>::downcast_ref(view.0.subarray.share?)
}

impl<'a> Elements<'a> {
    fn whole<L: Layout<DEPTH> + 'a, const DEPTH: usize, const WRITE: bool>(
        view: View<'a, L, DEPTH, WRITE>,
        payload: &'a Payload,
        axes: &[Axis],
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
        Self::Whole {
            step: if solid == 0 { step(DEPTH - 1) } else { payload.stride },
            locate: Box::new(locate),
            solid,
            payload,
            ownership: Ownership::new(axes.into(), Section::ALL).into(),
        }
    }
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
        let axis = |&(dimension, stride, base): &(usize, Int, Int)| Axis {
            dimension,
            stride: stride.0.into(),
            base: base.0.into(),
        };
        let axes = Vec::from_iter(axes.iter().map(axis));
        let (elements, hull) = match share_of(view) {
            Some(share) => {
                (Elements::Divided(share, Payload::of_bytes(payload.stride)), Section::ALL)
            }
            None => (Elements::whole(view, payload, &axes), hull),
        };
        let (read_integers, is_written) = (indices::reader::<L::Element>(), false.into());
        Self {
            name,
            extents: view.0.extents.into(),
            axes,
            elements,
            hull,
            read_integers,
            is_written,
        }
    }

    pub fn part(&self, section: Section) -> Part<'_> {
        Part { replica: self, section, indices: None, is_for_shares: false }
    }

    /// Says that some PE may have written to it, so that all halos are stale.
    #[inline]
    pub fn note_write(&self) {
        self.is_written.set(true);
    }

    /// Whether a region may put the ranks on a grid, and leave this array's elements where they are.
    #[inline]
    pub fn suits_a_grid(&self) -> bool {
        let is_on_a_grid = |share: &Share| share.ownership().layout.divisions().count() > 1;
        self.share()
            .is_none_or(|share| is_on_a_grid(share) && self.axes.len() == self.extents.len())
    }

    /// `space`, with the boundaries that this array already has along `axis`, if it has any that fit.
    /// Position `p` stands for the coordinate `p + offset`.
    #[inline]
    pub fn guide(&self, mut space: Space, axis: usize, offset: Int) -> Space {
        let Some(ownership) = self.share().map(Share::ownership) else { return space };
        let fits =
            |(own, division)| Some(division).filter(|_| ownership.axes[own] == self.axes[axis])?;
        if let Some((blocks, origin)) = ownership.layout.divisions().find_map(fits)
            && blocks.arrangement() == space.blocks.arrangement()
            && let Ok(shift) = (origin - i128::from(offset.0)).try_into()
        {
            (space.blocks, space.shift) = (blocks, shift);
        }
        space
    }

    pub(super) fn share(&self) -> Option<&'a Share> {
        if let Elements::Divided(share, _) = self.elements { Some(share) } else { None }
    }

    pub(super) fn with_ownership<R>(&self, body: impl FnOnce(&mut Ownership) -> R) -> R {
        let update = |ownership: &mut Ownership| {
            if self.is_written.take() {
                ownership.note_change();
            }
            body(ownership)
        };
        match &self.elements {
            Elements::Whole { ownership, .. } => update(&mut ownership.borrow_mut()),
            Elements::Divided(share, _) => update(&mut share.ownership()),
        }
    }

    /// The elements that are in each of some PEs' sections.
    #[inline]
    pub(super) fn spans(&self, sections: &[(&Section, usize)]) -> Option<Spans> {
        Spans::of(sections, &self.axes, &self.extents)
    }

    /// Those that `spans` have along an axis, if it is the first of its dimension.
    pub(super) fn coordinates(&self, axis: usize, spans: &Spans) -> Option<Range<i128>> {
        let Axis { dimension, stride, base } = self.axes[axis];
        (axis == 0 || self.axes[axis - 1].dimension != dimension).then_some(())?;
        let (own, of) =
            (&spans.0[dimension], |subscript: usize| (subscript as i128 - base).div_euclid(stride));
        Some(of(own.first()?.start)..of(own.last()?.end - 1) + 1)
    }

    /// The least box that holds the `section` of each of `pes` PEs.
    #[inline]
    pub(super) fn used_by_any(&self, section: &Section, pes: usize) -> Option<Spans> {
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
        Spans::within(&hull?, &self.axes, &self.extents)
    }

    /// Adds some elements, for which this PE has room. Their addresses last until the next transfer.
    #[inline]
    pub(super) fn add<'s>(&'s self, spans: &Spans, message: &mut Message<'s>) {
        match &self.elements {
            Elements::Whole { locate, solid, step, payload, .. } => {
                message.add(spans, &self.extents, locate, [*solid, *step], payload);
            }
            Elements::Divided(share, _) => self.add_from(&share.memory().store, spans, message),
        }
    }

    /// The same for a divided array, in a store that may not be its own yet.
    #[inline]
    pub(super) fn add_from<'s>(&'s self, store: &Store, spans: &Spans, message: &mut Message<'s>) {
        let Elements::Divided(_, payload) = &self.elements else {
            unreachable!("only a share has a store")
        };
        assert!(store.holds(spans), "the rank has no room for a transfer");
        message.add(
            spans,
            &self.extents,
            &|at| store.locate(at),
            [store.solid(), payload.stride],
            payload,
        );
    }
}

impl<'a> Part<'a> {
    /// Only those elements whose subscripts in `dimension` are values in `indices`.
    #[inline]
    pub fn at_values(self, dimension: usize, indices: Self) -> Self {
        Self { indices: Some((Use::Subscripts(dimension), Box::new(indices))), ..self }
    }

    /// Only those whose subscripts are between two such values.
    #[inline]
    pub fn between_values(self, dimension: usize, bounds: Self) -> Self {
        Self { indices: Some((Use::Bounds(dimension), Box::new(bounds))), ..self }
    }

    /// A PE that has the whole array needs none of it.
    pub fn if_divided(self) -> Self {
        Self { is_for_shares: true, ..self }
    }
}
