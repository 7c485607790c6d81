//! The memory in which a rank keeps its block of an array, and the halos around that.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;

use super::coordinates::Spans;

const PAGE: usize = 4096;

/// The `length` subscripts from `start` on. Past the end of a dimension they go on from 0, so that a
/// periodic halo lies beside its block. Those of the last dimension do not, which keeps the
/// addresses along a row linear, for the sake of vectors.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stretch {
    pub(super) start: usize,
    pub(super) length: usize,
}

impl Stretch {
    fn place_of(self, subscript: usize, extent: usize) -> usize {
        subscript.checked_sub(self.start).unwrap_or_else(|| extent - (self.start - subscript))
    }

    /// The least one that has `span` too.
    #[inline]
    fn around(self, span: &Range<usize>, extent: usize, may_wrap: bool) -> Self {
        let Self { start, length } = self;
        let place = self.place_of(span.start, extent);
        let upwards = Self { start, length: length.max(place + span.len()) };
        let downwards = Self { start: span.start, length: span.len().max(extent - place + length) };
        let grown = match () {
            _ if length == 0 => Self { start: span.start, length: span.len() },
            _ if !may_wrap && span.start < start => downwards,
            _ if !may_wrap || upwards.length <= downwards.length.min(extent) => upwards,
            _ => downwards,
        };
        // A span of a whole dimension must not be cut in two where the stretch begins.
        if grown.length >= extent { Self { start: 0, length: extent } } else { grown }
    }
}

/// The elements of a box, in row-major order. All its bytes are initialised.
pub(super) struct Store {
    extents: Vec<usize>,
    held: Vec<Stretch>,
    /// What it held at first.
    block: Vec<Stretch>,
    element: Layout,
    first: NonNull<u8>,
}

// SAFETY: it owns its allocation, which holds only plain data.
unsafe impl Send for Store {}
// SAFETY: a shared reference gives only addresses, whose users order their accesses themselves.
unsafe impl Sync for Store {}

impl Store {
    /// Zeroes, whose pages take no memory until they are written.
    #[inline]
    pub(super) fn new(extents: &[usize], block: &[Range<usize>], element: Layout) -> Self {
        let held = block.iter().map(|own| Stretch { start: own.start, length: own.len() });
        Self::holding(extents, held.collect(), element)
    }

    #[inline]
    fn holding(extents: &[usize], held: Vec<Stretch>, element: Layout) -> Self {
        let layout = layout_of(&held, element);
        let first = match layout.size() {
            0 => std::ptr::without_provenance_mut(element.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc_zeroed(layout) },
        };
        let first = NonNull::new(first).unwrap_or_else(|| alloc::handle_alloc_error(layout));
        #[cfg(target_os = "linux")]
        prefer_huge_pages(first.as_ptr(), layout.size());
        Self { extents: extents.into(), block: held.clone(), held, element, first }
    }

    pub(super) fn held(&self) -> &[Stretch] {
        &self.held
    }

    pub(super) fn first(&self) -> *mut u8 {
        self.first.as_ptr()
    }

    /// The elements of so many of the last dimensions lie side by side.
    #[inline]
    pub(super) fn solid(&self) -> usize {
        let inner = self.held[1..].iter().zip(&self.extents[1..]).rev();
        1 + inner.take_while(|(held, extent)| held.length == **extent).count()
    }

    /// Panics unless the element is held.
    #[inline]
    pub(super) fn locate(&self, subscripts: &[usize]) -> *mut u8 {
        self.first()
            .wrapping_add(offset(&self.held, &self.extents, subscripts) * self.element.size())
    }

    #[inline]
    pub(super) fn holds(&self, spans: &Spans) -> bool {
        self.grown(spans) == self.held
    }

    #[inline]
    fn grown(&self, spans: &Spans) -> Vec<Stretch> {
        let along = |(level, &held): (usize, &Stretch)| {
            let (extent, may_wrap) = (self.extents[level], level + 1 < self.extents.len());
            spans.0[level].iter().fold(held, |all, own| all.around(own, extent, may_wrap))
        };
        self.held.iter().enumerate().map(along).collect()
    }

    /// A dimension that must grow gains as much again as it has gained so far, so that it does so seldom.
    #[inline]
    fn with_margins(&self, spans: &Spans) -> Spans {
        let (mut wider, grown) = (spans.clone(), self.grown(spans));
        for level in (0..grown.len()).filter(|&level| grown[level] != self.held[level]) {
            let margin = self.held[level].length - self.block[level].length;
            for own in &mut wider.0[level] {
                *own =
                    own.start.saturating_sub(margin)..(own.end + margin).min(self.extents[level]);
            }
        }
        wider
    }

    /// Makes room for `spans` too, and keeps all that it has. If the elements move to a new
    /// allocation, as they do if they `must_stay` where they are, it returns the old one.
    #[inline]
    pub(super) fn grow(&mut self, spans: &Spans, must_stay: bool) -> Option<Self> {
        let held = self.grown(&self.with_margins(spans));
        let [block, old, new] =
            [&self.block, &self.held, &held].map(|own| layout_of(own, self.element));
        let keeps_order = |((old, new), &extent): ((&Stretch, &Stretch), &usize)| {
            new.place_of(old.start, extent) + old.length <= new.length
        };
        // Growing in place needs no second copy of the block, but writes every page.
        if must_stay
            || old.size() == 0
            || new.size() - block.size() > block.size() / 2
            || !self.held.iter().zip(&held).zip(&self.extents).all(keeps_order)
        {
            let mut grown = Self::holding(&self.extents, held, self.element);
            grown.block.clone_from(&self.block);
            self.each_row(&grown.held, |row, place, size| {
                // SAFETY: the row is this store's own, and no region is writing to it.
                let row = unsafe { std::slice::from_raw_parts(row, size) };
                // Zeroes are there already, and writing them would make the gaps take memory.
                for (number, page) in
                    row.chunks(PAGE).enumerate().filter(|(_, own)| **own != [0; PAGE][..own.len()])
                {
                    // SAFETY: the new box holds the old one, in an allocation of its own.
                    unsafe {
                        grown
                            .first()
                            .add(place + number * PAGE)
                            .copy_from_nonoverlapping(page.as_ptr(), page.len())
                    };
                }
            });
            return Some(std::mem::replace(self, grown));
        }
        // SAFETY: the allocation has the layout `old`, and `new` is no smaller.
        let first = unsafe { alloc::realloc(self.first(), old, new.size()) };
        self.first = NonNull::new(first).unwrap_or_else(|| alloc::handle_alloc_error(new));
        // SAFETY: the allocation now has room for the new box.
        unsafe { first.add(old.size()).write_bytes(0, new.size() - old.size()) };
        // SAFETY: as above. The rows keep their order, so each overwrites only rows that have moved.
        self.each_row(&held, |row, place, size| unsafe { first.add(place).copy_from(row, size) });
        self.held = held;
        None
    }

    /// Visits the rows, the last first. Each has its address, its offset in the larger box `held`, and its size.
    fn each_row(&self, held: &[Stretch], visit: impl Fn(*const u8, usize, usize)) {
        let (size, (row, outer)) =
            (self.element.size(), self.held.split_last().expect("an array has a dimension"));
        let rows = outer.iter().map(|own| own.length).product::<usize>();
        let mut at = vec![row.start; self.held.len()];
        for number in (0..if row.length == 0 { 0 } else { rows }).rev() {
            let mut rest = number;
            for (level, own) in outer.iter().enumerate().rev() {
                at[level] = (own.start + rest % own.length) % self.extents[level];
                rest /= own.length;
            }
            visit(self.locate(&at), offset(held, &self.extents, &at) * size, row.length * size);
        }
    }

    /// A store for just `block`, with the values of the elements in `kept`. Both must hold those.
    #[inline]
    pub(super) fn copy_into(&self, block: &[Range<usize>], kept: Option<&Spans>) -> Self {
        let copy = Self::new(&self.extents, block, self.element);
        if let Some(kept) = kept {
            assert!(self.holds(kept) && copy.holds(kept));
            kept.each_run(&self.extents, 1, &mut |at, length| {
                // SAFETY: both hold the run, and are different allocations.
                unsafe {
                    copy.locate(at)
                        .copy_from_nonoverlapping(self.locate(at), length * self.element.size())
                }
            });
        }
        copy
    }
}

impl Drop for Store {
    #[inline]
    fn drop(&mut self) {
        let layout = layout_of(&self.held, self.element);
        if layout.size() > 0 {
            // SAFETY: the memory was allocated with this layout.
            unsafe { alloc::dealloc(self.first(), layout) };
        }
    }
}

/// A stencil streams through several planes at once, and on small pages spends much of its time on
/// misses of the TLB.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(first: *mut u8, size: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if size >= 2 * HUGE_PAGE {
        // The allocator's own header shares the first page. Leaving that out would split the mapping, which then could not grow in place.
        let before = first.addr() % PAGE;
        // SAFETY: this advice changes no contents, of this allocation or of any that shares a page with it.
        unsafe {
            libc::madvise(first.wrapping_sub(before).cast(), size + before, libc::MADV_HUGEPAGE)
        };
    }
}

#[inline]
fn offset(held: &[Stretch], extents: &[usize], subscripts: &[usize]) -> usize {
    held.iter().zip(extents).zip(subscripts).fold(0, |outer, ((held, &extent), &subscript)| {
        let place = held.place_of(subscript, extent);
        assert!(subscript < extent && place < held.length, "the rank has no room for the element");
        outer * held.length + place
    })
}

#[inline]
fn layout_of(held: &[Stretch], element: Layout) -> Layout {
    let size = held.iter().map(|own| own.length).fold(element.size(), usize::saturating_mul);
    Layout::from_size_align(size, element.align())
        .expect("a rank's block fits in its address space")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_is_asked_for_row_after_row_moves_seldom() {
        let mut store = Store::new(&[10_000, 2], &[9000..10_000, 0..2], Layout::new::<u8>());
        let rows =
            (5000..9000).rev().map(|row| Spans([row..row + 1, 0..2].map(|own| vec![own]).into()));
        let moves = rows.filter(|row| !store.holds(row) && store.grow(row, true).is_some()).count();
        assert!((1..=13).contains(&moves), "{moves}");
    }

    #[test]
    fn growing_keeps_every_element() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let extents = [(); 3].map(|()| random.usize(1..9));
            let mut some_box = || {
                extents.map(|extent| {
                    let start = random.usize(..extent);
                    start..random.usize(start + 1..=extent.min(start + 4))
                })
            };
            let mut store = Store::new(&extents, &some_box(), Layout::new::<[usize; 3]>());
            let mut filled: Vec<Spans> = Vec::new();
            for must_stay in [false, false, true, false] {
                let spans = Spans(some_box().map(|own| vec![own]).into());
                store.grow(&spans, must_stay);
                let each = |spans: &Spans, visit: fn(*mut [usize; 3], [usize; 3])| {
                    spans.each_run(&extents, 1, &mut |at, length| {
                        let first = store.locate(at).cast::<[usize; 3]>();
                        (0..length)
                            .for_each(|k| visit(first.wrapping_add(k), [at[0], at[1], at[2] + k]));
                    });
                };
                // SAFETY: the store holds the element.
                filled
                    .iter()
                    .for_each(|own| each(own, |element, at| assert_eq!(unsafe { *element }, at)));
                assert!(store.holds(&spans));
                // SAFETY: as above.
                each(&spans, |element, at| unsafe { *element = at });
                filled.push(spans);
            }
        }
    }
}
