//! Remote procedure calls by closure.

use std::marker::PhantomData;

use super::{Pe, Pending, current};
use crate::call::Call;
use crate::transport::context::ObjectId;

/// A value on every PE, on which any PE can run closures. See [`Pe::object`].
///
/// The owner runs such a *handler* whenever it waits or polls, one at a time, and those from one PE
/// in the order in which they were sent. A handler must not block, but it can post onward through a
/// [`Handle`]. A PE that has returned goes on serving, and the run ends only when every post has run.
///
/// A closure cannot reach a PE in another process. Code that is to run under MPI should
/// [`register`](Self::register) its handlers.
///
/// ```
/// let totals = cenju::Machine::new(3)?.run(|pe| {
///     let total = pe.object(0);
///     let own = pe.id() + 1;
///     total.post(0, move |total| *total += own);
///     pe.barrier();
///     total.call(0, |total| *total)
/// })?;
/// assert_eq!(totals, [6, 6, 6]);
/// # Ok::<(), cenju::Error>(())
/// ```
///
/// A handler runs on another thread, and perhaps after the sender has returned, so it cannot borrow:
///
/// ```compile_fail,E0373
/// cenju::Machine::new(2).unwrap().run(|pe| {
///     let own = pe.id();
///     pe.object(0).post(0, |total| *total += own);
/// });
/// ```
pub struct Object<'pe, T> {
    pub(super) pe: &'pe Pe,
    pub(super) handle: Handle<T>,
}

impl Pe {
    /// Makes an object from one `value` on each PE. It lives until the run ends.
    ///
    /// Every PE must call this, with the same type, and it is a barrier for them all.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let name = pe.object(format!("PE {}", pe.id()));
    ///     assert_eq!(name.call(1, |name| name.clone()), "PE 1");
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn object<T: Send + 'static>(&self, value: T) -> Object<'_, T> {
        let call = call!("object", T);
        let id = self.attempt(|node| node.next_object(call));
        self.perform(|node| node.add_object(value, call, &[]));
        Object { pe: self, handle: Handle { id, value: PhantomData } }
    }

    /// Runs the RPCs that have arrived. Call it now and then in a long computation that others
    /// may be waiting on. Inside a handler or [`with`](Object::with) it runs none.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let must_stop = pe.object(false);
    ///     must_stop.post(1 - pe.id(), |must_stop| *must_stop = true);
    ///     while !must_stop.with(|must_stop| *must_stop) {
    ///         pe.poll();
    ///     }
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    pub fn poll(&self) {
        self.perform(|node| node.poll());
        self.node.waiter.yield_if_oversubscribed();
    }

    /// Waits until every post of every PE has run, with all that their handlers posted in turn.
    ///
    /// Every PE must call this, and it is a barrier for them all.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let echoes = pe.object(0);
    ///     let (handle, own) = (echoes.handle(), pe.id());
    ///     echoes.post(1 - own, move |_| drop(handle.post(own, |echoes| *echoes += 1)));
    ///     pe.settle();
    ///     assert_eq!(echoes.with(|echoes| *echoes), 1);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn settle(&self) {
        let call = call!("settle");
        self.perform(|node| node.settle(node.world(), call));
    }
}

impl<T: Send + 'static> Object<'_, T> {
    /// Runs `handler` on PE `to`, with that PE's value, and waits for the result.
    ///
    /// A handler and a result of up to 32 bytes each need no allocation.
    ///
    /// ```
    /// let mut tickets = cenju::Machine::new(3)?.run(|pe| {
    ///     pe.object(0).call(0, |last| std::mem::replace(last, *last + 1))
    /// })?;
    /// tickets.sort();
    /// assert_eq!(tickets, [0, 1, 2]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn call<R: Send + 'static>(
        &self,
        to: usize,
        handler: impl FnOnce(&mut T) -> R + Send + 'static,
    ) -> R {
        let (call, number) = (call!("call"), self.handle.id.number);
        self.pe
            .attempt(|node| node.call(to, call, move |owner| owner.borrow_object(number, handler)))
    }

    /// Has PE `to` run `handler` with its value, and returns without waiting.
    ///
    /// It waits only if the queue to that PE has reached the
    /// [buffer limit](crate::Builder::buffer_limit).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let log = pe.object(Vec::new());
    ///     log.post(1 - pe.id(), |log| log.push("first"));
    ///     log.post(1 - pe.id(), |log| log.push("second"));
    ///     pe.barrier();
    ///     log.with(|log| assert_eq!(*log, ["first", "second"]));
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn post<R: Send + 'static>(
        &self,
        to: usize,
        handler: impl FnOnce(&mut T) -> R + Send + 'static,
    ) -> Pending<R> {
        self.handle.post_from(self.pe, to, call!("post"), handler)
    }

    /// Runs `use_it` with this PE's own value. It must not block, nor use the same object again.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let stack = pe.object(vec![pe.id()]);
    ///     assert_eq!(stack.with(Vec::pop), Some(pe.id()));
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn with<R>(&self, use_it: impl FnOnce(&mut T) -> R) -> R {
        let call = call!("with");
        self.pe.perform(|node| node.monitor().check());
        self.pe.attempt(|node| node.with_object(self.handle.id, call, use_it))
    }

    /// Runs handlers until this PE's own value `is_ready`. The test must not block.
    ///
    /// ```
    /// cenju::Machine::new(3)?.run(|pe| {
    ///     let reports = pe.object(0);
    ///     reports.post(0, |reports| *reports += 1);
    ///     if pe.id() == 0 {
    ///         reports.wait_until(|&reports| reports == 3);
    ///     }
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn wait_until(&self, is_ready: impl FnMut(&T) -> bool) {
        let call = call!("Object::wait_until");
        self.pe.perform(|node| node.await_object(self.handle.id, call, is_ready));
    }

    /// A name for the object that a handler can capture.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (trigger, total) = (pe.object(()), pe.object(0));
    ///     let handle = total.handle();
    ///     trigger.call(1, move |_| drop(handle.post(0, |total| *total += 1)));
    ///     pe.settle();
    ///     assert_eq!(total.call(0, |total| *total), 2);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn handle(&self) -> Handle<T> {
        self.handle
    }
}

/// Names an [`Object`] on any PE of its run, so that a handler can post onward.
///
/// ```
/// fn relay(hops: cenju::Handle<u32>, to: usize) {
///     hops.post(to, move |count| {
///         *count += 1;
///         if to < 2 {
///             relay(hops, to + 1);
///         }
///     });
/// }
///
/// let counts = cenju::Machine::new(3)?.run(|pe| {
///     let hops = pe.object(0);
///     relay(hops.handle(), pe.id());
///     pe.settle();
///     hops.with(|count| *count)
/// })?;
/// assert_eq!(counts, [1, 2, 3]);
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Handle<T> {
    pub(super) id: ObjectId,
    value: PhantomData<fn(T) -> T>,
}

impl<T: Send + 'static> Handle<T> {
    /// [`Object::post`], from whichever PE this is called on.
    ///
    /// A handler cannot wait for room, so it may fill a queue to twice the buffer limit, and
    /// fails the run beyond that.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let number = pe.object(pe.id()).handle();
    ///     assert_eq!(number.post(1, |number| *number + 6).wait(), 7);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the calling thread is not a PE.
    #[track_caller]
    pub fn post<R: Send + 'static>(
        self,
        to: usize,
        handler: impl FnOnce(&mut T) -> R + Send + 'static,
    ) -> Pending<R> {
        let call = call!("post");
        current::require(call, |pe| self.post_from(pe, to, call, handler))
    }

    fn post_from<R: Send + 'static>(
        self,
        pe: &Pe,
        to: usize,
        call: Call,
        handler: impl FnOnce(&mut T) -> R + Send + 'static,
    ) -> Pending<R> {
        let number = self.id.number;
        Pending::post(pe, self.id, call, |node| {
            node.post(to, call, move |owner| owner.borrow_object(number, handler))
        })
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

opaque_debug!("Object", impl<T> std::fmt::Debug for Object<'_, T>);
opaque_debug!("Handle", impl<T> std::fmt::Debug for Handle<T>);
