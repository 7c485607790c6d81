//! The wire of a build without MPI. None can exist, so all that would use one is compiled away.

use std::collections::VecDeque;
use std::fmt::Display;
use std::marker::PhantomData;

use super::{Arrival, Body, Buffer, Unsent};
use crate::error::{Error, ErrorKind};

pub(crate) const IS_BUILT_IN: bool = false;

pub(crate) fn is_launched() -> bool {
    false
}

pub(crate) fn has_ended() -> bool {
    false
}

pub(crate) fn abort(cause: impl Display, _status: i32) -> ! {
    unreachable!("without MPI there is no job to end, yet {cause}")
}

pub(crate) enum Wire {}

impl Wire {
    pub(crate) fn open() -> Result<Self, Error> {
        let message = "`Transport::Mpi` needs cenju to be built with the feature `mpi`";
        Err(Error::new(ErrorKind::Setting, message))
    }

    pub(crate) fn check() -> Result<(), Error> {
        Self::open().map(|_| ())
    }

    pub(crate) fn rank(&self) -> usize {
        match *self {}
    }

    pub(crate) fn ranks(&self) -> usize {
        match *self {}
    }

    pub(crate) fn send(&self, _: usize, _: Buffer) -> Option<u64> {
        match *self {}
    }

    pub(crate) fn has_sent(&self, Unsent { to: _to, serial: _serial }: Unsent) -> bool {
        match *self {}
    }

    pub(crate) fn receive(&self, _: &mut VecDeque<Arrival>) {
        match *self {}
    }

    pub(crate) fn is_busy(&self) -> bool {
        match *self {}
    }

    pub(crate) fn takes_bodies(&self) -> bool {
        match *self {}
    }

    pub(crate) fn send_body(&self, _: usize, _: Buffer) -> Body {
        match *self {}
    }

    pub(crate) fn has_bodies_out(&self) -> bool {
        match *self {}
    }

    pub(crate) fn receive_body(&self, _: usize, _: Body, _: &mut [u8]) {
        match *self {}
    }

    pub(crate) fn scope<'a, R>(&self, _: &dyn Fn(), _: impl FnOnce(&SendScope<'_, 'a>) -> R) -> R {
        match *self {}
    }
}

pub(crate) struct SendScope<'w, 'a>(&'w Wire, PhantomData<&'a [u8]>);

impl<'a> SendScope<'_, 'a> {
    pub(crate) fn send_body(&self, _: usize, _: &'a [u8]) -> Body {
        match *self.0 {}
    }
}
