//! Effects, each some way from the function that a loop calls.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

static TICKETS: AtomicU32 = AtomicU32::new(0);

pub fn reset() {
    TICKETS.store(0, Relaxed);
}

pub fn ticket() -> u64 {
    TICKETS.fetch_add(1, Relaxed).into()
}

pub fn outer(x: f64) -> f64 {
    [x].map(inner)[0]
}

fn inner(x: f64) -> f64 {
    if x < 0.0 {
        println!("negative");
    }
    x + 1.0
}

pub fn draw() -> u64 {
    use fastrand::u64 as next;
    next(..)
}

#[derive(Clone, Copy, Debug)]
pub struct Stamped(pub u64);

impl std::ops::Add for Stamped {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0 + ticket())
    }
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        ticket();
    }
}

pub fn guarded(x: u64) -> u64 {
    let _guard = Guard;
    x + 1
}

macro_rules! call {
    ($function:ident) => {
        $function()
    };
}

pub fn hidden() -> u64 {
    call!(ticket)
}

pub struct Counted;

pub fn restarted() -> Counted {
    reset();
    Counted
}

impl super::geometry::Potential for Counted {
    fn energy(&self, _: f64) -> f64 {
        ticket() as f64
    }
}
