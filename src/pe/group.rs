//! Subsets of a machine's PEs.

use std::cell::Cell;
use std::fmt;

use super::Pe;
use crate::barrier::{Member, Team};
use crate::call::Call;
use crate::error::Result;
use crate::node::Node;
use crate::sync::Arc;

/// Some of a machine's PEs, with barriers and collectives of their own. See [`Pe::group`] and
/// [`Pe::split`].
///
/// A root is named by its PE number, as everywhere, and must be a member.
///
/// ```
/// cenju::Machine::new(4)?.run(|pe| {
///     let pair = pe.group(pe.id() / 2 * 2);
///     let last = pair.members()[1];
///     assert_eq!(pair.broadcast(last, pe.id()), [1, 1, 3, 3][pe.id()]);
/// })?;
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Group<'pe> {
    pub(super) pe: &'pe Pe,
    pub(super) team: Arc<Team>,
    pub(super) rank: usize,
    /// How many tags the group's collectives have used.
    pub(super) tags_used: Cell<u32>,
}

impl Pe {
    /// Divides the machine into groups: PEs that name the same `master` belong together.
    ///
    /// Every PE must call this, and it is a barrier for them all. If the master itself names
    /// another PE, the group's lowest PE stands in for it.
    ///
    /// ```
    /// let sums = cenju::Machine::new(4)?.run(|pe| {
    ///     let same_parity = pe.group(pe.id() % 2);
    ///     same_parity.all_reduce(pe.id(), |a, b| a + b)
    /// })?;
    /// assert_eq!(sums, [2, 4, 2, 4]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    pub fn group(&self, master: usize) -> Group<'_> {
        let call = call!("group");
        Group::formed_by(self, |node| node.group(master, call))
    }
}

impl<'pe> Group<'pe> {
    pub(super) fn split_from(pe: &'pe Pe, parent: Member<'_>, colour: usize, call: Call) -> Self {
        Self::formed_by(pe, |node| node.split(parent, colour, call))
    }

    fn formed_by(pe: &'pe Pe, form: impl FnOnce(&Node) -> Result<(Arc<Team>, usize)>) -> Self {
        let alone = || (Arc::new(pe.node.registry.team([pe.id()].into(), 0)), 0);
        let (team, rank) = pe.attempt_or(alone, form);
        Self { pe, team, rank, tags_used: Cell::new(0) }
    }

    /// The numbers of the group's PEs, in rising order.
    ///
    /// ```
    /// let groups = cenju::Machine::new(4)?.run(|pe| pe.group(pe.id() % 2).members().to_vec())?;
    /// assert_eq!(groups, [[0, 2], [1, 3], [0, 2], [1, 3]]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn members(&self) -> &[usize] {
        self.team.members()
    }

    /// This PE's index in [`members`](Self::members).
    ///
    /// ```
    /// let ranks = cenju::Machine::new(4)?.run(|pe| pe.group(pe.id() % 2).rank())?;
    /// assert_eq!(ranks, [0, 0, 1, 1]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn rank(&self) -> usize {
        self.rank
    }
}

impl fmt::Debug for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group").field("members", &self.members()).field("rank", &self.rank).finish()
    }
}
