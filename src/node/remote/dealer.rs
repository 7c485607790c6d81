//! Chunks. A team's first member keeps the range, and the others ask it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Remote;
use crate::barrier::{Arguments, Member};
use crate::call::Call;
use crate::error::Stopped;
use crate::frame::{Frame, FrameBuilder, Kind};
use crate::node::dealer::ChunkCounter;

#[derive(Default)]
pub(super) struct Table {
    pub(super) made: usize,
    /// By number, until they are used up.
    decks: BTreeMap<usize, ChunkCounter>,
}

/// Names a range that PE `host` deals out.
pub(crate) struct FarDealer {
    host: usize,
    number: usize,
    call: Call,
}

impl Remote<'_> {
    /// Collective.
    pub(crate) fn add_dealer(
        self,
        member: Member<'_>,
        deck: ChunkCounter,
        call: Call,
        arguments: &Arguments,
    ) -> Result<FarDealer, Stopped> {
        let own = (member.rank == 0).then(|| {
            let Table { made, decks } = &mut self.run().dealers;
            *made += 1;
            decks.insert(*made, deck);
            *made
        });
        let number = self.exchange(member, own.as_ref(), call, arguments)?.of(0);
        Ok(FarDealer { host: member.team.members()[0], number, call })
    }

    pub(crate) fn deal(self, dealer: &FarDealer) -> Result<Option<Range<usize>>, Stopped> {
        let &FarDealer { host, number, call } = dealer;
        if host == self.node.id() {
            return Ok(self.deal_own(number));
        }
        let reply = self.ask(host, FrameBuilder::new(Kind::NextChunk).number(number), call)?;
        let mut fields = reply.fields();
        Ok(Some(fields.number()..fields.number()).filter(|chunk| !chunk.is_empty()))
    }

    pub(super) fn answer_deal(self, frame: &Frame) -> FrameBuilder {
        let chunk = self.deal_own(frame.fields().number()).unwrap_or_default();
        FrameBuilder::new(Kind::Reply).number(chunk.start).number(chunk.end)
    }

    fn deal_own(self, number: usize) -> Option<Range<usize>> {
        let decks = &mut self.run().dealers.decks;
        let chunk = decks.get(&number)?.deal();
        if chunk.is_none() {
            decks.remove(&number);
        }
        chunk
    }
}
