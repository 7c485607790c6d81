//! Barriers with non-blocking messages: two plates cool at once, each in a group of its own.
//!
//! A plate is stored by rows and divided by columns, so its halos are strided. The groups take
//! different numbers of steps, and neither waits for the other.

use cenju::{Group, Machine, Pe};

const ROWS: usize = 48;
const COLUMNS: usize = 48;
const PES_PER_PLATE: usize = 3;
const TOLERANCE: f64 = 1e-5;

fn main() -> Result<(), cenju::Error> {
    let conductivities = [0.24, 0.08];
    let strips = Machine::new(2 * PES_PER_PLATE)?.run(|pe| {
        let plate = pe.id() / PES_PER_PLATE;
        solve(pe, &pe.group(plate * PES_PER_PLATE), conductivities[plate])
    })?;

    for (conductivity, strips) in conductivities.into_iter().zip(strips.chunks(PES_PER_PLATE)) {
        let (mut whole, mut steps) = (Strip::new(0, COLUMNS), 1);
        while whole.step(conductivity) > TOLERANCE {
            steps += 1;
        }
        for (strip, strip_steps) in strips {
            assert_eq!(*strip_steps, steps);
            assert!(
                (1..=ROWS)
                    .all(|row| *strip.row(row) == whole.row(row)[strip.first..][..strip.width])
            );
        }
    }
    // The C and Fortran versions print the same.
    for (pe, (strip, steps)) in strips.iter().enumerate() {
        let cells = (1..=ROWS).flat_map(|row| strip.row(row));
        let checksum = cells.fold(0, |checksum, cell| checksum ^ cell.to_bits());
        println!("PE {pe}: steady after {steps} steps, checksum {checksum:016X}");
    }
    Ok(())
}

fn solve(pe: &Pe, group: &Group<'_>, conductivity: f64) -> (Strip, usize) {
    let (rank, width) = (group.rank(), COLUMNS / PES_PER_PLATE);
    let mut strip = Strip::new(rank * width, width);
    let stride = width + 2;
    // Each neighbour, with the column that it needs and the halo column that it fills.
    let left = rank.checked_sub(1).map(|left| (group.members()[left], 1, 0));
    let right = group.members().get(rank + 1).map(|&right| (right, width, width + 1));
    let neighbours = || left.into_iter().chain(right);

    let mut steps = 1;
    while group.all_reduce(strip.step(conductivity), f64::max) > TOLERANCE {
        for (neighbour, edge, _) in neighbours() {
            pe.send_async_strided(neighbour, &strip.cells[stride + edge..], ROWS, stride);
        }
        group.barrier();
        for (neighbour, _, halo) in neighbours() {
            pe.recv_strided(neighbour, &mut strip.cells[stride + halo..], ROWS, stride);
        }
        steps += 1;
    }
    (strip, steps)
}

/// Some columns of a plate, with a border of one cell.
struct Strip {
    first: usize,
    width: usize,
    cells: Vec<f64>,
}

impl Strip {
    /// The plate is cold, and its top edge gets hotter from left to right.
    fn new(first: usize, width: usize) -> Self {
        let mut cells = vec![0.0; (ROWS + 2) * (width + 2)];
        for (column, cell) in cells[..width + 2].iter_mut().enumerate() {
            *cell = (first + column) as f64 / COLUMNS as f64;
        }
        Self { first, width, cells }
    }

    fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * (self.width + 2) + 1..][..self.width]
    }

    /// Returns the largest change.
    fn step(&mut self, conductivity: f64) -> f64 {
        let (old, stride) = (self.cells.clone(), self.width + 2);
        let mut largest = 0.0_f64;
        for cell in (1..=ROWS).flat_map(|row| row * stride + 1..=row * stride + self.width) {
            let around = old[cell - 1] + old[cell + 1] + old[cell - stride] + old[cell + stride];
            let change = conductivity * (around - 4.0 * old[cell]);
            self.cells[cell] += change;
            largest = largest.max(change.abs());
        }
        largest
    }
}
