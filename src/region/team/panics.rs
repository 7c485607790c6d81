//! Makes the panic of a region the one that the sequential code would have had.
//!
//! Each PE keeps its [`Position`] in the sequential order. One that panics lets the others do all that
//! comes earlier (src/wait/README.md has the protocol). The earliest panic then goes to the panic
//! hook, on the calling thread, and unwinds into the caller. No other is seen.

use std::alloc::{Layout, handle_alloc_error};
use std::any::Any;
use std::cell::Cell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, panic_any, resume_unwind};
use std::time::Duration;

use crate::error::Stopped;
use crate::sync::{Instant, Mutex, thread, thread_local};
use crate::wait::Waiter;

/// How long a PE waits inside the hook. std holds a lock there, and with a `set_hook` queued behind
/// it, a second PE that panics could never enter. Where a panic aborts, to leave is to give up.
const LONGEST_IN_HOOK: Duration =
    Duration::from_secs(if cfg!(panic = "abort") { 3600 } else { 10 });

/// Positions compare as the sequential code would reach them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    /// Counts the iterations of the loops that all PEs go through.
    epoch: u64,
    /// The steps of a region are numbered in the order of the source.
    step: u32,
    /// Rises along the iterations of a divided loop.
    piece: i64,
}

/// The panics of one run of a region.
#[derive(Default)]
pub(crate) struct Panics(Mutex<Record>);

#[derive(Default)]
struct Record {
    /// With the number of its PE.
    earliest: Option<(Position, usize)>,
    /// By PE. They are dropped by the caller, since a destructor is the user's code.
    payloads: Vec<(usize, Box<dyn Any + Send>)>,
    /// By PE: the locations of panics whose wait in the hook has timed out.
    unreported: Vec<(usize, String)>,
}

/// One PE's part in that run.
struct Runner<'a> {
    panics: &'a Panics,
    waiter: &'a Waiter,
    position: Cell<Position>,
    has_failed: Cell<bool>,
    /// See [`supersede`].
    earlier: Cell<Option<Box<dyn Any + Send>>>,
}

thread_local! {
    /// Null, or borrowed by a call of `Panics::catch` further up this thread's stack.
    #[allow(clippy::missing_const_for_thread_local, reason = "loom's macro has no `const` form")]
    static RUNNER: Cell<*const Runner<'static>> = Cell::new(std::ptr::null());
}

fn with_runner<R>(body: impl FnOnce(&Runner<'_>) -> R) -> Option<R> {
    // SAFETY: the `catch` that stored the pointer cannot return before this call does.
    unsafe { RUNNER.with(Cell::get).as_ref() }.map(body)
}

pub(super) fn is_in_team() -> bool {
    with_runner(|_| ()).is_some()
}

impl Panics {
    /// Runs one PE's part of the region.
    #[inline]
    pub(crate) fn catch(&self, waiter: &Waiter, body: impl FnOnce()) {
        let runner = Runner {
            panics: self,
            waiter,
            position: Cell::default(),
            has_failed: false.into(),
            earlier: None.into(),
        };
        let outer = RUNNER.with(|current| current.replace((&raw const runner).cast()));
        let outcome = catch_unwind(AssertUnwindSafe(body));
        RUNNER.with(|current| current.set(outer));
        if outcome.is_err() || runner.has_failed.get() {
            runner.end(runner.earlier.take().or(outcome.err()));
        }
    }

    /// Goes on with the earliest panic, if there has been one.
    #[inline]
    pub(crate) fn resume(self, function: &str) {
        let Record { earliest, mut payloads, unreported } = self.0.into_inner();
        let Some((_, pe)) = earliest else { return };
        let Some(place) = payloads.iter().position(|&(own, _)| own == pe) else {
            panic!("cenju: {function}: a function that is declared `pure` has caught a panic")
        };
        let (_, payload) = payloads.swap_remove(place);
        drop(payloads);
        if let Some(&OutOfMemory(layout)) = payload.downcast_ref() {
            handle_alloc_error(layout);
        }
        match unreported.iter().find(|&&(own, _)| own == pe) {
            Some((_, location)) => raise_anew(function, location, payload),
            None => resume_unwind(payload),
        }
    }
}

/// Gets a panic to the hook after all. std lets no one choose the location that it sees.
#[cold]
fn raise_anew(function: &str, location: &str, payload: Box<dyn Any + Send>) -> ! {
    eprintln!("cenju: {function}: the next panic is from {location}");
    match payload.downcast::<String>().map_err(|other| other.downcast::<&str>()) {
        Ok(text) => panic_any(*text),
        Err(Ok(text)) => panic_any(*text),
        Err(Err(other)) => resume_unwind(other),
    }
}

impl Runner<'_> {
    /// Returns whether the run has stopped.
    fn stop_the_others(&self, patience: Option<Duration>) -> bool {
        let (monitor, start) = (self.waiter.monitor(), Instant::now());
        if !self.has_failed.replace(true) {
            let own = (self.position.get(), self.waiter.pe());
            let earliest = &mut self.panics.0.lock().earliest;
            *earliest = Some(earliest.map_or(own, |other| other.min(own)));
            monitor.request_stop();
        }
        while !monitor.stop_if_idle() {
            if patience.is_some_and(|patience| start.elapsed() > patience) {
                return false;
            }
            #[cfg(loom)]
            thread::yield_now();
            #[cfg(not(loom))]
            thread::sleep(Duration::from_micros(100));
        }
        true
    }

    #[cold]
    fn end(&self, payload: Option<Box<dyn Any + Send>>) {
        // A primitive unwinds like this once the run has stopped.
        let payload = payload.filter(|payload| !payload.is::<Stopped>());
        if payload.is_some() || self.has_failed.get() {
            self.stop_the_others(None);
            self.panics.0.lock().payloads.extend(payload.map(|own| (self.waiter.pe(), own)));
        }
    }
}

/// For a panic hook, whose own work is `report`. On a PE of a region, only the earliest panic is
/// reported, and the calling thread does that.
///
/// # Safety
///
/// It must be sound to call `report` on another thread while this one waits.
pub unsafe fn report_if_earliest(report: &dyn Fn(), location: Option<&Location<'_>>) {
    let contend = |runner: &Runner<'_>| {
        if runner.has_failed.get() {
            return report();
        }
        let has_stopped = runner.stop_the_others(Some(LONGEST_IN_HOOK));
        let earliest = runner.panics.0.lock().earliest;
        let pe = runner.waiter.pe();
        match (has_stopped, earliest.is_some_and(|(_, own)| own == pe), cfg!(panic = "abort")) {
            // SAFETY: the contract is the same. Once the run has stopped, one PE is the earliest.
            (true, true, _) => unsafe { runner.waiter.on_first_pe(report) },
            // The process ends when the first hook returns.
            (false, true, true) => report(),
            (_, false, true) => runner.waiter.idle(|| false),
            (false, true, false) => {
                let location = location.map(ToString::to_string).unwrap_or_default();
                runner.panics.0.lock().unreported.push((pe, location));
            }
            (_, false, false) => {}
        }
    };
    with_runner(contend).unwrap_or_else(report);
}

/// The payload of an allocation that cannot succeed.
struct OutOfMemory(Layout);

/// Precedes a large allocation. One that fails aborts the process, and its size may be bad input that
/// an earlier iteration is about to panic at. So it fails as a panic does, and aborts only if it is
/// the earliest.
#[cold]
pub(crate) fn try_allocation<T>(count: usize) {
    if let (Some(()), Ok(layout)) = (with_runner(|_| ()), Layout::array::<T>(count))
        && black_box(&mut Vec::<T>::new()).try_reserve_exact(count).is_err()
    {
        if cfg!(panic = "abort") {
            // SAFETY: the closure only reads a `Layout`.
            unsafe { report_if_earliest(&|| handle_alloc_error(layout), None) };
        }
        resume_unwind(Box::new(OutOfMemory(layout)));
    }
}

/// For a PE that is unwinding, and has caught a panic that the sequential code would have had first.
pub(crate) fn supersede(payload: Box<dyn Any + Send>) {
    with_runner(|runner| runner.earlier.set(Some(payload)));
}

/// Says that the PE is at `piece` of a step. Fails if the sequential code would not have come so far.
#[inline(never)]
pub(crate) fn reach(step: u32, piece: i64) -> Result<(), Stopped> {
    with_runner(|runner| runner.position.update(|own| Position { step, piece, ..own }));
    go_on()
}

/// Says that the PE is at `piece` of something that comes after all that any PE has begun. Every PE
/// must make the same calls.
#[inline(never)]
pub(crate) fn advance(piece: i64) {
    with_runner(|runner| {
        runner.position.update(|own| Position { epoch: own.epoch + 1, step: 0, piece })
    });
}

/// Fails if the run has, or if a PE has panicked at this one's position or before.
#[inline(never)]
pub(crate) fn go_on() -> Result<(), Stopped> {
    let is_late = |runner: &Runner<'_>| {
        let (monitor, own) = (runner.waiter.monitor(), runner.position.get());
        monitor.is_stopping()
            && (monitor.check().is_err()
                || runner.panics.0.lock().earliest.is_some_and(|(earliest, _)| earliest <= own))
    };
    if with_runner(is_late) == Some(true) { Err(Stopped) } else { Ok(()) }
}
