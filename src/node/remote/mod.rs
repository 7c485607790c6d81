//! The primitives between processes. `README.md` in this folder has the protocol.

mod blocks;
mod collectives;
mod dealer;
mod ending;
mod flow_control;
mod messages;
mod payload;
mod requests;
mod session;
mod signals;

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

pub(crate) use dealer::FarDealer;

use super::Node;
use crate::call::Call;
use crate::error::{Error, ErrorKind, Stopped};
use crate::frame::{Frame, FrameBuilder, Kind};
use crate::sync::panicking;
use crate::wait::{self, Awaited, BackgroundWork, Blocked};
use crate::wire::{self, Arrival, Backoff, Unsent, Wire};
use ending::PeerStatus;

/// A PE that only sends looks this often for news, such as a failure.
const POLL_EVERY: Duration = Duration::from_micros(50);
/// A poll ends even if frames keep coming.
const MOST_POLLS: usize = 1024;
/// A panic is not known until it has unwound the job, so no destructor may hold it up for ever.
const TIMEOUT_IN_PANIC: Duration = Duration::from_secs(2);

/// A PE's connection to those in other processes. It lasts as long as the machine.
pub(super) struct Link {
    wire: Wire,
    arrivals: RefCell<VecDeque<Arrival>>,
    last_poll: Cell<Instant>,
    /// It is never borrowed across the user's code, nor across a send.
    run: RefCell<Run>,
}

/// All that is forgotten when a run ends.
#[derive(Default)]
struct Run {
    peers: Vec<Peer>,
    /// What came after its sender's `End`.
    early: Vec<Arrival>,
    began_in_panic: bool,
    /// Whether the others know that the run has failed.
    is_failure_known: bool,
    /// Whether this PE has sent its own `End`.
    has_ended: bool,
    groups: usize,
    pending_bodies: payload::PendingBodies,
    mail: messages::Mail,
    service: requests::Service,
    blocks: blocks::Table,
    signals: signals::Table,
    dealers: dealer::Table,
}

/// What is under way between this PE and one other, or itself.
#[derive(Default)]
struct Peer {
    status: PeerStatus,
    unconfirmed: session::Unconfirmed,
    rounds: session::Rounds,
    accounts: flow_control::Accounts,
    mailbox: messages::Mailbox,
    replies: requests::Replies,
}

impl Link {
    pub(super) fn new(wire: Wire) -> Self {
        let last_poll = Cell::new(Instant::now());
        Self { arrivals: RefCell::default(), last_poll, run: RefCell::default(), wire }
    }
}

/// A PE whose fellows are in other processes.
#[derive(Clone, Copy)]
pub(crate) struct Remote<'a> {
    node: &'a Node,
    link: &'a Link,
}

impl Node {
    #[inline]
    pub(crate) fn remote(&self) -> Option<Remote<'_>> {
        let link = self.link.as_deref().filter(|_| wire::IS_BUILT_IN)?;
        Some(Remote { node: self, link })
    }

    /// `None` if PE `pe` is in this process.
    #[inline]
    pub(crate) fn remote_to(&self, pe: usize) -> Option<Remote<'_>> {
        self.remote().filter(|_| pe != self.id())
    }
}

impl<'a> Remote<'a> {
    /// Comes before the job.
    pub(crate) fn begin(self) {
        let peers = (0..self.node.count()).map(|_| Peer::default()).collect();
        *self.run() = Run { peers, began_in_panic: panicking(), ..Run::default() };
        self.node.has_background_work.set(true);
    }

    /// Takes in what has arrived. It runs none of the user's code.
    pub(crate) fn drain(self) {
        // MPI may bring a message in on the probe that reports none.
        self.poll_wire();
        for _ in 0..MOST_POLLS {
            if !self.poll_wire() {
                break;
            }
        }
    }

    /// Blocks a primitive until `ready`, and serves requests meanwhile.
    pub(super) fn wait(
        self,
        call: Call,
        awaited: Awaited,
        ready: &dyn Fn() -> bool,
    ) -> Result<(), Stopped> {
        let mut backoff = Backoff::default();
        while !ready() {
            self.node.monitor().check()?;
            if self.node.is_pending() {
                self.node.run()?;
            } else if self.poll_wire() {
                backoff = Backoff::default();
            } else if let Some(returned) = self.returned_peers(&awaited).filter(|_| !ready()) {
                return Err(self.give_up(Blocked { call, awaited }, &returned));
            } else if self.is_holding_up_a_panic(&backoff) {
                return Err(self.give_up(Blocked { call, awaited }, &[]));
            } else {
                backoff.pause(|| self.link.wire.is_busy());
            }
        }
        // A failure may have come with what was awaited, and a body that was due has then gone.
        self.node.monitor().check()
    }

    fn is_holding_up_a_panic(self, backoff: &Backoff) -> bool {
        panicking() && !self.run().began_in_panic && backoff.waited() > TIMEOUT_IN_PANIC
    }

    #[cold]
    fn give_up(self, blocked: Blocked, returned: &[usize]) -> Stopped {
        let report = wait::report_local(self.node.id(), &blocked, returned);
        self.node.waiter.fail(Error::new(ErrorKind::Deadlock, report))
    }

    fn run(self) -> RefMut<'a, Run> {
        self.link.run.borrow_mut()
    }

    fn peer(self, pe: usize) -> RefMut<'a, Peer> {
        RefMut::map(self.run(), |run| &mut run.peers[pe])
    }

    /// Never waits. After this PE's `End` it does nothing.
    fn send(self, to: usize, builder: FrameBuilder) -> Option<Unsent> {
        if self.run().has_ended {
            return None;
        }
        if to == self.node.id() {
            let arrival = Arrival { from: to, frame: Ok(builder.finish()) };
            self.link.arrivals.borrow_mut().push_back(arrival);
            return None;
        }
        self.link.wire.send(to, builder.finish()).map(|serial| Unsent { to, serial })
    }

    fn poll_if_due(self) {
        let now = Instant::now();
        if now - self.link.last_poll.get() > POLL_EVERY {
            self.link.last_poll.set(now);
            self.drain();
        }
    }

    /// Polls the wire once, and says whether anything had arrived.
    fn poll_wire(self) -> bool {
        self.link.wire.receive(&mut self.link.arrivals.borrow_mut());
        let next = || self.link.arrivals.borrow_mut().pop_front();
        let arrived = std::iter::from_fn(next).map(|arrival| self.accept(arrival)).count();
        if self.is_over() {
            self.broadcast_failure();
            self.discard_bodies();
        }
        arrived > 0
    }

    /// Whether the job will receive nothing more.
    fn is_over(self) -> bool {
        self.node.monitor().check().is_err() || self.run().has_ended
    }

    fn accept(self, arrival: Arrival) {
        let from = arrival.from;
        if self.has_ended(from) {
            return self.run().early.push(arrival);
        }
        let bytes = arrival.frame.unwrap_or_else(|status| {
            let own = self.node.id();
            let cause = format_args!(
                "PE {from} exited with status {status}, but PE {own} is in a run that needs it"
            );
            wire::abort(cause, status)
        });
        let frame = Frame::new(from, bytes);
        self.expect_body(&frame);
        match frame.kind {
            Kind::Send | Kind::SendAsync => self.accept_message(frame),
            Kind::Ack => self.accept_ack(),
            Kind::ClearToSend => self.accept_clear_to_send(&frame),
            Kind::Round | Kind::ExitRound => self.accept_round(frame),
            Kind::Put => self.accept_put(&frame),
            Kind::Add => self.accept_addition(&frame),
            Kind::Invoke | Kind::Get | Kind::NextChunk | Kind::Flush => self.accept_request(frame),
            Kind::Reply => self.accept_reply(frame),
            Kind::Credit => self.accept_credit(&frame),
            Kind::Full => self.accept_full(&frame),
            Kind::Returned => self.peer(from).status = PeerStatus::Returned,
            Kind::Failed => self.accept_failure(&frame),
            Kind::End => self.accept_end(frame),
        }
    }
}
