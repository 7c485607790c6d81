//! A set of persistent threads that run one job at a time.

mod builder;
mod crew;
mod pin;
mod results;

use std::fmt;

pub use builder::Builder;
pub(crate) use builder::available_cores;

use crate::barrier::{Member, Team};
use crate::call::{Call, Operation};
use crate::error::{Error, ErrorKind};
use crate::node::Fabric;
use crate::pe::{Pe, current};
use crate::sync::{Arc, FairGuard, FairMutex};
use crate::wire::Wire;
use crew::Crew;
use results::Results;

/// Threads that act as processing elements (PEs), and all run the same job.
///
/// The thread that calls [`run`](Self::run) is PE 0. The others last as long as the machine, and
/// sleep while it is idle. With the feature `mpi`, in a process that an MPI launcher started, the
/// PEs are the ranks instead: see [`Transport`](crate::Transport).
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
    state: FairMutex<State>,
    fabric: Arc<Fabric>,
    cores: Option<pin::Cores>,
}

/// What only the caller of the current run may use.
struct State {
    crew: Crew,
    /// `teams[n]` is the first `n` PEs, made on first use.
    teams: Vec<Option<Team>>,
    /// Nanoseconds that jobs could have saved since the PEs fell asleep.
    forgone: f64,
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

    /// The number of PEs.
    ///
    /// ```
    /// assert_eq!(cenju::Machine::new(3)?.pes(), 3);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn pes(&self) -> usize {
        self.fabric.world.members().len()
    }

    /// The PEs of this process.
    pub(crate) fn threads(&self) -> usize {
        self.fabric.own_pes()
    }

    /// See [`Hall::waited`](crate::wait::Hall::waited).
    pub(crate) fn waited(&self, pes: usize) -> u64 {
        self.fabric.hall.waited(pes)
    }

    /// Whether they must share cores.
    pub(crate) fn is_crowded(&self) -> bool {
        self.fabric.hall.is_crowded()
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
    #[track_caller]
    pub fn run<R: Send>(&self, job: impl Fn(&Pe) -> R + Sync) -> Result<Vec<R>, Error> {
        let results = Results::new(self.fabric.own_pes());
        let call = Call::here(&const { Operation::plain("run") });
        let callers = current::with(|pe| {
            let fabric = &pe?.node.fabric;
            Some([&fabric.callers.lock()[..], std::slice::from_ref(fabric)].concat())
        });
        if let Some(cause) = callers.iter().flatten().find_map(|caller| self.conflict(caller)) {
            let pe = current::with(|pe| pe.map_or(0, Pe::id));
            let message = format!("PE {pe} called {call}, but {cause}");
            return Err(Error::new(ErrorKind::Misuse, message));
        }

        if self.fabric.rank().is_some() {
            Wire::check()?;
        }

        let mut state = self.state.lock();
        let is_nested = callers.map(|callers| *self.fabric.callers.lock() = callers).is_some();
        let failures = self.launch(&mut state.crew, &|pe| {
            // SAFETY: the crew calls this once for each PE of the process.
            unsafe { results.fill(pe.node.slot_of(pe.id()), || job(pe)) };
            // If this fails, the failure is on record.
            let _ = pe.node.finish();
        });
        if is_nested {
            self.fabric.callers.lock().clear();
        }
        // The results' and the payloads' destructors are the user's code, and may call `run`.
        drop(state);
        // SAFETY: the crew has called the closure above on every PE.
        let results = unsafe { results.finish() };
        failures.into_iter().next().map_or(Ok(results), Err)
    }

    /// Why the machine cannot be run from inside a job of `caller`.
    fn conflict(&self, caller: &Arc<Fabric>) -> Option<&'static str> {
        if Arc::ptr_eq(caller, &self.fabric) {
            return Some("that machine is waiting for it to return");
        }
        // A rank that failed in the outer job would never come to the inner one.
        let both_span_ranks = self.fabric.rank().is_some() && caller.rank().is_some();
        both_span_ranks.then_some("a run across MPI ranks cannot start inside another")
    }

    /// Takes the machine for a job that more PEs would shorten by `saved` nanoseconds, unless it is
    /// busy, or asleep and not worth waking.
    #[inline]
    pub(crate) fn try_turn(&self, saved: f64) -> Option<Turn<'_>> {
        let mut state = self.state.try_lock()?;
        if self.fabric.hall.is_drowsy(1) {
            // One short job cannot pay for a wake-up, but a stream of them keeps the PEs awake.
            state.forgone += saved;
            if state.forgone < WORTH_WAKING {
                return None;
            }
        }
        state.forgone = 0.0;
        Some(Turn { machine: self, state })
    }

    /// Runs `body` on every PE, and returns their failures in order of arrival.
    #[inline]
    fn launch(&self, crew: &mut Crew, body: &(dyn Fn(&Pe) + Sync)) -> Vec<Error> {
        let (fabric, pes) = (&self.fabric, self.pes());
        let first = fabric.rank().unwrap_or(0);
        let _pinned = self.cores.as_ref().and_then(|cores| pin::Pinned::to(cores.of(first)));
        fabric.begin_run();
        if fabric.rank().is_some() {
            return self.launch_on_rank(crew, body);
        }
        crew.run(pes, body);
        if fabric.hall.check().is_ok() {
            if !fabric.has_unreceived() {
                return Vec::new();
            }
            crew.run(pes, &|pe| pe.node.report_unreceived());
        }
        crew.run(pes, &Pe::discard_run);
        fabric.reset();
        fabric.hall.take_failures()
    }

    /// As `launch`. The first failure is the same on every rank.
    fn launch_on_rank(&self, crew: &mut Crew, body: &(dyn Fn(&Pe) + Sync)) -> Vec<Error> {
        crew.first().remote().into_iter().for_each(|remote| remote.begin());
        crew.run(1, body);
        let Some(agreed) = crew.first().remote().and_then(|remote| remote.conclude()) else {
            return Vec::new();
        };
        crew.run(1, &Pe::discard_run);
        let (text, mut failures) = (agreed.to_string(), self.fabric.hall.take_failures());
        // This rank's own copy comes first, and only that has a panic's payload.
        let own = failures.iter().position(|failure| failure.to_string() == text);
        let first = own.map_or(agreed, |index| failures.remove(index));
        failures.insert(0, first);
        failures
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Machine").field("pes", &self.pes()).finish_non_exhaustive()
    }
}

/// The sole use of a machine of two or more threads, for compiled regions and schedules.
pub(crate) struct Turn<'a> {
    machine: &'a Machine,
    state: FairGuard<'a, State>,
}

impl Turn<'_> {
    /// Runs `job` on a team of the first `pes` PEs.
    #[inline]
    pub(crate) fn run_on(
        mut self,
        pes: usize,
        job: impl Fn(Member<'_>) + Sync,
    ) -> Result<(), Error> {
        let State { crew, teams, .. } = &mut *self.state;
        if teams.len() <= pes {
            teams.resize_with(pes + 1, || None);
        }
        let team =
            &*teams[pes].get_or_insert_with(|| self.machine.fabric.team((0..pes).collect(), 0));
        let _pinned = self.machine.cores.as_ref().and_then(|cores| pin::Pinned::to(cores.of(0)));
        crew.run(pes, &move |pe: &Pe| job(pe.node.member(team, pe.id())));
        let hall = &self.machine.fabric.hall;
        if hall.check().is_ok() {
            return Ok(());
        }
        team.reset();
        let failures = hall.take_failures();
        drop(self);
        failures.into_iter().next().map_or(Ok(()), Err)
    }
}
