//! The transport between MPI ranks. `README.md` in this folder has the protocol.

mod collectives;
mod detection;
mod flow_control;
mod frame;
mod lifecycle;
mod messages;
mod one_sided;
mod payload;
mod requests;
mod session;

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::backend::Progress;
use super::context::{Context, Registry};
use super::kind::Transport;
use super::matching::{Mailbox, Matching};
use super::reduction;
use super::wire::{Arrival, Backoff, Unsent, Wire};
use crate::barrier::{Barriers, Team};
use crate::call::Call;
use crate::error::Result;
use crate::wait::{Awaited, BackgroundWork, Blocked};
use frame::{Frame, FrameBuilder, Kind};

/// A PE that only sends polls this often, to learn of a failure.
const POLL_EVERY: Duration = Duration::from_micros(50);
/// A poll ends even if frames keep coming.
const MOST_POLLS: usize = 1024;

/// The one PE that this process has, of a machine whose PEs are the ranks of an MPI job.
#[repr(C)]
pub(crate) struct Ranks {
    context: Context,
    wire: Wire,
    arrivals: RefCell<VecDeque<Arrival>>,
    last_poll: Cell<Instant>,
    /// How many times the ranks have agreed on the end of a run. Every frame carries its sender's.
    epoch: Cell<u64>,
    mailbox: Mailbox<Frame>,
    /// It is never borrowed across the user's code, nor across a send.
    state: Box<RefCell<RunState>>,
}

/// All that is forgotten when a run ends.
#[derive(Default)]
struct RunState {
    /// Each is made on first use.
    peers: Vec<Option<Box<Peer>>>,
    /// What has come for the next epoch.
    early: Vec<Arrival>,
    /// Whether the others know that the run has failed.
    is_failure_known: bool,
    /// Whether this PE has left its job for good.
    has_ended: bool,
    detector: detection::Detector,
    pending_bodies: payload::PendingBodies,
    service: requests::Service,
    symmetric: one_sided::Tables,
}

/// What is under way between this PE and one other, or itself.
#[derive(Default)]
struct Peer {
    ends: VecDeque<Frame>,
    exit_status: Option<i32>,
    unconfirmed: session::Unconfirmed,
    rounds: session::Rounds,
    accounts: flow_control::Accounts,
    messages: messages::Stream,
    replies: requests::Replies,
}

impl Progress for Ranks {
    #[inline]
    fn context(&self) -> &Context {
        &self.context
    }

    fn wait(&self, call: Call, awaited: Awaited, ready: impl Fn() -> bool) -> Result {
        let blocked = Blocked { call, awaited };
        self.poll_until(ready, |backoff| self.idle(backoff, Some(&blocked)))
    }

    fn poll_failure(&self) -> Result {
        self.context.monitor().check()?;
        self.drain();
        self.context.monitor().check()
    }
}

impl BackgroundWork for Ranks {
    fn is_pending(&self) -> bool {
        self.context.has_requests()
            || self.has_requests()
            || self.may_fill_a_ticket()
            || reduction::may_advance(self)
    }

    fn run(&self) -> Result {
        self.fill_tickets()?;
        reduction::advance_all(self)?;
        self.context.serve()?;
        self.serve()
    }
}

impl Ranks {
    pub(crate) fn connect(wire: Wire, buffer_limit: usize) -> Self {
        let everyone = || Team::of_ranks((0..wire.ranks()).collect());
        // Nothing tells how many ranks share a core, so they are taken to be oversubscribed.
        let registry = Registry::new(Transport::Mpi, 1, everyone, Barriers::OF_RANKS, buffer_limit);
        let (context, last_poll) = (Context::new(wire.rank(), 0, registry), Instant::now().into());
        let (arrivals, epoch, state) = Default::default();
        Self { context, wire, arrivals, last_poll, epoch, mailbox: Mailbox::new(), state }
    }

    pub(crate) fn wire(&self) -> &Wire {
        &self.wire
    }

    fn state(&self) -> RefMut<'_, RunState> {
        self.state.borrow_mut()
    }

    /// Takes in what has arrived. It runs none of the user's code.
    fn drain(&self) {
        // MPI may bring a message in on the probe that reports none.
        self.poll_wire();
        for _ in 0..MOST_POLLS {
            if !self.poll_wire() {
                break;
            }
        }
    }

    /// Serves other PEs until `ready`, or until the run fails. `pause` follows each empty poll.
    fn poll_until(&self, ready: impl Fn() -> bool, pause: impl Fn(&mut Backoff)) -> Result {
        let mut backoff = Backoff::default();
        while !ready() {
            self.context.monitor().check()?;
            if self.is_pending() {
                self.run()?;
            } else if self.poll_wire() {
                backoff = Backoff::default();
            } else {
                pause(&mut backoff);
            }
        }
        // A failure may have come with what was awaited, and a body that was due has then gone.
        self.context.monitor().check()
    }

    fn peer(&self, pe: usize) -> RefMut<'_, Peer> {
        RefMut::map(self.state(), |run| &mut **run.peers[pe].get_or_insert_default())
    }

    /// `None` if this PE has had nothing to do with `pe` in this run.
    fn known_peer(&self, pe: usize) -> Option<RefMut<'_, Peer>> {
        RefMut::filter_map(self.state(), |run| run.peers[pe].as_deref_mut()).ok()
    }

    /// Never waits.
    fn send_frame(&self, to: usize, builder: FrameBuilder) -> Option<Unsent> {
        self.state().detector.sent += 1;
        self.transmit(to, builder)
    }

    /// As `send_frame`, unseen by the search for a deadlock.
    fn transmit(&self, to: usize, builder: FrameBuilder) -> Option<Unsent> {
        let frame = builder.finish(self.epoch.get());
        if to == self.context.id() {
            self.arrivals.borrow_mut().push_back(Arrival { from: to, frame: Ok(frame) });
            return None;
        }
        self.wire.send(to, frame).map(|serial| Unsent { to, serial })
    }

    fn poll_if_due(&self) {
        let now = Instant::now();
        if now - self.last_poll.get() > POLL_EVERY {
            self.last_poll.set(now);
            self.drain();
        }
    }

    /// Polls the wire once, and says whether anything had arrived.
    fn poll_wire(&self) -> bool {
        self.wire.receive(&mut self.arrivals.borrow_mut());
        let next = || self.arrivals.borrow_mut().pop_front();
        let arrived = std::iter::from_fn(next).map(|arrival| self.accept(arrival)).count();
        if self.is_over() {
            self.broadcast_failure();
            self.discard_bodies();
        }
        arrived > 0
    }

    /// Whether the job will receive nothing more.
    fn is_over(&self) -> bool {
        self.context.monitor().check().is_err() || self.state().has_ended
    }

    fn accept(&self, arrival: Arrival) {
        let (from, epoch) = (arrival.from, self.epoch.get());
        let frame = match arrival.frame {
            Ok(bytes) if frame::epoch_of(&bytes) == epoch => Frame::new(from, bytes),
            Ok(bytes) if frame::epoch_of(&bytes) < epoch => return,
            Ok(_) => return self.state().early.push(arrival),
            Err(status) => {
                self.accept_exit(from, status);
                return self.state().early.push(arrival);
            }
        };
        self.state().detector.received +=
            u64::from(!matches!(frame.kind, Kind::Probe | Kind::Tally));
        self.expect_body(&frame);
        match frame.kind {
            Kind::Send | Kind::SendAsync => self.accept_message(frame),
            Kind::Ack => self.accept_ack(&frame),
            Kind::ClearToSend => self.accept_clear_to_send(&frame),
            Kind::Round | Kind::ExitRound => self.accept_round(frame),
            Kind::Put => self.accept_put(&frame),
            Kind::Add => self.accept_addition(&frame),
            Kind::Invoke | Kind::Get | Kind::NextChunk | Kind::Flush => self.accept_request(frame),
            Kind::Reply => self.accept_reply(frame),
            Kind::Credit => self.accept_credit(&frame),
            Kind::Full => self.accept_full(&frame),
            Kind::Failed => self.accept_failure(&frame),
            Kind::End => self.peer(from).ends.push_back(frame),
            Kind::Probe => self.accept_probe(&frame),
            Kind::Tally => self.accept_tally(&frame),
        }
    }
}
