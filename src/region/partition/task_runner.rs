//! One PE's way through a graph of tasks.
//!
//! Every PE passes every task in the order of the source, and runs those that are its own. A task
//! waits only for earlier ones, so the earliest that has not ended can always go on.

use super::task_schedule::{Slot, Table, TaskSchedule};
use crate::barrier::{Member, SignalCounter};
use crate::error::Stopped;
use crate::region::team::Worker;

/// `None` if there is only one PE.
pub struct TaskRunner<'a>(Option<Progress<'a>>);

struct Progress<'a> {
    table: &'a Table,
    member: Member<'a>,
    signals_sent: SignalCounter<'a>,
    /// How many tasks the PE has run or left to others.
    passed: usize,
}

impl TaskSchedule {
    /// Every PE must pass each task, and then finish. Neither end is a barrier.
    #[inline(always)]
    pub fn __cenju_runner<'a>(&'a self, worker: Worker<'a>) -> Result<TaskRunner<'a>, Stopped> {
        let Some((table, &member)) = self.0.as_deref().zip(worker.0) else {
            return Ok(TaskRunner(None));
        };
        let signals_sent = SignalCounter::new(member, table.tasks.len() as u32, &table.busy)?;
        Ok(TaskRunner(Some(Progress { table, member, signals_sent, passed: 0 })))
    }
}

impl TaskRunner<'_> {
    /// Whether the next task is this PE's. If so, its inputs have ended, and the PE must end it.
    #[inline(always)]
    pub fn __cenju_begin(&mut self) -> Result<bool, Stopped> {
        self.0.as_mut().map_or(Ok(true), Progress::begin)
    }

    #[inline(always)]
    pub fn __cenju_end(&mut self) {
        if let Some(progress) = &mut self.0 {
            progress.end();
        }
    }

    #[inline(always)]
    pub fn finish(self) {
        if let Some(progress) = self.0 {
            progress.signals_sent.finish();
        }
    }
}

impl Progress<'_> {
    fn begin(&mut self) -> Result<bool, Stopped> {
        if self.table.slots[self.passed].rank as usize != self.member.rank {
            self.passed += 1;
            return Ok(false);
        }
        let inputs = self.table.tasks[self.passed].inputs;
        inputs.iter().try_for_each(|&input| self.await_task(input as usize)).map(|()| true)
    }

    fn end(&mut self) {
        self.passed += 1;
        self.signals_sent.signal();
        // A listener that missed the signal would sleep through this PE's next task, however long.
        let members = self.member.team.members();
        self.member
            .waiter
            .monitor()
            .wake(self.table.busy.iter().map(|&rank| members[rank as usize]));
    }

    fn await_task(&mut self, task: usize) -> Result<(), Stopped> {
        let Slot { rank, signals } = self.table.slots[task];
        self.signals_sent.wait(rank, signals)
    }
}
