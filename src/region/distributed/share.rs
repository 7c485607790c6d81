//! One rank's share of an array whose elements stay with their owners between regions.
//!
//! Regions change it through a shared reference, since even one that only reads needs halos. They do
//! so on the first thread of the rank, inside a run of the machine of ranks, so one at a time. Three
//! rules keep the user's references to elements valid:
//!
//! 1. Such a reference is only to an element that the rank owns, and sets `is_lent` under the lock.
//! 2. While `is_lent` is set on any rank, the owners stay. So no message is received into such an element.
//! 3. A store that has lent an element is kept if it is replaced. Only an exclusive borrow ends the loans.
//!
//! The layout, the block and the store change together, under both locks. That of the layout comes first.

use std::alloc::Layout;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::coordinates::{Axis, Spans};
use super::ownership::Ownership;
use super::ranks::{Place, hash};
use super::section::Section;
use super::space::Space;
use super::store::Store;
use crate::region::Int;
use crate::region::partition::GridAxis;

pub struct Share {
    /// The same on all ranks.
    pub(super) id: u64,
    extents: Vec<usize>,
    rank: usize,
    ranks: usize,
    memory: RwLock<Memory>,
    ownership: Mutex<Ownership>,
    is_lent: AtomicBool,
    /// Code outside the regions may have written to it, which the other ranks have yet to learn.
    is_changed: AtomicBool,
}

pub(super) struct Memory {
    pub(super) store: Store,
    /// The elements that this rank owns.
    block: Vec<Range<usize>>,
    /// A reference may point into this store. `is_lent` also covers retired stores, and a block that was only asked for.
    has_lent: AtomicBool,
    retired: Vec<Store>,
}

impl Memory {
    /// Rule 3.
    #[inline]
    fn retire(&mut self, old: Store) {
        self.retired.extend(std::mem::take(self.has_lent.get_mut()).then_some(old));
    }
}

impl Share {
    /// Zeroes, in equal blocks along the first dimension, or along two on a grid of ranks.
    #[inline]
    pub(crate) fn new(extents: &[usize], element: Layout, place: Place) -> Self {
        let Place { rank, ranks, .. } = place;
        let lines: &[_] = match extents.len() {
            1 => &[GridAxis::All],
            _ => &[GridAxis::Rows, GridAxis::Columns],
        };
        let layout = lines.iter().enumerate().fold(Section::ALL, |layout, (axis, &line)| {
            let space = Space::new([rank, ranks], line, Int(0), Int::of_list(extents[axis]));
            layout.around(axis, space, 1, 0, 1)
        });
        let axes = Axis::plain(extents.len());
        let block = block_in(Spans::of(&[(&layout, rank)], &axes, extents).as_ref(), extents);
        let store = Store::new(extents, &block, element);
        Self::of(extents, place, store, block, Ownership::new(axes, layout))
    }

    #[inline]
    fn of(
        extents: &[usize],
        Place { id, rank, ranks }: Place,
        store: Store,
        block: Vec<Range<usize>>,
        ownership: Ownership,
    ) -> Self {
        let memory =
            RwLock::new(Memory { store, block, has_lent: false.into(), retired: Vec::new() });
        let (is_lent, is_changed) = Default::default();
        Self {
            id,
            extents: extents.into(),
            rank,
            ranks,
            memory,
            ownership: ownership.into(),
            is_lent,
            is_changed,
        }
    }

    pub(crate) fn is_divided(&self) -> bool {
        self.ranks > 1
    }

    pub(crate) fn rank(&self) -> usize {
        self.rank
    }

    #[inline]
    pub(crate) fn block(&self) -> Vec<Range<usize>> {
        self.memory().block.clone()
    }

    /// The address of `length` elements of a row, if this rank owns them. It stays valid until the share
    /// is next borrowed exclusively.
    #[inline]
    pub(crate) fn lend(&self, first: &[usize], length: usize) -> Option<*mut u8> {
        let (memory, last) = (self.memory(), first.len() - 1);
        let is_own = memory.block.iter().zip(first).all(|(own, at)| own.contains(at));
        (is_own && first[last] + length <= memory.block[last].end).then_some(())?;
        self.is_lent.store(true, Relaxed);
        memory.has_lent.store(true, Relaxed);
        Some(memory.store.locate(first))
    }

    /// The block, which later regions leave as it is until the share is next borrowed exclusively.
    #[inline]
    pub(crate) fn lend_block(&self) -> Vec<Range<usize>> {
        self.is_lent.store(true, Relaxed);
        self.block()
    }

    /// Calls `body` with the block, and with a way to the address of each of its rows. The rows do not
    /// move meanwhile.
    pub(crate) fn with_rows<R>(
        &self,
        body: impl FnOnce(&[Range<usize>], &dyn Fn(&[usize]) -> *mut u8) -> R,
    ) -> R {
        let memory = self.memory();
        body(&memory.block, &|at| memory.store.locate(at))
    }

    /// Ends all loans. `is_by_hand` if what may now write to the block is not a region.
    #[inline]
    pub(crate) fn reclaim(&mut self, is_by_hand: bool) {
        let memory = self.memory.get_mut().unwrap_or_else(PoisonError::into_inner);
        memory.retired.clear();
        *memory.has_lent.get_mut() = false;
        *self.is_lent.get_mut() = false;
        *self.is_changed.get_mut() |= is_by_hand;
    }

    /// The address of the store, and the start and the length of what it holds in each dimension.
    pub(crate) fn held<const DEPTH: usize>(&self) -> (*mut u8, [usize; DEPTH], [usize; DEPTH]) {
        let store = &self.memory().store;
        let held = store.held();
        (
            store.first(),
            std::array::from_fn(|level| held[level].start),
            std::array::from_fn(|level| held[level].length),
        )
    }

    pub(super) fn memory(&self) -> RwLockReadGuard<'_, Memory> {
        self.memory.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn memory_mut(&self) -> RwLockWriteGuard<'_, Memory> {
        self.memory.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn ownership(&self) -> MutexGuard<'_, Ownership> {
        self.ownership.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_lent(&self) -> bool {
        self.is_lent.load(Relaxed)
    }

    pub(super) fn take_change(&self) -> bool {
        self.is_changed.swap(false, Relaxed)
    }

    /// Makes room for some elements of other ranks.
    #[inline]
    pub(super) fn reserve(&self, spans: &Spans) {
        if !self.memory().store.holds(spans) {
            let memory = &mut *self.memory_mut();
            if let Some(old) = memory.store.grow(spans, *memory.has_lent.get_mut()) {
                memory.retire(old);
            }
        }
    }

    /// Gives this rank the block `new`. `fill` brings the elements of it that the rank does not own yet,
    /// into the store that it is given. Until that has returned, the old block is whole.
    pub(super) fn change_block(
        &self,
        new: Option<&Spans>,
        owners: Ownership,
        fill: impl FnOnce(&Store),
    ) {
        let (memory, block) = (self.memory(), block_in(new, &self.extents));
        let kept = new.zip(spans_of(&memory.block)).and_then(|(new, old)| new.intersection(&old));
        let has_room = new.is_some_and(|new| memory.store.holds(new));
        let moved = (!has_room).then(|| memory.store.copy_into(&block, kept.as_ref()));
        fill(moved.as_ref().unwrap_or(&memory.store));
        drop(memory);

        let (mut ownership, memory) = (self.ownership(), &mut *self.memory_mut());
        // Another thread may have borrowed an element since the ranks agreed that none had.
        let copy = || memory.has_lent.get_mut().then(|| memory.store.copy_into(&block, new));
        if let Some(store) = moved.or_else(copy) {
            let old = std::mem::replace(&mut memory.store, store);
            memory.retire(old);
        }
        (memory.block, *ownership) = (block, owners);
    }

    /// `origin` tells it from other copies.
    pub(crate) fn copy(&self, origin: impl Hash) -> Self {
        let (Ownership { axes, layout, .. }, memory) = (&*self.ownership(), self.memory());
        let store = memory.store.copy_into(&memory.block, spans_of(&memory.block).as_ref());
        let ownership = Ownership::new(axes.clone(), layout.clone());
        let place = Place { id: hash((self.id, origin)), rank: self.rank, ranks: self.ranks };
        Self::of(&self.extents, place, store, memory.block.clone(), ownership)
    }
}

/// Of what must be the same on all ranks.
impl Hash for Share {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let ownership = self.ownership();
        (self.id, &self.extents, &ownership.axes, &ownership.layout, ownership.freshness())
            .hash(hasher);
    }
}

#[inline]
fn block_in(owned: Option<&Spans>, extents: &[usize]) -> Vec<Range<usize>> {
    owned
        .map_or_else(|| vec![0..0; extents.len()], |own| own.as_box().expect("a block has no gaps"))
}

#[inline]
fn spans_of(block: &[Range<usize>]) -> Option<Spans> {
    let spans = block.iter().map(|own| (!own.is_empty()).then(|| vec![own.clone()]));
    spans.collect::<Option<_>>().map(Spans)
}
