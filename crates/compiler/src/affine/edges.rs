//! The dependences between the instances of a nest's leaves.

use std::cell::RefCell;

use super::scop::Scop;
use super::{Reasoned, require};
use crate::analysis::dependence::{System, as_other};
use crate::analysis::{Pairing, references};
use crate::collections::Map;
use crate::ir::{AccessId, Node, Usage, VariableId};
use crate::math::{Poly, Symbol, may_hold};
use crate::schedule::Leaf;

/// No skew or shift is tried that would make up for more than this.
const FARTHEST_BACK: i64 = 8;
/// Past this many pairs of accesses, a nest is left as it is.
const MOST_PAIRS: usize = 2000;

/// A convex set of pairs of instances, of which the first must stay first.
pub(super) struct Edge {
    pub(super) leaves: [usize; 2],
    /// Unless it is through a local.
    pub(super) accesses: Option<[AccessId; 2]>,
    /// The outermost loop in which the two are in different iterations.
    pub(super) carrier: Option<VariableId>,
    /// The loops outside that one.
    same: Vec<VariableId>,
    system: System,
    /// Counters of the second instance that follow from those of the first.
    solved: Vec<(Symbol, Poly)>,
    /// How far the carrier has advanced, which is at least 1.
    advance: Option<Poly>,
    leasts: RefCell<Map<[Poly; 2], Option<i64>>>,
}

pub(super) fn of(scop: &Scop<'_, '_>) -> Reasoned<Vec<Edge>> {
    let (model, outer) = (scop.model, scop.model.outer_counters(scop.root));
    let referenced = |leaf: &Leaf<'_>| {
        let mut all = references(model, &Vec::from_iter(leaf.nodes().flat_map(Node::accesses)));
        all.retain(|reference| scop.region[reference.array].is_written);
        all
    };
    let referenced: Vec<_> = scop.leaves.iter().map(referenced).collect();
    let (mut edges, mut pairs) = (Vec::<Edge>::new(), 0);
    let count = scop.leaves.len();
    for leaves @ [from, to] in (0..count).flat_map(|from| (0..count).map(move |to| [from, to])) {
        let [first, second] = leaves.map(|leaf| &scop.leaves[leaf]);
        let shared =
            first.counters.iter().zip(&second.counters).take_while(|(a, b)| a == b).count();
        for level in 0..shared + usize::from(from < to) {
            let same = [outer, &first.counters[..level]].concat();
            let carrier = first.counters[..shared].get(level).copied();
            let mut pairing = Pairing::within(&same);
            if let Some(carrier) = carrier {
                pairing = pairing.later_in(carrier, model);
            }
            if level == 0 && !scop.swaps.is_empty() {
                pairing = pairing.with_swaps();
            }
            let mut systems = Vec::new();
            for one in &referenced[from] {
                for other in &referenced[to] {
                    if one.class == other.class && (one.is_write() || other.is_write()) {
                        pairs += 1;
                        let accesses = Some([one.id, other.id]);
                        systems
                            .extend(pairing.systems(one, other).map(|system| (system, accesses)));
                    }
                }
            }
            let conflicts = |&(id, usage): &(VariableId, Usage), others: &[(VariableId, Usage)]| {
                others
                    .iter()
                    .any(|&(other, its)| other == id && (usage, its) != (Usage::Read, Usage::Read))
            };
            let shares_local = |own: &(VariableId, Usage)| {
                scop.locals[&own.0].len() <= level && conflicts(own, &second.locals)
            };
            if first.locals.iter().any(shares_local)
                || first.ordered.iter().any(|own| conflicts(own, &second.ordered))
            {
                let system = pairing.system(Vec::new(), &scop.domain(first), &scop.domain(second));
                systems.extend(system.map(|system| (system, None)));
            }
            let known = edges.len();
            for (system, accesses) in systems {
                if !edges[known..].iter().any(|edge| edge.system == system) {
                    edges.push(Edge::new(scop, leaves, accesses, carrier, same.clone(), system));
                }
            }
            require(pairs <= MOST_PAIRS, "it has more than 2,000 pairs of accesses to compare")?;
        }
    }
    Ok(edges)
}

impl Edge {
    fn new(
        scop: &Scop<'_, '_>,
        leaves: [usize; 2],
        accesses: Option<[AccessId; 2]>,
        carrier: Option<VariableId>,
        same: Vec<VariableId>,
        system: System,
    ) -> Self {
        let (solved, advance, leasts) = Default::default();
        let mut edge = Self { leaves, accesses, carrier, same, system, solved, advance, leasts };
        for zero in &edge.system.zeros {
            let zero = edge.reduced(zero.clone());
            let solution = zero.symbols().find_map(|symbol| {
                matches!(symbol, Symbol::OtherCounter(_))
                    .then(|| Some((symbol, zero.solve(symbol)?)))?
            });
            edge.solved.extend(solution);
        }
        edge.advance = carrier.map(|id| scop.rising(id)).map(|row| edge.distance(&row, &row));
        edge
    }

    fn reduced(&self, poly: Poly) -> Poly {
        self.solved.iter().fold(poly, |poly, (symbol, value)| poly.substitute(*symbol, value))
    }

    /// `second` in the later instance, less `first` in the earlier.
    pub(super) fn distance(&self, first: &Poly, second: &Poly) -> Poly {
        self.reduced(&as_other(second, &self.same) - first)
    }

    /// A lower bound on [`Self::distance`], if there is one near 0.
    pub(super) fn least(&self, first: &Poly, second: &Poly) -> Option<i64> {
        let find = || self.find_least(&self.distance(first, second));
        *self.leasts.borrow_mut().entry([first.clone(), second.clone()]).or_insert_with(find)
    }

    fn find_least(&self, distance: &Poly) -> Option<i64> {
        let in_steps = || {
            let (steps, rest) = distance.divide(self.advance.as_ref()?);
            steps.as_constant().filter(|&steps| steps > 0)?.checked_add(rest.as_constant()?)
        };
        if let Some(least) = distance.as_constant().or_else(in_steps) {
            return Some(least.min(FARTHEST_BACK)).filter(|&least| least >= -FARTHEST_BACK);
        }
        let may_be_below = |bound: i64| self.may_hold(&[], vec![&-distance + (bound - 1)]);
        if !may_be_below(0) {
            return Some(i64::from(!may_be_below(1)));
        }
        if may_be_below(-FARTHEST_BACK) {
            return None;
        }
        (-FARTHEST_BACK..0).rev().find(|&bound| !may_be_below(bound))
    }

    /// Whether `row` surely has the same value in both instances.
    pub(super) fn keeps(&self, row: &Poly) -> bool {
        self.least(row, row) >= Some(0) && self.least(&-row, &-row) >= Some(0)
    }

    pub(super) fn may_keep(&self, row: &Poly) -> bool {
        self.least(row, row) <= Some(0) && self.least(&-row, &-row) <= Some(0)
    }

    /// A polynomial in the counters of the second instance.
    pub(super) fn of_second(&self, poly: &Poly) -> Poly {
        as_other(poly, &self.same)
    }

    /// Whether any of its pairs may meet some further constraints.
    pub(super) fn may_hold(&self, zeros: &[Poly], mut naturals: Vec<Poly>) -> bool {
        naturals.extend_from_slice(&self.system.naturals);
        may_hold(&[&self.system.zeros, zeros].concat(), &naturals)
    }
}
