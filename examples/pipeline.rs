//! A send/receive pipeline: the edit distance between two long strings.
//!
//! Each PE owns a strip of the table's columns. It fills a batch of rows, and sends their right
//! edge to the next PE, which works on that batch while this one goes on to the next.

use cenju::{Machine, Pe};

const BATCH: usize = 64;

fn main() -> Result<(), cenju::Error> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut strand = |length| (0..length).map(|_| b"ACGT"[random.usize(..4)]).collect::<Vec<_>>();
    let (down, across) = (strand(2000), strand(2100));

    let solve = |pes| {
        Machine::new(pes)?.run(|pe| stage(pe, &down, &across)).map(|corners| corners[pes - 1])
    };
    let distance = solve(4)?;
    assert_eq!(distance, solve(1)?);
    assert_eq!(Machine::new(3)?.run(|pe| stage(pe, b"kitten", b"sitting"))?[2], 3);
    println!("{distance} edits turn one strand into the other, on four PEs as on one");
    Ok(())
}

/// Returns the bottom right corner of this PE's strip.
fn stage(pe: &Pe, down: &[u8], across: &[u8]) -> usize {
    let [first, end] =
        [pe.id(), pe.id() + 1].map(|pe_number| across.len() * pe_number / pe.count());
    // The strip's latest row, after the cell to its left.
    let mut row: Vec<usize> = (first..=end).collect();

    for (batch, letters) in down.chunks(BATCH).enumerate() {
        let mut edge: Vec<usize> = (1..=letters.len()).map(|index| batch * BATCH + index).collect();
        if pe.id() > 0 {
            pe.recv(pe.id() - 1, &mut edge);
        }
        for (letter, edge) in letters.iter().zip(&mut edge) {
            let mut diagonal = std::mem::replace(&mut row[0], *edge);
            for (column, other) in across[first..end].iter().enumerate() {
                let best = (diagonal + usize::from(letter != other))
                    .min(row[column].min(row[column + 1]) + 1);
                diagonal = std::mem::replace(&mut row[column + 1], best);
            }
            *edge = row[end - first];
        }
        if pe.id() + 1 < pe.count() {
            pe.send(pe.id() + 1, &edge);
        }
    }
    row[end - first]
}
