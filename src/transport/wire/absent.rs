//! Stands for `wire` in a build without MPI.

use crate::error::{Error, ErrorKind};

pub(crate) fn is_launched() -> bool {
    false
}

pub(crate) fn has_ended() -> bool {
    false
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

    pub(crate) fn ranks(&self) -> usize {
        match *self {}
    }
}
