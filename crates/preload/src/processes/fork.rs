//! Making processes.

use core::cell::Cell;
use core::ffi::{c_int, c_void};

use libc::pid_t;
use wakeline_recorder::{active, after_fork, enter_vfork, leave_vfork, note_vfork};

use super::workspace;
use crate::files::{self, note_sharing};
use crate::link::Next;

/// Runs something that gives this process's descriptors to a child.
pub fn sharing<T>(work: impl FnOnce() -> T) -> T {
    note_sharing();
    let result = work();
    note_sharing();
    result
}

/// Handlers also see the forks that libc makes for `daemon` and `forkpty`.
pub fn watch() {
    extern "C" fn in_parent() {
        note_sharing();
    }
    // SAFETY: the handlers are never unloaded.
    unsafe { libc::pthread_atfork(Some(in_parent), Some(in_parent), Some(in_child)) };
}

extern "C" fn in_child() {
    note_sharing();
    files::reset_buffered_calls();
    after_fork();
}

fn before_vfork() {
    // The child must never be the one to attach: it would do so in the parent's memory.
    active();
    note_sharing();
    enter_vfork();
}

fn after_vfork() {
    leave_vfork();
    files::end_vfork();
    workspace::end_vfork();
    note_sharing();
}

/// The return addresses of the `vfork` calls that have not yet returned in their parents.
struct Returns {
    depth: Cell<usize>,
    addresses: [Cell<usize>; 4],
}

wakeline_recorder::zeroed_thread_local! {
    fn returns() -> &Returns = "wakeline_vfork_returns"
}

#[repr(C)]
struct Resume {
    result: isize,
    address: usize,
}

extern "C" fn vfork_called(return_address: usize) -> usize {
    static NEXT: Next = Next::new("vfork", "");
    let Returns { depth, addresses } = returns();
    addresses[depth.replace(depth.get() + 1) % addresses.len()].set(return_address);
    before_vfork();
    NEXT.address()
}

extern "C" fn vfork_returned(result: pid_t) -> Resume {
    let Returns { depth, addresses } = returns();
    let level = depth.get() - 1;
    let address = addresses[level % addresses.len()].get();
    if result == 0 {
        note_vfork();
    } else {
        depth.set(level);
        if level == 0 {
            after_vfork();
        }
    }
    let result = result as isize;
    Resume { result, address }
}

returning_twice!(vfork = vfork_called, vfork_returned);
returning_twice!(__vfork = vfork_called, vfork_returned);

interpose! {
    // Also for forks in constructors that run before the handlers are registered.
    fork | __fork | _Fork () -> pid_t = |next| {
        active();
        let child = sharing(|| next());
        if child == 0 {
            in_child();
        }
        child
    };
    clone | __clone (
        start: usize, stack: *mut c_void, flags: c_int, argument: *mut c_void,
        parent_tid: *mut pid_t, tls: *mut c_void, child_tid: *mut pid_t
    ) -> c_int = |next| {
        let real = || next(start, stack, flags, argument, parent_tid, tls, child_tid);
        let like_vfork = libc::CLONE_VM | libc::CLONE_VFORK;
        if flags & (like_vfork | libc::CLONE_SETTLS) != like_vfork {
            active();
            return sharing(real);
        }
        before_vfork();
        let child = real();
        after_vfork();
        child
    };
}
