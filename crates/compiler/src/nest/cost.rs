//! Guesses the cycles that one instance of a leaf takes, for each way to order its loops.

use super::group::{Group, Piece};
use super::leaves::{Leaf, Use};
use crate::ir::{AccessId, Expr, Form, Node, Speed, Stmt, Store, VariableId};

/// How many times faster a loop is on vectors.
const LANES: f64 = 4.0;
const LOAD: f64 = 0.5;
const STORE: f64 = 1.0;
/// What an access costs on top if it is to a new line: in the source's order, and within a tile.
const MISS: f64 = 4.0;
const MISS_IN_TILE: f64 = 1.0;
/// What an element costs if it comes from a far cache, where tiles would have kept it near.
const STREAM: f64 = 0.25;
/// How far loads and stores hide behind arithmetic, or the other way round.
const OVERLAP: f64 = 0.6;
/// What a loop inside a leaf is taken to run for.
const INNER_TRIPS: f64 = 8.0;
/// Work that is this many times less than the rest is ignored.
pub(super) const NEGLIGIBLE: f64 = 20.0;
/// Any change must win by this factor.
const INERTIA: f64 = 1.08;

/// The most accesses in the copies of a jammed leaf. More would not fit in the registers.
const MOST_JAMMED_ACCESSES: usize = 100;
/// The copies of each of one or two counters, and of one whose copies hide a latency.
const COPIES: i64 = 4;
const CHAINS: i64 = 8;

/// A way to run the innermost loops of a piece.
pub(super) struct Shape {
    pub(super) inner: VariableId,
    /// The counters that are unrolled and jammed into that loop, and how many times.
    pub(super) jams: Vec<(VariableId, i64)>,
    /// The reads that go to a copy.
    pub(super) packs: Vec<AccessId>,
    pub(super) is_vector: bool,
    pub(super) cycles: f64,
}

impl Shape {
    fn new(
        leaf: &Leaf<'_>,
        inner: VariableId,
        is_carried: bool,
        jams: Vec<(VariableId, i64)>,
    ) -> Self {
        let calls = |node: Node<'_>| {
            node.has_form(|form| matches!(form, Form::Opaque | Form::Method(_, Speed::Call)))
        };
        // A copy pays only if a tile uses it many times.
        let is_packable = |used: &Use| {
            used.can_be_copied && jams.len() > 1 && jams.iter().any(|jam| used.stands_still(jam.0))
        };
        let leaping = || leaf.uses.iter().filter(|used| used.leaps(inner));
        let is_vector = !is_carried
            && !leaf.is_scalar
            && !leaf.nodes().any(calls)
            && leaping().all(is_packable);
        let packs = leaping().filter(|_| is_vector).filter_map(|used| used.access).collect();
        Self { inner, jams, packs, is_vector, cycles: 0.0 }
    }

    pub(super) fn is_packed(&self, used: &Use) -> bool {
        used.access.is_some_and(|access| self.packs.contains(&access))
    }
}

/// An instance takes the greater of these.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    pub(super) throughput: f64,
    pub(super) latency: f64,
    pub(super) is_vector: bool,
}

impl Pace {
    pub(super) fn cycles(self) -> f64 {
        self.throughput.max(self.latency)
    }
}

/// The fastest first.
pub(super) fn shapes(group: &Group<'_>, index: usize, may_jam: bool) -> Vec<Shape> {
    let piece = &group.pieces[index];
    let (leaf, mut shapes) = (piece.leaf, Vec::new());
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
            if copies == 1 || copies * accesses <= MOST_JAMMED_ACCESSES && !has_loops(leaf) {
                let changes = jams.len() + usize::from(Some(&inner) != piece.open.last());
                let shape = Shape::new(leaf, inner, is_carried, jams);
                let cycles = pace(leaf, &shape, is_carried, MISS_IN_TILE).cycles();
                let inertia = INERTIA.powi((changes + shape.packs.len()) as i32);
                shapes.push(Shape { cycles: cycles * inertia, ..shape });
            }
        }
    }
    // No loop of a few iterations is a good innermost one.
    let is_tiny = |shape: &Shape| {
        piece.rows.iter().rev().take(group.tiny).any(|(row, _)| row.has_counter(shape.inner))
    };
    shapes.sort_by(|one, other| {
        is_tiny(one).cmp(&is_tiny(other)).then(one.cycles.total_cmp(&other.cycles))
    });
    shapes
}

/// With `inner` innermost and nothing jammed.
pub(super) fn plain_pace(group: &Group<'_>, index: usize, inner: VariableId) -> Pace {
    let piece = &group.pieces[index];
    let miss = if piece.tile_of(inner).is_some() { MISS_IN_TILE } else { MISS };
    unjammed(piece.leaf, inner, group.carries(index, inner), miss)
}

fn unjammed(leaf: &Leaf<'_>, inner: VariableId, is_carried: bool, miss: f64) -> Pace {
    pace(leaf, &Shape::new(leaf, inner, is_carried, Vec::new()), is_carried, miss)
}

/// Of a whole group in the source's order, where the recurrences of one loop overlap.
pub(super) fn in_source_order(group: &Group<'_>, counts: impl Fn(&Leaf<'_>) -> bool) -> f64 {
    let pieces: Vec<_> =
        group.pieces.iter().enumerate().filter(|(_, piece)| counts(piece.leaf)).collect();
    let loops = pieces.chunk_by(|(_, one), (_, other)| one.open == other.open);
    let cycles = |pieces: &[(usize, &Piece<'_>)]| {
        let mut total = Pace::default();
        for &(index, piece) in pieces {
            let inner = *piece.open.last().expect("a leaf is in a loop");
            let is_carried = group.links.iter().any(|link| link.edge.carrier == Some(inner));
            let own = unjammed(piece.leaf, inner, is_carried, MISS);
            total.throughput += own.throughput * piece.weight;
            if group.carries(index, inner) || is_carried && pieces.len() > 1 {
                total.latency = total.latency.max(own.latency * piece.weight);
            }
        }
        total.cycles()
    };
    loops.map(cycles).sum()
}

/// Whether some access leaps in `inner`, and walks along a line only in a loop further out.
pub(super) fn transposes(leaf: &Leaf<'_>, shape: &Shape, open: &[VariableId]) -> bool {
    leaf.uses
        .iter()
        .filter(|used| used.leaps(shape.inner))
        .any(|used| open.iter().any(|&outer| used.walks_along(outer)))
}

fn has_loops(leaf: &Leaf<'_>) -> bool {
    leaf.nodes().any(|node| !node.loops().is_empty())
}

fn pace(leaf: &Leaf<'_>, shape: &Shape, is_carried: bool, miss: f64) -> Pace {
    let &Shape { inner, ref jams, is_vector, .. } = shape;
    let copies = |counts: &dyn Fn(VariableId) -> bool| {
        jams.iter().filter(|(id, _)| counts(*id)).map(|(_, copies)| *copies as f64).product::<f64>()
    };
    let memory = leaf.uses.iter().filter(|used| !used.stands_still(inner)).map(|used| {
        let cycles = if used.is_write { LOAD + STORE } else { LOAD };
        let lines = copies(&|id| used.stands_still(id) || used.walks_along(id));
        cycles / copies(&|id| used.stands_still(id))
            + if used.leaps(inner) && !used.strolls(inner, &leaf.counters) && !is_vector {
                miss / lines
            } else {
                0.0
            }
    });
    let (memory, arithmetic) = (memory.sum::<f64>(), leaf.nodes().map(arithmetic).sum::<f64>());
    let work = memory.max(arithmetic) + memory.min(arithmetic) * (1.0 - OVERLAP);
    let writes = || leaf.uses.iter().filter(|used| used.is_write);
    let is_streamed = |used: &&Use| {
        let moving = leaf.counters.iter().filter(|&&id| !used.stands_still(id)).count();
        used.walks_along(inner) && (2..leaf.counters.len()).contains(&moving)
    };
    let streams = if miss == MISS { leaf.uses.iter().filter(is_streamed).count() } else { 0 };
    let chains = copies(&|id| !writes().any(|used| used.stands_still(id)));
    Pace {
        throughput: (if is_vector { work / LANES } else { work }) + streams as f64 * STREAM,
        latency: if is_carried { latency(leaf) / chains } else { 0.0 },
        is_vector,
    }
}

fn arithmetic(node: Node<'_>) -> f64 {
    let mut below = 0.0;
    if !matches!(node, Node::Expr(Expr::Element(_)) | Node::Stmt(Stmt::Require(_))) {
        node.each_child(&mut |child| below += arithmetic(child));
    }
    match (node, node.speed()) {
        (Node::Stmt(Stmt::Loop(_)), _) => (below + 1.0) * INNER_TRIPS,
        (_, None) => below,
        (_, Some(Speed::Quick)) => below + 0.5,
        (_, Some(Speed::Slow)) => below + 4.0,
        (_, Some(Speed::Call)) => below + 30.0,
    }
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
    let own = node.speed().map_or(0.0, |speed| match speed {
        Speed::Quick => 4.0,
        Speed::Slow => 15.0,
        Speed::Call => 40.0,
    });
    Some(longest? + own)
}
