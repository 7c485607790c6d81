//! The shared arena: any PE writes a block directly, and only its owner reads it.

use super::Node;
use crate::arena::{Arena, Place};
use crate::call::Call;
use crate::error::{ErrorKind, Stopped};
use crate::strided::{Layout, Packed, Shape, Source, Target};
use crate::sync::Arc;

/// A block of `len` elements on every PE.
pub(crate) struct Blocks {
    arena: Arc<Arena>,
    pub(crate) len: usize,
    /// What other processes know it by.
    number: usize,
}

/// Where in a block a transfer starts, and how far apart its elements are, as the user gave them.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) offset: usize,
    pub(crate) stride: usize,
}

impl Node {
    pub(crate) fn alloc<T>(&self, len: usize, call: Call) -> Result<Blocks, Stopped> {
        self.may_block(call)?;
        self.open_service();
        let make = || {
            let bytes = len.checked_mul(size_of::<T>());
            let arena = bytes.and_then(|bytes| Arena::new(self.registry.own_pes(), bytes));
            let cause = format_args!(
                "there is no memory for {len} elements on each of {} PEs",
                self.count()
            );
            arena.ok_or_else(|| self.refuse(ErrorKind::Limit, call, cause))
        };
        if let Some(remote) = self.remote() {
            let arena = Arc::new(make()?);
            return Ok(Blocks { number: remote.add_block(&arena, len, call)?, arena, len });
        }
        let arena = self.share(self.world(), 0, call, &[("length", len)], make)?;
        Ok(Blocks { arena, len, number: 0 })
    }

    #[inline]
    pub(crate) fn put<T>(
        &self,
        blocks: &Blocks,
        to: usize,
        span: Span,
        source: Source<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        let place = self.place::<T>(blocks, to, span, source.shape.count, call)?;
        if let Some(remote) = self.remote_to(to) {
            return remote.put(blocks.number, to, place, source, call);
        }
        blocks.arena.write(self.slot_of(to), place, source);
        Ok(())
    }

    #[inline]
    pub(crate) fn read<T>(
        &self,
        blocks: &Blocks,
        span: Span,
        target: Target<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        let place = self.place::<T>(blocks, self.id(), span, target.shape.count, call)?;
        blocks.arena.read(self.slot_of(self.id()), place, target);
        Ok(())
    }

    pub(crate) fn get<T: 'static>(
        &self,
        blocks: &Blocks,
        from: usize,
        span: Span,
        mut target: Target<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        let place = self.place::<T>(blocks, from, span, target.shape.count, call)?;
        if let Some(remote) = self.remote_to(from) {
            return remote.get(blocks.number, from, place, target, call);
        }
        let Place { start, shape: Shape { count, step, .. } } = place;
        let arena = blocks.arena.clone();
        let packed = self.call(from, call, move |owner| {
            let shape = Shape { count, size: size_of::<T>(), step };
            Packed::filled_by(shape, |target| {
                arena.read(owner.slot_of(owner.id()), Place { start, shape }, target)
            })
        })?;
        target.unpack(&packed.map_err(|cause| self.refuse(ErrorKind::Limit, call, cause))?);
        Ok(())
    }

    #[inline]
    fn place<T>(
        &self,
        blocks: &Blocks,
        pe: usize,
        Span { offset, stride }: Span,
        count: usize,
        call: Call,
    ) -> Result<Place, Stopped> {
        self.monitor().check()?;
        self.check_pe(pe, call)?;
        let layout = Layout { count, stride };
        match blocks.len.checked_sub(offset).and_then(|available| layout.span(available)) {
            Some(_) => Ok(Place { start: offset * size_of::<T>(), shape: Shape::of::<T>(layout) }),
            None => Err(self.out_of_bounds(layout, offset, "block", blocks.len, call)),
        }
    }
}
