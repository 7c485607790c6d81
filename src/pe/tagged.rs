//! Tags, which let a receiver choose among the messages from one PE.

use super::Pe;
use crate::call::Call;
use crate::transport::header::{Filter, Header, Tag};

/// A PE's sends and receives under one tag. See [`Pe::tagged`].
///
/// ```
/// cenju::Machine::new(2)?.run(|pe| {
///     let (other, heights, names) = (1 - pe.id(), pe.tagged(1), pe.tagged(2));
///     heights.send_async(other, &[1.5, 2.5]);
///     names.send_async(other, b"ab");
///     assert_eq!(names.recv_vec::<u8>(other), b"ab");
///     assert_eq!(heights.recv_vec::<f64>(other), [1.5, 2.5]);
/// })?;
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Tagged<'pe> {
    pub(super) pe: &'pe Pe,
    pub(super) tag: Tag,
}

/// What [`Pe::probe`] tells of a message that has yet to be received.
///
/// ```
/// cenju::Machine::new(1)?.run(|pe| {
///     pe.tagged(5).send_async(0, &[7, 8]);
///     let cenju::Envelope { from, tag, len, .. } = pe.probe_any();
///     pe.tagged(tag).recv(from, &mut vec![0; len]);
///     assert_eq!((from, tag, len), (0, 5, 2));
/// })?;
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Envelope {
    /// The PE that sent it.
    pub from: usize,
    /// Its tag, which is 0 if it was given none.
    pub tag: u32,
    /// Its number of elements.
    pub len: usize,
}

impl Pe {
    /// The calls that send and receive messages with this `tag`. The PE's own use tag 0.
    ///
    /// A receive passes over messages with other tags. Those stay for their own receives, and count
    /// against the [buffer limit](crate::Builder::buffer_limit) until then.
    ///
    /// ```
    /// cenju::Machine::new(1)?.run(|pe| {
    ///     pe.send_async(0, &[1]);
    ///     pe.tagged(5).send_async(0, &[2]);
    ///     assert_eq!(pe.tagged(5).recv_vec::<i32>(0), [2]);
    ///     assert_eq!(pe.recv_vec::<i32>(0), [1]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    pub fn tagged(&self, tag: u32) -> Tagged<'_> {
        Tagged { pe: self, tag: Tag::of_user(tag) }
    }

    /// Waits for a message from PE `from` with any tag, and describes the oldest that no ticket has
    /// reserved. It stays to be received.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let other = 1 - pe.id();
    ///     pe.tagged(5).send_async(other, &[7, 8]);
    ///     let tag = pe.probe(other).tag;
    ///     assert_eq!((tag, pe.tagged(tag).recv_vec(other)), (5, vec![7, 8]));
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    pub fn probe(&self, from: usize) -> Envelope {
        self.probe_as(Some(from), call!("probe"))
    }

    /// As [`probe`](Self::probe), for a message from any PE. No sender is starved.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     pe.send_async(1 - pe.id(), &[pe.id()]);
    ///     let from = pe.probe_any().from;
    ///     assert_eq!(pe.recv_vec::<usize>(from), [from]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    pub fn probe_any(&self) -> Envelope {
        self.probe_as(None, call!("probe_any"))
    }

    #[inline]
    fn probe_as(&self, from: Option<usize>, call: Call) -> Envelope {
        let Header { from, tag, count } =
            self.attempt(|node| node.probe(Filter { from, tag: None }, call));
        Envelope {
            from,
            tag: tag.to_user().expect("a probe sees only the user's tags"),
            len: count,
        }
    }
}

opaque_debug!("Tagged", impl std::fmt::Debug for Tagged<'_>);
