//! Finds the arrays that each iteration of a loop fills for itself before it reads them.

use super::{ArrayRef, Inspector, Model};
use crate::ir::{ArrayId, Loop, Node, Region, Store, Usage, VariableId};
use crate::math::{Poly, Symbol, may_hold};

/// How many questions the solver is asked about one array.
const BUDGET: usize = 2000;

/// The work arrays of a loop.
#[derive(Default)]
pub(crate) struct Private {
    proved: Vec<ArrayId>,
    /// Those that an inspector must vouch for.
    likely: Vec<Store>,
}

impl Private {
    /// Begins with the arrays that the region itself declares.
    pub(crate) fn locals(inner: &Loop, region: &Region, model: &Model) -> Self {
        let is_local_to_loop = |&id: &VariableId| {
            let mentions = |node: Node<'_>| node.mentions(id);
            inner.nodes().map(mentions).sum::<usize>() == region.nodes().map(mentions).sum()
        };
        let arrays =
            (&inner.assigned() & &region.local_arrays).into_iter().filter(is_local_to_loop);
        let likely =
            arrays.map(Store::Local).filter(|&store| is_likely(store, inner, region, model));
        Self { proved: Vec::new(), likely: likely.collect() }
    }

    pub(crate) fn admit_proved(
        &mut self,
        array: ArrayId,
        inner: &Loop,
        region: &Region,
        model: &Model,
    ) -> bool {
        let is_private = is_private(array, inner, region, model);
        self.proved.extend(is_private.then_some(array));
        is_private
    }

    pub(crate) fn admit_likely(
        &mut self,
        array: ArrayId,
        inner: &Loop,
        region: &Region,
        model: &Model,
    ) -> bool {
        let store = Store::Array(array);
        let is_likely = can_be_copied(array, region) && is_likely(store, inner, region, model);
        self.likely.extend(is_likely.then_some(store));
        is_likely
    }

    pub(crate) fn has(&self, store: Store) -> bool {
        self.likely.contains(&store)
            || matches!(store, Store::Array(array) if self.proved.contains(&array))
    }

    pub(crate) fn arrays(&self, region: &Region) -> Vec<ArrayId> {
        region.array_ids().filter(|&id| self.has(Store::Array(id))).collect()
    }

    /// For those that are not proved to be private.
    pub(crate) fn inspector<'r>(
        self,
        inner: &'r Loop,
        region: &'r Region,
    ) -> Option<Inspector<'r>> {
        (!self.likely.is_empty()).then(|| Inspector::new(self.likely, inner, region))
    }
}

fn is_likely(store: Store, inner: &Loop, region: &Region, model: &Model) -> bool {
    let elements = inner.nodes().flat_map(Node::elements);
    let first = elements.into_iter().find(|access| Store::Array(access.array) == store);
    region.may_read_ahead()
        && first.is_none_or(|access| access.usage != Usage::Read)
        && Inspector::is_promising(store, inner, region, model)
}

fn can_be_copied(array: ArrayId, region: &Region) -> bool {
    region.class_of(array).len() == 1 && region[array].pushes.is_none()
}

/// Whether no value passes through `array` from one iteration to another, and the last iteration
/// writes all that any does.
pub(crate) fn is_private(array: ArrayId, inner: &Loop, region: &Region, model: &Model) -> bool {
    if !can_be_copied(array, region) || inner.nodes().any(Node::jumps) {
        return false;
    }
    let coverage = Coverage { counter: inner.counter, model };
    let references = inner
        .accesses()
        .into_iter()
        .map(|access| &model.accesses[&access])
        .filter(|reference| reference.array == array);
    let (fills, uses): (Vec<_>, Vec<_>) =
        references.partition(|reference| coverage.is_alike_each_time(reference));
    let mut budget = BUDGET;
    uses.iter().all(|used| {
        let covers: Vec<_> =
            fills.iter().filter_map(|fill| coverage.covers(fill, used)).flatten().collect();
        let escapes = |case: &Vec<Poly>| {
            may_escape(
                &mut case.iter().map(|natural| coverage.of_use(natural, used)).collect(),
                &covers,
                &mut budget,
            )
        };
        used.field.is_none() && !used.domain.cases.iter().any(escapes)
    })
}

/// Compares what an iteration of the loop of `counter` reads with what it has written before.
struct Coverage<'m> {
    counter: VariableId,
    model: &'m Model,
}

impl Coverage<'_> {
    fn inner_counters<'t>(&self, reference: &'t ArrayRef) -> &'t [VariableId] {
        &reference.domain.counters[self.model.bounds[&self.counter].domain.counters.len()..]
    }

    /// None of these is negative, just when the loops around `reference` reach it.
    fn limits(&self, reference: &ArrayRef) -> Vec<Poly> {
        self.inner_counters(reference)
            .iter()
            .flat_map(|&counter| self.model.limits(counter))
            .collect()
    }

    /// Whether it surely replaces the same whole elements in every iteration.
    fn is_alike_each_time(&self, reference: &ArrayRef) -> bool {
        let is_alike = |poly: &Poly| !poly.is_lost() && !poly.has_counter(self.counter);
        reference.usage == Usage::Write
            && reference.field.is_none()
            && reference.conditions == self.model.bounds[&self.counter].conditions
            && reference.subscripts.iter().all(|subscript| subscript.as_ref().is_some_and(is_alike))
            && self.limits(reference).iter().all(is_alike)
    }

    /// Tells the inner counters of the use from those of a fill.
    fn of_use(&self, poly: &Poly, used: &ArrayRef) -> Poly {
        poly.rename(|symbol| match symbol {
            Symbol::Counter(counter) if self.inner_counters(used).contains(&counter) => {
                Symbol::OtherCounter(counter)
            }
            _ => symbol,
        })
    }

    /// Conjunctions on the iteration of `used`, under each of which `fill` has written its element.
    fn covers(&self, fill: &ArrayRef, used: &ArrayRef) -> Option<Vec<Vec<Poly>>> {
        let counters = self.inner_counters(fill);
        let shared = counters
            .iter()
            .zip(self.inner_counters(used))
            .take_while(|(one, other)| one == other)
            .count();
        let mut gaps = Vec::new();
        for (written, read) in fill.subscripts.iter().zip(&used.subscripts) {
            gaps.push(written.as_ref()? - &self.of_use(read.as_ref()?, used));
        }
        // Any iteration of the fill will do, so long as the conjunction says that it is the right one.
        let mut choices: Vec<(VariableId, Poly)> = Vec::new();
        let chosen = |poly: &Poly, choices: &[(VariableId, Poly)]| {
            choices
                .iter()
                .fold(poly.clone(), |poly, (counter, value)| poly.substitute(*counter, value))
        };
        for (level, &counter) in counters.iter().enumerate() {
            let solution = gaps.iter().map(|gap| chosen(gap, &choices)).find_map(|gap| {
                let sign = gap.coefficient(counter).as_constant().filter(|step| step.abs() == 1)?;
                let value = &Poly::counter(counter) - &(&gap * &sign.into());
                (!counters.iter().any(|&other| value.has_counter(other))).then_some(value)
            });
            let otherwise = || match level < shared {
                true => Symbol::OtherCounter(counter).into(),
                false => chosen(&self.model.bounds[&counter].start, &choices),
            };
            choices.push((counter, solution.unwrap_or_else(otherwise)));
        }

        let equal = |gap: Poly| [-&gap, gap];
        let mut naturals: Vec<_> = gaps
            .into_iter()
            .flat_map(equal)
            .chain(self.limits(fill))
            .map(|poly| chosen(&poly, &choices))
            .collect();
        let mut covers = Vec::new();
        for (counter, value) in &choices[..shared] {
            let lead = &Poly::from(Symbol::OtherCounter(*counter)) - value;
            let lead = if self.model.bounds[counter].is_reversed { -&lead } else { lead };
            covers.push([&naturals[..], &[&lead + -1]].concat());
            naturals.extend(equal(lead));
        }
        covers.extend((fill.order < used.order).then_some(naturals));
        covers.retain(|cover| !cover.iter().any(Poly::is_lost));
        Some(covers)
    }
}

/// Whether some iteration in `case` may be in none of `covers`.
fn may_escape(case: &mut Vec<Poly>, covers: &[Vec<Poly>], budget: &mut usize) -> bool {
    let Some((cover, rest)) = covers.split_first().filter(|_| *budget > 0) else { return true };
    if cover.iter().any(|natural| natural.as_constant().is_some_and(|constant| constant < 0)) {
        return may_escape(case, rest, budget);
    }
    cover.iter().filter(|natural| natural.as_constant().is_none()).any(|natural| {
        *budget = budget.saturating_sub(1);
        case.push(&-natural + -1);
        let escapes = may_hold(&[], case) && may_escape(case, rest, budget);
        case.pop();
        escapes
    })
}
