//! How long a plan will take.

use super::placement::Placement;
use super::rerun::Wait;
use super::{Plan, Step};

/// Nanoseconds, from when the PEs have the job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Forecast {
    pub(crate) first_run: f64,
    /// What each run adds that follows another at once.
    pub(crate) next_run: f64,
}

impl Forecast {
    pub(crate) fn time(self, runs: usize) -> f64 {
        self.first_run + runs.saturating_sub(1) as f64 * self.next_run
    }

    /// `jump` is the extra time of a task that does not follow the one before it in memory.
    #[inline]
    pub(crate) fn of(
        plan: &Plan,
        reruns: &[Vec<Wait>],
        placement: &Placement<'_>,
        jump: f64,
    ) -> Self {
        const RUNS: usize = 4;
        let signal = placement.latencies.signal;
        let lanes: Vec<_> = (plan.lanes.iter().zip(reruns))
            .map(|(steps, reruns)| events(steps, reruns, placement, jump))
            .collect();
        let mut clocks = vec![0.0_f64; lanes.len()];
        let mut given = vec![Vec::new(); lanes.len()];
        let ends = [(); RUNS].map(|()| {
            let earlier = std::mem::replace(&mut given, vec![Vec::new(); lanes.len()]);
            let mut rests: Vec<_> = lanes.iter().map(Vec::as_slice).collect();
            let mut waiting = vec![Vec::new(); lanes.len()];
            let mut awake: Vec<_> = (0..lanes.len()).collect();
            while let Some(pe) = awake.pop() {
                while let [event, rest @ ..] = rests[pe] {
                    let seen = match *event {
                        Event::Work(time) => {
                            clocks[pe] += time;
                            None
                        }
                        Event::Signal => {
                            given[pe].push(clocks[pe]);
                            awake.append(&mut waiting[pe]);
                            None
                        }
                        Event::Await(peer, index) if index >= given[peer].len() => {
                            waiting[peer].push(pe);
                            break;
                        }
                        Event::Await(peer, index) => Some(given[peer][index]),
                        Event::AwaitBehind(peer, index) => earlier[peer].get(index).copied(),
                    };
                    if let Some(given_at) = seen {
                        // A signal that is long past must still be fetched.
                        clocks[pe] = (given_at + signal).max(clocks[pe] + signal / 2.0);
                    }
                    rests[pe] = rest;
                }
                if rests[pe].is_empty() {
                    given[pe].push(clocks[pe]);
                }
            }
            clocks.iter().copied().fold(0.0, f64::max)
        });
        Self { first_run: ends[0], next_run: (ends[RUNS - 1] - ends[1]) / (RUNS - 2) as f64 }
    }
}

#[derive(Clone, Copy)]
enum Event {
    Work(f64),
    Signal,
    /// A PE, and the index of one of its signals.
    Await(usize, usize),
    AwaitBehind(usize, usize),
}

#[inline]
fn events(steps: &[Step], reruns: &[Wait], placement: &Placement<'_>, jump: f64) -> Vec<Event> {
    let (mut events, mut reruns, mut next) = (Vec::new(), reruns.iter().peekable(), 0);
    for (position, &step) in steps.iter().enumerate() {
        while let Some(wait) = reruns.next_if(|wait| wait.before == position) {
            events.push(Event::AwaitBehind(wait.pe as usize, wait.signals as usize - 1));
        }
        match step {
            Step::Run(task) => {
                let is_next = std::mem::replace(&mut next, task + 1) == task;
                let time = placement.time(task) + if is_next { 0.0 } else { jump };
                match events.last_mut() {
                    Some(Event::Work(sum)) => *sum += time,
                    _ => events.push(Event::Work(time)),
                }
            }
            Step::Signal => {
                events.extend([Event::Signal, Event::Work(placement.latencies.signal / 4.0)]);
            }
            Step::Await { pe, signals } => {
                events.push(Event::Await(pe as usize, signals as usize - 1));
            }
        }
    }
    events
}
