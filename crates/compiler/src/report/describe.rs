//! Puts a schedule into words.

use proc_macro2::Span;

use super::volume::PES;
use super::{Guard, Loop, Synchronisation, Verdict};
use crate::advice::Advice;
use crate::analysis::{Derived, Function, Hazard, Model, Role, cost, dependence};
use crate::collections::Map;
use crate::ir::{AccessId, Apply, Expr, Form, Node, Region, VariableId};
use crate::math::{Poly, Symbol};
use crate::refusal::Refusal;
use crate::schedule::{Context, Nest, Partition, Phase, Schedule, Tree, Trees};
use crate::target::Target;
use crate::{analysis, ir};

/// A region that takes less is over before a second PE could have joined it.
const FEWEST_CYCLES: f64 = 4000.0;

pub(crate) fn describe(
    Schedule { trees, context }: &Schedule<'_>,
    span: Span,
) -> (Vec<Loop>, super::Region) {
    let Context { region, model, .. } = *context;
    let describer = Describer { region, model, trees, context };
    let (steps, mut obstacles) = (trees.steps(), Map::from_iter(context.obstacles.clone()));
    let teams = || trees.phases().into_iter().filter_map(Phase::team);
    let repeated = |counter| context.decomposition.obstacle(counter, region);
    let is_shared = |phase: &&Phase<'_>| {
        phase.is_shared() && phase.divided().is_none_or(|inner| repeated(inner.counter).is_none())
    };
    let shared = Vec::from_iter(trees.phases().into_iter().filter(is_shared));
    let divides = |phase: &&&Phase<'_>, counter| {
        phase.divided().is_some_and(|inner| inner.counter == counter)
            || phase.partitions.iter().flat_map(Partition::counters).any(|own| own == counter)
    };
    let holds = |phase: &Phase<'_>, counter| {
        Node::Stmt(phase.stmt).loops().iter().any(|inner| inner.counter == counter)
    };
    // For a loop in a phase that could be shared, and is not.
    let whole = |counter| {
        let phase = trees.phases().into_iter().find(|phase| holds(phase, counter))?;
        let ir::Stmt::Loop(root) = phase.stmt else { return None };
        let pinned = || Refusal::new("one PE owns all that the loop writes, and runs it");
        repeated(root.counter).or_else(|| (!phase.partitions.is_empty()).then(pinned))
    };
    let mut verdict = |counter: VariableId| {
        let is_around = steps.iter().any(
            |step| matches!(step, Tree::For { source: inner, .. } if inner.counter == counter),
        );
        let phase = shared.iter().find(|phase| divides(phase, counter));
        let in_task = describer.is_at_top_of_task(counter);
        match (phase, obstacles.remove(&counter).or_else(|| repeated(counter))) {
            (Some(phase), _) => Verdict::Parallel(describer.notes(phase)),
            _ if teams().flat_map(Nest::parallel_loops).any(|own| own == counter) => {
                Verdict::Parallel(Vec::new())
            }
            (_, Some(obstacle)) if in_task == Some(true) => Verdict::Task(obstacle),
            _ if in_task.is_some() => Verdict::Inside,
            (_, Some(obstacle)) if is_around => Verdict::Around(obstacle),
            (_, Some(obstacle)) => Verdict::Sequential(obstacle),
            _ if shared.iter().any(|phase| holds(phase, counter)) => Verdict::Inside,
            _ => Verdict::Sequential(whole(counter).unwrap_or_else(|| {
                Refusal::new("it is in the midst of an expression")
                    .advise(Advice::NameWithLet("its value"))
            })),
        }
    };
    let loops = region.nodes().flat_map(Node::loops).map(|inner| {
        let span = region[inner.counter].span;
        let is_here = |own: &&ir::Reread| own.loops.is_some_and(|own| own.start() == span.start());
        let callee = region.rereads.iter().find(is_here).map(|own| own.name.clone());
        Loop { callee, ..Loop::new(span, verdict(inner.counter)) }
    });
    let is_constant = |inner: &ir::Loop| model.trips(inner.counter).is_some();
    let report = super::Region {
        span,
        is_small: region.nodes().flat_map(Node::loops).all(is_constant)
            && !region.nodes().any(|node| node.has_form(|form| *form == Form::Opaque))
            && cost::weighted(&region.body, model, &cost::cycles) < FEWEST_CYCLES,
        needs_large_arrays: trees
            .phases()
            .iter()
            .flat_map(|phase| &phase.ordered)
            .any(|own| !own.has_log && own.folds.is_empty() && own.owned.is_some()),
        unseen_types: Vec::new(),
        dominant_values: describer.dominant_values(),
        transfers: describer.transfers(span),
        ownership: region.array_ids().map(|array| describer.ownership(array)).collect(),
        transformations: describer.transformations(),
        declined: describer.declined(),
        graphs: describer.graphs(span),
        guards: context
            .guards
            .chunk_by(|one, other| one.hazard == other.hazard)
            .map(|guards| describer.guard(guards))
            .chain(trees.phases().iter().flat_map(|phase| &phase.inspector).map(|inspector| {
                Guard { hazard: inspector.hazard(region), conditions: Vec::new() }
            }))
            .chain(trees.phases().iter().flat_map(|phase| &phase.row_starts).map(|own| Guard {
                hazard: own.hazard(region),
                conditions: vec![format!("`{}` never falls", region[own.starts].name)],
            }))
            .collect(),
        synchronisations: steps
            .iter()
            .flat_map(|step| {
                describer.within(step).into_iter().chain(describer.synchronisation(step))
            })
            .collect(),
    };
    (loops.collect(), report)
}

pub(super) struct Describer<'a> {
    pub(super) region: &'a Region,
    pub(super) model: &'a Model,
    pub(super) trees: &'a [Tree<'a>],
    pub(super) context: &'a Context<'a>,
}

impl Describer<'_> {
    fn notes(&self, phase: &Phase<'_>) -> Vec<String> {
        let scalars = phase
            .scalars
            .iter()
            .map(|(&id, &role)| format!("`{}` {}", self.region[id].name, self.role(role)));
        let scratch = phase.scratch.iter().map(|&id| {
            format!(
                "each PE has its own `{}`, and the last iteration's values are kept",
                self.region[id].name
            )
        });
        scalars.chain(scratch).collect()
    }

    pub(super) fn is_repeated(&self, phase: &Phase<'_>) -> bool {
        (self.region.target == Target::Distributed) && phase.partitions.is_empty()
    }

    fn role(&self, role: Role) -> String {
        let words = match role {
            Role::Follows(leader) => return format!("goes with `{}`", self.region[leader].name),
            Role::Induction => "follows from the counter",
            Role::Private => "is private to each PE",
            Role::Last => "is private to each PE, and its last value is kept",
            Role::Broadcast => "is assigned by the first PE",
            Role::And | Role::Or | Role::Xor => "is a reduction of bits",
            Role::InTurn => {
                "is passed from PE to PE, so they take turns. `reassociate` would let them work at once"
            }
            Role::WrappingSum | Role::IntegerSum => "is a sum of integers",
            Role::Best { wins, .. } if wins[0].is_gt() => "is a maximum",
            Role::Best { .. } => "is a minimum",
            Role::Regrouped { is_product: true } => "is a regrouped product",
            Role::Regrouped { .. } => "is a regrouped sum",
            Role::Ordered => "is updated in the original order",
        };
        words.to_owned()
    }

    /// `guards` have one hazard.
    fn guard(&self, guards: &[analysis::Guard]) -> Guard {
        let condition = |guard: &analysis::Guard| {
            let all = |naturals: &Vec<Poly>| {
                naturals
                    .iter()
                    .map(|natural| self.inequality(natural))
                    .collect::<Vec<_>>()
                    .join(" && ")
            };
            guard.alternatives.iter().map(all).collect::<Vec<_>>().join(" || ")
        };
        let hazard = guards[0].hazard;
        // Those against overflow are many, and name types that only rustc knows.
        let mut conditions: Vec<_> =
            guards.iter().filter(|_| hazard != Hazard::Overflow).map(condition).collect();
        if hazard == Hazard::Arm {
            let symbols = guards
                .iter()
                .flat_map(|guard| guard.alternatives.iter().flatten())
                .flat_map(Poly::symbols);
            conditions = symbols.map(|truth| self.poly(&truth.into())).collect();
        }
        conditions.sort_unstable();
        conditions.dedup();
        Guard { hazard: hazard.describe(self.region), conditions }
    }

    fn inequality(&self, natural: &Poly) -> String {
        let greater = natural.positive_terms();
        format!("{} <= {}", self.poly(&(&greater - natural)), self.poly(&greater))
    }

    pub(super) fn poly(&self, poly: &Poly) -> String {
        poly.spell(|symbol| match symbol {
            Symbol::Counter(id) | Symbol::OtherCounter(id) | Symbol::Parameter(id) => {
                self.region[id].name.clone()
            }
            Symbol::Extent(array, dimension) => {
                format!("{}{}.len()", self.region[array].name, "[_]".repeat(dimension))
            }
            Symbol::Invariant(index) => self.expr(&self.model.invariants[&index].0.value),
            Symbol::Index(line) => PES[line].to_owned(),
            Symbol::ListLength | Symbol::ListOwner(_) | Symbol::Quotient(_) => "_".to_owned(),
            Symbol::Least(_) => "MIN".to_owned(),
            Symbol::Greatest(_) => "MAX".to_owned(),
            Symbol::Derived(index) => {
                let Derived { function, operands } = &self.model.derived[&index];
                let [left, right] = operands.each_ref().map(|operand| self.poly(operand));
                match function {
                    Function::Quotient => format!("(({left}) / ({right}))"),
                    Function::Least => format!("min({left}, {right})"),
                    Function::Greatest => format!("max({left}, {right})"),
                }
            }
        })
    }

    /// For an invariant. Casts and conversions are left out.
    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Literal { text, .. } => text.clone(),
            Expr::Variable(id) => self.region[*id].name.clone(),
            Expr::Extent(array, dimension) => self.poly(&Symbol::Extent(*array, *dimension).into()),
            Expr::Element(access) => self.region.sites[access.id.0].1.clone(),
            Expr::Unary(operator, operand) => format!("{}{}", operator.symbol, self.expr(operand)),
            Expr::Binary(left, operator, right) => {
                format!("({} {} {})", self.expr(left), operator.symbol, self.expr(right))
            }
            Expr::Apply(Apply { form, operands, .. }) => {
                let operands =
                    Vec::from_iter(operands.iter().map(|operand| self.expr(operand))).join(", ");
                if let Form::Method(name, _) = form {
                    format!("{name}({operands})")
                } else {
                    operands
                }
            }
            Expr::Block(_, Some(tail)) => self.expr(tail),
            _ => "..".to_owned(),
        }
    }

    fn ordering(&self, kind_of_meeting: &'static str, accesses: [AccessId; 2]) -> Synchronisation {
        let conflict = accesses.map(|id| &self.model.accesses[&id]);
        let [first, second] =
            conflict.map(|reference| if reference.is_write() { "writes" } else { "reads" });
        let [(one_span, one), (other_span, other)] = accesses.map(|id| &self.region.sites[id.0]);
        let cause = format!(
            "one PE {first} `{one}` before another {second} `{other}` ({} dependence)",
            dependence::kind(conflict)
        );
        let labels = vec![
            (*one_span, format!("one PE {first} this")),
            (*other_span, format!("then another {second} this")),
        ];
        Synchronisation { kind: kind_of_meeting, cause, labels }
    }

    /// The barriers inside a phase.
    fn within(&self, step: &Tree<'_>) -> Vec<Synchronisation> {
        let Tree::Phase(phase) = step else { return Vec::new() };
        let barriers = phase
            .body
            .all()
            .into_iter()
            .filter(|tree| matches!(tree, Tree::Barrier(_)))
            .filter_map(|tree| self.synchronisation(tree));
        let saving = phase.saved.iter().map(|saved| Synchronisation {
            kind: "barrier",
            cause: "each PE saves some of the next one's elements before they are overwritten"
                .to_owned(),
            labels: saved
                .reads
                .iter()
                .map(|read| (self.region.sites[read.0].0, "this is saved".to_owned()))
                .collect(),
        });
        barriers.chain(saving).collect()
    }

    fn synchronisation(&self, step: &Tree<'_>) -> Option<Synchronisation> {
        let site = |id: AccessId| &self.region.sites[id.0];
        Some(match step {
            Tree::Barrier(Some(accesses)) => self.ordering("barrier", *accesses),
            Tree::Graph(graph) => self.end_of(graph),
            Tree::Neighbours { cause, .. } => self.ordering("neighbour flags", *cause),
            Tree::If { condition, is_broadcast: true, .. } => {
                let labels = Node::Expr(condition)
                    .accesses()
                    .into_iter()
                    .map(|id| (site(id).0, "the condition reads this".to_owned()))
                    .collect();
                Synchronisation {
                    kind: "broadcast",
                    cause: "the first PE decides a condition for all".to_owned(),
                    labels,
                }
            }
            Tree::Phase(phase) if phase.is_dependent() => Synchronisation {
                kind: "barrier",
                cause: "the PEs wait for each other's chunks".to_owned(),
                labels: vec![(
                    self.region[phase.divided()?.counter].span,
                    "after this loop".to_owned(),
                )],
            },
            Tree::Phase(phase) if phase.combines() && !self.is_repeated(phase) => {
                let combined: Vec<_> =
                    phase.scalars.iter().filter(|(_, role)| role.is_combined()).collect();
                let causes: Vec<_> = combined
                    .iter()
                    .map(|&(&id, &role)| format!("`{}` {}", self.region[id].name, self.role(role)))
                    .collect();
                let labels = phase
                    .divided()
                    .map(|inner| (self.region[inner.counter].span, "after this loop".to_owned()));
                let kind = if labels.is_some() { "reduction" } else { "broadcast" };
                Synchronisation {
                    kind,
                    cause: causes.join("; "),
                    labels: labels.into_iter().collect(),
                }
            }
            _ => return None,
        })
    }
}
