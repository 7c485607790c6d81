//! The interface that every transport implements, in one part for each family of primitives.
//!
//! Its methods are generic, so there is no `dyn Backend`: `Node` is an enum of the implementations.
//! `Node` has checked the PE numbers and the bounds, and that a blocking call is not in a callback.

use std::fmt::Display;
use std::ops::Range;

use bytemuck::Pod;

use super::arena::{Arena, Place};
use super::chunk_counter::ChunkCounter;
use super::context::{Context, ObjectNumber, PostResult, Request};
use super::header::{Filter, Header, Tag};
use super::matching::Mailbox;
use super::queue::{Port, QueueItem};
use crate::barrier::{Arguments, Member, Team};
use crate::call::Call;
use crate::error::{Error, ErrorKind, Result};
use crate::strided::{Packed, Shape, Source, Target};
use crate::sync::{Arc, AtomicU64, CachePadded};
use crate::value::Value;
use crate::wait::{Awaited, BackgroundWork};

/// One PE's end of a transport. Its own methods are the stages of a run, in order.
pub(crate) trait Backend: PointToPoint + Collectives + OneSided + Rpc {
    /// Called on the first PE of the process, before any starts the job.
    fn begin_run(&self) {}

    /// Called on each PE whose job has returned. It must call `settle`, which waits for the posts.
    fn finish_job(&self, settle: impl FnOnce() -> Result) -> Result;

    /// Called on the first PE of the process, once all have left the job. Every process gets the
    /// same outcome.
    fn end_run(&self) -> Outcome;

    /// Called on each PE after [`Outcome::Failed`], to discard its messages.
    fn clear(&self);
}

pub(crate) enum Outcome {
    Success,
    /// More messages were sent than received. Each PE reports those that it has left, and another
    /// `end_run` follows.
    Unreceived,
    /// With the error that every process is to report, unless that is simply the first on record.
    Failed(Option<Error>),
}

/// Waiting, and serving other PEs meanwhile: what MPI calls the progress engine.
pub(crate) trait Progress: BackgroundWork {
    fn context(&self) -> &Context;

    /// Blocks a primitive until `ready`, or until the run fails.
    fn wait(&self, call: Call, awaited: Awaited, ready: impl Fn() -> bool) -> Result;

    /// Fails if the run has, even in another process.
    fn poll_failure(&self) -> Result;

    /// Ends each blocking call, so that what was posted before the awaited event has run.
    #[inline]
    fn serve_pending(&self) -> Result {
        let Context { has_background_work, callback, .. } = self.context();
        if has_background_work.get() && callback.get().is_none() { self.run() } else { Ok(()) }
    }

    /// Waits until the queue from `port` to `to` is under the buffer limit.
    #[inline]
    fn await_room<T: QueueItem>(&self, port: &Port<T>, to: usize, call: Call) -> Result {
        let (context, limit) = (self.context(), self.context().registry.buffer_limit);
        if port.has_room(to, limit) {
            return Ok(());
        }
        if let Some(callback) = context.callback.get() {
            return context.use_headroom(|limit| port.has_room(to, limit), callback, to, call);
        }
        port.awaiting_room(to, || {
            self.wait(call, Awaited::Room { pe: to, limit }, || port.has_room(to, limit))
        })
    }
}

/// Two-sided messages. Those from one PE to another arrive in order, and
/// [`Matching`](super::matching::Matching) makes the receives out of these parts.
pub(crate) trait PointToPoint: Progress {
    type Message;

    fn mailbox(&self) -> &Mailbox<Self::Message>;

    /// A ticket or a reduction now awaits a message, which background work must look for.
    fn note_posted_receive(&self) {
        self.context().has_background_work.set(true);
    }

    /// Returns once the receiver has the data.
    fn send(&self, to: usize, tag: Tag, data: Source<'_>, call: Call) -> Result;
    /// Waits until the messages to `to` that it has not received are under the buffer limit.
    fn make_room_for_message(&self, to: usize, call: Call) -> Result;
    /// Sends whether or not there is room.
    fn send_async(&self, to: usize, tag: Tag, data: Source<'_>, call: Call) -> Result;

    /// Comes before a blocking receive, of so many `bytes` if that is known and otherwise 0.
    #[inline]
    fn begin_receive(&self, _: Filter, _bytes: usize) {}
    /// Every PE that may have sent a message, in a fixed order that is rotated by `first`.
    fn senders(&self, first: usize) -> impl Iterator<Item = usize>;
    fn has_arrival(&self, from: usize) -> bool;
    fn next_arrival(&self, from: usize) -> Option<(Header, Self::Message)>;

    fn sent_by(message: &Self::Message) -> impl Display;
    /// Whether `call` carries the message's type and, for a collective, is the same operation.
    fn suits(message: &Self::Message, call: Call, is_collective: bool) -> bool;
    /// Copies the data to a `target` of its type and length.
    fn read(&self, from: usize, message: &mut Self::Message, target: &mut Target<'_>) -> Result;
    /// Frees the room of a message that has been read, and lets a blocking sender go on.
    fn acknowledge(&self, from: usize, message: &Self::Message);
    /// As `acknowledge`, for a ticket's message, which is read later. It copies a blocking send's
    /// data, since the sender must go on even while the ticket's holder waits for something else.
    fn claim(&self, from: usize, message: &mut Self::Message) -> Result;
}

/// The number of a posted receive.
pub(crate) type Ticket = u64;

/// One member's call of a collective. It fails unless every member has the same call and arguments.
#[derive(Clone, Copy)]
pub(crate) struct Collective<'a> {
    pub(crate) member: &'a Member<'a>,
    /// The root's rank in the team, or 0 if the collective has none.
    pub(crate) root: usize,
    pub(crate) call: Call,
    pub(crate) arguments: &'a Arguments,
}

impl<'a> Collective<'a> {
    #[inline]
    pub(crate) fn new(member: &'a Member<'a>, call: Call, arguments: &'a Arguments) -> Self {
        Self { member, root: 0, call, arguments }
    }
}

/// Each of these is also a barrier.
pub(crate) trait Collectives: Progress {
    fn barrier(&self, op: Collective<'_>) -> Result;
    fn broadcast<T: Value>(&self, op: Collective<'_>, value: &T) -> Result<T>;
    fn broadcast_slice<T: Pod>(&self, op: Collective<'_>, buffer: &mut [T]) -> Result;
    /// Every member's value in order of rank, to be used before the team's next collective. Just
    /// `readers` other members will read this one's. It is left in `value` after a failure.
    fn all_gather<T: Value>(
        &self,
        op: Collective<'_>,
        value: &mut Option<T>,
        readers: usize,
    ) -> Result<impl Iterator<Item = T>>;
    /// As `all_gather`, for the root alone.
    fn gather<T: Value>(
        &self,
        op: Collective<'_>,
        value: T,
    ) -> Result<Option<impl Iterator<Item = T>>>;
    fn scatter<T: Value>(&self, op: Collective<'_>, values: &[T]) -> Result<T>;
    fn all_to_all<T: Pod + Send>(
        &self,
        op: Collective<'_>,
        parts: Vec<Vec<T>>,
    ) -> Result<Vec<Vec<T>>>;
    /// As `MPI_Comm_split`, once all know the `members` of their teams. It need not be a barrier.
    fn split(
        &self,
        op: Collective<'_>,
        members: Arc<[usize]>,
        master: usize,
        label: usize,
    ) -> Result<Arc<Team>>;
}

/// An object that all members made together, as OpenSHMEM's symmetric objects are.
pub(crate) struct Symmetric<T> {
    /// The parts of this process's PEs.
    pub(crate) local: Arc<T>,
    /// What other processes know it by.
    #[cfg_attr(not(all(feature = "mpi", not(loom))), expect(dead_code, reason = "for ranks"))]
    pub(super) number: usize,
}

/// A signal's counter for each PE of the process.
pub(crate) type Counters = Vec<CachePadded<AtomicU64>>;

/// Access to another PE's blocks, signals and loop counters, with no matching call on its side.
pub(crate) trait OneSided: Rpc {
    /// Calls `make` once in each process.
    fn new_arena(
        &self,
        op: Collective<'_>,
        make: impl FnOnce() -> Result<Arena>,
    ) -> Result<Symmetric<Arena>>;
    fn put(
        &self,
        arena: &Symmetric<Arena>,
        to: usize,
        place: Place,
        data: Source<'_>,
        call: Call,
    ) -> Result;
    fn get<T: 'static>(
        &self,
        arena: &Symmetric<Arena>,
        from: usize,
        place: Place,
        target: Target<'_>,
        call: Call,
    ) -> Result;
    fn new_signal(&self, op: Collective<'_>) -> Result<Symmetric<Counters>>;
    fn add(&self, signal: &Symmetric<Counters>, to: usize, amount: u64, call: Call) -> Result;
    fn new_loop(
        &self,
        op: Collective<'_>,
        counter: ChunkCounter,
    ) -> Result<Symmetric<ChunkCounter>>;
    fn next_chunk(&self, counter: &Symmetric<ChunkCounter>) -> Result<Option<Range<usize>>>;

    /// `get` from a PE of this process. It is a call, since only a block's owner reads it.
    fn get_local<T: 'static>(
        &self,
        arena: &Symmetric<Arena>,
        from: usize,
        place: Place,
        mut target: Target<'_>,
        call: Call,
    ) -> Result {
        // The closure leaves out the element's size, so as to fit in a request.
        let (Place { start, shape: Shape { count, step, .. } }, arena) =
            (place, arena.local.clone());
        let packed = self.call(from, call, move |owner| {
            let shape = Shape { count, size: size_of::<T>(), step };
            Packed::filled_by(shape, |target| {
                arena.read(owner.local_index, Place { start, shape }, target)
            })
        })?;
        target
            .unpack(&packed.map_err(|cause| self.context().refuse(ErrorKind::Limit, call, cause))?);
        Ok(())
    }
}

/// Remote procedure calls. A closure reaches only PEs of this process, and a procedure reaches any.
/// The defaults are for a machine of one process.
pub(crate) trait Rpc: Progress {
    /// Fails unless a closure can reach PE `to`.
    #[inline]
    fn check_local(&self, _to: usize, _: Call) -> Result {
        Ok(())
    }

    /// Lets other processes call the procedure. It comes before the collective that registers it.
    fn export<A: Value, R: Value>(&self, _: ObjectNumber) {}

    fn call_procedure<A: Value + Send, R: Value + Send>(
        &self,
        to: usize,
        procedure: ObjectNumber,
        argument: A,
        call: Call,
    ) -> Result<R> {
        self.call(to, call, move |owner| owner.run_procedure(procedure, argument))
    }

    fn post_procedure<A: Value + Send, R: Value + Send>(
        &self,
        to: usize,
        procedure: ObjectNumber,
        argument: A,
        call: Call,
    ) -> Result<PostResult<R>> {
        self.post(to, call, move |owner| owner.run_procedure(procedure, argument))
    }

    /// Runs `body` on PE `to`, and waits for its result.
    #[inline]
    fn call<R: Send + 'static>(
        &self,
        to: usize,
        call: Call,
        body: impl FnOnce(&Context) -> R + Send + 'static,
    ) -> Result<R> {
        self.send_closure(to, call, move |owner, from| {
            // A reply ignores the buffer limit: its PE is waiting for it, and has asked for only one.
            owner.service.port.push(from, Request::reply(body(owner)), owner.monitor());
        })?;
        let reply = &self.context().service.reply;
        self.wait(call, Awaited::Pe(to), || reply.borrow().is_some())?;
        let reply = reply.take().and_then(|reply| reply.downcast::<R>().ok());
        Ok(reply.expect("the reply is to the only call under way").into_inner())
    }

    /// Has PE `to` run `body`, and does not wait for it.
    fn post<R: Send + 'static>(
        &self,
        to: usize,
        call: Call,
        body: impl FnOnce(&Context) -> R + Send + 'static,
    ) -> Result<PostResult<R>> {
        let ((result, promise), posts) =
            (self.context().promise(Some(to)), &self.context().service.posts);
        self.send_closure(to, call, move |owner, from| {
            let value = body(owner);
            if promise.fulfil(|| value) {
                owner.monitor().wake([from]);
            }
        })?;
        posts.set(posts.get() + 1);
        Ok(result)
    }

    #[inline]
    fn send_closure(
        &self,
        to: usize,
        call: Call,
        handler: impl FnOnce(&Context, usize) + Send + 'static,
    ) -> Result {
        let Context { service, waiter, .. } = self.context();
        self.check_local(to, call)?;
        self.await_room(&service.port, to, call)?;
        service.has_sent.set(true);
        service.port.push(to, Request::new(handler), waiter.monitor());
        Ok(())
    }
}
