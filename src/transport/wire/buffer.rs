//! Byte vectors whose memory is used again. Fresh pages cost more than the copy that fills them.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use crate::sync::Mutex;

/// The allocator recycles smaller blocks well by itself.
const SMALLEST_SPARE: usize = 64 << 10;
const MOST_SPARE_BYTES: usize = 64 << 20;

/// Oldest first.
static SPARES: LazyLock<Mutex<Vec<Vec<u8>>>> = LazyLock::new(Mutex::default);

pub(crate) struct Buffer(Vec<u8>);

impl Buffer {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        let spare = || {
            let mut spares = SPARES.lock();
            let fitting = capacity..capacity.saturating_mul(2);
            let index = spares.iter().rposition(|spare| fitting.contains(&spare.capacity()))?;
            Some(spares.remove(index))
        };
        let spare = if capacity < SMALLEST_SPARE { None } else { spare() };
        Self(spare.unwrap_or_else(|| Vec::with_capacity(capacity)))
    }

    /// Appends `length` zeros, and returns them.
    pub(crate) fn grow(&mut self, length: usize) -> &mut [u8] {
        let start = self.len();
        self.resize(start + length, 0);
        &mut self[start..]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !(SMALLEST_SPARE..=MOST_SPARE_BYTES).contains(&self.capacity()) {
            return;
        }
        self.clear();
        let mut spares = SPARES.lock();
        spares.push(std::mem::take(&mut self.0));
        let mut total: usize = spares.iter().map(Vec::capacity).sum();
        while total > MOST_SPARE_BYTES {
            total -= spares.remove(0).capacity();
        }
    }
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}
