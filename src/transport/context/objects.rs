//! The values that requests work on: one of each on every PE, for the length of a run.

use std::any::Any;
use std::num::NonZero;

use super::Context;
use super::registry::RunId;
use crate::call::Call;
use crate::error::{ErrorKind, Result};

/// A PE's table holds `None` in place of an object that is in use.
pub(crate) type Object = Box<dyn Any + Send>;

/// The object that a registered procedure is.
pub(crate) type ProcedureBody<A, R> = Box<dyn FnMut(&Context, A) -> R + Send>;

/// The same on every PE.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ObjectId {
    run: RunId,
    pub(crate) number: ObjectNumber,
}

/// Counts from 1, which leaves a niche in each request that holds one.
pub(crate) type ObjectNumber = NonZero<u32>;

impl Context {
    /// The id that the next object will have.
    pub(crate) fn next_object(&self, call: Call) -> Result<ObjectId> {
        self.may_block(call)?;
        let number = u32::try_from(self.objects.borrow().len() + 1).ok().and_then(NonZero::new);
        let number = number
            .ok_or_else(|| self.refuse(ErrorKind::Limit, call, "the run has too many objects"))?;
        Ok(ObjectId { run: self.registry.run_id(), number })
    }

    /// Makes sure that a handle, which could have come from anywhere, is of this run.
    #[inline]
    pub(crate) fn check_object(&self, id: ObjectId, call: Call) -> Result {
        self.monitor().check()?;
        if id.run == self.registry.run_id()
            && id.number.get() as usize <= self.objects.borrow().len()
        {
            return Ok(());
        }
        Err(self.misuse(call, "the handle is of another run, or this one has ended"))
    }

    /// For the PE's own job.
    #[inline]
    pub(crate) fn with_object<T: Any, R>(
        &self,
        id: ObjectId,
        call: Call,
        use_it: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        let outcome =
            self.in_callback("the closure of `with`", || self.try_borrow(id.number, use_it));
        outcome.ok_or_else(|| self.misuse(call, "the object is already borrowed"))
    }

    /// For a handler, which never runs while an object is in use.
    #[inline]
    pub(crate) fn borrow_object<T: Any, R>(
        &self,
        number: ObjectNumber,
        use_it: impl FnOnce(&mut T) -> R,
    ) -> R {
        self.try_borrow(number, use_it)
            .expect("a procedure was used before `register_cyclic` had returned")
    }

    #[inline]
    pub(crate) fn run_procedure<A: Any, R: Any>(&self, number: ObjectNumber, argument: A) -> R {
        self.borrow_object(number, |body: &mut ProcedureBody<A, R>| body(self, argument))
    }

    #[inline]
    fn try_borrow<T: Any, R>(
        &self,
        number: ObjectNumber,
        use_it: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        struct PutBack<'a>(&'a Context, usize, Option<Object>);

        impl Drop for PutBack<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.objects.borrow_mut()[self.1] = self.2.take();
            }
        }

        let index = number.get() as usize - 1;
        let object = self.objects.borrow_mut().get_mut(index)?.take()?;
        let mut put_back = PutBack(self, index, Some(object));
        let value = put_back.2.as_mut()?.downcast_mut().expect("the collective compared the types");
        Some(use_it(value))
    }
}
