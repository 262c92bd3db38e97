//! Per-thread recording inside a traced program.
//!
//! The recorder attaches to the spool, gives each call in progress a lane to write in, follows
//! forks, and counts what it has to drop. It does not know which calls exist.
//!
//! Everything here may run inside `malloc`, in a signal handler, before constructors or in the
//! child of `vfork`. So nothing allocates, waits for another party, changes `errno`, keeps a
//! descriptor, or goes through a libc function that could be interposed.

#![no_std]

#[cfg(feature = "hosted")]
extern crate std;

pub mod addresses;
mod arguments;
pub mod clock;
mod definitions;
mod flush;
#[cfg(feature = "hosted")]
pub mod hosted;
pub mod initial;
mod intent;
mod lane;
pub mod mappings;
mod modules;
mod process;
mod segment;
mod shard;
mod span_stack;
mod spans;
mod spool;
pub mod sys;
pub mod table;
mod tape;
mod text;
mod thread;

pub use flush::await_flush;
pub use intent::{FileName, Intent, Named};
pub use lane::watch_thread_exits;
pub use process::{active, after_fork, note_vfork, retreat, seek_counters, session, settings};
pub use tape::{PATH_BYTES, Scratch, Tape, note, with_tape};
pub use text::Text;
pub use thread::{enter_vfork, has_cause, in_vfork_child, leave_vfork, with_cause};
