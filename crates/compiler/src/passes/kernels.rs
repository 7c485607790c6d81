//! Outlines each PE's loops into kernels, which alone are compiled for several instruction sets.
//!
//! A kernel is a closure. What surrounds it, such as the dealing of tiles and the barriers, is
//! compiled once.

use super::Outcome;
use crate::analysis::{Capture, cost};
use crate::ir::{Loop, Node, VariableId};
use crate::schedule::{Context, Sharing, Tiling, Tree, Trees, Vectors};

pub(super) fn run<'r>(trees: &mut Vec<Tree<'r>>, context: &mut Context<'r>) -> Outcome {
    let summed = trees.phases().into_iter().flat_map(|phase| {
        let loops = Node::Stmt(phase.stmt).loops().into_iter();
        loops
            .filter(|inner| !phase.sums_in_lanes(inner, context.model).is_empty())
            .map(|inner| inner.counter)
    });
    let outliner = Outliner {
        context,
        summed: summed.collect(),
        capture: Capture::of(context.region, &context.numbers),
    };
    outliner.search(trees, None);
    Ok(())
}

struct Outliner<'a, 'r> {
    context: &'a Context<'r>,
    capture: Capture<'a>,
    /// The loops whose sums are in lanes.
    summed: Vec<VariableId>,
}

/// What the kernels of one version of a nest have in common.
#[derive(Clone, Copy)]
struct Version<'r> {
    root: &'r Loop,
    vectors: Vectors,
}

impl<'r> Outliner<'_, 'r> {
    fn search(&self, trees: &mut [Tree<'r>], version: Option<Version<'r>>) {
        for tree in trees {
            if let Tree::Nest(nest) = tree {
                let vectors = if nest.is_vectorised { Vectors::Avx512 } else { Vectors::Avx2 };
                self.search(&mut nest.body, Some(Version { root: nest.root, vectors }));
                // Any other fallback is for loops that are short, or that check their arithmetic.
                if matches!(nest.sharing, Sharing::TeamIfLarge(_)) {
                    self.search(&mut nest.fallback, None);
                }
            } else if let Some(Version { root, vectors }) = self.candidate(tree, version)
                && let Some(passed) = self.capture.passed(root)
            {
                tree.wrap(|body| Tree::Kernel { vectors, passed, body });
            } else {
                tree.children_mut().for_each(|own| self.search(own, version));
            }
        }
    }

    fn candidate(&self, tree: &Tree<'r>, version: Option<Version<'r>>) -> Option<Version<'r>> {
        let all = tree.alone().all();
        let involves_others = |tree: &&Tree<'_>| match tree {
            Tree::Tiles { tiling, .. } => {
                !matches!(tiling, Tiling::Exactly(_) | Tiling::AtMost(_) | Tiling::Owned { .. })
            }
            Tree::Stmt(stmt) => Node::Stmt(stmt).swaps(),
            Tree::Phase(_)
            | Tree::Graph(_)
            | Tree::Barrier(_)
            | Tree::Neighbours { .. }
            | Tree::Transfer(_)
            | Tree::Fused { .. }
            | Tree::OnFirst(_)
            | Tree::Saving { .. }
            | Tree::Contraction(_)
            | Tree::Lanes { .. }
            | Tree::Nest(_) => true,
            Tree::For { .. }
            | Tree::If { .. }
            | Tree::OnOwner(..)
            | Tree::Loop { .. }
            | Tree::When { .. }
            | Tree::Expand { .. }
            | Tree::Pack { .. }
            | Tree::Copy { .. }
            | Tree::Swapped { .. }
            | Tree::Run(_)
            | Tree::Kernel { .. } => false,
        };
        (!all.iter().any(involves_others)).then_some(())?;
        match *tree {
            Tree::For { source, .. } if !self.context.model.is_unrolled(source.counter) => {
                Some(Version { root: source, vectors: self.vectors(source) })
            }
            _ => version.filter(|_| all.iter().any(|own| matches!(own, Tree::Loop { .. }))),
        }
    }

    /// Unless the deepest loops all use vectors, AVX-512 does harm: it slows some cores down, and
    /// tempts the optimiser to use gathers, which are slower than loads.
    fn vectors(&self, root: &Loop) -> Vectors {
        let model = self.context.model;
        // The optimiser unrolls short loops, and looks for vectors in the loop around them.
        let is_rolled = |counter: &&VariableId| !model.is_unrolled(**counter);
        let depth = |inner: &&Loop| {
            Some(model.bounds.get(&inner.counter)?.domain.counters.iter().filter(is_rolled).count())
        };
        let loops = Vec::from_iter(root.nodes().flat_map(Node::loops).chain([root]));
        let is_scalar = |inner: &&&Loop| {
            is_rolled(&&inner.counter)
                && inner.nodes().flat_map(Node::loops).all(|own| model.is_unrolled(own.counter))
                && !cost::suits_vectors(inner, model)
                && !self.summed.contains(&inner.counter)
        };
        match loops.iter().filter(is_scalar).filter_map(depth).max()
            < loops.iter().filter_map(depth).max()
        {
            true => Vectors::Avx512,
            false => Vectors::Avx2,
        }
    }
}
