//! Blocks, signals and loop counters. Each PE holds only its own part, and the others send it
//! frames. A team's first member holds the whole of a loop's counter.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Ranks;
use super::flow_control::Queue;
use super::frame::{Fields, Frame, FrameBuilder, Kind, malformed};
use super::session::Unconfirmed;
use crate::call::Call;
use crate::error::Result;
use crate::strided::{Source, Target};
use crate::sync::{Arc, CachePadded, Relaxed};
use crate::transport::arena::{Arena, Place};
use crate::transport::backend::{Collective, Collectives, Counters, OneSided, Symmetric};
use crate::transport::chunk_counter::ChunkCounter;

#[derive(Default)]
pub(super) struct Tables {
    arenas: Table<Arena>,
    signals: Table<Counters>,
    loops: Table<ChunkCounter>,
}

/// The objects that frames may name, by number. One is entered before the collective that makes it,
/// since a PE that has left that collective may use it while this one is still inside.
struct Table<T> {
    made: usize,
    objects: BTreeMap<usize, Arc<T>>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { made: 0, objects: BTreeMap::new() }
    }
}

impl<T> Table<T> {
    fn insert(&mut self, local: Arc<T>) -> Symmetric<T> {
        self.made += 1;
        self.objects.insert(self.made, local.clone());
        Symmetric { local, number: self.made }
    }
}

impl OneSided for Ranks {
    /// Also frees the blocks that every PE has dropped.
    fn new_arena(
        &self,
        op: Collective<'_>,
        make: impl FnOnce() -> Result<Arena>,
    ) -> Result<Symmetric<Arena>> {
        let local = Arc::new(make()?);
        let arena = self.state().symmetric.arenas.insert(local);
        let held: Vec<_> = (self.state().symmetric.arenas.objects.iter())
            .filter_map(|(&number, arena)| (Arc::strong_count(arena) > 1).then_some(number))
            .collect();
        let held: BTreeSet<usize> =
            self.exchange(op, Some(&held))?.all::<Vec<usize>>().flatten().collect();
        self.state().symmetric.arenas.objects.retain(|number, _| held.contains(number));
        Ok(arena)
    }

    fn put(
        &self,
        arena: &Symmetric<Arena>,
        to: usize,
        place: Place,
        data: Source<'_>,
        call: Call,
    ) -> Result {
        if to == self.context.id() {
            arena.local.write(0, place, data);
            return Ok(());
        }
        self.make_room(to, Queue::Requests, call)?;
        let put = FrameBuilder::with_room(Kind::Put, data.shape.bytes()).number(arena.number);
        self.enqueue(to, Queue::Requests, put.place(place).elements(data), Unconfirmed::ForAll);
        Ok(())
    }

    fn get<T: 'static>(
        &self,
        arena: &Symmetric<Arena>,
        from: usize,
        place: Place,
        mut target: Target<'_>,
        call: Call,
    ) -> Result {
        if from == self.context.id() {
            return self.get_local::<T>(arena, from, place, target, call);
        }
        let request = FrameBuilder::new(Kind::Get).number(arena.number).place(place);
        self.decode(&mut self.ask(from, request, call)?, &mut target)
    }

    fn new_signal(&self, op: Collective<'_>) -> Result<Symmetric<Counters>> {
        // Only its owner reads a counter, so one that it has dropped can go.
        self.state().symmetric.signals.objects.retain(|_, own| Arc::strong_count(own) > 1);
        let signal = self.state().symmetric.signals.insert(Arc::new(vec![CachePadded::default()]));
        self.barrier(op).map(|()| signal)
    }

    fn add(&self, signal: &Symmetric<Counters>, to: usize, amount: u64, call: Call) -> Result {
        if to == self.context.id() {
            signal.local[0].fetch_add(amount, Relaxed);
            return Ok(());
        }
        self.make_room(to, Queue::Requests, call)?;
        let add = FrameBuilder::new(Kind::Add).number(signal.number).word(amount);
        self.enqueue(to, Queue::Requests, add, Unconfirmed::ForTarget);
        Ok(())
    }

    fn new_loop(
        &self,
        op: Collective<'_>,
        counter: ChunkCounter,
    ) -> Result<Symmetric<ChunkCounter>> {
        let (local, is_host) = (Arc::new(counter), op.member.rank == 0);
        let own = is_host.then(|| self.state().symmetric.loops.insert(local.clone()).number);
        Ok(Symmetric { local, number: self.exchange(op, own.as_ref())?.of(0) })
    }

    fn next_chunk(&self, counter: &Symmetric<ChunkCounter>) -> Result<Option<Range<usize>>> {
        let ChunkCounter { host, call, .. } = *counter.local;
        if host == self.context.id() {
            return Ok(self.take_chunk(counter.number));
        }
        let reply =
            self.ask(host, FrameBuilder::new(Kind::NextChunk).number(counter.number), call)?;
        let mut fields = reply.fields();
        Ok(Some(fields.number()..fields.number()).filter(|chunk| !chunk.is_empty()))
    }
}

impl Ranks {
    pub(super) fn accept_put(&self, frame: &Frame) {
        let (arena, place) = self.locate(frame.fields());
        arena.write(0, place, frame.elements(place.shape));
        self.release(Queue::Requests, frame);
    }

    pub(super) fn answer_get(&self, frame: &Frame) -> FrameBuilder {
        let (arena, place) = self.locate(frame.fields());
        let reply = FrameBuilder::with_room(Kind::Reply, place.shape.bytes());
        reply.filled_by(place.shape, |target| arena.read(0, place, target))
    }

    /// The arena checks the place's bounds again as it uses it.
    fn locate(&self, mut fields: Fields<'_>) -> (Arc<Arena>, Place) {
        let arena = self.state().symmetric.arenas.objects.get(&fields.number()).cloned();
        (arena.unwrap_or_else(|| malformed()), fields.place())
    }

    pub(super) fn accept_addition(&self, frame: &Frame) {
        let mut fields = frame.fields();
        if let Some(counters) = self.state().symmetric.signals.objects.get(&fields.number()) {
            counters[0].fetch_add(fields.word(), Relaxed);
        }
        self.release(Queue::Requests, frame);
    }

    pub(super) fn answer_next_chunk(&self, frame: &Frame) -> FrameBuilder {
        let chunk = self.take_chunk(frame.fields().number()).unwrap_or_default();
        FrameBuilder::new(Kind::Reply).number(chunk.start).number(chunk.end)
    }

    /// Forgets a counter once it is used up.
    fn take_chunk(&self, number: usize) -> Option<Range<usize>> {
        let counters = &mut self.state().symmetric.loops.objects;
        let chunk = counters.get(&number)?.take();
        if chunk.is_none() {
            counters.remove(&number);
        }
        chunk
    }
}
