//! The algorithms of the collectives. Members are named by rank in the team.

use bytemuck::Pod;

use super::Ranks;
use super::frame::malformed;
use super::session::Session;
use crate::barrier::Team;
use crate::error::Result;
use crate::sync::Arc;
use crate::transport::backend::{Collective, Collectives};
use crate::value::{Packer, Unpacker, Value};

/// The packed offers of a team: the reader's first, then that of the member before it, and so on.
pub(super) struct Gathered {
    /// Each offer follows its length.
    words: Vec<u64>,
    /// Where each length is, and then where the last offer ends.
    starts: Vec<usize>,
    reader: usize,
}

impl Gathered {
    pub(super) fn of<T: Value>(&self, rank: usize) -> T {
        let size = self.starts.len() - 1;
        let behind = (self.reader + size - rank) % size;
        Unpacker::from_words(&self.words[self.starts[behind] + 1..self.starts[behind + 1]])
    }

    /// In order of rank.
    pub(super) fn all<T: Value>(self) -> impl Iterator<Item = T> {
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

impl Collectives for Ranks {
    fn barrier(&self, op: Collective<'_>) -> Result {
        self.synchronise(op)?.finish()
    }

    fn broadcast<T: Value>(&self, op: Collective<'_>, value: &T) -> Result<T> {
        Ok(self.exchange(op, (op.member.rank == op.root).then_some(value))?.of(op.root))
    }

    /// A binomial tree, in which the root is at position 0.
    fn broadcast_slice<T: Pod>(&self, op: Collective<'_>, buffer: &mut [T]) -> Result {
        let (session, size) = (self.synchronise(op)?, op.member.size());
        let (position, rank_at) =
            ((op.member.rank + size - op.root) % size, |at| (op.root + at) % size);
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

    fn all_gather<T: Value>(
        &self,
        op: Collective<'_>,
        value: &mut Option<T>,
        _: usize,
    ) -> Result<impl Iterator<Item = T>> {
        Ok(self.exchange(op, value.as_ref())?.all())
    }

    fn gather<T: Value>(
        &self,
        op: Collective<'_>,
        value: T,
    ) -> Result<Option<impl Iterator<Item = T>>> {
        let session = self.synchronise(op)?;
        if op.member.rank != op.root {
            session.send(op.root, &Packer::to_words(&value));
            return session.finish().map(|()| None);
        }
        let others = (0..op.member.size()).filter(|&rank| rank != op.root);
        let others = others.map(|rank| Ok(Unpacker::from_words(&session.recv(rank)?)));
        let mut values = others.collect::<Result<Vec<T>>>()?;
        values.insert(op.root, value);
        session.finish().map(|()| Some(values.into_iter()))
    }

    fn scatter<T: Value>(&self, op: Collective<'_>, values: &[T]) -> Result<T> {
        let session = self.synchronise(op)?;
        let own = if op.member.rank == op.root {
            for (rank, value) in values.iter().enumerate().filter(|&(rank, _)| rank != op.root) {
                session.send(rank, &Packer::to_words(value));
            }
            Packer::to_words(&values[op.root])
        } else {
            session.recv(op.root)?
        };
        session.finish().map(|()| Unpacker::from_words(&own))
    }

    /// Receiving a part from every member is the barrier.
    fn all_to_all<T: Pod + Send>(
        &self,
        op: Collective<'_>,
        mut parts: Vec<Vec<T>>,
    ) -> Result<Vec<Vec<T>>> {
        let session = self.begin_session(op, |_| true)?;
        let (rank, size) = (op.member.rank, op.member.size());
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

    fn split(
        &self,
        _: Collective<'_>,
        members: Arc<[usize]>,
        _: usize,
        label: usize,
    ) -> Result<Arc<Team>> {
        Ok(Arc::new(Team::of_ranks(members).with_label(label)))
    }
}

impl Ranks {
    /// A barrier after which every member has every offer.
    pub(super) fn exchange<T: Value>(
        &self,
        op: Collective<'_>,
        offer: Option<&T>,
    ) -> Result<Gathered> {
        let offer = offer.map(Packer::to_words).unwrap_or_default();
        self.exchange_words(op, &offer)
    }

    /// Bruck's algorithm: each round doubles the number of offers that a member has.
    fn exchange_words(&self, op: Collective<'_>, offer: &[u64]) -> Result<Gathered> {
        let session = self.begin_session(op, usize::is_power_of_two)?;
        let (rank, size) = (op.member.rank, op.member.size());
        let words = [&[offer.len() as u64], offer].concat();
        let mut gathered = Gathered { starts: vec![0, words.len()], words, reader: rank };
        for distance in powers_of_two_below(size) {
            let wanted = distance.min(size - distance);
            session.send((rank + distance) % size, &gathered.words[..gathered.starts[wanted]]);
            gathered.extend(&session.recv((rank + size - distance) % size)?);
        }
        session.finish().map(|()| gathered)
    }

    /// A dissemination barrier, after which the session may go on.
    fn synchronise<'a>(&'a self, op: Collective<'a>) -> Result<Session<'a>> {
        let session = self.begin_session(op, usize::is_power_of_two)?;
        let (rank, size) = (op.member.rank, op.member.size());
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
