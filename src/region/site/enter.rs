//! Runs a region on the global machine, or on the calling thread alone.

use std::panic::resume_unwind;
use std::sync::PoisonError;

use super::invocation::Invocation;
use crate::environment::PROFILES;
use crate::error::Stopped;
use crate::machine::MachineGuard;
use crate::region::cache::{LINE, prefetch};
use crate::region::settings::SETTINGS;
use crate::region::team::{Panics, Worker, hook, threads};
use crate::timeline::RegionRun;

/// Gives the original code a stack frame of its own.
#[inline(never)]
pub fn apart<R>(original: impl FnOnce() -> R) -> R {
    original()
}

/// Reports that a loop which is no region is about to run.
#[inline(always)]
pub fn declined(function: &str, reason: &str) {
    if SETTINGS.trace {
        print(function, format_args!("sequential: {reason}"));
    }
}

/// Calls `body` on the PEs that `invocation` has chosen, and returns the first one's result, or `None`
/// if that has no size. The earliest panic goes on in the caller.
#[inline]
pub fn enter<R: Send>(
    invocation: &mut Invocation,
    may_panic: bool,
    body: &(dyn Fn(Worker<'_>) -> Result<R, Stopped> + Sync),
) -> Option<R> {
    let result = std::sync::Mutex::new(None);
    let (place, captures) = (&result, Captures::of(body));
    run(invocation.facts().function, invocation.take_team(), may_panic, captures, &move |worker| {
        // `Stopped` needs no handling: the failure that caused it comes back from the machine.
        if let Ok(own) = body(worker)
            && size_of::<R>() > 0
            && worker.is_first()
        {
            *place.lock().unwrap_or_else(PoisonError::into_inner) = Some(own);
        }
    });
    result.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// The value of a closure that a `?` could have left.
#[inline(always)]
pub fn completed<R>(value: R) -> Result<R, Stopped> {
    Ok(value)
}

/// Where a region's closure keeps its inputs. The caller has just written them, so each line is a miss for the other PEs.
#[derive(Clone, Copy, Default)]
struct Captures {
    address: usize,
    bytes: usize,
}

impl Captures {
    #[inline]
    fn of<F: ?Sized>(closure: &F) -> Self {
        Self { address: (&raw const *closure).addr(), bytes: size_of_val(closure) }
    }

    /// So that the misses overlap.
    #[inline]
    fn prefetch(self) {
        let lines = (self.address / LINE..(self.address + self.bytes).div_ceil(LINE)).take(16);
        lines.for_each(|line| prefetch::<false, u8>(std::ptr::without_provenance_mut(line * LINE)));
    }
}

fn run(
    function: &'static str,
    team: Option<(MachineGuard<'_>, usize)>,
    may_panic: bool,
    captures: Captures,
    body: &(dyn Fn(Worker<'_>) + Sync),
) {
    let Some((turn, pes)) = team else { return threads::alone(|| body(Worker::ALONE)) };
    if may_panic {
        hook::wrap();
    }
    let panics = Panics::default();
    let record = &panics;
    let outcome = turn.run_on(pes, move |member| {
        captures.prefetch();
        let _timed = PROFILES.then(|| RegionRun::begin(member.rank, function));
        record.catch(member.waiter, || body(Worker(Some(&member))));
        // A PE that has finished early is otherwise not counted as waiting.
        if *PROFILES {
            _ = Worker(Some(&member)).barrier();
        }
    });
    panics.resume(function);
    if let Err(error) = outcome {
        rethrow(function, error);
    }
}

/// Lets a model run a region as [`enter`] does, on the whole of an idle machine of its own.
#[cfg(loom)]
pub fn run_catching(machine: &crate::Machine, body: impl Fn(Worker<'_>) + Sync) {
    let turn = machine.try_acquire(f64::INFINITY).expect("the machine is idle");
    run("model", Some((turn, machine.pes())), false, Captures::default(), &body);
}

#[inline]
pub(crate) fn trace(function: &str, pes: usize) {
    if SETTINGS.trace {
        print(function, format_args!("{pes} {}", if pes == 1 { "PE" } else { "PEs" }));
    }
}

/// One write keeps the lines of several processes apart.
#[cold]
pub(crate) fn print(function: &str, event: std::fmt::Arguments<'_>) {
    let line = format!("cenju: {function}: {event}\n");
    eprint!("{line}");
}

#[cold]
pub(crate) fn rethrow(function: &str, error: crate::Error) -> ! {
    resume_unwind(error.into_panic().unwrap_or_else(|error| panic!("cenju: {function}: {error}")))
}
