//! Reading the calling thread's Python frames out of an unmodified CPython.
//!
//! The GIL is not held during I/O, and is not needed. Only a thread itself changes its chain of
//! frames, each frame keeps its code object alive, and what is read of a code object is immutable.
//! The only write is the interpreter's own, when it is asked for a hash and stores it.

mod cache;
mod frames;
mod interpreter;
mod layout;
mod line_table;
mod objects;

pub use cache::{CPython, Presence, init};
pub(crate) use interpreter::MAY_ALLOCATE;
