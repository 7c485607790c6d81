//! Runs a region on the global machine, or on the calling thread alone.

use std::panic::resume_unwind;

use super::settings::SETTINGS;
use super::{Reason, Share, Work, simd, team};
use crate::error::Stopped;

/// Below this many nanoseconds, vectors cannot win back the time that the guards take.
const LEAST_WORK: f64 = 25.0;
/// Nanoseconds to list one row of a nested `Vec`, with a margin.
const ROW_COST: f64 = 2.0;

/// Refuses work that is too small to check, or gives the most rows that it is worth listing.
#[inline(always)]
pub fn weigh(work: &Work) -> Result<usize, Reason> {
    match work.total() {
        _ if SETTINGS.grain == Some(0.0) => Ok(usize::MAX),
        time if time < LEAST_WORK => Err(Reason::TooLittleWork),
        time => Ok((time / ROW_COST) as usize),
    }
}

/// Reports that the original code is about to run.
#[inline(always)]
pub fn declined(function: &str, reason: Reason) {
    #[cold]
    fn trace(function: &str, reason: Reason) {
        eprintln!("cenju: {function}: sequential: {reason}");
    }
    if SETTINGS.trace {
        trace(function, reason);
    }
}

/// Calls `body` on as many PEs as `work` deserves. A panic on any of them goes on in the caller.
#[inline(always)]
pub fn enter(function: &str, work: &Work, body: impl Fn(Share<'_>) -> Result<(), Stopped> + Sync) {
    // `Stopped` needs no handling: the failure that caused it comes back from the machine.
    run(function, work, &|share| _ = simd::widest(&body, share));
}

fn run(function: &str, work: &Work, body: &(dyn Fn(Share<'_>) + Sync)) {
    let trace = |pes: usize| {
        if SETTINGS.trace {
            eprintln!("cenju: {function}: {pes} {}", if pes == 1 { "PE" } else { "PEs" });
        }
    };
    let Some((turn, pes)) = team::choose(work) else {
        trace(1);
        return body(Share(None));
    };
    trace(pes);
    if let Err(error) = turn.run_on(pes, move |member| body(Share(Some(&member)))) {
        resume_unwind(
            error.into_panic().unwrap_or_else(|error| panic!("cenju: {function}: {error}")),
        );
    }
}
