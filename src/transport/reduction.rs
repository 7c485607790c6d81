//! Non-blocking reductions, which advance whenever their PE waits or polls.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::backend::PointToPoint;
use super::context::{Context, Promise};
use super::doubling::{Operand, Step};
use super::header::{Filter, Tag};
use super::matching::Matching;
use crate::call::Call;
use crate::error::Result;
use crate::strided::Source;
use crate::sync::Arc;
use crate::value::{Packer, Unpacker, Value};
use crate::wait::Precedence;

/// What messages call the user's operator.
pub(crate) const JOIN: &str = "the combining function of a reduction";

/// One member's part in a reduction of packed values.
pub(crate) struct Reduction {
    pub(crate) call: Call,
    tag: Tag,
    /// Those that are left.
    steps: VecDeque<Step>,
    partial: Vec<u64>,
    operator: Box<dyn Operator>,
}

/// The part of a reduction that knows its type.
trait Operator: Send {
    fn apply(&mut self, operand: Operand, own: &[u64], received: &[u64]) -> Vec<u64>;
    fn finish(self: Box<Self>, total: &[u64]);
}

impl<T: Value + Send, F: FnMut(T, T) -> T + Send> Operator for (F, Arc<Promise<T>>) {
    fn apply(&mut self, operand: Operand, own: &[u64], received: &[u64]) -> Vec<u64> {
        let [own, received] = [own, received].map(Unpacker::from_words);
        Packer::to_words(&operand.apply(own, received, &mut self.0))
    }

    fn finish(self: Box<Self>, total: &[u64]) {
        self.1.fulfil(|| Unpacker::from_words(total));
    }
}

impl Reduction {
    pub(crate) fn new<T: Value + Send>(
        call: Call,
        tag: Tag,
        steps: impl Iterator<Item = Step>,
        own: &T,
        join: impl FnMut(T, T) -> T + Send + 'static,
        total: Arc<Promise<T>>,
    ) -> Self {
        let (steps, partial) = (steps.collect(), Packer::to_words(own));
        Self { call, tag, steps, partial, operator: Box::new((join, total)) }
    }

    /// Takes every step that needs no waiting, and leaves the rest to [`advance_all`].
    pub(crate) fn advance(mut self, backend: &impl PointToPoint) -> Result {
        let (context, call, tag) = (backend.context(), self.call, self.tag);
        while let Some(&step) = self.steps.front() {
            match step {
                Step::Send(to) => {
                    backend.send_async(to, tag, Source::whole(&self.partial), call)?
                }
                Step::Receive(from, operand) => {
                    let Some(arrived) = backend.take(Filter::exactly(from, tag))? else {
                        backend.note_posted_receive();
                        context.reductions.borrow_mut().push_back(self);
                        return Ok(());
                    };
                    let (_, received) = backend.deliver_vec(arrived, call)?;
                    let apply = || self.operator.apply(operand, &self.partial, &received);
                    self.partial = catching(context, apply)?;
                }
            }
            self.steps.pop_front();
        }
        catching(context, || self.operator.finish(&self.partial))
    }
}

pub(super) fn may_advance(backend: &impl PointToPoint) -> bool {
    backend.context().reductions.borrow().iter().any(|Reduction { steps, tag, .. }| {
        matches!(steps[0], Step::Receive(from, _) if backend.may_match(Filter::exactly(from, *tag)))
    })
}

pub(super) fn advance_all(backend: &impl PointToPoint) -> Result {
    let reductions = &backend.context().reductions;
    let count = reductions.borrow().len();
    let next = || reductions.borrow_mut().pop_front();
    std::iter::from_fn(next).take(count).try_for_each(|reduction| reduction.advance(backend))
}

/// The user's code must not unwind through the unrelated primitive that happens to be waiting.
fn catching<R>(context: &Context, body: impl FnOnce() -> R) -> Result<R> {
    let outcome = context.in_callback(JOIN, || catch_unwind(AssertUnwindSafe(body)));
    outcome.map_err(|payload| context.caught(payload, None, Precedence::Next))
}
