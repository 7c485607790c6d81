//! The locals that pass from the start of an iteration into its inner loop, or past it.
//!
//! Their types are unknown, and one that is not `Copy` may have been moved. So each is copied only
//! where rustc is sure to find that it has a value.

use crate::ir::{Expr, Node, Region, Stmt, VariableId};
use crate::schedule::{HeldLocal, Keeping, Lanes};

pub(super) fn held(lanes: &Lanes<'_>, region: &Region) -> Option<Vec<HeldLocal>> {
    let ([before, after], inner) = (lanes.around, lanes.inner);
    let is_used_later =
        |id| inner.nodes().chain(after.iter().map(Node::Stmt)).any(|node| node.mentions(id) > 0);
    let mut locals = Vec::new();
    for (place, stmt) in before.iter().enumerate() {
        let &Stmt::Let { variable: id, ref value, .. } = stmt else { continue };
        if !is_used_later(id) {
            continue;
        }
        // A reference could change it later than any statement shows.
        let is_lent = |node: Node<'_>| matches!(node, Node::Expr(_)) && changes(node, id);
        (value.is_some()
            && !region.untied.contains(&id)
            && !before.iter().any(|own| Node::Stmt(own).any(is_lent)))
        .then_some(())?;
        let changed = before.iter().rposition(|own| Node::Stmt(own).assigned().contains(&id));
        let is_never_moved = region[id].number.is_some();
        (is_never_moved || keeps_value(&inner.body, id)).then_some(())?;
        let keeping =
            if inner.assigned().contains(&id) { Keeping::State } else { Keeping::Operand };
        (is_never_moved || changed.is_none_or(|last| only_changes(&before[place + 1..=last], id)))
            .then_some(())?;
        locals.push(HeldLocal { id, keeping, settled: changed.unwrap_or(place) });
    }
    Some(locals)
}

fn changes(node: Node<'_>, id: VariableId) -> bool {
    node.target().and_then(Expr::root) == Some(id)
}

/// Whether the variable has a value after an iteration with these statements, if it had one before. It
/// could not be moved in the next iteration unless this one gave it a value, and did not need the old one.
fn keeps_value(stmts: &[Stmt], id: VariableId) -> bool {
    let is_replaced = |node: &Node<'_>| {
        let Node::Stmt(Stmt::Assign { place, operator, value }) = *node else { return false };
        let is_place = |node| matches!(node, Node::Expr(own) if own.is_same_value(place));
        place.root() == Some(id) && operator.symbol == "=" && !Node::Expr(value).any(is_place)
    };
    let nodes = Stmt::descendants(stmts);
    let Some(first) = nodes.iter().position(is_replaced) else { return true };
    let later = &nodes[first..];
    let mentions =
        later.iter().filter(|node| matches!(node, Node::Expr(Expr::Variable(own)) if *own == id));
    mentions.count() == later.iter().filter(|&&node| changes(node, id)).count()
}

/// Whether the statements use the variable for nothing but to change it.
fn only_changes(stmts: &[Stmt], id: VariableId) -> bool {
    let mentions = stmts.iter().map(|stmt| Node::Stmt(stmt).mentions(id)).sum::<usize>();
    mentions == Stmt::descendants(stmts).into_iter().filter(|&node| changes(node, id)).count()
}
