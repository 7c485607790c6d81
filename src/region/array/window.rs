//! Tells the optimiser that an innermost loop has some elements to itself.
//!
//! It uses vectors once it knows that no other pointer reaches what the loop writes, and it learns
//! that only from a `&mut` parameter of the very function that holds the loop.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::view::{Layout, View, retype};
use crate::region::probe::Type;
use crate::region::{Int, Iterations};

type Byte = MaybeUninit<u8>;

/// What an innermost loop writes of one row.
pub struct Window<'a> {
    bytes: *mut [Byte],
    /// The last subscript of its first element.
    first: Int,
    borrow: PhantomData<&'a mut ()>,
}

/// The way into a [`Window`], while its loop runs.
#[derive(Clone, Copy)]
pub struct Cursor(Option<(*mut Byte, Int)>);

/// For an access that goes through a window in some loops, but not in this one.
pub const NO_WINDOW: Cursor = Cursor(None);

impl<'a, L: Layout<DEPTH>, const DEPTH: usize> View<'a, L, DEPTH, true> {
    /// The elements at `origin`, with `step` times each iteration added to the last subscript.
    ///
    /// # Safety
    ///
    /// The rules of a [`View`] hold for each of them until the window has been used, and there is at
    /// least one iteration. `step` is -1, 0 or 1.
    #[inline(always)]
    pub unsafe fn window(
        self,
        Iterations { start, end }: Iterations,
        mut origin: [Int; DEPTH],
        step: i64,
    ) -> Window<'a> {
        let first = origin[DEPTH - 1] + if step < 0 { end - 1 } else { start } * step;
        let length = if step == 0 { Int(1) } else { end - start };
        origin[DEPTH - 1] = first + length - 1;
        self.debug_assert_has(origin);
        origin[DEPTH - 1] = first;
        self.debug_assert_has(origin);
        // SAFETY: by rule 1 there is such an element.
        let address = unsafe { L::locate(&self.0, origin) }.cast();
        // Elements that lie apart may have those of other PEs between them.
        let length = if L::is_dense(&self.0) { length.0 as usize } else { 0 };
        let size = length.wrapping_mul(size_of::<L::Element>());
        Window {
            bytes: std::ptr::slice_from_raw_parts_mut(address, size),
            first,
            borrow: PhantomData,
        }
    }

    /// How many elements a box of this shape has, if nothing lies between them, and otherwise 0.
    #[inline(always)]
    pub fn contiguous(self, shape: [i64; DEPTH]) -> usize {
        let (mut steps, mut count, mut level) = ([Int(0); DEPTH], 1, 0);
        while level < DEPTH {
            (steps[level], count, level) =
                (Int(shape[level] - 1), count * shape[level] as usize, level + 1);
        }
        if L::distance(steps) == Some((count - 1) * size_of::<L::Element>()) { count } else { 0 }
    }

    /// Does [`scalar_iteration`] if an element has more words than the optimiser can load for several iterations at once.
    #[inline(always)]
    pub fn scalar_if_large(self) {
        if size_of::<L::Element>() > 8 * align_of::<L::Element>() {
            scalar_iteration();
        }
    }

    /// For an access whose element is in the cursor's window, if there is one.
    #[inline(always)]
    pub fn through(self, cursor: Cursor) -> Through<'a, L, DEPTH> {
        Through(self, cursor)
    }
}

/// A window for one iteration, of `count` values from `first` on.
///
/// # Safety
///
/// The rules of a view hold for writing all of them until the window has been used, and for the first
/// even if `count` is 0. `T` is sized.
#[inline(always)]
pub unsafe fn window_at<'a, T: ?Sized>(first: *const T, count: usize) -> Window<'a> {
    // SAFETY: the first value is there, and no other PE uses it.
    let size = count * size_of_val(unsafe { &*first });
    let bytes = std::ptr::slice_from_raw_parts_mut(first.cast_mut().cast(), size);
    Window { bytes, first: Int(0), borrow: PhantomData }
}

impl Cursor {
    /// The way to `place` through a window that [`window_at`] has made of `first` and `count`.
    ///
    /// # Safety
    ///
    /// Unless `count` is 0, the place is in that window.
    #[inline(always)]
    pub unsafe fn reach<T: ?Sized>(self, first: *const T, count: usize, place: *const T) -> *mut T {
        match self.0 {
            // SAFETY: so both are in one allocation, and `T` is sized.
            Some((start, _)) if count > 0 => unsafe {
                retype(start.byte_offset(place.byte_offset_from(first)))
            },
            _ => place.cast_mut(),
        }
    }
}

/// Keeps the optimiser from giving each lane an iteration of the loop around this, so that it looks for vectors within one.
#[inline(always)]
pub fn scalar_iteration() {
    std::hint::black_box(());
}

pub struct Through<'a, L: Layout<DEPTH>, const DEPTH: usize>(View<'a, L, DEPTH, true>, Cursor);

impl<'a, L: Layout<DEPTH>, const DEPTH: usize> Through<'a, L, DEPTH> {
    /// # Safety
    ///
    /// As for [`View::at`]. The element is in the window, and the result is not used after its loop.
    #[inline(always)]
    pub unsafe fn at<T: ?Sized>(self, ty: Type<T>, subscripts: [Int; DEPTH]) -> &'a T {
        // SAFETY: by rule 2 nothing writes the element meanwhile.
        unsafe { &*self.pointer(ty, subscripts) }
    }

    /// # Safety
    ///
    /// As for [`Self::at`].
    #[inline(always)]
    pub unsafe fn at_mut<T: ?Sized>(self, ty: Type<T>, subscripts: [Int; DEPTH]) -> &'a mut T {
        // SAFETY: by rule 2 nothing else uses the element meanwhile.
        unsafe { &mut *self.pointer(ty, subscripts) }
    }

    #[inline(always)]
    unsafe fn pointer<T: ?Sized>(self, ty: Type<T>, subscripts: [Int; DEPTH]) -> *mut T {
        self.0.debug_assert_has(subscripts);
        match self {
            // SAFETY: the element is that far into the window, and by rule 3 the pointers are of one type.
            Self(view, Cursor(Some((start, first)))) if L::is_dense(&view.0) => unsafe {
                retype(start.cast::<L::Element>().add((subscripts[DEPTH - 1] - first).0 as usize))
            },
            // SAFETY: the contract is the same.
            Self(view, _) => unsafe { view.pointer(ty, subscripts) },
        }
    }
}

/// Runs `body` with a cursor for each window.
#[inline(always)]
pub fn exclusive<'a, const N: usize>(windows: [Window<'a>; N], body: impl FnMut([Cursor; N]))
where
    [Window<'a>; N]: Windows<N>,
{
    windows.open(body);
}

pub trait Windows<const N: usize> {
    fn open(self, body: impl FnMut([Cursor; N]));
}

/// Implements `Windows` for as many as there are pairs of names, and for each smaller number.
macro_rules! windows {
    ($count:expr;) => {};
    ($count:expr; $($window:ident $bytes:ident),+) => {
        impl Windows<{ $count }> for [Window<'_>; $count] {
            #[inline(always)]
            fn open(self, body: impl FnMut([Cursor; $count])) {
                trait Loop {
                    #[allow(clippy::too_many_arguments, reason = "each window must be a parameter")]
                    fn run(&mut self, $($bytes: &mut [Byte]),+);
                }
                impl<F: FnMut([Cursor; $count])> Loop for (F, [Int; $count]) {
                    #[inline(always)]
                    fn run(&mut self, $($bytes: &mut [Byte]),+) {
                        let [$($window),+] = self.1;
                        self.0([$(Cursor(Some(($bytes.as_mut_ptr(), $window)))),+]);
                    }
                }
                let [$($window),+] = self;
                // The `dyn` hides the call from rustc's own inliner, which would forget the parameters.
                let body: &mut dyn Loop = &mut (body, [$($window.first),+]);
                // LLVM's forgets them if the caller has anything to drop, so the call has a caller of its own.
                inline_late(
                    #[inline(always)]
                    // SAFETY: a window's maker has promised that nothing else uses its elements, which
                    // lie side by side. Any byte is a `MaybeUninit`, and this is the window's one use.
                    || unsafe { body.run($(&mut *$window.bytes),+) },
                );
            }
        }
        windows!(@fewer $count; $($window $bytes),+);
    };
    (@fewer $count:expr; $window:ident $bytes:ident $(, $windows:ident $others:ident)*) => {
        windows!($count - 1; $($windows $others),*);
    };
}

windows!(32;
    w0 b0, w1 b1, w2 b2, w3 b3, w4 b4, w5 b5, w6 b6, w7 b7,
    w8 b8, w9 b9, w10 b10, w11 b11, w12 b12, w13 b13, w14 b14, w15 b15,
    w16 b16, w17 b17, w18 b18, w19 b19, w20 b20, w21 b21, w22 b22, w23 b23,
    w24 b24, w25 b25, w26 b26, w27 b27, w28 b28, w29 b29, w30 b30, w31 b31
);

/// Calls `body`, which is `#[inline(always)]`, so that LLVM simplifies it before it inlines it.
#[inline(always)]
fn inline_late(mut body: impl FnMut()) {
    // The table of a `dyn FnMut` has a `call_once` too, which would be two more copies to optimise.
    trait Body {
        fn run(&mut self);
    }
    impl<F: FnMut()> Body for F {
        #[inline(always)]
        fn run(&mut self) {
            self()
        }
    }
    (&mut body as &mut dyn Body).run()
}
