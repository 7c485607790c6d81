//! One PE's part in a distributed region. It uses nothing but the public primitives.
//!
//! The `unsafe fn`s here share one contract. Each replica is of this PE's own copy, and no
//! reference to an element that it is sent is in use. An array that the region only reads is in
//! nothing but [`Peer::scatter`].

use std::cell::Cell;
use std::fmt;

use super::Name;
use super::inputs::Inputs;
use super::memory::Memory;
use super::message::Message;
use super::payload::Payload;
use super::replica::{Part, Replica};
use super::section::Section;
use crate::Pe;
use crate::error::Stopped;
use crate::region::Int;
use crate::region::array::{Layout, Scratch, View};
use crate::region::team::{Collective, panics};
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Peer<'a> {
    /// `None` if it is alone.
    pe: Option<&'a Pe>,
    /// The region, if the PEs are ranks. They then all have the arguments.
    collective: Option<&'a Name>,
    traffic: &'a Traffic,
}

/// The messages and the bytes that a PE has sent.
#[derive(Default)]
pub(super) struct Traffic {
    on_entry: Account,
    between_loops: Account,
    on_exit: Account,
}

#[derive(Default)]
struct Account(Cell<[usize; 2]>);

impl Account {
    fn add(&self, bytes: &[u8]) {
        self.0.update(|[messages, total]| [messages + 1, total + bytes.len()]);
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [[_, entry], [messages, between], [_, exit]] =
            [&self.on_entry, &self.between_loops, &self.on_exit].map(|account| account.0.get());
        write!(
            f,
            "{entry} bytes on entry, {between} in {messages} messages between loops, and {exit} on exit"
        )
    }
}

impl Collective for Peer<'_> {
    #[inline]
    fn rank_and_size(self) -> (usize, usize) {
        self.pe.map_or((0, 1), |pe| (pe.id(), pe.count()))
    }

    fn all_reduce<T: Value>(self, own: T, join: impl FnMut(T, T) -> T) -> Result<T, Stopped> {
        Ok(match self.pe {
            Some(pe) => pe.all_reduce(own, join),
            None => own,
        })
    }
}

impl<'a> Peer<'a> {
    pub(super) fn new(
        pe: Option<&'a Pe>,
        collective: Option<&'a Name>,
        traffic: &'a Traffic,
    ) -> Self {
        Self { pe, collective, traffic }
    }

    #[inline]
    pub fn is_first(self) -> bool {
        self.rank_and_size().0 == 0
    }

    /// Whether the PEs are threads, which share a record of their panics.
    fn orders_panics(self) -> bool {
        self.pe.is_some() && self.collective.is_none()
    }

    /// See [`panics::reach`].
    #[inline]
    pub fn reach(self, step: u32, Int(piece): Int) -> Result<(), Stopped> {
        if self.orders_panics() { panics::reach(step, piece) } else { self.go_on() }
    }

    /// See [`panics::advance`].
    #[inline]
    pub fn advance(self, Int(piece): Int) {
        if self.orders_panics() {
            panics::advance(piece);
        }
    }

    /// Lets a loop that has no transfer notice another PE's panic.
    #[inline]
    pub fn go_on(self) -> Result<(), Stopped> {
        match self.pe {
            Some(pe) if self.collective.is_some() && pe.has_failed() => Err(Stopped),
            Some(pe) if self.collective.is_none() && pe.node.waiter.monitor().is_stopping() => {
                panics::go_on()
            }
            _ => Ok(()),
        }
    }

    pub(super) fn has_arguments(self) -> bool {
        self.collective.is_some() || self.is_first()
    }

    /// `None` if this PE uses the argument itself.
    pub fn memory_for<L: Layout<DEPTH>, const DEPTH: usize, const WRITE: bool>(
        self,
        view: View<'_, L, DEPTH, WRITE>,
        payload: &Payload,
    ) -> Option<Scratch<L::Element, Memory>> {
        (!self.has_arguments() && payload.size() > 0).then(|| {
            // Asking the allocator for this alignment would make it write every page.
            let alignment = align_of::<L::Element>().max(64);
            let mut memory =
                Memory::new(view.bytes().saturating_add(alignment), payload.has_bools());
            let start = memory.start();
            view.lay_out(start.wrapping_add(start.addr().wrapping_neg() % alignment).cast(), memory)
        })
    }

    /// This PE with each other, beginning with the next so that no PE has them all at once.
    fn others(self) -> impl Iterator<Item = (&'a Pe, usize)> {
        self.pe
            .into_iter()
            .flat_map(|pe| (1..pe.count()).map(move |gap| (pe, (pe.id() + gap) % pe.count())))
    }

    /// Gives each PE that lacks the arguments its parts of them. Ranks have their own, and check
    /// that those are the same.
    ///
    /// # Safety
    ///
    /// See the module.
    pub unsafe fn scatter(self, parts: &[Part<'_>]) {
        let Some(pe) = self.pe else { return };
        if let Some(&name) = self.collective {
            let mut inputs = Inputs::default();
            for Part { replica, section } in parts {
                let used = replica.used_by_any(section, pe.count());
                // SAFETY: by the contract, and the region has yet to write anything.
                inputs.digest(replica.name, |digest| unsafe { used.read(digest) });
            }
            return Inputs::compare(pe, name, Some(&inputs));
        }
        Memory::release_the_rest();
        let takers = if self.is_first() { 1..pe.count() } else { pe.id()..pe.id() + 1 };
        for (to, Part { replica, section }) in
            takers.flat_map(|to| parts.iter().map(move |part| (to, part)))
        {
            let mut message = Message::default();
            replica.add(&[(section, to)], &mut message);
            // SAFETY: by the contract. Only a PE that has rooms is sent anything.
            unsafe { self.hand_over(pe, [0, to], message, &self.traffic.on_entry) };
        }
    }

    /// Gives each PE that has the arguments all that the others own.
    ///
    /// # Safety
    ///
    /// See the module.
    pub unsafe fn gather(self, replicas: &[&Replica<'_>]) {
        for replica in replicas {
            let whole = [replica.part(Section::ALL)];
            if self.collective.is_some() {
                // SAFETY: the contract is the same.
                unsafe {
                    self.send_on(&whole, &self.traffic.on_exit);
                    self.recv(&whole);
                }
                continue;
            }
            for (pe, other) in self.others().filter(|&(pe, other)| pe.id() == 0 || other == 0) {
                let ends = [pe.id().max(other), 0];
                // SAFETY: by the contract.
                unsafe { self.hand_over(pe, ends, owned(&whole, ends), &self.traffic.on_exit) };
            }
        }
    }

    /// Where data flows one way, the sender can wait, which saves a copy.
    unsafe fn hand_over(
        self,
        pe: &Pe,
        [from, to]: [usize; 2],
        message: Message<'_>,
        account: &Account,
    ) {
        for message in message.in_pieces() {
            if pe.id() == from {
                // SAFETY: by the caller's contract, and this PE does nothing else until `send` returns.
                let bytes = unsafe { message.pack() };
                account.add(&bytes);
                pe.send(to, &bytes);
            } else {
                // SAFETY: by the caller's contract.
                unsafe { message.fill(|buffer| pe.recv(from, buffer)) };
            }
        }
    }

    /// Sends each PE one message, with all that it wants of what this one owns.
    ///
    /// # Safety
    ///
    /// See the module.
    pub unsafe fn send_async(self, parts: &[Part<'_>]) {
        // SAFETY: the contract is the same.
        unsafe { self.send_on(parts, &self.traffic.between_loops) }
    }

    unsafe fn send_on(self, parts: &[Part<'_>], account: &Account) {
        for (pe, to) in self.others() {
            let message = owned(parts, [pe.id(), to]);
            if message.size() > 0 {
                // SAFETY: by the caller's contract, and `send_async` takes a copy.
                let bytes = unsafe { message.pack() };
                account.add(&bytes);
                pe.send_async(to, &bytes);
            }
        }
    }

    /// Receives what [`Self::send_async`] sends this PE.
    ///
    /// # Safety
    ///
    /// See the module.
    pub unsafe fn recv(self, parts: &[Part<'_>]) {
        for (pe, from) in self.others() {
            let message = owned(parts, [from, pe.id()]);
            if message.size() > 0 {
                // SAFETY: by the contract.
                unsafe { message.fill(|buffer| pe.recv(from, buffer)) };
            }
        }
    }

    /// Gives each array a new layout. Nothing moves if every PE has all of it, or has its new share.
    ///
    /// # Safety
    ///
    /// See the module.
    pub unsafe fn redistribute(self, moves: &mut [(&mut Replica<'_>, Section)]) {
        let moving = moves
            .iter()
            .filter(|(replica, new)| !replica.layout.is_all() && replica.layout != *new);
        let parts = Vec::from_iter(moving.map(|(replica, new)| replica.part(new.clone())));
        if let Some(pe) = self.pe.filter(|_| !parts.is_empty()) {
            let mut outgoing = vec![Vec::new(); pe.count()];
            for (_, to) in self.others() {
                let message = owned(&parts, [pe.id(), to]);
                // SAFETY: by the contract, and the bytes are copied at once.
                outgoing[to] = unsafe { message.pack() }.into_owned();
            }
            outgoing
                .iter()
                .filter(|own| !own.is_empty())
                .for_each(|own| self.traffic.between_loops.add(own));
            let incoming = pe.all_to_all(outgoing);
            for (_, from) in self.others() {
                // SAFETY: by the contract.
                unsafe { owned(&parts, [from, pe.id()]).unpack(&incoming[from]) };
            }
        }
        for (replica, new) in moves {
            replica.layout.clone_from(new);
        }
    }
}

/// What the second of `ends` wants of what the first owns.
fn owned<'a>(parts: &[Part<'a>], ends: [usize; 2]) -> Message<'a> {
    let mut message = Message::default();
    parts
        .iter()
        .for_each(|Part { replica, section }| replica.add_owned(ends, section, &mut message));
    message
}
