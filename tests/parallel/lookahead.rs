//! What may not run ahead of its turn, or be moved out of its iteration.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::batches::orbit;
use crate::harness::{in_parallel, noise, traced};

static TICKETS: AtomicU32 = AtomicU32::new(0);

/// Only inference makes one.
#[derive(Debug)]
pub struct Ticket(u64);

impl From<usize> for Ticket {
    fn from(_: usize) -> Self {
        Self(TICKETS.fetch_add(1, Ordering::Relaxed).into())
    }
}

pub fn number(ticket: &Ticket) -> u64 {
    ticket.0
}

pub struct Stamp;

impl Drop for Stamp {
    fn drop(&mut self) {
        TICKETS.fetch_add(1, Ordering::Relaxed);
    }
}

pub struct Hint(usize);

impl FromIterator<f64> for Box<Hint> {
    fn from_iter<I: IntoIterator<Item = f64>>(items: I) -> Self {
        Self::new(Hint(items.into_iter().size_hint().0))
    }
}

pub fn row(x: f64) -> Vec<f64> {
    vec![orbit(x), x]
}

pub fn triangle(n: u64) -> u64 {
    (0..n).fold(0, |sum, k| sum ^ k)
}

twins! {
    pub fn inferred(n: usize) -> Vec<Ticket> {
        TICKETS.store(0, Ordering::Relaxed);
        (0..n).filter_map(|i| (orbit(i as f64) < 2.0).then_some(i.into())).collect()
    }

    pub fn only_borrowed(y: &mut [u64]) {
        TICKETS.store(0, Ordering::Relaxed);
        for i in 0..y.len() { y[i] = number(&i.into()); }
        for i in 0..y.len() { let _stamp = &Stamp; y[i] += 1; }
    }

    pub fn garbage_after_the_end(sizes: &[u64]) -> [Option<usize>; 2] {
        let long = sizes.iter().position(|&n| n == 0 || triangle(n) == 5);
        [long, sizes.iter().position(|&n| n == 0 || vec![1_u8; n as usize].len() == 5)]
    }

    pub fn narrow_counter(x: &[f64]) -> Option<u8> {
        x.iter().zip(0_u8..).find(|&(&x, k)| orbit(x) > 2.0 || k == 250).map(|(_, k)| k)
    }

    pub fn partial_order(pairs: &[(f64, f64)]) -> Option<&(f64, f64)> {
        pairs.iter().max_by(|a, b| a.partial_cmp(b).unwrap())
    }

    pub fn borrowers(x: &[f64], seen: &mut Vec<Option<Box<dyn Debug>>>) {
        for i in 0..x.len() { let own = &row(x[i]); seen.push(Some(Box::new(own[0]))); }
        for i in 0..x.len() { let y = orbit(x[i]); let last = &y; seen.push(Some(Box::new(*last))); }
        for i in 0..x.len() { let y = orbit(x[i]); let twice = || 2.0 * y; seen.push(Some(Box::new(twice()))); }
        for i in 0..x.len() { seen.push(Some(Box::new(orbit(x[i])))); }
    }

    pub fn hinted(x: &[f64]) -> usize {
        x.iter().map(|&x| orbit(x)).collect::<Box<Hint>>().0
    }

    pub fn peak(x: &[f64]) -> Option<&f64> {
        x.iter().max_by(|a, b| a.partial_cmp(b).unwrap())
    }

    pub fn unwrapped(x: &[Option<f64>], rows: &mut Vec<Vec<f64>>) {
        for x in x { let mut own = row(x.unwrap()); own.push(rows.len() as f64); rows.push(own); }
    }
}

#[test]
fn these_keep_their_order() {
    let trace = traced(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        same!((), |_| inferred(500));
        same!([0; 500], |y| only_borrowed(y));
        same!((), |_| garbage_after_the_end(&[[0], [u64::MAX / 4]].repeat(9).concat()));
        same!((), |_| narrow_counter(&noise(600, 1)));
        let mut pairs = [(1.0, f64::NAN); 100];
        pairs[0].0 = 9.0;
        same!((), |_| partial_order(&pairs));
    });
    assert!(trace.iter().flatten().all(|line| line.contains("sequential")), "{trace:#?}");
}

#[test]
fn what_borrows_from_its_iteration_stays_there() {
    traced(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        let (x, mut expected, mut found) = (noise(50, 1), Vec::new(), Vec::new());
        plain::borrowers(&x, &mut expected);
        parallel::borrowers(&x, &mut found);
        assert_eq!(format!("{found:?}"), format!("{expected:?}"));
    });
}

#[test]
fn lengths_and_lines_are_kept() {
    in_parallel(|| {
        same!((), |_| hinted(&noise(300, 1)));
        same!((), |_| peak(&noise(300, 1)));
        let x = &Vec::from_iter((0..90).map(|k| (k % 40 < 39).then_some(0.5)));
        same!(Vec::new(), |rows| unwrapped(x, rows));
        same_panic!(Vec::new(), |rows| unwrapped(x, rows));
    });
}
