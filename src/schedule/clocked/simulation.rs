//! What the simulator reports.

/// A schedule for a clocked machine, and its figures.
///
/// ```
/// use cenju::clocked::Simulator;
///
/// let mut graph = cenju::Graph::new();
/// let sides = [graph.add(0.0, []), graph.add(0.0, [])];
/// graph.add(0.0, sides);
/// let simulation = Simulator::new(2).simulate(&graph, &[2..=4, 9..=12, 1..=1])?;
/// assert_eq!((simulation.length.greatest, simulation.sequential.greatest), (14, 17));
/// assert_eq!(simulation.barriers(), 0);
/// # Ok::<(), cenju::Error>(())
/// ```
///
/// It may lack barriers that threads would need, so nothing runs it or turns it into a
/// [`Schedule`](crate::Schedule).
///
/// ```compile_fail,E0599
/// fn on_threads(simulation: cenju::clocked::Simulation, machine: &cenju::Machine) {
///     simulation.run(machine, &mut [0.0], |_, _, _| {});
/// }
/// ```
///
/// ```compile_fail,E0277
/// fn for_threads(simulation: cenju::clocked::Simulation) -> cenju::Schedule<f64> {
///     simulation.into()
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Simulation {
    /// When the last PE finishes.
    pub length: Extremes<u64>,
    /// The time of all the tasks on one PE.
    pub sequential: Extremes<u64>,
    /// How the edges were settled.
    pub edges: Edges,
    /// What each PE does, in order and without gaps. An idle PE's is empty.
    pub timelines: Vec<Vec<Slot>>,
}

impl Simulation {
    /// The sequential time over the length in each extreme run, or 1 where the length is 0. Either
    /// figure may be the higher.
    ///
    /// ```
    /// # use cenju::clocked::*;
    /// # let mut graph = cenju::Graph::new();
    /// # let sides = [graph.add(0.0, []), graph.add(0.0, [])];
    /// # graph.add(0.0, sides);
    /// # let simulation = Simulator::new(2).simulate(&graph, &[2..=4, 9..=12, 1..=1])?;
    /// assert_eq!(simulation.speed_up().greatest, 17.0 / 14.0);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn speed_up(&self) -> Extremes<f64> {
        let ratio = |sequential, length| match length {
            0 => 1.0,
            _ => sequential as f64 / length as f64,
        };
        Extremes {
            least: ratio(self.sequential.least, self.length.least),
            greatest: ratio(self.sequential.greatest, self.length.greatest),
        }
    }

    /// The number of barriers, not counting the common start.
    ///
    /// ```
    /// # use cenju::clocked::*;
    /// # let mut graph = cenju::Graph::new();
    /// # let sides = [graph.add(0.0, []), graph.add(0.0, [])];
    /// # graph.add(0.0, sides);
    /// let simulation = Simulator::new(2).simulate(&graph, &[2..=10, 9..=12, 1..=1])?;
    /// assert_eq!(simulation.barriers(), 1);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn barriers(&self) -> usize {
        self.edges.by_new_barrier
    }
}

/// A figure in each of the two extreme runs. For a time, those of all other runs lie between.
///
/// ```
/// # use cenju::clocked::*;
/// # let mut graph = cenju::Graph::new();
/// # let sides = [graph.add(0.0, []), graph.add(0.0, [])];
/// # graph.add(0.0, sides);
/// # let simulation = Simulator::new(2).simulate(&graph, &[2..=4, 9..=12, 1..=1])?;
/// assert_eq!(simulation.length, Extremes { least: 11, greatest: 14 });
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extremes<T> {
    /// When every task takes its least time.
    pub least: T,
    /// When every task takes its greatest time.
    pub greatest: T,
}

/// The edges of a graph, each counted under the first rule that settles it. An input that is
/// given twice is two edges.
///
/// ```
/// # use cenju::clocked::*;
/// # let mut graph = cenju::Graph::new();
/// # let sides = [graph.add(0.0, []), graph.add(0.0, [])];
/// # graph.add(0.0, sides);
/// # let simulation = Simulator::new(2).simulate(&graph, &[2..=4, 9..=12, 1..=1])?;
/// let Edges { by_placement, by_timing, .. } = simulation.edges;
/// assert_eq!((by_placement, by_timing), (1, 1));
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edges {
    /// Both tasks are on one PE.
    pub by_placement: usize,
    /// Barriers that were placed for other edges order it, perhaps through other PEs.
    pub by_earlier_barrier: usize,
    /// The value is sent before it is received, whatever times the tasks take.
    pub by_timing: usize,
    /// It has a barrier of its own.
    pub by_new_barrier: usize,
}

/// One entry in a PE's timeline.
///
/// ```
/// # use cenju::clocked::*;
/// # let mut graph = cenju::Graph::new();
/// # let sides = [graph.add(0.0, []), graph.add(0.0, [])];
/// # graph.add(0.0, sides);
/// # let simulation = Simulator::new(2).simulate(&graph, &[2..=4, 9..=12, 1..=1])?;
/// let last = simulation.timelines[1].last().unwrap();
/// assert_eq!((last.start.least, last.end.least), (10, 11));
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// What the PE does.
    pub activity: Activity,
    /// When it begins, or arrives at the barrier.
    pub start: Extremes<u64>,
    /// When it finishes, or leaves the barrier.
    pub end: Extremes<u64>,
}

/// What a PE does in a [`Slot`].
///
/// ```
/// # use cenju::clocked::*;
/// # let mut graph = cenju::Graph::new();
/// # let sides = [graph.add(0.0, []), graph.add(0.0, [])];
/// # graph.add(0.0, sides);
/// # let simulation = Simulator::new(2).simulate(&graph, &[2..=4, 9..=12, 1..=1])?;
/// let activities = simulation.timelines[1].iter().map(|slot| slot.activity);
/// assert!(activities.eq([Activity::Run(1), Activity::Receive(0), Activity::Run(2)]));
/// # Ok::<(), cenju::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// It runs this task.
    Run(usize),
    /// It offers the value of this task to the other PEs.
    Send(usize),
    /// It takes the value of this task, without checking that it has been sent.
    Receive(usize),
    /// It waits for each PE whose timeline has this barrier. Barriers are numbered from 0, and
    /// every PE meets its own in rising order.
    Barrier(usize),
}
