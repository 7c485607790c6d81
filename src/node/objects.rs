//! The values that requests work on: one of each on every PE, for the length of a run.

use std::any::Any;
use std::num::NonZero;

use super::Node;
use super::registry::RunId;
use crate::barrier::Arguments;
use crate::call::Call;
use crate::error::{ErrorKind, Stopped};
use crate::wait::Awaited;

/// A PE's table holds `None` in place of an object that is in use.
pub(super) type Object = Box<dyn Any + Send>;

/// The same on every PE.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ObjectId {
    run: RunId,
    pub(crate) number: ObjectNumber,
}

/// Counts from 1, which leaves a niche in each request that holds one.
pub(crate) type ObjectNumber = NonZero<u32>;

impl Node {
    /// The id that the next object will have.
    pub(crate) fn next_object(&self, call: Call) -> Result<ObjectId, Stopped> {
        self.may_block(call)?;
        let number = u32::try_from(self.objects.borrow().len() + 1).ok().and_then(NonZero::new);
        let number = number
            .ok_or_else(|| self.refuse(ErrorKind::Limit, call, "the run has too many objects"))?;
        Ok(ObjectId { run: self.registry.run_id(), number })
    }

    /// Collective. `arguments` are the objects that this one depends on.
    pub(crate) fn add_object(
        &self,
        value: impl Any + Send,
        call: Call,
        arguments: &Arguments,
    ) -> Result<(), Stopped> {
        // A PE that has left the barrier may send a request to one that is still in it.
        self.objects.borrow_mut().push(Some(Box::new(value)));
        self.open_service();
        self.meet(self.world(), call, arguments)
    }

    /// Makes sure that a handle, which could have come from anywhere, is of this run.
    #[inline]
    pub(crate) fn check_object(&self, id: ObjectId, call: Call) -> Result<(), Stopped> {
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
    ) -> Result<R, Stopped> {
        let outcome =
            self.in_callback("the closure of `with`", || self.try_borrow(id.number, use_it));
        outcome.ok_or_else(|| self.misuse(call, "the object is already borrowed"))
    }

    pub(crate) fn await_object<T: Any>(
        &self,
        id: ObjectId,
        call: Call,
        mut is_ready: impl FnMut(&T) -> bool,
    ) -> Result<(), Stopped> {
        self.may_block(call)?;
        while !self.with_object(id, call, |value| is_ready(value))? {
            let served = self.service.served.get();
            self.wait(call, Awaited::Progress, || self.service.served.get() != served)?;
        }
        Ok(())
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
    fn try_borrow<T: Any, R>(
        &self,
        number: ObjectNumber,
        use_it: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        struct PutBack<'a>(&'a Node, usize, Option<Object>);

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
