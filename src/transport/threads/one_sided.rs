//! Blocks, signals and loop counters. The first member makes each, and all use it in place.

use std::ops::Range;

use super::Threads;
use super::collectives::share;
use crate::call::Call;
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::sync::{CachePadded, Release};
use crate::transport::arena::{Arena, Place};
use crate::transport::backend::{Collective, Counters, OneSided, Symmetric};
use crate::transport::chunk_counter::ChunkCounter;

impl OneSided for Threads {
    fn new_arena(
        &self,
        op: Collective<'_>,
        make: impl FnOnce() -> Result<Arena>,
    ) -> Result<Symmetric<Arena>> {
        Ok(Symmetric { local: share(op, make)?, number: 0 })
    }

    #[inline]
    fn put(
        &self,
        arena: &Symmetric<Arena>,
        to: usize,
        place: Place,
        data: Source<'_>,
        _: Call,
    ) -> Result {
        arena.local.write(to, place, data);
        Ok(())
    }

    fn get<T: 'static>(
        &self,
        arena: &Symmetric<Arena>,
        from: usize,
        place: Place,
        target: Target<'_>,
        call: Call,
    ) -> Result {
        self.get_local::<T>(arena, from, place, target, call)
    }

    fn new_signal(&self, op: Collective<'_>) -> Result<Symmetric<Counters>> {
        let make = || Ok((0..op.member.size()).map(|_| CachePadded::default()).collect());
        Ok(Symmetric { local: share(op, make)?, number: 0 })
    }

    #[inline]
    fn add(&self, signal: &Symmetric<Counters>, to: usize, amount: u64, _: Call) -> Result {
        // Every write is an addition, so a reader acquires all that came before it, from any PE.
        signal.local[to].fetch_add(amount, Release);
        self.context.monitor().wake([to]);
        Ok(())
    }

    fn new_loop(
        &self,
        op: Collective<'_>,
        counter: ChunkCounter,
    ) -> Result<Symmetric<ChunkCounter>> {
        Ok(Symmetric { local: share(op, || Ok(counter))?, number: 0 })
    }

    #[inline]
    fn next_chunk(&self, counter: &Symmetric<ChunkCounter>) -> Result<Option<Range<usize>>> {
        Ok(counter.local.take())
    }
}
