//! Plain data as bytes: every `stride`th element of a buffer, and owned copies of them.

use std::fmt;

use bytemuck::Pod;

/// Which elements of a buffer a transfer uses: `count` of them, `stride` apart.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) count: usize,
    pub(crate) stride: usize,
}

impl Layout {
    #[inline]
    pub(crate) fn whole<T>(buffer: &[T]) -> Self {
        Self { count: buffer.len(), stride: 1 }
    }

    /// The elements from the first used to the last, if they fit in `available`.
    #[inline]
    pub(crate) fn span(self, available: usize) -> Option<usize> {
        let span = self
            .count
            .checked_sub(1)
            .map_or(Some(0), |last| last.checked_mul(self.stride)?.checked_add(1))?;
        (self.stride > 0 && span <= available).then_some(span)
    }
}

/// `bytes` runs from the first element's start to the last one's end.
#[derive(Clone, Copy)]
pub(crate) struct Strided<B> {
    pub(crate) bytes: B,
    pub(crate) shape: Shape,
}

/// A [`Layout`] that fits its buffer, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) count: usize,
    pub(crate) size: usize,
    pub(crate) step: usize,
}

impl Shape {
    #[inline]
    pub(crate) fn of<T>(layout: Layout) -> Self {
        let stride = if layout.count > 1 { layout.stride } else { 1 };
        Self { count: layout.count, size: size_of::<T>(), step: stride * size_of::<T>() }
    }

    #[inline]
    pub(crate) fn is_contiguous(self) -> bool {
        self.step == self.size
    }

    /// Of the elements alone.
    pub(crate) fn bytes(self) -> usize {
        self.count * self.size
    }

    /// The same elements, side by side.
    #[inline]
    pub(crate) fn packed(self) -> Self {
        Self { step: self.size, ..self }
    }
}

pub(crate) type Source<'a> = Strided<&'a [u8]>;
pub(crate) type Target<'a> = Strided<&'a mut [u8]>;

impl<'a> Source<'a> {
    pub(crate) fn whole<T: Pod>(buffer: &'a [T]) -> Self {
        Self { shape: Shape::of::<T>(Layout::whole(buffer)), bytes: bytemuck::cast_slice(buffer) }
    }

    /// `None` if the layout does not fit.
    #[inline]
    pub(crate) fn of<T: Pod>(buffer: &'a [T], layout: Layout) -> Option<Self> {
        let used = &buffer[..layout.span(buffer.len())?];
        Some(Self { bytes: bytemuck::cast_slice(used), shape: Shape::of::<T>(layout) })
    }
}

impl<'a> Target<'a> {
    pub(crate) fn whole_mut<T: Pod>(buffer: &'a mut [T]) -> Self {
        let shape = Shape::of::<T>(Layout::whole(buffer));
        Self { bytes: bytemuck::cast_slice_mut(buffer), shape }
    }

    /// `None` if the layout does not fit.
    #[inline]
    pub(crate) fn of_mut<T: Pod>(buffer: &'a mut [T], layout: Layout) -> Option<Self> {
        let span = layout.span(buffer.len())?;
        Some(Self {
            bytes: bytemuck::cast_slice_mut(&mut buffer[..span]),
            shape: Shape::of::<T>(layout),
        })
    }

    /// `source` has as many elements, of the same size.
    #[inline]
    pub(crate) fn fill(&mut self, source: Source<'_>) {
        if self.shape.is_contiguous() && source.shape.is_contiguous() {
            return self.bytes.copy_from_slice(source.bytes);
        }
        self.fill_strided(source);
    }

    /// Kept apart so that `fill` is small enough to be inlined.
    fn fill_strided(&mut self, source: Source<'_>) {
        let pairs =
            self.bytes.chunks_mut(self.shape.step).zip(source.bytes.chunks(source.shape.step));
        // A constant size turns each copy into one move.
        match self.shape.size {
            4 => pairs.for_each(|(to, from)| to[..4].copy_from_slice(&from[..4])),
            8 => pairs.for_each(|(to, from)| to[..8].copy_from_slice(&from[..8])),
            size => pairs.for_each(|(to, from)| to[..size].copy_from_slice(&from[..size])),
        }
    }

    /// `packed` holds as many elements, side by side.
    #[inline]
    pub(crate) fn unpack(&mut self, packed: &Packed) {
        let shape = self.shape.packed();
        self.fill(Source { bytes: &packed.room()[..shape.count * shape.size], shape });
    }
}

/// What fits in a queue's slot, in one cache line with its header.
const INLINE_BYTES: usize = 24;

/// A copy of some elements, side by side. Whoever holds it knows their size.
pub(crate) enum Packed {
    Inline { count: u8, words: [u64; INLINE_BYTES / 8] },
    Heap { count: usize, bytes: Box<[u8]> },
}

/// A copy of so many bytes could not be made.
pub struct NoMemory(pub usize);

impl fmt::Display for NoMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "there is no memory for a copy of {} bytes", self.0)
    }
}

impl Packed {
    #[inline]
    pub(crate) fn of(source: Source<'_>) -> Result<Self, NoMemory> {
        let length = source.bytes.len();
        if source.shape.is_contiguous() && length > INLINE_BYTES {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(length).map_err(|_| NoMemory(length))?;
            bytes.extend_from_slice(source.bytes);
            return Ok(Self::Heap { count: source.shape.count, bytes: bytes.into() });
        }
        Self::filled_by(source.shape, |mut target| target.fill(source))
    }

    #[inline]
    pub(crate) fn filled_by(shape: Shape, fill: impl FnOnce(Target<'_>)) -> Result<Self, NoMemory> {
        let (length, shape) = (shape.count * shape.size, shape.packed());
        if length <= INLINE_BYTES
            && let Ok(count) = shape.count.try_into()
        {
            let mut words = [0; INLINE_BYTES / 8];
            fill(Target { bytes: &mut bytemuck::bytes_of_mut(&mut words)[..length], shape });
            return Ok(Self::Inline { count, words });
        }
        let mut bytes = bytemuck::try_zeroed_slice_box(length).map_err(|()| NoMemory(length))?;
        fill(Target { bytes: &mut bytes, shape });
        Ok(Self::Heap { count: shape.count, bytes })
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        match *self {
            Self::Inline { count, .. } => count.into(),
            Self::Heap { count, .. } => count,
        }
    }

    #[inline]
    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Inline { .. } => 0,
            Self::Heap { bytes, .. } => bytes.len(),
        }
    }

    #[inline]
    fn room(&self) -> &[u8] {
        match self {
            Self::Inline { words, .. } => bytemuck::bytes_of(words),
            Self::Heap { bytes, .. } => bytes,
        }
    }
}
