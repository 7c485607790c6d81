//! Active messages: closures that a PE of the same process runs whenever it waits or polls.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use smallbox::{SmallBox, smallbox};

use super::Context;
use super::registry::{Registry, RunId};
use crate::call::Call;
use crate::error::Result;
use crate::sync::{Acquire, Arc, AtomicBool, Mutex, Release};
use crate::transport::queue::{Port, QueueItem};
use crate::wait::Precedence;

/// Room for 32 bytes of the user's and a word of ours. With it, a request fills one cache line.
type Space = [usize; 5];
/// It is given the PE that runs it, and the number of the PE that sent it.
type Handler = dyn FnMut(&Context, usize) + Send;

pub(crate) struct Request(SmallBox<Handler, Space>);

impl Request {
    #[inline]
    pub(crate) fn new(handler: impl FnOnce(&Context, usize) + Send + 'static) -> Self {
        let mut handler = Some(handler);
        let once = move |context: &Context, from: usize| {
            handler.take().map_or((), |handler| handler(context, from))
        };
        Self(smallbox!(once))
    }

    /// The reply to a blocking call.
    #[inline]
    pub(crate) fn reply(result: impl Any + Send) -> Self {
        Self::new(move |caller, _| *caller.service.reply.borrow_mut() = Some(smallbox!(result)))
    }
}

impl QueueItem for Request {
    #[inline]
    fn heap_bytes(&self) -> usize {
        /// The size of a typical post's promise. The exact size is not worth carrying.
        const PROMISE_BYTES: usize = 64;
        PROMISE_BYTES + if self.0.is_heap() { size_of_val(&*self.0) } else { 0 }
    }
}

/// A PE's queues of requests, and its counts of them.
pub(crate) struct Service {
    pub(crate) port: Port<Request>,
    /// Whether this run has made anything that a request can name. All PEs agree on it.
    pub(crate) is_open: Cell<bool>,
    /// Whether this PE has sent a request since it last settled.
    pub(crate) has_sent: Cell<bool>,
    /// How many posts this PE has ever made.
    pub(crate) posts: Cell<u64>,
    /// How many requests it has ever run.
    pub(crate) served: Cell<u64>,
    /// A PE can be in only one blocking call.
    pub(crate) reply: RefCell<Option<SmallBox<dyn Any + Send, Space>>>,
}

impl Service {
    pub(crate) fn new(pe: usize, registry: &Registry) -> Self {
        Self {
            port: Port::new(pe, registry.requests.clone()),
            is_open: Cell::new(false),
            has_sent: Cell::new(false),
            posts: Cell::new(0),
            served: Cell::new(0),
            reply: RefCell::default(),
        }
    }

    pub(crate) fn clear(&self) -> impl Sized {
        self.is_open.set(false);
        self.has_sent.set(false);
        (self.port.clear(), self.reply.take())
    }
}

/// The result of a post or of a non-blocking reduction, as a future.
pub(crate) struct PostResult<R> {
    promise: Arc<Promise<R>>,
    run: RunId,
    poster: usize,
    /// `None` for a reduction.
    pub(crate) target: Option<usize>,
}

/// The writing end of a [`PostResult`].
pub(crate) struct Promise<R> {
    is_ready: AtomicBool,
    value: Mutex<Option<R>>,
}

impl<R> Promise<R> {
    /// Stores the result if anybody still wants it, and returns whether so.
    #[inline]
    pub(crate) fn fulfil(self: Arc<Self>, result: impl FnOnce() -> R) -> bool {
        // A `PostResult` cannot be cloned, so a count of 1 is final.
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

impl Context {
    /// Starts to serve requests. It must come before the collective that makes the first object or
    /// block.
    pub(crate) fn open_service(&self) {
        self.service.is_open.set(true);
        self.has_background_work.set(true);
    }

    /// The two ends through which the result of a post to `target` comes back.
    #[inline]
    pub(crate) fn promise<R>(&self, target: Option<usize>) -> (PostResult<R>, Arc<Promise<R>>) {
        let promise =
            Arc::new(Promise { is_ready: AtomicBool::new(false), value: Mutex::default() });
        let run = self.registry.run_id();
        (PostResult { promise: promise.clone(), run, poster: self.id(), target }, promise)
    }

    /// Fails unless this PE made the post, in this run.
    pub(crate) fn check_poster<R>(&self, result: &PostResult<R>, call: Call) -> Result {
        let &PostResult { run, poster, .. } = result;
        if run != self.registry.run_id() {
            return Err(self.misuse(call, "the post belongs to another run"));
        }
        if poster != self.id() {
            let cause = format_args!("only PE {poster}, which made the post, can wait for it");
            return Err(self.misuse(call, cause));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn has_requests(&self) -> bool {
        self.service.port.ready_sources().next().is_some()
    }

    /// Runs every request that has arrived. It ends even if they keep coming.
    #[inline]
    pub(crate) fn serve(&self) -> Result {
        let port = &self.service.port;
        for from in port.ready_sources() {
            for _ in 0..port.backlog(from) {
                self.monitor().check()?;
                let Some(mut request) = port.pop(from, self.monitor()) else { break };
                self.handle(from, move || (request.0)(self, from))?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn handle(&self, from: usize, handler: impl FnOnce()) -> Result {
        let outcome =
            self.in_callback("an RPC handler", || catch_unwind(AssertUnwindSafe(handler)));
        outcome.map_err(|payload| self.caught(payload, Some(from), Precedence::Next))?;
        self.service.served.set(self.service.served.get() + 1);
        Ok(())
    }
}
