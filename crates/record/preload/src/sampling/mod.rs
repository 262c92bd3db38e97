//! Sampling each thread's time on a core.
//!
//! A timer on the thread's CPU clock sends it a signal. The kernel fires such a timer only on the way
//! back to the program, so no call is ever interrupted. Wherever a sample could change what the
//! program does, none is taken, and the process says so once.
//!
//! | File | Job |
//! |---|---|
//! | `conditions` | Whether, and for how many threads, a process may be sampled |
//! | `timers` | Each sampled thread's timer |
//! | `stacks` | The stack that its signal arrives on |
//! | `signal` | Sharing a signal with glibc |
//! | `sample` | What a sample says |
//! | `threads` | Starting and ending with each thread |
//! | `actions` | Keeping the program's handlers and samples off each other's stacks |
//! | `handlers` | The interposers that this takes |

mod actions;
mod conditions;
mod handlers;
mod sample;
mod signal;
mod stacks;
mod threads;
mod timers;

pub use handlers::{before_raw_action, changing_stack, notice_unmapping};
pub use sample::{finish, has_faulted, is_in_handler};
pub use stacks::note_stack_mapping;
pub use threads::{after_fork, before_sandbox, reclaim_signal, start};
pub use timers::stop;
