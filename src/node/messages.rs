//! Send and receive.

use super::Node;
use crate::call::Call;
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::transport::backend::{PointToPoint, Progress, Ticket};
use crate::wait::Awaited;

impl Node {
    pub(crate) fn send(&self, to: usize, data: Source<'_>, call: Call) -> Result {
        self.begin_blocking(to, call)?;
        dispatch!(self, |backend| backend.send(to, data, call))
    }

    #[inline]
    pub(crate) fn send_async(&self, to: usize, data: Source<'_>, call: Call) -> Result {
        self.begin(to, call)?;
        dispatch!(self, |backend| backend.send_async(to, data, call))
    }

    #[inline]
    pub(crate) fn recv(&self, from: usize, target: Target<'_>, call: Call) -> Result {
        self.begin_blocking(from, call)?;
        dispatch!(self, |backend| backend.recv(from, target, call))
    }

    pub(crate) fn try_recv(&self, from: usize, target: Target<'_>, call: Call) -> Result<bool> {
        self.poll()?;
        self.check_pe(from, call)?;
        dispatch!(self, |backend| backend.try_recv(from, target, call))
    }

    pub(crate) fn recv_any(&self, target: Target<'_>, call: Call) -> Result<usize> {
        self.may_block(call)?;
        dispatch!(self, |backend| backend.recv_any(target, call))
    }

    pub(crate) fn issue_ticket(&self, from: usize, call: Call) -> Result<Ticket> {
        self.begin(from, call)?;
        Ok(dispatch!(self, |backend| backend.issue_ticket(from)))
    }

    pub(crate) fn is_filled(&self, ticket: Ticket) -> bool {
        dispatch!(self, |backend| backend.is_filled(ticket))
    }

    pub(crate) fn wait_ticket(
        &self,
        from: usize,
        ticket: Ticket,
        target: Target<'_>,
        call: Call,
    ) -> Result {
        self.may_block(call)?;
        dispatch!(self, |backend| {
            backend.wait(call, Awaited::Pe(from), || backend.is_filled(ticket))?;
            backend.recv_ticket(ticket, target, call)
        })
    }
}
