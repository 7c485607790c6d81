//! Synchronisation between two PEs, with no barrier.

use super::Pe;
use crate::transport::backend::{Counters, Symmetric};

/// A counter on every PE, which others add to and its owner waits on. See [`Pe::signal`].
///
/// A PE that has seen an addition also sees all that the adder did before it. Under MPI that is
/// all that the adder did to this PE.
///
/// ```
/// let received = cenju::Machine::new(2)?.run(|pe| {
///     let (inbox, arrivals) = (pe.alloc::<f64>(1), pe.signal());
///     inbox.put_signal(1 - pe.id(), 0, &[pe.id() as f64], &arrivals);
///     arrivals.wait_until(|count| count >= 1);
///     let mut value = [0.0];
///     inbox.read(0, &mut value);
///     value[0]
/// })?;
/// assert_eq!(received, [1.0, 0.0]);
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Signal<'pe> {
    pe: &'pe Pe,
    counters: Symmetric<Counters>,
}

impl Pe {
    /// Makes a counter, at 0, on every PE. Every PE must call this, and it is a barrier for them all.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| assert_eq!(pe.signal().count(), 0))?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn signal(&self) -> Signal<'_> {
        let call = call!("signal");
        Signal { pe: self, counters: self.attempt(|node| node.new_signal(call)) }
    }
}

impl Signal<'_> {
    /// Adds `amount` to the counter of PE `to`. The counter wraps.
    ///
    /// ```
    /// cenju::Machine::new(3)?.run(|pe| {
    ///     let done = pe.signal();
    ///     done.add(0, 10);
    ///     pe.barrier();
    ///     assert_eq!(done.count(), [30, 0, 0][pe.id()]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn add(&self, to: usize, amount: u64) {
        let call = call!("Signal::add");
        self.pe.perform(|node| node.add(&self.counters, to, amount, call));
    }

    /// Polls, and returns this PE's counter.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let ready = pe.signal();
    ///     ready.add(1 - pe.id(), 1);
    ///     while ready.count() == 0 {}
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn count(&self) -> u64 {
        // In this order, the posts that came before the additions have run.
        let count = self.pe.node.count_of(&self.counters);
        self.pe.poll();
        count
    }

    /// Waits until this PE's counter `is_enough`, and returns it.
    ///
    /// Several additions may be seen at once, so test with `>=` and not with `==`. The test is
    /// repeated only when the counter changes, and must not block.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let rows = pe.signal();
    ///     rows.add(1 - pe.id(), 5);
    ///     assert_eq!(rows.wait_until(|rows| rows >= 2), 5);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn wait_until(&self, is_enough: impl FnMut(u64) -> bool) -> u64 {
        let call = call!("wait_until");
        self.pe.attempt_or(|| 0, |node| node.wait_until(&self.counters, is_enough, call))
    }
}

opaque_debug!("Signal", impl std::fmt::Debug for Signal<'_>);
