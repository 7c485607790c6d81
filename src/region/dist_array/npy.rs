//! The header of a file in NumPy's `.npy` format, as `numpy.lib.format` describes it.

use std::io::{self, ErrorKind, Read};

use bytemuck::Pod;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The elements begin at a multiple of it.
const ALIGNMENT: usize = 64;
/// NumPy itself refuses a header of more than 10,000 bytes.
const LONGEST_HEADER: usize = 1 << 16;

/// An element that a `.npy` file can hold: an integer of up to 64 bits, a float or a `Complex` float.
pub trait NpyElement: Pod + Send + Sync + sealed::Kind {}

mod sealed {
    pub trait Kind {
        /// NumPy's letter for it.
        const KIND: char;
    }
}

macro_rules! elements {
    ($kind:literal: $($ty:ty),*) => {$(
        impl sealed::Kind for $ty {
            const KIND: char = $kind;
        }
        impl NpyElement for $ty {}
    )*};
}

elements!('i': i8, i16, i32, i64, isize);
elements!('u': u8, u16, u32, u64, usize);
elements!('f': f32, f64);
#[cfg(feature = "complex")]
elements!('c': num_complex::Complex<f32>, num_complex::Complex<f64>);

/// NumPy's code for the type, without its order of bytes.
fn code<T: NpyElement>() -> String {
    format!("{}{}", T::KIND, size_of::<T>())
}

/// Reverses the bytes of each number.
pub(super) fn swap_bytes<T: NpyElement>(elements: &mut [T]) {
    let width = size_of::<T>() / if T::KIND == 'c' { 2 } else { 1 };
    bytemuck::cast_slice_mut::<T, u8>(elements).chunks_mut(width).for_each(<[u8]>::reverse);
}

const NATIVE_ORDER: char = if cfg!(target_endian = "little") { '<' } else { '>' };

/// All that comes before the elements, which are in row-major order and have this machine's order of bytes.
pub(super) fn header<T: NpyElement>(shape: &[usize]) -> Vec<u8> {
    let extents = Vec::from_iter(shape.iter().map(usize::to_string)).join(", ");
    let (order, comma) = (
        if size_of::<T>() == 1 { '|' } else { NATIVE_ORDER },
        if shape.len() == 1 { "," } else { "" },
    );
    let text = format!(
        "{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({extents}{comma}), }}",
        code::<T>()
    );
    let prefix = MAGIC.len() + 4;
    let length = (prefix + text.len() + 1).next_multiple_of(ALIGNMENT) - prefix;
    let padded = format!("{text:0$}\n", length - 1);
    let length = u16::try_from(length).expect("an array has few dimensions");
    [MAGIC, &[1, 0], &length.to_le_bytes(), padded.as_bytes()].concat()
}

/// How a file holds its elements.
#[derive(Hash)]
pub(super) struct Header<const D: usize> {
    pub(super) shape: [usize; D],
    pub(super) is_column_major: bool,
    pub(super) is_swapped: bool,
    /// The bytes before the first element.
    pub(super) length: u64,
}

impl<const D: usize> Header<D> {
    /// Fails unless the file has `T`s in `D` dimensions.
    pub(super) fn read<T: NpyElement>(mut file: impl Read) -> io::Result<Self> {
        let mut take = |count: usize| {
            let mut bytes = Vec::new();
            file.by_ref().take(count as u64).read_to_end(&mut bytes).map(|_| bytes)
        };
        let truncated =
            || io::Error::new(ErrorKind::UnexpectedEof, "it is truncated within its header");
        let width = match take(MAGIC.len() + 2)?.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            Some([major, _]) => {
                return Err(invalid(format!(
                    "it has version {major} of the format, and 3 is the latest that is known"
                )));
            }
            Some(_) => return Err(truncated()),
            None => return Err(invalid("it is not a `.npy` file".to_owned())),
        };
        let length = Some(take(width)?).filter(|own| own.len() == width).ok_or_else(truncated)?;
        let length = length.iter().rfold(0, |high, &low| high << 8 | usize::from(low));
        if length > LONGEST_HEADER {
            return Err(invalid(format!("its header has more than {LONGEST_HEADER} bytes")));
        }
        let text = Some(take(length)?).filter(|own| own.len() == length).ok_or_else(truncated)?;
        let text = String::from_utf8_lossy(&text).replace('"', "'");
        let (ty, is_column_major, shape) = fields(&text).ok_or_else(|| {
            invalid("its header does not describe an array of numbers".to_owned())
        })?;
        if ty.trim_start_matches(['<', '>', '|', '=']) != code::<T>() {
            let wanted = std::any::type_name::<T>();
            return Err(invalid(format!(
                "its elements have NumPy's type '{ty}', but `{wanted}` is '{}'",
                code::<T>()
            )));
        }
        let shape = <[usize; D]>::try_from(shape).map_err(|shape| {
            invalid(format!("it has the shape {shape:?}, but the `DistArray` has {D} dimensions"))
        })?;
        let is_swapped = ty.starts_with(['<', '>']) && !ty.starts_with(NATIVE_ORDER);
        Ok(Self {
            shape,
            is_column_major,
            is_swapped,
            length: (MAGIC.len() + 2 + width + length) as u64,
        })
    }
}

/// The type, the order and the shape in a Python dictionary that has only single quotes.
#[inline]
fn fields(text: &str) -> Option<(&str, bool, Vec<usize>)> {
    let value =
        |key: &str| Some(text.split_once(key)?.1.trim_start().strip_prefix(':')?.trim_start());
    let (ty, _) = value("'descr'")?.strip_prefix('\'')?.split_once('\'')?;
    let order = value("'fortran_order'")?;
    let is_column_major = order.starts_with("True");
    (is_column_major || order.starts_with("False")).then_some(())?;
    let (extents, _) = value("'shape'")?.strip_prefix('(')?.split_once(')')?;
    // Python 2 wrote `3L`.
    let extents = extents
        .split_terminator(',')
        .map(|own| own.trim().trim_end_matches('L'))
        .filter(|own| !own.is_empty());
    Some((ty, is_column_major, extents.map(|own| own.parse().ok()).collect::<Option<_>>()?))
}

pub(super) fn invalid(cause: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause)
}
