//! A set of PEs that meet at barriers, and pass values to each other as they do.

use std::cell::OnceCell;

use super::flag::{Episode, Flag};
use super::{BarrierKind, Stage};
use crate::call::Call;
use crate::error::{Error, Stopped};
use crate::sync::{Arc, AtomicU32, CachePadded, Mutex, Relaxed};
use crate::value::{Packer, Unpacker, Value};
use crate::wait::{Awaited, Blocked, Waiter};

/// The count starts just below its maximum, so that every test and every program sees it wrap.
const BEFORE_FIRST: Episode = Episode::MAX - 1;

pub(crate) struct Team {
    /// PE numbers in rising order. A member's rank is its index here and in `seats`.
    members: Arc<[usize]>,
    seats: Box<[Seat]>,
    /// Even episodes use one flag of each pair, and odd episodes the other.
    flags: Box<[[CachePadded<Flag>; 2]]>,
}

struct Seat {
    /// Peers are PE numbers here.
    stages: Box<[Stage]>,
    /// The first flag that the member raises. Its value travels there.
    home: usize,
    /// The words of that value which the flag has no room for.
    spill: [Mutex<Arc<Vec<u64>>>; 2],
    /// The last episode that the member entered. No other PE uses it during a run.
    episode: CachePadded<AtomicU32>,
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
                spill: Default::default(),
                episode: AtomicU32::new(BEFORE_FIRST).into(),
            }
        };
        let pair = |_| std::array::from_fn(|_| Flag::new(BEFORE_FIRST).into());
        Self {
            seats: wiring.stages.into_iter().map(seat).collect(),
            flags: (0..wiring.flags.max(1)).map(pair).collect(),
            members,
        }
    }

    #[inline]
    pub(crate) fn members(&self) -> &[usize] {
        &self.members
    }

    /// Forgets a barrier that a failed run left half done. No PE may be in a job.
    pub(crate) fn reset(&self) {
        self.flags.iter().flatten().for_each(|flag| flag.reset(BEFORE_FIRST));
        self.seats.iter().for_each(|seat| seat.episode.store(BEFORE_FIRST, Relaxed));
    }

    #[inline]
    fn flag(&self, index: usize, episode: Episode) -> &Flag {
        &self.flags[index][parity(episode)]
    }
}

#[inline]
fn parity(episode: Episode) -> usize {
    (episode % 2) as usize
}

/// One PE's place in a team.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) team: &'a Team,
    pub(crate) rank: usize,
    pub(crate) waiter: &'a Waiter,
}

impl<'a> Member<'a> {
    /// Returns once every member has arrived with a matching call.
    #[inline]
    pub(crate) fn barrier(self, call: Call) -> Result<(), Stopped> {
        let episode = self.enter()?;
        self.meet(episode, call)
    }

    /// A barrier at which the member offers `value` to the others.
    #[inline]
    pub(crate) fn exchange<T: Value>(self, value: &T, call: Call) -> Result<Offers<'a>, Stopped> {
        let episode = self.enter()?;
        let seat = &self.team.seats[self.rank];
        let spill = Packer::pack(value, &self.team.flag(seat.home, episode).words);
        if !spill.is_empty() {
            *seat.spill[parity(episode)].lock() = Arc::new(spill);
        }
        self.meet(episode, call)?;
        Ok(Offers { team: self.team, episode })
    }

    #[inline]
    fn enter(self) -> Result<Episode, Stopped> {
        self.waiter.hall().check()?;
        Ok(self.team.seats[self.rank].episode.load(Relaxed).wrapping_add(1))
    }

    #[inline]
    fn meet(self, episode: Episode, call: Call) -> Result<(), Stopped> {
        let Self { team, waiter, .. } = self;
        let seat = &team.seats[self.rank];
        seat.episode.store(episode, Relaxed);
        for stage in &seat.stages {
            for link in &stage.raises {
                team.flag(link.flag, episode).raise(episode, call);
            }
            waiter.hall().wake(stage.raises.iter().map(|link| link.peer));
            for link in &stage.awaits {
                let flag = team.flag(link.flag, episode);
                let blocked = || Blocked { call, awaited: Awaited::Team(team.members.clone()) };
                waiter.wait(|| flag.is_raised(episode), blocked)?;
                let theirs = flag.call();
                if !call.matches(&theirs) {
                    return Err(
                        waiter.fail(Error::mismatch([(waiter.pe(), call), (link.peer, theirs)]))
                    );
                }
            }
        }
        Ok(())
    }
}

/// The values of one exchange. They stand until the reader enters the team's next barrier.
pub(crate) struct Offers<'a> {
    team: &'a Team,
    episode: Episode,
}

impl Offers<'_> {
    #[inline]
    pub(crate) fn of<T: Value>(&self, rank: usize) -> T {
        let seat = &self.team.seats[rank];
        let spill = OnceCell::new();
        let find_spill =
            || &spill.get_or_init(|| seat.spill[parity(self.episode)].lock().clone())[..];
        Unpacker::unpack(&self.team.flag(seat.home, self.episode).words, &find_spill)
    }

    /// Every member's value, in order of rank.
    #[inline]
    pub(crate) fn all<T: Value>(&self) -> impl Iterator<Item = T> {
        (0..self.team.seats.len()).map(|rank| self.of(rank))
    }
}
