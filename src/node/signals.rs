//! Counters that other PEs advance, and that their owners wait on.

use super::Node;
use crate::call::Call;
use crate::error::Stopped;
use crate::sync::{Acquire, Arc, AtomicU64, CachePadded, Release};
use crate::wait::Awaited;

/// One counter for each PE.
pub(crate) struct Signals(Arc<Vec<CachePadded<AtomicU64>>>);

impl Node {
    pub(crate) fn signals(&self, call: Call) -> Result<Signals, Stopped> {
        let counters = || Ok((0..self.count()).map(|_| CachePadded::default()).collect());
        self.share(self.world(), 0, call, &[], counters).map(Signals)
    }

    #[inline]
    pub(crate) fn advance(
        &self,
        signals: &Signals,
        to: usize,
        amount: u64,
        call: Call,
    ) -> Result<(), Stopped> {
        self.hall().check()?;
        self.check_pe(to, call)?;
        // Every write is an addition, so a reader acquires all that came before it, from any PE.
        signals.0[to].fetch_add(amount, Release);
        self.hall().wake([to]);
        Ok(())
    }

    #[inline]
    pub(crate) fn count_of(&self, signals: &Signals) -> u64 {
        signals.0[self.id()].load(Acquire)
    }

    #[inline]
    pub(crate) fn wait_until(
        &self,
        signals: &Signals,
        mut is_enough: impl FnMut(u64) -> bool,
        call: Call,
    ) -> Result<u64, Stopped> {
        self.may_block(call)?;
        loop {
            let count = self.count_of(signals);
            if self.in_callback("the test of `wait_until`", || is_enough(count)) {
                return self.catch_up().map(|()| count);
            }
            self.wait(call, Awaited::AnyPe, || self.count_of(signals) != count)?;
        }
    }
}
