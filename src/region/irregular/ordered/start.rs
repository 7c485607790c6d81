//! Gives each PE its chunks, its log and its view of the turn, as a loop begins.

use super::chunks::{Chunk, Chunks};
use super::log::{self, Log};
use super::method::{Method, Methods};
use crate::barrier::Turns;
use crate::error::Stopped;
use crate::region::Int;
use crate::region::irregular::Positions;
use crate::region::site::loop_site::{LoopSite, Timing};
use crate::region::team::{Collective, Worker};

/// The entries that an owner applies at once. They stay in the first-level cache.
const OWNER_LOG: usize = 2048;
/// The bytes for the entries of a whole block. The rest of a longer one waits for its turn.
const LARGEST_LOG: usize = 1 << 24;

pub(super) struct Start<'a> {
    pub(super) method: Method,
    pub(super) chunks: Chunks<'a>,
    pub(super) turns: Option<Turns<'a>>,
    pub(super) timing: Option<Timing>,
    pub(super) log: Log,
}

impl<'a> Worker<'a> {
    pub(super) fn start(
        self,
        site: &'static LoopSite,
        positions: Positions,
        methods: &Methods,
        is_in_blocks: bool,
    ) -> Result<Start<'a>, Stopped> {
        let (trips, (rank, pes)) = (positions.count(), self.rank_and_size());
        let (method, whole) =
            (methods.choose(trips, pes), Chunk { places: 0..1, positions: 0..trips });
        let mut start = Start {
            method,
            chunks: Chunks::One(None),
            turns: None,
            timing: None,
            log: Log::default(),
        };
        let Some(member) = self.0.filter(|_| trips > 0) else {
            start.chunks = match method {
                Method::Copies(count) => Chunks::Equal { count, trips, tickets: None, taken: 0 },
                _ => Chunks::One(Some(whole)),
            };
            return Ok(start);
        };
        let is_tuned = !methods.regroups() && !matches!(method, Method::InOrder);
        let mut is_shared = if is_tuned { site.is_shared() } else { methods.regroups() };
        if let Method::Owners { .. } = method {
            // With a turn, the PEs need not agree.
            is_shared = self.all_reduce(is_shared, |first, _| first)?;
        }
        start.timing = (is_tuned && rank == 0).then(|| site.time(is_shared, trips, pes)).flatten();
        let takes_part = is_shared || rank == 0;
        let places;
        (places, start.chunks) = match method {
            Method::Owners { entry_size, rows } => {
                if is_shared {
                    let (first, limit) = self.block(Int(0), rows);
                    start.log = Log::new(OWNER_LOG, entry_size);
                    start.log.rows = Some(first.0..limit.0.max(first.0));
                }
                start.chunks = Chunks::One(takes_part.then_some(whole));
                return Ok(start);
            }
            Method::Copies(count) => {
                let all =
                    Chunks::Equal { count, trips, tickets: Some(member.tickets(count)), taken: 0 };
                (count, if takes_part { all } else { Chunks::One(None) })
            }
            _ if is_in_blocks => {
                let Positions { start, end, is_reversed } = positions;
                let (first, limit) = self.block(start, end);
                let (place, before) = if is_reversed {
                    (pes - 1 - rank, limit.to(end))
                } else {
                    (rank, start.to(first))
                };
                let positions = before.count()..before.count() + first.to(limit).count();
                (
                    pes as u64,
                    Chunks::One(Some(Chunk { places: place as u64..place as u64 + 1, positions })),
                )
            }
            _ if is_shared => (trips, Chunks::timed(member.tickets(trips), trips, pes)),
            _ => {
                let rest = Some(member.tickets(trips))
                    .filter(|_| takes_part)
                    .and_then(|all| all.take(trips));
                (
                    trips,
                    Chunks::One(
                        rest.map(|positions| Chunk { places: positions.clone(), positions }),
                    ),
                )
            }
        };
        start.turns = Some(Turns::new(member, places));
        if let (Method::Log { entry_size }, true) = (method, is_shared) {
            let block = if is_in_blocks { trips.div_ceil(pes as u64) as usize } else { 0 };
            let [usual, most] =
                [log::usual_bytes(), LARGEST_LOG].map(|bytes| bytes / entry_size.max(1));
            start.log = Log::new(block.clamp(usual, most), entry_size);
        }
        Ok(start)
    }
}
