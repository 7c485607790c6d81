//! What each kind of barrier does at sizes that few hosts can time.

use cenju::__private::barriers::{BARRIER_KINDS, BarrierCost};

use super::report::Wiring;

pub fn count() -> Vec<Wiring> {
    let at_size = |pes| {
        BARRIER_KINDS.map(|(name, kind)| {
            let BarrierCost { stores, chain, busiest } = BarrierCost::of(kind, pes);
            Wiring { pes, kind: name, stores, chain, busiest }
        })
    };
    [4, 16, 64, 256, 1024].into_iter().flat_map(at_size).collect()
}
