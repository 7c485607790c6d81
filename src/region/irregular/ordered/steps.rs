//! What generated code sees of a loop with ordered updates. For a PE that is alone, it folds away.

use super::Ordered;
use super::log::{Entries, Writer};
use super::method::Methods;
use crate::error::Stopped;
use crate::region::array::view::{Layout, View};
use crate::region::probe::Bits;
use crate::region::site::loop_site::LoopSite;
use crate::region::team::Worker;
use crate::region::{Int, never};

/// What generated code is to do next.
pub enum Step {
    /// Call `Steps::__cenju_apply_with`.
    Prepare,
    /// Run these iterations as they are written, between `__cenju_values` and `__cenju_leave`.
    Run(Int, Int),
    /// Run them, but push their updates.
    Log(Int, Int),
}

/// One PE's steps through a loop that carries `N` variables.
pub struct Steps<'a, F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize> {
    /// Without it, there is one step for the whole loop, and these are the variables.
    ordered: Option<Box<Ordered<'a, F, N>>>,
    whole: Option<(Int, Int)>,
    values: [Bits; N],
}

impl<'a> Worker<'a> {
    /// Every PE must take steps until there are no more. The last is a barrier. If `is_in_blocks`, each
    /// PE's one chunk is its block.
    #[inline(always)]
    pub fn ordered<F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize>(
        self,
        site: &'static LoopSite,
        range @ (start, end, _): (Int, Int, bool),
        (methods, is_in_blocks): (Methods, bool),
        values: [Bits; N],
    ) -> Result<Steps<'a, F, N>, Stopped> {
        let ordered = match self.is_alone() && !methods.regroups() {
            true => None,
            false => {
                Some(Box::new(Ordered::new(self, site, range, (methods, is_in_blocks), values)?))
            }
        };
        Ok(Steps { ordered, whole: Some((start, end)), values })
    }
}

impl<'a, F: FnMut(Entries, [Bits; N]) -> [Bits; N], const N: usize> Steps<'a, F, N> {
    #[inline(always)]
    pub fn __cenju_next(&mut self) -> Result<Option<Step>, Stopped> {
        match &mut self.ordered {
            Some(ordered) => ordered.next(),
            None => Ok(self.whole.take().map(|(start, end)| Step::Run(start, end))),
        }
    }

    /// Whether every PE runs the whole loop. They then all meet the same panic, and none must be stopped before it.
    #[inline(always)]
    pub fn __cenju_is_repeated(&self) -> bool {
        self.ordered.as_ref().is_some_and(|ordered| ordered.log.rows.is_some())
    }

    /// `apply` runs the updates of some entries, and gives the variables' new values.
    #[inline(always)]
    pub fn __cenju_apply_with(&mut self, apply: F) {
        if let Some(ordered) = &mut self.ordered {
            ordered.apply = Some(apply);
        }
    }

    /// The variables as a [`Step::Run`] begins, or after the loop.
    #[inline(always)]
    pub fn __cenju_values(&self) -> [Bits; N] {
        self.ordered.as_ref().map_or(self.values, |ordered| ordered.values())
    }

    /// What a [`Step::Run`] is to use for the array at `place` among the targets.
    ///
    /// # Safety
    ///
    /// That target was made for this view. The result is not used after the step. No PE uses the
    /// array, except in its turn.
    #[inline(always)]
    pub unsafe fn __cenju_target<L: Layout<DEPTH> + 'a, const DEPTH: usize>(
        &mut self,
        place: usize,
        view: View<'a, L, DEPTH, true>,
    ) -> View<'a, L, DEPTH, true> {
        // SAFETY: the contract is the same.
        self.ordered.as_mut().map_or(view, |ordered| unsafe { ordered.target(place, view) })
    }

    /// Ends a [`Step::Run`].
    #[inline(always)]
    pub fn __cenju_leave(&mut self, values: [Bits; N]) -> Result<(), Stopped> {
        self.values = values;
        self.ordered.as_mut().map_or(Ok(()), |ordered| ordered.leave(values))
    }

    /// For a [`Step::Log`].
    #[inline(always)]
    pub fn __cenju_cursor(&mut self) -> Writer<'_> {
        Writer::new(self.ordered.as_deref_mut().unwrap_or_else(|| never()))
    }
}
