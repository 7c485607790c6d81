//! Shows at run time that a loop's work arrays can be private, where that cannot be proved.
//!
//! An *inspector* is one iteration of the loop, cut down to its control flow and to its subscripts
//! of those arrays. It depends on neither the loop's counter nor on data, so what holds for it
//! holds for every iteration. It runs before the region, and marks a shadow of each array. An array
//! can be private if the iteration surely writes all that it may write, and does so before reading.

mod plausible;
mod slice;

use super::Model;
use crate::ir::{Access, Expr, Invariant, Invariants, Loop, Node, Region, Stmt, Store, Usage};

pub(crate) struct Inspector<'r> {
    pub(crate) stores: Vec<Store>,
    /// All that the steps depend on, beside the shapes of the stores.
    pub(crate) inputs: Vec<Invariant>,
    pub(crate) steps: Vec<Step<'r>>,
}

/// Each expression here [can be checked](Expr::can_be_checked), and has a known value.
pub(crate) enum Step<'r> {
    /// A `let`, or an assignment to a variable.
    Define(&'r Stmt),
    Jump(&'r Stmt),
    If(&'r Expr, [Vec<Step<'r>>; 2]),
    /// One of the two runs, and it is not known which.
    Either([Vec<Step<'r>>; 2]),
    Loop {
        inner: &'r Loop,
        /// Whether all its iterations do the same, so that the first is enough.
        is_uniform: bool,
        body: Vec<Step<'r>>,
    },
    Use(Use<'r>),
}

/// An access to a store.
#[derive(Clone)]
pub(crate) struct Use<'r> {
    /// An index into [`Inspector::stores`].
    pub(crate) store: usize,
    /// `None` for a local.
    pub(crate) access: Option<&'r Access>,
    /// The store's own subscripts, and then those of arrays inside its elements.
    pub(crate) subscripts: Vec<&'r Expr>,
    /// Whether it uses all that the subscripts reach, and not some unknown part of that.
    pub(crate) is_whole: bool,
    pub(crate) usage: Usage,
}

impl<'r> Inspector<'r> {
    /// Whether an inspector is likely to find that `store` can be private in `target`. One that
    /// does not costs the region its speed.
    pub(crate) fn is_promising(
        store: Store,
        target: &'r Loop,
        region: &'r Region,
        model: &Model,
    ) -> bool {
        let invariants = Invariants::of(region);
        target.exits().is_empty()
            && plausible::is_filled_first(
                &slice::steps(&[store], target, region, &invariants),
                &invariants,
                model,
            )
    }

    /// For stores that are each promising.
    pub(crate) fn new(stores: Vec<Store>, target: &'r Loop, region: &'r Region) -> Self {
        let invariants = Invariants::of(region);
        let steps = slice::steps(&stores, target, region, &invariants);
        let mut leaves = Vec::new();
        for node in steps.iter().flat_map(Step::all).flat_map(Step::nodes) {
            inputs_of(node, region, &mut leaves);
        }
        Self {
            stores,
            inputs: leaves.into_iter().map(|leaf| invariants.close(leaf)).collect(),
            steps,
        }
    }

    /// What it is that the inspector rules out.
    pub(crate) fn hazard(&self, region: &Region) -> String {
        let name = |store: &Store| match *store {
            Store::Array(array) => format!("`{}`", region[array].name),
            Store::Local(local) => format!("`{}`", region[local].name),
        };
        let names = Vec::from_iter(self.stores.iter().map(name)).join(" or ");
        format!("a value may pass through {names} from one iteration to another")
    }

    /// All that it evaluates.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.steps.iter().flat_map(Step::all).flat_map(Step::nodes)
    }
}

fn inputs_of<'r>(node: Node<'r>, region: &Region, inputs: &mut Vec<&'r Expr>) {
    let is_input = match node {
        Node::Expr(Expr::Block(_, Some(tail))) => {
            return inputs_of(Node::Expr(tail), region, inputs);
        }
        // An item may be a `static mut`.
        Node::Expr(Expr::Variable(id)) => region[*id].is_outer(),
        _ => matches!(node, Node::Expr(Expr::Element(_) | Expr::Extent(..))),
    };
    match node {
        Node::Expr(input) if is_input => {
            inputs.extend((!inputs.iter().any(|known| known.is_same_value(input))).then_some(input))
        }
        _ => node.each_child(&mut |child| inputs_of(child, region, inputs)),
    }
}

impl<'r> Step<'r> {
    fn below(&self) -> impl Iterator<Item = &Self> {
        let below: [&[Self]; 2] = match self {
            Self::If(_, [one, other]) | Self::Either([one, other]) => [one, other],
            Self::Loop { body, .. } => [body, &[]],
            _ => [&[], &[]],
        };
        below.into_iter().flatten()
    }

    /// This step and all below it, outer ones first.
    fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.below().flat_map(Self::all)).collect()
    }

    /// What this very step evaluates.
    fn nodes(&self) -> Vec<Node<'r>> {
        match self {
            Self::Define(stmt) => vec![Node::Stmt(stmt)],
            Self::If(condition, _) => vec![Node::Expr(condition)],
            Self::Loop { inner, .. } => inner.header().map(Node::Expr).collect(),
            Self::Use(used) => used.subscripts.iter().copied().map(Node::Expr).collect(),
            Self::Jump(_) | Self::Either(_) => Vec::new(),
        }
    }
}

impl Use<'_> {
    /// Whether it surely replaces what it reaches.
    pub(crate) fn fills(&self) -> bool {
        self.usage == Usage::Write && self.is_whole
    }

    fn is_at_same_place(&self, other: &Self) -> bool {
        let field = |used: &Self| used.access.and_then(|access| Some(access.field.clone()?.0));
        (self.store, self.subscripts.len(), field(self))
            == (other.store, other.subscripts.len(), field(other))
            && self
                .subscripts
                .iter()
                .zip(&other.subscripts)
                .all(|(own, other)| own.is_same_value(other))
    }
}
