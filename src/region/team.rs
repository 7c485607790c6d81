//! The machines that regions run on.

use std::cell::Cell;
use std::time::Instant;

use super::settings::SETTINGS;
use super::{Work, cores};
use crate::machine::Machine;
use crate::pe::current;
use crate::sync::advisory::Mutex;
use crate::transport::Transport;

/// The machine, unless it could not be built, and how many cores its builder could use.
static THREADS: Mutex<(Option<&'static Machine>, usize)> = Mutex::new((None, 0));

thread_local!(static IS_ALONE: Cell<bool> = const { Cell::new(false) });

/// The machine of threads, if the caller can have one with more than one PE.
///
/// Threads inherit their builder's affinity. So a caller that may use more cores than the last
/// builder could builds the machine anew, and the old one's threads sleep for good.
pub(super) fn threads(now: Instant) -> Option<&'static Machine> {
    // A PE's machine already has the cores, and a loom model cannot use threads that outlive it.
    if cfg!(loom) || current::with(|pe| pe.is_some()) {
        return None;
    }
    let (cores, (machine, built_for)) = (cores::of_this_thread(now), &mut *THREADS.lock());
    let pes = SETTINGS.pes.unwrap_or(cores);
    if cores > *built_for && pes > 1 {
        let built = Machine::builder().pes(pes).transport(Transport::Threads).build();
        let built = built.inspect_err(|error| eprintln!("cenju: using fewer PEs: {error}")).ok();
        (*machine, *built_for) =
            (built.map(|built| &*Box::leak(Box::new(built))).or(*machine), cores);
    }
    *machine
}

/// Whether the caller is inside a region or a job.
#[inline]
pub(super) fn is_nested() -> bool {
    IS_ALONE.get() || current::with(|pe| pe.is_some())
}

/// The machine for a distributed region on threads, unless the caller is better off alone.
pub(super) fn all_threads(work: &Work) -> Option<&'static Machine> {
    /// A round of messages costs about this many barriers.
    const MESSAGES: f64 = 2.0;
    let grain = SETTINGS.grain.unwrap_or(Work::COARSEST_GRAIN);
    let pays = grain == 0.0 || work.best_team(2, MESSAGES * grain).0 > 1;
    pays.then(|| threads(Instant::now()))?
}

/// Runs a region on the caller. Another rank may have chosen a team for it, so what it calls must
/// not be collective here either.
#[inline]
pub(super) fn alone(region: impl FnOnce()) {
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
    body: impl Fn(super::Share<'_>) + Sync,
) -> Result<(), crate::Error> {
    let turn = machine.try_turn(f64::INFINITY).expect("the machine is idle");
    turn.run_on(machine.pes(), |member| body(super::Share(Some(&member))))
}
