//! Blocks, signals and dynamically scheduled loops.

use std::ops::Range;

use super::Node;
use crate::barrier::Member;
use crate::call::Call;
use crate::error::{ErrorKind, Result};
use crate::strided::{Layout, Shape, Source, Target};
use crate::sync::Acquire;
use crate::transport::arena::{Arena, Place};
use crate::transport::backend::{Collective, Counters, OneSided, Progress, Symmetric};
use crate::transport::chunk_counter::{ChunkCounter, ChunkSize};
use crate::wait::Awaited;

/// A block of `len` elements on every PE. Any PE writes a block, and only its owner reads it.
pub(crate) struct Blocks {
    arena: Symmetric<Arena>,
    pub(crate) len: usize,
}

/// Where in a block a transfer starts, and how far apart its elements are, as the user gave them.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) offset: usize,
    pub(crate) stride: usize,
}

impl Node {
    pub(crate) fn alloc<T>(&self, len: usize, call: Call) -> Result<Blocks> {
        self.may_block(call)?;
        self.open_service();
        let make = || {
            let bytes = len.checked_mul(size_of::<T>());
            let arena = bytes.and_then(|bytes| Arena::new(self.registry.local_pes, bytes));
            let pes = self.count();
            let cause = format_args!("there is no memory for {len} elements on each of {pes} PEs");
            arena.ok_or_else(|| self.refuse(ErrorKind::Limit, call, cause))
        };
        let arguments = [("length", len)];
        let world = self.world();
        let op = Collective::new(&world, call, &arguments);
        Ok(Blocks { arena: dispatch!(self, |backend| backend.new_arena(op, make))?, len })
    }

    #[inline]
    pub(crate) fn put<T>(
        &self,
        blocks: &Blocks,
        to: usize,
        span: Span,
        data: Source<'_>,
        call: Call,
    ) -> Result {
        let place = self.place::<T>(blocks, to, span, data.shape.count, call)?;
        dispatch!(self, |backend| backend.put(&blocks.arena, to, place, data, call))
    }

    #[inline]
    pub(crate) fn read<T>(
        &self,
        blocks: &Blocks,
        span: Span,
        target: Target<'_>,
        call: Call,
    ) -> Result {
        let place = self.place::<T>(blocks, self.id(), span, target.shape.count, call)?;
        blocks.arena.local.read(self.local_index, place, target);
        Ok(())
    }

    pub(crate) fn get<T: 'static>(
        &self,
        blocks: &Blocks,
        from: usize,
        span: Span,
        target: Target<'_>,
        call: Call,
    ) -> Result {
        let place = self.place::<T>(blocks, from, span, target.shape.count, call)?;
        self.may_block(call)?;
        dispatch!(self, |backend| backend.get::<T>(&blocks.arena, from, place, target, call))
    }

    #[inline]
    fn place<T>(
        &self,
        blocks: &Blocks,
        pe: usize,
        Span { offset, stride }: Span,
        count: usize,
        call: Call,
    ) -> Result<Place> {
        self.begin(pe, call)?;
        let layout = Layout { count, stride };
        match blocks.len.checked_sub(offset).and_then(|available| layout.span(available)) {
            Some(_) => Ok(Place { start: offset * size_of::<T>(), shape: Shape::of::<T>(layout) }),
            None => Err(self.out_of_bounds(layout, offset, "block", blocks.len, call)),
        }
    }

    pub(crate) fn new_signal(&self, call: Call) -> Result<Symmetric<Counters>> {
        let world = self.world();
        self.may_block(call)?;
        let op = Collective::new(&world, call, &[]);
        dispatch!(self, |backend| backend.new_signal(op))
    }

    #[inline]
    pub(crate) fn add(
        &self,
        signal: &Symmetric<Counters>,
        to: usize,
        amount: u64,
        call: Call,
    ) -> Result {
        self.begin(to, call)?;
        dispatch!(self, |backend| backend.add(signal, to, amount, call))
    }

    #[inline]
    pub(crate) fn count_of(&self, signal: &Symmetric<Counters>) -> u64 {
        signal.local[self.local_index].load(Acquire)
    }

    #[inline]
    pub(crate) fn wait_until(
        &self,
        signal: &Symmetric<Counters>,
        mut is_enough: impl FnMut(u64) -> bool,
        call: Call,
    ) -> Result<u64> {
        self.may_block(call)?;
        loop {
            let count = self.count_of(signal);
            if self.in_callback("the test of `wait_until`", || is_enough(count)) {
                return dispatch!(self, |backend| backend.serve_pending()).map(|()| count);
            }
            let has_changed = || self.count_of(signal) != count;
            dispatch!(self, |backend| backend.wait(call, Awaited::AnyPe, has_changed))?;
        }
    }

    pub(crate) fn new_loop(
        &self,
        member: Member<'_>,
        range: Range<usize>,
        size: ChunkSize,
        call: Call,
    ) -> Result<Symmetric<ChunkCounter>> {
        let (ChunkSize::Fixed(least) | ChunkSize::Guided(least)) = size;
        if least == 0 {
            return Err(self.misuse(call, "the size of a chunk is 0"));
        }
        let arguments = [("start", range.start), ("end", range.end), ("size", least)];
        self.may_block(call)?;
        let op = Collective::new(&member, call, &arguments);
        dispatch!(self, |backend| backend
            .new_loop(op, ChunkCounter::new(range, size, member, call)))
    }

    #[inline]
    pub(crate) fn next_chunk(
        &self,
        counter: &Symmetric<ChunkCounter>,
    ) -> Result<Option<Range<usize>>> {
        self.poll()?;
        dispatch!(self, |backend| backend.next_chunk(counter))
    }
}
