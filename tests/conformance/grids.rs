use std::array::from_fn;

use cenju::{ErrorKind, Grid, Pe};

use crate::{failure, pes, run};

/// Every index of an array with those extents, in row-major order.
fn indices<const D: usize>(extents: [usize; D]) -> impl Iterator<Item = [usize; D]> {
    let stride = move |axis: usize| extents[axis + 1..].iter().product::<usize>();
    (0..extents.iter().product())
        .map(move |cell: usize| from_fn(|axis| cell / stride(axis) % extents[axis]))
}

/// Each cell holds its place in the whole array, which goes on beyond the edges that do not wrap.
fn check_halos<const D: usize>(grid: &Grid<'_, D>, periodic: [bool; D], halo: [usize; D]) {
    let extents = grid.shape().map(|pes| 2 * pes + 1);
    let block = grid.block(extents);
    let interior = block.clone().map(|range| range.len());
    let (mut cells, mut expected) = (Vec::new(), Vec::new());
    for index in indices::<D>(from_fn(|axis| interior[axis] + 2 * halo[axis])) {
        let (mut place, mut is_own) = ([0; D], true);
        for axis in 0..D {
            let at = (block[axis].start + index[axis]) as i64 - halo[axis] as i64;
            let is_boundary = !periodic[axis] && !(0..extents[axis] as i64).contains(&at);
            is_own &= is_boundary || block[axis].contains(&(at as usize));
            place[axis] = if is_boundary { at } else { at.rem_euclid(extents[axis] as i64) };
        }
        cells.push(if is_own { place } else { [i64::MAX; D] });
        expected.push(place);
    }
    grid.exchange_halos(&mut cells, interior, halo);
    assert_eq!(cells, expected, "{grid:?}");
}

fn check_grids<const D: usize>(pe: &Pe, shape: [usize; D], halos: &[[usize; D]]) {
    for periodic in indices([2; D]).map(|flags| flags.map(|flag| flag == 1)) {
        let grid = pe.grid(shape, periodic);
        halos.iter().for_each(|&halo| check_halos(&grid, periodic, halo));
    }
}

#[test]
fn halos_and_their_corners_come_from_the_neighbours() {
    run(|pe| {
        check_grids(pe, [0], &[[1], [2]]);
        check_grids(pe, [0, 0], &[[1, 1], [2, 0]]);
        check_grids(pe, [1, 0], &[[1, 2]]);
        check_grids(pe, [0, 0, 0], &[[1, 2, 1]]);
    });
}

#[test]
fn a_grid_covers_its_group() {
    run(|pe| {
        let group = pe.split(pe.id().min(1));
        let grid = group.grid([0, 0], [true, false]);
        let ([rows, columns], [row, column]) = (grid.shape(), grid.coordinates());
        let at = |row: usize, column: usize| group.members()[row % rows * columns + column];
        assert_eq!((rows * columns, at(row, column)), (group.members().len(), pe.id()));
        assert_eq!(grid.neighbour([-1, 0]), Some(at(row + rows - 1, column)));
        assert_eq!(grid.neighbour([0, 1]), (column + 1 < columns).then(|| at(row, column + 1)));
        assert_eq!(grid.along(0).members(), Vec::from_iter((0..rows).map(|row| at(row, column))));
        let cells = grid.block([7, 5]).map(|range| range.len()).iter().product::<usize>();
        assert_eq!(group.all_reduce(cells, |a, b| a + b), 35);
        check_halos(&grid, [true, false], [1, 1]);
    });
}

#[test]
fn grids_that_cannot_work() {
    let misuse = |job: fn(&Pe)| failure(ErrorKind::Misuse, job);
    assert!(misuse(|pe| _ = pe.grid([0, 7], [false; 2])).contains("no grid of shape [0, 7] has"));
    assert!(misuse(|pe| _ = pe.grid([0], [false]).along(1)).ends_with("the grid has no axis 1"));
    let short = misuse(|pe| pe.grid([0], [true]).exchange_halos(&mut [0; 4], [3], [1]));
    assert!(short.ends_with("an interior of [3] with a halo of [1] does not have 4 cells"));
    let wide = misuse(|pe| pe.grid([0], [true]).exchange_halos(&mut [0; 5], [1], [2]));
    assert!(wide.ends_with("the halo of 2 is wider than the interior of 1"));
    if pes() > 1 {
        let text = failure(ErrorKind::Mismatch, |pe| _ = pe.grid([0], [pe.id() == 0]));
        assert!(text.contains("`grid` at HERE with periodic 1"), "{text}");
    }
}
