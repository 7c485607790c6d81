//! Communication between PEs. [`Backend`](backend::Backend) is the interface, and `threads` and
//! `ranks` implement it.

pub(crate) mod arena;
pub(crate) mod backend;
pub(crate) mod chunk_counter;
pub(crate) mod context;
pub(crate) mod doubling;
pub(crate) mod header;
mod kind;
pub(crate) mod matching;
mod queue;
mod ranks;
pub(crate) mod reduction;
mod threads;
pub(crate) mod wire;

pub use kind::Transport;
pub(crate) use ranks::Ranks;
pub(crate) use threads::Threads;
