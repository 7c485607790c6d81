//! The tasks as the user describes them.

pub(super) mod dag;
pub(super) mod lists;

use std::fmt;

use crate::error::{Error, ErrorKind};
use dag::{Cycle, Dag, Task};
use lists::Lists;

/// Tasks, each with a cost and the tasks whose values it reads. They are numbered from 0.
///
/// ```
/// let mut graph = cenju::Graph::new();
/// let left = graph.add(500.0, []);
/// let right = graph.add(800.0, []);
/// assert_eq!(graph.add(20.0, [left, right]), 2);
/// ```
#[derive(Clone, Default)]
pub struct Graph {
    costs: Vec<f64>,
    inputs: Lists<Task>,
    /// Why the graph cannot be scheduled, where `add` could tell.
    fault: Option<(ErrorKind, String)>,
}

impl Graph {
    /// The most tasks that a graph can have, and the most edges.
    ///
    /// ```
    /// let mut graph = cenju::Graph::new();
    /// graph.add(1.0, [cenju::Graph::MAX_SIZE]);
    /// assert!(graph.schedule::<f64>(&cenju::Machine::new(1)?).is_err());
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub const MAX_SIZE: usize = 1 << 30;

    /// A graph with no tasks.
    ///
    /// ```
    /// assert_eq!(cenju::Graph::new().len(), 0);
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a task that takes about `cost` nanoseconds and reads the values of `inputs`, and
    /// returns its number. An input may be a task that is added later.
    ///
    /// The cost affects speed only. A mistake in either argument is reported when the graph is
    /// scheduled.
    ///
    /// ```
    /// let mut graph = cenju::Graph::new();
    /// assert_eq!(graph.add(20.0, [1]), 0);
    /// assert_eq!(graph.add(500.0, []), 1);
    /// ```
    pub fn add(&mut self, cost: f64, inputs: impl IntoIterator<Item = usize>) -> usize {
        let task = self.len();
        let mut refuse = |kind, cause: fmt::Arguments<'_>| {
            self.fault.get_or_insert_with(|| (kind, cause.to_string()));
        };
        if !(0.0..=GREATEST_COST).contains(&cost) {
            let range = format_args!("from 0 to {GREATEST_COST:e} nanoseconds");
            refuse(ErrorKind::Misuse, format_args!("task {task} costs {cost:?}, not {range}"));
        }
        let room = Self::MAX_SIZE - self.inputs.items().len();
        let mut inputs = inputs.into_iter();
        self.inputs.push(inputs.by_ref().take(room).map(|input| {
            if input >= Self::MAX_SIZE {
                refuse(ErrorKind::Misuse, format_args!("{}", UnknownInput { task, input }));
            }
            input as Task
        }));
        if task >= Self::MAX_SIZE || (self.inputs[task].len() == room && inputs.next().is_some()) {
            let most = Self::MAX_SIZE;
            refuse(ErrorKind::Limit, format_args!("a graph has at most {most} tasks and edges"));
        }
        self.costs.push(cost);
        task
    }

    /// The number of tasks.
    ///
    /// ```
    /// let mut graph = cenju::Graph::new();
    /// graph.add(1.0, []);
    /// assert_eq!(graph.len(), 1);
    /// ```
    pub fn len(&self) -> usize {
        self.costs.len()
    }

    /// Whether it has no tasks.
    ///
    /// ```
    /// assert!(cenju::Graph::new().is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.costs.is_empty()
    }

    #[inline]
    pub(super) fn checked(&self) -> Result<Dag<'_>, Error> {
        if let Some((kind, cause)) = &self.fault {
            return Err(Error::new(*kind, cause));
        }
        for (task, inputs) in self.inputs.iter().enumerate() {
            if let Some(&input) = inputs.iter().find(|&&input| input as usize >= self.len()) {
                return Err(Error::new(
                    ErrorKind::Misuse,
                    UnknownInput { task, input: input as usize },
                ));
            }
        }
        Dag::new(&self.costs, &self.inputs)
            .map_err(|Cycle(tasks)| Error::of_cycle(tasks.iter().map(|&t| t as usize).collect()))
    }
}

/// About eleven days. Sums of such costs are still exact enough to compare.
const GREATEST_COST: f64 = 1e15;

/// An input that is not a task.
struct UnknownInput {
    task: usize,
    input: usize,
}

impl fmt::Display for UnknownInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {} reads task {}, which is not in the graph", self.task, self.input)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let edges = self.inputs.items().len();
        f.debug_struct("Graph").field("tasks", &self.len()).field("edges", &edges).finish()
    }
}
