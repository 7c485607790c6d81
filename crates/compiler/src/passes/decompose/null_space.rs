//! Solves `D·f(i) + δ = C·i + γ` for the linear parts of a nest's decomposition.
//!
//! The unknowns are a row of `C`, with an entry for each loop, and a row of each array's `D`, with
//! an entry for each axis. Every write gives an equation for each loop around it, and a loop that
//! must keep its order has the entry 0. Each vector of the null space is a mapping to divide the nest
//! in which every PE writes only what it owns.

use crate::analysis::ArrayRef;
use crate::collections::{Map, Set};
use crate::ir::{ArrayId, VariableId};
use crate::math::gcd;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Unknown {
    Loop(VariableId),
    Axis(ArrayId, usize),
}

/// No entry is 0.
type Row<K> = Map<K, i128>;

/// A solution in which each array has one axis.
pub(super) struct Direction {
    pub(super) loops: Vec<VariableId>,
    pub(super) axes: Vec<(ArrayId, usize)>,
}

/// The nest is inside the `outer` outermost loops of each write, and `free` are those that may be divided.
pub(super) fn directions(
    writes: &[&ArrayRef],
    outer: usize,
    free: &[VariableId],
) -> Vec<Direction> {
    let mut equations = Set::new();
    for write in writes {
        let axes = || (0..).map(|axis| Unknown::Axis(write.class, axis)).zip(&write.coordinates);
        for &counter in &write.domain.counters[outer..] {
            let mut row =
                Row::from_iter(free.contains(&counter).then_some((Unknown::Loop(counter), -1)));
            for (axis, coordinate) in axes() {
                match coordinate.as_ref().and_then(|point| point.coefficient(counter).as_constant())
                {
                    Some(0) => {}
                    Some(step) => _ = row.insert(axis, step.into()),
                    None => _ = equations.insert(Row::from([(axis, 1)])),
                }
            }
            equations.insert(row);
        }
    }
    let mut directions: Vec<Direction> = Vec::new();
    for vector in null_space(equations).unwrap_or_default() {
        let (mut loops, mut axes) = (Vec::new(), Vec::new());
        for unknown in vector.into_keys() {
            match unknown {
                Unknown::Loop(counter) => loops.push(counter),
                Unknown::Axis(array, axis) => axes.push((array, axis)),
            }
        }
        // A slanted distribution has no boxes to send.
        if loops.is_empty() || axes.is_empty() || axes.windows(2).any(|pair| pair[0].0 == pair[1].0)
        {
            continue;
        }
        // Sums are solutions too, and sibling loops over different arrays need one.
        let is_sibling = |known: &&mut Direction| {
            known.axes[0].1 == axes[0].1
                && known.axes.iter().all(|(array, _)| axes.iter().all(|(own, _)| own != array))
        };
        match directions.iter_mut().find(is_sibling) {
            Some(known) => {
                known.loops.extend(loops);
                known.axes.extend(axes);
            }
            None => directions.push(Direction { loops, axes }),
        }
    }
    directions
}

/// A basis of the solutions, by Gauss-Jordan elimination without fractions. `None` on overflow.
fn null_space<K: Copy + Ord>(equations: impl IntoIterator<Item = Row<K>>) -> Option<Vec<Row<K>>> {
    // By pivot, which no other row has.
    let (mut rows, mut unknowns) = (Map::<K, Row<K>>::new(), Set::new());
    for mut equation in equations {
        unknowns.extend(equation.keys().copied());
        for (pivot, row) in &rows {
            eliminate(*pivot, &mut equation, row)?;
        }
        let Some(&pivot) = equation.keys().next() else { continue };
        rows.values_mut().try_for_each(|row| eliminate(pivot, row, &equation))?;
        rows.insert(pivot, equation);
    }
    let solution = |free: &K| {
        let tied = || rows.iter().filter(|(_, row)| row.contains_key(free));
        let size = tied().try_fold(1_i128, |size, (pivot, row)| {
            (size / gcd(size, row[pivot])).checked_mul(row[pivot].abs())
        })?;
        let entries =
            tied().map(|(pivot, row)| Some((*pivot, (-size / row[pivot]).checked_mul(row[free])?)));
        entries.chain([Some((*free, size))]).collect()
    };
    unknowns.iter().filter(|unknown| !rows.contains_key(unknown)).map(solution).collect()
}

fn eliminate<K: Copy + Ord>(pivot: K, target: &mut Row<K>, source: &Row<K>) -> Option<()> {
    let Some(&factor) = target.get(&pivot) else { return Some(()) };
    for entry in target.values_mut() {
        *entry = entry.checked_mul(source[&pivot])?;
    }
    for (&unknown, &entry) in source {
        let own = target.entry(unknown).or_default();
        *own = own.checked_sub(factor.checked_mul(entry)?)?;
    }
    target.retain(|_, entry| *entry != 0);
    target.values().all(|entry| entry.unsigned_abs() < 1 << 100).then_some(())?;
    let divisor = target.values().fold(0, |divisor, &entry| gcd(divisor, entry));
    target.values_mut().for_each(|entry| *entry /= divisor);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By the number of solutions modulo a prime that divides no minor of such small matrices.
    fn nullity(equations: &[[i128; 3]]) -> usize {
        const PRIME: i128 = 37;
        let axis = || 0..PRIME;
        let points = axis().flat_map(|x| axis().flat_map(move |y| axis().map(move |z| [x, y, z])));
        let solves = |[x, y, z]: &[i128; 3]| {
            equations.iter().all(|[a, b, c]| (a * x + b * y + c * z) % PRIME == 0)
        };
        points.filter(solves).count().ilog(PRIME as usize) as usize
    }

    #[test]
    fn the_basis_solves_the_equations_and_is_whole() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            let dense = Vec::from_iter(
                (0..random.usize(1..=3)).map(|_| [(); 3].map(|()| random.i128(-2..=2))),
            );
            let row = |row: &[i128; 3]| {
                Row::from_iter(row.iter().copied().enumerate().filter(|entry| entry.1 != 0))
            };
            let basis = null_space(dense.iter().map(row)).unwrap();
            let unnamed = (0..3).filter(|&column| dense.iter().all(|row| row[column] == 0)).count();
            assert_eq!(basis.len() + unnamed, nullity(&dense), "{dense:?}");
            for (row, vector) in
                dense.iter().flat_map(|row| basis.iter().map(move |own| (row, own)))
            {
                assert_eq!(vector.iter().map(|(&column, x)| row[column] * x).sum::<i128>(), 0);
            }
        }
    }
}
