//! Finds the loops whose iterations depend on each other only through *updates*: statements such as
//! `force[j] -= f`, `energy += e` or `list.push(x)`, whose results nothing else in the loop uses.
//!
//! The rest of such a loop can run in parallel, as long as the updates are applied in their order.

mod groups;

use super::{Fold, Model, Pairing, Private, Role, Roles, cost, independence, references, scalars};
use crate::collections::{Map, Set};
use crate::ir::{
    Access, AccessId, Apply, ArrayId, Expr, Form, Loop, Node, Number, Region, Stmt, Store, Usage,
    VariableId,
};
use crate::target::Target;

pub(crate) use groups::{Group, Instance, Operand};

pub(crate) struct Ordered<'r> {
    pub(crate) state: State,
    pub(crate) groups: Vec<Group<'r>>,
    /// The one way in which each variable and then each array is updated, if they could be reduced into copies.
    pub(crate) folds: Vec<(Store, Fold)>,
    /// Some of those may be sums of floats, which `reassociate` allows.
    pub(crate) may_regroup: bool,
    /// Otherwise a PE waits for its turn before it begins a chunk.
    pub(crate) has_log: bool,
    /// The access whose row is that of all the updates, if the loop could be run by that row's owner alone.
    pub(crate) owned: Option<&'r Access>,
    /// Each PE has one chunk, which is its block.
    pub(crate) is_in_blocks: bool,
}

/// What only the updates use.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) variables: Set<VariableId>,
    pub(crate) accesses: Set<AccessId>,
    pub(crate) arrays: Set<ArrayId>,
}

impl State {
    pub(crate) fn is_at(&self, node: Node<'_>) -> bool {
        match node {
            Node::Expr(Expr::Variable(id)) => self.variables.contains(id),
            Node::Expr(Expr::Element(access)) => self.accesses.contains(&access.id),
            _ => false,
        }
    }

    pub(crate) fn is_in(&self, node: Node<'_>) -> bool {
        node.any(|own| self.is_at(own))
    }

    /// Takes in all that may be the same part of an element as `access` is.
    fn add(&mut self, access: &Access, all: &[&Access]) {
        fn name(access: &Access) -> Option<&str> {
            access.field.as_ref().map(|(name, _)| &**name)
        }
        let of_array = || all.iter().filter(|own| own.array == access.array);
        let is_whole = of_array().any(|own| own.field.is_none());
        self.accesses.extend(
            of_array().filter(|own| is_whole || name(own) == name(access)).map(|own| own.id),
        );
        self.arrays.insert(access.array);
    }
}

pub(crate) fn check<'r>(
    inner: &'r Loop,
    region: &'r Region,
    model: &Model,
) -> Option<(Ordered<'r>, Roles, Private)> {
    if !independence::may_be_divided(inner, region, model) {
        return None;
    }
    let (private, carriers) = independence::carriers(inner, region, model);
    let roles = scalars::each_role(inner, region, model, false, &private).into_iter();
    let roles = Roles::from_iter(roles.map(|(id, role)| {
        (
            id,
            role.ok()
                .filter(|own| !own.is_combined() || own.is_unordered())
                .unwrap_or(Role::Ordered),
        )
    }));
    let variables = roles.iter().filter(|own| *own.1 == Role::Ordered).map(|own| *own.0).collect();
    // A variable that travels with the turn must be a number.
    let is_no_number = |&id: &VariableId| {
        let may_be_one = region[id].number.is_some() || !region.has_pure_operators;
        !region[id].is_exclusive()
            && (!may_be_one || inner.nodes().any(|node| node.changes_in_place(id)))
    };
    let state = state_of(inner, variables, &carriers, model);
    if state.variables.iter().any(is_no_number)
        || state.arrays.iter().any(|&id| private.has(Store::Array(id)))
    {
        return None;
    }
    let groups = groups::find(inner, &state, region, model).filter(|groups| !groups.is_empty())?;
    let mut ordered = Ordered {
        state,
        groups,
        folds: Vec::new(),
        may_regroup: false,
        has_log: false,
        owned: None,
        is_in_blocks: false,
    };
    ordered.folds = ordered.find_folds(region).unwrap_or_default();
    ordered.may_regroup =
        region.may_reassociate && ordered.folds.iter().any(|own| own.1 == Fold::Sum);
    let is_repeatable = roles.values().all(|role| !role.is_combined())
        && inner
            .nodes()
            .flat_map(Node::elements)
            .all(|own| own.usage == Usage::Read || ordered.state.accesses.contains(&own.id))
        && !inner.nodes().flat_map(Node::loops).any(|own| model.may_not_end(own));
    ordered.owned = ordered.common_row(model).filter(|_| is_repeatable);
    Some((ordered, roles, private))
}

fn state_of(
    inner: &Loop,
    variables: Set<VariableId>,
    carriers: &[ArrayId],
    model: &Model,
) -> State {
    let (mut state, across) =
        (State { variables, ..State::default() }, Pairing::across(inner.counter, model));
    let all = Vec::from_iter(inner.nodes().flat_map(Node::elements));
    for access in all.iter().filter(|own| carriers.contains(&own.array)) {
        let others =
            Vec::from_iter(all.iter().filter(|own| own.array == access.array).map(|own| own.id));
        let (own, others) = ([&model.accesses[&access.id]], references(model, &others));
        if !state.accesses.contains(&access.id)
            && across
                .conflicts(&own, &others)
                .chain(across.conflicts(&others, &own))
                .next()
                .is_some()
        {
            state.add(access, &all);
        }
    }
    // The length of a list, stored in `starts[i + 1]`, is known only in the turn too.
    for node in Stmt::descendants(&inner.body) {
        if let Node::Stmt(Stmt::Assign { place, value, .. }) = node
            && let Some(access) = place.element()
            && state.is_in(Node::Expr(value))
        {
            state.add(access, &all);
        }
    }
    state
}

impl<'r> Ordered<'r> {
    pub(crate) fn updates(&self) -> impl Iterator<Item = &Instance<'r>> {
        self.groups.iter().flat_map(|group| &group.instances).filter(|own| own.is_update)
    }

    /// Whether it takes as long on any number of PEs.
    pub(crate) fn is_serial(&self) -> bool {
        !self.has_log && self.folds.is_empty() && self.owned.is_none()
    }

    pub(crate) fn is_update(&self, stmt: &Stmt) -> bool {
        self.updates().any(|own| std::ptr::eq(own.stmt, stmt))
    }

    /// What `weight` gives for each update that is in the statement, but in none of its loops.
    pub(crate) fn count(&self, stmt: &Stmt, weight: &dyn Fn(&Stmt) -> f64) -> f64 {
        fn count(ordered: &Ordered<'_>, node: Node<'_>, weight: &dyn Fn(&Stmt) -> f64) -> f64 {
            match node {
                Node::Stmt(Stmt::Loop(_)) => 0.0,
                Node::Stmt(stmt) if ordered.is_update(stmt) => weight(stmt),
                _ => node.children().into_iter().map(|child| count(ordered, child, weight)).sum(),
            }
        }
        count(self, Node::Stmt(stmt), weight)
    }

    /// The time of the whole loop, over that of its updates. No number of PEs gains more from a log.
    pub(crate) fn greatest_gain(&self, inner: &Loop, model: &Model) -> f64 {
        let cycles = |stmt: &Stmt| {
            let (node, mut uses, mut timings) = (Node::Stmt(stmt), 0, Vec::new());
            node.walk(&mut |own| {
                uses += usize::from(self.state.is_at(own) && !is_same_place(own, node));
                timings.extend(cost::timing(own).filter(|_| self.state.is_in(own)));
            });
            // Each update of a variable needs the last, and so may one that reads another element.
            let is_chained = uses > 0 && matches!(stmt, Stmt::Assign { .. })
                || matches!(node.target(), Some(Expr::Variable(_)));
            let each =
                timings.iter().map(|own| if is_chained { own.latency } else { own.throughput });
            each.fold(Target::ORDERED_UPDATE, |sum, own| sum + own)
        };
        cost::weighted(&inner.body, model, &cost::cycles)
            / cost::weighted(&inner.body, model, &|stmt| self.count(stmt, &cycles))
    }

    /// The first of the elements, if there is one group, and all its updates are of one row that comes from data.
    fn common_row(&self, model: &Model) -> Option<&'r Access> {
        let [group] = &self.groups[..] else { return None };
        let operands = self.updates().flat_map(|own| &own.operands);
        let elements = Vec::from_iter(operands.filter_map(|own| {
            if let Operand::Element(access) = *own { Some(access) } else { None }
        }));
        let row = &elements.first()?.subscripts[0];
        let is_same = |own: &&Access| {
            model.accesses[&own.id].subscripts[0].is_none()
                && (elements.len() == 1 || own.subscripts[0].is_same_value(row))
        };
        let is_fixed = elements.len() == 1
            || !group.has_effects && Node::Expr(row).variables().is_disjoint(&group.varying());
        (is_fixed && elements.iter().all(is_same)).then_some(elements[0])
    }

    fn find_folds(&self, region: &Region) -> Option<Vec<(Store, Fold)>> {
        (!self.state.arrays.is_empty()).then_some(())?;
        let (mut folds, mut are_items) = (Map::new(), Map::new());
        for &Instance { stmt, ref operands, .. } in self.updates() {
            let Stmt::Assign { place, value, .. } = stmt else { return None };
            let (store, number) = match place {
                Expr::Variable(id) if !region[*id].is_exclusive() => {
                    (Store::Local(*id), region[*id].number)
                }
                Expr::Element(access) if access.field.is_none() => {
                    (Store::Array(access.array), access.number)
                }
                // An item of an element that is an array.
                Expr::Apply(Apply { form: Form::Part(name), operands, .. })
                    if name.starts_with('[') && operands.len() == 2 =>
                {
                    match &operands[0] {
                        Expr::Element(access) if access.field.is_none() => {
                            (Store::Array(access.array), access.number)
                        }
                        _ => return None,
                    }
                }
                _ => return None,
            };
            (*are_items.entry(store).or_insert(place.token().is_some()) == place.token().is_some())
                .then_some(())?;
            let fold = scalars::fold(stmt).filter(|&fold| fold != Fold::Product)?;
            let mut uses = 0;
            Node::Expr(value).walk(&mut |node| uses += usize::from(self.state.is_at(node)));
            // An operator of the user's own may do anything with a number.
            let is_number = |operand: &Operand<'_>| match operand {
                Operand::Value(term, _) => match term.bare() {
                    Expr::Variable(id) => region[*id].number.is_some(),
                    own => matches!(
                        own,
                        Expr::Literal { .. } | Expr::Apply(Apply { form: Form::Cast { .. }, .. })
                    ),
                },
                _ => true,
            };
            let is_fit = uses == scalars::uses(value, place)
                && (uses == 0 || !operands.iter().any(Operand::has_effects))
                && (!region.has_pure_operators || operands.iter().all(is_number))
                && (number != Some(Number::Float) || region.may_reassociate && fold == Fold::Sum);
            (is_fit && *folds.entry(store).or_insert(fold) == fold).then_some(())?;
        }
        let (arrays, variables): (Vec<_>, Vec<_>) =
            folds.into_iter().partition(|own| matches!(own.0, Store::Array(_)));
        Some([variables, arrays].concat())
    }
}

fn is_same_place(node: Node<'_>, update: Node<'_>) -> bool {
    let mut place = update.target();
    while let Some(Expr::Apply(Apply { operands, .. })) = place {
        place = operands.first();
    }
    matches!((node, place), (Node::Expr(own), Some(place)) if std::ptr::eq(own, place) || own.is_same_value(place))
}
