//! Regions in which each rank has its own copy of the arrays, and all else is messages.
//!
//! A rank uses its arguments as its copy. Of a `DistArray` it has only its share. Without a launcher,
//! threads stand in for ranks: the first has the arguments, and any other has room of the same shape,
//! of which it touches only its own pages.
//!
//! ```text
//! peer        what generated code calls, on each thread of a rank    (space, overlap)
//! link        the transfers between ranks                       (plan, indices, message)
//! replica     an array, for the length of a region              (section, coordinates, payload)
//! share       a rank's part of a `DistArray`, between regions   (store, ownership)
//! choice      whether the ranks share a region at all
//! inputs      the check that all ranks make the same call       (contents, digest)
//! ```
//!
//! Large functions here and in `dist_array` are `#[inline]` so that only programs which call them
//! compile them.

mod choice;
mod contents;
mod coordinates;
mod digest;
mod indices;
mod inputs;
mod link;
mod memory;
mod message;
mod overlap;
mod ownership;
mod payload;
mod peer;
mod plan;
pub(super) mod ranks;
pub(super) mod refusal;
mod replica;
mod section;
mod share;
mod space;
mod store;

use std::sync::PoisonError;
use std::time::Duration;

pub use contents::UnsizedReader;
pub use inputs::Inputs;
pub use payload::Member;
pub use peer::Peer;
pub use refusal::undistributed;
pub use replica::Replica;
pub use section::Section;
pub(super) use share::Share;

use super::Reason;
use super::partition::Work;
use super::settings::SETTINGS;
use super::site::state::{Facts, Original};
use super::site::{Invocation, is_tiny, print, rethrow};
use super::team::{Panics, Worker, hook, threads};
use crate::Pe;
use crate::error::{Error, Stopped};
use crate::machine::{Machine, MachineGuard};
use crate::sync::Instant;
use link::{Link, Traffic};

/// A function's name, and a hash that tells one of its regions from the others.
pub type Name = (&'static str, u64);

/// Refuses if the original code should run. The arrays have been borrowed.
#[inline(always)]
pub fn weigh_together(invocation: &mut Invocation, work: Work) -> Result<(), Reason> {
    invocation.measurement(&work);
    if SETTINGS.pes == Some(0) {
        return Err(Reason::Disabled);
    }
    let facts = invocation.facts();
    if refusal::has_share() || ranks::is_collective() && !choice::stays_local(facts, &work) {
        return Ok(());
    }
    match facts.original {
        Original::IfFaster | Original::IfTiny if is_tiny(&work) => Err(Reason::TooLittleWork),
        Original::IfFaster if ranks::is_collective() && team(&work, 1).is_none() => {
            Err(Reason::Slower)
        }
        _ => Ok(()),
    }
}

/// The threads of one of `ranks` ranks, and how many of them are useful, if that is more than one.
fn team(work: &Work, ranks: usize) -> Option<(&'static Machine, usize)> {
    let wanted = choice::useful_pes(work) / ranks;
    let all = (wanted > 1).then(|| threads::threads(Instant::now()))??;
    (all.pes() > 1).then(|| (all, all.pes().min(wanted)))
}

/// Tells the other ranks, if they may be waiting, that this one runs the original code. With a divided array
/// it cannot, and so panics.
#[cold]
#[track_caller]
#[inline]
pub fn decline_together(name @ (function, _): Name, reason: Reason) {
    let has_share = refusal::take_has_share();
    let tell = |ranks: &Machine| ranks.run(|pe| Inputs::compare(pe, name, None, 1));
    if !choice::take_is_local()
        && let Some(Err(error)) = ranks::machine().map(tell)
    {
        rethrow(function, error);
    }
    assert!(
        !has_share,
        "cenju: a loop in `{function}` uses a `DistArray`, but cannot be distributed: {reason}"
    );
    undistributed(function, reason);
}

/// A region that is about to run.
pub struct Call<'a> {
    pub name: Name,
    pub work: &'a Work,
    /// The sizes and the scalars, on which all ranks must agree.
    pub inputs: &'a Inputs<'a>,
    pub may_panic: bool,
    /// Threads then share the arrays, since a copy for each would defeat its purpose.
    pub has_dist_array: bool,
}

type Body<'a> = &'a (dyn Fn(Peer<'_>) + Sync);

/// As `enter`.
#[inline]
pub fn distribute<R: Send>(
    invocation: &mut Invocation,
    call: Call<'_>,
    body: &(dyn Fn(Peer<'_>) -> Result<R, Stopped> + Sync),
) -> Option<R> {
    let result = std::sync::Mutex::new(None);
    call.run(invocation, &|peer| {
        if let Ok(own) = body(peer)
            && peer.has_arguments
            && peer.threads.is_first()
        {
            *result.lock().unwrap_or_else(PoisonError::into_inner) = Some(own);
        }
    });
    result.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl Call<'_> {
    #[inline]
    fn run(&self, invocation: &mut Invocation, body: Body<'_>) {
        let (has_share, is_local) = (refusal::take_has_share(), choice::take_is_local());
        let outcome = match (!is_local).then(ranks::machine).flatten() {
            Some(ranks) => {
                let timed = Some(invocation.facts()).filter(|_| !has_share && choice::is_timed());
                self.on_ranks(ranks, timed, body).map(|pes| invocation.note_pes(pes))
            }
            None => match self.take_team(1) {
                Some((turn, pes)) if is_local || self.has_dist_array => {
                    invocation.note_pes(pes);
                    self.on_threads(turn, pes, &|threads| body(Peer::among(threads)))
                }
                Some((turn, _)) => {
                    invocation.note_pes(turn.pes());
                    self.on_copies(turn, body)
                }
                None => {
                    invocation.note_pes(1);
                    threads::alone(|| body(Peer::among(Worker::ALONE)));
                    Ok(())
                }
            },
        };
        outcome.unwrap_or_else(|error| rethrow(self.name.0, error));
    }

    #[inline]
    fn take_team(&self, ranks: usize) -> Option<(MachineGuard<'static>, usize)> {
        let (machine, pes) = team(self.work, ranks)?;
        Some((machine.try_acquire(f64::INFINITY)?, pes))
    }

    /// Returns the number of PEs. A `timed` region learns whether it gains from the ranks.
    #[inline]
    fn on_ranks(
        &self,
        machine: &Machine,
        timed: Option<&'static Facts>,
        body: Body<'_>,
    ) -> Result<usize, Error> {
        let outcome = machine.run(|pe| {
            let (team, ranks) = (self.take_team(pe.count()), pe.count());
            let own = team.as_ref().map_or(1, |&(_, threads)| threads);
            let count = Inputs::compare(pe, self.name, Some(self.inputs), own);
            let start = Instant::now();
            let moving = self.with_link(pe, Some(&self.name), |link| {
                let (link, rank) = (OnFirstThread(link), pe.id());
                let part = |threads: Worker<'_>| {
                    let link = threads.is_first().then(|| link.get());
                    body(Peer { link, rank, ranks, ..Peer::among(threads) });
                };
                let Some((turn, _)) = team.filter(|_| count > 1) else {
                    return part(Worker::ALONE);
                };
                // If another rank has failed, the first thread has left the others waiting.
                if let Err(error) = self.on_threads(turn, count, &part)
                    && !pe.has_failed()
                {
                    rethrow(self.name.0, error);
                }
            });
            if let Some(facts) = timed {
                let time = start.elapsed();
                let own = [time, time.saturating_sub(moving)].map(|own| own.as_nanos() as u64);
                let [time, computing] = pe
                    .all_reduce_in_tree(own, |one, other| [one[0].max(other[0]), one[1] + other[1]])
                    .map(Duration::from_nanos);
                choice::learn(facts, self.work, time, computing);
            }
            ranks * count
        });
        // The ranks may have stopped at different transfers.
        for share in self.inputs.shares.iter().filter(|_| outcome.is_err()) {
            share.ownership().forget_plans();
        }
        Ok(outcome?[0])
    }

    #[inline]
    fn on_threads(
        &self,
        turn: MachineGuard<'_>,
        count: usize,
        part: &(dyn Fn(Worker<'_>) + Sync),
    ) -> Result<(), Error> {
        self.catching(|panics| {
            turn.run_on(count, |member| panics.catch(member.waiter, || part(Worker(Some(&member)))))
        })
    }

    /// Each thread stands in for a rank.
    #[inline]
    fn on_copies(&self, turn: MachineGuard<'_>, body: Body<'_>) -> Result<(), Error> {
        let part = |pe: &Pe| {
            self.with_link(pe, None, |link| {
                let (rank, ranks) = (pe.id(), pe.count());
                body(Peer {
                    link: Some(link),
                    rank,
                    ranks,
                    threads: Worker::ALONE,
                    has_arguments: rank == 0,
                    orders_panics: true,
                });
            });
        };
        self.catching(|panics| turn.run(|pe| panics.catch(&pe.node.waiter, || part(pe))))
    }

    /// Goes on with the earliest panic of the threads that `run` starts.
    fn catching(&self, run: impl FnOnce(&Panics) -> Result<(), Error>) -> Result<(), Error> {
        if self.may_panic {
            hook::wrap();
        }
        let panics = Panics::default();
        let outcome = run(&panics);
        panics.resume(self.name.0);
        outcome
    }

    /// Returns the time that the transfers took.
    fn with_link(
        &self,
        pe: &Pe,
        collective: Option<&Name>,
        body: impl FnOnce(Link<'_>),
    ) -> Duration {
        let traffic = Traffic::default();
        body(Link { pe, collective, traffic: &traffic });
        if SETTINGS.traces_messages {
            print(self.name.0, format_args!("PE {} sent {traffic}", pe.id()));
        }
        traffic.time.get()
    }
}

/// Lets the closure that all threads of a rank run hold the link of the first.
struct OnFirstThread<'a>(Link<'a>);

// SAFETY: only the first thread of a team takes the link, and that is the caller, which made it.
unsafe impl Sync for OnFirstThread<'_> {}

impl<'a> OnFirstThread<'a> {
    fn get(&self) -> Link<'a> {
        self.0
    }
}
