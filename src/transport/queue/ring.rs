//! A single-producer, single-consumer queue: a small ring, and a list behind a lock for what
//! overflows it.
//!
//! Items are numbered from 0. Item `n` is in slot `n % SLOTS` if there was room, and in the list
//! if not. The safety comments cite these rules:
//!
//! 1. There is one [`Producer`] and one [`Consumer`], and each is used through `&mut`.
//! 2. The producer writes item `n` to its slot only after acquiring `taken > n - SLOTS`, and then
//!    releases `filled = n + 1`.
//! 3. The consumer reads item `n` from its slot only after acquiring `filled == n + 1`, and then
//!    releases `taken = n + 1`.

use std::collections::VecDeque;
use std::mem::MaybeUninit;

use crate::sync::{
    Acquire, Arc, AtomicBool, AtomicU64, CachePadded, Mutex, Relaxed, Release, SeqCst, UnsafeCell,
    fence,
};

const SLOTS: u64 = if cfg!(loom) { 1 } else { 32 };

/// Something that can be queued.
pub(crate) trait QueueItem: Send {
    /// The bytes that it holds outside itself.
    fn heap_bytes(&self) -> usize;
}

fn weight<T: QueueItem>(item: &T) -> u64 {
    (size_of::<(u64, T)>() + item.heap_bytes()) as u64
}

pub(super) fn ring<T>() -> (Producer<T>, Consumer<T>) {
    let slot =
        |_| Slot { filled: AtomicU64::new(0), item: UnsafeCell::new(MaybeUninit::uninit()) }.into();
    let ring = Arc::new(Ring {
        slots: std::array::from_fn(slot),
        progress: CachePadded::default(),
        overflowed: CachePadded::default(),
        overflow: Mutex::default(),
    });
    let producer =
        Producer { ring: ring.clone(), sent: 0, charged: 0, seen_taken: 0, seen_freed: 0 };
    (producer, Consumer { ring, taken: 0, freed: 0, overflow: VecDeque::new() })
}

struct Ring<T> {
    slots: [CachePadded<Slot<T>>; SLOTS as usize],
    progress: CachePadded<Progress>,
    /// The length of `overflow`, so that polling takes no lock.
    overflowed: CachePadded<AtomicU64>,
    overflow: Mutex<VecDeque<(u64, T)>>,
}

// SAFETY: rules 2 and 3 give each slot one user at a time, and items only move between threads.
unsafe impl<T: Send> Sync for Ring<T> {}

#[repr(C)]
struct Slot<T> {
    filled: AtomicU64,
    item: UnsafeCell<MaybeUninit<T>>,
}

#[derive(Default)]
struct Progress {
    taken: AtomicU64,
    /// The weight of the items released.
    freed: AtomicU64,
    /// Set by the producer while it waits for `freed` to grow.
    is_awaited: AtomicBool,
}

impl<T> Ring<T> {
    #[inline]
    fn slot(&self, number: u64) -> &Slot<T> {
        &self.slots[number as usize % self.slots.len()]
    }
}

impl<T> Drop for Ring<T> {
    fn drop(&mut self) {
        let taken = self.progress.taken.load(Relaxed);
        for slot in self.slots.iter().filter(|slot| slot.filled.load(Relaxed) > taken) {
            // SAFETY: the item was written and never read, and both ends are gone.
            slot.item.with_mut(|item| unsafe { (*item).assume_init_drop() });
        }
    }
}

/// Keeps its own copy of the consumer's progress, and so seldom reads that line.
pub(super) struct Producer<T> {
    ring: Arc<Ring<T>>,
    sent: u64,
    charged: u64,
    seen_taken: u64,
    seen_freed: u64,
}

impl<T: QueueItem> Producer<T> {
    /// Whether the queue is empty, or holds fewer than `limit` bytes.
    #[inline]
    pub(super) fn has_room(&mut self, limit: u64) -> bool {
        let fits = |this: &Self| this.charged - this.seen_freed < limit.max(1);
        if !fits(self) {
            self.seen_freed = self.ring.progress.freed.load(Relaxed);
        }
        fits(self)
    }

    /// While this is set, [`Consumer::release`] asks for the producer to be woken.
    pub(super) fn await_room(&self, is_awaited: bool) {
        self.ring.progress.is_awaited.store(is_awaited, Relaxed);
    }

    #[inline]
    pub(super) fn push(&mut self, item: T) {
        let number = self.sent;
        self.sent += 1;
        self.charged += weight(&item);
        if number - self.seen_taken >= SLOTS {
            self.seen_taken = self.ring.progress.taken.load(Acquire);
            if number - self.seen_taken >= SLOTS {
                return self.overflow(number, item);
            }
        }
        let slot = self.ring.slot(number);
        // SAFETY: rules 1 and 2.
        slot.item.with_mut(|place| unsafe { place.write(MaybeUninit::new(item)) });
        slot.filled.store(number + 1, Release);
    }

    #[cold]
    fn overflow(&self, number: u64, item: T) {
        let mut overflow = self.ring.overflow.lock();
        overflow.push_back((number, item));
        self.ring.overflowed.store(overflow.len() as u64, Relaxed);
    }
}

pub(super) struct Consumer<T> {
    ring: Arc<Ring<T>>,
    taken: u64,
    freed: u64,
    /// Fetched from the ring's list, a whole batch at a time.
    overflow: VecDeque<(u64, T)>,
}

impl<T: QueueItem> Consumer<T> {
    #[inline]
    pub(super) fn is_ready(&mut self) -> bool {
        self.is_in_slot() || self.is_in_overflow()
    }

    /// At least as many items as have been pushed so far and not taken.
    pub(super) fn backlog(&self) -> u64 {
        SLOTS + self.overflow.len() as u64 + self.ring.overflowed.load(Relaxed)
    }

    /// The next item. It counts against the limit until it is released.
    #[inline]
    pub(super) fn take(&mut self) -> Option<T> {
        let item = if self.is_in_slot() {
            // SAFETY: rules 1 and 3. `taken` grows below, so the item is read only once.
            self.ring.slot(self.taken).item.with(|place| unsafe { place.read().assume_init() })
        } else if self.is_in_overflow() {
            self.pop_overflow()?
        } else {
            return None;
        };
        self.taken += 1;
        self.ring.progress.taken.store(self.taken, Release);
        Some(item)
    }

    /// Frees the room of an item that has been taken, and says whether the producer must be woken.
    #[inline]
    pub(super) fn release(&mut self, item: &T) -> bool {
        self.freed += weight(item);
        let progress = &self.ring.progress;
        progress.freed.store(self.freed, Relaxed);
        // Pairs with the fence in `Monitor::sleep`: we see `is_awaited`, or the producer sees `freed`.
        fence(SeqCst);
        progress.is_awaited.load(Relaxed)
    }

    #[inline]
    fn is_in_slot(&self) -> bool {
        self.ring.slot(self.taken).filled.load(Acquire) == self.taken + 1
    }

    #[inline]
    fn is_in_overflow(&mut self) -> bool {
        if self.overflow.is_empty() && self.ring.overflowed.load(Relaxed) > 0 {
            self.fetch_overflow();
        }
        self.overflow.front().is_some_and(|&(number, _)| number == self.taken)
    }

    #[cold]
    fn fetch_overflow(&mut self) {
        let mut overflow = self.ring.overflow.lock();
        self.overflow = std::mem::take(&mut overflow);
        self.ring.overflowed.store(0, Relaxed);
    }

    #[cold]
    fn pop_overflow(&mut self) -> Option<T> {
        let (_, item) = self.overflow.pop_front()?;
        if self.overflow.is_empty() {
            // A burst must not keep its memory.
            self.overflow = VecDeque::new();
        }
        Some(item)
    }
}
