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
//! Where CPython is on the stack, its frames are read at every call and placed among the native
//! ones.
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

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!(
    "Wakeline supports only x86-64 Linux with glibc; build for x86_64-unknown-linux-gnu"
);

#[path = "x86_64.rs"]
mod arch;
mod cache;
mod exports;
mod generation;
pub mod heap;
mod listed;
mod module;
mod python;
pub mod valgrind;
mod walk;

pub use arch::{Registers, readable};
pub use cache::{Caller, PythonCode, PythonLine, Remembered, StackCache};
pub use exports::{Exports, Symbol};
pub use generation::{after_fork, begin_unload, code_generation, end_unload, forget_code};
pub use listed::{forget_unloaded, list_modules};
pub use module::{LoadedModule, find_module, init};
pub use python::PythonText;

/// The most native frames in one stack. A deeper one keeps its innermost frames and is cut.
/// Those above 1,024 are for the recorder's own.
pub const MAX_FRAMES: usize = 1024 + 32;

/// The same for Python frames. It is above Python's default recursion limit.
pub const MAX_PYTHON_FRAMES: usize = 1024;
