//! Send and receive.

use bytemuck::Pod;

use super::Node;
use crate::call::Call;
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::transport::backend::{PointToPoint, Progress, Ticket};
use crate::transport::header::{Filter, Header, Tag};
use crate::transport::matching::Matching;

impl Node {
    pub(crate) fn send(&self, to: usize, tag: Tag, data: Source<'_>, call: Call) -> Result {
        self.begin_blocking(to, call)?;
        dispatch!(self, |backend| {
            backend.send(to, tag, data, call)?;
            backend.serve_pending()
        })
    }

    #[inline]
    pub(crate) fn send_async(&self, to: usize, tag: Tag, data: Source<'_>, call: Call) -> Result {
        self.begin(to, call)?;
        dispatch!(self, |backend| {
            // A collective must not wait behind the user's messages, and sends only a few.
            if tag.to_user().is_some() {
                backend.make_room_for_message(to, call)?;
            }
            backend.send_async(to, tag, data, call)
        })
    }

    /// Returns the sender.
    #[inline]
    pub(crate) fn recv(&self, filter: Filter, target: Target<'_>, call: Call) -> Result<usize> {
        self.begin_receive(filter, target.shape.bytes(), call)?;
        dispatch!(self, |backend| {
            let from = backend.deliver(backend.await_match(filter, call)?, target, call)?;
            backend.serve_pending().map(|()| from)
        })
    }

    /// Returns the sender and the data.
    pub(crate) fn recv_vec<T: Pod>(&self, filter: Filter, call: Call) -> Result<(usize, Vec<T>)> {
        self.begin_receive(filter, 0, call)?;
        dispatch!(self, |backend| {
            let message = backend.deliver_vec(backend.await_match(filter, call)?, call)?;
            backend.serve_pending().map(|()| message)
        })
    }

    #[inline]
    pub(crate) fn probe(&self, filter: Filter, call: Call) -> Result<Header> {
        self.begin_receive(filter, 0, call)?;
        dispatch!(self, |backend| backend.probe(filter, call))
    }

    #[inline]
    pub(crate) fn try_recv(
        &self,
        from: usize,
        tag: Tag,
        target: Target<'_>,
        call: Call,
    ) -> Result<bool> {
        self.poll()?;
        self.check_pe(from, call)?;
        dispatch!(self, |backend| {
            let Some(arrived) = backend.take(Filter::exactly(from, tag))? else {
                self.waiter.yield_if_oversubscribed();
                return Ok(false);
            };
            backend.deliver(arrived, target, call)?;
            backend.serve_pending().map(|()| true)
        })
    }

    #[inline]
    pub(crate) fn issue_ticket(&self, from: usize, tag: Tag, call: Call) -> Result<Ticket> {
        self.begin(from, call)?;
        dispatch!(self, |backend| backend.issue_ticket(from, tag))
    }

    #[inline]
    pub(crate) fn is_filled(&self, ticket: Ticket) -> bool {
        dispatch!(self, |backend| backend.mailbox().is_filled(ticket))
    }

    /// `filter` is what the ticket was issued for.
    #[inline]
    pub(crate) fn wait_ticket(
        &self,
        filter: Filter,
        ticket: Ticket,
        target: Target<'_>,
        call: Call,
    ) -> Result {
        self.may_block(call)?;
        dispatch!(self, |backend| {
            backend.wait(call, filter.awaited(), || backend.mailbox().is_filled(ticket))?;
            backend.redeem(ticket, target, call)?;
            backend.serve_pending()
        })
    }

    #[inline]
    fn begin_receive(&self, filter: Filter, bytes: usize, call: Call) -> Result {
        self.may_block(call)?;
        filter.from.map_or(Ok(()), |from| self.check_pe(from, call))?;
        dispatch!(self, |backend| backend.begin_receive(filter, bytes));
        Ok(())
    }
}
