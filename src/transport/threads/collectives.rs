//! Collectives. Small values travel in the barrier's flags, and large ones are shared behind an `Arc`.

use std::any::Any;
use std::mem::take;

use bytemuck::Pod;

use super::Threads;
use crate::barrier::{Offer, Team};
use crate::error::Result;
use crate::sync::{Arc, Mutex};
use crate::transport::backend::{Collective, Collectives};
use crate::value::{Packer, Unpacker, Value};

impl Collectives for Threads {
    #[inline]
    fn barrier(&self, op: Collective<'_>) -> Result {
        op.member.barrier(op.call, op.arguments)
    }

    fn broadcast<T: Value>(&self, op: Collective<'_>, value: &T) -> Result<T> {
        let offer =
            (op.member.rank == op.root).then_some(Offer { value, takers: op.member.size() });
        Ok(op.member.exchange(offer, op.call, op.arguments)?.of(op.root))
    }

    fn broadcast_slice<T: Pod>(&self, op: Collective<'_>, buffer: &mut [T]) -> Result {
        let copy = share(op, || Ok(bytemuck::cast_slice::<T, u8>(buffer).to_vec()))?;
        if op.member.rank != op.root {
            bytemuck::cast_slice_mut(buffer).copy_from_slice(&copy);
        }
        Ok(())
    }

    #[inline]
    fn all_gather<T: Value>(
        &self,
        op: Collective<'_>,
        value: &mut Option<T>,
        readers: usize,
    ) -> Result<impl Iterator<Item = T>> {
        let offer = value.as_ref().map(|value| Offer { value, takers: readers });
        Ok(op.member.exchange(offer, op.call, op.arguments)?.all(value.take()))
    }

    fn gather<T: Value>(
        &self,
        op: Collective<'_>,
        value: T,
    ) -> Result<Option<impl Iterator<Item = T>>> {
        let is_root = op.member.rank == op.root;
        let offer = (!is_root).then_some(Offer { value: &value, takers: 1 });
        let offers = op.member.exchange(offer, op.call, op.arguments)?;
        Ok(is_root.then(|| offers.all(Some(value))))
    }

    fn scatter<T: Value>(&self, op: Collective<'_>, values: &[T]) -> Result<T> {
        let packed = share(op, || Ok(Vec::from_iter(values.iter().map(Packer::to_words))))?;
        Ok(Unpacker::from_words(&packed[op.member.rank]))
    }

    fn all_to_all<T: Pod + Send>(
        &self,
        op: Collective<'_>,
        parts: Vec<Vec<T>>,
    ) -> Result<Vec<Vec<T>>> {
        let (rank, size) = (op.member.rank, op.member.size());
        let parts: Vec<_> = parts.into_iter().map(Mutex::new).collect();
        op.member.share_all(Some(parts), size, op.call, op.arguments, |parts_of| {
            (0..size).map(|from| take(&mut *parts_of(from)[rank].lock())).collect()
        })
    }

    fn split(
        &self,
        op: Collective<'_>,
        members: Arc<[usize]>,
        master: usize,
        label: usize,
    ) -> Result<Arc<Team>> {
        let root = op.member.team.members().partition_point(|&pe| pe < members[master]);
        let size = members.len();
        let make = || self.context.registry.team(members, master).with_label(label);
        op.member.share(root, (op.member.rank == root).then(make), size, op.call, op.arguments)
    }
}

/// A barrier after which every member has what the root made.
pub(super) fn share<T: Any + Send + Sync>(
    op: Collective<'_>,
    make: impl FnOnce() -> Result<T>,
) -> Result<Arc<T>> {
    let value = (op.member.rank == op.root).then(make).transpose()?;
    op.member.share(op.root, value, op.member.size(), op.call, op.arguments)
}
