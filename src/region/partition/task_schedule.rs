//! Gives the tasks of a region's graph to the PEs.
//!
//! Each PE works the table out for itself. It depends on nothing but the graph, the costs, the
//! number of PEs and the caller's floating-point mode, so all get the same.

use std::cell::RefCell;
use std::rc::Rc;

use super::work::Work;
use crate::machine::float;
use crate::region::settings::SETTINGS;
use crate::region::team::Worker;
use crate::schedule::{Dag, Latencies, Lists, earliest};

/// Nanoseconds from a signal until another PE has the data, unless `CENJU_GRAIN` says otherwise.
const HANDOVER: f64 = 600.0;
/// How many tables a thread remembers.
const REMEMBERED: usize = 16;

/// Some statements that one PE runs. A graph lists its tasks in the order of the source.
#[derive(PartialEq, Eq)]
pub struct Task {
    /// The tasks of one strand go to one PE. Strands are numbered as they first occur.
    pub strand: u32,
    /// The earlier tasks that must have ended before it begins.
    pub inputs: &'static [u32],
}

/// `None` if there is only one PE.
pub struct TaskSchedule(pub(super) Option<Rc<Table>>);

pub(super) struct Table {
    pub(crate) tasks: &'static [Task],
    costs: Vec<f64>,
    pes: usize,
    /// Rounding can break a tie between PEs, and all must have the same table.
    mode: float::Mode,
    /// By task.
    pub(super) slots: Vec<Slot>,
    /// The ranks that have a task.
    pub(crate) busy: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(crate) rank: u32,
    /// How many tasks that PE has run when this one ends.
    pub(super) signals: u32,
}

impl Worker<'_> {
    /// Every PE must pass the same tasks, and the same work for each.
    #[inline(always)]
    pub fn task_schedule<const N: usize>(
        self,
        tasks: &'static [Task; N],
        works: impl FnOnce() -> [Work; N],
    ) -> TaskSchedule {
        let Some(member) = self.0 else { return TaskSchedule(None) };
        TaskSchedule(Some(Table::remembered(
            tasks,
            &works().map(|work| work.total()),
            member.size(),
        )))
    }
}

impl TaskSchedule {
    #[inline(always)]
    pub fn __cenju_gives(&self, worker: Worker<'_>, task: usize) -> bool {
        let both = self.0.as_ref().zip(worker.0);
        both.is_none_or(|(table, member)| table.slots[task].rank as usize == member.rank)
    }
}

impl Table {
    /// The time loop may be in the caller, which then asks for the same table at each step.
    fn remembered(tasks: &'static [Task], costs: &[f64], pes: usize) -> Rc<Self> {
        thread_local!(static LATEST: RefCell<Vec<Rc<Table>>> = const { RefCell::new(Vec::new()) });
        let make = || Rc::new(Self::new(tasks, costs, pes, SETTINGS.grain.unwrap_or(HANDOVER)));
        let find = |latest: &RefCell<Vec<Rc<Self>>>| {
            let mut latest = latest.borrow_mut();
            let mode = float::mode();
            let is_it = |own: &&Rc<Self>| {
                (own.pes, own.mode) == (pes, mode) && own.costs == costs && own.tasks == tasks
            };
            latest.iter().find(is_it).cloned().unwrap_or_else(|| {
                latest.truncate(REMEMBERED - 1);
                latest.insert(0, make());
                latest[0].clone()
            })
        };
        LATEST.try_with(find).unwrap_or_else(|_| make())
    }

    fn new(tasks: &'static [Task], costs: &[f64], pes: usize, handover: f64) -> Self {
        let mut ranks = ranks(tasks, costs, pes, handover);
        if handover > 0.0 && duration(tasks, costs, &ranks, handover) >= costs.iter().sum() {
            ranks.fill(0);
        }
        let mut counts = vec![0; pes];
        let slot = |rank: u32| {
            counts[rank as usize] += 1;
            Slot { rank, signals: counts[rank as usize] }
        };
        let slots = ranks.into_iter().map(slot).collect();
        let busy = (0..pes as u32).filter(|&rank| counts[rank as usize] > 0).collect();
        Self { tasks, costs: costs.to_vec(), pes, mode: float::mode(), slots, busy }
    }
}

/// By task. Each PE runs its own in the source's order.
fn ranks(tasks: &[Task], costs: &[f64], pes: usize, handover: f64) -> Vec<u32> {
    let strands = tasks.iter().map(|task| task.strand as usize + 1).max().unwrap_or(0);
    let (mut totals, mut ends) = (vec![0.0; strands], Vec::new());
    for (task, cost) in tasks.iter().zip(costs) {
        totals[task.strand as usize] += cost;
        ends.push(totals[task.strand as usize]);
    }
    // The scheduler takes an edge to wait for a whole strand, and allows no cycle. What is left out
    // here is still awaited.
    let edges = || {
        let all = tasks.iter().flat_map(|task| task.inputs.iter().map(move |&input| (task, input)));
        all.filter_map(|(task, input)| {
            let from = tasks[input as usize].strand;
            let is_late = 2.0 * ends[input as usize] >= totals[from as usize];
            (from < task.strand && is_late).then_some((task.strand as usize, from))
        })
    };
    let inputs = Lists::grouped(strands, edges);
    let dag = Dag::new(&totals, &inputs).expect("each edge comes from an earlier strand");
    let latencies = Latencies { signal: handover, transfer: 0.0 };
    let owners = earliest::owners(&dag, pes.min(strands), latencies);
    tasks.iter().map(|task| owners[task.strand as usize]).collect()
}

/// Nanoseconds until the last task ends.
fn duration(tasks: &[Task], costs: &[f64], ranks: &[u32], handover: f64) -> f64 {
    let mut ends = Vec::<f64>::new();
    for ((task, cost), &rank) in tasks.iter().zip(costs).zip(ranks) {
        let free = (0..ends.len()).rfind(|&earlier| ranks[earlier] == rank);
        let arrivals = task.inputs.iter().map(|&input| input as usize).chain(free);
        let arrival =
            |input: usize| ends[input] + if ranks[input] == rank { 0.0 } else { handover };
        ends.push(arrivals.map(arrival).fold(0.0, f64::max) + cost);
    }
    ends.into_iter().fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn task(strand: u32, inputs: &'static [u32]) -> Task {
        Task { strand, inputs }
    }

    fn ranks_of(tasks: &'static [Task], costs: &[f64], pes: usize) -> Vec<u32> {
        Table::new(tasks, costs, pes, 100.0).slots.iter().map(|slot| slot.rank).collect()
    }

    #[test]
    fn the_costs_decide_who_shares_a_pe() {
        const THREE: &[Task] = &[task(0, &[]), task(1, &[]), task(2, &[])];
        assert_eq!(ranks_of(THREE, &[1e4, 1e4, 2e4], 2), [1, 1, 0]);
        assert_eq!(ranks_of(THREE, &[2e4, 1e4, 1e4], 2), [0, 1, 1]);
    }

    #[test]
    fn strands_that_wait_for_each_other_keep_their_pes() {
        const CROSSED: &[Task] = &[task(0, &[]), task(1, &[]), task(0, &[1]), task(1, &[0])];
        let ranks = ranks_of(CROSSED, &[1e4, 1e3, 2e4, 2e4], 3);
        assert!(ranks[..2] == ranks[2..] && ranks[0] != ranks[1], "{ranks:?}");
    }

    #[test]
    fn a_task_that_is_shorter_than_a_signal_does_not_move() {
        const DIAMOND: &[Task] = &[task(0, &[]), task(1, &[]), task(2, &[0, 1])];
        assert_eq!(ranks_of(DIAMOND, &[10.0, 10.0, 1e6], 4), [0, 0, 0]);
    }

    #[test]
    fn a_table_is_remembered_for_its_own_costs_and_team() {
        const TWO: &[Task] = &[task(0, &[]), task(1, &[])];
        let first = Table::remembered(TWO, &[1e4, 2e4], 2);
        let others = [([2e4, 1e4], 2), ([1e4, 2e4], 3), ([1e4, 2e4], 2)];
        let is_first =
            |(costs, pes): ([f64; 2], _)| Rc::ptr_eq(&first, &Table::remembered(TWO, &costs, pes));
        assert_eq!(others.map(is_first), [false, false, true]);
    }
}
