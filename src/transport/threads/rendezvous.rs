//! The rendezvous protocol: a receiver copies straight from the buffer of a sender that is waiting
//! for it.

use crate::strided::{Source, Strided};
use crate::sync::{Acquire, AtomicBool, Mutex, Relaxed, Release};

/// A PE has one, since it can be in only one blocking send.
#[derive(Default)]
pub(crate) struct Rendezvous {
    /// `Some` only inside [`Rendezvous::offer`]. The receiver holds the lock for as long as it reads.
    buffer: Mutex<Option<Borrowed>>,
    is_complete: AtomicBool,
}

struct Borrowed(Strided<*const [u8]>);

// SAFETY: it stands for a `&[u8]`.
unsafe impl Send for Borrowed {}

impl Rendezvous {
    /// Offers `source` for as long as `wait` runs. However that ends, the buffer is taken back,
    /// after any copy that has begun.
    pub(crate) fn offer<R>(&self, source: Source<'_>, wait: impl FnOnce() -> R) -> R {
        struct TakeBack<'a>(&'a Rendezvous);

        impl Drop for TakeBack<'_> {
            fn drop(&mut self) {
                *self.0.buffer.lock() = None;
            }
        }

        let _take_back = TakeBack(self);
        self.is_complete.store(false, Relaxed);
        *self.buffer.lock() = Some(Borrowed(Strided { bytes: source.bytes, shape: source.shape }));
        wait()
    }

    #[inline]
    pub(crate) fn is_complete(&self) -> bool {
        self.is_complete.load(Acquire)
    }

    /// Reads the buffer and completes the send, unless the sender has taken it back.
    pub(crate) fn read_offered<R>(&self, read: impl FnOnce(Source<'_>) -> R) -> Option<R> {
        let mut buffer = self.buffer.lock();
        let Borrowed(Strided { bytes, shape }) = buffer.take()?;
        // SAFETY: `offer` still borrows the bytes, and cannot return until it has had the lock,
        // which is held until `read` has finished with them.
        let outcome = read(Source { bytes: unsafe { &*bytes }, shape });
        drop(buffer);
        self.is_complete.store(true, Release);
        Some(outcome)
    }
}
