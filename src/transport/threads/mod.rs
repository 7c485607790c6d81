//! The transport between threads: flags, queues and atomics in shared memory.

mod collectives;
mod messages;
mod one_sided;
mod rendezvous;

use std::cell::Cell;

use super::backend::{Backend, Outcome, Progress, Rpc};
use super::context::{Context, Registry};
use super::kind::Transport;
use super::matching::{Mailbox, Matching};
use super::queue::{Listeners, Port};
use super::reduction;
use crate::barrier::{Barriers, Team};
use crate::call::Call;
use crate::error::Result;
use crate::sync::{Arc, AtomicU64, CachePadded, Relaxed};
use crate::wait::{Awaited, BackgroundWork, Blocked};
use messages::Message;
use rendezvous::Rendezvous;

/// One PE of a machine whose PEs are the threads of a process.
#[repr(C)]
pub(crate) struct Threads {
    context: Context,
    port: Port<Message>,
    mailbox: Mailbox<Message>,
    /// `None` until a receive is first posted, so that only programs which post one compile it.
    posted_work: Cell<Option<&'static PostedWork>>,
    /// For each PE's blocking send.
    rendezvous: Arc<[CachePadded<Rendezvous>]>,
    /// Messages sent less messages received, summed over the PEs that have returned. It wraps.
    unreceived: Arc<CachePadded<AtomicU64>>,
}

/// The background work for tickets and reductions.
struct PostedWork {
    is_pending: fn(&Threads) -> bool,
    run: fn(&Threads) -> Result,
}

impl Threads {
    /// Makes all the PEs of a machine, in order.
    pub(crate) fn connect(
        pes: usize,
        barriers: Barriers,
        buffer_limit: usize,
    ) -> impl Iterator<Item = Self> {
        let everyone = || Team::new((0..pes).collect(), 0, &barriers);
        let registry =
            Registry::new(Transport::Threads, pes, everyone, barriers.clone(), buffer_limit);
        let rendezvous: Arc<[_]> = (0..pes).map(|_| CachePadded::default()).collect();
        let (listeners, unreceived) = (Listeners::new(pes), Arc::default());
        (0..pes).map(move |id| Self {
            context: Context::new(id, id, registry.clone()),
            port: Port::new(id, listeners.clone()),
            mailbox: Mailbox::new(),
            posted_work: Cell::new(None),
            rendezvous: rendezvous.clone(),
            unreceived: Arc::clone(&unreceived),
        })
    }
}

impl Backend for Threads {
    #[inline]
    fn finish_job(&self, settle: impl FnOnce() -> Result) -> Result {
        settle()?;
        let balance = self.mailbox.close();
        if balance != 0 {
            self.unreceived.fetch_add(balance, Relaxed);
        }
        Ok(())
    }

    #[inline]
    fn end_run(&self) -> Outcome {
        let has_failed = self.context.monitor().check().is_err();
        if !has_failed && self.unreceived.load(Relaxed) == 0 {
            return Outcome::Success;
        }
        self.unreceived.store(0, Relaxed);
        if has_failed { Outcome::Failed(None) } else { Outcome::Unreceived }
    }

    fn clear(&self) {
        self.mailbox.clear();
        self.port.clear();
    }
}

impl Progress for Threads {
    #[inline]
    fn context(&self) -> &Context {
        &self.context
    }

    #[inline]
    fn wait(&self, call: Call, awaited: Awaited, ready: impl Fn() -> bool) -> Result {
        let blocked = || Blocked { call, awaited: awaited.clone() };
        let background = self.context.has_background_work.get().then_some(self as _);
        self.context.waiter.wait(background, ready, blocked)
    }

    #[inline]
    fn poll_failure(&self) -> Result {
        self.context.monitor().check()
    }
}

impl BackgroundWork for Threads {
    fn is_pending(&self) -> bool {
        self.context.has_requests()
            || self.posted_work.get().is_some_and(|work| (work.is_pending)(self))
    }

    fn run(&self) -> Result {
        self.posted_work.get().map_or(Ok(()), |work| (work.run)(self))?;
        self.context.serve()
    }
}

impl PostedWork {
    #[inline]
    fn get() -> &'static Self {
        &Self {
            is_pending: |pe| {
                pe.has_posted_receives() && (pe.may_fill_a_ticket() || reduction::may_advance(pe))
            },
            run: |pe| {
                if !pe.has_posted_receives() {
                    return Ok(());
                }
                pe.fill_tickets()?;
                reduction::advance_all(pe)
            },
        }
    }
}

impl Rpc for Threads {}
