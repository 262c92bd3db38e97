//! What one thread remembers: unwind rules, call paths, and the stacks that they lead to.
//!
//! The parts are public so that a [`Runtime`] can keep its own tables in the same memory.

mod arena;
mod paths;
mod runtime;
mod stack_cache;
mod stacks;
mod store;
mod table;

pub use arena::{Arena, Full};
pub use paths::{Origin, Paths};
pub use runtime::{NativeOnly, Runtime};
pub use stack_cache::StackCache;
pub use stacks::{Stack, Stacks, mix};
pub use store::Store;
pub use table::{Key, Table};
