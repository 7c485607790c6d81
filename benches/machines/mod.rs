//! Contenders that run on cenju's own threads.
//!
//! How fast a cache line moves depends on its address. So every contender has several copies of
//! its shared memory, and its samples use them in turn.

use std::time::Duration;

use cenju::{Builder, Error, Machine, Pe};

use crate::common::{Contender, timed};

const COPIES: usize = 12;

pub fn copies<T>(make: impl Fn() -> T) -> Vec<T> {
    (0..COPIES).map(|_| make()).collect()
}

pub struct Machines(Vec<Machine>);

impl Machines {
    pub fn of(builder: Builder) -> Result<Self, Error> {
        copies(|| builder.clone().build()).into_iter().collect::<Result<_, _>>().map(Self)
    }

    pub fn pes(&self) -> usize {
        self.0[0].pes()
    }

    /// `time` is given a machine, the number of the copy to use, and a count of repeats.
    pub fn contender<'a>(
        &'a self,
        name: &'static str,
        time: impl Fn(&Machine, usize, u64) -> Duration + 'a,
    ) -> Contender<'a> {
        let mut copy = 0;
        Contender::new(name, move |repeats| {
            copy = (copy + 1) % COPIES;
            time(&self.0[copy], copy, repeats)
        })
    }

    /// Runs `time` on every PE, once they have all started, and takes PE 0's answer.
    pub fn on_every_pe<'a>(
        &'a self,
        name: &'static str,
        time: impl Fn(&Pe, usize, u64) -> Duration + Sync + 'a,
    ) -> Contender<'a> {
        self.contender(name, move |machine, copy, repeats| {
            let times = machine.run(|pe| {
                pe.barrier();
                time(pe, copy, repeats)
            });
            times.expect("the benchmark is a valid job")[0]
        })
    }

    pub fn repeat<'a>(
        &'a self,
        name: &'static str,
        operation: impl Fn(&Pe, usize) + Sync + 'a,
    ) -> Contender<'a> {
        self.on_every_pe(name, move |pe, copy, repeats| timed(repeats, || operation(pe, copy)))
    }
}
