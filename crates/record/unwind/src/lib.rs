//! Call stack capture from inside a running program, without frame pointers or allocation.
//!
//! Programs repeat their call paths. A path is unwound once from `.eh_frame`, and every input of
//! that walk is remembered: the stack slots that it read and the live registers that it used. The
//! walk is a pure function of those inputs, so a later call that finds them unchanged has the same
//! stack and need not unwind.
//!
//! Capture calls no allocator, opens no descriptor, leaves `errno` alone and may run in a signal
//! handler. A stack that cannot be finished is marked as cut and holds only the frames that lie in
//! the code of a loaded module.
//!
//! A [`Runtime`] adds the frames of another language, at every call, among the native ones.
//!
//! # What the caller does
//!
//! - Gives each thread a [`StackCache`], and keeps a signal handler from re-entering it.
//! - Tries [`StackCache::recall`] first if the machine stack is short: a full capture needs 4 KiB.
//! - Brackets `dlclose` with [`begin_unload`] and [`end_unload`], and calls [`after_fork`] in a
//!   forked child.
//! - Calls [`init`] early, and for a glibc older than 2.35 keeps [`list_modules`] current. Until
//!   then, and for a module whose program headers are not in its first page, modules are found by
//!   `dl_iterate_phdr`, which takes the loader's recursive lock. Nothing else here takes a lock.
//!
//! # What it will not do
//!
//! It does not guess: generated code and code without unwind tables cut the stack. It cannot see
//! glibc unload its own `iconv` modules, which bypasses `dlclose`.

#![no_std]
#![cfg_attr(
    not(feature = "dwarf"),
    allow(dead_code, unused_imports, reason = "only the walk uses much of this")
)]

pub mod cache;
mod generation;
pub mod heap;
mod modules;
mod pages;
pub mod valgrind;
mod walk;

pub use cache::{Runtime, Stack, StackCache};
pub use generation::{
    UnloadGuard, after_fork, begin_unload, code_generation, end_unload, forget_code,
};
pub use modules::{
    Exports, LoadedModule, Symbol, adopt_go_table, adopt_modules, find_module, first_module_where,
    forget_unloaded, go_table, init, list_modules,
};
pub use pages::{page_of, page_size, readable};
pub use wakeline_arch::Registers;
#[cfg(feature = "dwarf")]
pub use walk::leave_hidden_frames;
pub use walk::{Input, Question, Walk};

/// The most native frames in one stack. A deeper one keeps its innermost frames and is cut.
/// Those above 1,024 are for the recorder's own.
pub const MAX_FRAMES: usize = 1024 + 32;
