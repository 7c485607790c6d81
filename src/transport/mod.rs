//! Communication between PEs. [`Backend`](backend::Backend) is the interface, and `threads` and
//! `ranks` implement it. Only the feature `mpi` builds `ranks`.

pub(crate) mod arena;
pub(crate) mod backend;
pub(crate) mod chunk_counter;
pub(crate) mod context;
pub(crate) mod doubling;
pub(crate) mod header;
mod kind;
pub(crate) mod matching;
mod queue;
#[cfg(all(feature = "mpi", not(loom)))]
mod ranks;
pub(crate) mod reduction;
mod threads;
#[cfg_attr(not(all(feature = "mpi", not(loom))), path = "wire/absent.rs")]
pub(crate) mod wire;

pub use kind::Transport;
#[cfg(all(feature = "mpi", not(loom)))]
pub(crate) use ranks::Ranks;
pub(crate) use threads::Threads;
