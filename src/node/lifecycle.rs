//! The end of a run, as each PE sees it.

use super::Node;
use crate::barrier::Member;
use crate::call::{Call, Operation};
use crate::error::Stopped;

impl Node {
    /// Follows a job that has returned. It costs nothing if the job used only collectives.
    #[inline]
    pub(crate) fn finish(&self) -> Result<(), Stopped> {
        if let Some(remote) = self.remote() {
            remote.step_down()?;
        }
        if self.service.is_open.get() {
            self.settle(
                self.member(&self.registry.exit, self.id()),
                Call::here(&Operation::RETURN),
            )?;
            self.service.is_open.set(false);
            drop(self.objects.take());
        }
        self.has_background_work.set(false);
        self.close_mail();
        Ok(())
    }

    /// Returns once every request of every PE has run, with all that they led to.
    ///
    /// A request that precedes its sender's arrival at a barrier has run when anyone leaves that
    /// barrier. So if nobody has sent one since arriving at the last, none is left to cause another.
    pub(crate) fn settle(&self, everyone: Member<'_>, call: Call) -> Result<(), Stopped> {
        while self.all_reduce(
            everyone,
            &mut Some(self.service.has_sent.take()),
            |a, b| a || b,
            call,
        )? {}
        Ok(())
    }

    /// Discards all that a failed run has left on this PE. Every PE has left the job.
    pub(crate) fn clear(&self) {
        self.has_background_work.set(false);
        // The user's destructors run last, when a panic in one can leave nothing behind.
        let _leftovers = (self.clear_mail(), self.service.clear(), self.objects.take());
    }
}
