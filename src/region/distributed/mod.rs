//! Regions in which each PE has its own copy of the arrays, and all else is messages.
//!
//! A PE that has the arguments uses them as its copy: every rank under MPI, and the first PE on
//! threads. Any other has room of the same shape, of which it touches only its own pages.

mod memory;
mod message;
mod payload;
mod peer;
mod replica;
mod section;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::PoisonError;

pub use peer::Peer;
pub use replica::Replica;
pub use section::Section;

use super::enter::{print, rethrow, trace, weigh};
use super::settings::SETTINGS;
use super::{Int, Reason, Work, team};
use crate::Pe;
use crate::error::Stopped;
use crate::simd;
use peer::Ledger;

/// A function's name, and a hash that tells one of its regions from the others.
pub type Site = (&'static str, u64);

/// Under MPI even the least work is collective, or one rank could leave the others waiting.
#[inline(always)]
pub fn weigh_together(work: &Work) -> Result<(), Reason> {
    if team::ranks().is_some() { Ok(()) } else { weigh(work) }
}

/// Tells the other ranks, if there are any, that this one runs the original code.
#[cold]
pub fn decline_together(site: Site) {
    if let Some(Err(error)) = team::ranks().map(|ranks| ranks.run(|pe| compare(pe, site, None))) {
        rethrow(site.0, error);
    }
}

/// As `enter`. `shape` has the sizes that every process must agree on.
#[inline(always)]
pub fn distribute<const WIDE: bool, R: Send>(
    site: Site,
    work: &Work,
    shape: &[Int],
    body: impl Fn(Peer<'_>) -> Result<R, Stopped> + Sync,
) -> Option<R> {
    let result = std::sync::Mutex::new(None);
    run(site, work, shape, &|peer| {
        if let Ok(own) = simd::widest::<WIDE, _, _>(&body, peer)
            && peer.has_arguments()
        {
            *result.lock().unwrap_or_else(PoisonError::into_inner) = Some(own);
        }
    });
    result.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn run(site @ (function, _): Site, work: &Work, shape: &[Int], body: &(dyn Fn(Peer<'_>) + Sync)) {
    let ranks = team::ranks();
    let Some(machine) = ranks.or_else(|| team::all_threads(work)) else {
        trace(function, 1);
        return body(Peer::new(None, true, &Ledger::default()));
    };
    trace(function, machine.pes());
    let outcome = machine.run(|pe| {
        if ranks.is_some() {
            compare(pe, site, Some(shape));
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
fn compare(pe: &Pe, site @ (function, _): Site, shape: Option<&[Int]>) {
    let mut hasher = DefaultHasher::new();
    (site, shape).hash(&mut hasher);
    let agreed = pe.all_reduce(Some(hasher.finish()), |one, other| one.filter(|_| one == other));
    assert!(agreed.is_some(), "every rank must call `{function}` together, with the same sizes");
}
