//! Blocks. Each PE holds only its own, and applies the others' puts as they arrive.

use std::collections::{BTreeMap, BTreeSet};

use super::Remote;
use super::flow_control::Queue;
use super::session::Unconfirmed;
use crate::arena::{Arena, Place};
use crate::call::Call;
use crate::error::Stopped;
use crate::frame::{Fields, Frame, FrameBuilder, Kind, malformed};
use crate::strided::{Source, Target};
use crate::sync::Arc;

#[derive(Default)]
pub(super) struct Table {
    made: usize,
    /// By number. A block stays for as long as another PE may use it.
    arenas: BTreeMap<usize, Arc<Arena>>,
}

impl Remote<'_> {
    /// Collective. Gives the block its number, and frees those that every PE has dropped.
    pub(crate) fn add_block(
        self,
        arena: &Arc<Arena>,
        len: usize,
        call: Call,
    ) -> Result<usize, Stopped> {
        let (number, held) = {
            let Table { made, arenas } = &mut self.run().blocks;
            *made += 1;
            // A PE that has left the barrier may put to one that is still in it.
            arenas.insert(*made, arena.clone());
            let held = arenas.iter().filter(|(_, arena)| Arc::strong_count(arena) > 1);
            (*made, Vec::from_iter(held.map(|(&number, _)| number)))
        };
        let gathered = self.exchange(self.node.world(), Some(&held), call, &[("length", len)])?;
        let held: BTreeSet<usize> = gathered.all::<Vec<usize>>().flatten().collect();
        self.run().blocks.arenas.retain(|number, _| held.contains(number));
        Ok(number)
    }

    pub(crate) fn put(
        self,
        block: usize,
        to: usize,
        place: Place,
        source: Source<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        self.make_room(to, Queue::Requests, call)?;
        let builder =
            FrameBuilder::with_room(Kind::Put, source.shape.bytes()).number(block).place(place);
        self.enqueue(to, Queue::Requests, builder.elements(source), Unconfirmed::ForAll);
        Ok(())
    }

    pub(crate) fn get(
        self,
        block: usize,
        from: usize,
        place: Place,
        mut target: Target<'_>,
        call: Call,
    ) -> Result<(), Stopped> {
        let mut reply =
            self.ask(from, FrameBuilder::new(Kind::Get).number(block).place(place), call)?;
        self.decode(&mut reply, &mut target)
    }

    pub(super) fn accept_put(self, frame: &Frame) {
        let (arena, place) = self.locate(frame.fields());
        arena.write(0, place, frame.elements(place.shape));
        self.release(Queue::Requests, frame);
    }

    pub(super) fn answer_get(self, frame: &Frame) -> FrameBuilder {
        let (arena, place) = self.locate(frame.fields());
        let reply = FrameBuilder::with_room(Kind::Reply, place.shape.bytes());
        reply.filled_by(place.shape, |target| arena.read(0, place, target))
    }

    /// The arena checks the place's bounds again as it uses it.
    fn locate(self, mut fields: Fields<'_>) -> (Arc<Arena>, Place) {
        let arena = self.run().blocks.arenas.get(&fields.number()).cloned();
        (arena.unwrap_or_else(|| malformed()), fields.place())
    }
}
