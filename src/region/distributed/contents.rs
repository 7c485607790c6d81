//! Reads a value of any type for a digest, without padding, addresses or any of the user's code.
//!
//! Generated code can put no bound on the type. So a value is either all initialised bytes, or one
//! of a list of standard types that is searched by `TypeId`, or it cannot be read.

use std::any::TypeId;
use std::ops::Range;

#[cfg(feature = "complex")]
use num_complex::{Complex32, Complex64};

use super::digest::Digest;
use crate::region::probe::Type;

#[derive(Clone, Copy)]
pub(super) enum Reader {
    /// Every byte is initialised, and none is part of a pointer.
    Bytes,
    /// Takes the address of a value.
    Standard(unsafe fn(*const u8, &mut Digest)),
}

impl Reader {
    /// A type that has a reader has no destructor of the user's.
    pub(super) fn of<T>() -> Option<Self> {
        // `Option` can be as small only by telling the values of `T` from `None` by that one byte,
        // so the byte is always initialised. This takes in an enum that has no fields.
        let is_tag = size_of::<T>() == 1 && size_of::<Option<T>>() == 1;
        let is_small = (size_of::<T>() == 0 || is_tag) && !std::mem::needs_drop::<T>();
        if is_small { Some(Self::Bytes) } else { Self::of_any_size::<T>() }
    }

    fn of_any_size<T: ?Sized>() -> Option<Self> {
        match Type::<T>::UNKNOWN.is_all_bytes() {
            true => Some(Self::Bytes),
            false => standard(typeid::of::<T>()),
        }
    }

    /// # Safety
    ///
    /// The `size` bytes at `value` are a value of the reader's type, which nothing is writing.
    #[inline]
    pub(super) unsafe fn read(self, value: *const u8, size: usize, digest: &mut Digest) {
        match self {
            // SAFETY: by the contract, and such a type has no uninitialised bytes.
            Self::Bytes => digest.write(unsafe { std::slice::from_raw_parts(value, size) }),
            // SAFETY: by the contract, and the function was chosen for that type.
            Self::Standard(read) => unsafe { read(value, digest) },
        }
    }
}

/// Finds the reader of a `T`, if it has one.
pub struct Lookup<T: ?Sized>(pub(super) fn() -> Option<Reader>, Type<T>);

impl<T> Type<T> {
    #[inline(always)]
    pub fn __cenju_reader(self) -> Lookup<T> {
        Lookup(Reader::of::<T>, self)
    }
}

/// Takes the place of the inherent method where `T` may be unsized.
pub trait UnsizedReader<T: ?Sized> {
    fn __cenju_reader(self) -> Lookup<T>;
}

impl<T: ?Sized> UnsizedReader<T> for Type<T> {
    #[inline(always)]
    fn __cenju_reader(self) -> Lookup<T> {
        Lookup(Reader::of_any_size::<T>, self)
    }
}

/// The first reader that `$find` gives for one of some types.
macro_rules! first_of {
    ($find:ident($ty:ident): $($each:ty),*) => {
        [$($find::<$each>),*].iter().find_map(|find| find($ty))
    };
}

fn standard(ty: TypeId) -> Option<Reader> {
    // No other build has a use for several hundred instances.
    if !cfg!(feature = "mpi") {
        return None;
    }
    let found = first_of!(made_of(ty): f64, f32, bool, char, usize, u8, u16, u32, u64, u128)
        .or_else(|| first_of!(made_of(ty): isize, i8, i16, i32, i64, i128));
    #[cfg(feature = "complex")]
    let found = found.or_else(|| first_of!(made_of(ty): Complex64, Complex32));
    found.or_else(|| first_of!(exactly(ty): &str, String, &String))
}

fn made_of<N: Contents + 'static>(ty: TypeId) -> Option<Reader> {
    first_of!(exactly(ty): &N, &mut N, Option<N>, (N, N), (N, N, N), Range<N>)
        .or_else(|| first_of!(exactly(ty): &[N], &mut [N], Box<[N]>, Vec<N>, &Vec<N>, &mut Vec<N>))
        .or_else(|| first_of!(exactly(ty): &[Vec<N>], Vec<Vec<N>>, &Vec<Vec<N>>))
}

fn exactly<T: Contents + 'static>(ty: TypeId) -> Option<Reader> {
    // SAFETY: the caller of `Reader::read` passes a `T`, lifetimes aside, and nothing is kept.
    let read = |value: *const u8, digest: &mut _| unsafe { &*value.cast::<T>() }.read(digest);
    (ty == TypeId::of::<T>()).then_some(Reader::Standard(read))
}

/// Different values of one type write different streams, and none is the start of another.
trait Contents {
    fn read(&self, digest: &mut Digest);

    fn read_all(items: &[Self], digest: &mut Digest)
    where
        Self: Sized,
    {
        items.iter().for_each(|item| item.read(digest));
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Contents for $ty {
            fn read(&self, digest: &mut Digest) {
                digest.write(bytemuck::bytes_of(self));
            }

            fn read_all(items: &[Self], digest: &mut Digest) {
                digest.write(bytemuck::cast_slice(items));
            }
        }
    )*};
}

numbers!(f64, f32, usize, u8, u16, u32, u64, u128, isize, i8, i16, i32, i64, i128, bool, char);
#[cfg(feature = "complex")]
numbers!(Complex64, Complex32);

macro_rules! contents {
    ($([$($generics:tt)*] $ty:ty => |$value:pat_param, $digest:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Contents for $ty {
            fn read(&self, $digest: &mut Digest) {
                let $value = self;
                $body;
            }
        }
    )*};
}

contents! {
    [T: Contents + ?Sized] &T => |target, digest| T::read(target, digest);
    [T: Contents + ?Sized] &mut T => |target, digest| T::read(target, digest);
    [T: Contents + ?Sized] Box<T> => |target, digest| T::read(target, digest);
    [T: Contents] [T] => |items, digest| (items.len().read(digest), T::read_all(items, digest));
    [T: Contents] Vec<T> => |items, digest| items[..].read(digest);
    [T: Contents] Option<T> => |item, digest| item.as_slice().read(digest);
    [T: Contents] (T, T) => |(a, b), digest| <&T>::read_all(&[a, b], digest);
    [T: Contents] (T, T, T) => |(a, b, c), digest| <&T>::read_all(&[a, b, c], digest);
    [T: Contents] Range<T> => |range, digest| (&range.start, &range.end).read(digest);
    [] str => |text, digest| text.as_bytes().read(digest);
    [] String => |text, digest| text.as_bytes().read(digest);
}

#[cfg(test)]
mod tests {
    use std::mem::MaybeUninit;

    use super::*;

    #[test]
    fn padding_and_addresses_are_never_taken_for_bytes() {
        fn is_bytes<T>() -> bool {
            matches!(Reader::of::<T>(), Some(Reader::Bytes))
        }
        assert!(is_bytes::<[f32; 3]>() && is_bytes::<char>() && is_bytes::<std::cmp::Ordering>());
        assert!(!is_bytes::<(u8, f64)>() && !is_bytes::<Option<u8>>());
        assert!(!is_bytes::<MaybeUninit<u8>>() && !is_bytes::<MaybeUninit<bool>>());
        assert!(!is_bytes::<&u8>() && !is_bytes::<fn()>() && !is_bytes::<*const u8>());
    }
}
