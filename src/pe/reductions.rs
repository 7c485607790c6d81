//! Reductions whose cost grows as the logarithm of the number of members.

use bytemuck::Pod;

use super::{Group, Pe, Pending};
use crate::value::Value;

/// `$owner` comes before each name in messages, and `$members` is the receiver in examples.
macro_rules! reductions {
    ($owner:literal, $members:literal) => {
        /// As [`all_reduce`](Self::all_reduce) for a `join` that is associative, in about log₂ *P*
        /// steps for *P* members.
        ///
        /// The values are joined in a tree that depends only on *P*, and stay in order of PE
        /// number. So every member gets the same bits, whatever the timing and the transport. It is
        /// not a barrier for puts and posts.
        ///
        /// ```
        /// cenju::Machine::new(4)?.run(|pe| {
        ///     let join = |a, b| format!("({a} {b})");
        #[doc = concat!("    let tree = ", $members, ".all_reduce_in_tree(pe.id().to_string(), join);")]
        ///     assert_eq!(tree, "((0 1) (2 3))");
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn all_reduce_in_tree<T: Value>(&self, own: T, join: impl FnMut(T, T) -> T) -> T {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "all_reduce_in_tree"), T));
            let mut value = Some(own);
            pe.perform(|node| node.all_reduce_in_tree((member, self.next_tag()), &mut value, join, call));
            value.expect("a reduction leaves a value")
        }

        /// As [`all_reduce_in_tree`](Self::all_reduce_in_tree) for each element, in place. Every
        /// member's slice must be as long.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        ///     let mut sums = [1, pe.id()];
        #[doc = concat!("    ", $members, ".all_reduce_slice(&mut sums, |a, b| a + b);")]
        ///     assert_eq!(sums, [3, 3]);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn all_reduce_slice<T: Pod>(&self, values: &mut [T], join: impl FnMut(T, T) -> T) {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "all_reduce_slice"), T));
            pe.perform(|node| node.all_reduce_slice((member, self.next_tag()), values, join, call));
        }

        /// Starts an [`all_reduce_in_tree`](Self::all_reduce_in_tree), and returns at once.
        ///
        /// It advances whenever the PE waits or polls, in any primitive. Several may be under way,
        /// if all members start them in the same order.
        ///
        /// ```
        /// cenju::Machine::new(3)?.run(|pe| {
        #[doc = concat!("    let residual = ", $members, ".all_reduce_async(pe.id() as f64, f64::max);")]
        ///     pe.barrier(); // Or any other work.
        ///     assert_eq!(residual.wait(), 2.0);
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn all_reduce_async<T: Value + Send>(
            &self,
            own: T,
            join: impl FnMut(T, T) -> T + Send + 'static,
        ) -> Pending<T> {
            let ((pe, member), call) = (self.membership(), call!(concat!($owner, "all_reduce_async"), T));
            let total = pe.attempt_or(
                || None,
                |node| node.all_reduce_async((member, self.next_tag()), &own, join, call).map(Some),
            );
            total.map_or_else(|| Pending::ready(pe, own), Pending)
        }
    };
}

/// Reductions in a tree, whose members are all the PEs of the machine.
impl Pe {
    reductions!("", "pe");
}

impl Group<'_> {
    reductions!("Group::", "pe.group(0)");
}
