//! An array whose elements stay with their owners.

pub(super) mod everywhere;
mod file;
pub(super) mod layout;
mod npy;

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Index, IndexMut, Range};
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;

pub use npy::NpyElement;

use super::distributed::ranks::{self, Place};
use super::distributed::{Share, refusal};
use super::settings::SETTINGS;
use super::site::rethrow;
use crate::Pe;

/// An array of `D` dimensions, of which each MPI rank stores only a block.
///
/// Without a launcher it is one ordinary array.
///
// This takes the place of the page's link to another's file, since the first definition wins.
/// [distributed]: macro@crate::parallel#owners-and-messages
///
#[doc = include_str!("../../../docs/dist_array.md")]
pub struct DistArray<T, const D: usize> {
    shape: [usize; D],
    /// The first element, unless the array is divided. The store of a whole array never moves.
    whole: Option<NonNull<T>>,
    /// In a box, so that the optimiser knows that the other fields cannot change behind a `&`.
    share: Box<Share>,
    /// Of elements that statements outside the regions have used. Each `Vec` has one.
    copies: Box<Mutex<BTreeMap<[usize; D], Vec<T>>>>,
    /// Where it was made, which is its name in messages.
    origin: &'static Location<'static>,
}

// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Send, const D: usize> Send for DistArray<T, D> {}
// SAFETY: a shared reference gives only shared references to elements, and `Share`'s rules keep those valid.
unsafe impl<T: Sync, const D: usize> Sync for DistArray<T, D> {}

impl<T: Pod, const D: usize> DistArray<T, D> {
    /// All ranks must call it together. Each calls `element` for the indices of its own block, in row-major
    /// order.
    ///
    /// ```
    /// let a = cenju::DistArray::from_fn([2, 3], |[i, j]| (10 * i + j) as f64);
    /// assert_eq!(a.shape(), [2, 3]);
    /// assert_eq!(a.get([1, 2]), 12.0);
    /// ```
    ///
    /// # Panics
    ///
    /// If the array would have more than `isize::MAX` bytes.
    #[track_caller]
    pub fn from_fn(shape: [usize; D], mut element: impl FnMut([usize; D]) -> T) -> Self {
        let mut array = Self::zeroed("DistArray::from_fn", shape);
        for (mut index, row) in array.local_rows_mut() {
            for own in row {
                *own = element(index);
                index[D - 1] += 1;
            }
        }
        array.reclaim(false);
        array
    }

    #[track_caller]
    fn zeroed(name: &str, shape: [usize; D]) -> Self {
        const { assert!(D > 0, "a `DistArray` has at least one dimension") };
        assert!(
            size_of_shape::<T>(&shape).is_some(),
            "a `DistArray` of shape {shape:?} is too large"
        );
        // The original code, which is all that runs with no PEs, needs every element.
        let place = match SETTINGS.pes {
            Some(0) => Place::ALONE,
            _ => Place::of_new_array(name, &shape).unwrap_or_else(|error| rethrow(name, error)),
        };
        Self::around(shape, Share::new(&shape, Layout::new::<T>(), place))
    }

    #[track_caller]
    fn around(shape: [usize; D], share: Share) -> Self {
        let whole = NonNull::new(share.held::<D>().0.cast()).filter(|_| !share.is_divided());
        Self {
            shape,
            whole,
            share: Box::new(share),
            copies: Box::default(),
            origin: Location::caller(),
        }
    }

    /// See [`Share::reclaim`].
    fn reclaim(&mut self, is_by_hand: bool) {
        self.copies.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
        self.share.reclaim(is_by_hand);
    }

    fn owns(&self, index: [usize; D]) -> bool {
        self.local_ranges().iter().zip(&index).all(|(own, at)| own.contains(at))
    }

    /// The number of elements along each dimension, of the whole array.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// Gives every rank one element. All ranks must call it together.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds, or the ranks differ in it.
    #[track_caller]
    pub fn get(&self, index: [usize; D]) -> T {
        self.check_bounds(index);
        if !self.share.is_divided() {
            return self[index];
        }
        let bytes = self.collectively("get", index, |pe| {
            let own = self.share.with_rows(|block, locate| {
                let is_own = block.iter().zip(&index).all(|(own, at)| own.contains(at));
                is_own.then(|| {
                    // SAFETY: the rank owns the element, whose bytes are all initialised.
                    unsafe { std::slice::from_raw_parts(locate(&index), size_of::<T>()) }.to_vec()
                })
            });
            pe.all_reduce_in_tree(own, Option::or)
        });
        bytemuck::pod_read_unaligned(&bytes.expect("each element has an owner"))
    }

    /// Gives every rank all the elements, in row-major order. All ranks must call it together.
    ///
    /// ```
    /// let a = cenju::DistArray::from_fn([2, 2], |[i, j]| (10 * i + j) as u8);
    /// assert_eq!(a.gather(), [0, 1, 10, 11]);
    /// ```
    #[track_caller]
    pub fn gather(&self) -> Vec<T>
    where
        T: Send + Sync,
    {
        let own = || {
            let mut own = Vec::new();
            self.each_row(|_, row| own.extend_from_slice(row));
            own
        };
        if !self.share.is_divided() {
            return own();
        }
        self.collectively("gather", (), |pe| {
            let mut all = vec![T::zeroed(); self.shape.iter().product()];
            let blocks = pe.all_gather(self.local_ranges().map(|own| [own.start, own.end]));
            for (root, block) in blocks.into_iter().enumerate() {
                let block = block.map(|[start, end]| start..end);
                let count = block.iter().map(Range::len).product();
                let mut elements = if root == pe.id() { own() } else { vec![T::zeroed(); count] };
                pe.broadcast_slice(root, &mut elements);
                for (index, row) in
                    row_starts(block.clone()).zip(elements.chunks(block[D - 1].len().max(1)))
                {
                    all[offset(self.shape, index)..][..row.len()].copy_from_slice(row);
                }
            }
            all
        })
    }

    /// The indices of the elements that this rank owns, along each dimension. A `distributed` function
    /// may change them.
    pub fn local_ranges(&self) -> [Range<usize>; D] {
        self.share.block().try_into().expect("the share has these dimensions")
    }

    /// The rows of this rank's block, each with the index of its first element.
    ///
    /// ```
    /// let a = cenju::DistArray::from_fn([4, 3], |[i, j]| (10 * i + j) as u32);
    /// for ([i, j], row) in a.local_rows() {
    ///     assert_eq!(row[0], (10 * i + j) as u32);
    /// }
    /// ```
    pub fn local_rows(&self) -> impl Iterator<Item = ([usize; D], &[T])> {
        // SAFETY: the rank owns the row, which `Share`'s rules keep valid and unchanged while `self` is borrowed.
        self.lent_rows().map(|(index, row)| (index, unsafe { &*row }))
    }

    /// The same, for writing. The next `distributed` function sends the halos anew.
    pub fn local_rows_mut(&mut self) -> impl Iterator<Item = ([usize; D], &mut [T])> {
        self.reclaim(true);
        // SAFETY: `self` is borrowed exclusively, and each row is given once.
        self.lent_rows().map(|(index, row)| (index, unsafe { &mut *row }))
    }

    fn lent_rows(&self) -> impl Iterator<Item = ([usize; D], *mut [T])> {
        let block = self.share.lend_block();
        let block: [_; D] = block.try_into().expect("the share has these dimensions");
        let length = block[D - 1].len();
        row_starts(block).map(move |index| {
            let first =
                self.share.lend(&index, length).expect("the owners stay while elements are lent");
            (index, std::ptr::slice_from_raw_parts_mut(first.cast(), length))
        })
    }

    /// Reads the rows of the block. Unlike a loan, this lets later regions move them.
    fn each_row(&self, mut visit: impl FnMut([usize; D], &[T])) {
        self.share.with_rows(|block, locate| {
            for index in row_starts::<D>(std::array::from_fn(|level| block[level].clone())) {
                // SAFETY: the rank owns the row, which neither moves nor changes meanwhile.
                visit(index, unsafe {
                    std::slice::from_raw_parts(locate(&index).cast(), block[D - 1].len())
                });
            }
        });
    }

    /// Runs `job` on every rank, once they have found that they all make this call.
    #[track_caller]
    fn collectively<R: Send>(
        &self,
        method: &str,
        arguments: impl std::hash::Hash,
        job: impl Fn(&Pe) -> R + Sync,
    ) -> R {
        let name = format!("DistArray::{method}");
        let Some(machine) = ranks::machine() else {
            panic!("`{name}` needs all ranks, and so cannot be called inside a job or a region")
        };
        let outcome = ranks::run_together(machine, &name, (&*self.share, arguments), job);
        outcome.unwrap_or_else(|error| rethrow(&name, error))
    }

    #[inline]
    #[track_caller]
    fn check_bounds(&self, index: [usize; D]) {
        if index.iter().zip(&self.shape).any(|(at, extent)| at >= extent) {
            out_of_bounds(&{ index }, &self.shape);
        }
    }

    #[inline]
    #[track_caller]
    fn locate(&self, index: [usize; D]) -> *mut T {
        self.check_bounds(index);
        match self.whole {
            // SAFETY: the index is in bounds of the whole array.
            Some(first) => unsafe { first.as_ptr().add(offset(self.shape, index)) },
            None => self.locate_in_block(index),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn locate_in_block(&self, index: [usize; D]) -> *mut T {
        if let Some(element) = self.share.lend(&index, 1) {
            return element.cast();
        }
        let advice = "Use it in a function under `#[cenju::parallel(distributed)]`, or call `get` on every rank";
        panic!(
            "element {index:?} of the `DistArray` made at {} is on another rank: rank {} has {:?}. {}",
            self.origin,
            self.share.rank(),
            self.local_ranges(),
            refusal::explanation(Location::caller()).as_deref().unwrap_or(advice),
        )
    }
}

/// Panics if the index is out of bounds, or the element is another rank's.
impl<T: Pod, const D: usize> Index<[usize; D]> for DistArray<T, D> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: [usize; D]) -> &T {
        // SAFETY: the rank owns the element, which `Share`'s rules keep valid and unchanged while `self` is borrowed.
        unsafe { &*self.locate(index) }
    }
}

impl<T: Pod, const D: usize> IndexMut<[usize; D]> for DistArray<T, D> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: [usize; D]) -> &mut T {
        if self.whole.is_none() {
            self.reclaim(true);
        }
        // SAFETY: the rank owns the element, and `self` is borrowed exclusively.
        unsafe { &mut *self.locate(index) }
    }
}

impl<T: Pod> Index<usize> for DistArray<T, 1> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        &self[[index]]
    }
}

impl<T: Pod> IndexMut<usize> for DistArray<T, 1> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self[[index]]
    }
}

/// Each rank copies its block.
impl<T: Pod, const D: usize> Clone for DistArray<T, D> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::around(self.shape, self.share.copy(Location::caller()))
    }
}

impl<T: Pod, const D: usize> fmt::Debug for DistArray<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DistArray")
            .field("shape", &self.shape)
            .field("local_ranges", &self.local_ranges())
            .finish_non_exhaustive()
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(index: &[usize], shape: &[usize]) -> ! {
    panic!("index {index:?} is out of bounds for a `DistArray` of shape {shape:?}")
}

/// The bytes of all the elements, unless an offset among them could overflow.
fn size_of_shape<T>(shape: &[usize]) -> Option<usize> {
    let room =
        shape.iter().try_fold(size_of::<T>().max(1), |all, &own| all.checked_mul(own.max(1)))?;
    isize::try_from(room).ok().map(|_| size_of::<T>() * shape.iter().product::<usize>())
}

/// Of an element, in row-major order.
#[inline]
fn offset<const D: usize>(shape: [usize; D], index: [usize; D]) -> usize {
    shape.iter().zip(index).fold(0, |outer, (extent, at)| outer * extent + at)
}

/// The first index of each row of a block, in row-major order.
fn row_starts<const D: usize>(block: [Range<usize>; D]) -> impl Iterator<Item = [usize; D]> {
    let first =
        block.iter().all(|own| !own.is_empty()).then(|| block.each_ref().map(|own| own.start));
    std::iter::successors(first, move |&(mut index)| {
        let level = (0..D - 1).rfind(|&level| index[level] + 1 < block[level].end)?;
        index[level] += 1;
        (level + 1..D).for_each(|inner| index[inner] = block[inner].start);
        Some(index)
    })
}
