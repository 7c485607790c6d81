//! The result of a post, or of a non-blocking reduction.

use super::{Pe, current};
use crate::call::Call;
use crate::error::Result;
use crate::node::Node;
use crate::transport::context::{ObjectId, PostResult};

/// The result of a post or of [`Pe::all_reduce_async`], which may not be there yet. Dropping it
/// cancels nothing.
///
/// ```
/// let squares = cenju::Machine::new(2)?.run(|pe| {
///     let number = pe.object(pe.id() + 3);
///     let square = number.post(1 - pe.id(), |n| *n * *n);
///     square.wait()
/// })?;
/// assert_eq!(squares, [16, 9]);
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Pending<R>(pub(super) PostResult<R>);

impl<R: Send + 'static> Pending<R> {
    pub(super) fn post(
        pe: &Pe,
        id: ObjectId,
        call: Call,
        post: impl FnOnce(&Node) -> Result<PostResult<R>>,
    ) -> Self {
        let post = |node: &Node| node.check_object(id, call).and_then(|()| post(node));
        Self(pe.attempt_or(|| pe.node.promise(None).0, post))
    }

    pub(super) fn ready(pe: &Pe, value: R) -> Self {
        let (result, promise) = pe.node.promise(None);
        promise.fulfil(|| value);
        Self(result)
    }

    /// Polls, and says whether [`wait`](Self::wait) would return at once.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let answer = pe.object(6).post(1 - pe.id(), |six| *six * 7);
    ///     while !answer.is_ready() {}
    ///     assert_eq!(answer.wait(), 42);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn is_ready(&self) -> bool {
        current::with(|pe| pe.map(Pe::poll));
        self.0.is_ready()
    }

    /// Waits for the result. Until it is ready, only the PE that made the post may call this, and
    /// not in a callback.
    ///
    /// ```
    /// cenju::Machine::new(3)?.run(|pe| {
    ///     let number = pe.object(pe.id());
    ///     let answers = [0, 1, 2].map(|to| number.post(to, |number| 10 * *number));
    ///     assert_eq!(answers.map(cenju::Pending::wait), [0, 10, 20]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the post has not run, and the calling thread is not a PE.
    #[track_caller]
    pub fn wait(self) -> R {
        let call = call!("Pending::wait");
        if !self.0.is_ready() || current::with(|pe| pe.is_some()) {
            current::require(call, |pe| pe.attempt(|node| node.await_result(&self.0, call)));
        }
        self.0.take().expect("an answer that is ready has a value")
    }
}

opaque_debug!("Pending", impl<R> std::fmt::Debug for Pending<R>);
