//! Signals. Each PE holds only its own counter, and applies the others' additions as they arrive.

use std::collections::BTreeMap;

use super::Remote;
use super::flow_control::Queue;
use super::session::Unconfirmed;
use crate::call::Call;
use crate::error::Stopped;
use crate::frame::{Frame, FrameBuilder, Kind};
use crate::node::signals::Counters;
use crate::sync::{Arc, Relaxed};

#[derive(Default)]
pub(super) struct Table {
    made: usize,
    /// By number. Only its owner reads a counter, so one that it has dropped can go.
    counters: BTreeMap<usize, Arc<Counters>>,
}

impl Remote<'_> {
    /// Collective. Gives the signal its number.
    pub(crate) fn add_signal(self, own: &Arc<Counters>, call: Call) -> Result<usize, Stopped> {
        let number = {
            let Table { made, counters } = &mut self.run().signals;
            *made += 1;
            counters.retain(|_, counter| Arc::strong_count(counter) > 1);
            counters.insert(*made, own.clone());
            *made
        };
        self.barrier(self.node.world(), call, &[]).map(|()| number)
    }

    pub(crate) fn advance(
        self,
        signal: usize,
        to: usize,
        amount: u64,
        call: Call,
    ) -> Result<(), Stopped> {
        self.make_room(to, Queue::Requests, call)?;
        let builder = FrameBuilder::new(Kind::Add).number(signal).word(amount);
        self.enqueue(to, Queue::Requests, builder, Unconfirmed::ForTarget);
        Ok(())
    }

    pub(super) fn accept_addition(self, frame: &Frame) {
        let mut fields = frame.fields();
        if let Some(counters) = self.run().signals.counters.get(&fields.number()) {
            counters[0].fetch_add(fields.word(), Relaxed);
        }
        self.release(Queue::Requests, frame);
    }
}
