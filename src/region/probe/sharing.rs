//! Lets the user's values reach other threads, where that is sound.
//!
//! A bound would be a compile error for a type that is not `Sync`, and so would a probe by autoref
//! for one that inference has yet to settle. These tests are made on the final type.

use std::any::type_name;
use std::iter::{self, FusedIterator};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Range, RangeFrom, RangeInclusive};
use std::slice;

use super::number::{Class, class_of};
use super::witness::{Type, always_copy};
use crate::region::{Reason, guard};

impl<T: ?Sized> Type<T> {
    #[inline]
    pub fn copyable(self, what: &'static str) -> Result<Copyable<T>, Reason> {
        if is_fused::<Copyable<T>>() { Ok(Copyable(self)) } else { Err(Reason::NotCopy(what)) }
    }

    #[inline]
    pub fn shareable(self, what: &'static str) -> Result<Shareable<T>, Reason> {
        if is_fused::<Shareable<T>>() { Ok(Shareable(self)) } else { Err(Reason::NotSync(what)) }
    }
}

impl<T: ?Sized> Type<T> {
    /// Whether its `clone` is the standard library's throughout, and only copies.
    #[inline]
    pub fn has_plain_clone(self) -> bool {
        is_fused::<Cloned<T>>()
    }

    /// Whether its `==` runs none of the user's code when one side is a variant without fields.
    #[inline]
    pub fn has_plain_variants(self) -> bool {
        is_fused::<Compared<T>>()
    }

    /// Whether `Ord` and `Iterator`, which are always in scope, give it methods.
    #[inline]
    pub fn is_ord(self) -> bool {
        is_fused::<Ordered<T>>()
    }

    #[inline]
    pub fn is_iterator(self) -> bool {
        is_fused::<Iterated<T>>()
    }

    /// Whether it is a closure that changes nothing that it captures.
    #[inline]
    pub fn is_fn(self) -> bool {
        is_fused::<Called<T>>()
    }
}

impl<T> Type<T> {
    /// Whether it is `Copy` and borrows nothing, so that a value can outlive the iteration that made it.
    ///
    /// No bound can ask that of a type that may not meet it, and no `TypeId` has lifetimes.
    #[inline]
    pub(crate) fn is_self_contained(self) -> bool {
        let has_any = |name: &str, marks: &[u8]| {
            name.bytes().fold(false, |has, own| has | marks.contains(&own))
        };
        // Rust 1.90 leaves a struct's lifetimes out of its name.
        let shows_lifetimes = has_any(type_name::<Shared<'_, ()>>(), b"'");
        let is_known = |word: &str| {
            !word.contains("::")
                || ["cenju::", "core::result::", "num_complex::"]
                    .iter()
                    .any(|own| word.starts_with(own))
        };
        let name = type_name::<T>();
        self.copyable("").is_ok()
            && !has_any(name, b"&'{*")
            && (shows_lifetimes || name.split([' ', '<', '(', '[']).all(is_known))
    }

    #[inline]
    pub(crate) fn duplicable(self) -> Result<Duplicable<T>, Reason> {
        guard(
            is_fused::<Duplicable<T>>(),
            "the iterator is not one over ranges and slices that only reads them",
        )?;
        self.shareable("the iterator").map(|_| Duplicable(self))
    }
}

/// Proof that `T` is an iterator whose bytes are a clone of it, and that it is `Send` and `Sync`.
pub struct Duplicable<T: ?Sized>(Type<T>);

impl<T> Duplicable<T> {
    #[inline]
    pub(crate) fn duplicate(self, iterator: &T) -> T {
        // SAFETY: a `Cursor` owns nothing but `Copy` values, and borrows nothing exclusively.
        unsafe { std::ptr::read(iterator) }
    }
}

/// The standard iterators that could be `Copy`.
trait Cursor {}

macro_rules! cursors {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(impl<$($generics)*> Cursor for $ty {})*};
}

cursors! {
    [T: Copy] Range<T>,
    // A narrower one could overflow past where the loop stops.
    [] RangeFrom<usize>,
    [] RangeFrom<u64>,
    [] RangeFrom<i64>,
    [T: Copy] RangeInclusive<T>,
    [T] slice::Iter<'_, T>,
    [T] slice::Chunks<'_, T>,
    [T] slice::ChunksExact<'_, T>,
    [T] slice::Windows<'_, T>,
    [I: Cursor] iter::Cloned<I>,
    [I: Cursor] iter::Copied<I>,
    [I: Cursor] iter::Enumerate<I>,
    [I: Cursor] iter::Rev<I>,
    [I: Cursor] iter::Skip<I>,
    [I: Cursor] iter::StepBy<I>,
    [I: Cursor] iter::Take<I>,
    [I: Cursor, J: Cursor] iter::Zip<I, J>,
}

trait PlainClone {}

macro_rules! plain_clones {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(impl<$($generics)*> PlainClone for $ty {})*};
    ($($ty:ty)*) => {$(impl PlainClone for $ty {})*};
}

plain_clones!(f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize bool char);
plain_clones! {
    [] (),
    [T: ?Sized] &T,
    [T: PlainClone] Option<T>,
    [T: PlainClone, const N: usize] [T; N],
    [A: PlainClone, B: PlainClone] (A, B),
    [A: PlainClone, B: PlainClone, C: PlainClone] (A, B, C),
    [A: PlainClone, B: PlainClone, C: PlainClone, D: PlainClone] (A, B, C, D),
}
#[cfg(feature = "complex")]
plain_clones!([T: PlainClone] num_complex::Complex<T>,);

/// The values that the bytes of some plain data may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bytes {
    Any,
    Bool,
}

impl<T: ?Sized> Type<T> {
    /// Checks that zeroes are a `T`, and that any `T` can be overwritten.
    #[inline]
    pub fn plain(self, what: &'static str) -> Result<(), Reason> {
        self.bytes().map(|_| ()).ok_or(Reason::NotPlain(what))
    }

    /// `None` if a `T` may have padding or pointers, or bit patterns that are no value.
    #[inline]
    pub(crate) fn bytes(self) -> Option<Bytes> {
        match class_of(typeid::of::<T>()) {
            Some(Class::Bool) => Some(Bytes::Bool),
            class => (class.is_some() || is_fused::<Plain<T>>()).then_some(Bytes::Any),
        }
    }

    /// Whether a `T` has no padding and no pointers. Unlike plain data, it may forbid bit patterns.
    pub(crate) fn is_all_bytes(self) -> bool {
        self.bytes().is_some() || is_fused::<Initialised<T>>()
    }
}

struct Plain<T: ?Sized>(Type<T>);
struct Initialised<T: ?Sized>(Type<T>);
struct Cloned<T: ?Sized>(Type<T>);
struct Compared<T: ?Sized>(Type<T>);
struct Ordered<T: ?Sized>(Type<T>);
struct Iterated<T: ?Sized>(Type<T>);
struct Called<T: ?Sized>(Type<T>);

/// Gives `None`, and then something.
struct Unfused<Proof>(bool, PhantomData<Proof>);

impl<Proof> Iterator for Unfused<Proof> {
    type Item = ();

    #[inline]
    fn next(&mut self) -> Option<()> {
        std::mem::replace(&mut self.0, true).then_some(())
    }
}

impl<T: bytemuck::Pod> FusedIterator for Unfused<Plain<T>> {}
impl<T: bytemuck::NoUninit> FusedIterator for Unfused<Initialised<T>> {}
impl<T: bytemuck::NoUninit> FusedIterator for Unfused<Initialised<[T]>> {}
impl FusedIterator for Unfused<Initialised<str>> {}
impl<T: PlainClone> FusedIterator for Unfused<Cloned<T>> {}
impl<T> FusedIterator for Unfused<Compared<Option<T>>> {}
impl FusedIterator for Unfused<Compared<std::cmp::Ordering>> {}
impl<T: Ord + ?Sized> FusedIterator for Unfused<Ordered<T>> {}
impl<T: Iterator + ?Sized> FusedIterator for Unfused<Iterated<T>> {}
impl<T: Fn() + ?Sized> FusedIterator for Unfused<Called<T>> {}
impl<T: Cursor> FusedIterator for Unfused<Duplicable<T>> {}
impl<T: Copy + Sync> FusedIterator for Unfused<Copyable<T>> {}
impl<T: Send + Sync + ?Sized> FusedIterator for Unfused<Shareable<T>> {}

/// `fuse` is documented to do nothing to a `FusedIterator`, so only then does the relapse show.
/// Like all specialisation, this is blind to an `impl` that holds for `'static` alone.
#[inline]
fn is_fused<Proof>() -> bool {
    let mut probe = Unfused::<Proof>(false, PhantomData).fuse();
    probe.next().or(probe.next()).is_some()
}

/// Proof that `T` is `Copy` and `Sync`.
pub struct Copyable<T: ?Sized>(pub(crate) Type<T>);

impl<T> Copyable<T> {
    #[inline]
    pub fn copy(self, value: &T) -> Copied<T> {
        // SAFETY: `T` is `Copy`.
        Copied(ManuallyDrop::new(unsafe { std::ptr::read(value) }))
    }

    /// # Safety
    ///
    /// `field` points to a value that nothing writes meanwhile. It need not be aligned.
    #[inline]
    pub unsafe fn copy_field(self, field: *const T) -> Copied<T> {
        // SAFETY: it can be read, and `T` is `Copy`.
        Copied(ManuallyDrop::new(unsafe { field.read_unaligned() }))
    }
}

/// A value on its way to the PEs.
pub struct Copied<T>(pub(crate) ManuallyDrop<T>);

// SAFETY: only a `Copyable<T>` makes one.
unsafe impl<T> Sync for Copied<T> {}

impl<T> Copied<T> {
    #[inline]
    pub fn get(this: &Self) -> T {
        // SAFETY: `T` is `Copy`.
        unsafe { std::ptr::read(&*this.0) }
    }
}

/// Proof that `T` is `Send` and `Sync`.
pub struct Shareable<T: ?Sized>(Type<T>);

impl<T: ?Sized> Shareable<T> {
    #[inline]
    pub fn share(self, value: &T) -> Shared<'_, T> {
        Shared(value)
    }
}

/// A reference on its way to the PEs.
pub struct Shared<'a, T: ?Sized>(&'a T);

// SAFETY: only a `Shareable<T>` makes one.
unsafe impl<T: ?Sized> Sync for Shared<'_, T> {}

impl<'a, T: ?Sized> Shared<'a, T> {
    #[inline]
    pub fn get(this: &Self) -> &'a T {
        this.0
    }
}

/// An exclusive reference that the PEs take turns with.
pub struct Exclusive<'a, T: ?Sized>(*mut T, PhantomData<&'a mut T>);

// SAFETY: `T` is `Send`, and only one PE at a time calls `get`.
unsafe impl<T: ?Sized> Sync for Exclusive<'_, T> {}

impl<'a, T: ?Sized> Exclusive<'a, T> {
    #[inline]
    pub fn new(value: &'a mut T, what: &'static str) -> Result<Self, Reason> {
        Type::<T>::UNKNOWN.shareable(what).map(|_| Self(value, PhantomData))
    }

    /// # Safety
    ///
    /// Every use of an earlier result, on any PE, happens before this call.
    #[inline(always)]
    pub unsafe fn get(this: &Self) -> &'a mut T {
        // SAFETY: the pointer comes from a `&'a mut T`, and no other reference is in use.
        unsafe { &mut *this.0 }
    }
}

always_copy!(Copyable Duplicable Shareable);

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::rc::Rc;

    use super::*;

    fn verdicts<T: ?Sized>() -> [bool; 2] {
        [Type::<T>::UNKNOWN.copyable("").is_ok(), Type::<T>::UNKNOWN.shareable("").is_ok()]
    }

    #[test]
    fn bounds_are_found_without_being_declared() {
        assert_eq!(verdicts::<(f64, &str)>(), [true, true]);
        assert_eq!(
            [verdicts::<Vec<u8>>(), verdicts::<[u8]>(), verdicts::<&mut u8>()],
            [[false, true]; 3]
        );
        assert_eq!(
            [verdicts::<Rc<u8>>(), verdicts::<&Cell<u8>>(), verdicts::<*const u8>()],
            [[false, false]; 3]
        );
    }
}
