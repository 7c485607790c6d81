//! Decides by the clock whether a schedule's PEs are worth using. A forecast rests on the user's
//! costs and on a guess at the hardware, and a host may move its cores at any time.

/// Chooses the faster of the team and one PE, and now and then times the other in a trial.
#[derive(Debug)]
pub(crate) struct Autotuner {
    pes: f64,
    prefers_team: bool,
    /// The nanoseconds of a run in the way that is not preferred, as last known.
    other_time: f64,
    /// The same for the latest calls in the preferred way.
    recent: [f64; TRIAL],
    /// Nanoseconds since the last trial.
    elapsed: f64,
    /// The calls that remain of a trial.
    trial: usize,
}

/// The calls in a trial. The first ones wake the PEs and move the values.
const TRIAL: usize = 4;
/// The nanoseconds that those are taken to lose.
const SWITCH: f64 = 100_000.0;
/// Trials may take one part in so many of the time.
const TRIAL_INTERVAL: f64 = 64.0;

impl Autotuner {
    /// `alone` is the forecast for a run on one PE.
    pub(crate) fn new(pes: usize, alone: f64) -> Self {
        let recent = [f64::INFINITY; TRIAL];
        Self {
            pes: pes as f64,
            prefers_team: true,
            other_time: alone,
            recent,
            elapsed: 0.0,
            trial: 0,
        }
    }

    pub(crate) fn wants_team(&self) -> bool {
        self.prefers_team != self.is_in_trial()
    }

    pub(crate) fn is_in_trial(&self) -> bool {
        self.trial > 0
    }

    /// Takes the time of a call that made so many `runs` in the way that it wanted.
    #[inline]
    pub(crate) fn record(&mut self, nanoseconds: f64, runs: usize) {
        let each = nanoseconds / runs as f64;
        if self.is_in_trial() {
            self.other_time = self.other_time.min(each);
            self.trial -= 1;
            if self.trial == 0 && self.other_time < self.usual() {
                self.prefers_team ^= true;
                (self.other_time, self.recent) = (self.usual(), [self.other_time; TRIAL]);
            }
            return;
        }
        self.recent.rotate_right(1);
        self.recent[0] = each;
        self.elapsed += nanoseconds;
        // One PE is at most this much slower, whatever the user's costs say.
        let other_time =
            if self.prefers_team { self.other_time.min(each * self.pes) } else { self.other_time };
        let loss = (other_time - self.usual()).max(0.0) * (runs * TRIAL) as f64;
        // The first calls meet cold caches and fresh pages, and must not be all that is known.
        let is_known = self.recent.iter().all(|time| time.is_finite());
        if is_known && self.elapsed >= TRIAL_INTERVAL * (loss + SWITCH) {
            (self.trial, self.other_time, self.elapsed) = (TRIAL, f64::INFINITY, 0.0);
        }
    }

    /// The least, since noise only ever adds.
    fn usual(&self) -> f64 {
        self.recent.into_iter().fold(f64::INFINITY, f64::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean time of a call, where one takes `team` on two PEs and `alone` on one.
    fn mean(tuner: &mut Autotuner, team: f64, alone: f64) -> f64 {
        const CALLS: u32 = 100_000;
        let mut call = |_| {
            let time = if tuner.wants_team() { team } else { alone };
            tuner.record(time, 1);
            time
        };
        (0..CALLS).map(&mut call).sum::<f64>() / f64::from(CALLS)
    }

    #[test]
    fn a_slow_first_call_does_not_decide() {
        let mut tuner = Autotuner::new(2, 5e6);
        tuner.record(3e7, 1);
        let by_team = (0..20).filter(|_| {
            let wants_team = tuner.wants_team();
            tuner.record(if wants_team { 4e6 } else { 7e6 }, 1);
            wants_team
        });
        assert!(by_team.count() >= 20 - TRIAL);
    }

    #[test]
    fn it_follows_the_faster_way_whatever_the_forecast() {
        for forecast in [1.0, 2e4, 1e12] {
            let mut tuner = Autotuner::new(2, forecast);
            for (team, alone) in [(1e4, 2e4), (6e4, 2e4), (1e4, 2e4), (1e6, 1e3), (1e7, 2e7)] {
                let mean = mean(&mut tuner, team, alone);
                assert!(mean < 1.1 * f64::min(team, alone) + 0.005 * team, "{mean}, {tuner:?}");
            }
        }
    }
}
