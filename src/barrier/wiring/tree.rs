//! Masters in levels. With a single level this is the barrier of Matsushita, Nakata, Asano and
//! Koike, "Implementation of Parallel Primitives on Cenju".

use super::{Link, Stage, Wiring};

/// Member `m` is the master of members `m * slaves + 1 ..= m * slaves + slaves`.
pub(super) fn wiring(size: usize, slaves: usize) -> Wiring {
    // The paper's names: a slave raises its `sync` flag, and its master raises the slave's `ack`.
    let sync = |slave: usize| 2 * (slave - 1);
    let ack = |slave: usize| 2 * (slave - 1) + 1;

    let stages_of = |member: usize| {
        let own_slaves = member * slaves + 1..size.min((member + 1) * slaves + 1);
        let links = |flag: &dyn Fn(usize) -> usize| {
            own_slaves.clone().map(|peer| Link { flag: flag(peer), peer }).collect()
        };
        let gather = Stage { raises: Vec::new(), awaits: links(&sync) };
        let report = member.checked_sub(1).map(|index| {
            let peer = index / slaves;
            Stage {
                raises: vec![Link { flag: sync(member), peer }],
                awaits: vec![Link { flag: ack(member), peer }],
            }
        });
        let release = Stage { raises: links(&ack), awaits: Vec::new() };
        let is_master = !own_slaves.is_empty();
        [is_master.then_some(gather), report, is_master.then_some(release)]
            .into_iter()
            .flatten()
            .collect()
    };
    Wiring { flags: 2 * (size - 1), stages: (0..size).map(stages_of).collect() }
}
