//! Ranks that call a distributed function with different data, as the tasks of a farm do.

#![expect(clippy::needless_range_loop, reason = "the subject is indexed loops")]

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{is_on_ranks, machine, pes};

#[derive(Clone, Copy)]
enum Kind {
    Fluid,
    Wall,
}

/// It has padding and a pointer, which differ among ranks whose values are the same.
#[derive(Clone)]
struct Cell {
    heat: f64,
    kind: Kind,
    limit: Option<u16>,
    name: String,
}

struct Law {
    slope: f64,
    is_on: bool,
}

fn weigh(weights: &[f64], x: f64) -> f64 {
    weights.iter().sum::<f64>() * x
}

fn obey(law: &Law, x: f64) -> f64 {
    if law.is_on { law.slope * x } else { x }
}

fn label(cell: &Cell) -> f64 {
    cell.name.len() as f64
}

#[cenju::parallel(distributed, require, pure(weigh, obey, label))]
mod kernels {
    use super::{Cell, Kind, Law, label, obey, weigh};

    pub fn axpy(n: usize, scale: f64, x: &[f64], y: &mut [f64]) {
        for i in 0..n {
            y[i] += scale * x[i];
        }
    }

    pub fn count(mut total: u64, rows: &[Vec<u64>]) -> u64 {
        for i in 0..rows.len() {
            for j in 0..rows[i].len() {
                total += rows[i][j];
            }
        }
        total
    }

    pub fn raise(ends: &[usize], y: &mut [f64]) {
        for i in ends[0]..ends[1] {
            y[i] += 1.0;
        }
    }

    pub fn cool(cells: &[Cell], y: &mut [f64]) {
        for i in 0..y.len() {
            y[i] = match (cells[i].kind, cells[i].limit) {
                (Kind::Fluid, None) => cells[i].heat,
                _ => 0.0,
            };
        }
    }

    pub fn blend(weights: &[f64], kind: Kind, y: &mut [f64]) {
        for i in 0..y.len() {
            y[i] = match kind {
                Kind::Fluid => weigh(weights, y[i]),
                Kind::Wall => 0.0,
            };
        }
    }

    pub fn bend(law: &Law, y: &mut [f64]) {
        for i in 0..y.len() {
            y[i] = obey(law, y[i]);
        }
    }

    pub fn measure(cells: &[Cell], y: &mut [f64]) {
        for i in 0..y.len() {
            y[i] = label(&cells[i]);
        }
    }
}

use kernels::*;

/// Whether this is the last of several ranks, or `None` if there are no ranks to differ.
fn is_odd_one() -> Option<bool> {
    (is_on_ranks() && pes() > 1).then(|| machine().run(|pe| pe.id()).unwrap()[0] + 1 == pes())
}

#[track_caller]
fn panic_of<R>(call: impl FnOnce() -> R) -> String {
    let Err(panic) = catch_unwind(AssertUnwindSafe(call)) else { panic!("no rank was told") };
    *panic.downcast().unwrap()
}

#[track_caller]
fn assert_names<R>(names: &str, call: impl FnOnce() -> R) {
    let message = panic_of(call);
    assert!(message.contains(&format!("the ranks differ in {names}. ")), "{message}");
}

fn cells(length: usize) -> Vec<Cell> {
    vec![Cell { heat: 1.0, kind: Kind::Fluid, limit: None, name: "cell".into() }; length]
}

#[test]
fn any_element_is_noticed_before_anything_is_written() {
    let Some(is_odd) = is_odd_one() else { return };
    for place in [0, 31, 32, 70, 99] {
        let mut own = [1.0; 100];
        own[place] = if is_odd { -1.0 } else { 1.0 };
        let (mut y, start) = ([1.0; 100], own);
        assert_names("`x`", || axpy(100, 2.0, &own, &mut y));
        assert_names("`y`", || axpy(100, 2.0, &y, &mut own));
        assert!(y == [1.0; 100] && own == start);
    }
    let mut rows = vec![vec![1; 9]; 9];
    rows[4][8] += u64::from(is_odd);
    assert_names("`rows`", || count(0, &rows));
}

#[test]
fn scalars_and_sizes_are_named() {
    let Some(more) = is_odd_one().map(usize::from) else { return };
    let message = panic_of(|| axpy(8, more as f64, &[1.0; 8], &mut [1.0; 8]));
    let expected = "every rank must call `axpy` together, with the same sizes and values, but the \
        ranks differ in `scale`. If the tasks are independent, set CENJU_TRANSPORT=threads";
    assert_eq!(message, expected);
    assert_names("`n`", || axpy(7 + more, 2.0, &[1.0; 8], &mut [1.0; 8]));
    assert_names("`n`, `scale`", || axpy(7 + more, more as f64, &[1.0; 8], &mut [1.0; 8]));
    assert_names("`x`", || axpy(8, 2.0, &vec![1.0; 8 + more], &mut [1.0; 8]));
    assert_names("`total`", || count(more as u64, &vec![vec![1; 9]; 9]));
    assert_names("the loop's bounds", || raise(&[1, 7 + more], &mut [1.0; 8]));
}

#[test]
fn ranks_at_different_places_are_told() {
    let Some(is_odd) = is_odd_one() else { return };
    let declines = panic_of(|| axpy(8 + usize::from(is_odd), 2.0, &[1.0; 8], &mut [1.0; 8]));
    let strays = panic_of(|| match is_odd {
        true => axpy(8, 2.0, &[1.0; 8], &mut [1.0; 8]),
        false => raise(&[1, 8], &mut [1.0; 8]),
    });
    for message in [declines, strays] {
        assert!(message.contains("but some are elsewhere or run the original code"), "{message}");
    }
}

#[test]
fn fields_tags_and_standard_containers_are_compared() {
    let Some(is_odd) = is_odd_one() else { return };
    let changes: [fn(&mut Cell); 3] =
        [|cell| cell.heat = 2.0, |cell| cell.kind = Kind::Wall, |cell| cell.limit = Some(0)];
    for change in changes {
        let mut cells = cells(8);
        cells[3..].iter_mut().take(is_odd.into()).for_each(change);
        assert_names("`cells`", || cool(&cells, &mut [0.0; 8]));
    }
    let kind = if is_odd { Kind::Wall } else { Kind::Fluid };
    assert_names("`kind`", || blend(&[1.0], kind, &mut [1.0; 8]));
    let weights = [1.0, f64::from(is_odd)];
    assert_names("`weights`", || blend(&weights, Kind::Fluid, &mut [1.0; 8]));
}

#[test]
fn what_the_region_does_not_read_may_differ() {
    let own = f64::from(is_odd_one() == Some(true));
    let mut y = [1.0, 1.0, 1.0, 1.0, own];
    axpy(4, 2.0, &[1.0, 1.0, 1.0, 1.0, own], &mut y);
    assert_eq!(y, [3.0, 3.0, 3.0, 3.0, own]);

    let (mut cells, mut y) = (cells(8), [0.0; 8]);
    cells[0].name = own.to_string();
    cool(&cells, &mut y);
    blend(&[1.0, 2.0], Kind::Fluid, &mut y);
    assert_eq!(y, [3.0; 8]);
}

#[test]
fn each_rank_has_its_own_answer_from_what_cannot_be_compared() {
    let own = 2 + usize::from(is_odd_one() == Some(true));
    let mut y = [1.0; 8];
    bend(&Law { slope: own as f64, is_on: true }, &mut y);
    assert_eq!(y, [own as f64; 8]);

    let mut cells = cells(8);
    cells.iter_mut().for_each(|cell| cell.name = "x".repeat(2 * own));
    measure(&cells, &mut y);
    assert_eq!(y, [2.0 * own as f64; 8]);
}

#[test]
#[ignore = "it needs a launcher, and CENJU_TRANSPORT=threads"]
fn independent_tasks_use_threads() {
    let (task, mut y) = (f64::from(std::process::id()), [0.0; 64]);
    axpy(64, 2.0, &[task; 64], &mut y);
    assert_eq!(y, [2.0 * task; 64]);
    assert_eq!(machine().run(|pe| pe.id()).unwrap().len(), pes());
    assert!(!mpi::environment::is_initialized());
}
