//! Barriers with RPC: Lee's maze router, whose wavefront moves between PEs by posts.
//!
//! Each PE owns a band of rows. A cell is labelled by its owner, so nothing needs a lock.

use std::collections::VecDeque;

use cenju::{Machine, Pe};

type Cell = (usize, usize);

const PES: usize = 4;
const BAND: usize = 6;
const ROWS: usize = PES * BAND;
const COLUMNS: usize = 72;
const SOURCE: Cell = (0, 0);
const TARGET: Cell = (ROWS - 1, COLUMNS - 1);

fn main() -> Result<(), cenju::Error> {
    let wire = Machine::new(PES)?.run(route)?.swap_remove(0).expect("the maze has a way through");
    for row in 0..ROWS {
        let glyph = |column| match (row, column) {
            cell if wire.contains(&cell) => '*',
            cell if is_wall(cell) => '#',
            _ => ' ',
        };
        println!("{}", (0..COLUMNS).map(glyph).collect::<String>());
    }
    assert_eq!((wire[0], wire[wire.len() - 1]), (TARGET, SOURCE));
    assert!(wire.windows(2).all(|pair| neighbours(pair[0]).any(|cell| cell == pair[1])));
    assert_eq!(Some(wire.len() - 1), shortest_on_one_pe());
    println!("a wire of {} steps, and none is shorter", wire.len() - 1);
    Ok(())
}

/// One PE's rows.
struct Band {
    /// For each cell that the wave has reached, where it came from.
    origins: [[Option<Cell>; COLUMNS]; BAND],
    /// Those reached since the last round began.
    frontier: Vec<Cell>,
}

impl Band {
    fn origin(&mut self, (row, column): Cell) -> &mut Option<Cell> {
        &mut self.origins[row % BAND][column]
    }

    fn reach(&mut self, cell: Cell, from: Cell) {
        if self.origin(cell).is_none() {
            *self.origin(cell) = Some(from);
            self.frontier.push(cell);
        }
    }
}

/// PE 0 returns the wire, from the target back to the source.
fn route(pe: &Pe) -> Option<Vec<Cell>> {
    let owner = |(row, _): Cell| row / BAND;
    let band = pe.object(Band { origins: [[None; COLUMNS]; BAND], frontier: Vec::new() });
    if pe.id() == owner(SOURCE) {
        band.with(|band| band.reach(SOURCE, SOURCE));
    }
    loop {
        let frontier = band.with(|band| std::mem::take(&mut band.frontier));
        // Being a barrier, this also keeps one round's posts out of the frontiers just taken.
        if pe.all_reduce(frontier.is_empty(), |a, b| a && b) {
            break;
        }
        for from in frontier {
            for cell in neighbours(from) {
                band.post(owner(cell), move |band| band.reach(cell, from));
            }
        }
        pe.barrier();
    }

    // The others return, and still answer calls.
    let mut wire = (pe.id() == 0).then(|| vec![TARGET])?;
    while let Some(&cell) = wire.last().filter(|&&cell| cell != SOURCE) {
        wire.push(band.call(owner(cell), move |band| *band.origin(cell))?);
    }
    Some(wire)
}

/// Upright walls, each with a gap or two.
fn is_wall((row, column): Cell) -> bool {
    column % 6 == 4 && (row + column * column / 5) % 17 > 1
}

fn neighbours((row, column): Cell) -> impl Iterator<Item = Cell> {
    let around = [
        (row.wrapping_sub(1), column),
        (row + 1, column),
        (row, column.wrapping_sub(1)),
        (row, column + 1),
    ];
    around.into_iter().filter(|&cell| cell.0 < ROWS && cell.1 < COLUMNS && !is_wall(cell))
}

fn shortest_on_one_pe() -> Option<usize> {
    let mut is_seen = [[false; COLUMNS]; ROWS];
    let mut queue = VecDeque::from([(SOURCE, 0)]);
    while let Some((cell, steps)) = queue.pop_front() {
        if cell == TARGET {
            return Some(steps);
        }
        if !std::mem::replace(&mut is_seen[cell.0][cell.1], true) {
            queue.extend(neighbours(cell).map(|next| (next, steps + 1)));
        }
    }
    None
}
