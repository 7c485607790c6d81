//! The primitives of a PE. Each checks its arguments, and hands the rest to the transport. They
//! return `Result`, and leave unwinding to `pe`.

/// Evaluates `$body` on the node's backend. This is the only place that asks which it is.
macro_rules! dispatch {
    ($node:expr, |$backend:ident| $body:expr) => {
        match $node {
            Node::Threads($backend) => $body,
            #[cfg(all(feature = "mpi", not(loom)))]
            Node::Ranks($backend) => $body,
        }
    };
}

mod collectives;
mod halo;
mod lifecycle;
mod messages;
mod one_sided;
mod reductions;
mod rpc;

use std::ops::Deref;

pub(crate) use halo::Axis;
pub(crate) use one_sided::{Blocks, Span};

use crate::barrier::{Member, Team};
use crate::call::Call;
use crate::error::Result;
#[cfg(all(feature = "mpi", not(loom)))]
use crate::transport::Ranks;
use crate::transport::Threads;
use crate::transport::backend::Progress;
use crate::transport::context::Context;
use crate::wait::BackgroundWork;

/// One PE, on either transport. Each backend begins with its `Context`, so reaching that never takes
/// a branch.
#[repr(C)]
pub(crate) enum Node {
    Threads(Threads),
    #[cfg(all(feature = "mpi", not(loom)))]
    Ranks(Ranks),
}

impl Deref for Node {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        dispatch!(self, |backend| backend.context())
    }
}

impl BackgroundWork for Node {
    fn is_pending(&self) -> bool {
        dispatch!(self, |backend| backend.is_pending())
    }

    fn run(&self) -> Result {
        dispatch!(self, |backend| backend.run())
    }
}

impl Node {
    #[inline]
    pub(crate) fn world(&self) -> Member<'_> {
        self.member(&self.registry.world, self.id())
    }

    #[inline]
    pub(crate) fn member<'a>(&'a self, team: &'a Team, rank: usize) -> Member<'a> {
        let background = self.has_background_work.get().then_some(self as &dyn BackgroundWork);
        Member { team, rank, waiter: &self.waiter, background, posts: &self.service.posts }
    }

    /// Does what others have asked of this PE so far, unless it is in a callback.
    #[inline]
    pub(crate) fn poll(&self) -> Result {
        dispatch!(self, |backend| backend.poll_failure().and_then(|()| backend.serve_pending()))
    }

    /// Fails if the run has, even in another process.
    #[inline]
    pub(crate) fn poll_failure(&self) -> Result {
        dispatch!(self, |backend| backend.poll_failure())
    }

    /// Begins a call that involves PE `peer`, and is allowed in a callback.
    #[inline]
    fn begin(&self, peer: usize, call: Call) -> Result {
        self.monitor().check()?;
        self.check_pe(peer, call)
    }

    /// Begins a call that waits for PE `peer`.
    #[inline]
    fn begin_blocking(&self, peer: usize, call: Call) -> Result {
        self.may_block(call)?;
        self.check_pe(peer, call)
    }
}
