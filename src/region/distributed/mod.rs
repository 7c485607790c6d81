//! Regions in which each PE has its own copy of the arrays, and all else is messages.
//!
//! A PE that has the arguments uses them as its copy: every rank under MPI, and the first PE on
//! threads. Any other has room of the same shape, of which it touches only its own pages.

mod memory;
mod message;
mod payload;
mod peer;
mod ranks;
mod replica;
mod section;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::PoisonError;

pub use peer::Peer;
pub use replica::Replica;
pub use section::Section;

use super::enter::{print, rethrow};
use super::settings::SETTINGS;
use super::visit::is_tiny;
use super::{Int, Reason, Visit, Work, site, team};
use crate::Pe;
use crate::error::Stopped;
use crate::simd;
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
    if let Some(Err(error)) = ranks::machine().map(|ranks| ranks.run(|pe| compare(pe, name, None)))
    {
        rethrow(name.0, error);
    }
}

/// As `enter`. `shape` has the sizes that every process must agree on.
#[inline(always)]
pub fn distribute<const WIDE: bool, R: Send>(
    visit: &mut Visit,
    name: Name,
    work: &Work,
    shape: &[Int],
    body: impl Fn(Peer<'_>) -> Result<R, Stopped> + Sync,
) -> Option<R> {
    let result = std::sync::Mutex::new(None);
    run(visit, name, work, shape, &|peer| {
        if let Ok(own) = simd::widest::<WIDE, _, _>(&body, peer)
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
    shape: &[Int],
    body: &(dyn Fn(Peer<'_>) + Sync),
) {
    let ranks = ranks::machine();
    let Some(machine) = ranks.or_else(|| team::all_threads(work)) else {
        visit.note_pes(1);
        return body(Peer::new(None, true, &Ledger::default()));
    };
    visit.note_pes(machine.pes());
    let outcome = machine.run(|pe| {
        if ranks.is_some() {
            compare(pe, name, Some(shape));
        }
        let ledger = Ledger::default();
        body(Peer::new(Some(pe), ranks.is_some(), &ledger));
        if SETTINGS.traces_messages {
            print(function, format_args!("PE {} sent {ledger}", pe.id()));
        }
    });
    if let Err(error) = outcome {
        rethrow(function, error);
    }
}

/// Panics unless all the ranks are at one region, and all have one shape or all have declined.
fn compare(pe: &Pe, name @ (function, _): Name, shape: Option<&[Int]>) {
    let mut hasher = DefaultHasher::new();
    (name, shape).hash(&mut hasher);
    let agreed = pe.all_reduce(Some(hasher.finish()), |one, other| one.filter(|_| one == other));
    assert!(agreed.is_some(), "every rank must call `{function}` together, with the same sizes");
}
