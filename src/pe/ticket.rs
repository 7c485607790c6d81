//! A receive that has been posted, and is completed later.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Pe, Tagged};
use crate::call::Call;
use crate::strided::Layout;
use crate::transport::header::Filter;

/// The right to one message. See [`Pe::recv_async`].
///
/// A ticket that is dropped keeps its claim. If its message comes, nobody can receive it, and the
/// run fails.
///
/// ```
/// let seen = cenju::Machine::new(2)?.run(|pe| {
///     let ticket = pe.recv_async(1 - pe.id());
///     pe.send(1 - pe.id(), &[pe.id()]);
///     let mut other = [0_usize];
///     ticket.wait(&mut other);
///     other[0]
/// })?;
/// assert_eq!(seen, [1, 0]);
/// # Ok::<(), cenju::Error>(())
/// ```
///
/// A ticket is good for one wait:
///
/// ```compile_fail,E0382
/// cenju::Machine::new(1).unwrap().run(|pe| {
///     let ticket = pe.recv_async(0);
///     ticket.wait(&mut [0]);
///     ticket.wait(&mut [0]);
/// });
/// ```
#[must_use = "only `wait` gives the message"]
pub struct Ticket<'pe, T> {
    pe: &'pe Pe,
    filter: Filter,
    number: u64,
    element: PhantomData<fn() -> T>,
}

impl<'pe, T: Pod> Ticket<'pe, T> {
    pub(super) fn issue(Tagged { pe, tag }: Tagged<'pe>, from: usize, call: Call) -> Self {
        let number = pe.attempt_or(|| u64::MAX, |node| node.issue_ticket(from, tag, call));
        Self { pe, filter: Filter::exactly(from, tag), number, element: PhantomData }
    }

    /// Polls, and says whether [`wait`](Self::wait) would return at once.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut buffer) = (1 - pe.id(), [0; 2]);
    ///     let ticket = pe.recv_async(other);
    ///     pe.send(other, &[7, 8]);
    ///     while !ticket.is_ready() {}
    ///     ticket.wait(&mut buffer);
    ///     assert_eq!(buffer, [7, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn is_ready(&self) -> bool {
        self.pe.poll();
        self.pe.node.is_filled(self.number)
    }

    /// Waits for the message, and copies it into `buffer`.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut buffer) = (1 - pe.id(), [0; 2]);
    ///     pe.send_async(other, &[7, 8]);
    ///     pe.recv_async(other).wait(&mut buffer);
    ///     assert_eq!(buffer, [7, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn wait(self, buffer: &mut [T]) {
        self.wait_as(Layout::whole(buffer), buffer, call!("Ticket::wait", T));
    }

    /// The strided form of [`wait`](Self::wait).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut buffer) = (1 - pe.id(), [0; 3]);
    ///     pe.send_async(other, &[7, 8]);
    ///     pe.recv_async(other).wait_strided(&mut buffer, 2, 2);
    ///     assert_eq!(buffer, [7, 0, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn wait_strided(self, buffer: &mut [T], count: usize, stride: usize) {
        self.wait_as(Layout { count, stride }, buffer, call!("Ticket::wait_strided", T));
    }

    fn wait_as(self, layout: Layout, buffer: &mut [T], call: Call) {
        self.pe.perform(|node| {
            node.wait_ticket(self.filter, self.number, node.target(buffer, layout, call)?, call)
        });
    }
}

opaque_debug!("Ticket", impl<T> std::fmt::Debug for Ticket<'_, T>);
