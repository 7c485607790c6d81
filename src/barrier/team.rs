//! The memory that a set of PEs shares in order to synchronise.

use std::any::Any;

use super::flag::{Episode, Flag};
use super::wiring::{Barriers, Stage};
use crate::sync::{Arc, AtomicU32, AtomicU64, CachePadded, Mutex, Relaxed};

/// Each count starts just below its maximum, so that every test and every program sees it wrap.
const BEFORE_FIRST: Episode = Episode::MAX - 1;
pub(super) const FIRST_MARK: u64 = u64::MAX - 1;
const FIRST_TICKET: u64 = u64::MAX - 1;

pub(crate) struct Team {
    /// PE numbers in rising order. A member's rank is its index here and in `states`.
    pub(super) members: Arc<[usize]>,
    pub(super) states: Box<[MemberState]>,
    /// Even episodes use one flag of each pair, and odd episodes the other.
    flags: Box<[[CachePadded<Flag>; 2]]>,
    pub(super) next_ticket: CachePadded<AtomicU64>,
    /// The position whose turn it is, and what goes with that in even and in odd loops.
    pub(super) turn: CachePadded<AtomicU64>,
    pub(super) batons: CachePadded<[Mutex<Vec<u128>>; 2]>,
    /// Differs between any two teams of a run that have a member in common.
    label: usize,
}

/// What the team keeps for each member.
pub(super) struct MemberState {
    /// Peers are PE numbers here.
    pub(super) stages: Box<[Stage]>,
    /// The first flag that the member raises. Its value travels there.
    pub(super) value_flag: usize,
    /// For even and odd episodes, as flags are.
    attachments: [Mutex<Option<Attachment>>; 2],
    /// The latest mark that the member has published. No other PE writes it during a run.
    pub(super) progress: CachePadded<AtomicU64>,
    /// The next of its own tickets, which others may take too.
    pub(super) next_share: CachePadded<AtomicU64>,
    pub(super) last: CachePadded<LastArrival>,
}

/// The member's latest arrival. No other PE uses it during a run.
pub(super) struct LastArrival {
    pub(super) episode: AtomicU32,
    pub(super) posts: AtomicU64,
    /// Where the marks, the tickets and the turns that it has reserved end.
    pub(super) mark: AtomicU64,
    pub(super) ticket: AtomicU64,
    pub(super) share: AtomicU64,
    pub(super) turn: AtomicU64,
    pub(super) loops_in_turn: AtomicU32,
}

/// The part of a member's contribution that does not fit in its flag.
pub(super) struct Attachment {
    pub(super) contents: Arc<dyn Any + Send + Sync>,
    /// How many members have yet to take it. The last one removes it.
    pub(super) takers: usize,
}

impl Team {
    /// `members` are PE numbers in rising order, and `members[master]` is the master.
    pub(crate) fn new(members: Arc<[usize]>, master: usize, barriers: &Barriers) -> Self {
        let size = members.len();
        let mut wiring = barriers.wiring(&[&members[master..], &members[..master]].concat());
        wiring.stages.rotate_right(master);
        let state = |mut stages: Vec<Stage>| {
            for stage in &mut stages {
                for link in stage.raises.iter_mut().chain(&mut stage.awaits) {
                    link.peer = members[(link.peer + master) % size];
                }
            }
            let value_flag =
                stages.iter().flat_map(|stage| &stage.raises).next().map_or(0, |link| link.flag);
            MemberState {
                stages: stages.into(),
                value_flag,
                attachments: Default::default(),
                progress: AtomicU64::new(FIRST_MARK).into(),
                next_share: AtomicU64::new(FIRST_TICKET).into(),
                last: LastArrival {
                    episode: AtomicU32::new(BEFORE_FIRST),
                    posts: AtomicU64::new(0),
                    mark: AtomicU64::new(FIRST_MARK),
                    ticket: AtomicU64::new(FIRST_TICKET),
                    share: AtomicU64::new(FIRST_TICKET),
                    turn: AtomicU64::new(FIRST_TICKET),
                    loops_in_turn: AtomicU32::new(0),
                }
                .into(),
            }
        };
        let pair = |_| std::array::from_fn(|_| Flag::new(BEFORE_FIRST).into());
        Self {
            states: wiring.stages.into_iter().map(state).collect(),
            flags: (0..wiring.flags.max(1)).map(pair).collect(),
            ..Self::of_ranks(members)
        }
    }

    /// A team of PEs in separate processes. It has no flags, since they synchronise by messages.
    pub(crate) fn of_ranks(members: Arc<[usize]>) -> Self {
        let [next_ticket, turn] = [(); 2].map(|()| AtomicU64::new(FIRST_TICKET).into());
        let batons = Default::default();
        Self { members, states: [].into(), flags: [].into(), next_ticket, turn, batons, label: 0 }
    }

    pub(crate) fn with_label(self, label: usize) -> Self {
        Self { label, ..self }
    }

    pub(crate) fn label(&self) -> usize {
        self.label
    }

    #[inline]
    pub(crate) fn members(&self) -> &[usize] {
        &self.members
    }

    /// The allocation identifies the team.
    #[cfg(all(feature = "mpi", not(loom)))]
    pub(crate) fn shared_members(&self) -> &Arc<[usize]> {
        &self.members
    }

    /// Forgets what a failed run left half done. No PE may be in a job.
    pub(crate) fn reset(&self) {
        self.flags.iter().flatten().for_each(|flag| flag.reset(BEFORE_FIRST));
        self.next_ticket.store(FIRST_TICKET, Relaxed);
        self.turn.store(FIRST_TICKET, Relaxed);
        for state in &self.states {
            state.progress.store(FIRST_MARK, Relaxed);
            state.last.mark.store(FIRST_MARK, Relaxed);
            for count in
                [&*state.next_share, &state.last.ticket, &state.last.share, &state.last.turn]
            {
                count.store(FIRST_TICKET, Relaxed);
            }
            state.last.loops_in_turn.store(0, Relaxed);
            state.last.episode.store(BEFORE_FIRST, Relaxed);
            state.attachments.iter().for_each(|attachment| *attachment.lock() = None);
        }
    }

    #[inline]
    pub(super) fn attachment(&self, rank: usize, episode: Episode) -> &Mutex<Option<Attachment>> {
        &self.states[rank].attachments[parity(episode)]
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
