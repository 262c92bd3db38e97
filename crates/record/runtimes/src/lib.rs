//! The frames of language runtimes, read from inside the traced program.
//!
//! Each runtime has a folder, and implements [`wakeline_unwind::Runtime`] there. What that crate
//! says of allocation, signal handlers and the caller's duties holds here too. A runtime of a
//! version that is not known gives no frames, and its stacks say so.

#![no_std]

mod all;
mod cpython;
mod hotspot;
mod lines;
mod memory;
mod presence;

pub use all::Runtimes;
pub use hotspot::notice_module;
pub use lines::{Code, Language, Line, Text};
pub use presence::{Presence, Stack};

/// A thread's cache of stacks that have the frames of every runtime.
pub type StackCache = wakeline_unwind::StackCache<Runtimes>;

/// One frame of a stack.
#[derive(Clone, Copy)]
pub enum Frame<'a> {
    /// An address, as in [`wakeline_unwind::Stack::frames`].
    Native(u64),
    /// A line of Python or Java.
    Runtime(&'a Line),
}

/// The frames of `stack`, innermost first.
pub fn frames(stack: &Stack) -> impl Iterator<Item = Frame<'_>> {
    stack.frames().iter().map(|&word| {
        // SAFETY: the word is of a stack in a cache, which stays borrowed.
        unsafe { Line::from_frame(word) }.map_or(Frame::Native(word), Frame::Runtime)
    })
}

/// Whether `stack` runs through a Python interpreter whose frames cannot be read.
pub fn has_unrecognised_python(stack: &Stack) -> bool {
    matches!(
        presence::python_in(stack),
        Some(cpython::Presence::Unrecognised)
    )
}

/// Calls [`wakeline_unwind::init`], and notes the runtimes that are loaded already. Not for a
/// signal handler.
pub fn init() {
    wakeline_unwind::init();
    cpython::init();
}

/// Whether a runtime may be asked for its frames by a signal that interrupted the code at `address`.
pub fn may_be_asked_at(address: u64) -> bool {
    // The last two are the vDSO's, on one processor or another.
    const ALLOCATING: [&str; 4] = [
        "malloc",
        "__tls_get_addr",
        "__vdso_clock_gettime",
        "__kernel_clock_gettime",
    ];
    let is_harmless = |exports: wakeline_unwind::Exports| {
        ALLOCATING
            .iter()
            .all(|name| exports.lookup(name, "").is_none())
    };
    !cpython::MAY_ALLOCATE.load(core::sync::atomic::Ordering::Relaxed)
        || wakeline_unwind::find_module(address)
            .and_then(|module| module.exports())
            .is_some_and(is_harmless)
}
