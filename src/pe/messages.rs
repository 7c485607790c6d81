//! Send and receive.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::Pe;
use crate::call::Call;
use crate::strided::Layout;

/// Messages. Those from one PE to another arrive in the order in which they were sent, however they
/// were sent, and each must be received with the same element type and number of elements.
///
/// A strided form uses `count` elements of its buffer, `stride` apart, starting with the first. The
/// two ends may have different strides.
///
/// ```
/// let columns = cenju::Machine::new(2)?.run(|pe| {
///     let matrix = [1, 2, 3, 4, 5, 6].map(|x| x + 10 * pe.id());
///     pe.send_async_strided(1 - pe.id(), &matrix[2..], 2, 3);
///     let mut column = [0_usize; 2];
///     pe.recv(1 - pe.id(), &mut column);
///     column
/// })?;
/// assert_eq!(columns, [[13, 16], [3, 6]]);
/// # Ok::<(), cenju::Error>(())
/// ```
impl Pe {
    /// Returns once PE `to` has the data, which it takes straight from `data`.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     if pe.id() == 0 {
    ///         pe.send(1, &[7, 8]);
    ///     } else {
    ///         let mut buffer = [0; 2];
    ///         pe.recv(0, &mut buffer);
    ///         assert_eq!(buffer, [7, 8]);
    ///     }
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn send<T: Pod>(&self, to: usize, data: &[T]) {
        self.send_as(to, data, Layout::whole(data), call!("send", T));
    }

    /// The strided form of [`send`](Self::send).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     if pe.id() == 0 {
    ///         pe.send_strided(1, &[1, 2, 3, 4], 2, 3);
    ///     } else {
    ///         let mut buffer = [0; 2];
    ///         pe.recv(0, &mut buffer);
    ///         assert_eq!(buffer, [1, 4]);
    ///     }
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn send_strided<T: Pod>(&self, to: usize, data: &[T], count: usize, stride: usize) {
        self.send_as(to, data, Layout { count, stride }, call!("send_strided", T));
    }

    /// Copies `data` into the queue to PE `to`, and returns.
    ///
    /// It waits only if that queue has reached the [buffer limit](crate::Builder::buffer_limit).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut buffer) = (1 - pe.id(), [0; 2]);
    ///     pe.send_async(other, &[7, 8]);
    ///     pe.recv(other, &mut buffer);
    ///     assert_eq!(buffer, [7, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn send_async<T: Pod>(&self, to: usize, data: &[T]) {
        self.send_async_as(to, data, Layout::whole(data), call!("send_async", T));
    }

    /// The strided form of [`send_async`](Self::send_async).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut buffer) = (1 - pe.id(), [0; 2]);
    ///     pe.send_async_strided(other, &[1, 2, 3, 4], 2, 3);
    ///     pe.recv(other, &mut buffer);
    ///     assert_eq!(buffer, [1, 4]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn send_async_strided<T: Pod>(&self, to: usize, data: &[T], count: usize, stride: usize) {
        self.send_async_as(to, data, Layout { count, stride }, call!("send_async_strided", T));
    }

    /// Waits for the next message from PE `from`, and copies it into `buffer`.
    ///
    /// ```
    /// cenju::Machine::new(3)?.run(|pe| {
    ///     let mut previous = [0_usize];
    ///     pe.send_async((pe.id() + 1) % 3, &[pe.id()]);
    ///     pe.recv((pe.id() + 2) % 3, &mut previous);
    ///     assert_eq!(previous[0], [2, 0, 1][pe.id()]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn recv<T: Pod>(&self, from: usize, buffer: &mut [T]) {
        self.recv_as(from, Layout::whole(buffer), buffer, call!("recv", T));
    }

    /// The strided form of [`recv`](Self::recv).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut buffer) = (1 - pe.id(), [0; 3]);
    ///     pe.send_async(other, &[7, 8]);
    ///     pe.recv_strided(other, &mut buffer, 2, 2);
    ///     assert_eq!(buffer, [7, 0, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn recv_strided<T: Pod>(&self, from: usize, buffer: &mut [T], count: usize, stride: usize) {
        self.recv_as(from, Layout { count, stride }, buffer, call!("recv_strided", T));
    }

    /// Receives the next message from PE `from` if it has arrived, and says whether it had.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut buffer) = (1 - pe.id(), [0; 2]);
    ///     assert!(!pe.try_recv(other, &mut buffer));
    ///     pe.barrier();
    ///     pe.send_async(other, &[7, 8]);
    ///     while !pe.try_recv(other, &mut buffer) {}
    ///     assert_eq!(buffer, [7, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    #[must_use = "the buffer is unchanged if there was no message"]
    pub fn try_recv<T: Pod>(&self, from: usize, buffer: &mut [T]) -> bool {
        self.try_recv_as(from, Layout::whole(buffer), buffer, call!("try_recv", T))
    }

    /// The strided form of [`try_recv`](Self::try_recv).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut buffer) = (1 - pe.id(), [0; 3]);
    ///     pe.send_async(other, &[7, 8]);
    ///     while !pe.try_recv_strided(other, &mut buffer, 2, 2) {}
    ///     assert_eq!(buffer, [7, 0, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    #[must_use = "the buffer is unchanged if there was no message"]
    pub fn try_recv_strided<T: Pod>(
        &self,
        from: usize,
        buffer: &mut [T],
        count: usize,
        stride: usize,
    ) -> bool {
        self.try_recv_as(from, Layout { count, stride }, buffer, call!("try_recv_strided", T))
    }

    /// Waits for a message from any PE, and returns that PE's number. No sender is starved.
    ///
    /// ```
    /// cenju::Machine::new(3)?.run(|pe| {
    ///     if pe.id() > 0 {
    ///         return pe.send(0, &[10 * pe.id()]);
    ///     }
    ///     for _ in 1..pe.count() {
    ///         let mut result = [0_usize];
    ///         let sender = pe.recv_any(&mut result);
    ///         assert_eq!(result, [10 * sender]);
    ///     }
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn recv_any<T: Pod>(&self, buffer: &mut [T]) -> usize {
        self.recv_any_as(Layout::whole(buffer), buffer, call!("recv_any", T))
    }

    /// The strided form of [`recv_any`](Self::recv_any).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut buffer) = (1 - pe.id(), [0; 3]);
    ///     pe.send_async(other, &[7, 8]);
    ///     assert_eq!(pe.recv_any_strided(&mut buffer, 2, 2), other);
    ///     assert_eq!(buffer, [7, 0, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn recv_any_strided<T: Pod>(&self, buffer: &mut [T], count: usize, stride: usize) -> usize {
        self.recv_any_as(Layout { count, stride }, buffer, call!("recv_any_strided", T))
    }

    /// Reserves the next message from PE `from`. Later receives take the messages after it.
    ///
    /// The message is accepted whenever this PE waits or polls, so a blocking
    /// [`send`](Self::send) to a ticket does not need the ticket to be waited for.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (other, mut first, mut second) = (1 - pe.id(), [0], [0]);
    ///     pe.send_async(other, &[1]);
    ///     pe.send_async(other, &[2]);
    ///     let ticket = pe.recv_async(other);
    ///     pe.recv(other, &mut second);
    ///     ticket.wait(&mut first);
    ///     assert_eq!((first, second), ([1], [2]));
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn recv_async<T: Pod>(&self, from: usize) -> Ticket<'_, T> {
        let call = call!("recv_async", T);
        let number = self.attempt_or(|| 0, |node| node.issue_ticket(from, call));
        Ticket { pe: self, from, number, element: PhantomData }
    }

    #[inline]
    fn send_as<T: Pod>(&self, to: usize, data: &[T], layout: Layout, call: Call) {
        self.perform(|node| node.send(to, node.source(data, layout, call)?, call));
    }

    #[inline]
    fn send_async_as<T: Pod>(&self, to: usize, data: &[T], layout: Layout, call: Call) {
        self.perform(|node| node.send_async(to, node.source(data, layout, call)?, call));
    }

    #[inline]
    fn recv_as<T: Pod>(&self, from: usize, layout: Layout, buffer: &mut [T], call: Call) {
        self.perform(|node| node.recv(from, node.target(buffer, layout, call)?, call));
    }

    fn try_recv_as<T: Pod>(
        &self,
        from: usize,
        layout: Layout,
        buffer: &mut [T],
        call: Call,
    ) -> bool {
        self.attempt_or(
            || false,
            |node| node.try_recv(from, node.target(buffer, layout, call)?, call),
        )
    }

    fn recv_any_as<T: Pod>(&self, layout: Layout, buffer: &mut [T], call: Call) -> usize {
        self.attempt(|node| node.recv_any(node.target(buffer, layout, call)?, call))
    }
}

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
    from: usize,
    number: u64,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Ticket<'_, T> {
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
            node.wait_ticket(self.from, self.number, node.target(buffer, layout, call)?, call)
        });
    }
}

opaque_debug!("Ticket", impl<T> std::fmt::Debug for Ticket<'_, T>);
