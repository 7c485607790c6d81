//! Chooses among a region's versions by the times that they have taken, for work of one size.
//!
//! The version that has been fastest *leads*. Each other gets a *trial* of a few calls now and then,
//! seldom enough that trials cost a small part of the time. Nothing here bears on a result.

use crate::sort::insertion_sort;

/// The latest calls of a version by which it is judged.
const SAMPLES: usize = 7;
/// A trial ends after this many calls or this many nanoseconds.
const LONGEST_TRIAL: (u32, f64) = (16, 1e6);
/// But a region that is behind the original code may go on for this many nanoseconds. Wide vector
/// units that have been idle can run at a third of their speed for half as long.
const WARM_UP: f64 = 400e3;
/// The nanoseconds that timing a call adds around it.
const TIMING: f64 = 125.0;
/// Any trial ends once its second call is over, and it has lost this many nanoseconds.
const GREATEST_LOSS: f64 = 200e3;

/// A first trial is due once the others have run this many times as long as it may lose.
const FIRST_PATIENCE: f64 = 20.0;
/// The same for later ones. The sequential versions seldom change their speed.
const PATIENCE: f64 = 400.0;
/// Cores may come free at any time, so the team gets a trial sooner, if this many nanoseconds have
/// also passed on the clock.
const SOONER: (f64, f64) = (22.0, 70e6);
/// What a trial loses at least, in nanoseconds, by being timed, by warming up, or by waking the PEs.
const LEAST_LOSS: [f64; 3] = [2e3, 20e3, 50e3];

/// The nanoseconds by which timing a call blurs it.
const BLUR: f64 = 10.0;
/// A shorter call has its data in the PEs' own caches, and its caller must fetch them back.
const LONGEST_CACHED_CALL: f64 = 200e3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Version {
    Original,
    /// The region, on the calling thread.
    Alone,
    Team,
}

use Version::{Alone, Original, Team};

/// What is known of a call before it runs.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    /// Its size, which is the cost model's estimate in nanoseconds.
    pub(crate) size: f64,
    pub(super) may_run_original: bool,
    /// 1 if no team could pay, or can be had.
    pub(crate) pes: usize,
    /// Whether to begin with the team, while nothing has been timed.
    pub(super) favours_team: bool,
    /// How many times the PEs meet inside it.
    pub(crate) meetings: f64,
    /// Nanoseconds since some fixed time.
    pub(crate) now: f64,
}

#[derive(Default)]
pub(super) struct Tuner {
    /// By version.
    records: [Record; 3],
    trial: Option<Trial>,
    /// That of the latest call outside a trial.
    leader: Option<Version>,
}

#[derive(Default)]
struct Record {
    /// Time over size, for the latest calls. `calls` says where the next goes.
    rates: [f64; SAMPLES],
    calls: usize,
    median: Option<f64>,
    /// The nanoseconds that other versions have run since this one did.
    rest: f64,
    last_run: f64,
    /// The nanoseconds that its latest trial lost.
    loss: f64,
}

struct Trial {
    version: Version,
    calls: u32,
    time: f64,
    loss: f64,
}

impl Tuner {
    pub(super) fn choose(&mut self, call: &Call) -> Version {
        if let Some(trial) = self.trial.as_ref().filter(|trial| call.allows(trial.version)) {
            return trial.version;
        }
        let leader = self.fastest(call).unwrap_or(if call.favours_team && call.allows(Team) {
            Team
        } else {
            Alone
        });
        let is_due = |&version: &Version| {
            version != leader && call.allows(version) && self.is_due(version, leader, call)
        };
        let Some(version) = [Team, Alone, Original].into_iter().find(is_due) else { return leader };
        self.trial = Some(Trial { version, calls: 0, time: 0.0, loss: 0.0 });
        version
    }

    /// The best that the caller can do alone.
    pub(super) fn sequential(&self, call: &Call) -> Version {
        self.fastest(&Call { pes: 1, ..*call }).unwrap_or(Alone)
    }

    /// The nanoseconds that a version is expected to take.
    pub(crate) fn time(&self, version: Version, call: &Call) -> Option<f64> {
        Some(self.records[version as usize].median? * call.size)
    }

    pub(super) fn is_on_trial(&self, version: Version) -> bool {
        self.trial.as_ref().is_some_and(|trial| trial.version == version)
    }

    /// Whether `version` leads, and so surely that most of its calls need not be timed.
    pub(super) fn is_settled_on(&self, version: Version, call: &Call) -> bool {
        self.trial.is_none()
            && self.records[version as usize].calls >= SAMPLES
            && self.fastest(call) == Some(version)
    }

    /// A call has taken `time`. With those that were not timed since the last, it stands for `weight`.
    pub(super) fn record(&mut self, version: Version, call: &Call, time: f64, weight: f64) {
        let best = self.leader.and_then(|leader| self.time(leader, call));
        let is_behind = self.handicapped(version, call) > best;
        let is_fresh = match self.trial.as_mut().filter(|trial| trial.version == version) {
            Some(trial) => {
                (trial.calls, trial.time) = (trial.calls + 1, trial.time + time);
                trial.loss += time + TIMING - best.unwrap_or(time);
                let is_first = trial.calls == 1;
                self.records[version as usize].loss = trial.loss;
                let may_be_cold = (version, self.leader) == (Alone, Some(Original))
                    && is_behind
                    && trial.time < WARM_UP;
                if trial.calls >= LONGEST_TRIAL.0 && !may_be_cold
                    || trial.time > LONGEST_TRIAL.1
                    || !is_first && trial.loss > GREATEST_LOSS
                {
                    self.trial = None;
                }
                is_first
            }
            // Old times may be what has made it lead.
            None => {
                self.leader.replace(version) != Some(version)
                    && self.records[version as usize].rest > PATIENCE * time
            }
        };
        self.records.iter_mut().for_each(|record| record.rest += weight);
        let record = &mut self.records[version as usize];
        (record.rest, record.last_run) = (0.0, call.now);
        record.push(time / call.size, is_fresh);
    }

    fn fastest(&self, call: &Call) -> Option<Version> {
        let timed = |version| {
            Some((version, self.handicapped(version, call).filter(|_| call.allows(version))?))
        };
        let all = [Original, Alone, Team].into_iter().filter_map(timed);
        all.min_by(|one, other| one.1.total_cmp(&other.1)).map(|(version, _)| version)
    }

    /// A tie goes to the original code, and then to fewer PEs, unless the estimate is all for a team.
    fn handicapped(&self, version: Version, call: &Call) -> Option<f64> {
        let time = self.time(version, call)?;
        Some(match version {
            Original => time,
            // A core's speed drifts by more than this between one trial and the next.
            Alone if call.favours_team && call.allows(Team) => 1.2 * time,
            Alone => 1.02 * time + BLUR,
            Team => {
                // What the call loses by moving data to other cores, its caller loses again.
                let alone = self.time(Alone, call).filter(|_| time < LONGEST_CACHED_CALL);
                let moving = alone.map_or(0.0, |alone| (time - alone / call.pes as f64).max(0.0));
                1.05 * time + moving / (1.0 + call.meetings)
            }
        })
    }

    fn is_due(&self, version: Version, leader: Version, call: &Call) -> bool {
        let (record, Some(best)) = (&self.records[version as usize], self.time(leader, call))
        else {
            return false;
        };
        let least = LEAST_LOSS[version as usize];
        if record.median.is_some() {
            let loss = record.loss.max(least).max(0.1 * best);
            let is_sooner = version == Team
                && record.rest > SOONER.0 * loss
                && call.now - record.last_run > SOONER.1;
            return is_sooner || record.rest > PATIENCE * loss;
        }
        let alone = self.time(Alone, call).unwrap_or(best * call.pes as f64);
        let loss = match version {
            Team => 0.0,
            Alone => alone - best,
            Original => 2.0 * alone - best,
        };
        record.rest > FIRST_PATIENCE * loss.max(least / 10.0)
    }
}

impl Call {
    fn allows(&self, version: Version) -> bool {
        match version {
            Original => self.may_run_original,
            Alone => true,
            Team => self.pes > 1,
        }
    }
}

impl Record {
    fn push(&mut self, rate: f64, is_fresh: bool) {
        self.calls = if is_fresh { 0 } else { self.calls };
        self.rates[self.calls % SAMPLES] = rate;
        self.calls += 1;
        let (mut rates, count) = (self.rates, self.calls.min(SAMPLES));
        insertion_sort(&mut rates[..count], |&rate| rate);
        self.median = Some(rates[(count - 1) / 2]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes calls for `span` nanoseconds from `now`, and returns their mean time.
    fn run(tuner: &mut Tuner, now: &mut f64, span: f64, times: [f64; 3]) -> f64 {
        let (start, mut calls) = (*now, 0.0);
        while *now - start < span {
            let call = Call {
                size: 1e3,
                may_run_original: true,
                pes: 2,
                favours_team: true,
                meetings: 9.0,
                now: *now,
            };
            let version = tuner.choose(&call);
            let time = times[version as usize];
            tuner.record(version, &call, time, time);
            (*now, calls) = (*now + time, calls + 1.0);
        }
        (*now - start) / calls
    }

    #[test]
    fn whichever_version_is_fastest_gets_nearly_all_calls() {
        for scale in [1e3, 1e5, 1e7] {
            for times in [[1.0, 3.0, 2.0], [2.0, 1.0, 4.0], [9.0, 2.0, 1.0]] {
                let mean = run(
                    &mut Tuner::default(),
                    &mut 0.0,
                    2e4 * scale,
                    times.map(|time| time * scale),
                );
                assert!(mean < 1.06 * scale, "{times:?} at {scale}: {mean}");
            }
        }
    }

    #[test]
    fn the_team_is_back_soon_after_the_cores_come_free() {
        let (mut tuner, mut now) = (Tuner::default(), 0.0);
        let (busy, idle) = ([2e5, 2e5, 2e6], [2e5, 2e5, 1e5]);
        assert!(run(&mut tuner, &mut now, 1e9, busy) < 1.08 * 2e5);
        run(&mut tuner, &mut now, 80e6, idle);
        assert!(run(&mut tuner, &mut now, 50e6, idle) < 1.06 * 1e5);
    }

    #[test]
    fn a_region_that_must_warm_up_takes_the_lead() {
        let (mut tuner, mut now, mut warm_for, mut alone) = (Tuner::default(), 0.0, 0.0, 0);
        for _ in 0..100_000 {
            let call = Call {
                size: 100.0,
                may_run_original: true,
                pes: 1,
                favours_team: false,
                meetings: 0.0,
                now,
            };
            let version = tuner.choose(&call);
            let time = match version {
                Original => 400.0,
                _ if warm_for < 220e3 => 640.0,
                _ => 230.0,
            };
            tuner.record(version, &call, time, time);
            (now, alone) = (now + time, alone + u32::from(version == Alone));
            // Once they are warm, the units stay so through a short trial of the original.
            warm_for = if version == Alone || warm_for >= 220e3 { warm_for + time } else { 0.0 };
        }
        assert!(alone > 70_000, "{alone}");
    }

    #[test]
    fn a_version_that_would_give_other_bits_is_never_chosen() {
        let mut tuner = Tuner::default();
        for step in 0..10_000 {
            let call = Call {
                size: 1e3,
                may_run_original: false,
                pes: 2,
                favours_team: false,
                meetings: 0.0,
                now: f64::from(step) * 1e6,
            };
            let version = tuner.choose(&call);
            assert_ne!(version, Original);
            tuner.record(version, &call, 1e6, 1e6);
        }
    }
}
