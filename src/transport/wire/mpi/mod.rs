//! The wire on MPI. The safety comments of this folder cite these rules:
//!
//! 1. MPI is called only between its initialisation and its end, and only by the thread that is
//!    making the process's one [`Multiplexer`] or holds its lock. Below the thread level `Serialized`, only
//!    the thread that initialised MPI can open a wire or start a run. That thread may also call MPI
//!    while there is no multiplexer. Queries of MPI's state and of its threads are exempt.
//! 2. Memory that a request uses is neither freed nor touched until the request is done.
//!
//! Requests are made through `mpi::ffi`. The crate's own borrow their buffers for a scope, and
//! these outlast the calls that start them.

mod bodies;
mod calls;
mod frames;
mod launcher;
mod multiplexer;
mod process;
mod shutdown;

use std::collections::VecDeque;
use std::marker::PhantomData;

pub(crate) use process::is_launched;
pub(crate) use shutdown::{abort, has_ended};

use super::{Arrival, Backoff, Body, Buffer, Unsent};
use crate::error::Error;
use crate::sync::Mutex;
use multiplexer::{MachineNumber, Multiplexer};

/// One machine's connection to the other ranks. The `n`th wire that each process opens is joined
/// to the `n`th of every other.
pub(crate) struct Wire {
    multiplexer: &'static Mutex<Multiplexer>,
    machine: MachineNumber,
}

impl Wire {
    /// The first call initialises MPI, which waits for the other ranks.
    pub(crate) fn open() -> Result<Self, Error> {
        let multiplexer = process::multiplexer()?;
        Ok(Self { multiplexer, machine: multiplexer.lock().add_machine() })
    }

    /// Comes before each run. Fails if MPI has been finalised, or does not allow the calling thread.
    pub(crate) fn check() -> Result<(), Error> {
        process::multiplexer().map(|_| ())
    }

    pub(crate) fn rank(&self) -> usize {
        self.multiplexer.lock().rank
    }

    pub(crate) fn ranks(&self) -> usize {
        self.multiplexer.lock().ranks
    }

    /// A new communicator of `ranks`. It waits for them all, and polls for no machine meanwhile.
    pub(crate) fn communicator(&self, ranks: &[usize]) -> mpi::topology::SimpleCommunicator {
        self.multiplexer.lock().parent.subset(ranks)
    }

    /// Never waits. Gives the serial number for an [`Unsent`], unless the frame has left already.
    pub(crate) fn send(&self, to: usize, frame: Buffer) -> Option<u64> {
        self.multiplexer.lock().send(self.machine, to, frame)
    }

    pub(crate) fn has_sent(&self, Unsent { to, serial }: Unsent) -> bool {
        self.multiplexer.lock().frames.has_sent(to, serial)
    }

    /// Advances every transfer of the process, and appends what has come for this machine.
    pub(crate) fn receive(&self, arrivals: &mut VecDeque<Arrival>) {
        let mut multiplexer = self.multiplexer.lock();
        multiplexer.poll();
        arrivals.append(multiplexer.inbox(self.machine));
    }

    /// Whether a transfer may depend on being polled.
    pub(crate) fn is_busy(&self) -> bool {
        let multiplexer = self.multiplexer.lock();
        multiplexer.frames.is_busy() || multiplexer.bodies.any(|_| true)
    }

    /// False while so many bodies are waiting that their tags could run out.
    pub(crate) fn takes_bodies(&self) -> bool {
        self.multiplexer.lock().bodies.has_spare_tags()
    }

    pub(crate) fn send_body(&self, to: usize, bytes: Buffer) -> Body {
        self.multiplexer.lock().bodies.send(self.machine, to, bytes)
    }

    pub(crate) fn has_bodies_out(&self) -> bool {
        self.multiplexer.lock().bodies.any(|body| body.machine == self.machine)
    }

    /// Waits for the whole of `body`. Its sender has only to poll, for any machine.
    pub(crate) fn receive_body(&self, from: usize, body: Body, bytes: &mut [u8]) {
        for piece in bytes.chunks_mut(calls::PIECE) {
            // SAFETY: rule 2. The loop below cannot unwind, and ends when the request is done.
            let mut request =
                unsafe { self.multiplexer.lock().bodies.receive(from, body.tag, piece) };
            let mut backoff = Backoff::default();
            while !self.multiplexer.lock().bodies.has_received(&mut request) {
                backoff.pause(|| true);
            }
        }
    }

    /// Lets `scope` send bodies without copying them. However it ends, `poll` is then called until
    /// they have all been received.
    pub(crate) fn scope<'a, R>(
        &self,
        poll: &dyn Fn(),
        scope: impl FnOnce(&SendScope<'_, 'a>) -> R,
    ) -> R {
        scope(&SendScope { wire: self, poll, borrowed: PhantomData })
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        // Once MPI has ended, the multiplexer stays locked.
        while !has_ended() {
            if let Some(mut multiplexer) = self.multiplexer.try_lock() {
                return multiplexer.remove_machine(self.machine);
            }
            std::thread::yield_now();
        }
    }
}

/// Sends bytes that outlive the call of [`Wire::scope`], which owns it and drops it.
pub(crate) struct SendScope<'w, 'a> {
    wire: &'w Wire,
    poll: &'w dyn Fn(),
    /// Invariant, so that `'a` cannot shrink to fit bytes that die sooner.
    borrowed: PhantomData<*mut &'a [u8]>,
}

impl<'a> SendScope<'_, 'a> {
    pub(crate) fn send_body(&self, to: usize, bytes: &'a [u8]) -> Body {
        // SAFETY: rule 2. The bytes are borrowed until `self` has been dropped, and that waits.
        unsafe { self.wire.multiplexer.lock().bodies.send_borrowed(self.wire.machine, to, bytes) }
    }
}

impl Drop for SendScope<'_, '_> {
    fn drop(&mut self) {
        let Wire { multiplexer, machine } = self.wire;
        let mut backoff = Backoff::default();
        while multiplexer.lock().bodies.any(|body| body.machine == *machine && body.is_borrowed()) {
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(self.poll)).is_err() {
                abort("a rank panicked while MPI was reading its memory", 1);
            }
            backoff.pause(|| true);
        }
    }
}
