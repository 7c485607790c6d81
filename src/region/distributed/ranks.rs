//! The machine on which collective calls span the ranks of an MPI job.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::OnceLock;

use crate::machine::Machine;
use crate::region::team::threads;
use crate::sync::{Lazy, Relaxed, advisory, fork};
use crate::transport::Transport;
use crate::transport::wire;
use crate::{Error, Pe};

/// A failure to build it is not kept, since a call from another thread may succeed.
static RANKS: OnceLock<Machine> = OnceLock::new();

/// Whether a distributed region that starts here is a collective call. Once MPI has ended, as it may
/// have before a destructor runs, no rank is waiting and each has the arguments to go on alone.
#[inline]
pub(crate) fn is_collective() -> bool {
    static SPANS_RANKS: Lazy<bool> = Lazy::new(|| Transport::Auto.spans_ranks());
    // A rank's child is no rank.
    let is_child = || RANKS.get().is_some_and(Machine::is_inherited);
    *SPANS_RANKS && !threads::is_nested() && !is_child() && !wire::has_ended()
}

/// The machine for a collective call.
///
/// Panics if MPI cannot be used. Falling back to one PE would leave the other ranks waiting for ever.
#[inline]
pub(crate) fn machine() -> Option<&'static Machine> {
    let build = || {
        let machine = Machine::builder().transport(Transport::Mpi).build();
        machine.unwrap_or_else(|error| panic!("cenju: {error}"))
    };
    let initialise = || {
        let _no_fork = fork::postpone();
        RANKS.get_or_init(build)
    };
    is_collective().then(|| RANKS.get().unwrap_or_else(initialise))
}

/// Where a new share belongs.
pub(crate) struct Place {
    /// Of its array.
    pub(super) id: u64,
    pub(super) rank: usize,
    pub(super) ranks: usize,
}

impl Place {
    pub(crate) const ALONE: Self = Self { id: 0, rank: 0, ranks: 1 };

    /// All ranks call it together, unless a call from here is not collective.
    #[inline]
    pub(crate) fn of_new_array(name: &str, shape: &[usize]) -> Result<Self, Error> {
        static ARRAYS: advisory::AtomicU64 = advisory::AtomicU64::new(0);
        let own =
            |pe: &Pe| Self { id: ARRAYS.fetch_add(1, Relaxed), rank: pe.id(), ranks: pe.count() };
        machine().map_or(Ok(Self::ALONE), |machine| run_together(machine, name, shape, own))
    }
}

/// Runs `job` on every rank. It fails on all unless they give the same `name` and `arguments`.
pub(crate) fn run_together<R: Send>(
    machine: &Machine,
    name: &str,
    arguments: impl Hash,
    job: impl Fn(&Pe) -> R + Sync,
) -> Result<R, Error> {
    let own = hash((name, arguments));
    let mut results = machine.run(|pe| {
        // A region begins with an exchange of the same type, so a rank that is at one is told too.
        let is_same = Agreement::on(own).among(pe).digest.is_some();
        assert!(
            is_same,
            "every rank must call `{name}` together, for the same array and with the same arguments"
        );
        job(pe)
    })?;
    Ok(results.remove(0))
}

/// What the ranks tell each other as a collective call begins.
pub(super) struct Agreement {
    /// Of the call. `None` if the ranks differ.
    pub(super) digest: Option<u64>,
    /// The fewest that any rank can use.
    pub(super) threads: usize,
    /// A bit for each divided array that any rank has changed, and for each that any has lent.
    pub(super) changed: u64,
    pub(super) lent: u64,
}

impl Agreement {
    pub(super) fn on(digest: u64) -> Self {
        Self { digest: Some(digest), threads: 1, changed: 0, lent: 0 }
    }

    #[inline]
    pub(super) fn among(self, pe: &Pe) -> Self {
        let own = (self.digest, self.threads, self.changed, self.lent);
        let (digest, threads, changed, lent) = pe.all_reduce_in_tree(own, |one, other| {
            (
                one.0.filter(|_| one.0 == other.0),
                one.1.min(other.1),
                one.2 | other.2,
                one.3 | other.3,
            )
        });
        Self { digest, threads, changed, lent }
    }
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
