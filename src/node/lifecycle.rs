//! The start and the end of a run.

use super::Node;
use crate::barrier::Member;
use crate::call::{Call, Operation};
use crate::error::Result;
use crate::transport::backend::{Backend, Outcome};
use crate::transport::matching::Matching;

impl Node {
    /// See [`Backend::begin_run`].
    #[inline]
    pub(crate) fn begin_run(&self) {
        self.registry.begin_run();
        dispatch!(self, |backend| backend.begin_run());
    }

    /// Follows a job that has returned. It costs nothing if the job used only collectives.
    #[inline]
    pub(crate) fn finish(&self) -> Result {
        let settle = || {
            self.finish_reductions()?;
            if self.service.is_open.get() {
                let everyone = self.member(&self.registry.exit, self.id());
                self.settle(everyone, Call::here(&Operation::RETURN))?;
                self.service.is_open.set(false);
                drop(self.objects.take());
            }
            self.has_background_work.set(false);
            Ok(())
        };
        dispatch!(self, |backend| backend.finish_job(settle))
    }

    /// Returns once every request of every PE has run, with all that they led to.
    ///
    /// A request that precedes its sender's arrival at a barrier has run when anyone leaves that
    /// barrier. So if nobody has sent one since arriving at the last, none is left to cause another.
    pub(crate) fn settle(&self, everyone: Member<'_>, call: Call) -> Result {
        while self.all_reduce(
            everyone,
            &mut Some(self.service.has_sent.take()),
            |a, b| a || b,
            call,
        )? {}
        Ok(())
    }

    /// See [`Backend::end_run`].
    #[inline]
    pub(crate) fn end_run(&self) -> Outcome {
        dispatch!(self, |backend| backend.end_run())
    }

    pub(crate) fn report_unreceived(&self) {
        dispatch!(self, |backend| backend.report_unreceived());
    }

    /// Discards all that a failed run has left on this PE. Every PE has left the job.
    pub(crate) fn clear(&self) {
        self.has_background_work.set(false);
        dispatch!(self, |backend| backend.clear());
        // The user's destructors run last, when a panic in one can leave nothing behind.
        let _leftovers = (self.service.clear(), self.objects.take(), self.reductions.take());
    }
}
