//! A distributed scheduler on RPC: the ways to place 11 queens, counted by work stealing.
//!
//! All the work starts on PE 0. A PE that runs out calls the others in turn, and takes half of the
//! first pile that it finds.

use std::collections::VecDeque;

use cenju::{Machine, Pe};

const SIZE: u32 = 11;
const KNOWN_SOLUTIONS: u64 = 2680;
/// A board with this many queens is one task, and is not divided further.
const DEEPEST_TASK: u32 = 4;

fn main() -> Result<(), cenju::Error> {
    let tallies = Machine::new(4)?.run(work)?;
    for (pe, (tasks, solutions)) in tallies.iter().enumerate() {
        println!("PE {pe}: {tasks:>5} tasks, {solutions:>4} solutions");
    }
    assert_eq!(tallies.iter().map(|(_, solutions)| solutions).sum::<u64>(), KNOWN_SOLUTIONS);
    println!("{KNOWN_SOLUTIONS} solutions, as expected");
    Ok(())
}

/// Returns how many tasks this PE did, and how many solutions they held.
fn work(pe: &Pe) -> (usize, u64) {
    let pile = pe.object(VecDeque::from_iter((pe.id() == 0).then(Board::default)));
    let (mut tasks, mut solutions) = (0, 0);
    loop {
        while let Some(board) = pile.with(VecDeque::pop_back) {
            if board.files.count_ones() < DEEPEST_TASK {
                pile.with(|pile| pile.extend(board.moves()));
            } else {
                solutions += board.solutions();
            }
            tasks += 1;
            // Thieves are answered between tasks.
            pe.poll();
        }
        // The oldest boards are the emptiest, and so the most work. A victim keeps at least one,
        // and a PE leaves only with an empty pile, so no task is ever lost.
        let steal = |victim| pile.call(victim, |pile| Vec::from_iter(pile.drain(..pile.len() / 2)));
        let mut attempts = (1..pe.count()).map(|step| steal((pe.id() + step) % pe.count()));
        match attempts.find(|loot| !loot.is_empty()) {
            Some(loot) => pile.with(|pile| pile.extend(loot)),
            None => return (tasks, solutions),
        }
    }
}

/// The squares of the next rank that are attacked, as bits.
#[derive(Clone, Copy, Default)]
struct Board {
    files: u32,
    rising: u32,
    falling: u32,
}

impl Board {
    fn moves(self) -> impl Iterator<Item = Self> {
        let Self { files, rising, falling } = self;
        let free = (0..SIZE)
            .map(|file| 1 << file)
            .filter(move |queen| queen & (files | rising | falling) == 0);
        free.map(move |queen| Self {
            files: files | queen,
            rising: (rising | queen) << 1,
            falling: (falling | queen) >> 1,
        })
    }

    fn solutions(self) -> u64 {
        if self.files.count_ones() == SIZE { 1 } else { self.moves().map(Self::solutions).sum() }
    }
}
