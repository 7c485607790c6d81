//! Ways through a schedule tree.

use super::{Graph, Nest, Phase, Tree};
use crate::analysis::Model;
use crate::ir::{Form, Node, Region, VariableId};

/// The lists of trees below a node, for a shared or an exclusive borrow of it.
macro_rules! children {
    ($tree:expr, $($borrow:tt)+) => {
        match $tree {
            Tree::For { body, .. }
            | Tree::Fused { body, .. }
            | Tree::Tiles { body, .. }
            | Tree::OnOwner(_, body)
            | Tree::OnFirst(body)
            | Tree::Saving { body, .. } | Tree::Lanes { body, .. }
            | Tree::Loop { body, .. }
            | Tree::Expand { body, .. }
            | Tree::Swapped { body, .. }
            | Tree::Kernel { body, .. }
            | Tree::Graph(Graph { body, .. }) => [Some(body), None],
            Tree::If { then, otherwise, .. } | Tree::When { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Tree::Pack { fill, body, .. } => [Some(fill), Some(body)],
            Tree::Phase(phase) => [Some($($borrow)+ phase.body), None],
            Tree::Nest(nest) => [Some($($borrow)+ nest.fallback), Some($($borrow)+ nest.body)],
            Tree::Stmt(_) | Tree::Barrier(_) | Tree::Neighbours { .. } | Tree::Transfer(_)
            | Tree::Copy { .. } | Tree::Run(_) | Tree::Contraction(_) => [None, None],
        }
        .into_iter()
        .flatten()
    };
}

impl<'r> Tree<'r> {
    pub(crate) fn children(&self) -> impl Iterator<Item = &Vec<Self>> {
        children!(self, &)
    }

    pub(crate) fn children_mut(&mut self) -> impl Iterator<Item = &mut Vec<Self>> {
        children!(self, &mut)
    }

    /// The arms of an `If` or the body of a `For`. Above the phases, every PE goes through those.
    pub(crate) fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Self>> {
        self.stmt().is_some().then(|| self.children_mut()).into_iter().flatten()
    }

    /// The affine loops around its children, if `outer` are those around itself.
    pub(crate) fn counters_inside<'m>(
        &self,
        model: &'m Model,
        outer: &'m [VariableId],
    ) -> &'m [VariableId] {
        let Self::For { source, .. } = self else { return outer };
        model.bounds.get(&source.counter).map_or(outer, |bounds| &bounds.domain.counters)
    }

    pub(crate) fn alone(&self) -> &[Self] {
        std::slice::from_ref(self)
    }
}

/// Each method lists outer nodes before inner ones.
pub(crate) trait Trees<'r> {
    /// Goes into as many of a node's lists of children as `lists` says.
    fn nodes(&self, lists: &dyn Fn(&Tree<'r>) -> usize) -> Vec<&Tree<'r>>;

    /// Without those of graphs, whose places are settled.
    fn phases_mut(&mut self) -> Vec<&mut Phase<'r>>;

    fn all(&self) -> Vec<&Tree<'r>> {
        self.nodes(&|_| usize::MAX)
    }

    /// The nodes that every PE goes through in the source's order: the phases, and all around them.
    fn steps(&self) -> Vec<&Tree<'r>> {
        self.nodes(&|tree| match tree {
            Tree::Phase(_) => 0,
            Tree::Nest(_) => 1,
            _ => usize::MAX,
        })
    }

    fn phases(&self) -> Vec<&Phase<'r>> {
        let steps = self.steps().into_iter();
        steps
            .filter_map(|tree| if let Tree::Phase(own) = tree { Some(&**own) } else { None })
            .collect()
    }

    fn graphs(&self) -> Vec<&Graph<'r>> {
        let steps = self.steps().into_iter();
        steps
            .filter_map(|tree| if let Tree::Graph(own) = tree { Some(own) } else { None })
            .collect()
    }

    fn nests(&self) -> Vec<&Nest<'r>> {
        let all = self.all().into_iter();
        all.filter_map(|tree| if let Tree::Nest(own) = tree { Some(&**own) } else { None })
            .collect()
    }

    /// Whether the PEs share any loop.
    fn is_parallel(&self) -> bool {
        self.phases().iter().any(|phase| phase.is_shared())
    }

    /// Whether a reference that is kept in an array may reach an element at a time that no access shows.
    fn has_escapes(&self, region: &Region) -> bool {
        self.phases().iter().any(|phase| phase.escapes(region).next().is_some())
    }

    /// Whether every two phases must keep their order. An `unsafe` call may rely on the checks of an
    /// earlier loop, which no access shows either.
    fn has_hidden_dependences(&self, region: &Region) -> bool {
        let is_opaque = |node: Node<'_>| node.has_form(|form| *form == Form::Opaque);
        self.has_escapes(region) || region.is_unsafe && region.nodes().any(is_opaque)
    }
}

impl<'r> Trees<'r> for [Tree<'r>] {
    fn nodes(&self, lists: &dyn Fn(&Tree<'r>) -> usize) -> Vec<&Tree<'r>> {
        let mut found = Vec::new();
        for tree in self {
            found.push(tree);
            tree.children().take(lists(tree)).for_each(|own| found.extend(own.nodes(lists)));
        }
        found
    }

    fn phases_mut(&mut self) -> Vec<&mut Phase<'r>> {
        let mut found = Vec::new();
        for tree in self {
            match tree {
                Tree::Phase(phase) => found.push(&mut **phase),
                Tree::Graph(_) => {}
                _ => found.extend(tree.children_mut().flat_map(|own| own.phases_mut())),
            }
        }
        found
    }
}
