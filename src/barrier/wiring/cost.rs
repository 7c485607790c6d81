//! What one episode of a barrier costs at any size, counted from its wiring.

use super::{BarrierKind, Barriers, Stage, Wiring};

/// The traffic of one episode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierCost {
    /// The flags that all members raise.
    pub stores: usize,
    /// The most line transfers of which each must wait for the one before.
    pub chain: usize,
    /// The most flags that one member raises and awaits.
    pub busiest: usize,
}

impl BarrierCost {
    /// Of a team of `size`, which is at least 1, with a core for each member.
    #[inline]
    pub fn of(kind: BarrierKind, size: usize) -> Self {
        let wiring = Barriers { kind, is_oversubscribed: false, locations: None }
            .wiring(&Vec::from_iter(0..size));
        let links = |stage: &Stage| stage.raises.len() + stage.awaits.len();
        Self {
            stores: wiring.stages.iter().flatten().map(|stage| stage.raises.len()).sum(),
            chain: longest_chain(&wiring),
            busiest: wiring.stages.iter().map(|own| own.iter().map(links).sum()).max().unwrap_or(0),
        }
    }
}

/// Plays the episode in steps, each of which delivers every flag that has been raised.
#[inline]
fn longest_chain(wiring: &Wiring) -> usize {
    let mut remaining: Vec<&[Stage]> = wiring.stages.iter().map(Vec::as_slice).collect();
    let mut delivered = vec![false; wiring.flags];
    let mut steps = 0;
    loop {
        let mut raised = delivered.clone();
        for stages in &mut remaining {
            while let [stage, rest @ ..] = *stages {
                stage.raises.iter().for_each(|link| raised[link.flag] = true);
                if !stage.awaits.iter().all(|link| delivered[link.flag]) {
                    break;
                }
                *stages = rest;
            }
        }
        if raised == delivered {
            return steps;
        }
        (delivered, steps) = (raised, steps + 1);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn the_counts_are_those_of_the_formulas() {
        let of = |kind, size| {
            let BarrierCost { stores, chain, busiest } = BarrierCost::of(kind, size);
            [stores, chain, busiest]
        };
        assert_eq!(of(BarrierKind::MasterSlave, 64), [2 * 63, 2, 2 * 63]);
        // 1 + 4 + 16 members fill two levels below the root, and one more starts a third.
        assert_eq!(of(BarrierKind::Tree, 21), [2 * 20, 4, 10]);
        assert_eq!(of(BarrierKind::Tree, 22), [2 * 21, 6, 10]);
        assert_eq!(of(BarrierKind::Dissemination, 64), [64 * 6, 6, 12]);
        assert_eq!(of(BarrierKind::Dissemination, 65), [65 * 7, 7, 14]);
        assert_eq!(of(BarrierKind::Tree, 1), [0, 0, 0]);
    }
}
