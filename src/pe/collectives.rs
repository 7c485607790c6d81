//! The collectives, which a machine and its groups have alike.

use std::cell::Cell;
use std::ops::Range;

use bytemuck::Pod;

use super::{Chunks, Group, Pe};
use crate::barrier::{Member, Team};
use crate::transport::chunk_counter::ChunkSize;
use crate::transport::header::Tag;
use crate::value::Value;

impl Pe {
    #[inline]
    pub(super) fn membership(&self) -> (&Pe, Member<'_>) {
        (self, self.node.world())
    }

    pub(super) fn next_tag(&self) -> Tag {
        next_tag(&self.node.registry.world, &self.tags_used)
    }
}

impl<'pe> Group<'pe> {
    #[inline]
    pub(super) fn membership(&self) -> (&'pe Pe, Member<'_>) {
        (self.pe, self.pe.node.member(&self.team, self.rank))
    }

    pub(super) fn next_tag(&self) -> Tag {
        next_tag(&self.team, &self.tags_used)
    }
}

/// For a collective that is made of messages. Members that make the same calls get the same tags.
fn next_tag(team: &Team, used: &Cell<u32>) -> Tag {
    Tag::of_collective(team.label(), used.replace(used.get().wrapping_add(1)))
}

/// `$owner` comes before each name in messages, `$members` is the receiver in examples, and `$pe` is
/// the lifetime of the PE.
macro_rules! collectives {
    ($owner:literal, $members:literal, $pe:lifetime) => {
        /// Waits until every member has arrived. What any did before it, all see after it.
        ///
        /// That includes puts, and the posts between members have all run. Every other collective
        /// is a barrier too, except the reductions in a tree and the exchange of halos.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        ///     let visits = pe.object(0);
        ///     visits.post(0, |visits| *visits += 1);
        #[doc = concat!("    ", $members, ".barrier();")]
        ///     assert_eq!(visits.call(0, |visits| *visits), 3);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[inline]
        #[track_caller]
        pub fn barrier(&self) {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "barrier")));
            pe.perform(|node| node.barrier(member, call));
        }

        /// Gives every member the `value` of PE `root`. The others' values are ignored.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    assert_eq!(", $members, ".broadcast(2, 10 * pe.id()), 20);")]
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn broadcast<T: Value>(&self, root: usize, value: T) -> T {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "broadcast"), T));
            pe.attempt_or(|| None, |node| node.broadcast(member, root, &value, call).map(Some))
                .unwrap_or(value)
        }

        /// Copies the `buffer` of PE `root` into the others', which must be as long.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        ///     let mut row = [pe.id(); 4];
        #[doc = concat!("    ", $members, ".broadcast_slice(2, &mut row);")]
        ///     assert_eq!(row, [2; 4]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn broadcast_slice<T: Pod>(&self, root: usize, buffer: &mut [T]) {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "broadcast_slice"), T));
            pe.perform(|node| node.broadcast_slice(member, root, buffer, call));
        }

        /// Combines one value from each member, and gives them all the result.
        ///
        /// The result is `combine(combine(x0, x1), x2)` and so on, in order of PE number, so
        /// `combine` need be neither commutative nor associative.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    assert_eq!(", $members, ".all_reduce(pe.id() + 1, |a, b| 10 * a + b), 123);")]
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[inline]
        #[track_caller]
        pub fn all_reduce<T: Value>(&self, value: T, combine: impl FnMut(T, T) -> T) -> T {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "all_reduce"), T));
            let mut value = Some(value);
            let result = pe.attempt_or(
                || None,
                |node| node.all_reduce(member, &mut value, combine, call).map(Some),
            );
            result.or(value).expect("a reduction that fails leaves its value")
        }

        /// As [`all_reduce`](Self::all_reduce), but only PE `root` gets the result.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    let sum = ", $members, ".reduce(1, pe.id(), |a, b| a + b);")]
        ///     assert_eq!(sum, [None, Some(3), None][pe.id()]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn reduce<T: Value>(
            &self,
            root: usize,
            value: T,
            combine: impl FnMut(T, T) -> T,
        ) -> Option<T> {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "reduce"), T));
            pe.attempt_or(|| None, |node| node.reduce(member, root, value, combine, call))
        }

        /// As [`all_reduce`](Self::all_reduce), over the members up to and including this one.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    assert_eq!(", $members, ".scan(10, |a, b| a + b), [10, 20, 30][pe.id()]);")]
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn scan<T: Value>(&self, value: T, combine: impl FnMut(T, T) -> T) -> T {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "scan"), T));
            pe.attempt(|node| node.scan(member, value, combine, call))
        }

        /// Gives PE `root` every member's value, in order of PE number.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    let all = ", $members, ".gather(0, 10 * pe.id());")]
        ///     assert_eq!(all, (pe.id() == 0).then(|| vec![0, 10, 20]));
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn gather<T: Value>(&self, root: usize, value: T) -> Option<Vec<T>> {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "gather"), T));
            pe.attempt_or(|| None, |node| node.gather(member, root, value, call))
        }

        /// Gives each member every member's value, in order of PE number.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    assert_eq!(", $members, ".all_gather(10 * pe.id()), [0, 10, 20]);")]
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn all_gather<T: Value>(&self, value: T) -> Vec<T> {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "all_gather"), T));
            pe.attempt_or(Vec::new, |node| node.all_gather(member, value, call))
        }

        /// Distributes the `values` of PE `root`, one to each member in order of PE number. The
        /// others' `values` are ignored, and may be empty.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    assert_eq!(", $members, ".scatter(0, &[0, 10, 20]), 10 * pe.id());")]
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn scatter<T: Value>(&self, root: usize, values: &[T]) -> T {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "scatter"), T));
            pe.attempt(|node| node.scatter(member, root, values, call))
        }

        /// Gives `parts[i]` to the `i`th member, and returns the part that each member had for this
        /// one, in order of PE number.
        ///
        /// There must be one part for each member. They may differ in length, or be empty. Between
        /// threads they move without being copied. Messages under way are not disturbed.
        ///
        /// ```
        /// cenju::Machine::new(2)?.run(|pe| {
        ///     let parts = vec![vec![pe.id()], vec![pe.id() + 10]];
        #[doc = concat!("    assert_eq!(", $members, ".all_to_all(parts), [[[0], [1]], [[10], [11]]][pe.id()]);")]
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn all_to_all<T: Pod + Send>(&self, parts: Vec<Vec<T>>) -> Vec<Vec<T>> {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "all_to_all"), T));
            pe.attempt_or(
                || vec![Vec::new(); member.size()],
                |node| node.all_to_all(member, parts, call),
            )
        }

        /// Divides the members into groups: those that give the same `colour` belong together.
        ///
        /// ```
        /// cenju::Machine::new(4)?.run(|pe| {
        #[doc = concat!("    let half = ", $members, ".split(pe.id() / 2);")]
        ///     assert_eq!(half.members(), [[0, 1], [2, 3]][pe.id() / 2]);
        ///     assert_eq!(half.split(half.rank()).members(), [pe.id()]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn split(&self, colour: usize) -> Group<$pe> {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "split")));
            Group::split_from(pe, member, colour, call)
        }

        /// Shares out `range` in chunks of `size`: each goes to whichever member asks next.
        ///
        /// Every member must make this call, with the same arguments. It is a barrier, and the end
        /// of the iteration is not.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    let own = ", $members, ".chunks(0..100, 8).count();")]
        ///     assert_eq!(pe.all_reduce(own, |a, b| a + b), 13);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn chunks(&self, range: Range<usize>, size: usize) -> Chunks<$pe> {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "chunks")));
            Chunks::new(pe, member, range, ChunkSize::Fixed(size), call)
        }

        /// As [`chunks`](Self::chunks), with chunks that start large and shrink to `least`.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    let own: usize = ", $members, ".guided_chunks(0..100, 2).flatten().sum();")]
        ///     assert_eq!(pe.all_reduce(own, |a, b| a + b), 4950);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn guided_chunks(&self, range: Range<usize>, least: usize) -> Chunks<$pe> {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "guided_chunks")));
            Chunks::new(pe, member, range, ChunkSize::Guided(least), call)
        }
    };
}

/// Collectives, whose members are all the PEs of the machine.
impl Pe {
    collectives!("", "pe", '_);
}

impl<'pe> Group<'pe> {
    collectives!("Group::", "pe.group(0)", 'pe);
}
