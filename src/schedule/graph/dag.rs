//! A graph that is known to have no cycle.

use super::lists::Lists;

/// A task's number.
pub(crate) type Task = u32;

pub(crate) struct Dag<'a> {
    costs: &'a [f64],
    inputs: &'a Lists<Task>,
    readers: Lists<Task>,
    order: Vec<Task>,
}

/// Each task reads the next, and the last reads the first.
#[derive(Debug)]
pub(crate) struct Cycle(pub(crate) Vec<Task>);

impl<'a> Dag<'a> {
    /// Each task has a cost and a list of inputs, which must all be tasks.
    pub(crate) fn new(costs: &'a [f64], inputs: &'a Lists<Task>) -> Result<Self, Cycle> {
        let order = inputs_first(inputs, 0..inputs.len() as Task)?;
        let edges = || {
            (inputs.iter().zip(0..))
                .flat_map(|(inputs, task)| inputs.iter().map(move |&input| (input as usize, task)))
        };
        Ok(Self { costs, inputs, readers: Lists::grouped(costs.len(), edges), order })
    }

    pub(crate) fn len(&self) -> usize {
        self.costs.len()
    }

    pub(crate) fn edges(&self) -> usize {
        self.inputs.items().len()
    }

    /// Nanoseconds.
    pub(crate) fn cost(&self, task: Task) -> f64 {
        self.costs[task as usize]
    }

    /// As the user gave them, so one may occur twice.
    pub(crate) fn inputs(&self, task: Task) -> &[Task] {
        &self.inputs[task as usize]
    }

    pub(crate) fn readers(&self, task: Task) -> &[Task] {
        &self.readers[task as usize]
    }

    /// Every task, after its inputs. It is the order of their numbers wherever that will do.
    pub(crate) fn order(&self) -> &[Task] {
        &self.order
    }

    pub(crate) fn total_cost(&self) -> f64 {
        self.costs.iter().sum()
    }

    /// Each task's bottom level: the longest path from its start to the end of the graph.
    pub(crate) fn bottom_levels(
        &self,
        time: impl Fn(Task) -> f64,
        delay: impl Fn(Task, Task) -> f64,
    ) -> Vec<f64> {
        let mut levels = vec![0.0; self.len()];
        for &task in self.order.iter().rev() {
            let onward = self.readers(task).iter().map(|&to| delay(task, to) + levels[to as usize]);
            levels[task as usize] = time(task) + onward.fold(0.0, f64::max);
        }
        levels
    }

    /// Every task, after its inputs: those with the highest bottom level come first.
    pub(crate) fn by_bottom_level(
        &self,
        time: impl Fn(Task) -> f64,
        delay: impl Fn(Task, Task) -> f64,
    ) -> Vec<Task> {
        let levels = self.bottom_levels(time, delay);
        // The sort is stable, so an input that costs nothing stays before its readers.
        let mut tasks: Vec<_> =
            self.order.iter().map(|&task| (levels[task as usize], task)).collect();
        tasks.sort_by(|a, b| b.0.total_cmp(&a.0));
        tasks.into_iter().map(|(_, task)| task).collect()
    }
}

/// `roots` in turn, each preceded by whatever it needs that has not yet been listed.
fn inputs_first(
    inputs: &Lists<Task>,
    roots: impl Iterator<Item = Task>,
) -> Result<Vec<Task>, Cycle> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        OnPath,
        Listed,
    }
    let mut states = vec![State::Unseen; inputs.len()];
    let mut order = Vec::with_capacity(inputs.len());
    let mut path = Vec::new();
    for root in roots {
        let mut next = Some(root);
        loop {
            match next.map(|task| (task, states[task as usize])) {
                Some((task, State::Unseen)) => {
                    states[task as usize] = State::OnPath;
                    path.push((task, inputs[task as usize].iter().copied()));
                }
                Some((task, State::OnPath)) => {
                    let tasks = path.iter().map(|&(task, _)| task);
                    return Err(Cycle(tasks.skip_while(|&earlier| earlier != task).collect()));
                }
                Some((_, State::Listed)) => {}
                None => {
                    let (task, _) = path.pop().expect("its inputs have just run out");
                    states[task as usize] = State::Listed;
                    order.push(task);
                }
            }
            let Some((_, rest)) = path.last_mut() else { break };
            next = rest.next();
        }
    }
    Ok(order)
}
