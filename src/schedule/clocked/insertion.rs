//! Settles each edge of an assigned graph, by a new barrier if nothing else will do.
//!
//! A later decision never spoils an earlier one. A new barrier follows every barrier of both its
//! PEs, and every send that timing relies on, so it delays none of those. It may delay a receive,
//! which does no harm.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::simulation::{Activity, Edges, Extremes, Simulation};
use super::stream::{Barrier, Stream};
use crate::schedule::graph::dag::{Dag, Task};
use crate::schedule::planners::paper::{Assignment, Knowledge, Point};

/// In cycles.
pub(super) struct Costs<'a> {
    pub(super) times: &'a [RangeInclusive<u32>],
    pub(super) barrier: u32,
    pub(super) transfer: u32,
}

#[inline]
pub(super) fn simulate(
    dag: &Dag<'_>,
    assignment: &Assignment,
    costs: &Costs<'_>,
    pes: usize,
) -> Simulation {
    let mut inserter = Inserter {
        streams: (0..pes).map(|_| Stream::new()).collect(),
        knowledge: Knowledge::new(pes.min(dag.len())),
        barrier_time: costs.barrier.into(),
        edges: Edges::default(),
    };
    // For each task, its rank in the order, and the point after it and its send.
    let mut homes = vec![(0, Point::default()); dag.len()];
    let (mut inputs, mut received) = (Vec::new(), HashSet::new());
    for (&task, rank) in assignment.order.iter().zip(0u32..) {
        let pe = assignment.pes[task as usize];
        let is_remote = |other: &Task| assignment.pes[*other as usize] != pe;
        inputs.clear();
        inputs.extend(dag.inputs(task).iter().copied().filter(is_remote));
        inserter.edges.by_placement += dag.inputs(task).len() - inputs.len();
        // The barrier for a late input often serves the early ones too.
        inputs.sort_unstable_by_key(|&input| Reverse(homes[input as usize].0));
        for &input in &inputs {
            inserter.settle(homes[input as usize].1, pe);
            if received.insert((input, pe as u32)) {
                let receive = Activity::Receive(input as usize);
                inserter.streams[pe].push(receive, costs.transfer, costs.transfer);
            }
        }
        let (stream, time) = (&mut inserter.streams[pe], &costs.times[task as usize]);
        stream.push(Activity::Run(task as usize), *time.start(), *time.end());
        if dag.readers(task).iter().any(is_remote) {
            stream.push(Activity::Send(task as usize), costs.transfer, costs.transfer);
        }
        homes[task as usize] = (rank, Point::new(pe, stream.len()));
    }
    inserter.finish(costs.times)
}

struct Inserter {
    streams: Vec<Stream>,
    knowledge: Knowledge,
    barrier_time: u64,
    edges: Edges,
}

impl Inserter {
    /// Ensures that `sent` is passed before `reader` goes on from the end of its stream.
    #[inline]
    fn settle(&mut self, sent: Point, reader: usize) {
        if self.knowledge.has_seen(reader, sent) {
            self.edges.by_earlier_barrier += 1;
        } else if self.is_in_time(sent, reader) {
            self.streams[sent.pe()].fix(sent.done());
            self.edges.by_timing += 1;
        } else {
            self.insert_barrier(sent, reader);
            self.edges.by_new_barrier += 1;
        }
    }

    /// Compares the writer's greatest time with the reader's least, from the start and from a
    /// common barrier.
    #[inline]
    fn is_in_time(&self, sent: Point, reader: usize) -> bool {
        let (from, to) = (&self.streams[sent.pe()], &self.streams[reader]);
        let last = from.barrier_before(sent.done());
        // A sum from any earlier barrier would leave out the writer's wait at this one.
        let common = last.filter(|barrier| barrier.partner == reader);
        from.time(last, sent.done()).greatest <= to.arrival(to.len()).least
            || common.is_some_and(|common| {
                from.work_between(common.position, sent.done()).greatest
                    <= to.least_since(common.partner_index, self.barrier_time)
            })
    }

    #[inline]
    fn insert_barrier(&mut self, sent: Point, reader: usize) {
        let (writer, number) = (sent.pe(), self.edges.by_new_barrier);
        let [from, to] = self.streams.get_disjoint_mut([writer, reader]).expect("they are two PEs");
        let of_reader = to.arrival(to.len());
        let position = from.room(sent.done(), of_reader.greatest);
        let of_writer = from.arrival(position);
        let release = Extremes {
            least: of_writer.least.max(of_reader.least) + self.barrier_time,
            greatest: of_writer.greatest.max(of_reader.greatest) + self.barrier_time,
        };
        let side = |position, partner, partner_index| Barrier {
            number,
            position,
            release,
            partner,
            partner_index,
        };
        let sides =
            (side(position, reader, to.barriers()), side(to.len(), writer, from.barriers()));
        from.insert(sides.0);
        to.insert(sides.1);
        self.knowledge.meet(Point::new(writer, position), Point::new(reader, to.len()));
    }

    #[inline]
    fn finish(self, times: &[RangeInclusive<u32>]) -> Simulation {
        let ends = || self.streams.iter().map(|stream| stream.arrival(stream.len()));
        Simulation {
            length: Extremes {
                least: ends().map(|end| end.least).fold(0, u64::max),
                greatest: ends().map(|end| end.greatest).fold(0, u64::max),
            },
            sequential: Extremes {
                least: times.iter().map(|time| u64::from(*time.start())).sum(),
                greatest: times.iter().map(|time| u64::from(*time.end())).sum(),
            },
            edges: self.edges,
            timelines: self.streams.into_iter().map(Stream::into_timeline).collect(),
        }
    }
}
