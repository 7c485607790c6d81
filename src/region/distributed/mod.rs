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

use super::enter::{print, rethrow};
use super::panics::Panics;
use super::settings::SETTINGS;
use super::visit::is_tiny;
use super::{Reason, Visit, Work, hook, site, team};
use crate::Pe;
use crate::error::Stopped;
use crate::machine::Machine;
use peer::Ledger;

/// A function's name, and a hash that tells one of its regions from the others.
pub type Name = (&'static str, u64);

/// Under MPI even the least work is collective, or one rank could leave the others waiting.
#[inline(always)]
pub fn weigh_together(visit: &mut Visit, work: Work) -> Result<(), Reason> {
    visit.watch(&work);
    if SETTINGS.pes == Some(0) {
        return Err(Reason::Disabled);
    }
    let is_refused = visit.facts().original != site::Original::Never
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
    visit: &mut Visit,
    name: Name,
    work: &Work,
    inputs: &Inputs,
    may_panic: bool,
    body: &(dyn Fn(Peer<'_>) -> Result<R, Stopped> + Sync),
) -> Option<R> {
    let result = std::sync::Mutex::new(None);
    run(visit, name, work, inputs, may_panic, &|peer| {
        if let Ok(own) = body(peer)
            && peer.has_arguments()
        {
            *result.lock().unwrap_or_else(PoisonError::into_inner) = Some(own);
        }
    });
    result.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn run(
    visit: &mut Visit,
    name @ (function, _): Name,
    work: &Work,
    inputs: &Inputs,
    may_panic: bool,
    body: &(dyn Fn(Peer<'_>) + Sync),
) {
    let part = |pe: &Pe, collective| {
        let ledger = Ledger::default();
        body(Peer::new(Some(pe), collective, &ledger));
        if SETTINGS.traces_messages {
            print(function, format_args!("PE {} sent {ledger}", pe.id()));
        }
    };
    let threads = || {
        team::all_threads(work).and_then(|all| Some((all.try_acquire(f64::INFINITY)?, all.pes())))
    };
    let outcome = if let Some(ranks) = ranks::machine() {
        visit.note_pes(ranks.pes());
        let job = |pe: &Pe| {
            Inputs::compare(pe, name, Some(inputs));
            part(pe, Some(&name));
        };
        ranks.run(job).map(drop)
    } else if let Some((turn, pes)) = threads() {
        visit.note_pes(pes);
        if may_panic {
            hook::wrap();
        }
        let panics = Panics::default();
        let outcome = turn.run(|pe| panics.catch(&pe.node.waiter, || part(pe, None)));
        panics.resume(function);
        outcome
    } else {
        visit.note_pes(1);
        return body(Peer::new(None, None, &Ledger::default()));
    };
    if let Err(error) = outcome {
        rethrow(function, error);
    }
}
