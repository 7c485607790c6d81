//! The part of a PE that is the same on every transport: its identity, its objects, the checks of
//! a call's arguments, and the errors that they raise.

mod objects;
mod registry;
mod requests;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt;

pub(crate) use objects::{ObjectId, ObjectNumber, ProcedureBody};
pub(crate) use registry::Registry;
pub(super) use requests::Request;
pub(crate) use requests::{PostResult, Promise};

use super::reduction::Reduction;
use crate::call::Call;
use crate::error::{Error, ErrorKind, Payload, Result, Stopped};
use crate::strided::{Layout, Source, Target};
use crate::sync::Arc;
use crate::wait::{Monitor, Precedence, Waiter};

/// The bytes that a callback can queue, however small the buffer limit is.
const LEAST_HEADROOM: usize = 1 << 20;

/// One PE's own state. It lasts as long as the machine.
pub(crate) struct Context {
    pub(crate) waiter: Waiter,
    pub(crate) registry: Arc<Registry>,
    /// The PE's index among those of this process.
    pub(crate) local_index: usize,
    /// Names the user's callback that the PE is in. A callback must not block.
    pub(super) callback: Cell<Option<&'static str>>,
    /// Whether the PE may have anything to do for others while it waits, in this run.
    pub(crate) has_background_work: Cell<bool>,
    pub(crate) service: requests::Service,
    pub(crate) objects: RefCell<Vec<Option<objects::Object>>>,
    /// The non-blocking reductions that await a message.
    pub(crate) reductions: RefCell<VecDeque<Reduction>>,
    /// The highest label of any team that the PE has been in.
    pub(crate) last_label: Cell<usize>,
}

impl Context {
    pub(super) fn new(id: usize, local_index: usize, registry: Arc<Registry>) -> Self {
        Self {
            waiter: Waiter::new(id, registry.monitor.clone()),
            local_index,
            callback: Cell::new(None),
            has_background_work: Cell::new(false),
            service: requests::Service::new(id, &registry),
            objects: RefCell::default(),
            reductions: RefCell::default(),
            last_label: Cell::new(0),
            registry,
        }
    }

    #[inline]
    pub(crate) fn id(&self) -> usize {
        self.waiter.pe()
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.registry.world.members().len()
    }

    #[inline]
    pub(crate) fn monitor(&self) -> &Monitor {
        self.waiter.monitor()
    }

    /// Records a panic of the job or of a handler, unless it is only the run being stopped.
    /// `sender` is the PE whose request it was.
    #[cold]
    pub(crate) fn caught(
        &self,
        payload: Payload,
        sender: Option<usize>,
        precedence: Precedence,
    ) -> Stopped {
        // A `Stopped` from another machine's PE is a failure of this one.
        if payload.is::<Stopped>() && self.monitor().check().is_err() {
            return Stopped;
        }
        self.monitor().fail(Error::panic(self.id(), sender, payload), precedence)
    }

    #[inline]
    pub(crate) fn source<'a, T: bytemuck::Pod>(
        &self,
        buffer: &'a [T],
        layout: Layout,
        call: Call,
    ) -> Result<Source<'a>> {
        Source::of(buffer, layout)
            .ok_or_else(|| self.out_of_bounds(layout, 0, "buffer", buffer.len(), call))
    }

    #[inline]
    pub(crate) fn target<'a, T: bytemuck::Pod>(
        &self,
        buffer: &'a mut [T],
        layout: Layout,
        call: Call,
    ) -> Result<Target<'a>> {
        let length = buffer.len();
        Target::of_mut(buffer, layout)
            .ok_or_else(|| self.out_of_bounds(layout, 0, "buffer", length, call))
    }

    #[cold]
    pub(crate) fn out_of_bounds(
        &self,
        Layout { count, stride }: Layout,
        offset: usize,
        what: &str,
        length: usize,
        call: Call,
    ) -> Stopped {
        let apart = match stride {
            0 => return self.misuse(call, "the stride is 0"),
            1 => String::new(),
            _ => format!(", {stride} apart,"),
        };
        self.misuse(
            call,
            format_args!(
                "{count} elements{apart} from offset {offset} do not fit in a {what} of {length}"
            ),
        )
    }

    /// Lets a callback exceed the buffer limit. It cannot wait for room, and it may well be running
    /// because its own PE is waiting for room in that queue.
    #[cold]
    pub(super) fn use_headroom(
        &self,
        has_room: impl FnOnce(usize) -> bool,
        callback: &str,
        to: usize,
        call: Call,
    ) -> Result {
        let limit = self.registry.buffer_limit;
        if has_room(limit.saturating_mul(2).max(LEAST_HEADROOM)) {
            return Ok(());
        }
        let cause = format_args!(
            "its queue to PE {to} is far past the buffer limit of {limit} bytes, and {callback} must not block"
        );
        Err(self.refuse(ErrorKind::Limit, call, cause))
    }

    /// Begins each blocking call. It fails in a callback even if it would not have had to wait.
    #[inline]
    pub(crate) fn may_block(&self, call: Call) -> Result {
        self.monitor().check()?;
        match self.callback.get() {
            None => Ok(()),
            Some(callback) => Err(self.misuse(call, format_args!("{callback} must not block"))),
        }
    }

    #[inline]
    pub(crate) fn check_pe(&self, pe: usize, call: Call) -> Result {
        if pe < self.count() {
            return Ok(());
        }
        let last = self.count() - 1;
        Err(self.misuse(call, format_args!("there is no PE {pe}: the last is PE {last}")))
    }

    #[cold]
    pub(crate) fn misuse(&self, call: Call, cause: impl fmt::Display) -> Stopped {
        self.refuse(ErrorKind::Misuse, call, cause)
    }

    #[cold]
    pub(crate) fn refuse(&self, kind: ErrorKind, call: Call, cause: impl fmt::Display) -> Stopped {
        self.waiter
            .fail(Error::new(kind, format_args!("PE {} called {call}, but {cause}", self.id())))
    }

    /// Runs some of the user's code that must not block. `name` says what it is.
    #[inline]
    pub(crate) fn in_callback<R>(&self, name: &'static str, body: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a Context, Option<&'static str>);

        impl Drop for Restore<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.callback.set(self.1);
            }
        }

        let _restore = Restore(self, self.callback.replace(Some(name)));
        body()
    }

    pub(super) fn left_unreceived(&self, from: usize, sent_by: impl fmt::Display) {
        let text = format!(
            "PE {} returned without receiving the message that PE {from} sent with {sent_by}",
            self.id()
        );
        self.waiter.fail(Error::new(ErrorKind::Unreceived, text));
    }

    #[cold]
    pub(super) fn message_mismatch(
        &self,
        from: usize,
        sent_by: impl fmt::Display,
        count: usize,
        wanted: usize,
        call: Call,
    ) -> Stopped {
        let text = format!(
            "mismatched message: PE {} called {call} with length {wanted}, but PE {from} called {sent_by} with length {count}",
            self.id()
        );
        self.waiter.fail(Error::new(ErrorKind::Mismatch, text))
    }
}
