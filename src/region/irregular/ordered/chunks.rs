//! Deals out the chunks of a loop with ordered updates.

use std::ops::Range;
use std::time::Duration;

use crate::barrier::Tickets;
use crate::region::irregular::is_fine_grained;
use crate::sync::Instant;

/// Long beside the time that the turn takes to move, with the cache lines that it brings along.
const CHUNK: Duration = Duration::from_micros(100);
/// A loop has at least so many chunks for each PE, so that all end at about the same time.
const CHUNKS_PER_PE: u64 = 8;
/// The first chunk is this many times shorter than the longest, and each is at most four times the last.
const FIRST_CHUNK: u64 = 256;
const GROWTH: f64 = 4.0;

#[derive(Default)]
pub(super) struct Chunk {
    /// What it takes up of the turn's order.
    pub(super) places: Range<u64>,
    pub(super) positions: Range<u64>,
}

/// One PE's source of chunks.
pub(super) enum Chunks<'a> {
    One(Option<Chunk>),
    /// The tickets are positions, and the PE asks for about as many as take it [`CHUNK`].
    Timed {
        tickets: Tickets<'a>,
        size: u64,
        longest: u64,
        began: Option<Instant>,
    },
    /// So many equal ones. The tickets are their numbers. With none, the PE is alone and takes each in turn.
    Equal {
        count: u64,
        trips: u64,
        tickets: Option<Tickets<'a>>,
        taken: u64,
    },
}

impl<'a> Chunks<'a> {
    pub(super) fn timed(tickets: Tickets<'a>, trips: u64, pes: usize) -> Self {
        let longest = (trips / (pes as u64 * CHUNKS_PER_PE)).max(1);
        Self::Timed { tickets, size: longest.div_ceil(FIRST_CHUNK), longest, began: None }
    }

    /// The next chunk may be `room` times as long as the last, for all that its log allows.
    pub(super) fn next(&mut self, room: f64) -> Option<Chunk> {
        match self {
            Self::One(chunk) => chunk.take(),
            Self::Timed { tickets, size, longest, began } => {
                if is_fine_grained() {
                    *size = (*size % 3 + 1).max(*longest / 4);
                } else if let Some(began) = began.replace(Instant::now()) {
                    let growth = CHUNK.div_duration_f64(began.elapsed()).min(room).min(GROWTH);
                    *size = ((*size as f64 * growth) as u64).clamp(1, *longest);
                }
                tickets.take(*size).map(|positions| Chunk { places: positions.clone(), positions })
            }
            Self::Equal { count, trips, tickets, taken } => {
                let number = tickets
                    .map_or((taken < count).then_some(*taken), |own| Some(own.take(1)?.start))?;
                *taken += 1;
                let at =
                    |number| (u128::from(*trips) * u128::from(number) / u128::from(*count)) as u64;
                Some(Chunk { places: number..number + 1, positions: at(number)..at(number + 1) })
            }
        }
    }

    /// Waiting says nothing of how long a chunk is.
    pub(super) fn leave_out(&mut self, waited: Duration) {
        if let Self::Timed { began: Some(began), .. } = self {
            *began += waited;
        }
    }
}
