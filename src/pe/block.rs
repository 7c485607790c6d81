//! The shared arena.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Pe, Signal};
use crate::call::Call;
use crate::node::{Blocks, Span};
use crate::strided::Layout;

/// An array on every PE, which any PE can write. See [`Pe::alloc`].
///
/// A put is visible to its target after the next barrier, signal, message or RPC that leads from
/// the one PE to the other. Before that the target may see old, new or mixed values, and nothing
/// worse. Under MPI that step must lead there directly, and not through a third PE.
///
/// A strided form uses `count` elements, `block_stride` apart in the block and `stride` apart in
/// the buffer.
///
/// ```
/// let rows = cenju::Machine::new(3)?.run(|pe| {
///     let row = pe.alloc::<usize>(3);
///     for to in 0..3 {
///         row.put(to, pe.id(), &[10 * to + pe.id()]);
///     }
///     pe.barrier();
///     let mut own = [0; 3];
///     row.read(0, &mut own);
///     own
/// })?;
/// assert_eq!(rows, [[0, 1, 2], [10, 11, 12], [20, 21, 22]]);
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Block<'pe, T> {
    pe: &'pe Pe,
    blocks: Blocks,
    element: PhantomData<fn(T) -> T>,
}

impl Pe {
    /// Makes a zeroed block of `len` elements on every PE.
    ///
    /// Every PE must call this, with the same type and length, and it is a barrier for them all.
    /// The memory is freed when every PE has dropped its block.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let mut own = [1.0; 4];
    ///     pe.alloc::<f64>(4).read(0, &mut own);
    ///     assert_eq!(own, [0.0; 4]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn alloc<T: Pod>(&self, len: usize) -> Block<'_, T> {
        let call = call!("alloc", T);
        Block {
            pe: self,
            blocks: self.attempt(|node| node.alloc::<T>(len, call)),
            element: PhantomData,
        }
    }
}

impl<T: Pod> Block<'_, T> {
    /// The number of elements on each PE.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| assert_eq!(pe.alloc::<f64>(4).len(), 4))?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn len(&self) -> usize {
        self.blocks.len
    }

    /// Whether the block has no elements.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| assert!(pe.alloc::<f64>(0).is_empty()))?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Writes `data` into the block of PE `to`, from `offset` on. That PE takes no part.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (block, mut own) = (pe.alloc::<i32>(3), [0; 3]);
    ///     block.put(1 - pe.id(), 1, &[7, 8]);
    ///     pe.barrier();
    ///     block.read(0, &mut own);
    ///     assert_eq!(own, [0, 7, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn put(&self, to: usize, offset: usize, data: &[T]) {
        self.put_as(to, Span { offset, stride: 1 }, data, Layout::whole(data), call!("put", T));
    }

    /// The strided form of [`put`](Self::put).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (block, mut own) = (pe.alloc::<i32>(4), [0; 4]);
    ///     block.put_strided(1 - pe.id(), 1, 2, &[7, 8], 2, 1);
    ///     pe.barrier();
    ///     block.read(0, &mut own);
    ///     assert_eq!(own, [0, 7, 0, 8]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn put_strided(
        &self,
        to: usize,
        offset: usize,
        block_stride: usize,
        data: &[T],
        count: usize,
        stride: usize,
    ) {
        let span = Span { offset, stride: block_stride };
        self.put_as(to, span, data, Layout { count, stride }, call!("put_strided", T));
    }

    /// [`put`](Self::put), and then adds 1 to that PE's `signal`. See [`Signal`].
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (block, arrivals, mut own) = (pe.alloc::<i32>(1), pe.signal(), [0]);
    ///     block.put_signal(1 - pe.id(), 0, &[7], &arrivals);
    ///     arrivals.wait_until(|count| count >= 1);
    ///     block.read(0, &mut own);
    ///     assert_eq!(own, [7]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn put_signal(&self, to: usize, offset: usize, data: &[T], signal: &Signal<'_>) {
        self.put_as(
            to,
            Span { offset, stride: 1 },
            data,
            Layout::whole(data),
            call!("put_signal", T),
        );
        signal.add(to, 1);
    }

    /// Fills `buffer` from this PE's own block, from `offset` on.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (block, mut tail) = (pe.alloc::<i32>(3), [0; 2]);
    ///     block.put(pe.id(), 0, &[7, 8, 9]);
    ///     block.read(1, &mut tail);
    ///     assert_eq!(tail, [8, 9]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn read(&self, offset: usize, buffer: &mut [T]) {
        self.read_as(Span { offset, stride: 1 }, Layout::whole(buffer), buffer, call!("read", T));
    }

    /// The strided form of [`read`](Self::read).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (matrix, mut column) = (pe.alloc::<i32>(6), [0; 2]);
    ///     matrix.put(pe.id(), 0, &[1, 2, 3, 4, 5, 6]);
    ///     matrix.read_strided(1, 3, &mut column, 2, 1);
    ///     assert_eq!(column, [2, 5]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn read_strided(
        &self,
        offset: usize,
        block_stride: usize,
        buffer: &mut [T],
        count: usize,
        stride: usize,
    ) {
        self.read_as(
            Span { offset, stride: block_stride },
            Layout { count, stride },
            buffer,
            call!("read_strided", T),
        );
    }

    /// Fills `buffer` from the block of PE `from`, from `offset` on.
    ///
    /// As on Cenju, this is an RPC: the owner answers when it next waits or polls.
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (block, mut first) = (pe.alloc::<usize>(1), [0]);
    ///     block.put(pe.id(), 0, &[pe.id() + 7]);
    ///     pe.barrier();
    ///     block.get(0, 0, &mut first);
    ///     assert_eq!(first, [7]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn get(&self, from: usize, offset: usize, buffer: &mut [T]) {
        self.get_as(
            from,
            Span { offset, stride: 1 },
            Layout::whole(buffer),
            buffer,
            call!("get", T),
        );
    }

    /// The strided form of [`get`](Self::get).
    ///
    /// ```
    /// cenju::Machine::new(2)?.run(|pe| {
    ///     let (matrix, mut column) = (pe.alloc::<i32>(6), [0; 2]);
    ///     matrix.put(pe.id(), 0, &[1, 2, 3, 4, 5, 6]);
    ///     pe.barrier();
    ///     matrix.get_strided(1 - pe.id(), 1, 3, &mut column, 2, 1);
    ///     assert_eq!(column, [2, 5]);
    /// })?;
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn get_strided(
        &self,
        from: usize,
        offset: usize,
        block_stride: usize,
        buffer: &mut [T],
        count: usize,
        stride: usize,
    ) {
        let span = Span { offset, stride: block_stride };
        self.get_as(from, span, Layout { count, stride }, buffer, call!("get_strided", T));
    }

    #[inline]
    fn put_as(&self, to: usize, span: Span, data: &[T], layout: Layout, call: Call) {
        self.pe.perform(|node| {
            node.put::<T>(&self.blocks, to, span, node.source(data, layout, call)?, call)
        });
    }

    #[inline]
    fn read_as(&self, span: Span, layout: Layout, buffer: &mut [T], call: Call) {
        self.pe.perform(|node| {
            node.read::<T>(&self.blocks, span, node.target(buffer, layout, call)?, call)
        });
    }

    fn get_as(&self, from: usize, span: Span, layout: Layout, buffer: &mut [T], call: Call) {
        self.pe.perform(|node| {
            node.get::<T>(&self.blocks, from, span, node.target(buffer, layout, call)?, call)
        });
    }
}

opaque_debug!("Block", impl<T> std::fmt::Debug for Block<'_, T>);
