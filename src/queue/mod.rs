//! Queues between any two PEs of a machine, each made when it is first used.

mod ring;

use std::cell::RefCell;

pub(crate) use ring::Cargo;

use crate::sync::{Arc, AtomicBool, CachePadded, Mutex, Relaxed};
use crate::wait::Hall;
use ring::{Consumer, Producer};

/// Where a sender leaves the far end of a new queue, for each PE.
pub(crate) struct Docks<T>(Box<[CachePadded<Dock<T>>]>);

struct Dock<T> {
    /// Whether `arrivals` has any. Written under its lock.
    is_occupied: AtomicBool,
    arrivals: Mutex<Vec<(usize, Consumer<T>)>>,
}

impl<T> Docks<T> {
    pub(crate) fn new(pes: usize) -> Arc<Self> {
        let dock =
            |_| Dock { is_occupied: AtomicBool::new(false), arrivals: Mutex::default() }.into();
        Arc::new(Self((0..pes).map(dock).collect()))
    }
}

/// One PE's ends of its queues. No method runs an item's destructor while it borrows them.
pub(crate) struct Port<T> {
    pe: usize,
    docks: Arc<Docks<T>>,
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

impl<T: Cargo> Port<T> {
    pub(crate) fn new(pe: usize, docks: Arc<Docks<T>>) -> Self {
        Self { pe, docks, ends: RefCell::default() }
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
    pub(crate) fn push(&self, to: usize, item: T, hall: &Hall) {
        self.producer(to, |producer| producer.push(item));
        hall.wake([to]);
    }

    #[inline]
    pub(crate) fn is_ready(&self, from: usize) -> bool {
        self.consumer(from, Consumer::is_ready).unwrap_or(false)
    }

    #[inline]
    pub(crate) fn pop(&self, from: usize, hall: &Hall) -> Option<T> {
        let (item, is_awaited) = self.consumer(from, Consumer::pop)??;
        if is_awaited {
            hall.wake([from]);
        }
        Some(item)
    }

    /// At least as many items as `from` has pushed so far and this PE has not taken.
    #[inline]
    pub(crate) fn backlog(&self, from: usize) -> u64 {
        self.consumer(from, |consumer| consumer.backlog()).unwrap_or(0)
    }

    /// The PEs that have an item ready, each looked at once, starting with the `first`th to have sent.
    #[inline]
    pub(crate) fn ready_sources(&self, first: usize) -> impl Iterator<Item = usize> {
        self.collect_arrivals();
        let count = self.ends.borrow().sources.len();
        let first = if first < count { first } else { first.checked_rem(count).unwrap_or(0) };
        let sources = (first..count).chain(0..first).map(|index| self.ends.borrow().sources[index]);
        sources.filter(|&from| self.is_ready(from))
    }

    /// Lets go of every queue, and of all that is in them. No PE may be sending.
    pub(crate) fn clear(&self) -> impl Sized + use<T> {
        self.collect_arrivals();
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
        let dock = &self.docks.0[to];
        let mut arrivals = dock.arrivals.lock();
        arrivals.push((self.pe, consumer));
        dock.is_occupied.store(true, Relaxed);
        producer
    }

    #[inline]
    fn consumer<R>(&self, from: usize, use_it: impl FnOnce(&mut Consumer<T>) -> R) -> Option<R> {
        if !matches!(self.ends.borrow().incoming.get(from), Some(Some(_))) {
            self.collect_arrivals();
        }
        self.ends.borrow_mut().incoming.get_mut(from)?.as_deref_mut().map(use_it)
    }

    #[inline]
    fn collect_arrivals(&self) {
        let dock = &self.docks.0[self.pe];
        if dock.is_occupied.load(Relaxed) {
            self.unload(dock);
        }
    }

    #[cold]
    fn unload(&self, dock: &Dock<T>) {
        let (mut arrivals, mut ends) = (dock.arrivals.lock(), self.ends.borrow_mut());
        dock.is_occupied.store(false, Relaxed);
        for (from, consumer) in arrivals.drain(..) {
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
