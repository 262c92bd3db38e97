//! Per-thread recording inside a traced program.
//!
//! The recorder attaches to the spool, gives each call in progress a call buffer to write in,
//! follows forks, and counts what it has to drop. It does not know which calls exist.
//!
//! Everything here may run inside `malloc`, in a signal handler, before constructors or in the
//! child of `vfork`. So nothing allocates, waits for another party, changes `errno`, keeps a
//! descriptor, or goes through a libc function that could be interposed.

#![no_std]

#[cfg(any(test, feature = "hosted"))]
extern crate std;

pub mod addresses;
mod attach;
mod call_args;
mod call_buffer;
pub mod clock;
mod command_line;
mod definitions;
mod flush;
mod forks;
#[cfg(feature = "hosted")]
pub mod hosted;
pub mod initial;
mod library_call;
pub mod mappings;
mod modules;
mod process;
mod record_stream;
pub mod samples;
mod scratch;
mod segment;
mod shared_path;
mod span_stack;
mod spans;
mod spool;
pub mod sys;
pub mod table;
mod text;
mod thread;
mod thread_exit;
mod thread_local;
mod writer;

pub use attach::{
    active, after_fork, at_thread_exit, end_thread, note, note_vfork, stop_for_sandbox,
    watch_thread_exits,
};
pub use call_args::{CallArgs, FileName, LeftOut};
pub use call_buffer::{has_recorded, in_call_offset, is_in_call, may_be_in_call};
pub use flush::await_flush;
pub use library_call::{LibraryCall, count_lost_call, new_parent_call, with_parent_call};
pub use process::{
    allows_optional_calls, control, forbid_loading, forbid_optional_calls, is_own_process,
    process_id, session, settings,
};
pub use scratch::Scratch;
pub use shared_path::{PathCopy, SharedPath};
pub use spans::TABLE;
pub use text::{PathText, Text};
pub use thread::{enter_vfork, has_parent_call, in_vfork_child, is_in_library, leave_vfork};
pub use thread_local::ThreadLocal;
pub use writer::{Writer, with_writer};
