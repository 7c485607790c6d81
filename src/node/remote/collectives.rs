//! The patterns in which the members of a collective talk. Members are named by rank in the team.

use bytemuck::Pod;

use super::Remote;
use super::session::Session;
use crate::barrier::{Arguments, Member, Team};
use crate::call::Call;
use crate::error::Stopped;
use crate::frame::malformed;
use crate::sync::Arc;
use crate::value::{Packer, Unpacker, Value};

/// The packed offers of a team: the reader's first, then that of the member before it, and so on.
pub(crate) struct Gathered {
    /// Each offer follows its length.
    words: Vec<u64>,
    /// Where each length is, and then where the last offer ends.
    starts: Vec<usize>,
    reader: usize,
}

impl Gathered {
    pub(crate) fn of<T: Value>(&self, rank: usize) -> T {
        let size = self.starts.len() - 1;
        let behind = (self.reader + size - rank) % size;
        Unpacker::from_words(&self.words[self.starts[behind] + 1..self.starts[behind + 1]])
    }

    /// In order of rank.
    pub(crate) fn all<T: Value>(self) -> impl Iterator<Item = T> {
        (0..self.starts.len() - 1).map(move |rank| self.of(rank))
    }

    fn extend(&mut self, offers: &[u64]) {
        let mut start = self.words.len();
        self.words.extend_from_slice(offers);
        while let Some(&length) = self.words.get(start) {
            start = (start + 1).saturating_add(length as usize);
            self.starts.push(start);
        }
        if start != self.words.len() {
            malformed();
        }
    }
}

impl<'a> Remote<'a> {
    pub(crate) fn barrier(
        self,
        member: Member<'a>,
        call: Call,
        arguments: &'a Arguments,
    ) -> Result<(), Stopped> {
        self.synchronise(member, call, arguments)?.finish()
    }

    /// A barrier after which every member has every offer.
    pub(crate) fn exchange<T: Value>(
        self,
        member: Member<'a>,
        offer: Option<&T>,
        call: Call,
        arguments: &'a Arguments,
    ) -> Result<Gathered, Stopped> {
        let offer = offer.map(Packer::to_words).unwrap_or_default();
        self.exchange_words(member, &offer, call, arguments)
    }

    /// Bruck's algorithm: each round doubles the number of offers that a member has.
    fn exchange_words(
        self,
        member: Member<'a>,
        offer: &[u64],
        call: Call,
        arguments: &'a Arguments,
    ) -> Result<Gathered, Stopped> {
        let session = self.begin_session(member, call, arguments, usize::is_power_of_two)?;
        let (rank, size) = (member.rank, member.size());
        let words = [&[offer.len() as u64], offer].concat();
        let mut gathered = Gathered { starts: vec![0, words.len()], words, reader: rank };
        for distance in powers_of_two_below(size) {
            let wanted = distance.min(size - distance);
            session.send((rank + distance) % size, &gathered.words[..gathered.starts[wanted]]);
            gathered.extend(&session.recv((rank + size - distance) % size)?);
        }
        session.finish().map(|()| gathered)
    }

    /// A binomial tree, in which the root is at position 0.
    pub(crate) fn broadcast_slice<T: Pod>(
        self,
        member: Member<'a>,
        root: usize,
        buffer: &mut [T],
        call: Call,
        arguments: &'a Arguments,
    ) -> Result<(), Stopped> {
        let (session, size) = (self.synchronise(member, call, arguments)?, member.size());
        let (position, rank_at) = ((member.rank + size - root) % size, |at| (root + at) % size);
        if let Some(level) = position.checked_ilog2() {
            session.recv_into(rank_at(position - (1 << level)), buffer)?;
        }
        let buffer = &*buffer;
        self.scope(|scope| {
            for distance in powers_of_two_below(size - position).filter(|&far| far > position) {
                session.send_borrowed(rank_at(position + distance), buffer, scope);
            }
        });
        session.finish()
    }

    pub(crate) fn gather<T: Value>(
        self,
        member: Member<'a>,
        root: usize,
        value: T,
        call: Call,
        arguments: &'a Arguments,
    ) -> Result<Option<Vec<T>>, Stopped> {
        let session = self.synchronise(member, call, arguments)?;
        if member.rank != root {
            session.send(root, &Packer::to_words(&value));
            return session.finish().map(|()| None);
        }
        let others = (0..member.size()).filter(|&rank| rank != root);
        let others = others.map(|rank| Ok(Unpacker::from_words(&session.recv(rank)?)));
        let mut values = others.collect::<Result<Vec<T>, Stopped>>()?;
        values.insert(root, value);
        session.finish().map(|()| Some(values))
    }

    /// The root has a value for each member.
    pub(crate) fn scatter<T: Value>(
        self,
        member: Member<'a>,
        root: usize,
        values: &[T],
        call: Call,
        arguments: &'a Arguments,
    ) -> Result<T, Stopped> {
        let session = self.synchronise(member, call, arguments)?;
        let own = if member.rank == root {
            for (rank, value) in values.iter().enumerate().filter(|&(rank, _)| rank != root) {
                session.send(rank, &Packer::to_words(value));
            }
            Packer::to_words(&values[root])
        } else {
            session.recv(root)?
        };
        session.finish().map(|()| Unpacker::from_words(&own))
    }

    /// There is a part for each member. Hearing from all of them is the barrier.
    pub(crate) fn all_to_all<T: Pod>(
        self,
        member: Member<'a>,
        mut parts: Vec<Vec<T>>,
        call: Call,
    ) -> Result<Vec<Vec<T>>, Stopped> {
        let session = self.begin_session(member, call, &[], |_| true)?;
        let (rank, size) = (member.rank, member.size());
        let mut received = vec![Vec::new(); size];
        received[rank] = std::mem::take(&mut parts[rank]);
        self.scope(|scope| {
            for to in (rank + 1..size).chain(0..rank) {
                session.send_borrowed(to, &parts[to], scope);
            }
            for from in (rank + 1..size).chain(0..rank).rev() {
                received[from] = session.recv(from)?;
            }
            Ok(())
        })?;
        session.finish().map(|()| received)
    }

    /// Every PE makes one at once, and those with a member in common are the same.
    pub(crate) fn team(self, members: Arc<[usize]>) -> Team {
        let mut run = self.run();
        run.groups += 1;
        Team::of_ranks(members, run.groups)
    }

    /// A dissemination barrier, after which the meeting may go on.
    fn synchronise(
        self,
        member: Member<'a>,
        call: Call,
        arguments: &'a Arguments,
    ) -> Result<Session<'a>, Stopped> {
        let session = self.begin_session(member, call, arguments, usize::is_power_of_two)?;
        let (rank, size) = (member.rank, member.size());
        for distance in powers_of_two_below(size) {
            session.send((rank + distance) % size, &[]);
            session.recv_into::<u64>((rank + size - distance) % size, &mut [])?;
        }
        Ok(session)
    }
}

fn powers_of_two_below(bound: usize) -> impl Iterator<Item = usize> {
    (0..usize::BITS).map(|exponent| 1 << exponent).take_while(move |&power| power < bound)
}
