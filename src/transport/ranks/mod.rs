//! The transport between MPI ranks. `README.md` in this folder has the protocol.

mod collectives;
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
use super::wire::{self, Arrival, Backoff, Unsent, Wire};
use crate::barrier::{BarrierKind, Team};
use crate::call::Call;
use crate::error::{Error, ErrorKind, Result, Stopped};
use crate::sync::panicking;
use crate::wait::{self, Awaited, BackgroundWork, Blocked};
use frame::{Frame, FrameBuilder, Kind};
use lifecycle::PeerStatus;

/// A PE that only sends polls this often, to learn of a failure.
const POLL_EVERY: Duration = Duration::from_micros(50);
/// A poll ends even if frames keep coming.
const MOST_POLLS: usize = 1024;
/// A panic is not known until it has unwound the job, so no destructor may hold it up for ever.
const TIMEOUT_IN_PANIC: Duration = Duration::from_secs(2);

/// The one PE that this process has, of a machine whose PEs are the ranks of an MPI job.
#[repr(C)]
pub(crate) struct Ranks {
    context: Context,
    wire: Wire,
    arrivals: RefCell<VecDeque<Arrival>>,
    last_poll: Cell<Instant>,
    /// It is never borrowed across the user's code, nor across a send.
    state: RefCell<RunState>,
}

/// All that is forgotten when a run ends.
#[derive(Default)]
struct RunState {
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
    messages: messages::Messages,
    service: requests::Service,
    symmetric: one_sided::Tables,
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

impl Progress for Ranks {
    #[inline]
    fn context(&self) -> &Context {
        &self.context
    }

    fn wait(&self, call: Call, awaited: Awaited, ready: impl Fn() -> bool) -> Result {
        let mut backoff = Backoff::default();
        while !ready() {
            self.context.monitor().check()?;
            if self.is_pending() {
                self.run()?;
            } else if self.poll_wire() {
                backoff = Backoff::default();
            } else if let Some(returned) = self.returned_peers(&awaited).filter(|_| !ready()) {
                return Err(self.give_up(Blocked { call, awaited }, &returned));
            } else if self.is_holding_up_a_panic(&backoff) {
                return Err(self.give_up(Blocked { call, awaited }, &[]));
            } else {
                backoff.pause(|| self.wire.is_busy());
            }
        }
        // A failure may have come with what was awaited, and a body that was due has then gone.
        self.context.monitor().check()
    }

    fn poll_failure(&self) -> Result {
        self.context.monitor().check()?;
        self.drain();
        self.context.monitor().check()
    }
}

impl BackgroundWork for Ranks {
    fn is_pending(&self) -> bool {
        self.context.has_requests() || self.has_requests()
    }

    fn run(&self) -> Result {
        self.context.serve()?;
        self.serve()
    }
}

impl Ranks {
    pub(crate) fn connect(wire: Wire, buffer_limit: usize) -> Self {
        let everyone = || Team::of_ranks((0..wire.ranks()).collect(), 0);
        // Nothing tells how many ranks share a core, so they are taken to be oversubscribed.
        let registry =
            Registry::new(Transport::Mpi, 1, everyone, BarrierKind::Auto, true, buffer_limit);
        let (context, last_poll) = (Context::new(wire.rank(), 0, registry), Instant::now().into());
        Self { context, wire, arrivals: RefCell::default(), last_poll, state: RefCell::default() }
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

    fn is_holding_up_a_panic(&self, backoff: &Backoff) -> bool {
        panicking() && !self.state().began_in_panic && backoff.waited() > TIMEOUT_IN_PANIC
    }

    #[cold]
    fn give_up(&self, blocked: Blocked, returned: &[usize]) -> Stopped {
        let report = wait::report_local(self.context.id(), &blocked, returned);
        self.context.waiter.fail(Error::new(ErrorKind::Deadlock, report))
    }

    fn peer(&self, pe: usize) -> RefMut<'_, Peer> {
        RefMut::map(self.state(), |run| &mut run.peers[pe])
    }

    /// Never waits. After this PE's `End` it does nothing.
    fn send_frame(&self, to: usize, builder: FrameBuilder) -> Option<Unsent> {
        if self.state().has_ended {
            return None;
        }
        if to == self.context.id() {
            let arrival = Arrival { from: to, frame: Ok(builder.finish()) };
            self.arrivals.borrow_mut().push_back(arrival);
            return None;
        }
        self.wire.send(to, builder.finish()).map(|serial| Unsent { to, serial })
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
        let from = arrival.from;
        if self.has_ended(from) {
            return self.state().early.push(arrival);
        }
        let bytes = arrival.frame.unwrap_or_else(|status| {
            let own = self.context.id();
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
