//! The settings of a schedule.

use super::graph::Graph;
use super::plan::Latencies;
use super::planners::paper;
use super::planners::search::Search;
use super::run::{Policy, Schedule};
use crate::error::{Error, ErrorKind};
use crate::machine::{Machine, available_cores};

/// Settings for a [`Schedule`].
///
/// ```
/// use cenju::{Graph, Machine, Method, Scheduler};
///
/// let mut graph = Graph::new();
/// let halves = [graph.add(900.0, []), graph.add(900.0, [])];
/// graph.add(10.0, halves);
/// let machine = Machine::new(2)?;
/// let schedule = Scheduler::new().method(Method::PairBarriers).schedule::<f64>(&graph, &machine)?;
/// assert_eq!((schedule.pes(), schedule.synchronised_edges()), (2, 1));
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Scheduler {
    method: Method,
    pes: Option<usize>,
    runs: usize,
    value_size: Option<usize>,
}

/// How tasks are given to PEs, and put in order. It affects speed only.
///
/// ```
/// use cenju::{Graph, Machine, Method, Scheduler};
///
/// let (mut tiny, machine) = (Graph::new(), Machine::new(2)?);
/// tiny.add(5.0, []);
/// tiny.add(5.0, []);
/// for (method, pes) in [(Method::Auto, 1), (Method::PairBarriers, 2)] {
///     assert_eq!(Scheduler::new().method(method).schedule::<f64>(&tiny, &machine)?.pes(), pes);
/// }
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Keeps values on one core, merges tasks into grains, and orders them with one-way flags. It
    /// uses only as many PEs as pay, and no more than there are cores.
    #[default]
    Auto,
    /// The list scheduling of Wen, Yang and Chen, with barriers between pairs of PEs. It uses as
    /// many PEs as the graph can keep busy, whether or not that pays.
    PairBarriers,
}

/// The nanoseconds from a store on one core until another sees it.
const SIGNAL: f64 = 120.0;
/// The nanoseconds that each line of a value adds to its reader, where several travel at once.
const LINE: f64 = 6.0;

impl Default for Scheduler {
    fn default() -> Self {
        Self { method: Method::default(), pes: None, runs: 1, value_size: None }
    }
}

impl Scheduler {
    /// The default settings, to be changed.
    ///
    /// ```
    /// # let mut graph = cenju::Graph::new();
    /// # let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// # graph.add(10.0, halves);
    /// # let machine = cenju::Machine::new(2)?;
    /// // By default each half gets a PE, if there is a core for it.
    /// let schedule = cenju::Scheduler::new().schedule::<f64>(&graph, &machine)?;
    /// let cores = std::thread::available_parallelism().unwrap().get();
    /// assert_eq!(schedule.pes(), cores.min(2));
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// The method.
    ///
    /// ```
    /// # let mut graph = cenju::Graph::new();
    /// # let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// # graph.add(10.0, halves);
    /// # let machine = cenju::Machine::new(2)?;
    /// let as_in_the_paper = cenju::Scheduler::new().method(cenju::Method::PairBarriers);
    /// assert_eq!(as_in_the_paper.schedule::<f64>(&graph, &machine)?.pes(), 2);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Schedules for so many of the machine's PEs, even where fewer would be faster.
    ///
    /// ```
    /// # let mut graph = cenju::Graph::new();
    /// # let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// # graph.add(10.0, halves);
    /// # let machine = cenju::Machine::new(2)?;
    /// assert_eq!(cenju::Scheduler::new().pes(1).schedule::<f64>(&graph, &machine)?.pes(), 1);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn pes(self, pes: usize) -> Self {
        Self { pes: Some(pes), ..self }
    }

    /// About how many runs each call of [`Schedule::repeat`] will make. With many, it can pay to
    /// let one PE work a run ahead of another, although a single run is then slower. The default
    /// is 1, and 0 counts as 1.
    ///
    /// ```
    /// # let mut graph = cenju::Graph::new();
    /// # let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// # graph.add(10.0, halves);
    /// # let machine = cenju::Machine::new(2)?;
    /// let schedule = cenju::Scheduler::new().runs(100).schedule(&graph, &machine)?;
    /// let mut counts = [0; 3];
    /// schedule.repeat(&machine, 100, &mut counts, |_, _, count, _| *count += 1)?;
    /// assert_eq!(counts, [100; 3]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn runs(self, runs: usize) -> Self {
        Self { runs: runs.max(1), ..self }
    }

    /// The bytes that a task reads of each input. The default is the size of the value's type,
    /// which is too little if that owns memory, as a `Vec` does.
    ///
    /// ```
    /// # let mut graph = cenju::Graph::new();
    /// # let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// # graph.add(10.0, halves);
    /// # let machine = cenju::Machine::new(2)?;
    /// // Moving so much would take longer than the tasks do.
    /// let bulky = cenju::Scheduler::new().value_size(1 << 20);
    /// assert_eq!(bulky.schedule::<Vec<u8>>(&graph, &machine)?.pes(), 1);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn value_size(self, bytes: usize) -> Self {
        Self { value_size: Some(bytes), ..self }
    }

    /// Schedules `graph` for `machine`. Each task's value is a `T`.
    ///
    /// ```
    /// # let mut graph = cenju::Graph::new();
    /// # let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// # graph.add(10.0, halves);
    /// # let machine = cenju::Machine::new(2)?;
    /// let error = cenju::Scheduler::new().pes(3).schedule::<f64>(&graph, &machine).unwrap_err();
    /// assert_eq!(error.to_string(), "this machine can run a schedule on 1 to 2 PEs, not 3");
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the graph has a cycle, an input that is not a task, a cost that is not from 0 to 10¹⁵,
    /// or more than [`Graph::MAX_SIZE`] tasks or edges; or if [`pes`](Self::pes) is 0 or more than
    /// the machine has in this process.
    pub fn schedule<T>(&self, graph: &Graph, machine: &Machine) -> Result<Schedule<T>, Error> {
        let threads = machine.threads();
        if let Some(pes) = self.pes.filter(|pes| !(1..=threads).contains(pes)) {
            let message =
                format!("this machine can run a schedule on 1 to {threads} PEs, not {pes}");
            return Err(Error::new(ErrorKind::Setting, message));
        }
        let dag = graph.checked()?;
        // A small value that has no neighbours in use brings a whole line.
        let lines = (self.value_size.unwrap_or(size_of::<T>()) as f64 / 64.0).max(0.5);
        let latencies = Latencies { signal: SIGNAL, transfer: LINE * lines };
        let search = || Search::new(&dag, latencies, self.runs);
        let team = match (self.method, self.pes.unwrap_or(threads)) {
            (_, 1) => None,
            (Method::PairBarriers, pes) => {
                Some((paper::plan(&dag, pes, latencies), Policy::Always))
            }
            (Method::Auto, pes) if self.pes.is_some() => {
                Some((search().on(pes).plan, Policy::Always))
            }
            (Method::Auto, pes) => {
                let mut search = search();
                let best = search.on_at_most(if machine.is_oversubscribed() {
                    pes.min(available_cores())
                } else {
                    pes
                });
                best.map(|best| {
                    let policy =
                        Policy::if_faster(best.plan.lanes.len(), search.alone(), best.forecast);
                    (best.plan, policy)
                })
            }
        };
        Ok(Schedule::new(&dag, team))
    }
}

impl Graph {
    /// Schedules the graph for `machine`, with the default [`Scheduler`]. Each task's value is a `T`.
    ///
    /// ```
    /// let mut graph = cenju::Graph::new();
    /// let first = graph.add(5.0, []);
    /// graph.add(5.0, [first]);
    /// assert_eq!(graph.schedule::<f64>(&cenju::Machine::new(2)?)?.pes(), 1);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Scheduler::schedule`].
    pub fn schedule<T>(&self, machine: &Machine) -> Result<Schedule<T>, Error> {
        Scheduler::new().schedule(self, machine)
    }
}
