//! A sparse lower triangular matrix, and the two ways to solve with it.

use cenju::{Error, Graph, Machine, Schedule};

/// The entries below the diagonal are in compressed rows.
pub struct Lower {
    pub starts: Vec<u32>,
    pub columns: Vec<u32>,
    pub entries: Vec<f64>,
    pub inverse_diagonal: Vec<f64>,
}

impl Lower {
    /// The lower half of a seven-point operator with varying coefficients, on `side`³ points.
    pub fn of_grid(side: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for row in 0..side.pow(3) {
            let strides = [side * side, side, 1].into_iter().filter(|step| row / step % side > 0);
            columns.extend(strides.map(|step| (row - step) as u32));
            starts.push(columns.len() as u32);
        }
        let entries = columns.iter().map(|_| -0.5 - random.f64()).collect();
        let inverse_diagonal = (0..side.pow(3)).map(|_| 1.0 / (6.0 + random.f64())).collect();
        Self { starts, columns, entries, inverse_diagonal }
    }

    pub fn rows(&self) -> usize {
        self.inverse_diagonal.len()
    }

    /// One task for each unknown. It reads the unknowns in whose columns its row has an entry.
    pub fn graph(&self) -> Graph {
        let mut graph = Graph::new();
        for ends in self.starts.windows(2) {
            let columns = &self.columns[ends[0] as usize..ends[1] as usize];
            graph.add(2.0 + columns.len() as f64, columns.iter().map(|&column| column as usize));
        }
        graph
    }

    pub fn solve(&self, b: &[f64], x: &mut [f64]) {
        for (row, ends) in self.starts.windows(2).enumerate() {
            let span = ends[0] as usize..ends[1] as usize;
            let terms = self.entries[span.clone()].iter().zip(&self.columns[span]);
            let rest =
                terms.fold(b[row], |rest, (entry, &column)| rest - entry * x[column as usize]);
            x[row] = rest * self.inverse_diagonal[row];
        }
    }

    pub fn solve_by(
        &self,
        schedule: &Schedule<f64>,
        machine: &Machine,
        b: &[f64],
        x: &mut [f64],
    ) -> Result<(), Error> {
        let (starts, entries, diagonal) =
            (&self.starts[..], &self.entries[..], &self.inverse_diagonal[..]);
        schedule.run(machine, x, move |row, unknown, known| {
            let terms = known.iter().zip(starts[row] as usize..);
            let rest = terms.fold(b[row], |rest, (x, index)| rest - entries[index] * x);
            *unknown = rest * diagonal[row];
        })
    }
}
