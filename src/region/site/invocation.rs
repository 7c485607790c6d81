//! One call of a region: choosing a version, and timing it.
//!
//! The shortest calls only compare their work with their site's floor. Other short ones read its hint,
//! and count down to the next call that is timed.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use super::enter::{print, trace};
use super::state::{Facts, Key, Original, Site};
use super::tuner::{Call, Tuner, Version};
use super::{contention, profile};
use crate::environment::PROFILES;
use crate::machine::{Machine, MachineGuard};
use crate::region::Reason;
use crate::region::partition::Work;
use crate::region::settings::SETTINGS;
use crate::region::team::threads;
use crate::sync::{Instant, Lazy, Relaxed};

/// Below this many nanoseconds, vectors cannot win back the time that the guards take.
const LEAST_WORK: f64 = 25.0;
/// Where the original code has won with less time and less work than this, tuning is not
/// repeated, since merely reading a hint would slow it.
const SHORTEST_TUNED_CALL: f64 = 120.0;
/// A thread times about one call in this many nanoseconds of short ones.
const SAMPLING_PERIOD: i32 = 40_000;

thread_local! {
    static UNTIL_SAMPLE: Cell<i32> = const { Cell::new(0) };
}

pub(super) static EPOCH: Lazy<Instant> = Lazy::new(Instant::now);

pub struct Invocation {
    site: &'static Site,
    /// `None` if the call is neither timed nor reported, and runs on the caller. With no other
    /// destructor than the invocation's own, the optimiser can keep the invocation out of memory.
    measurement: ManuallyDrop<Option<Box<Measurement>>>,
}

struct Measurement {
    start: Instant,
    team: Option<Team>,
    /// `None` if the site learns nothing from the call.
    sample: Option<Sample>,
    report: Option<profile::Call>,
}

struct Team {
    machine: &'static Machine,
    /// `None` once the region has run, or has declined.
    turn: Option<MachineGuard<'static>>,
    pes: usize,
    /// What [`Machine::waited`] gave at the start.
    waited: u64,
}

struct Sample {
    key: Key,
    version: Version,
    call: Call,
    /// Whether it stands for calls that were not timed.
    is_one_of_many: bool,
}

impl Invocation {
    #[inline(always)]
    pub fn new(site: &'static Site) -> Self {
        Self { site, measurement: ManuallyDrop::new(None) }
    }

    /// Refuses if the original code should run. `Types` differs between instantiations.
    #[inline(always)]
    pub fn __cenju_choose<Types>(&mut self, work: Work, _: Types) -> Result<(), Reason> {
        if self.site.is_below_floor(&work) {
            return Err(Reason::Slower);
        }
        let key = Key::of(&work, typeid::of::<Types>());
        if let Some(hint) = self.site.hint(key)
            && let Some(cost) = hint.cost
        {
            let left = UNTIL_SAMPLE.get() - i32::from(cost);
            UNTIL_SAMPLE.set(left);
            if left > 0 {
                return if hint.is_original { Err(Reason::Slower) } else { Ok(()) };
            }
        }
        let outcome;
        (*self.measurement, outcome) = choose(self.site, work, key);
        outcome
    }

    /// For a distributed region, which no clock decides on.
    pub(crate) fn measurement(&mut self, work: &Work) {
        *self.measurement = Measurement::untimed(self.site, work, None);
    }

    /// The machine and the number of PEs that have been chosen, unless the caller is to be alone.
    #[inline(always)]
    pub(super) fn take_team(&mut self) -> Option<(MachineGuard<'static>, usize)> {
        let team = self.measurement.as_mut()?.team.as_mut();
        let team = team.and_then(|team| Some((team.turn.take()?, team.pes)));
        self.note_pes(team.as_ref().map_or(1, |team| team.1));
        team
    }

    /// How many the region is about to run on.
    #[inline(always)]
    pub(crate) fn pes(&self) -> usize {
        let team = self.measurement.as_ref().and_then(|own| own.team.as_ref());
        team.filter(|team| team.turn.is_some()).map_or(1, |team| team.pes)
    }

    /// Takes the same PEs for one more run, unless another thread has them by now.
    pub(crate) fn renew(&mut self) {
        if let Some(team @ Team { turn: None, .. }) =
            self.measurement.as_mut().and_then(|own| own.team.as_mut())
        {
            team.turn = team.machine.try_acquire(f64::INFINITY);
        }
    }

    #[inline(always)]
    pub(crate) fn note_pes(&mut self, pes: usize) {
        trace(self.facts().function, pes);
        self.measurement
            .iter_mut()
            .flat_map(|measurement| &mut measurement.report)
            .for_each(|report| report.outcome = Ok(pes));
    }

    #[inline(always)]
    pub(crate) fn facts(&self) -> &'static Facts {
        &self.site.facts
    }

    /// The original code is about to run.
    #[inline(always)]
    pub fn __cenju_decline(&mut self, reason: Reason) {
        if self.measurement.is_some()
            || !(reason == Reason::Slower || self.site.is_quiet.load(Relaxed))
        {
            *self.measurement = decline(self.site, self.measurement.take(), reason);
        }
    }
}

impl Drop for Invocation {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(measurement) = self.measurement.take() {
            measurement.finish(self.site);
        }
    }
}

pub(crate) fn is_tiny(work: &Work) -> bool {
    work.total() < LEAST_WORK && SETTINGS.grain != Some(0.0)
}

fn is_reported() -> bool {
    SETTINGS.trace || *PROFILES
}

#[cold]
fn choose(
    site: &'static Site,
    work: Work,
    key: Key,
) -> (Option<Box<Measurement>>, Result<(), Reason>) {
    let is_one_of_many = UNTIL_SAMPLE.get() <= 0;
    if is_one_of_many {
        // A fixed period might pick the same call out of every cycle of them.
        let jitter =
            fastrand::Rng::with_seed(EPOCH.elapsed().as_nanos() as u64).i32(0..SAMPLING_PERIOD);
        UNTIL_SAMPLE.set(SAMPLING_PERIOD / 2 + jitter);
    }
    let facts = &site.facts;
    let refusal = match () {
        _ if SETTINGS.pes == Some(0) => Some(Reason::Disabled),
        _ if facts.original == Original::Never
            || facts.has_unknown_cost && SETTINGS.grain.is_none() =>
        {
            None
        }
        _ => is_tiny(&work).then_some(Reason::TooLittleWork),
    };
    if let Some(reason) = refusal {
        if !is_reported() {
            site.raise_floor(work.total());
        }
        return (Measurement::untimed(site, &work, None), Err(reason));
    }
    if let Some(grain) = SETTINGS.grain {
        return (Measurement::untimed(site, &work, by_the_model(&work, grain)), Ok(()));
    }
    let outcome = |is_original| if is_original { Err(Reason::Slower) } else { Ok(()) };
    let Some((sample, team)) = by_the_clock(site, &work, key, is_one_of_many) else {
        // Another thread is at this site, so this one is probably one of many too.
        return (
            Measurement::untimed(site, &work, None),
            outcome(site.hint(key).is_some_and(|hint| hint.is_original)),
        );
    };
    let (is_original, report) =
        (sample.version == Version::Original, profile::Call::begin(site, Some(&work)));
    let mut measurement =
        Box::new(Measurement { start: *EPOCH, team, sample: Some(sample), report });
    measurement.start = Instant::now();
    (Some(measurement), outcome(is_original))
}

fn by_the_model(work: &Work, grain: f64) -> Option<Team> {
    let best = |pes| if grain == 0.0 { (pes, f64::INFINITY) } else { work.best_team(pes, grain) };
    let machine = (best(2).0 > 1).then(|| threads::threads(Instant::now()))??;
    let (pes, saved) = best(machine.pes());
    Team::take(machine, pes, saved)
}

/// `None` if the site is in use.
fn by_the_clock(
    site: &Site,
    work: &Work,
    key: Key,
    is_one_of_many: bool,
) -> Option<(Sample, Option<Team>)> {
    let (mut tuners, facts, now) = (site.tuners.try_lock()?, &site.facts, Instant::now());
    let tuner = tuner_of(&mut tuners, key);
    let mut call = Call {
        size: work.total().max(1.0),
        may_run_original: facts.original == Original::IfFaster,
        pes: 1,
        favours_team: false,
        meetings: work.meetings(),
        now: now.saturating_duration_since(*EPOCH).as_nanos() as f64,
    };
    // The cost model gives the shape of the work, and the clock its length.
    let sequential = tuner.sequential(&call);
    let measured = tuner.time(sequential, &call).or_else(|| tuner.time(Version::Team, &call));
    let is_blind = measured.is_none() && facts.has_unknown_cost;
    let work =
        work.scaled(if is_blind { 1e9 } else { measured.map_or(1.0, |time| time / call.size) });
    let may_pay = work.best_team(2, Work::FINEST_GRAIN).0 > 1 && !contention::is_paused(now);
    let machine = may_pay.then(|| threads::threads(now)).flatten();
    let available = machine.map_or(1, Machine::pes);
    let (pes, saved) = work.best_team(available, Work::FINEST_GRAIN);
    (call.pes, call.favours_team) = (pes, work.best_team(available, Work::COARSEST_GRAIN).0 > 1);

    let mut version = tuner.choose(&call);
    let saved = if tuner.is_on_trial(version) { f64::INFINITY } else { saved };
    let team = machine
        .filter(|_| version == Version::Team)
        .and_then(|machine| Team::take(machine, pes, saved));
    if version == Version::Team && team.is_none() {
        version = tuner.choose(&Call { pes: 1, ..call });
    }
    let is_one_of_many = is_one_of_many && site.hint(key).is_some_and(|hint| hint.cost.is_some());
    site.set_hint(key, sequential, None);
    Some((Sample { key, version, call, is_one_of_many }, team))
}

fn tuner_of(tuners: &mut Vec<(Key, Tuner)>, key: Key) -> &mut Tuner {
    let place = tuners.iter().position(|(own, _)| *own == key).unwrap_or_else(|| {
        tuners.reserve_exact(1);
        tuners.push((key, Tuner::default()));
        tuners.len() - 1
    });
    &mut tuners[place].1
}

#[cold]
fn decline(
    site: &'static Site,
    measurement: Option<Box<Measurement>>,
    reason: Reason,
) -> Option<Box<Measurement>> {
    let function = site.facts.function;
    let is_first = !reason.is_choice() && !site.has_failed.swap(true, Relaxed);
    if SETTINGS.trace {
        print(function, format_args!("sequential: {reason}"));
    } else if is_first && site.facts.is_required {
        print(
            function,
            format_args!("line {} runs sequentially, despite `require`: {reason}", site.facts.line),
        );
    }
    if is_first && !is_reported() {
        site.is_quiet.store(true, Relaxed);
    }
    let report = || {
        Some(Box::new(Measurement {
            report: Some(profile::Call::begin(site, None)?),
            start: Instant::now(),
            team: None,
            sample: None,
        }))
    };
    let mut measurement = measurement.or_else(report)?;
    measurement.team = None;
    measurement.report.iter_mut().for_each(|report| report.outcome = Err(reason));
    Some(measurement)
}

impl Team {
    fn take(machine: &'static Machine, pes: usize, saved: f64) -> Option<Self> {
        let turn = Some((pes > 1).then(|| machine.try_acquire(saved))??);
        Some(Self { machine, turn, pes, waited: machine.waited(pes) })
    }
}

impl Measurement {
    /// For a call that the site does not learn from.
    fn untimed(site: &'static Site, work: &Work, team: Option<Team>) -> Option<Box<Self>> {
        (team.is_some() || is_reported()).then(|| {
            Box::new(Self {
                report: profile::Call::begin(site, Some(work)),
                start: Instant::now(),
                team,
                sample: None,
            })
        })
    }

    #[cold]
    #[expect(clippy::boxed_local, reason = "the box is freed here, out of line")]
    fn finish(self: Box<Self>, site: &'static Site) {
        let now = Instant::now();
        let time = (now - self.start).as_nanos() as f64;
        let team =
            self.team.map(|team| (team.pes, (team.machine.waited(team.pes) - team.waited) as f64));
        self.report
            .into_iter()
            .for_each(|report| report.end(site, time, team.map_or(0.0, |team| team.1)));
        let Some(Sample { key, version, call, is_one_of_many }) =
            self.sample.filter(|_| !std::thread::panicking())
        else {
            return;
        };
        let Some(mut tuners) = site.tuners.try_lock() else { return };
        let tuner = tuner_of(&mut tuners, key);
        let weight = if is_one_of_many { time.max(SAMPLING_PERIOD.into()) } else { time };
        tuner.record(version, &call, time, weight);
        let sequential = tuner.sequential(&call);
        let alone = tuner.time(sequential, &call);
        if let Some((pes, waited)) = team {
            let typical = tuner.time(Version::Team, &call).unwrap_or(time);
            contention::record(time, alone.unwrap_or(typical * pes as f64), waited, now);
        }
        let is_settled = tuner.is_settled_on(sequential, &call) && !is_reported();
        site.set_hint(key, sequential, alone.filter(|_| is_settled));
        let is_short = alone.is_some_and(|time| time.max(call.size) < SHORTEST_TUNED_CALL);
        if is_settled && is_short && sequential == Version::Original && !site.facts.has_unknown_cost
        {
            site.raise_floor(call.size);
        }
    }
}
