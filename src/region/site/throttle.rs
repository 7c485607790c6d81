//! Lets the first PE carry on a time loop alone while other threads have the cores.
//!
//! Every so many steps the PEs meet for a *review*, at which the first tells them to go on or to sit
//! out. Those that sit out wait in the next review. It gives them the loop's variables and the number
//! of steps that they have missed, and they skip those.

use super::contention;
use crate::error::Stopped;
use crate::region::probe::Bits;
use crate::region::settings::SETTINGS;
use crate::region::team::{Collective, Worker};
use crate::sync::Instant;

/// Before anything has been timed.
const FIRST_REVIEW: u64 = 32;
/// Nanoseconds between reviews.
const REVIEW_PERIOD: f64 = 200e3;

/// The variables that a loop assigns, and which elements each swapped array has.
type State<const N: usize, const M: usize> = ([Bits; N], [usize; M]);

/// At a review, whether the team should run the next steps and how many those are. It is given how
/// many have run since the last, and whether the team ran them.
type Policy<'a> = Box<dyn FnMut(u64, bool) -> (bool, u64) + 'a>;

pub struct Throttle<'a> {
    team: Worker<'a>,
    /// Only the first PE has one.
    policy: Option<Policy<'a>>,
    /// The steps from the last review to the next, and those of them that are still to come.
    period: u64,
    left: u64,
    /// On the first PE, how many steps it has run alone, if it is alone.
    alone_for: Option<u64>,
    /// On the others, how many they have yet to skip.
    skips: u64,
    is_over: bool,
}

impl<'a> Worker<'a> {
    /// Every PE must call [`Throttle::finish`] after the loop.
    #[inline(always)]
    pub fn throttle(self) -> Throttle<'a> {
        let is_first = self.is_first();
        match (self.0, SETTINGS.grain) {
            (Some(member), None) => Throttle::new(
                self,
                FIRST_REVIEW,
                is_first.then(|| by_the_clock(self, member.size())),
            ),
            (Some(_), Some(0.0)) if cfg!(debug_assertions) => {
                Throttle::new(self, 1, is_first.then(by_a_fixed_pattern))
            }
            _ => Throttle::new(self, u64::MAX, None),
        }
    }
}

impl<'a> Throttle<'a> {
    #[inline(always)]
    pub fn new(team: Worker<'a>, period: u64, policy: Option<Policy<'a>>) -> Self {
        Self { team, policy, period, left: period, alone_for: None, skips: 0, is_over: false }
    }

    /// Begins each step.
    #[inline(always)]
    pub fn __cenju_is_due(&self) -> bool {
        self.left == 0
    }

    /// Whether the first PE has finished the loop meanwhile.
    #[inline(always)]
    pub fn __cenju_is_over(&self) -> bool {
        self.is_over
    }

    /// Whether the first PE has run this step already.
    #[inline(always)]
    pub fn __cenju_skips(&mut self) -> bool {
        let skips = self.skips > 0;
        *(if skips { &mut self.skips } else { &mut self.left }) -= 1;
        skips
    }

    /// Who runs this step.
    #[inline(always)]
    pub fn __cenju_worker(&self) -> Worker<'a> {
        if self.alone_for.is_some() { Worker::ALONE } else { self.team }
    }

    /// Returns the first PE's state.
    #[cold]
    pub fn __cenju_review<const N: usize, const M: usize>(
        &mut self,
        own: State<N, M>,
    ) -> Result<State<N, M>, Stopped> {
        let Some(policy) = &mut self.policy else { return self.follow_the_first(own) };
        let missed = self.alone_for.map(|steps| steps + self.period);
        let (is_together, period) = policy(self.period, missed.is_none());
        (self.period, self.left) = (period, period);
        self.alone_for = (!is_together).then(|| missed.unwrap_or(0));
        if is_together || missed.is_none() {
            self.announce(is_together.then_some((missed.unwrap_or(0), period)), own)?;
        }
        Ok(own)
    }

    /// Lets in the PEs that are sitting out. It is then a barrier.
    #[inline(always)]
    pub fn finish<const N: usize, const M: usize>(self, own: State<N, M>) -> Result<(), Stopped> {
        if self.alone_for.is_some() {
            self.announce(Some((0, 0)), own)?;
        }
        Ok(())
    }

    fn follow_the_first<const N: usize, const M: usize>(
        &mut self,
        own: State<N, M>,
    ) -> Result<State<N, M>, Stopped> {
        loop {
            if let (Some((skips, period)), state) = self.announce(None, own)? {
                (self.skips, self.left, self.is_over) = (skips, period, period == 0);
                return Ok(state);
            }
        }
    }

    /// Gives all PEs the first one's order and state. The order is to sit out, or else has the steps
    /// to skip and then to run. None to run means that the loop is over.
    #[cold]
    fn announce<const N: usize, const M: usize>(
        &self,
        order: Option<(u64, u64)>,
        (bits, tags): State<N, M>,
    ) -> Result<(Option<(u64, u64)>, State<N, M>), Stopped> {
        let (order, bits, tags) =
            self.team.all_reduce((order, bits.map(|Bits(bits)| bits), tags), |first, _| first)?;
        Ok((order, (bits.map(Bits), tags)))
    }
}

/// Lets tests reach the code that otherwise runs only while the cores are busy.
fn by_a_fixed_pattern<'a>() -> Policy<'a> {
    let mut reviews = 0;
    Box::new(move |_, _| {
        reviews += 1;
        ([true, false, true, false, false][reviews % 5], 1)
    })
}

fn by_the_clock(team: Worker<'_>, pes: usize) -> Policy<'_> {
    let waited = move || team.0.map_or(0, |member| member.waiter.monitor().waited(pes));
    let mut last = (Instant::now(), waited());
    // Nanoseconds for a step on one PE, and the time and the steps of the team's latest spell.
    let (mut alone, mut spell) = (None, (0.0, 0.0));
    Box::new(move |steps, was_together| {
        let (now, steps) = ((Instant::now(), waited()), steps as f64);
        let (time, waited) = ((now.0 - last.0).as_nanos() as f64, (now.1 - last.1) as f64);
        last = now;
        if was_together {
            let expected = alone
                .map_or_else(|| contention::guess_alone(time, pes, waited), |step| step * steps);
            contention::record(time, expected, waited, now.0);
            spell = (spell.0 + time, spell.1 + steps);
        } else {
            // The least is the time of a step with warm caches, and with the core to itself.
            let is_second = alone.is_some();
            let step = alone.map_or(time / steps, |known: f64| known.min(time / steps));
            alone = Some(step);
            if is_second && step * spell.1 > spell.0 {
                contention::resume();
            }
        }
        let is_together = !contention::is_paused(now.0);
        if is_together && !was_together {
            spell = (0.0, 0.0);
        }
        (is_together, (REVIEW_PERIOD * steps / time.max(1.0)).clamp(1.0, 4.0 * steps) as u64)
    })
}
