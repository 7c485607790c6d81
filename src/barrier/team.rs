//! The memory that a set of PEs shares in order to meet.

use std::any::Any;

use super::flag::{Episode, Flag};
use super::progress::FIRST_MARK;
use super::tickets::FIRST_TICKET;
use super::{BarrierKind, Stage};
use crate::sync::{Arc, AtomicU32, AtomicU64, CachePadded, Mutex, Relaxed};

/// The count starts just below its maximum, so that every test and every program sees it wrap.
const BEFORE_FIRST: Episode = Episode::MAX - 1;

pub(crate) struct Team {
    /// PE numbers in rising order. A member's rank is its index here and in `seats`.
    pub(super) members: Arc<[usize]>,
    pub(super) seats: Box<[Seat]>,
    /// Even episodes use one flag of each pair, and odd episodes the other.
    flags: Box<[[CachePadded<Flag>; 2]]>,
    pub(super) next_ticket: CachePadded<AtomicU64>,
    /// Identifies a team whose members share no memory.
    label: usize,
}

pub(super) struct Seat {
    /// Peers are PE numbers here.
    pub(super) stages: Box<[Stage]>,
    /// The first flag that the member raises. Its value travels there.
    pub(super) home: usize,
    /// For even and odd episodes, as flags are.
    parcels: [Mutex<Option<Parcel>>; 2],
    /// The latest mark that the member has published. No other PE writes it during a run.
    pub(super) progress: CachePadded<AtomicU64>,
    pub(super) last: CachePadded<LastVisit>,
}

/// The member's latest arrival. No other PE uses it during a run.
pub(super) struct LastVisit {
    pub(super) episode: AtomicU32,
    pub(super) posts: AtomicU64,
    /// Where the marks and the tickets that it has reserved end.
    pub(super) mark: AtomicU64,
    pub(super) ticket: AtomicU64,
}

/// What a member offers that does not fit in its flag.
pub(super) struct Parcel {
    pub(super) contents: Arc<dyn Any + Send + Sync>,
    /// How many members have yet to take it. The last one removes it.
    pub(super) takers: usize,
}

impl Team {
    /// `members` are PE numbers in rising order, and `members[master]` is the master.
    pub(crate) fn new(
        members: Arc<[usize]>,
        master: usize,
        kind: BarrierKind,
        crowded: bool,
    ) -> Self {
        let size = members.len();
        let mut wiring = kind.wiring(size, crowded);
        wiring.stages.rotate_right(master);
        let seat = |mut stages: Vec<Stage>| {
            for stage in &mut stages {
                for link in stage.raises.iter_mut().chain(&mut stage.awaits) {
                    link.peer = members[(link.peer + master) % size];
                }
            }
            let home =
                stages.iter().flat_map(|stage| &stage.raises).next().map_or(0, |link| link.flag);
            Seat {
                stages: stages.into(),
                home,
                parcels: Default::default(),
                progress: AtomicU64::new(FIRST_MARK).into(),
                last: LastVisit {
                    episode: AtomicU32::new(BEFORE_FIRST),
                    posts: AtomicU64::new(0),
                    mark: AtomicU64::new(FIRST_MARK),
                    ticket: AtomicU64::new(FIRST_TICKET),
                }
                .into(),
            }
        };
        let pair = |_| std::array::from_fn(|_| Flag::new(BEFORE_FIRST).into());
        Self {
            seats: wiring.stages.into_iter().map(seat).collect(),
            flags: (0..wiring.flags.max(1)).map(pair).collect(),
            next_ticket: AtomicU64::new(FIRST_TICKET).into(),
            members,
            label: 0,
        }
    }

    /// A team of PEs in separate processes. It has no flags, since they meet by other means.
    pub(crate) fn of_ranks(members: Arc<[usize]>, label: usize) -> Self {
        let next_ticket = AtomicU64::new(FIRST_TICKET).into();
        Self { members, seats: [].into(), flags: [].into(), next_ticket, label }
    }

    pub(crate) fn label(&self) -> usize {
        self.label
    }

    #[inline]
    pub(crate) fn members(&self) -> &[usize] {
        &self.members
    }

    /// Forgets what a failed run left half done. No PE may be in a job.
    pub(crate) fn reset(&self) {
        self.flags.iter().flatten().for_each(|flag| flag.reset(BEFORE_FIRST));
        self.next_ticket.store(FIRST_TICKET, Relaxed);
        for seat in &self.seats {
            seat.progress.store(FIRST_MARK, Relaxed);
            seat.last.mark.store(FIRST_MARK, Relaxed);
            seat.last.ticket.store(FIRST_TICKET, Relaxed);
            seat.last.episode.store(BEFORE_FIRST, Relaxed);
            seat.parcels.iter().for_each(|parcel| *parcel.lock() = None);
        }
    }

    #[inline]
    pub(super) fn parcel(&self, rank: usize, episode: Episode) -> &Mutex<Option<Parcel>> {
        &self.seats[rank].parcels[parity(episode)]
    }

    #[inline]
    pub(super) fn flag(&self, index: usize, episode: Episode) -> &Flag {
        &self.flags[index][parity(episode)]
    }
}

#[inline]
fn parity(episode: Episode) -> usize {
    (episode % 2) as usize
}
