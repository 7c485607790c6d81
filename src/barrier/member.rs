//! One PE's way through a team's barrier, and the values that it passes on the way.

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::fmt::Display;

use super::flag::{Arguments, Episode, Flag};
use super::team::{Parcel, Team};
use crate::call::Call;
use crate::error::{Error, ErrorKind, Stopped};
use crate::sync::{Arc, Relaxed};
use crate::value::{Packer, Unpacker, Value};
use crate::wait::{Awaited, Blocked, Chores, Waiter};

/// One PE's place in a team.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) team: &'a Team,
    pub(crate) rank: usize,
    pub(crate) waiter: &'a Waiter,
    pub(crate) chores: Option<&'a dyn Chores>,
    /// How many posts the PE has ever made.
    pub(crate) posts: &'a Cell<u64>,
}

/// A value for `takers` members to read with [`Offers`].
pub(crate) struct Offer<'v, T> {
    pub(crate) value: &'v T,
    pub(crate) takers: usize,
}

impl<'a> Member<'a> {
    #[inline]
    pub(crate) fn size(self) -> usize {
        self.team.members.len()
    }

    /// Returns once every member has arrived with the same call and arguments, and has run what
    /// was posted to it before that.
    #[inline]
    pub(crate) fn barrier(self, call: Call, arguments: &Arguments) -> Result<(), Stopped> {
        self.exchange(None::<Offer<'_, ()>>, call, arguments).map(drop)
    }

    /// A barrier at which each member may make an offer.
    #[inline]
    pub(crate) fn exchange<T: Value>(
        self,
        offer: Option<Offer<'_, T>>,
        call: Call,
        arguments: &Arguments,
    ) -> Result<Offers<'a>, Stopped> {
        let mut has_news = self.has_posted();
        loop {
            let episode = self.enter()?;
            if let Some(Offer { value, takers }) = offer {
                let home = self.team.flag(self.team.seats[self.rank].home, episode);
                let spill = Packer::pack(value, &home.words);
                if !spill.is_empty() {
                    self.leave_parcel(episode, spill, takers);
                }
            }
            if !self.meet(episode, call, arguments, has_news)? {
                return Ok(Offers { team: self.team, episode, rank: self.rank });
            }
            // The offers are made again, in the episode that ends the call.
            *self.team.parcel(self.rank, episode).lock() = None;
            self.run_posts()?;
            has_news = false;
        }
    }

    /// A barrier after which `takers` members, this one among them, have the `gift` of member `giver`.
    pub(crate) fn share<T: Any + Send + Sync>(
        self,
        giver: usize,
        gift: Option<T>,
        takers: usize,
        call: Call,
        arguments: &Arguments,
    ) -> Result<Arc<T>, Stopped> {
        self.trade(gift, takers, call, arguments, |gift_of| gift_of(giver))
    }

    /// As [`share`](Self::share), where `take` asks once for the gift of each rank that it is due.
    pub(crate) fn trade<T: Any + Send + Sync, R>(
        self,
        gift: Option<T>,
        takers: usize,
        call: Call,
        arguments: &Arguments,
        take: impl FnOnce(&dyn Fn(usize) -> Arc<T>) -> R,
    ) -> Result<R, Stopped> {
        let episode = self.enter()?;
        if let Some(gift) = gift {
            self.leave_parcel(episode, gift, takers);
        }
        let is_news = self.meet(episode, call, arguments, self.has_posted())?;
        let taken = take(&|giver| {
            take_parcel(self.team, giver, episode).expect("the giver made the same call")
        });
        if is_news {
            self.run_posts()?;
            self.meet(self.enter()?, call, arguments, false)?;
        }
        Ok(taken)
    }

    /// Whether the PE has made a post since it last asked this of the team.
    #[inline]
    fn has_posted(self) -> bool {
        let last = &self.team.seats[self.rank].last.posts;
        let has_posted = last.load(Relaxed) != self.posts.get();
        if has_posted {
            last.store(self.posts.get(), Relaxed);
        }
        has_posted
    }

    fn run_posts(self) -> Result<(), Stopped> {
        self.chores.map_or(Ok(()), Chores::run)
    }

    #[inline]
    fn enter(self) -> Result<Episode, Stopped> {
        self.waiter.hall().check()?;
        Ok(self.team.seats[self.rank].last.episode.load(Relaxed).wrapping_add(1))
    }

    #[cold]
    fn leave_parcel(self, episode: Episode, contents: impl Any + Send + Sync, takers: usize) {
        *self.team.parcel(self.rank, episode).lock() =
            (takers > 0).then(|| Parcel { contents: Arc::new(contents), takers });
    }

    /// One episode. Every member learns whether any of them `has_news`.
    #[inline]
    fn meet(
        self,
        episode: Episode,
        call: Call,
        arguments: &Arguments,
        mut has_news: bool,
    ) -> Result<bool, Stopped> {
        let Self { team, waiter, .. } = self;
        let seat = &team.seats[self.rank];
        seat.last.episode.store(episode, Relaxed);
        for stage in &seat.stages {
            for link in &stage.raises {
                team.flag(link.flag, episode).raise(episode, call, arguments, has_news);
            }
            waiter.hall().wake(stage.raises.iter().map(|link| link.peer));
            for link in &stage.awaits {
                let flag = team.flag(link.flag, episode);
                let blocked = || Blocked { call, awaited: Awaited::Team(team.members.clone()) };
                waiter.wait(self.chores, || flag.is_raised(episode), blocked)?;
                if !call.matches(&flag.call())
                    || !flag.arguments(arguments).eq(arguments.iter().copied())
                {
                    return Err(waiter.fail(mismatch_with(
                        waiter.pe(),
                        call,
                        arguments,
                        link.peer,
                        flag,
                    )));
                }
                has_news |= flag.has_news();
            }
        }
        Ok(has_news)
    }
}

fn take_parcel<T: Any + Send + Sync>(
    team: &Team,
    giver: usize,
    episode: Episode,
) -> Option<Arc<T>> {
    let mut place = team.parcel(giver, episode).lock();
    let Parcel { contents, takers } = place.as_mut()?;
    let contents = contents.clone();
    *takers -= 1;
    if *takers == 0 {
        *place = None;
    }
    contents.downcast().ok()
}

#[cold]
fn mismatch_with(pe: usize, call: Call, arguments: &Arguments, peer: usize, flag: &Flag) -> Error {
    // Arguments can be compared only between calls of the same operation.
    let arguments = if call.matches(&flag.call()) { arguments } else { &[] };
    let differing: Vec<_> = (arguments.iter().zip(flag.arguments(arguments)))
        .map(|(&(name, own), (_, other))| (name, [own, other]))
        .filter(|(_, [own, other])| own != other)
        .collect();
    mismatch([(pe, &call), (peer, &flag.call())], &differing)
}

/// `calls` are those of two PEs, and each argument that is `differing` has a value for each.
#[cold]
pub(crate) fn mismatch(
    calls: [(usize, &dyn Display); 2],
    differing: &[(&str, [usize; 2])],
) -> Error {
    let mut sides = [0, 1].map(|side| {
        let (pe, call) = calls[side];
        let arguments: Vec<_> =
            differing.iter().map(|(name, values)| format!("{name} {}", values[side])).collect();
        let with = if arguments.is_empty() { "" } else { " with " };
        (pe, format!("PE {pe} called {call}{with}{}", arguments.join(" and ")))
    });
    sides.sort();
    Error::new(
        ErrorKind::Mismatch,
        format_args!("mismatched collectives: {}, but {}", sides[0].1, sides[1].1),
    )
}

/// The values of one exchange. They stand until the reader enters the team's next barrier.
#[derive(Clone, Copy)]
pub(crate) struct Offers<'a> {
    team: &'a Team,
    episode: Episode,
    /// The reader's.
    rank: usize,
}

impl Offers<'_> {
    #[inline]
    pub(crate) fn of<T: Value>(self, rank: usize) -> T {
        let spill = OnceCell::new();
        let find_spill = || {
            let words =
                spill.get_or_init(|| take_parcel::<Vec<u64>>(self.team, rank, self.episode));
            words.as_deref().map_or(&[][..], Vec::as_slice)
        };
        Unpacker::unpack(
            &self.team.flag(self.team.seats[rank].home, self.episode).words,
            &find_spill,
        )
    }

    /// Every member's value, in order of rank. The reader brings its `own`, because the line that
    /// holds its flag has just moved to another core.
    #[inline]
    pub(crate) fn all<T: Value>(self, mut own: Option<T>) -> impl Iterator<Item = T> {
        (0..self.team.seats.len())
            .map(move |rank| own.take_if(|_| rank == self.rank).unwrap_or_else(|| self.of(rank)))
    }
}
