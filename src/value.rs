//! The values that collectives carry.

/// A value that can travel between PEs as 64-bit words.
///
/// Numbers, `bool`, `char` and `String` are values, and so are tuples, arrays, `Option`s and
/// `Vec`s of values. A type of your own packs its fields in turn:
///
/// ```
/// #[derive(Debug, PartialEq)]
/// struct Peak {
///     height: f64,
///     place: usize,
/// }
///
/// impl cenju::Value for Peak {
///     fn pack(&self, put: &mut impl FnMut(u64)) {
///         self.height.pack(put);
///         self.place.pack(put);
///     }
///
///     fn unpack(take: &mut impl FnMut() -> u64) -> Self {
///         Peak { height: f64::unpack(take), place: usize::unpack(take) }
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
    /// Hands the value to `put`, a word at a time.
    fn pack(&self, put: &mut impl FnMut(u64));

    /// Rebuilds a value from exactly the words that [`pack`](Self::pack) gave.
    fn unpack(take: &mut impl FnMut() -> u64) -> Self;
}

macro_rules! one_word {
    ($($ty:ty: $to_word:expr, $from_word:expr;)*) => {$(
        impl Value for $ty {
            #[inline]
            fn pack(&self, put: &mut impl FnMut(u64)) {
                put($to_word(*self));
            }

            #[inline]
            fn unpack(take: &mut impl FnMut() -> u64) -> Self {
                $from_word(take())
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
            fn pack(&self, put: &mut impl FnMut(u64)) {
                (*self as u64, (*self >> 64) as u64).pack(put);
            }

            #[inline]
            fn unpack(take: &mut impl FnMut() -> u64) -> Self {
                Self::from(take()) | Self::from(take()) << 64
            }
        }
    )*};
}

two_words!(u128 i128);

impl Value for () {
    fn pack(&self, _: &mut impl FnMut(u64)) {}

    fn unpack(_: &mut impl FnMut() -> u64) -> Self {}
}

macro_rules! tuples {
    ($(($($field:tt $ty:ident),+))*) => {$(
        impl<$($ty: Value),+> Value for ($($ty,)+) {
            #[inline]
            fn pack(&self, put: &mut impl FnMut(u64)) {
                $(self.$field.pack(put);)+
            }

            #[inline]
            fn unpack(take: &mut impl FnMut() -> u64) -> Self {
                ($($ty::unpack(take),)+)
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
    fn pack(&self, put: &mut impl FnMut(u64)) {
        self.iter().for_each(|item| item.pack(put));
    }

    #[inline]
    fn unpack(take: &mut impl FnMut() -> u64) -> Self {
        std::array::from_fn(|_| T::unpack(take))
    }
}

impl<T: Value> Value for Option<T> {
    #[inline]
    fn pack(&self, put: &mut impl FnMut(u64)) {
        self.is_some().pack(put);
        self.iter().for_each(|item| item.pack(put));
    }

    #[inline]
    fn unpack(take: &mut impl FnMut() -> u64) -> Self {
        bool::unpack(take).then(|| T::unpack(take))
    }
}

impl<T: Value> Value for Vec<T> {
    fn pack(&self, put: &mut impl FnMut(u64)) {
        self.len().pack(put);
        self.iter().for_each(|item| item.pack(put));
    }

    fn unpack(take: &mut impl FnMut() -> u64) -> Self {
        (0..usize::unpack(take)).map(|_| T::unpack(take)).collect()
    }
}

impl Value for String {
    fn pack(&self, put: &mut impl FnMut(u64)) {
        self.chars().count().pack(put);
        self.chars().for_each(|character| character.pack(put));
    }

    fn unpack(take: &mut impl FnMut() -> u64) -> Self {
        (0..usize::unpack(take)).map(|_| char::unpack(take)).collect()
    }
}
