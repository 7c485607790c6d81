//! What each kind of barrier does at sizes that few hosts can time.

use cenju::__private::barriers::{BARRIER_KINDS, Census};

use super::report::Wiring;

pub fn count() -> Vec<Wiring> {
    let at_size = |pes| {
        BARRIER_KINDS.map(|(name, kind)| {
            let Census { stores, chain, busiest } = Census::of(kind, pes);
            Wiring { pes, kind: name, stores, chain, busiest }
        })
    };
    [4, 16, 64, 256, 1024].into_iter().flat_map(at_size).collect()
}
