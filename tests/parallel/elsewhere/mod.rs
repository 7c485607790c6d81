//! What a loop uses from the other files of its crate.

mod geometry;
mod grids;
mod helpers;
mod noisy;

use geometry::{Potential, Shape, Vec3, Well, fibonacci, mix};
use grids::{Buffer, Ghosted, Grid, Matrix, Sheet, Torus};

use crate::harness::{in_parallel, noise, with_trace};

fn vectors(count: usize, seed: u64) -> Vec<Vec3> {
    noise(3 * count, seed).chunks(3).map(|own| Vec3::new(own[0], own[1], own[2])).collect()
}

#[derive(Clone, Debug)]
pub struct Flock {
    places: Vec<Vec3>,
    pulls: Vec<Vec3>,
}

impl Flock {
    fn pull(&self, on: usize) -> Vec3 {
        self.places.iter().fold(Vec3::default(), |sum, &other| sum + (other - self.places[on]))
    }

    fn lagging(&self, on: usize) -> Vec3 {
        self.pulls[on.saturating_sub(1)] + self.places[on]
    }
}

twins! {
    pub fn calls(x: &[f64], y: &mut [f64]) {
        for i in 0..x.len() { y[i] = 2.0 * mix(x[i], 0.5) + fibonacci(i as u32 % 9) as f64; }
    }

    pub fn through_a_trait<P: Potential>(potential: &P, x: &[f64], y: &mut [f64]) {
        for (y, &x) in y.iter_mut().zip(x) { *y = potential.energy(x) + potential.twice(x); }
    }

    pub fn boxed(shapes: &[Box<dyn Shape + Send + Sync>], y: &mut [f64]) {
        for i in 0..y.len() { y[i] = shapes[i % 2].height(y[i]); }
    }

    pub fn operators(steps: usize, dt: f64, places: &mut [Vec3], speeds: &mut [Vec3]) {
        for _ in 0..steps {
            for i in 1..places.len() { speeds[i] += (places[i - 1] - places[i]).unit() * dt; }
            for (place, speed) in places.iter_mut().zip(speeds.iter()) { *place += *speed * dt; }
        }
    }

    pub fn changed_in_place(places: &mut [Vec3]) {
        for place in places.iter_mut() { place.scale(1.0 / place.norm()); }
        for i in 0..places.len() { places[i].scale(3.0); }
    }

    pub fn another_field(flock: &mut Flock) {
        for i in 0..flock.places.len() { flock.pulls[i] = flock.pull(i); }
    }

    pub fn the_same_field(flock: &mut Flock) {
        for i in 0..flock.places.len() { flock.pulls[i] = flock.lagging(i); }
    }

    pub fn printing(y: &mut [f64]) {
        for y in y.iter_mut() { *y = noisy::outer(*y); }
    }

    pub fn counting(y: &mut [u64]) {
        noisy::reset();
        for y in y.iter_mut() { *y = noisy::ticket(); }
    }

    pub fn random(y: &mut [u64]) {
        fastrand::seed(7);
        for y in y.iter_mut() { *y = noisy::draw(); }
    }

    pub fn operator_with_effects(y: &mut [noisy::Stamped]) {
        noisy::reset();
        for y in y.iter_mut() { *y = *y + *y; }
    }

    pub fn destructor_with_effects(y: &mut [u64]) -> u64 {
        noisy::reset();
        for y in y.iter_mut() { *y = noisy::guarded(*y); }
        noisy::ticket()
    }

    pub fn macro_with_effects(y: &mut [u64]) {
        noisy::reset();
        for y in y.iter_mut() { *y = noisy::hidden(); }
    }

    pub fn hidden_change(y: &mut [f64], mut total: Vec3) -> Vec3 {
        for y in y.iter_mut() { *y = geometry::Nudge::nudged(&mut total); }
        total
    }

    pub fn unseen_change(y: &mut [f64], list: &mut Vec<f64>) {
        for y in y.iter_mut() { *y = list.splice(0..1, [*y]).sum(); }
    }

    pub fn blur(steps: usize, a: &mut Grid<f64>, b: &mut Grid<f64>) {
        for _ in 0..steps {
            for y in 1..a.height() - 1 {
                for x in 1..a.width() - 1 {
                    b[(x, y)] = 0.25 * (a[(x - 1, y)] + a[(x + 1, y)] + a.get(x, y - 1) + *a.at(x, y + 1));
                }
            }
            std::mem::swap(a, b);
        }
    }

    pub fn setters(a: &Grid<Vec3>, b: &mut Grid<Vec3>) {
        for y in 0..a.height() {
            for x in 0..a.width() {
                b.set(x, y, a.get(x, y).unit() * 2.0);
                b.at_mut(x, y).scale(0.5);
                b[(x, y)].x += a[(x, y)].norm();
            }
        }
    }

    pub fn by_rows(a: &mut Grid<f64>) {
        for y in 0..a.height() {
            let row = a.row_mut(y);
            row.sort_by(f64::total_cmp);
            row[0] = 0.0;
        }
        for (y, row) in a.rows_mut().enumerate() { row[1] += y as f64; }
    }

    pub fn gathered(a: &Grid<f64>, picks: &[usize], y: &mut [f64]) {
        for i in 0..y.len() { y[i] = a[(picks[i], 1)]; }
    }

    pub fn ghosts(n: isize, a: &Ghosted, b: &mut Ghosted) {
        for i in 1..=n { for j in 1..=n { *b.cell_mut(i, j) = a.cell(i - 1, j) - a.cell(i, j + 1); } }
    }

    pub fn periodic(n: isize, a: &Torus, b: &mut Torus) {
        for y in 0..n {
            for x in 0..n { b.put(x, y, a.get(x - 1, y) + a.get(x + 1, y) - a.get(x, y - 1) * a.get(x, y + 1)); }
        }
    }

    pub fn product<const N: usize>(a: &Sheet<N>, b: &Sheet<N>, c: &mut Sheet<N>) {
        for i in 0..N { for j in 0..N { for k in 0..N { c[i][j] += a[i][k] * b[k][j]; } } }
    }

    pub fn eliminate(n: usize, m: &mut Matrix) {
        for k in 0..n {
            for i in k + 1..n {
                let factor = m[i][k] / m[k][k];
                for j in k..n { m[i][j] -= factor * m[k][j]; }
            }
        }
    }

    pub fn buffers(old: &mut Buffer, new: &mut Buffer) {
        for _ in 0..3 {
            for i in 1..old.len() { new[i] = old[i - 1] * 0.5; }
            std::mem::swap(old, new);
        }
        for x in new.iter_mut() { *x += 1.0; }
    }
}

#[test]
fn functions_traits_and_operators() {
    in_parallel(|| {
        same!(noise(40, 1), |y| calls(&noise(40, 2), y));
        same!(noise(40, 1), |y| through_a_trait(&Well(0.5), &noise(40, 2), y));
        same!(noise(40, 1), |y| boxed(&[Box::new(Well(0.5)), Box::new(geometry::Wall)], y));
        same!((vectors(40, 1), vectors(40, 2)), |(x, v)| operators(3, 0.1, x, v));
        same!(vectors(40, 1), |x| changed_in_place(x));
        same!(Flock { places: vectors(40, 1), pulls: vectors(40, 2) }, |flock| another_field(
            flock
        ));
    });
}

#[test]
fn effects_keep_their_order() {
    let expected = [
        "the_same_field: sequential: `flock.pulls` is changed while `flock` is in use",
        "printing: sequential: the loop uses `outer`, and so `inner`, which calls `println!`",
        "counting: sequential: the loop uses `ticket`, and so `TICKETS`, which uses `AtomicU32`",
        "random: sequential: the loop uses `draw`, and so `with_rng`, which uses `RNG`",
        "operator_with_effects: sequential: the loop uses `Stamped`, and so `TICKETS`, which uses `AtomicU32`",
        "destructor_with_effects: sequential: the loop uses `guarded`, and so `TICKETS`, which uses `AtomicU32`",
        "macro_with_effects: sequential: the loop uses `hidden`, and so `TICKETS`, which uses `AtomicU32`",
        "hidden_change: sequential: each iteration may change all of `total`",
        "unseen_change: sequential: `list.splice(0..1,[* y]).sum()` may change something that all iterations share",
        "through_a_trait: sequential: the loop has a value of a type whose code is not in sight, or has effects",
    ];
    with_trace(&expected, || {
        same!(Flock { places: vectors(40, 1), pulls: vectors(40, 2) }, |flock| the_same_field(
            flock
        ));
        same!(noise(40, 1), |y| printing(y));
        same!([0; 40], |y| counting(y));
        same!([0; 40], |y| random(y));
        same!([noisy::Stamped(1); 40], |y| operator_with_effects(y));
        same!([0; 40], |y| destructor_with_effects(y));
        same!([0; 40], |y| macro_with_effects(y));
        same!(noise(40, 1), |y| hidden_change(y, Vec3::default()));
        same!((noise(40, 1), noise(3, 2)), |(y, list)| unseen_change(y, list));
        same!(noise(40, 1), |y| through_a_trait(&noisy::restarted(), &noise(40, 2), y));
    });
}

#[test]
fn containers() {
    in_parallel(|| {
        let grid = |seed| Grid::of(19, noise(19 * 23, seed));
        same!((grid(1), grid(2)), |(a, b)| blur(3, a, b));
        same!(Grid::of(9, vectors(180, 1)), |b| setters(&Grid::of(9, vectors(180, 2)), b));
        same!(grid(1), |a| by_rows(a));
        same!(noise(20, 1), |y| gathered(&grid(1), &[3, 1, 4, 1, 5].repeat(4), y));
        same!(Ghosted::new(20, 1), |b| ghosts(20, &Ghosted::new(20, 2), b));
        same!(Torus::new(20, 1), |b| periodic(20, &Torus::new(20, 2), b));
        same!(Sheet::<20>::new(1), |c| product(&Sheet::new(2), &Sheet::new(3), c));
        same!(Sheet::<21>::new(1), |c| product(&Sheet::new(2), &Sheet::new(3), c));
        same!(Matrix::new(20), |m| eliminate(20, m));
        same!((Buffer::new(40, 1), Buffer::new(40, 2)), |(old, new)| buffers(old, new));
    });
}

#[test]
fn an_accessor_panics_at_its_own_line() {
    crate::harness::stderr(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        let grid = |width, seed| Grid::of(width, noise(width * 23, seed));
        same_panic!((grid(19, 1), grid(12, 2)), |(a, b)| blur(3, a, b));
        same_panic!(noise(20, 1), |y| gathered(&grid(19, 1), &[3, 1, 40, 1, 50].repeat(4), y));
        same_panic!(Ghosted::new(20, 1), |b| ghosts(23, &Ghosted::new(20, 2), b));
        // Its subscripts wrap, which a guard has taken not to happen.
        same!(Torus::new(20, 1), |b| periodic(31, &Torus::new(20, 2), b));
        same!((grid(19, 1), grid(21, 2)), |(a, b)| blur(1, a, b));
    });
}

/// Each of these might bring in the name of any other.
mod among_many_globs {
    macro_rules! parts {
        ($($name:ident)*) => {$(
            #[cfg(test)]
            pub mod $name {}
            #[allow(unused_imports)]
            use $name::*;
        )*};
    }
    parts!(a b c d e f g h i j k l m n o p q r s t u v w x y z);
    use super::geometry::*;

    #[cenju::parallel(require)]
    fn mixed(all: &mut [f64]) {
        all.iter_mut().for_each(|own| *own = mix(*own, 0.5));
    }

    #[test]
    fn a_name_is_found() {
        let mut all = [1.0, 2.0];
        mixed(&mut all);
        assert_eq!(all, [mix(1.0, 0.5), mix(2.0, 0.5)]);
    }
}
