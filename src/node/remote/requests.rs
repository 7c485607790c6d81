//! Requests that another PE answers whenever it waits or polls, and registered procedures.

use std::collections::{BTreeMap, VecDeque};

use super::Remote;
use super::flow_control::Queue;
use super::session::Unconfirmed;
use crate::call::Call;
use crate::error::Stopped;
use crate::frame::{Frame, FrameBuilder, Kind, malformed};
use crate::node::objects::ObjectNumber;
use crate::node::requests::Promise;
use crate::node::{Node, PostResult};
use crate::sync::Arc;
use crate::value::{Packer, Unpacker, Value};
use crate::wait::Awaited;

/// Runs a procedure, from its packed argument to its packed result.
type Entry = Arc<dyn Fn(&Node, &[u64]) -> Vec<u64> + Send + Sync>;

/// Where the packed result of a post goes. The post's receipt is its only other owner.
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
    procedures: BTreeMap<u64, Entry>,
}

#[derive(Default)]
pub(super) struct Replies {
    /// One for each request that the peer has yet to answer. `None` if the PE waits for it.
    recipients: VecDeque<Option<Arc<dyn Recipient>>>,
    /// A PE can be in only one blocking call.
    awaited: Option<Frame>,
}

impl Remote<'_> {
    /// Must come before the collective that registers the procedure.
    pub(crate) fn export<A: Value, R: Value>(
        self,
        procedure: ObjectNumber,
        run: impl Fn(&Node, A) -> R + Send + Sync + 'static,
    ) {
        let entry: Entry =
            Arc::new(move |node, words| Packer::to_words(&run(node, Unpacker::from_words(words))));
        self.run().service.procedures.insert(procedure.get().into(), entry);
    }

    pub(crate) fn call<R: Value>(
        self,
        to: usize,
        procedure: ObjectNumber,
        argument: &impl Value,
        call: Call,
    ) -> Result<R, Stopped> {
        self.node.may_block(call)?;
        self.invoke(to, procedure, &Packer::to_words(argument), None, call)?;
        Ok(Unpacker::from_words(&self.await_reply(to, call)?.fields().words()))
    }

    pub(crate) fn post<R: Value + Send>(
        self,
        to: usize,
        procedure: ObjectNumber,
        argument: &impl Value,
        call: Call,
    ) -> Result<PostResult<R>, Stopped> {
        let (result_slot, promise) = self.node.result_slot::<R>(to);
        self.invoke(to, procedure, &Packer::to_words(argument), Some(promise), call)?;
        Ok(result_slot)
    }

    /// Sends a request of the runtime's own, and waits for the reply.
    pub(super) fn ask(
        self,
        to: usize,
        request: FrameBuilder,
        call: Call,
    ) -> Result<Frame, Stopped> {
        self.node.may_block(call)?;
        self.request(to, request);
        self.await_reply(to, call)
    }

    /// Returns once all that this PE has sent to `pes`, or posted to itself, has taken effect.
    pub(super) fn flush(self, pes: &[usize], call: Call) -> Result<(), Stopped> {
        pes.iter().for_each(|&to| self.request(to, FrameBuilder::new(Kind::Flush)));
        pes.iter().try_for_each(|&to| self.await_reply(to, call).map(drop))?;
        self.node.serve_pending()
    }

    pub(super) fn accept_request(self, frame: Frame) {
        self.run().service.backlog.push_back((frame, None));
    }

    /// A result that nobody wants goes at once, or a PE that only posts would pile them up.
    pub(super) fn accept_reply(self, reply: Frame) {
        let from = reply.from;
        let recipient = self.peer(from).replies.recipients.pop_front();
        match recipient.unwrap_or_else(|| malformed()) {
            None => self.peer(from).replies.awaited = Some(reply),
            Some(recipient) if Arc::strong_count(&recipient) == 1 => {}
            recipient => self.run().service.backlog.push_back((reply, recipient)),
        }
    }

    pub(crate) fn has_requests(self) -> bool {
        !self.run().service.backlog.is_empty()
    }

    /// Answers every request that has arrived. It ends even if they keep coming.
    pub(crate) fn serve(self) -> Result<(), Stopped> {
        let backlog = self.run().service.backlog.len();
        for _ in 0..backlog {
            self.node.monitor().check()?;
            let Some((frame, recipient)) = self.run().service.backlog.pop_front() else { break };
            self.node.handle(frame.from, || match recipient {
                Some(recipient) => recipient.take(&frame.fields().words()),
                None => self.answer(frame),
            })?;
        }
        Ok(())
    }

    fn invoke(
        self,
        to: usize,
        procedure: ObjectNumber,
        argument: &[u64],
        recipient: Option<Arc<dyn Recipient>>,
        call: Call,
    ) -> Result<(), Stopped> {
        self.make_room(to, Queue::Requests, call)?;
        self.node.service.has_sent.set(true);
        let effect = if recipient.is_some() { Unconfirmed::ForAll } else { Unconfirmed::Nothing };
        self.peer(to).replies.recipients.push_back(recipient);
        let builder = FrameBuilder::with_room(Kind::Invoke, size_of_val(argument));
        let builder = builder.word(procedure.get().into()).data(bytemuck::cast_slice(argument));
        self.enqueue(to, Queue::Requests, builder, effect);
        Ok(())
    }

    fn request(self, to: usize, request: FrameBuilder) {
        self.peer(to).replies.recipients.push_back(None);
        self.send(to, request);
    }

    fn await_reply(self, from: usize, call: Call) -> Result<Frame, Stopped> {
        self.wait(call, Awaited::Reply(from), &|| self.peer(from).replies.awaited.is_some())?;
        Ok(self.peer(from).replies.awaited.take().expect("the wait ended with the reply"))
    }

    fn answer(self, frame: Frame) {
        let reply = match frame.kind {
            Kind::Invoke => self.run_procedure(&frame),
            Kind::Get => self.answer_get(&frame),
            Kind::NextChunk => self.answer_deal(&frame),
            _ => FrameBuilder::new(Kind::Reply),
        };
        self.send(frame.from, reply);
    }

    fn run_procedure(self, frame: &Frame) -> FrameBuilder {
        self.release(Queue::Requests, frame);
        let mut fields = frame.fields();
        let entry = self.run().service.procedures.get(&fields.word()).cloned();
        let result = entry.unwrap_or_else(|| malformed())(self.node, &fields.words());
        FrameBuilder::with_room(Kind::Reply, size_of_val(&*result))
            .data(bytemuck::cast_slice(&result))
    }
}
