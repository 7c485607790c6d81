//! One thread's part in a distributed region.
//!
//! The threads of a rank share its copy of the arrays, and wait for each other as they would in place.
//! The first of them makes the rank's transfers, between two barriers.
//!
//! The `unsafe fn`s here share one contract. Each replica is of this rank's own copy, and no reference
//! to an element is in use on any of its threads. After a transfer, each thread must
//! [relocate](View::relocated) its views before it uses them.

use super::link::Link;
use super::memory::Memory;
use super::payload::Payload;
use super::replica::{Part, Replica};
use super::space::Space;
use crate::error::Stopped;
use crate::region::Int;
use crate::region::array::{Layout, Scratch, View};
use crate::region::partition::{Block, GridAxis};
use crate::region::team::{Collective, Worker, panics};
use crate::sync::Instant;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Peer<'a> {
    /// That of the first thread of each rank, if there are several ranks.
    pub(super) link: Option<Link<'a>>,
    /// Without a launcher, a thread that has its own copies counts as a rank.
    pub(super) rank: usize,
    pub(super) ranks: usize,
    /// Each rank has as many.
    pub(super) threads: Worker<'a>,
    pub(super) has_arguments: bool,
    /// Whether it shares a record of its panics with other threads.
    pub(super) orders_panics: bool,
}

impl Collective for Peer<'_> {
    #[inline]
    fn rank_and_size(self) -> (usize, usize) {
        let (thread, threads) = self.threads.rank_and_size();
        (self.rank * threads + thread, self.ranks * threads)
    }

    fn all_reduce<T: Value>(self, own: T, mut join: impl FnMut(T, T) -> T) -> Result<T, Stopped> {
        let own = self.threads.all_reduce(own, &mut join)?;
        if self.ranks == 1 {
            return Ok(own);
        }
        let all = self.link.map(|link| link.pe.all_reduce_in_tree(own, join));
        Ok(self.threads.all_reduce(all, Option::or)?.expect("the first thread has it"))
    }
}

impl<'a> Peer<'a> {
    /// For the only rank.
    pub(super) fn among(threads: Worker<'a>) -> Self {
        Self {
            link: None,
            rank: 0,
            ranks: 1,
            threads,
            has_arguments: true,
            orders_panics: !threads.is_alone(),
        }
    }

    /// For a phase that each rank repeats, and divides among its own threads.
    #[inline]
    pub fn within_rank(self) -> Self {
        Self { rank: 0, ranks: 1, ..self }
    }

    #[inline]
    pub fn threads(self) -> Worker<'a> {
        self.threads
    }

    #[inline]
    pub fn is_first(self) -> bool {
        self.rank_and_size().0 == 0
    }

    pub fn space(self, line: GridAxis, start: Int, end: Int) -> Space {
        Space::new([self.rank, self.ranks], line, start, end)
    }

    #[inline]
    pub fn block_of(self, space: Space) -> Block {
        let (thread, threads) = self.threads.rank_and_size();
        space.block(thread, threads)
    }

    /// Among the threads of the rank.
    #[inline]
    pub fn barrier(self) -> Result<(), Stopped> {
        if self.threads.is_alone() { self.go_on() } else { self.threads.barrier() }
    }

    /// See [`panics::reach`].
    #[inline]
    pub fn reach(self, step: u32, Int(piece): Int) -> Result<(), Stopped> {
        if self.orders_panics { panics::reach(step, piece) } else { self.go_on() }
    }

    /// See [`panics::advance`].
    #[inline]
    pub fn advance(self, Int(piece): Int) {
        if self.orders_panics {
            panics::advance(piece);
        }
    }

    /// Lets a loop that has no transfer notice another PE's panic.
    #[inline]
    pub fn go_on(self) -> Result<(), Stopped> {
        match self.link {
            Some(Link { pe, collective: Some(_), .. }) if pe.has_failed() => Err(Stopped),
            Some(Link { pe, collective: None, .. }) if pe.node.waiter.monitor().is_stopping() => {
                panics::go_on()
            }
            _ => self.threads.go_on(),
        }
    }

    /// `None` if this PE uses the argument itself.
    pub fn memory_for<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool>(
        self,
        view: View<'_, L, DEPTH, WRITE>,
        payload: &Payload,
    ) -> Option<Scratch<L::Element, Memory>> {
        (!self.has_arguments && payload.size() > 0).then(|| {
            // Asking the allocator for this alignment would make it write every page.
            let alignment = align_of::<L::Element>().max(64);
            let mut memory =
                Memory::new(view.bytes().saturating_add(alignment), payload.has_bools());
            let start = memory.start();
            view.lay_out(start.wrapping_add(start.addr().wrapping_neg() % alignment).cast(), memory)
        })
    }

    /// Runs `transfer` on the first thread, while the others wait.
    pub(super) fn pause(self, transfer: impl FnOnce(Link<'a>)) -> Result<(), Stopped> {
        if self.ranks > 1 {
            self.threads.barrier()?;
            if let Some(link) = self.link {
                let start = Instant::now();
                transfer(link);
                link.traffic.time.update(|time| time + start.elapsed());
            }
            self.threads.barrier()?;
        }
        Ok(())
    }

    /// `needs` are all that the region uses, and `homes` the layouts in which it first uses some arrays.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub unsafe fn arrive(self, needs: &[Part<'_>], homes: &[Part<'_>]) -> Result<(), Stopped> {
        // SAFETY: by the contract, and the other threads wait.
        self.pause(|link| unsafe {
            link.scatter(needs);
            homes.iter().for_each(|home| link.settle(home));
        })
    }

    /// For the arrays that the region has written.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub unsafe fn depart(self, replicas: &[&Replica<'_>]) -> Result<(), Stopped> {
        // SAFETY: by the contract, and the other threads wait.
        self.pause(|link| replicas.iter().for_each(|replica| unsafe { link.gather(replica) }))
    }

    /// See [`Link::fetch`].
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub unsafe fn fetch(self, parts: &[Part<'_>]) -> Result<(), Stopped> {
        // SAFETY: by the contract, and the other threads wait.
        self.pause(|link| unsafe { link.fetch(parts) })
    }

    /// See [`Link::relay`].
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub unsafe fn relay(self, parts: &[Part<'_>], is_sending: bool) -> Result<(), Stopped> {
        // SAFETY: by the contract, and the other threads wait.
        self.pause(|link| unsafe { link.relay(parts, is_sending) })
    }

    /// See [`Link::redistribute`].
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub unsafe fn redistribute(self, layouts: &[Part<'_>]) -> Result<(), Stopped> {
        // SAFETY: by the contract, and the other threads wait.
        self.pause(|link| unsafe { link.redistribute(layouts) })
    }
}
