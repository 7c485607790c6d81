//! Objects, and the remote procedure calls that work on them.

use std::any::Any;

use super::Node;
use crate::barrier::Arguments;
use crate::call::Call;
use crate::error::Result;
use crate::transport::backend::{Progress, Rpc};
use crate::transport::context::{Context, ObjectId, PostResult};
use crate::value::Value;
use crate::wait::Awaited;

impl Node {
    /// Collective. `arguments` are the objects that this one depends on.
    pub(crate) fn add_object(
        &self,
        value: impl Any + Send,
        call: Call,
        arguments: &Arguments,
    ) -> Result {
        // A PE that has left the barrier may send a request to one that is still in it.
        self.objects.borrow_mut().push(Some(Box::new(value)));
        self.open_service();
        self.agree(self.world(), call, arguments)
    }

    pub(crate) fn await_object<T: Any>(
        &self,
        id: ObjectId,
        call: Call,
        mut is_ready: impl FnMut(&T) -> bool,
    ) -> Result {
        self.may_block(call)?;
        while !self.with_object(id, call, |value| is_ready(value))? {
            let served = self.service.served.get();
            let has_served = || self.service.served.get() != served;
            dispatch!(self, |backend| backend.wait(call, Awaited::AnyPe, has_served))?;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn call<R: Send + 'static>(
        &self,
        to: usize,
        call: Call,
        body: impl FnOnce(&Context) -> R + Send + 'static,
    ) -> Result<R> {
        self.begin_blocking(to, call)?;
        dispatch!(self, |backend| backend.call(to, call, body))
    }

    pub(crate) fn post<R: Send + 'static>(
        &self,
        to: usize,
        call: Call,
        body: impl FnOnce(&Context) -> R + Send + 'static,
    ) -> Result<PostResult<R>> {
        self.begin(to, call)?;
        dispatch!(self, |backend| backend.post(to, call, body))
    }

    pub(crate) fn export<A: Value, R: Value>(&self, procedure: ObjectId) {
        dispatch!(self, |backend| backend.export::<A, R>(procedure.number));
    }

    pub(crate) fn call_procedure<A: Value + Send, R: Value + Send>(
        &self,
        to: usize,
        procedure: ObjectId,
        argument: A,
        call: Call,
    ) -> Result<R> {
        self.check_object(procedure, call)?;
        self.begin_blocking(to, call)?;
        dispatch!(self, |backend| backend.call_procedure(to, procedure.number, argument, call))
    }

    pub(crate) fn post_procedure<A: Value + Send, R: Value + Send>(
        &self,
        to: usize,
        procedure: ObjectId,
        argument: A,
        call: Call,
    ) -> Result<PostResult<R>> {
        self.begin(to, call)?;
        dispatch!(self, |backend| backend.post_procedure(to, procedure.number, argument, call))
    }

    pub(crate) fn await_result<R>(&self, post: &PostResult<R>, call: Call) -> Result {
        dispatch!(self, |backend| {
            if !post.is_ready() {
                self.may_block(call)?;
                self.check_poster(post, call)?;
                let awaited = post.target.map_or(Awaited::AnyPe, Awaited::Pe);
                backend.wait(call, awaited, || post.is_ready())?;
            }
            backend.serve_pending()
        })
    }
}
