//! Arrays and numbers behind fields and references.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use crate::harness::{grid, in_parallel, noise, pair, with_trace};

#[derive(Clone, Debug)]
pub struct Plate {
    size: (usize, usize),
    constants: Rc<Constants>,
    now: Vec<f64>,
    next: Box<Buffers>,
}

#[derive(Clone, Copy, Debug)]
pub struct Constants {
    rate: f64,
}

#[derive(Clone, Debug)]
pub struct Buffers {
    rows: Vec<Vec<f64>>,
    peaks: [f64; 12],
}

const DEFAULTS: Constants = Constants { rate: 0.5 };

fn plate() -> Plate {
    let next = Box::new(Buffers { rows: grid(12, 9, 1), peaks: [0.0; 12] });
    Plate { size: (12, 9), constants: Rc::new(Constants { rate: 0.2 }), now: noise(108, 2), next }
}

/// Its own `first` and its target's `second` are one array.
#[derive(Clone, Debug)]
pub struct Alias {
    first: Inner,
}

#[derive(Clone, Debug)]
pub struct Inner {
    second: Vec<f64>,
}

impl Deref for Alias {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.first
    }
}

impl DerefMut for Alias {
    fn deref_mut(&mut self) -> &mut Inner {
        &mut self.first
    }
}

#[cenju::parallel(require)]
impl Plate {
    fn scale(&mut self, factor: &f64) {
        for i in 0..self.now.len() {
            self.now[i] *= *factor;
        }
    }
}

twins! {
    pub fn diffuse(steps: usize, plate: &mut Plate) {
        let (rows, columns) = (plate.size.0, plate.size.1);
        for _ in 0..steps {
            for i in 1..rows - 1 {
                for j in 0..columns {
                    let c = i * columns + j;
                    plate.next.rows[i][j] = plate.constants.rate.sqrt() * (plate.now[c - columns] + plate.now[c + columns]);
                }
                plate.next.peaks[i] = plate.next.rows[i][0] * DEFAULTS.rate;
            }
            for i in 0..plate.size.0 { for j in 0..columns { plate.now[i * columns + j] = plate.next.rows[i][j]; } }
        }
    }

    pub fn borrowed_field(plate: &mut Plate) {
        let now = &mut plate.now;
        for i in 0..12 { now[i] = plate.next.peaks[i]; }
        for i in 0..12 { plate.next.peaks[i] = plate.now[11 - i] + 1.0; }
    }

    pub fn read_through_a_guard(cell: &RefCell<(Vec<f64>, Vec<f64>)>, out: &mut [f64]) {
        let guard = cell.borrow();
        for i in 0..out.len() { out[i] = guard.0[i] - guard.1[i]; }
    }

    pub fn written_through_a_guard(n: usize, cell: &RefCell<(Vec<f64>, Vec<f64>)>) {
        let mut guard = cell.borrow_mut();
        for i in 0..n { guard.0[i] = guard.1[i]; }
    }

    pub fn one_array_by_two_names(n: usize, alias: &mut Alias) {
        for i in 1..n { alias.first.second[i] += alias.second[i - 1]; }
    }
}

#[test]
fn fields_at_any_depth() {
    in_parallel(|| {
        same!(plate(), |plate| diffuse(10, plate));
        same!(plate(), |plate| borrowed_field(plate));
        same!(noise(20, 3), |out| read_through_a_guard(&RefCell::new(pair(20)), out));
    });
}

#[test]
fn a_method() {
    in_parallel(|| {
        let mut plate = plate();
        plate.scale(&2.0);
        assert_eq!(plate.now, Vec::from_iter(noise(108, 2).iter().map(|value| 2.0 * value)));
    });
}

#[test]
fn fields_behind_a_deref_may_overlap() {
    let expected = [
        "written_through_a_guard: sequential: `guard` has a `Deref` that may do anything",
        "one_array_by_two_names: sequential: `alias` has a `Deref` that may do anything",
    ];
    with_trace(&expected, || {
        same!(RefCell::new(pair(20)), |cell| written_through_a_guard(20, cell));
        same!(Alias { first: Inner { second: noise(20, 1) } }, |alias| one_array_by_two_names(
            20, alias
        ));
    });
}
