//! MPI's point-to-point calls, on bytes. Only the multiplexer holds these types, which keeps rule 1.

use std::ffi::c_int;
use std::mem::{ManuallyDrop, MaybeUninit, forget};

use mpi::ffi;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{AsRaw, Communicator, FromRaw, Group};

use crate::transport::wire::Buffer;

/// The most bytes in one MPI message, whose count must fit in an `int`.
pub(super) const PIECE: usize = 16 << 20;

/// A communicator of all the ranks, which no other code in the process knows.
pub(super) struct Channel(ffi::MPI_Comm);

// SAFETY: a handle is good on any thread that rule 1 lets call MPI.
unsafe impl Send for Channel {}

pub(super) struct Request(ffi::MPI_Request);

// SAFETY: as for `Channel`.
unsafe impl Send for Request {}

/// When a send is done.
#[derive(Clone, Copy)]
pub(super) enum Until {
    Copied,
    Received,
}

impl Channel {
    /// Collective. The communicator lasts as long as MPI does.
    pub(super) fn new(world: &SimpleCommunicator) -> Self {
        let communicator = world.duplicate();
        let handle = communicator.as_raw();
        forget(communicator);
        // SAFETY: rule 1, and both handles are valid. From here on a call that returns has worked.
        unsafe { ffi::MPI_Comm_set_errhandler(handle, ffi::RSMPI_ERRORS_ARE_FATAL) };
        Self(handle)
    }

    /// A new communicator of `ranks`, which all make this call.
    pub(super) fn subset(&self, ranks: &[usize]) -> SimpleCommunicator {
        // SAFETY: the handle is a live duplicate of the world, and the wrapper never frees it.
        let all = ManuallyDrop::new(unsafe { SimpleCommunicator::from_raw(self.0) });
        let ranks = Vec::from_iter(ranks.iter().map(|&rank| rank as c_int));
        all.split_by_subgroup(&all.group().include(&ranks)).expect("the caller is one of the ranks")
    }

    /// # Safety
    ///
    /// The caller keeps rule 2 for `bytes`.
    pub(super) unsafe fn send(&self, to: usize, tag: u16, bytes: &[u8], until: Until) -> Request {
        let start = match until {
            Until::Copied => ffi::MPI_Isend,
            Until::Received => ffi::MPI_Issend,
        };
        let (address, count) = (bytes.as_ptr().cast(), count(bytes.len()));
        let mut request = MaybeUninit::uninit();
        // SAFETY: rules 1 and 2. MPI reads no more than `count` bytes, and writes the handle.
        unsafe {
            let (byte, handle) = (ffi::RSMPI_UINT8_T, request.as_mut_ptr());
            start(address, count, byte, to as c_int, tag.into(), self.0, handle);
            Request(request.assume_init())
        }
    }

    /// # Safety
    ///
    /// The caller keeps rule 2 for `bytes`.
    pub(super) unsafe fn receive(&self, from: usize, tag: u16, bytes: &mut [u8]) -> Request {
        let (address, count) = (bytes.as_mut_ptr().cast(), count(bytes.len()));
        let mut request = MaybeUninit::uninit();
        // SAFETY: rules 1 and 2. Whatever was sent, MPI writes at most `count` bytes and the handle.
        unsafe {
            let (byte, handle) = (ffi::RSMPI_UINT8_T, request.as_mut_ptr());
            ffi::MPI_Irecv(address, count, byte, from as c_int, tag.into(), self.0, handle);
            Request(request.assume_init())
        }
    }

    /// Starts to receive the next message from any rank, if there is one.
    pub(super) fn accept(&self) -> Option<Incoming> {
        let (mut is_found, mut count) = (0, 0);
        let (mut message, mut status) = (MaybeUninit::uninit(), MaybeUninit::zeroed());
        // SAFETY: rule 1. A status is made of integers, so zeros will do where MPI writes nothing.
        let status: ffi::MPI_Status = unsafe {
            let (from, tag) = (ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_ANY_TAG);
            let (message, found) = (message.as_mut_ptr(), status.as_mut_ptr());
            ffi::MPI_Improbe(from, tag, self.0, &mut is_found, message, found);
            status.assume_init()
        };
        if is_found == 0 {
            return None;
        }
        // SAFETY: rule 1, and the status is that of a message.
        unsafe { ffi::MPI_Get_count(&status, ffi::RSMPI_UINT8_T, &mut count) };
        let length = usize::try_from(count).expect("no message is longer than a piece");
        let (mut buffer, mut request) = (Buffer::with_capacity(length), MaybeUninit::uninit());
        // SAFETY: rule 1. The probe wrote `message`, and the buffer has room for it. `Incoming`
        // keeps rule 2.
        let request = unsafe {
            let (address, byte) = (buffer.as_mut_ptr().cast(), ffi::RSMPI_UINT8_T);
            ffi::MPI_Imrecv(address, count, byte, message.as_mut_ptr(), request.as_mut_ptr());
            Request(request.assume_init())
        };
        let (from, tag) = (status.MPI_SOURCE as usize, status.MPI_TAG as u16);
        Some(Incoming { from, tag, length, request, buffer: Some(buffer) })
    }
}

fn count(bytes: usize) -> c_int {
    c_int::try_from(bytes).expect("no message is longer than a piece")
}

impl Request {
    /// Once true, it stays so.
    pub(super) fn is_done(&mut self) -> bool {
        let mut is_done = 0;
        // SAFETY: rule 1. The handle is live, or else MPI has made it null, which is allowed.
        unsafe { ffi::MPI_Test(&mut self.0, &mut is_done, ffi::RSMPI_STATUS_IGNORE) };
        is_done != 0
    }
}

/// A message that is being received.
pub(super) struct Incoming {
    pub(super) from: usize,
    pub(super) tag: u16,
    length: usize,
    request: Request,
    /// `None` once the request is done.
    buffer: Option<Buffer>,
}

impl Incoming {
    /// Gives the message once, when it is all there.
    pub(super) fn take(&mut self) -> Option<Buffer> {
        let mut buffer = self.buffer.take_if(|_| self.request.is_done())?;
        // SAFETY: the request is done, so MPI has written the `length` bytes that the probe found.
        unsafe { buffer.set_len(self.length) };
        Some(buffer)
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        // Rule 2.
        forget(self.buffer.take());
    }
}
