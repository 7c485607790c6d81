//! Replaces one variable by another.

use super::{Adaptor, Expr, Loop, Stmt, VariableId};

/// The old variable, and the new one.
type Renaming = [VariableId; 2];

impl Stmt {
    /// Changes the uses of a variable, but not its `let`.
    pub(crate) fn rename(&mut self, renaming: Renaming) {
        match self {
            Self::Loop(inner) => inner.rename(renaming),
            Self::If { condition, then, otherwise } => {
                condition.rename(renaming);
                then.iter_mut().chain(otherwise).for_each(|stmt| stmt.rename(renaming));
            }
            Self::Let { value, .. } => in_each(value, renaming),
            Self::Assign { place, value, .. } => in_each([place, value], renaming),
            Self::Eval(value) => value.rename(renaming),
            Self::Require(required) => {
                required.condition.rename(renaming);
                in_each(&mut required.failure, renaming);
            }
            Self::Break(_) | Self::Continue(_) | Self::Swap(_) => {}
        }
    }
}

impl Loop {
    fn rename(&mut self, renaming: Renaming) {
        if let Some(range) = &mut self.range {
            range.start.rename(renaming);
            in_each(&mut range.end, renaming);
            for adaptor in &mut range.adaptors {
                if let Adaptor::StepBy(_, step) = adaptor {
                    step.rename(renaming);
                }
            }
        }
        self.body.iter_mut().for_each(|stmt| stmt.rename(renaming));
    }
}

impl Expr {
    fn rename(&mut self, renaming @ [old, new]: Renaming) {
        match self {
            Self::Variable(own) if *own == old => *own = new,
            Self::Variable(_) | Self::Literal { .. } | Self::Extent(..) => {}
            Self::Element(access) => {
                in_each(&mut access.subscripts, renaming);
                in_each(access.reach.iter_mut().flatten(), renaming);
                access.run.iter_mut().for_each(|run| run.rename(renaming));
            }
            Self::Unary(_, operand) => operand.rename(renaming),
            Self::Binary(left, _, right) => in_each([&mut **left, right], renaming),
            Self::Apply(apply) => in_each(&mut apply.operands, renaming),
            Self::If { condition, then, otherwise } => {
                in_each([&mut **condition, then, otherwise], renaming)
            }
            Self::Match(scrutinee, arms) => {
                scrutinee.rename(renaming);
                for arm in arms {
                    in_each(arm.guard.iter_mut().chain([&mut arm.body]), renaming);
                }
            }
            Self::Block(stmts, tail) => {
                stmts.iter_mut().for_each(|stmt| stmt.rename(renaming));
                in_each(tail.as_deref_mut(), renaming);
            }
        }
    }
}

fn in_each<'e>(exprs: impl IntoIterator<Item = &'e mut Expr>, renaming: Renaming) {
    exprs.into_iter().for_each(|expr| expr.rename(renaming));
}
