//! Addresses to functions, files and lines, and whose code each one is.
//!
//! [`Binary::open`] finds the file that a module was loaded from and holds on to it; call it as
//! soon as the module is known. [`Symbols::load`] reads its symbols and debug information, and
//! [`Symbols::resolve`] names an address. [`inspect_program`] says whether a preloaded library
//! would reach a program.
//!
//! Files are read, never mapped, and their identity is checked on both sides of the read: a file
//! that is rebuilt, rewritten or cut gives its old lines or [`Unavailable`], never other lines.
//!
//! The caller removes the load bias, points return addresses into the calling instruction, and
//! remembers answers. This crate runs no other program and asks no debug server.
//!
//! # Limits
//!
//! - Only 64-bit little-endian ELF is read.
//! - Live [`Binary`] values hold at most a quarter of the descriptor limit, and then at most
//!   256 MiB of copies of files up to 8 MiB. Any others are found again by path when loaded.
//!   On NFS no descriptor is held, nor on a mount that may be unmounted, where any size is copied.
//! - Where the linker left a discarded function's debug information lying over real code, an
//!   address that could be taken for either has its symbol's name and no line.
//! - A [`Symbols`] holds no descriptor, but keeps its debug sections in memory, up to 8 GiB each.
//!   To bound memory, load one at a time.

#![forbid(unsafe_code)]

mod binary;
mod elf;
mod origin;
mod paths;
mod program;
mod resolve;

pub use binary::debug_files::Fetch;
pub use binary::{Binary, HeldFile, Unavailable, note_mounts};
pub use origin::{
    PythonSource, is_libc, is_python_interpreter, java_source, python_source, source_origin,
    unresolved_frame,
};
pub use program::{Program, inspect_program};
pub use resolve::Symbols;
