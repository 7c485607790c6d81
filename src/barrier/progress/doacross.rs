//! Pipelines, as in OpenMP's doacross loops: each stage stays behind all earlier ones, column by
//! column.
//!
//! Stage `r` belongs to rank `r % size`. The mark `base + r * columns + k` says that stage `r`, and
//! every stage before it, has finished with the first `k` columns.

use super::{ERA, Mark};
use crate::barrier::member::Member;
use crate::call::{Call, Operation};
use crate::error::Result;

/// One member's position in a pipeline.
pub(crate) struct Doacross<'a> {
    member: &'a Member<'a>,
    stages: u64,
    columns: u64,
    /// `None` until the first call of [`Self::begin_stage`].
    base: Option<Mark>,
    stage: u64,
    /// How many columns the earlier stages are known to have finished. No more may be published.
    cleared: u64,
    published: u64,
}

impl<'a> Doacross<'a> {
    /// `None` if there are not marks enough.
    #[inline]
    pub(crate) fn new(member: &'a Member<'a>, stages: u64, columns: u64) -> Option<Self> {
        // The end of each stage needs a mark of its own.
        let columns = columns.max(1);
        let doacross =
            Self { member, stages, columns, base: None, stage: 0, cleared: 0, published: 0 };
        (stages.saturating_mul(columns) <= ERA).then_some(doacross)
    }

    /// Ends the member's stage, if it has one, and begins `stage`. One that is past the last ends
    /// the pipeline, and `self` must not be used again.
    pub(crate) fn begin_stage(&mut self, stage: u64) -> Result {
        match self.base {
            None => self.base = Some(self.member.reserve_marks(self.stages * self.columns)?),
            Some(_) => {
                // The next stage relies on this one for the columns that it skipped, too.
                self.await_column(self.columns - 1)?;
                self.publish();
            }
        }
        (self.stage, self.cleared, self.published) = (stage, 0, 0);
        if stage >= self.stages {
            // Nobody needs waking: every mark that can be awaited so far has been published.
            self.member.publish(self.mark(self.stages, 0));
        }
        Ok(())
    }

    /// Returns once every earlier stage has finished with `column`, and with those before it.
    pub(crate) fn await_column(&mut self, column: u64) -> Result {
        // The first stages wait for nobody, and would not notice a failure otherwise.
        self.member.waiter.monitor().check()?;
        if self.stage > 0 && column >= self.cleared {
            let previous = self.member.rank.checked_sub(1).unwrap_or(self.member.size() - 1);
            let call = Call::here(&const { Operation::plain("pipeline") });
            self.member.await_mark(previous, self.mark(self.stage - 1, column + 1), call)?;
        }
        self.cleared = column + 1;
        Ok(())
    }

    /// Tells the next stage that this one has finished with every column that it has awaited.
    pub(crate) fn publish(&mut self) {
        if self.published < self.cleared {
            self.published = self.cleared;
            self.member.publish(self.mark(self.stage, self.cleared));
            let members = self.member.team.members();
            self.member
                .waiter
                .monitor()
                .wake([*members.get(self.member.rank + 1).unwrap_or(&members[0])]);
        }
    }

    fn mark(&self, stage: u64, finished: u64) -> Mark {
        self.base.expect("a stage has begun").wrapping_add(stage * self.columns + finished)
    }
}
