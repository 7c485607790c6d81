//! Code inside an iteration that stays as it is written.

use std::collections::HashMap;

use crate::harness::{grid, in_parallel, noise, stderr};

#[derive(Clone, Debug)]
pub enum Site {
    Solid,
    Fluid(Vec<f64>),
}

macro_rules! at {
    ($array:ident, $width:expr, $row:expr, $column:expr) => {
        $array[$row * $width + $column]
    };
}

twins! {
    pub fn nearest(x: &mut [f64], marks: &mut [f64], y: &mut [f64]) {
        for i in 0..x.len() { y[i] = marks.iter().map(|mark| (mark - x[i]).abs()).min_by(f64::total_cmp).unwrap(); }
    }

    pub fn powers(x: &[f64], y: &mut [[f64; 3]]) {
        for i in 0..x.len() { y[i] = std::array::from_fn(|k| x[i].powi(k as i32)).map(|own: f64| own + 1.0); }
    }

    pub fn lists(x: &[f64], near: &mut [Vec<usize>]) {
        for (i, list) in near.iter_mut().enumerate() {
            list.clear();
            list.extend((0..x.len()).filter(|&j| x[j] < x[i]));
            list.push(i);
        }
        for i in 0..near.len() { near[i].sort(); near[i].truncate(5); }
    }

    pub fn named_range(start: &[usize], x: &[f64], y: &mut [f64]) {
        for i in 0..y.len() { let row = start[i]..start[i + 1]; y[i] = x[row].iter().sum(); }
    }

    pub fn halves(n: usize, x: &mut [f64]) {
        for row in x.chunks_mut(n) {
            let (low, high) = row.split_at_mut(n / 2);
            for (low, high) in low.iter_mut().zip(high) { *low += *high; }
        }
        for i in 0..x.len() / n { x[i * n..(i + 1) * n].reverse(); }
    }

    pub fn messages(limit: f64, x: &mut [f64]) {
        for i in 0..x.len() {
            assert!(x[i] >= 0.0, "{:.1} at {i} is negative", x[i]);
            assert_ne!(x[i], limit);
            if x[i] > limit { panic!("{i} is past {limit:>width$}", width = i); }
            x[i] = x.len() as f64 * x[i].sqrt();
        }
    }

    pub fn lazily(rows: &[Vec<f64>], y: &mut [f64]) -> usize {
        let mut count = 0;
        let weight = |x: f64| x * rows.len() as f64;
        for i in 0..y.len() {
            let Some(first) = rows[i].iter().copied().find(|&x| x > 0.9) else { continue };
            let mut rest = rows[i].iter().map(|&x| weight(x) - first).filter(|x| x.is_finite());
            let [a, b] = [rest.next(), rest.next()].map(Option::unwrap_or_default);
            y[i] = a * b + rest.fold(0.0, f64::max);
            count += 1;
        }
        count
    }

    pub fn filtered(x: &[f64]) -> usize {
        x.iter().filter(|x| x.sqrt() > 0.7).count() + (0..=255_u8).filter(|byte| byte.count_ones() == 3).count()
    }

    pub fn chained(extra: &[f64], x: &mut [f64]) {
        for i in 0..x.len() { if i > 0 && let Some(more) = extra.get(i) { x[i] += more; } }
        for (i, x) in x.iter_mut().enumerate() {
            let mut rest = extra.iter();
            while let Some(more) = rest.next() && *x < i as f64 { *x += more; }
        }
    }

    pub fn variants(sites: &mut [Site], table: &HashMap<usize, f64>) {
        for i in 0..sites.len() {
            if let Site::Fluid(ref mut parts) = sites[i] { parts.push(table[&(i % 2)]); }
        }
        for site in sites.iter_mut() {
            *site = match site { Site::Solid => Site::Fluid(vec![1.0]), Site::Fluid(parts) => Site::Fluid(parts.repeat(2)) };
        }
    }

    pub fn nested(n: usize) -> Vec<Vec<String>> {
        (0..n).map(|i| (0..n).map(|j| format!("{i}{j}")).collect()).collect()
    }

    pub fn in_a_closure(steps: usize, x: &mut [f64]) {
        let mut step = |by: f64| for x in x.iter_mut() { *x += by; };
        _ = [0.5, steps as f64].map(&mut step);
    }

    pub fn by_macro(n: usize, a: &[f64], b: &mut [f64]) {
        for i in 1..n { for j in 0..n { at!(b, n, i, j) = at!(a, n, i - 1, j) * 2.0; } }
    }

    pub fn in_time(steps: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) {
        for _ in 0..steps {
            for i in 1..a.len() - 1 {
                let mut three = [a[i - 1], a[i], a[i + 1]];
                three.sort_by(|one, other| one.partial_cmp(other).unwrap());
                b[i] = three[1] + [a[i], 0.5].into_iter().reduce(f64::max).unwrap_or(a[i - 1]);
            }
            std::mem::swap(a, b);
        }
    }
}

#[test]
fn everyday_std() {
    in_parallel(|| {
        same!((), |_| filtered(&noise(40, 1)));
        same!(noise(40, 1), |x| chained(&noise(30, 2), x));
        same!(noise(30, 1), |y| nearest(&mut noise(30, 2), &mut noise(5, 3), y));
        same!([[0.0; 3]; 30], |y| powers(&noise(30, 2), y));
        same!(vec![vec![9]; 30], |near| lists(&noise(30, 2), near));
        same!(noise(30, 1), |y| named_range(
            &Vec::from_iter((0..31).map(|i| 2 * i)),
            &noise(60, 2),
            y
        ));
        same!(noise(120, 1), |x| halves(6, x));
        same!(noise(30, 1), |x| messages(2.0, x));
        same!(noise(30, 1), |y| lazily(&grid(30, 6, 1), y));
        let sites = Vec::from_iter(
            (0..30).map(|i| if i % 3 == 0 { Site::Solid } else { Site::Fluid(noise(2, i)) }),
        );
        same!(sites, |sites| variants(sites, &HashMap::from([(0, 0.5), (1, 1.5)])));
        same!((), |_| nested(12));
        same!(noise(30, 1), |x| in_a_closure(2, x));
        same!(noise(400, 1), |b| by_macro(20, &noise(400, 2), b));
        same!((noise(30, 1), noise(30, 2)), |(a, b)| in_time(3, a, b));
    });
}

#[test]
fn its_panics_are_the_originals() {
    stderr(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        let with = |bad: f64| Vec::from_iter((0..30).map(|i| if i % 9 == 8 { bad } else { 1.0 }));
        for bad in [-1.0, 2.0, 3.0] {
            same_panic!(with(bad), |x| messages(2.0, x));
        }
        same_panic!(noise(30, 1), |y| nearest(&mut noise(30, 2), &mut [], y));
        same_panic!(noise(30, 1), |y| named_range(&Vec::from_iter(0..31), &noise(17, 2), y));
        same_panic!(noise(400, 1), |b| by_macro(20, &noise(300, 2), b));
        same_panic!((with(f64::NAN), with(1.0)), |(a, b)| in_time(3, a, b));
    });
}
