//! A finished schedule, and how it is run.

mod autotuner;
pub(super) mod program;
pub(super) mod values;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::graph::dag::Dag;
use super::plan::Plan;
use super::plan::forecast::Forecast;
use crate::barrier::{Member, SignalCounter};
use crate::error::{Error, ErrorKind, Stopped};
use crate::machine::{Machine, MachineGuard};
use crate::pe::current;
use crate::sync::{Instant, Mutex};
use autotuner::Autotuner;
use program::{Instruction, Lane, Program};
use values::{Inputs, Tasks};

/// A [`Graph`](crate::Graph) whose tasks have been given to PEs and put in order. Each task has a
/// value of type `T`.
///
#[doc = include_str!("../../../docs/schedules.md")]
pub struct Schedule<T> {
    tasks: usize,
    alone: Lane,
    team: Option<(Program, Policy)>,
    value: PhantomData<fn(&mut T)>,
}

/// When a program is used in place of one PE.
pub(super) enum Policy {
    Always,
    IfFaster { alone: f64, forecast: Forecast, tuner: Mutex<Autotuner> },
}

impl Policy {
    pub(super) fn if_faster(pes: usize, alone: f64, forecast: Forecast) -> Self {
        Self::IfFaster { alone, forecast, tuner: Mutex::new(Autotuner::new(pes, alone)) }
    }
}

/// What runs part of a lane's script, in a given run.
type Body<'a> = dyn Fn(&[u32], usize) + Sync + 'a;

impl<T> Schedule<T> {
    pub(super) fn new(dag: &Dag<'_>, team: Option<(Plan, Policy)>) -> Self {
        let team = team.filter(|(plan, _)| plan.lanes.len() > 1);
        let team = team.map(|(plan, policy)| (Program::new(dag, &plan), policy));
        Self { tasks: dag.len(), alone: Lane::alone(dag), team, value: PhantomData }
    }

    /// Runs every task once. `values` has one for each task, and `task` is called with the task's
    /// number, its own value and those of its inputs. The inputs are finished by then.
    ///
    /// The calling thread does it all if the machine is busy, or if the caller is itself a PE.
    ///
    /// ```
    /// let mut graph = cenju::Graph::new();
    /// let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// graph.add(10.0, halves);
    /// let machine = cenju::Machine::new(2)?;
    /// let mut values = [3, 4, 0];
    /// graph.schedule(&machine)?.run(&machine, &mut values, |task, value, inputs| {
    ///     *value = if task < 2 { *value * *value } else { inputs[0] + inputs[1] };
    /// })?;
    /// assert_eq!(values, [9, 16, 25]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a task panics, in which case some of the others have not run. If `values` has the wrong
    /// length, or `machine` has too few PEs, in which case none has.
    #[inline]
    pub fn run(
        &self,
        machine: &Machine,
        values: &mut [T],
        task: impl Fn(usize, &mut T, Inputs<'_, T>) + Sync,
    ) -> Result<(), Error>
    where
        T: Send + Sync,
    {
        self.repeat(
            machine,
            1,
            values,
            #[inline(always)]
            move |_, number, value, inputs| task(number, value, inputs),
        )
    }

    /// As so many calls of [`run`](Self::run), but a PE goes on to the next run without waiting for
    /// the whole of this one. `task` also gets the number of the run, as its first argument.
    ///
    /// ```
    /// let mut graph = cenju::Graph::new();
    /// let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// graph.add(10.0, halves);
    /// let machine = cenju::Machine::new(2)?;
    /// let mut values = [0; 3];
    /// graph.schedule(&machine)?.repeat(&machine, 4, &mut values, |run, task, value, inputs| {
    ///     *value = if task < 2 { run } else { *value + inputs[0] + inputs[1] };
    /// })?;
    /// assert_eq!(values, [3, 3, 12]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `run`.
    #[inline]
    pub fn repeat(
        &self,
        machine: &Machine,
        runs: usize,
        values: &mut [T],
        task: impl Fn(usize, usize, &mut T, Inputs<'_, T>) + Sync,
    ) -> Result<(), Error>
    where
        T: Send + Sync,
    {
        if values.len() != self.tasks {
            return Err(wrong_length(self.tasks, values.len()));
        }
        let tasks = Tasks::new(values, task);
        let body = |script: &[u32], run| {
            // SAFETY: the length is right. `alone` and `run_on_team`, the only callers, follow the
            // lanes of this graph, and each returns before the next begins.
            unsafe { tasks.run(script, run) }
        };
        match &self.team {
            None => alone(&self.alone, 0..runs, &body),
            Some((program, policy)) => dispatch(machine, &self.alone, program, policy, runs, &body),
        }
    }

    /// How many PEs it is for, from 1. A call may still run on the calling thread alone.
    ///
    /// ```
    /// # let mut graph = cenju::Graph::new();
    /// # let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// # graph.add(10.0, halves);
    /// # let machine = cenju::Machine::new(2)?;
    /// let schedule = cenju::Scheduler::new().pes(2).schedule::<f64>(&graph, &machine)?;
    /// assert_eq!(schedule.pes(), 2);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn pes(&self) -> usize {
        self.lanes().len()
    }

    /// The tasks of `pe`, in the order in which it runs them. A PE that it is not for has none.
    ///
    /// ```
    /// # let mut graph = cenju::Graph::new();
    /// # let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// # graph.add(10.0, halves);
    /// # let machine = cenju::Machine::new(2)?;
    /// let schedule = cenju::Scheduler::new().pes(2).schedule::<f64>(&graph, &machine)?;
    /// assert_eq!(schedule.tasks(0).chain(schedule.tasks(1)).count(), graph.len());
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn tasks(&self, pe: usize) -> impl Iterator<Item = usize> {
        let script = self.lanes().get(pe).map_or(&[][..], |lane| &lane.script);
        program::read(script).map(|(task, _)| task as usize)
    }

    /// How many edges join tasks on different PEs.
    ///
    /// ```
    /// let mut graph = cenju::Graph::new();
    /// let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// graph.add(10.0, halves);
    /// let machine = cenju::Machine::new(2)?;
    /// let schedule = cenju::Scheduler::new().pes(2).schedule::<f64>(&graph, &machine)?;
    /// assert_eq!(schedule.crossing_edges(), 1);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn crossing_edges(&self) -> usize {
        self.team.as_ref().map_or(0, |(program, _)| program.crossing_edges)
    }

    /// How many of those have a wait or a barrier of their own. These order all the rest.
    ///
    /// ```
    /// # let mut graph = cenju::Graph::new();
    /// # let halves = [graph.add(900.0, []), graph.add(900.0, [])];
    /// # graph.add(10.0, halves);
    /// # let machine = cenju::Machine::new(2)?;
    /// let schedule = cenju::Scheduler::new().pes(2).schedule::<f64>(&graph, &machine)?;
    /// assert!(schedule.synchronised_edges() <= schedule.crossing_edges());
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn synchronised_edges(&self) -> usize {
        self.team.as_ref().map_or(0, |(program, _)| program.synchronised_edges)
    }

    fn lanes(&self) -> &[Lane] {
        self.team.as_ref().map_or(std::slice::from_ref(&self.alone), |(program, _)| &program.lanes)
    }
}

impl<T> fmt::Debug for Schedule<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schedule")
            .field("tasks", &self.tasks)
            .field("pes", &self.pes())
            .field("crossing_edges", &self.crossing_edges())
            .field("synchronised_edges", &self.synchronised_edges())
            .finish_non_exhaustive()
    }
}

#[inline]
fn dispatch(
    machine: &Machine,
    whole: &Lane,
    program: &Program,
    policy: &Policy,
    runs: usize,
    body: &Body<'_>,
) -> Result<(), Error> {
    /// A long call is cut into batches of about so many nanoseconds, for the autotuner to time.
    const BATCH: f64 = 1e6;
    /// Runs that overlap lose up to one run at each cut.
    const LEAST_BATCH: usize = 64;

    let (pes, threads) = (program.lanes.len(), machine.threads());
    if threads < pes {
        let message = format!("the schedule is for {pes} PEs, but the machine has {threads}");
        return Err(Error::new(ErrorKind::Misuse, message));
    }
    // Returns whether the team ran. A PE's own machine already has the cores.
    let perform = |saved: Option<f64>, runs: Range<usize>| {
        let saved = saved.filter(|_| current::with(|pe| pe.is_none()));
        match saved.and_then(|saved| machine.try_acquire(saved)) {
            Some(guard) => run_on_team(guard, program, runs, body).map(|()| true),
            None => alone(whole, runs, body).map(|()| false),
        }
    };
    let Policy::IfFaster { alone, forecast, tuner } = policy else {
        return perform(Some(f64::INFINITY), 0..runs).map(drop);
    };
    let Some(mut tuner) = tuner.try_lock() else { return perform(None, 0..runs).map(drop) };
    let batch = ((BATCH / forecast.next_run) as usize).max(LEAST_BATCH * pes);
    for start in (0..runs).step_by(batch) {
        let count = batch.min(runs - start);
        let saved = match tuner.is_in_trial() {
            true => f64::INFINITY,
            false => (alone * count as f64 - forecast.time(count)).max(0.0),
        };
        let (wants_team, began) = (tuner.wants_team(), Instant::now());
        if perform(wants_team.then_some(saved), start..start + count)? == wants_team {
            tuner.record(began.elapsed().as_secs_f64() * 1e9, count);
        }
    }
    Ok(())
}

#[inline]
fn alone(
    whole: &Lane,
    runs: Range<usize>,
    body: &(impl Fn(&[u32], usize) + ?Sized),
) -> Result<(), Error> {
    let all = AssertUnwindSafe(|| runs.for_each(|run| body(&whole.script, run)));
    catch_unwind(all).map_err(|payload| Error::panic(0, None, payload))
}

#[inline]
fn run_on_team(
    guard: MachineGuard<'_>,
    program: &Program,
    runs: Range<usize>,
    body: &Body<'_>,
) -> Result<(), Error> {
    let follow = |member: Member<'_>| {
        let lane = &program.lanes[member.rank];
        let mut counter = SignalCounter::new(member, program.marks, &lane.listeners)?;
        for run in runs.clone() {
            let is_first = run == runs.start;
            if !is_first {
                counter.next_round()?;
            }
            for instruction in &lane.instructions {
                match *instruction {
                    Instruction::Run(ref range) => body(&lane.script[range.clone()], run),
                    Instruction::Signal => counter.signal(),
                    Instruction::Await { pe, signals } => counter.wait(pe, signals)?,
                    Instruction::AwaitBehind { .. } if is_first => {}
                    Instruction::AwaitBehind { pe, signals } => counter.wait_behind(pe, signals)?,
                }
            }
        }
        counter.finish();
        Ok::<(), Stopped>(())
    };
    // `Stopped` needs no handling: the failure that caused it comes back from the machine.
    guard.run_on(program.lanes.len(), move |member| drop(follow(member)))
}

#[cold]
fn wrong_length(tasks: usize, values: usize) -> Error {
    let message = format!("the schedule has {tasks} tasks, but was given {values} values");
    Error::new(ErrorKind::Misuse, message)
}
