//! A set of persistent threads that run one job at a time.

mod builder;
mod os;
mod pool;
mod results;

use std::fmt;
use std::mem::ManuallyDrop;

pub use builder::Builder;
pub(crate) use builder::available_cores;
pub(crate) use os::float;
pub(crate) use os::stack::refresh as refresh_stack_limit;
#[cfg(loom)]
pub use os::stack::set_stack_in_model;

use crate::barrier::{Member, Team};
use crate::call::{Call, Operation};
use crate::error::{Error, ErrorKind};
use crate::pe::{Pe, current};
use crate::sync::fork::Process;
use crate::sync::{Arc, FairGuard, FairMutex, Relaxed, advisory};
use crate::transport::Transport;
use crate::transport::backend::Outcome;
use crate::transport::context::Registry;
use os::{pin, stack};
use pool::ThreadPool;
use pool::stack_policy::StackPolicy;
use results::Results;

/// Threads that act as processing elements (PEs), and all run the same job.
///
/// The thread that calls [`run`](Self::run) is PE 0. The others last as long as the machine, and
/// sleep while it is idle. With the feature `mpi`, in a process that an MPI launcher started, the
/// PEs are the ranks instead: see [`Transport`].
///
/// ```
/// let machine = cenju::Machine::new(4)?;
/// let squares = [1.0, 4.0, 9.0, 16.0];
/// let shares = machine.run(|pe| {
///     let own = squares[pe.id()];
///     own / pe.all_reduce(own, f64::max)
/// })?;
/// assert_eq!(shares, [0.0625, 0.25, 0.5625, 1.0]);
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Machine {
    /// A child of `fork` leaves it alone: the threads are not there, and may have been using it.
    state: ManuallyDrop<FairMutex<State>>,
    process: Process,
    /// The largest stack of a caller that is known to suit, for asking without the lock.
    largest_caller: advisory::AtomicU64,
    registry: Arc<Registry>,
    cores: Option<pin::Cores>,
}

/// What only the caller of the current run may use.
struct State {
    pool: ThreadPool,
    stacks: StackPolicy,
    /// Whether it has threads only for the length of a run.
    is_retired: bool,
    /// `teams[n]` is the first `n` PEs, made on first use.
    teams: Vec<Option<Team>>,
    /// The nanoseconds that waking the PEs would have saved, over the jobs since they fell asleep.
    missed_savings: f64,
}

/// Several times the nanoseconds that a sleeping thread takes to start work.
const WORTH_WAKING: f64 = 100_000.0;

impl Machine {
    /// The most PEs that a machine can have.
    ///
    /// ```
    /// assert!(cenju::Machine::new(cenju::Machine::MAX_PES + 1).is_err());
    /// ```
    pub const MAX_PES: usize = 4096;

    /// Starts a machine of `pes` PEs, with default settings.
    ///
    /// ```
    /// let machine = cenju::Machine::new(2)?;
    /// assert_eq!(machine.run(|pe| pe.count())?, [2, 2]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `pes` is 0 or above [`MAX_PES`](Self::MAX_PES), or the system refuses a thread.
    /// Under MPI, if it is not the number of ranks.
    pub fn new(pes: usize) -> Result<Self, Error> {
        Self::builder().pes(pes).build()
    }

    /// The default settings, to be changed.
    ///
    /// ```
    /// let one_to_a_core = cenju::Machine::builder().build()?;
    /// assert_eq!(one_to_a_core.pes(), std::thread::available_parallelism().unwrap().get());
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn builder() -> Builder {
        Builder::default()
    }

    fn start(
        mut pool: ThreadPool,
        mut stacks: StackPolicy,
        cores: Option<pin::Cores>,
    ) -> Result<Self, Error> {
        let registry = pool.first().registry.clone();
        stack::refresh();
        stacks.ensure_threads(&mut pool)?;
        let largest_caller = advisory::AtomicU64::new(stacks.largest_caller() as u64);
        let state =
            State { pool, stacks, is_retired: false, teams: Vec::new(), missed_savings: 0.0 };
        let state = ManuallyDrop::new(FairMutex::new(state));
        Ok(Self { state, process: Process::this(), largest_caller, registry, cores })
    }

    /// The number of PEs.
    ///
    /// ```
    /// assert_eq!(cenju::Machine::new(3)?.pes(), 3);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn pes(&self) -> usize {
        self.registry.world.members().len()
    }

    /// The PEs of this process.
    pub(crate) fn threads(&self) -> usize {
        self.registry.local_pes
    }

    /// See [`Monitor::waited`](crate::wait::Monitor::waited).
    pub(crate) fn waited(&self, pes: usize) -> u64 {
        self.registry.monitor.waited(pes)
    }

    /// Whether they must share cores.
    pub(crate) fn is_oversubscribed(&self) -> bool {
        self.registry.monitor.is_oversubscribed()
    }

    /// Whether an ancestor of this process built it, before a `fork`.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        !self.process.is_this()
    }

    /// Whether the PEs have as much stack as the caller. It gives them more if the machine is free.
    #[inline]
    pub(crate) fn suits_caller(&self) -> bool {
        let Some(need) = stack::of_caller() else { return false };
        need as u64 <= self.largest_caller.load(Relaxed)
            || self.state.try_lock().is_some_and(|mut state| self.prepare(&mut state))
    }

    /// Restarts the threads if the caller needs larger stacks, and returns whether they now suit it.
    #[inline]
    fn prepare(&self, state: &mut State) -> bool {
        let State { pool, stacks, is_retired, .. } = state;
        if pool.is_complete() && stacks.suits_caller() {
            return true;
        }
        let has_threads = !*is_retired && stacks.ensure_threads(pool).is_ok();
        let largest_caller = if has_threads { stacks.largest_caller() } else { 0 };
        self.largest_caller.store(largest_caller as u64, Relaxed);
        has_threads && stacks.suits_caller()
    }

    /// Ends the threads of a machine that cannot be dropped, unless it is busy. A thread that still
    /// has a reference can `run` it, but `try_acquire` fails.
    pub(crate) fn try_retire(&self) -> bool {
        let Some(mut state) = self.state.try_lock() else { return false };
        state.is_retired = true;
        state.pool.stop();
        true
    }

    /// Runs `job` on every PE, and returns the results of this process's PEs in order of PE
    /// number. Under MPI every rank makes the call, and gets one result.
    ///
    /// Calls from several threads take turns, in the order in which they were made.
    ///
    /// ```
    /// let (machine, words) = (cenju::Machine::new(2)?, ["one", "three"]);
    /// assert_eq!(machine.run(|pe| words[pe.id()].len())?, [3, 5]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The first failure of any PE: a panic, a deadlock, or a misused primitive. It stops the
    /// other PEs at their next primitive, and the machine is ready for another job afterwards.
    /// It is also an error to run a machine in a child of `fork` that the parent built.
    #[track_caller]
    pub fn run<R: Send>(&self, job: impl Fn(&Pe) -> R + Sync) -> Result<Vec<R>, Error> {
        let call = Call::here(&const { Operation::plain("run") });
        if self.is_inherited() {
            let message = format!(
                "{call} was called in a child of `fork`, but the machine's PEs are in the parent: build another"
            );
            return Err(Error::new(ErrorKind::Misuse, message));
        }
        let callers = current::with(|pe| {
            let registry = &pe?.node.registry;
            Some([&registry.callers.lock()[..], std::slice::from_ref(registry)].concat())
        });
        if let Some(cause) = callers.iter().flatten().find_map(|caller| self.conflict(caller)) {
            let pe = current::with(|pe| pe.map_or(0, Pe::id));
            let message = format!("PE {pe} called {call}, but {cause}");
            return Err(Error::new(ErrorKind::Misuse, message));
        }

        self.registry.transport.check_caller()?;

        let mut state = self.state.lock();
        let State { pool, stacks, .. } = &mut *state;
        if self.is_asleep() {
            stack::refresh();
        }
        stacks.ensure_threads(pool)?;
        self.run_locked(state, callers, job)
    }

    /// `callers` are the machines inside whose jobs the caller is.
    fn run_locked<R: Send>(
        &self,
        mut state: FairGuard<'_, State>,
        callers: Option<Vec<Arc<Registry>>>,
        job: impl Fn(&Pe) -> R + Sync,
    ) -> Result<Vec<R>, Error> {
        let results = Results::new(self.registry.local_pes);
        let State { pool, is_retired, .. } = &mut *state;
        let is_nested = callers.map(|callers| *self.registry.callers.lock() = callers).is_some();
        let failures = self.launch(pool, &|pe| {
            // SAFETY: the pool calls this once for each PE of the process.
            unsafe { results.fill(pe.node.local_index, || job(pe)) };
            // If this fails, the failure is on record.
            let _ = pe.node.finish();
        });
        if is_nested {
            self.registry.callers.lock().clear();
        }
        if *is_retired {
            pool.stop();
        }
        // The results' and the payloads' destructors are the user's code, and may call `run`.
        drop(state);
        // SAFETY: the pool has called the closure above on every PE.
        let results = unsafe { results.finish() };
        failures.into_iter().next().map_or(Ok(results), Err)
    }

    /// Why the machine cannot be run from inside a job of `caller`.
    fn conflict(&self, caller: &Arc<Registry>) -> Option<&'static str> {
        if Arc::ptr_eq(caller, &self.registry) {
            return Some("that machine is waiting for it to return");
        }
        // A rank that failed in the outer job would never come to the inner one.
        let both_span_ranks = [self.registry.transport, caller.transport] == [Transport::Mpi; 2];
        both_span_ranks.then_some("a run across MPI ranks cannot start inside another")
    }

    /// Takes the machine for a job that more PEs would shorten by `saved` nanoseconds, unless it is
    /// busy, or asleep and not worth waking, or its PEs cannot have as much stack as the caller.
    #[inline]
    pub(crate) fn try_acquire(&self, saved: f64) -> Option<MachineGuard<'_>> {
        if self.is_inherited() {
            return None;
        }
        let mut state = self.state.try_lock()?;
        if self.is_asleep() {
            // One short job cannot pay for a wake-up, but a stream of them keeps the PEs awake.
            state.missed_savings += saved;
            if state.missed_savings < WORTH_WAKING {
                return None;
            }
            stack::refresh();
        }
        state.missed_savings = 0.0;
        self.prepare(&mut state).then_some(MachineGuard { machine: self, state })
    }

    /// A hint. If so, a system call is nothing beside the cost of waking the PEs.
    #[inline]
    fn is_asleep(&self) -> bool {
        self.threads() > 1 && self.registry.monitor.is_sleepy(1)
    }

    /// Runs `body` on every PE, and returns their failures. The first is the same in every process.
    #[inline]
    fn launch(&self, pool: &mut ThreadPool, body: &(dyn Fn(&Pe) + Sync)) -> Vec<Error> {
        let pin = |cores: &pin::Cores| pin::Pinned::to(cores.of(pool.first().id()));
        let (_pinned, threads) = (self.cores.as_ref().and_then(pin), self.threads());
        pool.first().begin_run();
        pool.run(threads, body);
        let mut outcome = pool.first().end_run();
        if matches!(outcome, Outcome::Unreceived) {
            pool.run(threads, &|pe| pe.node.report_unreceived());
            outcome = pool.first().end_run();
        }
        let Outcome::Failed(agreed) = outcome else { return Vec::new() };
        pool.run(threads, &Pe::discard_run);
        self.registry.reset();
        let mut failures = self.registry.monitor.take_failures();
        if let Some(agreed) = agreed {
            // This process's own copy is preferred, since only that has a panic's payload.
            let own = failures.iter().position(|own| own.to_string() == agreed.to_string());
            let first = own.map_or(agreed, |index| failures.remove(index));
            failures.insert(0, first);
        }
        failures
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if !self.is_inherited() {
            // SAFETY: nothing uses the field after this.
            unsafe { ManuallyDrop::drop(&mut self.state) };
        }
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Machine").field("pes", &self.pes()).finish_non_exhaustive()
    }
}

/// The sole use of a machine of two or more threads, for compiled regions and schedules.
pub(crate) struct MachineGuard<'a> {
    machine: &'a Machine,
    state: FairGuard<'a, State>,
}

impl MachineGuard<'_> {
    pub(crate) fn pes(&self) -> usize {
        self.machine.pes()
    }

    /// As [`Machine::run`], from outside any job.
    pub(crate) fn run(self, job: impl Fn(&Pe) + Sync) -> Result<(), Error> {
        self.machine.run_locked(self.state, None, job).map(drop)
    }

    /// Runs `job` on a team of the first `pes` PEs.
    #[inline]
    pub(crate) fn run_on(
        mut self,
        pes: usize,
        job: impl Fn(Member<'_>) + Sync,
    ) -> Result<(), Error> {
        let State { pool, teams, .. } = &mut *self.state;
        if teams.len() <= pes {
            teams.resize_with(pes + 1, || None);
        }
        let team =
            &*teams[pes].get_or_insert_with(|| self.machine.registry.team((0..pes).collect(), 0));
        let _pinned = self.machine.cores.as_ref().and_then(|cores| pin::Pinned::to(cores.of(0)));
        pool.run(pes, &move |pe: &Pe| job(pe.node.member(team, pe.id())));
        let monitor = &self.machine.registry.monitor;
        if monitor.check().is_ok() {
            return Ok(());
        }
        team.reset();
        let failures = monitor.take_failures();
        drop(self);
        failures.into_iter().next().map_or(Ok(()), Err)
    }
}
