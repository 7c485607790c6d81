//! The primitives as another language needs them: each returns a `Result`, since nothing may unwind
//! through that language's frames, and messages give that language's names.

#![expect(missing_docs, reason = "hidden from the documentation")]

use std::fmt::Display;

use bytemuck::Pod;

use crate::barrier::Team;
use crate::call::Call;
pub use crate::call::Operation;
pub use crate::error::Stopped;
use crate::error::{Error, ErrorKind, Result};
use crate::node::{Blocks, Node, Span};
use crate::pe::{Pe, current};
pub use crate::strided::NoMemory;
use crate::strided::{Source, Target};
use crate::sync::Arc;
use crate::transport::header::{Filter, Tag};

/// Lets PEs make requests of each other with no object to name. Every PE's job must call it first.
pub fn accept_requests(pe: &Pe) {
    pe.node.open_service();
}

/// One call of an [`Operation`], by the calling thread's PE.
#[derive(Clone, Copy)]
pub struct Primitive<'pe> {
    node: &'pe Node,
    call: Call,
}

pub struct Group {
    team: Arc<Team>,
    rank: usize,
}

pub struct Block(Blocks);

impl Primitive<'_> {
    /// `body` gets `None` on a thread that is not a PE.
    #[inline]
    pub fn with<R>(
        operation: &'static Operation,
        body: impl FnOnce(Option<Primitive<'_>>) -> R,
    ) -> R {
        let call = Call::here(operation);
        current::with(|pe| body(pe.map(|pe| Primitive { node: &pe.node, call })))
    }

    #[inline]
    pub fn id(self) -> usize {
        self.node.id()
    }

    #[inline]
    pub fn count(self) -> usize {
        self.node.count()
    }

    /// Fails if the run has.
    #[inline]
    pub fn check(self) -> Result {
        self.node.poll_failure()
    }

    /// The run's first failure.
    pub fn failure(self) -> Option<(ErrorKind, String)> {
        self.node
            .monitor()
            .with_failure(|error| error.map(|error| (error.kind(), error.to_string())))
    }

    pub fn fail(self, kind: ErrorKind, message: impl Display) -> Stopped {
        self.node.waiter.fail(Error::new(kind, message))
    }

    /// Fails the run, with a message that names the PE and the call.
    pub fn refuse(self, kind: ErrorKind, cause: impl Display) -> Stopped {
        self.node.refuse(kind, self.call, cause)
    }

    #[inline]
    pub fn barrier(self) -> Result {
        self.node.barrier(self.node.world(), self.call)
    }

    pub fn group(self, master: usize) -> Result<Group> {
        self.node.group(master, self.call).map(|(team, rank)| Group { team, rank })
    }

    #[inline]
    pub fn barrier_of(self, group: &Group) -> Result {
        self.node.barrier(self.node.member(&group.team, group.rank), self.call)
    }

    pub fn send<T: Pod>(self, to: usize, data: &[T]) -> Result {
        self.node.send(to, Tag::DEFAULT, Source::whole(data), self.call)
    }

    pub fn send_async<T: Pod>(self, to: usize, data: &[T]) -> Result {
        self.node.send_async(to, Tag::DEFAULT, Source::whole(data), self.call)
    }

    pub fn recv<T: Pod>(self, from: usize, buffer: &mut [T]) -> Result {
        let filter = Filter::exactly(from, Tag::DEFAULT);
        self.node.recv(filter, Target::whole_mut(buffer), self.call).map(drop)
    }

    pub fn call<R: Send + 'static>(
        self,
        to: usize,
        handler: impl FnOnce() -> R + Send + 'static,
    ) -> Result<R> {
        self.node.call(to, self.call, |_| handler())
    }

    pub fn post(self, to: usize, handler: impl FnOnce() + Send + 'static) -> Result {
        self.node.post(to, self.call, |_| handler()).map(drop)
    }

    pub fn poll(self) -> Result {
        self.node.poll().map(|()| self.node.waiter.yield_if_oversubscribed())
    }

    pub fn settle(self) -> Result {
        self.node.settle(self.node.world(), self.call)
    }

    /// The block must be used with the same `T`.
    pub fn alloc<T: Pod>(self, len: usize) -> Result<Block> {
        self.node.alloc::<T>(len, self.call).map(Block)
    }

    pub fn put<T: Pod>(self, at: Elements<'_>, to: usize, data: &[T]) -> Result {
        self.node.put::<T>(&at.block.0, to, at.span(), Source::whole(data), self.call)
    }

    pub fn get<T: Pod>(self, at: Elements<'_>, from: usize, buffer: &mut [T]) -> Result {
        self.node.get::<T>(&at.block.0, from, at.span(), Target::whole_mut(buffer), self.call)
    }

    pub fn read<T: Pod>(self, at: Elements<'_>, buffer: &mut [T]) -> Result {
        self.node.read::<T>(&at.block.0, at.span(), Target::whole_mut(buffer), self.call)
    }
}

/// Every `stride`th element of a block, from `offset` on.
#[derive(Clone, Copy)]
pub struct Elements<'a> {
    pub block: &'a Block,
    pub offset: usize,
    pub stride: usize,
}

impl Elements<'_> {
    fn span(self) -> Span {
        Span { offset: self.offset, stride: self.stride }
    }
}
