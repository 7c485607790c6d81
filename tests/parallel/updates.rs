//! Sums, scatters and pushes that keep their order.

use std::ops::{Add, AddAssign};

use crate::harness::{in_parallel, noise, stderr, traced, with_trace};

#[derive(Clone, Copy, Debug, Default)]
pub struct Vec2 {
    x: f64,
    y: f64,
}

impl AddAssign for Vec2 {
    fn add_assign(&mut self, other: Self) {
        (self.x, self.y) = (self.x + other.x, self.y + other.y);
    }
}

impl AddAssign<f64> for Vec2 {
    fn add_assign(&mut self, sample: f64) {
        (self.x, self.y) = (self.x + 1.0, self.y + (sample - self.y) / (self.x + 1.0));
    }
}

impl Add<&Self> for Vec2 {
    type Output = Self;
    fn add(self, other: &Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Body {
    place: f64,
    force: f64,
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

fn around(x: f64) -> [f64; 3] {
    [x.sin(), x, x.cos()]
}

fn boxed(values: &[f64]) -> Box<dyn Iterator<Item = &f64> + '_> {
    Box::new(values.iter())
}

/// With many repeats.
pub fn indices(length: usize, limit: usize) -> Vec<usize> {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.usize(..limit)).collect()
}

twins! {
    pub fn costly_sums(x: &[f64]) -> (f64, f64, f32) {
        let (mut sum, mut product, mut damped) = (0.25, 1.0, 0.0_f32);
        for i in (0..x.len()).rev() {
            let y = x[i].sin().exp();
            sum -= y;
            product *= 1.0 + 1e-3 * y;
            damped = 0.5 * damped + y as f32;
        }
        (sum, product, damped)
    }

    pub fn sum_of_an_iterator(x: &[f64]) -> f64 {
        x.iter().map(|x| x.ln().cos()).sum()
    }

    pub fn pairs(index: &[usize], x: &[f64], forces: &mut [[f64; 2]]) -> f64 {
        let mut energy = 0.0;
        for i in 0..x.len() {
            for k in i..index.len().min(i + index[i] % 7) {
                let j = index[k];
                let d = (x[i] - x[j]).sin();
                if d > -0.3 {
                    for c in 0..2 {
                        let f = d * (c + 1) as f64;
                        forces[i][c] += f;
                        forces[j][c] -= f;
                    }
                    energy += d * d;
                }
            }
            forces[i][0] *= 0.5;
        }
        energy
    }

    pub fn overwrite(index: &[usize], x: &[f64], last: &mut [f64]) -> (bool, usize) {
        let (mut is_found, mut count) = (false, 0);
        for i in 0..x.len() {
            let y = x[i].exp();
            last[index[i]] = y;
            if y > 2.0 {
                is_found = true;
                count += 1;
            }
        }
        (is_found, count)
    }

    pub fn fields(index: &[usize], bodies: &mut [Body]) {
        for i in 0..bodies.len() {
            let j = index[i];
            let f = (bodies[i].place - bodies[j].place).tanh();
            bodies[i].force += f;
            bodies[j].force -= f;
        }
    }

    pub fn nearest(index: &[usize], x: &[f64], least: &mut [f64], from: &mut [usize]) -> (f64, usize) {
        let (mut top, mut place) = (0.0, 0);
        for i in 0..x.len() {
            let (j, d) = (index[i], (10.0 * x[i].sin()).exp().round());
            if d < least[j] {
                least[j] = d;
                from[j] = i;
            }
            if d >= top {
                top = d;
                place = i;
            }
        }
        (top, place)
    }

    pub fn histograms(index: &[usize], counts: &mut [u32], lows: &mut [i16], bits: &mut [u8]) -> u64 {
        let mut total = 7;
        for (i, &j) in index.iter().enumerate() {
            counts[j] += 2;
            lows[j] = lows[j].min(100 - (i % 251) as i16);
            bits[j] ^= i as u8;
            total += j as u64;
        }
        total
    }

    pub fn own_types(index: &[usize], x: &[f64], cells: &mut [Vec2], out: &mut [f64]) -> Vec2 {
        let mut total = Vec2::default();
        for i in 0..x.len() {
            let term = Vec2 { x: x[i].sin(), y: x[i].cos() };
            cells[index[i]] += term;
            total += term;
            out[i] = term.x;
        }
        total
    }

    pub fn own_scalars(x: &mut [f64], mean: &mut Vec2) -> Vec2 {
        let mut total = Vec2::default();
        for x in x.iter_mut() {
            *x = x.exp().sin();
            let term = Vec2 { x: *x, y: x.cos() };
            total = total + &term;
            *mean += *x;
        }
        total
    }

    pub fn joined(x: &[f64]) -> (String, f64) {
        let (mut text, mut sum) = (String::new(), 0.0);
        for x in x {
            text += &x.to_string();
        }
        for x in x {
            sum += &x.sin().exp();
        }
        (text, sum)
    }

    pub fn neighbour_lists(x: &[f64], list: &mut Vec<(usize, f64)>, starts: &mut Vec<usize>) {
        for i in 0..x.len() {
            starts.push(list.len());
            for j in i + 1..x.len() {
                let d = (x[i] - x[j]).abs().sqrt();
                if d < 0.3 {
                    list.push((j, d));
                }
            }
        }
    }

    pub fn near(x: &[f64], y: &[f64]) -> Vec<usize> {
        (0..x.len()).filter(|&i| (x[i] - 0.5).powi(2) + (y[i] - 0.5) * (y[i] - 0.5) < 0.1).collect()
    }

    pub fn buckets(index: &[usize], x: &[f64], lists: &mut [Vec<f64>]) {
        for i in 0..x.len() {
            lists[index[i]].push(x[i].cbrt());
        }
    }

    pub fn solver(steps: usize, x: &mut [f64], r: &mut [f64]) -> f64 {
        let (n, mut scale) = (x.len(), 1.0);
        for _ in 0..steps {
            for i in 1..n - 1 {
                r[i] = x[i - 1] - scale * x[i] + x[i + 1];
            }
            let mut dot = 0.0;
            for i in 0..n {
                dot += r[i] * x[i];
            }
            let mut norm = 0.0;
            for i in 0..n {
                x[i] += r[i] / dot;
                norm += x[i] * x[i];
            }
            scale = 1.0 / norm;
        }
        scale
    }

    pub fn steepest_descent(steps: usize, x: &mut [f64], r: &mut [f64]) {
        for _ in 0..steps {
            for i in 1..x.len() {
                r[i] = x[i - 1] - x[i];
            }
            let step = dot(r, x) / dot(r, r);
            for i in 0..x.len() {
                x[i] += step * r[i];
            }
        }
    }

    pub fn borrowed_terms(x: &[f64], out: &mut [f64]) -> f64 {
        let mut sum = 0.0_f64;
        for i in 0..x.len() {
            let local = x[i].exp();
            out[i] = local;
            sum += &local;
            sum -= &x[i];
        }
        sum
    }

    pub fn alike(index: &[usize], x: &[f64], wide: &mut [u64], narrow: &mut [u32], sums: &mut [f64], few: &mut [f64]) {
        for i in 0..x.len() {
            let (k, y) = (index[i] % 8, x[i].exp().sin());
            wide[k] |= 1 << k;
            narrow[k] |= 1 << k;
            sums[u64::leading_zeros(1 << k) as usize] += y + f32::powi(0.1, k as i32) as f64;
            few[u8::leading_zeros(1 << k) as usize] += f64::powi(0.1, k as i32);
        }
    }

    pub fn temporaries(index: &[usize], x: &[f64], sums: &mut [[f64; 2]]) {
        for i in 0..x.len() {
            let mut three = around(x[i]);
            sums[index[i]][0] += around(x[i]).iter().max_by(|p, q| p.total_cmp(q)).unwrap();
            for c in 0..2 {
                let items = boxed(&three);
                sums[index[i]][c] += items.size_hint().0 as f64;
            }
            three = around(three[0]);
            sums[0][1] += three[1];
        }
    }

    pub fn moving_subscript(index: &[usize], counts: &mut [u32]) {
        for i in 0..index.len() {
            let mut j = index[i];
            counts[j] = counts[j].wrapping_add({ j = (j + 1) % 4; 1 });
        }
    }

    pub fn inner_subscripts(index: &[usize], parts: &[usize], x: &[f64], cells: &mut [([f64; 2], u8)], sums: &mut [f64]) {
        for i in 0..x.len() {
            let y = x[i].exp().sin();
            cells[index[i]].0[parts[i]] += y;
            sums[parts[i]] += y;
        }
    }

    pub fn gathered(index: &[usize], from: &[usize], x: &[f64], cells: &mut [Vec2]) {
        for i in 0..index.len() {
            cells[index[i]] += Vec2 { x: x[from[i]].sin().exp(), y: 1.0 };
        }
    }

    pub fn scatter(index: &[usize], x: &[f64], sums: &mut [f64]) {
        for i in 0..x.len() {
            sums[index[i]] += x[i].exp();
        }
    }

    pub fn count(index: &[usize], counts: &mut [u8]) {
        for &j in index {
            counts[j] += 1;
        }
    }

    pub fn cheap_sum(x: &[f64]) -> f64 {
        x.iter().sum()
    }

    pub fn permute(index: &[usize], x: &[f64], moved: &mut [[f64; 2]]) {
        for (&j, &x) in index.iter().zip(x) {
            moved[j][1] = x;
        }
    }

    pub fn cheap_scatter(index: &[usize], x: &[f64], sums: &mut [f64]) {
        for i in 0..x.len() {
            sums[index[i]] += x[i];
        }
    }
}

#[test]
fn sums_keep_their_bits() {
    in_parallel(|| {
        for length in [0, 1, 9, 700] {
            let x = noise(length, 1);
            same!((), |_| costly_sums(&x));
            same!((), |_| sum_of_an_iterator(&x));
            same!(x.clone(), |out| borrowed_terms(&x, out));
            same!((x.clone(), Vec2::default()), |(x, mean)| own_scalars(x, mean));
        }
        same!((noise(300, 1), noise(300, 2)), |(x, r)| solver(5, x, r));
    });
}

#[test]
fn a_dot_product_in_a_helper_leaves_the_time_loop_one_region() {
    let Some(trace) = traced(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        same!((noise(300, 1), noise(300, 2)), |(x, r)| steepest_descent(5, x, r));
    }) else {
        return;
    };
    assert_eq!(trace, ["steepest_descent: 3 PEs"]);
}

#[test]
fn scatters_keep_their_order() {
    in_parallel(|| {
        for (length, limit) in [(9, 9), (400, 1), (400, 17), (400, 400)] {
            let (index, x) = (indices(length, limit), noise(length, 1));
            same!(vec![[0.1; 2]; length], |forces| pairs(&index, &x, forces));
            same!(vec![0.0; length], |last| overwrite(&index, &x, last));
            let bodies = Vec::from_iter(x.iter().map(|&place| Body { place, force: 0.1 }));
            same!(bodies, |bodies| fields(&index, bodies));
            same!((vec![1e3; limit], vec![0; limit]), |(least, from)| nearest(
                &index, &x, least, from
            ));
            same!((vec![Vec2::default(); limit], x.clone()), |(cells, out)| own_types(
                &index, &x, cells, out
            ));
        }
    });
}

#[test]
fn operands_that_only_look_alike_or_do_not_last_are_kept_apart() {
    traced(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        let (index, x) = (indices(900, 4), noise(900, 1));
        same!(([0; 8], [0; 8], [0.0; 64], [0.0; 8]), |(wide, narrow, sums, few)| alike(
            &index, &x, wide, narrow, sums, few
        ));
        same!([[0.0; 2]; 4], |sums| temporaries(&index, &x, sums));
        same!((), |_| joined(&x));
        same!([0; 4], |counts| moving_subscript(&index, counts));
        same!(([1e3; 4], [0; 3]), |(least, from)| nearest(&index[..3], &x[..3], least, from));
    });
}

#[test]
fn of_two_bad_subscripts_the_first_panics() {
    in_parallel(|| {
        for place in 20..40 {
            let (mut index, mut other, x) = (indices(60, 4), indices(61, 2), noise(60, 1));
            other[place] = 99;
            same_panic!(([([0.0; 2], 0); 4], [0.0; 3]), |(cells, sums)| inner_subscripts(
                &index, &other, &x, cells, sums
            ));
            index[place] = 77;
            same_panic!([Vec2::default(); 4], |cells| gathered(&index, &other, &x, cells));
        }
    });
}

#[test]
fn integers_are_reduced_into_copies() {
    in_parallel(|| {
        for (length, limit) in [(9, 30), (300, 100), (20_000, 5)] {
            let (index, start) =
                (indices(length, limit), (vec![3; limit], vec![90; limit], vec![1; limit]));
            same!(start, |(counts, lows, bits)| histograms(&index, counts, lows, bits));
        }
    });
}

#[test]
fn pushes_keep_their_order() {
    in_parallel(|| {
        let x = noise(90, 1);
        same!((vec![(0, 0.0)], Vec::new()), |(list, starts)| neighbour_lists(&x, list, starts));
        same!((), |_| near(&x, &noise(90, 2)));
        same!(vec![Vec::new(); 7], |lists| buckets(&indices(90, 7), &x, lists));
    });
}

#[test]
fn a_bad_index_has_the_original_panic_and_leaves_the_earlier_updates() {
    in_parallel(|| {
        for first in [0, 1, 57, 198] {
            let (mut index, x) = (indices(200, 5), noise(200, 1));
            (index[first], index[199]) = (5, 6);
            same_panic!(vec![0.0; 5], |sums| scatter(&index, &x, sums));
            same_panic!(vec![0; 5], |counts| count(&index, counts));
            same_panic!(vec![0.0; 5], |sums| cheap_scatter(&index, &x, sums));
            assert!(same!(vec![0.0; 5], |sums| cheap_scatter(&index, &x, sums)).is_some());
            assert!(same!(vec![0.0; 5], |sums| scatter(&index, &x, sums)).is_some());
            assert!(same!(vec![0; 5], |counts| count(&index, counts)).is_some());
        }
    });
}

#[test]
fn a_count_overflows_as_the_original_does() {
    in_parallel(|| {
        let failure = same!(vec![0; 2], |counts| count(&indices(900, 2), counts));
        assert_eq!(failure.is_some(), cfg!(debug_assertions));
    });
}

#[test]
fn a_scatter_that_computes_nothing_goes_to_the_owners() {
    in_parallel(|| {
        for (length, limit) in [(9, 2), (300, 1), (300, 200)] {
            let (index, x) = (indices(length, limit), noise(length, 1));
            same!(vec![0.5; limit], |sums| cheap_scatter(&index, &x, sums));
            same!(vec![[0.5; 2]; limit], |moved| permute(&index, &x, moved));
        }
    });
}

#[test]
fn a_sum_that_computes_nothing_is_no_region() {
    with_trace(&[], || _ = same!((), |_| cheap_sum(&noise(50, 1))));
}

/// The clock then sets the sizes of the chunks, and tries each loop both ways.
#[test]
fn long_loops_keep_their_bits_with_the_usual_settings() {
    stderr(&[("CENJU_PES", "3"), ("CENJU_CACHE", "4096")], || {
        let (index, x) = (indices(5000, 50), noise(5000, 1));
        for _ in 0..12 {
            same!(vec![[0.1; 2]; 5000], |forces| pairs(&index, &x, forces));
        }
        same!((x.clone(), noise(5000, 2)), |(x, r)| solver(40, x, r));
    });
}

#[cenju::parallel(reassociate, require)]
fn regrouped(index: &[usize], x: &[f64], cells: &mut [[f64; 2]]) -> f64 {
    cells.fill([-0.0; 2]);
    let mut total = 0.0;
    for i in 0..x.len() {
        for c in 0..2 {
            cells[index[i]][c] += x[i] / (c + 3) as f64;
        }
        total += x[i];
    }
    total
}

#[test]
fn a_regrouped_scatter_depends_on_the_sizes_alone() {
    let run = |pes, grain| {
        let text =
            stderr(&[("CENJU_PES", pes), ("CENJU_GRAIN", grain), ("CENJU_TRACE", "0")], || {
                let mut cells = [[0.0; 2]; 6];
                let total = regrouped(&indices(5000, 5), &noise(5000, 1), &mut cells);
                eprintln!("{total:?} {:?} {:?}", cells[5][0], cells);
            })?;
        Some(text)
    };
    let Some(original) = run("0", "0") else { return };
    let results = [("1", "0"), ("2", "0"), ("7", "0"), ("3", "400")]
        .map(|(pes, grain)| run(pes, grain).unwrap());
    assert!(results.iter().all(|own| *own == results[0]), "{results:#?}");
    assert_ne!(results[0], original);
    let [total, exact] = [&results[0], &original]
        .map(|text| text.split(' ').next().unwrap().parse::<f64>().unwrap());
    assert!(
        (total - exact).abs() < 1e-9 && results[0].split(' ').nth(1) == Some("-0.0"),
        "{results:?}"
    );
}
