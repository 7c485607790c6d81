//! Send and receive, which a PE and its tags have alike.

use bytemuck::Pod;

use super::{Pe, Tagged, Ticket};
use crate::call::Call;
use crate::strided::Layout;
use crate::transport::header::Filter;

/// `$owner` comes before each name in messages, `$on` is the receiver in examples, and `$pe` is the
/// lifetime of the PE.
macro_rules! messages {
    ($owner:literal, $on:literal, $pe:lifetime) => {
        /// Returns once PE `to` has the data, which it takes straight from `data`.
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     if pe.id() == 0 {
        #[doc = concat!("        ", $on, ".send(1, &[7, 8]);")]
        ///     } else {
        ///         let mut buffer = [0; 2];
        #[doc = concat!("        ", $on, ".recv(0, &mut buffer);")]
        ///         assert_eq!(buffer, [7, 8]);
        ///     }
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[inline]
        #[track_caller]
        pub fn send<T: Pod>(&self, to: usize, data: &[T]) {
            self.channel().send_as(
                to,
                data,
                Layout::whole(data),
                call!(concat!($owner, "send"), T),
            );
        }

        /// The strided form of [`send`](Self::send).
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     if pe.id() == 0 {
        #[doc = concat!("        ", $on, ".send_strided(1, &[1, 2, 3, 4], 2, 3);")]
        ///     } else {
        ///         let mut buffer = [0; 2];
        #[doc = concat!("        ", $on, ".recv(0, &mut buffer);")]
        ///         assert_eq!(buffer, [1, 4]);
        ///     }
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[inline]
        #[track_caller]
        pub fn send_strided<T: Pod>(&self, to: usize, data: &[T], count: usize, stride: usize) {
            self.channel().send_as(
                to,
                data,
                Layout { count, stride },
                call!(concat!($owner, "send_strided"), T),
            );
        }

        /// Copies `data` into the queue to PE `to`, and returns.
        ///
        /// It waits only if that queue has reached the [buffer limit](crate::Builder::buffer_limit).
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let (other, mut buffer) = (1 - pe.id(), [0; 2]);
        #[doc = concat!("    ", $on, ".send_async(other, &[7, 8]);")]
        #[doc = concat!("    ", $on, ".recv(other, &mut buffer);")]
        ///     assert_eq!(buffer, [7, 8]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[inline]
        #[track_caller]
        pub fn send_async<T: Pod>(&self, to: usize, data: &[T]) {
            self.channel().send_async_as(
                to,
                data,
                Layout::whole(data),
                call!(concat!($owner, "send_async"), T),
            );
        }

        /// The strided form of [`send_async`](Self::send_async).
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let (other, mut buffer) = (1 - pe.id(), [0; 2]);
        #[doc = concat!("    ", $on, ".send_async_strided(other, &[1, 2, 3, 4], 2, 3);")]
        #[doc = concat!("    ", $on, ".recv(other, &mut buffer);")]
        ///     assert_eq!(buffer, [1, 4]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[inline]
        #[track_caller]
        pub fn send_async_strided<T: Pod>(
            &self,
            to: usize,
            data: &[T],
            count: usize,
            stride: usize,
        ) {
            self.channel().send_async_as(
                to,
                data,
                Layout { count, stride },
                call!(concat!($owner, "send_async_strided"), T),
            );
        }

        /// Waits for the next message from PE `from`, and copies it into `buffer`.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        ///     let mut previous = [0_usize];
        #[doc = concat!("    ", $on, ".send_async((pe.id() + 1) % 3, &[pe.id()]);")]
        #[doc = concat!("    ", $on, ".recv((pe.id() + 2) % 3, &mut previous);")]
        ///     assert_eq!(previous[0], [2, 0, 1][pe.id()]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[inline]
        #[track_caller]
        pub fn recv<T: Pod>(&self, from: usize, buffer: &mut [T]) {
            self.channel().recv_as(
                from,
                Layout::whole(buffer),
                buffer,
                call!(concat!($owner, "recv"), T),
            );
        }

        /// The strided form of [`recv`](Self::recv).
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let (other, mut buffer) = (1 - pe.id(), [0; 3]);
        #[doc = concat!("    ", $on, ".send_async(other, &[7, 8]);")]
        #[doc = concat!("    ", $on, ".recv_strided(other, &mut buffer, 2, 2);")]
        ///     assert_eq!(buffer, [7, 0, 8]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[inline]
        #[track_caller]
        pub fn recv_strided<T: Pod>(
            &self,
            from: usize,
            buffer: &mut [T],
            count: usize,
            stride: usize,
        ) {
            self.channel().recv_as(
                from,
                Layout { count, stride },
                buffer,
                call!(concat!($owner, "recv_strided"), T),
            );
        }

        /// Receives the next message from PE `from` if it has arrived, and says whether it had.
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let (other, mut buffer) = (1 - pe.id(), [0; 2]);
        #[doc = concat!("    assert!(!", $on, ".try_recv(other, &mut buffer));")]
        ///     pe.barrier();
        #[doc = concat!("    ", $on, ".send_async(other, &[7, 8]);")]
        #[doc = concat!("    while !", $on, ".try_recv(other, &mut buffer) {}")]
        ///     assert_eq!(buffer, [7, 8]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        #[must_use = "the buffer is unchanged if there was no message"]
        pub fn try_recv<T: Pod>(&self, from: usize, buffer: &mut [T]) -> bool {
            self.channel().try_recv_as(
                from,
                Layout::whole(buffer),
                buffer,
                call!(concat!($owner, "try_recv"), T),
            )
        }

        /// The strided form of [`try_recv`](Self::try_recv).
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let (other, mut buffer) = (1 - pe.id(), [0; 3]);
        #[doc = concat!("    ", $on, ".send_async(other, &[7, 8]);")]
        #[doc = concat!("    while !", $on, ".try_recv_strided(other, &mut buffer, 2, 2) {}")]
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
            self.channel().try_recv_as(
                from,
                Layout { count, stride },
                buffer,
                call!(concat!($owner, "try_recv_strided"), T),
            )
        }

        /// Waits for a message from any PE, and returns that PE's number. No sender is starved.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        ///     if pe.id() > 0 {
        #[doc = concat!("        return ", $on, ".send(0, &[10 * pe.id()]);")]
        ///     }
        ///     for _ in 1..pe.count() {
        ///         let mut result = [0_usize];
        #[doc = concat!("        let sender = ", $on, ".recv_any(&mut result);")]
        ///         assert_eq!(result, [10 * sender]);
        ///     }
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn recv_any<T: Pod>(&self, buffer: &mut [T]) -> usize {
            self.channel().recv_any_as(
                Layout::whole(buffer),
                buffer,
                call!(concat!($owner, "recv_any"), T),
            )
        }

        /// The strided form of [`recv_any`](Self::recv_any).
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let (other, mut buffer) = (1 - pe.id(), [0; 3]);
        #[doc = concat!("    ", $on, ".send_async(other, &[7, 8]);")]
        #[doc = concat!("    assert_eq!(", $on, ".recv_any_strided(&mut buffer, 2, 2), other);")]
        ///     assert_eq!(buffer, [7, 0, 8]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn recv_any_strided<T: Pod>(
            &self,
            buffer: &mut [T],
            count: usize,
            stride: usize,
        ) -> usize {
            self.channel().recv_any_as(
                Layout { count, stride },
                buffer,
                call!(concat!($owner, "recv_any_strided"), T),
            )
        }

        /// Reserves the next message from PE `from`. Later receives take the messages after it.
        ///
        /// The message is accepted whenever this PE waits or polls, so a blocking
        /// [`send`](Self::send) to a ticket does not need the ticket to be waited for.
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let (other, mut first, mut second) = (1 - pe.id(), [0], [0]);
        #[doc = concat!("    ", $on, ".send_async(other, &[1]);")]
        #[doc = concat!("    ", $on, ".send_async(other, &[2]);")]
        #[doc = concat!("    let ticket = ", $on, ".recv_async(other);")]
        #[doc = concat!("    ", $on, ".recv(other, &mut second);")]
        ///     ticket.wait(&mut first);
        ///     assert_eq!((first, second), ([1], [2]));
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn recv_async<T: Pod>(&self, from: usize) -> Ticket<$pe, T> {
            Ticket::issue(self.channel(), from, call!(concat!($owner, "recv_async"), T))
        }

        /// Waits for the next message from PE `from`, whatever its length.
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let other = 1 - pe.id();
        #[doc = concat!("    ", $on, ".send_async(other, &vec![7; pe.id()]);")]
        #[doc = concat!("    assert_eq!(", $on, ".recv_vec::<i32>(other), vec![7; other]);")]
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn recv_vec<T: Pod>(&self, from: usize) -> Vec<T> {
            let (Tagged { pe, tag }, call) =
                (self.channel(), call!(concat!($owner, "recv_vec"), T));
            pe.attempt_or(Vec::new, |node| Ok(node.recv_vec(Filter::exactly(from, tag), call)?.1))
        }

        /// Waits for a message of any length from any PE, and returns the sender and the data.
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let other = 1 - pe.id();
        #[doc = concat!("    ", $on, ".send_async(other, &[7, 8]);")]
        #[doc = concat!("    assert_eq!(", $on, ".recv_any_vec(), (other, vec![7, 8]));")]
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn recv_any_vec<T: Pod>(&self) -> (usize, Vec<T>) {
            let (Tagged { pe, tag }, call) =
                (self.channel(), call!(concat!($owner, "recv_any_vec"), T));
            pe.attempt(|node| node.recv_vec(Filter { from: None, tag: Some(tag) }, call))
        }

        /// Sends `data` to PE `to` as [`send_async`](Self::send_async) does, and receives from PE `from`.
        ///
        /// All the PEs of a ring can call it at once, with data of any length. Either PE may be this one.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        ///     let (next, previous, mut buffer) = ((pe.id() + 1) % 3, (pe.id() + 2) % 3, [0]);
        #[doc = concat!("    ", $on, ".send_recv(next, &[pe.id()], previous, &mut buffer);")]
        ///     assert_eq!(buffer, [previous]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn send_recv<T: Pod>(&self, to: usize, data: &[T], from: usize, buffer: &mut [T]) {
            let (channel, call) = (self.channel(), call!(concat!($owner, "send_recv"), T));
            channel.send_async_as(to, data, Layout::whole(data), call);
            channel.recv_as(from, Layout::whole(buffer), buffer, call);
        }
    };
}

/// Messages. Those from one PE to another arrive in the order in which they were sent, however they
/// were sent, and each must be received with the same element type and number of elements. These
/// calls use tag 0, and [`tagged`](Self::tagged) gives the same calls for any other.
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
    messages!("", "pe", '_);

    #[inline]
    fn channel(&self) -> Tagged<'_> {
        self.tagged(0)
    }
}

impl<'pe> Tagged<'pe> {
    messages!("Tagged::", "pe.tagged(5)", 'pe);

    #[inline]
    fn channel(&self) -> Self {
        *self
    }

    #[inline]
    fn send_as<T: Pod>(self, to: usize, data: &[T], layout: Layout, call: Call) {
        self.pe.perform(|node| node.send(to, self.tag, node.source(data, layout, call)?, call));
    }

    #[inline]
    fn send_async_as<T: Pod>(self, to: usize, data: &[T], layout: Layout, call: Call) {
        self.pe
            .perform(|node| node.send_async(to, self.tag, node.source(data, layout, call)?, call));
    }

    #[inline]
    fn recv_as<T: Pod>(self, from: usize, layout: Layout, buffer: &mut [T], call: Call) {
        let filter = Filter::exactly(from, self.tag);
        self.pe
            .perform(|node| node.recv(filter, node.target(buffer, layout, call)?, call).map(drop));
    }

    fn try_recv_as<T: Pod>(
        self,
        from: usize,
        layout: Layout,
        buffer: &mut [T],
        call: Call,
    ) -> bool {
        self.pe.attempt_or(
            || false,
            |node| node.try_recv(from, self.tag, node.target(buffer, layout, call)?, call),
        )
    }

    fn recv_any_as<T: Pod>(self, layout: Layout, buffer: &mut [T], call: Call) -> usize {
        let filter = Filter { from: None, tag: Some(self.tag) };
        self.pe.attempt(|node| node.recv(filter, node.target(buffer, layout, call)?, call))
    }
}
