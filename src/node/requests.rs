//! Remote procedure calls: closures that another PE runs whenever it waits or polls.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use smallbox::{SmallBox, smallbox};

use super::Node;
use super::registry::RunId;
use crate::call::Call;
use crate::error::Stopped;
use crate::queue::{Port, QueueItem};
use crate::sync::{Acquire, Arc, AtomicBool, Mutex, Release};
use crate::wait::{Awaited, Precedence};

/// Room for 32 bytes of the user's and a word of ours. With it, a request fills one cache line.
type Space = [usize; 5];
/// It is given the PE that runs it, and the number of the PE that sent it.
type Handler = dyn FnMut(&Node, usize) + Send;

pub(super) struct Request(SmallBox<Handler, Space>);

impl Request {
    #[inline]
    fn new(handler: impl FnOnce(&Node, usize) + Send + 'static) -> Self {
        let mut handler = Some(handler);
        let once = move |node: &Node, from: usize| {
            handler.take().map_or((), |handler| handler(node, from))
        };
        Self(smallbox!(once))
    }
}

impl QueueItem for Request {
    #[inline]
    fn heap_bytes(&self) -> usize {
        /// A typical post's, which is not worth carrying exactly.
        const ANSWER: usize = 64;
        ANSWER + if self.0.is_heap() { size_of_val(&*self.0) } else { 0 }
    }
}

pub(super) struct Service {
    port: Port<Request>,
    /// Whether this run has made anything that a request can name. All PEs agree on it.
    pub(super) is_open: Cell<bool>,
    /// Whether this PE has sent a request since it last settled.
    pub(super) has_sent: Cell<bool>,
    /// How many posts this PE has ever made.
    pub(super) posts: Cell<u64>,
    /// How many requests it has ever run.
    pub(super) served: Cell<u64>,
    /// A PE can be in only one blocking call.
    reply: RefCell<Option<SmallBox<dyn Any + Send, Space>>>,
}

impl Service {
    pub(super) fn new(port: Port<Request>) -> Self {
        Self {
            port,
            is_open: Cell::new(false),
            has_sent: Cell::new(false),
            posts: Cell::new(0),
            served: Cell::new(0),
            reply: RefCell::default(),
        }
    }

    pub(super) fn clear(&self) -> impl Sized {
        self.is_open.set(false);
        self.has_sent.set(false);
        (self.port.clear(), self.reply.take())
    }
}

/// The right to the result of a post.
pub(crate) struct PostResult<R> {
    promise: Arc<Promise<R>>,
    run: RunId,
    poster: usize,
    target: usize,
}

pub(super) struct Promise<R> {
    is_ready: AtomicBool,
    value: Mutex<Option<R>>,
}

impl<R> Promise<R> {
    /// Says whether anybody still has the receipt.
    #[inline]
    pub(super) fn fulfil(self: Arc<Self>, result: impl FnOnce() -> R) -> bool {
        // Nobody can get a receipt back once it has been dropped.
        let is_wanted = Arc::strong_count(&self) > 1;
        if is_wanted {
            *self.value.lock() = Some(result());
            self.is_ready.store(true, Release);
        }
        is_wanted
    }
}

impl<R> PostResult<R> {
    #[inline]
    pub(crate) fn is_ready(&self) -> bool {
        self.promise.is_ready.load(Acquire)
    }

    pub(crate) fn take(self) -> Option<R> {
        self.promise.value.lock().take()
    }
}

impl Node {
    /// Must come before the collective that makes the first thing for a request to name.
    pub(crate) fn open_service(&self) {
        self.service.is_open.set(true);
        self.has_background_work.set(true);
    }

    #[inline]
    pub(crate) fn call<R: Send + 'static>(
        &self,
        to: usize,
        call: Call,
        body: impl FnOnce(&Node) -> R + Send + 'static,
    ) -> Result<R, Stopped> {
        self.may_block(call)?;
        self.request(to, call, move |node, from| {
            let result = body(node);
            // A reply is never held back: its PE is waiting for it, and has asked for only one.
            let reply = Request::new(move |node, _| {
                *node.service.reply.borrow_mut() = Some(smallbox!(result))
            });
            node.service.port.push(from, reply, node.monitor());
        })?;
        self.wait(call, Awaited::Reply(to), || self.service.reply.borrow().is_some())?;
        let reply = self.service.reply.take().and_then(|reply| reply.downcast::<R>().ok());
        Ok(reply.expect("the reply is to the only call under way").into_inner())
    }

    pub(crate) fn post<R: Send + 'static>(
        &self,
        to: usize,
        call: Call,
        body: impl FnOnce(&Node) -> R + Send + 'static,
    ) -> Result<PostResult<R>, Stopped> {
        let (result_slot, promise) = self.result_slot(to);
        self.request(to, call, move |node, from| {
            let result = body(node);
            if promise.fulfil(|| result) {
                node.monitor().wake([from]);
            }
        })?;
        self.service.posts.set(self.service.posts.get() + 1);
        Ok(result_slot)
    }

    /// A receipt for a post that a failed run never made.
    pub(crate) fn void_result<R>(&self) -> PostResult<R> {
        self.result_slot(self.id()).0
    }

    #[inline]
    pub(super) fn result_slot<R>(&self, target: usize) -> (PostResult<R>, Arc<Promise<R>>) {
        let promise =
            Arc::new(Promise { is_ready: AtomicBool::new(false), value: Mutex::default() });
        let run = self.registry.run_id();
        (PostResult { promise: promise.clone(), run, poster: self.id(), target }, promise)
    }

    pub(crate) fn await_result<R>(
        &self,
        result_slot: &PostResult<R>,
        call: Call,
    ) -> Result<(), Stopped> {
        if result_slot.is_ready() {
            return self.serve_pending();
        }
        self.may_block(call)?;
        if result_slot.run != self.registry.run_id() {
            return Err(self.misuse(call, "the post belongs to another run"));
        }
        if result_slot.poster != self.id() {
            return Err(self.misuse(
                call,
                format_args!(
                    "only PE {}, which made the post, can wait for it",
                    result_slot.poster
                ),
            ));
        }
        self.wait(call, Awaited::Reply(result_slot.target), || result_slot.is_ready())?;
        self.serve_pending()
    }

    #[inline]
    fn request(
        &self,
        to: usize,
        call: Call,
        handler: impl FnOnce(&Node, usize) + Send + 'static,
    ) -> Result<(), Stopped> {
        if self.remote_to(to).is_some() {
            self.check_pe(to, call)?;
            let cause = format_args!(
                "PE {to} is another MPI rank, and closures cannot cross processes: `register` a procedure on the object, and call that"
            );
            return Err(self.misuse(call, cause));
        }
        self.make_room(&self.service.port, to, call)?;
        self.service.has_sent.set(true);
        self.service.port.push(to, Request::new(handler), self.monitor());
        Ok(())
    }

    #[inline]
    pub(super) fn has_requests(&self) -> bool {
        self.service.port.ready_sources(0).next().is_some()
    }

    /// Runs every request that has arrived. It ends even if they keep coming.
    pub(super) fn serve(&self) -> Result<(), Stopped> {
        let port = &self.service.port;
        for from in port.ready_sources(0) {
            for _ in 0..port.backlog(from) {
                self.monitor().check()?;
                let Some(mut request) = port.pop(from, self.monitor()) else { break };
                self.handle(from, move || (request.0)(self, from))?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn handle(&self, from: usize, handler: impl FnOnce()) -> Result<(), Stopped> {
        let outcome =
            self.in_callback("an RPC handler", || catch_unwind(AssertUnwindSafe(handler)));
        outcome.map_err(|payload| self.caught(payload, Some(from), Precedence::Next))?;
        self.service.served.set(self.service.served.get() + 1);
        Ok(())
    }
}
