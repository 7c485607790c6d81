//! Finds the loops in which iteration `i` keeps to `values[starts[i]..starts[i + 1]]`.
//!
//! Such rows do not overlap if `starts` never falls, which is tested before the region.

use super::Model;
use crate::collections::{Map, Set};
use crate::ir::{Apply, ArrayId, Expr, Form, Loop, Node, Region, Stmt, TypeId, VariableId};
use crate::math::Poly;
use crate::target::Feature;

/// An array whose elements must be integers that never fall.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RowStarts {
    pub(crate) starts: ArrayId,
    /// The array whose rows they mark.
    pub(crate) values: ArrayId,
    /// The types that they are cast to on the way, each of which must hold them.
    pub(crate) casts: Set<TypeId>,
}

impl RowStarts {
    pub(super) fn of(
        values: ArrayId,
        inner: &Loop,
        region: &Region,
        model: &Model,
    ) -> Option<Self> {
        region.target.has(Feature::Speculation).then_some(())?;
        let mut rows = Rows::new(inner, region, model);
        let accesses = inner.nodes().flat_map(Node::elements).filter(|own| own.array == values);
        let mut found = Vec::new();
        for access in accesses {
            rows.loops.extend(access.run.as_deref().map(|run| (run.counter, run)));
            found.push(rows.row_of(&access.subscripts[0])?);
        }
        let (starts, position) = found.first()?;
        let offset = position - &Poly::counter(inner.counter);
        (offset.is_invariant() && found.iter().all(|own| *own == found[0])).then_some(Self {
            starts: *starts,
            values,
            casts: rows.casts,
        })
    }

    pub(crate) fn hazard(&self, region: &Region) -> String {
        format!(
            "the rows of `{}` that `{}` marks may overlap",
            region[self.values].name, region[self.starts].name
        )
    }
}

/// An element of an array of starts, which also stands for the row that begins there.
type Start = (ArrayId, Poly);

struct Rows<'a> {
    region: &'a Region,
    model: &'a Model,
    /// The iteration's locals that keep their first values, and its loops.
    lets: Map<VariableId, &'a Expr>,
    loops: Map<VariableId, &'a Loop>,
    changed: Set<VariableId>,
    casts: Set<TypeId>,
}

impl<'a> Rows<'a> {
    fn new(inner: &'a Loop, region: &'a Region, model: &'a Model) -> Self {
        let nodes = Stmt::descendants(&inner.body);
        let changed = Set::from_iter(nodes.iter().filter_map(|node| node.target()?.root()));
        let (mut lets, mut loops) = (Map::new(), Map::new());
        for node in nodes {
            match node {
                Node::Stmt(Stmt::Let { variable, value: Some(value), .. }) => {
                    _ = lets.insert(*variable, value)
                }
                Node::Stmt(Stmt::Loop(own)) => _ = loops.insert(own.counter, own),
                _ => {}
            }
        }
        lets.retain(|id, _| !changed.contains(id));
        loops.retain(|id, _| !changed.contains(id));
        Self { region, model, lets, loops, changed, casts: Set::new() }
    }

    fn definition(&self, expr: &'a Expr) -> &'a Expr {
        match expr.bare() {
            Expr::Variable(id) if self.lets.contains_key(id) => self.definition(self.lets[id]),
            Expr::Block(stmts, Some(tail)) if stmts.is_empty() => self.definition(tail),
            other => other,
        }
    }

    /// Also looks through casts. That is right only for a value between 0 and the last start.
    fn resolve(&mut self, expr: &'a Expr) -> &'a Expr {
        match self.definition(expr) {
            Expr::Apply(Apply {
                form: Form::Cast { ty, is_to_float: false }, operands, ..
            }) => {
                self.casts.insert(*ty);
                self.resolve(&operands[0])
            }
            other => other,
        }
    }

    /// The operands of an operator, or of the method that the front end uses for it.
    fn operands(&mut self, expr: &'a Expr, names: &[&str]) -> Option<[&'a Expr; 2]> {
        match self.resolve(expr) {
            Expr::Binary(left, operator, right) if names.contains(&operator.symbol) => {
                Some([left, right])
            }
            Expr::Apply(Apply { form: Form::Method(name, _), operands, .. })
                if names.contains(name) =>
            {
                <&[Expr; 2]>::try_from(&operands[..]).ok().map(<[Expr; 2]>::each_ref)
            }
            _ => None,
        }
    }

    fn start(&mut self, expr: &'a Expr) -> Option<Start> {
        let Expr::Element(access) = self.resolve(expr) else { return None };
        let [Some(position)] = &self.model.accesses[&access.id].subscripts[..] else { return None };
        (access.field.is_none() && !self.region[access.array].is_written)
            .then(|| (access.array, position.clone()))
    }

    fn row_between(&mut self, start: &'a Expr, end: &'a Expr) -> Option<Start> {
        let (start, end) = (self.start(start)?, self.start(end)?);
        (end == (start.0, &start.1 + 1)).then_some(start)
    }

    /// The row that a subscript lies in.
    fn row_of(&mut self, subscript: &'a Expr) -> Option<Start> {
        let (checks, subscript) = match self.resolve(subscript) {
            Expr::Block(stmts, Some(tail)) => (&stmts[..], &**tail),
            other => (&[][..], other),
        };
        if let Some([start, end]) = self.range_of(subscript) {
            return self.row_between(start, end);
        }
        let [start, offset] = self.operands(subscript, &["+", "advance"])?;
        let row = self.start(start)?;
        let mut lengths = Vec::from_iter(self.range_of(offset).and_then(|[first, end]| {
            matches!(self.definition(first), Expr::Literal { integer: Some(0..), .. })
                .then_some(end)
        }));
        // The check of a subscript into a sub-slice, which is a `usize`.
        for stmt in checks {
            if let Stmt::Require(required) = stmt
                && let Expr::Binary(left, operator, right) = required.condition.bare()
                && operator.symbol == "<"
                && required.array.is_some()
                && left.is_same_value(offset)
                && Node::Expr(offset).variables().is_disjoint(&self.changed)
            {
                lengths.push(right);
            }
        }
        lengths.into_iter().any(|length| self.is_within(length, &row)).then_some(row)
    }

    /// The start and the end of the loop that a counter belongs to.
    fn range_of(&mut self, counter: &'a Expr) -> Option<[&'a Expr; 2]> {
        let Expr::Variable(id) = self.resolve(counter) else { return None };
        let range = self.loops.get(id)?.range.as_ref().filter(|range| !range.is_inclusive)?;
        Some([&range.start, range.end.as_ref()?])
    }

    /// Whether a length is at most that of the row.
    fn is_within(&mut self, length: &'a Expr, row: &Start) -> bool {
        // The other operand may be negative, and so large once it is cast.
        if let Expr::Apply(Apply { form: Form::Method("min", _), operands, .. }) =
            self.definition(length)
        {
            return operands.iter().any(|own| self.is_within(own, row));
        }
        let ends = self.operands(length, &["-", "span"]);
        ends.and_then(|[end, start]| self.row_between(start, end)).as_ref() == Some(row)
    }
}
