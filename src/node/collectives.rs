//! Operations in which every member of a team takes part.

use bytemuck::Pod;

use super::Node;
use crate::barrier::{Arguments, Member, Team};
use crate::call::Call;
use crate::error::Result;
use crate::sync::Arc;
use crate::transport::backend::{Collective, Collectives};
use crate::transport::reduction::JOIN;
use crate::value::Value;

impl Node {
    #[inline]
    pub(crate) fn barrier(&self, member: Member<'_>, call: Call) -> Result {
        self.agree(member, call, &[])
    }

    /// A barrier that fails unless all members have the same `arguments`.
    #[inline]
    pub(crate) fn agree(&self, member: Member<'_>, call: Call, arguments: &Arguments) -> Result {
        self.may_block(call)?;
        dispatch!(self, |backend| backend.barrier(Collective::new(&member, call, arguments)))
    }

    pub(crate) fn broadcast<T: Value>(
        &self,
        member: Member<'_>,
        root: usize,
        value: &T,
        call: Call,
    ) -> Result<T> {
        let arguments = [("root", root)];
        let op = self.rooted(&member, root, call, &arguments)?;
        dispatch!(self, |backend| backend.broadcast(op, value))
    }

    pub(crate) fn broadcast_slice<T: Pod>(
        &self,
        member: Member<'_>,
        root: usize,
        buffer: &mut [T],
        call: Call,
    ) -> Result {
        let arguments = [("root", root), ("length", buffer.len())];
        let op = self.rooted(&member, root, call, &arguments)?;
        dispatch!(self, |backend| backend.broadcast_slice(op, buffer))
    }

    /// Leaves `value` as it is after a failure.
    #[inline]
    pub(crate) fn all_reduce<T: Value>(
        &self,
        member: Member<'_>,
        value: &mut Option<T>,
        combine: impl FnMut(T, T) -> T,
        call: Call,
    ) -> Result<T> {
        self.may_block(call)?;
        dispatch!(self, |backend| {
            let op = Collective::new(&member, call, &[]);
            Ok(self.fold(backend.all_gather(op, value, member.size() - 1)?, combine))
        })
    }

    pub(crate) fn reduce<T: Value>(
        &self,
        member: Member<'_>,
        root: usize,
        value: T,
        combine: impl FnMut(T, T) -> T,
        call: Call,
    ) -> Result<Option<T>> {
        let arguments = [("root", root)];
        let op = self.rooted(&member, root, call, &arguments)?;
        dispatch!(self, |backend| {
            Ok(backend.gather(op, value)?.map(|values| self.fold(values, combine)))
        })
    }

    pub(crate) fn scan<T: Value>(
        &self,
        member: Member<'_>,
        value: T,
        combine: impl FnMut(T, T) -> T,
        call: Call,
    ) -> Result<T> {
        self.may_block(call)?;
        let (op, mut value) = (Collective::new(&member, call, &[]), Some(value));
        dispatch!(self, |backend| {
            let values = backend.all_gather(op, &mut value, member.size() - 1 - member.rank)?;
            Ok(self.fold(values.take(member.rank + 1), combine))
        })
    }

    pub(crate) fn all_gather<T: Value>(
        &self,
        member: Member<'_>,
        value: T,
        call: Call,
    ) -> Result<Vec<T>> {
        self.may_block(call)?;
        let (op, readers) = (Collective::new(&member, call, &[]), member.size() - 1);
        dispatch!(self, |backend| Ok(backend.all_gather(op, &mut Some(value), readers)?.collect()))
    }

    pub(crate) fn gather<T: Value>(
        &self,
        member: Member<'_>,
        root: usize,
        value: T,
        call: Call,
    ) -> Result<Option<Vec<T>>> {
        let arguments = [("root", root)];
        let op = self.rooted(&member, root, call, &arguments)?;
        dispatch!(self, |backend| Ok(backend.gather(op, value)?.map(Vec::from_iter)))
    }

    pub(crate) fn scatter<T: Value>(
        &self,
        member: Member<'_>,
        root: usize,
        values: &[T],
        call: Call,
    ) -> Result<T> {
        let arguments = [("root", root)];
        let op = self.rooted(&member, root, call, &arguments)?;
        if member.rank == op.root && values.len() != member.size() {
            let cause =
                format_args!("the root has {} values for {} PEs", values.len(), member.size());
            return Err(self.misuse(call, cause));
        }
        dispatch!(self, |backend| backend.scatter(op, values))
    }

    pub(crate) fn all_to_all<T: Pod + Send>(
        &self,
        member: Member<'_>,
        parts: Vec<Vec<T>>,
        call: Call,
    ) -> Result<Vec<Vec<T>>> {
        self.may_block(call)?;
        let op = Collective::new(&member, call, &[]);
        if parts.len() != member.size() {
            let cause = format_args!("it has {} parts for {} PEs", parts.len(), member.size());
            return Err(self.misuse(call, cause));
        }
        dispatch!(self, |backend| backend.all_to_all(op, parts))
    }

    /// Forms the team of the members that have this `colour`, and gives this PE's rank in it. Its
    /// master is PE `colour` if that is in it, and otherwise its lowest PE.
    pub(crate) fn split(
        &self,
        member: Member<'_>,
        colour: usize,
        call: Call,
    ) -> Result<(Arc<Team>, usize)> {
        let offers = self.all_gather(member, (colour, self.last_label.get()), call)?;
        let label = 1 + offers.iter().map(|&(_, last)| last).max().unwrap_or(0);
        self.last_label.set(label);
        let colours = member.team.members().iter().zip(offers);
        let members: Arc<[usize]> =
            colours.filter(|&(_, (other, _))| other == colour).map(|(&pe, _)| pe).collect();
        let rank = members.partition_point(|&pe| pe < self.id());
        let master = members.binary_search(&colour).unwrap_or(0);
        let op = Collective::new(&member, call, &[]);
        Ok((dispatch!(self, |backend| backend.split(op, members, master, label))?, rank))
    }

    /// Forms the team of the PEs that name `master`.
    pub(crate) fn group(&self, master: usize, call: Call) -> Result<(Arc<Team>, usize)> {
        self.check_pe(master, call)?;
        self.split(self.world(), master, call)
    }

    #[cfg(all(feature = "mpi", not(loom)))]
    pub(crate) fn communicator(
        &self,
        member: Member<'_>,
        call: Call,
    ) -> Result<Option<mpi::topology::SimpleCommunicator>> {
        // A member that never comes is reported here. Inside MPI the others would wait for ever.
        self.barrier(member, call)?;
        let Self::Ranks(ranks) = self else { return Ok(None) };
        Ok(Some(ranks.wire().communicator(member.team.members())))
    }

    /// Begins a collective whose root is PE `root`.
    fn rooted<'a>(
        &self,
        member: &'a Member<'a>,
        root: usize,
        call: Call,
        arguments: &'a Arguments,
    ) -> Result<Collective<'a>> {
        self.begin_blocking(root, call)?;
        let rank = member.team.members().binary_search(&root);
        let root =
            rank.map_err(|_| self.misuse(call, format_args!("PE {root} is not in the group")))?;
        Ok(Collective { member, root, call, arguments })
    }

    #[inline]
    fn fold<T>(&self, values: impl Iterator<Item = T>, combine: impl FnMut(T, T) -> T) -> T {
        let result = self.in_callback(JOIN, || values.reduce(combine));
        result.expect("a team has a member")
    }
}
