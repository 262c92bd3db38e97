//! Reading the calling thread's Python frames out of an unmodified CPython.
//!
//! The GIL is not held during I/O, and is not needed. Only a thread itself changes its chain of
//! frames, each frame keeps its code object alive, and what is read of a code object is immutable.
//! The only write is the interpreter's own, when it is asked for a hash and stores it.

mod frames;
mod interpreter;
mod layout;
mod line_table;
pub(crate) mod loan;
mod memory;
mod objects;

pub(crate) use frames::{Position, Step, walk};
pub(crate) use interpreter::{Interpreter, Probe};
pub(crate) use layout::{LAYOUTS, Layout};
pub(crate) use memory::{Doubted, Memory, Trusted, Watched};
pub use objects::PythonText;
pub(crate) use objects::{Code, Fingerprint};
