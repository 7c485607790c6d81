//! What can be told of a nest's locals and operands without their types.

use crate::analysis::Model;
use crate::collections::{Map, Set};
use crate::ir::{
    Access, AccessId, Apply, ArrayId, Expr, Form, Loop, Node, Operator, Region, Speed, Stmt, Usage,
    VariableId, VariableKind,
};

pub(super) fn declared(stmts: &[Stmt]) -> impl Iterator<Item = VariableId> {
    stmts.iter().filter_map(|stmt| match stmt {
        Stmt::Let { variable, .. } => Some(*variable),
        _ => None,
    })
}

pub(super) fn written_classes(root: &Loop, region: &Region) -> Set<ArrayId> {
    let mut written = Set::new();
    for node in root.nodes() {
        node.walk(&mut |node| match node {
            Node::Stmt(Stmt::Swap([array, _])) => _ = written.insert(region[*array].class),
            Node::Expr(Expr::Element(access)) if access.usage != Usage::Read => {
                _ = written.insert(region[access.array].class)
            }
            _ => {}
        });
    }
    written
}

/// The whole elements that arithmetic is done on.
pub(super) fn operands(stmts: &[Stmt]) -> Vec<AccessId> {
    let mut operands = Vec::new();
    for stmt in stmts {
        Node::Stmt(stmt).walk(&mut |node| {
            let Node::Expr(Expr::Binary(
                left,
                Operator { symbol: "+" | "-" | "*" | "/", .. },
                right,
            )) = node
            else {
                return;
            };
            for operand in [left, right] {
                let operand = match operand.bare() {
                    Expr::Apply(Apply {
                        form: Form::Borrow { is_mutable: false },
                        operands,
                        ..
                    }) => &operands[0],
                    other => other,
                };
                if let Expr::Element(Access {
                    id, field: None, run: None, is_respelt: false, ..
                }) = operand.bare()
                {
                    operands.push(*id);
                }
            }
        });
    }
    operands
}

/// Those that give the same value wherever they are evaluated, and cheaply.
pub(super) fn repeatable_lets<'r>(root: &'r Loop, region: &Region) -> Map<VariableId, &'r Stmt> {
    let (mut lets, mut unsteady, written) = (Vec::new(), Set::new(), written_classes(root, region));
    for node in root.nodes() {
        node.walk(&mut |node| {
            if let Node::Stmt(stmt @ Stmt::Let { variable, value, .. }) = node {
                lets.push((*variable, stmt, value));
            }
            unsteady.extend(node.target().and_then(Expr::root));
        });
    }
    let mut repeatable = Map::new();
    for (id, stmt, value) in lets {
        let may_differ = |node| match node {
            Node::Stmt(_) => true,
            Node::Expr(Expr::Variable(id)) => unsteady.contains(id),
            Node::Expr(Expr::Element(access)) => written.contains(&region[access.array].class),
            Node::Expr(Expr::Apply(apply)) => matches!(
                apply.form,
                Form::Method(_, Speed::Call) | Form::Opaque | Form::Build | Form::Borrow { .. }
            ),
            _ => false,
        };
        match value {
            Some(value) if !unsteady.contains(&id) && !Node::Expr(value).any(may_differ) => {
                _ = repeatable.insert(id, stmt)
            }
            _ => _ = unsteady.insert(id),
        }
    }
    repeatable
}

/// Whether it can be left out if nothing uses what it declares.
pub(super) fn is_harmless(stmt: &Stmt, model: &Model) -> bool {
    let has_statements = |expr| Node::Expr(expr).any(|node| matches!(node, Node::Stmt(_)));
    match stmt {
        Stmt::Require(required) => {
            model.guarded.contains(&required.id) && !has_statements(&required.condition)
        }
        Stmt::Let { value: Some(value), .. } => match value.bare() {
            Expr::Literal { .. } | Expr::Variable(_) => true,
            Expr::Element(access) => {
                model.accesses[&access.id].subscripts.iter().all(Option::is_some)
                    && !has_statements(value)
            }
            _ => false,
        },
        _ => false,
    }
}

/// Only a number can be expanded. If this guess is wrong, the nest runs in the source's order.
pub(super) fn seems_a_number(id: VariableId, root: &Loop, region: &Region) -> bool {
    let values = values_of(id, root.nodes());
    let is_operand = |node| match node {
        Node::Stmt(Stmt::Assign { place, operator, value }) => {
            operator.symbol != "=" && (place.is_variable(id) || value.is_variable(id))
        }
        Node::Expr(Expr::Binary(left, Operator { symbol: "+" | "-" | "*" | "/", .. }, right)) => {
            left.is_variable(id) || right.is_variable(id)
        }
        _ => false,
    };
    let is_used_as_one = values.iter().any(|value| is_number(value))
        || root.nodes().any(|node| node.any(is_operand));
    let borrows = |value: &&Expr| {
        !is_number(value) && Node::Expr(value).has_form(|form| matches!(form, Form::Borrow { .. }))
    };
    (region[id].number.is_some() || is_used_as_one && !region.has_pure_operators)
        && !values.iter().any(borrows)
        && !root.nodes().any(|node| node.changes_in_place(id))
}

/// Whether the user's code in a nest may change something through a local from outside it, by an
/// implicit reborrow or a `Cell`.
pub(super) fn may_lend_state(root: &Loop, region: &Region) -> bool {
    let calls = region.has_pure_operators
        || root.nodes().any(|node| node.has_form(|form| *form == Form::Opaque));
    let may_hold_state = |id: VariableId| {
        let values = values_of(id, region.nodes());
        let is_plain = |value: &&Expr| {
            is_number(value) && !region.has_pure_operators || is_inherited(value, region)
        };
        matches!(region[id].kind, VariableKind::Local | VariableKind::Bound(_))
            && root.nodes().any(|node| node.mentions(id) > 0)
            && !root.nodes().any(|node| node.declared().contains(&id))
            && (values.is_empty() || !values.iter().all(is_plain))
    };
    calls && region.variable_ids().any(may_hold_state)
}

/// Whether it is a counter, a literal, or a copy of something that all PEs share.
fn is_inherited(value: &Expr, region: &Region) -> bool {
    match value.bare() {
        Expr::Variable(id) => {
            !matches!(region[*id].kind, VariableKind::Local | VariableKind::Bound(_))
        }
        other => matches!(other, Expr::Literal { .. } | Expr::Element(_)),
    }
}

fn is_number(value: &Expr) -> bool {
    match value.bare() {
        Expr::Apply(Apply { form: Form::Method(name, _), .. }) => Form::gives_number(name),
        other => other.is_arithmetic(),
    }
}

/// All that a variable is declared with or assigned.
fn values_of<'r>(id: VariableId, nodes: impl Iterator<Item = Node<'r>>) -> Vec<&'r Expr> {
    let mut values = Vec::new();
    for node in nodes {
        node.walk(&mut |node| match node {
            Node::Stmt(Stmt::Let { variable, value, .. }) if *variable == id => {
                values.extend(value)
            }
            Node::Stmt(Stmt::Assign { place, operator, value })
                if operator.symbol == "=" && place.root() == Some(id) =>
            {
                values.push(value)
            }
            _ => {}
        });
    }
    values
}
