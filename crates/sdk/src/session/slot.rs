//! The one place for a process's open session.
//!
//! It has no lock, which a fork could leave held: whatever a child finds here belongs to another
//! pid, and counts as vacant. The tests compile this file again over `loom`'s primitives, which is
//! why they come from the parent module.

use std::sync::atomic::Ordering::AcqRel;

use super::{AtomicPtr, AtomicU32};

/// Its fields are visible so that one can be made in a `static`, and another under `loom`.
pub(super) struct SessionSlot<T> {
    /// The process that is opening a session, has one or is closing it; 0 for none.
    pub holder: AtomicU32,
    /// A box with the pid that filled it, or null. A parent's is leaked: its threads do not exist
    /// here, and its files are in use.
    pub session: AtomicPtr<(u32, T)>,
}

impl<T: Send> SessionSlot<T> {
    /// Reserves the slot, unless this process holds it already.
    pub fn claim(&self, pid: u32) -> bool {
        self.holder.swap(pid, AcqRel) != pid
    }

    /// Only for the thread that claimed it.
    pub fn fill(&self, pid: u32, session: T) {
        (self.session).swap(Box::into_raw(Box::new((pid, session))), AcqRel);
    }

    /// Gives the session to one caller, which must then [vacate](Self::vacate) the slot.
    pub fn take(&self, pid: u32) -> Option<T> {
        let taken = self.session.swap(std::ptr::null_mut(), AcqRel);
        // SAFETY: if it is not null it came from `fill`, and the swap gave it to this thread alone.
        unsafe { (taken.as_ref()?.0 == pid).then(|| Box::from_raw(taken).1) }
    }

    pub fn vacate(&self) {
        self.holder.swap(0, AcqRel);
    }
}
