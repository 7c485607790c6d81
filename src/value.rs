//! The values that collectives carry.

use crate::sync::{AtomicU64, Relaxed};

/// A value that can travel between PEs.
///
/// Numbers, `bool`, `char` and `String` are values, and so are tuples, arrays, `Option`s, `Vec`s
/// and num-complex's `Complex` of values. A type of your own packs its fields in turn:
///
/// ```
/// use cenju::{Packer, Unpacker};
///
/// #[derive(Debug, PartialEq)]
/// struct Peak {
///     height: f64,
///     place: usize,
/// }
///
/// impl cenju::Value for Peak {
///     fn pack(&self, packer: &mut Packer<'_>) {
///         self.height.pack(packer);
///         self.place.pack(packer);
///     }
///
///     fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
///         Peak { height: f64::unpack(unpacker), place: usize::unpack(unpacker) }
///     }
/// }
///
/// let highest = cenju::Machine::new(3)?.run(|pe| {
///     let own = Peak { height: [1.0, 7.0, 2.0][pe.id()], place: pe.id() };
///     pe.all_reduce(own, |a, b| if b.height > a.height { b } else { a })
/// })?;
/// assert_eq!(highest[0], Peak { height: 7.0, place: 1 });
/// # Ok::<(), cenju::Error>(())
/// ```
pub trait Value: Sized + 'static {
    /// Packs each part of the value.
    fn pack(&self, packer: &mut Packer<'_>);

    /// Unpacks the parts that [`pack`](Self::pack) packed, in the same order.
    fn unpack(unpacker: &mut Unpacker<'_>) -> Self;
}

/// What [`Value::pack`] writes to. Pass it on to the `pack` of each part.
///
/// ```
/// # use cenju::{Packer, Unpacker, Value};
/// struct Metres(f64);
///
/// impl Value for Metres {
///     fn pack(&self, packer: &mut Packer<'_>) {
///         self.0.pack(packer);
///     }
/// #     fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
/// #         Metres(f64::unpack(unpacker))
/// #     }
/// }
/// # cenju::Machine::new(2)?.run(|pe| assert_eq!(pe.broadcast(1, Metres(pe.id() as f64)).0, 1.0))?;
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Debug)]
pub struct Packer<'a> {
    slots: std::slice::Iter<'a, AtomicU64>,
    spill: Vec<u64>,
}

impl<'a> Packer<'a> {
    /// Packs `value` into `slots`, and returns the words for which they have no room.
    #[inline]
    pub(crate) fn pack(value: &impl Value, slots: &'a [AtomicU64]) -> Vec<u64> {
        let mut packer = Self { slots: slots.iter(), spill: Vec::new() };
        value.pack(&mut packer);
        packer.spill
    }

    pub(crate) fn to_words(value: &impl Value) -> Vec<u64> {
        Packer::pack(value, &[])
    }

    #[inline]
    fn put(&mut self, word: u64) {
        match self.slots.next() {
            Some(slot) => slot.store(word, Relaxed),
            None => self.spill.push(word),
        }
    }
}

/// What [`Value::unpack`] reads from. Pass it on to the `unpack` of each part.
///
/// ```
/// # use cenju::{Packer, Unpacker, Value};
/// struct Metres(f64);
///
/// impl Value for Metres {
/// #     fn pack(&self, packer: &mut Packer<'_>) {
/// #         self.0.pack(packer);
/// #     }
///     fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
///         Metres(f64::unpack(unpacker))
///     }
/// }
/// # cenju::Machine::new(2)?.run(|pe| assert_eq!(pe.broadcast(1, Metres(pe.id() as f64)).0, 1.0))?;
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Unpacker<'a> {
    slots: std::slice::Iter<'a, AtomicU64>,
    spill: Option<std::slice::Iter<'a, u64>>,
    find_spill: &'a dyn Fn() -> &'a [u64],
}

impl<'a> Unpacker<'a> {
    /// `find_spill` gives what [`Packer::pack`] returned. It is not called for a small value.
    #[inline]
    pub(crate) fn unpack<T: Value>(
        slots: &'a [AtomicU64],
        find_spill: &'a dyn Fn() -> &'a [u64],
    ) -> T {
        T::unpack(&mut Self { slots: slots.iter(), spill: None, find_spill })
    }

    /// Undoes [`Packer::to_words`].
    pub(crate) fn from_words<T: Value>(words: &[u64]) -> T {
        Unpacker::unpack(&[], &|| words)
    }

    #[inline]
    fn take(&mut self) -> u64 {
        if let Some(slot) = self.slots.next() {
            return slot.load(Relaxed);
        }
        let find_spill = self.find_spill;
        let word = self.spill.get_or_insert_with(|| find_spill().iter()).next();
        *word.expect("`Value::unpack` read more than `pack` wrote")
    }
}

impl std::fmt::Debug for Unpacker<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Unpacker").finish_non_exhaustive()
    }
}

macro_rules! one_word {
    ($($ty:ty: $to_word:expr, $from_word:expr;)*) => {$(
        impl Value for $ty {
            #[inline]
            fn pack(&self, packer: &mut Packer<'_>) {
                packer.put($to_word(*self));
            }

            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
                $from_word(unpacker.take())
            }
        }
    )*};
    ($($integer:ty)*) => {
        one_word! { $($integer: |value| value as u64, |word| word as $integer;)* }
    };
}

one_word!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
one_word! {
    f32: |value: f32| u64::from(value.to_bits()), |word| f32::from_bits(word as u32);
    f64: f64::to_bits, f64::from_bits;
    bool: u64::from, |word| word != 0;
    char: u64::from, |word| char::from_u32(word as u32).expect("the word was packed from a `char`");
}

macro_rules! two_words {
    ($($integer:ty)*) => {$(
        impl Value for $integer {
            #[inline]
            fn pack(&self, packer: &mut Packer<'_>) {
                (*self as u64, (*self >> 64) as u64).pack(packer);
            }

            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
                Self::from(unpacker.take()) | Self::from(unpacker.take()) << 64
            }
        }
    )*};
}

two_words!(u128 i128);

impl Value for () {
    fn pack(&self, _: &mut Packer<'_>) {}

    fn unpack(_: &mut Unpacker<'_>) -> Self {}
}

macro_rules! tuples {
    ($(($($field:tt $ty:ident),+))*) => {$(
        impl<$($ty: Value),+> Value for ($($ty,)+) {
            #[inline]
            fn pack(&self, packer: &mut Packer<'_>) {
                $(self.$field.pack(packer);)+
            }

            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
                ($($ty::unpack(unpacker),)+)
            }
        }
    )*};
}

tuples! {
    (0 A)
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H)
}

impl<T: Value, const N: usize> Value for [T; N] {
    #[inline]
    fn pack(&self, packer: &mut Packer<'_>) {
        self.iter().for_each(|item| item.pack(packer));
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        std::array::from_fn(|_| T::unpack(unpacker))
    }
}

#[cfg(feature = "complex")]
impl<T: Value> Value for num_complex::Complex<T> {
    #[inline]
    fn pack(&self, packer: &mut Packer<'_>) {
        self.re.pack(packer);
        self.im.pack(packer);
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        Self::new(T::unpack(unpacker), T::unpack(unpacker))
    }
}

impl<T: Value> Value for Option<T> {
    #[inline]
    fn pack(&self, packer: &mut Packer<'_>) {
        self.is_some().pack(packer);
        self.iter().for_each(|item| item.pack(packer));
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        bool::unpack(unpacker).then(|| T::unpack(unpacker))
    }
}

impl<T: Value> Value for Vec<T> {
    fn pack(&self, packer: &mut Packer<'_>) {
        self.len().pack(packer);
        self.iter().for_each(|item| item.pack(packer));
    }

    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        (0..usize::unpack(unpacker)).map(|_| T::unpack(unpacker)).collect()
    }
}

impl Value for String {
    fn pack(&self, packer: &mut Packer<'_>) {
        self.chars().count().pack(packer);
        self.chars().for_each(|character| character.pack(packer));
    }

    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        (0..usize::unpack(unpacker)).map(|_| char::unpack(unpacker)).collect()
    }
}
