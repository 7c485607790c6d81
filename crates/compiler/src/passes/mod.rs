//! The passes, in order. Each is a function `run` that rewrites a schedule's trees.
//!
//! A pass that fails leaves the whole region to the original code. One that merely leaves a loop as
//! it was says why in the context, for `explain`.

mod agreement;
mod balance;
mod blocks;
mod collapse;
mod decompose;
mod doacross;
mod fuse;
mod guards;
mod kernels;
mod lanes;
mod messages;
mod neighbours;
mod ordered;
mod overlap;
mod parallelise;
mod partition;
mod relay;
mod running_sums;
mod serialise;
mod synchronise;
mod tasks;
mod tile;
mod time_tile;
mod wavefront;
mod windows;

use crate::refusal::Refusal;
use crate::schedule::{Context, Schedule, Tree};

type Outcome = Result<(), Refusal>;
type Pass = for<'r> fn(&mut Vec<Tree<'r>>, &mut Context<'r>) -> Outcome;

macro_rules! passes {
    ($($name:ident)*) => { &[$((stringify!($name), $name::run)),*] };
}

/// These decide what is parallel. They run on each candidate for a region.
pub(crate) const SEARCH: &[(&str, Pass)] = passes! {
    parallelise // divides the outermost loops whose iterations are independent
    wavefront   // shares nests whose outermost loop is not
    relay       // pipelines the dependent loops of a sweep
    doacross    // divides loops that read earlier rows through indices
    ordered     // divides loops around updates that must keep their order
    serialise   // makes a phase of each statement that is left
    tasks       // runs such phases side by side
    running_sums // passes the sums that are left from PE to PE
    agreement   // keeps all PEs on one path
};

/// These run once a region is chosen.
pub(crate) const OPTIMISE: &[(&str, Pass)] = passes! {
    balance     // finds the loops whose iterations take unequal times
    decompose   // chooses the owners of the arrays
    partition   // gives each iteration to a PE
    synchronise // puts a barrier between conflicts
    neighbours  // narrows barriers to flags
    lanes       // gives each lane of a vector an outer iteration
    tile        // reorders what one PE runs, for caches and registers
    time_tile   // takes parts of the arrays through many time steps
    fuse        // runs neighbouring loops a strip at a time
    collapse    // shares a second loop where the first is short
    messages    // adds the transfers between ranks
    overlap     // computes the interior while the halos travel
    kernels     // outlines the loops that use vectors
    windows     // finds what an innermost loop has to itself
    blocks      // the same for one iteration around short loops
    guards      // tests before the region all that was assumed
};

impl Schedule<'_> {
    pub(crate) fn run(&mut self, passes: &[(&str, Pass)]) -> Outcome {
        passes.iter().try_for_each(|(_, pass)| pass(&mut self.trees, &mut self.context))
    }
}
