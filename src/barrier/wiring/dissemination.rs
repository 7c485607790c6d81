//! The dissemination barrier: after round `r` a member knows of the arrival of
//! the 2^(r+1) - 1 members before it.

use super::{Link, Stage, Wiring};

pub(super) fn wiring(size: usize) -> Wiring {
    let rounds = size.next_power_of_two().ilog2() as usize;
    let flag = |writer: usize, round: usize| writer * rounds + round;

    let stage = |member: usize, round: usize| {
        let ahead = (member + (1 << round)) % size;
        let behind = (member + size - (1 << round)) % size;
        Stage {
            raises: vec![Link { flag: flag(member, round), peer: ahead }],
            awaits: vec![Link { flag: flag(behind, round), peer: behind }],
        }
    };
    let stages_of = |member| (0..rounds).map(|round| stage(member, round)).collect();
    Wiring { flags: size * rounds, stages: (0..size).map(stages_of).collect() }
}
