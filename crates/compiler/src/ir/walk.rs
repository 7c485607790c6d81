//! Questions about a statement or an expression, and all that is below it.

use super::{
    Access, AccessId, Apply, ArrayId, Expr, Form, Loop, Region, Speed, Stmt, Usage, VariableId,
};
use crate::collections::Set;

use crate::target::Feature;

#[derive(Clone, Copy)]
pub(crate) enum Node<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
}

impl<'a> Node<'a> {
    /// Shows `visit` this node and all below it, outer ones first.
    pub(crate) fn walk(self, visit: &mut impl FnMut(Node<'a>)) {
        visit(self);
        self.each_child(&mut |child| child.walk(visit));
    }

    pub(crate) fn any(self, test: impl Fn(Node<'a>) -> bool) -> bool {
        self.finds(&test)
    }

    fn finds(self, test: &dyn Fn(Node<'a>) -> bool) -> bool {
        let mut is_found = test(self);
        self.each_child(&mut |child| is_found = is_found || child.finds(test));
        is_found
    }

    /// In the order of evaluation.
    pub(crate) fn each_child(self, visit: &mut dyn FnMut(Node<'a>)) {
        let mut exprs = |exprs: &mut dyn Iterator<Item = &'a Expr>| {
            exprs.for_each(|expr| visit(Node::Expr(expr)))
        };
        match self {
            Self::Stmt(Stmt::Loop(inner)) => {
                exprs(&mut inner.header());
                inner.nodes().for_each(visit);
            }
            Self::Stmt(Stmt::If { condition, then, otherwise }) => {
                visit(Node::Expr(condition));
                then.iter().chain(otherwise).map(Node::Stmt).for_each(visit);
            }
            Self::Stmt(Stmt::Let { value, .. }) => exprs(&mut value.iter()),
            Self::Stmt(Stmt::Assign { place, value, .. }) => exprs(&mut [value, place].into_iter()),
            Self::Stmt(Stmt::Eval(expr)) => visit(Node::Expr(expr)),
            Self::Stmt(Stmt::Require(required)) => {
                exprs(&mut [&required.condition].into_iter().chain(&required.failure))
            }
            Self::Stmt(Stmt::Break(_) | Stmt::Continue(_) | Stmt::Swap(_))
            | Self::Expr(Expr::Literal { .. } | Expr::Variable(_) | Expr::Extent(..)) => {}
            Self::Expr(Expr::Element(access)) => {
                if let Some(run) = &access.run {
                    exprs(&mut run.header());
                }
                exprs(&mut access.subscripts.iter());
            }
            Self::Expr(Expr::Unary(_, operand)) => visit(Node::Expr(operand)),
            Self::Expr(Expr::Binary(left, _, right)) => {
                visit(Node::Expr(left));
                visit(Node::Expr(right));
            }
            Self::Expr(Expr::Apply(apply)) => exprs(&mut apply.operands.iter()),
            Self::Expr(Expr::If { condition, then, otherwise }) => {
                exprs(&mut [&**condition, then, otherwise].into_iter())
            }
            Self::Expr(Expr::Match(scrutinee, arms)) => {
                let arms = arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body]));
                exprs(&mut [&**scrutinee].into_iter().chain(arms));
            }
            Self::Expr(Expr::Block(stmts, tail)) => {
                stmts.iter().map(Node::Stmt).chain(tail.as_deref().map(Node::Expr)).for_each(visit);
            }
        }
    }

    pub(crate) fn children(self) -> Vec<Self> {
        let mut children = Vec::new();
        self.each_child(&mut |child| children.push(child));
        children
    }

    /// What `pick` makes of this node and of all below it, outer ones first.
    fn gather<T, C: Default + Extend<T>>(self, pick: impl Fn(Self) -> Option<T>) -> C {
        let mut found = C::default();
        self.walk(&mut |node| found.extend(pick(node)));
        found
    }

    pub(crate) fn elements(self) -> Vec<&'a Access> {
        self.gather(|node| if let Node::Expr(Expr::Element(own)) = node { Some(own) } else { None })
    }

    pub(crate) fn accesses(self) -> Vec<AccessId> {
        self.elements().iter().map(|access| access.id).collect()
    }

    /// The loops at or below this node, outer ones first.
    pub(crate) fn loops(self) -> Vec<&'a Loop> {
        self.gather(|node| if let Node::Stmt(Stmt::Loop(own)) = node { Some(own) } else { None })
    }

    /// The place that this very node may change.
    pub(crate) fn target(self) -> Option<&'a Expr> {
        match self {
            Self::Stmt(Stmt::Assign { place, .. }) => Some(place),
            Self::Expr(Expr::Apply(Apply {
                form: Form::Borrow { is_mutable: true },
                operands,
                ..
            })) => operands.first(),
            _ => None,
        }
    }

    /// The variables that are changed below this node, but declared outside it.
    pub(crate) fn assigned(self) -> Set<VariableId> {
        let assigned: Set<_> = self.gather(|node| node.target()?.root());
        if assigned.is_empty() { assigned } else { &assigned - &self.declared() }
    }

    /// The variables of the `let`s and the patterns at or below this node.
    pub(crate) fn declared(self) -> Set<VariableId> {
        let mut declared = Set::new();
        self.walk(&mut |node| match node {
            Node::Stmt(Stmt::Let { variable, .. }) => _ = declared.insert(*variable),
            Node::Expr(Expr::Match(_, arms)) => {
                declared.extend(arms.iter().flat_map(|arm| &arm.variables))
            }
            _ => {}
        });
        declared
    }

    /// The variable that this very node changes, other than by assigning the whole of it.
    pub(crate) fn changed_in_place(self) -> Option<VariableId> {
        self.target()
            .filter(|place| !matches!((self, place), (Node::Stmt(_), Expr::Variable(_))))?
            .root()
    }

    /// Whether this very node gives the variable a new value that is made from its old one, as `x = x + y` does.
    pub(crate) fn reassigns(self, variable: VariableId) -> bool {
        matches!(self, Self::Stmt(Stmt::Assign { place: Expr::Variable(own), operator, value }) if *own == variable && operator.symbol == "=" && Node::Expr(value).mentions(variable) > 0)
    }

    pub(crate) fn changes_in_place(self, variable: VariableId) -> bool {
        self.any(|node| node.changed_in_place() == Some(variable))
    }

    pub(crate) fn writes_array(self) -> bool {
        self.any(
            |node| matches!(node, Node::Expr(Expr::Element(access)) if access.usage != Usage::Read),
        )
    }

    pub(crate) fn has_effects(self) -> bool {
        self.writes_array()
            || self.swaps()
            || !self.assigned().is_empty()
            || !self.exits().is_empty()
    }

    /// Whether every PE must run it, since it swaps arrays or jumps out.
    pub(crate) fn concerns_all(self) -> bool {
        self.swaps() || !self.exits().is_empty()
    }

    /// Whether any PE can evaluate it at any time.
    pub(crate) fn is_inert(self, region: &Region) -> bool {
        let is_at_hand = |access: &&Access| {
            !region[access.array].is_written && region.target.has(Feature::RemoteReads)
        };
        !self.has_effects() && self.elements().iter().all(is_at_hand)
    }

    /// Of the operation at this very node, if there is one.
    pub(crate) fn speed(self) -> Option<Speed> {
        match self {
            Self::Expr(Expr::Binary(_, operator, _))
            | Self::Stmt(Stmt::Assign { operator, .. }) => match operator.symbol {
                "=" => None,
                "/" | "%" | "/=" | "%=" => Some(Speed::Slow),
                _ => Some(Speed::Quick),
            },
            Self::Expr(Expr::Apply(Apply { form: Form::Method(_, speed), .. })) => Some(*speed),
            Self::Expr(Expr::Apply(Apply { form: Form::Opaque, .. })) => Some(Speed::Call),
            _ => None,
        }
    }

    pub(crate) fn jumps(self) -> bool {
        self.any(|node| matches!(node, Node::Stmt(Stmt::Break(_) | Stmt::Continue(_))))
    }

    pub(crate) fn swaps(self) -> bool {
        self.any(|node| matches!(node, Node::Stmt(Stmt::Swap(_))))
    }

    pub(crate) fn has_form(self, test: impl Fn(&Form) -> bool) -> bool {
        self.any(|node| matches!(node, Node::Expr(Expr::Apply(apply)) if test(&apply.form)))
    }

    /// The arrays of which a real reference to an element is taken.
    pub(crate) fn borrowed_arrays(self) -> Set<ArrayId> {
        let mut arrays = Set::new();
        self.walk(&mut |node| {
            if let Node::Expr(Expr::Apply(Apply { form: Form::Borrow { .. }, operands, .. })) = node
            {
                arrays
                    .extend(Node::Expr(&operands[0]).elements().iter().map(|access| access.array));
            }
        });
        arrays
    }

    /// The arrays that may be given a reference to keep.
    pub(crate) fn holders(self) -> Set<ArrayId> {
        let mut arrays = Set::new();
        self.walk(&mut |node| {
            let is_number = matches!(node, Node::Stmt(Stmt::Assign { operator, value, .. }) if operator.symbol != "=" || value.is_arithmetic());
            arrays.extend(node.target().filter(|_| !is_number).and_then(Expr::element).map(|access| access.array));
        });
        arrays
    }

    /// The loops at or below this node that are inside no other.
    pub(crate) fn outermost_loops(self) -> Vec<&'a Loop> {
        if let Self::Stmt(Stmt::Loop(inner)) = self {
            return vec![inner];
        }
        let mut found = Vec::new();
        self.each_child(&mut |child| found.extend(child.outermost_loops()));
        found
    }

    pub(crate) fn mentions(self, variable: VariableId) -> usize {
        let mut count = 0;
        self.walk(&mut |node| {
            count +=
                usize::from(matches!(node, Node::Expr(Expr::Variable(own)) if *own == variable))
        });
        count
    }

    /// All that it mentions.
    pub(crate) fn variables(self) -> Set<VariableId> {
        self.gather(|node| if let Node::Expr(Expr::Variable(id)) = node { Some(*id) } else { None })
    }

    /// The `break`s and `continue`s that leave this node.
    pub(crate) fn exits(self) -> Vec<&'a Stmt> {
        let (mut inside, mut exits) = (Vec::new(), Vec::new());
        self.walk(&mut |node| match node {
            Node::Stmt(Stmt::Loop(inner)) => inside.push(inner.counter),
            Node::Stmt(jump @ (Stmt::Break(target) | Stmt::Continue(target)))
                if !inside.contains(target) =>
            {
                exits.push(jump)
            }
            _ => {}
        });
        exits
    }

    /// Whether the value that `variable` has on entry may be read. `is_assigned` says whether it
    /// has surely been replaced, and is brought up to date.
    pub(crate) fn exposes(self, variable: VariableId, is_assigned: &mut bool) -> bool {
        let in_turn = |nodes: &mut dyn Iterator<Item = Node<'a>>, is_assigned: &mut bool| {
            nodes.fold(false, |is_exposed, node| node.exposes(variable, is_assigned) | is_exposed)
        };
        let one_of = |ways: Vec<Vec<Node<'a>>>, is_assigned: &mut bool| {
            let before = std::mem::replace(is_assigned, true);
            ways.into_iter().fold(false, |is_exposed, way| {
                let mut after = before;
                let is_exposed = in_turn(&mut way.into_iter(), &mut after) | is_exposed;
                *is_assigned &= after;
                is_exposed
            })
        };
        let stmts = |stmts: &'a [Stmt]| stmts.iter().map(Node::Stmt).collect();
        let (first, ways): (Vec<&Expr>, Vec<Vec<_>>) = match self {
            Self::Expr(Expr::Variable(own)) => return *own == variable && !*is_assigned,
            Self::Stmt(Stmt::Assign { place: Expr::Variable(own), operator, value })
                if *own == variable && operator.symbol == "=" =>
            {
                let is_exposed = Node::Expr(value).exposes(variable, is_assigned);
                *is_assigned = true;
                return is_exposed;
            }
            // Nothing after a jump is reached from it.
            Self::Stmt(Stmt::Break(_) | Stmt::Continue(_)) => (Vec::new(), Vec::new()),
            Self::Stmt(Stmt::Loop(inner)) => {
                (inner.header().collect(), vec![stmts(&inner.body), Vec::new()])
            }
            Self::Stmt(Stmt::If { condition, then, otherwise }) => {
                (vec![condition], vec![stmts(then), stmts(otherwise)])
            }
            Self::Expr(Expr::If { condition, then, otherwise }) => {
                (vec![condition], vec![vec![Node::Expr(then)], vec![Node::Expr(otherwise)]])
            }
            Self::Expr(Expr::Binary(left, operator, right))
                if matches!(operator.symbol, "&&" | "||") =>
            {
                (vec![left], vec![vec![Node::Expr(right)], Vec::new()])
            }
            Self::Expr(Expr::Match(scrutinee, arms)) => {
                let way = |arm: &'a super::Arm| arm.guard.iter().chain([&arm.body]).map(Node::Expr);
                (vec![scrutinee], arms.iter().map(|arm| way(arm).collect()).collect())
            }
            _ => {
                let mut is_exposed = false;
                self.each_child(&mut |child| is_exposed |= child.exposes(variable, is_assigned));
                return is_exposed;
            }
        };
        in_turn(&mut first.into_iter().map(Node::Expr), is_assigned) | one_of(ways, is_assigned)
    }
}

impl Loop {
    /// What is evaluated once, before the first iteration.
    pub(crate) fn header(&self) -> impl Iterator<Item = &Expr> {
        self.range
            .iter()
            .flat_map(|range| [&range.start].into_iter().chain(&range.end).chain(range.step()))
    }

    /// Those of the body.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.body.iter().map(Node::Stmt)
    }

    pub(crate) fn is_innermost(&self) -> bool {
        self.nodes().all(|node| node.loops().is_empty())
    }

    /// Those of the body.
    pub(crate) fn accesses(&self) -> Vec<AccessId> {
        self.nodes().flat_map(Node::accesses).collect()
    }

    /// The jumps that cut an iteration short.
    pub(crate) fn exits(&self) -> Vec<&Stmt> {
        self.nodes().flat_map(Node::exits).collect()
    }

    /// The variables from outside the loop that its body changes.
    pub(crate) fn assigned(&self) -> Set<VariableId> {
        let mut assigned: Set<_> = self.nodes().flat_map(Node::assigned).collect();
        for stmt in &self.body {
            if let Stmt::Let { variable, .. } = stmt {
                assigned.remove(variable);
            }
        }
        assigned
    }
}

impl Stmt {
    /// The statements and all the nodes below them, outer ones first.
    pub(crate) fn descendants(stmts: &[Self]) -> Vec<Node<'_>> {
        stmts.iter().flat_map(|stmt| Node::Stmt(stmt).gather::<_, Vec<_>>(Some)).collect()
    }

    /// Whether the value that `variable` has before `stmts` may be read in them.
    pub(crate) fn expose(stmts: &[Self], variable: VariableId) -> bool {
        let mut is_assigned = false;
        stmts.iter().any(|stmt| Node::Stmt(stmt).exposes(variable, &mut is_assigned))
    }
}
