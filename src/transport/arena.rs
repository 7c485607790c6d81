//! Memory that any PE may write. It is made of atomic words, so a race is never undefined.

use crate::strided::{Shape, Source, Target};
use crate::sync::{AtomicU64, Relaxed, zeroed_words};

const WORD: usize = size_of::<u64>();
/// Keeps the blocks of two PEs out of one cache line.
const GAP_WORDS: usize = if cfg!(loom) { 0 } else { 16 };

/// One block for each PE.
pub(crate) struct Arena {
    words: Box<[AtomicU64]>,
    words_per_block: usize,
}

/// Some elements of one block. They have been found to lie inside it.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// In bytes, as is `shape`.
    pub(crate) start: usize,
    pub(crate) shape: Shape,
}

impl Arena {
    /// `None` if the memory cannot be had. Pages are first touched by whoever uses them.
    pub(crate) fn new(pes: usize, bytes_per_block: usize) -> Option<Self> {
        let words_per_block = bytes_per_block.div_ceil(WORD) + GAP_WORDS;
        Some(Self { words: zeroed_words(words_per_block.checked_mul(pes)?)?, words_per_block })
    }

    #[inline]
    pub(crate) fn write(&self, pe: usize, place: Place, source: Source<'_>) {
        let block = self.block(pe);
        if place.shape.is_contiguous() && source.shape.is_contiguous() {
            return write(block, place.start, source.bytes);
        }
        for (index, element) in source.bytes.chunks(source.shape.step).enumerate() {
            write(block, place.start + index * place.shape.step, &element[..place.shape.size]);
        }
    }

    #[inline]
    pub(crate) fn read(&self, pe: usize, place: Place, target: Target<'_>) {
        let block = self.block(pe);
        if place.shape.is_contiguous() && target.shape.is_contiguous() {
            return read(block, place.start, target.bytes);
        }
        for (index, element) in target.bytes.chunks_mut(target.shape.step).enumerate() {
            read(block, place.start + index * place.shape.step, &mut element[..place.shape.size]);
        }
    }

    #[inline]
    fn block(&self, pe: usize) -> &[AtomicU64] {
        &self.words[pe * self.words_per_block..][..self.words_per_block]
    }
}

/// How many of `length` bytes at `start` come before the first whole word.
#[inline]
fn head_length(start: usize, length: usize) -> usize {
    (start.wrapping_neg() % WORD).min(length)
}

#[inline]
fn write(block: &[AtomicU64], start: usize, bytes: &[u8]) {
    let (head, rest) = bytes.split_at(head_length(start, bytes.len()));
    let (words, tail) = rest.as_chunks::<WORD>();
    write_part(block, start, head);
    write_words(&block[start.div_ceil(WORD)..][..words.len()], words);
    write_part(block, start + bytes.len() - tail.len(), tail);
}

/// Atomic stores are never merged into vectors, so the loop is at least unrolled by hand.
#[inline]
fn write_words(cells: &[AtomicU64], words: &[[u8; WORD]]) {
    let store = |cells: &[AtomicU64], words: &[[u8; WORD]]| {
        cells
            .iter()
            .zip(words)
            .for_each(|(cell, word)| cell.store(u64::from_ne_bytes(*word), Relaxed));
    };
    let ((cell_lines, last_cells), (lines, last_words)) =
        (cells.as_chunks::<8>(), words.as_chunks::<8>());
    for (cells, line) in cell_lines.iter().zip(lines) {
        prefetch_ahead_of(line);
        store(cells, line);
    }
    store(last_cells, last_words);
}

/// With eight loads and stores to a line, the processor by itself fetches too few lines at once.
#[inline]
fn prefetch_ahead_of<T>(_line: &T) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

        const LINES_AHEAD: usize = 48;
        let ahead = std::ptr::from_ref(_line).wrapping_add(LINES_AHEAD);
        // SAFETY: every x86-64 has SSE, and a prefetch accesses nothing, whatever its address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(ahead.cast()) };
    }
}

/// The rest of the word may be another PE's to write, so it is updated in one step.
#[inline]
fn write_part(block: &[AtomicU64], start: usize, bytes: &[u8]) {
    if !bytes.is_empty() {
        let _ = block[start / WORD].fetch_update(Relaxed, Relaxed, |old| {
            let mut word = old.to_ne_bytes();
            word[start % WORD..][..bytes.len()].copy_from_slice(bytes);
            Some(u64::from_ne_bytes(word))
        });
    }
}

#[inline]
fn read(block: &[AtomicU64], start: usize, bytes: &mut [u8]) {
    let end = start + bytes.len();
    let (head, rest) = bytes.split_at_mut(head_length(start, bytes.len()));
    let (words, tail) = rest.as_chunks_mut::<WORD>();
    read_part(block, start, head);
    for (cell, word) in block[start.div_ceil(WORD)..][..words.len()].iter().zip(words) {
        *word = cell.load(Relaxed).to_ne_bytes();
    }
    read_part(block, end - tail.len(), tail);
}

#[inline]
fn read_part(block: &[AtomicU64], start: usize, bytes: &mut [u8]) {
    if !bytes.is_empty() {
        let word = block[start / WORD].load(Relaxed).to_ne_bytes();
        bytes.copy_from_slice(&word[start % WORD..][..bytes.len()]);
    }
}
