//! Checks a plan by running its region on small numbers, one iteration at a time.
//!
//! It computes subscripts from the IR with an interpreter of its own, and shares nothing with the
//! dependence tests. From the model it takes only what the generated code relies on, to compare it
//! with what really happens. Every integer is a `usize`; every other value is unknown.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{
    Access, AccessId, Adaptor, ArrayId, Expr, Loop, Place, Region, Stmt, VariableId, VariableKind,
};
use crate::model::{Function, Model};
use crate::plan::{Placement, Plan, Step};
use crate::poly::{Poly, Symbol};

/// The values of one call.
pub(crate) struct Inputs<'a> {
    pub(crate) pes: i128,
    /// By name. `None` is not an integer.
    pub(crate) scalar: &'a dyn Fn(&str) -> Option<i128>,
    /// By name and dimension.
    pub(crate) extent: &'a dyn Fn(&str, usize) -> i128,
}

/// Says whether the guards let the plan run, or else what is wrong with it.
pub(crate) fn check(
    region: &Region,
    model: &Model,
    plan: &Plan<'_>,
    inputs: &Inputs<'_>,
) -> Result<bool, String> {
    let outer = region.variables.iter().enumerate().filter(|(_, variable)| {
        !matches!(variable.kind, VariableKind::Counter | VariableKind::Local { .. })
    });
    let mut run = Run {
        region,
        model,
        plan,
        inputs,
        values: outer
            .map(|(index, variable)| (VariableId(index), (inputs.scalar)(&variable.name)))
            .collect(),
        counters: BTreeMap::new(),
        runner: None,
        since_barrier: BTreeMap::new(),
        windows: Vec::new(),
    };
    if !run.guards_pass() {
        return Ok(false);
    }
    run.steps(&plan.steps).map(|()| true)
}

type Element = (ArrayId, Vec<i128>);
/// A PE, or `None` for all of them.
type Runner = Option<i128>;
type Checked<T = ()> = Result<T, String>;

struct Run<'a> {
    region: &'a Region,
    model: &'a Model,
    plan: &'a Plan<'a>,
    inputs: &'a Inputs<'a>,
    /// The user's variables, as the source computes them.
    values: BTreeMap<VariableId, Option<i128>>,
    /// The model's counters, as the generated code does.
    counters: BTreeMap<VariableId, i128>,
    runner: Runner,
    /// Who has used each element, and whether to write it.
    since_barrier: BTreeMap<Element, BTreeSet<(Runner, bool)>>,
    /// Those of the innermost loop: the accesses that may use each, and its elements.
    windows: Vec<(&'a [AccessId], BTreeSet<Element>)>,
}

impl<'a> Run<'a> {
    fn guards_pass(&self) -> bool {
        let is_natural = |poly: &Poly| self.try_poly(poly).map(|value| value >= 0);
        let all_defined =
            self.model.derived.keys().all(|&index| self.symbol(Symbol::Derived(index)).is_some());
        all_defined
            && self.plan.guards.iter().all(|guard| {
                guard.reached.iter().any(|poly| is_natural(poly) == Some(false))
                    || guard
                        .alternatives
                        .iter()
                        .any(|all| all.iter().all(|poly| is_natural(poly) == Some(true)))
            })
    }

    fn steps(&mut self, steps: &'a [Step<'a>]) -> Checked {
        for step in steps {
            self.runner = None;
            match step {
                Step::Barrier => self.since_barrier.clear(),
                Step::Repeat(inner, body) => self.iterate(inner, |run| run.steps(body))?,
                Step::Branch { condition, then, otherwise } => {
                    let condition =
                        self.expr(condition)?.ok_or("the PEs may take different branches")?;
                    self.steps(if condition != 0 { then } else { otherwise })?;
                }
                Step::Phase(stmt, placement) => self.phase(stmt, placement)?,
            }
        }
        Ok(())
    }

    fn phase(&mut self, stmt: &'a Stmt, placement: &Placement) -> Checked {
        let range_of =
            |space: &usize| [&self.plan.spaces[*space].start, &self.plan.spaces[*space].end];
        let (inner, range, offset) = match (placement, stmt) {
            (Placement::Aligned { space, offset }, Stmt::Loop(inner)) => {
                (inner, range_of(space), self.poly(offset))
            }
            (Placement::Blocks, Stmt::Loop(inner)) => {
                let bounds = &self.model.bounds[&inner.counter];
                (inner, [&bounds.start, &bounds.end], 0)
            }
            (Placement::Aligned { .. } | Placement::Blocks, _) => {
                return Err("only a loop can be divided".into());
            }
            (Placement::Owner { space, position }, _) => {
                self.runner = Some(self.owner(range_of(space), self.poly(position)));
                return self.stmt(stmt);
            }
            (Placement::First | Placement::Everywhere, _) => {
                self.runner = (*placement == Placement::First).then_some(0);
                return self.stmt(stmt);
            }
        };
        self.iterate(inner, |run| {
            run.runner = Some(run.owner(range, run.counters[&inner.counter] + offset));
            run.stmts(&inner.body)
        })
    }

    /// Any division into blocks must do, so this is not the runtime's.
    fn owner(&self, [start, end]: [&Poly; 2], position: i128) -> i128 {
        let (start, length) = (self.poly(start), self.poly(end) - self.poly(start));
        ((position - start) * self.inputs.pes / length.max(1)).clamp(0, self.inputs.pes - 1)
    }

    fn stmts(&mut self, stmts: &'a [Stmt]) -> Checked {
        stmts.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> Checked {
        match stmt {
            Stmt::Loop(inner) => self.iterate(inner, |run| run.stmts(&inner.body)),
            Stmt::If { condition, then, otherwise } => {
                let condition = self.expr(condition)?;
                let branches = [
                    (then, condition != Some(0)),
                    (otherwise, condition.is_none_or(|value| value == 0)),
                ];
                branches
                    .into_iter()
                    .filter(|(_, may_run)| *may_run)
                    .try_for_each(|(branch, _)| self.stmts(branch))
            }
            Stmt::Let(binding) => self
                .expr(&binding.value)
                .map(|value| _ = self.values.insert(binding.variable, value)),
            Stmt::Assign { place, value, .. } => {
                self.expr(value)?;
                match place {
                    Place::Local(local) => Ok(_ = self.values.insert(*local, None)),
                    Place::Element(access) => self.access(access, true),
                }
            }
        }
    }

    /// Runs the source's iterations, and checks that the model's are the same ones in the same order.
    fn iterate(&mut self, inner: &'a Loop, mut body: impl FnMut(&mut Self) -> Checked) -> Checked {
        let written = self.iterations(inner)?;
        let Some(bounds) = self.model.bounds.get(&inner.counter) else {
            let values =
                written.map_or(vec![None; 2], |values| values.into_iter().map(Some).collect());
            return values.into_iter().try_for_each(|value| {
                self.values.insert(inner.counter, value);
                body(self)
            });
        };
        let mut counters: Vec<_> = (self.poly(&bounds.start)..self.poly(&bounds.end)).collect();
        if bounds.is_reversed {
            counters.reverse();
        }
        let modelled: Vec<_> = counters
            .iter()
            .map(|&counter| self.at(inner.counter, counter).poly(&bounds.value))
            .collect();
        if written.as_ref() != Some(&modelled) {
            return Err(format!("a loop runs over {written:?}, but its model over {modelled:?}"));
        }

        for window in self.plan.windows.get(&inner.counter).into_iter().flatten() {
            let write = &self.model.accesses[&window.accesses[0]];
            let mut elements = BTreeSet::new();
            for &counter in &counters {
                let run = self.at(inner.counter, counter);
                elements.insert((
                    write.array,
                    write.subscripts.iter().flatten().map(|poly| run.poly(poly)).collect(),
                ));
            }
            elements.iter().try_for_each(|element| self.check_bounds(element))?;
            self.windows.push((&window.accesses, elements));
        }
        for (counter, value) in counters.into_iter().zip(modelled) {
            self.at(inner.counter, counter).values.insert(inner.counter, Some(value));
            body(self)?;
        }
        self.windows.clear();
        Ok(())
    }

    fn at(&mut self, counter: VariableId, value: i128) -> &mut Self {
        self.counters.insert(counter, value);
        self
    }

    fn iterations(&mut self, inner: &'a Loop) -> Checked<Option<Vec<i128>>> {
        let (Some(start), Some(end)) = (self.expr(&inner.start)?, self.expr(&inner.end)?) else {
            return Ok(None);
        };
        let mut values: Vec<_> = (start..end + i128::from(inner.is_inclusive)).collect();
        for adaptor in &inner.adaptors {
            match adaptor {
                Adaptor::Rev(_) => values.reverse(),
                Adaptor::StepBy(_, step) => {
                    let Some(step @ 1..) = self.expr(step)? else { return Ok(None) };
                    values = values.into_iter().step_by(step as usize).collect();
                }
            }
        }
        Ok(Some(values))
    }

    fn access(&mut self, access: &'a Access, is_write: bool) -> Checked {
        let mut element = (access.array, Vec::new());
        let modelled = &self.model.accesses[&access.id].subscripts;
        for (dimension, (subscript, modelled)) in access.subscripts.iter().zip(modelled).enumerate()
        {
            let (actual, modelled) =
                (self.expr(subscript)?, modelled.as_ref().map(|poly| self.poly(poly)));
            if modelled.is_some() && actual != modelled {
                return Err(format!("a subscript is {actual:?}, but its model is {modelled:?}"));
            }
            // Any other subscript is checked, so it reaches some element or panics.
            let arbitrary = || self.since_barrier.len() as i128 * 7;
            let extent = self.extent(access.array, dimension).max(1);
            element.1.push(modelled.unwrap_or_else(|| actual.unwrap_or_else(arbitrary) % extent));
        }
        if modelled.iter().all(Option::is_some) {
            self.check_bounds(&element)?;
        }
        for (accesses, elements) in &self.windows {
            if accesses.contains(&access.id) != elements.contains(&element) {
                return Err(format!("{element:?} is on the wrong side of a window"));
            }
        }

        let users = self.since_barrier.entry(element.clone()).or_default();
        users.insert((self.runner, is_write));
        let is_shared = |other: Runner| other.is_none() || other != self.runner;
        match users
            .iter()
            .find(|&&(other, other_writes)| (is_write || other_writes) && is_shared(other))
        {
            Some((other, _)) => Err(format!("{other:?} and {:?} race on {element:?}", self.runner)),
            None => Ok(()),
        }
    }

    fn check_bounds(&self, element @ (array, subscripts): &Element) -> Checked {
        let is_inside =
            |(dimension, subscript)| (0..self.extent(*array, dimension)).contains(subscript);
        if subscripts.iter().enumerate().all(is_inside) {
            Ok(())
        } else {
            Err(format!("{element:?} is out of bounds"))
        }
    }

    /// `None` also stands for an overflow, so a model that relies on the value will differ from it.
    fn expr(&mut self, expr: &'a Expr) -> Checked<Option<i128>> {
        Ok(match expr {
            Expr::Literal { integer, .. } => integer.map(i128::from),
            Expr::Variable(variable) => self.values[variable],
            Expr::Element(access) => self.access(access, false).map(|()| None)?,
            Expr::Paren(inner) => self.expr(inner)?,
            Expr::Cast { operand, is_to_float, .. } => self.expr(operand)?.filter(|_| !is_to_float),
            Expr::Unary(operator, operand) => {
                self.expr(operand)?.filter(|_| operator.symbol == "!").map(|truth| 1 - truth)
            }
            Expr::Binary(left, operator, right) => match (self.expr(left)?, operator.symbol) {
                (decided @ Some(0), "&&") | (decided @ Some(1), "||") => decided,
                (left, symbol) => match (left, symbol, self.expr(right)?) {
                    (_, "&&", decided @ Some(0)) | (_, "||", decided @ Some(1)) => decided,
                    (left, _, right) => {
                        left.zip(right).and_then(|(left, right)| apply(symbol, left, right))
                    }
                },
            },
            Expr::Method(call) => {
                let receiver = self.expr(&call.receiver)?;
                let arguments: Vec<_> = call
                    .arguments
                    .iter()
                    .map(|argument| self.expr(argument))
                    .collect::<Checked<_>>()?;
                receiver
                    .zip(arguments.first().copied().flatten())
                    .and_then(|(left, right)| apply(&call.spelling, left, right))
            }
            Expr::If { condition, then, otherwise } => match self.expr(condition)? {
                Some(truth) => self.expr(if truth != 0 { then } else { otherwise })?,
                None => self.expr(then).and_then(|_| self.expr(otherwise)).map(|_| None)?,
            },
            Expr::Block(bindings, tail) => {
                for binding in bindings {
                    let value = self.expr(&binding.value)?;
                    self.values.insert(binding.variable, value);
                }
                self.expr(tail)?
            }
        })
    }

    fn poly(&self, poly: &Poly) -> i128 {
        self.try_poly(poly).expect("the guards have passed")
    }

    fn try_poly(&self, poly: &Poly) -> Option<i128> {
        let product = |symbols: &[Symbol]| {
            symbols.iter().map(|&symbol| self.symbol(symbol)).product::<Option<i128>>()
        };
        poly.terms()
            .map(|(monomial, coefficient)| Some(product(&monomial.0)? * i128::from(coefficient)))
            .sum()
    }

    fn symbol(&self, symbol: Symbol) -> Option<i128> {
        match symbol {
            Symbol::Counter(counter) | Symbol::OtherCounter(counter) => {
                self.counters.get(&counter).copied()
            }
            Symbol::Parameter(variable) => self.values[&variable],
            Symbol::Extent(array, dimension) => Some(self.extent(array, dimension)),
            Symbol::Least(_) => Some(0),
            Symbol::Greatest(_) => Some(1 << 62),
            Symbol::Derived(index) => {
                let derived = &self.model.derived[&index];
                let (left, right) =
                    (self.try_poly(&derived.operands[0])?, self.try_poly(&derived.operands[1])?);
                match derived.function {
                    Function::Quotient => left.checked_div(right),
                    Function::Least => Some(left.min(right)),
                    Function::Greatest => Some(left.max(right)),
                }
            }
        }
    }

    fn extent(&self, array: ArrayId, dimension: usize) -> i128 {
        (self.inputs.extent)(&self.region[array].name, dimension)
    }
}

fn apply(operation: &str, left: i128, right: i128) -> Option<i128> {
    let value = match operation {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "min" => left.min(right),
        "max" => left.max(right),
        "saturating_sub" => (left - right).max(0),
        "&&" | "||" => right,
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        _ => return None,
    };
    (value >= 0).then_some(value)
}
