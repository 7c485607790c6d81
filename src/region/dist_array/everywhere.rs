//! Single elements, in the statements of a `distributed` function that are outside its regions.
//!
//! All ranks run such a statement. Each is sent the element and works on a copy, except that the owner
//! changes the element itself.

use std::ops::{Index, IndexMut};
use std::sync::PoisonError;

use bytemuck::Pod;

use super::DistArray;
use crate::region::distributed::ranks;

/// An index that every rank is using at once.
pub struct Everywhere<I>(pub I);

/// What a `DistArray` of `D` dimensions can be indexed by.
pub trait Subscripts<const D: usize> {
    fn all(self) -> [usize; D];
}

impl<const D: usize> Subscripts<D> for [usize; D] {
    fn all(self) -> Self {
        self
    }
}

impl Subscripts<1> for usize {
    fn all(self) -> [usize; 1] {
        [self]
    }
}

impl<T: Pod, const D: usize> DistArray<T, D> {
    fn is_collective(&self) -> bool {
        self.whole.is_none() && ranks::is_collective()
    }

    /// It stays where it is until the array is next borrowed exclusively.
    fn copy_of(&self, index: [usize; D], value: T) -> *mut T {
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        // An earlier copy has the same value, since the array has not been borrowed exclusively.
        copies.entry(index).or_insert_with(|| vec![value]).as_mut_ptr()
    }
}

impl<T: Pod, I: Subscripts<D>, const D: usize> Index<Everywhere<I>> for DistArray<T, D> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, Everywhere(index): Everywhere<I>) -> &T {
        let index = index.all();
        if !self.is_collective() {
            return &self[index];
        }
        // SAFETY: while `self` is borrowed, the copy is neither freed nor written.
        unsafe { &*self.copy_of(index, self.get(index)) }
    }
}

impl<T: Pod, I: Subscripts<D>, const D: usize> IndexMut<Everywhere<I>> for DistArray<T, D> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, Everywhere(index): Everywhere<I>) -> &mut T {
        let index = index.all();
        if !self.is_collective() {
            return &mut self[index];
        }
        let value = self.get(index);
        self.reclaim(true);
        if self.owns(index) {
            return &mut self[index];
        }
        // The copy is about to differ from the element, so no later read may find it under this index.
        // SAFETY: `self` is borrowed exclusively, and nothing else points to the new copy.
        unsafe { &mut *self.copy_of([usize::MAX; D], value) }
    }
}
