//! The machine and its primitives.

#![cfg(not(loom))]

mod arena;
mod barriers;
mod collectives;
mod failures;
mod machine;
mod messages;
mod rpc;
mod schedules;
mod stress;

use cenju::{BarrierKind, Machine};

/// A queued message is made of words, so a limit in bytes admits more where they are shorter.
const BACKLOG_SCALE: usize = 8 / size_of::<usize>();

const KINDS: [BarrierKind; 4] =
    [BarrierKind::Auto, BarrierKind::MasterSlave, BarrierKind::Tree, BarrierKind::Dissemination];

/// Machines of awkward sizes, with each kind of barrier.
fn machines() -> impl Iterator<Item = Machine> {
    let of_kind = |kind| {
        [1, 2, 3, 5, 7, 22].map(|pes| Machine::builder().pes(pes).barrier(kind).build().unwrap())
    };
    KINDS.into_iter().flat_map(of_kind)
}
