//! The core of a PE. Its operations return `Result`, and leave unwinding to the facade.

mod blocks;
mod collectives;
mod dealer;
mod lifecycle;
mod messages;
mod objects;
mod registry;
mod remote;
mod requests;
mod signals;

use std::cell::{Cell, RefCell};
use std::fmt;

pub(crate) use blocks::{Blocks, Span};
pub(crate) use dealer::{ChunkSize, Dealer};
pub(crate) use objects::ObjectId;
pub(crate) use registry::Registry;
pub(crate) use requests::PostResult;
pub(crate) use signals::Signals;

use crate::barrier::{Member, Team};
use crate::call::Call;
use crate::error::{Error, ErrorKind, Payload, Stopped};
use crate::queue::{Port, QueueItem};
use crate::strided::{Layout, Source, Target};
use crate::sync::Arc;
use crate::wait::{Awaited, BackgroundWork, Blocked, Monitor, Precedence, Waiter};
use crate::wire::Wire;

/// The bytes that a callback can queue, however small the buffer limit is.
const LEAST_HEADROOM: usize = 1 << 20;

/// One PE's own state. It lasts as long as the machine.
pub(crate) struct Node {
    pub(crate) waiter: Waiter,
    pub(crate) registry: Arc<Registry>,
    /// Names the user's callback that the PE is in. A callback must not block.
    callback: Cell<Option<&'static str>>,
    /// Whether the PE may have anything to do for others while it waits, in this run.
    has_background_work: Cell<bool>,
    mail: messages::Mail,
    service: requests::Service,
    objects: RefCell<Vec<Option<objects::Object>>>,
    /// `Some` if the other PEs are in other processes.
    link: Option<Box<remote::Link>>,
}

impl Node {
    pub(crate) fn new(id: usize, registry: Arc<Registry>) -> Self {
        Self {
            waiter: Waiter::new(id, registry.monitor.clone()),
            callback: Cell::new(None),
            has_background_work: Cell::new(false),
            mail: messages::Mail::new(Port::new(id, registry.messages.clone())),
            service: requests::Service::new(Port::new(id, registry.requests.clone())),
            objects: RefCell::default(),
            link: None,
            registry,
        }
    }

    /// The one PE of this process.
    pub(crate) fn on_wire(wire: Wire, registry: Arc<Registry>) -> Self {
        let node = Self::new(wire.rank(), registry);
        Self { link: Some(Box::new(remote::Link::new(wire))), ..node }
    }

    #[inline]
    pub(crate) fn id(&self) -> usize {
        self.waiter.pe()
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.registry.world.members().len()
    }

    #[inline]
    pub(crate) fn monitor(&self) -> &Monitor {
        self.waiter.monitor()
    }

    #[inline]
    pub(crate) fn world(&self) -> Member<'_> {
        self.member(&self.registry.world, self.id())
    }

    #[inline]
    pub(crate) fn member<'a>(&'a self, team: &'a Team, rank: usize) -> Member<'a> {
        Member {
            team,
            rank,
            waiter: &self.waiter,
            background: self.background(),
            posts: &self.service.posts,
        }
    }

    /// Does what others have asked of this PE so far, unless it is in a callback.
    #[inline]
    pub(crate) fn poll(&self) -> Result<(), Stopped> {
        self.poll_failure()?;
        self.serve_pending()
    }

    /// Fails if the run has, even in another process.
    #[inline]
    pub(crate) fn poll_failure(&self) -> Result<(), Stopped> {
        if let Some(remote) = self.remote() {
            self.monitor().check()?;
            remote.drain();
        }
        self.monitor().check()
    }

    /// Which of this process's PEs is PE `pe`.
    #[inline]
    pub(crate) fn slot_of(&self, pe: usize) -> usize {
        if self.remote().is_some() { 0 } else { pe }
    }

    /// Records a panic of the job or of a handler, unless it is only the run being stopped.
    /// `sender` is the PE whose request it was.
    #[cold]
    pub(crate) fn caught(
        &self,
        payload: Payload,
        sender: Option<usize>,
        precedence: Precedence,
    ) -> Stopped {
        // A `Stopped` from another machine's PE is a failure of this one.
        if payload.is::<Stopped>() && self.monitor().check().is_err() {
            return Stopped;
        }
        self.monitor().fail(Error::panic(self.id(), sender, payload), precedence)
    }

    #[inline]
    pub(crate) fn source<'a, T: bytemuck::Pod>(
        &self,
        buffer: &'a [T],
        layout: Layout,
        call: Call,
    ) -> Result<Source<'a>, Stopped> {
        Source::of(buffer, layout)
            .ok_or_else(|| self.out_of_bounds(layout, 0, "buffer", buffer.len(), call))
    }

    #[inline]
    pub(crate) fn target<'a, T: bytemuck::Pod>(
        &self,
        buffer: &'a mut [T],
        layout: Layout,
        call: Call,
    ) -> Result<Target<'a>, Stopped> {
        let length = buffer.len();
        Target::of_mut(buffer, layout)
            .ok_or_else(|| self.out_of_bounds(layout, 0, "buffer", length, call))
    }

    #[cold]
    fn out_of_bounds(
        &self,
        Layout { count, stride }: Layout,
        offset: usize,
        what: &str,
        length: usize,
        call: Call,
    ) -> Stopped {
        let apart = match stride {
            0 => return self.misuse(call, "the stride is 0"),
            1 => String::new(),
            _ => format!(", {stride} apart,"),
        };
        self.misuse(
            call,
            format_args!(
                "{count} elements{apart} from offset {offset} do not fit in a {what} of {length}"
            ),
        )
    }

    #[inline]
    fn background(&self) -> Option<&dyn BackgroundWork> {
        self.has_background_work.get().then_some(self)
    }

    /// Ends each blocking call, so that what was posted before the awaited event has run.
    #[inline]
    fn serve_pending(&self) -> Result<(), Stopped> {
        if self.has_background_work.get() && self.callback.get().is_none() {
            self.run()
        } else {
            Ok(())
        }
    }

    #[inline]
    fn wait(&self, call: Call, awaited: Awaited, ready: impl Fn() -> bool) -> Result<(), Stopped> {
        if let Some(remote) = self.remote() {
            return remote.wait(call, awaited, &ready);
        }
        self.waiter.wait(self.background(), ready, || Blocked { call, awaited: awaited.clone() })
    }

    /// Waits until the queue to `to` is under the buffer limit.
    #[inline]
    fn make_room<T: QueueItem>(
        &self,
        port: &Port<T>,
        to: usize,
        call: Call,
    ) -> Result<(), Stopped> {
        let limit = self.registry.buffer_limit;
        self.monitor().check()?;
        self.check_pe(to, call)?;
        if port.has_room(to, limit) {
            return Ok(());
        }
        if let Some(callback) = self.callback.get() {
            return self.use_headroom(|limit| port.has_room(to, limit), callback, to, call);
        }
        port.awaiting_room(to, || {
            self.wait(call, Awaited::Room { pe: to, limit }, || port.has_room(to, limit))
        })
    }

    /// Lets a callback pass the limit: a job that waits for room serves handlers just when that
    /// queue is full.
    #[cold]
    fn use_headroom(
        &self,
        has_room: impl FnOnce(usize) -> bool,
        callback: &str,
        to: usize,
        call: Call,
    ) -> Result<(), Stopped> {
        let limit = self.registry.buffer_limit;
        if has_room(limit.saturating_mul(2).max(LEAST_HEADROOM)) {
            return Ok(());
        }
        let cause = format_args!(
            "its queue to PE {to} is far past the buffer limit of {limit} bytes, and {callback} must not block"
        );
        Err(self.refuse(ErrorKind::Limit, call, cause))
    }

    /// Begins each blocking call. It fails in a callback even if it would not have had to wait.
    #[inline]
    fn may_block(&self, call: Call) -> Result<(), Stopped> {
        self.monitor().check()?;
        match self.callback.get() {
            None => Ok(()),
            Some(callback) => Err(self.misuse(call, format_args!("{callback} must not block"))),
        }
    }

    #[inline]
    pub(crate) fn check_pe(&self, pe: usize, call: Call) -> Result<(), Stopped> {
        if pe < self.count() {
            return Ok(());
        }
        let last = self.count() - 1;
        Err(self.misuse(call, format_args!("there is no PE {pe}: the last is PE {last}")))
    }

    #[cold]
    fn misuse(&self, call: Call, cause: impl fmt::Display) -> Stopped {
        self.refuse(ErrorKind::Misuse, call, cause)
    }

    #[cold]
    pub(crate) fn refuse(&self, kind: ErrorKind, call: Call, cause: impl fmt::Display) -> Stopped {
        self.waiter
            .fail(Error::new(kind, format_args!("PE {} called {call}, but {cause}", self.id())))
    }

    /// Runs some of the user's code that must not block. `name` says what it is.
    #[inline]
    pub(crate) fn in_callback<R>(&self, name: &'static str, body: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a Node, Option<&'static str>);

        impl Drop for Restore<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.callback.set(self.1);
            }
        }

        let _restore = Restore(self, self.callback.replace(Some(name)));
        body()
    }
}

impl BackgroundWork for Node {
    fn is_pending(&self) -> bool {
        self.has_requests()
            || self.can_fill_a_ticket()
            || self.remote().is_some_and(|remote| remote.has_requests())
    }

    fn run(&self) -> Result<(), Stopped> {
        self.fill_tickets()?;
        self.serve()?;
        self.remote().map_or(Ok(()), |remote| remote.serve())
    }
}
