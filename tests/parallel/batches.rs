//! Whole loops that keep the user's own code: chains of iterators, searches, and loops that may leave early.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::harness::{grid, in_parallel, noise, stderr, with_trace};

/// A few hundred operations, whose result shows a wrong argument.
pub fn orbit(x: f64) -> f64 {
    (0..40).fold(x, |y, k| (y * 1.7 + f64::from(k)).fract())
}

pub fn checked(x: f64) -> Result<f64, String> {
    if x < 0.0 { Err(format!("{x} is negative")) } else { Ok(orbit(x)) }
}

pub fn strict(x: f64) -> f64 {
    assert!(x >= 0.0, "{x} is negative");
    orbit(x)
}

pub fn collatz(mut n: u64) -> u32 {
    let mut steps = 0;
    while n != 1 {
        (n, steps) = (if n % 2 == 0 { n / 2 } else { 3 * n + 1 }, steps + 1);
    }
    steps
}

twins! {
    pub fn flat(n: usize, m: usize, x: &[f64]) -> Vec<f64> {
        (0..n).flat_map(|i| (0..m).map(move |j| x[i] * x[j])).collect()
    }

    pub fn kept(x: &[f64]) -> (Vec<(usize, f64)>, usize, (Vec<f64>, Vec<bool>)) {
        let large = x.iter().map(|&x| orbit(x)).enumerate().filter(|(_, y)| *y > 0.5).collect();
        let count = x.iter().filter(|x| orbit(**x) < 0.3).count();
        (large, count, x.iter().map(|&x| (orbit(x), x > 0.5)).unzip())
    }

    pub fn moments(x: &[f64]) -> (f64, f64) {
        x.iter().map(|&x| orbit(x)).fold((0.0, 0.0), |(sum, squares), y| (sum + y, squares + y * y))
    }

    pub fn spread(x: &[f64]) -> (f64, f64, usize) {
        x.iter().fold((f64::MAX, f64::MIN, 0), |(low, high, large), &x| (low.min(x), high.max(x), large + usize::from(x > 0.5)))
    }

    pub fn two_lists(x: &[f64]) -> (Vec<f64>, f64) {
        (0..x.len()).fold((Vec::new(), 0.0), |(mut list, sum), i| {
            let y = orbit(x[i]);
            list.push(y + sum);
            (list, sum + y)
        })
    }

    pub fn extremes(x: &[f64]) -> impl std::fmt::Debug + use<> {
        let rounded = |x: &f64| (orbit(*x) * 4.0) as i32;
        let least = x.iter().map(|x| rounded(x)).enumerate().min_by_key(|(_, key)| *key);
        let most = x.iter().map(|x| rounded(x)).enumerate().max_by(|a, b| a.1.cmp(&b.1));
        let peak = x.iter().map(|&x| orbit(x)).reduce(f64::max);
        (least, most, peak, (1..x.len() as u64).map(collatz).max())
    }

    pub fn searches(limit: f64, x: &[f64]) -> (bool, bool, Option<usize>, Option<f64>) {
        let any = x.iter().any(|&x| strict(x) > limit);
        let all = x.iter().all(|&x| strict(x) <= limit);
        let place = x.iter().position(|&x| strict(x) > limit);
        (any, all, place, x.iter().map(|&x| strict(x)).find(|&y| y > limit))
    }

    pub fn fallible(x: &[f64]) -> Result<Vec<f64>, String> {
        x.iter().map(|&x| checked(x)).collect()
    }

    pub fn questions(x: &[f64], y: &mut [f64]) -> Result<usize, String> {
        for i in 0..x.len() { y[i] = checked(x[i])?; }
        Ok(x.len())
    }

    pub fn first_past(limit: f64, x: &[f64], seen: &mut Vec<f64>) -> Option<usize> {
        for (i, &x) in x.iter().enumerate() {
            let y = strict(x);
            if y > limit { return Some(i); }
            seen.push(y);
        }
        None
    }

    pub fn printed(x: &[f64]) {
        for i in 0..x.len() { let y = strict(x[i]); eprintln!("item {i} {y}"); }
    }

    pub fn collections(map: &mut BTreeMap<usize, f64>, queue: &mut VecDeque<f64>) {
        for (key, value) in map.iter_mut() { *value = strict(*value) + *key as f64; }
        queue.iter_mut().filter(|x| **x > 0.3).for_each(|x| *x = orbit(*x));
    }

    pub fn pairs(rows: &[Vec<f64>]) -> f64 {
        let mut energy = 0.0;
        for i in 0..rows.len() { for j in 0..i { energy += orbit(rows[i][j]); } }
        energy
    }

    pub fn endless(x: &[u64]) -> Option<usize> {
        x.iter().position(|&n| collatz(n) > 100)
    }

    pub fn counted(x: &[f64]) -> (Vec<f64>, usize) {
        let mut calls = 0;
        let all = x.iter().flat_map(|&x| { calls += 1; [orbit(x), calls as f64] }).collect();
        (all, calls)
    }
}

fn with_negatives(places: &[usize]) -> Vec<f64> {
    let mut x = noise(300, 1);
    places.iter().for_each(|&place| x[place] = -(place as f64));
    x
}

#[test]
fn chains_keep_their_order() {
    in_parallel(|| {
        for length in [7, 50, 3000] {
            let x = &noise(length, 1);
            same!((), |_| flat(length, 5, x));
            same!((), |_| kept(x));
            same!((), |_| moments(x));
            same!((), |_| spread(x));
            same!((), |_| two_lists(x));
            same!((), |_| extremes(x));
        }
        same!((), |_| pairs(&grid(40, 40, 1)));
    });
}

#[test]
fn any_iterator_can_lend_its_items() {
    in_parallel(|| {
        for length in [9, 20_000] {
            let x = noise(length, 1);
            let start = (BTreeMap::from_iter((0..).zip(x.clone())), VecDeque::from(x));
            same!(start, |(map, queue)| collections(map, queue));
        }
    });
}

#[test]
fn a_search_stops_where_the_original_does() {
    in_parallel(|| {
        for limit in [0.0, 0.9, 0.99, 2.0] {
            for x in [with_negatives(&[]), with_negatives(&[200, 120])] {
                same!((), |_| searches(limit, &x));
                same!(Vec::new(), |seen| first_past(limit, &x, seen));
                same!((), |_| fallible(&x));
                same!(vec![0.0; 300], |y| questions(&x, y));
                same!(vec![0.0; 50], |y| questions(&x, y));
            }
        }
    });
}

#[test]
fn only_a_panic_that_the_original_reaches_is_seen() {
    in_parallel(|| {
        let x = &with_negatives(&[200, 120]);
        same_panic!((), |_| searches(2.0, x));
        same_panic!((), |_| printed(x));
        let map = BTreeMap::from_iter((0..).zip(x.clone()));
        same_panic!(map.clone(), |map| collections(map, &mut VecDeque::new()));
    });
}

#[test]
fn a_panic_past_the_exit_prints_nothing() {
    let mut x = with_negatives(&Vec::from_iter(101..300));
    x[..100].fill(0.0);
    x[100] = (1..).map(|k| f64::from(k) / 1024.0).find(|&x| orbit(x) > orbit(0.0)).unwrap();
    let settings = [("CENJU_PES", "3"), ("CENJU_GRAIN", "0")];
    let body = || assert_eq!(parallel::first_past(orbit(0.0), &x, &mut Vec::new()), Some(100));
    if let Some(text) = stderr(&settings, body) {
        assert_eq!(BTreeSet::from_iter(text.lines()), BTreeSet::from(["cenju: first_past: 3 PEs"]));
    }
}

#[test]
fn effects_stay_in_order() {
    let (x, settings) = (noise(500, 1), [("CENJU_PES", "3"), ("CENJU_GRAIN", "0")]);
    if let Some(text) = stderr(&settings, || parallel::printed(&x)) {
        let expected = x.iter().enumerate().map(|(i, &x)| format!("item {i} {}", orbit(x)));
        assert!(text.lines().filter(|line| line.starts_with("item")).eq(expected));
        assert!(text.contains("printed: 3 PEs"));
    }
}

#[test]
fn what_cannot_run_ahead() {
    with_trace(&[], || {
        // From 0, `collatz` never gets to 1.
        same!((), |_| endless(&[3, 27, 0, 0, 0, 0, 0, 0]));
        same!((), |_| counted(&noise(50, 1)));
    });
}
