//! The public interface of a PE. It names each call, and turns a failure into an unwind.

/// The call that the enclosing `#[track_caller]` function is, with the type that it carries.
macro_rules! call {
    ($name:expr) => {
        $crate::call::Call::here(&const { $crate::call::Operation::plain($name) })
    };
    ($name:expr, $carried:ty) => {
        $crate::call::Call::here(&const { $crate::call::Operation::on::<$carried>($name) })
    };
}

/// Implements `Debug` for a handle that has nothing to show.
macro_rules! opaque_debug {
    ($name:literal, $($header:tt)*) => {
        $($header)* {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct($name).finish_non_exhaustive()
            }
        }
    };
}

mod block;
mod chunks;
mod collectives;
#[cfg(all(feature = "mpi", not(loom)))]
mod communicator;
pub(crate) mod current;
mod grid;
mod group;
mod messages;
mod object;
mod pending;
mod procedure;
mod reductions;
mod signal;
mod tagged;
mod ticket;

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub use block::Block;
pub use chunks::Chunks;
pub use grid::Grid;
pub use group::Group;
pub use object::{Handle, Object};
pub use pending::Pending;
pub use procedure::Procedure;
pub use signal::Signal;
pub use tagged::{Envelope, Tagged};
pub use ticket::Ticket;

use crate::error::{Result, Stopped};
use crate::node::Node;
use crate::sync::panicking;
use crate::wait::Precedence;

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
    began_in_panic: Cell<bool>,
    /// Whether a primitive has failed in a destructor, while this job was unwinding.
    failed_in_panic: Cell<bool>,
    /// Whether destructors are being run on what a failed run left.
    is_discarding: Cell<bool>,
    /// How many tags the collectives of the whole machine have used in this job.
    tags_used: Cell<u32>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Pe {
    pub(crate) fn new(node: Node) -> Self {
        Self {
            node,
            began_in_panic: Cell::new(false),
            failed_in_panic: Cell::new(false),
            is_discarding: Cell::new(false),
            tags_used: Cell::new(0),
            stays_on_its_thread: PhantomData,
        }
    }

    /// This PE's number, from 0 to `count() - 1`. The caller of `run` is PE 0, or under
    /// MPI the PE of its rank.
    ///
    /// ```
    /// assert_eq!(cenju::Machine::new(3)?.run(|pe| pe.id())?, [0, 1, 2]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    pub fn id(&self) -> usize {
        self.node.id()
    }

    /// How many PEs the machine has.
    ///
    /// ```
    /// let next = cenju::Machine::new(3)?.run(|pe| (pe.id() + 1) % pe.count())?;
    /// assert_eq!(next, [1, 2, 0]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    pub fn count(&self) -> usize {
        self.node.count()
    }

    /// Whether the run has failed. A destructor can ask this, since its primitives return quietly
    /// after a failure, and a loop around one might never end.
    ///
    /// ```
    /// let outcome = cenju::Machine::new(2)?.run(|pe| {
    ///     assert_eq!(pe.id(), 0, "no input");
    ///     while !pe.has_failed() {
    ///         std::thread::yield_now();
    ///     }
    /// });
    /// assert_eq!(outcome.unwrap_err().kind(), cenju::ErrorKind::Panic);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn has_failed(&self) -> bool {
        self.node.poll_failure().is_err()
    }

    /// Never unwinds: a panic becomes a failure of the run.
    #[inline]
    pub(crate) fn run_job(&self, job: &dyn Fn(&Self)) {
        self.began_in_panic.set(panicking());
        self.failed_in_panic.set(false);
        self.is_discarding.set(false);
        self.tags_used.set(0);
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| current::enter(self, || job(self))))
        {
            // Its destructors' calls may have raised a failure before the panic could be recorded.
            self.node.caught(
                payload,
                None,
                if self.failed_in_panic.get() { Precedence::Cause } else { Precedence::Next },
            );
        }
    }

    /// The job that follows a failed one.
    pub(crate) fn discard_run(&self) {
        self.is_discarding.set(true);
        self.node.clear();
    }

    /// Runs a primitive, and unwinds out of the job if it fails.
    #[inline]
    fn attempt<R>(&self, primitive: impl FnOnce(&Node) -> Result<R>) -> R {
        primitive(&self.node).unwrap_or_else(|stopped| self.unwind_now(stopped))
    }

    /// As `attempt`, but a destructor that is already on the way out gets `instead`, since a second
    /// unwind would abort the process.
    #[inline]
    fn attempt_or<R>(
        &self,
        instead: impl FnOnce() -> R,
        primitive: impl FnOnce(&Node) -> Result<R>,
    ) -> R {
        primitive(&self.node).unwrap_or_else(|stopped| {
            self.leave(stopped);
            instead()
        })
    }

    #[inline]
    fn perform(&self, primitive: impl FnOnce(&Node) -> Result) {
        self.attempt_or(|| (), primitive);
    }

    #[cold]
    fn unwind_now(&self, stopped: Stopped) -> ! {
        if panicking() && !self.began_in_panic.take() {
            // A second unwind aborts the process, so `run` will never return the report.
            self.node.monitor().print_failure();
        }
        self.unwind(stopped)
    }

    #[cold]
    fn leave(&self, stopped: Stopped) {
        // Once this job has been unwound, `panicking` may be true on its account.
        if !self.is_discarding.get() && (!panicking() || self.began_in_panic.take()) {
            self.unwind(stopped);
        }
        self.failed_in_panic.set(true);
    }

    /// Unlike `panic!`, this does not call the hook: only the first failure is worth printing.
    fn unwind(&self, stopped: Stopped) -> ! {
        // This would end the process before a region's panic has been reported, which will end it too.
        if cfg!(panic = "abort") && self.node.monitor().has_stop_request() {
            self.node.waiter.idle(|| false);
        }
        resume_unwind(Box::new(stopped))
    }
}

impl fmt::Debug for Pe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pe").field("id", &self.id()).field("count", &self.count()).finish()
    }
}
