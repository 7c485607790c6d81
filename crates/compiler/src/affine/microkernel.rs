//! Ranks the ways to run a leaf's innermost loops, by the cycles that one instance takes.

use super::group::{Group, Piece};
use crate::analysis::cost;
use crate::ir::{AccessId, Expr, Loop, Node, Stmt, Store, VariableId};
use crate::schedule::{Leaf, MemoryUse};
use crate::target::Target;

/// Any change must win by this factor.
const LEAST_SPEEDUP: f64 = 1.08;

/// The copies of each of one or two counters, and of one whose copies hide a latency.
const COPIES: i64 = 4;
const CHAINS: i64 = 8;

/// A way to run the innermost loops of a piece.
pub(crate) struct Microkernel {
    pub(super) inner: VariableId,
    /// The counters that are unrolled and jammed into that loop, and how many times.
    pub(super) jams: Vec<(VariableId, i64)>,
    /// The reads that go to a copy.
    pub(super) packs: Vec<AccessId>,
    pub(super) is_vector: bool,
    pub(crate) cycles: f64,
}

impl Microkernel {
    fn new(
        leaf: &Leaf<'_>,
        inner: VariableId,
        is_carried: bool,
        jams: Vec<(VariableId, i64)>,
    ) -> Self {
        // A copy pays only if a tile uses it many times.
        let is_packable = |used: &MemoryUse| {
            used.can_be_copied
                && jams.len() > 1
                && jams.iter().any(|jam| used.is_invariant_in(jam.0))
        };
        let strided = || leaf.uses.iter().filter(|used| used.is_strided(inner));
        let is_vector = !is_carried
            && !leaf.is_scalar
            && !leaf.nodes().any(cost::has_calls)
            && strided().all(is_packable);
        let packs = strided().filter(|_| is_vector).filter_map(|used| used.access).collect();
        Self { inner, jams, packs, is_vector, cycles: 0.0 }
    }

    pub(super) fn is_packed(&self, used: &MemoryUse) -> bool {
        used.access.is_some_and(|access| self.packs.contains(&access))
    }
}

/// An instance takes the greater of these.
#[derive(Clone, Copy, Default)]
pub(super) struct Cycles {
    pub(super) throughput: f64,
    pub(super) latency: f64,
    pub(super) is_vector: bool,
}

impl Cycles {
    pub(super) fn cycles(self) -> f64 {
        self.throughput.max(self.latency)
    }
}

/// The fastest first.
pub(crate) fn microkernels(group: &Group<'_>, index: usize, may_jam: bool) -> Vec<Microkernel> {
    let piece = &group.pieces[index];
    let (leaf, mut microkernels) = (piece.leaf, Vec::new());
    let accesses = leaf.uses.len();
    let can_be_inner = |id: &&VariableId| Some(*id) == piece.open.last() || !leaf.revisits_in(**id);
    for &inner in piece.open.iter().rev().filter(can_be_inner) {
        let is_carried = group.carries(index, inner);
        let others: Vec<_> = (piece.open.iter().copied())
            .filter(|&other| may_jam && other != inner && !leaf.revisits_in(other))
            .collect();
        let mut jams = vec![Vec::new()];
        for (place, &first) in others.iter().enumerate() {
            jams.extend(
                [vec![(first, COPIES)], vec![(first, CHAINS)]]
                    .into_iter()
                    .take(1 + usize::from(is_carried)),
            );
            jams.extend(
                others[place + 1..].iter().map(|&second| vec![(first, COPIES), (second, COPIES)]),
            );
        }
        for jams in jams {
            let copies = jams.iter().map(|(_, copies)| *copies as usize).product::<usize>();
            if copies == 1
                || copies * accesses <= Target::MOST_UNROLLED_ACCESSES && !has_loops(leaf)
            {
                let changes = jams.len() + usize::from(Some(&inner) != piece.open.last());
                let microkernel = Microkernel::new(leaf, inner, is_carried, jams);
                let cycles =
                    estimate(leaf, &microkernel, is_carried, Target::MISS_IN_TILE).cycles();
                let handicap = LEAST_SPEEDUP.powi((changes + microkernel.packs.len()) as i32);
                microkernels.push(Microkernel { cycles: cycles * handicap, ..microkernel });
            }
        }
    }
    // No loop of a few iterations is a good innermost one.
    let is_tiny = |microkernel: &Microkernel| {
        piece.rows.iter().rev().take(group.tiny).any(|(row, _)| row.has_counter(microkernel.inner))
            || group.scop.model.is_always_short(microkernel.inner)
    };
    microkernels.sort_by(|one, other| {
        is_tiny(one).cmp(&is_tiny(other)).then(one.cycles.total_cmp(&other.cycles))
    });
    microkernels
}

/// With `inner` innermost and nothing jammed.
pub(super) fn plain_cycles(group: &Group<'_>, index: usize, inner: VariableId) -> Cycles {
    let piece = &group.pieces[index];
    let miss = if piece.tile_of(inner).is_some() { Target::MISS_IN_TILE } else { Target::MISS };
    unjammed(piece.leaf, inner, group.carries(index, inner), miss)
}

fn unjammed(leaf: &Leaf<'_>, inner: VariableId, is_carried: bool, miss: f64) -> Cycles {
    estimate(leaf, &Microkernel::new(leaf, inner, is_carried, Vec::new()), is_carried, miss)
}

/// Of a whole group in the source's order, where the recurrences of one loop overlap.
pub(crate) fn in_source_order(group: &Group<'_>, counts: impl Fn(&Leaf<'_>) -> bool) -> f64 {
    let pieces: Vec<_> =
        group.pieces.iter().enumerate().filter(|(_, piece)| counts(piece.leaf)).collect();
    let loops = pieces.chunk_by(|(_, one), (_, other)| one.open == other.open);
    let cycles = |pieces: &[(usize, &Piece<'_>)]| {
        let mut total = Cycles::default();
        for &(index, piece) in pieces {
            let inner = *piece.open.last().expect("a leaf is in a loop");
            let is_carried = group.links.iter().any(|link| link.edge.carrier == Some(inner));
            let own = unjammed(piece.leaf, inner, is_carried, Target::MISS);
            total.throughput += own.throughput * piece.weight;
            if group.carries(index, inner) || is_carried && pieces.len() > 1 {
                total.latency = total.latency.max(own.latency * piece.weight);
            }
        }
        total.cycles()
    };
    loops.map(cycles).sum()
}

/// Whether some access is strided in `inner`, and has unit stride only in a loop further out.
pub(super) fn transposes(leaf: &Leaf<'_>, microkernel: &Microkernel, open: &[VariableId]) -> bool {
    leaf.uses
        .iter()
        .filter(|used| used.is_strided(microkernel.inner))
        .any(|used| open.iter().any(|&outer| used.has_unit_stride(outer)))
}

fn has_loops(leaf: &Leaf<'_>) -> bool {
    leaf.nodes().any(|node| !node.loops().is_empty())
}

fn estimate(leaf: &Leaf<'_>, microkernel: &Microkernel, is_carried: bool, miss: f64) -> Cycles {
    let &Microkernel { inner, ref jams, is_vector, .. } = microkernel;
    let copies = |counts: &dyn Fn(VariableId) -> bool| {
        jams.iter().filter(|(id, _)| counts(*id)).map(|(_, copies)| *copies as f64).product::<f64>()
    };
    let memory = leaf.uses.iter().filter(|used| !used.is_invariant_in(inner)).map(|used| {
        let cycles = if used.is_write { Target::LOAD + Target::STORE } else { Target::LOAD };
        let lines = copies(&|id| used.is_invariant_in(id) || used.has_unit_stride(id));
        cycles / copies(&|id| used.is_invariant_in(id))
            + if used.is_strided(inner)
                && !used.has_small_stride(inner, &leaf.counters)
                && !is_vector
            {
                miss / lines
            } else {
                0.0
            }
    });
    let (memory, arithmetic) = (memory.sum::<f64>(), leaf.nodes().map(arithmetic).sum::<f64>());
    let work = memory.max(arithmetic) + memory.min(arithmetic) * (1.0 - Target::OVERLAP);
    let writes = || leaf.uses.iter().filter(|used| used.is_write);
    let is_streamed = |used: &&MemoryUse| {
        let moving = leaf.counters.iter().filter(|&&id| !used.is_invariant_in(id)).count();
        used.has_unit_stride(inner) && (2..leaf.counters.len()).contains(&moving)
    };
    let streams =
        if miss == Target::MISS { leaf.uses.iter().filter(is_streamed).count() } else { 0 };
    let chains = copies(&|id| !writes().any(|used| used.is_invariant_in(id)));
    Cycles {
        throughput: (if is_vector { work / Target::LANES } else { work })
            + streams as f64 * Target::STREAM,
        latency: if is_carried { latency(leaf) / chains } else { 0.0 },
        is_vector,
    }
}

fn arithmetic(node: Node<'_>) -> f64 {
    let iteration = |inner: &Loop| 1.0 + inner.nodes().map(arithmetic).sum::<f64>();
    let loops = node.outermost_loops().into_iter().map(iteration);
    cost::arithmetic(node) + loops.sum::<f64>() * Target::IRREGULAR_TRIPS as f64
}

/// The cycles on the longest path from what one iteration has made to what the next makes of it.
fn latency(leaf: &Leaf<'_>) -> f64 {
    let written = leaf.uses.iter().filter(|used| used.is_write);
    let mut ready: Vec<_> = written.map(|used| (used.store, 0.0)).collect();
    let mut longest = 0.0_f64;
    for stmt in leaf.stmts {
        let Some(cycles) = chain(Node::Stmt(stmt), &ready) else { continue };
        match stmt {
            Stmt::Let { variable, .. } => ready.push((Store::Local(*variable), cycles)),
            Stmt::Assign { place: Expr::Variable(id), .. } => {
                ready.push((Store::Local(*id), cycles))
            }
            _ => {}
        }
        longest = longest.max(cycles);
    }
    longest
}

/// When a node's value is ready, if it depends on one of those in `ready`.
fn chain(node: Node<'_>, ready: &[(Store, f64)]) -> Option<f64> {
    let of = |store| ready.iter().rev().find(|(own, _)| *own == store).map(|&(_, cycles)| cycles);
    let mut longest = None;
    match node {
        Node::Expr(Expr::Element(access)) => return of(Store::Array(access.array)),
        Node::Expr(Expr::Variable(id)) => return of(Store::Local(*id)),
        _ => node.each_child(&mut |child| {
            longest = longest.into_iter().chain(chain(child, ready)).reduce(f64::max)
        }),
    }
    Some(longest? + cost::timing(node).map_or(0.0, |timing| timing.latency))
}
