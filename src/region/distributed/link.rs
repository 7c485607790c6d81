//! The transfers of a distributed region. They use nothing but the public primitives.
//!
//! The `unsafe fn`s here share one contract. Each replica is of this PE's own copy, no other thread
//! of its rank is using any, and no reference to an element that it is sent is in use. A plain array
//! that the region only reads has no owners, and so is sent nothing except by [`Link::scatter`].

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Name;
use super::coordinates::Spans;
use super::inputs::Inputs;
use super::memory::Memory;
use super::message::Message;
use super::ownership::{Ownership, Plan};
use super::replica::{Part, Replica};
use super::section::Section;
use crate::Pe;

/// One PE's way to the others.
#[derive(Clone, Copy)]
pub(super) struct Link<'a> {
    pub(super) pe: &'a Pe,
    /// The region, if the PEs are ranks. They then all have the arguments.
    pub(super) collective: Option<&'a Name>,
    pub(super) traffic: &'a Traffic,
}

/// The messages and the bytes that a PE has sent.
#[derive(Default)]
pub(super) struct Traffic {
    on_entry: Account,
    between_loops: Account,
    on_exit: Account,
    /// In transfers, with the waiting.
    pub(super) time: Cell<Duration>,
}

#[derive(Default)]
struct Account(Cell<[usize; 2]>);

impl Account {
    fn add(&self, bytes: &[u8]) {
        self.0.update(|[messages, total]| [messages + 1, total + bytes.len()]);
    }
}

impl fmt::Display for Traffic {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [[_, entry], [messages, between], [_, exit]] =
            [&self.on_entry, &self.between_loops, &self.on_exit].map(|account| account.0.get());
        write!(
            f,
            "{entry} bytes on entry, {between} in {messages} messages between loops, and {exit} on exit"
        )
    }
}

pub(super) type Planned<'a> = (&'a Part<'a>, Arc<Plan>);

impl Link<'_> {
    /// The other PEs, beginning with the next so that no PE has them all at once.
    pub(super) fn others(self) -> impl Iterator<Item = usize> {
        let (own, count) = (self.pe.id(), self.pe.count());
        (1..count).map(move |gap| (own + gap) % count)
    }

    /// Gives each PE that lacks the arguments its parts of them. Ranks have their own, and check
    /// that those are the same.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub(super) unsafe fn scatter(self, parts: &[Part<'_>]) {
        let (pe, whole) =
            (self.pe, Vec::from_iter(parts.iter().filter(|own| own.replica.share().is_none())));
        if let Some(&name) = self.collective {
            let mut inputs = Inputs::default();
            for Part { replica, section, .. } in &whole {
                let used = message(replica, replica.used_by_any(section, pe.count()).as_ref());
                // SAFETY: by the contract, and the region has yet to write anything.
                inputs.digest(replica.name, |digest| unsafe { used.read(digest) });
            }
            if !whole.is_empty() {
                Inputs::compare(pe, name, Some(&inputs), 1);
            }
            return;
        }
        Memory::release_the_rest();
        for to in if pe.id() == 0 { 1..pe.count() } else { pe.id()..pe.id() + 1 } {
            for Part { replica, section, .. } in &whole {
                let message = message(replica, replica.spans(&[(section, to)]).as_ref());
                // SAFETY: by the contract. Only a PE that has memory of its own is sent anything.
                unsafe { self.hand_over([0, to], message, &self.traffic.on_entry) };
            }
        }
    }

    /// Moves a divided array to the ranks that the region's loops will want it on, unless it is
    /// nearly there.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub(super) unsafe fn settle(self, home @ Part { replica, section, .. }: &Part<'_>) {
        let is_away = |own: &mut Ownership| {
            !own.is_pinned && (own.axes != replica.axes || !own.layout.is_near(section))
        };
        // A loop over a small part of the array would leave all the rest to one rank.
        let is_balanced = || {
            let own = replica.spans(&[(section, self.pe.id())]).map_or(0, |own| own.count());
            let fair = replica.extents.iter().product::<usize>().div_ceil(self.pe.count());
            self.pe.all_reduce_in_tree(own, usize::max) <= fair + fair / 2
        };
        if replica.share().is_some()
            && makes_boxes(replica, section)
            && replica.with_ownership(is_away)
            && is_balanced()
        {
            // SAFETY: the contract is the same.
            unsafe { self.move_share(home, &self.traffic.on_entry) };
        }
    }

    /// Gives each PE that has the arguments all that the others own of an array that is not divided.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub(super) unsafe fn gather(self, replica: &Replica<'_>) {
        // This also makes the halos of a divided array stale, if the region has written it.
        if replica.with_ownership(|own| own.layout.is_all()) || replica.share().is_some() {
            return;
        }
        let (own, account) = (self.pe.id(), &self.traffic.on_exit);
        if self.collective.is_some() {
            let whole = replica.part(Section::ALL);
            let planned = [(&whole, Arc::new(replica.plan_for(self, &whole.section)))];
            // SAFETY: the contract is the same.
            return unsafe {
                self.send(&planned, account);
                self.receive(&planned);
            };
        }
        for from in if own == 0 { 1..self.pe.count() } else { own..own + 1 } {
            let owned = replica
                .with_ownership(|own| replica.spans(&[(&own.layout, from), (&replica.hull, from)]));
            // SAFETY: by the contract.
            unsafe { self.hand_over([from, 0], message(replica, owned.as_ref()), account) };
        }
    }

    /// Where data flows one way, the sender can wait, which saves a copy.
    #[inline]
    unsafe fn hand_over(self, [from, to]: [usize; 2], message: Message<'_>, account: &Account) {
        if message.size() == 0 {
            return;
        }
        for message in message.in_pieces() {
            if self.pe.id() == from {
                // SAFETY: by the caller's contract, and this PE does nothing else until `send` returns.
                let bytes = unsafe { message.pack() };
                account.add(&bytes);
                self.pe.send(to, &bytes);
            } else {
                // SAFETY: by the caller's contract.
                unsafe { message.fill(|buffer| self.pe.recv(from, buffer)) };
            }
        }
    }

    /// Brings each PE the stale elements of its parts, in one message from each owner.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub(super) unsafe fn fetch(self, parts: &[Part<'_>]) {
        // SAFETY: the contract is the same.
        unsafe { self.receive(&self.begin_fetch(parts)) }
    }

    /// Sends this PE's half of a fetch, and returns what it must [receive](Self::receive).
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub(super) unsafe fn begin_fetch<'p>(self, parts: &'p [Part<'p>]) -> Vec<Planned<'p>> {
        // SAFETY: the contract is the same.
        unsafe {
            let stale = self.plans(parts, false);
            self.send(&stale, &self.traffic.between_loops);
            stale
        }
    }

    /// One half of a fetch, in a wavefront. It moves even fresh elements, since they are being written.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub(super) unsafe fn relay(self, parts: &[Part<'_>], is_sending: bool) {
        // SAFETY: the contract is the same.
        unsafe {
            let all = self.plans(parts, true);
            if is_sending {
                self.send(&all, &self.traffic.between_loops)
            } else {
                self.receive(&all)
            }
        }
    }

    /// Also makes room for what they will bring.
    #[inline]
    unsafe fn plans<'p>(self, parts: &'p [Part<'p>], even_if_fresh: bool) -> Vec<Planned<'p>> {
        let plan = |part: &'p Part<'p>| {
            // SAFETY: the caller's contract is the same.
            let (plan, is_fresh) = unsafe { part.plan(self) }?;
            (even_if_fresh || !is_fresh).then_some(())?;
            part.replica
                .share()
                .zip(plan.wanted.as_ref())
                .inspect(|(share, wanted)| share.reserve(wanted));
            Some((part, plan))
        };
        parts.iter().filter_map(plan).collect()
    }

    /// Gives each array a new layout. Nothing moves if every PE has all of it, or has its new block.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub(super) unsafe fn redistribute(self, parts: &[Part<'_>]) {
        let (mut moving, account) = (Vec::new(), &self.traffic.between_loops);
        for part @ Part { replica, section, .. } in parts {
            if replica.with_ownership(|own| own.axes == replica.axes && own.layout == *section) {
                continue;
            } else if replica.share().is_some() {
                // SAFETY: the contract is the same.
                unsafe { self.move_share(part, account) };
                continue;
            } else if !replica.with_ownership(|own| own.layout.is_all()) {
                moving.push((part, Arc::new(replica.plan_for(self, section))));
            }
            replica
                .with_ownership(|own| *own = Ownership::new(replica.axes.clone(), section.clone()));
        }
        // SAFETY: the contract is the same.
        unsafe {
            self.send(&moving, account);
            self.receive(&moving);
        }
    }

    #[inline]
    unsafe fn move_share(
        self,
        part @ Part { replica, section: layout, .. }: &Part<'_>,
        account: &Account,
    ) {
        let (name, share) = (replica.name, replica.share().expect("it is divided"));
        // Such a layout gives no element an owner, and no loop that writes by it has an iteration.
        if replica.axes.iter().any(|axis| axis.stride <= 0) {
            return;
        }
        assert!(
            makes_boxes(replica, layout),
            "cenju: a loop would divide the rows that flat subscripts make of {name}. Give the `DistArray` a dimension for each"
        );
        let planned = [(part, Arc::new(replica.plan_for(self, layout)))];
        let Plan { wanted, receives, .. } = &*planned[0].1;
        // No rank runs the user's code between these two reductions, so no panic can leave the array half moved.
        let owned = self
            .pe
            .all_reduce_in_tree(wanted.as_ref().map_or(0, Spans::count), |one, other| one + other);
        assert_eq!(
            owned,
            replica.extents.iter().product(),
            "cenju: each element of {name} needs one owner"
        );
        // SAFETY: the caller's contract is the same.
        unsafe { self.send(&planned, account) };
        share.change_block(
            wanted.as_ref(),
            Ownership::new(replica.axes.clone(), layout.clone()),
            |store| {
                for (from, spans) in receives {
                    let mut message = Message::default();
                    replica.add_from(store, spans, &mut message);
                    if message.size() > 0 {
                        // SAFETY: as above, and the rank does not own these elements yet.
                        unsafe { message.fill(|buffer| self.pe.recv(*from, buffer)) };
                    }
                }
            },
        );
        self.pe.all_reduce_in_tree((), |(), ()| ());
    }

    #[inline]
    unsafe fn send(self, planned: &[Planned<'_>], account: &Account) {
        for (to, message) in by_pe(planned, |plan| &plan.sends) {
            // SAFETY: by the caller's contract, and `send_async` takes a copy.
            let bytes = unsafe { message.pack() };
            account.add(&bytes);
            self.pe.send_async(to, &bytes);
        }
    }

    /// # Safety
    ///
    /// See the module.
    #[inline]
    pub(super) unsafe fn receive(self, planned: &[Planned<'_>]) {
        for (from, message) in by_pe(planned, |plan| &plan.receives) {
            // SAFETY: by the caller's contract.
            unsafe { message.fill(|buffer| self.pe.recv(from, buffer)) };
        }
    }
}

/// Whether each PE's elements have no gaps, as they would if a flat subscript's rows were divided.
#[inline]
fn makes_boxes(replica: &Replica<'_>, layout: &Section) -> bool {
    let axes = &replica.axes;
    layout
        .divisions()
        .all(|(axis, _)| axis == 0 || axes[axis - 1].dimension != axes[axis].dimension)
}

#[inline]
fn message<'a>(replica: &'a Replica<'_>, spans: Option<&Spans>) -> Message<'a> {
    let mut message = Message::default();
    spans.inspect(|spans| replica.add(spans, &mut message));
    message
}

/// One message for each other PE that has any bytes in `half` of some plan.
#[inline]
fn by_pe<'a>(
    planned: &[Planned<'a>],
    half: fn(&Plan) -> &[(usize, Spans)],
) -> impl Iterator<Item = (usize, Message<'a>)> {
    let mut messages = BTreeMap::<_, Message<'_>>::new();
    for (Part { replica, .. }, plan) in planned {
        half(plan)
            .iter()
            .for_each(|(pe, spans)| replica.add(spans, messages.entry(*pe).or_default()));
    }
    messages.into_iter().filter(|(_, message)| message.size() > 0)
}
