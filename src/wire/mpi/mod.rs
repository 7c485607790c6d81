//! The wire on MPI. The safety comments of this folder cite these rules:
//!
//! 1. MPI is called only between its initialisation and its end, and only by the thread that is
//!    making the process's one [`Hub`] or holds its lock. Below the thread level `Serialized`, only
//!    the thread that initialised MPI can open a wire or start a run. That thread may also call MPI
//!    while there is no hub. Queries of MPI's state and of its threads are exempt.
//! 2. Memory that a request uses is neither freed nor touched until the request is done.
//!
//! Requests are made through `mpi::ffi`. The crate's own borrow their buffers for a scope, and
//! these outlast the calls that start them.

mod bodies;
mod calls;
mod frames;
mod hub;
mod launcher;
mod process;
mod shutdown;

use std::collections::VecDeque;
use std::marker::PhantomData;

pub(crate) use process::is_launched;
pub(crate) use shutdown::{abort, has_ended};

use super::{Arrival, Backoff, Body, Buffer, Unsent};
use crate::error::Error;
use crate::sync::Mutex;
use hub::{Hub, MachineNumber};

pub(crate) const IS_BUILT_IN: bool = true;

/// One machine's connection to the other ranks. The `n`th wire that each process opens is joined
/// to the `n`th of every other.
pub(crate) struct Wire {
    hub: &'static Mutex<Hub>,
    machine: MachineNumber,
}

impl Wire {
    /// The first call initialises MPI, which waits for the other ranks.
    pub(crate) fn open() -> Result<Self, Error> {
        let hub = process::hub()?;
        Ok(Self { hub, machine: hub.lock().add_machine() })
    }

    /// Comes before each run. Fails if MPI has been finalised, or does not allow the calling thread.
    pub(crate) fn check() -> Result<(), Error> {
        process::hub().map(|_| ())
    }

    pub(crate) fn rank(&self) -> usize {
        self.hub.lock().rank
    }

    pub(crate) fn ranks(&self) -> usize {
        self.hub.lock().ranks
    }

    /// Never waits. Gives the serial number for an [`Unsent`], unless the frame has left already.
    pub(crate) fn send(&self, to: usize, frame: Buffer) -> Option<u64> {
        self.hub.lock().send(self.machine, to, frame)
    }

    pub(crate) fn has_sent(&self, Unsent { to, serial }: Unsent) -> bool {
        self.hub.lock().frames.has_sent(to, serial)
    }

    /// Advances every transfer of the process, and appends what has come for this machine.
    pub(crate) fn receive(&self, arrivals: &mut VecDeque<Arrival>) {
        let mut hub = self.hub.lock();
        hub.poll();
        arrivals.append(hub.inbox(self.machine));
    }

    /// Whether a transfer may depend on being polled.
    pub(crate) fn is_busy(&self) -> bool {
        let hub = self.hub.lock();
        hub.frames.is_busy() || hub.bodies.any(|_| true)
    }

    /// False while so many bodies are waiting that their tags could run out.
    pub(crate) fn takes_bodies(&self) -> bool {
        self.hub.lock().bodies.has_spare_tags()
    }

    pub(crate) fn send_body(&self, to: usize, bytes: Buffer) -> Body {
        self.hub.lock().bodies.send(self.machine, to, bytes)
    }

    pub(crate) fn has_bodies_out(&self) -> bool {
        self.hub.lock().bodies.any(|body| body.machine == self.machine)
    }

    /// Waits for the whole of `body`. Its sender has only to poll, for any machine.
    pub(crate) fn receive_body(&self, from: usize, body: Body, bytes: &mut [u8]) {
        for piece in bytes.chunks_mut(calls::PIECE) {
            // SAFETY: rule 2. The loop below cannot unwind, and ends when the request is done.
            let mut request = unsafe { self.hub.lock().bodies.receive(from, body.tag, piece) };
            let mut backoff = Backoff::default();
            while !self.hub.lock().bodies.has_received(&mut request) {
                backoff.pause(|| true);
            }
        }
    }

    /// Lets `scope` send bodies without copying them. However it ends, `poll` is then called until
    /// they have all been received.
    pub(crate) fn lend<'a, R>(
        &self,
        poll: &dyn Fn(),
        scope: impl FnOnce(&Lender<'_, 'a>) -> R,
    ) -> R {
        scope(&Lender { wire: self, poll, lent: PhantomData })
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        // Once MPI has ended, the hub stays locked.
        while !has_ended() {
            if let Some(mut hub) = self.hub.try_lock() {
                return hub.remove_machine(self.machine);
            }
            std::thread::yield_now();
        }
    }
}

/// Sends bytes that outlive the call of [`Wire::lend`], which owns it and drops it.
pub(crate) struct Lender<'w, 'a> {
    wire: &'w Wire,
    poll: &'w dyn Fn(),
    /// Invariant, so that `'a` cannot shrink to fit bytes that die sooner.
    lent: PhantomData<*mut &'a [u8]>,
}

impl<'a> Lender<'_, 'a> {
    pub(crate) fn send_body(&self, to: usize, bytes: &'a [u8]) -> Body {
        // SAFETY: rule 2. The bytes are borrowed until `self` has been dropped, and that waits.
        unsafe { self.wire.hub.lock().bodies.lend(self.wire.machine, to, bytes) }
    }
}

impl Drop for Lender<'_, '_> {
    fn drop(&mut self) {
        let Wire { hub, machine } = self.wire;
        let mut backoff = Backoff::default();
        while hub.lock().bodies.any(|body| body.machine == *machine && body.is_lent()) {
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(self.poll)).is_err() {
                abort("a rank panicked while MPI was reading its memory", 1);
            }
            backoff.pause(|| true);
        }
    }
}
