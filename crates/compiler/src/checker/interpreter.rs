//! Runs statements as the source means them, and compares each step with the model.

use std::collections::BTreeSet;

use super::memory::Element;
use super::{Checked, Checker, Stop};
use crate::ir::{Access, AccessId, Adaptor, Apply, Expr, Form, Loop, Stmt, Store, Takes};

/// For a loop whose end is unknown.
const SOME_ITERATIONS: usize = 4;

type Iteration<'b, 'a> = &'b mut dyn FnMut(&mut Checker<'a>) -> Checked;

impl<'a> Checker<'a> {
    pub(super) fn stmts(&mut self, stmts: &'a [Stmt]) -> Checked {
        stmts.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    pub(super) fn stmt(&mut self, stmt: &'a Stmt) -> Checked {
        self.in_turn(self.is_deferred(stmt), |this| this.run(stmt))
    }

    fn run(&mut self, stmt: &'a Stmt) -> Checked {
        self.trace.iter_mut().for_each(|trace| trace.begin(stmt, &self.counters));
        match stmt {
            Stmt::Loop(inner) => self.iterate(inner, &mut |run| run.stmts(&inner.body))?,
            Stmt::If { condition, then, otherwise } => {
                let holds = self.condition(condition)?;
                self.stmts(if holds { then } else { otherwise })?;
            }
            Stmt::Let { variable, value, .. } => {
                let value = value.as_ref().map_or(Ok(None), |value| self.expr(value))?;
                self.trace.iter_mut().for_each(|trace| trace.declare(*variable));
                self.values.insert(*variable, value);
                self.unassigned.remove(variable);
            }
            Stmt::Assign { place: place @ Expr::Variable(variable), operator, value } => {
                let mut value = self.expr(value)?;
                self.check_turn(*variable)?;
                if operator.symbol != "=" {
                    value = self.expr(place)?.zip(value).and_then(|(old, value)| {
                        apply(operator.symbol.trim_end_matches('='), old, value)
                    });
                }
                self.trace.iter_mut().for_each(|trace| trace.mention(*variable, true));
                self.values.insert(*variable, value);
                self.unassigned.remove(variable);
            }
            Stmt::Assign { place, value, .. } => _ = [self.expr(value)?, self.expr(place)?],
            Stmt::Eval(value) => _ = self.expr(value)?,
            Stmt::Break(counter) => return Err(Stop::Break(*counter)),
            Stmt::Continue(counter) => return Err(Stop::Continue(*counter)),
            Stmt::Require(required) => match self.expr(&required.condition)? {
                Some(1) => {}
                _ if self.model.guarded.contains(&required.id) => {
                    return Err("a requirement fails behind its guard".to_owned().into());
                }
                Some(_) => return Err(Stop::Panic),
                None => {}
            },
            Stmt::Swap(arrays) => self.memory.swap(*arrays),
        }
        Ok(())
    }

    pub(super) fn condition(&mut self, condition: &'a Expr) -> Checked<bool> {
        Ok(self.expr(condition)?.map_or_else(|| self.random.bool(), |truth| truth != 0))
    }

    /// Runs the source's iterations, and checks that the model's are the same ones in the same order.
    pub(super) fn iterate(&mut self, inner: &'a Loop, body: Iteration<'_, 'a>) -> Checked {
        let written = self.iterations(inner)?;
        let mut iterations: Vec<_> = match &written {
            Some(values) => values.iter().map(|&value| (0, Some(value))).collect(),
            None => vec![(0, None); SOME_ITERATIONS],
        };
        if let Some(bounds) = self.model.bounds.get(&inner.counter) {
            let counters = self.counter_values(inner);
            let modelled: Vec<_> = counters
                .iter()
                .map(|&counter| self.at(inner, counter).poly(&bounds.value))
                .collect();
            if written.as_ref() != Some(&modelled) {
                return Err(format!(
                    "a loop runs over {written:?}, but its model over {modelled:?}"
                )
                .into());
            }
            self.open_windows(inner, &counters)?;
            iterations
                .iter_mut()
                .zip(counters)
                .for_each(|(iteration, counter)| iteration.0 = counter);
        }
        let mut outcome = Ok(());
        for (counter, value) in iterations {
            self.at(inner, counter).values.insert(inner.counter, value);
            match body(self) {
                Err(Stop::Continue(target)) if target == inner.counter => {}
                Err(Stop::Break(target)) if target == inner.counter => break,
                Ok(()) => {}
                stop => {
                    outcome = stop;
                    break;
                }
            }
        }
        if self.context.windows.contains_key(&inner.counter.into()) {
            self.memory.windows.clear();
        }
        outcome
    }

    fn open_windows(&mut self, inner: &Loop, counters: &[i128]) -> Checked {
        for window in self.context.windows.get(&inner.counter.into()).into_iter().flatten() {
            let (Store::Array(array), mut elements) = (window.store, BTreeSet::new()) else {
                continue;
            };
            for &counter in counters {
                let run = self.at(inner, counter);
                elements
                    .insert((array, window.subscripts.iter().map(|poly| run.poly(poly)).collect()));
            }
            elements.iter().try_for_each(|element| self.check_bounds(element))?;
            let goes_through = |id: &AccessId| {
                let own = &self.model.accesses[id];
                own.array == array
                    && own
                        .subscripts
                        .iter()
                        .map(Option::as_ref)
                        .eq(window.subscripts.iter().map(Some))
            };
            self.memory
                .windows
                .push((inner.accesses().into_iter().filter(goes_through).collect(), elements));
        }
        Ok(())
    }

    fn at(&mut self, inner: &Loop, counter: i128) -> &mut Self {
        self.counters.insert(inner.counter, counter);
        self
    }

    pub(super) fn iterations(&mut self, inner: &'a Loop) -> Checked<Option<Vec<i128>>> {
        let Some((range, end)) =
            inner.range.as_ref().and_then(|range| Some((range, range.end.as_ref()?)))
        else {
            return Ok(None);
        };
        let (Some(start), Some(end)) = (self.expr(&range.start)?, self.expr(end)?) else {
            return Ok(None);
        };
        let mut values: Vec<_> = (start..end + i128::from(range.is_inclusive)).collect();
        for adaptor in &range.adaptors {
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

    /// Gives the element's value, if that is known.
    fn access(&mut self, access: &'a Access) -> Checked<Option<i128>> {
        let mut element = (access.array, Vec::new());
        let modelled = &self.model.accesses[&access.id].subscripts;
        for (dimension, (subscript, modelled)) in access.subscripts.iter().zip(modelled).enumerate()
        {
            let (actual, modelled) = (
                self.in_turn(false, |this| this.expr(subscript))?,
                modelled.as_ref().map(|poly| self.poly(poly)),
            );
            if modelled.is_some() && actual != modelled {
                return Err(
                    format!("a subscript is {actual:?}, but its model is {modelled:?}").into()
                );
            }
            // Any other subscript is checked, so it reaches some element or panics.
            let extent = self.extent(access.array, dimension);
            if modelled.is_none()
                && (extent == 0 || self.is_ragged(access.array) && actual >= Some(extent))
            {
                return Err(Stop::Panic);
            }
            element.1.push(
                modelled.unwrap_or_else(|| {
                    actual.unwrap_or_else(|| self.random.i128(0..1000)) % extent
                }),
            );
        }
        self.check_bounds(&element)?;
        self.check_lanes(access, &element)?;
        self.check_blocks(access, &element)?;
        if let Some(trace) = &mut self.trace {
            trace.access(
                access,
                element.clone(),
                (self.memory.holding(element.0), element.1.clone()),
            )?;
        }
        if let Some(strips) = &mut self.strips {
            strips
                .access(access, element.clone())
                .map_err(|fault| format!("in fused loops, positions {fault}"))?;
        }
        let value = self.row_start(&element);
        match self.memory.admit(access, &element)? {
            _ if self.has_copies => self.use_copies(access, element)?,
            true => self.use_shared(access, element)?,
            false => {}
        }
        Ok(value)
    }

    fn check_bounds(&self, element @ (array, subscripts): &Element) -> Checked {
        let is_inside =
            |(dimension, subscript)| (0..self.extent(*array, dimension)).contains(subscript);
        if subscripts.iter().enumerate().all(is_inside) {
            Ok(())
        } else {
            Err(format!("{element:?} is out of bounds").into())
        }
    }

    /// `None` also stands for an overflow, so a model that relies on the value will differ from it.
    pub(super) fn expr(&mut self, expr: &'a Expr) -> Checked<Option<i128>> {
        if self.is_logged(expr) {
            return self.in_turn(false, |this| this.expr(expr));
        }
        Ok(match expr {
            Expr::Literal { integer, .. } => integer.map(i128::from),
            Expr::Variable(variable) if self.unassigned.contains(variable) => {
                return Err(
                    format!("`{}` is read from a stale copy", self.region[*variable].name).into()
                );
            }
            Expr::Variable(variable) => {
                self.check_turn(*variable)?;
                self.trace.iter_mut().for_each(|trace| trace.mention(*variable, false));
                self.values.get(variable).copied().flatten()
            }
            Expr::Extent(array, dimension) => Some(self.extent(*array, *dimension)),
            Expr::Element(access) => match &access.run {
                Some(run) => {
                    self.iterate(run, &mut |run| run.access(access).map(drop)).map(|()| None)?
                }
                None => self.access(access)?,
            },
            Expr::Unary(operator, operand) => {
                self.expr(operand)?.filter(|_| operator.symbol == "!").map(|truth| 1 - truth)
            }
            Expr::Binary(left, operator, right) if matches!(operator.symbol, "&&" | "||") => {
                let holds = self.condition(left)?;
                if holds == (operator.symbol == "||") {
                    Some(holds.into())
                } else {
                    self.expr(right)?
                }
            }
            Expr::Binary(left, operator, right) => self
                .expr(left)?
                .zip(self.expr(right)?)
                .and_then(|(left, right)| apply(operator.symbol, left, right)),
            Expr::Apply(Apply { form, operands, .. }) => {
                let values: Vec<_> =
                    operands.iter().map(|operand| self.expr(operand)).collect::<Checked<_>>()?;
                match (form, &values[..]) {
                    (Form::Identity(_) | Form::Cast { is_to_float: false, .. }, &[value]) => value,
                    (Form::Method(name, _), &[Some(left), Some(right)]) => apply(name, left, right),
                    _ => None,
                }
            }
            Expr::If { condition, then, otherwise } => {
                let holds = self.condition(condition)?;
                self.expr(if holds { then } else { otherwise })?
            }
            Expr::Match(scrutinee, arms) => {
                let value = self.expr(scrutinee)?;
                for arm in arms {
                    let matches = match (arm.takes, value) {
                        (Takes::All, _) => true,
                        (Takes::Integer(integer), Some(value)) => value == integer.into(),
                        _ => self.random.bool(),
                    };
                    if matches
                        && arm.guard.as_ref().map_or(Ok(true), |guard| self.condition(guard))?
                    {
                        return self.expr(&arm.body);
                    }
                }
                None
            }
            Expr::Block(stmts, tail) => {
                self.stmts(stmts)?;
                tail.as_ref().map_or(Ok(None), |tail| self.expr(tail))?
            }
        })
    }
}

fn apply(operation: &str, left: i128, right: i128) -> Option<i128> {
    let value = match operation {
        "+" | "advance" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "div_ceil" => (left + right - 1).checked_div(right)?,
        "min" => left.min(right),
        "max" => left.max(right),
        "saturating_sub" | "excess" | "span" => (left - right).max(0),
        "span_inclusive" => (left + 1 - right).max(0),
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
