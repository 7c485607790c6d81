//! Regions in which each PE has its own copy of the arrays, and all else is messages.
//!
//! A PE that has the arguments uses them as its copy: every rank under MPI, and the first PE on
//! threads. Any other has room of the same shape, of which it touches only its own pages.

mod contents;
mod digest;
mod inputs;
mod memory;
mod message;
mod payload;
mod peer;
mod ranks;
mod replica;
mod section;

use std::sync::PoisonError;

pub use contents::UnsizedReader;
pub use inputs::Inputs;
pub use payload::Member;
pub use peer::Peer;
pub use replica::Replica;
pub use section::Section;

use super::Reason;
use super::partition::Work;
use super::settings::SETTINGS;
use super::site::{Invocation, is_tiny, print, rethrow, state};
use super::team::{Panics, hook, threads};
use crate::Pe;
use crate::error::Stopped;
use crate::machine::Machine;
use peer::Traffic;

/// A function's name, and a hash that tells one of its regions from the others.
pub type Name = (&'static str, u64);

/// Under MPI even the least work is collective, or one rank could leave the others waiting.
#[inline(always)]
pub fn weigh_together(invocation: &mut Invocation, work: Work) -> Result<(), Reason> {
    invocation.measurement(&work);
    if SETTINGS.pes == Some(0) {
        return Err(Reason::Disabled);
    }
    let is_refused = invocation.facts().original != state::Original::Never
        && is_tiny(&work)
        && !ranks::is_collective();
    if is_refused { Err(Reason::TooLittleWork) } else { Ok(()) }
}

/// Tells the other ranks, if there are any, that this one runs the original code.
#[cold]
pub fn decline_together(name: Name) {
    let tell = |ranks: &Machine| ranks.run(|pe| Inputs::compare(pe, name, None));
    if let Some(Err(error)) = ranks::machine().map(tell) {
        rethrow(name.0, error);
    }
}

/// As `enter`. `inputs` are the sizes and the scalars, on which all ranks must agree.
#[inline]
pub fn distribute<R: Send>(
    invocation: &mut Invocation,
    name: Name,
    work: &Work,
    inputs: &Inputs,
    may_panic: bool,
    body: &(dyn Fn(Peer<'_>) -> Result<R, Stopped> + Sync),
) -> Option<R> {
    let result = std::sync::Mutex::new(None);
    run(invocation, name, work, inputs, may_panic, &|peer| {
        if let Ok(own) = body(peer)
            && peer.has_arguments()
        {
            *result.lock().unwrap_or_else(PoisonError::into_inner) = Some(own);
        }
    });
    result.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn run(
    invocation: &mut Invocation,
    name @ (function, _): Name,
    work: &Work,
    inputs: &Inputs,
    may_panic: bool,
    body: &(dyn Fn(Peer<'_>) + Sync),
) {
    let part = |pe: &Pe, collective| {
        let traffic = Traffic::default();
        body(Peer::new(Some(pe), collective, &traffic));
        if SETTINGS.traces_messages {
            print(function, format_args!("PE {} sent {traffic}", pe.id()));
        }
    };
    let threads =
        || all_threads(work).and_then(|all| Some((all.try_acquire(f64::INFINITY)?, all.pes())));
    let outcome = if let Some(ranks) = ranks::machine() {
        invocation.note_pes(ranks.pes());
        let job = |pe: &Pe| {
            Inputs::compare(pe, name, Some(inputs));
            part(pe, Some(&name));
        };
        ranks.run(job).map(drop)
    } else if let Some((turn, pes)) = threads() {
        invocation.note_pes(pes);
        if may_panic {
            hook::wrap();
        }
        let panics = Panics::default();
        let outcome = turn.run(|pe| panics.catch(&pe.node.waiter, || part(pe, None)));
        panics.resume(function);
        outcome
    } else {
        invocation.note_pes(1);
        return body(Peer::new(None, None, &Traffic::default()));
    };
    if let Err(error) = outcome {
        rethrow(function, error);
    }
}

/// The machine for a distributed region on threads, unless the caller is better off alone.
fn all_threads(work: &Work) -> Option<&'static Machine> {
    /// A round of messages costs about this many barriers.
    const MESSAGES: f64 = 2.0;
    let grain = SETTINGS.grain.unwrap_or(Work::COARSEST_GRAIN);
    let pays = grain == 0.0 || work.best_team(2, MESSAGES * grain).0 > 1;
    pays.then(|| threads::threads(std::time::Instant::now()))?
}
