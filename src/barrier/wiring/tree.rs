//! Masters in levels. With a single level this is the barrier of Matsushita, Nakata, Asano and
//! Koike, "Implementation of Parallel Primitives on Cenju".

use super::{Link, Stage, Wiring};
use crate::sort::insertion_sort;

/// `parts` has each member's socket and cache.
pub(super) fn wiring(parts: &[[usize; 2]], fan_in: usize) -> Wiring {
    let (size, mut masters, mut slaves) =
        (parts.len(), vec![None; parts.len()], vec![Vec::new(); parts.len()]);
    // The members of a cache form a tree. Its root goes on to the tree of its socket, and that one's to the machine's.
    let mut roots = Vec::from_iter(0..size);
    for depth in [2, 1, 0] {
        insertion_sort(&mut roots, |&member| (&parts[member][..depth], member));
        for group in roots.chunk_by(|&one, &other| parts[one][..depth] == parts[other][..depth]) {
            for (place, &slave) in group[1..].iter().enumerate() {
                masters[slave] = Some(group[place / fan_in]);
                slaves[group[place / fan_in]].push(slave);
            }
        }
        roots.retain(|&member| masters[member].is_none());
    }

    // The paper's names: a slave raises its `sync` flag, and its master raises the slave's `ack`.
    let sync = |slave: usize| 2 * (slave - 1);
    let ack = |slave: usize| 2 * (slave - 1) + 1;

    let stages_of = |member: usize| {
        let own_slaves = &slaves[member];
        let links = |flag: &dyn Fn(usize) -> usize| {
            own_slaves.iter().map(|&peer| Link { flag: flag(peer), peer }).collect()
        };
        let gather = Stage { raises: Vec::new(), awaits: links(&sync) };
        let report = masters[member].map(|peer| Stage {
            raises: vec![Link { flag: sync(member), peer }],
            awaits: vec![Link { flag: ack(member), peer }],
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
