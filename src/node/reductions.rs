//! Reductions in a tree. They are made of messages, under a tag that all members give the call.

use bytemuck::Pod;

use super::Node;
use crate::barrier::Member;
use crate::call::Call;
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::transport::backend::Progress;
use crate::transport::context::PostResult;
use crate::transport::doubling::{Step, steps};
use crate::transport::header::{Filter, Tag};
use crate::transport::reduction::{JOIN, Reduction};
use crate::value::{Packer, Unpacker, Value};
use crate::wait::Awaited;

impl Node {
    /// Replaces `value` with the total. After a failure it holds a partial result.
    pub(crate) fn all_reduce_in_tree<T: Value>(
        &self,
        (member, tag): (Member<'_>, Tag),
        value: &mut Option<T>,
        mut join: impl FnMut(T, T) -> T,
        call: Call,
    ) -> Result {
        self.may_block(call)?;
        for step in steps(member.team.members(), member.rank) {
            match step {
                Step::Send(to) => {
                    let words = value.as_ref().map(Packer::to_words).unwrap_or_default();
                    self.send_async(to, tag, Source::whole(&words), call)?;
                }
                Step::Receive(from, operand) => {
                    let (_, words) = self.recv_vec(Filter::exactly(from, tag), call)?;
                    let apply = |own| operand.apply(own, Unpacker::from_words(&words), &mut join);
                    *value = self.in_callback(JOIN, || value.take().map(apply));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn all_reduce_slice<T: Pod>(
        &self,
        (member, tag): (Member<'_>, Tag),
        values: &mut [T],
        mut join: impl FnMut(T, T) -> T,
        call: Call,
    ) -> Result {
        self.may_block(call)?;
        let mut received = Vec::new();
        for step in steps(member.team.members(), member.rank) {
            match step {
                Step::Send(to) => self.send_async(to, tag, Source::whole(values), call)?,
                Step::Receive(from, operand) => {
                    received.resize(values.len(), T::zeroed());
                    self.recv(Filter::exactly(from, tag), Target::whole_mut(&mut received), call)?;
                    self.in_callback(JOIN, || {
                        for (own, &other) in values.iter_mut().zip(&received) {
                            *own = operand.apply(*own, other, &mut join);
                        }
                    });
                }
            }
        }
        Ok(())
    }

    pub(crate) fn all_reduce_async<T: Value + Send>(
        &self,
        (member, tag): (Member<'_>, Tag),
        own: &T,
        join: impl FnMut(T, T) -> T + Send + 'static,
        call: Call,
    ) -> Result<PostResult<T>> {
        // Callbacks run in an order that timing decides, and all members must keep to one.
        self.may_block(call)?;
        let ((total, promise), steps) =
            (self.promise(None), steps(member.team.members(), member.rank));
        let reduction = Reduction::new(call, tag, steps, own, join, promise);
        dispatch!(self, |backend| reduction.advance(backend)).map(|()| total)
    }

    /// Other members need this one's part even in a reduction whose result it has dropped.
    #[inline]
    pub(super) fn finish_reductions(&self) -> Result {
        let Some(call) = self.reductions.borrow().front().map(|first| first.call) else {
            return Ok(());
        };
        let are_done = || self.reductions.borrow().is_empty();
        dispatch!(self, |backend| backend.wait(call, Awaited::AnyPe, are_done))
    }
}
