//! Making processes.

use core::cell::Cell;
use core::ffi::{c_int, c_void};

use libc::pid_t;
use wakeline_recorder::{active, after_fork, clock, enter_vfork, leave_vfork};
use wakeline_recorder::{note, note_vfork, sys, with_writer};
use wakeline_spool_format::{ProcessEvent, UNKNOWN_SHELL, Unseen};
use wakeline_unwind::find_module;

use super::workspace;
use crate::files::{self, note_sharing};
use crate::link::{Next, is_part_of_libc};

/// Runs something that gives this process's descriptors to a child.
pub fn sharing<T>(work: impl FnOnce() -> T) -> T {
    files::settle_stretches();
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
    crate::waits::note_main_thread();
    crate::sampling::after_fork();
}

fn note_at(ticks: Option<u64>, note: &ProcessEvent) {
    if let Some(ticks) = ticks.filter(|_| active()) {
        with_writer(|writer| writer.note(ticks, note));
    }
}

/// Runs a call that makes a process. The parent names the child, since it may end before the child
/// has said a word, and `run` would then take the job for finished.
pub fn forking(fork: impl FnOnce() -> pid_t) -> pid_t {
    let ticks = active().then(clock::ticks);
    let child = sharing(fork);
    match child {
        0 => in_child(),
        1.. => note_at(ticks, &ProcessEvent::Spawned { pid: child as u32 }),
        _ => {}
    }
    child
}

/// Runs a call such as `daemon`, inside which the parent ends. So the child is announced first.
pub fn daemonising(call: impl FnOnce() -> c_int) -> c_int {
    let (ticks, parent) = (active().then(clock::ticks), sys::pid());
    note_at(ticks, &ProcessEvent::Spawned { pid: UNKNOWN_SHELL });
    files::settle_stretches();
    let result = call();
    note_at(
        ticks.filter(|_| sys::pid() == parent),
        &ProcessEvent::LaunchFailed,
    );
    result
}

pub fn before_vfork() {
    // The child must never be the one to attach: it would do so in the parent's memory.
    active();
    files::settle_stretches();
    note_sharing();
    enter_vfork();
}

pub fn after_vfork() {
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
    fn returns() -> Returns = unsafe "wakeline_vfork_returns"
}

#[repr(C)]
struct Resume {
    result: isize,
    address: usize,
}

extern "C" fn vfork_called(return_address: usize) -> usize {
    static NEXT: Next = Next::new("vfork", "");
    let Returns { depth, addresses } = &*returns();
    addresses[depth.replace(depth.get() + 1) % addresses.len()].set(return_address);
    before_vfork();
    NEXT.address()
}

extern "C" fn vfork_returned(result: pid_t) -> Resume {
    let Returns { depth, addresses } = &*returns();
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
    fork | __fork | _Fork () -> pid_t = |next| forking(|| next());
    clone | __clone (
        start: usize, stack: *mut c_void, flags: c_int, argument: *mut c_void,
        parent_tid: *mut pid_t, tls: *mut c_void, child_tid: *mut pid_t
    ) -> c_int = |next| {
        let real = || next(start, stack, flags, argument, parent_tid, tls, child_tid);
        let like_vfork = libc::CLONE_VM | libc::CLONE_VFORK;
        let is_like_vfork = flags & (like_vfork | libc::CLONE_SETTLS) == like_vfork;
        // Before glibc 2.34, `pthread_create` comes this way.
        let is_libcs = flags & libc::CLONE_THREAD != 0
            && sys::without_signals(|| find_module(start as u64).is_some_and(|it| is_part_of_libc(it.name)));
        if !is_libcs {
            files::before_clone(flags as u64, is_like_vfork);
        }
        if flags & libc::CLONE_THREAD != 0 {
            active();
            return sharing(real);
        }
        if !is_like_vfork {
            if flags & like_vfork == libc::CLONE_VM {
                note(&ProcessEvent::Unseen(Unseen::SharedMemory));
            }
            return forking(real);
        }
        before_vfork();
        let child = real();
        after_vfork();
        child
    };
}
