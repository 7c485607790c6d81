//! Stores values as a structure of arrays, so that one vector loads the same word of many.
//!
//! A *row* of `width` values has the first word of each, then the second word of each, and so on.

use std::mem::MaybeUninit;

use crate::region::Type;

pub(super) type Byte = MaybeUninit<u8>;

/// A list: `()`, `(A, ())`, `(A, (B, ()))` and so on. Each item has words of its own size.
pub trait Values: Sized {
    const WORDS: usize;
    const BYTES: usize;
    /// The size of the largest word.
    const WIDEST: usize;

    fn are_numbers() -> bool;

    /// # Safety
    ///
    /// The items are `Copy`. `row` may be read for `width * BYTES` bytes, `lane` is less than
    /// `width`, and that lane holds values.
    unsafe fn read(row: *const Byte, width: usize, lane: usize) -> Self;

    /// # Safety
    ///
    /// `row` may be written for `width * BYTES` bytes, and `lane` is less than `width`.
    unsafe fn write(self, row: *mut Byte, width: usize, lane: usize);
}

impl Values for () {
    const WORDS: usize = 0;
    const BYTES: usize = 0;
    const WIDEST: usize = 1;

    #[inline(always)]
    fn are_numbers() -> bool {
        true
    }

    #[inline(always)]
    unsafe fn read(_: *const Byte, _: usize, _: usize) {}

    #[inline(always)]
    unsafe fn write(self, _: *mut Byte, _: usize, _: usize) {}
}

impl<T, Rest: Values> Values for (T, Rest) {
    const WORDS: usize = size_of::<T>() / word::<T>() + Rest::WORDS;
    const BYTES: usize = size_of::<T>() + Rest::BYTES;
    const WIDEST: usize = if word::<T>() > Rest::WIDEST { word::<T>() } else { Rest::WIDEST };

    #[inline(always)]
    fn are_numbers() -> bool {
        Type::<T>::UNKNOWN.is_number() && Rest::are_numbers()
    }

    #[inline(always)]
    unsafe fn read(row: *const Byte, width: usize, lane: usize) -> Self {
        let mut item = MaybeUninit::<T>::uninit();
        // SAFETY: the `T`s are the first `width * size_of::<T>()` bytes, and the rest's row follows.
        // All the bytes of a `Copy` value are another value.
        unsafe {
            copy_words::<T>((row.add(lane * word::<T>()), width), (item.as_mut_ptr().cast(), 1));
            (item.assume_init(), Rest::read(row.add(width * size_of::<T>()), width, lane))
        }
    }

    #[inline(always)]
    unsafe fn write(self, row: *mut Byte, width: usize, lane: usize) {
        let item = MaybeUninit::new(self.0);
        // SAFETY: the row is laid out as in `read`.
        unsafe {
            copy_words::<T>((item.as_ptr().cast(), 1), (row.add(lane * word::<T>()), width));
            self.1.write(row.add(width * size_of::<T>()), width, lane);
        }
    }
}

/// The bytes in each word of a `T`. They divide its size.
const fn word<T>() -> usize {
    if align_of::<T>() > 8 { 8 } else { align_of::<T>() }
}

/// Each side is its first word, and how many words lie from one to the next.
///
/// # Safety
///
/// Both sides have all the words of a `T`.
#[inline(always)]
pub(super) unsafe fn copy_words<T>(
    (from, step): (*const Byte, usize),
    (to, stride): (*mut Byte, usize),
) {
    /// Unlike with `read_unaligned`, the optimiser sees a load of a number, and not a copy of bytes.
    #[repr(C, packed)]
    struct Word<W>(MaybeUninit<W>);
    macro_rules! copy {
        ($word:ty, $index:ident) => {
            to.cast::<Word<$word>>()
                .add($index * stride)
                .write(from.cast::<Word<$word>>().add($index * step).read())
        };
    }
    let mut index = 0;
    while index < const { size_of::<T>() / word::<T>() } {
        // SAFETY: both sides have this word. A `MaybeUninit` keeps padding and provenance.
        unsafe {
            match const { word::<T>() } {
                1 => copy!(u8, index),
                2 => copy!(u16, index),
                4 => copy!(u32, index),
                _ => copy!(u64, index),
            }
        }
        index += 1;
    }
}

/// Room for a row of `WIDTH` lists. No vector of it lies across two cache lines.
#[repr(align(64))]
pub(super) struct Row<V, const WIDTH: usize>(MaybeUninit<[V; WIDTH]>);

impl<V: Values, const WIDTH: usize> Row<V, WIDTH> {
    pub(super) const EMPTY: Self = Self(MaybeUninit::uninit());

    /// # Safety
    ///
    /// The items are `Copy`, and the lane has been set.
    #[inline(always)]
    pub(super) unsafe fn get(&self, lane: usize) -> V {
        // SAFETY: a list is at least as large as its items, and a lane that has been set exists.
        unsafe { V::read(self.0.as_ptr().cast(), WIDTH, lane) }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, lane: usize, values: V) {
        assert!(lane < WIDTH);
        // SAFETY: a list is at least as large as its items.
        unsafe { values.write(self.0.as_mut_ptr().cast(), WIDTH, lane) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lane_keeps_its_own_values() {
        let values = |lane: usize| {
            (
                [lane as f32; 3],
                (lane as u8, ((lane as u16, -(lane as f64)), ((), (u128::MAX - lane as u128, ())))),
            )
        };
        let mut row = Row::<_, 5>::EMPTY;
        (0..5).for_each(|lane| row.set(lane, values(lane)));
        // SAFETY: the items are `Copy`, and all lanes have been set.
        assert!((0..5).all(|lane| unsafe { row.get(lane) } == values(lane)));
    }
}
