//! Chooses how many PEs a region uses.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::Work;
use super::settings::SETTINGS;
use super::share::Share;
use crate::machine::{Machine, Turn};
use crate::pe::current;
use crate::sync::{AtomicU64, Mutex, Relaxed};
use crate::transport::Transport;

/// The nanoseconds that one level of a barrier is taken to cost, with the data that crosses it. It
/// is measured only for work whose team depends on where in this range it falls.
const FINEST_GRAIN: f64 = 400.0;
const COARSEST_GRAIN: f64 = 1200.0;
/// A barrier in a stencil costs about this many empty ones, since the halo moves too.
const GRAIN_PER_BARRIER: f64 = 3.0;
/// A host moves its virtual cores, and other programs come and go.
const MEASUREMENT_LASTS: Duration = Duration::from_millis(5);

static GLOBAL: LazyLock<Option<Machine>> = LazyLock::new(|| {
    let machine = Machine::builder().pes(SETTINGS.pes()).transport(Transport::Threads).build();
    machine.inspect_err(|error| eprintln!("cenju: using one PE: {error}")).ok()
});

thread_local!(static IS_ALONE: Cell<bool> = const { Cell::new(false) });

static IS_LAUNCHED: LazyLock<bool> = LazyLock::new(Transport::is_launched);

/// No rank could go on alone, since the others would wait for it.
static RANKS: LazyLock<Machine> = LazyLock::new(|| {
    let machine = Machine::builder().transport(Transport::Mpi).build();
    machine.unwrap_or_else(|error| panic!("cenju: {error}"))
});

/// The global machine and a number of its PEs, unless the caller is better off alone.
pub(super) fn choose(work: &Work) -> Option<(Turn<'static>, usize)> {
    // A PE's machine already has the cores, and a loom model cannot use threads that outlive it.
    if cfg!(loom) || current::with(|pe| pe.is_some()) {
        return None;
    }
    let best_at = |grain| work.best_team(SETTINGS.pes(), grain);
    let (pes, saved) = match SETTINGS.grain {
        Some(0.0) => (SETTINGS.pes(), f64::INFINITY),
        Some(grain) => best_at(grain),
        None => match best_at(FINEST_GRAIN) {
            (pes, saved) if pes == 1 || pes == best_at(COARSEST_GRAIN).0 => (pes, saved),
            (pes, saved) => best_at(measured_grain(pes, saved)?),
        },
    };
    if pes == 1 {
        return None;
    }
    Some((GLOBAL.as_ref()?.try_turn(saved)?, pes))
}

/// The machine for a distributed region that is a collective call.
#[inline]
pub(super) fn ranks() -> Option<&'static Machine> {
    let is_collective = cfg!(feature = "mpi")
        && *IS_LAUNCHED
        && !IS_ALONE.get()
        && current::with(|pe| pe.is_none());
    is_collective.then(|| &*RANKS)
}

/// The machine for any other, unless the caller is better off alone.
pub(super) fn all_threads(work: &Work) -> Option<&'static Machine> {
    /// A round of messages costs about this many barriers.
    const MESSAGES: f64 = 2.0;
    if cfg!(loom) || current::with(|pe| pe.is_some()) {
        return None;
    }
    let (pes, grain) = (SETTINGS.pes(), SETTINGS.grain.unwrap_or(COARSEST_GRAIN));
    let pays = pes > 1 && (grain == 0.0 || work.best_team(pes, MESSAGES * grain).0 > 1);
    pays.then(|| GLOBAL.as_ref())?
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
pub fn run_on(machine: &Machine, body: impl Fn(Share<'_>) + Sync) -> Result<(), crate::Error> {
    let turn = machine.try_turn(f64::INFINITY).expect("the machine is idle");
    turn.run_on(machine.pes(), |member| body(Share(Some(&member))))
}

/// `None` if the machine is not to be had for a job that would save `saved` nanoseconds.
fn measured_grain(pes: usize, saved: f64) -> Option<f64> {
    static LATEST: LazyLock<Mutex<Option<(Instant, f64)>>> = LazyLock::new(Mutex::default);
    let mut latest = LATEST.try_lock()?;
    if latest.is_none_or(|(taken, _)| taken.elapsed() > MEASUREMENT_LASTS) {
        let barrier = time_barrier(GLOBAL.as_ref()?.try_turn(saved)?, pes)?;
        let grain = GRAIN_PER_BARRIER * barrier / f64::from(pes.next_power_of_two().ilog2());
        *latest = Some((Instant::now(), grain.clamp(FINEST_GRAIN, COARSEST_GRAIN)));
    }
    latest.map(|(_, grain)| grain)
}

/// Nanoseconds, from the fastest of a few batches: the first includes waking the PEs.
fn time_barrier(turn: Turn<'_>, pes: usize) -> Option<f64> {
    const BATCHES: usize = 4;
    const BARRIERS: u32 = 8;
    let fastest = AtomicU64::new(u64::MAX);
    let outcome = turn.run_on(pes, |member| {
        let share = Share(Some(&member));
        let batch = |_| {
            let start = Instant::now();
            (0..BARRIERS).try_for_each(|_| share.barrier()).ok().map(|()| start.elapsed())
        };
        if let Some(time) = (0..BATCHES).filter_map(batch).min().filter(|_| share.is_first()) {
            fastest.store((time / BARRIERS).as_nanos() as u64, Relaxed);
        }
    });
    outcome.ok().map(|()| fastest.load(Relaxed) as f64)
}
