//! Counters that other PEs advance, and that their owners wait on.

use super::Node;
use crate::call::Call;
use crate::error::Stopped;
use crate::sync::{Acquire, Arc, AtomicU64, CachePadded, Release};
use crate::wait::Awaited;

/// One for each PE of the process.
pub(super) type Counters = Vec<CachePadded<AtomicU64>>;

pub(crate) struct Signals {
    counters: Arc<Counters>,
    /// What other processes know it by.
    number: usize,
}

impl Node {
    pub(crate) fn signals(&self, call: Call) -> Result<Signals, Stopped> {
        let make = || (0..self.registry.own_pes()).map(|_| CachePadded::default()).collect();
        if let Some(remote) = self.remote() {
            self.may_block(call)?;
            let counters = Arc::new(make());
            return Ok(Signals { number: remote.add_signal(&counters, call)?, counters });
        }
        Ok(Signals { counters: self.share(self.world(), 0, call, &[], || Ok(make()))?, number: 0 })
    }

    #[inline]
    pub(crate) fn advance(
        &self,
        signals: &Signals,
        to: usize,
        amount: u64,
        call: Call,
    ) -> Result<(), Stopped> {
        self.monitor().check()?;
        self.check_pe(to, call)?;
        if let Some(remote) = self.remote_to(to) {
            return remote.advance(signals.number, to, amount, call);
        }
        // Every write is an addition, so a reader acquires all that came before it, from any PE.
        signals.counters[self.slot_of(to)].fetch_add(amount, Release);
        self.monitor().wake([to]);
        Ok(())
    }

    #[inline]
    pub(crate) fn count_of(&self, signals: &Signals) -> u64 {
        signals.counters[self.slot_of(self.id())].load(Acquire)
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
                return self.serve_pending().map(|()| count);
            }
            self.wait(call, Awaited::AnyPe, || self.count_of(signals) != count)?;
        }
    }
}
