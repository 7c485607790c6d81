//! One PE's part in a team's barrier, and the values that travel with it.

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::fmt::Display;

use super::flag::{Arguments, Episode, Flag};
use super::team::{Attachment, MemberState, Team};
use crate::call::Call;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::{Arc, Relaxed};
use crate::value::{Packer, Unpacker, Value};
use crate::wait::{Awaited, BackgroundWork, Blocked, Waiter};

/// One PE's place in a team.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) team: &'a Team,
    pub(crate) rank: usize,
    pub(crate) waiter: &'a Waiter,
    pub(crate) background: Option<&'a dyn BackgroundWork>,
    /// How many posts the PE has ever made.
    pub(crate) posts: &'a Cell<u64>,
}

/// A contribution to a collective, which `takers` members will read with [`Offers`].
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
    pub(crate) fn barrier(self, call: Call, arguments: &Arguments) -> Result {
        self.exchange(None::<Offer<'_, ()>>, call, arguments).map(drop)
    }

    /// A barrier at which each member may make an offer.
    #[inline]
    pub(crate) fn exchange<T: Value>(
        self,
        offer: Option<Offer<'_, T>>,
        call: Call,
        arguments: &Arguments,
    ) -> Result<Offers<'a>> {
        let state = &self.team.states[self.rank];
        let mut has_posts = self.has_posted(state);
        loop {
            let episode = self.enter(state)?;
            if let Some(Offer { value, takers }) = offer {
                let value_flag = self.team.flag(state.value_flag, episode);
                let spill = Packer::pack(value, &value_flag.words);
                if !spill.is_empty() {
                    self.attach(episode, spill, takers);
                }
            }
            if !self.run_episode(episode, call, arguments, has_posts)? {
                return Ok(Offers { team: self.team, episode, rank: self.rank });
            }
            // The offers are made again, in the episode that ends the call.
            *self.team.attachment(self.rank, episode).lock() = None;
            self.run_posts()?;
            has_posts = false;
        }
    }

    /// A barrier after which `takers` members, this one among them, have the `value` of member `root`.
    pub(crate) fn share<T: Any + Send + Sync>(
        self,
        root: usize,
        value: Option<T>,
        takers: usize,
        call: Call,
        arguments: &Arguments,
    ) -> Result<Arc<T>> {
        self.share_all(value, takers, call, arguments, |value_of| value_of(root))
    }

    /// As [`share`](Self::share), where `take` asks once for the value of each rank that counted
    /// this member among its `takers`.
    pub(crate) fn share_all<T: Any + Send + Sync, R>(
        self,
        value: Option<T>,
        takers: usize,
        call: Call,
        arguments: &Arguments,
        take: impl FnOnce(&dyn Fn(usize) -> Arc<T>) -> R,
    ) -> Result<R> {
        let state = &self.team.states[self.rank];
        let episode = self.enter(state)?;
        if let Some(value) = value {
            self.attach(episode, value, takers);
        }
        let has_posts = self.run_episode(episode, call, arguments, self.has_posted(state))?;
        let taken = take(&|root| {
            take_attachment(self.team, root, episode).expect("the giver made the same call")
        });
        if has_posts {
            self.run_posts()?;
            self.run_episode(self.enter(state)?, call, arguments, false)?;
        }
        Ok(taken)
    }

    /// Whether the PE has made a post since it last asked this of the team.
    #[inline]
    fn has_posted(self, state: &MemberState) -> bool {
        let last = &state.last.posts;
        let has_posted = last.load(Relaxed) != self.posts.get();
        if has_posted {
            last.store(self.posts.get(), Relaxed);
        }
        has_posted
    }

    fn run_posts(self) -> Result {
        self.background.map_or(Ok(()), BackgroundWork::run)
    }

    #[inline]
    fn enter(self, state: &MemberState) -> Result<Episode> {
        self.waiter.monitor().check()?;
        Ok(state.last.episode.load(Relaxed).wrapping_add(1))
    }

    #[cold]
    fn attach(self, episode: Episode, contents: impl Any + Send + Sync, takers: usize) {
        *self.team.attachment(self.rank, episode).lock() =
            (takers > 0).then(|| Attachment { contents: Arc::new(contents), takers });
    }

    /// One episode. Every member learns whether any of them `has_posts`.
    #[inline]
    fn run_episode(
        self,
        episode: Episode,
        call: Call,
        arguments: &Arguments,
        mut has_posts: bool,
    ) -> Result<bool> {
        let Self { team, waiter, .. } = self;
        let state = &team.states[self.rank];
        state.last.episode.store(episode, Relaxed);
        for stage in &state.stages {
            for link in &stage.raises {
                team.flag(link.flag, episode).raise(episode, call, arguments, has_posts);
            }
            waiter.monitor().wake(stage.raises.iter().map(|link| link.peer));
            for link in &stage.awaits {
                let flag = team.flag(link.flag, episode);
                let blocked = || Blocked { call, awaited: Awaited::Team(team.members.clone()) };
                waiter.wait(self.background, || flag.is_raised(episode), blocked)?;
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
                has_posts |= flag.has_posts();
            }
        }
        Ok(has_posts)
    }
}

fn take_attachment<T: Any + Send + Sync>(
    team: &Team,
    root: usize,
    episode: Episode,
) -> Option<Arc<T>> {
    let mut place = team.attachment(root, episode).lock();
    let Attachment { contents, takers } = place.as_mut()?;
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
        format!("PE {pe} called {call}{with}{}", arguments.join(" and "))
    });
    if calls[1].0 < calls[0].0 {
        sides.reverse();
    }
    Error::new(
        ErrorKind::Mismatch,
        format_args!("mismatched collectives: {}, but {}", sides[0], sides[1]),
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
                spill.get_or_init(|| take_attachment::<Vec<u64>>(self.team, rank, self.episode));
            words.as_deref().map_or(&[][..], Vec::as_slice)
        };
        Unpacker::unpack(
            &self.team.flag(self.team.states[rank].value_flag, self.episode).words,
            &find_spill,
        )
    }

    /// Every member's value, in order of rank. The reader brings its `own`, because the line that
    /// holds its flag has just moved to another core.
    #[inline]
    pub(crate) fn all<T: Value>(self, mut own: Option<T>) -> impl Iterator<Item = T> {
        (0..self.team.states.len())
            .map(move |rank| own.take_if(|_| rank == self.rank).unwrap_or_else(|| self.of(rank)))
    }
}
