//! Remote procedure calls by name: the code stays on each PE, and only values travel.

use std::marker::PhantomData;

use super::{Object, Pending, current};
use crate::node::Node;
use crate::transport::context::{ObjectId, ProcedureBody};
use crate::value::Value;

type Invariant<T> = fn(T) -> T;

/// A procedure that every PE has registered on an [`Object`], taking an `A` and giving an `R`.
///
/// Its calls are handlers like any other. It is `Copy + Send`, and can be used on any PE of its run.
/// Unlike a closure, it reaches PEs in other processes.
///
/// ```
/// let balances = cenju::Machine::new(2)?.run(|pe| {
///     let account = pe.object(100);
///     let deposit = account.register(|balance, amount: i64| {
///         *balance += amount;
///         *balance
///     });
///     deposit.call(1 - pe.id(), pe.id() as i64 + 1)
/// })?;
/// assert_eq!(balances, [101, 102]);
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Procedure<A, R> {
    id: ObjectId,
    signature: PhantomData<(Invariant<A>, Invariant<R>)>,
}

impl<T: Send + 'static> Object<'_, T> {
    /// Registers a procedure on the object. Each PE runs the `body` that it gave itself.
    ///
    /// Every PE must call this, on the same object, and it is a barrier for them all.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let look_up = pe.object([10, 20, 30]).register(|table, index: usize| table[index]);
    ///     assert_eq!(look_up.call(1 - pe.id(), 2), 30);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn register<A, R>(
        &self,
        body: impl FnMut(&mut T, A) -> R + Send + 'static,
    ) -> Procedure<A, R>
    where
        A: Value + Send,
        R: Value + Send,
    {
        self.register_cyclic(|_| body)
    }

    /// As [`register`](Self::register), for a procedure that posts to itself. `make_body` is given
    /// the procedure to capture, and must not use it.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (hits, other) = (pe.object(0), 1 - pe.id());
    ///     let rally = hits.register_cyclic(|rally| {
    ///         move |hits: &mut u32, left: u32| {
    ///             *hits += 1;
    ///             if left > 1 {
    ///                 rally.post(other, left - 1);
    ///             }
    ///         }
    ///     });
    ///     rally.post(other, 5);
    ///     pe.settle();
    ///     assert_eq!(hits.with(|hits| *hits), 5);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn register_cyclic<A, R, F>(
        &self,
        make_body: impl FnOnce(Procedure<A, R>) -> F,
    ) -> Procedure<A, R>
    where
        A: Value + Send,
        R: Value + Send,
        F: FnMut(&mut T, A) -> R + Send + 'static,
    {
        let (call, object) = (call!("register", fn(A) -> R), self.handle.id.number);
        let procedure = Procedure {
            id: self.pe.attempt(|node| node.next_object(call)),
            signature: PhantomData,
        };
        let mut body =
            self.pe.node.in_callback("the closure of `register_cyclic`", || make_body(procedure));
        let body: ProcedureBody<A, R> = Box::new(move |owner, argument| {
            owner.borrow_object(object, |value| body(value, argument))
        });
        self.pe.node.export::<A, R>(procedure.id);
        self.pe.perform(|node| node.add_object(body, call, &[("object", object.get() as usize)]));
        procedure
    }
}

impl<A: Value + Send, R: Value + Send> Procedure<A, R> {
    /// Runs the procedure on PE `to`, and waits for the result.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let scale = pe.object(pe.id() + 2).register(|factor, x: usize| *factor * x);
    ///     assert_eq!(scale.call(1, 5), 15);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the calling thread is not a PE.
    #[track_caller]
    pub fn call(self, to: usize, argument: A) -> R {
        let call = call!("call");
        current::require(call, |pe| {
            pe.attempt(|node| node.call_procedure(to, self.id, argument, call))
        })
    }

    /// Has PE `to` run the procedure, and returns without waiting.
    ///
    /// ```
    /// cenju::Machine::new(3)?.run(|pe| {
    ///     let total = pe.object(0);
    ///     let add = total.register(|total, amount: usize| *total += amount);
    ///     add.post(0, pe.id());
    ///     pe.barrier();
    ///     assert_eq!(total.with(|total| *total), [3, 0, 0][pe.id()]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the calling thread is not a PE.
    #[track_caller]
    pub fn post(self, to: usize, argument: A) -> Pending<R> {
        let call = call!("post");
        let post = |node: &Node| node.post_procedure(to, self.id, argument, call);
        current::require(call, |pe| Pending::post(pe, self.id, call, post))
    }
}

impl<A, R> Copy for Procedure<A, R> {}

impl<A, R> Clone for Procedure<A, R> {
    fn clone(&self) -> Self {
        *self
    }
}

opaque_debug!("Procedure", impl<A, R> std::fmt::Debug for Procedure<A, R>);
