//! Queues between any two PEs of a machine, each made when it is first used.

mod ring;

use std::cell::RefCell;

pub(crate) use ring::QueueItem;

use crate::sync::{Arc, AtomicBool, CachePadded, Mutex, Relaxed};
use crate::wait::Monitor;
use ring::{Consumer, Producer};

/// For each PE, the receiving ends of new queues that it has yet to accept, as on a listening socket.
pub(crate) struct Listeners<T>(Box<[CachePadded<Listener<T>>]>);

struct Listener<T> {
    /// Whether `pending` has any. Written under its lock.
    has_pending: AtomicBool,
    pending: Mutex<Vec<(usize, Consumer<T>)>>,
}

impl<T> Listeners<T> {
    pub(crate) fn new(pes: usize) -> Arc<Self> {
        let listener =
            |_| Listener { has_pending: AtomicBool::new(false), pending: Mutex::default() }.into();
        Arc::new(Self((0..pes).map(listener).collect()))
    }
}

/// One PE's ends of its queues. No method runs an item's destructor while it borrows them.
pub(crate) struct Port<T> {
    pe: usize,
    listeners: Arc<Listeners<T>>,
    ends: RefCell<Ends<T>>,
}

struct Ends<T> {
    /// By the PE at the other end, and no longer than they need to be.
    outgoing: Vec<Option<Box<Producer<T>>>>,
    incoming: Vec<Option<Box<Consumer<T>>>>,
    /// The PEs that have an entry in `incoming`.
    sources: Vec<usize>,
}

impl<T> Default for Ends<T> {
    fn default() -> Self {
        Self { outgoing: Vec::new(), incoming: Vec::new(), sources: Vec::new() }
    }
}

impl<T: QueueItem> Port<T> {
    pub(crate) fn new(pe: usize, listeners: Arc<Listeners<T>>) -> Self {
        Self { pe, listeners, ends: RefCell::default() }
    }

    /// Whether the queue to `to` is empty, or holds fewer than `limit` bytes.
    #[inline]
    pub(crate) fn has_room(&self, to: usize, limit: usize) -> bool {
        self.producer(to, |producer| producer.has_room(limit as u64))
    }

    /// Has `to` wake this PE whenever it makes room, for as long as `wait` takes.
    pub(crate) fn awaiting_room<R>(&self, to: usize, wait: impl FnOnce() -> R) -> R {
        self.producer(to, |producer| producer.await_room(true));
        let outcome = wait();
        self.producer(to, |producer| producer.await_room(false));
        outcome
    }

    /// Queues `item` whether or not there is room.
    #[inline]
    pub(crate) fn push(&self, to: usize, item: T, monitor: &Monitor) {
        self.producer(to, |producer| producer.push(item));
        monitor.wake([to]);
    }

    #[inline]
    pub(crate) fn is_ready(&self, from: usize) -> bool {
        self.consumer(from, Consumer::is_ready).unwrap_or(false)
    }

    #[inline]
    pub(crate) fn pop(&self, from: usize, monitor: &Monitor) -> Option<T> {
        self.take(from).inspect(|item| self.release(from, item, monitor))
    }

    /// As `pop`, but the item takes up room until it is released.
    #[inline]
    pub(crate) fn take(&self, from: usize) -> Option<T> {
        self.consumer(from, Consumer::take)?
    }

    #[inline]
    pub(crate) fn release(&self, from: usize, item: &T, monitor: &Monitor) {
        if self.consumer(from, |consumer| consumer.release(item)) == Some(true) {
            monitor.wake([from]);
        }
    }

    /// At least as many items as `from` has pushed so far and this PE has not taken.
    #[inline]
    pub(crate) fn backlog(&self, from: usize) -> u64 {
        self.consumer(from, |consumer| consumer.backlog()).unwrap_or(0)
    }

    /// The PEs that have ever sent an item, starting with the `first`th to have done so.
    #[inline]
    pub(crate) fn sources(&self, first: usize) -> impl Iterator<Item = usize> {
        self.accept();
        let count = self.ends.borrow().sources.len();
        let first = if first < count { first } else { first.checked_rem(count).unwrap_or(0) };
        (first..count).chain(0..first).map(|index| self.ends.borrow().sources[index])
    }

    /// Those that have an item ready, each looked at once.
    #[inline]
    pub(crate) fn ready_sources(&self) -> impl Iterator<Item = usize> {
        self.sources(0).filter(|&from| self.is_ready(from))
    }

    /// Lets go of every queue, and of all that is in them. No PE may be sending.
    pub(crate) fn clear(&self) -> impl Sized + use<T> {
        self.accept();
        self.ends.take()
    }

    #[inline]
    fn producer<R>(&self, to: usize, use_it: impl FnOnce(&mut Producer<T>) -> R) -> R {
        let mut ends = self.ends.borrow_mut();
        match ends.outgoing.get_mut(to) {
            Some(Some(producer)) => use_it(producer),
            _ => use_it(place(&mut ends.outgoing, to, self.connect(to))),
        }
    }

    #[cold]
    fn connect(&self, to: usize) -> Producer<T> {
        let (producer, consumer) = ring::ring();
        let listener = &self.listeners.0[to];
        let mut pending = listener.pending.lock();
        pending.push((self.pe, consumer));
        listener.has_pending.store(true, Relaxed);
        producer
    }

    #[inline]
    fn consumer<R>(&self, from: usize, use_it: impl FnOnce(&mut Consumer<T>) -> R) -> Option<R> {
        if !matches!(self.ends.borrow().incoming.get(from), Some(Some(_))) {
            self.accept();
        }
        self.ends.borrow_mut().incoming.get_mut(from)?.as_deref_mut().map(use_it)
    }

    #[inline]
    fn accept(&self) {
        let listener = &self.listeners.0[self.pe];
        if listener.has_pending.load(Relaxed) {
            self.accept_all(listener);
        }
    }

    #[cold]
    fn accept_all(&self, listener: &Listener<T>) {
        let (mut pending, mut ends) = (listener.pending.lock(), self.ends.borrow_mut());
        listener.has_pending.store(false, Relaxed);
        for (from, consumer) in pending.drain(..) {
            place(&mut ends.incoming, from, consumer);
            ends.sources.push(from);
        }
    }
}

#[cold]
fn place<E>(table: &mut Vec<Option<Box<E>>>, pe: usize, end: E) -> &mut E {
    if table.len() <= pe {
        table.resize_with(pe + 1, || None);
    }
    table[pe].insert(Box::new(end))
}
