//! The default method: makes several plans, and keeps the one with the best forecast.

use super::partition::{Clusters, TimeAxis};
use super::{earliest, flags, grains};
use crate::schedule::graph::dag::{Dag, Task};
use crate::schedule::plan::forecast::Forecast;
use crate::schedule::plan::placement::Placement;
use crate::schedule::plan::rerun;
use crate::schedule::plan::{Latencies, Plan};

pub(crate) struct Search<'a> {
    dag: &'a Dag<'a>,
    latencies: Latencies,
    /// How many runs follow each other at once.
    runs: usize,
    critical_path: f64,
    /// Each is made when it is first wanted.
    clusters: [Option<Clusters>; 3],
}

pub(crate) struct Candidate {
    pub(crate) plan: Plan,
    pub(crate) forecast: Forecast,
}

/// Above this many tasks and edges, the data is taken not to fit in a core's caches.
const LARGE: usize = 1 << 17;
/// The least length of a grain, in signals. The first is the one by which owners are compared.
const GRAINS: [f64; 4] = [6.0, 0.0, 2.0, 16.0];

impl<'a> Search<'a> {
    #[inline]
    pub(crate) fn new(dag: &'a Dag<'a>, latencies: Latencies, runs: usize) -> Self {
        let levels = dag.bottom_levels(|task| dag.cost(task), |_, _| 0.0);
        let critical_path = levels.into_iter().fold(0.0, f64::max);
        Self { dag, latencies, runs, critical_path, clusters: Default::default() }
    }

    /// The nanoseconds of a run on one PE.
    #[inline]
    pub(crate) fn alone(&self) -> f64 {
        let jumps = self.dag.order().windows(2).filter(|pair| pair[0] + 1 != pair[1]).count();
        self.dag.total_cost() + jumps as f64 * self.jump()
    }

    /// The best plan for two to `pes` PEs, unless one PE is better still.
    #[inline]
    pub(crate) fn on_at_most(&mut self, pes: usize) -> Option<Candidate> {
        let (mut best, mut least) = (None, self.alone() * self.runs as f64);
        // Runs that overlap can use more PEs than one run can.
        let width = 2.0 * self.runs as f64 * self.dag.total_cost() / self.critical_path;
        let affordable = self.dag.total_cost() / self.latencies.signal;
        let mut pes = pes.min(self.dag.len()).min(width.min(affordable).ceil() as usize);
        while pes > 1 {
            if self.bound(pes) < least {
                let candidate = self.on(pes);
                if self.time(&candidate) < least {
                    (least, best) = (self.time(&candidate), Some(candidate));
                } else if best.is_some() {
                    break;
                }
            }
            pes = if pes == 2 { 1 } else { (pes / if self.is_large() { 4 } else { 2 }).max(2) };
        }
        best
    }

    /// The best plan with just `pes` lanes.
    #[inline]
    pub(crate) fn on(&mut self, pes: usize) -> Candidate {
        let (dag, is_large) = (self.dag, self.is_large());
        // A fixed seed gives the same schedule every time.
        let mut random = fastrand::Rng::with_seed(0);
        let tries = (LARGE / 4 / self.size().max(1)).clamp(1, 6);
        let axes = [TimeAxis::Order, TimeAxis::Depth, TimeAxis::None];
        let axes = &axes[..if is_large && self.runs == 1 { 2 } else { 3 }];
        let is_coarse = dag.total_cost() >= self.latencies.signal * dag.len() as f64;
        let by_list = (is_coarse && dag.len() * pes <= 64 * LARGE).then_some(None);
        let by_cut = (0..tries).flat_map(|_| axes.iter().copied().map(Some));

        let mut best: Option<(Placement<'_>, Candidate)> = None;
        for axis in by_list.into_iter().chain(by_cut) {
            let owners = match axis {
                None => earliest::owners(dag, pes, self.latencies),
                Some(axis) => self.clusters[axis as usize]
                    .get_or_insert_with(|| Clusters::new(dag, axis, self.latencies))
                    .partition(pes, &mut random),
            };
            let placement = Placement::new(dag, owners, pes, self.latencies);
            let candidate = match is_large {
                true => self.candidate(&placement, dag.order(), GRAINS[0]),
                false => self.candidate(&placement, &placement.most_urgent_first(), GRAINS[0]),
            };
            if self.is_good_enough(&candidate) {
                return candidate;
            }
            if best.as_ref().is_none_or(|(_, best)| self.time(&candidate) < self.time(best)) {
                best = Some((placement, candidate));
            }
        }

        let (placement, first) = best.expect("there is a try for each clock");
        let urgent = placement.most_urgent_first();
        let (orders, grains) = match is_large {
            true => (&[&urgent[..]][..], &GRAINS[..1]),
            false => (&[dag.order(), &urgent][..], &GRAINS[..]),
        };
        let settings =
            orders.iter().flat_map(|order| grains.iter().map(move |grain| (order, grain)));
        let others = settings.map(|(order, &grain)| self.candidate(&placement, order, grain));
        others.fold(
            first,
            |best, other| if self.time(&other) < self.time(&best) { other } else { best },
        )
    }

    #[inline]
    fn candidate(&self, placement: &Placement<'_>, preferred: &[Task], grain: f64) -> Candidate {
        let grains = grains::gather(placement, preferred, grain * self.latencies.signal);
        let plan = flags::connect(placement, &grains);
        let mut forecast =
            Forecast::of(&plan, &rerun::waits(self.dag, &plan), placement, self.jump());
        forecast.first_run += self.entry(placement.pes);
        Candidate { plan, forecast }
    }

    fn time(&self, candidate: &Candidate) -> f64 {
        candidate.forecast.time(self.runs)
    }

    fn is_good_enough(&self, candidate: &Candidate) -> bool {
        let slack = if self.is_large() { 1.15 } else { 1.03 };
        self.time(candidate) <= slack * self.bound(candidate.plan.lanes.len())
    }

    /// No plan for `pes` PEs takes less time.
    fn bound(&self, pes: usize) -> f64 {
        let shared = self.runs as f64 * self.dag.total_cost() / pes as f64;
        self.entry(pes) + shared.max(self.critical_path)
    }

    /// To hand the job out, and to learn that it is done.
    fn entry(&self, pes: usize) -> f64 {
        self.latencies.signal * (2.0 + (pes as f64).log2())
    }

    /// The extra time of a task that does not follow the one before it in memory.
    fn jump(&self) -> f64 {
        if self.is_large() { 10.0 } else { 0.0 }
    }

    fn is_large(&self) -> bool {
        self.size() > LARGE
    }

    fn size(&self) -> usize {
        self.dag.len() + self.dag.edges()
    }
}
