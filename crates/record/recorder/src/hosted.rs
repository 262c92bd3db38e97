//! A recorder that is part of a program, which attaches it to one spool after another.
//!
//! Other threads may be recording meanwhile, and nothing waits for them. So whatever they can still
//! reach stays valid memory, and a new epoch tells them that their segments are stale.

use core::sync::atomic::{AtomicBool, Ordering};
use std::boxed::Box;

use crate::process::Process;
use crate::{attach, call_buffer};

/// A spool that the process has stopped recording to.
#[must_use = "the spool stays mapped until this is retired"]
pub struct Detached(&'static Process);

/// Starts recording to the spool that `session` names, and says whether that worked.
///
/// Only one thread may attach or detach at a time.
pub fn attach(session: &[u8]) -> bool {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        attach::after_fork();
    }
    if !WATCHING.swap(true, Ordering::Relaxed) {
        attach::watch_thread_exits();
        // The thread that forked must be the one to attach, before the child has any other.
        // SAFETY: glibc removes the handler if its library is unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    let next = Box::leak(Box::new(Process::detached()));
    next.spool.open(session);
    attach::replace(Some(next));
    attach::active()
}

/// Stops recording.
pub fn detach() -> Detached {
    let detached = Detached(attach::replace(None));
    call_buffer::unmap_segments();
    detached
}

impl Detached {
    /// Lets go of the spool, which must have been sealed and removed. A thread that was interrupted
    /// while taking a slot could otherwise map the wrong part of it.
    pub fn retire(self) {
        self.0.spool.retire();
    }
}
