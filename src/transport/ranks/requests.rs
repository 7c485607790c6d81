//! Requests that another PE answers whenever it waits or polls, and registered procedures.

use std::collections::{BTreeMap, VecDeque};

use super::Ranks;
use super::flow_control::Queue;
use super::frame::{Frame, FrameBuilder, Kind, malformed};
use super::session::Unconfirmed;
use crate::call::Call;
use crate::error::Result;
use crate::sync::Arc;
use crate::transport::backend::{Progress, Rpc};
use crate::transport::context::{Context, ObjectNumber, PostResult, Promise};
use crate::value::{Packer, Unpacker, Value};
use crate::wait::Awaited;

/// Runs a procedure, from its packed argument to its packed result.
type Entry = fn(&Context, ObjectNumber, &[u64]) -> Vec<u64>;

/// Where the packed result of a post goes. The post's `PostResult` is its only other owner.
trait Recipient: Send + Sync {
    fn take(self: Arc<Self>, result: &[u64]);
}

impl<R: Value + Send> Recipient for Promise<R> {
    fn take(self: Arc<Self>, result: &[u64]) {
        self.fulfil(|| Unpacker::from_words(result));
    }
}

#[derive(Default)]
pub(super) struct Service {
    /// What may run the user's code: requests, and results with their recipients.
    backlog: VecDeque<(Frame, Option<Arc<dyn Recipient>>)>,
    procedures: BTreeMap<u64, (ObjectNumber, Entry)>,
}

#[derive(Default)]
pub(super) struct Replies {
    /// One for each request that the peer has yet to answer. `None` if the PE waits for it.
    recipients: VecDeque<Option<Arc<dyn Recipient>>>,
    /// A PE can be in only one blocking call.
    awaited: Option<Frame>,
}

impl Rpc for Ranks {
    fn check_local(&self, to: usize, call: Call) -> Result {
        if to == self.context.id() {
            return Ok(());
        }
        let cause = format_args!(
            "PE {to} is another MPI rank, and closures cannot cross processes: `register` a procedure on the object, and call that"
        );
        Err(self.context.misuse(call, cause))
    }

    fn export<A: Value, R: Value>(&self, procedure: ObjectNumber) {
        let entry: Entry = |context, number, words| {
            Packer::to_words(&context.run_procedure::<A, R>(number, Unpacker::from_words(words)))
        };
        self.state().service.procedures.insert(procedure.get().into(), (procedure, entry));
    }

    fn call_procedure<A: Value + Send, R: Value + Send>(
        &self,
        to: usize,
        procedure: ObjectNumber,
        argument: A,
        call: Call,
    ) -> Result<R> {
        if to == self.context.id() {
            return self.call(to, call, move |own| own.run_procedure(procedure, argument));
        }
        self.invoke(to, procedure, &Packer::to_words(&argument), None, call)?;
        Ok(Unpacker::from_words(&self.await_reply(to, call)?.fields().words()))
    }

    fn post_procedure<A: Value + Send, R: Value + Send>(
        &self,
        to: usize,
        procedure: ObjectNumber,
        argument: A,
        call: Call,
    ) -> Result<PostResult<R>> {
        if to == self.context.id() {
            return self.post(to, call, move |own| own.run_procedure(procedure, argument));
        }
        let (result, promise) = self.context.promise::<R>(Some(to));
        self.invoke(to, procedure, &Packer::to_words(&argument), Some(promise), call)?;
        Ok(result)
    }
}

impl Ranks {
    /// Sends a request of the runtime's own, and waits for the reply.
    pub(super) fn ask(&self, to: usize, request: FrameBuilder, call: Call) -> Result<Frame> {
        self.context.may_block(call)?;
        self.request(to, request);
        self.await_reply(to, call)
    }

    /// Returns once all that this PE has sent to `pes`, or posted to itself, has taken effect.
    pub(super) fn flush(&self, pes: &[usize], call: Call) -> Result {
        pes.iter().for_each(|&to| self.request(to, FrameBuilder::new(Kind::Flush)));
        pes.iter().try_for_each(|&to| self.await_reply(to, call).map(drop))?;
        self.serve_pending()
    }

    pub(super) fn accept_request(&self, frame: Frame) {
        self.state().service.backlog.push_back((frame, None));
    }

    /// A result that nobody wants goes at once, or a PE that only posts would pile them up.
    pub(super) fn accept_reply(&self, reply: Frame) {
        let from = reply.from;
        let recipient = self.peer(from).replies.recipients.pop_front();
        match recipient.unwrap_or_else(|| malformed()) {
            None => self.peer(from).replies.awaited = Some(reply),
            Some(recipient) if Arc::strong_count(&recipient) == 1 => {}
            recipient => self.state().service.backlog.push_back((reply, recipient)),
        }
    }

    pub(super) fn has_requests(&self) -> bool {
        !self.state().service.backlog.is_empty()
    }

    /// Answers every request that has arrived. It ends even if they keep coming.
    pub(super) fn serve(&self) -> Result {
        let backlog = self.state().service.backlog.len();
        for _ in 0..backlog {
            self.context.monitor().check()?;
            let Some((frame, recipient)) = self.state().service.backlog.pop_front() else { break };
            self.context.handle(frame.from, || match recipient {
                Some(recipient) => recipient.take(&frame.fields().words()),
                None => self.answer(frame),
            })?;
        }
        Ok(())
    }

    fn invoke(
        &self,
        to: usize,
        procedure: ObjectNumber,
        argument: &[u64],
        recipient: Option<Arc<dyn Recipient>>,
        call: Call,
    ) -> Result {
        self.make_room(to, Queue::Requests, call)?;
        self.context.service.has_sent.set(true);
        let effect = if recipient.is_some() { Unconfirmed::ForAll } else { Unconfirmed::Nothing };
        self.peer(to).replies.recipients.push_back(recipient);
        let builder = FrameBuilder::with_room(Kind::Invoke, size_of_val(argument));
        let builder = builder.word(procedure.get().into()).data(bytemuck::cast_slice(argument));
        self.enqueue(to, Queue::Requests, builder, effect);
        Ok(())
    }

    fn request(&self, to: usize, request: FrameBuilder) {
        self.peer(to).replies.recipients.push_back(None);
        self.send_frame(to, request);
    }

    fn await_reply(&self, from: usize, call: Call) -> Result<Frame> {
        self.wait(call, Awaited::Pe(from), || self.peer(from).replies.awaited.is_some())?;
        Ok(self.peer(from).replies.awaited.take().expect("the wait ended with the reply"))
    }

    fn answer(&self, frame: Frame) {
        let reply = match frame.kind {
            Kind::Invoke => self.run_procedure(&frame),
            Kind::Get => self.answer_get(&frame),
            Kind::NextChunk => self.answer_next_chunk(&frame),
            _ => FrameBuilder::new(Kind::Reply),
        };
        self.send_frame(frame.from, reply);
    }

    fn run_procedure(&self, frame: &Frame) -> FrameBuilder {
        self.release(Queue::Requests, frame);
        let mut fields = frame.fields();
        let entry = self.state().service.procedures.get(&fields.word()).copied();
        let (number, entry) = entry.unwrap_or_else(|| malformed());
        let result = entry(&self.context, number, &fields.words());
        FrameBuilder::packed(Kind::Reply, &result)
    }
}
