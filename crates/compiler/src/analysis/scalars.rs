//! Finds out how the variables that a phase changes get their sequential values back.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::{Model, Private};
use crate::advice::Advice;
use crate::collections::Map;
use crate::ir::{
    Apply, Expr, Form, Loop, Node, Number, Operator, Region, Stmt, Store, VariableId, VariableKind,
};
use crate::refusal::{Dependence, Refusal};
use crate::target::Feature;

pub(crate) type Roles = Map<VariableId, Role>;

/// How a variable that a loop assigns gets its sequential value back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Its value follows from the counter.
    Induction,
    /// No other PE needs its value.
    Private,
    /// Each iteration assigns it before it reads it.
    Last,
    /// The first PE tells the others.
    Broadcast,
    And,
    Or,
    Xor,
    WrappingSum,
    /// A later value replaces it if it compares in one of these ways.
    Best {
        wins: &'static [Ordering],
        is_conditional: bool,
    },
    /// It is assigned whenever that best value is.
    Follows(VariableId),
    IntegerSum,
    /// A sum or a product of floats, which each PE passes on to the next once it has run its iterations.
    InTurn,
    /// The same, under `reassociate`.
    Regrouped {
        is_product: bool,
    },
    /// Only the PE whose turn it is uses it.
    Ordered,
}

impl Role {
    pub(crate) fn is_combined(self) -> bool {
        !matches!(self, Self::Induction | Self::Private)
    }

    /// Whether the iterations may come in any order at all.
    pub(crate) fn is_unordered(self) -> bool {
        matches!(
            self,
            Self::And
                | Self::Or
                | Self::Xor
                | Self::WrappingSum
                | Self::Best { is_conditional: false, .. }
        )
    }

    /// The same, in a loop that cannot panic. Order decides only whether a sum of integers overflows.
    pub(crate) fn may_be_reordered(self) -> bool {
        self.is_unordered() || self == Self::IntegerSum
    }

    /// Whether it matters which PEs have assigned the variable.
    pub(crate) fn needs_flag(self) -> bool {
        matches!(self, Self::Last | Self::Follows(_) | Self::Best { is_conditional: true, .. })
    }
}

pub(crate) fn on_first_pe(stmt: &Stmt, region: &Region) -> Roles {
    let role = |id| {
        if Node::Stmt(stmt).mentions(id) == mentions(region.nodes(), id) {
            Role::Private
        } else {
            Role::Broadcast
        }
    };
    Node::Stmt(stmt).assigned().into_iter().map(|id| (id, role(id))).collect()
}

pub(crate) fn in_divided_loop(
    inner: &Loop,
    region: &Region,
    model: &Model,
    is_speculative: bool,
) -> Result<Roles, Refusal> {
    beside_work_arrays(inner, region, model, is_speculative, &Private::default())
}

pub(crate) fn beside_work_arrays(
    inner: &Loop,
    region: &Region,
    model: &Model,
    is_speculative: bool,
    private: &Private,
) -> Result<Roles, Refusal> {
    let roles = each_role(inner, region, model, is_speculative, private);
    roles.into_iter().map(|(id, role)| Ok((id, role?))).collect()
}

/// For each variable that the loop assigns: its role, or why it can have none.
pub(crate) fn each_role(
    inner: &Loop,
    region: &Region,
    model: &Model,
    is_speculative: bool,
    private: &Private,
) -> Map<VariableId, Result<Role, Refusal>> {
    let updates = Updates::of(inner, region, model);
    let mut roles = Map::new();
    let (exposed, fresh): (Vec<_>, Vec<_>) = inner
        .assigned()
        .into_iter()
        .partition(|&id| !private.has(Store::Local(id)) && Stmt::expose(&inner.body, id));
    for id in fresh {
        let is_private =
            !region.outlives(id) && mentions(inner.nodes(), id) == mentions(region.nodes(), id);
        roles.insert(id, Ok(if is_private { Role::Private } else { Role::Last }));
    }
    for id in exposed {
        if model.bounds[&inner.counter].inductions.contains_key(&id) {
            roles.insert(id, Ok(Role::Induction));
        } else if let Some((role, followers)) = updates.record(id) {
            roles.extend(
                followers
                    .into_iter()
                    .map(|follower| (follower, Ok(Role::Follows(id))))
                    .chain([(id, Ok(role))]),
            );
        } else {
            roles.insert(id, updates.reduction(id, is_speculative));
        }
    }
    roles
}

/// For a loop whose instances the PEs run in any order that its dependences allow. The first PE has
/// each variable that is no reduction, and tells the others.
pub(crate) fn in_any_order(inner: &Loop, region: &Region, model: &Model) -> Roles {
    let updates = Updates::of(inner, region, model);
    let role = |id| updates.reduction(id, false).ok().filter(|role| role.may_be_reordered());
    inner.assigned().into_iter().map(|id| (id, role(id).unwrap_or(Role::Broadcast))).collect()
}

fn mentions<'a>(nodes: impl Iterator<Item = Node<'a>>, variable: VariableId) -> usize {
    nodes.map(|node| node.mentions(variable)).sum()
}

/// Recognises the reductions of a loop.
struct Updates<'a> {
    inner: &'a Loop,
    /// At any depth.
    stmts: Vec<&'a Stmt>,
    region: &'a Region,
    model: &'a Model,
}

impl<'a> Updates<'a> {
    fn of(inner: &'a Loop, region: &'a Region, model: &'a Model) -> Self {
        let mut stmts = Vec::new();
        for node in inner.nodes() {
            node.walk(&mut |node| {
                stmts.extend(if let Node::Stmt(own) = node { Some(own) } else { None })
            });
        }
        Self { inner, stmts, region, model }
    }

    fn reduction(&self, id: VariableId, is_speculative: bool) -> Result<Role, Refusal> {
        let (variable, counter) = (&self.region[id], &self.region[self.inner.counter].name);
        let name = &variable.name;
        let refusal = |reason: String| Refusal {
            dependence: Some(Box::new(Dependence {
                kind: "flow",
                distances: vec![(counter.clone(), "+".to_owned())],
            })),
            ..Refusal::new(reason)
                .label(variable.span, format!("`{name}` passes from one iteration to the next"))
        };
        let updates: Vec<_> = self
            .stmts
            .iter()
            .filter_map(|stmt| Some((*stmt, fold(stmt).filter(|_| assigns(stmt, id))?)))
            .collect();
        let is_only_updated = mentions(updates.iter().map(|(stmt, _)| Node::Stmt(stmt)), id)
            == mentions(self.inner.nodes(), id);
        let fold = updates
            .first()
            .map(|&(_, fold)| fold)
            .filter(|&fold| is_only_updated && updates.iter().all(|&(_, other)| other == fold));
        let is_reversed =
            self.model.bounds.get(&self.inner.counter).is_some_and(|own| own.is_reversed);
        let role = match (fold, variable.number) {
            (Some(Fold::Exact(role)), _) => Some(role).filter(|role| {
                !matches!(role, Role::And | Role::Or | Role::Xor) || !self.region.has_pure_operators
            }),
            (Some(Fold::Sum), Some(Number::Integer)) => self.integer_sum(&updates, id),
            (Some(_), Some(Number::Integer)) | (None, _) => None,
            (Some(fold), _) if self.region.may_reassociate => {
                (!is_reversed).then_some(Role::Regrouped { is_product: fold == Fold::Product })
            }
            // The only other way would be to send each rank all the terms.
            (Some(_), _)
                if !self.region.target.has(Feature::RemoteReads)
                    && !self.region.has_pure_operators =>
            {
                Some(Role::InTurn)
            }
            (Some(Fold::Sum), None) if is_speculative => self.integer_sum(&updates, id),
            (Some(fold), number) => {
                let (what, verb) = (
                    if fold == Fold::Sum { "sum" } else { "product" },
                    if number.is_some() { "is" } else { "may be" },
                );
                let refusal = refusal(format!(
                    "`{name}` {verb} a floating-point {what}, whose bits depend on the order of the loop over `{counter}`"
                ));
                let refusal = refusal.advise(
                    (number.is_some() || !self.region.has_pure_operators)
                        .then_some(Advice::Reassociate),
                );
                return Err(Refusal {
                    may_be_guarded: number.is_none() && fold == Fold::Sum,
                    ..refusal
                });
            }
        };
        role.ok_or_else(|| {
            refusal(format!("each iteration of the loop over `{counter}` may use the `{name}` that an earlier one has left"))
                .advise(self.has_closed_form(id).then(|| Advice::AssignFirst(name.clone())))
        })
    }

    /// Whether each iteration adds the same to it, or multiplies it by the same.
    fn has_closed_form(&self, id: VariableId) -> bool {
        let assigned = self.inner.assigned();
        let is_even = |stmt: &Stmt| {
            let mut variables = Node::Stmt(stmt).variables().into_iter();
            assigns(stmt, id)
                && fold(stmt).is_some()
                && Node::Stmt(stmt).accesses().is_empty()
                && variables.all(|own| {
                    own == id
                        || matches!(
                            self.region[own].kind,
                            VariableKind::Captured { .. } | VariableKind::Item { .. }
                        ) && !assigned.contains(&own)
                })
        };
        self.inner.body.iter().filter(|stmt| Node::Stmt(stmt).assigned().contains(&id)).all(is_even)
    }

    /// An operator of the user's own may do anything with an integer, unless its term is a number too.
    fn integer_sum(&self, updates: &[(&Stmt, Fold)], id: VariableId) -> Option<Role> {
        let is_number = |term: &Expr| {
            matches!(
                term.bare(),
                Expr::Literal { .. } | Expr::Apply(Apply { form: Form::Cast { .. }, .. })
            )
        };
        let is_plain = |(stmt, _): &(&Stmt, Fold)| {
            term(stmt, id).is_some_and(|own| !self.region.has_pure_operators || is_number(own))
        };
        updates.iter().all(is_plain).then_some(Role::IntegerSum)
    }

    /// `if value > best { best = value; place = i }`. Also returns the variables such as `place`.
    fn record(&self, id: VariableId) -> Option<(Role, Vec<VariableId>)> {
        let records: Vec<_> = self
            .stmts
            .iter()
            .filter_map(|stmt| Some((Node::Stmt(stmt), self.record_in(stmt, id)?)))
            .collect();
        let (_, first @ (wins, followers)) = records.first()?;
        let is_only_here = |(id, each): (VariableId, usize)| {
            mentions(self.inner.nodes(), id) == each * records.len()
        };
        (records.iter().all(|(_, other)| other == first)
            && followers.iter().map(|&id| (id, 1)).chain([(id, 2)]).all(is_only_here))
        .then(|| (Role::Best { wins, is_conditional: true }, followers.clone()))
    }

    fn record_in(
        &self,
        stmt: &Stmt,
        id: VariableId,
    ) -> Option<(&'static [Ordering], Vec<VariableId>)> {
        let Stmt::If { condition, then, otherwise } = stmt else { return None };
        let Expr::Binary(left, operator, right) = condition.bare() else { return None };
        let (candidate, is_on_left) = if right.is_variable(id) {
            (left, true)
        } else {
            (right, left.is_variable(id).then_some(false)?)
        };
        let wins: &[_] = match (operator.symbol, is_on_left) {
            (">", true) | ("<", false) => &[Greater],
            (">=", true) | ("<=", false) => &[Greater, Equal],
            ("<", true) | (">", false) => &[Less],
            ("<=", true) | (">=", false) => &[Less, Equal],
            _ => return None,
        };
        let mut followers = Vec::new();
        for stmt in then {
            let Stmt::Assign {
                place: Expr::Variable(own),
                operator: Operator { symbol: "=", .. },
                value,
            } = stmt
            else {
                return None;
            };
            if *own == id {
                value.is_same_value(candidate).then_some(())?;
            } else {
                // A PE sets records that the whole loop would not, so these must not be able to panic.
                self.is_harmless(value).then(|| followers.push(*own))?;
            }
        }
        (otherwise.is_empty() && followers.len() + 1 == then.len()).then_some((wins, followers))
    }

    fn is_harmless(&self, value: &Expr) -> bool {
        match value.bare() {
            Expr::Literal { .. } | Expr::Variable(_) => true,
            Expr::Element(access) => {
                !Node::Expr(value).has_form(|form| *form == Form::Opaque)
                    && self.model.accesses[&access.id].subscripts.iter().all(Option::is_some)
            }
            Expr::Apply(Apply { form: Form::Cast { .. }, operands, .. }) => {
                self.is_harmless(&operands[0])
            }
            _ => false,
        }
    }
}

/// How an update combines the old value with another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fold {
    Sum,
    Product,
    Exact(Role),
}

fn assigns(stmt: &Stmt, id: VariableId) -> bool {
    matches!(stmt, Stmt::Assign { place: Expr::Variable(own), .. } if *own == id)
}

/// How `stmt` folds something into its place, if it does nothing else with that.
pub(super) fn fold(stmt: &Stmt) -> Option<Fold> {
    let Stmt::Assign { place, operator, value } = stmt else { return None };
    match (operator.symbol, uses(value, place)) {
        ("=", 1) => fold_around(value, place),
        (symbol, 0) => fold_of(symbol.trim_end_matches('='), 0),
        _ => None,
    }
}

/// How often a variable or an element is spelt in `value`.
pub(super) fn uses(value: &Expr, place: &Expr) -> usize {
    let mut count = 0;
    Node::Expr(value).walk(&mut |node| {
        if let Node::Expr(own @ (Expr::Variable(_) | Expr::Element(_))) = node {
            count += usize::from(own.is_same_value(place));
        }
    });
    count
}

/// The one fold on the whole way from `value` down to the place.
fn fold_around(value: &Expr, place: &Expr) -> Option<Fold> {
    let (name, operands) = match value.bare() {
        Expr::Block(_, Some(tail)) => return fold_around(tail, place),
        Expr::Binary(left, operator, right) => (operator.symbol, vec![&**left, right]),
        Expr::Apply(Apply { form: Form::Method(name, _), operands, .. }) => {
            (*name, operands.iter().collect())
        }
        _ => return None,
    };
    let position = operands.iter().position(|operand| uses(operand, place) > 0)?;
    let inner = operands[position];
    fold_of(name, position)
        .filter(|&fold| inner.is_same_value(place) || fold_around(inner, place) == Some(fold))
}

/// For an operation that has the running value as its operand at `position`.
fn fold_of(name: &str, position: usize) -> Option<Fold> {
    let best = |wins| Role::Best { wins, is_conditional: false };
    Some(Fold::Exact(match (name, position) {
        ("+" | "plus", _) | ("-", 0) | ("mul_add", 2) => return Some(Fold::Sum),
        ("*" | "times", _) => return Some(Fold::Product),
        // On the left, the running value would decide whether the right is evaluated.
        ("&", _) | ("&&", 1) => Role::And,
        ("|", _) | ("||", 1) => Role::Or,
        ("^", _) => Role::Xor,
        ("wrapping_add", _) | ("wrapping_sub", 0) => Role::WrappingSum,
        ("max", _) => best(&[Greater]),
        ("min", _) => best(&[Less]),
        _ => return None,
    }))
}

/// What a statement of a sum adds to the variable, or takes away, if that is one term.
fn term(stmt: &Stmt, id: VariableId) -> Option<&Expr> {
    let Stmt::Assign { operator, value, .. } = stmt else { return None };
    let (left, right) = match value.bare() {
        _ if operator.symbol != "=" => return Some(value),
        Expr::Binary(left, _, right) => (&**left, &**right),
        Expr::Apply(Apply { form: Form::Method("plus", _), operands, .. }) => {
            (&operands[0], &operands[1])
        }
        _ => return None,
    };
    if right.is_variable(id) { Some(left) } else { left.is_variable(id).then_some(right) }
}
