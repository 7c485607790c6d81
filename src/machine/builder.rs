//! The settings of a machine.

use super::Machine;
use super::os::pin;
use super::os::pin::Placement;
use super::pool::ThreadPool;
use super::pool::stack_policy::{StackPolicy, StackSize};
use crate::barrier::{BarrierKind, Barriers};
use crate::environment::number;
use crate::error::{Error, ErrorKind};
use crate::node::Node;
use crate::sync::Lazy;
use crate::transport::wire::Wire;
use crate::transport::{Threads, Transport};

/// Settings for a [`Machine`].
///
/// ```
/// let machine = cenju::Machine::builder().pes(2).stack_size(1 << 20).build()?;
/// assert_eq!(machine.pes(), 2);
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    pes: Option<usize>,
    transport: Transport,
    barrier: BarrierKind,
    pin: bool,
    stack_size: StackSize,
    buffer_limit: usize,
}

impl Default for Builder {
    fn default() -> Self {
        static STACK_SIZE: Lazy<usize> =
            Lazy::new(|| number("CENJU_STACK", 1 << 16..=usize::MAX).unwrap_or(8 << 20));
        Self {
            pes: None,
            transport: Transport::default(),
            barrier: BarrierKind::default(),
            pin: false,
            stack_size: StackSize::AtLeast(*STACK_SIZE),
            buffer_limit: 64 << 20,
        }
    }
}

impl Builder {
    /// The number of PEs, from 1 to [`Machine::MAX_PES`]. The default is one for each core that
    /// the process may use. Under MPI it is the number of ranks, and can be no other.
    ///
    /// ```
    /// assert_eq!(cenju::Machine::builder().pes(3).build()?.pes(), 3);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn pes(self, pes: usize) -> Self {
        Self { pes: Some(pes), ..self }
    }

    /// Whether the PEs are threads or MPI ranks. The default goes by `CENJU_TRANSPORT`, or else
    /// by how the process was started.
    ///
    /// ```
    /// let local = cenju::Machine::builder().pes(2).transport(cenju::Transport::Threads).build()?;
    /// assert_eq!(local.run(|pe| pe.id())?, [0, 1]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn transport(self, transport: Transport) -> Self {
        Self { transport, ..self }
    }

    /// The kind of barrier, for the machine and for its groups. It has no effect under MPI.
    ///
    /// ```
    /// let machine = cenju::Machine::builder().pes(8).barrier(cenju::BarrierKind::Tree).build()?;
    /// machine.run(|pe| pe.barrier())?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn barrier(self, barrier: BarrierKind) -> Self {
        Self { barrier, ..self }
    }

    /// Whether to bind each PE to one of the cores that the building thread may use. The default
    /// is not to.
    ///
    /// On Linux, PE 0 is bound for the length of each run. Elsewhere it is not bound.
    ///
    /// ```
    /// cenju::Machine::builder().pin(true).build()?.run(|pe| pe.barrier())?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn pin(self, pin: bool) -> Self {
        Self { pin, ..self }
    }

    /// The stack, in bytes, of each PE but PE 0, which uses its caller's.
    ///
    /// A size that is set here is fixed. By default the PEs have as much stack as the machine's builder
    /// and each of its callers, and at least what `CENJU_STACK` says, or else 8 MiB. A caller with more
    /// than they have gives them new threads.
    ///
    /// ```
    /// let frugal = cenju::Machine::builder().pes(32).stack_size(256 << 10).build()?;
    /// frugal.run(|pe| pe.barrier())?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn stack_size(self, stack_size: usize) -> Self {
        Self { stack_size: StackSize::Exactly(stack_size), ..self }
    }

    /// The bytes that may wait in one queue, from one PE to another. The default is 64 MiB.
    ///
    /// Messages and RPCs have separate queues. A queue below the limit accepts one more item of any
    /// size. At the limit, the sender waits for room.
    ///
    /// ```
    /// let machine = cenju::Machine::builder().pes(2).buffer_limit(1024).build()?;
    /// let flood = machine.run(|pe| (0..100).for_each(|_| pe.send_async(1 - pe.id(), &[0_u8; 99])));
    /// assert_eq!(flood.unwrap_err().kind(), cenju::ErrorKind::Deadlock);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn buffer_limit(self, buffer_limit: usize) -> Self {
        Self { buffer_limit, ..self }
    }

    /// Starts the machine's threads, or joins the other ranks. Under MPI every rank must build the
    /// same machines in the same order.
    ///
    /// ```
    /// let error = cenju::Machine::builder().pes(0).build().unwrap_err();
    /// assert_eq!(error.to_string(), "a machine has from 1 to 4096 PEs, not 0");
    /// ```
    ///
    /// # Errors
    ///
    /// If a setting is out of range, the system refuses a thread, or MPI cannot be used as asked.
    pub fn build(self) -> Result<Machine, Error> {
        let wire = self.transport.spans_ranks().then(Wire::open).transpose()?;
        let pes = wire.as_ref().map(Wire::ranks).or(self.pes).unwrap_or_else(available_cores);
        let cores = self.pin.then(|| pin::Cores::for_pes(pes.max(1))).transpose()?;
        let pool = match wire {
            Some(wire) => self.join_ranks(wire)?,
            None => self.start_threads(pes, cores.as_ref())?,
        };
        Machine::start(pool, StackPolicy::new(self.stack_size), cores)
    }

    fn start_threads(&self, pes: usize, cores: Option<&pin::Cores>) -> Result<ThreadPool, Error> {
        let barriers = Barriers {
            kind: self.barrier.or_from_environment(),
            is_oversubscribed: in_range(pes)? > available_cores(),
            locations: cores.and_then(|cores| cores.locations(pes)),
        };
        let nodes = Threads::connect(pes, barriers, self.buffer_limit);
        let placement = cores.cloned().map_or_else(Placement::like_caller, Placement::Pinned);
        Ok(ThreadPool::new(nodes.map(Node::Threads), placement))
    }

    #[cfg(not(all(feature = "mpi", not(loom))))]
    fn join_ranks(&self, wire: Wire) -> Result<ThreadPool, Error> {
        match wire {}
    }

    #[cfg(all(feature = "mpi", not(loom)))]
    fn join_ranks(&self, wire: Wire) -> Result<ThreadPool, Error> {
        let ranks = in_range(wire.ranks())?;
        if let Some(pes) = self.pes.filter(|&pes| pes != ranks) {
            let message = format!(
                "a machine under MPI has one PE to a rank, but the number of PEs is {pes} and the number of ranks is {ranks}"
            );
            return Err(Error::new(ErrorKind::Setting, message));
        }
        let node = Node::Ranks(crate::transport::Ranks::connect(wire, self.buffer_limit));
        Ok(ThreadPool::new([node], Placement::like_caller()))
    }
}

fn in_range(pes: usize) -> Result<usize, Error> {
    if (1..=Machine::MAX_PES).contains(&pes) {
        return Ok(pes);
    }
    let message = format!("a machine has from 1 to {} PEs, not {pes}", Machine::MAX_PES);
    Err(Error::new(ErrorKind::Setting, message))
}

/// Follows the affinity mask and the CPU quota. It is 1 on a platform that has no threads, or whose
/// 64-bit atomics are locks.
pub(crate) fn available_cores() -> usize {
    if cfg!(not(target_has_atomic = "64")) {
        return 1;
    }
    std::thread::available_parallelism().map_or(1, usize::from).min(Machine::MAX_PES)
}
