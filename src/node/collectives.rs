//! Operations in which every member of a team takes part.

use std::any::Any;
use std::mem::take;

use bytemuck::Pod;

use super::Node;
use crate::barrier::{Arguments, Member, Offer, Offers, Team};
use crate::call::Call;
use crate::error::Stopped;
use crate::sync::{Arc, Mutex};
use crate::value::{Packer, Unpacker, Value};

impl Node {
    #[inline]
    pub(crate) fn barrier(&self, member: Member<'_>, call: Call) -> Result<(), Stopped> {
        self.meet(member, call, &[])
    }

    pub(crate) fn broadcast<T: Value>(
        &self,
        member: Member<'_>,
        root: usize,
        value: &T,
        call: Call,
    ) -> Result<T, Stopped> {
        let root_rank = self.rank_of(root, member, call)?;
        if let Some(remote) = self.remote() {
            let offer = (member.rank == root_rank).then_some(value);
            return Ok(remote.exchange(member, offer, call, &[("root", root)])?.of(root_rank));
        }
        let offer = (member.rank == root_rank).then_some(Offer { value, takers: member.size() });
        Ok(self.exchange(member, offer, call, &[("root", root)])?.of(root_rank))
    }

    pub(crate) fn broadcast_slice<T: Pod>(
        &self,
        member: Member<'_>,
        root: usize,
        buffer: &mut [T],
        call: Call,
    ) -> Result<(), Stopped> {
        let root_rank = self.rank_of(root, member, call)?;
        let arguments = [("root", root), ("length", buffer.len())];
        if let Some(remote) = self.remote() {
            return remote.broadcast_slice(member, root_rank, buffer, call, &arguments);
        }
        let copy = self.share(member, root_rank, call, &arguments, || {
            Ok(bytemuck::cast_slice::<T, u8>(buffer).to_vec())
        })?;
        if member.rank != root_rank {
            bytemuck::cast_slice_mut(buffer).copy_from_slice(&copy);
        }
        Ok(())
    }

    /// Takes `value` only if it succeeds.
    #[inline]
    pub(crate) fn all_reduce<T: Value>(
        &self,
        member: Member<'_>,
        value: &mut Option<T>,
        combine: impl FnMut(T, T) -> T,
        call: Call,
    ) -> Result<T, Stopped> {
        if let Some(remote) = self.remote() {
            return Ok(
                self.fold(remote.exchange(member, value.as_ref(), call, &[])?.all(), combine)
            );
        }
        let offer = value.as_ref().map(|value| Offer { value, takers: member.size() - 1 });
        let offers = self.exchange(member, offer, call, &[])?;
        Ok(self.fold(offers.all(value.take()), combine))
    }

    pub(crate) fn reduce<T: Value>(
        &self,
        member: Member<'_>,
        root: usize,
        value: T,
        combine: impl FnMut(T, T) -> T,
        call: Call,
    ) -> Result<Option<T>, Stopped> {
        if self.remote().is_some() {
            let values = self.gather(member, root, value, call)?;
            return Ok(values.map(|values| self.fold(values.into_iter(), combine)));
        }
        Ok(self.offer_to(member, root, value, call)?.map(|values| self.fold(values, combine)))
    }

    pub(crate) fn scan<T: Value>(
        &self,
        member: Member<'_>,
        value: T,
        combine: impl FnMut(T, T) -> T,
        call: Call,
    ) -> Result<T, Stopped> {
        if let Some(remote) = self.remote() {
            let values = remote.exchange(member, Some(&value), call, &[])?.all();
            return Ok(self.fold(values.take(member.rank + 1), combine));
        }
        let offer = Offer { value: &value, takers: member.size() - 1 - member.rank };
        let offers = self.exchange(member, Some(offer), call, &[])?;
        Ok(self.fold(offers.all(Some(value)).take(member.rank + 1), combine))
    }

    pub(crate) fn all_gather<T: Value>(
        &self,
        member: Member<'_>,
        value: T,
        call: Call,
    ) -> Result<Vec<T>, Stopped> {
        if let Some(remote) = self.remote() {
            return Ok(remote.exchange(member, Some(&value), call, &[])?.all().collect());
        }
        let offer = Offer { value: &value, takers: member.size() - 1 };
        Ok(self.exchange(member, Some(offer), call, &[])?.all(Some(value)).collect())
    }

    pub(crate) fn gather<T: Value>(
        &self,
        member: Member<'_>,
        root: usize,
        value: T,
        call: Call,
    ) -> Result<Option<Vec<T>>, Stopped> {
        if let Some(remote) = self.remote() {
            let root_rank = self.rank_of(root, member, call)?;
            return remote.gather(member, root_rank, value, call, &[("root", root)]);
        }
        Ok(self.offer_to(member, root, value, call)?.map(Iterator::collect))
    }

    /// Gives the root every value. It must use them before the team's next collective.
    fn offer_to<T: Value>(
        &self,
        member: Member<'_>,
        root: usize,
        value: T,
        call: Call,
    ) -> Result<Option<impl Iterator<Item = T>>, Stopped> {
        let is_root = self.rank_of(root, member, call)? == member.rank;
        let offer = (!is_root).then_some(Offer { value: &value, takers: 1 });
        let offers = self.exchange(member, offer, call, &[("root", root)])?;
        Ok(is_root.then(|| offers.all(Some(value))))
    }

    pub(crate) fn scatter<T: Value>(
        &self,
        member: Member<'_>,
        root: usize,
        values: &[T],
        call: Call,
    ) -> Result<T, Stopped> {
        let (root_rank, size) = (self.rank_of(root, member, call)?, member.size());
        if member.rank == root_rank && values.len() != size {
            let cause = format_args!("the root has {} values for {size} PEs", values.len());
            return Err(self.misuse(call, cause));
        }
        let arguments = [("root", root)];
        if let Some(remote) = self.remote() {
            return remote.scatter(member, root_rank, values, call, &arguments);
        }
        let pack = || Ok(values.iter().map(Packer::to_words).collect::<Vec<_>>());
        let packed = self.share(member, root_rank, call, &arguments, pack)?;
        Ok(Unpacker::from_words(&packed[member.rank]))
    }

    pub(crate) fn all_to_all<T: Pod + Send>(
        &self,
        member: Member<'_>,
        parts: Vec<Vec<T>>,
        call: Call,
    ) -> Result<Vec<Vec<T>>, Stopped> {
        self.may_block(call)?;
        let size = member.size();
        if parts.len() != size {
            let cause = format_args!("it has {} parts for {size} PEs", parts.len());
            return Err(self.misuse(call, cause));
        }
        if let Some(remote) = self.remote() {
            return remote.all_to_all(member, parts, call);
        }
        let parts: Vec<_> = parts.into_iter().map(Mutex::new).collect();
        member.share_all(Some(parts), size, call, &[], |parts_of| {
            (0..size).map(|giver| take(&mut *parts_of(giver)[member.rank].lock())).collect()
        })
    }

    /// Forms the team of the PEs that name `master`, and gives this PE's rank in it.
    pub(crate) fn group(&self, master: usize, call: Call) -> Result<(Arc<Team>, usize), Stopped> {
        self.check_pe(master, call)?;
        let masters = self.all_gather(self.world(), master, call)?.into_iter().enumerate();
        let members: Arc<[usize]> =
            masters.filter(|&(_, named)| named == master).map(|(pe, _)| pe).collect();
        let rank = members.partition_point(|&pe| pe < self.id());
        if let Some(remote) = self.remote() {
            return Ok((Arc::new(remote.team(members)), rank));
        }
        let master_rank = members.binary_search(&master).unwrap_or(0);
        let (giver, takers) = (members[master_rank], members.len());
        let team = (rank == master_rank).then(|| self.registry.team(members, master_rank));
        Ok((self.world().share(giver, team, takers, call, &[])?, rank))
    }

    /// A barrier of threads, after which every member has what the one of rank `giver` made.
    pub(super) fn share<T: Any + Send + Sync>(
        &self,
        member: Member<'_>,
        giver: usize,
        call: Call,
        arguments: &Arguments,
        make: impl FnOnce() -> Result<T, Stopped>,
    ) -> Result<Arc<T>, Stopped> {
        self.may_block(call)?;
        let gift = (member.rank == giver).then(make).transpose()?;
        member.share(giver, gift, member.size(), call, arguments)
    }

    #[inline]
    pub(super) fn meet(
        &self,
        member: Member<'_>,
        call: Call,
        arguments: &Arguments,
    ) -> Result<(), Stopped> {
        if let Some(remote) = self.remote() {
            return remote.barrier(member, call, arguments);
        }
        self.may_block(call)?;
        member.barrier(call, arguments)
    }

    #[inline]
    fn exchange<'a, T: Value>(
        &self,
        member: Member<'a>,
        offer: Option<Offer<'_, T>>,
        call: Call,
        arguments: &Arguments,
    ) -> Result<Offers<'a>, Stopped> {
        self.may_block(call)?;
        member.exchange(offer, call, arguments)
    }

    #[inline]
    fn fold<T>(&self, values: impl Iterator<Item = T>, combine: impl FnMut(T, T) -> T) -> T {
        let result =
            self.in_callback("the combining function of a reduction", || values.reduce(combine));
        result.expect("a team has a member")
    }

    fn rank_of(&self, pe: usize, member: Member<'_>, call: Call) -> Result<usize, Stopped> {
        self.check_pe(pe, call)?;
        let rank = member.team.members().binary_search(&pe);
        rank.map_err(|_| self.misuse(call, format_args!("PE {pe} is not in the group")))
    }
}
