//! Turns the caller's memory into slices.
//!
//! Other PEs may be using what lies between a buffer's elements, such as their own columns of one
//! global matrix. No slice may span that, so a strided buffer goes through a packed copy.

use std::ptr::NonNull;

use bytemuck::Pod;
use cenju::__private::foreign::{NoMemory, Primitive, Stopped};
use cenju::ErrorKind;

use crate::arguments::{at_least, check_pointer};

/// `count` elements, `stride` apart, as the caller gave them. Only [`Self::write`] needs them to be
/// writable.
#[derive(Clone, Copy)]
pub(crate) struct Buffer<T> {
    /// What the header calls the pointer, and the count.
    names: [&'static str; 2],
    first: *mut T,
    count: isize,
    stride: isize,
}

impl Buffer<u8> {
    /// # Safety
    ///
    /// As for [`Self::new`].
    pub(crate) unsafe fn of_bytes<T>(
        names: [&'static str; 2],
        first: *const T,
        bytes: isize,
    ) -> Self {
        Self { names, first: first.cast_mut().cast(), count: bytes, stride: 1 }
    }
}

impl<T: Pod> Buffer<T> {
    /// # Safety
    ///
    /// The arguments keep the contract for as long as the buffer is used.
    pub(crate) unsafe fn new(
        name: &'static str,
        first: *const T,
        count: isize,
        stride: isize,
    ) -> Self {
        Self { names: [name, "count"], first: first.cast_mut(), count, stride }
    }

    pub(crate) fn len(self, pe: Primitive<'_>) -> Result<usize, Stopped> {
        self.check(pe).map(|(_, count, _)| count)
    }

    #[inline]
    pub(crate) fn read<R>(
        self,
        pe: Primitive<'_>,
        use_it: impl FnOnce(&[T]) -> Result<R, Stopped>,
    ) -> Result<R, Stopped> {
        let (first, count, stride) = self.check(pe)?;
        if stride == 1 {
            // SAFETY: `check` has passed, and by the contract nobody writes these elements now.
            // They hold arbitrary values at worst, and any will do for a `Pod`.
            return use_it(unsafe { std::slice::from_raw_parts(first, count) });
        }
        let mut packed = reserve(pe, count)?;
        // SAFETY: as above.
        packed.extend((0..count).map(|index| unsafe { first.add(index * stride).read() }));
        use_it(&packed)
    }

    #[inline]
    pub(crate) fn write(
        self,
        pe: Primitive<'_>,
        fill: impl FnOnce(&mut [T]) -> Result<(), Stopped>,
    ) -> Result<(), Stopped> {
        let (first, count, stride) = self.check(pe)?;
        if stride == 1 {
            // SAFETY: `check` has passed, and by the contract nobody else uses these elements now.
            // They hold arbitrary values at worst, and any will do for a `Pod`.
            return fill(unsafe { std::slice::from_raw_parts_mut(first, count) });
        }
        let mut packed = reserve(pe, count)?;
        packed.resize(count, T::zeroed());
        fill(&mut packed)?;
        for (index, element) in packed.into_iter().enumerate() {
            // SAFETY: as above.
            unsafe { first.add(index * stride).write(element) };
        }
        Ok(())
    }

    /// Gives an aligned pointer that is not null, with a count and a stride whose span fits `isize`.
    #[inline]
    fn check(self, pe: Primitive<'_>) -> Result<(*mut T, usize, usize), Stopped> {
        let count = at_least(pe, 0, self.names[1], self.count)?;
        let stride = at_least(pe, 1, "stride", self.stride)?;
        if count == 0 {
            return Ok((NonNull::dangling().as_ptr(), 0, 1));
        }
        check_pointer(pe, self.names[0], self.first)?;
        if (count - 1).saturating_mul(stride) >= isize::MAX as usize / size_of::<T>() {
            let cause = format_args!("no buffer can hold {count} elements, {stride} apart");
            return Err(pe.refuse(ErrorKind::Misuse, cause));
        }
        Ok((self.first, count, stride))
    }
}

pub(crate) fn reserve<T>(pe: Primitive<'_>, count: usize) -> Result<Vec<T>, Stopped> {
    let mut room = Vec::new();
    let bytes = count.saturating_mul(size_of::<T>());
    room.try_reserve_exact(count).map_err(|_| pe.refuse(ErrorKind::Limit, NoMemory(bytes)))?;
    Ok(room)
}
