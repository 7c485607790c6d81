//! The handle through which a job uses its PE.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::resume_unwind;

use crate::barrier::{Member, Team};
use crate::call::{Call, Operation};
use crate::error::Stopped;
use crate::node::Node;
use crate::sync::{Arc, panicking};
use crate::value::Value;

/// A processing element: one thread's view of a [`Machine::run`](crate::Machine::run).
///
/// Primitives return no `Result`. When any PE fails, the others unwind out of their next
/// primitive, and `run` returns the error.
///
/// A `Pe` stays on its thread:
///
/// ```compile_fail,E0277
/// cenju::Machine::new(2).unwrap().run(|pe| {
///     std::thread::scope(|scope| {
///         scope.spawn(|| pe.barrier());
///     });
/// });
/// ```
pub struct Pe {
    pub(crate) node: Node,
    /// Whether a destructor started this job during a panic. Such a job can still be unwound.
    pub(crate) began_in_panic: Cell<bool>,
    /// Whether a primitive has failed in a destructor, while this job was unwinding.
    pub(crate) failed_in_panic: Cell<bool>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Pe {
    pub(crate) fn new(node: Node) -> Self {
        Self {
            node,
            began_in_panic: Cell::new(false),
            failed_in_panic: Cell::new(false),
            stays_on_its_thread: PhantomData,
        }
    }

    /// This PE's number, from 0 to `count() - 1`. The caller of `run` is PE 0.
    #[inline]
    pub fn id(&self) -> usize {
        self.node.id()
    }

    /// How many PEs the machine has.
    #[inline]
    pub fn count(&self) -> usize {
        self.node.count()
    }

    /// Waits until every PE has arrived. What any PE did before it, every PE sees after it.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    ///
    /// let arrived = AtomicUsize::new(0);
    /// let seen = cenju::Machine::new(3)?.run(|pe| {
    ///     arrived.fetch_add(1, Relaxed);
    ///     pe.barrier();
    ///     arrived.load(Relaxed)
    /// })?;
    /// assert_eq!(seen, [3, 3, 3]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn barrier(&self) {
        self.barrier_of(self.node.world());
    }

    /// Combines one value from each PE, and gives every PE the result.
    ///
    /// The result is `combine(combine(x0, x1), x2)` and so on, in order of PE number, so
    /// `combine` need be neither commutative nor associative. It is also a barrier.
    ///
    /// ```
    /// let sums = cenju::Machine::new(4)?.run(|pe| pe.all_reduce(pe.id(), |a, b| a + b))?;
    /// assert_eq!(sums, [6, 6, 6, 6]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn all_reduce<T: Value>(&self, value: T, combine: impl FnMut(T, T) -> T) -> T {
        self.all_reduce_of(self.node.world(), value, combine)
    }

    /// Divides the machine into groups: PEs that name the same `master` belong together.
    ///
    /// Every PE must call this, and it is a barrier for them all. If the master itself names
    /// another PE, the group's lowest PE stands in for it.
    ///
    /// ```
    /// let sums = cenju::Machine::new(4)?.run(|pe| {
    ///     let same_parity = pe.group(pe.id() % 2);
    ///     same_parity.all_reduce(pe.id(), |a, b| a + b)
    /// })?;
    /// assert_eq!(sums, [2, 4, 2, 4]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn group(&self, master: usize) -> Group<'_> {
        let call = Call::here(&const { Operation::plain("group") });
        let (team, rank) = self.node.group(master, call).unwrap_or_else(|stopped| {
            self.leave(stopped);
            (Arc::new(self.node.fabric.team([self.id()].into(), 0)), 0)
        });
        Group { pe: self, team, rank }
    }

    #[inline]
    #[track_caller]
    fn barrier_of(&self, member: Member<'_>) {
        let call = Call::here(&const { Operation::plain("barrier") });
        self.node.barrier(member, call).unwrap_or_else(|stopped| self.leave(stopped));
    }

    #[inline]
    #[track_caller]
    fn all_reduce_of<T: Value>(
        &self,
        member: Member<'_>,
        value: T,
        combine: impl FnMut(T, T) -> T,
    ) -> T {
        let call = Call::here(&const { Operation::on::<T>("all_reduce") });
        self.node.all_reduce(member, &value, combine, call).unwrap_or_else(|stopped| {
            self.leave(stopped);
            value
        })
    }

    /// Unwinds out of the job, unless this is a destructor that is already on the way out.
    #[cold]
    fn leave(&self, stopped: Stopped) {
        if !panicking() || self.began_in_panic.get() {
            unwind(stopped);
        }
        self.failed_in_panic.set(true);
    }
}

/// Unlike `panic!`, this does not call the hook: only the first failure is worth printing.
#[cold]
fn unwind(stopped: Stopped) -> ! {
    resume_unwind(Box::new(stopped))
}

impl fmt::Debug for Pe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pe").field("id", &self.id()).field("count", &self.count()).finish()
    }
}

/// Some of a machine's PEs, with barriers and collectives of their own. See [`Pe::group`].
pub struct Group<'pe> {
    pe: &'pe Pe,
    team: Arc<Team>,
    rank: usize,
}

impl Group<'_> {
    /// The numbers of the group's PEs, in rising order.
    pub fn members(&self) -> &[usize] {
        self.team.members()
    }

    /// This PE's index in [`members`](Self::members).
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// [`Pe::barrier`] among the members.
    #[inline]
    #[track_caller]
    pub fn barrier(&self) {
        self.pe.barrier_of(self.member());
    }

    /// [`Pe::all_reduce`] among the members.
    #[inline]
    #[track_caller]
    pub fn all_reduce<T: Value>(&self, value: T, combine: impl FnMut(T, T) -> T) -> T {
        self.pe.all_reduce_of(self.member(), value, combine)
    }

    #[inline]
    fn member(&self) -> Member<'_> {
        Member { team: &self.team, rank: self.rank, waiter: &self.pe.node.waiter }
    }
}

impl fmt::Debug for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group").field("members", &self.members()).field("rank", &self.rank).finish()
    }
}
