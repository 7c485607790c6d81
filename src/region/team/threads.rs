//! The machines that regions run on.

use std::cell::Cell;
use std::time::Duration;

use super::cores;
use crate::Pe;
use crate::machine::{Machine, refresh_stack_limit};
use crate::pe::current;
use crate::region::settings::SETTINGS;
use crate::sync::{Instant, ProcessMutex};
use crate::transport::Transport;

/// Asking for the limit on the stack takes a system call, so a stream of short regions seldom does.
const STACK_LIMIT_LASTS: Duration = Duration::from_micros(25);

static THREADS: ProcessMutex<Threads> = ProcessMutex::new();

#[derive(Default)]
struct Threads {
    /// `None` until one has been built.
    machine: Option<&'static Machine>,
    /// The most cores that a thread which has tried to build one could use.
    cores: usize,
}

thread_local! {
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
    static STACK_LIMIT_READ: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The machine of threads, if the caller can have one with more than one PE, each with as much stack
/// as it has itself.
pub(crate) fn threads(now: Instant) -> Option<&'static Machine> {
    // A machine of threads already has the cores, and a loom model cannot use threads that outlive it.
    let is_on_a_thread = |pe: &Pe| pe.node.registry.transport != Transport::Mpi;
    if cfg!(loom) || current::with(|pe| pe.is_some_and(is_on_a_thread)) {
        return None;
    }
    if STACK_LIMIT_READ.get().is_none_or(|read| now - read > STACK_LIMIT_LASTS) {
        STACK_LIMIT_READ.set(Some(now));
        refresh_stack_limit();
    }
    let cores = cores::of_this_thread(now);
    let mut threads = THREADS.lock();
    if threads.is_too_small_for(cores) {
        threads.rebuild(now);
    }
    let machine = threads.machine;
    drop(threads);
    machine.filter(|machine| machine.suits_caller())
}

impl Threads {
    fn is_too_small_for(&self, cores: usize) -> bool {
        cores > self.cores && SETTINGS.pes.unwrap_or(cores) > 1
    }

    /// A machine keeps to its builder's cores, so a caller that may use more builds a new one. Other
    /// threads may still refer to the old one, whose memory therefore stays, but not its threads.
    #[cold]
    fn rebuild(&mut self, now: Instant) {
        // The caller may have pinned itself since it last counted.
        let cores = cores::recount(now);
        if !self.is_too_small_for(cores) || !self.machine.is_none_or(Machine::try_retire) {
            return;
        }
        let build = |pes| Machine::builder().pes(pes).transport(Transport::Threads).build();
        let built = build(SETTINGS.pes.unwrap_or(cores)).or_else(|error| {
            eprintln!("cenju: using fewer PEs: {error}");
            self.machine.map_or(Err(error), |old| build(old.pes()))
        });
        *self = Self { machine: built.ok().map(|built| &*Box::leak(Box::new(built))), cores };
    }
}

/// Whether the caller is inside a region or a job.
#[inline]
pub(crate) fn is_nested() -> bool {
    IS_ALONE.get() || current::with(|pe| pe.is_some())
}

/// Runs a region on the caller. Another rank may have chosen a team for it, so what it calls must
/// not be collective here either.
#[inline]
pub(crate) fn alone(region: impl FnOnce()) {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_ALONE.set(self.0);
        }
    }
    let _restore = cfg!(feature = "mpi").then(|| Restore(IS_ALONE.replace(true)));
    region();
}

/// Lets a test or a model run a region on the whole of an idle machine of its own.
#[cfg(any(test, loom))]
pub fn run_on(
    machine: &Machine,
    body: impl Fn(super::Worker<'_>) + Sync,
) -> Result<(), crate::Error> {
    let turn = machine.try_acquire(f64::INFINITY).expect("the machine is idle");
    turn.run_on(machine.pes(), |member| body(super::Worker(Some(&member))))
}
