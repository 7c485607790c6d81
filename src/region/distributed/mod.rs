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
//! inputs      the check that all ranks make the same call       (contents, digest)
//! ```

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
use super::site::{Invocation, is_tiny, print, rethrow, state};
use super::team::{Panics, Worker, hook, threads};
use crate::Pe;
use crate::error::{Error, Stopped};
use crate::machine::{Machine, MachineGuard};
use link::{Link, Traffic};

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

/// Tells the other ranks, if there are any, that this one runs the original code. With a divided array
/// it cannot, and so panics.
#[cold]
#[track_caller]
pub fn decline_together(name @ (function, _): Name, reason: Reason) {
    let has_share = refusal::take_has_share();
    let tell = |ranks: &Machine| ranks.run(|pe| Inputs::compare(pe, name, None, 1));
    if let Some(Err(error)) = ranks::machine().map(tell) {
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
    fn run(&self, invocation: &mut Invocation, body: Body<'_>) {
        refusal::take_has_share();
        let outcome = match ranks::machine() {
            Some(ranks) => self.on_ranks(ranks, body),
            None => match self.team(1) {
                Some((turn, pes)) if self.has_dist_array => {
                    self.on_threads(turn, pes, &|threads| body(Peer::among(threads))).map(|()| pes)
                }
                Some((turn, pes)) => self.on_copies(turn, body).map(|()| pes),
                None => {
                    threads::alone(|| body(Peer::among(Worker::ALONE)));
                    Ok(1)
                }
            },
        };
        invocation.note_pes(outcome.unwrap_or_else(|error| rethrow(self.name.0, error)));
    }

    /// The threads of one of `ranks` ranks, unless the caller is better off alone.
    fn team(&self, ranks: usize) -> Option<(MachineGuard<'static>, usize)> {
        /// A round of messages costs about this many barriers.
        const MESSAGES: f64 = 2.0;
        let grain = SETTINGS.grain.unwrap_or(Work::COARSEST_GRAIN);
        let wanted = if grain == 0.0 {
            usize::MAX
        } else {
            self.work.best_team(usize::MAX / 2, MESSAGES * grain).0 / ranks
        };
        let all = (wanted > 1).then(|| threads::threads(std::time::Instant::now()))??;
        let has_copies = ranks == 1 && !self.has_dist_array;
        Some((
            all.try_acquire(f64::INFINITY)?,
            if has_copies { all.pes() } else { all.pes().min(wanted) },
        ))
    }

    /// Returns the number of PEs.
    fn on_ranks(&self, machine: &Machine, body: Body<'_>) -> Result<usize, Error> {
        let outcome = machine.run(|pe| {
            let (team, ranks) = (self.team(pe.count()), pe.count());
            let own = team.as_ref().map_or(1, |&(_, threads)| threads);
            let count = Inputs::compare(pe, self.name, Some(self.inputs), own);
            self.with_link(pe, Some(&self.name), |link| {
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
            ranks * count
        });
        // The ranks may have stopped at different transfers.
        for share in self.inputs.shares.iter().filter(|_| outcome.is_err()) {
            share.ownership().forget_plans();
        }
        Ok(outcome?[0])
    }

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

    fn with_link(&self, pe: &Pe, collective: Option<&Name>, body: impl FnOnce(Link<'_>)) {
        let traffic = Traffic::default();
        body(Link { pe, collective, traffic: &traffic });
        if SETTINGS.traces_messages {
            print(self.name.0, format_args!("PE {} sent {traffic}", pe.id()));
        }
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
